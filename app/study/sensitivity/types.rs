//! What an injection campaign takes and gives.

use serde::{Deserialize, Serialize};

use crate::data::lines::LineList;
use crate::formats::Provenance;
use crate::stats::Statistic;
use crate::study::csv::{csv_number, csv_table};
use crate::study::{Measured, Parameters};

/// Where on the sky signals are injected.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SkyChoice {
    /// Anywhere in the cells of the search's sky points; at the point itself if there is only one.
    #[default]
    Region,
    /// Exactly at the sky points, as for a list of known targets.
    Points,
    /// Anywhere on the sky, with a piece of the search's sky grid moved there.
    All,
}

/// What a template must pass for an injection to count as found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Threshold {
    /// By default, that of the search's first toplist.
    pub statistic: Option<Statistic>,
    /// By default, the median of the largest value that Gaussian noise gives in the whole search.
    pub value: Option<f64>,
}

/// How large a campaign is, and what counts as found.
#[derive(Debug, Clone, PartialEq)]
pub struct SensitivityRequest {
    /// Signals in all.
    pub injections: usize,
    /// The least templates searched around each, as far as the grid has them nearby.
    pub templates: u64,
    /// Where they are.
    pub sky: SkyChoice,
    /// When one is found.
    pub threshold: Threshold,
    /// The amplitudes to try; if none, they are chosen around the upper limit.
    pub strains: Vec<f64>,
    /// The known lines, as given to the clustering.
    pub lines: LineList,
    /// Selects the signals.
    pub seed: u64,
}

impl Default for SensitivityRequest {
    fn default() -> Self {
        Self {
            injections: 1000,
            templates: 1_000_000,
            sky: SkyChoice::default(),
            threshold: Threshold {
                statistic: None,
                value: None,
            },
            strains: Vec::new(),
            lines: LineList::default(),
            seed: 1,
        }
    }
}

/// The outcome of a campaign.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sensitivity {
    /// The version of this layout: 1.
    pub format: u32,
    /// The search's inputs. A shell adds its command and what else it read.
    pub provenance: Provenance,
    /// The statistic's name.
    pub statistic: String,
    /// The value that it must pass.
    pub threshold: f64,
    /// The fewest templates that were searched around an injection.
    pub templates: u64,
    /// The harmonic mean of the noise over the SFTs, in 1/√Hz.
    pub noise: f64,
    /// The mean share of a signal's power that its best template loses, without noise.
    pub mismatch: Measured,
    /// The amplitude at which 90% of signals are found, unless the amplitudes tried do not enclose it.
    pub upper_limit: Option<Measured>,
    /// `noise` over that, in 1/√Hz.
    pub depth: Option<Measured>,
    /// The upper limit that Gaussian noise would give at the measured mismatches of each signal's
    /// templates; none for number counts.
    pub analytic_limit: Option<f64>,
    /// The same if a signal had its best template alone, as the usual estimate has it.
    pub one_template_limit: Option<f64>,
    /// By rising amplitude.
    pub efficiency: Vec<Efficiency>,
    /// The GPS time at which the trials' frequencies hold.
    pub reference_time: f64,
    /// Every injection.
    pub trials: Vec<Trial>,
    /// What is doubtful in the input or the outcome.
    pub warnings: Vec<String>,
}

impl Sensitivity {
    /// The efficiency curve under a row of headings. Every row repeats the limit and the depth, and
    /// the provenance fills the first cell of a last column.
    pub fn to_csv(&self) -> String {
        let number = csv_number;
        let row = |point: &Efficiency| {
            let cells = [
                ("h0", number(Some(point.h0))),
                ("injected", point.injected.to_string()),
                ("found", point.found.to_string()),
                ("efficiency", number(Some(point.share.value))),
                ("efficiency_error", number(Some(point.share.error))),
                ("analytic", number(point.analytic)),
                ("limit", number(self.upper_limit.map(|own| own.value))),
                ("limit_error", number(self.upper_limit.map(|own| own.error))),
                ("depth", number(self.depth.map(|own| own.value))),
                ("depth_error", number(self.depth.map(|own| own.error))),
            ];
            cells.map(|(name, value)| (name.to_owned(), value)).to_vec()
        };
        csv_table(&mut self.efficiency.iter().map(row), &self.provenance)
    }
}

/// One point of the efficiency curve.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Efficiency {
    /// The strain amplitude.
    pub h0: f64,
    /// Signals of that amplitude.
    pub injected: usize,
    /// Those that passed the threshold.
    pub found: usize,
    /// Their share.
    pub share: Measured,
    /// The share that the analytic estimate expects.
    pub analytic: Option<f64>,
}

/// One injection.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    /// The signal's place and phase.
    pub source: Parameters,
    /// Its strain amplitude.
    pub h0: f64,
    /// The cosine of its inclination.
    pub cosi: f64,
    /// Its polarisation angle in radians.
    pub psi: f64,
    /// Its phase at the reference time, in radians.
    pub phi0: f64,
    /// Its squared signal-to-noise ratio: what it adds to the sum of 2F at its exact parameters.
    pub power: f64,
    /// The share of that which its best template loses, without noise.
    pub mismatch: f64,
    /// The best template in the noise.
    pub loudest: Parameters,
    /// That template's statistic.
    pub value: f64,
    /// Its mean 2F.
    pub two_f: f64,
    /// Whether it survives every stage.
    pub found: bool,
    /// The first stage that it does not survive.
    #[serde(default)]
    pub lost_at: Option<Stage>,
}

/// A step of the pipeline at which a signal can be lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// No template passes the band's threshold.
    Toplist,
    /// The best template is marked `line`, `detector` or `segment`.
    Vetoes,
    /// The follow-up does not confirm it.
    FollowUp,
}
