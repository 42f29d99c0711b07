//! What a search tells its caller, while it runs and when it ends.

use std::time::Duration;

use crate::data::Data;
use crate::engine::DeviceInfo;
use crate::engine::profile::Profile;
use crate::plan::Plan;
use crate::stats::Toplist;

/// News from a running search.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// Something in the input is doubtful, but the search goes on.
    Warning(String),
    /// A GPU is being tuned, which takes a few seconds on its first use.
    Tuning(DeviceInfo),
    /// The input is read and the device is open.
    Started(Setup),
    /// Another batch of templates is done.
    Progress(Progress),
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
    /// Segments of data.
    pub segments: usize,
    /// SFTs in those segments.
    pub sfts: usize,
    /// The detectors' names, in the order of the per-detector values.
    pub detectors: Vec<String>,
}

impl Setup {
    pub(super) fn new(device: DeviceInfo, plan: &Plan, data: &Data) -> Self {
        Self {
            device,
            templates: plan.grid.template_count(),
            sky_points: plan.grid.sky.len(),
            segments: data.segments.len(),
            sfts: data.sft_count(),
            detectors: data
                .detectors
                .iter()
                .map(|detector| detector.name().to_owned())
                .collect(),
        }
    }
}

/// How far a search has come.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// Templates searched.
    pub done: u64,
    /// Templates in all.
    pub total: u64,
    /// Time since the first batch.
    pub elapsed: Duration,
}

impl Progress {
    /// Templates per second so far.
    pub fn rate(&self) -> f64 {
        self.done as f64 / self.elapsed.as_secs_f64().max(1e-6)
    }

    /// The time that the rest will take at this rate, once there is one.
    pub fn time_left(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.total.saturating_sub(self.done) as f64 / self.rate()).ok()
    }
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
