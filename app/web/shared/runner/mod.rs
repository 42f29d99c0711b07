//! One search at a time, from its start to its end: its state and its controls.

pub mod panel;
mod wake;

use std::rc::Rc;

use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;

use super::client;
use super::device::Devices;
use super::task::Task;
use super::widgets::effect;
use crate::protocol::js::WorkerGuard;
use crate::protocol::{
    Checkpoint, Command, Failure, FailureKind, Job, Message, Progress, Request, Results,
    SearchOptions, Snapshot,
};
use wake::StayAwake;

/// How often a search that failed part-way is restarted without asking.
const MAX_RESTARTS: usize = 3;
/// Well under the minute that a crash may cost.
const CHECKPOINT_SECONDS: f64 = 20.0;
/// A search that is being stopped gets this many waits of `STOP_POLL_MS` for its checkpoint, in case its device hangs.
const STOP_POLLS: u32 = 200;
const STOP_POLL_MS: u32 = 50;

#[wasm_bindgen(raw_module = "./jobs.js")]
extern "C" {
    type Control;
    #[wasm_bindgen(constructor)]
    fn new() -> Control;
    #[wasm_bindgen(method)]
    fn pause(this: &Control);
    #[wasm_bindgen(method)]
    fn resume(this: &Control);
    #[wasm_bindgen(method, js_name = setLoad)]
    fn set_load(this: &Control, percent: f64);
    #[wasm_bindgen(method)]
    fn checkpoint(this: &Control);
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Idle,
    Working,
    Finished,
    Failed,
    Cancelled,
}

#[derive(Clone, Copy)]
pub struct Runner {
    pub devices: Devices,
    pub phase: RwSignal<Phase>,
    /// `None` until the data are read.
    pub progress: RwSignal<Option<Progress>>,
    pub snapshot: RwSignal<Option<Snapshot>>,
    pub failure: RwSignal<Option<Failure>>,
    /// The latest of this search.
    pub checkpoint: StoredValue<Option<Checkpoint>>,
    /// What is happening before there is progress.
    pub activity: RwSignal<&'static str>,
    paused: RwSignal<bool>,
    /// Whether it waits for a last checkpoint.
    stopping: RwSignal<bool>,
    /// The share of the device, in percent.
    pub load: RwSignal<f64>,
    /// Why the search was last restarted.
    restart_cause: RwSignal<Option<String>>,
    control: StoredValue<Control>,
    worker: StoredValue<Option<WorkerGuard>>,
    task: Task,
    stopper: Task,
}

impl Runner {
    pub fn new() -> Self {
        let runner = Self {
            devices: Devices::shared(),
            phase: RwSignal::default(),
            progress: RwSignal::default(),
            snapshot: RwSignal::default(),
            failure: RwSignal::default(),
            checkpoint: StoredValue::default(),
            activity: RwSignal::default(),
            paused: RwSignal::default(),
            stopping: RwSignal::default(),
            load: RwSignal::new(100.0),
            restart_cause: RwSignal::default(),
            control: StoredValue::new(Control::new()),
            worker: StoredValue::default(),
            task: Task::default(),
            stopper: Task::default(),
        };
        Effect::new(move |_: Option<Option<StayAwake>>| {
            (runner.is_busy() && !runner.paused.get()).then(StayAwake::new)
        });
        effect(move || runner.control.read_value().set_load(runner.load.get()));
        runner
    }

    pub fn is_busy(self) -> bool {
        self.phase.get() == Phase::Working
    }

    /// The fraction of the templates that is done.
    pub fn fraction(self) -> Option<f64> {
        let fraction = |progress: &Progress| progress.done / progress.total.max(1.0);
        self.progress.read().as_ref().map(fraction)
    }

    /// Starts afresh with `work`, which prepares a search, awaits [`Self::search`] and sets the last phase.
    pub fn begin(self, activity: &'static str, work: impl Future<Output = ()> + 'static) {
        self.clear();
        self.activity.set(activity);
        self.phase.set(Phase::Working);
        self.task.start(work);
    }

    /// Terminates the worker and forgets its search, but leaves the phase and any pause as they are.
    pub fn end_search(self) {
        self.worker.set_value(None);
        self.progress.set(None);
        self.snapshot.set(None);
        self.restart_cause.set(None);
        self.checkpoint.set_value(None);
    }

