//! Searches for sources in binary orbits.

use chirpless::Orbit;
use chirpless::internal::formats::UnitResult;

use crate::common::{loudest, on_each_engine, stderr, succeed, values};
use crate::scene::{SOURCE, Scene};

/// As keys of a source, and with dashes as flags of a search.
const CIRCULAR: &str = "orbitasini=0.5;orbitPeriod=68023.86;orbitTp=1078153676";
/// Ranges around it that take a few dozen orbits.
const RANGES: &str = "--orbitasini=0.49 --orbitasiniBand=0.02 --orbitPeriod=68023.82 --orbitPeriodBand=0.08 \
    --orbitTp=1078153600 --orbitTpBand=100 --FreqBand=0.004 --FstatMethod=ResampBest --recalcToplistStats";

on_each_engine!(both_methods_recover_all_the_power_of_a_source_in_any_orbit);
fn both_methods_recover_all_the_power_of_a_source_in_any_orbit(device: &str) {
    let two_f = |orbit: &str, method: &str| {
        let data = format!("--sqrtSX=0 --fmin=49.7 --Band=0.7 {SOURCE};f1dot=-1e-9;{orbit}}}");
        let flags = orbit.split_terminator(';').map(|key| format!(" --{key}"));
        // A row of 2,000 bins spans two workgroups of the GPU's demodulation.
        let table = Scene::new(&data).toplist(&format!(
            "--assumeSqrtSX=1e-23 --skyGridFile={{1,0.5}} --Freq=49.903 --FreqBand=0.1001 --dFreq=5e-5 --f1dot=-2e-9 \
             --f1dotBand=1e-9 --df1dot=1e-9 -g1 --FstatMethod={method}Best --recalcToplistStats --device={device}{}",
            String::from_iter(flags)
        ));
        assert!((loudest(&table, "freq") - 50.003).abs() < 1e-9, "{orbit}");
        ["<2F>", "<2Fr>"].map(|heading| loudest(&table, heading))
    };
    for method in ["Demod", "Resamp"] {
        let isolated = two_f("", method);
        for orbit in [
            CIRCULAR,
            "orbitasini=1;orbitPeriod=2e5;orbitTp=1300090000;orbitEcc=0.5;orbitArgp=2",
            // Near its top speed of 0.003 c, and 1,400 s from its centre.
            "orbitasini=2000;orbitPeriod=4e6;orbitTp=1299500000",
            "orbitasini=2000;orbitPeriod=4e6;orbitTp=1298100000",
        ] {
            for (own, isolated) in two_f(orbit, method).into_iter().zip(isolated) {
                // The drift within an SFT costs up to 3%, and so does the kernel's width.
                let ratio = own / isolated;
                assert!((0.96..1.03).contains(&ratio), "{method}, {orbit}: {ratio}");
            }
        }
    }
}

#[test]
fn a_grid_of_orbits_finds_a_source_and_splits_like_any_search() {
    let scene = Scene::new(&format!("{SOURCE};{CIRCULAR}}}"));
    let tell = |line: &str| String::from_utf8(succeed(&mut scene.command(line)).stdout).unwrap();
    let whole = scene.toplist(&format!("{RANGES} --outputCSV=out.csv"));
    assert_eq!(whole.headings[6], "<2F>");
    let wide = RANGES.replace("Band=0.02", "Band=0.1 --dorbitasini=0.05");
    let coarse = scene.search(&format!("{wide} --fnameout=coarse"));
    assert!(stderr(&coarse).contains("(--dorbitasini) are too coarse"));
    assert!(whole.headings.ends_with(&Orbit::NAMES.map(str::to_owned)));
    assert_eq!(
        (loudest(&whole, "freq"), loudest(&whole, "alpha")),
        (50.003, 1.0)
    );
    assert!((loudest(&whole, "orbitasini") - 0.5).abs() < 0.003);
    assert!((loudest(&whole, "orbitTp") - 1_078_153_676.0).abs() < 50.0);
    assert!(
        values(&whole, "orbitasini")
            .iter()
            .any(|own| *own != loudest(&whole, "orbitasini"))
    );

    tell(&format!("split @search.cfg --out=c {RANGES} --units=3"));
    tell("run c --device=cpu");
    tell("verify c c/results/000001.txt --device=cpu");
    let genuine = scene.read("c/results/000001.txt");
    let mut forged = UnitResult::parse(&genuine).unwrap();
    let row = forged.rows[0].printed.replace(" 68023.86 ", " 68023.87 ");
    forged.rows[0].printed = &row;
    scene.write("forged", forged.to_text(""));
    for line in [
        "verify c forged --device=cpu",
        "verify c c/results/000001.txt forged",
    ] {
        assert!(
            !scene.command(line).output().unwrap().status.success(),
            "{line}"
        );
    }
    tell("merge c --fnameout=merged");
    assert_eq!(crate::common::table(&scene.path("merged")), whole);
    tell("compare out merged");
    // The same frequencies and values, in other orbits.
    scene.write(
        "other",
        scene.read("out").replace(" 68023.86 ", " 68023.87 "),
    );
    assert_eq!(
        scene
            .command("compare out other")
            .output()
            .unwrap()
            .status
            .code(),
        Some(1)
    );

    scene.refused(
        "--orbitasini=1.8 --orbitPeriod=68023.86 --orbitTp=1078153676",
        "use SFTs shorter than 1114 s",
    );
    scene.refused(
        "--orbitasini=0.5 --orbitPeriod=68023.86 --orbitTp=1078153676 --orbitEcc=0.5",
        "too long for this orbit",
    );
    scene.refused(
        "--orbitasini=2000 --orbitPeriod=4e6 --orbitTp=1078153676",
        "needs the band",
    );
}
