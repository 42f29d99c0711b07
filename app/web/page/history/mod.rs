//! The user's own searches: the one that is shown, and those in the browser's storage.

mod list;
pub mod path;
mod record;
pub mod steps;
mod view;

use std::rc::Rc;

use js_sys::{Array, Promise};
use leptos::prelude::*;
use serde_wasm_bindgen::from_value;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::form::{Form, PastFiles};
use super::results::LINES_KEY;
use super::views::RUNS;
use crate::protocol::js::property;
use crate::protocol::{Checkpoint, Command, Failure, FailureKind, NamedBlob, Results};
use crate::shared::link::{self, go_to};
use crate::shared::lock::{LOCK_PREFIX, Lock};
use crate::shared::runner::{Phase, Runner};
use crate::shared::session;
use crate::shared::storage::{self, StorageError};
use crate::shared::task::spawn;
pub use list::interruption;
use record::{Input, Record, Status};
pub use view::view;

/// The id of the run that this tab shows, in its session storage.
const SHOWN_KEY: &str = "chirpless-run-1";
const IN_OTHER_TAB: &str = "another tab has this run; pause or cancel it there";
const RESULTS_GONE: &str =
    "the browser no longer has these results; copy the run to the form and start it again";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "locks"], js_name = query)]
    fn query_locks() -> Result<Promise, JsValue>;
}

#[derive(Clone, Copy)]
pub struct History {
    pub runner: Runner,
    form: Form,
    /// Newest first.
    records: RwSignal<Vec<Record>>,
    /// The ids of the runs that some tab is working on, this one included.
    locked: RwSignal<Vec<String>>,
    storage_error: RwSignal<Option<StorageError>>,
    /// The run that the runner's state belongs to.
    current: RwSignal<Option<Record>>,
    /// Its flags, and those of its files that are available.
    command: RwSignal<Command>,
    results: RwSignal<Option<Results>>,
    /// Its files that the user must provide again.
    missing: RwSignal<Vec<Input>>,
    files_are_stored: RwSignal<bool>,
    /// Whether the storage has its latest checkpoint.
    checkpoint_is_stored: RwSignal<bool>,
}

impl History {
    pub fn new(form: Form) -> Self {
        let history = Self {
            runner: Runner::new(),
            form,
            records: RwSignal::default(),
            locked: RwSignal::default(),
            storage_error: RwSignal::default(),
            current: RwSignal::default(),
            command: RwSignal::default(),
            results: RwSignal::default(),
            missing: RwSignal::default(),
            files_are_stored: RwSignal::new(true),
            checkpoint_is_stored: RwSignal::default(),
        };
        spawn(async move {
            history.refresh().await;
            history.reopen();
        });
        history
    }

    /// After a reload of this view, opens the finished run that it showed.
    fn reopen(self) {
        let (id, records) = (session::read(SHOWN_KEY), self.records.get_untracked());
        let shown = (records.into_iter()).find(|it| it.id == id && it.status == Status::Finished);
        if let Some(record) =
            shown.filter(|_| link::current().0 == RUNS && self.current.read_untracked().is_none())
        {
            self.open(record, Vec::new());
        }
    }

    /// Reads the list again, which other tabs may have changed.
    pub async fn refresh(self) {
        // In this order, a run that has just ended in another tab cannot look interrupted.
        let locked = locked_runs().await.unwrap_or_default();
        let records = Record::all().await.unwrap_or_default();
        if locked != *self.locked.read_untracked() {
            self.locked.set(locked);
        }
        if records != *self.records.read_untracked() {
            self.records.set(records);
        }
    }

    /// Whether some tab was running a search when the list was last read.
    pub fn has_locked_runs(self) -> bool {
        !self.locked.read_untracked().is_empty()
    }

    async fn after_saving(self, saved: storage::Result<()>) {
        if saved.err() != self.storage_error.get_untracked() {
            self.storage_error.set(saved.err());
        }
        self.refresh().await;
    }

    fn is_current(self, record: &Record) -> bool {
        (self.current.read().as_ref()).is_some_and(|current| current.id == record.id)
    }

    fn show(self, record: &Record) {
        if !untrack(|| self.is_current(record)) {
            self.command.set(Command::default());
        }
        self.current.set(Some(record.clone()));
        self.results.set(None);
        self.missing.set(Vec::new());
        self.files_are_stored.set(true);
        self.checkpoint_is_stored.set(false);
        session::write(SHOWN_KEY, &record.id);
        go_to(RUNS);
    }

