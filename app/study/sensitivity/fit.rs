//! Efficiency against amplitude, from injections.
//!
//! Most of an efficiency curve's width comes from the sources' orientations, whose distribution is
//! known. So only the chance of finding a signal of a given strength is measured, by isotonic
//! regression, which assumes no shape. It is then averaged over the population.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::curve::{crossing, slope};
use super::mean;
use crate::sort::SharedSort;
use crate::study::Measured;

/// Campaigns that are drawn for the errors, and the power of the strength that smooths the fit's steps for them.
const REDRAWS: usize = 64;
const SHARPNESS: i32 = 20;
/// The fit is certain above the loudest loss, so a limit would find too few signals on average: by about this many.
const MARGIN: f64 = 0.8;

pub struct Fit<'a> {
    /// Each injection's strength, which is its h0 times its response, and whether it is found; by rising strength.
    outcomes: Vec<(f64, bool)>,
    /// The population's, in rising order.
    responses: &'a [f64],
    steps: Vec<Step>,
}

/// A strength at which the chance of being found rises.
struct Step {
    strength: f64,
    rise: f64,
}

impl<'a> Fit<'a> {
    pub fn new(mut outcomes: Vec<(f64, bool)>, responses: &'a [f64]) -> Self {
        outcomes.shared_sort_by(|a, b| a.0.total_cmp(&b.0));
        Self {
            steps: steps(&outcomes),
            outcomes,
            responses,
        }
    }

    pub fn efficiency(&self, h0: f64) -> f64 {
        self.averaged(&self.steps, h0) - MARGIN / self.outcomes.len() as f64
    }

    fn averaged(&self, steps: &[Step], h0: f64) -> f64 {
        let count = self.responses.len();
        let term = |step: &Step| {
            let weaker = (self.responses).partition_point(|own| own * h0 < step.strength);
            step.rise * (count - weaker) as f64
        };
        steps.iter().map(term).sum::<f64>() / count as f64
    }

    /// The amplitude at which this share is found. Some injections must be lost to show it.
    pub fn amplitude(&self, confidence: f64) -> Option<f64> {
        let is_any_lost = self.outcomes.iter().any(|(_, found)| !found);
        crossing(|h0| self.efficiency(h0), confidence).filter(|_| is_any_lost)
    }

    /// The same with its standard error, from campaigns that are drawn from the smoothed fit.
    pub fn limit(&self, confidence: f64) -> Option<Measured> {
        let one_outcome = (self.outcomes.len() as f64).recip();
        let value = self.amplitude(confidence)?;
        let smoothed = |&(strength, _): &(f64, bool)| {
            let term = |step: &Step| step.rise / (1.0 + (step.strength / strength).powi(SHARPNESS));
            (
                strength,
                self.steps
                    .iter()
                    .map(term)
                    .filter(|own| !own.is_nan())
                    .sum::<f64>(),
            )
        };
        let chances = Vec::from_iter(self.outcomes.iter().map(smoothed));
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let redrawn = |_| {
            let draw = |&(strength, chance)| (strength, random.random::<f64>() < chance);
            self.averaged(&steps(&Vec::from_iter(chances.iter().map(draw))), value)
        };
        let shares = Vec::from_iter((0..REDRAWS).map(redrawn));
        let scatter = mean(shares.into_iter()).error * (REDRAWS as f64).sqrt();
        // No such campaign shows a kind of loss that is too rare to have occurred.
        let error = scatter.hypot(0.5 * one_outcome) / slope(|h0| self.efficiency(h0), value);
        let error = value * error.min(1.0);
        Some(Measured { value, error })
    }
}

/// The rising chances that fit `outcomes` best, by pooling adjacent violators.
fn steps(outcomes: &[(f64, bool)]) -> Vec<Step> {
    // Each pool's first outcome, its size, and those of it that are found.
    let mut pools: Vec<(usize, f64, f64)> = Vec::new();
    for (at, &(_, found)) in outcomes.iter().enumerate() {
        let (mut first, mut all, mut hits) = (at, 1.0, f64::from(u8::from(found)));
        while let Some(last) = pools.pop_if(|last| last.2 * all >= hits * last.1) {
            (first, all, hits) = (last.0, all + last.1, hits + last.2);
        }
        pools.push((first, all, hits));
    }
    let mut chance = 0.0;
    let step = |(first, all, hits): (usize, f64, f64)| Step {
        strength: (outcomes[first.saturating_sub(1)].0 * outcomes[first].0).sqrt(),
        rise: hits / all - std::mem::replace(&mut chance, hits / all),
    };
    pools.into_iter().map(step).collect()
}

#[cfg(test)]
mod tests {
    use rand_distr::{Exp1, StandardNormal};

    use super::super::curve::CONFIDENCES;
    use super::*;

    /// The limits of many campaigns, where mismatch gives the curve a long tail and vetoes lose 1% of all.
    #[test]
    fn limits_are_unbiased_and_their_errors_are_true() {
        let response = |cosi: f64| (1.0 + 6.0 * cosi.powi(2) + cosi.powi(4)).sqrt();
        let responses = Vec::from_iter((0..2000).map(|at| response(f64::from(at) / 2000.0)));
        let mut random = ChaCha8Rng::seed_from_u64(5);
        let mut draw = || {
            let scatter = 0.12 * random.sample::<f64, _>(StandardNormal);
            let needed = (scatter + 0.08 * random.sample::<f64, _>(Exp1)).exp();
            let is_vetoed = random.random_bool(0.01);
            (
                response(random.random()),
                if is_vetoed { 1e9 } else { needed },
            )
        };
        let mut least = Vec::from_iter((0..200_000).map(|_| draw()).map(|it| it.1 / it.0));
        least.sort_by(f64::total_cmp);
        for (count, confidence) in [100, 1000]
            .into_iter()
            .flat_map(|n| CONFIDENCES.map(|c| (n, c)))
        {
            let truth = least[(confidence * 200_000.0) as usize];
            let limits = Vec::from_iter((0..200).filter_map(|_| {
                let trial = |at: i32| {
                    let (response, needed) = draw();
                    let strength = 1.122f64.powi(at % 7 - 4) * response;
                    (strength, strength > needed)
                };
                Fit::new((0..count).map(trial).collect(), &responses).limit(confidence)
            }));
            let mean = |of: &dyn Fn(&Measured) -> f64| {
                limits.iter().map(of).sum::<f64>() / limits.len() as f64
            };
            let found = mean(&|it| least.partition_point(|h0| *h0 < it.value) as f64 / 200_000.0);
            let covered = mean(&|it| f64::from(u8::from((it.value - truth).abs() < it.error)));
            let error = mean(&|it| it.error / it.value);
            println!(
                "{count} at {confidence}: {} limits find {found:.4}, errors of {error:.3} cover {covered:.2}",
                limits.len()
            );
            assert!(limits.len() > 190 && (found - confidence).abs() < 0.008);
            assert!((0.58..0.82).contains(&covered));
        }
    }
}
