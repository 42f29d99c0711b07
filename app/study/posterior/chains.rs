//! The samples of all walkers, and what they say of each parameter.

use std::f64::consts::{FRAC_PI_2, TAU};

use num_complex::Complex64;

use super::Marginal;

const MOST_R_HAT: f64 = 1.02;
const LEAST_EFFECTIVE: f64 = 1000.0;
/// More are thinned.
const MOST_SAMPLES: usize = 10_000;

pub struct Chains {
    pub walkers: usize,
    /// By step, then walker.
    pub rows: Vec<Vec<f64>>,
}

impl Chains {
    /// Split R-hat (Gelman et al. 2013, Bayesian Data Analysis, 11.4) and the effective samples, of an even number of steps.
    ///
    /// The chains are independent, so the scatter of their means measures the error of a mean.
    fn diagnostics(&self, column: usize) -> [f64; 2] {
        let (halves, origin) = (2 * self.walkers, self.rows[0][column]);
        let length = (self.rows.len() / halves) as f64;
        let mut sums = vec![[0.0; 2]; halves];
        for (at, row) in self.rows.iter().enumerate() {
            let (own, value) = (
                2 * at / self.rows.len() * self.walkers + at % self.walkers,
                row[column] - origin,
            );
            sums[own] = [sums[own][0] + value, sums[own][1] + value * value];
        }
        let mean = |of: &dyn Fn(&[f64; 2]) -> f64| sums.iter().map(of).sum::<f64>() / halves as f64;
        let centre = mean(&|own| own[0] / length);
        let between =
            mean(&|own| (own[0] / length - centre).powi(2)) * halves as f64 / (halves - 1) as f64;
        let within = mean(&|own| (own[1] - own[0] * own[0] / length) / (length - 1.0));
        let variance = within * (length - 1.0) / length + between;
        // `min` turns the NaN of chains that never moved into a failure.
        [
            (variance / within).sqrt().min(1e6),
            halves as f64 * (variance / between).min(length),
        ]
    }

    pub fn are_converged(&self) -> bool {
        let mut all = (0..self.rows[0].len()).map(|column| self.diagnostics(column));
        all.all(|[r_hat, effective]| r_hat <= MOST_R_HAT && effective >= LEAST_EFFECTIVE)
    }

    pub fn marginal(&self, column: usize, name: &str, prior: String) -> Marginal {
        let mut values = Vec::from_iter(self.rows.iter().map(|row| row[column]));
        if let Some((_, period)) = [("psi", FRAC_PI_2), ("phi0", TAU)]
            .into_iter()
            .find(|own| own.0 == name)
        {
            let sum: Complex64 = values
                .iter()
                .map(|own| Complex64::cis(own * TAU / period))
                .sum();
            let centre = if name == "psi" {
                sum.arg() / 4.0
            } else {
                sum.arg().rem_euclid(TAU)
            };
            values
                .iter_mut()
                .for_each(|own| *own -= period * ((*own - centre) / period).round());
        }
        values.sort_unstable_by(f64::total_cmp);
        let [low, median, high] =
            [0.05, 0.5, 0.95].map(|share| values[(share * values.len() as f64) as usize]);
        let [r_hat, effective_samples] = self.diagnostics(column);
        Marginal {
            name: name.to_owned(),
            prior,
            median,
            interval: [low, high],
            r_hat,
            effective_samples,
        }
    }

    pub fn thinned(&self) -> Vec<Vec<f64>> {
        let steps = self.rows.rchunks(self.walkers);
        steps
            .step_by(self.rows.len().div_ceil(MOST_SAMPLES))
            .flatten()
            .cloned()
            .collect()
    }
}