    pub fn clear(self) {
        self.end_search();
        self.failure.set(None);
        self.stopper.stop();
        self.stopping.set(false);
        self.set_paused(false);
        self.phase.set(Phase::Idle);
    }

    /// Searches on the chosen device, from [`Self::checkpoint`] if there is one.
    pub async fn search(
        self,
        command: Command,
        on_checkpoint: Rc<dyn Fn(Checkpoint)>,
    ) -> Result<Results, Failure> {
        let on_message = Rc::new(move |message| {
            if let Message::Checkpoint(checkpoint) = message {
                on_checkpoint(checkpoint);
            }
        });
        self.search_as(&Job::Search, command, on_message).await
    }

    /// The same for any `job` that searches. `on_message` gets all but its progress and snapshots.
    pub async fn search_as(
        self,
        job: &dyn Fn(SearchOptions) -> Job,
        mut command: Command,
        on_message: Rc<dyn Fn(Message)>,
    ) -> Result<Results, Failure> {
        self.devices.apply(&mut command.args);
        let (mut restarts, mut reached) = (0, 0.0);
        loop {
            let outcome = self.attempt(job, command.clone(), on_message.clone()).await;
            let is_cancelled = self.worker.write_value().take().is_none();
            let fraction = untrack(|| self.fraction()).unwrap_or(0.0);
            match outcome {
                Err(_) if is_cancelled => return Err(Failure::new(FailureKind::Cancelled, "")),
                // A failure after some progress is the device's or the worker's, not the input's.
                Err(failure) if fraction > reached && restarts < MAX_RESTARTS => {
                    (restarts, reached) = (restarts + 1, fraction);
                    self.restart_cause.set(Some(failure.message));
                }
                outcome => return outcome,
            }
        }
    }

    async fn attempt(
        self,
        job: &dyn Fn(SearchOptions) -> Job,
        command: Command,
        on_other: Rc<dyn Fn(Message)>,
    ) -> Result<Results, Failure> {
        let job = job(SearchOptions {
            resume: self.checkpoint.get_value(),
            checkpoint_period: Some(CHECKPOINT_SECONDS),
            snapshots: true,
        });
        let on_message = Box::new(move |message| match message {
            Message::Progress(progress) => self.progress.set(Some(progress)),
            Message::Snapshot(snapshot) => self.snapshot.set(Some(snapshot)),
            Message::Checkpoint(ref checkpoint) => {
                self.checkpoint.set_value(Some(checkpoint.clone()));
                on_other(message);
            }
            _ => on_other(message),
        });
        let request = Request { job, command };
        let (worker, promise) = client::start(&request, &self.control.read_value(), on_message);
        self.worker.set_value(Some(worker));
        client::result(promise).await
    }

    /// Ends the work as failed or cancelled.
    pub fn fail(self, failure: Failure) {
        if failure.kind == FailureKind::Cancelled {
            return self.phase.set(Phase::Cancelled);
        }
        self.failure.set(Some(failure));
        self.phase.set(Phase::Failed);
    }

    pub fn request_checkpoint(self) {
        self.control.read_value().checkpoint();
    }

    fn set_paused(self, paused: bool) {
        self.paused.set(paused);
        if paused {
            self.control.read_value().pause();
            self.request_checkpoint();
        } else {
            self.control.read_value().resume();
        }
    }

    /// Cancels once the search has made a checkpoint.
    fn stop(self) {
        if self.stopping.get_untracked() {
            return;
        }
        let latest = move || self.checkpoint.get_value().map(|it| JsValue::from(it.0));
        let before = latest();
        self.stopping.set(true);
        self.set_paused(true);
        self.stopper.start(async move {
            for _ in 0..STOP_POLLS {
                if self.progress.read_untracked().is_none() || latest() != before {
                    break;
                }
                TimeoutFuture::new(STOP_POLL_MS).await;
            }
            if untrack(|| self.is_busy()) {
                self.cancel();
            }
        });
    }

    /// With a worker, [`Self::search`] reports the cancellation to its caller, which may have a record to save.
    fn cancel(self) {
        self.stopper.stop();
        if self.worker.write_value().take().is_none() {
            self.task.stop();
            self.phase.set(Phase::Cancelled);
        }
    }
}
