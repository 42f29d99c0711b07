//! Interpolates a time series at even steps of barycentric time. The twin of `shaders/resample.wgsl`.

use std::f32::consts::{FRAC_1_PI, PI};

use fearless_simd::{f32x8, f32x16, prelude::*};
use rustfft::num_complex::Complex32;

use super::turns::{complex_sum, sin_pi, turn};
use crate::engine::stage::phase::{CYCLES_PER_UNIT, cycles_of};
use crate::engine::stage::resampling::Knot;

/// Complex samples in a vector.
const TAPS: usize = 8;
/// Outputs whose phases are worked out together.
const RUN: usize = 256;
/// Closer than this to a stored sample, LALSuite takes that sample alone.
const ON_SAMPLE: f32 = 2e-4;
/// An offset at which the other taps vanish in the rounding.
const NO_OFFSET: f32 = 1e-12;

/// Eight taps of the kernel.
struct TapGroup {
    /// From the nearest sample.
    first: isize,
    distances: [f32; TAPS],
    /// The Hamming window with the alternating sign of the sinc function.
    window: [f32; TAPS],
}

/// A windowed sinc kernel, without its central tap.
pub struct Interpolator {
    /// Above and below the centre.
    groups: Vec<[TapGroup; 2]>,
}

impl Interpolator {
    pub fn new(terms: usize) -> Self {
        let group = |first: isize| {
            let distances = std::array::from_fn(|lane| (first + lane as isize) as f32);
            let window = distances.map(|distance: f32| {
                let hamming = 0.54 + 0.46 * (PI * distance / terms as f32).cos();
                let sign = if distance % 2.0 == 0.0 { 1.0 } else { -1.0 };
                if distance.abs() <= terms as f32 {
                    sign * hamming
                } else {
                    0.0
                }
            });
            TapGroup {
                first,
                distances,
                window,
            }
        };
        let skips = (0..terms as isize).step_by(TAPS);
        Self {
            groups: Vec::from_iter(skips.map(|skip| [skip + 1, -skip - TAPS as isize].map(group))),
        }
    }

    /// Writes the samples that `knots` own, weighted by the patterns a and b, into zeroed outputs.
    #[inline(always)]
    pub fn resample<S: Simd>(
        &self,
        simd: S,
        knots: &[Knot],
        series: &[Complex32],
        [a, b]: [&mut [Complex32]; 2],
    ) {
        let (mut nearest, mut offsets, mut factors) =
            ([0u32; RUN], [0f32; RUN], [Complex32::ZERO; RUN]);
        let mut sums = [Complex32::ZERO; RUN];
        for knot in knots {
            for first in (0..knot.count).step_by(RUN) {
                let count = RUN.min((knot.count - first) as usize);
                for lane in 0..count {
                    (nearest[lane], offsets[lane], factors[lane]) =
                        locate(knot, first + lane as u32);
                }
                for lane in 0..count {
                    sums[lane] = series[nearest[lane] as usize] / offsets[lane];
                }
                for [above, below] in &self.groups {
                    for lane in 0..count {
                        let (centre, offset) = (nearest[lane] as usize, offsets[lane]);
                        let taps = above.weighted(simd, series, centre, offset)
                            + below.weighted(simd, series, centre, offset);
                        sums[lane] += complex_sum(taps);
                    }
                }
                let slot = (knot.first + first) as usize;
                let (a, b) = (&mut a[slot..][..count], &mut b[slot..][..count]);
                for lane in 0..count {
                    let value = sums[lane] * factors[lane];
                    (a[lane], b[lane]) = (value * knot.a, value * knot.b);
                }
            }
        }
    }
}

impl TapGroup {
    #[inline(always)]
    fn weighted<S: Simd>(
        &self,
        simd: S,
        series: &[Complex32],
        nearest: usize,
        offset: f32,
    ) -> f32x16<S> {
        let first = nearest.wrapping_add_signed(self.first);
        let samples = f32x16::from_slice(simd, bytemuck::cast_slice(&series[first..first + TAPS]));
        let distances = f32x8::splat(simd, offset) - f32x8::from_slice(simd, &self.distances);
        let weights = f32x8::from_slice(simd, &self.window) / distances;
        let (low, high) = weights.interleave(weights);
        low.combine(high) * samples
    }
}

/// The stored sample nearest to an output, the offset from it, and the factor for the sum of taps.
#[inline(always)]
fn locate(knot: &Knot, index: u32) -> (u32, f32, Complex32) {
    const UNIT: f32 = CYCLES_PER_UNIT as f32;
    // Adding this leaves a small rounded number in the low bits, which vectorises where a cast does not.
    const ROUNDER: f32 = 12_582_912.0;
    let k = index as i32 as f32;
    let fraction = knot
        .offset
        .wrapping_add(index.wrapping_mul(knot.step_fraction)) as f32
        * UNIT;
    let whole_steps = (knot.offset as f32 * UNIT + k * knot.step - fraction + ROUNDER)
        .to_bits()
        .wrapping_sub(ROUNDER.to_bits());
    let offset = match fraction - 0.5 {
        offset if offset.abs() < ON_SAMPLE => NO_OFFSET,
        offset => offset,
    };
    let envelope = sin_pi(offset) * FRAC_1_PI;
    let cycles = cycles_of(knot.phase.wrapping_add(index.wrapping_mul(knot.rate)))
        + k * k * (knot.curve + k * knot.twist);
    (
        knot.nearest.wrapping_add(whole_steps),
        offset,
        turn(cycles) * envelope,
    )
}
