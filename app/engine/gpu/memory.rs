//! Shares the GPU's memory among the data, the pieces and the rows.

use super::chunk::{CHUNK_GRAIN, Footprint, ITEM_FINES};
use super::deferral::Deferral;
use super::device::Gpu;
use super::groups::{Group, data_bytes};
use super::kernel::MOST_WORKGROUPS;
use super::limits::{self, LONGEST_ROW, MEBIBYTE, floor_bytes, piece_bytes, sft_table_bytes};
use crate::engine::batch::{Demands, Limits, MOST_RECORDS};
use crate::engine::scoring::Record;
use crate::engine::screening::lines_lead;
use crate::engine::stage::subbands::{LONG_SAMPLE_COST, PIECE};
use crate::engine::stage::{Stage, narrower_band};
use crate::{CapacityError, Error, Result};

/// The budget when the user names none: just under 1 GB, or more if the data need it.
pub const DEFAULT_BUDGET: u64 = 945 * MEBIBYTE;
/// What an open device takes before it has any buffer.
pub const DRIVER_BYTES: u64 = 54 * MEBIBYTE;
/// The small tables, and the gaps between buffers.
const SPARE_BYTES: u64 = 16 * MEBIBYTE;
/// More rows in memory do not make the kernels faster.
const MOST_ROW_BYTES: u64 = 384 * MEBIBYTE;
/// Long transforms are grouped until they take this share of the free memory, or fill the GPU.
const SCRATCH_SHARE: u64 = 10;
/// The shares of the free memory that are tried for the pieces. The rows get the rest.
const PIECE_SHARES: [f64; 4] = [2.0 / 3.0, 0.5, 0.8, 1.0 / 3.0];
/// Entries that should read the same pieces while those are in the cache.
const ENTRIES_TOGETHER: usize = 4;
const MOST_ENTRIES: usize = 4096;
/// Bounds the tables that have a value for each segment and each entry or fine point.
const TABLE_LENGTH: usize = 1 << 18;
/// Fewer fine points at once would make a batch compute the same rows again, so a chunk leaves room for these.
const FINES_TOGETHER: usize = 1024;
const MOST_WORKLIST_ITEMS: usize = 1 << 20;
/// A workgroup of `screen` takes at least four fine points, and 32 bins in each of eight lanes.
const MOST_FINES: usize = 4 * MOST_WORKGROUPS;
const WIDEST_CHUNK: usize = 1 << 21;

/// Costs in samples of a pair of short transforms, as measured on a large GPU: of a sample that
/// comes from the host, and of the dispatches of one group and of one chunk, however small.
const STREAMED_SAMPLE_COST: f64 = 30.0;
const GROUP_COST: f64 = 4e6;
const CHUNK_COST: f64 = 8e6;

/// The sizes of an engine's buffers.
pub struct Memory {
    pub groups: Vec<Group>,
    /// Whether the data stay in the host's memory, and each group is copied in when it is needed.
    pub is_streamed: bool,
    pub limits: Limits,
    pub pieces: usize,
    /// Complex values of the largest group's long transforms.
    pub spectra: usize,
    /// The most template bins in a chunk.
    pub chunk_bins: usize,
    pub chunk: Footprint,
    /// The most items on the worklist.
    pub items: usize,
    /// All that it takes of the GPU.
    pub bytes: u64,
}

