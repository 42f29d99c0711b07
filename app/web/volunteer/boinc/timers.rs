//! When the project may be contacted. Times are seconds since 1970.

use js_sys::{Date, Math};
use serde::{Deserialize, Serialize};

const FIRST_WAIT: f64 = 60.0;
const LONGEST_WAIT: f64 = 3600.0;
/// Bounds on the delay that a scheduler asks for.
const DELAYS: [f64; 2] = [5.0, 2.0 * 86_400.0];

pub fn now() -> f64 {
    Date::now() / 1000.0
}

/// A wait that doubles with each failure.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Backoff {
    pub failures: u32,
    pub until: f64,
    /// Of the last failure, if the user should see it.
    pub cause: Option<String>,
}

impl Backoff {
    pub fn fail(&mut self, cause: Option<String>) {
        let wait = (FIRST_WAIT * f64::from(self.failures).exp2()).min(LONGEST_WAIT);
        *self = Self {
            failures: self.failures.saturating_add(1),
            // The jitter keeps a project's volunteers from all returning at once.
            until: now() + wait * (1.0 + Math::random()) / 2.0,
            cause,
        };
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn is_over(&self) -> bool {
        now() >= self.until
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Timers {
    /// The scheduler wants no request before this. Only leaving or a new key overrides it.
    pub earliest: f64,
    /// When to contact it even with nothing to ask or report.
    pub due: Option<f64>,
    pub contact: Backoff,
    /// After it had no work, or a unit failed.
    pub work: Backoff,
    pub download: Backoff,
}

impl Timers {
    /// Applies the delays of a scheduler's reply.
    pub fn set_delays(&mut self, min: Option<f64>, max: Option<f64>) {
        let after = |delay: f64| now() + DELAYS[0].max(delay).min(DELAYS[1]);
        self.due = max.map(after);
        self.earliest = after(min.unwrap_or(0.0));
    }

    pub fn next_contact(&self) -> f64 {
        self.earliest.max(self.contact.until)
    }

    /// Ends the client's own backoffs, and makes a contact due.
    pub fn retry_now(&mut self) {
        self.due = Some(0.0);
        (self.contact.until, self.work.until, self.download.until) = (0.0, 0.0, 0.0);
    }
}
