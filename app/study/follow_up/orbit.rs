//! The orbit's part of an ascent. The engines seek the spins and the position at a given orbit, and before each
//! stage the host fits that orbit again, together with the spins.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use nalgebra::Vector3;
use num_complex::Complex64;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::climb::{LEAST_EXCESS, STRIDE};
use super::region::Region;
use super::series::{Series, turn};
use super::stages::INDEPENDENT;
use crate::bank::OrbitGrid;
use crate::engine::list::{FaFb, SftSequence};
use crate::signal::{AntennaMatrix, Metric, Offset, OrbitStep, SegmentMetrics, Template};
use crate::sort::SharedSort;
use crate::study::orbit_metric::{self, BinaryStep, binary_step};

/// Random orbits are tried at least this far along each axis, by the metric, and about this far apart.
const LEAST_REACH: f64 = 1.5;
const SPACING: f64 = 1.2;
/// The fewest and the most of them, and the number that are climbed.
const TRIED: [usize; 2] = [48, 512];
const CLIMBED: usize = 2;
/// Besides the best, so many peaks that lie this far apart go on to the next stage.
const RIVALS: usize = 3;
const SAME_PEAK: f64 = 0.3;
/// How far beyond the search's ranges a fit may end, by its metric.
const MARGIN: f64 = 2.0;
/// A climb ends after so many steps, or when the next would add less than this to the sum.
const STEPS: usize = 20;
const LEAST_GAIN: f64 = 0.1;
/// The most times that the data are demodulated again.
const ROUNDS: usize = 4;
/// Other orbits are tried if a stage keeps under this share of the last one's excess over noise.
const KEPT: f64 = 0.9;

/// What a search's orbits mean for its follow-up.
pub struct Orbits {
    /// About how far in each coordinate the phase stays linear; 0 for one that is fixed.
    pub scales: OrbitStep,
    pub position: Vector3<f64>,
    /// The sides of the searched region, and of a cell of its grid.
    widths: OrbitStep,
    cell: OrbitStep,
    count: f64,
    /// For the fastest orbit at 1 Hz: with the search's segments, and coherent.
    metrics: [Metric<9>; 2],
}

impl Orbits {
    /// `stages` are the search's own and the coherent one.
    pub fn new(
        grid: &OrbitGrid,
        sequence: &SftSequence,
        mut template: Template,
        stages: [&SegmentMetrics; 2],
        is_sky_free: bool,
    ) -> Self {
        let orbit = grid.fastest();
        let (rate, e) = (orbit.rate(), orbit.eccentricity);
        let ages = grid.ranges[2].map(|time| (sequence.reference_time.as_secs_f64() - time).abs());
        // The period and the argument of periapsis also move the longitude, unless another time of periapsis undoes that.
        let sides = |[radius, period, time, eccentricity, argument]: [f64; 5], is_moved: bool| {
            let faster = rate * period / orbit.period;
            let moved = f64::from(is_moved) * (argument + faster * ages[0].max(ages[1]));
            let longitude = (rate * time + moved).min(TAU);
            OrbitStep::new(radius, longitude, faster, eccentricity, e * argument)
        };
        let widths = sides(grid.ranges.map(|[low, high]| high - low), true);
        let is_eccentric = widths[3] + widths[4] > 0.0;
        let span = sequence.sfts[sequence.sfts.len() - 1].time - sequence.sfts[0].time;
        let scales = OrbitStep::new(
            f64::from(widths[0] > 0.0) * orbit.radius,
            f64::from(widths[1] > 0.0 || is_eccentric || is_sky_free) * 0.5 * PI,
            f64::from(widths[2] > 0.0) * (PI / span).min(0.5 * rate),
            f64::from(is_eccentric) * 0.5 * (1.0 - e),
            f64::from(is_eccentric) * 0.5 * (1.0 - e),
        );
        template.spin.0[0] = 1.0;
        let derivatives = orbit_metric::derivatives(sequence, template.with_orbit(orbit));
        Self {
            scales,
            position: orbit_metric::mean_position(sequence),
            widths,
            cell: sides(grid.steps, grid.counts[2] == 1),
            count: grid.count() as f64,
            metrics: stages.map(|own| orbit_metric::metric(sequence, &derivatives, &own.segments)),
        }
    }

