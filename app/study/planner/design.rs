//! Chooses segments and spacings for the most depth in a given time, by rough models of both.
//!
//! The models only rank set-ups. What is reported of the chosen one is measured.
//! Mismatch is by the coherent and semicoherent phase metrics (Prix 2007, PRD 75, 023004; Pletsch 2010,
//! PRD 82, 042002). The costs, and the loss far from a template, are empirical.

use std::f64::consts::{PI, TAU};

use super::segments::SegmentList;
use crate::astro::SkyPosition;
use crate::bank::{OrbitGrid, OrbitSpacing, OrbitSpec, SftTimes};
use crate::engine::list::{OrderedSft, SftSequence};
use crate::engine::stage::subbands::PIECE;
use crate::formats::rounded;
use crate::signal::{sky_offset, tangents, unit_offset};
use crate::stats::distributions::{loudest_in_noise, noncentral_chi2_tail, solve};

/// Seconds on an H100 for a resampled sample, a bin of a row, and a term of a sum. The CPU engine's
/// stand in much the same ratios.
const SAMPLE_SECONDS: f64 = 7e-11;
const BIN_SECONDS: f64 = 1.4e-11;
const TERM_SECONDS: f64 = 1.6e-13;
/// The host's seconds for each SFT and sky point, on any device, and a GPU's least for a sky point.
const SFT_SECONDS: f64 = 8e-8;
const FOCUS_SECONDS: f64 = 3e-4;
/// The widest step in frequency, in bins of a segment. A wider one would need longer transforms.
const WIDEST_STEP: f64 = 0.85;
/// Steps by the metric. Finer ones gain nothing, and past the widest the models mean nothing.
const STEPS: [f64; 2] = [0.25, 8.0];
/// The templates for which the threshold is computed; it hardly depends on them.
const TEMPLATES: f64 = 1e10;
/// Directions over which the sky's metric is averaged.
const DIRECTIONS: u32 = 32;

/// The ranges to search, at the middle of the data.
#[derive(Debug, Clone, Copy)]
pub struct Ranges {
    /// `None` for the whole sky.
    pub sky: Option<SkyPosition>,
    /// Of the frequency and two spin-downs: the lowest value and the width.
    pub spins: [[f64; 2]; 3],
    pub orbit: Option<OrbitSpec>,
}

/// A grid's steps. Each is 0 if its range is not searched.
#[derive(Debug, Clone, Copy, Default)]
pub struct Spacings {
    /// In frequency and the two coarse spin-downs.
    pub coarse: [f64; 3],
    /// Fine points per coarse step in the spin-downs.
    pub refinement: [f64; 2],
    /// In radians.
    pub sky: f64,
    pub orbits: Option<OrbitGrid>,
}

impl Spacings {
    /// About how many templates cover `ranges`.
    pub fn templates(&self, ranges: &Ranges) -> f64 {
        let counts =
            (ranges.spins.iter().zip(self.coarse)).map(|([_, width], step)| count(*width, step));
        self.targets() * counts.chain(self.refinement).product::<f64>()
    }

    /// Pairs of a sky point and an orbit.
    fn targets(&self) -> f64 {
        let sky_points = match self.sky > 0.0 {
            true => 4.0 * PI / (self.sky * self.sky),
            false => 1.0,
        };
        sky_points * self.orbits.map_or(1.0, |orbits| orbits.size())
    }
}

fn count(width: f64, step: f64) -> f64 {
    if step > 0.0 { 1.0 + width / step } else { 1.0 }
}

/// One way to cut the data, with what the models need of it.
pub struct Layout {
    pub segments: SegmentList,
    ranges: Ranges,
    sfts: f64,
    streams: f64,
    span: f64,
    /// The longest segment.
    length: f64,
    /// The length by the metric of a unit of: frequency, the two coarse spin-downs, the two fine ones, the sky.
    lengths: [f64; 6],
    orbits: Option<OrbitSpacing>,
    /// The squared signal-to-noise ratio that is found, per SFT.
    needed: f64,
}

/// A set-up, as the models see it.
#[derive(Clone, Copy)]
pub struct Design<'a> {
    pub layout: &'a Layout,
    pub spacings: Spacings,
    pub seconds: f64,
    /// The logarithm of the depth, up to a constant.
    merit: f64,
}

