//! A search that is split, run anywhere and merged.

#[cfg(unix)]
mod boinc;
#[cfg(target_os = "linux")]
mod clusters;
mod damage;
mod released;
mod studies;
mod validator;
mod wide;

use std::fs;
use std::process::Output;

use chirpless::internal::campaign::Campaign;
use chirpless::internal::formats::ResultTable;

use crate::common::{command, on_each_engine, stderr, succeed, table, values};
use crate::scene::{SOURCE, Scene};

/// Three lists, recalculated, over two sky points and three coarse spin-downs.
const WIDE: &str = "--f1dot=-8e-10 --f1dotBand=8e-10 --df1dot=4e-10 --gammaRefine=3 --computeBSGL --getMaxFperSeg \
    --Fstar0sc=20 --SortToplist=7 --recalcToplistStats --loudestSegOutput --FstatMethod=ResampBest";
const SUFFIXES: [&str; 3] = ["", "-BSGLtL", "-BtSGLtL"];

impl Scene {
    fn tell(&self, line: &str) -> String {
        String::from_utf8(succeed(&mut self.command(line)).stdout).unwrap()
    }

    /// The message of a command that must fail.
    pub fn complaint(&self, line: &str) -> String {
        let output: Output = self.command(line).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{line}: {}", stderr(&output));
        stderr(&output)
    }

    fn split(&self, folder: &str, flags: &str) -> Campaign {
        self.tell(&format!("split @search.cfg --out={folder} {flags}"));
        serde_json::from_str(&self.read(&format!("{folder}/campaign.json"))).unwrap()
    }

    /// A result file without its header.
    fn body(&self, name: &str) -> String {
        let text = self.read(name);
        text[text.find("%% candidates selected").unwrap()..].to_owned()
    }

    fn status(&self, folder: &str) -> serde_json::Value {
        serde_json::from_str(&self.tell(&format!("status {folder} --json"))).unwrap()
    }
}

on_each_engine!(cuts_by_sky_and_spin_down_change_nothing);
fn cuts_by_sky_and_spin_down_change_nothing(device: &str) {
    let scene = Scene::new(&format!("{SOURCE}}}"));
    scene.search(&format!("{WIDE} --device={device}"));
    let campaign = scene.split(device, &format!("{WIDE} --units=4"));
    let sizes: Vec<_> = campaign.units().map(|unit| unit.points.count()).collect();
    assert_eq!(sizes, [1, 2, 1, 2]);
    let one = ["search", "@units/000001.cfg", &format!("--device={device}")];
    succeed(&mut command(&scene.path(device), &one));
    assert!(
        scene
            .tell(&format!("run {device} --device={device}"))
            .contains("Searched 3 unit(s); 1 were")
    );
    scene.tell(&format!("merge {device} --fnameout=merged"));
    for suffix in SUFFIXES {
        assert_eq!(
            scene.body(&format!("merged{suffix}")),
            scene.body(&format!("out{suffix}"))
        );
    }
    let clusters = scene.tell("cluster merged");
    assert!(clusters.contains("50.003"), "{clusters}");
}

#[test]
fn ties_sub_bands_and_higher_spin_downs_merge_exactly() {
    let scene = Scene::new("");
    scene.write("sky.txt", "4 -1\n1 0.5\n1 0.4\n");
    // Fine points that shift no row tie exactly, and number counts tie anyway.
    let spins = "--f1dot=-1e-12 --f1dotBand=1e-12 --df1dot=1e-12 --f2dot=0 --f2dotBand=1e-19 --df2dot=1e-19 -b0.004";
    let cases = [
        "-g3 -G3 --nCand1=50".to_owned(),
        "-g3 -G3 --SortToplist=1 --toplistBand=0.0015 --nCand1=7".to_owned(),
        format!("-g1 -G1 --f3dot=0 --f3dotBand=1e-24 --df3dot=1e-24 {SOURCE}}}"),
    ];
    for (case, flags) in cases.iter().enumerate() {
        scene.search(&format!("{spins} {flags}"));
        scene.split(
            &format!("c{case}"),
            &format!("{spins} {flags} --units=7 --writeData={}", case != 1),
        );
        scene.tell(&format!("run c{case} --device=cpu"));
        scene.tell(&format!("merge c{case}"));
        assert_eq!(
            scene.body(&format!("c{case}/merged.txt")),
            scene.body("out"),
            "{flags}"
        );
    }
}

/// The best rows of a table by mean 2F, in the order of a file.
fn best(mut rows: Vec<Vec<f64>>, count: usize) -> Vec<Vec<f64>> {
    rows.sort_by(|a, b| b[6].total_cmp(&a[6]));
    rows.truncate(count);
    rows.sort_by(|a, b| a.partial_cmp(b).unwrap());
    rows
}

