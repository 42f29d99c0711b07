//! The power spectrum of a chirped piece. This is most of the CPU engine's work, so it has a transform
//! of its own: with real and imaginary parts apart, the chirp, the butterflies and the powers fuse,
//! and only the last pass moves values between lanes.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;

use crate::engine::stage::subbands::PIECE;

/// The most lanes that any instruction set has.
const WIDEST: usize = 16;

/// Real numbers for one piece, on cache lines of their own.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Plane {
    pub values: [f32; PIECE],
    /// Keeps equal places of neighbouring planes in different cache sets.
    stagger: [f32; WIDEST],
}

impl Plane {
    pub const ZERO: Self = Self {
        values: [0.0; PIECE],
        stagger: [0.0; WIDEST],
    };
}

/// A complex series: its real and its imaginary parts.
pub type Series = [Plane; 2];

/// Where the next transform reads, or this one's result goes. Fetching that a little at a time hides the memory's delay.
pub struct Ahead(*const f32);

impl Ahead {
    pub fn of(values: &[f32]) -> Self {
        Self(values.as_ptr())
    }

    #[inline(always)]
    fn fetch(&mut self, cache_lines: usize) {
        for _ in 0..cache_lines {
            #[cfg(target_arch = "x86_64")]
            #[expect(unsafe_code)]
            // SAFETY: every such processor has SSE, and a prefetch is a hint that no address can make fault.
            unsafe {
                use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
                _mm_prefetch::<_MM_HINT_T1>(self.0.cast());
            }
            self.0 = self.0.wrapping_add(WIDEST);
        }
    }
}

/// One vector of complex numbers.
struct Lanes<S: Simd>(S::f32s, S::f32s);

impl<S: Simd> Copy for Lanes<S> {}

impl<S: Simd> Clone for Lanes<S> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Simd> Lanes<S> {
    const WIDTH: usize = S::f32s::LEN;

    /// The remainder changes no valid index, and spares a bounds check.
    #[inline(always)]
    fn place(vector: usize) -> std::ops::Range<usize> {
        let first = vector * Self::WIDTH % PIECE;
        first..first + Self::WIDTH
    }

    #[inline(always)]
    fn load(simd: S, [re, im]: &Series, vector: usize) -> Self {
        Self(
            S::f32s::from_slice(simd, &re.values[Self::place(vector)]),
            S::f32s::from_slice(simd, &im.values[Self::place(vector)]),
        )
    }

    #[inline(always)]
    fn store(self, [re, im]: &mut Series, vector: usize) {
        self.0.store_slice(&mut re.values[Self::place(vector)]);
        self.1.store_slice(&mut im.values[Self::place(vector)]);
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        Self(
            self.0.mul_sub(other.0, self.1 * other.1),
            self.0.mul_add(other.1, self.1 * other.0),
        )
    }

    /// The sum and the difference.
    #[inline(always)]
    fn butterfly(self, other: Self) -> [Self; 2] {
        [
            Self(self.0 + other.0, self.1 + other.1),
            Self(self.0 - other.0, self.1 - other.1),
        ]
    }

    /// A transform of four points, with its outputs in bit-reversed order.
    #[inline(always)]
    fn radix4([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let ([even, p], [odd, q]) = (a.butterfly(c), b.butterfly(d));
        let [zero, two] = even.butterfly(odd);
        [
            zero,
            two,
            Self(p.0 + q.1, p.1 - q.0),
            Self(p.0 - q.1, p.1 + q.0),
        ]
    }
}

/// A transform of [`PIECE`] points by decimation in frequency.
pub struct PowerSpectrum {
    /// The first, second and third power of each twiddle. Those of a pass whose legs are n apart start at n.
    twiddles: [Series; 3],
}

impl PowerSpectrum {
    pub fn new() -> Box<Self> {
        let mut spectrum = Box::new(Self {
            twiddles: [[Plane::ZERO; 2]; 3],
        });
        for (power, [re, im]) in (1..).zip(&mut spectrum.twiddles) {
            for index in 1..PIECE / 2 {
                let apart = 1 << index.ilog2();
                let (sin, cos) =
                    (-TAU * (power * (index - apart)) as f64 / (4 * apart) as f64).sin_cos();
                (re.values[index], im.values[index]) = (cos as f32, sin as f32);
            }
        }
        spectrum
    }

