//! `fstat` and `predict`: against a known signal, against their definitions, and against LALSuite.

use std::process::Command;

use crate::common::{on_each_engine, report, shared, stderr, succeed, words};
use crate::scene::{SOURCE, Scene};

const AT: &str = "--DataFiles=*.sft --Alpha=1 --Delta=0.5 --refTime=1300086400";
const ORBIT: &str = "--orbitasini=0.01 --orbitPeriod=50000 --orbitTp=1300000000.25";
const BOTH_MAPS: &str = "--outputTransientStats=stats --outputTransientStatsAll=map";
/// The column of 2F.
const TWO_F: usize = 6;

type Rows = Vec<Vec<f64>>;

fn rows(scene: &Scene, name: &str) -> Rows {
    let numbers = |line: &str| Vec::from_iter(words(line).iter().map(|own| own.parse().unwrap()));
    let text = scene.read(name);
    Vec::from_iter(
        text.lines()
            .filter(|line| !line.starts_with('%'))
            .map(numbers),
    )
}

/// The number in the line `name = number;`.
fn setting(text: &str, name: &str) -> f64 {
    let value = |line: &str| {
        let (key, value) = line.strip_suffix(';')?.split_once('=')?;
        value.trim().parse().ok().filter(|_| key.trim() == name)
    };
    text.lines().find_map(value).expect(name)
}

/// Checks that the rows have the same parameters, and gives the rms relative difference of the `statistics`.
#[track_caller]
fn difference(found: &Rows, expected: &Rows, statistics: std::ops::Range<usize>) -> f64 {
    assert_eq!(found.len(), expected.len());
    let mut squares = Vec::new();
    for (found, expected) in found.iter().zip(expected) {
        assert_eq!(found.len(), expected.len());
        for (column, (a, b)) in found.iter().zip(expected).enumerate() {
            match statistics.contains(&column) {
                true => squares.push(((a - b) / b.abs().max(1.0)).powi(2)),
                false => assert!(
                    (a - b).abs() <= 2e-15 * b.abs() + 1e-24,
                    "{found:?} {expected:?}"
                ),
            }
        }
    }
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}

on_each_engine!(a_grid_gives_the_rows_of_its_list_and_selects_among_them);
fn a_grid_gives_the_rows_of_its_list_and_selects_among_them(device: &str) {
    let scene = Scene::new(&format!("{SOURCE};psi=0.4;phi0=1}}"));
    let fstat = |flags: &str| {
        succeed(&mut scene.command(&format!(
            "fstat {flags} --outputFstat=out --device={device}"
        )));
        rows(&scene, "out")
    };
    let grid = format!(
        "{AT} --Freq=50.0029 --FreqBand=0.000201 --dFreq=5e-6 --f1dot=1e-10 --f1dotBand=-2e-10 --df1dot=1e-10 \
         --f2dotBand=1e-15 --df2dot=1e-15 --computeBSGL"
    );
    let all = fstat(&format!("{grid} --outputLoudest=loudest"));
    assert_eq!(
        (all.len(), all[41][3], all[123][4]),
        (41 * 3 * 2, 0.0, 1e-15)
    );
    // The result is a grid file too, and states its reference time.
    scene.write("grid", scene.read("out"));
    let listed = fstat("--DataFiles=*.sft --gridType=6 --gridFile=grid --computeBSGL");
    assert!(difference(&listed, &all, TWO_F..10) < 2e-3);

    // A single orbit has no columns, and is stated too.
    let orbit = "--Freq=50.003 --orbitasini=0.1 --orbitPeriod=4e5 --orbitTp=1300000000";
    let in_binary = fstat(&format!("{AT} {orbit}"));
    scene.write("binary", scene.read("out"));
    let listed = fstat("--DataFiles=*.sft --gridType=6 --gridFile=binary");
    assert!(difference(&listed, &in_binary, TWO_F..TWO_F + 1) < 2e-3);

    let around = fstat(&format!(
        "{AT} --Freq=50.003 --AlphaBand=6.1 --dAlpha=3 --DeltaBand=0.001"
    ));
    let alphas = Vec::from_iter(around.iter().map(|row| (row[1] * 1e6).round()));
    assert_eq!(alphas, [1e6, 4e6, 716_815.0]);

    let loudest = scene.read("loudest");
    assert!((setting(&loudest, "Freq") - 50.003).abs() < 1e-9);
    // The running median and the kernel's width cost a few per cent of the amplitude.
    for (name, value, bias) in [
        ("h0", 2e-24, 1e-25),
        ("cosi", 0.5, 0.0),
        ("psi", 0.4, 0.0),
        ("phi0", 1.0, 0.0),
    ] {
        let error = setting(&loudest, &format!("d{name}"));
        let miss = (setting(&loudest, name) - value).abs();
        assert!(
            miss < 3.0 * error + bias && error < 0.3 * value,
            "{loudest}"
        );
    }
    let signal = "--Alpha=1 --Delta=0.5 --h0=2e-24 --cosi=0.5 --psi=0.4 --outputFstat=expected";
    succeed(&mut scene.command(&format!("predict {signal} --DataFiles=*.sft --Freq=50.003")));
    let [mean, sigma] =
        ["twoF_expected", "twoF_sigma"].map(|own| setting(&scene.read("expected"), own));
    assert!((setting(&loudest, "twoF") - mean).abs() < 3.0 * sigma && mean > 20.0 * sigma / 2.0);

    let mut selected = all.clone();
    selected.retain(|row| row[TWO_F] >= 8.0);
    assert_eq!(fstat(&format!("{grid} --TwoFthreshold=8")), selected);
    selected.sort_by(|a, b| b[TWO_F + 1].total_cmp(&a[TWO_F + 1]));
    let best = fstat(&format!(
        "{grid} -F8 --NumCandidatesToKeep=9 --RankingStatistic=BSGL"
    ));
    assert_eq!(best, selected[..9]);

    // Enough rows for many batches, whose floors rise.
    let wide = format!("{AT} --Freq=50 --FreqBand=0.01 --f1dotBand=1e-10 --FstatMethod=ResampBest");
    let mut all = fstat(&wide);
    assert!(all.len() > 20_000 && all.is_sorted_by(|a, b| (a[3], a[0]) < (b[3], b[0])));
    all.sort_by(|a, b| b[TWO_F].total_cmp(&a[TWO_F]));
    assert_eq!(
        fstat(&format!("{wide} --NumCandidatesToKeep=50")),
        all[..50]
    );
}

