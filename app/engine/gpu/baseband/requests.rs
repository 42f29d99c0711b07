//! The requests that many time series have made of a GPU, and their answers.

use bytemuck::{Pod, Zeroable};

use crate::engine::baseband::Block;
use crate::engine::baseband::tasks::{Cell, Lattice, Rotation};
use crate::engine::scoring::Scorer;
use crate::signal::Template;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Heterodyne {
    pub first_sample: u32,
    pub has_data: u32,
    pub first_wave: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Point {
    pub rotation: Rotation,
    pub first_sample: u32,
    pub first_segment: u32,
    pub segments: u32,
    pub padding: u32,
}

/// One segment of one series, for one detector.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Piece {
    pub first_sample: u32,
    pub segment: u32,
    pub detector: u32,
}

#[derive(Default)]
pub struct Requests {
    pub templates: Vec<Template>,
    pub heterodynes: Vec<Heterodyne>,
    pub points: Vec<Point>,
    pub pieces: Vec<Piece>,
    pub cells: Vec<Cell>,
    pub lattices: Vec<Lattice>,
    pub blocks: Vec<Block>,
    pub drifts: Vec<[f32; 2]>,
    /// The requests differ only in the statistic that they rank by.
    pub scorer: Option<Scorer>,
}

impl Requests {
    /// Keeps the memory of the long lists, which would otherwise grow again while all threads wait.
    pub fn emptied(mut self) -> Self {
        self.cells.clear();
        self.blocks.clear();
        Self {
            cells: self.cells,
            blocks: self.blocks,
            ..Self::default()
        }
    }
}

/// The kinds of request that have answers.
#[derive(Clone, Copy)]
pub enum Kind {
    Points,
    Pieces,
    /// Of lattices or of a fine grid.
    Blocks,
}

#[derive(Default)]
pub struct Answers {
    pub values: Vec<[f32; 4]>,
    /// Where those of each kind begin.
    pub starts: [usize; 3],
}
