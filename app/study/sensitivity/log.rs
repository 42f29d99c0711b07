//! The trials of an unfinished part, from which its measurement can continue.

use web_time::Instant;

use super::injector::Order;
use super::part::PER_REALISATION;
use super::types::Trial;
use crate::Result;

/// About how long a batch takes, and so how much an interruption loses.
const BATCH_SECONDS: f64 = 4.0;
/// The most that a batch may exceed the one before.
const GROWTH: usize = 8;

/// What one part has done so far. A trial depends only on its order, so batches do not change the outcome.
pub struct TrialLog<'a> {
    done: Vec<Trial>,
    /// How many of them the running measurement has been given.
    used: usize,
    /// The next batch, in groups of injections that share their noise.
    groups: usize,
    keep: &'a mut dyn FnMut(&[Trial]),
}

impl<'a> TrialLog<'a> {
    /// `keep` gets each new batch of trials. `done` is all that it got for the same part before.
    pub fn new(done: Vec<Trial>, keep: &'a mut dyn FnMut(&[Trial])) -> Self {
        Self {
            done,
            used: 0,
            groups: 1,
            keep,
        }
    }

    /// For a measurement that begins, or begins again on another device.
    pub(super) fn rewind(&mut self) {
        (self.used, self.groups) = (0, 1);
    }

    /// The trials of the next `orders`, with `inject` for those that are not done.
    pub(super) async fn complete(
        &mut self,
        orders: &[Order],
        inject: impl AsyncFn(&[Order], &mut dyn FnMut(f64)) -> Result<Vec<Trial>>,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Vec<Trial>> {
        let (first, count) = (self.used, orders.len());
        while let at = self.done.len() - first
            && at < count
        {
            let (size, started) = (
                (self.groups * PER_REALISATION).min(count - at),
                Instant::now(),
            );
            let show = &mut |share| progress((at as f64 + share * size as f64) / count as f64);
            let trials = inject(&orders[at..at + size], show).await?;
            let rate = size.div_ceil(PER_REALISATION) as f64 / started.elapsed().as_secs_f64();
            self.groups =
                ((rate * BATCH_SECONDS) as usize).clamp(1, (GROWTH * self.groups).min(count));
            show(1.0);
            (self.keep)(&trials);
            self.done.extend(trials);
        }
        self.used += count;
        Ok(self.done[first..self.used].to_vec())
    }
}
