//! Interpolates a time series at even steps of barycentric time. The twin of `shaders/resample.wgsl`.

use std::f32::consts::PI;

use fearless_simd::{f32x16, prelude::*};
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

/// Eight taps of the kernel, each given twice: for the real and the imaginary part.
struct TapGroup {
    /// From the nearest sample.
    first: isize,
    distances: [f32; 2 * TAPS],
    /// The Hamming window with the alternating sign of the sinc function.
    window: [f32; 2 * TAPS],
}

/// A windowed sinc kernel, without its central tap.
pub struct Interpolator {
    groups: Vec<TapGroup>,
}

impl Interpolator {
    pub fn new(terms: usize) -> Self {
        let group = |first: isize| {
            let distances = std::array::from_fn(|lane| (first + lane as isize / 2) as f32);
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
        let firsts = (0..terms as isize)
            .step_by(TAPS)
            .flat_map(|skip| [skip + 1, -skip - TAPS as isize]);
        Self {
            groups: firsts.map(group).collect(),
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
        for knot in knots {
            for first in (0..knot.count).step_by(RUN) {
                let count = RUN.min((knot.count - first) as usize);
                for lane in 0..count {
                    (nearest[lane], offsets[lane], factors[lane]) =
                        locate(knot, first + lane as u32);
                }
                let slot = (knot.first + first) as usize;
                for (lane, (a, b)) in a[slot..][..count]
                    .iter_mut()
                    .zip(&mut b[slot..])
                    .enumerate()
                {
                    let value = self.taps(simd, series, nearest[lane] as usize, offsets[lane])
                        * factors[lane];
                    (*a, *b) = (value * knot.a, value * knot.b);
                }
            }
        }
    }

    #[inline(always)]
    fn taps<S: Simd>(
        &self,
        simd: S,
        series: &[Complex32],
        nearest: usize,
        offset: f32,
    ) -> Complex32 {
        if offset.abs() < ON_SAMPLE {
            return series[nearest];
        }
        let mut sum = f32x16::splat(simd, 0.0);
        for group in &self.groups {
            let samples = &series[nearest.wrapping_add_signed(group.first)..][..TAPS];
            let distances =
                f32x16::splat(simd, offset) - f32x16::from_slice(simd, &group.distances);
            let weights = f32x16::from_slice(simd, &group.window) / distances;
            sum += weights * f32x16::from_slice(simd, bytemuck::cast_slice(samples));
        }
        complex_sum(sum) + series[nearest] * offset.recip()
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
    let offset = fraction - 0.5;
    let envelope = if offset.abs() < ON_SAMPLE {
        1.0
    } else {
        sin_pi(offset) / PI
    };
    let cycles = cycles_of(knot.phase.wrapping_add(index.wrapping_mul(knot.rate)))
        + k * k * (knot.curve + k * knot.twist);
    (
        knot.nearest.wrapping_add(whole_steps),
        offset,
        turn(cycles) * envelope,
    )
}