on_each_engine!(a_transient_is_found_in_its_window_and_a_window_is_the_data_in_it);
fn a_transient_is_found_in_its_window_and_a_window_is_the_data_in_it(device: &str) {
    for shape in ["exp", "rect"] {
        let window =
            format!("transientWindowType={shape};transientStartTime=1300036000;transientTau=36000");
        let scene = Scene::new(&format!("{};{window}}}", SOURCE.replace("2e-24", "1e-23")));
        let at = format!("fstat {AT} --Freq=50.003 --assumeSqrtSX=1e-23 --device={device}");
        succeed(&mut scene.command(&format!(
            "{at} --transient-WindowType={shape} --transient-t0Band=200000 --transient-tau=3600 \
             --transient-tauBand=72000 {BOTH_MAPS}"
        )));
        let (stats, map) = (&rows(&scene, "stats")[0], rows(&scene, "map"));
        assert_eq!((map.len(), stats[6]), (112 * 41, 1300036000.0));
        assert!((stats[7] - 36000.0).abs() <= 1800.0, "{stats:?}");
        let mean = map
            .iter()
            .map(|row| ((row[8] - stats[8]) / 2.0).exp())
            .sum::<f64>()
            / map.len() as f64;
        assert!((stats[9] - stats[8] / 2.0 - (70.0 * mean).ln()).abs() < 2e-3);
        // The last windows have no data.
        assert_eq!(map[map.len() - 1][8], 4.0);
        let signal = "--Alpha=1 --Delta=0.5 --h0=1e-23 --cosi=0.5 --psi=0 --assumeSqrtSX=1e-23";
        let window = window.replace(';', " --");
        let said =
            succeed(&mut scene.command(&format!("predict {signal} --DataFiles=*.sft --{window}")));
        let expected: f64 = str::from_utf8(&said.stdout)
            .unwrap()
            .trim()
            .parse()
            .unwrap();
        assert!(
            (stats[8] / expected - 1.0).abs() < 0.08,
            "{stats:?} {expected}"
        );
        // More start times than one tile of the map holds.
        let fine = "--transient-t0Offset=-60000 --transient-t0Band=100000 --transient-dt0=5";
        succeed(&mut scene.command(&format!(
            "{at} --transient-WindowType={shape} {fine} --transient-tau={} --outputTransientStats=fine", stats[7]
        )));
        let fine = &rows(&scene, "fine")[0];
        assert!(
            (fine[6] - stats[6]).abs() < 1800.0 && (fine[8] / stats[8] - 1.0).abs() < 1e-3,
            "{fine:?}"
        );
        if shape == "rect" {
            let times = "--minStartTime=1300018000 --maxStartTime=1300039600";
            succeed(&mut scene.command(&format!("{at} {times} --outputFstat=part")));
            assert_eq!(map[10 * 41 + 10][6..8], [1300018000.0, 21600.0]);
            assert!((map[10 * 41 + 10][8] / rows(&scene, "part")[0][TWO_F] - 1.0).abs() < 1e-4);
        }
    }
}

