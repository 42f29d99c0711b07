//! How a caller controls a running search, and continues an interrupted one.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_timer::Delay;
use web_time::Instant;

use crate::engine::workers::{SpareWorkers, WorkerPool};
use crate::formats::{Files, Source, Store};

/// How often a waiting search looks at its control.
pub(super) const POLL_PERIOD: Duration = Duration::from_millis(20);

/// What [`Search::run_in`](crate::Search::run_in) takes besides the search itself. None of it changes a result.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Session {
    /// Controls the search; keep a clone.
    pub control: Control,
    /// The last [`Event::Checkpoint`](crate::Event::Checkpoint) of an earlier run, to go on from.
    pub resume: Option<Vec<u8>>,
    /// The time between checkpoints. With `None` they come only when the control asks or a device fails.
    pub checkpoint_period: Option<Duration>,
    /// Whether to send about four [`Snapshot`](crate::Snapshot)s a second.
    pub watch: bool,
    /// Tried in turn after `resume`. Each brings an event, until one is accepted.
    pub other_checkpoints: Vec<Vec<u8>>,
    pub(crate) workers: WorkerPool,
    pub(crate) readers: SpareWorkers,
    pub(crate) synthesisers: SpareWorkers,
}

/// A handle on a running search, for any thread. The search responds between batches.
#[derive(Debug, Clone, Default)]
pub struct Control(Arc<Mutex<Requests>>);

#[derive(Debug, Default)]
struct Requests {
    paused_since: Option<Instant>,
    earlier_pauses: Duration,
    load: Option<u32>,
    checkpoint: bool,
    stop: bool,
}

impl Control {
    /// Gives the device no more work. The search keeps its memory.
    pub fn pause(&self) {
        self.requests()
            .paused_since
            .get_or_insert_with(Instant::now);
    }

    /// Ends a pause.
    pub fn resume(&self) {
        let mut requests = self.requests();
        if let Some(since) = requests.paused_since.take() {
            requests.earlier_pauses += since.elapsed();
        }
    }

    /// Keeps the device busy for this share of the time, from 1 to 100, in place of `--gpuLoad`.
    pub fn set_load(&self, percent: u32) {
        self.requests().load = Some(percent);
    }

    /// Asks for one checkpoint soon, also during a pause. None comes before the data are read.
    pub fn checkpoint(&self) {
        self.requests().checkpoint = true;
    }

    /// Ends the search with [`Error::Cancelled`](crate::Error::Cancelled), after a checkpoint if it has started.
    pub fn stop(&self) {
        self.requests().stop = true;
    }

    fn requests(&self) -> MutexGuard<'_, Requests> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether it is paused, and not stopped.
    pub fn is_paused(&self) -> bool {
        let requests = self.requests();
        requests.paused_since.is_some() && !requests.stop
    }

    /// Whether [`stop`](Self::stop) has been called.
    pub fn is_stopped(&self) -> bool {
        self.requests().stop
    }

    pub(super) fn load(&self) -> Option<u32> {
        self.requests().load
    }

    pub(super) fn take_checkpoint_request(&self) -> bool {
        std::mem::take(&mut self.requests().checkpoint)
    }

    pub(super) async fn unpaused(&self) {
        while self.is_paused() {
            Delay::new(POLL_PERIOD).await;
        }
    }

    fn time_paused(&self) -> Duration {
        let requests = self.requests();
        let present = requests.paused_since.map(|since| since.elapsed());
        requests.earlier_pauses + present.unwrap_or_default()
    }
}

/// A clock that stands still during a pause.
pub(super) struct Stopwatch<'a> {
    control: &'a Control,
    started: Instant,
    paused_before: Duration,
}

impl<'a> Stopwatch<'a> {
    pub fn start(control: &'a Control) -> Self {
        Self {
            control,
            started: Instant::now(),
            paused_before: control.time_paused(),
        }
    }

    pub fn elapsed(&self) -> Duration {
        let paused = (self.control.time_paused()).saturating_sub(self.paused_before);
        self.started.elapsed().saturating_sub(paused)
    }
}

/// Files that check for a pause or a stop each time that one is opened.
pub(super) struct ControlledFiles<'a> {
    pub files: &'a dyn Files,
    pub control: &'a Control,
}

impl Files for ControlledFiles<'_> {
    fn open(&self, name: &str) -> io::Result<Box<dyn Source + '_>> {
        // Only another thread can pause a search that is reading, so a browser never sleeps here.
        while self.control.is_paused() {
            std::thread::sleep(POLL_PERIOD);
        }
        if self.control.is_stopped() {
            return Err(io::Error::other(crate::Error::Cancelled));
        }
        self.files.open(name)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.files.list(folder)
    }

    fn data_folders(&self) -> Vec<String> {
        self.files.data_folders()
    }

    fn is_in_memory(&self) -> bool {
        self.files.is_in_memory()
    }

    fn store(&self) -> Option<&dyn Store> {
        self.files.store()
    }
}
