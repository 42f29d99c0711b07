//! Injections in rounds, each round's amplitudes chosen from those before.

use super::curve::CONFIDENCE;
use super::fit::Fit;
use super::injector::Order;
use super::response::Responses;
use super::types::Trial;
use crate::Result;

const ROUNDS: usize = 3;
/// Amplitudes are powers of ten in these steps, so that all bands share them.
const STEPS_PER_DECADE: f64 = 20.0;
/// The first round's amplitudes, as steps from the limit that is expected, draw the whole curve.
const FIRST_STEPS: &[i32] = &[0, -6, 2, -4, -9, 4, -2, -12];
const LATER_STEPS: &[i32] = &[0, -3, 1, -2, -1, 2, -4];
/// Steps by which the amplitudes move while the limit lies beyond them.
const JUMP: i32 = 8;

/// One band's injections.
pub struct Campaign {
    pub band: [f64; 2],
    pub threshold: f64,
    /// Those of its signals in the population.
    pub numbers: std::ops::Range<usize>,
    /// The amplitude at which its limit is expected.
    pub guess: f64,
    pub trials: Vec<Trial>,
    /// Each trial's strength, and whether it is found.
    pub outcomes: Vec<(f64, bool)>,
}

impl Campaign {
    fn orders(&self, round: usize, rounds: usize, strains: &[f64]) -> impl Iterator<Item = Order> {
        let centre = (STEPS_PER_DECADE * self.guess.log10()).round() as i32;
        let steps = if round == 0 { FIRST_STEPS } else { LATER_STEPS };
        (self.trials.len()..self.numbers.len() * (round + 1) / rounds).map(move |at| Order {
            number: self.numbers.start + at,
            h0: match strains {
                [] => strain(centre + steps[at % steps.len()]),
                _ => strains[at % strains.len()],
            },
            band: self.band,
            threshold: self.threshold,
        })
    }

    pub fn fit<'a>(&self, responses: &'a Responses) -> Fit<'a> {
        Fit::new(self.outcomes.clone(), &responses.all)
    }

    fn improve_guess(&mut self, responses: &Responses) {
        let found = self.trials.iter().filter(|trial| trial.found).count();
        self.guess = match self.fit(responses).amplitude(CONFIDENCE) {
            Some(limit) => limit,
            None if found == self.trials.len() => self.guess / strain(JUMP),
            // A loss of the loudest of a few signals says little.
            None if 2 * found > self.trials.len() => self.guess * strain(JUMP / 2),
            None => self.guess * strain(JUMP),
        };
    }
}

fn strain(step: i32) -> f64 {
    libm::pow(10.0, f64::from(step) / STEPS_PER_DECADE)
}

/// Injects at `strains` in turn or, if there are none, around each band's limit. A round is one call of `inject`.
pub async fn run(
    campaigns: &mut [Campaign],
    strains: &[f64],
    responses: &Responses<'_>,
    mut inject: impl AsyncFnMut(&[Order], &mut dyn FnMut(f64)) -> Result<Vec<Trial>>,
    progress: &mut dyn FnMut(f64),
) -> Result<()> {
    let rounds = if strains.is_empty() { ROUNDS } else { 1 };
    for round in 0..rounds {
        let (mut orders, mut counts) = (Vec::new(), Vec::new());
        for campaign in campaigns.iter() {
            let before = orders.len();
            orders.extend(campaign.orders(round, rounds, strains));
            counts.push(orders.len() - before);
        }
        let on_round = &mut |share| progress((round as f64 + share) / rounds as f64);
        let mut trials = inject(&orders, on_round).await?.into_iter();
        for (campaign, count) in campaigns.iter_mut().zip(counts) {
            for trial in trials.by_ref().take(count) {
                (campaign.outcomes).push((responses.strength(&trial), trial.found));
                campaign.trials.push(trial);
            }
            campaign.improve_guess(responses);
        }
    }
    Ok(())
}
