use std::f64::consts::TAU;
use std::ops::ControlFlow;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::lalsuite::options::words;
use crate::{Config, MemoryFiles, Search, Simulation};

const START: u32 = 1_370_000_000;
const DAY: u32 = 86_400;
const SEGMENTS: u32 = 12;
/// Of the three signals.
const FREQUENCIES: [f64; 3] = [100.006, 100.025, 100.044];

/// Twelve days with gaps, `stride` days apart, searched at 60 points all over the sky.
struct Scene {
    config: Config,
    files: MemoryFiles,
    table: ResultTable,
}

impl Scene {
    /// Each of `sources` is the keys of a signal but its frequency and place.
    fn new(seed: u64, stride: u32, sources: &[&str], lines: &str, flags: &str) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut files = MemoryFiles::new();
        let starts = (0..SEGMENTS).map(|segment| START + segment * stride * DAY);
        let segments = starts
            .clone()
            .map(|start| format!("{start} {}\n", start + DAY));
        files.insert("segments", segments.collect::<String>());
        for detector in ["H1", "L1"] {
            let blocks = starts
                .clone()
                .flat_map(|start| (start..start + DAY).step_by(7200));
            let up = blocks.filter(|block| block % DAY == START % DAY || random.random_bool(0.75));
            let times = up.flat_map(|block| (block..block + 7200).step_by(1800));
            files.insert(
                detector,
                times.map(|time| format!("{time}\n")).collect::<String>(),
            );
        }
        let sky: Vec<[f64; 2]> = (0..60)
            .map(|_| {
                [
                    random.random_range(0.0..TAU),
                    random.random_range(-1.0..1f64).asin(),
                ]
            })
            .collect();
        files.insert(
            "sky",
            sky.iter()
                .map(|[a, d]| format!("{a} {d}\n"))
                .collect::<String>(),
        );

        let middle = START + ((SEGMENTS - 1) * stride + 1) * DAY / 2;
        let sources = sources.iter().zip(FREQUENCIES).zip(&sky).map(|((keys, frequency), [alpha, delta])| {
            format!("{{Alpha={alpha};Delta={delta};Freq={frequency};f1dot=-1e-12;refTime={middle};cosi=0.5;{keys}}}")
        });
        let planted = [
            ("injectionSources", sources.collect::<Vec<_>>().join(",")),
            ("lines", lines.to_owned()),
        ];
        let mut simulate = words(&format!(
            "--IFOs=H1,L1 --sqrtSX=4e-24,5e-24 --fmin=99.93 --Band=0.19 --timestampsFiles=H1,L1 --randSeed={seed}"
        ));
        let planted = planted.iter().filter(|(_, list)| !list.is_empty());
        simulate.extend(planted.map(|(flag, list)| format!("--{flag}={list}")));
        let simulation = Simulation::from_args(&simulate, &files, &mut Vec::new()).unwrap();
        for (name, bytes) in simulation.sft_files().unwrap() {
            files.insert(name, bytes);
        }

        let data = if flags.contains("--DataFiles1") {
            ""
        } else {
            "--DataFiles1=*.sft"
        };
        let args = words(&format!(
            "{data} --segmentList=segments --gridType1=3 --skyGridFile=sky --refTime={middle} --Freq=100 \
             --FreqBand=0.05 --dFreq=8e-6 --f1dot=0 --df1dot=1e-10 --gammaRefine=9 --FstatMethod=ResampBest \
             --nCand1=20000 --device=cpu {flags}"
        ));
        let config = Config::from_args(&args, &files).unwrap();
        let outcome =
            pollster::block_on(Search::run(&config, &files, |_| ControlFlow::Continue(())));
        let table = ResultTable::parse(&outcome.unwrap().files[0].1).unwrap();
        Self {
            config,
            files,
            table,
        }
    }

    fn cluster(&self, lines: &[&str]) -> Clustering {
        let names: Vec<String> = lines.iter().map(|line| line.to_string()).collect();
        let lines = LineList::read(&names, &self.files).unwrap();
        let clustering = pollster::block_on(cluster(
            crate::search::SearchJob::of(&self.config, &self.files),
            &self.table,
            &lines,
            None,
            &mut |_| (),
        ))
        .unwrap();
        let members: usize = clustering.clusters.iter().map(|it| it.members).sum();
        assert_eq!(members, self.table.rows.len());
        clustering
    }
}

