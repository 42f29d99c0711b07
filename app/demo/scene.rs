//! A preset's simulated data and command line.

use std::f64::consts::{PI, TAU};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rustfft::num_complex::{Complex32, Complex64};

use super::grid::PresetGrid;
use super::pulsar::doppler;
use super::recipe::{Coverage, Recipe, SEGMENTS, START};
use super::{Preset, Pulsar, SceneSpec};
use crate::astro::{Detector, GpsTime, SkyPosition, Spin};
use crate::bank::Sky;
use crate::data::{BinRange, Noise, SftLayout, Signals};
use crate::formats::{Injection, MemoryFiles, SftWriter, read_ephemeris};
use crate::lalsuite::{as_args, flags_of};
use crate::limits::ensure;
use crate::plan::{Coherent, SearchSpec, Segments};
use crate::stats::distributions::chi2_threshold;
use crate::stats::{LinePrior, Statistic};
use crate::{Outcome, Result};

const SKY_FILE: &str = "sky.txt";
const SFT_DURATION: f64 = 1800.0;
/// In 1/√Hz, near the best that LIGO has reached.
const NOISE: f64 = 4e-24;
/// In Hz. It holds the Doppler shift, the running median and the kernels.
const MARGIN: f64 = 0.1;
/// The default running median raises 2F by this factor.
const MEDIAN_BIAS: f64 = 1.0206;
/// The detector that has the line.
const LINE_DETECTOR: &str = "H1";
/// The line's amplitude, which gives about four times the pulsar's 2F.
const LINE_STRAIN: f64 = 3.6e-25;
/// The most radians between the pulsar and the centre of a searched region, in each coordinate.
const OFF_CENTRE: f64 = 0.15;

/// Simulated data with one pulsar in it, and a search that does not know its spin.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Scene {
    /// The kind of search.
    pub preset: Preset,
    /// The search.
    pub spec: SearchSpec,
    /// Its command line, without `--device`.
    pub args: Vec<String>,
    /// The files that it reads, all in one folder.
    pub files: MemoryFiles,
    /// Where the pulsar is.
    pub sky: SkyPosition,
    /// Its frequency and spin-down at the search's reference time.
    pub spin: Spin,
    /// Its strain amplitude h0.
    pub strain: f64,
    /// The frequency in Hz of the line in H1, if there is one.
    pub line: Option<f64>,
    /// How many templates the search has.
    pub templates: u64,
}

impl Scene {
    /// Simulates the data of the two LIGO detectors.
    pub fn new(request: &SceneSpec) -> Result<Self> {
        ensure(request.size >= 1.0, "size", "1 or more", request.size)?;
        let (preset, pulsar) = (request.preset, request.pulsar()?);
        let (recipe, mut random) = (preset.recipe(), ChaCha8Rng::seed_from_u64(!request.seed));
        let grid = PresetGrid::new(recipe, request.size);
        let line = (preset == Preset::Line).then(|| line_frequency(recipe, &pulsar));
        let mut files = simulate(recipe, &grid, &pulsar, line, &mut random)?;

        let mut centre = pulsar.sky;
        if matches!(recipe.sky, Coverage::Lattice { .. }) {
            centre.alpha += random.random_range(-OFF_CENTRE..OFF_CENTRE);
            centre.delta += random.random_range(-OFF_CENTRE..OFF_CENTRE);
        }
        let points = grid.sky(centre).into_iter();
        let rows = points.map(|point| format!("{} {}\n", point.alpha, point.delta));
        files.insert(SKY_FILE, rows.collect::<String>());
        let (spec, output) = (search(preset, &grid), format!("{}.txt", preset.name()));
        Ok(Self {
            preset,
            args: as_args(flags_of(&spec).into_iter().chain([("fnameout", output)])),
            spec,
            files,
            sky: pulsar.sky,
            spin: pulsar.spin,
            strain: pulsar.strain,
            line,
            templates: grid.templates(),
        })
    }

    /// Whether the best candidate of the last toplist is significant, and is the pulsar. With a line, the
    /// first toplist is by 2F and the last by the line-robust statistic; otherwise there is one.
    pub fn found(&self, outcome: &Outcome) -> bool {
        let (setup, last) = (&outcome.setup, outcome.toplists.last());
        let threshold = noise_threshold(setup.templates as f64, setup.segments);
        last.and_then(|list| list.candidates.first())
            .filter(|best| self.strain > 0.0 && f64::from(best.score.two_f) > threshold)
            .is_some_and(|best| self.is_pulsar(best.sky, best.spin))
    }

    /// Whether a template follows the pulsar's signal.
    pub fn is_pulsar(&self, sky: SkyPosition, spin: Spin) -> bool {
        self.preset.same_signal((self.sky, self.spin), (sky, spin))
    }
}

