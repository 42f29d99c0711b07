//! A binary's ascent. Its orbit can make up for an error in the spins or the position, so the host moves them all
//! together, and carries several peaks from stage to stage.

use std::f64::consts::{PI, TAU};

use nalgebra::Vector3;

use super::climb::LEAST_EXCESS;
use super::particles::Particles;
use super::region::Region;
use super::series::Series;
use super::slope::{LEAST_GAIN, Slope};
use super::stages::{BEAM, INDEPENDENT, RIVAL, SAME_PEAK};
use crate::bank::OrbitGrid;
use crate::engine::list::SftSequence;
use crate::signal::{Metric, OrbitStep, SegmentMetrics, Template};
use crate::sort::SharedSort;
use crate::study::orbit_metric::{self, BinaryStep};

/// How far a source lies from its candidate by the metric, as standard deviations: in frequency, where the amplitudes
/// and the orbit can make up for a shift, in the spin-downs and the position, and at least in the orbit.
const DEVIATIONS: [f64; 3] = [1.8, 1.2, 1.0];
/// How far beyond the search's ranges a fit may end, by its metric.
const MARGIN: f64 = 2.0;
/// The most times that the data are demodulated again at the best peak.
const ROUNDS: usize = 6;

/// A region that is centred on a peak, and the sum of 2F there.
type Top = (Region, f64);

/// What a search's orbits mean for its follow-up.
pub struct Orbits {
    /// About how far a fit may move in each coordinate; 0 for one that is fixed.
    pub scales: OrbitStep,
    pub position: Vector3<f64>,
    /// The sides of the searched region, and of a cell of its grid.
    widths: OrbitStep,
    cell: OrbitStep,
    count: f64,
    /// For the fastest orbit at 1 Hz: with the search's segments, and coherent.
    metrics: [Metric<12>; 2],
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
            sky_radius: 0.0,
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

    /// Where a source may lie around a candidate at the centre of `slope`: nearby, or in its cell of the grid.
    fn particles(&self, slope: &Slope) -> Particles {
        let sides = Vec::from_iter(self.in_scales(self.cell));
        let mut deviations = vec![DEVIATIONS[1]; slope.axes.len()];
        deviations[0] = DEVIATIONS[0];
        for ((deviation, height), side) in
            (deviations.iter_mut().rev().zip(slope.heights.iter().rev())).zip(sides.iter().rev())
        {
            *deviation = (0.4 * side * height).max(DEVIATIONS[2]);
        }
        Particles::new(slope, &deviations)
    }

    /// The highest peaks of `stage`, best first: near the `candidate`, and above the other `starts`.
    /// `series_at` gives the data, and `particles` are those of the last stage.
    pub fn peaks<'s>(
        &self,
        (candidate, starts): (Region, &[Region]),
        particles: &mut Option<Particles>,
        stage: &SegmentMetrics,
        series_at: &dyn Fn(Template) -> Series<'s>,
    ) -> Vec<Top> {
        let slope_at = |region: Region| Slope::new(region, &series_at(region.centre), stage);
        let top = |slope: &Slope, start| {
            let (step, sum) = slope.climb(start);
            (slope.region.moved_by(step), sum)
        };
        let (here, noise) = (slope_at(candidate), 4.0 * stage.segments.len() as f64);
        let mut found = vec![top(&here, BinaryStep::zeros())];
        found.extend(
            starts
                .iter()
                .map(|&own| top(&slope_at(own), BinaryStep::zeros())),
        );
        let excess = (found.iter()).fold(LEAST_EXCESS, |most, own| most.max(own.1 - noise));
        let particles = particles.get_or_insert_with(|| self.particles(&here));
        found.extend(
            (particles.advance(&here, excess, noise).into_iter()).map(|step| top(&here, step)),
        );
        found.shared_sort_by(|a, b| b.1.total_cmp(&a.1));
        let (least, mut kept) = (
            found[0].1.min(noise + RIVAL * (found[0].1 - noise)),
            vec![found[0]],
        );
        for own in found.into_iter().filter(|own| own.1 >= least) {
            let is_apart =
                |other: &Top| here.metric.length(other.0.step_to(&own.0.centre)) > SAME_PEAK;
            if kept.len() < BEAM && kept.iter().all(is_apart) {
                kept.push(own);
            }
        }
        // The phase is not quite linear in the orbit, so the data must confirm each move.
        let mut best = (candidate, here.at(BinaryStep::zeros(), false).0);
        for _ in 0..ROUNDS {
            if kept[0].1 < best.1 + 2.0 * LEAST_GAIN {
                break;
            }
            let there = slope_at(kept[0].0);
            let sum = there.at(BinaryStep::zeros(), false).0;
            if sum > best.1 {
                best = (there.region, sum);
            }
            kept[0] = top(&there, BinaryStep::zeros());
            kept.shared_sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        kept[0] = best;
        kept
    }
}
