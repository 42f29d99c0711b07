//! From the toplists' floors back to bounds that a single sum over the segments can test.
//!
//! A Bayes factor is at most what it would be with fewer hypotheses of noise. Usually Gaussian noise
//! alone is kept, and the bound needs only the joint 2F. Where lines outweigh it, that bound is too
//! loose, and a mean of the line hypotheses is kept instead.

use std::f32::consts::{LN_2, LOG10_E};
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::scoring::{Floor, Key, Scorer, UNREACHABLE};
use crate::stats::{MAX_DETECTORS, Statistic};

/// Template bins that share a [`Bar`].
pub const STRETCH: usize = 256;
/// One for each [`Bound`].
pub const MOST_SCREENS: usize = 3;
/// Makes nearly all differences of 2F positive. The others are raised to zero.
const OFFSET: f32 = 8.0;
/// The largest 2F is at most this plus all segments' excess over it. Noise seldom has two above it.
const KNEE: f32 = 14.0;
/// A joint bar is loose if a sum of noise is this few standard deviations under it, or a peak's is under this 2F.
const LOOSE_DEVIATIONS: f32 = 3.5;
const LOOSE_PEAK: f32 = 24.0;
/// What the loudest segment of a template on a toplist typically adds to a detector's sum.
const PEAK_EXCESS: f32 = 15.0;

/// A template can reach a floor only if its summands add up to `sum`, or one of them reaches `peak`.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Bar {
    pub sum: f32,
    pub peak: f32,
}

/// What a screen adds up: max(`gain` 2F − `knee`, 0) − Σ `shares` 2F_X + `offset`, or 0 if that is more.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Summand {
    pub shares: [f32; MAX_DETECTORS],
    pub gain: f32,
    pub knee: f32,
    /// Zero if the summand is the joint 2F itself.
    pub offset: f32,
    padding: u32,
}

impl Summand {
    pub fn reads_detectors(&self) -> bool {
        self.offset != 0.0
    }
}

/// A template that passes none of a batch's screens cannot reach a floor.
pub struct Screen {
    pub summand: Summand,
    /// For each stretch of the rows: `sum` for its templates, `peak` for all that read it.
    pub bars: Vec<Bar>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bound {
    /// Any statistic, against Gaussian noise.
    Joint,
    /// The sum of 2F against the lines.
    SumOverLines,
    /// The largest 2F against the lines.
    PeakOverLines,
}

/// The screens for the templates of `bins`, whose rows go `reach` further.
pub fn screens(scorer: &Scorer, floors: &[Floor], bins: Range<usize>, reach: usize) -> Vec<Screen> {
    let bounds = Bounds::new(scorer);
    let band_at = |bin: usize| Floor::band_of(floors, bin.clamp(bins.start, bins.end - 1));
    // Any choice is exact, so one sub-band may choose for all.
    let chosen: Vec<Bound> = (scorer.ranked().zip(floors[band_at(bins.end)].keys))
        .map(|(statistic, key)| bounds.choose(statistic, key))
        .collect();
    let screen = |bound: Bound| {
        let lowest = |first: usize, end: usize| {
            let bands = floors[band_at(first)..=band_at(end - 1)].iter();
            (bands.flat_map(|floor| scorer.ranked().zip(floor.keys).zip(&chosen)))
                .filter(|&(_, &own)| own == bound)
                .map(|((statistic, key), _)| bounds.bar(bound, statistic, key))
                .fold([UNREACHABLE; 2], |[sum, peak], bar| {
                    [sum.min(bar.sum), peak.min(bar.peak)]
                })
        };
        let bar = |first: usize| Bar {
            sum: lowest(first, first + STRETCH)[0],
            peak: lowest(first.saturating_sub(reach), first + STRETCH)[1],
        };
        Screen {
            summand: bounds.summand(bound),
            bars: ((bins.start..bins.end + reach).step_by(STRETCH).map(bar)).collect(),
        }
    };
    [Bound::Joint, Bound::SumOverLines, Bound::PeakOverLines]
        .into_iter()
        .filter(|bound| chosen.contains(bound))
        .map(screen)
        .collect()
}

/// Whether the line hypotheses often outweigh Gaussian noise in that very noise.
pub fn lines_lead(scorer: &Scorer) -> bool {
    Bounds::new(scorer).lines_lead
}

/// The standard deviation of a sum of 2F in Gaussian noise.
pub fn sum_deviation(segments: f32) -> f32 {
    (8.0 * segments).sqrt()
}

struct Bounds<'a> {
    scorer: &'a Scorer,
    segments: f32,
    /// Covers the rounding of a sum in single precision and of the steps from it to a statistic.
    slack: f32,
    /// Equal among the detectors whose lines can lead, and one in all.
    shares: [f32; MAX_DETECTORS],
    /// The mean of the lines' prior weights, by those shares.
    line_weight: f32,
    lines_lead: bool,
    /// The lines' part in the bound of the largest 2F. Gaussian noise has the rest.
    part_in_peaks: f32,
}