/// The mean 2F that Gaussian noise passes in one search of a hundred, as the clustering counts it.
pub fn noise_threshold(templates: f64, segments: usize) -> f64 {
    let segments = segments as f64;
    MEDIAN_BIAS * chi2_threshold(0.01 / templates, 4.0 * segments) / segments
}

fn search(preset: Preset, grid: &PresetGrid) -> SearchSpec {
    let segments = Segments::Fixed {
        length: preset.recipe().segment_length,
        most: SEGMENTS,
    };
    let mut spec = SearchSpec::new(segments, grid.spec(Sky::File(SKY_FILE.to_owned())));
    (spec.coherent, spec.ranking.length) = (Coherent::RESAMPLING, 1000);
    if preset == Preset::Line {
        spec.ranking.statistics.push(Statistic::Bsgl);
        spec.ranking.lines = Some(LinePrior::new(40.0, vec![0.01; 2]));
    }
    spec
}

/// In the half of the band that lacks the Doppler-shifted signal, and between two bins.
fn line_frequency(recipe: &Recipe, pulsar: &Pulsar) -> f64 {
    let observed = pulsar.spin.frequency() * (1.0 + doppler(pulsar.sky, recipe.middle()));
    let in_lower_half = observed < recipe.lowest_frequency + 0.5 * recipe.band;
    recipe.lowest_frequency + recipe.band * if in_lower_half { 0.755 } else { 0.245 }
}

fn simulate(
    recipe: &'static Recipe,
    grid: &PresetGrid,
    pulsar: &Pulsar,
    line: Option<f64>,
    random: &mut ChaCha8Rng,
) -> Result<MemoryFiles> {
    let mut files = MemoryFiles::new();
    let ephemeris = read_ephemeris(None, None, &files)?;
    let injections = [source(recipe, pulsar, random)];
    let noise = Noise {
        amplitude: NOISE,
        seed: random.random(),
    };
    let starts: Vec<GpsTime> = (0..(recipe.duration() / SFT_DURATION) as usize)
        .map(|index| GpsTime::from_secs_f64(START + index as f64 * SFT_DURATION))
        .collect();
    // The pulsar lies in the smallest search's band. Its wave in a wide one would take seconds to compute.
    let [band, near] = [grid, &PresetGrid::new(recipe, 1.0)].map(|grid| {
        let reach = MARGIN + 0.55 * recipe.duration() * grid.fastest_spin_down;
        BinRange {
            first: ((recipe.lowest_frequency - reach) * SFT_DURATION) as i64,
            count: ((grid.band + 2.0 * reach) * SFT_DURATION) as usize,
        }
    });
    let skipped = (near.first - band.first) as usize;
    let near = BinRange {
        count: near.count.min(band.count - skipped),
        ..near
    };
    for detector in Detector::LIGO {
        let layout = SftLayout {
            detector,
            starts: &starts,
            duration: SFT_DURATION,
            band,
        };
        let signals = Signals::new(
            &injections,
            SftLayout {
                band: near,
                ..layout
            },
            &ephemeris,
        );
        let writer = SftWriter {
            detector,
            duration: SFT_DURATION,
            first_bin: band.first as u32,
            comment: "simulated by chirpless",
        };
        let mut bytes = Vec::new();
        for &start in &starts {
            let mut bins = noise.bins(&layout, start);
            signals.add(start, &mut bins[skipped..][..near.count])?;
            if let Some(frequency) = line.filter(|_| detector.name() == LINE_DETECTOR) {
                add_line(frequency, start.since(starts[0]), band, &mut bins);
            }
            bytes.extend(writer.block(start, &bins));
        }
        files.insert(writer.file_name(&starts, "demo"), bytes);
    }
    Ok(files)
}

fn source(recipe: &Recipe, pulsar: &Pulsar, random: &mut ChaCha8Rng) -> Injection {
    let Spin([frequency, spin_down, ..]) = pulsar.spin;
    Injection {
        sky: pulsar.sky,
        reference_time: GpsTime::from_secs_f64(recipe.middle()),
        spins: [frequency, spin_down, 0.0, 0.0, 0.0, 0.0, 0.0],
        amplitudes: Injection::amplitudes_of(pulsar.strain, 0.6),
        polarisation: random.random_range(0.0..PI),
        phase: random.random_range(0.0..TAU),
        ..Injection::default()
    }
}

/// Adds the Fourier transform of a cosine that began `elapsed` seconds before this SFT.
fn add_line(frequency: f64, elapsed: f64, band: BinRange, bins: &mut [Complex32]) {
    for (bin, value) in band.indices().zip(bins) {
        let offset = PI * (frequency * SFT_DURATION - bin as f64);
        let size = 0.5 * LINE_STRAIN * SFT_DURATION * libm::sin(offset) / offset;
        let (sin, cos) = libm::sincos(TAU * (frequency * elapsed).fract() + offset);
        let tone = Complex64::new(cos, sin) * size;
        *value += Complex32::new(tone.re as f32, tone.im as f32);
    }
}