    /// Adds the power spectrum of `series` times `chirp` to `powers`, and meanwhile fetches the `next` series
    /// and half a plane of `out`.
    #[inline(always)]
    pub fn add<S: Simd>(
        &self,
        simd: S,
        series: &Series,
        chirp: &Series,
        work: &mut Series,
        powers: &mut Plane,
        [mut next, mut out]: [Ahead; 2],
    ) {
        let vectors = PIECE / Lanes::<S>::WIDTH;
        let apart = vectors / 4;
        for leg in 0..apart {
            let mut legs = [Lanes::load(simd, series, leg); 4];
            for (quarter, value) in legs.iter_mut().enumerate() {
                let vector = leg + quarter * apart;
                *value = Lanes::load(simd, series, vector).times(Lanes::load(simd, chirp, vector));
            }
            store_butterfly(legs, self.twiddles_of(simd, apart + leg), work, leg, apart);
        }
        self.pass(simd, work, vectors / 16, &mut next);
        self.pass(simd, work, vectors / 64, &mut next);
        self.pass(simd, work, vectors / 256, &mut next);
        if vectors.ilog2() % 2 == 1 {
            // The square of a radix-4 twiddle, for legs half as far apart, is the radix-2 twiddle.
            let twiddle = Lanes::load(simd, &self.twiddles[1], 1);
            for first in (0..vectors).step_by(2) {
                let [sum, difference] =
                    Lanes::load(simd, work, first).butterfly(Lanes::load(simd, work, first + 1));
                sum.store(work, first);
                difference.times(twiddle).store(work, first + 1);
            }
        }
        for block in 0..vectors / Lanes::<S>::WIDTH {
            finish_block(simd, work, block, powers);
            next.fetch(Lanes::<S>::WIDTH.pow(2) / 32);
            out.fetch(Lanes::<S>::WIDTH.pow(2) / 32);
        }
    }

    #[inline(always)]
    fn twiddles_of<S: Simd>(&self, simd: S, vector: usize) -> [Lanes<S>; 3] {
        let [first, second, third] = &self.twiddles;
        [
            Lanes::load(simd, first, vector),
            Lanes::load(simd, second, vector),
            Lanes::load(simd, third, vector),
        ]
    }

