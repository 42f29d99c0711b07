//! What is asked of a time series, in the form in which both engines take it.

use bytemuck::{Pod, Zeroable};

use super::tables::{FULL_SCALE, Layout, SampleTable};
use crate::astro::{SkyFrame, SkyPosition};
use crate::engine::scoring::Scorer;
use crate::engine::stage::phase::Slope;
use crate::signal::{Offset, Template, direction_of, sky_part};

/// Frequencies that a scan sums side by side.
pub const RUN_BINS: usize = 32;
/// The most points in a block of a lattice, and the most directions that they span.
pub const BLOCK_POINTS: usize = 64;
pub const LATTICE_AXES: usize = 5;

/// A wave in one SFT: its demodulated value, and its frequency in bins above the first kept one.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct WaveSample {
    pub re: f32,
    pub im: f32,
    pub bin: i32,
    pub bin_fraction: f32,
}

/// The phase that an offset from a series' template adds.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Rotation {
    /// Cycles per unit of each derivative, as in [`Slope`].
    pub whole: [u32; 8],
    pub rest: [f32; 8],
    /// The added frequency and the template's relative change of frequency, as polynomials in scaled time.
    pub spin_step: [f32; 4],
    pub slowing: [f32; 4],
    /// Cycles and seconds of delay per unit of position. The last component is 1 over the scale of time.
    pub sky_step: [f32; 4],
    pub direction: [f32; 4],
}

impl Rotation {
    /// No offset from `template`.
    pub fn none(SampleTable { scales, .. }: &SampleTable, template: Template) -> Self {
        let (spin, direction) = (template.spin.0, direction_of(template.sky));
        let direction = (direction * (scales[4] / FULL_SCALE)).push(scales[0].recip());
        Self {
            slowing: std::array::from_fn(|order| match order {
                0 => 0.0,
                _ => (spin[order] / spin[0] * scales[order - 1]) as f32,
            }),
            direction: direction.cast().into(),
            ..Self::zeroed()
        }
    }

    pub fn to(mut self, SampleTable { scales, .. }: &SampleTable, offset: Offset) -> Self {
        for axis in 0..7 {
            let slope = Slope::new(offset[axis] * scales[axis] / FULL_SCALE);
            (self.whole[axis], self.rest[axis]) = (slope.whole, slope.rest);
        }
        let powers = [1.0, scales[0], scales[1], scales[2]];
        self.spin_step = std::array::from_fn(|order| (offset[order] * powers[order]) as f32);
        self.sky_step = (sky_part(offset) * (scales[4] / FULL_SCALE))
            .push(0.0)
            .cast()
            .into();
        self
    }
}

/// The rows of all segments at one offset.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Cell {
    pub rotation: Rotation,
    /// Scaled, from the centre of a lattice or else from the template.
    pub offset: [f32; 8],
    /// The polarisation tensors that give its antenna patterns.
    pub plus: [f32; 6],
    pub cross: [f32; 6],
    /// One bin, per unit of time and in Hz.
    pub step: Slope,
    pub hertz: f32,
    /// Where a GPU keeps the series.
    pub first_sample: u32,
    pub first_segment: u32,
    pub segments: u32,
    /// The first is all detectors together. Any others are each alone.
    pub channels: u32,
    /// Where a GPU computes and keeps its rows.
    pub first_row: u32,
    pub first_bin: u32,
    /// Where a GPU keeps its patch's drifts, and what it ranks by.
    pub first_drift: u32,
    pub statistic: u32,
    padding: u32,
}

impl Cell {
    /// With the antenna patterns of `sky`, at no offset yet.
    pub fn new(table: &SampleTable, layout: &Layout, template: Template, sky: SkyPosition) -> Self {
        let tensors = SkyFrame::new(sky).polarisations;
        let [plus, cross] = tensors.map(|tensor| tensor.map(|part| part as f32));
        Self {
            rotation: Rotation::none(table, template),
            plus,
            cross,
            step: Slope::new(layout.step * table.scales[0] / FULL_SCALE),
            hertz: layout.step as f32,
            first_segment: layout.first_segment as u32,
            segments: layout.segments.len() as u32,
            channels: 1,
            ..Self::zeroed()
        }
    }