#[test]
fn a_signal_on_a_border_is_neither_doubled_nor_missed() {
    let scene = Scene::new(
        "--injectionSources={Alpha=1;Delta=0.5;Freq=50.01;f1dot=-4e-10;refTime=1301000000;h0=2e-24;cosi=0.5}",
    );
    // So far from the data, each band's grid reaches well into its neighbours.
    let flags =
        "--f1dot=-8e-10 --f1dotBand=8e-10 --df1dot=4e-10 --gammaRefine=3 --refTime=1301000000";
    let campaign = scene.split(
        "c",
        &format!("{flags} --FreqBand=0.025 --unitBand=0.01 --units=8"),
    );
    assert_eq!((campaign.bands.len(), campaign.unit_count()), (3, 8));
    let (narrow, whole) = (
        campaign.bands[0].files[0].bytes,
        fs::metadata(scene.path(&scene.first_sft())).unwrap().len(),
    );
    assert!(narrow < whole / 2);
    scene.tell("run c --device=cpu");
    scene.tell("merge c --fnameout=all");
    scene.tell("merge --perBand c --fnameout=band");

    let mut owned = Vec::new();
    for (band, own) in campaign
        .bands
        .iter()
        .zip([0.0..50.01, 50.01..50.02, 50.02..99.0])
    {
        let unsplit: ResultTable = scene.toplist(&format!(
            "{flags} {} --nCand1=500",
            band.args[..2].join(" ")
        ));
        let strays = values(&best_table(&unsplit), "freq")
            .into_iter()
            .filter(|frequency| !own.contains(frequency));
        assert!(
            band.low > 50.015 || strays.count() > 0,
            "the signal must cross the border"
        );
        let rows: Vec<_> = unsplit
            .rows
            .into_iter()
            .filter(|row| own.contains(&row[0]))
            .collect();
        assert_eq!(
            table(&scene.path(&format!("band_{}Hz", band.low))).rows,
            best(rows.clone(), 20)
        );
        owned.extend(rows);
    }
    assert_eq!(table(&scene.path("all")).rows, best(owned, 20));
}

#[test]
fn a_merge_has_each_template_of_the_unsplit_search_once() {
    let scene = Scene::new("");
    scene.write("sky.txt", "1 0.5\n");
    let flags = "--f1dot=-8e-10 --f1dotBand=8e-10 --df1dot=4e-10 --gammaRefine=3 \
        --FreqBand=0.004 --refTime=1301000000 --nCand1=10000";
    scene.split("c", &format!("{flags} --unitBand=0.001357 --units=6"));
    scene.tell("run c --device=cpu");
    scene.tell("merge c");
    let [whole, merged] = [scene.toplist(flags), table(&scene.path("c/merged.txt"))].map(|table| {
        let mut templates = Vec::from_iter(table.rows.iter().map(|row| (row[3], row[0])));
        templates.sort_by(|a, b| a.partial_cmp(b).unwrap());
        templates
    });
    assert!((4000..10000).contains(&whole.len()));
    assert_eq!(merged.len(), whole.len());
    for (ours, theirs) in merged.iter().zip(whole) {
        assert!(ours.0 == theirs.0 && (ours.1 - theirs.1).abs() < 1e-12);
    }
}

fn best_table(all: &ResultTable) -> ResultTable {
    let mut table = all.clone();
    table.rows = best(table.rows, 20);
    table
}

#[test]
fn a_template_that_rounding_puts_in_two_bands_is_kept_once() {
    let scene = Scene::new("");
    scene.write("sky.txt", "1 0.5\n");
    let campaign = scene.split(
        "c",
        "--Freq=50.001 --FreqBand=0.003 --unitBand=0.0005 --units=6 --nCand1=1000",
    );
    assert_eq!(
        campaign.bands[1].args[..2],
        ["--Freq=50.0015", "--FreqBand=0.0005"]
    );
    scene.tell("run c --device=cpu");
    scene.tell("merge c");
    let frequencies = values(&table(&scene.path("c/merged.txt")), "freq");
    assert!(frequencies.len() >= 300);
    assert!(
        frequencies
            .windows(2)
            .all(|pair| (pair[1] - pair[0] - 1e-5).abs() < 1e-9)
    );
}

#[test]
fn a_folder_travels_and_each_step_may_be_repeated() {
    let scene = Scene::new("");
    scene.search(WIDE);
    let flags = format!("{WIDE} --unitTime=1e-6s");
    let campaign = scene.split("c", &flags);
    assert_eq!(campaign.unit_count(), 6);
    let unit = scene.read("c/units/000002.cfg");
    fs::remove_file(scene.path("c/units/000002.cfg")).unwrap();
    assert_eq!(scene.split("c", &flags), campaign);
    assert_eq!(scene.read("c/units/000002.cfg"), unit);
    assert!(
        scene
            .complaint("split @search.cfg --out=c")
            .contains("another campaign")
    );

    let expected = scene.body("out");
    for name in scene.names().iter().filter(|name| *name != "c") {
        fs::remove_file(scene.path(name)).unwrap();
    }
    fs::rename(scene.path("c"), scene.path("moved")).unwrap();
    scene.tell("run moved --device=cpu --units=1-2,5");
    let status = scene.status("moved");
    assert_eq!(
        (&status["done"], &status["leftUnits"]),
        (&3.into(), &"0,3-4".into())
    );
    assert!(
        status["deviceRate"].as_f64().unwrap() > 0.0
            && status["secondsLeft"].as_f64().unwrap() > 0.0
    );
    assert!(
        scene
            .tell("status moved")
            .contains("3 done, 0 failed, 3 left")
    );
    for searched in ["Searched 3", "Searched 0"] {
        assert!(scene.tell("run moved --device=cpu").contains(searched));
        scene.tell("merge moved --csv");
        assert_eq!(scene.body("moved/merged.txt"), expected);
    }
    assert_eq!(scene.read("moved/merged.txt.csv").lines().count(), 21);
}