    /// The independent orbits that follow-ups can end on for each of the grid's, in the two stages.
    pub fn trials(&self, region: &Region) -> [f64; 2] {
        let scaled = Region {
            orbit_scales: self.scales * region.centre.spin.frequency(),
            ..*region
        };
        let (steps, spins) = (scaled.binary_steps(), region.spin_steps().len());
        let first = scaled.bounded(self.metrics[0]).heights(&steps);
        self.metrics.map(|metric| {
            let heights = metric.heights(&steps).into_iter().zip(&first).skip(spins);
            let cells = (self.in_scales(self.widths).zip(heights)).map(|(width, (own, first))| {
                ((width + 2.0 * MARGIN / first) * own / INDEPENDENT).max(1.0)
            });
            cells.product::<f64>() / self.count
        })
    }

    /// The free ones of `sides`.
    fn in_scales(&self, sides: OrbitStep) -> impl Iterator<Item = f64> {
        let free = (0..5).filter(|&at| self.scales[at] > 0.0);
        free.map(move |at| sides[at] / self.scales[at])
    }

    /// The best spins and orbit near the centre of `region`, whose data `series_at` gives. `expected` is the last
    /// stage's excess over noise. Without it the source may lie anywhere in a cell of the grid.
    /// `rivals` are other starts: the candidate, and then the peaks that each stage leaves for the next.
    pub fn refit<'s>(
        &self,
        (region, rivals): (Region, &mut Vec<Template>),
        stage: &SegmentMetrics,
        expected: Option<f64>,
        series_at: &dyn Fn(Template) -> Series<'s>,
    ) -> Region {
        let slope_at = |region: Region| Slope::new(region, &series_at(region.centre), stage);
        let mut here = slope_at(region);
        let mut peaks = vec![here.climb(BinaryStep::zeros())];
        let noise = 4.0 * stage.segments.len() as f64;
        if expected.is_none_or(|expected| peaks[0].1 - noise < KEPT * expected) {
            let cell = Vec::from_iter(self.in_scales(self.cell * f64::from(expected.is_none())));
            let mut starts = Vec::from_iter(rivals.iter().filter_map(|own| region.step_to(own)));
            // As segments grow past the period, one peak splits into sidebands.
            let period = region.centre.orbit.map_or(0.0, |own| own.period);
            for order in &[0.0, -1.0, 1.0][..if stage.length > 0.5 * period { 3 } else { 1 }] {
                let sideband = binary_step(Offset::ith(0, order / period), OrbitStep::zeros());
                starts.extend(here.highest(peaks[0].0 + sideband, &cell));
            }
            peaks.extend(starts.into_iter().map(|start| here.climb(start)));
        }
        peaks.shared_sort_by(|a, b| b.1.total_cmp(&a.1));
        peaks.dedup_by(|a, b| here.metric.length(a.0 - b.0) < SAME_PEAK);
        rivals.truncate(1);
        rivals.extend((peaks[1..].iter().take(RIVALS)).map(|own| region.moved_by(own.0).centre));
        let mut best = peaks[0];
        // The phase is not quite linear in the orbit, so the data must confirm each move.
        for _ in 0..ROUNDS {
            if best.1 < here.sum + 2.0 * LEAST_GAIN {
                break;
            }
            let next = slope_at(here.region.moved_by(best.0));
            if next.sum > here.sum {
                here = next;
                best = here.climb(BinaryStep::zeros());
            } else {
                best.0 *= 0.3;
            }
        }
        here.region
    }
}

/// The sum of 2F near one template, as far as the phase is linear.
struct Slope<'a> {
    region: Region,
    /// At the template itself.
    sum: f64,
    segments: Vec<(&'a Range<usize>, AntennaMatrix)>,
    /// Each SFT without the template's phase, with its antenna patterns.
    samples: Vec<(Complex64, [f64; 2])>,
    derivatives: Vec<BinaryStep>,
    metric: Metric<9>,
    /// The free directions, orthonormal: the spins' and then the orbit's.
    axes: Vec<BinaryStep>,
    /// The length of each free step along its axis.
    heights: Vec<f64>,
}

