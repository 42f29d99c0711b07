//! What a worker reports of a search. `public/chirpless.js` documents each field, and the page stores some as they are.

use std::collections::BTreeMap;

use chirpless::internal::demo::Preset;
pub use chirpless::internal::study::Parameters as Template;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeviceKind {
    Gpu,
    SoftwareGpu,
    Cpu,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub kind: DeviceKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Searching,
    Recalculating,
}

/// Template counts are `f64`, as JavaScript's numbers are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub stage: Stage,
    pub device: Device,
    pub done: f64,
    pub total: f64,
    pub rate: f64,
    pub seconds_left: Option<f64>,
    pub segments: usize,
    pub detectors: Vec<String>,
    pub warnings: Vec<String>,
}

/// A template among the best so far.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScoredTemplate {
    pub frequency: f64,
    pub f1dot: f64,
    pub alpha: f64,
    pub delta: f64,
    pub value: f32,
    pub two_f: f32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SkyPoint {
    pub alpha: f64,
    pub delta: f64,
    /// The loudest value of the statistic there.
    pub value: Option<f32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub statistic: String,
    pub segments: usize,
    /// Templates searched so far.
    pub done: f64,
    pub best: Vec<ScoredTemplate>,
    pub sky: Vec<SkyPoint>,
    /// A histogram of mean 2F, whose first bin starts at 0.
    pub sample: Vec<u32>,
    pub sample_step: f32,
}

/// What was simulated.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Truth {
    pub preset: Preset,
    pub injection: Template,
    pub strain: f64,
    /// The frequency of a detector's line.
    pub line: Option<f64>,
    pub templates: f64,
    pub size: f64,
}

impl Truth {
    /// Whether there is a pulsar, and `template` follows its signal.
    pub fn is_pulsar(&self, template: Template) -> bool {
        let [hidden, other] = [self.injection, template].map(|it| (it.sky(), it.spin()));
        self.strain > 0.0 && self.preset.same_signal(hidden, other)
    }
}

/// The time of one benchmark unit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub unit: String,
    pub seconds: f64,
    /// Templates per second of the sweep alone.
    pub rate: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Benchmark {
    pub device: Device,
    pub units: Vec<Timing>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    #[serde(flatten)]
    pub template: Template,
    pub value: f32,
    pub two_f: f32,
    pub number_count: u32,
    pub recalculated_two_f: Option<f32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub files: BTreeMap<String, String>,
    pub device: Device,
    pub warnings: Vec<String>,
    pub templates: f64,
    pub seconds: f64,
    pub segments: usize,
    pub detectors: Vec<String>,
    pub statistic: String,
    pub candidates: Vec<Candidate>,
    /// The demo's hidden pulsar.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub injection: Option<Template>,
    /// Whether the demo's best candidate is significant, and is that pulsar.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<bool>,
    /// The demo's size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<f64>,
}
