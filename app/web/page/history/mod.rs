//! The user's own searches: the one that is shown, and those in the browser's storage.

mod claim;
mod list;
mod record;
mod shelf;
mod view;

use std::rc::Rc;

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::Blob;

use crate::client::Job;
use crate::device::Machine;
use crate::link::Place;
use crate::report::{Failure, Results};
use crate::run::{Phase, Runner};
use crate::task::spawn;
use claim::Claim;
pub use list::interruption;
use record::{Input, Record, Status};
use shelf::Fault;
pub use view::RunsView;

const ELSEWHERE: &str = "another tab has this run; pause or cancel it there";

#[derive(Clone, Copy)]
pub struct History {
    pub runner: Runner,
    machine: Machine,
    /// Newest first.
    records: RwSignal<Vec<Record>>,
    /// The ids of the runs that some tab is working on.
    claimed: RwSignal<Vec<String>>,
    fault: RwSignal<Option<Fault>>,
    /// The run that the runner's state belongs to.
    current: RwSignal<Option<Record>>,
    /// Its files, as far as they are at hand.
    job: RwSignal<Job>,
    results: RwSignal<Option<Results>>,
    /// Its files that the user must give again.
    missing: RwSignal<Vec<Input>>,
    files_are_kept: RwSignal<bool>,
    /// The files in the form, which may be those that a run misses.
    offered: Callback<(), Vec<(String, Blob)>>,
}

impl History {
    pub fn new(offered: Callback<(), Vec<(String, Blob)>>) -> Self {
        let history = Self {
            runner: Runner::new(),
            machine: Machine::shared(),
            records: RwSignal::default(),
            claimed: RwSignal::default(),
            fault: RwSignal::default(),
            current: RwSignal::default(),
            job: RwSignal::default(),
            results: RwSignal::default(),
            missing: RwSignal::default(),
            files_are_kept: RwSignal::new(true),
            offered,
        };
        spawn(history.refresh());
        history
    }

    /// Reads the list again, which other tabs may have changed.
    pub async fn refresh(self) {
        // In this order a run that has just ended elsewhere cannot pass for an interrupted one.
        let claimed = claim::claimed().await;
        let records = Record::all().await.unwrap_or_default();
        if claimed != *self.claimed.read_untracked() {
            self.claimed.set(claimed);
        }
        if records != *self.records.read_untracked() {
            self.records.set(records);
        }
    }

    /// Whether some tab was at work when the list was last read.
    pub fn has_claimed_runs(self) -> bool {
        !self.claimed.read_untracked().is_empty()
    }

    async fn note(self, saved: Result<(), Fault>) {
        if saved.err() != self.fault.get_untracked() {
            self.fault.set(saved.err());
        }
        self.refresh().await;
    }

    fn is_current(self, record: &Record) -> bool {
        (self.current.read().as_ref()).is_some_and(|current| current.id == record.id)
    }

    fn show(self, record: &Record) {
        if !untrack(|| self.is_current(record)) {
            self.job.set(Job::default());
        }
        self.current.set(Some(record.clone()));
        self.results.set(None);
        self.missing.set(Vec::new());
        self.files_are_kept.set(true);
        Place::Runs.go();
    }

    pub fn start(self, title: String, job: Job) {
        let record = Record::new(title, &job);
        self.show(&record);
        self.runner.begin("Reading the files…", async move {
            let claim = Claim::take(&record.id).await;
            self.pursue(record, job, claim).await;
        });
    }

    /// Goes on from the run's checkpoint. `given` are files that the user has just picked for it.
    fn resume(self, record: Record, given: Vec<(String, Blob)>) {
        // This tab's checkpoint is there even when the storage is full.
        let in_memory =
            (self.runner.checkpoint.get_value()).filter(|_| untrack(|| self.is_current(&record)));
        self.show(&record);
        self.runner.begin("Reading the files…", async move {
            let Some(claim) = Claim::take(&record.id).await else {
                self.runner.fail(Failure::new(ELSEWHERE));
                return self.refresh().await;
            };
            if self.load_results(&record).await {
                return;
            }
            let (job, missing) = self.gather(&record, given).await;
            self.runner
                .checkpoint
                .set_value(record.checkpoint().await.or(in_memory));
            if missing.is_empty() {
                return self.pursue(record, job, Some(claim)).await;
            }
            self.job.set(job);
            self.missing.set(missing);
            self.runner.phase.set(Phase::Idle);
        });
    }

