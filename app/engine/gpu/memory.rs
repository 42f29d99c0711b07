//! Shares the GPU's memory among the data, the pieces and the rows.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::engine::batch::{Limits, MOST_RECORDS};
use crate::engine::scoring::{Record, STRETCH};
use crate::engine::stage::Stage;
use crate::engine::stage::subbands::PIECE;
use crate::{Error, Result};

const MEGABYTE: usize = 1 << 20;
/// The budget when the user names none, unless the data alone take more than a quarter of it.
const DEFAULT_BUDGET: usize = 900 * MEGABYTE;
/// The driver's own needs, the tables, and the gaps between buffers.
const OVERHEAD: usize = 100 * MEGABYTE;
/// More rows in memory do not make the kernels faster.
const MOST_ROW_BYTES: usize = 384 * MEGABYTE;
/// Long transforms are grouped until their two scratch buffers take this share of the budget.
const SCRATCH_SHARE: u64 = 7;
/// Entries that should read the same pieces while those are in the cache.
const ENTRIES_TOGETHER: usize = 4;
const MOST_ENTRIES: usize = 4096;
/// Bounds the tables that have a value for each segment and each entry or fine point.
const TABLE_LENGTH: usize = 1 << 18;
const MOST_WORKLIST_ITEMS: usize = 1 << 19;
/// Keeps the workgroups of a dispatch under 65,536 in each dimension.
const WIDEST_CHUNK: usize = 1 << 21;
/// A worklist item's extent, as in `shaders/shared/screening.wgsl`.
pub const ITEM_BINS: usize = 64;
pub const ITEM_FINES: usize = 16;
const LANES: usize = 8;
/// Chunks of a batch start at multiples of this many bins.
pub const CHUNK_GRAIN: usize = ITEM_BINS * LANES;

/// The rows that are in memory together. `shaders/shared/chunk.wgsl` explains the fields.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Chunk {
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
    pub scale: f32,
    pub first_bar: u32,
    pub marks_per_entry: u32,
    pub first_fine: u32,
    pub fines: u32,
    pub room: u32,
    pub first_segment: u32,
    pub first_sft: u32,
    pub run: u32,
}

impl Chunk {
    pub fn new(stage: &Stage, entries: Range<usize>, bins: Range<usize>) -> Self {
        let row_length = bins.len() + stage.reach;
        let row_stride = if stage.is_recalculation {
            row_length
        } else {
            row_length.next_multiple_of(32)
        };
        let lane_length = bins.len().div_ceil(LANES).next_multiple_of(ITEM_BINS);
        let screened = |count: usize| {
            if stage.is_recalculation {
                0
            } else {
                count as u32
            }
        };
        Self {
            first_entry: entries.start as u32,
            entries: entries.len() as u32,
            first_bin: bins.start as u32,
            bins: bins.len() as u32,
            row_length: row_length as u32,
            row_stride: row_stride as u32,
            channel_stride: (entries.len() * stage.segments() * row_stride) as u32,
            segments: stage.segments() as u32,
            lane_length: lane_length as u32,
            packed_stride: screened((lane_length + stage.reach).next_multiple_of(8)),
            marks_per_entry: screened(bins.len().div_ceil(STRETCH)),
            ..Self::zeroed()
        }
    }
}

/// What a chunk takes of each buffer, in its elements.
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
    pub fn of(stage: &Stage, entries: usize, bins: usize) -> Self {
        let chunk = Chunk::new(stage, 0..1, 0..bins);
        Self {
            rows: entries * stage.segments() * stage.channels * chunk.row_stride as usize,
            packed: entries * (stage.segments() + 1) * chunk.packed_stride as usize,
            marks: entries * (chunk.marks_per_entry as usize + 1),
            blocks: entries * bins.div_ceil(ITEM_BINS),
            pieces: entries * stage.pieces_for(bins),
        }
    }

    fn bytes(self) -> usize {
        self.rows
            .saturating_mul(4)
            .saturating_add(self.packed.saturating_mul(16))
    }
}

/// Consecutive segments whose data share a buffer, and whose transforms share dispatches.
pub struct Group {
    pub segments: Range<usize>,
    /// Complex values of time series, or of SFT bins.
    pub samples: usize,
    /// Complex values of the long transforms.
    pub spectra: usize,
}

/// The sizes of an engine's buffers.
pub struct Memory {
    pub groups: Vec<Group>,
    pub limits: Limits,
    pub pieces: usize,
    /// The most template bins in a chunk.
    pub chunk_bins: usize,
    pub chunk: Footprint,
}

