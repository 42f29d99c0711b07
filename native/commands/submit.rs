//! `chirpless submit`.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use chirpless::DeviceChoice;

use super::command_line::CommandLine;
use super::values::{DeviceArgs, count, period};
use crate::campaign::CampaignFolder;
use crate::campaign::results::State;
use crate::campaign::writer::restore_units;
use crate::schedulers::{Submission, boinc, htcondor, slurm};

const DETAILS: &str = "\
On a cluster the last job merges the results into DIR/merged.txt or .json. The device flags are passed to each job of a \
cluster: --device takes auto (the GPU that the scheduler assigns) or cpu, and --threads is 1 by default.

Examples:
  chirpless submit campaign --to=slurm --with='--partition=gpu --account=cw'
  chirpless submit campaign --to=htcondor --with='accounting_group=cw'
  chirpless submit campaign --to=boinc";

/// Submit a campaign's missing units to Slurm, HTCondor or a BOINC project
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// The campaign's folder
    dir: String,
    /// The scheduler
    #[arg(long, value_name = "SCHEDULER")]
    to: Scheduler,
    /// Write the files, and submit nothing
    #[arg(long)]
    dry_run: bool,
    /// Number of retries of a failed job
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = count(0, 100))]
    retries: usize,
    /// Clusters: maximum number of jobs at a time
    #[arg(long = "atOnce", value_name = "N", value_parser = count(1, 1_000_000))]
    at_once: Option<usize>,
    /// Clusters: extra sbatch options or lines for HTCondor's submit files, quoted as in a shell
    #[arg(long, value_name = "WORDS")]
    with: Option<String>,
    #[command(flatten)]
    device: DeviceArgs,
    /// Clusters: time between checkpoints [default: 60]
    #[arg(long = "checkpointPeriod", value_name = "SECONDS", value_parser = period)]
    checkpoint_period: Option<Duration>,
    /// BOINC: number of volunteers whose results must agree
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = count(1, 10))]
    quorum: usize,
    /// BOINC: builds for other platforms, such as windows_x86_64:chirpless.exe
    #[arg(long, value_name = "PLATFORM:FILE,...")]
    apps: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scheduler {
    Slurm,
    Htcondor,
    Boinc,
}

impl Args {
    pub fn run(self, line: &CommandLine) -> Result<()> {
        let folder = CampaignFolder::open(&self.dir)?;
        let for_jobs = [&DeviceArgs::FLAGS[..], &["checkpointPeriod"]].concat();
        let unused = match self.to {
            Scheduler::Slurm | Scheduler::Htcondor => vec!["quorum", "apps"],
            Scheduler::Boinc => [&["atOnce", "with"], &for_jobs[..]].concat(),
        };
        if let Some(flag) = unused.iter().find(|flag| line.options.given(flag)) {
            bail!("--{flag} has no effect with this scheduler; leave it out");
        }
        let (job, needs) = (self.device, &folder.campaign.needs);
        let uses_gpu = job.device != DeviceChoice::Cpu;
        ensure!(
            !uses_gpu || job.device == DeviceChoice::Auto,
            "the scheduler chooses each job's GPU, so --device takes only auto or cpu"
        );
        let mut flags = line.args_where(|flag| for_jobs.contains(&flag));
        flags.extend(job.threads.is_none().then(|| "--threads=1".to_owned()));
        let memory = if uses_gpu {
            needs.host_bytes
        } else {
            needs.cpu_bytes
        };
        let mut submission = Submission {
            folder: &folder,
            missing: Vec::new(),
            flags,
            uses_gpu,
            cores: job.threads.unwrap_or(1),
            megabytes: memory.div_ceil(1 << 20),
            gpu_megabytes: job.gpu_memory.unwrap_or(needs.gpu_bytes).div_ceil(1 << 20),
            retries: self.retries,
            at_once: self.at_once,
            extras: shlex::split(&self.with.unwrap_or_default())
                .context("--with has an unclosed quote")?,
            is_dry_run: self.dry_run,
        };
        restore_units(&folder.root, &folder.campaign)?;
        for (unit, state) in folder.campaign.units().zip(folder.states()) {
            match state {
                State::Done { .. } => continue,
                State::Invalid(problem) if !self.dry_run => folder.refuse(&unit, &problem)?,
                _ => {}
            }
            submission.missing.push(unit.number);
        }
        match self.to {
            Scheduler::Slurm => slurm::submit(&submission),
            Scheduler::Htcondor => htcondor::submit(&submission),
            Scheduler::Boinc => boinc::submit(&submission, self.quorum, &self.apps),
        }
    }
}
