//! What the planner is asked.

use std::f64::consts::{FRAC_PI_2, TAU};

use serde::{Deserialize, Serialize};

use super::design::Ranges;
use crate::astro::SkyPosition;
use crate::bank::OrbitSpec;
use crate::error::SettingError;
use crate::limits::ensure;
use crate::plan::DataSpec;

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
#[derive(Debug, Clone, PartialEq)]
pub struct Goal {
    /// The SFTs.
    pub data: DataSpec,
    /// `None` for the whole sky.
    pub target: Option<Target>,
    /// The lowest and the highest frequency in Hz, at the middle of the data.
    pub band: [f64; 2],
    /// The lowest and the highest first spin-down in Hz/s, in place of the usual ones or the age's.
    pub spin_downs: Option<[f64; 2]>,
    /// For a source in a binary. The planner chooses the mismatch.
    pub orbit: Option<OrbitSpec>,
    /// The time that the search may take.
    pub seconds: f64,
}

impl Goal {
    pub(super) fn ranges(&self) -> Result<Ranges, SettingError> {
        let ([lowest, highest], seconds) = (self.band, self.seconds);
        ensure(lowest > 0.0, "Freq", "a frequency above 0", lowest)?;
        let is_band = highest > lowest && highest < 1e5;
        let expected = "a width above 0 that ends below 100 kHz";
        ensure(is_band, "FreqBand", expected, highest - lowest)?;
        let is_time = seconds > 0.0 && seconds < 1e12;
        ensure(is_time, "budget", "a time above 0", seconds)?;
        for end in self.spin_downs.into_iter().flatten() {
            let expected = "spin-downs within 1e-4 Hz/s of 0";
            ensure(end.abs() < 1e-4, "f1dot", expected, end)?;
        }
        if let Some(Target { alpha, delta, age }) = self.target {
            let expected = "an angle on the sky: radians, unless written as 58.8deg or 23:23:28";
            ensure(alpha.abs() <= TAU, "Alpha", expected, alpha)?;
            ensure(delta.abs() <= FRAC_PI_2, "Delta", expected, delta)?;
            if let Some(age) = age {
                let is_valid = (1.0..1e12).contains(&age);
                ensure(is_valid, "age", "years, from 1 to 1e12", age)?;
            } else if self.spin_downs.is_none() && self.orbit.is_none() {
                return Err(SettingError::TargetWithoutSpinDowns);
            }
        }
        let age = self.target.and_then(|target| target.age);
        let rate = age.map_or(0.0, |age| (age * YEAR).recip());
        let usual = match self.target {
            Some(_) => [0.0 - highest * rate, 0.0],
            None => USUAL_SPIN_DOWNS,
        };
        self.orbit.iter().try_for_each(OrbitSpec::validate)?;
        let [from, to] = self.spin_downs.unwrap_or(usual);
        Ok(Ranges {
            sky: self.target.map(|at| SkyPosition::new(at.alpha, at.delta)),
            orbit: self.orbit,
            spins: [
                [lowest, highest - lowest],
                [from.min(to), (to - from).abs()],
                [0.0, BRAKING * highest * rate * rate],
            ],
        })
    }
}
