//! A step before or after a search: its settings, its job, and its result, which outlasts a reload.

use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use leptos::prelude::*;
use serde_wasm_bindgen::from_value;
use wasm_bindgen::prelude::*;

use crate::protocol::js::{object, property};
use crate::protocol::{
    Checkpoint, Command, Failure, FailureKind, Job, Message, NamedBlob, PackedResult, Request,
    StepKind, StepRequest, StepResult,
};
use crate::shared::client;
use crate::shared::device::Devices;
use crate::shared::link::{self, Parameters};
use crate::shared::task::{Task, spawn};

/// The demo keeps nothing, and through this its program needs no code to.
pub trait Storage: Sync {
    /// `undefined` if there is none.
    fn read(&self, key: String) -> LocalBoxFuture<'static, JsValue>;
    /// Makes all the changes or none, and returns which. `None` deletes a key.
    fn write(&self, changes: Vec<(String, Option<JsValue>)>) -> LocalBoxFuture<'static, bool>;
}

/// The stored values whose keys begin with `prefix`.
#[derive(Clone)]
pub struct Folder {
    pub storage: &'static dyn Storage,
    pub prefix: String,
}

impl Folder {
    pub fn child(&self, name: &str) -> Self {
        let (storage, prefix) = (self.storage, format!("{}{name}/", self.prefix));
        Self { storage, prefix }
    }

    pub fn read(&self, name: &str) -> LocalBoxFuture<'static, JsValue> {
        self.storage.read(format!("{}{name}", self.prefix))
    }

    pub fn write(&self, changes: Vec<(&str, Option<JsValue>)>) -> LocalBoxFuture<'static, bool> {
        let keyed = |(name, value)| (format!("{}{name}", self.prefix), value);
        self.storage.write(changes.into_iter().map(keyed).collect())
    }

    /// For a value whose loss needs no warning.
    pub fn put(&self, name: &str, value: JsValue) {
        let written = self.write(vec![(name, Some(value))]);
        spawn(async move { _ = written.await });
    }
}

/// What a step works on.
#[derive(Clone, Default)]
pub struct Inputs {
    pub command: Command,
    /// As in a [`StepRequest`].
    pub input: String,
    pub lines: Vec<String>,
    /// A result is out of date once this has changed.
    pub basis: String,
    /// Why the step cannot start.
    pub obstacle: Option<&'static str>,
}

/// Identifies files, also after they have been stored.
pub fn fingerprint(files: &[NamedBlob]) -> String {
    let describe = |NamedBlob { name, blob }: &NamedBlob| {
        let modified = property(blob, "lastModified").as_f64().unwrap_or_default();
        format!("{name} {} {modified}\n", blob.size())
    };
    files.iter().map(describe).collect()
}

/// A start that has not finished.
#[derive(Clone)]
pub struct Unfinished {
    /// Its flags, the search's, and its files.
    identity: String,
    checkpoint: Option<Checkpoint>,
    /// The fraction that the checkpoint covers.
    pub share: f64,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub kind: StepKind,
    pub inputs: Signal<Inputs>,
    /// Each flag with its text as typed.
    pub settings: RwSignal<Parameters>,
    /// The last result, and its basis.
    pub last: RwSignal<Option<(Arc<StepResult>, String)>>,
    /// The settings that gave it.
    last_settings: StoredValue<Option<String>>,
    pub unfinished: RwSignal<Option<Unfinished>>,
    pub is_running: RwSignal<bool>,
    pub fraction: RwSignal<Option<f64>>,
    pub failure: RwSignal<Option<Failure>>,
    /// Whether the storage has refused the last write.
    pub is_unsaved: RwSignal<bool>,
    folder: StoredValue<Option<Folder>>,
    devices: Devices,
    task: Task,
}

impl Step {
    /// Begins with what `folder` has of it, or else with the `usual` settings.
    pub fn new(
        kind: StepKind,
        usual: &[[&str; 2]],
        inputs: Signal<Inputs>,
        folder: Option<Folder>,
    ) -> Self {
        let usual = usual.iter().map(|&[flag, text]| (flag.into(), text.into()));
        let step = Self {
            kind,
            inputs,
            settings: RwSignal::new(usual.collect()),
            last: RwSignal::default(),
            last_settings: StoredValue::new(None),
            unfinished: RwSignal::default(),
            is_running: RwSignal::default(),
            fraction: RwSignal::default(),
            failure: RwSignal::default(),
            is_unsaved: RwSignal::default(),
            folder: StoredValue::new(folder.clone()),
            devices: Devices::shared(),
            task: Task::default(),
        };
        if let Some(folder) = folder {
            step.task.start(step.load(folder));
        }
        step
    }

    async fn load(self, folder: Folder) {
        let (last, unfinished) = (folder.read("result").await, folder.read("unfinished").await);
        let text = |entry, name| property(entry, name).as_string();
        if let Some(query) = folder.read("settings").await.as_string() {
            self.settings.set(link::decode(&query));
        }
        self.last_settings.set_value(text(&last, "settings"));
        let result = from_value(property(&last, "result")).ok().map(Arc::new);
        self.last.set(result.zip(text(&last, "basis")));
        self.unfinished
            .set(text(&unfinished, "identity").map(|identity| {
                Unfinished {
                    identity,
                    checkpoint: property(&unfinished, "checkpoint")
                        .dyn_into()
                        .ok()
                        .map(Checkpoint),
                    share: property(&unfinished, "share").as_f64().unwrap_or_default(),
                }
            }));
    }

