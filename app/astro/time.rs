//! GPS times that keep their nanoseconds.

use serde::{Deserialize, Serialize};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// An instant on the GPS scale. An `f64` would resolve only 0.2 µs at today's GPS times.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct GpsTime {
    nanos: i64,
}

impl GpsTime {
    /// The time `seconds + nanos / 1e9`.
    pub const fn new(seconds: i32, nanos: i32) -> Self {
        Self {
            nanos: seconds as i64 * NANOS_PER_SECOND + nanos as i64,
        }
    }

    /// The nanosecond nearest to `seconds`.
    pub fn from_secs_f64(seconds: f64) -> Self {
        Self::default().after(seconds)
    }

    /// Whole seconds, rounded down.
    pub fn seconds(self) -> i64 {
        self.nanos.div_euclid(NANOS_PER_SECOND)
    }

    /// Nanoseconds past [`seconds`](Self::seconds).
    pub fn subsec_nanos(self) -> u32 {
        self.nanos.rem_euclid(NANOS_PER_SECOND) as u32
    }

    /// The time as one number of seconds.
    pub fn as_secs_f64(self) -> f64 {
        self.seconds() as f64 + f64::from(self.subsec_nanos()) * 1e-9
    }

    /// The time `seconds` later.
    #[must_use]
    pub fn after(self, seconds: f64) -> Self {
        let whole = seconds.floor();
        let nanos = (whole as i64)
            .saturating_mul(NANOS_PER_SECOND)
            .saturating_add(((seconds - whole) * 1e9).round() as i64);
        Self {
            nanos: self.nanos.saturating_add(nanos),
        }
    }

    /// Seconds from `earlier` to this time.
    pub fn since(self, earlier: Self) -> f64 {
        Self {
            nanos: self.nanos.saturating_sub(earlier.nanos),
        }
        .as_secs_f64()
    }
}
