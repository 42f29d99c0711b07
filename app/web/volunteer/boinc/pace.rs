//! When the project may be asked. Times are seconds since 1970.

use serde::{Deserialize, Serialize};

const FIRST_WAIT: f64 = 60.0;
const LONGEST_WAIT: f64 = 3600.0;
/// Bounds on the delay that a scheduler asks for.
const DELAYS: [f64; 2] = [5.0, 2.0 * 86_400.0];

#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub now: f64,
    /// Random, from 0 to 1. It keeps a project's volunteers from all coming back at once.
    pub chance: f64,
}

/// A wait that doubles with each failure.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Backoff {
    pub failures: u32,
    pub until: f64,
    /// Of the last failure, if the user should hear of it.
    pub cause: Option<String>,
}

impl Backoff {
    pub fn fail(&mut self, moment: Moment, cause: Option<String>) {
        let wait = (FIRST_WAIT * f64::from(self.failures).exp2()).min(LONGEST_WAIT);
        *self = Self {
            failures: self.failures.saturating_add(1),
            until: moment.now + wait * (1.0 + moment.chance) / 2.0,
            cause,
        };
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn is_over(&self, now: f64) -> bool {
        now >= self.until
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    /// The scheduler wants no request before this. Not even the user overrides it.
    pub earliest: f64,
    /// When to contact it even with nothing to ask or report.
    pub due: Option<f64>,
    pub contact: Backoff,
    /// After it had no work, or a unit failed.
    pub work: Backoff,
    pub download: Backoff,
    pub upload: Backoff,
}

impl Pace {
    /// Takes in the delays of a scheduler's reply.
    pub fn obey(&mut self, now: f64, least: Option<f64>, most: Option<f64>) {
        let after = |delay: f64| now + DELAYS[0].max(delay).min(DELAYS[1]);
        self.due = most.map(after);
        self.earliest = after(least.unwrap_or(0.0));
    }

    pub fn next_contact(&self) -> f64 {
        self.earliest.max(self.contact.until)
    }

    /// Ends the waits of our own making.
    pub fn hurry(&mut self) {
        self.due = Some(0.0);
        for backoff in [
            &mut self.contact,
            &mut self.work,
            &mut self.download,
            &mut self.upload,
        ] {
            backoff.until = 0.0;
        }
    }
}