    pub fn start(self, title: String, command: Command) {
        let mut record = Record::new(title, &command);
        record.lines = self.form.line_lists();
        self.show(&record);
        self.command.set(command);
        self.runner.begin("Reading the files…", async move {
            let lock = Lock::acquire(&record.id).await;
            self.run(record, lock).await;
        });
    }

    /// Shows the result file that is the command's first, and keeps it as a run.
    pub fn add_result(self, command: Command, warnings: Vec<String>) {
        let mut record = Record::new(command.files[0].name.clone(), &command);
        (record.status, record.share, record.is_opened) = (Status::Finished, 1.0, true);
        (record.remark, record.lines) = ("Result file".into(), self.form.line_lists());
        record.warnings = warnings;
        self.open(record.clone(), command.files.clone());
        spawn(async move {
            self.after_saving(record.save(Vec::new()).await).await;
            // The result may fit where its data do not.
            record.store_files(&command.files[..1]).await;
            self.files_are_stored
                .set(record.store_files(&command.files).await);
        });
    }

    /// Continues from the run's checkpoint. `picked` are files that the user has just chosen for it.
    fn resume(self, record: Record, picked: Vec<NamedBlob>) {
        // This tab's checkpoint is available even when the storage is full.
        let is_only_here = untrack(|| self.is_current(&record) && !self.checkpoint_is_stored.get());
        let in_memory = self.runner.checkpoint.get_value().filter(|_| is_only_here);
        self.show(&record);
        self.runner.begin("Reading the files…", async move {
            let Some(lock) = Lock::acquire(&record.id).await else {
                (self.runner).fail(Failure::new(FailureKind::Storage, IN_OTHER_TAB));
                return self.refresh().await;
            };
            self.load_command(&record, picked).await;
            if self.load_results(&record).await {
                return;
            }
            let stored = record.checkpoint().await;
            (self.checkpoint_is_stored).set(stored.is_some() && in_memory.is_none());
            self.runner.checkpoint.set_value(in_memory.or(stored));
            if !self.missing.read_untracked().is_empty() {
                return self.runner.phase.set(Phase::Idle);
            }
            self.run(record, Some(lock)).await;
        });
    }

    fn resume_current(self, picked: Vec<NamedBlob>) {
        match self.current.get_untracked() {
            Some(record) if record.status == Status::Finished => self.open(record, picked),
            Some(record) => self.resume(record, picked),
            None => {}
        }
    }

    fn open(self, record: Record, picked: Vec<NamedBlob>) {
        self.show(&record);
        self.runner.begin("Opening the results…", async move {
            self.load_command(&record, picked).await;
            if record.is_opened {
                let has_result = self.missing.read_untracked().first() != record.inputs.first();
                self.runner.phase.set(if has_result {
                    Phase::Finished
                } else {
                    Phase::Idle
                });
            } else if !self.load_results(&record).await {
                (self.runner).fail(Failure::new(FailureKind::Storage, RESULTS_GONE));
            }
        });
    }

    async fn load_results(self, record: &Record) -> bool {
        let Some((results, snapshot)) = record.results().await else {
            return false;
        };
        self.results.set(Some(results));
        self.runner.snapshot.set(snapshot);
        self.runner.phase.set(Phase::Finished);
        true
    }

    /// Sets the run's command with the files that are stored or otherwise available, and lists the others as missing.
    async fn load_command(self, record: &Record, picked: Vec<NamedBlob>) {
        let available = js_sys::Map::new();
        let offer = |files: &[NamedBlob], label: fn(Input) -> String| {
            for file in files {
                available.set(&label(Input::of(file)).into(), &file.blob);
            }
        };
        // A file that the user has not picked for this run must be the very same file.
        offer(&self.form.files(), |input| input.key);
        offer(&self.command.read_untracked().files, |input| input.name);
        offer(&picked, |input| input.key);
        offer(&picked, |input| input.loose_key());
        let (mut files, mut missing) = (Vec::new(), Vec::new());
        for (input, stored) in record.inputs.iter().zip(record.files().await) {
            let name = input.name.clone();
            let labels = [&name, &input.key, &input.loose_key()];
            let find = |label: &String| available.get(&label.into()).dyn_into().ok();
            match stored.or_else(|| labels.into_iter().find_map(find)) {
                Some(blob) => files.push(NamedBlob { name, blob }),
                None => missing.push(input.clone()),
            }
        }
        let args = record.args.clone();
        self.command.set(Command { args, files });
        self.missing.set(missing);
    }