#[test]
fn mistakes_are_named_and_leave_no_file() {
    let scene = Scene::new("");
    scene.write("degrees", "50 1 0.5 0 0 0\n50 120 30 0 0 0\n");
    let fstat = "fstat --DataFiles=*.sft --outputFstat=out --device=cpu";
    let point = format!("{fstat} --Alpha=1 --Delta=0.5 --Freq=50");
    let windows = format!("{point} --outputTransientStats=stats --transient-WindowType=rect");
    let predict = "predict --outputFstat=out --Alpha=1 --Delta=0.5 --psi=0 --h0=1e-24";
    let before = scene.names();
    for (command, flags, cause) in [
        (fstat, "--Alpha=1 --Delta=0.5", "--Freq is needed"),
        (
            fstat,
            "--Alpha=1 --Delta=45 --Freq=50",
            "--Delta takes radians",
        ),
        (
            fstat,
            "--gridType=6 --gridFile=degrees",
            "template 2 is not on the sky",
        ),
        (fstat, "--gridType=8", "--gridType takes 0, 1, 3 or 6"),
        (
            &point,
            "--clusterOnScanline=1",
            "--clusterOnScanline is a flag of",
        ),
        (&point, "--gridFile=degrees", "needs --gridType=6"),
        (&point, "--FreqBand=1", "Hz"),
        (&point, "--FreqBand=0.01 --dFreq=1e-300", "raise --dFreq"),
        (
            &point,
            "--f1dotBand=1e-9 --df1dot=1e-30",
            "spin-down points",
        ),
        (
            &point,
            "--minStartTime=1400000000",
            "change --minStartTime or",
        ),
        (&point, "--RankingStatistic=BSGL", "needs --computeBSGL"),
        (
            &point,
            &format!("{ORBIT} --orbitEccBand=0.1"),
            "needs --dorbitEcc",
        ),
        (&point, &format!("{ORBIT} --orbitEcc=1"), "--orbitEcc"),
        (
            &point,
            &format!("{ORBIT} --orbitEcc=0.9"),
            "too long for this orbit",
        ),
        (
            &point,
            "--AlphaBand=30 --DeltaBand=0.1",
            "--AlphaBand takes",
        ),
        (&point, "--outputLoudest=out", "written twice"),
        (&windows, "--transient-tau=1800", "at least 3600 s"),
        (
            &windows,
            "--transient-tau=3600 --transient-t0Offset=2e5",
            "meet the data",
        ),
        (
            &windows,
            "--transient-tau=3600 --transient-tauBand=1e30",
            "transient windows",
        ),
        (
            &windows,
            "--transient-tau=3600 --FstatMethod=ResampBest",
            "DemodBest",
        ),
        (predict, "", "--h0 needs --cosi"),
        (predict, "--cosi=2", "-1 to 1"),
        (predict, "--cosi=0 --IFOs=H1", "--assumeSqrtSX"),
        (predict, "--cosi=0 --DataFiles=*.sft", "needs --Freq"),
    ] {
        let output = scene
            .command(&format!("{command} {flags}"))
            .output()
            .unwrap();
        let said = stderr(&output);
        assert!(
            output.status.code() == Some(1) && said.contains(cause),
            "{flags}: {said}"
        );
        assert_eq!(scene.names(), before);
    }
}

/// Runs LALSuite's `program` and then our `command`, and gives what `read` makes of the files of each.
fn both<T>(
    scene: &Scene,
    [program, command]: [&str; 2],
    flags: &str,
    read: impl Fn() -> T,
) -> [T; 2] {
    let installed = format!("lalpulsar_{program}");
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut lalsuite = match std::env::split_paths(&path).any(|own| own.join(&installed).exists()) {
        true => Command::new(installed),
        false => {
            let mut wrapper = Command::new(shared("tools/lal"));
            wrapper.arg(program);
            wrapper
        }
    };
    lalsuite.env("LAL_FSTAT_FFT_PLAN_MODE", "ESTIMATE");
    succeed(lalsuite.args(words(flags)).current_dir(scene.path("")));
    let theirs = read();
    succeed(&mut scene.command(&format!("{command} {flags}")));
    [read(), theirs]
}

