//! Timing, simulated signals and SFT files against LALSuite, which `../shared/tools/lal` runs.

#[cfg(feature = "native")]
mod binaries;
#[cfg(feature = "native")]
mod lists;
#[cfg(feature = "native")]
mod preparing;
mod pulsars;

use std::f64::consts::TAU;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;

use chirpless::internal::astro::{
    Detector, DetectorState, Ephemeris, GpsTime, SkyFrame, SkyPosition, SsbPrecision,
};
use chirpless::internal::data::Simulation;
use chirpless::internal::formats::{MemoryFiles, SftFile, SftHeader};
use chirpless::internal::lalsuite::SEARCH_FLAGS;
use chirpless::internal::lalsuite::options::Options;
use chirpless::{Config, Search};
use num_complex::{Complex32, Complex64};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn shared(path: &str) -> PathBuf {
    let path = Path::new(ROOT).join("../shared").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// LALSuite, with a scratch folder to run in.
struct Oracle {
    program: PathBuf,
    folder: tempfile::TempDir,
}

impl Oracle {
    fn new() -> Self {
        Self {
            program: shared("tools/lal"),
            folder: tempfile::tempdir().unwrap(),
        }
    }

    fn run(&self, args: &[String]) -> String {
        let output = Command::new(&self.program)
            .args(args)
            .current_dir(&self.folder)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The number assigned to `name` in an output file.
    fn value(&self, file: &str, name: &str) -> f64 {
        let text = fs::read_to_string(self.path(file)).unwrap();
        let mut settings = text.lines().filter_map(|line| line.split_once('='));
        let (_, value) = settings.find(|(key, _)| key.trim() == name).expect(&text);
        value.trim().trim_end_matches(';').parse().unwrap()
    }
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

fn read_sfts(bytes: Vec<u8>) -> chirpless::Result<Vec<(SftHeader, Vec<Complex32>)>> {
    let mut files = MemoryFiles::new();
    files.insert("file", bytes);
    let mut file = SftFile::open("file", &files)?;
    let (blocks, mut sfts) = (file.blocks()?, Vec::new());
    file.for_each(&blocks, |header, _, bins| {
        sfts.push((*header, bins.to_vec()));
        Ok(())
    })?;
    Ok(sfts)
}

/// Random times and directions, both sides of each leap second, the poles, and rays near and
/// through the Sun.
fn timing_cases() -> Vec<(GpsTime, SkyPosition)> {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let leaps = [820108813, 914803214, 1025136015, 1119744016, 1167264017];
    let mut times: Vec<i32> = leaps.iter().flat_map(|leap| [leap - 2, leap + 1]).collect();
    times.extend((0..30).map(|_| random.random_range(631_000_000..1_890_000_000)));
    let mut cases = Vec::new();
    for time in times.into_iter().map(|second| GpsTime::new(second, 0)) {
        let ephemeris = Ephemeris::embedded();
        let (earth, sun) = (ephemeris.earth(time).unwrap(), ephemeris.sun(time).unwrap());
        let [x, y, z] = [0, 1, 2].map(|axis| sun.position[axis] - earth.position[axis]);
        let alpha = random.random_range(0.0..TAU);
        let directions = [
            (alpha, random.random_range(-1.0..1.0_f64).asin()),
            (alpha, (TAU / 4.0).copysign(alpha - 3.0)),
            (
                y.atan2(x).rem_euclid(TAU),
                z.atan2(x.hypot(y)) + random.random_range(-0.01..0.01),
            ),
        ];
        cases.extend(directions.map(|(alpha, delta)| (time, SkyPosition { alpha, delta })));
    }
    cases
}

#[test]
#[ignore = "needs ../shared"]
fn timing_and_antenna_patterns_agree() {
    let oracle = Oracle::new();
    let mut args = vec![
        "python".to_owned(),
        format!("{ROOT}/tests/oracle_data/timing.py"),
    ];
    let mut ours = Vec::new();
    for ((time, sky), detector) in timing_cases()
        .into_iter()
        .zip(Detector::all().collect::<Vec<_>>().into_iter().cycle())
    {
        for precision in [
            SsbPrecision::Relativistic,
            SsbPrecision::Newtonian,
            SsbPrecision::None,
        ] {
            args.push(format!(
                "{detector} {precision:?} {} {} {}",
                time.seconds(),
                sky.alpha,
                sky.delta
            ));
            let state =
                DetectorState::new(detector, time, precision, &Ephemeris::embedded()).unwrap();
            let frame = SkyFrame::new(sky);
            let (timing, [a, b]) = (state.timing(&frame), state.antenna(&frame));
            ours.push([timing.delay, timing.doppler, a, b]);
        }
    }
    let theirs = oracle.run(&args);
    assert_eq!(theirs.lines().count(), ours.len());
    // Observed: 1.2e-7 s, which is LALSuite's rounding of a GPS time; 2e-11, from its stepping
    // between table rows; and 8e-6 in the antenna patterns, which it has in single precision.
    let limits = [2e-7, 5e-11, 1e-5, 1e-5];
    let mut worst = [0.0_f64; 4];
    for ((line, ours), case) in theirs.lines().zip(ours).zip(&args[2..]) {
        for (column, word) in line.split(' ').enumerate() {
            let error = (word.parse::<f64>().unwrap() - ours[column]).abs();
            assert!(error < limits[column], "{case}: {line} against {ours:?}");
            worst[column] = worst[column].max(error);
        }
    }
    println!("worst errors in delay, Doppler factor, a and b: {worst:?}");
}

#[test]
#[ignore = "needs ../shared"]
fn signals_and_file_names_are_those_of_makefakedata() {
    let oracle = Oracle::new();
    let mut files = MemoryFiles::new();
    let gaps = "1238166018 0\n1238167818 0\n1238176825 0\n1238586000 0\n";
    files.insert("gaps", gaps);
    fs::write(oracle.path("gaps"), gaps).unwrap();
    for line in [
        "--IFOs=H1,V1 --fmin=19.9505 --Band=0.1117 --timestampsFiles=gaps,gaps --injectionSources=\
         {Alpha=1;Delta=0.5;Freq=20;refTime=1238000000;h0=1;cosi=0.5;psi=0.3;phi0=2}",
        "--IFOs=L1 --fmin=1999.6 --Band=0.8 --Tsft=600 --startTime=1000000000 --duration=9000 --injectionSources=\
         {Alpha=5;Delta=-1.5;Freq=2000;f1dot=-1e-8;f2dot=1e-15;f3dot=1e-22;refTime=1001000000;aPlus=2;aCross=-1}",
        "--IFOs=K1 --fmin=300.1 --Band=0.2 --startTime=900000000 --duration=86400 --injectionSources=\
         {Alpha=3;Delta=0;Freq=300.2;refTime=900000000;h0=1;cosi=1},{Alpha=0;Delta=1;Freq=300.17;refTime=900000000;h0=2;cosi=0}",
    ] {
        oracle.run(&words(&format!("Makefakedata_v5 --outSFTdir=. {line}")));
        let simulation = Simulation::from_args(&words(line), &files, &mut Vec::new()).unwrap();
        for (name, bytes) in simulation.sft_files().unwrap() {
            let theirs = read_sfts(fs::read(oracle.path(&name)).unwrap()).unwrap();
            let (mut difference, mut total) = (0.0, 0.0);
            for (ours, theirs) in read_sfts(bytes).unwrap().into_iter().zip(theirs) {
                assert_eq!(
                    (ours.0.start, ours.0.bins()),
                    (theirs.0.start, theirs.0.bins())
                );
                difference += ours
                    .1
                    .iter()
                    .zip(&theirs.1)
                    .map(|(a, b)| (a - b).norm_sqr())
                    .sum::<f32>();
                total += theirs.1.iter().map(|bin| bin.norm_sqr()).sum::<f32>();
            }
            let error = (difference / total).sqrt();
            println!("{name}: relative difference {error:.1e}");
            // Observed: 7e-3 at most, from the coarser interpolation of LALSuite's delays.
            assert!(error < 0.01, "{name}: {error}");
        }
    }
}

/// The normalised inner product of two files' bins.
fn overlap(ours: Vec<u8>, theirs: Vec<u8>) -> Complex64 {
    let [ours, theirs] = [ours, theirs].map(|bytes| {
        let sfts = read_sfts(bytes).unwrap().into_iter();
        sfts.flat_map(|(_, bins)| bins).collect::<Vec<_>>()
    });
    assert_eq!(ours.len(), theirs.len());
    let product = |a: &[Complex32], b: &[Complex32]| -> Complex64 {
        let terms = a.iter().zip(b).map(|(a, b)| a * b.conj());
        (terms.map(|term| Complex64::new(term.re.into(), term.im.into()))).sum()
    };
    product(&ours, &theirs) / (product(&ours, &ours) * product(&theirs, &theirs)).sqrt()
}

#[test]
#[ignore = "needs ../shared"]
fn binaries_transients_and_windows_overlap_those_of_makefakedata() {
    let oracle = Oracle::new();
    let data = "--IFOs=H1 --fmin=299.6 --Band=0.8 --startTime=1238166018 --duration=86400";
    let source = "--injectionSources=\
        {Alpha=4.3;Delta=-0.3;Freq=300;f1dot=-1e-9;refTime=1237000000;h0=1;cosi=0.3;psi=1;phi0=2;";
    let transient = "transientStartTime=1238180000;transientTau=15000";
    for rest in [
        "orbitasini=1.44;orbitPeriod=68023.7;orbitTp=1000000000.5}".to_owned(),
        "orbitasini=0.06;orbitPeriod=2400;orbitTp=1238166000;orbitEcc=0.3;orbitArgp=2}".to_owned(),
        "orbitasini=3;orbitPeriod=200000;orbitTp=1238200000;orbitEcc=0.8;orbitArgp=5}".to_owned(),
        format!("transientWindowType=rect;{transient}}}"),
        format!(
            "transientWindowType=exp;{transient};orbitasini=1;orbitPeriod=5e4;orbitTp=1000000000}}"
        ),
        "} --SFTWindowType=hann".to_owned(),
        "} --SFTWindowType=tukey --SFTWindowParam=0.3".to_owned(),
    ] {
        let line = format!("{data} {source}{rest}");
        oracle.run(&words(&format!("Makefakedata_v5 --outSFTdir=. {line}")));
        let simulation = Simulation::from_args(&words(&line), &MemoryFiles::new(), &mut Vec::new());
        let (name, ours) = simulation.unwrap().sft_files().unwrap().remove(0);
        let theirs = fs::read(oracle.path(&name)).unwrap();
        let power = |bytes: &Vec<u8>| -> f32 {
            let sfts = read_sfts(bytes.clone()).unwrap().into_iter();
            sfts.flat_map(|(_, bins)| bins)
                .map(|bin| bin.norm_sqr())
                .sum()
        };
        let (ratio, overlap) = (power(&ours) / power(&theirs), overlap(ours, theirs));
        // LALSuite adds to a transient's phase what the band's lowest frequency has gained by its start.
        let overlap = match rest.contains("transient") {
            true => overlap.norm(),
            false => overlap.re,
        };
        println!("{rest}: overlap {overlap}, ratio of powers {ratio}");
        assert!(overlap > 0.995 && (ratio - 1.0).abs() < 0.01, "{rest}");
    }
}

/// Runs searches that must succeed, and returns the names of their flags.
fn search_with_every_flag() -> Vec<String> {
    let mut files = MemoryFiles::new();
    let data = words("-IH1,L1 --sqrtSX=1 --fmin=49.9 --Band=0.2 -G1e9 --duration=14400");
    let simulation = Simulation::from_args(&data, &files, &mut Vec::new()).unwrap();
    for (name, bytes) in simulation.sft_files().unwrap() {
        files.insert(name, bytes);
    }
    let shared =
        "--DataFiles1=*.sft --Freq=50 --FreqBand=1e-4 --dFreq=1e-5 --computeBSGL --device=cpu";
    let mut names = Vec::new();
    for line in [
        "--log --semiCohToplist --skyRegion=allsky --numSkyPartitions=2 --partitionIndex=1 --skyPointIndex=0 \
         --mismatch1=0.3 --gridType1=2 --metricType1=1 --f1dot=0 --df1dot=1e-9 --f1dotBand=1e-9 --f2dot=0 \
         --df2dot=1e-14 --f2dotBand=1e-14 --f3dot=0 --df3dot=1e-20 --f3dotBand=1e-20 --gammaRefine=1 \
         --gamma2Refine=1 --tStack=7200 --nStacksMax=2 --BSGLlogcorr --outputTiming=a --outputTimingDetails=b \
         --injectionSources={Alpha=1;Delta=0;Freq=50;refTime=1e9;h0=1;cosi=0;orbitasini=0.01;orbitPeriod=1e5;\
         orbitTp=1e9;transientWindowType=exp;transientStartTime=1000000900;transientTau=3000}",
        "--gridType1=3 --skyGridFile={1,0} --dAlpha=1 --dDelta=1 --peakThrF=3 --fnameout=a --fnameChkPoint=b \
         --nCand1=3 --printCand1 --refTime=1e9 --ephemEarth=earth00-40-DE405.dat.gz --ephemSun=sun00-40-DE405.dat.gz \
         --minStartTime1=0 --maxStartTime1=2e9 --printFstat1 --assumeSqrtSX=1,1 --segmentList={1e9,1000014400} \
         --recalcToplistStats --loudestSegOutput --Fstar0sc=9 --oLGX=1,1 --getMaxFperSeg --SortToplist=6 \
         --FstatMethod=ResampBest --FstatMethodRecalc=DemodOptC --blocksRngMed=51 --SSBprecision=newtonian \
         --Dterms=6 --DtermsRecalc=4 --loudestTwoFPerSeg",
    ] {
        let config = Config::from_args(&words(&format!("{shared} {line}")), &files).unwrap();
        let search = Search::run(&config, &files, |_| ControlFlow::Continue(()));
        assert!(
            !pollster::block_on(search).unwrap().toplists[0]
                .candidates
                .is_empty()
        );
        names.extend(
            Options::of(&config)
                .pairs()
                .map(|(name, _)| name.to_owned()),
        );
    }
    names
}

#[test]
#[ignore = "needs ../shared"]
fn lalsuite_offers_no_flag_that_the_search_or_its_manual_lacks() {
    let oracle = Oracle::new();
    let mut command = Command::new(&oracle.program);
    let help = command.args(["HierarchSearchGCT", "--help"]).output();
    let help = String::from_utf8(help.unwrap().stdout).unwrap();
    let offered: Vec<(Option<char>, &str)> = (help.lines())
        .filter_map(|line| line.strip_prefix("       -"))
        .map(|line| match line.split_once(", --") {
            Some((letter, rest)) => (letter.chars().next(), rest),
            None => (None, &line[1..]),
        })
        .map(|(letter, rest)| (letter, rest.split(['=', '[']).next().unwrap()))
        .collect();
    assert!(offered.len() >= 60, "{help}");
    let ours = SEARCH_FLAGS.iter().map(|flag| (flag.short, flag.name));
    assert_eq!(offered, ours.take(offered.len()).collect::<Vec<_>>());
    let given = search_with_every_flag();
    let manual = include_str!("../../docs/lalsuite.md");
    let (_, table) = manual.split_once("## Differences by flag").unwrap();
    let documented: String = (table.lines())
        .take_while(|line| !line.starts_with('#'))
        .filter_map(|row| row.split('|').nth(1))
        .collect();
    for (_, name) in offered {
        assert!(given.iter().any(|given| given == name), "{name}");
        assert!(documented.contains(&format!("`--{name}`")), "{name}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn lalsuite_reads_simulated_sfts_and_finds_the_predicted_two_f() {
    let oracle = Oracle::new();
    let line = "--IFOs=H1,L1 --sqrtSX=4e-24,6e-24 --fmin=99.9 --Band=0.2 --startTime=1238166018 \
        --duration=432000 --randSeed=1";
    let signal = "--injectionSources=\
        {Alpha=1;Delta=0.5;Freq=100;f1dot=-1e-9;refTime=1238000000;h0=2e-23;cosi=0.3;psi=0.4}";
    for line in [
        format!("{line} --outLabel=noise"),
        format!("{line} {signal} --outLabel=signal"),
    ] {
        let simulation = Simulation::from_args(&words(&line), &MemoryFiles::new(), &mut Vec::new());
        for (name, bytes) in simulation.unwrap().sft_files().unwrap() {
            fs::write(oracle.path(&name), bytes).unwrap();
            oracle.run(&["SFTvalidate".to_owned(), name]);
        }
    }
    let place = "--Alpha=1 --Delta=0.5 --Freq=100";
    let known_noise = "--assumeSqrtSX=4e-24,6e-24";
    let predict = |noise: &str| {
        oracle.run(&words(&format!(
            "PredictFstat --DataFiles=*noise*.sft {place} --h0=2e-23 --cosi=0.3 --psi=0.4 {noise} \
             --outputFstat=predicted"
        )));
        oracle.value("predicted", "twoF_expected")
    };
    oracle.run(&words(&format!(
        "ComputeFstatistic_v2 --DataFiles=*signal*.sft {place} {known_noise} --f1dot=-1e-9 \
         --refTime=1238000000 --Dterms=50 --FstatMethod=DemodGeneric --outputLoudest=found"
    )));
    let (found, predicted, estimated) = (
        oracle.value("found", "twoF"),
        predict(known_noise),
        predict(""),
    );
    println!(
        "2F is {found}, for {predicted} from the true noise and {estimated} from its estimate"
    );
    // Noise scatters 2F by 0.2%, and LALSuite's kernel and constant frequency per SFT lose some.
    assert!((found / predicted - 1.0).abs() < 0.015);
    // Inverting a noisy median raises the prediction by about 2%.
    assert!((estimated / predicted - 1.0).abs() < 0.04);
}

#[test]
#[ignore = "needs ../shared"]
fn format_samples_get_the_verdicts_of_sftvalidate() {
    let folder = shared("data/sft-format");
    let read = |name: String| read_sfts(fs::read(folder.join(name)).unwrap());
    assert_eq!(read("SFT-good".into()).unwrap().len(), 3);
    for number in 1..=7 {
        assert_eq!(
            read(format!("SFT-test{number}")).unwrap()[0].1[0],
            Complex32::ONE
        );
    }
    let faults = [
        "does not start later",
        "duration differs",
        "first bin differs",
        "number of bins differs",
        "detector differs",
        "checksum",
        "detector \"XX\"",
        "goes on after a zero",
        "does not end in a zero",
        "nanosecond",
        "nanosecond",
        "first bin is -",
        "number of bins is",
        "duration is",
    ];
    for (fault, number) in faults.into_iter().zip(1..) {
        let message = read(format!("SFT-bad{number}")).unwrap_err().to_string();
        assert!(message.contains(fault), "SFT-bad{number}: {message}");
    }
}
