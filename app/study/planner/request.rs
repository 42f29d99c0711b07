//! What the planner is asked, and what it answers.

use std::f64::consts::{FRAC_PI_2, TAU};

use serde::{Deserialize, Serialize};

use super::Estimate;
use super::design::Ranges;
use crate::astro::SkyPosition;
use crate::formats::Provenance;
use crate::study::Measured;
use crate::{Error, Result};

const YEAR: f64 = 365.25 * 86_400.0;
/// An all-sky search's first spin-downs in Hz/s, as lowest and highest, unless others are asked for.
const USUAL_SPIN_DOWNS: [f64; 2] = [-1e-9, 1e-10];
/// The second spin-down is at most this times f / age², which covers braking indices from 2 to 7.
const BRAKING: f64 = 5.0;

/// A source of known position.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// Right ascension in radians.
    pub alpha: f64,
    /// Declination in radians.
    pub delta: f64,
    /// In years. It bounds the spin-downs.
    pub age: Option<f64>,
}

/// What to search for, and for how long.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanRequest {
    /// The SFT files, as `--DataFiles1` names them.
    pub data_files: String,
    /// `None` for the whole sky.
    #[serde(default)]
    pub target: Option<Target>,
    /// The lowest and the highest frequency in Hz, at the middle of the data.
    pub band: [f64; 2],
    /// The lowest and the highest first spin-down in Hz/s, in place of the usual ones or the age's.
    #[serde(default)]
    pub spin_downs: Option<[f64; 2]>,
    /// The time that the search may take.
    pub seconds: f64,
    /// Further flags of the search, such as `--device` and `--minStartTime1`. They override the planner's.
    #[serde(default)]
    pub args: Vec<String>,
}

/// A search that fits the time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    /// The version of this layout: 1.
    pub format: u32,
    /// The SFTs. A shell adds its command.
    pub provenance: Provenance,
    /// The search's flags as names and values, but for `--segmentList`.
    pub settings: Vec<(String, String)>,
    /// The text of the file that `--segmentList` is to name.
    pub segment_list: String,
    /// The number of segments.
    pub segments: usize,
    /// The longest, in seconds.
    pub segment_length: f64,
    /// The number of sky points.
    pub sky_points: usize,
    /// Templates, band, memory, time and warnings.
    pub estimate: Estimate,
    /// The mean share of a signal's power that its best template loses.
    pub mismatch: Measured,
    /// The noise in 1/√Hz over the amplitude at which 90% of signals are louder than all Gaussian noise.
    pub depth: f64,
}

impl Proposal {
    /// The search's command line, with the segment list written into it.
    pub fn args(&self) -> Vec<String> {
        let list = format!(
            "--segmentList={{{}}}",
            self.segment_list.trim_end().replace('\n', ";")
        );
        let settings = self
            .settings
            .iter()
            .map(|(name, value)| format!("--{name}={value}"));
        settings.chain([list]).collect()
    }
}

impl PlanRequest {
    pub(super) fn ranges(&self) -> Result<Ranges> {
        let [lowest, highest] = self.band;
        let age = self.target.and_then(|target| target.age);
        let faults = [
            (
                lowest > 0.0 && highest > lowest && highest < 1e5,
                "--Freq and --FreqBand must be above 0, and end below 100 kHz",
            ),
            (
                self.seconds > 0.0 && self.seconds < 1e12,
                "--budget must be a time above 0",
            ),
            (
                self.target.is_none_or(|target| {
                    target.alpha.abs() <= TAU && target.delta.abs() <= FRAC_PI_2
                }),
                "--Alpha and --Delta are not on the sky; they are radians, unless written as 58.8deg or 23:23:28",
            ),
            (
                age.is_none_or(|age| (1.0..1e12).contains(&age)),
                "--age takes years, from 1 to 1e12",
            ),
            (
                self.spin_downs
                    .is_none_or(|ends| ends.iter().all(|end| end.abs() < 1e-4)),
                "--f1dot and --f1dotBand must stay within 1e-4 Hz/s of 0",
            ),
            (
                self.target.is_none() || age.is_some() || self.spin_downs.is_some(),
                "a target needs its --age, or --f1dot and --f1dotBand",
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(holds, _)| !holds) {
            return Err(Error::input(fault));
        }
        let rate = age.map_or(0.0, |age| (age * YEAR).recip());
        let usual = age.map_or(USUAL_SPIN_DOWNS, |_| [-highest * rate, 0.0]);
        let [from, to] = self.spin_downs.unwrap_or(usual);
        Ok(Ranges {
            sky: self
                .target
                .map(|Target { alpha, delta, .. }| SkyPosition { alpha, delta }),
            spins: [
                [lowest, highest - lowest],
                [from.min(to), (to - from).abs()],
                [0.0, BRAKING * highest * rate * rate],
            ],
        })
    }
}
