//! Shares the GPU's memory among the data, the pieces and the rows.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::device::Gpu;
use crate::engine::batch::{Demands, Limits, MOST_RECORDS};
use crate::engine::scoring::Record;
use crate::engine::screening::{STRETCH, Summand};
use crate::engine::stage::subbands::PIECE;
use crate::engine::stage::{Stage, narrower_band};
use crate::{Error, Result};

const MEGABYTE: usize = 1 << 20;
/// The budget when the user names none: just under 1 GB, or more if the data need it.
const DEFAULT_BUDGET: usize = 945 * MEGABYTE;
/// The driver's own needs, the tables, and the gaps between buffers.
const OVERHEAD: usize = 70 * MEGABYTE;
const BASE_BYTES: u64 = (OVERHEAD + MOST_RECORDS * size_of::<Record>()) as u64;
/// More rows in memory do not make the kernels faster.
const MOST_ROW_BYTES: usize = 384 * MEGABYTE;
/// Long transforms are grouped until they take this share of the free memory, or fill a large GPU.
const SCRATCH_SHARE: usize = 10;
const MOST_GROUP_BYTES: usize = 64 * MEGABYTE;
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
    pub summand: Summand,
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
    pub runs_per_row: u32,
    pub is_first_screen: u32,
    pub padding: [u32; 3],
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

    /// Of the rows and the packed rows, each of whose buffers also holds `spectra`.
    fn bytes(self, spectra: usize) -> usize {
        let [rows, packed] = [self.rows.saturating_mul(4), self.packed.saturating_mul(16)];
        rows.max(8 * spectra)
            .saturating_add(packed.max(8 * spectra))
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
    /// Complex values of the largest group's long transforms.
    pub spectra: usize,
    /// The most template bins in a chunk.
    pub chunk_bins: usize,
    pub chunk: Footprint,
}

