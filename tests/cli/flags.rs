//! In every command, a flag either acts or is refused.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use chirpless::internal::lalsuite::SEARCH_FLAGS;
use serde_json::Value;

use crate::common::{stderr, succeed, values};
use crate::scene::{SOURCE, Scene, sfts};

const BASE: &str = "DataFiles1=*.sft; tStack=43200; nStacksMax=4; Freq=50.002; FreqBand=0.002; dFreq=1e-5; \
    refTime=1300086400; device=cpu; skyRegion=(0.9,0.4),(1.1,0.4),(1.1,0.6),(0.9,0.6)";
const STEPPED: &str = "gridType1=0; dAlpha=0.1; dDelta=0.1";
const SPINS: &str = "f1dotBand=2e-10; df1dot=1e-10; f2dotBand=2e-15; df2dot=1e-15; gammaRefine=1; gamma2Refine=1; f3dotBand=2e-20; df3dot=1e-20";
const REFINED: &str =
    "f1dotBand=2e-10; df1dot=1e-10; f2dotBand=2e-15; df2dot=1e-15; gammaRefine=1; gamma2Refine=1";
const LINE_ROBUST: &str = "computeBSGL=1; SortToplist=2";

/// Settings in which each of some flags changes a search. A search reads a file named `absent`, and fails.
#[rustfmt::skip]
const SEARCH_CASES: [(&str, &str); 9] = [
    (STEPPED, "--log --semiCohToplist=false --DataFiles1=H-*.sft --skyRegion=(1.05,0.45) --numSkyPartitions=2 --dAlpha=0.04 \
        --dDelta=0.04 --gridType1=2 --Freq=50.0001 --dFreq=7e-6 --FreqBand=0.03 --f1dot=-1e-8 --f2dot=1e-13 --f3dot=1e-18 --peakThrF=900 \
        --fnameout=other --fnameChkPoint=absent/state --nCand1=3 --ephemEarth=absent --ephemSun=absent \
        --minStartTime1=1300010000 --maxStartTime1=1300160000 --printFstat1 --assumeSqrtSX=2e-23 --nStacksMax=3 --tStack=36000 \
        --recalcToplistStats --computeBSGL --getMaxFperSeg --SortToplist=1 --FstatMethod=ResampBest --blocksRngMed=51 \
        --SSBprecision=newtonian --Dterms=2 --skyPointIndex=0 --outputTiming=times --outputTimingDetails=times --loudestTwoFPerSeg \
        --injectionSources=source.txt --toplistBand=0.001 --outputCSV=a.csv --unitPart=0,1 --unitFreqMin=50.0035 \
        --unitFreqMax=50.0025 --unitSignature=absent --unitWork=absent --SignalOnly --segmentList=absent --gpuMemory=absent --gpuLoad=absent \
        --tuning=absent --device=absent"),
    ("", "--mismatch1=0.01"),
    ("gridType1=3; skyGridFile=sky.txt", "--skyGridFile=one.txt"),
    ("gridType1=0; dAlpha=0.1; dDelta=0.1; numSkyPartitions=4", "--partitionIndex=3"),
    (SPINS, "--f1dotBand=9e-9 --df1dot=3e-11 --f2dotBand=9e-15 --df2dot=3e-16 --f3dotBand=9e-20 --df3dot=3e-21 --refTime=1300000000"),
    (REFINED, "--gammaRefine=5 --gamma2Refine=5"),
    (LINE_ROBUST, "--Fstar0sc=9000 --oLGX=1e-9,1e-3 --BSGLlogcorr"),
    ("recalcToplistStats=1", "--loudestSegOutput --FstatMethodRecalc=ResampBest"),
    ("recalcToplistStats=1; FstatMethod=ResampBest", "--DtermsRecalc=2"),
];
#[rustfmt::skip]
const ORBIT_CASE: (&str, &str) = (
    "skyPointIndex=0; orbitasini=0.01; orbitasiniBand=0.002; dorbitasini=0.002; orbitPeriod=7e4; orbitPeriodBand=900; dorbitPeriod=900; \
        orbitTp=1.3e9; orbitTpBand=900; dorbitTp=900; orbitEcc=0.1; orbitEccBand=0.1; dorbitEcc=0.1; orbitArgpBand=1; dorbitArgp=1",
    "--orbitasini=0.02 --orbitasiniBand=-0.003 --dorbitasini=0.0015 --orbitPeriod=8e4 --orbitPeriodBand=-1000 --dorbitPeriod=700 \
        --orbitTp=1.2e9 --orbitTpBand=-1000 --dorbitTp=700 --orbitEcc=0.3 --orbitEccBand=-0.05 --dorbitEcc=0.07 --orbitArgp=2 \
        --orbitArgpBand=-1.5 --dorbitArgp=0.7",
);
/// They change no result: one has no effect in LALSuite, all the metrics are one, and the rest pace the work.
const NEUTRAL: [&str; 5] = [
    "--printCand1",
    "--metricType1=2",
    "--threads=1",
    "--gpuSlots=1",
    "--checkpointPeriod=1",
];

