//! A sliding median made of minima and maxima alone. Each SIMD lane follows its own series.
//!
//! Neighbouring windows share most of their values. Those of a group of windows are sorted once;
//! the group is then halved again and again, and each half sorts in the further values that its
//! windows share. The fewer values are still to come, the fewer ranks can reach the middle, and
//! only those are kept up to date.

use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, i32x16};

/// The number of series that are worked on at once.
pub const LANES: usize = 16;

/// One value of each series.
pub type Lanes = [f32; LANES];

/// The median of every `window` consecutive values. An even window takes the mean of its middle
/// pair. No value may be NaN or negative: they are ordered by their bits, because WebAssembly's
/// minimum of floats is several times slower than that of integers.
pub fn sliding_median(values: &[Lanes], window: usize) -> Vec<Lanes> {
    let mut medians = vec![[0.0; LANES]; values.len() + 1 - window];
    dispatch!(Level::new(), simd => slide(simd, values, window, &mut medians));
    medians
}

#[inline(always)]
fn slide<S: Simd>(simd: S, values: &[Lanes], window: usize, medians: &mut [Lanes]) {
    let top = window.min(medians.len()).ilog2() as usize;
    let (group, last_group) = (1 << top, medians.len() - (1 << top));
    // Level n sorts what 2ⁿ windows share. Place 0 stays below every value.
    let mut empty = vec![i32x16::splat(simd, i32::MAX); window / 2 + 2];
    empty[0] = i32x16::splat(simd, i32::MIN);
    let mut levels = vec![empty.clone(); top + 1];
    for first in (0..last_group).step_by(group).chain([last_group]) {
        levels[top].copy_from_slice(&empty);
        sort_in(
            simd,
            &mut levels[top],
            &values[first + group - 1..first + window],
            0,
            window,
        );
        for offset in 0..group {
            let start = first + offset;
            for level in (0..top.min(offset.trailing_zeros() as usize + 1)).rev() {
                let half = 1 << level;
                let further = match offset & half {
                    0 => &values[start + half - 1..][..half],
                    _ => &values[start + window - half..][..half],
                };
                let known = window + 1 - 2 * half;
                let live = live_places(known, window).start() - 1..empty.len();
                let (lower, upper) = levels.split_at_mut(level + 1);
                lower[level][live.clone()].copy_from_slice(&upper[0][live]);
                sort_in(simd, &mut lower[level], further, known, window);
            }
            let low: f32x16<S> = levels[0][window.div_ceil(2)].bitcast();
            let high: f32x16<S> = levels[0][window / 2 + 1].bitcast();
            ((low + high) * 0.5).store_slice(&mut medians[start]);
        }
    }
}

/// The places, counted from 1 among `known` sorted values, that can still end up in the middle.
#[inline(always)]
fn live_places(known: usize, window: usize) -> RangeInclusive<usize> {
    known.saturating_sub(window / 2).max(1)..=known.min(window / 2 + 1)
}

#[inline(always)]
fn sort_in<S: Simd>(
    simd: S,
    sorted: &mut [i32x16<S>],
    values: &[Lanes],
    known: usize,
    window: usize,
) {
    let bits = |value: &Lanes| -> i32x16<S> { f32x16::from_slice(simd, value).bitcast() };
    // Two values to a pass take half the loads and stores.
    let (pairs, odd) = values.as_chunks::<2>();
    for ([first, second], known) in pairs.iter().zip((known + 2..).step_by(2)) {
        let (first, second) = (bits(first), bits(second));
        let (low, high) = (first.min(second), first.max(second));
        let live = live_places(known, window);
        let (mut below, mut second_below) = (
            sorted[live.start() - 1],
            sorted[live.start().saturating_sub(2)],
        );
        for place in &mut sorted[live] {
            let merged = low.max(below).min(high.max(second_below)).min(*place);
            (*place, below, second_below) = (merged, *place, below);
        }
    }
    if let [value] = odd {
        let (value, live) = (bits(value), live_places(known + values.len(), window));
        let mut below = sorted[live.start() - 1];
        for place in &mut sorted[live] {
            (*place, below) = (value.max(below).min(*place), *place);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn equals_sorting_each_window() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        // The first lanes have few distinct values, so that ties are common.
        let values: Vec<Lanes> = (0..150)
            .map(|_| std::array::from_fn(|lane| random.random_range(0..1 << lane) as f32))
            .collect();
        for window in [3, 4, 5, 32, 50, 63, 64, 101, 149, 150] {
            let medians = sliding_median(&values, window);
            assert_eq!(medians.len(), 151 - window);
            for (span, median) in values.windows(window).zip(medians) {
                for lane in 0..LANES {
                    let mut sorted: Vec<f32> = span.iter().map(|value| value[lane]).collect();
                    sorted.sort_by(f32::total_cmp);
                    assert_eq!(
                        median[lane],
                        (sorted[(window - 1) / 2] + sorted[window / 2]) / 2.0
                    );
                }
            }
        }
    }
}
