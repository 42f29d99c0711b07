//! Demodulates rows with narrow bins. Many of them fall between the same two bins of an SFT, where the sum over the
//! kernel's taps is one polynomial.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use rustfft::num_complex::Complex32;

use super::turns::turn;
use crate::astro::Spin;
use crate::data::Data;
use crate::engine::stage::dirichlet::tap_polynomials;
use crate::engine::stage::phase::Slope;
use crate::engine::stage::view::SftView;

const LANES: usize = 16;
/// Bins of a row whose amplitudes stay in the first-level cache.
pub const CHUNK: usize = 512;
/// Coefficients of the kernel's polynomial between two bins of an SFT.
const POWERS: usize = 10;

/// Fa and Fb in each bin, by real and imaginary part. A vector may start at the last bin.
pub type Amplitudes = [[f32; CHUNK + LANES]; 4];

/// The Dirichlet kernel for one grid.
pub struct Kernel<'a> {
    data: &'a Data,
    /// Hz between the bins of a row.
    step: f64,
    /// By tap, its weight as a polynomial of u, for a signal u above the middle between two bins.
    taps: Vec<[f32; LANES]>,
}

impl<'a> Kernel<'a> {
    pub fn new(data: &'a Data, terms: usize, step: f64) -> Self {
        let in_u = |own: [f32; POWERS]| {
            std::array::from_fn(|power| own.get(power).map_or(0.0, |it| it * (1 << power) as f32))
        };
        let taps = tap_polynomials(terms).into_iter().map(in_u).collect();
        Self { data, step, taps }
    }

    /// Adds `row` bins of consecutive SFTs, whose own bins are `bins`. No value depends on where `row` starts.
    #[inline(always)]
    pub fn add<S: Simd>(
        &self,
        simd: S,
        bins: &[Complex32],
        sfts: &[SftView],
        spin: Spin,
        row: Range<usize>,
        amplitudes: &mut Amplitudes,
    ) {
        let lanes = f32x16::from_fn(simd, |lane| lane as f32);
        let [mut cosines, mut sines] = [[0.0; CHUNK + LANES]; 2];
        for (seen, bins) in sfts.iter().zip(bins.chunks_exact(self.data.kept.count)) {
            let (cycles, slope) = (-spin.cycles(seen.time), Slope::new(-self.step * seen.time));
            let phase = (cycles - cycles.round_ties_even()) as f32;
            for (index, (cos, sin)) in cosines[..row.len()].iter_mut().zip(&mut sines).enumerate() {
                let factor = turn(phase + slope.cycles_after((row.start + index) as i32));
                (*cos, *sin) = (factor.re, factor.im);
            }
            let origin = seen.bin_position(spin, self.data.sft_duration);
            let step = self.step * self.data.sft_duration * (1.0 + seen.doppler);
            let first_above = |bin: f64| ((bin - origin) / step).ceil() as usize;
            // Rounding may put the row's first bin on either side of a border.
            let mut below = (origin + row.start as f64 * step).floor() - 1.0;
            let mut first = first_above(below);
            while first < row.end {
                let next = first_above(below + 1.0);
                let shared = first.max(row.start)..next.min(row.end);
                if !shared.is_empty() {
                    let [re, im] = self.polynomial(simd, bins, below as i64);
                    let offset = (origin + first as f64 * step - below - 0.5) as f32;
                    for bin in shared.clone().step_by(LANES) {
                        let u = (lanes + (bin - first) as f32).mul_add(step as f32, offset);
                        let (re, im) = (value_at(simd, &re, u), value_at(simd, &im, u));
                        let at = bin - row.start..bin - row.start + LANES;
                        let cos = f32x16::from_slice(simd, &cosines[at.clone()]);
                        let sin = f32x16::from_slice(simd, &sines[at.clone()]);
                        let (inside, zero) = (
                            lanes.simd_lt((shared.end - bin) as f32),
                            f32x16::splat(simd, 0.0),
                        );
                        let parts = [
                            inside.select(re.mul_sub(cos, im * sin), zero),
                            inside.select(re.mul_add(sin, im * cos), zero),
                        ];
                        for (index, sums) in amplitudes.iter_mut().enumerate() {
                            let sum = f32x16::from_slice(simd, &sums[at.clone()]);
                            (parts[index % 2].mul_add(seen.antenna[index / 2], sum))
                                .store_slice(&mut sums[at.clone()]);
                        }
                    }
                }
                (below, first) = (below + 1.0, next);
            }
        }
    }

    /// The real and imaginary coefficients of the sum over taps, for signals between an SFT's bin `below` and the next.
    #[inline(always)]
    fn polynomial<S: Simd>(&self, simd: S, bins: &[Complex32], below: i64) -> [[f32; LANES]; 2] {
        let first = below + 1 - self.taps.len() as i64 / 2 - self.data.kept.first;
        let bins = bins.iter().skip(first.max(0) as usize);
        let [mut re, mut im] = [f32x16::splat(simd, 0.0); 2];
        for (bin, series) in bins.zip(self.taps.iter().skip((-first).max(0) as usize)) {
            let series = f32x16::from_slice(simd, series);
            (re, im) = (series.mul_add(bin.re, re), series.mul_add(bin.im, im));
        }
        // The kernel's sign alternates with the bin.
        let sign = if below % 2 == 0 { 1.0 } else { -1.0 };
        [(re * sign).to_array(), (im * sign).to_array()]
    }
}

/// Even and odd powers are summed apart, which halves the chain of dependent operations.
#[inline(always)]
fn value_at<S: Simd>(simd: S, series: &[f32; LANES], u: f32x16<S>) -> f32x16<S> {
    let square = u * u;
    let mut even = f32x16::splat(simd, series[POWERS - 2]);
    let mut odd = f32x16::splat(simd, series[POWERS - 1]);
    for pair in series[..POWERS - 2].rchunks_exact(2) {
        (even, odd) = (even.mul_add(square, pair[0]), odd.mul_add(square, pair[1]));
    }
    odd.mul_add(u, even)
}
