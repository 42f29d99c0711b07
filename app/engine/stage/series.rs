//! Each detector's SFTs as one heterodyned time series per segment.

use std::f64::consts::TAU;
use std::sync::{Arc, OnceLock};

use rustfft::Fft;
use rustfft::num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize};

use crate::bank::ROUNDING;
use crate::data::{BinRange, Data, Stream};
use crate::fft::fft_planner;

/// How the kept band becomes evenly spaced samples.
#[derive(Serialize, Deserialize)]
pub struct Sampling {
    /// Samples per SFT.
    pub per_sft: usize,
    /// Seconds between samples.
    pub step: f64,
    /// The frequency that the heterodyne moves to zero, in Hz.
    pub frequency: f64,
    heterodyne_bin: i64,
    /// Zeros that stand for a gap, however long: all that an interpolation can reach.
    padding: usize,
    kept: BinRange,
    sft_duration: f64,
    #[serde(skip)]
    inverse: OnceLock<Arc<dyn Fft<f32>>>,
}

/// Where one stream's SFTs lie in its series.
#[derive(Serialize, Deserialize)]
pub struct SeriesLayout {
    /// Each SFT's start, in seconds after the first one's.
    pub offsets: Vec<f64>,
    /// Each SFT's first sample, counted as if the gaps were stored.
    pub starts: Vec<i64>,
    /// Each SFT's first sample in the stored series.
    pub slots: Vec<usize>,
    /// Samples from the first SFT's start to the last one's end.
    pub span: i64,
    /// Length of the stored series.
    pub stored: usize,
}

impl SeriesLayout {
    pub fn bytes(&self) -> usize {
        self.stored * size_of::<Complex32>()
    }
}

impl Sampling {
    /// Pads the band so that it ends inside the flat part of a kernel of half-width `terms`.
    pub fn new(data: &Data, terms: usize) -> Self {
        let (first, count) = (data.kept.first as f64, data.kept.count as f64);
        let margin = 2.0 * count / (2 * terms + 1) as f64;
        let low = ((first - margin) * (1.0 + ROUNDING)).floor() as i64;
        let high = ((first + count + margin) * (1.0 - ROUNDING)).ceil() as i64;
        let per_sft = (high - low + 1) as usize;
        let heterodyne_bin = low + per_sft.div_ceil(2) as i64 - 1;
        Self {
            per_sft,
            step: data.sft_duration / per_sft as f64,
            frequency: heterodyne_bin as f64 / data.sft_duration,
            heterodyne_bin,
            padding: terms.next_multiple_of(8) + 4,
            kept: data.kept,
            sft_duration: data.sft_duration,
            inverse: OnceLock::new(),
        }
    }

    pub fn layout(&self, stream: &Stream) -> SeriesLayout {
        let first = stream.sfts[0].start;
        let offsets = Vec::from_iter(stream.sfts.iter().map(|sft| sft.start.since(first)));
        let starts = Vec::from_iter(offsets.iter().map(|time| (time / self.step).round() as i64));
        let mut slots = vec![self.padding];
        for pair in starts.windows(2) {
            let advance = (pair[1] - pair[0]).min((self.per_sft + self.padding) as i64);
            slots.push(slots[slots.len() - 1] + advance as usize);
        }
        let duration = offsets[offsets.len() - 1] + self.sft_duration;
        SeriesLayout {
            span: (duration / self.step).round() as i64,
            stored: slots[slots.len() - 1] + self.per_sft + self.padding,
            offsets,
            starts,
            slots,
        }
    }

    /// The stored series of a stream's `bins`. Where SFTs overlap, the later one wins.
    pub fn synthesise(&self, bins: &[Complex32], layout: &SeriesLayout) -> Vec<Complex32> {
        let inverse = (self.inverse).get_or_init(|| fft_planner().plan_fft_inverse(self.per_sft));
        let mut series = bytemuck::zeroed_vec(layout.stored);
        let length = self.per_sft as i64;
        let mut scratch = vec![Complex32::ZERO; inverse.get_inplace_scratch_len()];
        let below = (self.heterodyne_bin - self.kept.first) as usize;
        for (index, bins) in bins.chunks_exact(self.kept.count).enumerate() {
            let start = layout.starts[index];
            // Rounding to a whole sample moved the SFT by this share of its duration.
            let delay = (start as f64 * self.step - layout.offsets[index]) / self.sft_duration;
            let heterodyne =
                (self.heterodyne_bin % length * (start % length)) as f64 / length as f64;
            let cycles = self.kept.first as f64 * delay - heterodyne.fract();

            let samples = &mut series[layout.slots[index]..][..self.per_sft];
            samples[bins.len()..].fill(Complex32::ZERO);
            ramp(bins, cycles, delay, self.sft_duration.recip(), samples);
            samples.rotate_left(below);
            inverse.process_with_scratch(samples, &mut scratch);
            samples[(layout.span - start).min(length) as usize..].fill(Complex32::ZERO);
        }
        series
    }
}

/// Multiplies bin k by `scale` exp(2πi (`cycles` + k `slope`)).
fn ramp(bins: &[Complex32], cycles: f64, slope: f64, scale: f64, out: &mut [Complex32]) {
    const RUN: usize = 16;
    let narrow = |value: Complex64| Complex32::new(value.re as f32, value.im as f32);
    let step = Complex64::cis(TAU * slope);
    let mut stride = Complex64::ONE;
    let within: [Complex32; RUN] = std::array::from_fn(|_| {
        let power = narrow(stride);
        stride *= step;
        power
    });
    let mut factor = Complex64::from_polar(scale, TAU * cycles);
    for (bins, out) in bins.chunks(RUN).zip(out.chunks_mut(RUN)) {
        let first = narrow(factor);
        for ((out, bin), power) in out.iter_mut().zip(bins).zip(&within) {
            *out = bin * (first * power);
        }
        factor *= stride;
    }
}
