//! What the data themselves say of a band: its noise, its notches and its strong lines.

use std::ops::Range;

use crate::astro::Detector;
use crate::data::Data;
use crate::engine::list::SftSequence;

/// About so many of a detector's SFTs are looked at.
const SFTS: usize = 500;
/// A bin is a notch if it is zero in this share of them.
const ZERO_SHARE: f64 = 0.1;
/// It is a strong line if its mean power is this many times the noise's, and six standard deviations more.
const LINE_POWER: f64 = 3.0;
/// A band's noise is measured in at least so many bins, and at most in about as many.
const NOISE_BINS: usize = 32;

/// Runs of one detector's bins.
pub type Bins = Vec<(Detector, Range<i64>)>;

/// The bins that are zero, and those that hold strong lines.
pub fn notches_and_lines(data: &Data) -> [Bins; 2] {
    let (count, mut found) = (data.kept.count, [Vec::new(), Vec::new()]);
    for (index, &detector) in data.detectors.iter().enumerate() {
        let streams = || data.streams().filter(|stream| stream.detector == index);
        let all: usize = streams().map(|stream| stream.sfts.len()).sum();
        let sfts = streams().flat_map(|stream| stream.bins.chunks_exact(count));
        let (mut sums, mut taken) = (vec![[0f32; 2]; count], 0.0f64);
        for bins in sfts.step_by(all.div_ceil(SFTS).max(1)) {
            for ([zeros, power], bin) in sums.iter_mut().zip(bins) {
                *zeros += f32::from(u8::from(bin.norm_sqr() == 0.0));
                *power += bin.norm_sqr();
            }
            taken += 1.0;
        }
        let bounds = [ZERO_SHARE * taken, LINE_POWER * taken + 6.0 * taken.sqrt()];
        for (kind, runs) in found.iter_mut().enumerate() {
            let is_over = |sum: &[f32; 2]| f64::from(sum[kind]) > bounds[kind];
            let mut first = data.kept.first;
            for run in sums.chunk_by(|a, b| is_over(a) == is_over(b)) {
                let bins = first..first + run.len() as i64;
                first = bins.end;
                runs.extend(is_over(&run[0]).then_some((detector, bins)));
            }
        }
    }
    found
}

/// The harmonic mean of the noise in `band`, in 1/√Hz. `plain` has the same bins, all scaled alike, so that
/// they match the whitened ones on average where the noise is level.
pub fn noise_in(band: [f64; 2], white: &SftSequence, plain: Option<&SftSequence>) -> f64 {
    let (data, Some(plain)) = (white.data, plain) else {
        return white.noise();
    };
    let [low, high] =
        band.map(|edge| ((edge * data.sft_duration) as i64 - data.kept.first).max(0) as usize);
    let end = (high + NOISE_BINS / 2).min(data.kept.count);
    let bins = low.min(end).saturating_sub(NOISE_BINS / 2)..end;
    let (mut sum, mut count) = (0.0, 0.0);
    for at in (0..white.sfts.len()).step_by(white.sfts.len().div_ceil(SFTS) | 1) {
        for bin in bins.clone().step_by(bins.len().div_ceil(NOISE_BINS).max(1)) {
            let [white_power, plain_power] = [white, plain].map(|own| own.bins(at)[bin].norm_sqr());
            if plain_power.is_normal() {
                // Against its own weight, each SFT shows the spectrum's shape and not its level.
                sum += f64::from(white_power / plain_power);
                count += white.sfts[at].weight.powi(2);
            }
        }
    }
    white.noise() * if sum > 0.0 { (count / sum).sqrt() } else { 1.0 }
}
