//! `chirpless bench` and the profile: their structure and counts, never a time.

use std::ops::ControlFlow;
use std::path::Path;

use chirpless::{Config, Search, Step};
use serde_json::Value;

use crate::common::{command, on_each_engine, stderr, succeed, table, words};
use crate::stdout_of;

fn number(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is no number"))
}

on_each_engine!(the_json_has_every_stage_of_both_units);
fn the_json_has_every_stage_of_both_units(device: &str) {
    let line = format!("bench --scale=0 --json --tuning=off --device={device}");
    let report: Value = serde_json::from_str(&stdout_of(&line)).unwrap();
    assert_eq!(report["format"], 1);
    for kind in ["memory", "cache", "arithmetic"] {
        assert!(number(&report["peaks"][kind]) > 0.0, "{kind}");
    }
    let units = report["units"].as_array().unwrap();
    assert_eq!(units.len(), 2);
    for (unit, (templates, segments)) in units
        .iter()
        .zip([(3 * 51 * 2500, 48), (21 * 273 * 2632, 8)])
    {
        assert_eq!(unit["templates"], templates);
        assert!(number(&unit["sweepSeconds"]) < number(&unit["seconds"]));
        assert_eq!(unit["gpuMemory"].is_u64(), device == "gpu");
        let stages = unit["stages"].as_array().unwrap();
        let names: Vec<_> = stages
            .iter()
            .map(|stage| stage["name"].as_str().unwrap())
            .collect();
        let packing = if device == "gpu" { "packing, " } else { "" };
        assert_eq!(
            names.join(", "),
            format!(
                "resampling, long FFTs, cutting, sub-band rows, {packing}screening, per-detector rows, scoring, recalculation"
            )
        );
        let is_timed = device == "cpu" || !unit["longestSubmission"].is_null();
        for (name, stage) in names.into_iter().zip(stages) {
            let is_counted = !["per-detector rows", "scoring"].contains(&name);
            assert_eq!(stage["work"].is_object(), is_counted, "{name}");
            assert_eq!(
                stage["seconds"]
                    .as_f64()
                    .is_some_and(|seconds| seconds > 0.0),
                is_timed,
                "{name}"
            );
            assert_eq!(
                stage["shares"]["arithmetic"].is_f64(),
                is_counted && is_timed,
                "{name}"
            );
            if name == "screening" {
                // A GPU adds four templates to a word. Padding and repeated batches add to the count.
                let sums =
                    f64::from(templates * segments) / if device == "gpu" { 4.0 } else { 1.0 };
                let counted = number(&stage["work"]["arithmetic"]);
                assert!(
                    (sums..3.0 * sums).contains(&counted),
                    "{counted} for {sums}"
                );
            }
        }
    }
}

#[test]
fn the_text_says_what_was_scaled() {
    let text = stdout_of("bench --unit=directed --scale=0 --device=cpu --threads=1");
    for part in [
        "Device: CPU engine (1 thread)",
        "directed unit at --scale=0: 3 of 399 spin-downs, 0.0005 of 0.05 Hz, 10 of 30000 candidates",
        "1.51e7 templates in ",
        "\n  screening ",
        "Peak host memory: ",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
    assert!(!text.contains("all-sky") && !text.contains("GPU"), "{text}");
}

#[test]
fn a_written_unit_can_be_searched() {
    let folder = tempfile::tempdir().unwrap();
    succeed(&mut command(
        folder.path(),
        &words("bench --unit=directed --scale=0 --write=units"),
    ));
    let unit = folder.path().join("units/directed");
    succeed(&mut command(
        &unit,
        &words("search @search.cfg --device=cpu -o out"),
    ));
    assert_eq!(table(&unit.join("out")).rows.len(), 10);
}

#[test]
fn bad_flags_are_named() {
    for (flags, fault) in [
        ("--unit=all", "all-sky, directed, both"),
        ("--scale=2", "from 0 to 1"),
        ("--seconds=0", "above 0"),
        ("--scale=1 --seconds=1", "cannot be used with"),
        ("--write=unit --seconds=1", "give --scale"),
        ("--device=abacus", "--device takes"),
    ] {
        let output = command(Path::new("."), &words(&format!("bench {flags}")))
            .output()
            .unwrap();
        assert!(
            !output.status.success() && stderr(&output).contains(fault),
            "{flags}"
        );
    }
}

on_each_engine!(a_profile_comes_only_when_asked_for_and_changes_no_result);
fn a_profile_comes_only_when_asked_for_and_changes_no_result(device: &str) {
    let demo = crate::directed_scene(1);
    let mut args = demo.args.clone();
    args.retain(|arg| !arg.starts_with("--FstatMethod") && !arg.starts_with("--FreqBand"));
    args.extend(words(&format!("--FreqBand=0.0005 --device={device}")));
    let mut config = Config::from_args(&args, &demo.files).unwrap();
    let [plain, profiled] = [false, true].map(|profile| {
        config.resources.profile = profile;
        pollster::block_on(Search::run(&config, &demo.files, |_| {
            ControlFlow::Continue(())
        }))
        .unwrap()
    });
    assert_eq!((plain.profile, plain.files), (None, profiled.files));
    let steps = profiled.profile.unwrap().steps;
    assert!(steps[&Step::Demodulation].work.is_some() && !steps.contains_key(&Step::Resampling));
}