/// The unmarked candidates' frequencies, to the nearest 0.1 mHz.
fn unmarked(clustering: &Clustering) -> Vec<f64> {
    let frequencies = clustering
        .unmarked()
        .map(|it| (it.parameters.frequency * 1e4).round() / 1e4);
    let mut frequencies: Vec<f64> = frequencies.collect();
    frequencies.sort_by(f64::total_cmp);
    frequencies
}

/// `CHIRPLESS_CLUSTER_SCENES=60` runs that many.
#[test]
fn three_signals_and_two_lines_give_three_unmarked_candidates() {
    // In the ninth, BSGL's best templates meet a line mostly while the other detector is off.
    let seeds = std::env::var("CHIRPLESS_CLUSTER_SCENES").map_or(vec![1, 2, 3, 9], |count| {
        (1..=count.parse().unwrap()).collect()
    });
    let mut wrong = Vec::new();
    for seed in seeds {
        let stride = [1, 5, 20][seed as usize % 3];
        let flags = [
            "",
            "--computeBSGL --Fstar0sc=50 --oLGX=0.1,0.1 --SortToplist=2",
        ][seed as usize % 2];
        let sources = ["h0=1e-24", "h0=3e-25", "h0=2e-25"];
        let scene = Scene::new(
            seed,
            stride,
            &sources,
            "H1:100.0153:2e-25,L1:100.0351:3e-25",
            flags,
        );
        let clustering = scene.cluster(&[]);
        let loud = clustering
            .clusters
            .iter()
            .filter(|it| !it.marks.contains(&Doubt::Noise));
        eprintln!(
            "{seed}: {} {} {:?}",
            clustering.clusters.len(),
            loud.clone().count(),
            unmarked(&clustering)
        );
        if unmarked(&clustering) != FREQUENCIES {
            wrong.push((seed, clustering.unmarked().cloned().collect::<Vec<_>>()));
        }
        if flags.is_empty() {
            let lines = loud
                .filter(|it| it.marks.contains(&Doubt::Detector))
                .count();
            assert!((2..=6).contains(&lines), "{seed}: {lines}");
        }
    }
    assert_eq!(wrong, []);
}

#[test]
fn noise_leaves_nothing_unmarked() {
    let clustering = Scene::new(1, 5, &[], "", "--toplistBand=0.05").cluster(&[]);
    assert!(clustering.clusters.len() > 1000);
    assert!(
        clustering
            .clusters
            .iter()
            .all(|it| it.marks.contains(&Doubt::Noise))
    );
}

#[test]
fn a_listed_line_in_both_detectors_is_marked_and_a_burst_that_both_see_is_not() {
    let burst = format!(
        "h0=1e-24;transientWindowType=rect;transientStartTime={};transientTau=60000",
        START + 3 * DAY
    );
    let mut scene = Scene::new(2, 1, &["h0=3e-25", &burst], "100.0421:1e-25", "");
    assert!(unmarked(&scene.cluster(&[])).iter().any(|it| *it > 100.03));
    scene.files.insert("known", "100.0421,0,0,1,1,0,0,Pump\n");
    scene
        .files
        .insert("V1-known", "100.006,0,0,1,1,0.02,0.02\n");
    let clustering = scene.cluster(&["known", "V1-known"]);
    let found = unmarked(&clustering);
    assert!(
        found.len() == 2 && found[0] == FREQUENCIES[0] && (found[1] - FREQUENCIES[1]).abs() < 0.01,
        "{found:?}"
    );
    let reason = |mark: Doubt| {
        let best = clustering
            .clusters
            .iter()
            .find(|it| it.marks.first() == Some(&mark));
        &best.unwrap().reasons[0]
    };
    assert!(reason(Doubt::Line).ends_with("100.0421 Hz (Pump)"));

    // What one detector alone sees for a day cannot be told from a disturbance.
    let alone = Scene::new(2, 1, &["h0=3e-25", &burst], "", "--DataFiles1=H-*.sft").cluster(&[]);
    assert_eq!(unmarked(&alone), FREQUENCIES[..1]);
    assert!(
        (alone.clusters.iter().flat_map(|it| &it.reasons))
            .any(|it| it.starts_with("segment 3 holds"))
    );
}
