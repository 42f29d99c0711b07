//! The sum of 2F near one binary, in its spins, position and orbit together, as far as the phase is linear.

use std::f64::consts::TAU;
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use num_complex::Complex32;

use super::climb::{LEAST_EXCESS, STRIDE, step_factor};
use super::region::{Frame, Region};
use super::series::{Series, widened};
use crate::astro::SIDEREAL_DAY;
use crate::engine::list::FaFb;
use crate::engine::turns::turn;
use crate::signal::{
    AntennaMatrix, Metric, Offset, OrbitStep, SegmentMetrics, sky_offset, tangents,
};
use crate::study::orbit_metric::{self, BinaryStep, binary_step, parts};

/// SFTs are added up over this share of a segment, a day or a turn at periapsis, whichever is shortest.
const PART: f64 = 1.0 / 16.0;
/// A climb ends after so many steps, or when the next would add less than this to the sum.
const STEPS: usize = 20;
pub const LEAST_GAIN: f64 = 0.1;
/// It also ends so many times as far as the phase is linear.
const FARTHEST: f64 = 3.0;

pub struct Slope {
    pub region: Region,
    frame: Frame,
    /// Fa and Fb of each part, and the parts of each segment.
    values: Vec<[Complex32; 2]>,
    segments: Vec<(Range<usize>, AntennaMatrix)>,
    /// For each coordinate, the cycles that a unit adds in each part, beyond those in its segment's first.
    columns: [Vec<f32>; 12],
    pub metric: Metric<12>,
    /// The free directions, orthonormal: the spins', the position's and then the orbit's.
    pub axes: Vec<BinaryStep>,
    /// How well the data resolve each: the length of the region's step along it.
    pub heights: Vec<f64>,
    /// About how far the phase is linear in each coordinate of the orbit.
    scales: OrbitStep,
}

impl Slope {
    /// `series` lies at the centre of `region`.
    pub fn new(region: Region, series: &Series, stage: &SegmentMetrics) -> Self {
        let (sequence, centre) = (series.demodulator.sequence, region.centre);
        let derivatives = orbit_metric::derivatives(sequence, centre);
        let mut metric = region.bounded(orbit_metric::metric(
            sequence,
            &derivatives,
            &stage.segments,
        ));
        let frame = region.frame(&stage.metric, Offset::zeros(), 1.0);
        for tangent in tangents(centre.sky) {
            metric.add_square(
                binary_step(sky_offset(tangent), OrbitStep::zeros()),
                frame.sky_weight,
            );
        }
        let heights = metric.heights(&region.binary_steps());
        // Spins can make up for a long orbit, far beyond the step whose square adds a radian to the phase.
        let swing = centre
            .orbit
            .map_or(0.0, |own| TAU * centre.spin.frequency() * own.radius);
        let scales = region.orbit_scales * (0.5 / swing.sqrt()).max(1.0 / swing).min(1.0);
        let metric = Region {
            orbit_scales: scales,
            ..region
        }
        .bounded(metric);
        let fastest = centre
            .orbit
            .map_or(f64::MAX, |own| TAU / own.top_angular_speed());
        let span = PART * fastest.min(stage.length).min(SIDEREAL_DAY);
        let slot = |at: usize| (sequence.sfts[at].time / span).floor();
        // Only a step on the sky tells the detectors apart.
        let groups = if region.sky_radius > 0.0 {
            sequence.data.detectors.len()
        } else {
            1
        };
        let (mut values, mut segments, mut rows) =
            (Vec::new(), Vec::new(), Vec::<BinaryStep>::new());
        for sfts in &stage.segments {
            let (first, origin, mut whole) = (
                values.len(),
                derivatives[sfts.start],
                AntennaMatrix::default(),
            );
            for run in Vec::from_iter(sfts.clone()).chunk_by(|&a, &b| slot(a) == slot(b)) {
                for group in 0..groups {
                    let (mut sum, mut mean) = (FaFb::default(), BinaryStep::zeros());
                    for &at in run
                        .iter()
                        .filter(|&&at| sequence.sfts[at].stream.detector % groups == group)
                    {
                        let own = series.sum([at]);
                        (sum, mean) = (
                            sum + own,
                            mean + derivatives[at] * (own.matrix.a + own.matrix.b),
                        );
                    }
                    let weight = sum.matrix.a + sum.matrix.b;
                    if weight > 0.0 {
                        values.push(
                            [sum.fa, sum.fb]
                                .map(|own| Complex32::new(own.re as f32, own.im as f32)),
                        );
                        rows.push(mean / weight - origin);
                    }
                    whole = whole + sum.matrix;
                }
            }
            segments.push((first..values.len(), whole));
        }
        Self {
            values,
            segments,
            columns: std::array::from_fn(|axis| rows.iter().map(|row| row[axis] as f32).collect()),
            axes: metric.orthonormal(&region.binary_steps()),
            heights,
            scales,
            region,
            frame,
            metric,
        }
    }

