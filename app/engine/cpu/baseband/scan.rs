//! The loudest sum of 2F in each block of a lattice. The twin of `shaders/scan.wgsl`.

use fearless_simd::{Level, dispatch};

use super::CpuSeries;
use crate::engine::baseband::tasks::{Cell, Lattice};
use crate::engine::baseband::{Block, Layout, Loudest, RUN_BINS, SCAN_PERIOD};

/// Adding this leaves the nearest whole number in a float's lowest bits.
const ROUNDER: f32 = 12_582_912.0;

/// A row, with its start repeated.
type Row = [f32; SCAN_PERIOD + RUN_BINS];

impl CpuSeries<'_> {
    pub fn scan(
        &mut self,
        layout: &Layout,
        (lattice, cells, blocks): (Lattice, Vec<Cell>, &[Block]),
    ) -> Vec<Loudest> {
        let by_axis = |axis: usize| layout.segments.iter().map(|own| own.slopes[axis]).collect();
        let (slopes, mut found) = (
            std::array::from_fn(by_axis),
            Vec::with_capacity(blocks.len()),
        );
        for blocks in blocks.chunk_by(|a, b| a.cell == b.cell) {
            let cell = &cells[blocks[0].cell as usize];
            let rows = self.rows(layout, cell).as_chunks().0;
            for block in blocks {
                found.push(
                    dispatch!(Level::new(), _simd => loudest(&lattice, cell, block, &slopes, rows)),
                );
            }
        }
        found
    }
}

#[inline(always)]
fn loudest(
    lattice: &Lattice,
    cell: &Cell,
    block: &Block,
    slopes: &[Vec<f32>; 7],
    rows: &[Row],
) -> Loudest {
    let (mut best, mut shifts) = (Loudest::NONE, vec![0.0; rows.len()]);
    for point in 0..lattice.sides.iter().product() {
        let offset = offset_from_cell(lattice, cell, block.steps(lattice.sides, point));
        shifts.fill(0.0);
        for (slopes, step) in slopes.iter().zip(offset).filter(|(_, step)| *step != 0.0) {
            (shifts.iter_mut().zip(slopes)).for_each(|(shift, slope)| *shift += slope * step);
        }
        for run in 0..block.runs as usize {
            let first = (run * RUN_BINS) as f32 - (block.runs as usize * RUN_BINS / 2) as f32;
            let sums = sums(rows, &shifts, first);
            // Sums are not negative, so their bits are in order.
            let value = f32::from_bits(sums.iter().fold(0, |best, sum| sum.to_bits().max(best)));
            if value > best.value {
                let bin = first + sums.iter().take_while(|&&sum| sum != value).count() as f32;
                (best.value, best.point, best.bin) = (value, point as f32, bin);
            }
        }
    }
    best
}

#[inline(always)]
fn offset_from_cell(lattice: &Lattice, cell: &Cell, steps: [f32; 5]) -> [f32; 8] {
    let mut offset = [0.0; 8];
    for (axis, steps) in lattice.axes.iter().zip(steps) {
        offset = std::array::from_fn(|at| offset[at] + steps * axis[at]);
    }
    let (radius, square) = (
        lattice.outwards[7],
        offset[4..].iter().map(|part| part * part).sum::<f32>(),
    );
    let inwards = square / (radius + (radius * radius - square).max(0.0).sqrt());
    std::array::from_fn(|at| offset[at] - (inwards * lattice.outwards[at] + cell.offset[at]))
}

/// The sums of 2F in a run of frequencies that begins `first` bins above the shifts.
#[inline(always)]
fn sums(rows: &[Row], shifts: &[f32], first: f32) -> [f32; RUN_BINS] {
    let mut sums = [0.0; RUN_BINS];
    for (row, shift) in rows.iter().zip(shifts) {
        let bins = &row[(shift + (first + ROUNDER)).to_bits() as usize % SCAN_PERIOD..][..RUN_BINS];
        for bin in 0..RUN_BINS {
            sums[bin] += bins[bin];
        }
    }
    sums
}