impl Layout {
    pub fn new(sequence: &SftSequence, segments: SegmentList, ranges: Ranges) -> Self {
        let metrics = sequence.metrics(segments.clone());
        let metric = &metrics.metric;
        let searched = (0..3).filter(|&order| ranges.spins[order][1] > 0.0);
        let spins = metric.orthonormal(&Vec::from_iter(searched.map(unit_offset)));
        let on_sky = (0..DIRECTIONS).flat_map(|at| {
            let delta = (f64::from(2 * at + 1) / f64::from(DIRECTIONS) - 1.0).asin();
            tangents(SkyPosition::new(TAU * 0.618_034 * f64::from(at), delta))
        });
        let lengths = on_sky.map(|to| metric.length(metric.orthogonal(sky_offset(to), &spins)));
        let squares = lengths.map(|length| length.powi(2));
        let sky = (squares.sum::<f64>() / f64::from(DIRECTIONS)).sqrt() * ranges.highest();
        let fine = metric.heights(&[0, 1, 2].map(unit_offset));
        let coarse = metrics.residual.heights(&[1, 2].map(unit_offset));
        let count = metrics.segments.len();
        let sfts: usize = metrics.segments.iter().map(ExactSizeIterator::len).sum();
        let threshold = loudest_in_noise(TEMPLATES, count) * count as f64;
        let is_found = |power| noncentral_chi2_tail(threshold, 4.0 * count as f64, power) > 0.7;
        Self {
            orbits: (ranges.orbit)
                .map(|orbit| orbit_spacing(&orbit, sequence, &segments, ranges.highest())),
            segments,
            ranges,
            sfts: sfts as f64,
            streams: (count * sequence.data.detectors.len()) as f64,
            span: sequence.sfts[sequence.sfts.len() - 1].time - sequence.sfts[0].time,
            length: metrics.length,
            lengths: [fine[0], coarse[0], coarse[1], fine[1], fine[2], sky]
                .map(|length| length.max(1e-30)),
            needed: solve(0.0, threshold, is_found) / sfts as f64,
        }
    }

