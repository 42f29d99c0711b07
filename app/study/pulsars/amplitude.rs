//! The amplitude and orientation of a wave whose phase is known, and limits on that amplitude.
//!
//! Amplitudes are in units of the noise, in which a wave (α, β) adds Aα + Cβ to Fa.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use num_complex::Complex64;

use super::types::Harmonic;
use crate::engine::list::FaFb;
use crate::parallel::*;
use crate::signal::{AntennaMatrix, complex_amplitudes};
use crate::stats::distributions::{noncentral_chi2_tail, solve};
use crate::study::Measured;

/// Points in cos ι and ψ, and in the amplitude, for a posterior.
const SIDE: usize = 48;
const AMPLITUDES: usize = 400;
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
                let (cross, (sin, cos)) = (0.5 * (1.0 - cosi * cosi).sqrt(), (2.0 * psi).sin_cos());
                [
                    Complex64::new(cosi * cos, sin),
                    Complex64::new(cosi * sin, -cos),
                ]
                .map(|own| own * cross)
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

/// The signal-to-noise ratio of a wave.
fn response(matrix: AntennaMatrix, [alpha, beta]: [Complex64; 2]) -> f64 {
    let cross = 2.0 * matrix.c * (alpha * beta.conj()).re;
    (2.0 * (matrix.a * alpha.norm_sqr() + matrix.b * beta.norm_sqr() + cross)).sqrt()
}

/// What the data say at one orientation.
struct Match {
    orientation: [f64; 2],
    /// The signal-to-noise ratio of an amplitude of 1, and the one that is seen.
    response: f64,
    seen: f64,
}

impl Match {
    fn new(values: &FaFb, harmonic: Harmonic, orientation: [f64; 2]) -> Self {
        let wave @ [alpha, beta] = harmonic.amplitudes(orientation);
        let response = response(values.matrix, wave);
        let overlap = (alpha.conj() * values.fa + beta.conj() * values.fb).norm();
        Self {
            orientation,
            response,
            seen: 2.0 * overlap / response,
        }
    }

    /// The likelihood, integrated over the phase, over exp(`loudest`² / 2).
    fn likelihood(&self, amplitude: f64, loudest: f64) -> f64 {
        let expected = amplitude * self.response;
        let exponent = self.seen.powi(2) - loudest.powi(2) - (expected - self.seen).powi(2);
        scaled_bessel(expected * self.seen) * (0.5 * exponent).exp()
    }
}

/// exp(−x) I₀(x), to 1e-4.
fn scaled_bessel(x: f64) -> f64 {
    match x {
        ..30.0 => puruspe::In(0, x) * (-x).exp(),
        _ => (1.0 + 0.125 / x) / (2.0 * PI * x).sqrt(),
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
    pub fn new(values: &FaFb, harmonic: Harmonic) -> Self {
        let matches = likely_orientations(values, harmonic);
        let loudest = matches.iter().map(|own| own.seen).fold(0.0, f64::max);
        let ends = |sign: f64| {
            let likely = (matches.iter())
                .filter(move |own| own.seen.powi(2) > loudest.powi(2) - 2.0 * DEPTH);
            likely.map(move |own| (own.seen + sign * REACH) / own.response)
        };
        let first = ends(-1.0).fold(f64::MAX, f64::min).max(0.0);
        let step = (ends(1.0).fold(0.0, f64::max) - first) / AMPLITUDES as f64;
        let row = |own: &Match| {
            let amplitudes = (0..AMPLITUDES).map(|at| first + (at as f64 + 0.5) * step);
            Vec::from_iter(amplitudes.map(|amplitude| own.likelihood(amplitude, loudest)))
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
fn likely_orientations(values: &FaFb, harmonic: Harmonic) -> Vec<Match> {
    let within = |corners| {
        let grid = orientations(corners, SIDE).into_iter();
        Vec::from_iter(grid.map(|own| Match::new(values, harmonic, own)))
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

/// The amplitude at which a `share` of waves in any orientation would exceed `two_f`, if each keeps that part
/// of its power which one of `kept` gives.
pub fn detectable_amplitude(
    (two_f, matrix): (f64, AntennaMatrix),
    harmonic: Harmonic,
    kept: &[f64],
    share: f64,
) -> f64 {
    let grid = orientations(all_orientations(0.0), SIDE / 2);
    let power =
        |(&own, kept): (&[f64; 2], &f64)| kept * response(matrix, harmonic.amplitudes(own)).powi(2);
    let powers = Vec::from_iter(grid.iter().zip(kept.iter().cycle()).map(power));
    let is_enough = |amplitude: f64| {
        let chance = |power: &f64| noncentral_chi2_tail(two_f, 4.0, power * amplitude * amplitude);
        powers.iter().map(chance).sum::<f64>() >= share * powers.len() as f64
    };
    let weakest = powers.iter().copied().fold(f64::MAX, f64::min);
    solve(0.0, (two_f.sqrt() + REACH) / weakest.sqrt(), is_enough)
}
