//! The amplitude and orientation of a wave whose phase is known, and limits on that amplitude.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use num_complex::Complex64;

use super::types::Harmonic;
use crate::engine::list::FaFb;
use crate::parallel::*;
use crate::signal::{complex_amplitudes, in_patterns};
use crate::stats::distributions::{noncentral_chi2_tail, solve};
use crate::study::Measured;
use crate::study::likelihood::{Calibration, Filter};

/// Points in cos ι and ψ, and in the amplitude, for a posterior.
const SIDE: usize = 48;
const AMPLITUDES: usize = 200;
/// A posterior's grid is laid over the points within this much of the largest log-likelihood, so many times.
const DEPTH: f64 = 12.0;
const ZOOMS: usize = 8;
/// Standard deviations of the signal-to-noise ratio beyond which the likelihood counts as 0.
const REACH: f64 = 6.0;

impl Harmonic {
    /// α and β for an amplitude of 1. At the rotation frequency that is C₂₁, with A₊ = sin ι cos ι / 2 and
    /// A× = sin ι / 2 (Pitkin et al. 2015, MNRAS 453, 4399).
    fn amplitudes(self, [cosi, psi]: [f64; 2]) -> [Complex64; 2] {
        match self {
            Self::Second => complex_amplitudes(cosi, psi, 0.0),
            Self::First => {
                let cross = 0.5 * (1.0 - cosi * cosi).sqrt();
                in_patterns([cosi, 1.0], psi).map(|own| own * cross)
            }
        }
    }
}

/// The middles of `side`² cells between the corners of a box in cos ι and ψ.
fn orientations([low, high]: [[f64; 2]; 2], side: usize) -> Vec<[f64; 2]> {
    let along = |axis: usize, at: usize| {
        low[axis] + (high[axis] - low[axis]) * (at as f64 + 0.5) / side as f64
    };
    (0..side * side)
        .map(|at| [along(0, at / side), along(1, at % side)])
        .collect()
}

fn all_orientations(middle_psi: f64) -> [[f64; 2]; 2] {
    [
        [-1.0, middle_psi - FRAC_PI_4],
        [1.0, middle_psi + FRAC_PI_4],
    ]
}

/// The data at a pulsar's template.
#[derive(Clone, Copy)]
pub struct Observed {
    pub values: FaFb,
    pub calibration: Calibration,
    pub harmonic: Harmonic,
}

/// What they say at one orientation.
struct Match {
    orientation: [f64; 2],
    filter: Filter,
    /// The signal-to-noise ratio that is seen.
    seen: f64,
}

impl Observed {
    /// With the χ² distribution in noise.
    pub fn two_f(&self) -> f64 {
        self.values.two_f() / self.calibration.noise
    }

    fn at(&self, orientation: [f64; 2]) -> Match {
        let wave = self.harmonic.amplitudes(orientation);
        let filter = Filter::of_wave(&self.values, self.calibration, wave);
        let seen = filter.output.norm();
        Match {
            orientation,
            filter,
            seen,
        }
    }
}

/// For priors that are flat in the amplitude, cos ι, ψ and the phase.
pub struct AmplitudePosterior {
    /// Of the amplitudes in the middles of steps from `first` on.
    weights: Vec<f64>,
    first: f64,
    step: f64,
    orientations: Vec<([f64; 2], f64)>,
}

impl AmplitudePosterior {
    pub fn new(observed: &Observed) -> Self {
        let matches = likely_orientations(observed);
        let loudest = matches.iter().map(|own| own.seen).fold(0.0, f64::max);
        let ends = |sign: f64| {
            let likely = (matches.iter())
                .filter(move |own| own.seen.powi(2) > loudest.powi(2) - 2.0 * DEPTH);
            likely.map(move |own| (own.seen + sign * REACH) / own.filter.gain)
        };
        let first = ends(-1.0).fold(f64::MAX, f64::min).max(0.0);
        let step = (ends(1.0).fold(0.0, f64::max) - first) / AMPLITUDES as f64;
        let row = |own: &Match| {
            let amplitudes = (0..AMPLITUDES).map(|at| first + (at as f64 + 0.5) * step);
            let ln_likelihoods = amplitudes.map(|amplitude| own.filter.ln_likelihood(amplitude));
            Vec::from_iter(ln_likelihoods.map(|own| (own - 0.5 * loudest * loudest).exp()))
        };
        let rows: Vec<Vec<f64>> = matches.par_iter().map(row).collect();
        let marginal = |(own, row): (&Match, &Vec<f64>)| (own.orientation, row.iter().sum());
        Self {
            weights: Vec::from_iter((0..AMPLITUDES).map(|at| rows.iter().map(|row| row[at]).sum())),
            first,
            step,
            orientations: matches.iter().zip(&rows).map(marginal).collect(),
        }
    }

