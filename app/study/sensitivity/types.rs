//! What an injection campaign takes and gives.

use serde::{Deserialize, Serialize};

use crate::SettingError;
use crate::data::lines::LineList;
use crate::formats::{Provenance, ResultTable};
use crate::stats::Statistic;
use crate::study::parameters::in_any_format;
use crate::study::{FollowUp, Measured, Parameters};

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

impl std::str::FromStr for SkyChoice {
    type Err = SettingError;

    fn from_str(name: &str) -> Result<Self, SettingError> {
        match &*name.to_lowercase() {
            "region" => Ok(Self::Region),
            "points" => Ok(Self::Points),
            "all" => Ok(Self::All),
            _ => Err(SettingError::invalid("sky", "region, points or all", name)),
        }
    }
}

/// What a template must pass for an injection to count as found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Threshold {
    /// By default, that of the search's first toplist.
    pub statistic: Option<Statistic>,
    /// By default, each band's loudest candidate. Without a toplist, the median of the largest value
    /// that Gaussian noise gives in the whole search.
    pub value: Option<f64>,
}

/// What a search has found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SearchResult<'a> {
    /// One toplist.
    pub table: &'a ResultTable,
    /// The lowest and the highest frequency that was searched.
    pub band: [f64; 2],
    /// Verdicts that need not be found again.
    pub follow_up: Option<&'a FollowUp>,
}

/// How large a campaign is, and what counts as found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SensitivityRequest<'a> {
    /// Signals in all. By default 200 for each band, from 1,000 to 100,000.
    pub injections: Option<usize>,
    /// The width in Hz of the bands that get a limit each. The default follows the toplist's sub-bands.
    pub band_width: Option<f64>,
    /// The least templates searched around each signal, as far as the grid has them nearby.
    pub templates: u64,
    /// Where they are.
    pub sky: SkyChoice,
    /// When one is found.
    pub threshold: Threshold,
    /// Sets the bands' thresholds, unless `threshold` has a value.
    #[serde(skip)]
    pub result: Option<SearchResult<'a>>,
    /// The amplitudes to try; if none, they are chosen around the upper limit.
    pub strains: Vec<f64>,
    /// The known lines, as given to the clustering.
    pub lines: LineList,
    /// In kiloparsecs, for limits on the ellipticity.
    pub distance: Option<f64>,
    /// Selects the signals.
    pub seed: u64,
}

impl Default for SensitivityRequest<'_> {
    fn default() -> Self {
        Self {
            injections: None,
            band_width: None,
            templates: 1_000_000,
            sky: SkyChoice::default(),
            threshold: Threshold::default(),
            result: None,
            strains: Vec::new(),
            lines: LineList::default(),
            distance: None,
            seed: 1,
        }
    }
}

/// The outcome of a campaign. Its overall figures are those of the unmarked bands together or,
/// if there are none, of the other bands that have a limit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sensitivity {
    /// The version of this layout: 1.
    pub format: u32,
    /// The search's inputs. A shell adds its command and what else it read.
    pub provenance: Provenance,
    /// The statistic's name.
    pub statistic: String,
    /// The highest of the bands' thresholds on it.
    pub threshold: Option<f64>,
    /// The fewest templates that were searched around an injection.
    pub templates: u64,
    /// The harmonic mean of the noise over the SFTs and bands, in 1/√Hz.
    pub noise: f64,
    /// The mean share of a signal's power that its best template loses, without noise.
    pub mismatch: Option<Measured>,
    /// The amplitude at which 90% of the signals, spread evenly over the bands, are found.
    pub upper_limit: Option<Measured>,
    /// The same for 95%.
    #[serde(default)]
    pub upper_limit95: Option<Measured>,
    /// The mean of the bands' depths, in 1/√Hz.
    pub depth: Option<Measured>,
    /// The amplitude at which 90% would pass the thresholds in Gaussian noise, at the measured
    /// mismatches of each signal's templates; none for number counts.
    pub analytic_limit: Option<f64>,
    /// The same if a signal had its best template alone, as the usual estimate has it.
    pub one_template_limit: Option<f64>,
    /// In kiloparsecs, for the bands' ellipticities.
    #[serde(default)]
    pub distance: Option<f64>,
    /// By rising frequency.
    #[serde(default)]
    pub bands: Vec<BandLimit>,
    /// All trials, by rising amplitude.
    pub efficiency: Vec<Efficiency>,
    /// The GPS time at which frequencies hold.
    pub reference_time: f64,
    /// Every injection, band after band.
    pub trials: Vec<Trial>,
    /// What is doubtful in the input or the outcome.
    pub warnings: Vec<String>,
}