    /// Runs the current command, and keeps its record up to date.
    async fn run(self, mut record: Record, lock: Option<Lock>) {
        (record.status, record.remark) = (Status::Unfinished, String::new());
        self.current.set(Some(record.clone()));
        let command = self.command.get_untracked();
        let (first, files) = (record.clone(), command.files.clone());
        spawn(async move {
            self.after_saving(first.save(Vec::new()).await).await;
            self.files_are_stored.set(first.store_files(&files).await);
        });
        let on_checkpoint = Rc::new(move |checkpoint| {
            let fraction = untrack(|| self.runner.fraction());
            if let Some(mut record) = self.current.get_untracked() {
                record.share = fraction.unwrap_or(record.share);
                spawn(self.save_checkpoint(record, checkpoint));
            }
        });
        let outcome = self.runner.search(command, on_checkpoint).await;
        let record = self.current.get_untracked().unwrap_or(record);
        // The next run must not interrupt the saving.
        spawn(async move {
            self.after_saving(self.finish(record, outcome).await).await;
            drop(lock);
        });
    }

    /// The current record gets the checkpoint's share only once that is stored.
    async fn save_checkpoint(self, record: Record, checkpoint: Checkpoint) {
        let saved = record.save_checkpoint(checkpoint).await;
        if let Some(current) =
            (self.current.write_untracked().as_mut()).filter(|it| it.id == record.id)
        {
            current.share = saved.map_or(current.share, |()| record.share);
            self.checkpoint_is_stored.set(saved.is_ok());
        }
        self.after_saving(saved).await;
    }

    async fn finish(
        self,
        mut record: Record,
        outcome: Result<Results, Failure>,
    ) -> storage::Result<()> {
        match outcome {
            Ok(results) => {
                self.results.set(Some(results.clone()));
                self.runner.phase.set(Phase::Finished);
                let snapshot = self.runner.snapshot.get_untracked();
                record.save_results(&results, &snapshot).await
            }
            Err(failure) => {
                (record.status, record.remark) = match failure.kind {
                    FailureKind::Cancelled => (Status::Cancelled, String::new()),
                    _ => (Status::Failed, failure.message.clone()),
                };
                self.runner.fail(failure);
                record.save(Vec::new()).await
            }
        }
    }

    fn copy_to_form(self, record: Record) {
        spawn(async move {
            let (present, mut files, mut gone) = (self.form.files(), Vec::new(), Vec::new());
            for (input, stored) in record.inputs.iter().zip(record.files().await) {
                let mut named = present.iter().filter(|file| file.name == input.name);
                let same = || Some(named.find(|file| Input::of(file) == *input)?.blob.clone());
                let name = input.name.clone();
                match stored.or_else(same) {
                    Some(blob) => files.push(NamedBlob { name, blob }),
                    None => gone.push(name),
                }
            }
            let mut lines = record.lines;
            if let Ok(changed) =
                from_value::<Vec<NamedBlob>>(steps::folder(&record.id).read(LINES_KEY).await)
            {
                files.retain(|it| !lines.contains(&it.name));
                gone.retain(|name| !lines.contains(name));
                lines = changed.iter().map(|it| it.name.clone()).collect();
                files.extend(changed);
            }
            self.form
                .fill_from_run(&record.args, PastFiles { files, lines, gone });
        });
    }

    fn delete(self, record: Record) {
        spawn(async move {
            let Some(_lock) = Lock::acquire(&record.id).await else {
                return self.refresh().await;
            };
            if untrack(|| self.is_current(&record)) {
                self.current.set(None);
                self.runner.clear();
            }
            self.after_saving(record.delete().await).await;
        });
    }
}

async fn locked_runs() -> Result<Vec<String>, JsValue> {
    let held = property(&JsFuture::from(query_locks()?).await?, "held");
    let id = |lock: JsValue| {
        let name = property(&lock, "name").as_string()?;
        Some(name.strip_prefix(LOCK_PREFIX)?.to_owned())
    };
    Ok(Array::from(&held).iter().filter_map(id).collect())
}
