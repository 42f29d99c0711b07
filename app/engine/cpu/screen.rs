//! Finds the blocks of templates that may reach a toplist.
//! The twin of `shaders/screen.wgsl`. Sums of bytes exclude nearly all blocks, and sums in single precision decide.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::pack::{Layout, Packed};
use super::rows::{BLOCK, Rows};
use crate::engine::profile::{Step, work};
use crate::engine::screening::{Bar, STRETCH, Screen, Summand};
use crate::engine::stage::Stage;
use crate::engine::stage::shifts::Shifts;
use crate::parallel::*;

/// Stretches whose rows are packed together, and then stay in the second-level cache.
const STRETCHES_TOGETHER: usize = 8;

/// A block of templates within the rows in memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item {
    pub entry: usize,
    pub fine: usize,
    pub first_bin: usize,
}

/// The blocks that pass any screen, by entry and then stretch. The rows hold `bins` of the screens' own.
pub fn screen(
    stage: &Stage,
    rows: &mut Rows,
    bins: Range<usize>,
    shifts: &Shifts,
    screens: &[Screen],
) -> Vec<Vec<Item>> {
    let _timer = stage.meter.time(Step::Screening, || {
        let summed = screens.len() * rows.entries * stage.segments();
        work::screening(summed, bins.len(), shifts.fines.len())
    });
    let stretches = bins.len().div_ceil(STRETCH);
    let mut passed = vec![Vec::new(); rows.entries * stretches];
    let widest = STRETCHES_TOGETHER * STRETCH;
    let (fines, length) = (shifts.fines.len(), widest.min(bins.len()) + stage.reach);
    let layout = &Layout::new(fines, stage.segments(), length, |fine, segment| {
        shifts.at(fine, segment)
    });
    for Screen { summand, bars } in screens {
        rows.prepare(summand);
        let screen_part = |entry: usize, part: usize, passed: &mut [Vec<Item>]| {
            let first_bin = part * widest;
            let part = Part {
                stage,
                rows,
                summand,
                shifts,
                entry,
                bins: first_bin..bins.len().min(first_bin + widest),
                bars: &bars[(bins.start + first_bin) / STRETCH..],
            };
            dispatch!(Level::new(), simd => part.screen(simd, layout, passed));
        };
        (passed.par_chunks_mut(stretches).enumerate()).for_each(|(entry, own)| {
            let parts = own.par_chunks_mut(STRETCHES_TOGETHER).enumerate();
            parts.for_each(|(part, passed)| screen_part(entry, part, passed));
        });
    }
    passed
}

/// Some stretches of one entry.
struct Part<'a> {
    stage: &'a Stage<'a>,
    rows: &'a Rows,
    summand: &'a Summand,
    shifts: &'a Shifts,
    entry: usize,
    bins: Range<usize>,
    bars: &'a [Bar],
}

impl Part<'_> {
    /// Adds to each stretch's blocks.
    #[inline(always)]
    fn screen<S: Simd>(&self, simd: S, layout: &Layout, passed: &mut [Vec<Item>]) {
        let Stage { scorer, reach, .. } = self.stage;
        let threshold = scorer.screens_by_count().then_some(scorer.count_threshold);
        let rows =
            (self.rows.screened(self.entry, self.summand)).map(|row| &row[self.bins.start..]);
        let packed = Packed::new(simd, layout, rows, self.bins.len() + reach, threshold);
        for (stretch, (items, bar)) in passed.iter_mut().zip(self.bars).enumerate() {
            let (start, end) = (
                stretch * STRETCH,
                self.bins.len().min((stretch + 1) * STRETCH),
            );
            // The stretch's own bar is the lowest over all of its templates.
            let is_hot = packed.peak(simd, start..end + reach) >= bar.peak;
            let (is_first, width) = (items.is_empty(), Packed::width::<S>());
            for first in (start..end).step_by(width) {
                for fine in 0..self.shifts.fines.len() {
                    if !is_hot && !packed.may_reach(simd, fine, first, bar.sum) {
                        continue;
                    }
                    for block in (first..end.min(first + width)).step_by(BLOCK) {
                        let item = Item {
                            entry: self.entry,
                            fine,
                            first_bin: self.bins.start + block,
                        };
                        if self.reaches(simd, item, threshold, bar) {
                            items.push(item);
                        }
                    }
                }
            }
            if !is_first {
                items.sort_unstable();
                items.dedup();
            }
        }
    }

    /// With a `threshold`, the sum is a count of the values above it.
    #[inline(always)]
    fn reaches<S: Simd>(&self, simd: S, item: Item, threshold: Option<f32>, bar: &Bar) -> bool {
        let zero = f32x16::splat(simd, 0.0);
        let (mut sums, mut peak) = ([zero; BLOCK / 16], zero);
        let rows = self.rows.screened(item.entry, self.summand);
        for (row, shift) in rows.zip(self.shifts.of(item.fine)) {
            let block = &row[item.first_bin + shift..][..BLOCK];
            for (sum, run) in sums.iter_mut().zip(block.chunks_exact(16)) {
                let two_f = f32x16::from_slice(simd, run);
                peak = peak.max(two_f);
                *sum += match threshold {
                    Some(least) => two_f.simd_gt(least).select(zero + 1.0, zero),
                    None => two_f,
                };
            }
        }
        let sum = sums[0].max(sums[1]).max(sums[2].max(sums[3]));
        sum.reduce_max() >= bar.sum || peak.reduce_max() >= bar.peak
    }
}
