//! What a reviewer needs: the report's stages, limits and commands, and a search's JSON.

use serde_json::Value;

use crate::cli::study::json;
use crate::common::{command, succeed, table};
use crate::scene::{SOURCE, Scene};

const BANDS: &str = "--Freq=49.99 --FreqBand=0.09 --FstatMethod=ResampBest --toplistBand=0.03";

/// The texts between `open` and `close`.
fn elements<'a>(html: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    (html.split(open).skip(1)).map(move |rest| rest.split(close).next().unwrap())
}

/// Runs the commands that a report records, in a folder without their outputs.
fn repeat(scene: &Scene, html: &str) {
    let record = html.split("<h2>Record").nth(1).unwrap();
    let lines = elements(record, "<pre>", "</pre>").flat_map(str::lines);
    for words in lines.filter_map(|line| shlex::split(line.strip_prefix("chirpless ")?)) {
        succeed(&mut command(&scene.path("."), &words));
    }
}

#[test]
fn a_report_accounts_for_every_candidate_and_its_commands_reproduce_it() {
    let scene = Scene::new(&format!("{SOURCE}}} --lines=H1:50.07:3e-24"));
    scene.search(BANDS);
    for line in [
        "cluster out --drop=line,detector,segment --output=distinct",
        "follow-up distinct --top=5 --output=followed.json",
        "sensitivity out --followUp=followed.json --injections=60 --templates=0 --output=limit.json",
        "report out --followUp=followed.json --sensitivity=limit.json",
    ] {
        succeed(&mut scene.command(line));
    }
    let html = scene.read("out.html");
    let stages = elements(&html, "<h2>Stages", "</table>").next().unwrap();
    let left = |stage: &str| -> usize {
        let row = stages.split(&format!("<td>{stage}</td>")).nth(1).unwrap();
        elements(row, "<td>", "</td>")
            .nth(1)
            .unwrap()
            .parse()
            .unwrap()
    };
    assert_eq!(left("Toplist"), 60);
    assert_eq!(
        left("Veto: one segment"),
        table(&scene.path("distinct")).rows.len()
    );
    assert!(left("Veto: one detector") < left("Clustering"));
    assert_eq!((left("Followed up"), left("Confirmed")), (5, 1));
    for title in [
        "Peak in frequency",
        "Spectrum at the candidate",
        "Upper limits",
    ] {
        assert!(html.contains(&format!("<b>{title}</b>")), "{title}");
    }
    assert!(html.contains("<td>disturbed</td>") && !html.contains("NaN"));

    for name in ["out", "distinct", "followed.json", "limit.json", "out.html"] {
        std::fs::remove_file(scene.path(name)).unwrap();
    }
    repeat(&scene, &html);
    assert!(scene.read("out.html") == html);

    let other = Scene::new("");
    other.search(BANDS);
    other.write("limit.json", scene.read("limit.json"));
    succeed(&mut other.command("simulate @data.cfg --outSFTdir=. --randSeed=2"));
    assert!(
        other
            .complaint("report out --sensitivity=limit.json")
            .contains("another search")
    );
}

#[test]
fn a_partial_merge_is_marked_and_a_whole_one_is_reproduced() {
    let scene = Scene::new(&format!("{SOURCE}}}"));
    succeed(&mut scene.command(&format!(
        "split @search.cfg {BANDS} --unitBand=0.03 --units=6 --out=campaign"
    )));
    let report = |units: &str, merge: &str| {
        succeed(&mut scene.command(&format!("run campaign --device=cpu {units}")));
        succeed(&mut scene.command(&format!("merge campaign --fnameout=merged {merge}")));
        succeed(&mut scene.command("report merged"));
        scene.read("merged.html")
    };
    let partial = report("--units=0", "--partial");
    assert!(partial.contains("(incomplete search)</h1>") && partial.contains("lacks the units"));
    let whole = report("", "");
    assert!(!whole.contains("incomplete") && whole.contains("Follow-up confirms 1 of"));

    let rows = table(&scene.path("merged"));
    std::fs::remove_dir_all(scene.path("campaign")).unwrap();
    repeat(&scene, &whole);
    assert_eq!(table(&scene.path("merged")), rows);
}

#[test]
fn a_search_prints_its_toplist_as_json_and_writes_the_same_file() {
    let scene = Scene::new(&format!("{SOURCE}}}"));
    let rows = scene.toplist("").candidates();
    let plain = scene.read("out");
    let printed: Value = json(&mut scene.command("search @search.cfg"));
    assert_eq!(scene.read("out"), plain);
    let candidates = printed["toplists"][0]["candidates"].as_array().unwrap();
    assert_eq!(candidates.len(), rows.len());
    for (printed, row) in candidates.iter().zip(rows) {
        assert!((printed["frequency"].as_f64().unwrap() - row.spin.frequency()).abs() < 1e-11);
        assert!(
            (printed["twoF"].as_f64().unwrap() / f64::from(row.score.two_f) - 1.0).abs() < 1e-6
        );
    }
    assert_eq!(printed["referenceTime"], 1_300_086_400.0);
    assert_eq!(
        (&printed["files"][0], &printed["provenance"]["command"][0]),
        (&"out".into(), &"@search.cfg".into())
    );
}
