//! Answers the requests of many time series: drives `heterodyne`, `gradient`, `rows`, `scan` and `rank`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use wgpu::Buffer;

use super::requests::{Answers, Kind, Requests};
use super::tables::{GpuTables, Slice, Tables};
use crate::Result;
use crate::engine::gpu::capacity::Capacity;
use crate::engine::gpu::commands::{Commands, Owned};
use crate::engine::gpu::kernel::{Kernel, MOST_WORKGROUPS};
use crate::engine::gpu::shaders;
use crate::engine::profile::Meter;

/// Threads in a workgroup of `heterodyne`.
const WIDTH: usize = 64;

/// The SFTs that lie in one buffer of bins.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Series {
    pub first_sft: u32,
    pub sfts: u32,
    pub samples_per_sft: u32,
}

pub struct Dispatcher<'a> {
    tables: &'a Tables<'a>,
    commands: Commands<'a>,
    samples: Owned,
}

impl<'a> Dispatcher<'a> {
    pub fn new(tables: &'a Tables<'a>, count: usize) -> Self {
        let gpu = tables.list.gpu;
        let mut commands = Commands::new(gpu, Meter::default());
        commands.one_by_one = gpu.capacity() != Capacity::LARGEST;
        Self {
            tables,
            samples: commands.zeroed::<[f32; 4]>(count * tables.shared.table.count()),
            commands,
        }
    }

    /// A binding cannot be empty.
    fn table<T: Pod>(&mut self, values: &[T]) -> Owned {
        match values {
            [] => self.commands.zeroed::<T>(1),
            _ => self.commands.table(values),
        }
    }

    pub async fn answer(
        &mut self,
        requests: &mut Requests,
        waves: Option<&Owned>,
    ) -> Result<Answers> {
        let counts = [
            2 * requests.points.len(),
            2 * requests.pieces.len(),
            requests.blocks.len() + requests.cells.len() * self.tables.slice().blocks as usize,
        ];
        let starts = std::array::from_fn(|kind| counts[..kind].iter().sum());
        let results = self
            .commands
            .zeroed::<[f32; 4]>(counts.iter().sum::<usize>().max(1));
        // Buffers must outlive the submission.
        let _held = [
            self.heterodyne(requests, waves),
            self.sums(requests, &results.0, starts),
            self.rows(requests, &results.0, starts),
        ];
        let values = self.commands.download(&results).await?;
        Ok(Answers { values, starts })
    }

    fn dispatch(
        &mut self,
        kernel: &Kernel,
        tasks: Range<usize>,
        first_result: usize,
        depth: usize,
    ) {
        let most =
            (8 * self.commands.gpu.capacity().largest_slice / depth).clamp(1, MOST_WORKGROUPS);
        for first in tasks.clone().step_by(most) {
            let slice = Slice {
                first: first as u32,
                first_result: first_result as u32,
                ..self.tables.slice()
            };
            (self.commands).dispatch(kernel, &slice, [most.min(tasks.end - first), depth, 1]);
        }
    }

    fn heterodyne(&mut self, requests: &Requests, waves: Option<&Owned>) -> Vec<Owned> {
        let (Tables { shared, list, .. }, places) = (self.tables, &self.tables.buffers.places);
        let (sequence, per_sft) = (shared.sequence, shared.table.per_sft);
        if requests.heterodynes.is_empty() {
            return Vec::new();
        }
        let templates = Vec::from_iter(
            requests
                .templates
                .iter()
                .map(|own| list.template(sequence, own)),
        );
        let held = vec![self.table(&templates), self.table(&requests.heterodynes)];
        // Without waves, any buffer that is only read will do.
        let waves = waves.unwrap_or(&held[0]);
        for (bins, first_sft) in list.bins.iter().zip((0..).step_by(list.sfts_per_buffer)) {
            let read = [
                &list.band,
                &list.states,
                places,
                &held[0],
                &held[1],
                waves,
                bins,
            ]
            .map(|own| &own.0);
            let constants = [("TERMS", shared.terms as f64)];
            let kernel = (self.commands).kernel(
                shaders::HETERODYNE,
                "heterodyne",
                &constants,
                [&read, &[&self.samples.0]],
            );
            let sfts = list.sfts_per_buffer.min(sequence.sfts.len() - first_sft);
            let series = Series {
                first_sft: first_sft as u32,
                sfts: sfts as u32,
                samples_per_sft: per_sft as u32,
            };
            let workgroups = [(sfts * per_sft).div_ceil(WIDTH), templates.len(), 1];
            self.commands.dispatch(&kernel, &series, workgroups);
        }
        held
    }

