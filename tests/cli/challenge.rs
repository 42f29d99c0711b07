//! A blind challenge: pulsars and disturbances at seeded places, the whole chain with no expert flag, and a score.

use std::f64::consts::{PI, TAU};

use chirpless::internal::formats::Window;
use chirpless::internal::lalsuite::Proposal;
use chirpless::internal::study::{FollowUp, Followed, Verdict};
use num_complex::{Complex32, Complex64};
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::cli::study::json;
use crate::common::succeed;
use crate::scene::{Scene, sfts};

const START: f64 = 1_370_000_000.0;
const SFT: f64 = 1800.0;
const NOISE: f64 = 4e-24;
const LOWEST: f64 = 60.0;
/// Each thing gets so many hertz to itself.
const SLOT: f64 = 0.025;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Thing {
    /// With its signal-to-noise ratio, as a multiple of an edge-on pulsar's at the planned limit.
    Pulsar(f64),
    Transient,
    Binary,
    Line {
        /// In H1, which is the better detector, and in L1.
        is_in: [bool; 2],
        /// In Hz/s.
        drift: f64,
        /// The standard deviation of its frequency's steps from one SFT to the next, in Hz.
        wander: f64,
    },
}

const fn line(is_in: [bool; 2], drift: f64, wander: f64) -> Thing {
    Thing::Line {
        is_in,
        drift,
        wander,
    }
}

/// The first pulsar may be missed.
const THINGS: [Thing; 12] = [
    Thing::Pulsar(0.9),
    Thing::Pulsar(1.8),
    Thing::Pulsar(4.0),
    Thing::Pulsar(40.0),
    Thing::Transient,
    Thing::Binary,
    line([true, false], 0.0, 0.0),
    line([false, true], 0.0, 0.0),
    line([true, true], 0.0, 0.0),
    line([true, true], -4e-10, 0.0),
    line([true, true], 0.0, 3e-6),
    line([true, false], 0.0, 1e-5),
];
/// Above the things lies a notch of zeros, which is just narrower than half the running median.
const NOTCH: [f64; 2] = [0.31, 0.336];
const BAND: f64 = 0.35;

struct Challenge {
    seed: u64,
    scene: Scene,
    random: ChaCha8Rng,
    /// Each with its frequency.
    things: Vec<(Thing, f64)>,
    span: f64,
    /// Odd seeds search one position, and even ones the whole sky.
    target: Option<[f64; 2]>,
}

fn position(random: &mut ChaCha8Rng) -> [f64; 2] {
    [
        random.random_range(0.0..TAU),
        random.random_range(-1.0..1f64).asin(),
    ]
}

impl Challenge {
    fn new(seed: u64) -> Self {
        let (scene, mut random) = (Scene::empty(), ChaCha8Rng::seed_from_u64(seed));
        let target = (seed % 2 == 1).then(|| position(&mut random));
        let days = if target.is_some() { 10 } else { 4 } * if seed < 100 { 1 } else { 4 };
        for detector in ["H1", "L1"] {
            let up = (0..8 * days).filter(|_| random.random_bool(0.8));
            let times = up.flat_map(|block| 6 * block..6 * block + 6);
            scene.write(
                detector,
                String::from_iter(times.map(|at| format!("{}\n", START + SFT * f64::from(at)))),
            );
        }
        let mut things = THINGS;
        things.shuffle(&mut random);
        let place = |(slot, thing)| {
            (
                thing,
                LOWEST + SLOT * (f64::from(slot) + random.random_range(0.4..0.6)),
            )
        };
        let things = (0..).zip(things).map(place).collect();
        let span = 86_400.0 * f64::from(days);
        Self {
            seed,
            scene,
            random,
            things,
            span,
            target,
        }
    }