impl<'a> Slope<'a> {
    fn new(region: Region, series: &Series, stage: &'a SegmentMetrics) -> Self {
        let sequence = series.demodulator.sequence;
        let derivatives = orbit_metric::derivatives(sequence, region.centre);
        let metric = orbit_metric::metric(sequence, &derivatives, &stage.segments);
        let (metric, steps) = (region.bounded(metric), region.binary_steps());
        let sums = Vec::from_iter(stage.segments.iter().map(|own| series.sum(own.clone())));
        let samples = (series.data.iter().zip(&series.filters))
            .map(|((_, value), (patterns, phase))| (value * phase.conj(), patterns.map(f64::from)));
        Self {
            region,
            sum: sums.iter().map(FaFb::two_f).sum(),
            segments: (stage.segments.iter().zip(sums.iter().map(|own| own.matrix))).collect(),
            samples: samples.collect(),
            derivatives,
            axes: metric.orthonormal(&steps),
            heights: metric.heights(&steps),
            metric,
        }
    }

    /// The sum after `step`, and its gradient if that is wanted.
    fn at(&self, step: BinaryStep, with_gradient: bool) -> (f64, BinaryStep) {
        let (mut sum, mut gradient, mut turned) = (0.0, BinaryStep::zeros(), Vec::new());
        for &(sfts, matrix) in &self.segments {
            let (samples, derivatives) =
                (&self.samples[sfts.clone()], &self.derivatives[sfts.clone()]);
            let (mut fa, mut fb) = (Complex64::ZERO, Complex64::ZERO);
            turned.clear();
            for ((value, [a, b]), derivatives) in samples.iter().zip(derivatives) {
                let value = value * turn(-derivatives.dot(&step));
                (fa, fb) = (fa + value * a, fb + value * b);
                turned.push(value);
            }
            sum += FaFb { fa, fb, matrix }.two_f();
            let [in_a, in_b] = matrix.best_amplitudes(fa, fb);
            if with_gradient && (in_a + in_b).is_finite() {
                for ((value, (_, [a, b])), derivatives) in
                    turned.iter().zip(samples).zip(derivatives)
                {
                    gradient +=
                        derivatives * (4.0 * TAU * ((in_a * a + in_b * b).conj() * value).im);
                }
            }
        }
        (sum, gradient)
    }

    /// The peak above `step` and its sum, by Newton's method with the metric for the curvature.
    fn climb(&self, mut step: BinaryStep) -> (BinaryStep, f64) {
        let ((mut sum, mut gradient), mut scale) = (self.at(step, true), 1.0);
        for _ in 0..STEPS {
            let along = self.axes.iter().map(|axis| axis * gradient.dot(axis));
            let uphill: BinaryStep = along.sum();
            let steepness = uphill.dot(&gradient).sqrt();
            let excess = (sum - 4.0 * self.segments.len() as f64).max(LEAST_EXCESS);
            let length = scale * (steepness / (2.0 * excess)).min(STRIDE);
            if length * steepness < 2.0 * LEAST_GAIN {
                break;
            }
            let next = step + uphill * (length / steepness);
            match self.at(next, true) {
                there if there.0 > sum => (step, (sum, gradient)) = (next, there),
                _ => scale *= 0.3,
            }
        }
        (step, sum)
    }

    /// The highest of some random orbits around `centre`, in at least a box with these sides.
    fn highest(&self, centre: BinaryStep, sides: &[f64]) -> Vec<BinaryStep> {
        let axes = (self.axes.iter().rev().zip(self.heights.iter().rev())).zip(sides.iter().rev());
        let reaches = Vec::from_iter(
            axes.map(|((axis, height), side)| (axis, (0.5 * side * height).max(LEAST_REACH))),
        );
        let cells: f64 = reaches.iter().map(|own| 2.0 * own.1 / SPACING).product();
        let (mut random, mut found) = (ChaCha8Rng::seed_from_u64(0), Vec::new());
        for _ in 0..(cells as usize).clamp(TRIED[0], TRIED[1]) {
            let aside =
                (reaches.iter()).map(|&(axis, reach)| axis * random.random_range(-reach..reach));
            let step = centre + aside.sum::<BinaryStep>();
            found.push((step, self.at(step, false).0));
        }
        found.shared_sort_by(|a, b| b.1.total_cmp(&a.1));
        found.iter().take(CLIMBED).map(|own| own.0).collect()
    }
}