    fn sums(&mut self, requests: &Requests, results: &Buffer, starts: [usize; 3]) -> Vec<Owned> {
        if requests.points.is_empty() && requests.pieces.is_empty() {
            return Vec::new();
        }
        let held = vec![self.table(&requests.points), self.table(&requests.pieces)];
        let kinds = [
            ("gradient", Kind::Points, requests.points.len()),
            ("amplitudes", Kind::Pieces, requests.pieces.len()),
        ];
        for (name, kind, count) in kinds.into_iter().filter(|kind| kind.2 > 0) {
            let GpuTables {
                derivatives,
                segments,
                ..
            } = self.tables.buffers;
            let read = [derivatives, segments, &self.samples, &held[0], &held[1]].map(|own| &own.0);
            let kernel = self
                .commands
                .kernel(shaders::GRADIENT, name, &[], [&read, &[results]]);
            self.dispatch(&kernel, 0..count, starts[kind as usize], 1);
        }
        held
    }

    /// Makes the cells' rows, and scans them or ranks their fine templates.
    fn rows(
        &mut self,
        requests: &mut Requests,
        results: &Buffer,
        starts: [usize; 3],
    ) -> Vec<Owned> {
        let Requests { cells, blocks, .. } = requests;
        if cells.is_empty() {
            return Vec::new();
        }
        let tables = self.tables;
        let GpuTables {
            slots,
            derivatives,
            segments,
            lists,
            responses,
            rows,
            ..
        } = tables.buffers;
        let chunks = tables.arrange(cells);
        let mut cell_of_row = Vec::<u32>::new();
        for (at, cell) in (0..).zip(&*cells) {
            cell_of_row.resize((cell.first_row + cell.segments) as usize, at);
        }
        let mut held = vec![self.table(cells), self.table(&cell_of_row)];
        let reader = match requests.scorer {
            None => {
                held.extend([self.table(&requests.lattices), self.table(blocks)]);
                let read = [segments, &held[0], &held[2], &held[3], rows].map(|own| &own.0);
                (self.commands).kernel(shaders::SCAN, "scan", &[], [&read, &[results]])
            }
            Some(scorer) => {
                held.extend([self.table(&[scorer]), self.table(&requests.drifts)]);
                let read = [&held[2], &held[0], &held[3], rows].map(|own| &own.0);
                let constants = [(
                    "DETECTORS",
                    tables.shared.sequence.data.detectors.len() as f64,
                )];
                (self.commands).kernel(shaders::RANK, "rank", &constants, [&read, &[results]])
            }
        };
        let read = [
            derivatives,
            segments,
            lists,
            responses,
            &self.samples,
            &held[0],
            &held[1],
        ]
        .map(|own| &own.0);
        let constants = [("THREADS", (slots / 4) as f64)];
        let writer = self.commands.kernel(
            shaders::ROWS,
            "baseband_rows",
            &constants,
            [&read, &[&rows.0]],
        );
        let first_row = |cell: usize| {
            cells
                .get(cell)
                .map_or(cell_of_row.len(), |own| own.first_row as usize)
        };
        let first_block = |cell| blocks.partition_point(|own| (own.cell as usize) < cell);
        for Range { start, end } in chunks {
            self.dispatch(
                &writer,
                first_row(start)..first_row(end),
                0,
                tables.shared.period() / slots,
            );
            let (tasks, depth) = match tables.slice().blocks {
                0 => (first_block(start)..first_block(end), 1),
                of_cell => (start..end, of_cell as usize),
            };
            self.dispatch(&reader, tasks, starts[Kind::Blocks as usize], depth);
            self.commands.flush();
        }
        held
    }
}
