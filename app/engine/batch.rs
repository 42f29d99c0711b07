//! The unit of work that an engine takes, and what it gives back.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::scoring::{Floor, Record};
use super::stage::shifts::Shifts;
use crate::astro::Spin;

/// The most records that one batch can return.
pub const MOST_RECORDS: usize = 1 << 17;

/// What an engine prepares once for many batches: the data from one sky point, around one spin.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Focus {
    pub sky: usize,
    /// At the mid-time, with the frequency of bin 0.
    pub centre: Spin,
    /// The bins of the rows that may be asked for.
    pub bins: Range<usize>,
}

/// Rows of 2F to compute, and what to make of them.
pub struct Batch {
    pub focus: Focus,
    /// Bin 0 of each row, at the mid-time. A row and its spin are called an entry.
    pub spins: Vec<Spin>,
    pub task: Task,
    /// The share of the batch that one submission to a GPU should hold.
    pub submission_share: f64,
}

impl Focus {
    pub fn new(sky: usize, centre: Spin, bins: Range<usize>) -> Self {
        Self { sky, centre, bins }
    }
}

impl Batch {
    /// A batch that a GPU gets in submissions as short as can be.
    pub fn new(focus: Focus, spins: Vec<Spin>, task: Task) -> Self {
        Self {
            focus,
            spins,
            task,
            submission_share: 0.0,
        }
    }

    pub fn in_one_submission(mut self) -> Self {
        self.submission_share = 1.0;
        self
    }
}

pub enum Task {
    /// Report the fine templates that reach a floor.
    Search(Selection),
    /// Report bin 0 of every entry.
    Rescore,
    /// Return these bins of the only entry's joint rows.
    Rows(Range<usize>),
}

/// Which fine templates to score, and which of them to report.
pub struct Selection {
    pub bins: Range<usize>,
    pub shifts: Arc<Shifts>,
    pub floors: Vec<Floor>,
    /// More records than this are an overflow.
    pub room: usize,
}

impl Selection {
    /// Whether every template is reported.
    pub fn is_open(&self) -> bool {
        self.floors.iter().all(Floor::is_open)
    }
}

#[derive(Serialize, Deserialize)]
pub enum BatchOutput {
    /// All that the task asked for, in any order.
    Records(Vec<Record>),
    /// Some of too many records, or of those in too many blocks that passed the screen.
    Overflow(Vec<Record>),
    /// By segment.
    Rows(Vec<Vec<f32>>),
}

/// The largest batches that an engine takes.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    /// Template bins in a focus.
    pub tile: usize,
    pub entries: usize,
    pub fines: usize,
    /// Bins of a [`Task::Rows`].
    pub row_bins: usize,
}

/// What an engine would take of its device, known before it is made.
#[derive(Debug, Clone, Copy)]
pub struct Demands {
    /// Template bins in a focus.
    pub tile: usize,
    /// About how much memory.
    pub bytes: u64,
}

/// Cuts `range` into the fewest even parts of at most `widest`, which start at multiples of `grain` from its start.
pub fn even_parts(
    range: Range<usize>,
    widest: usize,
    grain: usize,
) -> impl Iterator<Item = Range<usize>> + Clone {
    let parts = range.len().div_ceil(widest).max(1);
    let width = range.len().div_ceil(parts).next_multiple_of(grain).max(1);
    let end = range.end;
    range
        .step_by(width)
        .map(move |first| first..(first + width).min(end))
}
