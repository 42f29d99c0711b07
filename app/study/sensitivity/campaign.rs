//! Injections in rounds, each round's amplitudes chosen from those before.

use super::curve;
use super::injector::{Injector, Order};
use super::population::WHOLE_GRID;
use super::types::{Efficiency, Trial};
use crate::Result;
use crate::sort::SharedSort;
use crate::study::Measured;

const ROUNDS: usize = 5;
/// The ratio of neighbouring amplitudes: one step.
const STEP: f64 = 1.12;
/// The first round's amplitudes, as steps from the limit that is expected, draw the whole curve.
const FIRST_STEPS: &[i32] = &[-12, -10, -8, -6, -4, -2, 0, 2, 4];
const LATER_STEPS: &[i32] = &[-3, -2, -1, 0, 1, 2];
/// Steps by which the amplitudes move while the limit lies beyond them.
const JUMP: i32 = 7;

impl Injector<'_> {
    /// Injects at `strains` in turn or, if there are none, around the limit, which is near `guess`.
    pub async fn run(
        &self,
        count: usize,
        strains: &[f64],
        guess: f64,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Vec<Trial>> {
        let (mut trials, mut centre) = (Vec::new(), 0);
        for round in 0..ROUNDS {
            let steps = if round == 0 { FIRST_STEPS } else { LATER_STEPS };
            let strain = |number: usize| match strains {
                [] => guess * STEP.powi(centre + steps[number % steps.len()]),
                _ => strains[number % strains.len()],
            };
            let (first, end) = (trials.len(), count * (round + 1) / ROUNDS);
            let on_round = &mut |share| progress((round as f64 + share) / ROUNDS as f64);
            let order = |number| Order {
                number,
                h0: strain(number),
                band: WHOLE_GRID,
                threshold: self.criterion.value,
            };
            let orders = Vec::from_iter((first..end).map(order));
            trials.extend(self.trials(&orders, on_round).await?);
            let points = tally(&trials);
            centre = match curve::limit(&points) {
                Some(limit) => (limit.value / guess).log(STEP).round() as i32,
                None if points[0].found == points[0].injected => centre - JUMP,
                None => centre + JUMP,
            };
        }
        Ok(trials)
    }
}

/// The efficiency at each amplitude, in rising order.
pub fn tally(trials: &[Trial]) -> Vec<Efficiency> {
    let mut outcomes: Vec<(f64, bool)> =
        trials.iter().map(|trial| (trial.h0, trial.found)).collect();
    outcomes.shared_sort_by(|a, b| a.0.total_cmp(&b.0));
    let point = |alike: &[(f64, bool)]| {
        let (injected, found) = (
            alike.len(),
            alike.iter().filter(|outcome| outcome.1).count(),
        );
        // The spread of the beta distribution, which does not vanish when all are found.
        let [all, hits] = [injected + 2, found + 1].map(|count| count as f64);
        Efficiency {
            h0: alike[0].0,
            injected,
            found,
            share: Measured {
                value: found as f64 / injected as f64,
                error: (hits * (all - hits) / (all + 1.0)).sqrt() / all,
            },
            analytic: None,
        }
    };
    outcomes.chunk_by(|a, b| a.0 == b.0).map(point).collect()
}