    /// The best set-up that takes at most `seconds`, or else the quickest.
    pub fn within(&self, seconds: f64, calibration: Calibration) -> Design<'_> {
        let at_price = |log: f64| self.best_at(log.exp(), calibration);
        at_price(solve(-9.0, 2.0, |log| at_price(log).seconds <= seconds) + 1e-9)
    }

    /// The set-up with the most merit, less `price` times the logarithm of its time.
    fn best_at(&self, price: f64, calibration: Calibration) -> Design<'_> {
        let worth = |steps: [f64; 7]| {
            let design = self.design(steps, calibration);
            design.merit - price * design.seconds.ln()
        };
        let (mut steps, mut best) = ([1f64; 7], worth([1.0; 7]));
        let axes = 6 + usize::from(self.orbits.is_some());
        for stride in [2.0, 1.4, 1.15, 1.05, 1.02] {
            for axis in (0..axes).cycle().take(3 * axes) {
                for factor in [stride, 1.0 / stride] {
                    let mut tried = steps;
                    tried[axis] = (steps[axis] * factor).clamp(STEPS[0], STEPS[1]);
                    let value = worth(tried);
                    if value > best {
                        (steps, best) = (tried, value);
                    }
                }
            }
        }
        self.design(steps, calibration)
    }

    /// The set-up with these steps by the metric, in the order of `lengths` and then between orbits.
    fn design(&self, steps: [f64; 7], calibration: Calibration) -> Design<'_> {
        let [frequency, f1, f2, fine_f1, fine_f2, sky] =
            std::array::from_fn(|at| steps[at] / self.lengths[at]);
        let [_, width_1, width_2] = self.ranges.spins.map(|[_, width]| width);
        let coarse = [
            frequency.min(WIDEST_STEP / self.length),
            f1.min(width_1),
            f2.min(width_2),
        ];
        let is_directed = self.ranges.sky.is_some();
        let spacings = Spacings {
            coarse,
            refinement: [coarse[1] / fine_f1, coarse[2] / fine_f2].map(|ratio| ratio.max(1.0)),
            sky: if is_directed { 0.0 } else { sky.min(1.0) },
            orbits: self.orbits.as_ref().map(|own| own.grid(steps[6])),
        };
        // The mean metric mismatch along one axis of a rectangular grid is a twelfth of the step squared.
        let loss = |step: f64, at: usize| (step * self.lengths[at]).powi(2) / 12.0;
        let [gamma_1, gamma_2] = spacings.refinement;
        // Each segment's shift is rounded to a bin, which loses as much again as the step in frequency.
        let rounding = if gamma_1 * gamma_2 > 1.0 { 2.0 } else { 1.0 };
        let orbits = self.orbits.as_ref().zip(spacings.orbits);
        let orbital = orbits.map_or(0.0, |(own, grid)| own.mean_mismatch(&grid));
        let coherent =
            rounding * loss(coarse[0], 0) + loss(coarse[1], 1) + loss(coarse[2], 2) + orbital;
        let summed =
            loss(coarse[1] / gamma_1, 3) + loss(coarse[2] / gamma_2, 4) + loss(spacings.sky, 5);
        // A template that is far off still matches in some of the segments.
        let kept =
            (1.0 + coherent + 0.3 * coherent * coherent).recip() / (1.0 + 2.4 * summed).sqrt();
        Design {
            layout: self,
            spacings,
            seconds: self.seconds(&spacings, calibration),
            merit: 0.5 * (kept / self.needed).ln(),
        }
    }

    /// The orbits that a search with these spacings asks for.
    pub fn orbit(&self, spacings: &Spacings) -> Option<OrbitSpec> {
        let worst = self.orbits.as_ref()?.worst_mismatch(&spacings.orbits?);
        let mut orbit = self.ranges.orbit?;
        orbit.mismatch = rounded(1.01 * worst.max(0.01), 3);
        Some(orbit)
    }

    /// The time of the sweep.
    pub fn seconds(&self, spacings: &Spacings, calibration: Calibration) -> f64 {
        let ([step, f1, f2], [gamma_1, gamma_2]) = (spacings.coarse, spacings.refinement);
        let [band, width_1, width_2] = self.ranges.spins.map(|[_, width]| width);
        let segments = self.segments.len() as f64;
        let coarse = count(width_1, f1) * count(width_2, f2);
        let extra = 0.5 * self.span * (f1 + self.span * f2) / step;
        let rows = segments * (1.1 * (band / step + extra) + 0.7 * PIECE as f64);
        let terms = segments * count(band, step) * gamma_1 * gamma_2;
        let drift =
            self.span * (self.ranges.spins[1][0].abs().max(width_1) + self.span * width_2 / 8.0);
        let doppler =
            2.2e-4 + (spacings.orbits).map_or(0.0, |own| 2.0 * own.fastest().doppler_range());
        let samples = self.streams
            * (1.8 * (band + drift + doppler * self.ranges.highest() + 0.01) / step)
                .max(PIECE as f64);
        let foci = 1.0 + (width_1 + 0.5 * self.span * width_2) * self.length / step / PIECE as f64;
        let device =
            foci * samples * SAMPLE_SECONDS + coarse * (rows * BIN_SECONDS + terms * TERM_SECONDS);
        let host = foci * (self.sfts * SFT_SECONDS + FOCUS_SECONDS);
        spacings.targets() * calibration.correction * (calibration.device * device).hypot(host)
    }
}

fn orbit_spacing(
    orbit: &OrbitSpec,
    sequence: &SftSequence,
    list: &SegmentList,
    frequency: f64,
) -> OrbitSpacing {
    let (data, sfts) = (sequence.data, &sequence.sfts);
    let start = |own: &OrderedSft| (data.detectors[own.stream.detector], own.sft.start);
    let segments = (list.iter()).map(|own| Vec::from_iter(sfts[own.clone()].iter().map(start)));
    let [first, last] = [list[0].start, list[list.len() - 1].end - 1].map(|at| sfts[at].sft.start);
    let times = SftTimes {
        segments: &Vec::from_iter(segments),
        duration: data.sft_duration,
        middle: first.after(0.5 * (last.since(first) + data.sft_duration)),
    };
    OrbitSpacing::new(orbit, times, frequency)
}

/// How a device compares with the models.
#[derive(Debug, Clone, Copy)]
pub struct Calibration {
    /// The expected ratio of times for its kind of device.
    pub device: f64,
    /// Measured over expected time.
    pub correction: f64,
}

impl Ranges {
    pub fn highest(&self) -> f64 {
        self.spins[0][0] + self.spins[0][1]
    }
}

/// The deepest of the designs that fit in `seconds`, or else the quickest.
pub fn best(layouts: &[Layout], seconds: f64, calibration: Calibration) -> Option<Design<'_>> {
    let rank = |design: &Design| match design.seconds <= seconds {
        true => (1, design.merit),
        false => (0, -design.seconds),
    };
    let designs = layouts.iter().map(|own| own.within(seconds, calibration));
    designs.max_by(|a, b| {
        let (a, b) = (rank(a), rank(b));
        a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
    })
}
