//! One task's time series on a GPU, and its requests.

use std::ops::Range;

use super::queue::Queue;
use super::requests::{Heterodyne, Kind, Piece, Point, Requests};
use crate::engine::baseband::tasks::{Cell, Lattice, Rotation, WaveSample};
use crate::engine::baseband::{Block, Layout, Loudest};
use crate::engine::list::RunSums;
use crate::engine::scoring::Scorer;
use crate::signal::Template;

const NO_WAVE: u32 = u32::MAX;

pub struct GpuSeries<'a> {
    queue: &'a Queue<'a>,
    place: usize,
    first_sample: u32,
    first_wave: u32,
}

impl<'a> GpuSeries<'a> {
    pub(super) fn new(queue: &'a Queue<'a>, place: usize) -> Self {
        let first_sample = (place * queue.tables.shared.table.count()) as u32;
        Self {
            queue,
            place,
            first_sample,
            first_wave: NO_WAVE,
        }
    }

    pub fn inject(&mut self, wave: &[WaveSample]) {
        self.first_wave = (self.place * wave.len()) as u32;
        self.queue.write_wave(self.first_wave, wave);
    }

    pub fn heterodyne(&self, template: Template, has_data: bool) {
        self.queue.add(|requests| {
            requests.templates.push(template);
            requests.heterodynes.push(Heterodyne {
                first_sample: self.first_sample,
                has_data: has_data.into(),
                first_wave: self.first_wave,
            });
        });
    }

    pub(in crate::engine) async fn amplitudes(
        &self,
        layout: &Layout,
        detectors: usize,
    ) -> Vec<RunSums> {
        let pieces = (0..layout.segments.len() * detectors).map(|at| Piece {
            first_sample: self.first_sample,
            segment: (layout.first_segment + at / detectors) as u32,
            detector: (at % detectors) as u32,
        });
        (self
            .queue
            .ask(Kind::Pieces, |all| appended(&mut all.pieces, pieces)))
        .await
    }

    pub async fn gradients(
        &self,
        layout: &Layout,
        rotations: impl Iterator<Item = Rotation>,
    ) -> Vec<[f32; 8]> {
        let points = Vec::from_iter(rotations.map(|rotation| Point {
            rotation,
            first_sample: self.first_sample,
            first_segment: layout.first_segment as u32,
            segments: layout.segments.len() as u32,
            padding: 0,
        }));
        (self
            .queue
            .ask(Kind::Points, |all| appended(&mut all.points, points)))
        .await
    }

    fn add_cells(&self, all: &mut Requests, cells: Vec<Cell>) -> Range<usize> {
        let placed = |mut cell: Cell| {
            cell.first_sample = self.first_sample;
            cell
        };
        appended(&mut all.cells, cells.into_iter().map(placed))
    }

    pub async fn scan(&self, scans: Vec<(Lattice, Vec<Cell>, &[Block])>) -> Vec<Loudest> {
        let add = |all: &mut Requests| {
            let first = all.blocks.len();
            for (lattice, cells, blocks) in scans {
                let first_cell = self.add_cells(all, cells).start as u32;
                let lattice = appended(&mut all.lattices, [lattice]).start as u32;
                all.blocks.extend(blocks.iter().map(|&block| Block {
                    cell: first_cell + block.cell,
                    lattice,
                    ..block
                }));
            }
            first..all.blocks.len()
        };
        self.queue.ask(Kind::Blocks, add).await
    }

    /// Each patch has its cells and its drifts.
    pub async fn rank(
        &self,
        scorer: &Scorer,
        patches: Vec<(Vec<Cell>, &[[f32; 2]])>,
    ) -> (usize, Loudest) {
        let blocks = self.queue.tables.slice().blocks as usize;
        let add = |all: &mut Requests| {
            let first = all.cells.len();
            all.scorer = Some(*scorer);
            for (cells, drifts) in patches {
                let first_drift = appended(&mut all.drifts, drifts.iter().copied()).start as u32;
                let added = self.add_cells(all, cells);
                for cell in &mut all.cells[added] {
                    (cell.first_drift, cell.statistic) = (first_drift, scorer.statistics[0]);
                }
            }
            first * blocks..all.cells.len() * blocks
        };
        let mut best = (0, Loudest::NONE);
        for (at, own) in (0..).zip(self.queue.ask::<Loudest>(Kind::Blocks, add).await) {
            if own.key() > best.1.key() {
                best = (at / blocks, own);
            }
        }
        best
    }
}

/// The places that `items` take at the end of `list`.
fn appended<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Range<usize> {
    let first = list.len();
    list.extend(items);
    first..list.len()
}