    /// The last result, unless it is out of date.
    pub fn result(self) -> Option<Arc<StepResult>> {
        let (result, basis) = self.last.get()?;
        (basis == self.inputs.read().basis).then_some(result)
    }

    /// The files of that result.
    pub fn files(self) -> Vec<NamedBlob> {
        self.result().map_or(Vec::new(), |it| it.files.clone())
    }

    pub fn set(self, flag: &str, text: String) {
        let mut settings = self.settings.write();
        match settings.iter_mut().find(|it| it.0 == flag) {
            Some(setting) => setting.1 = text,
            None => settings.push((flag.into(), text)),
        }
        if let Some(folder) = &*self.folder.read_value() {
            folder.put("settings", link::encode(&settings).into());
        }
    }

    fn flags(self) -> Vec<String> {
        let settings = self.settings.read();
        let given = settings.iter().filter(|(_, text)| !text.trim().is_empty());
        given
            .map(|(flag, text)| format!("--{flag}={}", text.trim()))
            .collect()
    }

    fn identity(self) -> String {
        let Command { args, files } = self.inputs.get().command;
        [self.flags(), args].concat().join("\n") + &fingerprint(&files)
    }

    /// The checkpoint from which a start would continue.
    pub fn checkpoint(self) -> Option<Checkpoint> {
        let unfinished = self.unfinished.get()?;
        unfinished
            .checkpoint
            .filter(|_| unfinished.identity == self.identity())
    }

    /// The last result stays until there is a new one.
    pub fn start(self) {
        untrack(|| {
            if self.inputs.read().obstacle.is_none() {
                self.task
                    .start(self.run(self.inputs.get(), self.checkpoint()));
            }
        });
    }

    async fn run(self, mut inputs: Inputs, resume: Option<Checkpoint>) {
        let (flags, identity) = untrack(|| (self.flags(), self.identity()));
        let settings = JsValue::from(link::encode(&self.settings.read_untracked()));
        let share = self.unfinished.get_untracked().filter(|_| resume.is_some());
        self.fraction.set(share.map(|it| it.share));
        self.failure.set(None);
        self.is_running.set(true);
        let keep = move |checkpoint| self.keep(identity.clone(), checkpoint);
        keep(resume.clone());
        let on_message = Box::new(move |message| match message {
            Message::Fraction(done) => self.fraction.set(Some(done)),
            Message::Checkpoint(checkpoint) => keep(Some(checkpoint)),
            _ => {}
        });
        self.devices.apply(&mut inputs.command.args);
        let job = Job::Step(StepRequest {
            kind: self.kind,
            flags,
            input: inputs.input,
            lines: inputs.lines,
            resume,
        });
        let command = inputs.command;
        let (_worker, promise) =
            client::start(&Request { job, command }, &JsValue::UNDEFINED, on_message);
        match client::result(promise).await {
            // A new copy of the same candidates would put their follow-up out of date.
            Ok(_) if self.kind == StepKind::Cluster && untrack(|| self.repeats_last(&settings)) => {
                self.save(vec![("unfinished", None)]);
                self.unfinished.set(None);
            }
            Ok(PackedResult(packed)) => {
                self.last_settings.set_value(settings.as_string());
                let basis = JsValue::from(&inputs.basis);
                let entry = object(&[
                    ("result", &packed),
                    ("basis", &basis),
                    ("settings", &settings),
                ]);
                self.save(vec![("result", Some(entry.into())), ("unfinished", None)]);
                self.last.set(
                    from_value(packed)
                        .ok()
                        .map(|it| (Arc::new(it), inputs.basis)),
                );
                self.unfinished.set(None);
            }
            Err(failure) => {
                // A start that has got to the end would only be refused again.
                let is_final = failure.kind == FailureKind::Input
                    && self.fraction.get_untracked() >= Some(0.99);
                if is_final || untrack(|| self.checkpoint()).is_none() {
                    self.save(vec![("unfinished", None)]);
                    self.unfinished.set(None);
                }
                self.failure.set(Some(failure));
            }
        }
        self.is_running.set(false);
    }

    fn repeats_last(self, settings: &JsValue) -> bool {
        self.result().is_some() && self.last_settings.get_value() == settings.as_string()
    }

    fn keep(self, identity: String, checkpoint: Option<Checkpoint>) {
        let share = self.fraction.get_untracked().unwrap_or_default();
        let entry = object(&[
            ("identity", &JsValue::from(&identity)),
            ("checkpoint", &checkpoint.clone().map(|it| it.0).into()),
            ("share", &share.into()),
        ]);
        self.save(vec![("unfinished", Some(entry.into()))]);
        self.unfinished.set(Some(Unfinished {
            identity,
            checkpoint,
            share,
        }));
    }

    fn save(self, changes: Vec<(&str, Option<JsValue>)>) {
        if let Some(written) = (self.folder.read_value().as_ref()).map(|it| it.write(changes)) {
            spawn(async move { _ = self.is_unsaved.try_set(!written.await) });
        }
    }

    pub fn stop(self) {
        self.task.stop();
        self.is_running.set(false);
    }

    /// Forgets the result, here and in the storage.
    pub fn discard(self) {
        self.stop();
        self.save(vec![("result", None), ("unfinished", None)]);
        self.last.set(None);
        self.unfinished.set(None);
    }
}
