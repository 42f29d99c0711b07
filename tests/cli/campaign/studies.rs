//! A follow-up and injections that are split, run anywhere and merged.

use std::fs;

use chirpless::internal::campaign::Campaign;
use chirpless::internal::formats::UnitResult;
use serde_json::Value;

use super::wide::merged;
use crate::common::{command, stderr, succeed};
use crate::scene::Scene;

const INJECTIONS: &str = "sensitivity out --band=0.5 --injections=80 --templates=100";

impl Scene {
    fn split_study(&self, line: &str, folder: &str, flags: &str) -> Campaign {
        self.tell(&format!("split {line} --out={folder} {flags}"));
        serde_json::from_str(&self.read(&format!("{folder}/campaign.json"))).unwrap()
    }

    /// An outcome without the command that made it.
    pub(super) fn outcome(&self, name: &str) -> Value {
        let mut outcome: Value = serde_json::from_str(&self.read(name)).unwrap();
        outcome["provenance"]["command"].take();
        (outcome["warnings"].as_array_mut().unwrap()).sort_by_key(Value::to_string);
        outcome
    }

    fn is_accepted(&self, line: &str) -> bool {
        let output = self.command(&format!("verify {line}")).output().unwrap();
        assert!(output.status.code() < Some(2), "{}", stderr(&output));
        output.status.success()
    }
}

#[test]
fn a_split_follow_up_gives_the_unsplit_outcome() {
    let scene = merged();
    scene.tell("follow-up out --output=whole.json");
    let campaign = scene.split_study("follow-up out", "f", "--units=5");
    assert_eq!((campaign.bands.len(), campaign.unit_count()), (2, 5));
    assert!(
        scene
            .tell("split follow-up out --out=f --units=5")
            .contains("already holds")
    );
    assert!(
        scene
            .complaint("split follow-up out --top=9 --out=f --units=5")
            .contains("another campaign")
    );
    scene.split_study("follow-up out", "beside", "--writeData=false");
    scene.tell("run beside --device=cpu");
    scene.tell("merge beside");
    assert!(scene.outcome("beside/merged.json") == scene.outcome("whole.json"));

    fs::remove_file(scene.path(&scene.first_sft())).unwrap();
    succeed(&mut command(
        &scene.path("f"),
        &["search", "@units/000001.cfg", "--device=cpu"],
    ));
    // It idles after its first batch, until it is killed.
    let mut slow = scene.command("run f --device=cpu --units=0 --threads=1 --gpuLoad=1");
    let mut slow = slow.spawn().unwrap();
    let saved = || fs::read_to_string(scene.path("f/checkpoints/000000.cpt"));
    while saved().map_or(0, |text| text.lines().count()) < 3 {
        assert!(slow.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    slow.kill().and_then(|()| slow.wait()).unwrap();
    let said = stderr(&succeed(
        &mut scene.command("run f --device=cpu --units=0-3"),
    ));
    assert!(said.contains("Resuming from the checkpoint"), "{said}");
    assert!(scene.tell("status f").contains("candidates/s"));
    assert!(scene.complaint("merge f").contains("units 4"));
    scene.tell("merge f --partial");
    let partial = scene.read("f/merged.json");
    assert!(partial.contains("it lacks the units 4") && partial.contains("unit 4 has no result"));
    let result = scene.read("f/results/000002.txt");
    scene.write("f/results/000002.txt", &result[..result.len() / 2]);
    assert!(scene.tell("run f --device=cpu").contains("Ran 2 unit(s)"));
    scene.tell("merge f --csv");
    assert!(scene.outcome("f/merged.json") == scene.outcome("whole.json"));
    assert_eq!(scene.read("f/merged.json.csv").lines().count(), 121);
}

#[test]
fn a_follow_ups_forged_results_and_changed_work_are_refused() {
    let scene = merged();
    scene.split_study("follow-up out --top=40", "f", "--units=2");
    scene.tell("run f --device=cpu --units=0");
    let (name, honest) = ("f/results/000000.txt", scene.read("f/results/000000.txt"));
    assert!(
        scene.is_accepted(&format!("f {name}")) && scene.is_accepted(&format!("f {name} {name}"))
    );
    let forgeries: [fn(&mut Value); 3] = [
        |own| own["followed"]["startTwoF"] = 4.into(),
        |own| own["followed"]["verdict"] = "rejected".into(),
        |own| own["number"] = 1000.into(),
    ];
    for forge in forgeries {
        let mut result = UnitResult::parse(&honest).unwrap();
        let forged = |line: &str| {
            let mut own = serde_json::from_str(line).unwrap();
            forge(&mut own);
            own.to_string()
        };
        let lines = Vec::from_iter(result.rows.iter().map(|row| forged(row.printed)));
        (result.rows.iter_mut().zip(&lines)).for_each(|(row, line)| row.printed = line);
        scene.write("forged", result.to_text(""));
        assert!(!scene.is_accepted("f forged") && !scene.is_accepted(&format!("f forged {name}")));
    }
    let work = scene.read("f/data/0001-work.json");
    scene.write(
        "f/data/0001-work.json",
        work.replacen("\"alpha\":1", "\"alpha\":2", 1),
    );
    assert!(
        scene
            .complaint("run f --device=cpu")
            .contains("not those that this unit was split from")
    );
}

#[test]
fn split_and_resumed_injections_give_the_unsplit_limits() {
    let scene = merged();
    scene.write("lines.csv", "51.3,0,0,1,1,0.001,0.001,Fan\n");
    scene.tell("clean *.sft --lines=lines.csv --outDir=clean");
    let line = format!("{INJECTIONS} --DataFiles1=clean/*.sft --lines=lines.csv");
    // An output that cannot be written leaves the checkpoint, which is then cut as a kill would.
    fs::create_dir(scene.path("figures")).unwrap();
    let direct = format!("{line} --output=whole.json --figures=figures");
    scene.tell(&direct);
    let (expected, figure) = (
        scene.read("whole.json"),
        fs::read_dir(scene.path("figures")).unwrap().next(),
    );
    assert!(expected.contains("\"cleaned\""));
    fs::write(figure.unwrap().unwrap().path(), "mine").unwrap();
    let refused = scene
        .command(&direct)
        .env_remove("CHIRPLESS_OVERWRITE")
        .status();
    assert!(!refused.unwrap().success());
    let checkpoint = scene.read("whole.json.cpt");
    scene.write("whole.json.cpt", &checkpoint[..checkpoint.len() - 9]);
    let said = stderr(&succeed(&mut scene.command(&direct)));
    assert!(
        said.contains("Resuming from the checkpoint, at 50.0%"),
        "{said}"
    );
    assert!(scene.read("whole.json") == expected);

    assert_eq!(scene.split_study(&line, "i", "--units=2").unit_count(), 2);
    scene.tell("run i --device=cpu --units=1");
    assert!(
        scene
            .complaint("merge i --partial")
            .contains("all their injections")
    );
    assert!(scene.is_accepted("i i/results/000001.txt"));
    scene.tell("run i --device=cpu");
    scene.tell("merge i");
    assert!(scene.outcome("i/merged.json") == scene.outcome("whole.json"));
}