impl Memory {
    /// Fits `stage` into `budget` bytes of `gpu`.
    pub fn new(stage: &Stage, budget: Option<u64>, gpu: &Gpu) -> Result<Self> {
        let largest_buffer = gpu.largest_buffer as usize;
        let (fixed, default_budget) = fixed_bytes_and_default_budget(stage);
        let free = budget
            .unwrap_or(default_budget)
            .saturating_sub(fixed)
            .min(u64::from(u32::MAX) - 1) as usize;
        // A group is submitted whole where it can be, so a small GPU gets small groups.
        let group_bytes = if gpu.is_small {
            MOST_GROUP_BYTES / 8
        } else {
            MOST_GROUP_BYTES
        };
        let groups = groups(
            stage,
            ((free >> gpu.memory_halvings) / SCRATCH_SHARE).min(group_bytes),
            largest_buffer,
        )?;
        let spectra = groups.iter().map(|group| group.spectra).max().unwrap_or(0);
        let piece_bytes = 8 * PIECE * stage.channels;
        let least_chunk = Footprint::of(stage, 1, CHUNK_GRAIN);
        let least_rows = least_chunk.bytes(spectra);
        let least_pieces = stage.pieces_for(1).saturating_mul(piece_bytes);
        if least_chunk.bytes(0).max(least_pieces) > largest_buffer {
            return Err(Error::input(
                "one coarse spin-down step drifts over more bins than this GPU can hold: \
                 make --df1dot and --df2dot smaller, or use --device=cpu",
            ));
        }
        let too_small = || {
            // The margin is for the larger groups that a larger budget brings.
            let needed =
                (fixed + (least_rows + least_pieces) as u64 * 5 / 4).div_ceil(MEGABYTE as u64) + 1;
            let narrower = narrower_band(stage.data, stage.grid, |share| {
                let least =
                    least_chunk.bytes(largest_at(stage, share).spectra) + least_pieces * 5 / 4;
                let data = share * (fixed - BASE_BYTES) as f64;
                BASE_BYTES + data as u64 + least as u64 <= budget.unwrap_or(default_budget)
            });
            let or_narrower = narrower
                .map(|advice| format!(", or {advice}"))
                .unwrap_or_default();
            Error::input(format!(
                "this search needs --gpuMemory={needed}M or more: raise it{or_narrower}"
            ))
        };
        let free = (free >> gpu.memory_halvings).max((least_rows + least_pieces).min(free));
        // Each further tile repeats the long transforms, so the pieces are served first.
        let for_pieces = (free / 3 * 2)
            .max(least_pieces)
            .min(free.checked_sub(least_rows).ok_or_else(too_small)?);
        let tile = stage
            .widest_tile(for_pieces.min(largest_buffer) / piece_bytes)
            .ok_or_else(too_small)?;
        let pieces = stage.pieces_for(tile);
        let row_bytes = (free - pieces * piece_bytes)
            .min(MOST_ROW_BYTES)
            .max(least_rows);
        let fits = |chunk: Footprint| {
            chunk.bytes(spectra) <= row_bytes && chunk.bytes(0) <= largest_buffer
        };
        let (most_entries, chunk_bins, chunk) = largest_chunk(stage, tile, fits);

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
            spectra,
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

/// What an engine for `stage` would take.
pub fn demands(stage: &Stage, budget: Option<u64>, gpu: &Gpu) -> Result<Demands> {
    let memory = Memory::new(stage, budget, gpu)?;
    let pieces = memory.pieces as u64 * (8 * PIECE * stage.channels) as u64;
    let rows = memory.chunk.bytes(memory.spectra) as u64;
    Ok(Demands {
        tile: memory.limits.tile,
        bytes: fixed_bytes_and_default_budget(stage).0 + pieces + rows,
    })
}

/// The most that an engine for `stage` takes of any GPU, unless it is given a budget.
pub fn default_budget(stage: &Stage) -> u64 {
    fixed_bytes_and_default_budget(stage).1
}

fn fixed_bytes_and_default_budget(stage: &Stage) -> (u64, u64) {
    let data: u64 = (0..stage.segments())
        .map(|index| 8 * needs(stage, index, 1.0).samples as u64)
        .sum();
    let scratch = 16 * largest_at(stage, 1.0).spectra as u64;
    (
        data + BASE_BYTES,
        (4 * data + scratch).max(DEFAULT_BUDGET as u64),
    )
}

/// The most entries in a batch, and the bins and footprint of the largest chunk.
fn largest_chunk(
    stage: &Stage,
    tile: usize,
    fits: impl Fn(Footprint) -> bool,
) -> (usize, usize, Footprint) {
    let mut most_entries = (TABLE_LENGTH / stage.segments()).min(MOST_ENTRIES);
    let mut bins = 1;
    if !stage.is_recalculation {
        most_entries = most_entries.min(stage.grid.coarse_count());
        let together = ENTRIES_TOGETHER.min(most_entries);
        bins = (1..tile.div_ceil(CHUNK_GRAIN))
            .map(|parts| tile.div_ceil(parts).next_multiple_of(CHUNK_GRAIN))
            .find(|&bins| bins <= WIDEST_CHUNK && fits(Footprint::of(stage, together, bins)))
            .unwrap_or(CHUNK_GRAIN);
    }
    let entries = (2..=most_entries)
        .take_while(|&entries| fits(Footprint::of(stage, entries, bins)))
        .last()
        .unwrap_or(1);
    (most_entries, bins, Footprint::of(stage, entries, bins))
}

/// The most that any one segment needs, were the band `share` as wide.
fn largest_at(stage: &Stage, share: f64) -> Group {
    let all = || (0..stage.segments()).map(|index| needs(stage, index, share));
    Group {
        segments: 0..0,
        samples: all().map(|own| own.samples).max().unwrap_or(0),
        spectra: all().map(|own| own.spectra).max().unwrap_or(0),
    }
}

/// A group of one segment, were the band `share` as wide.
fn needs(stage: &Stage, index: usize, share: f64) -> Group {
    let streams = &stage.data.segments[index].streams;
    let (samples, spectra): (usize, usize) = match &stage.resampling {
        Some(resampling) => {
            let transform = &resampling.transforms[index];
            (
                transform.layouts.iter().map(|layout| layout.stored).sum(),
                2 * streams.len() * transform.length_for(share),
            )
        }
        None => {
            let sfts: usize = streams.iter().map(|stream| stream.sfts.len()).sum();
            (sfts * stage.data.kept.count, 0)
        }
    };
    Group {
        segments: index..index + 1,
        samples: (share * samples as f64) as usize,
        spectra,
    }
}

fn groups(stage: &Stage, group_bytes: usize, largest_buffer: usize) -> Result<Vec<Group>> {
    let transforms = stage
        .resampling
        .as_ref()
        .map(|resampling| &resampling.transforms);
    let mut groups: Vec<Group> = Vec::new();
    for index in 0..stage.segments() {
        let own @ Group {
            samples, spectra, ..
        } = needs(stage, index, 1.0);
        let largest = samples.max(spectra);
        if largest > largest_buffer / 8 {
            return Err(Error::input(format!(
                "segment {index} needs a buffer of {} MiB, and this GPU allows {} MiB: {}, or use --device=cpu",
                largest / (MEGABYTE / 8),
                largest_buffer / MEGABYTE,
                narrower_band(stage.data, stage.grid, |share| {
                    let Group {
                        samples, spectra, ..
                    } = largest_at(stage, share);
                    samples.max(spectra) <= largest_buffer / 8
                })
                .unwrap_or("use shorter segments".to_owned()),
            )));
        }
        let same_length =
            transforms.is_none_or(|all| index > 0 && all[index].length == all[index - 1].length);
        match groups.last_mut() {
            Some(group)
                if same_length
                    && group.samples + samples <= largest_buffer / 8
                    && group.spectra + spectra <= group_bytes.min(largest_buffer) / 8 =>
            {
                *group = Group {
                    segments: group.segments.start..index + 1,
                    samples: group.samples + samples,
                    spectra: group.spectra + spectra,
                };
            }
            _ => groups.push(own),
        }
    }
    Ok(groups)
}
