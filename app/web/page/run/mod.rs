//! One search at a time, from its start to its end: its state and its controls.

mod panel;
mod wake;

use std::rc::Rc;

use js_sys::Uint8Array;
use leptos::prelude::*;

use crate::client::{self, Job, Listeners, Running};
use crate::report::{Failure, Progress, Results, Snapshot};
use crate::task::Task;
pub use panel::{failure_notes, result_facts, status};
use wake::StayAwake;

/// How often a search that broke off is taken up again without asking.
const MAX_RESTARTS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Idle,
    Working,
    Finished,
    Failed,
    Cancelled,
}

pub type OnCheckpoint = Rc<dyn Fn(Uint8Array)>;

#[derive(Clone, Copy)]
pub struct Runner {
    pub phase: RwSignal<Phase>,
    /// `None` until the data are read.
    pub progress: RwSignal<Option<Progress>>,
    pub snapshot: RwSignal<Option<Snapshot>>,
    pub failure: RwSignal<Option<Failure>>,
    /// The latest of this search.
    pub checkpoint: StoredValue<Option<Uint8Array>>,
    /// What happens before there is progress.
    pub activity: RwSignal<&'static str>,
    /// On the button that ends the work.
    pub end_label: &'static str,
    paused: RwSignal<bool>,
    /// The share of the device, in percent.
    load: RwSignal<f64>,
    /// Why the search was last restarted.
    mishap: RwSignal<Option<String>>,
    running: StoredValue<Option<Worker>>,
    task: Task,
}

/// Ends the search when it is dropped.
struct Worker(Running);

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Runner {
    pub fn new() -> Self {
        let runner = Self {
            phase: RwSignal::new(Phase::Idle),
            progress: RwSignal::new(None),
            snapshot: RwSignal::new(None),
            failure: RwSignal::new(None),
            checkpoint: StoredValue::new(None),
            activity: RwSignal::new(""),
            end_label: "Cancel",
            paused: RwSignal::new(false),
            load: RwSignal::new(100.0),
            mishap: RwSignal::new(None),
            running: StoredValue::new(None),
            task: Task::new(),
        };
        Effect::new(move |_: Option<Option<StayAwake>>| {
            (runner.is_busy() && !runner.paused.get()).then(StayAwake::new)
        });
        runner
    }

    pub fn is_busy(self) -> bool {
        self.phase.get() == Phase::Working
    }

    /// The share of the templates that is done.
    pub fn share(self) -> Option<f64> {
        let share = |progress: &Progress| progress.done / progress.total.max(1.0);
        self.progress.read().as_ref().map(share)
    }

    /// Starts afresh with `work`, which prepares a search, awaits [`Self::search`] and sets the last phase.
    pub fn begin(self, activity: &'static str, work: impl Future<Output = ()> + 'static) {
        self.clear();
        self.activity.set(activity);
        self.phase.set(Phase::Working);
        self.task.start(work);
    }

    /// Ends the worker and forgets its search, but leaves the phase and a pause as they are.
    pub fn end_search(self) {
        self.running.set_value(None);
        self.progress.set(None);
        self.snapshot.set(None);
        self.mishap.set(None);
        self.checkpoint.set_value(None);
    }

    pub fn clear(self) {
        self.end_search();
        self.failure.set(None);
        self.paused.set(false);
        self.phase.set(Phase::Idle);
    }

    /// Searches from [`Self::checkpoint`], if there is one. Without results, the phase says why.
    pub async fn search(self, job: &Job, on_checkpoint: OnCheckpoint) -> Option<Results> {
        let (mut restarts, mut reached) = (0, 0.0);
        loop {
            let running = self.start_worker(job, on_checkpoint.clone());
            let outcome = running.finished().await;
            let is_cancelled = running.is_cancelled();
            self.running.set_value(None);
            let share = untrack(|| self.share()).unwrap_or(0.0);
            match outcome {
                Ok(results) => return Some(results),
                Err(_) if is_cancelled => self.phase.set(Phase::Cancelled),
                // What fails after it has made headway is the device or the worker, not the input.
                Err(failure) if share > reached && restarts < MAX_RESTARTS => {
                    (restarts, reached) = (restarts + 1, share);
                    self.mishap.set(Some(failure.message));
                    continue;
                }
                Err(failure) => self.fail(failure),
            }
            return None;
        }
    }

    fn start_worker(self, job: &Job, on_checkpoint: OnCheckpoint) -> Running {
        let listeners = Listeners {
            on_progress: Some(Box::new(move |news| self.progress.set(Some(news)))),
            on_snapshot: Some(Box::new(move |news| self.snapshot.set(Some(news)))),
            on_checkpoint: Some(Box::new(move |bytes| {
                self.checkpoint.set_value(Some(bytes.clone()));
                on_checkpoint(bytes);
            })),
        };
        let load = self.load.get_untracked() as u32;
        let running = client::start(job, self.checkpoint.get_value(), load, listeners);
        if self.paused.get_untracked() {
            running.pause();
        }
        self.running.set_value(Some(Worker(running.clone())));
        running
    }

    pub fn fail(self, failure: Failure) {
        self.failure.set(Some(failure));
        self.phase.set(Phase::Failed);
    }

    /// Whether a worker was there to be steered.
    fn steer(self, steer: &dyn Fn(&Running)) -> bool {
        let worker = self.running.read_value();
        worker.as_ref().map(|worker| steer(&worker.0)).is_some()
    }

    pub fn ask_for_checkpoint(self) {
        self.steer(&Running::checkpoint);
    }

    fn toggle_pause(self) {
        let paused = !self.paused.get_untracked();
        self.paused.set(paused);
        if paused {
            self.steer(&Running::pause);
            self.ask_for_checkpoint();
        } else {
            self.steer(&Running::resume);
        }
    }

    fn set_load(self, percent: f64) {
        self.load.set(percent);
        self.steer(&|running| running.set_load(percent as u32));
    }

    fn cancel(self) {
        if !self.steer(&Running::cancel) {
            self.task.stop();
            self.phase.set(Phase::Cancelled);
        }
    }
}
