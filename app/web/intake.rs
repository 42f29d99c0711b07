//! What the worker makes of the files and the command lines that the page's form is given.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Sfts,
    Segments,
    SkyGrid,
    Config,
    /// Perhaps an ephemeris, or signals to inject.
    Other,
    Refused,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recognition {
    pub role: Role,
    /// What the file holds, or why it is refused.
    pub remark: String,
    /// The longest of a segment list's segments in seconds, else 0.
    pub segment_length: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Full names and values, those of the `@file` included.
    pub pairs: Vec<(String, String)>,
    pub warnings: Vec<String>,
}