fn name_of(flag: &str) -> &str {
    flag.trim_start_matches('-')
        .split(['=', '['])
        .next()
        .unwrap()
}

fn scene() -> Scene {
    let scene = Scene::new(&format!("{SOURCE}}}"));
    scene.write("one.txt", "1.01 0.5\n");
    scene.write(
        "source.txt",
        "Alpha=1;Delta=0.5;Freq=50.003;refTime=1300086400;h0=3e-24;cosi=0",
    );
    scene.write("lines.csv", "freq\n50.003\n");
    scene.write("case.cfg", format!("{BASE}; {STEPPED}"));
    succeed(&mut scene.command("search @case.cfg -o out"));
    scene
}

fn without_records(value: &mut Value) {
    match value {
        Value::Object(object) => {
            object.retain(|key, _| key != "provenance" && key != "warnings");
            object.values_mut().for_each(without_records);
        }
        Value::Array(items) => items.iter_mut().for_each(without_records),
        _ => {}
    }
}

/// Without the record of the command, which any flag changes, and without timings.
fn substance(bytes: &[u8]) -> String {
    if let Ok(mut json) = serde_json::from_slice(bytes) {
        without_records(&mut json);
        return json.to_string();
    }
    let is_record = |line: &str| {
        line.starts_with(['%', '#'])
            || ["argv[", "templates/s"]
                .iter()
                .any(|mark| line.contains(mark))
    };
    String::from_utf8_lossy(bytes)
        .lines()
        .filter(|line| !is_record(line))
        .collect()
}

fn take(path: &Path) -> String {
    let content = if path.is_dir() {
        let paths = BTreeSet::from_iter(
            fs::read_dir(path)
                .unwrap()
                .map(|entry| entry.unwrap().path()),
        );
        paths.iter().map(|path| take(path)).collect()
    } else if path.extension().is_some_and(|ending| ending == "sft") {
        let described = |(header, bins): (chirpless::internal::formats::SftHeader, _)| {
            format!("{:?} {bins:?}", header.start)
        };
        sfts(path).into_iter().map(described).collect()
    } else if path
        .extension()
        .is_some_and(|ending| ending == "png" || ending == "svg")
    {
        String::new()
    } else {
        substance(&fs::read(path).unwrap())
    };
    fs::remove_file(path)
        .or_else(|_| fs::remove_dir(path))
        .unwrap();
    format!("{}: {content}", path.display())
}

/// What a command prints and writes, or its error. It leaves the folder as it was.
fn effect(scene: &Scene, line: &str) -> Result<String, String> {
    let before = scene.names();
    let output = scene.command(line).output().unwrap();
    let written = String::from_iter(
        scene
            .names()
            .difference(&before)
            .map(|name| take(&scene.path(name))),
    );
    match stderr(&output).split_once("error: ") {
        Some((_, error)) => Err(error.to_owned()),
        None => Ok(substance(&output.stdout) + &written),
    }
}

