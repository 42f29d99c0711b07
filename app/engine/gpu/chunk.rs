//! The part of a batch whose rows are in a GPU's memory together.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::deferral::Deferral;
use crate::engine::screening::{STRETCH, Summand};
use crate::engine::stage::Stage;

/// A worklist item's extent, as in `shaders/shared/worklist.wgsl`.
pub const ITEM_BINS: usize = 64;
pub const ITEM_FINES: usize = 16;
/// Chunks of a batch start at multiples of this many bins.
pub const CHUNK_GRAIN: usize = 2 * STRETCH;

/// A screen whose bars are on the device.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Screen {
    pub summand: Summand,
    pub scale: f32,
    pub first_bar: u32,
    pub first_packed: u32,
    pub lowest_peak: f32,
}

/// The rows that are in memory together. `shaders/shared/chunk.wgsl` explains the fields.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Chunk {
    pub screen: Screen,
    pub next_screen: Screen,
    pub first_entry: u32,
    pub entries: u32,
    pub first_bin: u32,
    pub bins: u32,
    pub row_length: u32,
    pub row_stride: u32,
    pub channel_stride: u32,
    pub segments: u32,
    pub lane_length: u32,
    pub packed_stride: u32,
    pub first_stretch: u32,
    pub marks_per_entry: u32,
    pub first_fine: u32,
    pub fines: u32,
    pub room: u32,
    pub first_segment: u32,
    pub first_sft: u32,
    pub run: u32,
    pub runs_per_row: u32,
    pub is_first_screen: u32,
    pub stamp: u32,
    pub first_channel: u32,
    pub most_deferred: u32,
    pub first_deferred: u32,
    pub end_bin: u32,
    pub is_truncated: u32,
    pub padding: [u32; 2],
}

impl Chunk {
    pub fn new(stage: &Stage, entries: Range<usize>, bins: Range<usize>) -> Self {
        let row_length = bins.len() + stage.reach;
        let row_stride = if stage.is_recalculation {
            row_length
        } else {
            (row_length + 1).next_multiple_of(32)
        };
        let lanes = 128 / stage.bits.value;
        let lane_length = bins.len().div_ceil(lanes).next_multiple_of(ITEM_BINS);
        let screened = |count: usize| count as u32 * u32::from(!stage.is_recalculation);
        Self {
            first_entry: entries.start as u32,
            entries: entries.len() as u32,
            first_bin: bins.start as u32,
            bins: bins.len() as u32,
            end_bin: bins.end as u32,
            row_length: row_length as u32,
            row_stride: row_stride as u32,
            channel_stride: (entries.len() * stage.segments()).saturating_mul(row_stride) as u32,
            segments: stage.segments() as u32,
            lane_length: screened(lane_length),
            packed_stride: screened((lane_length + stage.reach + 1).next_multiple_of(8)),
            marks_per_entry: screened(bins.len().div_ceil(STRETCH)),
            ..Self::zeroed()
        }
    }

    /// Vectors of one screen's packed rows and starting values.
    pub fn packed_length(&self) -> usize {
        let rows = (self.segments as usize).saturating_mul(self.packed_stride as usize);
        (rows.saturating_add(2 * self.lane_length as usize)).saturating_mul(self.entries as usize)
    }

    /// Bytes of each 2F in the rows.
    pub fn value_bytes(&self) -> usize {
        size_of::<f32>() >> self.is_truncated
    }
}

/// What a chunk takes of each buffer, in its elements. The counts saturate, as a browser's are of 32 bits.
#[derive(Debug, Clone, Copy)]
pub struct Footprint {
    pub rows: usize,
    pub packed: usize,
    pub marks: usize,
    /// Worklist items for each sixteen fine points.
    pub blocks: usize,
    /// Pieces that its rows touch, which bounds the list of wanted runs.
    pub pieces: usize,
}

impl Footprint {
    /// With all channels' rows.
    pub fn of(stage: &Stage, entries: usize, bins: usize) -> Self {
        let chunk = Chunk::new(stage, 0..1, 0..bins);
        let times = |count: usize, each: usize| entries.saturating_mul(count).saturating_mul(each);
        Self {
            rows: times(stage.segments() * stage.channels, chunk.row_stride as usize),
            packed: times(chunk.packed_length(), 1),
            marks: times(chunk.marks_per_entry as usize + 1, 1),
            blocks: times(bins.div_ceil(ITEM_BINS), 1),
            pieces: times(stage.pieces_for(bins), 1),
        }
    }

    /// With all but the rows `factor` times as large: for more entries with smaller rows, or for more screens.
    pub fn with_lists_times(self, factor: usize) -> Self {
        let more = |count: usize| count.saturating_mul(factor);
        Self {
            packed: more(self.packed),
            marks: more(self.marks),
            blocks: more(self.blocks),
            ..self
        }
    }

    /// Where scoring is deferred.
    pub fn joint_only(self, stage: &Stage) -> Self {
        Self {
            rows: self.rows / Deferral::row_saving(stage),
            pieces: 0,
            ..self
        }
    }

    /// The least with which a search can run.
    pub fn least(stage: &Stage) -> Self {
        match stage.is_recalculation {
            true => Self::of(stage, 1, 1),
            false => Self::of(stage, 1, CHUNK_GRAIN.min(stage.grid.counts[0])),
        }
    }

    /// Bytes of the rows, the packed rows and the list of wanted runs.
    fn buffers(self) -> [u64; 3] {
        [(self.rows, 4), (self.packed, 16), (self.pieces, 16)]
            .map(|(count, bytes)| count as u64 * bytes)
    }

    pub fn largest_buffer(self) -> u64 {
        self.buffers().into_iter().fold(0, u64::max)
    }

    /// Of the list of wanted runs, and of the rows and packed rows, each of whose buffers also holds `spectra`.
    pub fn bytes(self, spectra: usize) -> u64 {
        let [rows, packed, runs] = self.buffers();
        let spectra = 8 * spectra as u64;
        // With room for its runs, any chunk that those buffers hold costs no more than the least.
        rows.max(spectra) + packed.max(spectra) + runs.max(spectra / 64)
    }

    /// How many of `own` fit into this.
    pub fn room_for(self, own: Self) -> usize {
        let uses = |all: Self| [all.rows, all.packed, all.marks, all.blocks, all.pieces];
        std::iter::zip(uses(self), uses(own))
            .filter_map(|(all, own)| all.checked_div(own))
            .min()
            .unwrap_or(1)
    }
}
