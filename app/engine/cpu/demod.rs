//! 2F by demodulation. The twin of `shaders/demod.wgsl`, with phases in `f64`.

use std::f32::consts::PI;
use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rustfft::num_complex::Complex32;

use super::polynomials::{Amplitudes, CHUNK, Kernel};
use super::turns::{complex_sum, sin_pi, turn};
use crate::astro::Spin;
use crate::data::Data;
use crate::engine::stage::Stage;
use crate::engine::stage::view::{Normalisation, SegmentView, SftView};

/// Bins of a row, or SFTs of a single bin, that are demodulated side by side.
const LANES: usize = 16;
/// With more SFT bins than this to a bin of a row, too few bins share a polynomial.
const WIDEST_BIN: f64 = 0.125;
/// Keeps the kernel's central term finite.
pub const LEAST_OFFSET: f32 = 1e-6;

/// Sixteen signals, each in some SFT.
struct Signals {
    /// The bin below each signal, from the first kept one.
    below: [f32; LANES],
    /// From that bin to the signal.
    offsets: [f32; LANES],
    /// The kernel's envelope times the phase factor.
    factors: [Complex32; LANES],
}

impl Signals {
    /// `signal` gives each lane's phase in cycles and its place in SFT bins.
    #[inline(always)]
    fn new(first_bin: i64, signal: impl Fn(usize) -> (f64, f64)) -> Self {
        let mut signals = Self {
            below: [0.0; LANES],
            offsets: [0.0; LANES],
            factors: [Complex32::ZERO; LANES],
        };
        for lane in 0..LANES {
            let (cycles, position) = signal(lane);
            let below = position.floor();
            let offset = ((position - below) as f32).clamp(LEAST_OFFSET, 1.0 - LEAST_OFFSET);
            // The kernel's sign alternates with the bin.
            let phase = 0.5 * below - cycles;
            let envelope = sin_pi(offset.min(1.0 - offset)) / PI;
            signals.below[lane] = (below - first_bin as f64) as f32;
            signals.offsets[lane] = offset;
            signals.factors[lane] = turn((phase - phase.floor()) as f32) * envelope;
        }
        signals
    }
}

/// Writes `bins` of every channel's row for one segment: the joint row to `joint`, the others to `own`.
pub fn rows(
    stage: &Stage,
    view: &SegmentView,
    segment: usize,
    spin: Spin,
    bins: Range<usize>,
    out: [&mut [f32]; 2],
) {
    let [joint, own] = out;
    let stride = joint.len();
    let data = &stage.data.segments[segment];
    let spin = spin.moved(data.centre.since(stage.grid.mid_time));
    own.fill(0.0);
    let streams = || data.streams.iter().zip(&view.sfts);
    if stage.is_recalculation {
        let [mut total_a, mut total_b] = [Complex32::ZERO; 2];
        for (stream, sfts) in streams() {
            let [fa, fb] = amplitudes(stage.data, stage.terms, &stream.bins, sfts, spin);
            (total_a, total_b) = (total_a + fa, total_b + fb);
            if let Some(norm) = view.norms.get(stream.detector + 1) {
                own[stream.detector * stride] = norm.two_f(fa, fb);
            }
        }
        joint[0] = view.norms[0].two_f(total_a, total_b);
        return;
    }
    let kernel = Kernel::new(stage.data, stage.terms, stage.grid.steps[0]);
    for first in (0..bins.len()).step_by(CHUNK) {
        let count = CHUNK.min(bins.len() - first);
        let chunk = bins.start + first..bins.start + first + count;
        let mut total: Amplitudes = [[0.0; _]; 4];
        for (stream, sfts) in streams() {
            let mut amplitudes = [[0.0; _]; 4];
            if stage.grid.steps[0] * stage.data.sft_duration <= WIDEST_BIN {
                dispatch!(Level::new(), simd => kernel.add(simd, &stream.bins, sfts, spin, chunk.clone(), &mut amplitudes));
            } else {
                for bin in chunk.clone().step_by(LANES) {
                    let run = dispatch!(Level::new(), simd => run_of_bins(simd, stage, &stream.bins, sfts, spin, bin));
                    for (all, part) in amplitudes.iter_mut().zip(run) {
                        all[bin - chunk.start..][..LANES].copy_from_slice(&part);
                    }
                }
            }
            for (total, part) in
                (total.as_flattened_mut().iter_mut()).zip(amplitudes.as_flattened())
            {
                *total += part;
            }
            if let Some(&norm) = view.norms.get(stream.detector + 1) {
                write_two_f(
                    &amplitudes,
                    norm,
                    &mut own[stream.detector * stride + first..][..count],
                );
            }
        }
        write_two_f(&total, view.norms[0], &mut joint[first..][..count]);
    }
}

fn write_two_f([a_re, a_im, b_re, b_im]: &Amplitudes, norm: Normalisation, out: &mut [f32]) {
    for (lane, two_f) in out.iter_mut().enumerate() {
        let (a, b) = (
            Complex32::new(a_re[lane], a_im[lane]),
            Complex32::new(b_re[lane], b_im[lane]),
        );
        *two_f = norm.two_f(a, b);
    }
}

