//! A campaign under a real Slurm, and HTCondor's own verdict on its files.

use std::fs;
use std::process::Command;

use super::{SUFFIXES, WIDE};
use crate::common::{stderr, succeed};
use crate::scene::Scene;

#[test]
#[ignore = "needs Slurm, root and a GPU adapter"]
fn slurm_runs_a_campaign_through_a_kill_and_an_eviction() {
    let scene = Scene::new("");
    scene.search(&format!("{WIDE} --device=gpu"));
    scene.split("c", &format!("{WIDE} --units=3"));
    scene.tell("follow-up out --top=4 --device=cpu --output=whole.json");
    scene.tell("split follow-up out --top=4 --units=2 --out=f");
    let mut cluster = Command::new("unshare");
    cluster.args([
        "--net",
        "--uts",
        "--pid",
        "--fork",
        "--mount-proc",
        "--kill-child",
    ]);
    cluster.args([
        "bash",
        "-c",
        include_str!("slurm.sh"),
        "slurm",
        env!("CARGO_BIN_EXE_chirpless"),
    ]);
    let output = cluster.current_dir(scene.path("")).output().unwrap();
    let said = format!(
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        stderr(&output)
    );
    assert!(output.status.success(), "{said}");
    for words in [
        "Submitted 3 units",
        "still has jobs in the queue",
        "Submitted 1 units",
    ] {
        assert!(said.contains(words), "{words}: {said}");
    }
    for job in 0..2 {
        let log = scene.read(&format!("c/slurm/1/job-{job}.log"));
        assert!(
            log.contains("_VISIBLE_DEVICES=0 chooses")
                && log.contains("Resuming from the checkpoint"),
            "{log}"
        );
        let is_software = log.contains("Device: software GPU");
        assert_eq!(log.contains("a slow software one"), is_software, "{log}");
    }
    for suffix in SUFFIXES {
        assert_eq!(
            scene.body(&format!("c/merged.txt{suffix}")),
            scene.body(&format!("out{suffix}"))
        );
    }
    assert_eq!(scene.body("first-merge"), scene.body("out"));
    assert!(scene.outcome("f/merged.json") == scene.outcome("whole.json"));
}

/// A campaign in `c` whose second unit is left, with its files for HTCondor.
fn submitted_to_htcondor() -> Scene {
    let scene = Scene::new("");
    scene.search(WIDE);
    scene.split("c", &format!("{WIDE} --units=3"));
    scene.tell("run c --device=cpu --units=0,2");
    let mut submit = scene.command("submit c --to=htcondor --dry-run");
    succeed(submit.arg("--with=accounting_group=cw 'requirements = HAS_VULKAN'"));
    scene
}

#[test]
fn htcondor_gets_the_units_that_are_left() {
    let scene = submitted_to_htcondor();
    let [unit, merge] = ["unit", "merge"].map(|job| scene.read(&format!("c/htcondor/{job}.sub")));
    assert!(unit.contains("HAS_VULKAN") && merge.contains("=cw") && !merge.contains("HAS_VULKAN"));
    let dag = scene.read("c/htcondor/campaign.dag");
    assert!(
        dag.starts_with("JOB u000001 ")
            && dag.matches("JOB ").count() == 1
            && dag.contains("FINAL merge")
    );
}

#[test]
#[ignore = "needs HTCondor"]
fn htcondor_takes_the_files_and_a_job_needs_no_others() {
    let scene = submitted_to_htcondor();
    run_htcondor_job(&scene, "merged.txt", "945");
    assert_eq!(scene.body("c/merged.txt"), scene.body("out"));

    fs::remove_dir_all(scene.path("c")).unwrap();
    scene.tell("follow-up out --top=4 --device=cpu --gpuMemory=700M --output=whole.json");
    scene.tell("split follow-up out --top=4 --gpuMemory=700M --units=2 --out=c");
    scene.tell("run c --device=cpu --units=0");
    scene.tell("submit c --to=htcondor --dry-run");
    run_htcondor_job(&scene, "merged.json", "700");
    assert!(scene.outcome("c/merged.json") == scene.outcome("whole.json"));
}

/// Runs the second unit of `c` with only the files that HTCondor would transfer, and merges.
fn run_htcondor_job(scene: &Scene, merged: &str, gpu_memory: &str) {
    let dag = scene.read("c/htcondor/campaign.dag");
    let condor = |args: &[String]| {
        let mut command = Command::new(&args[0]);
        let output = succeed(
            command
                .args(&args[1..])
                .env("CONDOR_CONFIG", "ONLY_ENV")
                .env("CONDOR_IDS", "1.1")
                .current_dir(scene.path("c")),
        );
        let said = format!(
            "{}{}",
            String::from_utf8_lossy(&output.stdout),
            stderr(&output)
        );
        assert!(
            !said.contains("WARNING") && !said.contains("ERROR"),
            "{said}"
        );
        said
    };
    let dry_run = |file: &str, variables: &str| {
        condor(
            &shlex::split(&format!(
                "condor_submit -dry-run - {variables} htcondor/{file}"
            ))
            .unwrap(),
        )
    };
    assert!(dry_run("merge.sub", "").contains(&format!("merge . --fnameout={merged}")));
    let check = ["condor_dag_checker", "htcondor/campaign.dag"];
    condor(&check.map(str::to_owned));
    let variables = dag
        .lines()
        .find_map(|line| line.strip_prefix("VARS u000001 "))
        .unwrap();
    for job in [dry_run("unit.sub", ""), dry_run("unit.sub", variables)] {
        let value = |name: &str| {
            job.lines()
                .find_map(|line| line.strip_prefix(&format!("{name}=")))
                .expect(name)
                .trim_matches('"')
        };
        assert_eq!(
            [
                value("RequestGPUs"),
                value("GPUsMinMemory"),
                value("SuccessCheckpointExitCode")
            ],
            ["1", gpu_memory, "130"]
        );
        let scratch = tempfile::tempdir().unwrap();
        for name in value("TransferInput").split(',') {
            fs::create_dir_all(scratch.path().join(name).parent().unwrap()).unwrap();
            fs::copy(scene.path(&format!("c/{name}")), scratch.path().join(name)).unwrap();
        }
        let mut search = Command::new(value("Cmd"));
        succeed(
            search
                .args(value("Arguments").split(' '))
                .arg("--device=cpu")
                .current_dir(scratch.path()),
        );
        fs::copy(
            scratch
                .path()
                .join(value("TransferOutput"))
                .join("000001.txt"),
            scene.path("c/results/000001.txt"),
        )
        .unwrap();
    }
    scene.tell("merge c");
}
