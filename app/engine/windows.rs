//! 2F in transient windows of every start and length (Prix, Giampanis and Messenger 2011, PRD 84, 023007).
//!
//! A window is a weighted sum of consecutive atoms. It follows from its neighbour by a recurrence, so a steady and a
//! decaying window both cost a few operations. Places count atoms, with fractions in units of 2⁻³².

use bytemuck::{Pod, Zeroable};

use super::list::FaFb;
use super::stage::view::WORST_CONDITION;
use super::{Device, cpu, gpu};
use crate::Result;

/// The most starts, lengths or templates of a [`Tile`], and the greatest place.
pub const WIDEST_TILE: usize = 1 << 14;
pub const FURTHEST: f64 = (1 << 29) as f64;
/// The most [`cost`] of a tile. That keeps a GPU's submission short, and its cells within 128 MiB.
pub const TILE_COST: usize = 1 << 25;
/// The starts that one thread of a GPU takes.
pub(super) const RUN: usize = 512;
/// Over the squared trace, that of the worst matrix that separates the two polarisations.
pub(super) const LEAST_DETERMINANT: f64 =
    WORST_CONDITION / ((1.0 + WORST_CONDITION) * (1.0 + WORST_CONDITION));

/// The SFTs that start within one SFT's length.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Atom {
    /// Fa and Fb, by real and imaginary part.
    pub amplitudes: [f32; 4],
    /// A, B, C and 0.
    pub matrix: [f32; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Start {
    pub whole: i32,
    pub fraction: u32,
    /// The window's first atom.
    pub first: u32,
}

/// With half an atom added, so that a window ends at the nearest border.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Length {
    pub whole: i32,
    pub fraction: u32,
    /// The factor on the amplitude from one atom to the next, and minus its logarithm.
    pub kept: f32,
    pub decay: f32,
}

/// The windows of one start or one length.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Line {
    /// For a length, the highest 2F and the first start that has it. For a start, only a scale.
    pub two_f: f32,
    pub at: u32,
    /// Of the likelihoods exp F, over that of `two_f`.
    pub sum: f32,
}

/// A part of some templates' maps.
pub struct Tile<'a> {
    /// By template.
    pub atoms: &'a [Vec<Atom>],
    /// In order of time.
    pub starts: &'a [Start],
    pub lengths: &'a [Length],
    pub keeps_cells: bool,
}

/// One template's part.
pub struct Mapped {
    /// Of the starts, then of the lengths.
    pub lines: Vec<Line>,
    /// 2F by start, then length, if they are kept.
    pub cells: Vec<f32>,
}

impl From<FaFb> for Atom {
    fn from(FaFb { fa, fb, matrix }: FaFb) -> Self {
        Self {
            amplitudes: [fa.re, fa.im, fb.re, fb.im].map(|part| part as f32),
            matrix: [matrix.a, matrix.b, matrix.c, 0.0].map(|part| part as f32),
        }
    }
}

/// It rounds up, so that a sum that should be whole is not less.
fn split(place: f64) -> (i32, u32) {
    let units = (place * 2f64.powi(32)).ceil() as i64;
    ((units >> 32) as i32, units as u32)
}

impl Start {
    /// A steady window begins at the nearest border of the `atoms`, and one that `decays` at the next.
    pub fn new(place: f64, decays: bool, atoms: usize) -> Self {
        let (whole, fraction) = split(place);
        let first = if decays { place.ceil() } else { place + 0.5 };
        Self {
            whole,
            fraction,
            first: atoms.min(first as usize) as u32,
        }
    }

    /// The atom after the last one of its window.
    #[inline]
    pub(super) fn end(&self, length: &Length, atoms: usize) -> usize {
        let (_, carry) = self.fraction.overflowing_add(length.fraction);
        atoms.min((self.whole + length.whole + i32::from(carry)).max(0) as usize)
    }
}

impl Length {
    /// At least two atoms. The amplitude falls by exp(−`decay`) with each.
    pub fn new(atoms: f64, decay: f64) -> Self {
        let ((whole, fraction), kept) = (split(atoms + 0.5), (-decay).exp() as f32);
        Self {
            whole,
            fraction,
            kept,
            decay: -f64::from(kept).ln() as f32,
        }
    }
}

/// Of one length and one template, in cells.
pub fn cost(starts: usize, atoms: usize) -> usize {
    starts + starts.div_ceil(RUN) * atoms / 32
}

impl Tile<'_> {
    /// By template.
    pub async fn map(&self, device: &Device) -> Result<Vec<Mapped>> {
        match device {
            Device::Gpu(own) => gpu::windows::map(own, self).await,
            _ => Ok(cpu::windows::map(self)),
        }
    }
}
