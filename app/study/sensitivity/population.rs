//! Random sources within a search's ranges, each with the sky points around it.

use std::f64::consts::{FRAC_PI_4, PI, TAU};

use crate::engine::list::SftSequence;
use crate::engine::stage::view::SftView;
use crate::study::follow_up::{Wave, turn};
use nalgebra::Vector3;
use num_complex::{Complex32, Complex64};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::types::SkyChoice;
use crate::astro::{Orbit, SkyPosition, Spin};
use crate::bank::Grid;
use crate::signal::{Template, complex_amplitudes, direction_of, position_of, tangents};
use crate::study::sky_grid::SkyGrid;

/// Sky points among which a source's best are sought. Along a ridge of the metric they can be far.
const NEIGHBOURS: usize = 60;
/// A point's cell lies within three quarters of the way to this neighbour.
const CELL_NEIGHBOUR: usize = 8;
/// Tries at a place in a cell. Only a cell without area uses them up.
const MOST_TRIES: usize = 1000;

/// A band that holds every template.
pub const WHOLE_GRID: [f64; 2] = [0.0, f64::INFINITY];

/// A source of any amplitude.
#[derive(Debug, Clone)]
pub struct Source {
    /// At the middle of the data, as is the phase.
    pub template: Template,
    pub cosi: f64,
    pub psi: f64,
    pub phase: f64,
    /// The sky points around it.
    pub neighbours: Vec<Vector3<f64>>,
}

impl Source {
    /// For h0 = 1, what it demodulates to in an SFT with the antenna patterns a and b.
    pub fn response(&self) -> impl Fn([f32; 2]) -> Complex32 {
        let [in_a, in_b] = complex_amplitudes(self.cosi, self.psi, self.phase)
            .map(|value| Complex32::new(value.re as f32, value.im as f32));
        move |[a, b]| in_a * a + in_b * b
    }

    /// Its wave in SFTs that see it as `views`. `amplitude` gets an SFT's number and the frequency there, in bins.
    pub fn wave(
        &self,
        sequence: &SftSequence,
        views: &[SftView],
        amplitude: &impl Fn(usize, f64) -> f32,
    ) -> Wave {
        let (spin, response) = (self.template.spin, self.response());
        let sft = |(at, view): (usize, &SftView)| {
            let position = view.bin_position(spin, sequence.data.sft_duration);
            let Complex32 { re, im } = response(view.antenna) * amplitude(at, position);
            (
                position,
                turn(spin.cycles(view.time)) * Complex64::new(re.into(), im.into()),
            )
        };
        let mut wave: Wave = views.iter().enumerate().map(sft).collect();
        // An orbit makes it drift by up to a bin within an SFT, which turns and lowers its mean.
        if let Some(kepler) = (self.template.orbit).map(|own| own.kepler(sequence.reference_time)) {
            let half = 0.5 * sequence.data.sft_duration;
            for ((position, value), view) in wave.iter_mut().zip(views) {
                let [start, end] = [-half, half].map(|later| kepler.emission(view.time + later));
                let drift = *position * (end.doppler - start.doppler);
                *value *= turn(drift / 24.0) * (1.0 - (PI * drift).powi(2) / 360.0);
            }
        }
        wave
    }
}

pub struct Population<'a> {
    grid: &'a Grid,
    sky: SkyGrid,
    choice: SkyChoice,
    seed: u64,
}

impl<'a> Population<'a> {
    /// `grid` has a sky point.
    pub fn new(grid: &'a Grid, choice: SkyChoice, seed: u64) -> Self {
        Self {
            grid,
            sky: SkyGrid::new(&grid.sky),
            choice,
            seed,
        }
    }

    /// The source with this number, whose frequency at the reference time is in `band` as far as the grid reaches.
    pub fn source(&self, number: usize, band: [f64; 2]) -> Source {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        random.set_stream(number as u64);
        let point = self.sky.points[random.random_range(0..self.sky.points.len() as u32) as usize];
        let mut neighbours = self.sky.nearest(point, NEIGHBOURS);
        let mut direction = match self.choice {
            SkyChoice::Points => point,
            _ => in_cell(&neighbours, &mut random),
        };
        if self.choice == SkyChoice::All {
            let sky = SkyPosition::new(
                random.random_range(0.0..TAU),
                random.random_range(-1.0..1f64).asin(),
            );
            let (from, to) = (triad(position_of(direction)), triad(sky));
            for point in &mut neighbours {
                *point = (0..3).map(|axis| to[axis] * from[axis].dot(point)).sum();
            }
            direction = to[2];
        }
        let Grid { origin, steps, .. } = self.grid;
        let mut counts = self.grid.counts;
        counts[0] = self.grid.fine_frequencies;
        let width = |order: usize| (counts[order] - 1) as f64 * steps[order];
        let shares = [(); 4].map(|()| random.random::<f64>());
        let mut spin = [0, 1, 2, 3].map(|order| origin.0[order] + width(order) * shares[order]);
        let drift = self.grid.at_reference_time(Spin(spin)).frequency() - spin[0];
        let [low, high] =
            band.map(|edge| (edge - drift).clamp(origin.0[0], origin.0[0] + width(0)));
        spin[0] = low + (high - low) * shares[0];
        let mut source = Source {
            template: Template::new(position_of(direction), Spin(spin)),
            cosi: random.random_range(-1.0..1.0),
            psi: random.random_range(-FRAC_PI_4..FRAC_PI_4),
            phase: random.random_range(0.0..TAU),
            neighbours,
        };
        let mut draw = |[low, high]: [f64; 2]| low + (high - low) * random.random::<f64>();
        source.template.orbit =
            (self.grid.orbits).map(|own| Orbit::from_values(own.ranges.map(&mut draw)));
        source
    }
}

/// East, north and outwards.
fn triad(sky: SkyPosition) -> [Vector3<f64>; 3] {
    let [east, north] = tangents(sky);
    [east, north, direction_of(sky)]
}

/// A place that is nearer to the first of `points` than to the others, which are in order of distance.
///
/// Its mirror image must be so too, which closes the cells at a grid's edge.
fn in_cell(points: &[Vector3<f64>], random: &mut ChaCha8Rng) -> Vector3<f64> {
    let (centre, [east, north]) = (points[0], tangents(position_of(points[0])));
    let reach = 0.75 * (points[CELL_NEIGHBOUR.min(points.len() - 1)] - centre).norm();
    let is_inside = |step: &Vector3<f64>| {
        let mut ways = points.iter().map(|&point| point - centre);
        ways.all(|way| 2.0 * step.dot(&way).abs() <= way.norm_squared())
    };
    let mut draw = || -> f64 { reach * random.random_range(-1.0..1.0) };
    let mut steps = (0..MOST_TRIES).map(|_| east * draw() + north * draw());
    centre + steps.find(is_inside).unwrap_or(Vector3::zeros())
}
