//! A faint pulsar hidden in simulated noise, and the blind search that finds it.

use std::f64::consts::{PI, TAU};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::Result;
use crate::astro::{SkyPosition, Spin};
use crate::formats::MemoryFiles;
use crate::plan::Simulation;
use crate::plan::options::words;
use crate::stats::Toplist;

const START: f64 = 1_370_000_000.0;
const SEGMENTS: f64 = 8.0;
const SEGMENT_LENGTH: f64 = 86_400.0;
const MIDDLE: f64 = START + 0.5 * SEGMENTS * SEGMENT_LENGTH;
const SKY_POINTS: usize = 12;
const LOWEST_FREQUENCY: f64 = 59.0;
const FREQUENCY_BAND: f64 = 0.04;
const FASTEST_SPIN_DOWN: f64 = -4e-10;
/// In 1/√Hz, near the best that LIGO has reached.
const NOISE: f64 = 4e-24;
/// Mean 2F is then about 30, while the loudest noise template has about 12.
const STRAIN: f64 = 1.3e-25;

/// Simulated data with one pulsar in it, and a search that is not told where.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Demo {
    /// The search's command line, without `--device`.
    pub args: Vec<String>,
    /// The files that it reads.
    pub files: MemoryFiles,
    /// Where the pulsar is.
    pub sky: SkyPosition,
    /// Its frequency and spin-down at the search's reference time.
    pub spin: Spin,
    /// Its strain amplitude h0.
    pub strain: f64,
}

impl Demo {
    /// Simulates eight days of data from the two LIGO detectors. The seed picks the pulsar and the noise.
    pub fn new(seed: u64) -> Result<Self> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let targets: Vec<SkyPosition> = (0..SKY_POINTS).map(spiral_point).collect();
        let sky = targets[random.random_range(0..SKY_POINTS as u32) as usize];
        let frequency = LOWEST_FREQUENCY + FREQUENCY_BAND * random.random_range(0.05..0.95);
        let spin_down = FASTEST_SPIN_DOWN * random.random_range(0.05..0.95);
        let source = format!(
            "{{Alpha={};Delta={};Freq={frequency};f1dot={spin_down:e};refTime={MIDDLE};h0={STRAIN:e};cosi=0.6;psi={};phi0={}}}",
            sky.alpha,
            sky.delta,
            random.random_range(0.0..PI),
            random.random_range(0.0..TAU),
        );
        let mut files = Simulation::in_memory(&format!(
            "--IFOs=H1,L1 --sqrtSX={NOISE:e},{NOISE:e} --fmin={} --Band=0.15 --Tsft=1800 --startTime={START} \
             --duration={} --randSeed={} --injectionSources={source}",
            LOWEST_FREQUENCY - 0.05,
            SEGMENTS * SEGMENT_LENGTH,
            random.random_range(1..i32::MAX),
        ))?;
        let rows = targets
            .iter()
            .map(|target| format!("{} {}\n", target.alpha, target.delta));
        files.insert("sky.txt", rows.collect::<String>());
        Ok(Self {
            args: search_args(),
            files,
            sky,
            spin: Spin([frequency, spin_down, 0.0, 0.0]),
            strain: STRAIN,
        })
    }

    /// Whether the best candidate of the first toplist is the pulsar, to a segment's resolution.
    pub fn found(&self, toplists: &[Toplist]) -> bool {
        let best = toplists
            .first()
            .and_then(|toplist| toplist.candidates.first());
        best.is_some_and(|best| {
            let miss = |order: usize| (best.spin.0[order] - self.spin.0[order]).abs();
            best.sky == self.sky
                && miss(0) * SEGMENT_LENGTH < 1.0
                && miss(1) * SEGMENT_LENGTH * SEGMENT_LENGTH < 1.0
        })
    }
}

fn search_args() -> Vec<String> {
    words(&format!(
        "--DataFiles1=*.sft --tStack={SEGMENT_LENGTH} --nStacksMax={SEGMENTS} --gridType1=3 --skyGridFile=sky.txt \
         --refTime={MIDDLE} --Freq={LOWEST_FREQUENCY} --FreqBand={FREQUENCY_BAND} --dFreq=5.6e-6 \
         --f1dot={FASTEST_SPIN_DOWN:e} --f1dotBand={:e} --df1dot=1e-10 --FstatMethod=ResampBest \
         --computeBSGL --Fstar0sc=40 --oLGX=0.001,0.001 --SortToplist=2 --nCand1=100 --recalcToplistStats \
         --fnameout=demo.txt",
        -FASTEST_SPIN_DOWN
    ))
}

/// Points spread evenly over the sky along a Fibonacci spiral, to a milliradian.
fn spiral_point(index: usize) -> SkyPosition {
    let turns = (index as f64 + 0.5) * 0.618_034;
    let height = (2 * index + 1) as f64 / SKY_POINTS as f64 - 1.0;
    let [alpha, delta] =
        [TAU * turns.fract(), libm::asin(height)].map(|angle| (angle * 1e3).round() / 1e3);
    SkyPosition { alpha, delta }
}
