//! Rows rounded up to bytes, of which one load serves four times as many templates. The twin of `shaders/pack.wgsl`.

use fearless_simd::{f32x16, i32x16, prelude::*, u32x16};

use super::rows::BLOCK;

/// Units of a byte in one of 2F.
const SCALE: f32 = 4.0;
/// Segments that are added as bytes. Noise reaches their limit, a 2F of 64, once in ten million times.
const GROUP: usize = 4;
/// Vectors that are summed side by side.
const VECTORS: usize = 4;

/// Where the templates of each fine point read rows of bytes.
pub struct Layout {
    /// By fine point, then group of segments. Rows of zeros fill the last group.
    starts: Vec<[usize; GROUP]>,
    groups: usize,
    stride: usize,
}

impl Layout {
    /// For rows of at most `bins`. `shift` is asked with a fine point and a segment.
    pub fn new(
        fines: usize,
        segments: usize,
        bins: usize,
        shift: impl Fn(usize, usize) -> usize,
    ) -> Self {
        // The widest vectors may start at the last bin, and an odd number of cache lines spreads the rows over the sets.
        let stride = ((bins.div_ceil(BLOCK) + VECTORS) | 1) * BLOCK;
        let groups = segments.div_ceil(GROUP);
        let mut starts = vec![[segments * stride; GROUP]; fines * groups];
        for (fine, own) in starts.chunks_mut(groups).enumerate() {
            for segment in 0..segments {
                own.as_flattened_mut()[segment] = segment * stride + shift(fine, segment);
            }
        }
        Self {
            starts,
            groups,
            stride,
        }
    }
}

/// Some bins of one entry's rows.
pub struct Packed<'a> {
    layout: &'a Layout,
    bytes: Vec<u8>,
    /// The largest value of any segment, unrounded, by block and lane.
    peaks: Vec<[f32; 16]>,
}

impl<'a> Packed<'a> {
    /// Packs the first `bins` of `rows`, or with a `threshold` whether they exceed it.
    #[inline(always)]
    pub fn new<'row, S: Simd>(
        simd: S,
        layout: &'a Layout,
        rows: impl Iterator<Item = &'row [f32]>,
        bins: usize,
        threshold: Option<f32>,
    ) -> Self {
        let mut bytes = vec![0; layout.groups * GROUP * layout.stride];
        let mut peaks = vec![[0.0; 16]; bins.div_ceil(BLOCK)];
        for (row, bytes) in rows.zip(bytes.chunks_exact_mut(layout.stride)) {
            let blocks = row.chunks_exact(BLOCK).zip(bytes.chunks_exact_mut(BLOCK));
            for ((block, bytes), peak) in blocks.zip(&mut peaks) {
                let mut largest = f32x16::from_slice(simd, peak);
                let mut units = [u32x16::splat(simd, 0); BLOCK / 16];
                for (units, run) in units.iter_mut().zip(block.chunks_exact(16)) {
                    let (values, zero) = (f32x16::from_slice(simd, run), f32x16::splat(simd, 0.0));
                    largest = largest.max(values);
                    let scaled = match threshold {
                        Some(least) => values.simd_gt(least).select(zero + SCALE, zero),
                        None => values.mul_add(SCALE, 1.0).min(255.0),
                    };
                    *units = scaled.to_int::<i32x16<S>>().cast_unsigned();
                }
                largest.store_slice(peak);
                let [a, b, c, d] = units;
                (a.relaxed_narrow(b).relaxed_narrow(c.relaxed_narrow(d))).store_slice(bytes);
            }
        }
        Self {
            layout,
            bytes,
            peaks,
        }
    }

    /// Templates in one call of [`may_reach`](Self::may_reach): a multiple of a block that divides a stretch.
    pub const fn width<S: Simd>() -> usize {
        VECTORS * S::u8s::LEN
    }

    /// At least the largest value in `bins` of any row.
    #[inline(always)]
    pub fn peak<S: Simd>(&self, simd: S, bins: std::ops::Range<usize>) -> f32 {
        let mut largest = f32x16::splat(simd, 0.0);
        for peak in &self.peaks[bins.start / BLOCK..bins.end.div_ceil(BLOCK)] {
            largest = largest.max(f32x16::from_slice(simd, peak));
        }
        largest.reduce_max()
    }

    /// False only if no template of a fine point, from `first_bin` on, has a sum of `bar`.
    #[inline(always)]
    pub fn may_reach<S: Simd>(&self, simd: S, fine: usize, first_bin: usize, bar: f32) -> bool {
        let (zero, groups) = (S::u8s::splat(simd, 0), self.layout.groups);
        let bytes = &self.bytes[first_bin..];
        let mut totals = [[S::u16s::splat(simd, 0); 2]; VECTORS];
        let mut fullest = zero;
        for starts in &self.layout.starts[fine * groups..][..groups] {
            let mut sums = [zero; VECTORS];
            for &start in starts {
                let runs = bytes[start..start + Self::width::<S>()].chunks_exact(S::u8s::LEN);
                for (sum, run) in sums.iter_mut().zip(runs) {
                    *sum = sum.saturating_add(S::u8s::from_slice(simd, run));
                }
            }
            for ([even, odd], sum) in totals.iter_mut().zip(sums) {
                let pairs: S::u16s = sum.bitcast();
                *even = even.saturating_add(pairs & 0xff);
                *odd = odd.saturating_add(pairs >> 8);
                fullest = fullest.max(sum);
            }
        }
        let mut largest = totals[0][0];
        for [even, odd] in totals {
            largest = largest.max(even.max(odd));
        }
        // A sum that has saturated may be any larger one.
        fullest.simd_eq(u8::MAX).any_true() || largest.simd_ge((SCALE * bar) as u16).any_true()
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn check<S: Simd>(simd: S, segments: usize, loudest: f32) {
        let (bins, fines) = (Packed::width::<S>(), 3);
        let shift = |fine: usize, segment: usize| fine * segment % BLOCK;
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut row = || Vec::from_iter((0..bins + BLOCK).map(|_| random.random_range(0.0..8f32)));
        let mut rows = Vec::from_iter((0..segments).map(|_| row()));
        rows[0][bins - 1] = loudest;
        let layout = Layout::new(fines, segments, bins + BLOCK, shift);
        let packed = Packed::new(
            simd,
            &layout,
            rows.iter().map(|row| &row[..]),
            bins + BLOCK,
            None,
        );
        assert_eq!(packed.peak(simd, 0..bins), loudest);
        for fine in 0..fines {
            let sum = |bin: usize| {
                (0..segments)
                    .map(|at| rows[at][bin + shift(fine, at)])
                    .sum()
            };
            let largest = (0..bins).map(sum).fold(0.0, f32::max);
            assert!(
                packed.may_reach(simd, fine, 0, largest),
                "{segments} segments"
            );
            let beyond = largest + (segments + 1) as f32 / SCALE;
            let saturates = loudest > 64.0 || largest > f32::from(u16::MAX) / SCALE;
            assert_eq!(
                packed.may_reach(simd, fine, 0, beyond),
                saturates,
                "{segments} segments"
            );
        }
    }

    #[test]
    fn sums_of_bytes_are_close_upper_bounds_until_they_saturate() {
        for level in [Level::new(), Level::baseline()] {
            for (segments, loudest) in [(1, 9.0), (47, 30.0), (48, 70.0), (6, 1e12), (5000, 9.0)] {
                dispatch!(level, simd => check(simd, segments, loudest));
            }
        }
    }
}