impl Memory {
    /// The fastest way to fit `stage` into `budget` bytes of `gpu`, and into what that has free.
    pub fn new(stage: &Stage, budget: Option<u64>, gpu: &Gpu) -> Result<Self> {
        limits::check(stage, gpu.largest_buffer)?;
        let wanted = budget.unwrap_or_else(|| own_budget(stage, gpu));
        let bytes = wanted.min(gpu.memory_ceiling.unwrap_or(u64::MAX));
        // On a GPU that shares the host's memory, streaming would only add a copy.
        let may_stream = budget.is_some() || bytes < wanted;
        let layouts = [false, true]
            .into_iter()
            .filter(|&is_streamed| may_stream || !is_streamed)
            .flat_map(|is_streamed| {
                PIECE_SHARES.map(|share| Self::fitted(stage, gpu, bytes, is_streamed, share))
            });
        let fastest = layouts
            .flatten()
            .min_by(|a, b| a.overhead(stage).total_cmp(&b.overhead(stage)));
        fastest.ok_or_else(|| {
            if bytes < wanted {
                gpu.out_of_memory()
            } else {
                too_small(stage, bytes)
            }
        })
    }

    fn fitted(
        stage: &Stage,
        gpu: &Gpu,
        budget: u64,
        is_streamed: bool,
        piece_share: f64,
    ) -> Option<Self> {
        let resident = if is_streamed { 0 } else { data_bytes(stage) };
        let free = budget.checked_sub(base_bytes(stage) + resident)?;
        let least_chunk = Footprint::least(stage);
        let values = |bytes: u64| (bytes.min(gpu.largest_buffer) / 8) as usize;
        let groups = Group::all(
            stage,
            values(match is_streamed {
                true => free.checked_sub(least_chunk.bytes(0))? / 2,
                false => u64::MAX,
            }),
            values((free / SCRATCH_SHARE).min(gpu.capacity().group_bytes)),
        );
        let largest = Group::largest(groups.iter().cloned());
        let (spectra, slot) = (largest.spectra, largest.samples as u64 * 8);
        let free = free.checked_sub(if is_streamed { slot } else { 0 })?;

        let (least_rows, piece) = (least_chunk.bytes(spectra), piece_bytes(stage));
        let for_pieces = ((piece_share * free as f64) as u64)
            .max(stage.pieces_for(1) as u64 * piece)
            .min(free.checked_sub(least_rows)?)
            .min(gpu.largest_buffer);
        let tile = stage.widest_tile((for_pieces / piece) as usize)?;
        let pieces = stage.pieces_for(tile);
        let left = free - pieces as u64 * piece;
        let row_bytes = left.min(MOST_ROW_BYTES).max(least_rows);
        let (entries, chunk_bins, chunk) = largest_chunk(stage, tile, |chunk| {
            chunk.bytes(spectra) <= row_bytes && chunk.largest_buffer() <= gpu.largest_buffer
        });
        let dense_entries = chunk.room_for(Footprint::of(stage, 1, chunk_bins));
        let blocks = Footprint::of(stage, dense_entries, chunk_bins).blocks;
        let fines = (MOST_WORKLIST_ITEMS / blocks.max(1) * ITEM_FINES)
            .min(TABLE_LENGTH / stage.segments())
            .clamp(ITEM_FINES, MOST_FINES)
            .min(stage.grid.fine_count());
        Some(Self {
            groups,
            is_streamed,
            limits: Limits {
                tile,
                entries,
                fines,
                row_bins: chunk_bins.min(TABLE_LENGTH * 8 / stage.segments()),
            },
            pieces,
            spectra,
            chunk_bins,
            chunk,
            items: chunk.blocks.max(blocks * fines.div_ceil(ITEM_FINES)),
            bytes: budget - left + chunk.bytes(spectra),
        })
    }

