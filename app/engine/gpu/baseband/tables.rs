//! The buffers that all time series share.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::engine::baseband::tasks::Cell;
use crate::engine::baseband::{BLOCK_POINTS, Basebands, SCAN_PERIOD};
use crate::engine::gpu::capacity::Capacity;
use crate::engine::gpu::commands::{Commands, Owned};
use crate::engine::gpu::device::Gpu;
use crate::engine::gpu::kernel::MOST_WORKGROUPS;
use crate::engine::gpu::limits::MEBIBYTE;
use crate::engine::gpu::list::GpuList;
use crate::engine::profile::Meter;
use crate::sort::SharedSort;

/// The most memory for time series on a large card.
const SERIES_BYTES: u64 = 512 * MEBIBYTE;
/// The longest transform in workgroup memory.
const MOST_SLOTS: usize = 1024;
/// The fewest fine points that one workgroup of `rank` goes through.
const BLOCK_FINES: usize = 8;

/// A range of a kernel's tasks, and the shape of all series and rows.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Slice {
    pub first: u32,
    pub first_result: u32,
    pub samples_per_sft: u32,
    pub period: u32,
    pub length: u32,
    pub extra_bins: u32,
    pub refinement: [u32; 2],
    /// Into which each cell's fine grid is divided; 0 without one.
    pub blocks: u32,
    pub block_fines: u32,
}

/// The bytes that the time series may take. The rows take a quarter as much, or what one cell needs.
pub fn budget(list: &GpuList) -> u64 {
    let [own, largest] = [list.gpu.capacity(), Capacity::LARGEST].map(|it| it.largest_slice as u64);
    (SERIES_BYTES * own / largest).min(list.memory.map_or(u64::MAX, |bytes| bytes / 4))
}

pub struct GpuTables {
    /// Of the transform in a workgroup of `rows`.
    pub(super) slots: usize,
    pub(super) places: Owned,
    pub(super) derivatives: Owned,
    pub(super) responses: Owned,
    pub(super) segments: Owned,
    pub(super) lists: Owned,
    pub(super) rows: Owned,
}

impl GpuTables {
    pub async fn new(shared: &Basebands<'_>, list: &GpuList<'_>) -> Result<Self> {
        list.gpu.measure_capacity().await?;
        let (table, sequence) = (&shared.table, shared.sequence);
        let slots = if shared.period() < MOST_SLOTS {
            SCAN_PERIOD
        } else {
            MOST_SLOTS
        };
        let mut places = vec![0; sequence.sfts.len()];
        (0u32..)
            .zip(&sequence.sfts)
            .for_each(|(place, own)| places[own.stored] = place);
        let by_sample =
            (0..table.count()).map(|at| table.derivatives.each_ref().map(|own| own[at]));
        let (mut segments, mut lists, threads) = (Vec::new(), Vec::<[u32; 2]>::new(), slots / 4);
        for layout in &shared.layouts {
            for mut segment in layout.segments.iter().copied() {
                let thread = |entry: &[u32; 2]| entry[1] as usize % threads;
                let mut entries =
                    Vec::from_iter(segment.samples().map(|at| [at as u32, layout.slots[at]]));
                entries.shared_sort_by_key(thread);
                segment.lists = lists.len() as u32;
                let start = |own| {
                    segment.lists
                        + (threads + entries.partition_point(|it| thread(it) < own)) as u32
                };
                lists.extend((0..threads).map(|own| [start(own), start(own + 1)]));
                lists.extend(entries);
                segments.push(segment);
            }
        }
        let channels = 1 + usize::from(shared.fine_grid.is_some()) * sequence.data.detectors.len();
        let largest = shared
            .layouts
            .iter()
            .map(|layout| layout.segments.len())
            .max();
        let least = largest.unwrap_or(1) * channels * shared.length;
        let row_values = (budget(list) / 4).min(list.gpu.capacity().group_bytes / 2) as usize / 4;
        let mut commands = Commands::new(list.gpu, Meter::default());
        let tables = Self {
            slots,
            places: commands.table(&places),
            derivatives: commands.table(&Vec::from_iter(by_sample)),
            responses: commands.table(&table.responses),
            segments: commands.table(&segments),
            lists: commands.table(&lists),
            rows: commands.zeroed::<f32>(row_values.max(least)),
        };
        commands.settle().await?;
        Ok(tables)
    }
}

/// Those, with what they were made of.
pub struct Tables<'a> {
    pub shared: &'a Basebands<'a>,
    pub list: &'a GpuList<'a>,
    pub buffers: &'a GpuTables,
}

impl Tables<'_> {
    pub fn gpu(&self) -> &Gpu {
        self.list.gpu
    }

    pub(super) fn slice(&self) -> Slice {
        let mut slice = Slice {
            samples_per_sft: self.shared.table.per_sft as u32,
            period: self.shared.period() as u32,
            length: self.shared.length as u32,
            ..Slice::zeroed()
        };
        if let Some(grid) = self.shared.fine_grid {
            let (fines, across) = (
                grid.refinement[0] * grid.refinement[1],
                grid.bins.div_ceil(BLOCK_POINTS),
            );
            let block_fines = fines.div_ceil(MOST_WORKGROUPS / across).max(BLOCK_FINES);
            slice.extra_bins = grid.extra_bins as u32;
            slice.refinement = grid.refinement.map(|count| count as u32);
            slice.blocks = (across * fines.div_ceil(block_fines)) as u32;
            slice.block_fines = block_fines as u32;
        }
        slice
    }

    /// Gives each cell its rows' place, and returns the cells whose rows fit into the buffer together.
    pub(super) fn arrange(&self, cells: &mut [Cell]) -> Vec<Range<usize>> {
        let (room, mut rows, mut bins) = (self.buffers.rows.0.size() as usize / 4, 0, 0);
        let mut chunks: Vec<Range<usize>> = Vec::new();
        for (at, cell) in cells.iter_mut().enumerate() {
            let size = (cell.segments * cell.channels) as usize * self.shared.length;
            match chunks.last_mut().filter(|_| bins + size <= room) {
                Some(last) => last.end += 1,
                None => {
                    chunks.push(at..at + 1);
                    bins = 0;
                }
            }
            (cell.first_row, cell.first_bin) = (rows, bins as u32);
            (rows, bins) = (rows + cell.segments, bins + size);
        }
        chunks
    }
}
