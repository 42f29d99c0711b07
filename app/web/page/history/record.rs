//! What is kept of a run, and under which keys.

use js_sys::{Date, Math, Uint8Array};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, File};

use super::shelf::{self, Change, Fault};
use crate::client::Job;
use crate::report::{Results, Snapshot};

/// Of a record and of the results that go with it. A page leaves records of other versions alone.
const VERSION: u32 = 1;
/// Larger inputs are not copied into the browser's storage, but asked for again.
const MAX_KEPT_BYTES: f64 = 512e6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// Running in some tab, or else interrupted.
    Unfinished,
    Cancelled,
    Failed,
    Finished,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    pub size: f64,
    /// Runs on the same file share one copy of it.
    pub key: String,
}

impl Input {
    pub fn of((name, blob): &(String, Blob)) -> Self {
        let changed = blob.dyn_ref().map_or_else(Date::now, File::last_modified);
        Self {
            name: name.clone(),
            size: blob.size(),
            key: format!("file/{}/{changed}/{name}", blob.size()),
        }
    }

    /// What a copy of the file still has, wherever it lies.
    pub fn likeness(&self) -> String {
        let name = self.name.rsplit('/').next().unwrap_or_default();
        format!("like/{}/{name}", self.size)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// Sorts by the time of the start.
    pub id: String,
    pub title: String,
    /// Milliseconds since 1970.
    pub started: f64,
    pub args: Vec<String>,
    pub inputs: Vec<Input>,
    pub status: Status,
    /// How much of the search its checkpoint holds.
    pub share: f64,
    /// Its best candidate, or why it failed.
    pub remark: String,
}

impl Record {
    pub fn new(title: String, job: &Job) -> Self {
        let started = Date::now();
        Self {
            version: VERSION,
            id: format!("{started}-{:.0}", Math::random() * 1e9),
            title,
            started,
            args: job.args.clone(),
            inputs: job.files.iter().map(Input::of).collect(),
            status: Status::Unfinished,
            share: 0.0,
            remark: String::new(),
        }
    }

    /// Newest first.
    pub async fn all() -> Result<Vec<Self>, Fault> {
        let stored = shelf::read_all("run/").await?;
        let records = stored.into_iter().rev().filter_map(parsed::<Self>);
        Ok(records.filter(|record| record.version == VERSION).collect())
    }

    fn key(&self, part: &str) -> String {
        format!("{part}/{}", self.id)
    }

    /// The record is written together with `parts`, so that it never promises what is not there.
    fn changes(&self, parts: Vec<(&str, Option<JsValue>)>) -> Vec<Change> {
        let all = parts.into_iter().chain([("run", plain(self))]);
        all.map(|(part, value)| (self.key(part), value)).collect()
    }

    pub async fn save(&self) -> Result<(), Fault> {
        shelf::write(self.changes(Vec::new())).await
    }

    pub async fn save_checkpoint(&self, bytes: Uint8Array) -> Result<(), Fault> {
        shelf::write(self.changes(vec![("checkpoint", Some(bytes.into()))])).await
    }

    pub async fn save_results(
        &self,
        results: &Results,
        snapshot: &Option<Snapshot>,
    ) -> Result<(), Fault> {
        let parts = vec![
            ("checkpoint", None),
            ("results", plain(results)),
            ("snapshot", plain(snapshot)),
        ];
        shelf::write(self.changes(parts)).await
    }

    /// Copies the job's files into storage if they fit with room to spare, and says whether they are there now.
    pub async fn keep_files(&self, job: &Job) -> bool {
        let kept = self.files().await;
        let files = self.inputs.iter().zip(&job.files).zip(kept);
        let wanting: Vec<_> = files
            .filter_map(|(file, kept)| kept.is_none().then_some(file))
            .collect();
        let bytes: f64 = wanting.iter().map(|(input, _)| input.size).sum();
        let room = shelf::room().await.unwrap_or(f64::MAX);
        let copies =
            (wanting.iter()).map(|(input, (_, blob))| (input.key.clone(), Some(blob.into())));
        bytes <= MAX_KEPT_BYTES.min(room / 2.0) && shelf::write(copies.collect()).await.is_ok()
    }

    /// The stored copy of each input.
    pub async fn files(&self) -> Vec<Option<Blob>> {
        let keys: Vec<String> = self.inputs.iter().map(|input| input.key.clone()).collect();
        match shelf::read(&keys).await {
            Ok(values) => values
                .into_iter()
                .map(|value| value.dyn_into().ok())
                .collect(),
            Err(_) => vec![None; keys.len()],
        }
    }

    pub async fn checkpoint(&self) -> Option<Uint8Array> {
        let mut stored = shelf::read(&[self.key("checkpoint")]).await.ok()?;
        stored.pop()?.dyn_into().ok()
    }

    pub async fn results(&self) -> Option<(Results, Option<Snapshot>)> {
        let keys = [self.key("snapshot"), self.key("results")];
        let mut stored = shelf::read(&keys).await.ok()?;
        Some((parsed(stored.pop()?)?, stored.pop().and_then(parsed)))
    }

    /// Deletes all that is kept of the run, but for files that another run has too.
    pub async fn delete(&self) -> Result<(), Fault> {
        let shared = js_sys::Set::default();
        for other in Self::all()
            .await?
            .iter()
            .filter(|other| other.id != self.id)
        {
            for input in &other.inputs {
                shared.add(&JsValue::from(&input.key));
            }
        }
        let files = (self.inputs.iter().map(|input| input.key.clone()))
            .filter(|key| !shared.has(&key.into()));
        let parts = ["run", "checkpoint", "results", "snapshot"].map(|part| self.key(part));
        shelf::write(files.chain(parts).map(|key| (key, None)).collect()).await
    }
}

fn plain(value: &impl Serialize) -> Option<JsValue> {
    let serializer = serde_wasm_bindgen::Serializer::new().serialize_maps_as_objects(true);
    value.serialize(&serializer).ok()
}

fn parsed<T: DeserializeOwned>(value: JsValue) -> Option<T> {
    serde_wasm_bindgen::from_value(value).ok()
}