    /// The amplitude below which a `share` of the posterior lies.
    pub fn quantile(&self, share: f64) -> f64 {
        let mut left = share * self.weights.iter().sum::<f64>();
        let mut steps = 0.0;
        for weight in self.weights.iter().filter(|_| share > 0.0) {
            steps += if left >= *weight { 1.0 } else { left / weight };
            left -= weight;
            if left <= 0.0 {
                break;
            }
        }
        self.first + steps * self.step
    }

    /// The means and standard deviations of the amplitude, cos ι and ψ.
    pub fn estimates(&self) -> [Measured; 3] {
        let amplitude = |(at, &weight)| (self.first + (at as f64 + 0.5) * self.step, weight);
        let angle = |axis: usize| {
            moments((self.orientations.iter()).map(move |(own, weight)| (own[axis], *weight)))
        };
        let mut psi = angle(1);
        psi.value = (psi.value + FRAC_PI_4).rem_euclid(FRAC_PI_2) - FRAC_PI_4;
        [
            moments(self.weights.iter().enumerate().map(amplitude)),
            angle(0),
            psi,
        ]
    }
}

fn moments(weighted: impl Iterator<Item = (f64, f64)> + Clone) -> Measured {
    let total: f64 = weighted.clone().map(|(_, weight)| weight).sum();
    let mean = |of: &dyn Fn(f64) -> f64| {
        (weighted.clone().map(|(value, weight)| of(value) * weight)).sum::<f64>() / total
    };
    let value = mean(&|own| own);
    let error = mean(&|own| (own - value).powi(2)).sqrt();
    Measured { value, error }
}

/// A grid over the posterior's peak, which is the narrower the louder the wave.
fn likely_orientations(observed: &Observed) -> Vec<Match> {
    let within = |corners| {
        let grid = orientations(corners, SIDE).into_iter();
        Vec::from_iter(grid.map(|own| observed.at(own)))
    };
    let best = |matches: &[Match]| {
        let best = matches.iter().max_by(|a, b| a.seen.total_cmp(&b.seen));
        best.map_or((0.0, 0.0), |own| (own.seen, own.orientation[1]))
    };
    let mut corners = all_orientations(best(&within(all_orientations(0.0))).1);
    for _ in 0..ZOOMS {
        let (matches, [low, high]) = (within(corners), corners);
        let least = best(&matches).0.powi(2) - 2.0 * DEPTH;
        let likely = matches.iter().filter(|own| own.seen.powi(2) >= least);
        for axis in 0..2 {
            let margin = 2.0 * (high[axis] - low[axis]) / SIDE as f64;
            let places = likely.clone().map(|own| own.orientation[axis]);
            corners[0][axis] = (places.clone().fold(f64::MAX, f64::min) - margin).max(low[axis]);
            corners[1][axis] = (places.fold(f64::MIN, f64::max) + margin).min(high[axis]);
        }
    }
    within(corners)
}

/// The amplitude at which a `share` of waves in any orientation would exceed the observed 2F, if each keeps that part
/// of its power which one of `kept` gives.
pub fn detectable_amplitude(observed: &Observed, kept: &[f64], share: f64) -> f64 {
    let (two_f, grid) = (
        observed.two_f(),
        orientations(all_orientations(0.0), SIDE / 2),
    );
    let power = |(&own, kept): (&[f64; 2], &f64)| kept * observed.at(own).filter.gain.powi(2);
    let powers = Vec::from_iter(grid.iter().zip(kept.iter().cycle()).map(power));
    let is_enough = |amplitude: f64| {
        let chance = |power: &f64| noncentral_chi2_tail(two_f, 4.0, power * amplitude * amplitude);
        powers.iter().map(chance).sum::<f64>() >= share * powers.len() as f64
    };
    let weakest = powers.iter().copied().fold(f64::MAX, f64::min);
    solve(0.0, (two_f.sqrt() + REACH) / weakest.sqrt(), is_enough)
}