#[test]
#[ignore = "needs LALSuite and a GPU adapter"]
fn rows_maps_and_predictions_agree_with_lalsuite() {
    // Gaps, and SFTs that start at other times in each detector.
    let scene = Scene::empty();
    for (name, first, gap) in [("h", 1300000000, 40..50), ("l", 1300001300, 45..60)] {
        let starts = (0..100).filter(|at| !gap.contains(at));
        scene.write(
            name,
            String::from_iter(starts.map(|at| format!("{}\n", first + 1800 * at + at / 30 * 700))),
        );
    }
    succeed(&mut scene.command(&format!(
        "simulate --IFOs=H1,L1 --sqrtSX=1e-23,2e-23 --fmin=49.9 --Band=0.25 --timestampsFiles=h,l --randSeed=1 \
         --outSFTdir=. {SOURCE};psi=0.7;phi0=4}}"
    )));
    let fstat = |device: &str, flags: &str, read: &dyn Fn() -> (Rows, String)| {
        let command = format!("fstat --device={device}");
        both(
            &scene,
            ["ComputeFstatistic_v2", &command],
            &format!("{AT} {flags}"),
            read,
        )
    };
    let orbits = format!(
        "{ORBIT} --Freq=50.003 --FreqBand=1e-4 --f1dotBand=2e-11 --orbitEcc=0.1 --orbitEccBand=0.3 --dorbitEcc=0.1 \
         --orbitArgpBand=1 --dorbitArgp=1 --orbitTpBand=900 --dorbitTp=900"
    );
    let spins =
        "--f1dot=-1e-10 --f1dotBand=3e-11 --df1dot=1e-11 --f2dotBand=1e-16 --f3dotBand=5e-22";
    for (device, flags, columns) in [
        (
            "cpu",
            &*format!("--Freq=50.003 --AlphaBand=0.002 --DeltaBand=0.002 {spins} --computeBSGL"),
            4,
        ),
        (
            "gpu",
            "--Freq=50.002 --FreqBand=0.002 --f1dotBand=4e-11 --outputSingleFstats",
            3,
        ),
        (
            "gpu",
            "--Freq=50.002 --FreqBand=0.002 --f1dotBand=4e-11 --FstatMethod=ResampBest",
            1,
        ),
        (
            "cpu",
            "--Freq=50.003 --AlphaBand=6 --dAlpha=0.3 --DeltaBand=0.002",
            1,
        ),
        ("cpu", &orbits, 1),
        ("cpu", &format!("{orbits} --FstatMethod=ResampBest"), 1),
    ] {
        let read = || (rows(&scene, "out"), scene.read("loudest"));
        let [ours, theirs] = fstat(
            device,
            &format!("{flags} --outputFstat=out --outputLoudest=loudest"),
            &read,
        );
        let rms = difference(&ours.0, &theirs.0, TWO_F..TWO_F + columns);
        report(&format!(
            "fstat {flags}: {} rows, {rms:.1e} rms",
            ours.0.len()
        ));
        assert!(rms < 0.01);
        if !flags.contains("Resamp") {
            for name in ["h0", "cosi", "psi", "phi0", "Ad", "Sinv_Tsft"] {
                let ratio = setting(&ours.1, name) / setting(&theirs.1, name);
                assert!(
                    (ratio - 1.0).abs() < 0.02,
                    "{name}: {} {}",
                    ours.1,
                    theirs.1
                );
            }
        }
    }
    for (device, shape) in [("cpu", "rect"), ("gpu", "exp")] {
        let flags = format!(
            "--Freq=50.003 --transient-WindowType={shape} --transient-t0Offset=500 --transient-t0Band=170000 \
             --transient-dt0=1300 --transient-tau=7000 --transient-tauBand=60000 --transient-dtau=2300 {BOTH_MAPS}"
        );
        let [ours, theirs] = fstat(device, &flags, &|| {
            (
                [rows(&scene, "stats"), rows(&scene, "map")].concat(),
                String::new(),
            )
        });
        let [stats, map] = [(0..1, 8..10), (1..theirs.0.len(), 8..9)].map(|(rows, columns)| {
            difference(
                &ours.0[rows.clone()].to_vec(),
                &theirs.0[rows].to_vec(),
                columns,
            )
        });
        report(&format!(
            "{shape} windows: {map:.1e} rms, and {stats:.1e} in the maximum and the Bayes factor"
        ));
        assert!(ours.0.len() == theirs.0.len() && map < 0.01 && stats < 0.01);
    }
    for flags in [
        "--h0=1e-24 --cosi=0.3 --DataFiles=*.sft --Freq=50.05",
        "--aPlus=1e-24 --aCross=-2e-25 --IFOs=L1,H1 --assumeSqrtSX=1e-23,2e-23 --timestampsFiles=l,h \
         --transientWindowType=rect --transientStartTime=1300010000 --transientTau=30000",
    ] {
        let flags = format!("--Alpha=1 --Delta=0.5 --psi=0.4 --outputFstat=out {flags}");
        let [ours, theirs] = both(&scene, ["PredictFstat", "predict"], &flags, || {
            scene.read("out")
        });
        for name in ["twoF_expected", "twoF_sigma", "A", "B"] {
            let ratio = setting(&ours, name) / setting(&theirs, name);
            assert!((ratio - 1.0).abs() < 2e-3, "{ours} {theirs}");
        }
    }
}
