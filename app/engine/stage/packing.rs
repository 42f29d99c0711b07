//! The widths of the integers that a GPU's screen reads.

use crate::bank::Grid;

/// With more segments, rounding each to the levels of a byte would let too many templates through the screen.
const MOST_BYTE_SEGMENTS: usize = 256;
/// Sums against the lines spread less than those of 2F, so rounding weighs more in them.
const MOST_BYTE_SEGMENTS_AGAINST_LINES: usize = 128;

#[derive(Debug, Clone, Copy)]
pub struct PackedBits {
    /// Of a value in the packed rows: 8 or 16.
    pub value: usize,
    /// Of a fine point's shift: 8, 16 or 32.
    pub shift: usize,
}

impl PackedBits {
    pub const LEAST: Self = Self { value: 8, shift: 8 };

    pub fn new(grid: &Grid, segments: usize, lines_lead: bool) -> Self {
        let most = match lines_lead {
            true => MOST_BYTE_SEGMENTS_AGAINST_LINES,
            false => MOST_BYTE_SEGMENTS,
        };
        Self {
            value: if segments <= most { 8 } else { 16 },
            shift: Self::of_shifts(grid),
        }
    }

    /// The fewest that hold any shift of `grid`.
    pub fn of_shifts(grid: &Grid) -> usize {
        match 2 * grid.extra_bins {
            ..=0xff => 8,
            0x100..=0xffff => 16,
            _ => 32,
        }
    }
}