/// The outcome of each flag of a search in `command`, after a check that it is not that without the flag.
fn search_flags_in(scene: &Scene, command: &str) -> BTreeMap<&'static str, Result<String, String>> {
    let (mut outcomes, mut ignored) = (BTreeMap::new(), Vec::new());
    let orbits = command.starts_with("search").then_some(ORBIT_CASE);
    for (settings, flags) in SEARCH_CASES.into_iter().chain(orbits) {
        scene.write("case.cfg", format!("{BASE}; {settings}"));
        let usual = Ok(effect(scene, command).unwrap());
        assert!(
            settings != STEPPED || effect(scene, command) == usual,
            "{command} varies"
        );
        for flag in flags.split_whitespace() {
            let outcome = effect(scene, &format!("{command} {flag}"));
            ignored.extend((outcome == usual).then_some(flag));
            outcomes.insert(flag, outcome);
        }
    }
    // There they set only the threshold of a verdict, through the number of templates.
    ignored.retain(|flag| !(command.starts_with("follow-up") && flag.starts_with("--gamma")));
    assert!(ignored.is_empty(), "{command} ignores {ignored:?}");
    outcomes
}

#[test]
fn each_flag_changes_a_search() {
    let outcomes = search_flags_in(&scene(), "search @case.cfg");
    for (flag, outcome) in &outcomes {
        assert_eq!(
            outcome.is_err(),
            flag.contains("absent"),
            "{flag}: {outcome:?}"
        );
    }
    let tried = BTreeSet::from_iter(outcomes.into_keys().chain(NEUTRAL).map(name_of));
    assert_eq!(tried, SEARCH_FLAGS.iter().map(|flag| flag.name).collect());
}

#[test]
fn each_flag_of_a_search_acts_or_is_refused_in_follow_up_and_sensitivity() {
    let scene = scene();
    for command in [
        "follow-up @case.cfg --json --candidates={50.00301,1.01,0.51,0}",
        "sensitivity @case.cfg --json --injections=20 --templates=10 --h0=3e-25 --threshold=5",
    ] {
        let outcomes = search_flags_in(&scene, command);
        assert!(outcomes["--blocksRngMed=51"].is_ok());
        assert!(
            outcomes["--fnameout=other"]
                .as_ref()
                .unwrap_err()
                .contains("--fnameout has no effect")
        );
    }
}

#[test]
fn each_flag_of_a_search_acts_or_is_refused_in_cluster_and_report() {
    let scene = scene();
    for (flag, outcome) in search_flags_in(&scene, "cluster out @case.cfg --json") {
        if outcome.is_err_and(|error| error.contains("has no effect in cluster")) {
            let refusal = effect(&scene, &format!("report out {flag}")).unwrap_err();
            assert!(refusal.contains("has no effect in report"), "{refusal}");
        }
    }
}

#[test]
fn each_flag_of_a_search_acts_or_is_refused_in_split() {
    let scene = scene();
    let line = "split @case.cfg --units=1 --writeData=false --out=campaign";
    for (settings, flags) in SEARCH_CASES {
        scene.write("case.cfg", format!("{BASE}; {settings}"));
        for flag in flags.split_whitespace() {
            let outcome = effect(&scene, &format!("{line} {flag}"));
            let passes = |files: &str| files.contains(&format!("{} = ", name_of(flag)));
            assert!(
                outcome.is_err() || outcome.is_ok_and(|files| passes(&files)),
                "{flag}"
            );
        }
    }
}

fn flags_in_help(command: &str) -> BTreeSet<String> {
    crate::flags_in(&crate::stdout_of(&format!("{command} --help")))
}

#[test]
fn every_command_refuses_flags_that_are_not_its_own() {
    let scene = Scene::new("");
    for command in crate::command_names() {
        let own = flags_in_help(&command);
        for flag in [
            "--fnameChkPoint=a",
            "--fnameout=a",
            "--outputCSV=a",
            "--overwrite",
            "--absent",
        ] {
            // A plan passes every flag of a search on to it.
            if !own.contains(name_of(flag)) && (command != "plan" || flag == "--absent") {
                // Required arguments are checked before the flags of a search.
                let required = match &*command {
                    "cluster" | "report" => "out",
                    "split" => "--out=a",
                    _ => "",
                };
                let refusal = effect(&scene, &format!("{command} {required} {flag}")).unwrap_err();
                assert!(refusal.contains(name_of(flag)), "{command}: {refusal}");
            }
        }
    }
}