impl<'a> Bounds<'a> {
    fn new(scorer: &'a Scorer) -> Self {
        let segments = scorer.segment_share.recip();
        // The mean and spread of ln of each line's weight, in Gaussian noise.
        let usual: [f32; MAX_DETECTORS] = std::array::from_fn(|detector| {
            2.0 / scorer.detector_shares[detector] + scorer.line_weights[detector]
        });
        let spread = (2.0 * segments).sqrt();
        let highest = usual.into_iter().fold(-UNREACHABLE, f32::max);
        let can_lead = usual.map(|own| f32::from(u8::from(own >= highest - spread)));
        let shares = can_lead.map(|own| own / can_lead.iter().sum::<f32>());
        let mean = |values: [f32; MAX_DETECTORS]| -> f32 {
            (shares.iter().zip(values))
                .map(|(share, value)| share * value)
                .sum()
        };
        // With this part the bound lets the least of Gaussian noise through, as the largest 2F has an exponential tail.
        let lead = mean(usual) + PEAK_EXCESS / 2.0 - LN_2 - scorer.gaussian_weight;
        let part_in_peaks = (lead / (2.0 * segments * mean(shares))).clamp(0.0, 1.0);
        Self {
            scorer,
            part_in_peaks,
            segments,
            slack: 1e-5 + segments * f32::EPSILON,
            shares,
            line_weight: mean(scorer.line_weights),
            lines_lead: scorer.gaussian_weight < highest + 2.0 * spread,
        }
    }

    /// The lines cost every detector's rows, so they are left out while the joint bar is tight.
    fn choose(&self, statistic: Statistic, key: Key) -> Bound {
        let joint = self.bar(Bound::Joint, statistic, key);
        let loose_sum = 4.0 * self.segments + LOOSE_DEVIATIONS * sum_deviation(self.segments);
        match statistic {
            _ if !self.lines_lead || key[0] == -UNREACHABLE => Bound::Joint,
            Statistic::Bsgl | Statistic::BsglTl if joint.sum < loose_sum => Bound::SumOverLines,
            Statistic::BtsglTl if joint.peak < LOOSE_PEAK => Bound::PeakOverLines,
            _ => Bound::Joint,
        }
    }

    /// A difference of large values errs by a share of those, so each is rounded outwards by itself.
    fn summand(&self, bound: Bound) -> Summand {
        let over_lines = |knee, part: f32| Summand {
            shares: self.shares.map(|share| part * share * (1.0 - self.slack)),
            gain: 1.0 + self.slack,
            knee,
            offset: OFFSET,
            padding: 0,
        };
        match bound {
            Bound::Joint => Summand::zeroed(),
            Bound::SumOverLines => over_lines(0.0, 1.0),
            Bound::PeakOverLines => over_lines(KNEE, self.part_in_peaks),
        }
    }

    fn bar(&self, bound: Bound, statistic: Statistic, [value, tie_breaker]: Key) -> Bar {
        let (scorer, segments) = (self.scorer, self.segments);
        let (noise, offsets) = match (bound, statistic) {
            (Bound::Joint, _) => (scorer.gaussian_weight, 0.0),
            (_, Statistic::Bsgl) => (self.line_weight, OFFSET * segments),
            (Bound::SumOverLines, _) => (self.line_weight - LN_2, OFFSET * segments),
            (Bound::PeakOverLines, _) => {
                let lines = self.part_in_peaks * (self.line_weight - LN_2);
                let gaussian = (1.0 - self.part_in_peaks) * scorer.gaussian_weight;
                (lines + gaussian, OFFSET * segments)
            }
        };
        let weights = noise.abs() + scorer.transient_weight.abs() + offsets;
        let lowered = |bar: f32| (bar - self.slack * (bar.abs() + 2.0 * weights)).max(0.0);
        let of_sum = |bar: f32| Bar {
            sum: bar,
            peak: UNREACHABLE,
        };
        let signal = 2.0 * (value / LOG10_E + noise) + offsets;
        let peak = signal - 2.0 * scorer.transient_weight;
        match statistic {
            Statistic::TwoF => of_sum(lowered(value * segments)),
            Statistic::NumberCount if scorer.screens_by_count() => of_sum(value.max(0.0)),
            Statistic::NumberCount => of_sum(lowered(tie_breaker * segments)),
            Statistic::Bsgl | Statistic::BsglTl => of_sum(lowered(signal)),
            Statistic::BtsglTl if bound == Bound::PeakOverLines => of_sum(lowered(peak - KNEE)),
            Statistic::BtsglTl => Bar {
                sum: UNREACHABLE,
                peak: lowered(peak),
            },
        }
    }
}
