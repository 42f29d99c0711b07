//! Scoring at the end of a batch, for the few blocks of templates that passed its screen.
//!
//! A chunk then holds joint rows alone, so it is several times as large and takes half the dispatches.
//! In return, each block's rows are computed again, which pays only while few pass.

use super::chunk::{Chunk, Footprint, ITEM_BINS};
use super::memory::Memory;
use crate::engine::batch::Selection;
use crate::engine::stage::Stage;
use crate::engine::stage::subbands::PIECE;

/// The most blocks times segments that are scored together.
const MOST_ROWS: usize = 1 << 16;
/// The most pieces that a block's row may touch, as one workgroup transforms them all.
pub const LONGEST_RUN: usize = 16;
/// A piece for one block costs this many of a whole row, in which several share their chirp.
const PIECE_COST: f64 = 1.3;
/// So few blocks are deferred even in the smallest batch.
const FEW_BLOCKS: f64 = 8.0;
/// A batch has room for this many times the blocks at which deferring no longer pays.
const HEADROOM: f64 = 2.0;

pub struct Deferral {
    /// Blocks that are scored together; 0 if none can be.
    pub together: usize,
    /// The most that the worklist holds.
    most: usize,
    /// The share of all blocks up to which deferring pays.
    break_even: f64,
    /// The share that passed in the last batch. One that was not deferred counts a block once for each of its items.
    passing_share: f64,
}

/// The most pieces that a block's row touches in any segment, and the share of a piece that a block takes.
fn block_extent(stage: &Stage) -> Option<(f64, f64)> {
    let resampling = stage.resampling.as_ref()?;
    let pieces_per_bin = (resampling.transforms.iter())
        .map(|own| own.decimation as f64 / (PIECE - 2 * own.guard(resampling.neighbourhood)) as f64)
        .fold(0.0, f64::max);
    let pieces = 1.0 + (ITEM_BINS + stage.reach) as f64 * pieces_per_bin;
    Some((pieces, ITEM_BINS as f64 * pieces_per_bin))
}

fn blocks_in(entries: usize, selection: &Selection) -> usize {
    entries.saturating_mul(selection.bins.len().div_ceil(ITEM_BINS))
}

impl Deferral {
    /// Demodulation gives the detectors' rows with the joint ones.
    pub fn is_possible(stage: &Stage) -> bool {
        let has_short_rows = |(pieces, _)| pieces < LONGEST_RUN as f64;
        stage.channels > 1
            && !stage.is_recalculation
            && block_extent(stage).is_some_and(has_short_rows)
    }

    /// Whether rows that are only screened keep 16 bits of each value. A thread stores two neighbouring bins as one word.
    pub fn truncates(stage: &Stage) -> bool {
        !stage.is_decimated()
    }

    /// How many times smaller a chunk's rows are.
    pub fn row_saving(stage: &Stage) -> usize {
        stage.channels << usize::from(Self::truncates(stage))
    }

    pub fn new(stage: &Stage, memory: &Memory) -> Self {
        let (pieces, share) = block_extent(stage).unwrap_or((1.0, 0.0));
        let own = Footprint::of(stage, 1, ITEM_BINS);
        let together = (memory.chunk.rows / own.rows).min(MOST_ROWS / stage.segments());
        Self {
            together: together * usize::from(Self::is_possible(stage)),
            most: memory.items,
            break_even: share / (pieces * PIECE_COST * stage.channels as f64),
            passing_share: 1.0,
        }
    }

    /// How many blocks of a batch may pass, if it should defer its scoring.
    pub fn room_for(&self, entries: usize, selection: &Selection) -> Option<usize> {
        let blocks = blocks_in(entries, selection);
        let paying = FEW_BLOCKS.max(self.break_even * blocks as f64);
        let room = ((HEADROOM * paying) as usize)
            .checked_next_multiple_of(self.together)?
            .min(blocks)
            .min(self.most);
        let templates =
            entries as u64 * selection.shifts.fines.len() as u64 * selection.bins.len() as u64;
        // A batch with room for all its records must not overflow.
        let is_safe = room == blocks || templates > selection.room as u64;
        let expected = self.passing_share * blocks as f64;
        (is_safe && !selection.is_open() && expected <= paying.min(room as f64)).then_some(room)
    }

    /// The blocks of a batch, if it shows how many of the next will pass.
    pub fn sample_size(entries: usize, selection: &Selection) -> Option<usize> {
        (!selection.is_open()).then(|| blocks_in(entries, selection))
    }

    pub fn learn(&mut self, passed: usize, sample_size: usize) {
        self.passing_share = (passed as f64 / sample_size as f64).min(1.0);
    }

    /// The chunks in which up to `room` blocks are scored. Their entries follow `first_entry` others.
    pub fn chunks(
        &self,
        stage: &Stage,
        selection: &Selection,
        first_entry: usize,
        room: usize,
    ) -> impl Iterator<Item = Chunk> {
        let (bins, together) = (selection.bins.clone(), self.together);
        (0..room).step_by(together).map(move |first| {
            let entries = first_entry..first_entry + together.min(room - first);
            Chunk {
                first_deferred: first as u32,
                marks_per_entry: 0,
                end_bin: bins.end as u32,
                ..Chunk::new(stage, entries, bins.start..bins.start + ITEM_BINS)
            }
        })
    }
}