#[test]
fn each_of_a_commands_own_flags_acts() {
    let scene = scene();
    succeed(&mut scene.command("search @case.cfg -o other --Dterms=3"));
    succeed(&mut scene.command("split @case.cfg --units=2 --out=campaign"));
    succeed(&mut scene.command("run campaign --device=cpu"));
    #[rustfmt::skip]
    let cases = [
        ("cluster out", "--lines=absent --output=a --drop=absent --falseAlarm=1e-9 --top=0 --json"),
        ("follow-up out", "--top=1 --candidates=absent --skyRadius=0 --falseAlarm=1e-300 --output=a --json --fnameChkPoint=absent/a"),
        ("sensitivity out @{injections=20;templates=10;threshold=9}", "--fnameChkPoint=absent/a --band=1e-9 --distance=1 --lines=absent --followUp=absent --table=a --figures=a --injections=30 --threshold=5 --sky=points --templates=9000 --h0=1e-24 --seed=2 --output=a --json"),
        ("report out", "--output=a --figures=a --title=A --lines=lines.csv --sensitivity=absent --followUp=absent --posterior=absent --top=0 --json"),
        ("merge campaign @{fnameout=a}", "--fnameout=b --perBand --csv"),
        ("status campaign", "--json"),
        ("compare out other", "--top=2 --minCommon=101 --maxRms=101"),
    ];
    for (line, flags) in cases {
        let usual = Ok(effect(&scene, line).unwrap());
        let mut untried = flags_in_help(line.split(' ').next().unwrap());
        for flag in flags.split(' ') {
            assert!(
                effect(&scene, &format!("{line} {flag}")) != usual,
                "{line} ignores {flag}"
            );
            untried.remove(name_of(flag));
        }
        // The tests of outputs have these.
        untried.retain(|flag| flag != "overwrite" && flag != "partial");
        assert!(untried.is_empty(), "{line}: {untried:?}");
    }
}

#[test]
fn a_flag_that_others_make_idle_is_refused() {
    let scene = scene();
    succeed(&mut scene.command("split @case.cfg --units=1 --out=campaign"));
    scene.write("metric.cfg", BASE);
    for line in [
        "search @case.cfg --skyGridFile=sky.txt",
        "search @search.cfg -o a --skyRegion=(1,0.5)",
        "search @metric.cfg --dAlpha=0.1",
        "search @case.cfg --partitionIndex=1",
        "search @case.cfg --loudestSegOutput",
        "search @case.cfg --checkpointPeriod=1",
        "search @case.cfg --tuning=again",
        "split @case.cfg --out=a --skyGridFile=sky.txt",
        "sensitivity out --Fstar0sc=3",
        "follow-up out --gpuSlots=1",
        "cluster out --json --top=3",
        "inspect H-*.sft --tStack=86400",
        "bench --write=a --json",
        "verify campaign out out --samples=2",
    ] {
        let (flag, refusal) = (
            line.rsplit(' ').next().unwrap(),
            effect(&scene, line).unwrap_err(),
        );
        assert!(
            refusal.starts_with(&format!("--{} has no effect", name_of(flag))),
            "{line}: {refusal}"
        );
    }
    assert!(stderr(&scene.search("--Fstar0sc=3")).contains("warning: --Fstar0sc has no effect"));
}