    /// Writes the SFTs, with the signals that `sources` is the flag for.
    fn simulate(&self, sources: &str) {
        let (window, name) = [(Window::HANN, "hann"), (Window::RECTANGULAR, "rectangular")]
            [usize::from(self.seed.is_multiple_of(3))];
        succeed(&mut self.scene.command(&format!(
            "simulate --IFOs=H1,L1 --sqrtSX={NOISE},{} --fmin={} --Band={} --timestampsFiles=H1,L1 --randSeed={} \
             --SFTWindowType={name} --outSFTdir=. --overwrite {sources}",
            NOISE * [1.5, 2.5][self.seed as usize / 2 % 2],
            LOWEST - 0.1,
            BAND + 0.2,
            self.seed
        )));
        let files = self
            .scene
            .names()
            .into_iter()
            .filter(|name| name.ends_with(".sft"));
        for (detector, name) in files.enumerate() {
            let mut sfts = sfts(&self.scene.path(&name));
            for (number, &(thing, frequency)) in (0..).zip(&self.things) {
                let Thing::Line {
                    is_in,
                    drift,
                    wander,
                } = thing
                else {
                    continue;
                };
                // Both detectors get the same course, which is the hardest case.
                let mut random = ChaCha8Rng::seed_from_u64(100 * self.seed + number);
                let amplitude =
                    NOISE * (0.5 * SFT).sqrt() * 30f64.powf(random.random_range(0.0..1.0));
                let (mut time, mut frequency, mut cycles) = (START, frequency, 0.0);
                for (header, bins) in sfts.iter_mut().filter(|_| is_in[detector]) {
                    while time < header.start.as_secs_f64() {
                        let step =
                            drift * SFT + wander * 3f64.sqrt() * random.random_range(-1.0..1.0);
                        (time, cycles) = (time + SFT, cycles + SFT * (frequency + 0.5 * step));
                        frequency += step;
                    }
                    for (index, bin) in header.bins().zip(bins) {
                        let phase = TAU * cycles + PI * index as f64;
                        let value = Complex64::cis(phase)
                            * amplitude
                            * window.response(frequency * SFT - index as f64);
                        *bin += Complex32::new(value.re as f32, value.im as f32);
                    }
                }
            }
            let blocks = sfts.iter_mut().flat_map(|(header, bins)| {
                let [from, to] =
                    NOTCH.map(|edge| ((LOWEST + edge) * SFT) as usize - header.first_bin as usize);
                bins[from..to].fill(Complex32::ZERO);
                header.block_with(header.first_bin, bins, "")
            });
            self.scene.write(&name, Vec::from_iter(blocks));
        }
    }

    /// When the transient is on.
    fn window(&self) -> [f64; 2] {
        let start = START + self.span * [0.0, 0.3, 0.6][self.seed as usize % 3];
        [start, start + 0.4 * self.span]
    }

    /// The flag for the signals, where the planned limit is `limit`.
    fn sources(&mut self, limit: f64) -> String {
        let ([start, end], middle) = (self.window(), START + 0.5 * self.span);
        let mut sources = Vec::new();
        for &(thing, frequency) in &self.things {
            let (strength, keys) = match thing {
                Thing::Pulsar(strength) => (strength, String::new()),
                Thing::Transient => (
                    6.0,
                    format!(
                        "transientWindowType=rect;transientStartTime={start};transientTau={}",
                        end - start
                    ),
                ),
                Thing::Binary => (
                    15.0,
                    format!("orbitasini=0.02;orbitPeriod=31000;orbitTp={START}"),
                ),
                Thing::Line { .. } => continue,
            };
            let [alpha, delta] = self.target.unwrap_or_else(|| position(&mut self.random));
            let [cosi, psi, f1dot] =
                [-1.0..1.0, -0.78..0.78, -9e-10..0f64].map(|range| self.random.random_range(range));
            let h0 = strength * limit / (1.0 + 6.0 * cosi.powi(2) + cosi.powi(4)).sqrt();
            sources.push(format!(
                "{{Alpha={alpha};Delta={delta};Freq={frequency};f1dot={f1dot:e};refTime={middle};h0={h0:e};cosi={cosi};psi={psi};{keys}}}"
            ));
        }
        format!("--injectionSources={}", sources.join(","))
    }

    /// Writes the plan, and gives its limit.
    fn plan(&self) -> f64 {
        self.simulate("");
        let (seconds, sky) = self.target.map_or((8, String::new()), |[alpha, delta]| {
            (3, format!("--Alpha={alpha} --Delta={delta} --f1dot=-1e-9"))
        });
        let plan = |budget: u32| {
            let line = format!(
                "plan --DataFiles1=*.sft --Freq={LOWEST} --FreqBand={BAND} --device=cpu --budget={budget}s --json {sky}"
            );
            serde_json::from_slice::<Proposal>(&self.scene.command(&line).output().unwrap().stdout)
                .ok()
        };
        // On a busy machine no search may fit the first budget.
        let proposal = [1, 3, 10]
            .into_iter()
            .find_map(|factor| plan(factor * seconds))
            .unwrap();
        proposal.h0.unwrap()
    }

