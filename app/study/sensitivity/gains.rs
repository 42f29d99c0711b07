//! How much of a signal the preparation of the data would have left, in each SFT and at each frequency.

use std::ops::Range;

use crate::astro::Detector;
use crate::engine::list::SftSequence;
use crate::parallel::*;

/// Bins that share a value of the running median.
const STRIDE: usize = 8;

pub struct Gains {
    /// By frequency, then SFT: how much more than its weight says the whitening has magnified it.
    /// Empty if the noise is assumed.
    whitening: Vec<Vec<f32>>,
    /// For each kept bin, a bit for each detector in which it has been replaced.
    cleaned: Vec<u8>,
}

impl Gains {
    /// `plain` is the same data, divided by their mean noise alone.
    pub fn new(
        sequence: &SftSequence,
        plain: Option<&SftSequence>,
        cleaned: &[(Detector, Range<i64>)],
    ) -> Self {
        let (data, kept) = (sequence.data, sequence.data.kept);
        let row = |row: usize| {
            let bin = (row * STRIDE + STRIDE / 2).min(kept.count - 1);
            let gain = |(at, own): (usize, &crate::engine::list::OrderedSft)| {
                let power = plain.map_or(0.0, |plain| plain.bins(at)[bin].norm_sqr());
                match power.is_normal() {
                    true => (sequence.bins(at)[bin].norm_sqr() / power).sqrt() / own.weight as f32,
                    false => 1.0,
                }
            };
            sequence.sfts.iter().enumerate().map(gain).collect()
        };
        let rows = plain.map_or(0, |_| kept.count.div_ceil(STRIDE));
        let mut masks = vec![0; kept.count];
        for (detector, bins) in cleaned {
            let bit = data
                .detectors
                .iter()
                .position(|own| own == detector)
                .map_or(0, |at| 1 << at);
            for bin in bins.start.max(kept.first)..bins.end.min(kept.indices().end) {
                masks[(bin - kept.first) as usize] |= bit;
            }
        }
        Self {
            whitening: (0..rows).into_par_iter().map(row).collect(),
            cleaned: masks,
        }
    }

    /// In the `at`-th SFT, for a wave at `position` in bins. It is 0 where cleaning would have removed it.
    #[inline]
    pub fn at(&self, sequence: &SftSequence, at: usize, position: f64) -> f32 {
        let bin = (position + 0.5 - sequence.data.kept.first as f64) as usize;
        match self.cleaned.get(bin) {
            Some(mask) if mask >> sequence.sfts[at].stream.detector & 1 == 1 => 0.0,
            _ => self.whitening.get(bin / STRIDE).map_or(1.0, |row| row[at]),
        }
    }
}
