//! Computes every statistic that is ranked or printed. The twin of `shaders/score.wgsl`.

use fearless_simd::{f32x16, prelude::*};

use super::rows::{BLOCK, Rows};
use crate::engine::scoring::{Record, Scorer};
use crate::stats::MAX_DETECTORS;

/// Sums and maxima over the segments for a block of templates, by channel.
pub struct Tally {
    sums: [[f32; BLOCK]; MAX_DETECTORS + 1],
    peaks: [[f32; BLOCK]; MAX_DETECTORS + 1],
    counts: [f32; BLOCK],
}

impl Tally {
    /// `starts` gives the block's first bin in each segment's rows.
    #[inline(always)]
    pub fn new<S: Simd>(
        simd: S,
        scorer: &Scorer,
        rows: &Rows,
        entry: usize,
        starts: impl Iterator<Item = usize> + Clone,
    ) -> Self {
        let mut tally = Self {
            sums: [[0.0; BLOCK]; MAX_DETECTORS + 1],
            peaks: [[0.0; BLOCK]; MAX_DETECTORS + 1],
            counts: [0.0; BLOCK],
        };
        let zero = f32x16::splat(simd, 0.0);
        for channel in 0..=rows.detectors {
            let [mut sums, mut peaks, mut counts] = [[zero; BLOCK / 16]; 3];
            for (row, start) in rows.of(entry, channel).zip(starts.clone()) {
                for (run, values) in row[start..][..BLOCK].chunks_exact(16).enumerate() {
                    let two_f = f32x16::from_slice(simd, values);
                    sums[run] += two_f;
                    peaks[run] = peaks[run].max(two_f);
                    if channel == 0 {
                        counts[run] += two_f
                            .simd_gt(scorer.count_threshold)
                            .select(zero + 1.0, zero);
                    }
                }
            }
            for run in 0..BLOCK / 16 {
                sums[run].store_slice(&mut tally.sums[channel][16 * run..][..16]);
                peaks[run].store_slice(&mut tally.peaks[channel][16 * run..][..16]);
                if channel == 0 {
                    counts[run].store_slice(&mut tally.counts[16 * run..][..16]);
                }
            }
        }
        tally
    }

    /// All of one template's record but its place and the places of its peaks.
    #[inline(always)]
    pub fn record(&self, scorer: &Scorer, lane: usize) -> Record {
        let (sum, peak) = (self.sums[0][lane], self.peaks[0][lane]);
        let sums = std::array::from_fn(|detector| self.sums[detector + 1][lane]);
        let detector_peaks = std::array::from_fn(|detector| self.peaks[detector + 1][lane]);
        Record {
            two_f: sum * scorer.segment_share,
            detector_two_f: std::array::from_fn(|detector| {
                sums[detector] * scorer.detector_shares[detector]
            }),
            peak,
            detector_peaks,
            bayes_factors: scorer.bayes_factors(sum, peak, sums, detector_peaks),
            number_count: self.counts[lane] as u32,
            ..Record::default()
        }
    }
}

/// Fills in which segments hold a record's peaks. `bins` gives its bin in each segment's rows.
pub fn locate_peaks(
    record: &mut Record,
    rows: &Rows,
    entry: usize,
    bins: impl Iterator<Item = usize> + Clone,
) {
    let values = |channel: usize| {
        rows.of(entry, channel)
            .zip(bins.clone())
            .map(|(row, bin)| row[bin])
    };
    let segments_with = |channel: usize, peak: f32| {
        (0u32..)
            .zip(values(channel))
            .filter(move |&(_, value)| value == peak)
            .map(|(segment, _)| segment)
    };
    let mut loudest = segments_with(0, record.peak);
    record.loudest_segment = loudest.next().unwrap_or(0);
    record.peak_segment = loudest.last().unwrap_or(record.loudest_segment);
    for detector in 0..rows.detectors {
        record.detector_peak_segments[detector] =
            segments_with(detector + 1, record.detector_peaks[detector])
                .last()
                .unwrap_or(0);
        record.loudest_detector_two_f[detector] = values(detector + 1)
            .nth(record.loudest_segment as usize)
            .unwrap_or(0.0);
    }
}
