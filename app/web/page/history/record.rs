//! What is stored of a run, and under which keys. The names of the fields and variants are part of the stored format.

use js_sys::{Date, Math};
use serde::{Deserialize, Serialize};
use serde_wasm_bindgen::from_value;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, File};

use crate::protocol::js::to_js;
use crate::protocol::{Checkpoint, Command, NamedBlob, Results, Snapshot};
use crate::shared::storage::{self, Result};

/// Of a record and its results. The page ignores records of other versions.
const VERSION: u32 = 1;
/// Larger inputs are not copied into the browser's storage, but asked for again.
const MAX_STORED_BYTES: f64 = 512e6;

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
    pub fn of(NamedBlob { name, blob }: &NamedBlob) -> Self {
        let modified = blob.dyn_ref().map_or_else(Date::now, File::last_modified);
        Self {
            name: name.clone(),
            size: blob.size(),
            key: format!("file/{}/{modified}/{name}", blob.size()),
        }
    }

    /// Also matches a copy of the file in another folder.
    pub fn loose_key(&self) -> String {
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
    /// The fraction of the search that its checkpoint covers.
    pub share: f64,
    /// Its best candidate, or why it failed.
    pub remark: String,
    /// The names of the inputs that list known lines.
    #[serde(default)]
    pub lines: Vec<String>,
    /// Whether its first input is a result file that was opened. It then has no search of its own.
    #[serde(default)]
    pub is_opened: bool,
    /// About that file.
    #[serde(default)]
    pub warnings: Vec<String>,
}

impl Record {
    pub fn new(title: String, command: &Command) -> Self {
        let started = Date::now();
        Self {
            version: VERSION,
            id: format!("{started}-{:.0}", Math::random() * 1e9),
            title,
            started,
            args: command.args.clone(),
            inputs: command.files.iter().map(Input::of).collect(),
            status: Status::Unfinished,
            share: 0.0,
            remark: String::new(),
            lines: Vec::new(),
            is_opened: false,
            warnings: Vec::new(),
        }
    }

    /// Newest first.
    pub async fn all() -> Result<Vec<Self>> {
        let stored = storage::read_all("run/").await?;
        let records = stored.into_iter().rev().flat_map(from_value::<Self>);
        Ok(records.filter(|record| record.version == VERSION).collect())
    }

    fn key(&self, part: &str) -> String {
        format!("{part}/{}", self.id)
    }

    /// Writes the record together with `parts`, so that it never refers to something that is not there.
    pub async fn save(&self, parts: Vec<(&str, Option<JsValue>)>) -> Result<()> {
        let all = parts.into_iter().chain([("run", Some(to_js(self)))]);
        storage::write(all.map(|(part, value)| (self.key(part), value)).collect()).await
    }

    pub async fn save_checkpoint(&self, checkpoint: Checkpoint) -> Result<()> {
        let parts = vec![("checkpoint", Some(checkpoint.0.into()))];
        self.save(parts).await
    }

    pub async fn save_results(
        mut self,
        results: &Results,
        snapshot: &Option<Snapshot>,
    ) -> Result<()> {
        (self.status, self.share) = (Status::Finished, 1.0);
        self.remark = results
            .candidates
            .first()
            .map_or("No candidates".into(), |best| {
                let (frequency, two_f) = (best.template.frequency, best.two_f);
                format!("Best candidate: {frequency:.6} Hz, mean 2F {two_f:.2}")
            });
        let parts = vec![
            ("checkpoint", None),
            ("results", Some(to_js(results))),
            ("snapshot", Some(to_js(snapshot))),
        ];
        self.save(parts).await
    }

    /// Copies the run's files into storage if they fit with room to spare, and returns whether they are there now.
    pub async fn store_files(&self, files: &[NamedBlob]) -> bool {
        let (mut copies, mut bytes) = (Vec::new(), 0.0);
        for ((input, file), stored) in self.inputs.iter().zip(files).zip(self.files().await) {
            if stored.is_none() {
                copies.push((input.key.clone(), Some(file.blob.clone().into())));
                bytes += input.size;
            }
        }
        let free = storage::free_bytes().await.unwrap_or(f64::MAX);
        bytes <= MAX_STORED_BYTES.min(free / 2.0) && storage::write(copies).await.is_ok()
    }

    /// The stored copy of each input.
    pub async fn files(&self) -> Vec<Option<Blob>> {
        let keys = Vec::from_iter(self.inputs.iter().map(|input| input.key.clone()));
        let values = read(&keys).await.into_iter();
        values.map(|value| value.dyn_into().ok()).collect()
    }

    pub async fn checkpoint(&self) -> Option<Checkpoint> {
        let stored = read(&[self.key("checkpoint")]).await.pop()?;
        stored.dyn_into().ok().map(Checkpoint)
    }

    pub async fn results(&self) -> Option<(Results, Option<Snapshot>)> {
        let mut stored = read(&[self.key("snapshot"), self.key("results")]).await;
        let results = from_value(stored.pop()?).ok()?;
        Some((results, from_value(stored.pop()?).ok()))
    }

    /// Deletes all that is stored of the run, except files that another run also uses.
    pub async fn delete(&self) -> Result<()> {
        let (records, in_use) = (Self::all().await?, js_sys::Set::default());
        let others = records.iter().filter(|other| other.id != self.id);
        for input in others.flat_map(|other| &other.inputs) {
            in_use.add(&JsValue::from(&input.key));
        }
        let files = self.inputs.iter().map(|input| input.key.clone());
        let unused = files.filter(|key| !in_use.has(&key.into()));
        let parts = ["run", "checkpoint", "results", "snapshot"].map(|part| self.key(part));
        let keys = unused
            .chain(parts)
            .chain([super::steps::folder(&self.id).prefix]);
        storage::write(keys.map(|key| (key, None)).collect()).await
    }
}

/// The value of each key; `undefined` where there is none, or the storage cannot be read.
pub async fn read(keys: &[String]) -> Vec<JsValue> {
    let ranges = Vec::from_iter(keys.iter().map(|key| [key.as_str(); 2]));
    let stored = storage::read(&ranges).await;
    let stored = stored.unwrap_or(vec![Vec::new(); keys.len()]).into_iter();
    stored.map(|mut it| it.pop().unwrap_or_default()).collect()
}
