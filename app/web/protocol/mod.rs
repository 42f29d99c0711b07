//! The messages between a worker and its caller, which is a page, `chirpless.js` or another worker.
//!
//! The caller sends one [`Request`]. The worker replies with [`Message`]s, the last of which is the result or the
//! failure. In JavaScript each enum is an object with one key, the variant's name in camel case.

pub mod adapter;
mod beyond_demo;
pub mod js;
mod results;
mod step;

use chirpless::Error;
use chirpless::internal::data::survey::Survey;
use chirpless::internal::lalsuite::{PlanRequest, Proposal};
use chirpless::internal::study::cluster::Clustering;
use chirpless::internal::study::{Estimate, FollowUp, FollowUpRequest};
use js_sys::Uint8Array;
use serde::{Deserialize, Serialize};
use serde_wasm_bindgen::preserve;
use web_sys::{Blob, MessagePort};

pub use results::*;
pub use step::*;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub job: Job,
    pub command: Command,
}

/// The flags of a search, and the input files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub args: Vec<String>,
    pub files: Vec<NamedBlob>,
}

impl Command {
    /// For a job that needs only one file.
    #[allow(dead_code, reason = "only the pages make commands")]
    pub fn of_file(file: NamedBlob) -> Self {
        let (args, files) = (Vec::new(), vec![file]);
        Self { args, files }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NamedBlob {
    pub name: String,
    #[serde(with = "preserve")]
    pub blob: Blob,
}

/// What to do with the request's command.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Job {
    Search(SearchOptions),
    /// Simulates a preset's data.
    Scene(SceneRequest),
    /// Simulates a preset's data and searches them. The command's flags replace the preset's.
    Demo(SceneRequest, SearchOptions),
    /// Clusters a demo's result files of these names, and follows up the best candidates.
    Conclude(Vec<String>, Option<Truth>),
    /// Checks the files as SFTs, and summarises them.
    Survey,
    /// Finds out what each file contains.
    Identify,
    /// Expands the flags, with those of any `@file`.
    ParseFlags,
    Estimate,
    #[serde(with = "beyond_demo")]
    Plan(PlanRequest),
    /// Converts the result file of this name to CSV.
    Csv(String),
    Cluster {
        /// The text of a result file.
        toplist: String,
        /// The names of the files that list known lines.
        #[serde(default)]
        lines: Vec<String>,
        false_alarm: Option<f64>,
    },
    #[serde(with = "beyond_demo")]
    FollowUp(FollowUpRequest),
    /// Gives a [`PackedResult`], and checkpoints if it can resume.
    Step(StepRequest),
    /// Reads the result file of this name.
    Toplist(String),
    /// The flags that the header of the result file of this name records.
    RecordedFlags(String),
    SelfTest(DeviceOption),
    /// Runs each benchmark unit for about this many seconds.
    Bench(DeviceOption, f64),
    /// Serves another worker's search as a CPU engine, until it is terminated.
    Engine(#[serde(with = "preserve")] MessagePort),
    /// Reads SFTs for another worker's search.
    Reader(#[serde(with = "preserve")] MessagePort),
    /// Makes time series for another worker's search.
    Synthesiser(#[serde(with = "preserve")] MessagePort),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SearchOptions {
    pub resume: Option<Checkpoint>,
    /// In seconds. Without it there are no checkpoints.
    pub checkpoint_period: Option<f64>,
    pub snapshots: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Checkpoint(#[serde(with = "preserve")] pub Uint8Array);

/// A value of `--device`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceOption {
    #[default]
    Auto,
    Gpu,
    Cpu,
}

impl DeviceOption {
    pub fn name(self) -> &'static str {
        ["auto", "gpu", "cpu"][self as usize]
    }
}

/// Which pulsar to simulate, and how large to make its search.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SceneRequest {
    pub preset: String,
    pub seed: u32,
    pub pulsar: Pulsar,
    /// By default the smallest. With `seconds`, it is a first guess.
    pub size: Option<f64>,
    /// How long the search should take on this device.
    pub seconds: Option<f64>,
    pub device: DeviceOption,
}

/// The parameters that the user can set. The seed picks those that are `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Pulsar {
    pub strength: Option<f64>,
    pub frequency: Option<f64>,
    pub alpha: Option<f64>,
    pub delta: Option<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    /// Of a search.
    Progress(Progress),
    /// The progress of any other job, from 0 to 1.
    Fraction(f64),
    /// What a demo is about to search. It comes again if the size changes.
    Scene(Scene),
    Snapshot(Snapshot),
    Checkpoint(Checkpoint),
    Result(Output),
    Failure(Failure),
}

/// Declares [`Output`], and its conversion to each variant's content.
macro_rules! outputs {
    ($($(#[$attribute:meta])? $variant:ident($content:ty),)*) => {
        /// The result of a job.
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub enum Output {
            $($(#[$attribute])? $variant($content),)*
        }

        $(impl TryFrom<Output> for $content {
            type Error = ();

            fn try_from(output: Output) -> Result<Self, ()> {
                match output {
                    Output::$variant(content) => Ok(content),
                    _ => Err(()),
                }
            }
        })*
    };
}

outputs! {
    Search(Results),
    Scene(Scene),
    Conclude(Conclusion),
    #[serde(with = "beyond_demo")]
    Survey(Survey),
    #[serde(with = "beyond_demo")]
    Identify(Vec<FileInfo>),
    #[serde(with = "beyond_demo")]
    ParseFlags(ParsedFlags),
    #[serde(with = "beyond_demo")]
    Estimate(Estimate),
    #[serde(with = "beyond_demo")]
    Plan(Proposal),
    Csv(NamedBlob),
    #[serde(with = "beyond_demo")]
    Cluster(Clustered),
    #[serde(with = "beyond_demo")]
    FollowUp(FollowUp),
    Step(PackedResult),
    Toplist(Toplist),
    SelfTest(Device),
    #[serde(with = "beyond_demo")]
    Bench(Benchmark),
    Served(()),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scene {
    pub command: Command,
    pub truth: Truth,
}

/// What a demo's follow-up has confirmed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Finding {
    Pulsar,
    /// A signal that is not known to have been hidden.
    Other,
    Nothing,
}

#[derive(Serialize, Deserialize)]
pub struct Conclusion {
    pub finding: Finding,
    pub details: PackedResult,
}

#[derive(Serialize, Deserialize)]
pub struct Clustered {
    pub clustering: Clustering,
    pub csv: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileRole {
    Sfts,
    /// HDF5, of which SFTs can be made.
    Strain,
    /// A toplist.
    Results,
    Segments,
    SkyGrid,
    Config,
    Lines,
    NoiseCurve,
    /// The user must choose one of its readings.
    Unclear,
    /// Perhaps an ephemeris, or signals to inject.
    Other,
    Rejected,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileInfo {
    pub role: FileRole,
    /// What the file contains, or why it is rejected.
    pub description: String,
    /// The longest segment of a segment list in seconds, else 0.
    pub segment_length: f64,
    /// What an unclear file may be: a name for each kind, and what the file gives if it is read as that.
    pub readings: Vec<(String, FileInfo)>,
}

impl From<(FileRole, String)> for FileInfo {
    fn from((role, description): (FileRole, String)) -> Self {
        Self {
            role,
            description,
            segment_length: 0.0,
            readings: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ParsedFlags {
    /// Full names and values.
    pub pairs: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FailureKind {
    /// The flags, files or options are wrong, so a retry would fail too.
    Input,
    Device,
    /// The worker's files could not be downloaded.
    Load,
    Cancelled,
    /// The worker stopped unexpectedly.
    #[default]
    Crash,
    /// The browser's storage does not provide what is needed.
    Storage,
}

/// In JavaScript, these are properties of an `Error`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// The flags that it concerns, without dashes, the most relevant first.
    pub flags: Vec<String>,
    pub file: Option<String>,
    /// Those given before the failure.
    pub warnings: Vec<String>,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            ..Self::default()
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Cancelled => FailureKind::Cancelled,
            _ if error.is_input() => FailureKind::Input,
            _ => FailureKind::Device,
        };
        Self {
            flags: error.flags().into_iter().map(String::from).collect(),
            file: error.file().map(String::from),
            ..Self::new(kind, error.to_string())
        }
    }
}