    fn open(self, record: Record) {
        self.show(&record);
        self.runner.begin("Opening the results…", async move {
            if !self.load_results(&record).await {
                let message = "the browser no longer has these results; copy the run to the form and start it again";
                self.runner.fail(Failure::new(message));
            }
        });
    }

    async fn load_results(self, record: &Record) -> bool {
        let Some((results, snapshot)) = record.results().await else {
            return false;
        };
        let (job, missing) = self.gather(record, Vec::new()).await;
        self.job.set(job);
        self.missing.set(missing);
        self.results.set(Some(results));
        self.runner.snapshot.set(snapshot);
        self.runner.phase.set(Phase::Finished);
        true
    }

    /// The run's job with the files that are stored or at hand, and the inputs that are neither.
    async fn gather(self, record: &Record, given: Vec<(String, Blob)>) -> (Job, Vec<Input>) {
        let at_hand = js_sys::Map::new();
        let offer = |files: &[(String, Blob)], label: fn(Input) -> String| {
            for file in files {
                at_hand.set(&label(Input::of(file)).into(), &file.1);
            }
        };
        // A file that the user has not picked for this run must be the very one.
        offer(&self.offered.run(()), |input| input.key);
        offer(&self.job.read_untracked().files, |input| {
            format!("own/{}", input.name)
        });
        offer(&given, |input| input.key);
        offer(&given, |input| input.likeness());
        let find = |input: &Input| {
            let labels = [
                format!("own/{}", input.name),
                input.key.clone(),
                input.likeness(),
            ];
            labels
                .into_iter()
                .find_map(|label| at_hand.get(&label.into()).dyn_into().ok())
        };
        let (mut files, mut missing) = (Vec::new(), Vec::new());
        for (input, stored) in record.inputs.iter().zip(record.files().await) {
            match stored.or_else(|| find(input)) {
                Some(blob) => files.push((input.name.clone(), blob)),
                None => missing.push(input.clone()),
            }
        }
        let args = record.args.clone();
        (Job { args, files }, missing)
    }

    /// Runs the search, and keeps its record up to date.
    async fn pursue(self, mut record: Record, job: Job, claim: Option<Claim>) {
        (record.status, record.remark) = (Status::Unfinished, String::new());
        self.current.set(Some(record.clone()));
        self.job.set(job.clone());
        let (first, files) = (record.clone(), job.clone());
        spawn(async move {
            self.note(first.save().await).await;
            self.files_are_kept.set(first.keep_files(&files).await);
        });
        let assigned = Job {
            args: self.machine.assign(&job.args),
            ..job
        };
        let on_checkpoint = Rc::new(move |bytes| {
            let share = untrack(|| self.runner.share());
            let mut current = self.current.write_untracked();
            let Some(record) = current.as_mut() else {
                return;
            };
            record.share = share.unwrap_or(record.share);
            let record = record.clone();
            spawn(async move { self.note(record.save_checkpoint(bytes).await).await });
        });
        let results = self.runner.search(&assigned, on_checkpoint).await;
        let record = self.current.get_untracked().unwrap_or(record);
        // The next run must not cut the saving short.
        spawn(async move {
            self.conclude(record, results).await;
            drop(claim);
        });
    }

    async fn conclude(self, mut record: Record, results: Option<Results>) {
        let saved = match (results, self.runner.failure.get_untracked()) {
            (Some(results), _) => {
                (record.status, record.share) = (Status::Finished, 1.0);
                record.remark = best_candidate(&results);
                self.results.set(Some(results.clone()));
                self.runner.phase.set(Phase::Finished);
                record
                    .save_results(&results, &self.runner.snapshot.get_untracked())
                    .await
            }
            (None, Some(failure)) => {
                (record.status, record.remark) = (Status::Failed, failure.message);
                record.save().await
            }
            (None, None) => {
                record.status = Status::Cancelled;
                record.save().await
            }
        };
        self.note(saved).await;
    }

    fn delete(self, record: Record) {
        spawn(async move {
            let Some(_claim) = Claim::take(&record.id).await else {
                return self.refresh().await;
            };
            if untrack(|| self.is_current(&record)) {
                self.current.set(None);
                self.runner.clear();
            }
            self.note(record.delete().await).await;
        });
    }
}

fn best_candidate(results: &Results) -> String {
    match results.candidates.first() {
        Some(best) => format!(
            "Best candidate: {:.6} Hz, mean 2F {:.2}",
            best.template.frequency, best.two_f
        ),
        None => "No candidates".into(),
    }
}