    /// The cost, for one block of coarse points, of all the work that depends on the layout.
    fn overhead(&self, stage: &Stage) -> f64 {
        let Limits { tile, entries, .. } = self.limits;
        let group_cost = |group: &Group| {
            let streamed = if self.is_streamed { group.samples } else { 0 };
            GROUP_COST
                + STREAMED_SAMPLE_COST * streamed as f64
                + LONG_SAMPLE_COST * group.spectra as f64 / 2.0
        };
        let data_pass: f64 = self.groups.iter().map(group_cost).sum();
        let tiles = stage.grid.counts[0].div_ceil(tile) as f64;
        let (rows, together) = if stage.is_recalculation {
            (MOST_ENTRIES as f64, entries)
        } else {
            let points = stage.blocks.around(stage.grid, 0).0.len();
            let parts = tiles * tile.div_ceil(self.chunk_bins) as f64;
            (parts * points as f64, entries.min(points))
        };
        let chunks = rows / together.min(self.entries_for(stage, self.chunk_bins)) as f64;
        // Each tile repeats the long transforms, and each chunk the ends of its rows.
        match stage.resampling {
            Some(_) => {
                let ends = (stage.segments() as f64) * (stage.reach + PIECE) as f64;
                tiles * data_pass + chunks * CHUNK_COST + rows * ends
            }
            None => chunks * (CHUNK_COST + data_pass),
        }
    }

    /// Entries that fit a chunk of `bins`.
    pub fn entries_for(&self, stage: &Stage, bins: usize) -> usize {
        let own = Footprint::of(stage, 1, bins);
        let items = own.blocks * self.limits.fines.div_ceil(ITEM_FINES);
        self.chunk.room_for(own).min(self.items / items.max(1))
    }

    /// The same, where scoring is deferred.
    pub fn joint_entries_for(&self, stage: &Stage, bins: usize) -> usize {
        (self.chunk).room_for(Footprint::of(stage, 1, bins).joint_only(stage))
    }
}

/// What an engine for `stage` would take.
pub fn demands(stage: &Stage, budget: Option<u64>, gpu: &Gpu) -> Result<Demands> {
    Memory::new(stage, budget, gpu).map(|memory| Demands {
        tile: memory.limits.tile,
        bytes: memory.bytes,
    })
}

/// The most that an engine for `stage` takes of any GPU, unless it is given a budget.
pub fn default_budget(stage: &Stage) -> u64 {
    let scratch = 16 * Group::largest_segment(stage, 1.0).spectra as u64;
    (4 * data_bytes(stage) + scratch)
        .max(DEFAULT_BUDGET)
        .max(least_budget(stage, 1.0) + data_bytes(stage))
}

/// The default budget on `gpu`: all that the data need, and its capacity's share of the rest.
pub fn own_budget(stage: &Stage, gpu: &Gpu) -> u64 {
    let least = least_budget(stage, 1.0) + data_bytes(stage);
    least + (gpu.capacity().memory_share * (default_budget(stage) - least) as f64) as u64
}

/// What every layout takes.
fn base_bytes(stage: &Stage) -> u64 {
    let records = (MOST_RECORDS * size_of::<Record>()) as u64;
    DRIVER_BYTES + SPARE_BYTES + records + sft_table_bytes(stage) + floor_bytes(stage)
}

/// A budget that suffices with streamed data, were the band `share` as wide.
fn least_budget(stage: &Stage, share: f64) -> u64 {
    let largest = Group::largest_segment(stage, share);
    let rows = Footprint::least(stage).bytes(largest.spectra);
    let pieces = stage.pieces_for(1) as u64 * piece_bytes(stage);
    // The margin is for the larger groups that a larger budget brings.
    base_bytes(stage) + (rows + pieces + 8 * largest.samples as u64) * 4 / 3
}

fn too_small(stage: &Stage, budget: u64) -> Error {
    let mebibytes = least_budget(stage, 1.0).div_ceil(MEBIBYTE);
    let band = narrower_band(stage.data, stage.grid, |share| {
        least_budget(stage, share) <= budget
    });
    CapacityError::GpuMemory { mebibytes, band }.into()
}

/// How many times its rows' entries a chunk should be able to pack: two screens against the lines at once,
/// or else the further entries that fit when scoring is deferred.
fn packing_factor(stage: &Stage) -> usize {
    if !stage.is_recalculation && stage.channels > 1 && lines_lead(&stage.scorer) {
        2
    } else if Deferral::is_possible(stage) {
        Deferral::row_saving(stage)
    } else {
        1
    }
}