    /// What `plan` gave for seed 1 on one machine. It depends on timing, and a test must not.
    fn recorded_plan(&self) -> f64 {
        let [alpha, delta] = self.target.unwrap();
        let flags = format!(
            "DataFiles1=*.sft skyRegion=({alpha},{delta}) Freq=60 dFreq=4.32e-7 FreqBand=0.35 f1dot=-1e-9 \
             df1dot=2.4963e-12 f1dotBand=1e-9 nCand1=14 printCand1=TRUE segmentList=plan-segments.txt \
             recalcToplistStats=TRUE computeBSGL=TRUE Fstar0sc=23 oLGX=0.001,0.001 SortToplist=2 \
             FstatMethod=ResampBest toplistBand=0.005 device=cpu"
        );
        self.scene.write("plan.cfg", flags.replace(' ', "\n"));
        self.scene
            .write("plan-segments.txt", "1370000000 1370864000\n");
        1.495e-25
    }

    fn run(&mut self, limit: f64) -> FollowUp {
        let sources = self.sources(limit);
        println!("seed {} has {sources}", self.seed);
        self.simulate(&sources);
        for step in [
            "search @plan.cfg --fnameout=result.txt",
            "cluster result.txt --drop=line,detector,segment --output=candidates.txt",
        ] {
            succeed(&mut self.scene.command(step));
        }
        json(&mut self.scene.command("follow-up candidates.txt"))
    }

    /// What is wrong with the outcome.
    fn faults(&self, outcome: &FollowUp) -> Vec<String> {
        let is_claim = |own: &&Followed| own.verdict <= Verdict::Unmodelled;
        let mut claims = Vec::from_iter(outcome.candidates.iter().filter(is_claim));
        let mut faults = Vec::new();
        for &(thing, frequency) in &self.things {
            let later = START + 0.5 * self.span - outcome.reference_time;
            let miss =
                |own: &Followed| (own.best.frequency + later * own.best.f1dot - frequency).abs();
            let near = Vec::from_iter(claims.extract_if(.., |own| miss(own) < 0.5 * SLOT));
            let is_right = match (thing, &near[..]) {
                (Thing::Pulsar(strength), []) => strength < 1.0,
                (Thing::Pulsar(_), [own]) => {
                    own.verdict == Verdict::Confirmed && miss(own) < 5.0 * own.errors.frequency
                }
                (Thing::Transient, [own]) => own.transient.is_some_and(|times| {
                    (0..2).all(|end| (times[end] - self.window()[end]).abs() < 0.07 * self.span)
                }),
                (Thing::Binary, [own]) => own.verdict == Verdict::Unmodelled,
                (Thing::Line { .. }, []) => true,
                // One that both detectors share may be stated once as what it is: no isolated pulsar.
                (Thing::Line { wander, is_in, .. }, [own]) => {
                    wander > 0.0 && is_in == [true; 2] && own.verdict == Verdict::Unmodelled
                }
                _ => false,
            };
            if !is_right {
                let near = outcome
                    .candidates
                    .iter()
                    .filter(|own| miss(own) < 0.5 * SLOT);
                let mut near = Vec::from_iter(near);
                near.sort_by(|a, b| a.verdict.cmp(&b.verdict).then(b.two_f.total_cmp(&a.two_f)));
                let near = String::from_iter(near.iter().take(4).map(|own| described(own)));
                faults.push(format!(
                    "seed {}: {thing:?} at {frequency:.7}{near}",
                    self.seed
                ));
            }
        }
        faults.extend(
            claims
                .iter()
                .map(|own| format!("seed {}: noise{}", self.seed, described(own))),
        );
        faults
    }
}

fn described(own: &Followed) -> String {
    format!(
        "\n  {:?} at {:.7?}: {}",
        own.verdict,
        own.best.template(),
        own.reason
    )
}

/// `CHIRPLESS_CHALLENGES=3,4,5` plans and runs those seeds. From 100 on, the data are four times as long.
#[test]
fn each_source_is_stated_once_and_no_line_or_noise_is() {
    let seeds = std::env::var("CHIRPLESS_CHALLENGES").ok();
    let faults = seeds.as_deref().unwrap_or("1").split(',').flat_map(|seed| {
        let mut challenge = Challenge::new(seed.parse().unwrap());
        let limit = match seeds {
            Some(_) => challenge.plan(),
            None => challenge.recorded_plan(),
        };
        let outcome = challenge.run(limit);
        challenge.faults(&outcome)
    });
    let faults = Vec::from_iter(faults).join("\n");
    assert!(faults.is_empty(), "{faults}");
}