impl Memory {
    /// Fits `stage` into `budget` bytes, in buffers of at most `largest_buffer`.
    pub fn new(stage: &Stage, budget: Option<u64>, largest_buffer: u64) -> Result<Self> {
        let largest_buffer = largest_buffer as usize;
        let groups = groups(
            stage,
            (budget.unwrap_or(u64::MAX).min(DEFAULT_BUDGET as u64) / SCRATCH_SHARE / 2) as usize,
            largest_buffer,
        )?;
        let scratch = groups
            .iter()
            .map(|group| 16 * group.spectra as u64)
            .max()
            .unwrap_or(0);
        let data = groups
            .iter()
            .map(|group| 8 * group.samples as u64)
            .sum::<u64>()
            + scratch;
        let fixed = data + (OVERHEAD + MOST_RECORDS * size_of::<Record>()) as u64;
        let budget = budget.unwrap_or((4 * data).max(DEFAULT_BUDGET as u64));
        let free = budget.saturating_sub(fixed).min(u64::from(u32::MAX) - 1) as usize;

        let piece_bytes = 8 * PIECE * stage.channels;
        let least_rows = Footprint::of(stage, 1, CHUNK_GRAIN).bytes();
        let least_pieces = stage.pieces_for(1).saturating_mul(piece_bytes);
        if least_rows.max(least_pieces) > largest_buffer {
            return Err(Error::input(
                "one coarse spin-down step drifts over more bins than this GPU can hold: \
                 make --df1dot and --df2dot smaller, or use --device=cpu",
            ));
        }
        let too_small = || {
            let needed = (fixed + (least_rows + least_pieces) as u64).div_ceil(MEGABYTE as u64) + 1;
            Error::input(format!(
                "this search needs --gpuMemory={needed}M or more: raise it, or narrow --FreqBand"
            ))
        };
        // Each further tile repeats the long transforms, so the pieces are served first.
        let for_pieces = (free / 4 * 3)
            .max(least_pieces)
            .min(free.checked_sub(least_rows).ok_or_else(too_small)?);
        let tile = stage
            .widest_tile(for_pieces.min(largest_buffer) / piece_bytes)
            .ok_or_else(too_small)?;
        let pieces = stage.pieces_for(tile);
        let row_bytes = (free - pieces * piece_bytes)
            .min(MOST_ROW_BYTES)
            .min(largest_buffer)
            .max(least_rows);
        let (most_entries, chunk_bins, chunk) = chunk_within(stage, tile, row_bytes);

        let fines = (MOST_WORKLIST_ITEMS / chunk.blocks * ITEM_FINES)
            .min(TABLE_LENGTH / stage.segments())
            .max(ITEM_FINES);
        let fines = fines.min(stage.grid.fine_count());
        let limits = Limits {
            tile,
            entries: most_entries,
            fines,
            row_bins: chunk_bins
                .min(tile)
                .min(TABLE_LENGTH * 8 / stage.segments()),
        };
        Ok(Self {
            groups,
            limits,
            pieces,
            chunk_bins,
            chunk,
        })
    }

    /// Entries that fit a chunk of `bins`.
    pub fn entries_for(&self, stage: &Stage, bins: usize) -> usize {
        let (own, all) = (Footprint::of(stage, 1, bins), self.chunk);
        let uses = |footprint: Footprint| {
            [
                footprint.rows,
                footprint.packed,
                footprint.marks,
                footprint.blocks,
                footprint.pieces,
            ]
        };
        std::iter::zip(uses(all), uses(own))
            .filter_map(|(all, own)| all.checked_div(own))
            .min()
            .unwrap_or(1)
    }
}

/// The most entries in a batch, and the bins and footprint of the largest chunk.
fn chunk_within(stage: &Stage, tile: usize, bytes: usize) -> (usize, usize, Footprint) {
    let mut most_entries = (TABLE_LENGTH / stage.segments()).min(MOST_ENTRIES);
    let mut bins = 1;
    if !stage.is_recalculation {
        most_entries = most_entries.min(stage.grid.coarse_count());
        let together = ENTRIES_TOGETHER.min(most_entries);
        bins = (1..tile.div_ceil(CHUNK_GRAIN))
            .map(|parts| tile.div_ceil(parts).next_multiple_of(CHUNK_GRAIN))
            .find(|&bins| {
                bins <= WIDEST_CHUNK && Footprint::of(stage, together, bins).bytes() <= bytes
            })
            .unwrap_or(CHUNK_GRAIN);
    }
    let entries = (bytes / Footprint::of(stage, 1, bins).bytes()).clamp(1, most_entries);
    (most_entries, bins, Footprint::of(stage, entries, bins))
}

fn groups(stage: &Stage, group_bytes: usize, largest_buffer: usize) -> Result<Vec<Group>> {
    let mut groups: Vec<Group> = Vec::new();
    for (index, segment) in stage.data.segments.iter().enumerate() {
        let transforms = stage
            .resampling
            .as_ref()
            .map(|resampling| &resampling.transforms);
        let (samples, spectra) = match transforms.map(|transforms| &transforms[index]) {
            Some(transform) => (
                transform.layouts.iter().map(|layout| layout.stored).sum(),
                2 * segment.streams.len() * transform.length,
            ),
            None => (
                segment
                    .streams
                    .iter()
                    .map(|stream| stream.bins.len())
                    .sum::<usize>(),
                0,
            ),
        };
        let largest = samples.max(spectra);
        if largest > largest_buffer / 8 {
            return Err(Error::input(format!(
                "segment {index} needs a buffer of {} MiB, and this GPU allows {} MiB: narrow --FreqBand, or use --device=cpu",
                largest / (MEGABYTE / 8),
                largest_buffer / MEGABYTE,
            )));
        }
        let same_length =
            transforms.is_none_or(|all| index > 0 && all[index].length == all[index - 1].length);
        match groups.last_mut() {
            Some(group)
                if same_length
                    && group.samples + samples <= largest_buffer / 8
                    && group.spectra + spectra <= group_bytes / 8 =>
            {
                *group = Group {
                    segments: group.segments.start..index + 1,
                    samples: group.samples + samples,
                    spectra: group.spectra + spectra,
                };
            }
            _ => groups.push(Group {
                segments: index..index + 1,
                samples,
                spectra,
            }),
        }
    }
    Ok(groups)
}