    /// Brings a step along the axes back to the sphere of the sky.
    pub fn on_sphere(&self, step: BinaryStep) -> BinaryStep {
        let (offset, orbit) = parts(step);
        binary_step(self.frame.on_sphere(offset), orbit)
    }

    /// Fa and Fb of each part after `step`.
    #[inline(always)]
    fn turned(&self, step: BinaryStep) -> Vec<[Complex32; 2]> {
        let mut cycles = vec![0f32; self.values.len()];
        for (column, size) in self.columns.iter().zip(&step).filter(|own| *own.1 != 0.0) {
            let size = *size as f32;
            (cycles.iter_mut().zip(column)).for_each(|(sum, own)| *sum -= own * size);
        }
        let mut turned = self.values.clone();
        for ([a, b], cycles) in turned.iter_mut().zip(cycles) {
            let phase = turn(cycles);
            (*a, *b) = (*a * phase, *b * phase);
        }
        turned
    }

    /// The sum after `step`, and its gradient along the sphere if that is wanted.
    pub fn at(&self, step: BinaryStep, with_gradient: bool) -> (f64, BinaryStep) {
        let turned = dispatch!(Level::new(), _simd => self.turned(step));
        let (mut sum, mut gradient) = (0.0, BinaryStep::zeros());
        for (parts, matrix) in self.segments.iter().cloned() {
            let add = |[fa, fb]: [Complex32; 2], [a, b]: &[Complex32; 2]| [fa + a, fb + b];
            let [fa, fb] = turned[parts.clone()]
                .iter()
                .fold([Complex32::ZERO; 2], add)
                .map(widened);
            sum += FaFb { fa, fb, matrix }.two_f();
            let amplitudes = with_gradient.then(|| matrix.best_amplitudes(fa, fb));
            if let Some([in_a, in_b]) = amplitudes.filter(|[a, b]| (a + b).is_finite()) {
                for at in parts {
                    let [a, b] = turned[at].map(widened);
                    let slope = 4.0 * TAU * (in_a.conj() * a + in_b.conj() * b).im;
                    (gradient.iter_mut().zip(&self.columns))
                        .for_each(|(own, column)| *own += slope * f64::from(column[at]));
                }
            }
        }
        let (in_offset, in_orbit) = parts(gradient);
        (
            sum,
            binary_step(self.frame.along_sphere(parts(step).0, in_offset), in_orbit),
        )
    }

    /// The peak above `step` and its sum, by Newton's method with the metric for the curvature.
    pub fn climb(&self, mut step: BinaryStep) -> (BinaryStep, f64) {
        let ((mut sum, mut gradient), mut scale) = (self.at(step, true), 1.0);
        for _ in 0..STEPS {
            let along = self.axes.iter().map(|axis| axis * gradient.dot(axis));
            let uphill: BinaryStep = along.sum();
            let steepness = uphill.dot(&gradient).sqrt();
            let excess = (sum - 4.0 * self.segments.len() as f64).max(LEAST_EXCESS);
            let length = (scale * steepness / (2.0 * excess)).min(STRIDE);
            if length * steepness < 2.0 * LEAST_GAIN {
                break;
            }
            let next = self.on_sphere(step + uphill * (length / steepness));
            let beyond = |step| {
                (parts(step).1)
                    .zip_map(&self.scales, |own, scale| own / scale.max(1e-300))
                    .norm()
            };
            if beyond(next) > beyond(step).max(FARTHEST) {
                break;
            }
            let there = self.at(next, true);
            scale =
                length * 2.0 * excess / steepness * step_factor(there.0 - sum, length * steepness);
            if there.0 > sum {
                (step, (sum, gradient)) = (next, there);
            }
        }
        (step, sum)
    }
}
