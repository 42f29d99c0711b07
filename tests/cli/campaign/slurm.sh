# shellcheck shell=bash
# Runs the campaign c under a Slurm of one node. That has no authentication, so this script runs in
# namespaces of its own, with loopback as its only network, and all its processes end with it.
set -Eeuo pipefail
chirpless=$1
trap 'tail -n 30 ./*.log c/slurm/*/*.log; squeue' ERR
ip link set lo up
# Slurm resolves no address unless there is one besides 127.0.0.1.
ip addr add 127.0.0.2/8 dev lo
hostname localhost

export SLURM_CONF=$PWD/slurm.conf
mkdir state spool
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
GresTypes=gpu
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/control.pid
SlurmdPidFile=$PWD/node.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000 Gres=gpu:1
PartitionName=all Nodes=ALL Default=YES
END
echo 'Name=gpu File=/dev/zero' >gres.conf
slurmctld -D >control.log 2>&1 &
slurmd -D >node.log 2>&1 &

await() {
  local limit=$((SECONDS + 120))
  while [ $SECONDS -lt $limit ]; do
    "$@" && return
    sleep 0.1
  done
  echo "waited in vain for: $*" >&2
  false
}
is_idle() { [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; }
# A job that is queued again would wait for two minutes.
hurry() {
  for job in $(squeue --noheader --states=PENDING --format='%i %r' | sed -n 's/ BeginTime$//p'); do
    scontrol update JobId="$job" StartTime=now || true
  done
}
has_checkpoint() { hurry && [ -e "c/checkpoints/$1.cpt" ]; }
is_empty() { hurry && [ -z "$(squeue --noheader)" ]; }
submit() { "$chirpless" submit c --to=slurm --checkpointPeriod=0 --with='--partition=all --comment="two words"'; }

await is_idle
# The first two units idle, until they have been interrupted.
echo 'gpuLoad = 1' | tee -a c/units/00000[01].cfg >/dev/null
submit
submit
await has_checkpoint 000000
sed -i /gpuLoad/d c/units/000000.cfg
pkill -KILL --full 'run \. --units=0 '
await has_checkpoint 000001
sed -i /gpuLoad/d c/units/000001.cfg
scontrol requeue "$(squeue --noheader --states=RUNNING --format=%i)"
await is_empty
mv c/merged.txt first-merge

rm c/results/000002.txt
submit
"$chirpless" submit f --to=slurm --device=cpu
await is_empty