/// The most entries in a batch, and the bins and footprint of the largest chunk.
fn largest_chunk(
    stage: &Stage,
    tile: usize,
    fits: impl Fn(Footprint) -> bool,
) -> (usize, usize, Footprint) {
    let mut most_entries = (TABLE_LENGTH / stage.segments()).min(MOST_ENTRIES);
    let factor = packing_factor(stage);
    let footprint = |entries, bins| Footprint::of(stage, entries, bins).with_lists_times(factor);
    let fine_groups = (stage.grid.fine_count().min(FINES_TOGETHER)).div_ceil(ITEM_FINES);
    let fits = |chunk: Footprint| {
        fits(chunk) && chunk.blocks / factor <= MOST_WORKLIST_ITEMS / fine_groups
    };
    let mut bins = 1;
    if !stage.is_recalculation {
        most_entries = most_entries.min(stage.grid.coarse_count());
        let together = ENTRIES_TOGETHER.min(most_entries);
        let widest = WIDEST_CHUNK.min(LONGEST_ROW - stage.reach);
        bins = (1..tile.div_ceil(CHUNK_GRAIN))
            .map(|parts| tile.div_ceil(parts).next_multiple_of(CHUNK_GRAIN))
            .find(|&bins| bins <= widest && fits(footprint(together, bins)))
            .unwrap_or(CHUNK_GRAIN)
            .min(tile);
    }
    let chunks = (1..=most_entries).map(|entries| footprint(entries, bins));
    let largest = chunks.take_while(|&chunk| fits(chunk)).last();
    (
        most_entries,
        bins,
        largest.unwrap_or(Footprint::of(stage, 1, bins)),
    )
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;
    use crate::engine::{Capacity, Device};
    use crate::{Config, DeviceChoice, Simulation};

    /// A chunk takes several dispatches, so narrow ones make a search a thousand times slower.
    #[test]
    #[ignore = "needs a GPU adapter"]
    fn chunks_fill_the_buffers_of_the_long_transforms() {
        let mut devices = pollster::block_on(Device::open(&DeviceChoice::Gpu)).unwrap();
        let Device::Gpu(gpu) = &mut devices[0] else {
            unreachable!()
        };
        (gpu.capacity, gpu.largest_buffer) = (Capacity::LARGEST.into(), (1 << 31) - 256);
        let data = "--IFOs=H1,L1 --fmin=500 --Band=0.01 --startTime=1370000000 --duration=1296000";
        let files = Simulation::in_memory(data).unwrap();
        for (band, segments, step) in [
            (0.1, 3, 2e-6),
            (1.0, 3, 1e-6),
            (4.0, 1, 1e-6),
            (4.0, 3, 1e-6),
            (1.0, 1, 3e-7),
            (4.0, 1, 2e-5),
        ] {
            let flags = format!(
                "--DataFiles1=*.sft --tStack=432000 --nStacksMax={segments} --skyRegion=(1,0.5) --Freq=500 --FreqBand={band} \
                 --dFreq={step} --f1dotBand=1e-10 --df1dot=1e-12 --computeBSGL --FstatMethod=ResampBest"
            );
            let outline = Config::of_line(&flags, &files).unwrap().outline(&files);
            let data = outline.skeleton().unwrap();
            let stage = Stage::search(&outline.plan, &data, 1).unwrap();
            for budget in [None, Some(least_budget(&stage, 1.0))] {
                let Memory {
                    chunk,
                    spectra,
                    bytes,
                    ..
                } = Memory::new(&stage, budget, gpu).unwrap();
                println!("{band} {segments} {step} {budget:?}: {spectra}, {chunk:?}");
                // Rows have four bytes and spectra eight. A chunk also ends at the tile's end.
                let wanted = (spectra / 2).min(1 << 20);
                assert!(chunk.rows >= wanted, "{flags}: {chunk:?}");
                assert!(bytes <= budget.unwrap_or(default_budget(&stage)));
            }
        }
    }
}