#[test]
fn a_commands_own_flags_have_the_syntax_of_a_search() {
    let scene = scene();
    let expected = effect(
        &scene,
        "cluster out --top=1 --drop=line,noise --falseAlarm=0.5",
    )
    .unwrap();
    scene.write(
        "own.cfg",
        "top = 1\ndrop = line,noise\nfalseAlarm = 0.1\njson = yes",
    );
    for line in [
        "cluster --to 1 --dr='line','noise' out --fa 5e-1 --json=false",
        "cluster @own.cfg --falseAlarm=0.5 --json NO out",
    ] {
        assert_eq!(effect(&scene, line).unwrap(), expected, "{line}");
    }
    scene.write("own.cfg", "\nfalseAlarm = rare");
    for (line, cause) in [
        ("cluster out --top -1", "'-1' for '--top"),
        ("cluster out --top=1 --top=2", "given twice"),
        ("cluster out @own.cfg", "own.cfg, line 2"),
        ("cluster out other", "'other' found; quote a value"),
    ] {
        assert!(effect(&scene, line).unwrap_err().contains(cause), "{line}");
    }
}

#[test]
fn a_switch_may_stand_before_a_file() {
    let scene = scene();
    fs::copy(scene.path("out"), scene.path("1")).unwrap();
    succeed(&mut scene.command("split @case.cfg --units=1 --writeData false --out=no"));
    for line in [
        "inspect --json H-*.sft",
        "clean --lines=lines.csv -o a --json H-*.sft",
        "cluster --json out",
        "cluster --js 1",
        "cluster --json true out",
        "follow-up --top=1 --json out",
        "sensitivity --injections=20 --templates=10 --json out",
        "report --json out",
        "status --json no",
    ] {
        assert!(effect(&scene, line).unwrap().starts_with('{'), "{line}");
    }
    assert!(!scene.path("no/data/0000-H1.sft").exists());
    assert!(
        effect(&scene, "make-sfts --json sky.txt")
            .unwrap_err()
            .contains("HDF5")
    );
    scene.refused("--log sky.txt", "--log takes true or false");
}

/// The values are those of `lalapps_HierarchSearchGCT` in LALSuite 6.49, the flags those of octapps' injectionRecoveryGCT.
#[test]
fn signal_only_assumes_unit_noise_and_adds_its_mean() {
    let scene = Scene::new(
        "--sqrtSX=0 --startTime=1100000000 \
         --injectionSources={Alpha=1;Delta=0.5;Freq=50.003;refTime=1100086400;h0=0.02;cosi=0.5;psi=0;phi0=0}",
    );
    succeed(&mut scene.command(
        "--DataFiles1=*.sft -T43200 --nStacksMax=4 --refTime=1100086400 --Freq=50.003 --FreqBand=2e-5 --dFreq=1e-5 \
         --gridType1=3 --skyGridFile={1,0.5} --peakThrF=2.6 --SignalOnly=1 --printCand1=1 --semiCohToplist=1 --fnameout=out \
         --nCand1=2 --recalcToplistStats=1 --SortToplist=0 --FstatMethod=DemodBest --computeBSGL=0 --Fstar0=0 \
         --loudestTwoFPerSeg=1 --printFstat1 --device=cpu",
    ));
    let (table, close) = (
        crate::common::table(&scene.path("out")),
        |ours: Vec<f64>, theirs: &[f64]| {
            let agree = ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 0.03);
            assert!(agree && ours.len() == theirs.len(), "{ours:?}, {theirs:?}");
        },
    );
    assert_eq!(values(&table, "nc"), [4.0, 3.0]);
    close(values(&table, "<2F>"), &[8.120238, 7.058671]);
    close(values(&table, "<2Fr>"), &[4.120238, 3.058670]);
    let last_cells = |name| {
        let text = scene.read(name);
        Vec::from_iter(text.lines().filter_map(|line| {
            line.rsplit(' ')
                .next()?
                .parse::<f64>()
                .ok()
                .filter(|_| !line.starts_with('%'))
        }))
    };
    close(
        last_cells("out_loudestTwoFPerSeg"),
        &[6.05038, 10.2527, 6.00373, 10.1741],
    );
    close(
        vec![
            last_cells("out_fstatVec1.dat")
                .into_iter()
                .fold(0.0, f64::max),
        ],
        &[10.2527],
    );
}
