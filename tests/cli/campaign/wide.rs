//! The steps after a campaign that is wider than one stretch.

use std::process::Stdio;

use chirpless::internal::study::cluster::Clustering;
use chirpless::internal::study::{FollowUp, Verdict};

use crate::cli::study::json;
use crate::common::{stderr, succeed};
use crate::scene::Scene;

/// Two stretches, with a pulsar on their border at 51 Hz and another at 50.4 Hz, merged into `out`.
pub fn merged() -> Scene {
    let source = |frequency| {
        format!("{{Alpha=1;Delta=0.5;Freq={frequency};refTime=1300086400;h0=2e-24;cosi=0.5}}")
    };
    let (first, second) = (source(50.999_997), source(50.4));
    let scene = Scene::new(&format!("--Band=2.3 --injectionSources={first},{second}"));
    scene.write("sky.txt", "1 0.5\n1.1 0.5\n");
    let flags = "--FreqBand=2 --toplistBand=0.25 --nCand1=15 --FstatMethod=ResampBest";
    scene.split("c", &format!("{flags} --unitBand=0.5 --units=4"));
    scene.tell("run c --device=cpu");
    scene.tell("merge c --fnameout=out");
    scene
}

#[test]
fn a_pulsar_on_a_border_is_one_candidate_and_one_detection() {
    let scene = merged();
    let mut sizes = Vec::new();
    for band in ["", "--Freq=49.96 --FreqBand=2.04"] {
        let clustering: Clustering = json(&mut scene.command(&format!("cluster out {band}")));
        let members = clustering.clusters.iter().map(|it| it.members);
        assert_eq!(members.sum::<usize>(), 120);
        sizes.push(Vec::from_iter(
            clustering.unmarked().map(|it| (it.rank, it.members)),
        ));
        let outcome: FollowUp = json(&mut scene.command(&format!("follow-up out {band}")));
        let mut found = outcome.candidates.clone();
        found.retain(|it| it.verdict < Verdict::Inconclusive);
        assert_eq!(found.len(), 2, "{found:?}");
        assert!(
            found
                .iter()
                .all(|it| it.verdict == Verdict::Confirmed && it.trace.is_some())
        );
        let mut duplicates = outcome.candidates;
        duplicates.retain(|it| it.verdict == Verdict::Duplicate && it.start.frequency > 50.9);
        let above = duplicates.iter().filter(|it| it.start.frequency >= 51.0);
        assert!((1..duplicates.len()).contains(&above.count()));
    }
    assert_eq!(sizes[0].len(), 2);
    assert_eq!(sizes[0], sizes[1]);
}

#[test]
fn a_bad_row_costs_only_itself() {
    let scene = merged();
    scene.write(
        "rows",
        "50.4 1 0.5 0\n150 1 0.5 0\n50.5 1 2 0\nnan 1 0.5 0\n51.5 1 0.5 0\n",
    );
    let outcome: FollowUp = json(&mut scene.command("follow-up out --candidates=rows"));
    let skipped = outcome
        .candidates
        .iter()
        .map(|it| it.verdict == Verdict::Skipped);
    assert_eq!(Vec::from_iter(skipped), [false, true, true, true, false]);
    assert!(outcome.warnings[0].contains("rows, line 4"));
    scene.write("stray", scene.read("out").replacen("\n50.", "\n70.", 1));
    let clustering: Clustering = json(&mut scene.command("cluster stray"));
    assert!(clustering.warnings[0].starts_with("1 row(s) are skipped"));
    assert_eq!(clustering.unmarked().count(), 2);
}

#[test]
fn a_killed_follow_up_resumes_to_the_same_bytes() {
    let scene = merged();
    let line = "follow-up out --threads=1 --device=cpu --output=followed.json";
    scene.tell(line);
    let expected = scene.read("followed.json");
    assert!(!scene.path("followed.json.cpt").exists());
    let lines = || {
        std::fs::read(scene.path("followed.json.cpt")).map(|it| it.split(|it| *it == b'\n').count())
    };
    // It may finish before the kill.
    while scene.path("followed.json").exists() {
        std::fs::remove_file(scene.path("followed.json")).unwrap();
        let mut process = scene.command(line).stdout(Stdio::null()).spawn().unwrap();
        while lines().unwrap_or(0) < 4 && process.try_wait().unwrap().is_none() {}
        process.kill().and_then(|()| process.wait()).unwrap();
    }
    let said = stderr(&succeed(&mut scene.command(line)));
    assert!(said.contains("Resuming from the checkpoint"), "{said}");
    assert!(scene.read("followed.json") == expected);
}

#[test]
fn all_that_comes_of_a_partial_merge_says_so() {
    let scene = merged();
    std::fs::remove_file(scene.path("c/results/000003.txt")).unwrap();
    scene.tell("merge c --partial --fnameout=part");
    let search = "@search.cfg --FreqBand=2 --top=1";
    for (line, name) in [
        ("cluster part".to_owned(), "a.txt"),
        ("cluster a.txt".to_owned(), "b.csv"),
        ("follow-up a.txt --top=1".to_owned(), "c.json"),
        (format!("follow-up {search} --candidates=b.csv"), "d.csv"),
        (format!("follow-up {search} --candidates=d.csv"), "e.json"),
        ("report a.txt --top=1".to_owned(), "f.html"),
    ] {
        let said = stderr(&succeed(
            &mut scene.command(&format!("{line} --output={name}")),
        ));
        assert!(
            said.contains("partial merge that lacks the units 3"),
            "{line}: {said}"
        );
        assert!(scene.read(name).contains("it lacks the units 3"), "{line}");
    }
    assert!(
        scene
            .complaint("sensitivity a.txt")
            .contains("partial merge")
    );
}
