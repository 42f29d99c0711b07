//! A small search on a dense lattice around a candidate, which may be far down its source's flank.
//!
//! As in the search itself, nearby templates share rows of 2F and read them at shifts.

use super::climb::{Peak, Surface};
use super::region::{Frame, Region};
use crate::engine::baseband::{BLOCK_POINTS, Block, LATTICE_AXES, Layout, RUN_BINS, Scan};
use crate::signal::{Offset, SegmentMetrics, unit_offset};

/// The step in frequency, by the metric.
const BIN_STEP: f64 = 0.75;
/// The step in the other directions, each of which then loses 7% on average.
const STEP: f64 = 0.9;
/// By the residual metric: the side of a cell whose blocks share rows, and the most for a block.
const CELL: f64 = 0.7;
const BLOCK: f64 = 0.45;
/// A block gives one peak, so it has no more points than this along any axis.
const LONGEST_SIDE: u32 = 6;
/// With more dimensions or fewer segments a scan is narrowed to keep within these.
const MOST_POINTS: usize = 80_000;
const MOST_CELLS: usize = 400;
/// Standard deviations of the sum above its mean in noise, below which a template is not reported.
const NOTABLE: f32 = 3.0;
const MOST_PEAKS: usize = 64;

/// In Hz.
pub fn bin_step(metrics: &SegmentMetrics, sft_duration: f64) -> f64 {
    BIN_STEP / metrics.metric.length(unit_offset(0)).max(sft_duration)
}

impl Surface<'_, '_> {
    /// The templates that stand out from noise and their neighbours, within a radius of each centre.
    pub async fn scan(&mut self, layout: &Layout, balls: &[(Offset, f64)]) -> Vec<Peak> {
        if balls.is_empty() {
            return Vec::new();
        }
        let fitted = |&(centre, mut radius): &(Offset, f64)| loop {
            match lattice(&self.region, &layout.metrics, centre, radius) {
                Some(found) => break found,
                None => radius *= 0.85,
            }
        };
        let (scans, frames): (Vec<Scan>, Vec<Frame>) = balls.iter().map(fitted).unzip();
        let loudest = self.baseband.scan(layout, &scans).await;
        let mean = 4.0 * layout.metrics.segments.len() as f32;
        let blocks = (scans.iter().zip(&frames))
            .flat_map(|(scan, frame)| scan.blocks.iter().map(move |block| (scan, frame, block)));
        let notable = (loudest.iter().zip(blocks))
            .filter(|(own, _)| own.value > mean + NOTABLE * (2.0 * mean).sqrt());
        let mut notable = Vec::from_iter(notable);
        if notable.len() > MOST_PEAKS {
            notable.select_nth_unstable_by(MOST_PEAKS, |a, b| b.0.value.total_cmp(&a.0.value));
            notable.truncate(MOST_PEAKS);
        }
        let mut peaks = Vec::new();
        for (own, (scan, frame, block)) in notable {
            let steps = block.steps(scan.sides, own.point as u32).map(f64::from);
            let mut offset = frame.on_sphere(scan.centre + along(&scan.axes, steps));
            offset[0] += f64::from(own.bin) * layout.step;
            let sum = own.value.into();
            peaks.push(Peak { offset, sum });
        }
        peaks
    }
}

/// A place on a lattice, in steps along its axes.
type Steps = [f64; LATTICE_AXES];

fn along(axes: &[Offset], steps: Steps) -> Offset {
    axes.iter()
        .zip(steps)
        .map(|(axis, steps)| axis * steps)
        .sum()
}

