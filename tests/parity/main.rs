//! Both engines agree with LALSuite, on random searches and on real data. See docs/lalsuite.md.
#![cfg(feature = "native")]

mod case;
#[path = "../common/mod.rs"]
mod common;
mod oracle;
mod verdict;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{env, fs};

use chirpless::compare::{Tolerance, compare};

use case::Case;
use common::{command, devices, loudest, report, stderr, succeed, table, words};
use oracle::{Lalsuite, shared};
use verdict::Verdict;

const QUICK_SEEDS: Range<u64> = 0..16;

fn setting(name: &str) -> Option<String> {
    env::var(format!("CHIRPLESS_PARITY_{name}")).ok()
}

#[test]
fn the_quick_seeds_cover_every_feature() {
    let offered: BTreeSet<_> = (0..1000)
        .flat_map(|seed| Case::new(seed).dice.offered)
        .collect();
    let picked: BTreeSet<_> = QUICK_SEEDS
        .flat_map(|seed| Case::new(seed).dice.picked)
        .collect();
    assert_eq!(offered.difference(&picked).collect::<Vec<_>>(), [&""; 0]);
}

#[test]
fn random_searches_agree_with_lalsuite() {
    let Some(lalsuite) = Lalsuite::find() else {
        return;
    };
    let number = |name| setting(name).map(|text| text.parse::<u64>().expect("a whole number"));
    let first = number("SEED").unwrap_or(QUICK_SEEDS.start);
    let count = number("CASES").unwrap_or(QUICK_SEEDS.end - QUICK_SEEDS.start);
    let chosen = setting("DEVICES");
    let devices = match &chosen {
        Some(names) => names.split(',').collect(),
        None => devices(),
    };

    let mut failed = Vec::new();
    for seed in first..first + count {
        let scratch = tempfile::tempdir().unwrap();
        let folder = match setting("KEEP") {
            Some(kept) => PathBuf::from(kept).join(format!("seed-{seed}")),
            None => scratch.path().to_owned(),
        };
        fs::create_dir_all(&folder).unwrap();
        if !agrees(seed, &lalsuite, &folder, &devices) {
            failed.push(seed);
        }
    }
    assert!(failed.is_empty(), "these seeds disagree: {failed:?}");
}

fn agrees(seed: u64, lalsuite: &Lalsuite, folder: &Path, devices: &[&str]) -> bool {
    let case = Case::new(seed);
    let features: Vec<_> = case.dice.picked.iter().copied().collect();
    report(&format!(
        "seed {seed}: {} Hz, {}, {} segments; {}",
        case.frequency,
        case.detectors.join(" "),
        case.segment_count,
        features.join(", ")
    ));
    lalsuite.play(&case, folder);
    let mut faults = Vec::new();
    for device in devices {
        let engine = format!("device-{device}");
        let own_flags = words(&format!("--device={device} --fnameout={engine}"));
        let output = command(folder, &case.search)
            .args(own_flags)
            .output()
            .unwrap();
        if output.status.success() {
            let verdict = Verdict::new(&case, folder, &engine);
            report(&format!("  {device}: {}", verdict.figures()));
            faults.extend(
                verdict
                    .faults
                    .iter()
                    .map(|fault| format!("  FAULT on {device}: {fault}")),
            );
        } else {
            faults.push(format!("  FAULT on {device}: {}", stderr(&output)));
        }
    }
    faults.iter().for_each(|fault| report(fault));
    faults.is_empty()
}

#[test]
fn the_hardware_injection_in_o1_data_comes_first() {
    let data = shared("data/o1_pulsar3");
    let Some(lalsuite) = Lalsuite::find().filter(|_| data.exists()) else {
        return report("skipped: the search of O1 data, which needs LALSuite and ../shared");
    };
    let (scratch, devices) = (tempfile::tempdir().unwrap(), devices());
    let output = scratch.path().join("result");
    for method in ["DemodBest", "ResampBest"] {
        let mut args = words(&format!("@search.cfg --FstatMethod={method}"));
        args.push(format!("--fnameout={}", output.display()));
        lalsuite.run("HierarchSearchGCT", &data, &args);
        let theirs = table(&output);
        for device in &devices {
            fs::remove_file(&output).unwrap();
            succeed(command(&data, &args).arg(format!("--device={device}")));
            let ours = table(&output);
            let [expected, found] = [&theirs, &ours].map(|table| loudest(table, "<2F>"));
            report(&format!(
                "O1 pulsar 3, {method} on {device}: mean 2F {found}, LALSuite {expected}"
            ));
            assert!((found / expected - 1.0).abs() < 0.01);
            assert!((loudest(&ours, "freq") - 108.857_159_4).abs() < 1e-7);
            assert_eq!(
                ["alpha", "delta"].map(|angle| loudest(&ours, angle)),
                [3.113_188_712, -0.583_578_803]
            );
            let comparison = compare(&theirs, &ours, Tolerance::default());
            assert!(comparison.agrees(), "{comparison}");
        }
    }
}