/// The limits of one frequency band.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BandLimit {
    /// Its edges in Hz, at the reference time.
    pub frequency: [f64; 2],
    /// The value that the statistic must pass in it, unless it can have no limit.
    pub threshold: Option<f64>,
    /// The harmonic mean of its noise, in 1/√Hz.
    pub noise: Option<f64>,
    /// Its signals.
    pub injected: usize,
    /// Those of them that are not found.
    pub lost: Losses,
    /// The amplitude at which 90% of signals are found.
    pub upper_limit: Option<Measured>,
    /// The same for 95%.
    pub upper_limit95: Option<Measured>,
    /// `noise` over `upper_limit`, in 1/√Hz.
    pub depth: Option<Measured>,
    /// `noise` over `upper_limit95`.
    pub depth95: Option<Measured>,
    /// The ellipticity that gives `upper_limit` at the band's lower edge, if a distance is given.
    pub ellipticity: Option<Measured>,
    /// The same for `upper_limit95`.
    pub ellipticity95: Option<Measured>,
    /// What sets it apart from a quiet band.
    pub mark: Option<BandMark>,
    /// The mark in words.
    pub reason: String,
}

/// Why a band has no limit, or none for all of its sources.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BandMark {
    /// Some of its bins have been replaced with noise or zeros.
    Cleaned,
    /// It holds a line, or a loud candidate that is not confirmed.
    Disturbed,
    /// Loud candidates elsewhere have displaced its own from the toplist.
    Saturated,
    /// It holds a confirmed signal. If it has a limit, that is for other sources.
    Signal,
    /// Its injections do not show where 90% are found.
    Unmeasured,
}

impl BandMark {
    /// One word, as in JSON.
    pub fn name(self) -> &'static str {
        ["cleaned", "disturbed", "saturated", "signal", "unmeasured"][self as usize]
    }
}

impl BandLimit {
    pub(super) fn set_mark(&mut self, mark: BandMark, reason: String) {
        (self.mark, self.reason) = (Some(mark), reason);
    }

    /// Marks it, and leaves it without injections and without a limit.
    pub(super) fn exclude(&mut self, mark: BandMark, reason: String) {
        self.set_mark(mark, reason);
        self.threshold = None;
    }
}

/// The injections that each stage loses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Losses {
    /// Those below the threshold.
    pub toplist: usize,
    /// Those that pass it and are marked.
    pub vetoes: usize,
    /// Those that remain and are not confirmed.
    pub follow_up: usize,
}

impl Losses {
    /// Counts them.
    pub fn of<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Self {
        let mut lost = Self::default();
        for trial in trials.into_iter().filter(|trial| !trial.found) {
            *match trial.lost_at {
                Some(Stage::Toplist) | None => &mut lost.toplist,
                Some(Stage::Vetoes) => &mut lost.vetoes,
                Some(Stage::FollowUp) => &mut lost.follow_up,
            } += 1;
        }
        lost
    }

    /// At all stages.
    pub fn total(self) -> usize {
        self.toplist + self.vetoes + self.follow_up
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
    /// Those that survive every stage.
    pub found: usize,
    /// The others.
    #[serde(default)]
    pub lost: Losses,
    /// The share that is found.
    pub share: Measured,
    /// The share that the analytic estimate expects to pass the threshold.
    pub analytic: Option<f64>,
}

/// One injection.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    /// The signal's place and phase.
    #[serde(with = "in_any_format")]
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
    #[serde(with = "in_any_format")]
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