/// The lattice in all directions but frequency, unless it is too large.
fn lattice(
    region: &Region,
    metrics: &SegmentMetrics,
    centre: Offset,
    radius: f64,
) -> Option<(Scan, Frame)> {
    let (metric, residual) = (&metrics.metric, &metrics.residual);
    let frame = region.frame(metric, centre, radius);
    let mut axes = metric.principal_axes(frame.axes.get(1..).unwrap_or_default());
    // The steps from the centre to the edge.
    let reaches = Vec::from_iter(
        axes.iter()
            .map(|&axis| (metric.length(axis) / STEP).max(1.1)),
    );
    (axes.iter_mut().zip(&reaches)).for_each(|(axis, reach)| *axis /= *reach);
    let sides = block_sides(
        &reaches,
        &Vec::from_iter(axes.iter().map(|&axis| residual.length(axis))),
    );
    let middles = block_middles(&reaches, sides)?;

    let cell_axes = residual.orthonormal(&residual.principal_axes(&axes));
    let in_cells = |cell_axis: &Offset| -> Steps {
        let dual = residual.0 * cell_axis / CELL;
        std::array::from_fn(|at| axes.get(at).map_or(0.0, |axis| dual.dot(axis)))
    };
    let duals = Vec::from_iter(cell_axes.iter().map(in_cells));
    let key = |middle: &Steps| {
        let place = |dual: &Steps| dual.iter().zip(middle).map(|(a, b)| a * b).sum::<f64>() + 128.5;
        duals
            .iter()
            .fold(0, |key, dual| key << 8 | u64::from(place(dual) as u8))
    };
    let mut order = Vec::from_iter(
        (0..)
            .zip(&middles)
            .map(|(at, (middle, _))| key(middle) << 20 | at),
    );
    order.sort_unstable();
    let (mut cells, mut blocks) = (Vec::new(), Vec::with_capacity(order.len()));
    for members in order.chunk_by(|a, b| a >> 20 == b >> 20) {
        let mut mean = Steps::default();
        for (middle, left) in members
            .iter()
            .map(|member| middles[(member & 0xf_ffff) as usize])
        {
            mean = std::array::from_fn(|at| mean[at] + middle[at] / members.len() as f64);
            blocks.push(Block {
                corner: std::array::from_fn(|at| middle[at] as f32 - 0.5 * (sides[at] - 1) as f32),
                runs: 1 + (2.0 * radius * left.sqrt() / (BIN_STEP * RUN_BINS as f64)) as u32,
                cell: cells.len() as u32,
                lattice: 0,
            });
        }
        cells.push(frame.on_sphere(centre + along(&axes, mean)));
    }
    let outwards = frame.outwards;
    (cells.len() <= MOST_CELLS).then_some((
        Scan {
            centre,
            axes,
            outwards,
            sides,
            cells,
            blocks,
        },
        frame,
    ))
}

/// The largest and squarest block that fits the lattice. `losses` are the steps by the residual metric.
fn block_sides(reaches: &[f64], losses: &[f64]) -> [u32; LATTICE_AXES] {
    let mut sides = [1; LATTICE_AXES];
    for side in 2..=LONGEST_SIDE {
        for (axis, (&reach, loss)) in reaches.iter().zip(losses).enumerate() {
            let points = sides.iter().product::<u32>() / sides[axis] * side;
            let fits =
                side <= 2 * reach as u32 + 1 && f64::from(side * side - 1).sqrt() * loss < BLOCK;
            if fits && points as usize <= BLOCK_POINTS {
                sides[axis] = side;
            }
        }
    }
    sides
}

/// The blocks that fill the ellipsoid, each with the share of the squared radius that is left for frequency.
fn block_middles(reaches: &[f64], sides: [u32; LATTICE_AXES]) -> Option<Vec<(Steps, f64)>> {
    let most = MOST_POINTS / sides.iter().product::<u32>() as usize;
    let mut middles = vec![(Steps::default(), 1f64)];
    for (axis, &reach) in reaches.iter().enumerate() {
        // A block counts if the point half way from its middle to its nearest face does.
        let (side, slack) = (f64::from(sides[axis]), 0.25 * f64::from(sides[axis] - 1));
        let line = |&(middle, left): &(Steps, f64)| {
            let count = ((left.sqrt() * reach + slack) / side) as i32;
            (-count..=count).map(move |index| {
                let mut middle = middle;
                middle[axis] = f64::from(index) * side;
                let share = (middle[axis].abs() - slack).max(0.0) / reach;
                (middle, (left - share * share).max(0.0))
            })
        };
        middles = middles.iter().flat_map(line).take(most + 1).collect();
        if middles.len() > most {
            return None;
        }
    }
    Some(middles)
}
