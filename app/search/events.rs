//! What a search reports to its caller, while it runs and when it ends.

use std::time::Duration;

use super::state::SearchState;
use crate::astro::SkyPosition;
use crate::engine::DeviceInfo;
use crate::engine::profile::Profile;
use crate::stats::{Candidate, Statistic, Toplist};

/// A notification from a running search.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// Something in the input is suspect, or a device has had trouble, but the search goes on.
    Warning(String),
    /// The session's checkpoint is accepted, and had come this far.
    Resumed(Progress),
    /// The session's checkpoint is damaged or of another search, as the text says. The search starts afresh.
    CheckpointRefused(String),
    /// The data are loaded, and the device has had no work yet. A caller may block here until it is free.
    Prepared,
    /// A GPU is being tuned, which takes a few seconds on its first use.
    Tuning(DeviceInfo),
    /// The input is read, and the device has passed its test.
    Started(Setup),
    /// Another batch of templates is done.
    Progress(Progress),
    /// The search so far, for [`Session::resume`](crate::Session::resume). It replaces all earlier ones.
    Checkpoint(Vec<u8>),
    /// A GPU has computed wrongly, so the checkpoints so far must be deleted. A valid one follows.
    CheckpointsVoid,
    /// What a [watched](crate::Session::watch) search has found so far.
    Snapshot(Snapshot),
    /// The toplists are final, and their candidates are being scored again.
    Recalculating {
        /// Candidates scored so far.
        done: usize,
        /// Distinct candidates in all toplists.
        candidates: usize,
    },
    /// The coarse rows are being computed again, for `--printFstat1` or `--loudestTwoFPerSeg`.
    CoarseRows {
        /// Coarse points done, from 1.
        done: u64,
        /// Coarse points over the whole sky.
        points: u64,
    },
    /// The next part of an output that is too large to hold (`--printFstat1`).
    Append {
        /// The file's name.
        file: String,
        /// What to add to it.
        text: String,
    },
}

/// The size of a search and where it runs.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Setup {
    /// The processor; several GPUs are named together.
    pub device: DeviceInfo,
    /// Fine templates in all.
    pub templates: u64,
    /// Points on the sky.
    pub sky_points: usize,
    /// Orbits at each of them; 0 for isolated sources.
    pub orbits: usize,
    /// Segments of data.
    pub segments: usize,
    /// SFTs in those segments.
    pub sfts: usize,
    /// The detectors' names, in the order of the per-detector values.
    pub detectors: Vec<String>,
}

/// How far a search has come.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// Templates searched.
    pub done: u64,
    /// Templates in all.
    pub total: u64,
    /// Time spent on them, without pauses.
    pub elapsed: Duration,
    /// `done` and `elapsed` when the present devices began.
    start: (u64, Duration),
}

impl Progress {
    pub(super) fn at_start(state: &SearchState) -> Self {
        let done = state.total - state.schedule.left();
        Self::new(done, state.total, state.metadata.search_time)
    }

    pub(super) fn new(done: u64, total: u64, elapsed: Duration) -> Self {
        Self {
            done,
            total,
            elapsed,
            start: (done, elapsed),
        }
    }

    /// The progress from the same start, when `left` templates remain after `time`.
    pub(super) fn after(self, time: Duration, left: u64) -> Self {
        Self {
            done: self.total - left,
            elapsed: self.start.1.saturating_add(time),
            ..self
        }
    }

    /// Templates per second since the search started or resumed.
    pub fn rate(&self) -> f64 {
        let (done, elapsed) = self.start;
        let seconds = self.elapsed.saturating_sub(elapsed).as_secs_f64();
        self.done.saturating_sub(done) as f64 / seconds.max(1e-6)
    }

    /// The time that the rest will take at this rate, once there is one.
    pub fn time_left(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.total.saturating_sub(self.done) as f64 / self.rate()).ok()
    }
}

/// A view of a running search, for live plots.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// What the first toplist is ranked by.
    pub statistic: Statistic,
    /// The top of that list, best first: at most 2,000.
    pub best: Vec<Candidate>,
    /// Each sky point that has been begun, with its loudest value of the statistic once that is known.
    /// In a grid of more than 20,000 points, each run of neighbours is given by its loudest.
    pub sky: Vec<(SkyPosition, Option<f32>)>,
    /// A histogram of mean 2F over templates that were picked at random. Its last bin also holds all beyond it.
    pub sample: Vec<u32>,
    /// The width of its bins, of which the first starts at 0.
    pub sample_step: f32,
}

/// What a finished search found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outcome {
    /// What was searched, and where.
    pub setup: Setup,
    /// One for each ranking statistic, in the order of the result files.
    pub toplists: Vec<Toplist>,
    /// The name and text of each result file, in HierarchSearchGCT's format.
    pub files: Vec<(String, String)>,
    /// Time from loading the device to the last template, without reading files or recalculating.
    pub search_time: Duration,
    /// Where the sweep's and the recalculation's time went, if the config's resources asked for that.
    pub profile: Option<Profile>,
}
