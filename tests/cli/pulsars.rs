//! `chirpless pulsars`.

use std::fs;

use serde_json::Value;

use super::scene::Scene;
use crate::common::{on_each_engine, shared, stderr, succeed};

const PULSAR: &str =
    "PSRJ J0400+3000\nRAJ 04:00:00\nDECJ 30:00:00\nPEPOCH 60100\nUNITS TDB\nF1 -1e-12\nDIST 1\n";

on_each_engine!(a_folder_gives_a_detection_and_a_limit);
fn a_folder_gives_a_detection_and_a_limit(device: &str) {
    let scene = Scene::empty();
    succeed(&mut scene.command(
        "simulate --IFOs=H1,L1 --sqrtSX=1e-23 --fmin=49.9 --Band=0.2 --startTime=1370000000 --duration=172800 \
         --randSeed=1 --outSFTdir=. --injectionSources={Alpha=1.0471975512;Delta=0.5235987756;Freq=50.0003;\
         f1dot=-2e-12;refTime=1369958348.816;h0=1e-24;cosi=0.8;psi=0;phi0=0}",
    ));
    fs::create_dir(scene.path("pars")).unwrap();
    for (name, frequency) in [
        ("a.par", 25.0),
        ("b.PAR", 25.01),
        ("c.par", 300.0),
        ("d.txt", 25.0),
    ] {
        scene.write(&format!("pars/{name}"), format!("{PULSAR}F0 {frequency}"));
    }
    let line =
        format!("pulsars pars --DataFiles=*.sft --FreqBand=0.002 --device={device} -o found.json");
    let output = succeed(&mut scene.command(&line));
    assert!(
        stderr(&output).contains("skipped: pars/c.par: "),
        "{}",
        stderr(&output)
    );
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.contains(": detected") && printed.contains("times the spin-down limit"));
    let found: Value = serde_json::from_str(&scene.read("found.json")).unwrap();
    let [near, far] = &found["pulsars"].as_array().unwrap()[..] else {
        panic!("{found}")
    };
    assert!(
        (near["frequency"].as_f64().unwrap() - 50.0003).abs() < 2e-6,
        "{near}"
    );
    assert!(far["verdict"] == "not-detected" && far["upperLimit"].as_f64().unwrap() < 1e-24);

    for (flags, cause) in [
        ("pars -o pars/a.par", "is an input"),
        ("pars --distance=2", "for one pulsar"),
        ("pars/a.par --FreqBand=1e9", "narrow --FreqBand"),
        ("pars/e.par", "cannot read pars/e.par"),
        (".", "has no .par files"),
    ] {
        let output = scene
            .command(&format!("pulsars --DataFiles=*.sft {flags}"))
            .output()
            .unwrap();
        assert!(
            !output.status.success() && stderr(&output).contains(cause),
            "{}",
            stderr(&output)
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_hardware_injection_is_measured_in_real_data() {
    let [par, data] =
        ["par/PULSAR03.par", "o1_pulsar3"].map(|name| shared(&format!("data/{name}")));
    let line = format!(
        "pulsars {} --DataFiles={}/*.sft --json",
        par.display(),
        data.display()
    );
    let found: Value =
        serde_json::from_slice(&succeed(&mut Scene::empty().command(&line)).stdout).unwrap();
    let found = &found["pulsars"][0];
    // ComputeFstatistic_v2 gives this 2F. The detectors' calibration was good to about 10%.
    assert!(
        (found["twoF"].as_f64().unwrap() / 4540.46 - 1.0).abs() < 0.01,
        "{found}"
    );
    for (name, injected, tolerance) in [
        ("amplitude", 8.226e-25, 8e-26),
        ("cosi", -0.0807, 0.03),
        ("psi", 0.444, 0.02),
    ] {
        assert!(
            (found[name]["value"].as_f64().unwrap() - injected).abs() < tolerance,
            "{found}"
        );
    }
}
