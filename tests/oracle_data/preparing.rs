//! `make-sfts`, `clean` and `inspect` against LALSuite.

use std::fs;
use std::process::Command;

use num_complex::Complex32;

use crate::{Oracle, ROOT, read_sfts, shared, words};

const COMPUTE_PSD: &str = "ComputePSD -o psd -n -N arithmean -J arithmean";

pub fn chirpless(oracle: &Oracle, line: &str) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chirpless"));
    let output = command
        .args(words(line))
        .arg("--overwrite")
        .current_dir(&oracle.folder)
        .output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// The columns of a text file.
fn rows(oracle: &Oracle, name: &str) -> Vec<Vec<f64>> {
    let text = fs::read_to_string(oracle.path(name)).unwrap();
    let rows = text.lines().filter(|line| !line.starts_with('%'));
    let numbers = |row: &str| row.split_whitespace().map(|n| n.parse().unwrap()).collect();
    rows.map(numbers).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn sfts_of_real_strain_are_those_of_lalsuite() {
    let (oracle, folder) = (Oracle::new(), shared("data/strain"));
    for (detector, first_sample, corner, window, parameter) in [
        ("H-H1", 2.177040281449375e-19, 7, "tukey", 0.001),
        ("L-L1", -1.0428999418774637e-18, 7, "tukey", 0.001),
        ("H-H1", 2.177040281449375e-19, 0, "hann", 0.0),
        ("L-L1", -1.0428999418774637e-18, 25, "tukey", 0.5),
    ] {
        let path = folder.join(format!("{detector}_LOSC_4_V2-1126259446-32.hdf5"));
        let strain = hdf5_reader::Hdf5File::open(&path).unwrap();
        let samples = strain.dataset("strain/Strain").unwrap().read_array::<f64>();
        let samples: Vec<f64> = samples.unwrap().into_iter().collect();
        assert_eq!(samples[0], first_sample);
        fs::write(oracle.path("raw"), bytemuck::cast_slice(&samples)).unwrap();
        fs::copy(path, oracle.path("strain.hdf5")).unwrap();

        let script = format!("{ROOT}/tests/oracle_data/sfts.py");
        let args = words(&format!("raw bins {corner} {window} {parameter}"));
        oracle.run(&[vec!["python".into(), script], args].concat());
        let line = format!(
            "make-sfts strain.hdf5 -t 4 -F 30 -B 1470 -f {corner} -w {window} -r {parameter}"
        );
        chirpless(&oracle, &line);
        let name = format!(
            "{}-8_{}_4SFT_GWOSC_NBF0030Hz0W1470Hz0-1126259446-32.sft",
            &detector[..1],
            &detector[2..]
        );
        oracle.run(&words(&format!("SFTvalidate {name}")));

        let theirs: Vec<Complex32> =
            bytemuck::pod_collect_to_vec(&fs::read(oracle.path("bins")).unwrap());
        let ours = read_sfts(fs::read(oracle.path(&name)).unwrap()).unwrap();
        let ours: Vec<Complex32> = ours.into_iter().flat_map(|sft| sft.1).collect();
        assert_eq!(ours.len(), theirs.len());
        let errors = ours
            .iter()
            .zip(theirs)
            .map(|(a, b)| (a - b).norm() / b.norm());
        let worst = errors.fold(0.0, f32::max);
        eprintln!("{line}: the worst bin is off by {worst:e}");
        assert!(worst < 1e-4, "{line}: {worst}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_spectrum_is_that_of_computepsd() {
    let (oracle, folder) = (Oracle::new(), shared("data/o1_pulsar3"));
    fs::copy(folder.join("H1.sft"), oracle.path("H1.sft")).unwrap();
    for flags in ["", "--Freq=108.8 --FreqBand=0.1 --blocksRngMed=50"] {
        chirpless(&oracle, &format!("inspect H1.sft -o . {flags}"));
        oracle.run(&words(&format!("{COMPUTE_PSD} -i H1.sft {flags}")));
        let (ours, theirs) = (rows(&oracle, "H1-spectrum.txt"), rows(&oracle, "psd"));
        assert!(ours.len() >= 180 && ours.len() == theirs.len());
        for column in 0..3 {
            let errors =
                (ours.iter().zip(&theirs)).map(|(a, b)| (a[column] / b[column] - 1.0).abs());
            let worst = errors.fold(0.0, f64::max);
            eprintln!("'{flags}', column {column}: the worst bin is off by {worst:e}");
            assert!(worst < [1e-7, 1e-3, 1e-3][column], "{flags}: {worst}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn lalsuite_finds_no_line_in_cleaned_sfts() {
    let oracle = Oracle::new();
    oracle.run(&words(
        "Makefakedata_v5 --IFOs=H1 --sqrtSX=1e-23 --fmin=49.9 --Band=0.25 --startTime=1300000000 \
         --duration=360000 --randSeed=1 --SFTWindowType=tukey --SFTWindowParam=0.5 --outSingleSFT --outSFTdir=. \
         --injectionSources={Alpha=0;Delta=1.16;Freq=50;refTime=1300000000;h0=2e-24;cosi=1;psi=0;phi0=0}",
    ));
    fs::write(oracle.path("lines"), "50 0.008 0.008").unwrap();
    chirpless(&oracle, "clean --lines=lines -o clean *.sft");
    let [before, after] = ["*.sft", "clean/*.sft"].map(|files| {
        oracle.run(&words(&format!("{COMPUTE_PSD} -i {files}")));
        Vec::from_iter(rows(&oracle, "psd").iter().map(|row| row[2]))
    });
    assert!(before.iter().any(|&power| power > 5.0));
    assert!(
        after.iter().all(|power| (0.65..1.4).contains(power)),
        "{after:?}"
    );
}

#[test]
#[ignore = "needs ../shared"]
fn the_hardware_injection_in_o1_data_is_no_line() {
    let files = ["H1.sft", "L1.sft"].map(|name| shared("data/o1_pulsar3").join(name));
    // Over the whole run its power is spread too thinly to make a bin loud.
    for (start, days, is_loud) in [
        (1_126_164_689, 130, false),
        (1_130_916_689, 5, true),
        (1_130_052_689, 15, true),
        (1_135_236_689, 15, true),
    ] {
        let end = start + 86400 * days;
        let flags = format!("inspect --json --minStartTime1={start} --maxStartTime1={end}");
        let mut command = Command::new(env!("CARGO_BIN_EXE_chirpless"));
        let output = command.args(words(&flags)).args(&files).output().unwrap();
        let found: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        let count = |key: &str| -> usize {
            let lists = [0, 1].map(|index| found["detectors"][index][key].as_array().unwrap());
            lists.iter().map(|list| list.len()).sum()
        };
        assert_eq!(
            (count("lines"), count("signals") > 0),
            (0, is_loud),
            "{flags}"
        );
    }
}
