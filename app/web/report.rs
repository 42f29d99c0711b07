//! What the worker tells `chirpless.js`, and so the page. `public/chirpless.js` documents each field.

use std::collections::BTreeMap;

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
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Template {
    pub frequency: f64,
    pub alpha: f64,
    pub delta: f64,
    pub f1dot: f64,
    pub f2dot: f64,
    pub f3dot: f64,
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
    pub statistic: String,
    pub candidates: Vec<Candidate>,
    /// The demo's hidden pulsar.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub injection: Option<Template>,
    /// Whether the demo's best candidate is that pulsar.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    #[serde(default)]
    pub warnings: Vec<String>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            warnings: Vec::new(),
        }
    }
}
