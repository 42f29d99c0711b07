//! Which bin of each coarse row a fine template reads (Pletsch and Allen, PRL 103, 181102).

use std::ops::Range;

use crate::astro::SkyPosition;
use crate::bank::Grid;
use crate::data::Data;
use crate::{CapacityError, Result};

/// The shifts of some fine points, for one sky point.
pub struct Shifts {
    pub sky: usize,
    pub fines: Range<usize>,
    /// Four fine points at a time, then by segment. The last four are padded with zeros.
    pub table: Vec<[u32; 4]>,
    segments: usize,
}

impl Shifts {
    pub fn new(grid: &Grid, data: &Data, sky: usize, fines: Range<usize>) -> Result<Self> {
        let offsets: Vec<[f64; 2]> = fines.clone().map(|fine| grid.fine_offsets(fine)).collect();
        let segments = data.segments.len();
        let mut table = vec![[0; 4]; fines.len().div_ceil(4) * segments];
        let largest = (grid.row_length() - grid.fine_frequencies).min(2 * grid.extra_bins) as i64;
        for (index, [epoch, delay]) in times(grid, data, grid.target(sky).0).enumerate() {
            for (fine, [f1, f2]) in offsets.iter().enumerate() {
                let hertz = f1 * epoch + f2 * epoch * epoch / 2.0 + (f1 + f2 * epoch) * delay;
                let shift = (grid.extra_bins as f64 + hertz / grid.steps[0] + 0.5) as i64;
                if !(0..=largest).contains(&shift) {
                    return Err(CapacityError::FineDrift { segment: index }.into());
                }
                table[fine / 4 * segments + index][fine % 4] = shift as u32;
            }
        }
        Ok(Self {
            sky,
            fines,
            table,
            segments,
        })
    }

    /// The bins by which a fine step in each spin-down shifts each segment's row.
    pub fn drifts(grid: &Grid, data: &Data, sky: SkyPosition) -> Vec<[f32; 2]> {
        let [f1, f2] =
            [0, 1].map(|at| grid.steps[at + 1] / (grid.refinement[at] as f64 * grid.steps[0]));
        let drift =
            |[epoch, delay]: [f64; 2]| [f1 * (epoch + delay), f2 * epoch * (epoch / 2.0 + delay)];
        Vec::from_iter(times(grid, data, sky).map(|own| drift(own).map(|bins| bins as f32)))
    }

    #[inline(always)]
    pub fn at(&self, fine: usize, segment: usize) -> usize {
        self.table[fine / 4 * self.segments + segment][fine % 4] as usize
    }

    /// The shift in each segment of the `fine`-th of these points.
    #[inline(always)]
    pub fn of(&self, fine: usize) -> impl Iterator<Item = usize> + Clone {
        self.table[fine / 4 * self.segments..][..self.segments]
            .iter()
            .map(move |quad| quad[fine % 4] as usize)
    }
}

/// For each segment, the seconds from the middle of the data to its centre, and the wave's delay then.
/// An orbit's delay is left out: it moves a row by less than its ratio to the segment's length, in bins.
fn times(grid: &Grid, data: &Data, sky: SkyPosition) -> impl Iterator<Item = [f64; 2]> {
    let direction = sky.unit_vector();
    let along = move |vector: [f64; 3]| {
        (0..3)
            .map(|axis| direction[axis] * vector[axis])
            .sum::<f64>()
    };
    data.segments.iter().map(move |segment| {
        let delay = along(segment.earth_position) / (1.0 + along(segment.earth_velocity));
        [segment.centre.since(grid.mid_time), delay]
    })
}
