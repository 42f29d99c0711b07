//! A sliding median without branches. Each SIMD lane follows its own series.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

/// The number of series that are worked on at once.
pub const LANES: usize = 16;

/// One value of each series.
pub type Lanes = [f32; LANES];

/// The median of every `window` consecutive values. An even window takes the mean of its middle
/// pair. No value may be NaN.
pub fn sliding_median(values: &[Lanes], window: usize) -> Vec<Lanes> {
    let mut medians = vec![[0.0; LANES]; values.len() + 1 - window];
    dispatch!(Level::new(), simd => slide(simd, values, window, &mut medians));
    medians
}

#[inline(always)]
fn slide<S: Simd>(simd: S, values: &[Lanes], window: usize, medians: &mut [Lanes]) {
    let infinity = f32x16::splat(simd, f32::INFINITY);
    let mut sorted = vec![infinity; window + 1];
    for (count, value) in values[..window - 1].iter().enumerate() {
        replace(
            simd,
            &mut sorted[..count + 2],
            infinity,
            f32x16::from_slice(simd, value),
        );
    }
    let mut leaving = infinity;
    for (span, median) in values.windows(window).zip(medians) {
        replace(
            simd,
            &mut sorted,
            leaving,
            f32x16::from_slice(simd, &span[window - 1]),
        );
        leaving = f32x16::from_slice(simd, &span[0]);
        ((sorted[(window - 1) / 2] + sorted[window / 2]) * 0.5).store_slice(median);
    }
}

/// Takes `leaving` out of `sorted` and puts `entering` in. The last place stays infinite.
#[inline(always)]
fn replace<S: Simd>(simd: S, sorted: &mut [f32x16<S>], leaving: f32x16<S>, entering: f32x16<S>) {
    let mut below = f32x16::splat(simd, f32::NEG_INFINITY);
    let mut here = sorted[0];
    for place in 1..sorted.len() {
        let above = sorted[place];
        let remaining = here.simd_lt(leaving).select(here, above);
        sorted[place - 1] = entering.max(below).min(remaining);
        (below, here) = (remaining, above);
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
        for window in [3, 4, 50, 101, 150] {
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
