//! Guesses of the toplists' final floors, which spare a sweep most of the scoring while its lists fill.
//!
//! A guess changes no result: what was searched against one that turns out too high is searched again.

use serde::{Deserialize, Serialize};

use super::schedule::Part;
use super::toplists::Toplists;
use crate::engine::scoring::{Floor, Record, UNREACHABLE};
use crate::engine::stage::Stage;
use crate::stats::Statistic;
use crate::stats::distributions::chi2_threshold;

/// A guess is of the floors after at most this many batches, so that few are ever in doubt.
const HORIZON: u64 = 250;
/// A rank's margin: standard deviations of a count of independent templates, a few of those, and a few entries.
const DEVIATIONS: f64 = 2.5;
const SPARE_TEMPLATES: f64 = 4.0;
const SPARE_ENTRIES: f64 = 32.0;
/// No guess is above the floor that noise would give a list this many times as long.
const NOISE_MARGIN: f64 = 1.25;
/// A guess is renewed when the templates done have grown by one part in this many.
const RENEWAL: u64 = 8;

/// Parts that have been searched against floors which the toplists had not reached.
#[derive(Clone, Serialize, Deserialize)]
pub struct Guess {
    pub floors: Vec<Floor>,
    pub parts: Vec<Part>,
}

impl Guess {
    /// Whether its parts may hold templates that the lists would take.
    pub fn is_in_doubt(&self, toplists: &Toplists) -> bool {
        let reached = toplists.floors().iter().flat_map(|floor| floor.keys);
        let guessed = self.floors.iter().flat_map(|floor| floor.keys);
        !self.parts.is_empty() && guessed.zip(reached).any(|(own, reached)| own > reached)
    }
}

/// Makes the guesses of a sweep that began with empty lists.
pub struct Guesser<'a> {
    stage: &'a Stage<'a>,
    total: u64,
    /// Each sub-band's first bin, then the end of the last.
    borders: Vec<usize>,
    /// By sub-band, the templates done.
    done: Vec<u64>,
    /// The templates done at which the next guess is due.
    due: u64,
}

impl<'a> Guesser<'a> {
    /// `None` if the lists are too short to gain by it.
    pub fn new(stage: &'a Stage<'a>, total: u64, toplists: &Toplists) -> Option<Self> {
        let floors = toplists.floors();
        let starts = floors.iter().map(|floor| floor.first_bin as usize);
        let guesser = Self {
            stage,
            total,
            borders: starts.chain([stage.grid.fine_frequencies]).collect(),
            done: vec![0; floors.len()],
            due: 1,
        };
        (guesser.growth(toplists) > 1.0).then_some(guesser)
    }

    pub fn count(&mut self, part: &Part) {
        let rows = part.templates() / part.bins.len() as u64;
        for (done, band) in self.done.iter_mut().zip(self.borders.windows(2)) {
            let shared = band[0].max(part.bins.start)..band[1].min(part.bins.end);
            *done += rows * shared.len() as u64;
        }
    }

    /// A new guess, if one is due after `done` templates, on a device whose batches have `batch`.
    pub fn renewed(&mut self, toplists: &Toplists, done: u64, batch: u64) -> Option<Guess> {
        if done < self.due {
            return None;
        }
        self.due = done + done / RENEWAL;
        let horizon = self.total.min(batch.saturating_mul(HORIZON)) as f64;
        let per_bin = horizon / self.stage.grid.fine_frequencies as f64;
        let (length, mut floors) = (toplists.length() as f64, toplists.floors().to_vec());
        // The first sub-band is as wide as any but the last.
        let noise = self.noise_at(NOISE_MARGIN * self.with_margin(length), per_bin);
        for (band, floor) in floors.iter_mut().enumerate() {
            let width = self.borders[band + 1] - self.borders[band];
            let rank = self.with_margin(length * self.done[band] as f64 / (per_bin * width as f64));
            for (list, statistic) in self.stage.scorer.ranked().enumerate() {
                if let Some([value, _]) = toplists.key_at(band, list, rank as usize)
                    && statistic != Statistic::NumberCount
                {
                    floor.raise(list, [value.min(noise(statistic)), -UNREACHABLE]);
                }
            }
        }
        let parts = Vec::new();
        Some(Guess { floors, parts })
    }

    /// The most that a batch should have, relative to the templates done, for its records to stay under a list's length.
    pub fn growth(&self, toplists: &Toplists) -> f64 {
        toplists.length() as f64 / self.with_margin(0.0)
    }

    /// Seldom exceeded by a count whose mean is `expected`. All fine points of a row may share one loud value.
    fn with_margin(&self, expected: f64) -> f64 {
        let together = self.stage.grid.fine_count() as f64;
        expected
            + DEVIATIONS * (expected * together).sqrt()
            + SPARE_TEMPLATES * together
            + SPARE_ENTRIES
    }

    /// About each statistic's value at `rank` in Gaussian noise, among `per_bin` templates at each bin of a sub-band.
    /// Without this limit, a loud signal early in the sweep would pass for a sample of all that follows.
    fn noise_at(&self, rank: f64, per_bin: f64) -> impl Fn(Statistic) -> f32 + use<'a> {
        let (scorer, segments) = (self.stage.scorer, self.stage.segments() as f64);
        let share = (rank / (per_bin * self.borders[1] as f64)).min(0.5);
        let sum = chi2_threshold(share, 4.0 * segments) as f32;
        let peak = chi2_threshold(share / segments, 4.0) as f32;
        let (usual, detectors) = (4.0 * segments as f32, self.stage.data.detectors.len());
        move |statistic| {
            let sum = match statistic {
                Statistic::BtsglTl => usual - 4.0 + peak,
                _ => sum,
            };
            // Each detector has its share of the excess.
            let own = |joint: f32, usual: f32| usual + (joint - usual) / detectors as f32;
            let own_peak = match statistic {
                Statistic::BtsglTl => own(peak, 4.0),
                _ => 0.0,
            };
            let sums = scorer
                .detector_shares
                .map(|share| own(sum, usual) * scorer.segment_share / share);
            let record = Record {
                two_f: sum * scorer.segment_share,
                bayes_factors: scorer.bayes_factors(sum, peak, sums, sums.map(|_| own_peak)),
                ..Record::default()
            };
            record.key(statistic)[0]
        }
    }
}
