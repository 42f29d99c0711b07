//! The best of a search's own fine templates, from the rows of a time series. The twin of `shaders/rank.wgsl`.

use fearless_simd::{Level, dispatch};

use super::CpuSeries;
use crate::engine::baseband::tasks::Cell;
use crate::engine::baseband::{FineGrid, Loudest};
use crate::engine::scoring::{Record, Scorer};
use crate::stats::MAX_DETECTORS;

/// A value for all detectors together, and one for each alone.
type Channels = [f32; 1 + MAX_DETECTORS];

impl CpuSeries<'_> {
    /// Each patch has its cells and its drifts.
    pub fn rank<'p>(
        &mut self,
        grid: &FineGrid,
        scorer: &Scorer,
        patches: impl Iterator<Item = (Vec<Cell>, &'p [[f32; 2]])>,
    ) -> (usize, Loudest) {
        let (shared, mut best, mut number) = (self.shared, (0, Loudest::NONE), 0);
        for (cells, drifts) in patches {
            for cell in &cells {
                let rows = Rows {
                    values: self.rows(&shared.layouts[0], cell),
                    channels: cell.channels as usize,
                    length: shared.length,
                };
                let own = dispatch!(Level::new(), _simd => rows.best(grid, scorer, drifts, best.1));
                if own.key() > best.1.key() {
                    best = (number, own);
                }
                number += 1;
            }
        }
        best
    }
}

/// By segment, then channel.
struct Rows<'a> {
    values: &'a [f32],
    channels: usize,
    length: usize,
}

impl Rows<'_> {
    /// Each segment's row.
    #[inline(always)]
    fn channel(&self, channel: usize) -> impl Iterator<Item = &[f32]> {
        let segments = self.values.chunks_exact(self.channels * self.length);
        segments.map(move |rows| &rows[channel * self.length..])
    }

    /// The best template here, or `best` if none beats it.
    #[inline(always)]
    fn best(
        &self,
        grid: &FineGrid,
        scorer: &Scorer,
        drifts: &[[f32; 2]],
        mut best: Loudest,
    ) -> Loudest {
        let (mut joint, mut shifts) = (vec![0.0; grid.bins], Vec::new());
        // No statistic falls with the sum or rises with a detector's own, and no term exceeds the sum.
        let bound = |sum: f32| {
            let alone = std::array::from_fn(|channel| if channel == 0 { sum } else { 0.0 });
            key(scorer, alone, alone, u32::MAX)
        };
        for fine in 0..grid.refinement.iter().product() {
            shifts.clear();
            shifts.extend(drifts.iter().map(|&drift| grid.shift(fine, drift)));
            joint.fill(0.0);
            for (row, &shift) in self.channel(0).zip(&shifts) {
                (joint.iter_mut().zip(&row[shift..])).for_each(|(sum, two_f)| *sum += two_f);
            }
            let highest = joint
                .iter()
                .fold(0, |most, sum: &f32| sum.to_bits().max(most));
            if bound(f32::from_bits(highest)) <= best.key() {
                continue;
            }
            for (bin, &sum) in joint.iter().enumerate() {
                if bound(sum) > best.key() {
                    let own @ [value, two_f] = self.score(scorer, &shifts, bin);
                    if own > best.key() {
                        let (point, bin) = (fine as f32, bin as f32);
                        best = Loudest {
                            value,
                            two_f,
                            point,
                            bin,
                        };
                    }
                }
            }
        }
        best
    }

    #[inline(always)]
    fn score(&self, scorer: &Scorer, shifts: &[usize], bin: usize) -> [f32; 2] {
        let (mut sums, mut peaks, mut count) = (Channels::default(), Channels::default(), 0);
        for channel in 0..self.channels {
            for (row, shift) in self.channel(channel).zip(shifts) {
                let two_f = row[shift + bin];
                sums[channel] += two_f;
                peaks[channel] = peaks[channel].max(two_f);
                count += u32::from(channel == 0 && two_f > scorer.count_threshold);
            }
        }
        key(scorer, sums, peaks, count)
    }
}

/// The first statistic and the mean 2F, from each channel's sum and largest term.
#[inline(always)]
fn key(
    scorer: &Scorer,
    [sum, sums @ ..]: Channels,
    [peak, peaks @ ..]: Channels,
    number_count: u32,
) -> [f32; 2] {
    let record = Record {
        two_f: sum * scorer.segment_share,
        number_count,
        bayes_factors: scorer.bayes_factors(sum, peak, sums, peaks),
        ..Record::default()
    };
    let value = scorer
        .ranked()
        .next()
        .map_or(0.0, |statistic| record.key(statistic)[0]);
    [value, record.two_f]
}
