//! The bytes and operations that each step cannot do without.
//!
//! Indices, sines and twiddle factors are left out, so a step's share of a peak is a lower bound.

use crate::engine::stage::Stage;
use crate::engine::stage::resampling::{FocusedSegment, StreamKnots};
use crate::engine::stage::subbands::PIECE;

const COMPLEX_BYTES: f64 = 8.0;
const COMPLEX_PRODUCT: f64 = 6.0;
/// Adding a complex number times a real one.
const WEIGHTED_SUM: f64 = 4.0;
/// Bytes of a piece's sample on a GPU, and on the CPU.
pub const PACKED_SAMPLE: f64 = 4.0;
pub const PLAIN_SAMPLE: f64 = COMPLEX_BYTES;

/// An amount of work, or a rate of it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Work {
    /// Bytes read from memory or written to it, if each dispatch moves each only once.
    pub memory_bytes: f64,
    /// Bytes read by the steps that read the same values many times, which a cache serves.
    pub cached_bytes: f64,
    /// Operations on 32-bit numbers; a multiply-add is two.
    pub operations: f64,
}

impl Work {
    pub(crate) fn plus(self, other: Self) -> Self {
        self.combined(other, |own, other| own + other)
    }

    pub(crate) fn times(self, factor: f64) -> Self {
        self.combined(self, |own, _| own * factor)
    }

    pub(crate) fn combined(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            memory_bytes: combine(self.memory_bytes, other.memory_bytes),
            cached_bytes: combine(self.cached_bytes, other.cached_bytes),
            operations: combine(self.operations, other.operations),
        }
    }
}

fn sum(parts: impl Iterator<Item = Work>) -> Work {
    parts.fold(Work::default(), Work::plus)
}

/// Per point, by the usual convention.
fn fft_operations(length: usize) -> f64 {
    5.0 * (length as f64).log2()
}

/// `streams` whose transforms have `length` points.
pub fn resampling<'a>(
    stage: &Stage,
    streams: impl Iterator<Item = &'a StreamKnots>,
    length: usize,
) -> Work {
    let per_sample = (2 * stage.terms + 1) as f64 * WEIGHTED_SUM + COMPLEX_PRODUCT + 4.0;
    sum(streams.map(|stream| {
        let samples: f64 = stream.knots.iter().map(|knot| f64::from(knot.count)).sum();
        Work {
            memory_bytes: COMPLEX_BYTES * (samples + 2.0 * length as f64),
            cached_bytes: 0.0,
            operations: samples * per_sample,
        }
    }))
}

/// The arithmetic of one pass of `radix` over `points`.
pub fn fft_stages(points: usize, radix: usize) -> Work {
    Work {
        operations: points as f64 * fft_operations(radix),
        ..Work::default()
    }
}

/// That pass, from memory to memory.
pub fn fft_pass(points: usize, radix: usize) -> Work {
    Work {
        memory_bytes: points as f64 * 2.0 * COMPLEX_BYTES,
        ..fft_stages(points, radix)
    }
}

pub fn cutting(stage: &Stage, segments: &[FocusedSegment], sample_bytes: f64) -> Work {
    let series = 2.0 * stage.channels as f64;
    // A stream joins the joint channel and its own.
    let combining = 2.0 * stage.channels.min(2) as f64 * (2.0 * WEIGHTED_SUM + COMPLEX_PRODUCT);
    sum(segments.iter().map(|FocusedSegment { window, .. }| {
        let streams = f64::from(window.streams);
        let per_bin = Work {
            memory_bytes: 2.0 * streams * COMPLEX_BYTES + series * sample_bytes,
            cached_bytes: 0.0,
            operations: streams * combining + series * fft_operations(PIECE),
        };
        per_bin.times(f64::from(window.pieces) * PIECE as f64)
    }))
}

/// One channel's rows of `bins`, for `entries` that read the same pieces.
pub fn subband_rows(
    segments: &[FocusedSegment],
    entries: usize,
    bins: usize,
    sample_bytes: f64,
    value_bytes: usize,
) -> Work {
    let (entries, bins) = (entries as f64, bins as f64);
    sum(segments.iter().map(|FocusedSegment { window, .. }| {
        // The mean over the places at which a row may start.
        let pieces = (bins - 1.0) * f64::from(window.decimation) / window.useful() as f64 + 1.0;
        let samples = 2.0 * pieces * PIECE as f64;
        Work {
            memory_bytes: samples * sample_bytes + entries * bins * value_bytes as f64,
            cached_bytes: entries * samples * sample_bytes,
            operations: entries
                * samples
                * (COMPLEX_PRODUCT + fft_operations(PIECE) + WEIGHTED_SUM),
        }
    }))
}

pub fn demodulation(stage: &Stage, entries: usize, bins: usize) -> Work {
    let values = entries as f64 * bins as f64;
    let kernels = values * stage.data.sft_count() as f64;
    // Narrow bins share their SFT bins' taps, through a polynomial with seven multiply-adds.
    let (taps, terms) = match stage.is_recalculation || stage.has_wide_bins() {
        true => (2.0 * stage.terms as f64, 2.0 * stage.terms as f64),
        false => (1.0, 7.0),
    };
    Work {
        memory_bytes: values * (stage.segments() * stage.channels * size_of::<f32>()) as f64,
        cached_bytes: kernels * taps * COMPLEX_BYTES,
        operations: kernels * ((terms + 2.0) * WEIGHTED_SUM + COMPLEX_PRODUCT),
    }
}

/// `rows` of `bins` values, each rounded and joined with others into `words`.
pub fn packing(rows: usize, bins: usize, value_bytes: usize, words: usize) -> Work {
    let per_row = Work {
        memory_bytes: (value_bytes * bins + 4 * words) as f64,
        cached_bytes: 0.0,
        operations: 2.0 * bins as f64,
    };
    per_row.times(rows as f64)
}

/// Adding `words` of 32 bits from each of `rows`, for each of `fines`.
pub fn screening(rows: usize, words: usize, fines: usize) -> Work {
    let per_word = Work {
        memory_bytes: 4.0,
        cached_bytes: 4.0 * fines as f64,
        operations: fines as f64,
    };
    per_word.times(rows as f64 * words as f64)
}
