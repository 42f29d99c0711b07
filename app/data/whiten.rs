//! Dividing SFTs by their noise.
//!
//! Strain squared underflows an `f32`, so powers are formed in `f64` and taken relative to each
//! SFT's mean. The result is then the same at any overall scale of the data.

use rustfft::num_complex::Complex32;

use super::BinRange;
use super::bins::{power, to_f32, to_f64};
use super::median::{LANES, Lanes, sliding_median};
use crate::SftProblem;

/// Whitened power beyond this would overflow the engines' sums of squares.
const MAX_CONTRAST: f64 = 1e24;

/// The whitening of one detector's SFTs.
#[derive(Debug, Clone, Copy)]
pub struct Whitening {
    pub kept: BinRange,
    pub window: usize,
    /// The mean power of a bin, if it is not to be estimated.
    pub assumed_power: Option<f64>,
}

/// The bins to read, so that each kept bin and the one before them has a full median window.
pub fn loaded_band(kept: BinRange, window: usize) -> BinRange {
    BinRange {
        first: kept.first.saturating_sub_unsigned(window as u64 / 2 + 1),
        count: kept.count.saturating_add(window | 1),
    }
}

impl Whitening {
    /// Turns the loaded band of up to [`LANES`] SFTs into their whitened kept band, and gives
    /// each one's noise power over that band and over `inner`, a part of it.
    ///
    /// `on_noise` gets each one's place, and its noise from the bin before the kept ones on, as a unit and its factors.
    pub fn apply(
        &self,
        raw: &[Complex32],
        white: &mut [Complex32],
        inner: BinRange,
        on_noise: &dyn Fn(usize, f64, &[f32]),
    ) -> Vec<Result<[f64; 2], SftProblem>> {
        let rows = Vec::from_iter(raw.chunks(loaded_band(self.kept, self.window).count));
        let scale = |row: &&[Complex32]| power_of_four(mean(row, |bin| power(&bin)));
        let scales = Vec::from_iter(rows.iter().map(scale));
        let medians = match self.assumed_power {
            None => sliding_median(&relative_powers(&rows, &scales), self.window),
            Some(_) => Vec::new(),
        };
        let skipped = (inner.first - self.kept.first) as usize;
        let whiten = |(lane, white): (usize, &mut [Complex32])| {
            let (kept, scale) = (&rows[lane][self.window / 2 + 1..], scales[lane]);
            if !scale.is_finite() {
                return Err(SftProblem::NotFinite);
            }
            if let Some(power) = self.assumed_power {
                return divide_by_assumed(kept, scale, power, white).map(|()| [power; 2]);
            }
            let medians: Vec<f32> = medians[..=white.len()].iter().map(|m| m[lane]).collect();
            let unit = scale / median_bias(self.window);
            divide_by_medians(kept, &medians, unit, white)?;
            on_noise(lane, unit, &medians);
            let bands = [&medians[..], &medians[skipped..=skipped + inner.count]];
            Ok(bands.map(|medians| unit * mean(medians, f64::from)))
        };
        let rows = white.chunks_mut(self.kept.count);
        rows.enumerate().map(whiten).collect()
    }
}

/// One near `value`. Dividing by it or its root is exact, so a bin's value does not depend on the band around it.
fn power_of_four(value: f64) -> f64 {
    match value.is_normal() {
        true => libm::ldexp(1.0, libm::ilogb(value) & !1),
        false => value,
    }
}

/// Several running sums, because a single one would keep the processor waiting.
fn mean<T: Copy>(items: &[T], value: impl Fn(T) -> f64) -> f64 {
    let (groups, rest) = items.as_chunks::<8>();
    let sums = groups.iter().fold([0.0; 8], |sums, group| {
        std::array::from_fn(|i| sums[i] + value(group[i]))
    });
    sums.into_iter()
        .chain(rest.iter().map(|&item| value(item)))
        .sum::<f64>()
        / items.len() as f64
}

fn relative_powers(rows: &[&[Complex32]], means: &[f64]) -> Vec<Lanes> {
    let mut powers = vec![[0.0; LANES]; rows[0].len()];
    for (lane, (row, mean)) in rows.iter().zip(means).enumerate() {
        if mean.is_normal() {
            let scale = mean.recip();
            for (powers, bin) in powers.iter_mut().zip(*row) {
                powers[lane] = (power(bin) * scale) as f32;
            }
        }
    }
    powers
}

/// The expected median of `window` exponentially distributed values of mean 1.
pub fn median_bias(window: usize) -> f64 {
    let odd = (window - 1) | 1;
    (odd / 2 + 1..=odd).map(|n| 1.0 / n as f64).sum()
}

fn divide_by_assumed(
    raw: &[Complex32],
    mean: f64,
    power: f64,
    white: &mut [Complex32],
) -> Result<(), SftProblem> {
    if mean > power * MAX_CONTRAST {
        return Err(SftProblem::TooLoud);
    }
    let factor = power.sqrt().recip();
    for (white, &raw) in white.iter_mut().zip(raw) {
        *white = to_f32(to_f64(raw) * factor);
    }
    Ok(())
}

/// The noise power of a bin is `unit` times its median. The first median is of the bin before.
fn divide_by_medians(
    raw: &[Complex32],
    medians: &[f32],
    unit: f64,
    white: &mut [Complex32],
) -> Result<(), SftProblem> {
    let least = MAX_CONTRAST.recip() as f32;
    if medians.iter().any(|&median| median < least) {
        return Err(SftProblem::NoNoise);
    }
    let factor = unit.sqrt().recip();
    for ((white, &raw), median) in white.iter_mut().zip(raw).zip(&medians[1..]) {
        *white = to_f32(to_f64(raw) * factor) * median.sqrt().recip();
    }
    Ok(())
}
