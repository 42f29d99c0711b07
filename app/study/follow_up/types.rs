//! What a follow-up takes and gives.

use serde::{Deserialize, Serialize};

use crate::formats::Provenance;
use crate::study::{Parameters, Trace};

/// Which candidates to follow, and how.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FollowUpRequest {
    /// As the search gave them.
    pub candidates: Vec<Parameters>,
    /// The GPS time at which their frequencies hold, if that is not the search's reference time.
    pub epoch: Option<f64>,
    /// How far from a candidate its source is sought, in radians; 0 fixes the position. By default,
    /// six steps of the search's sky grid, or 0 if that has one point.
    pub sky_radius: Option<f64>,
    /// The most that the chance may be of confirming Gaussian noise anywhere in the search; 0.01 by default.
    pub false_alarm: Option<f64>,
}

/// The outcome for a list of candidates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FollowUp {
    /// The version of this layout: 1.
    pub format: u32,
    /// The search's inputs. A shell adds its command and what else it read.
    pub provenance: Provenance,
    /// The GPS time at which frequencies hold.
    pub reference_time: f64,
    /// In alphabetical order.
    pub detectors: Vec<String>,
    /// Whether the search is for sources in binaries.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_orbits: bool,
    /// In the order given.
    pub candidates: Vec<Followed>,
    /// What is doubtful in the input.
    pub warnings: Vec<String>,
}

/// The outcome for one candidate. Its parameters mean little if it is rejected.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Followed {
    /// The candidate as it was given.
    pub start: Parameters,
    /// Its mean 2F over the search's segments.
    pub start_two_f: f64,
    /// From the search's own segments to a single one.
    pub stages: Vec<FollowUpStage>,
    /// What it is taken to be.
    pub verdict: Verdict,
    /// Why, as a sentence for people.
    pub reason: String,
    /// The fully coherent 2F at `best`.
    pub two_f: f64,
    /// The same from each detector that has data.
    pub detector_two_f: Vec<Option<f64>>,
    /// The coherent 2F that Gaussian noise passes with the false-alarm probability.
    pub threshold: f64,
    /// The coherent 2F's excess over noise, as a share of the first stage's. A signal keeps about 1.
    pub kept: f64,
    /// Where the coherent 2F peaks.
    pub best: Parameters,
    /// The standard errors of `best`; 0 for what was held fixed.
    pub errors: Parameters,
    /// For a binary, the GPS time nearest to the middle of the data at which the mean longitude is 0. It is well measured even where `tp` is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ascending_node: Option<Measured>,
    /// The strain amplitude.
    pub h0: Measured,
    /// The cosine of the inclination.
    pub cosi: Measured,
    /// The polarisation angle in radians, within ±π/4.
    pub psi: Measured,
    /// The GPS start and end of a transient. Its parameters, errors and amplitudes are for that time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transient: Option<[f64; 2]>,
    /// 2F through time at `best`, for the first twenty candidates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
}

/// The best template found with one length of segments.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FollowUpStage {
    /// How many there are.
    pub segments: usize,
    /// The longest, in seconds.
    pub length: f64,
    /// Mean 2F over them.
    pub two_f: f64,
    /// What a signal would give, by the first stage.
    pub expected: f64,
}

/// What a follow-up concludes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// 2F grows as a signal's does, past what noise reaches.
    Confirmed,
    /// It is a signal for only part of the run.
    Transient,
    /// It is louder than noise, but fits none of the search's sources: an unexpected binary, for example.
    Unmodelled,
    /// It grows, but noise could reach as high. Only more data can tell.
    Inconclusive,
    /// It is the peak or a side peak of a louder source.
    Duplicate,
    /// It does not grow, comes from one detector, or is a line.
    Rejected,
    /// It could not be followed, and has only its start and the reason.
    #[default]
    Skipped,
}

impl Verdict {
    /// Every verdict, in order.
    pub const ALL: [Self; 7] = [
        Self::Confirmed,
        Self::Transient,
        Self::Unmodelled,
        Self::Inconclusive,
        Self::Duplicate,
        Self::Rejected,
        Self::Skipped,
    ];

    /// Whether the candidate's estimates may describe a source of its own.
    pub fn has_estimates(self) -> bool {
        matches!(
            self,
            Self::Confirmed | Self::Transient | Self::Unmodelled | Self::Inconclusive
        )
    }

    /// The verdict as one word in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Confirmed => "confirmed",
            Self::Transient => "transient",
            Self::Unmodelled => "unmodelled",
            Self::Inconclusive => "inconclusive",
            Self::Duplicate => "duplicate",
            Self::Rejected => "rejected",
            Self::Skipped => "skipped",
        }
    }
}

/// An estimate and its standard error.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    /// The estimate.
    pub value: f64,
    /// Its standard error.
    pub error: f64,
}
