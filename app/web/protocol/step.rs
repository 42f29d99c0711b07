//! The steps before and after a search. Each is a command of the native program, and all have one form of result, so
//! that the page needs no code for their own.

use chirpless::internal::plot::Figure;
use serde::{Deserialize, Serialize};
use serde_wasm_bindgen::preserve;
use wasm_bindgen::JsValue;
use web_sys::Blob;

use super::{Checkpoint, Device, NamedBlob, Template};

/// A step after the search finds the outputs of the earlier ones among the command's files, by their names.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum StepKind {
    MakeSfts,
    Inspect,
    Clean,
    /// Follows up the candidates that its flags name, and needs no result file.
    FollowTable,
    Cluster,
    FollowUp,
    Sensitivity,
    Report,
    /// Follows up the toplist's row of this rank alone.
    FollowOne(usize, Template),
    /// The marks, verdict and figures of that row.
    Candidate(usize, Template),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StepRequest {
    pub kind: StepKind,
    /// The step's own flags. The search's are those of the request's command.
    pub flags: Vec<String>,
    /// The name of the result file, the pattern of the SFTs to inspect, or a line for each file to make SFTs of or to clean.
    pub input: String,
    /// The names of the files that list known lines.
    pub lines: Vec<String>,
    /// The last checkpoint of the same request.
    pub resume: Option<Checkpoint>,
}

/// The page stores it, so the names of its fields and of [`Figure`]'s are part of the stored format.
#[derive(Default, Serialize, Deserialize)]
#[allow(dead_code, reason = "only some of the programs look inside")]
pub struct StepResult {
    /// Each text after its tone, which is empty, `success` or `warning`.
    pub notes: Vec<[String; 2]>,
    /// Each value after its name.
    pub facts: Vec<[String; 2]>,
    pub figures: Vec<Figure>,
    /// A row of headings and then a few rows of cells, or nothing.
    pub listing: Vec<Vec<String>>,
    /// Those whose names begin with a dot are only for later steps.
    pub files: Vec<NamedBlob>,
    /// Some of the toplist's rows: the rank of each, and what the step has found for it.
    pub table: Option<Table>,
    pub device: Option<Device>,
}

/// A [`StepResult`] as JavaScript holds it. Only the programs that look inside pay for the code to do so.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PackedResult(#[serde(with = "preserve")] pub JsValue);

/// Numbers in a blob, which passes between workers and the page without being copied.
#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
    pub headings: Vec<String>,
    /// Row after row of little-endian `f64`.
    #[serde(with = "preserve")]
    pub cells: Blob,
}

/// The rows of a result file, best first.
#[derive(Serialize, Deserialize)]
pub struct Toplist {
    /// What it is ranked by: the statistic's name, and the heading of its column.
    pub statistic: [String; 2],
    pub table: Table,
    /// Its header, on one line.
    pub provenance: String,
}
