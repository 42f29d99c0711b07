//! From sums of 2F to the ranked statistics.

use std::f32::consts::{LN_2, LOG10_E};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::data::Data;
use crate::stats::{LoudestSegment, MAX_DETECTORS, Peak, Ranking, Recalculated, Score, Statistic};

/// Stands for infinity, which shaders need not support.
pub const UNREACHABLE: f32 = 1e30;
/// The statistics in the order in which the kernels number them.
const STATISTICS: [Statistic; 5] = [
    Statistic::TwoF,
    Statistic::NumberCount,
    Statistic::Bsgl,
    Statistic::BsglTl,
    Statistic::BtsglTl,
];

fn number_of(statistic: Statistic) -> u32 {
    STATISTICS
        .iter()
        .take_while(|&&known| known != statistic)
        .count() as u32
}

type PerDetector<T> = [T; MAX_DETECTORS];

/// A statistic and the value that breaks its ties.
pub type Key = [f32; 2];

/// The constants of the statistics.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Scorer {
    pub detector_shares: PerDetector<f32>,
    pub line_weights: PerDetector<f32>,
    pub statistics: [u32; 4],
    pub segment_share: f32,
    pub count_threshold: f32,
    pub gaussian_weight: f32,
    pub transient_weight: f32,
    pub exact_sum: u32,
    pub lists: u32,
    pub bands: u32,
    padding: u32,
}

/// The worst entry of each toplist of one sub-band. A template that ties with it is still reported.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable, Serialize, Deserialize)]
pub struct Floor {
    pub keys: [Key; 3],
    pub first_bin: u32,
    padding: u32,
}

impl Floor {
    /// The floor of toplists that are not full yet.
    pub fn open(first_bin: usize) -> Self {
        Self {
            keys: [[-UNREACHABLE; 2]; 3],
            first_bin: first_bin as u32,
            padding: 0,
        }
    }

    pub fn is_open(&self) -> bool {
        self.keys[0][0] == -UNREACHABLE
    }

    pub fn raise(&mut self, list: usize, key: Key) {
        if key > self.keys[list] {
            self.keys[list] = key;
        }
    }

    /// The index of the sub-band that holds `bin`.
    pub fn band_of(floors: &[Self], bin: usize) -> usize {
        floors.partition_point(|floor| floor.first_bin as usize <= bin) - 1
    }
}

/// A scored template, as the engines report it.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
pub struct Record {
    pub detector_two_f: PerDetector<f32>,
    pub detector_peaks: PerDetector<f32>,
    pub detector_peak_segments: PerDetector<u32>,
    pub loudest_detector_two_f: PerDetector<f32>,
    pub bayes_factors: [f32; 3],
    pub two_f: f32,
    pub peak: f32,
    pub peak_segment: u32,
    pub loudest_segment: u32,
    pub number_count: u32,
    /// Index into the batch's spins.
    pub entry: u32,
    pub fine: u32,
    pub bin: u32,
    pub padding: u32,
}

impl Record {
    #[inline(always)]
    pub fn key(&self, statistic: Statistic) -> Key {
        match statistic {
            Statistic::TwoF => [self.two_f, self.number_count as f32],
            Statistic::NumberCount => [self.number_count as f32, self.two_f],
            Statistic::Bsgl => [self.bayes_factors[0], self.two_f],
            Statistic::BsglTl => [self.bayes_factors[1], self.two_f],
            Statistic::BtsglTl => [self.bayes_factors[2], self.two_f],
        }
    }

    pub fn score(&self) -> Score {
        let [log10_bsgl, log10_bsgltl, log10_btsgltl] = self.bayes_factors;
        Score {
            number_count: self.number_count,
            two_f: self.two_f,
            detector_two_f: self.detector_two_f,
            peak: Peak {
                two_f: self.peak,
                segment: self.peak_segment,
            },
            detector_peaks: std::array::from_fn(|detector| Peak {
                two_f: self.detector_peaks[detector],
                segment: self.detector_peak_segments[detector],
            }),
            log10_bsgl,
            log10_bsgltl,
            log10_btsgltl,
        }
    }

