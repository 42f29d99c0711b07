//! Efficiency against amplitude: as a table, and from χ² statistics.

use std::f64::consts::FRAC_PI_2;

use serde::{Deserialize, Serialize};

use crate::signal::AntennaMatrix;
use crate::stats::distributions::{noncentral_chi2_tail, solve};

pub const CONFIDENCE: f64 = 0.9;
/// Those of a band's two limits.
pub const CONFIDENCES: [f64; 2] = [CONFIDENCE, 0.95];
/// Points in the table of the chance of detection.
const TABLE: usize = 128;
/// A curve's points lie this far apart in ln h0, and so many of them below and above its limit.
const CURVE_STEP: f64 = 0.03;
const CURVE_POINTS: [i32; 2] = [80, 45];

/// The share of signals that are found, against their amplitude.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// The first point's ln h0.
    start: f64,
    shares: Vec<f32>,
}

impl Curve {
    /// Tabulates an `efficiency` whose limit is near `centre`.
    pub fn new(centre: f64, efficiency: impl Fn(f64) -> f64) -> Self {
        let [below, above] = CURVE_POINTS;
        let place = |at: i32| centre.ln() + f64::from(at) * CURVE_STEP;
        Self {
            start: place(-below),
            shares: Vec::from_iter((-below..=above).map(|at| efficiency(place(at).exp()) as f32)),
        }
    }

    pub fn at(&self, h0: f64) -> f64 {
        let last = self.shares.len() - 1;
        let place = ((h0.ln() - self.start) / CURVE_STEP).clamp(0.0, last as f64);
        let below = (place as usize).min(last - 1);
        let [from, to] = [below, below + 1].map(|at| f64::from(self.shares[at]));
        from + (to - from) * (place - below as f64)
    }
}

/// The amplitude at which a rising `efficiency` passes `confidence`, if it does.
pub fn crossing(efficiency: impl Fn(f64) -> f64, confidence: f64) -> Option<f64> {
    let (low, high) = (-150.0, 80.0);
    let is_past = |log: f64| efficiency(log.exp()) > confidence;
    (!is_past(low) && is_past(high)).then(|| solve(low, high, is_past).exp())
}

/// The rise of `efficiency` per unit of ln h0.
pub fn slope(efficiency: impl Fn(f64) -> f64, h0: f64) -> f64 {
    const HALF: f64 = 0.08;
    (efficiency(h0 * HALF.exp()) - efficiency(h0 / HALF.exp())) / (2.0 * HALF)
}

/// `count` pairs of cos ι and ψ that cover all orientations evenly. `offset`, below 1, selects one such set.
pub fn orientations(count: u32, offset: f64) -> impl Iterator<Item = (f64, f64)> + Clone {
    (0..count).map(move |at| {
        let turns = (f64::from(at) + 7.0 * (offset - 0.5)) * 0.618_034;
        (
            (f64::from(at) + offset) / f64::from(count),
            FRAC_PI_2 * turns.fract(),
        )
    })
}

/// What a source's position and its grid leave of a signal.
#[derive(Debug, Clone, Copy)]
pub struct Recovery {
    pub matrix: AntennaMatrix,
    pub mismatch: f64,
    /// By how much its other templates multiply the power that the best one keeps.
    pub gain: f64,
}

/// The efficiency of a threshold on the sum of 2F in Gaussian noise (Dreissigacker, Prix and Wette,
/// PRD 98, 084058), with amplitudes in units of [`SftSequence::unit_strain`](crate::engine::list::SftSequence).
pub struct Analytic {
    /// The power that is found of a unit amplitude, for each source in each of some orientations.
    powers: Vec<f64>,
    /// The chance of detection, in even steps of power up to where it is certain.
    chances: Vec<f64>,
    power_step: f64,
}

impl Analytic {
    pub fn new(recoveries: &[Recovery], threshold: f64, segments: usize) -> Self {
        let powers = recoveries.iter().flat_map(|recovery| {
            let kept = (1.0 - recovery.mismatch) * recovery.gain;
            let found = move |(cosi, psi)| kept * recovery.matrix.snr_squared(cosi, psi);
            orientations(48, 0.5).map(found)
        });
        let dof = 4.0 * segments as f64;
        let power_step =
            ((threshold - dof).max(0.0) + 12.0 * threshold.max(dof).sqrt() + 40.0) / TABLE as f64;
        let chance = |at: usize| noncentral_chi2_tail(threshold, dof, at as f64 * power_step);
        Self {
            powers: powers.collect(),
            chances: (0..=TABLE).map(chance).collect(),
            power_step,
        }
    }

    pub fn efficiency(&self, amplitude: f64) -> f64 {
        let chance = |power: &f64| {
            let place = (amplitude * amplitude * power / self.power_step).min(TABLE as f64);
            let below = (place as usize).min(TABLE - 1);
            let [from, to] = [self.chances[below], self.chances[below + 1]];
            from + (to - from) * (place - below as f64)
        };
        self.powers.iter().map(chance).sum::<f64>() / self.powers.len() as f64
    }

    pub fn limit(&self) -> f64 {
        solve(-20.0, 20.0, |log| self.efficiency(log.exp()) > CONFIDENCE).exp()
    }
}
