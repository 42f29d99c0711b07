//! The files for a BOINC project: a job as the client would run it, and the server's two hooks.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::WIDE;
use crate::common::{command, succeed};
use crate::scene::Scene;

/// Runs a line of `jobs.txt` in a slot, and leaves its output under the name that a server gives it.
fn run_job(scene: &Scene, line: &str) -> (String, String) {
    let words = shlex::split(line).unwrap();
    let (job, slot) = (&words[3], scene.path(&format!("slot-{}", words[3])));
    let template = fs::read_dir(scene.path("c/boinc/templates"))
        .unwrap()
        .flatten();
    let template = template
        .map(|entry| entry.path())
        .find(|path| path.to_str().unwrap().ends_with("_in"));
    let template = fs::read_to_string(template.unwrap()).unwrap();
    let names = template
        .split("<open_name>")
        .skip(1)
        .map(|rest| rest.split('<').next().unwrap());
    let (files, upload) = (
        scene.read("c/boinc/files.txt"),
        format!("project/{job}_0_r1_0"),
    );
    fs::create_dir(&slot).unwrap();
    let link = |name: &str, target: &str| {
        fs::write(
            slot.join(name),
            format!("<soft_link>../{target}</soft_link>\n"),
        )
        .unwrap()
    };
    for (name, physical) in names.zip(&words[6..]) {
        let path = files
            .lines()
            .find_map(|line| line.strip_prefix(&format!("{physical} ")))
            .unwrap();
        link(name, &format!("c/{path}"));
    }
    link("result.gz", &upload);
    fs::write(
        slot.join("init_data.xml"),
        "<app_init_data><gpu_device_num>-1</gpu_device_num></app_init_data>",
    )
    .unwrap();
    succeed(&mut command(&slot, &Vec::from_iter(words[5].split(' '))));
    assert!(
        fs::read(scene.path(&upload))
            .unwrap()
            .starts_with(b"\x1f\x8b")
    );
    (job.clone(), upload)
}

#[test]
fn jobs_pass_through_the_hooks_into_the_unsplit_result() {
    let scene = Scene::new("");
    scene.search(WIDE);
    let campaign = scene.split("c", &format!("{WIDE} --units=3"));
    assert!(scene.tell("submit c --to=boinc").contains("Wrote 3 jobs"));
    for folder in ["project/chirpless", "project/bin"] {
        fs::create_dir_all(scene.path(folder)).unwrap();
    }
    symlink(
        scene.path("c"),
        scene.path(&format!("project/chirpless/{}", campaign.id)),
    )
    .unwrap();
    let hook = |name: &str, args: &[&str]| {
        let script = scene.path(&format!("project/bin/chirpless_{name}"));
        drop(symlink(
            scene.path(&format!("c/boinc/bin/chirpless_{name}")),
            &script,
        ));
        Command::new(script)
            .args(args)
            .current_dir(scene.path(""))
            .output()
            .unwrap()
            .status
            .code()
            .unwrap()
    };
    let done: Vec<_> = scene
        .read("c/boinc/jobs.txt")
        .lines()
        .map(|line| run_job(&scene, line))
        .collect();
    scene.write(
        "c/boinc/created.txt",
        done.iter()
            .map(|(job, _)| format!("{job}\n"))
            .collect::<String>(),
    );
    let (first, stolen) = (&done[0].1, done[1].1.replace("_0_r1", "_1_r2"));
    fs::copy(scene.path(first), scene.path(&stolen)).unwrap();
    assert_eq!(
        [
            hook("validate", &[first]),
            hook("validate", &[first, first])
        ],
        [0, 0]
    );
    assert_eq!(
        [
            hook("validate", &[&stolen]),
            hook("validate", &[&done[1].1, &stolen])
        ],
        [1, 1]
    );
    // A fault of the server's own must not reject a result.
    fs::rename(scene.path("c/data"), scene.path("away")).unwrap();
    assert_eq!(hook("validate", &[first]), 3);
    fs::rename(scene.path("away"), scene.path("c/data")).unwrap();

    for _ in 0..2 {
        assert_eq!(hook("assimilate", &["7", first]), 0);
    }
    assert_eq!(
        hook("assimilate", &["--error", "2", &done[1].0, "7", "0"]),
        0
    );
    assert!(scene.tell("status c").contains("unit 1: BOINC gave up"));
    assert!(
        scene
            .tell("submit c --to=boinc")
            .contains("Wrote 1 jobs; 1 more")
    );
    let again = run_job(&scene, scene.read("c/boinc/jobs.txt").trim());
    assert!(again.0.ends_with("_000001_1"));
    for (_, upload) in [&again, &done[2]] {
        assert_eq!(hook("assimilate", &["8", upload]), 0);
    }
    scene.tell("merge c");
    assert_eq!(scene.body("c/merged.txt"), scene.body("out"));
}

#[test]
fn a_follow_up_runs_in_slots() {
    let scene = super::wide::merged();
    fs::remove_dir_all(scene.path("c")).unwrap();
    fs::create_dir(scene.path("project")).unwrap();
    scene.tell("follow-up out --top=40 --output=whole.json");
    scene.tell("split follow-up out --top=40 --units=3 --out=c");
    scene.tell("submit c --to=boinc");
    for line in scene.read("c/boinc/jobs.txt").lines() {
        let (_, upload) = run_job(&scene, line);
        scene.tell(&format!("verify c {upload}"));
        scene.tell(&format!("assimilate c {upload}"));
    }
    scene.tell("merge c");
    assert!(scene.outcome("c/merged.json") == scene.outcome("whole.json"));
}