    /// A radix-4 pass whose legs are `apart` vectors apart; nothing if that is 0.
    #[inline(always)]
    fn pass<S: Simd>(&self, simd: S, work: &mut Series, apart: usize, next: &mut Ahead) {
        for leg in 0..apart {
            let twiddles = self.twiddles_of(simd, apart + leg);
            for group in 0..PIECE / Lanes::<S>::WIDTH / (4 * apart) {
                let first = 4 * apart * group + leg;
                let legs = [
                    Lanes::load(simd, work, first),
                    Lanes::load(simd, work, first + apart),
                    Lanes::load(simd, work, first + 2 * apart),
                    Lanes::load(simd, work, first + 3 * apart),
                ];
                store_butterfly(legs, twiddles, work, first, apart);
                next.fetch(if Lanes::<S>::WIDTH == WIDEST { 3 } else { 1 });
            }
        }
    }
}

#[inline(always)]
fn store_butterfly<S: Simd>(
    legs: [Lanes<S>; 4],
    twiddles: [Lanes<S>; 3],
    work: &mut Series,
    first: usize,
    apart: usize,
) {
    let [zero, two, one, three] = Lanes::radix4(legs);
    zero.store(work, first);
    two.times(twiddles[1]).store(work, first + apart);
    one.times(twiddles[0]).store(work, first + 2 * apart);
    three.times(twiddles[2]).store(work, first + 3 * apart);
}

#[inline(always)]
fn reversed(index: usize, count: usize) -> usize {
    index.reverse_bits() >> (usize::BITS - count.ilog2())
}

/// Each vector still needs a transform across its lanes. A square of them, transposed, does it side by side.
#[inline(always)]
fn finish_block<S: Simd>(simd: S, work: &Series, block: usize, powers: &mut Plane) {
    let width = Lanes::<S>::WIDTH;
    let (vectors, blocks) = (PIECE / width, PIECE / width / width);
    let first = reversed(block, blocks);
    let mut rows = [Lanes::load(simd, work, first); WIDEST];
    for (lane, row) in rows[..width].iter_mut().enumerate() {
        *row = Lanes::load(simd, work, first + reversed(lane, width) * blocks);
    }
    if width == 8 {
        rows = zipped::<S, 4>(simd, rows);
    }
    rows = zipped::<S, 1>(simd, zipped::<S, 1>(simd, rows));
    if width > 8 {
        rows = halved::<S, 8>(simd, zipped::<S, 1>(simd, zipped::<S, 1>(simd, rows)));
    }
    if width > 4 {
        rows = halved::<S, 4>(simd, rows);
    }
    for quad in 0..width / 4 {
        let bins = Lanes::radix4([
            rows[4 * quad],
            rows[4 * quad + 1],
            rows[4 * quad + 2],
            rows[4 * quad + 3],
        ]);
        for (index, Lanes(re, im)) in bins.into_iter().enumerate() {
            let out = &mut powers.values
                [Lanes::<S>::place(reversed(4 * quad + index, width) * vectors / width + block)];
            re.mul_add(re, im.mul_add(im, S::f32s::from_slice(simd, out)))
                .store_slice(out);
        }
    }
}

/// One step of a transposition, which moves `GRAIN` lanes together. It takes as many as the width has bits.
#[inline(always)]
fn zipped<S: Simd, const GRAIN: usize>(simd: S, rows: [Lanes<S>; WIDEST]) -> [Lanes<S>; WIDEST] {
    let width = Lanes::<S>::WIDTH;
    let mut next = rows;
    for pair in 0..width / 2 {
        let low = pair / GRAIN * 2 * GRAIN + pair % GRAIN;
        let first = zip_source(width, GRAIN, low);
        let (a, b) = (rows[first], rows[first + zip_span(width, GRAIN) / 2]);
        let (re, im) = (
            zip::<S, GRAIN>(simd, a.0, b.0),
            zip::<S, GRAIN>(simd, a.1, b.1),
        );
        (next[low], next[low + GRAIN]) = (Lanes(re.0, im.0), Lanes(re.1, im.1));
    }
    next
}

/// The lanes that a zip mixes. AVX2 takes twice the instructions if single lanes cross the middle of its vectors.
const fn zip_span(width: usize, grain: usize) -> usize {
    if width == 8 && grain == 1 { 4 } else { width }
}

/// The lane of two joined vectors that goes to a `lane` of the lower half of their zip.
const fn zip_source(width: usize, grain: usize, lane: usize) -> usize {
    let within = lane % zip_span(width, grain);
    lane - within + within / (2 * grain) * grain + within % grain + within / grain % 2 * width
}

#[inline(always)]
fn zip<S: Simd, const GRAIN: usize>(simd: S, a: S::f32s, b: S::f32s) -> (S::f32s, S::f32s) {
    if S::f32s::LEN != 8 {
        return a.interleave(b);
    }
    let bytes = &const {
        let (mut bytes, mut byte, width) = ([0; 4 * WIDEST], 0, S::f32s::LEN);
        while byte < 4 * width {
            bytes[byte] = (4 * zip_source(width, GRAIN, byte / 4) + byte % 4) as u8;
            byte += 1;
        }
        bytes
    };
    let low = S::u8s::from_slice(simd, &bytes[..S::u8s::LEN]);
    let high = low + 2 * zip_span(S::f32s::LEN, GRAIN) as u8;
    (a.concat_swizzle_dyn(b, low), a.concat_swizzle_dyn(b, high))
}

/// A radix-2 pass among the rows, with legs `APART` rows apart.
#[inline(always)]
fn halved<S: Simd, const APART: usize>(
    simd: S,
    mut rows: [Lanes<S>; WIDEST],
) -> [Lanes<S>; WIDEST] {
    use std::f32::consts::FRAC_1_SQRT_2 as HALF;
    /// cos(πk/8); four places on is -sin(πk/8).
    const COSINES: [f32; 12] = [
        1.0,
        0.923_879_5,
        HALF,
        0.382_683_43,
        0.0,
        -0.382_683_43,
        -HALF,
        -0.923_879_5,
        -1.0,
        -0.923_879_5,
        -HALF,
        -0.382_683_43,
    ];
    for pair in 0..Lanes::<S>::WIDTH / 2 {
        let (leg, first) = (pair % APART, pair / APART * 2 * APART + pair % APART);
        let [sum, difference] = rows[first].butterfly(rows[first + APART]);
        let eighths = leg * 8 / APART;
        rows[first] = sum;
        rows[first + APART] = match eighths {
            0 => difference,
            4 => Lanes(difference.1, -difference.0),
            _ => difference.times(Lanes(
                S::f32s::splat(simd, COSINES[eighths]),
                S::f32s::splat(simd, COSINES[eighths + 4]),
            )),
        };
    }
    rows
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use rustfft::FftPlanner;
    use rustfft::num_complex::Complex64;

    use super::*;

    #[test]
    fn each_instruction_set_agrees_with_rustfft() {
        let samples =
            |rate: f64| (0..PIECE).map(move |index| Complex64::cis(rate * (index * index) as f64));
        let [series, chirp] = [0.37, 1e-4].map(|rate| {
            let mut planes = [Plane::ZERO; 2];
            for (index, value) in samples(rate).enumerate() {
                (planes[0].values[index], planes[1].values[index]) =
                    (value.re as f32, value.im as f32);
            }
            planes
        });
        let mut expected: Vec<_> = samples(0.37)
            .zip(samples(1e-4))
            .map(|(a, b)| a * b)
            .collect();
        FftPlanner::new()
            .plan_fft_forward(PIECE)
            .process(&mut expected);
        for level in [Level::new(), Level::baseline()] {
            let (spectrum, mut work, mut powers) =
                (PowerSpectrum::new(), [Plane::ZERO; 2], Plane::ZERO);
            let ahead = [Ahead::of(&[]), Ahead::of(&[])];
            dispatch!(level, simd => spectrum.add(simd, &series, &chirp, &mut work, &mut powers, ahead));
            for (power, bin) in powers.values.iter().zip(&expected) {
                assert!(
                    (f64::from(*power) - bin.norm_sqr()).abs() < 2e-5 * PIECE as f64,
                    "{level:?}"
                );
            }
        }
    }
}