    pub fn at(mut self, table: &SampleTable, offset: Offset, origin: Offset) -> Self {
        self.rotation = self.rotation.to(table, offset);
        self.offset = table.scaled(offset - origin);
        self
    }
}

/// Templates on a lattice that is bent to the celestial sphere, in blocks that share rows.
pub struct Scan {
    pub centre: Offset,
    /// A step in each direction but frequency.
    pub axes: Vec<Offset>,
    /// A step of 1 Hz towards the source, with the spins that make up for it.
    pub outwards: Offset,
    /// The points of a block along each axis. The first runs fastest.
    pub sides: [u32; LATTICE_AXES],
    /// The offsets at which rows are made.
    pub cells: Vec<Offset>,
    /// In order of their cells.
    pub blocks: Vec<Block>,
}

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Block {
    /// Its first point, in steps from the centre.
    pub corner: [f32; LATTICE_AXES],
    /// Each point has so many times [`RUN_BINS`] frequencies around it.
    pub runs: u32,
    pub cell: u32,
    /// Set by a GPU's queue.
    pub lattice: u32,
}

/// A scan's steps, scaled.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Lattice {
    pub axes: [[f32; 8]; LATTICE_AXES],
    /// The last component is the sphere's radius.
    pub outwards: [f32; 8],
    pub sides: [u32; LATTICE_AXES],
    padding: [u32; 3],
}

impl Lattice {
    pub fn new(table: &SampleTable, scan: &Scan, frequency: f64) -> Self {
        let mut outwards = table.scaled(scan.outwards / table.scales[4]);
        outwards[7] = (frequency * table.scales[4]) as f32;
        Self {
            axes: std::array::from_fn(|at| {
                scan.axes.get(at).map_or([0.0; 8], |&own| table.scaled(own))
            }),
            outwards,
            sides: scan.sides,
            padding: [0; 3],
        }
    }
}

impl Block {
    /// Its `point`-th point, in steps from the centre.
    pub fn steps(&self, sides: [u32; LATTICE_AXES], mut point: u32) -> [f32; LATTICE_AXES] {
        std::array::from_fn(|axis| {
            let place = point % sides[axis];
            point /= sides[axis];
            self.corner[axis] + place as f32
        })
    }
}

/// The best template of a block.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Loudest {
    /// The sum of 2F in a scan, and otherwise the ranking statistic.
    pub value: f32,
    /// The mean 2F, except in a scan.
    pub two_f: f32,
    /// The lattice point or the fine point.
    pub point: f32,
    pub bin: f32,
}

impl Loudest {
    pub const NONE: Self = Self {
        value: f32::NEG_INFINITY,
        two_f: 0.0,
        point: 0.0,
        bin: 0.0,
    };

    pub fn key(&self) -> [f32; 2] {
        [self.value, self.two_f]
    }
}

/// The fine templates of a search, which read the rows of each coarse point at shifts.
#[derive(Clone, Copy)]
pub struct FineGrid {
    /// Frequencies, besides the extra ones at each end of a row.
    pub bins: usize,
    pub extra_bins: usize,
    pub refinement: [usize; 2],
}

impl FineGrid {
    /// The bin of a row that the `fine`-th point reads for its first frequency.
    #[inline(always)]
    pub fn shift(&self, fine: usize, drift: [f32; 2]) -> usize {
        let [outer, inner] = self.refinement;
        let first = (fine / inner) as f32 - (outer / 2) as f32;
        let second = (fine % inner) as f32 - (inner / 2) as f32;
        let shift = self.extra_bins as f32 + 0.5 + (first * drift[0] + second * drift[1]);
        (shift as usize).min(2 * self.extra_bins)
    }
}

/// Some coarse points at one sky point.
pub struct Patch {
    pub sky: SkyPosition,
    /// From the series' template to the first bin of each one's rows.
    pub offsets: Vec<Offset>,
    /// The bins by which a fine step in each spin-down shifts each segment's row.
    pub drifts: Vec<[f32; 2]>,
}

/// How a search ranks its templates.
#[derive(Clone, Copy)]
pub struct Ranking {
    /// Its first statistic decides.
    pub scorer: Scorer,
    pub channels: usize,
}