/// Sixteen neighbouring bins from `first` on, tap by tap.
#[inline(always)]
fn run_of_bins<S: Simd>(
    simd: S,
    stage: &Stage,
    bins: &[Complex32],
    sfts: &[SftView],
    spin: Spin,
    first: usize,
) -> [[f32; LANES]; 4] {
    let (kept, terms) = (stage.data.kept, stage.terms as i32);
    let above: [f64; LANES] =
        std::array::from_fn(|lane| (first + lane) as f64 * stage.grid.steps[0]);
    let mut amplitudes = [[0.0; LANES]; 4];
    for (seen, bins) in sfts.iter().zip(bins.chunks_exact(kept.count)) {
        let (cycles, frequency) = (spin.cycles(seen.time), spin.frequency_after(seen.time));
        let bins_per_hertz = stage.data.sft_duration * (1.0 + seen.doppler);
        let signals = Signals::new(kept.first, |lane| {
            (
                cycles + above[lane] * seen.time,
                (frequency + above[lane]) * bins_per_hertz,
            )
        });
        let (below, offsets) = (
            f32x16::from_slice(simd, &signals.below),
            f32x16::from_slice(simd, &signals.offsets),
        );
        let zero = f32x16::splat(simd, 0.0);
        let (mut re, mut im) = (zero, zero);
        let lowest = (signals.below[0] as i32 - terms + 1).max(0);
        let highest = (signals.below[LANES - 1] as i32 + terms).min(kept.count as i32 - 1);
        for bin in lowest..=highest {
            let whole = below - bin as f32;
            let inside = (whole + 0.5).abs().simd_lt(terms as f32);
            let weight = inside.select(f32x16::splat(simd, 1.0) / (whole + offsets), zero);
            re += weight * bins[bin as usize].re;
            im += weight * bins[bin as usize].im;
        }
        let ([a, b], re, im) = (seen.antenna, re.as_slice(), im.as_slice());
        for lane in 0..LANES {
            let value = Complex32::new(re[lane], im[lane]) * signals.factors[lane];
            amplitudes[0][lane] += a * value.re;
            amplitudes[1][lane] += a * value.im;
            amplitudes[2][lane] += b * value.re;
            amplitudes[3][lane] += b * value.im;
        }
    }
    amplitudes
}

/// Fa and Fb of one template in consecutive SFTs, whose bins begin `bins`.
pub fn amplitudes(
    data: &Data,
    terms: usize,
    bins: &[Complex32],
    sfts: &[SftView],
    spin: Spin,
) -> [Complex32; 2] {
    dispatch!(Level::new(), simd => one_bin(simd, data, terms as i64, bins, sfts, spin))
}

#[inline(always)]
fn one_bin<S: Simd>(
    simd: S,
    data: &Data,
    terms: i64,
    bins: &[Complex32],
    sfts: &[SftView],
    spin: Spin,
) -> [Complex32; 2] {
    let kept = data.kept;
    let [mut fa, mut fb] = [Complex32::ZERO; 2];
    for (sfts, bins) in sfts.chunks(LANES).zip(bins.chunks(LANES * kept.count)) {
        let signals = Signals::new(kept.first, |lane| {
            let view = &sfts[lane.min(sfts.len() - 1)];
            (
                spin.cycles(view.time),
                view.bin_position(spin, data.sft_duration),
            )
        });
        for (lane, (seen, bins)) in sfts.iter().zip(bins.chunks_exact(kept.count)).enumerate() {
            let below = signals.below[lane] as i64;
            let [first, end] = [1 - terms, 1 + terms]
                .map(|tap| below.saturating_add(tap).clamp(0, kept.count as i64));
            let taps = &bins[first as usize..end as usize];
            let value = kernel_sum(
                simd,
                taps,
                below.saturating_sub(first) as f32,
                signals.offsets[lane],
            ) * signals.factors[lane];
            fa += value * seen.antenna[0];
            fb += value * seen.antenna[1];
        }
    }
    [fa, fb]
}

/// Σ taps\[k\] / (`whole` - k + `offset`)
#[inline(always)]
pub fn kernel_sum<S: Simd>(simd: S, taps: &[Complex32], whole: f32, offset: f32) -> Complex32 {
    let (runs, rest) = taps.as_chunks::<{ LANES / 2 }>();
    let mut distances =
        f32x16::splat(simd, whole) - f32x16::from_fn(simd, |lane| (lane / 2) as f32);
    let mut sum = f32x16::splat(simd, 0.0);
    for run in runs {
        sum += f32x16::from_slice(simd, bytemuck::cast_slice(run)) / (distances + offset);
        distances -= (LANES / 2) as f32;
    }
    let rest = rest
        .iter()
        .enumerate()
        .map(|(tap, bin)| bin / (distances[0] - tap as f32 + offset));
    complex_sum(sum) + rest.sum::<Complex32>()
}
