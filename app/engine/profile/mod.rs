//! Where a search's time goes, step by step.

pub mod work;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use web_time::Instant;

pub use self::work::Work;

/// A stage of the method, in the order in which data pass through them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Step {
    /// Interpolating each detector's time series at the barycentre.
    Resampling,
    /// Transforming those series.
    LongFfts,
    /// Splitting their spectra into short series.
    SubbandSplit,
    /// Rows of 2F from the short series.
    SubbandRows,
    /// Rows of 2F by demodulation, in place of all the steps above.
    Demodulation,
    /// Rounding rows to one or two bytes.
    Packing,
    /// Bounding every template's sum over the segments.
    Screening,
    /// Each detector's rows, where a template passed the screen.
    DetectorRows,
    /// The statistics of the templates that passed.
    Scoring,
    /// All of scoring the toplists' candidates again.
    Recalculation,
}

impl Step {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Resampling => "resampling",
            Self::LongFfts => "long FFTs",
            Self::SubbandSplit => "cutting",
            Self::SubbandRows => "sub-band rows",
            Self::Demodulation => "demodulation",
            Self::Packing => "packing",
            Self::Screening => "screening",
            Self::DetectorRows => "per-detector rows",
            Self::Scoring => "scoring",
            Self::Recalculation => "recalculation",
        }
    }
}

/// What one step took in a whole search.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Cost {
    /// By a GPU's timestamps, summed over GPUs, or by the clock on the CPU engine.
    /// `None` on a GPU without timestamp queries.
    pub seconds: Option<f64>,
    /// `None` where the amount depends on what passed the screen.
    pub work: Option<Work>,
}

impl Cost {
    /// The share that the step reached of each of a device's `peaks`, which are per second.
    pub fn share_of(&self, peaks: Work) -> Option<Work> {
        let seconds = self.seconds.filter(|&seconds| seconds > 0.0)?;
        Some(
            self.work?
                .combined(peaks, |done, peak| done / seconds / peak),
        )
    }
}

/// What a search took of its device. [`Resources::profile`](crate::plan::Resources::profile) asks for it.
///
/// A GPU runs each dispatch as a pass of its own to time it, which adds some microseconds to each.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// The steps that ran.
    pub steps: BTreeMap<Step, Cost>,
    /// In seconds; `None` without a GPU's timestamps.
    pub longest_submission: Option<f64>,
    /// The most bytes held on any one GPU, without the driver's own; `None` on the CPU engine.
    pub gpu_memory: Option<u64>,
}

/// Adds to a search's profile. The default one belongs to none and does nothing.
#[derive(Clone, Copy, Default)]
pub struct Meter<'a> {
    profile: Option<&'a Mutex<Profile>>,
    /// The step that stands for all others.
    only: Option<Step>,
}

impl<'a> Meter<'a> {
    pub fn new(profile: Option<&'a Mutex<Profile>>) -> Self {
        Self {
            profile,
            only: None,
        }
    }

    /// A meter that counts everything under `step`.
    pub fn all_as(self, step: Step) -> Self {
        Self {
            only: Some(step),
            ..self
        }
    }

    pub fn is_on(self) -> bool {
        self.profile.is_some()
    }

    pub fn update(self, change: impl FnOnce(&mut Profile)) {
        if let Some(profile) = self.profile {
            change(&mut profile.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }

    fn book(self, step: Step, change: impl FnOnce(&mut Cost)) {
        self.update(|profile| change(profile.steps.entry(self.only.unwrap_or(step)).or_default()));
    }

    /// Records that `step` ran. Its `work` is the default if that is not known.
    pub fn count(self, step: Step, work: impl FnOnce() -> Work) {
        self.book(step, |cost| {
            let work = work();
            if work != Work::default() {
                cost.work = Some(cost.work.unwrap_or_default().plus(work));
            }
        });
    }

    pub fn add_seconds(self, step: Step, seconds: f64) {
        self.book(step, |cost| *cost.seconds.get_or_insert(0.0) += seconds);
    }

    /// Counts `work`, and the time until the timer is dropped.
    pub fn time(self, step: Step, work: impl FnOnce() -> Work) -> Timer<'a> {
        self.count(step, work);
        Timer {
            meter: self,
            step,
            started: self.is_on().then(Instant::now),
            within: None,
        }
    }
}

/// Adds its own lifetime to a step.
#[must_use]
pub struct Timer<'a> {
    meter: Meter<'a>,
    step: Step,
    started: Option<Instant>,
    within: Option<(Step, usize)>,
}

impl Timer<'_> {
    /// For one of `threads` that work side by side under a timer of `outer`: takes its share out of that.
    pub fn within(mut self, outer: Step, threads: usize) -> Self {
        self.within = Some((outer, threads));
        self
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        let Some(started) = self.started else { return };
        let mut seconds = started.elapsed().as_secs_f64();
        if let Some((outer, threads)) = self.within {
            seconds /= threads as f64;
            self.meter.add_seconds(outer, -seconds);
        }
        self.meter.add_seconds(self.step, seconds);
    }
}