    pub fn recalculated(&self) -> Recalculated {
        let loudest = LoudestSegment {
            segment: self.loudest_segment,
            two_f: self.peak,
            detector_two_f: self.loudest_detector_two_f,
        };
        Recalculated {
            score: self.score(),
            loudest,
        }
    }
}

impl Scorer {
    pub fn new(ranking: &Ranking, data: &Data) -> Self {
        let segments = data.segments.len() as f64;
        let mut scorer = Self {
            line_weights: [-UNREACHABLE; MAX_DETECTORS],
            segment_share: segments.recip() as f32,
            count_threshold: ranking.count_threshold.unwrap_or(f32::MAX),
            lists: ranking.statistics.len() as u32,
            ..Self::zeroed()
        };
        for (slot, &statistic) in scorer.statistics.iter_mut().zip(&ranking.statistics) {
            *slot = number_of(statistic);
        }
        for (detector, share) in scorer.detector_shares.iter_mut().enumerate() {
            let own = data.streams().filter(|stream| stream.detector == detector);
            *share = 1.0 / own.count().max(1) as f32;
        }
        if let Some(prior) = &ranking.lines {
            let total = prior.odds.iter().sum::<f64>().ln_1p();
            scorer.gaussian_weight = (prior.transition_scale - total) as f32;
            scorer.transient_weight =
                (prior.transition_scale * (segments - 1.0) / segments - segments.ln()) as f32;
            scorer.exact_sum = prior.exact_sum.into();
            for (weight, odds) in scorer.line_weights.iter_mut().zip(&prior.odds) {
                *weight = ((odds.ln() - total) as f32).max(-UNREACHABLE);
            }
        }
        scorer
    }

    /// The same constants, for one toplist of `statistic`.
    pub fn ranking_by(mut self, statistic: Statistic) -> Self {
        (self.lists, self.statistics[0]) = (1, number_of(statistic));
        self
    }

    #[inline(always)]
    pub fn ranked(&self) -> impl Iterator<Item = Statistic> {
        self.statistics[..self.lists as usize]
            .iter()
            .map(|&number| STATISTICS[number as usize])
    }

    /// Whether the screen adds up threshold crossings instead of 2F.
    pub fn screens_by_count(&self) -> bool {
        self.ranked().eq([Statistic::NumberCount]) && self.count_threshold < f32::MAX
    }

    /// log10 of B_S/GL (Keitel et al. 2014, PRD 89, 064023, eqs. 36 and 55), and of B_S/GLtL and
    /// B_tS/GLtL (Keitel 2016, PRD 93, 084024).
    #[inline(always)]
    pub fn bayes_factors(
        &self,
        sum: f32,
        peak: f32,
        sums: PerDetector<f32>,
        peaks: PerDetector<f32>,
    ) -> [f32; 3] {
        let larger = |a: f32, b: f32| if a > b { a } else { b };
        let mut lines = [0.0; MAX_DETECTORS];
        let (mut noise, mut any_line) = (self.gaussian_weight, -UNREACHABLE);
        for detector in 0..MAX_DETECTORS {
            lines[detector] = 0.5 * sums[detector] + self.line_weights[detector];
            let transient =
                0.5 * peaks[detector] + self.transient_weight + self.line_weights[detector];
            noise = larger(noise, lines[detector]);
            any_line = larger(any_line, larger(lines[detector], transient));
        }
        if self.exact_sum != 0 {
            let share = |weight: f32| (weight - noise).exp();
            noise += (share(self.gaussian_weight) + lines.into_iter().map(share).sum::<f32>()).ln();
        }
        let any_noise = larger(self.gaussian_weight, any_line - LN_2);
        [
            (0.5 * sum - noise) * LOG10_E,
            (0.5 * sum - any_noise) * LOG10_E,
            (0.5 * peak + self.transient_weight - any_noise) * LOG10_E,
        ]
    }

    #[inline(always)]
    pub fn reaches(&self, record: &Record, floor: &Floor) -> bool {
        self.ranked()
            .zip(&floor.keys)
            .any(|(statistic, key)| record.key(statistic) >= *key)
    }
}
