//! Sizes batches from how long the last ones took and how many records they gave.

use std::time::Duration;

use web_time::Instant;

use super::schedule::FEWEST_BINS;
use crate::engine::DeviceKind;
use crate::engine::batch::MOST_RECORDS;

/// Unit tests get the least room that always suffices, so that their small searches overflow.
const FULL_ROOM: usize = if cfg!(test) {
    FEWEST_BINS
} else {
    MOST_RECORDS
};
/// A batch may be this many times the last one.
const GROWTH: f64 = 4.0;
/// Submissions per batch of the intended length. A batch can turn out several times slower than
/// the last, as at a loud line, and its submissions should stay short even then.
const SUBMISSIONS: f64 = 4.0;
/// Room for records while few are coming: copying all the room back would take a visible share of a batch.
const QUIET_ROOM: usize = FULL_ROOM / 8;

pub struct Pace {
    /// Items in the next batch.
    size: f64,
    /// The fewest that a slow device is given: below this, time goes to overheads.
    least: f64,
    /// Items that take `seconds`, by the last measurement.
    target: f64,
    seconds: f64,
    /// Items per second in the last batch.
    last_rate: f64,
    is_quiet: bool,
    /// When the device began the oldest running batch, at the earliest.
    idle_since: Instant,
}

impl Pace {
    pub fn new(kind: DeviceKind, is_watched: bool, least: u64) -> Self {
        let seconds = match kind {
            // Windows resets a GPU after two seconds, and a desktop stutters long before.
            DeviceKind::Gpu | DeviceKind::SoftwareGpu => 0.04,
            DeviceKind::Cpu if is_watched => 0.25,
            DeviceKind::Cpu => 1.0,
        };
        let least = least.max(1) as f64;
        Self {
            size: least,
            least,
            target: least,
            seconds,
            last_rate: f64::INFINITY,
            is_quiet: false,
            idle_since: Instant::now(),
        }
    }

    pub fn size(&self) -> u64 {
        self.size as u64
    }

    /// The records that the next batch may return.
    pub fn room(&self) -> usize {
        if self.is_quiet { QUIET_ROOM } else { FULL_ROOM }
    }

    /// The share of a batch of `items` that one submission should hold.
    pub fn submission_share(&self, items: u64) -> f64 {
        self.target / SUBMISSIONS / items as f64
    }

    /// Records that the device has just stood idle for some `time`.
    pub fn idled(&mut self, time: Duration) {
        self.idle_since += time;
    }

    /// Records that a batch of `items` has just come back with `records`.
    pub fn finished(&mut self, items: u64, records: usize) {
        let taken = std::mem::replace(&mut self.idle_since, Instant::now()).elapsed();
        self.learn(items as f64, records, taken.as_secs_f64());
    }

    fn learn(&mut self, items: f64, records: usize, taken: f64) {
        // A batch seems quick if it ran while the host was held up, so it takes two to show a higher rate.
        let rate = items / taken.max(1e-4);
        let measured = self.seconds * rate.min(std::mem::replace(&mut self.last_rate, rate));
        // A small batch that was quick is mostly overhead, and says nothing against a larger one.
        let target = if taken < self.seconds {
            measured.max(self.target)
        } else {
            measured.max(self.target / GROWTH)
        };
        self.target = target.min(GROWTH * self.size.max(items)).max(self.least);
        let by_records = items * (FULL_ROOM / 2) as f64 / records as f64;
        self.size = self.target.min(by_records.max(1.0));
        self.is_quiet = records as f64 * self.size / items < (QUIET_ROOM / 4) as f64;
    }

    /// Records that a batch of `items` had more records than `room`, or more blocks than its engine could defer.
    pub fn overflowed(&mut self, items: u64, room: usize) {
        self.idle_since = Instant::now();
        self.is_quiet = false;
        if room == FULL_ROOM {
            self.size = (items / 4).max(1) as f64;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After some batches on a device that does a million items in a batch's intended time.
    fn settled() -> Pace {
        let mut pace = Pace::new(DeviceKind::Gpu, false, 1000);
        for _ in 0..8 {
            pace.learn(pace.size, 0, pace.size / 1e6 * pace.seconds);
        }
        assert!((pace.size / 1e6 - 1.0).abs() < 1e-6, "{}", pace.size);
        pace
    }

    #[test]
    fn it_takes_two_quick_batches_to_make_the_next_larger() {
        let mut pace = settled();
        pace.learn(1e6, 0, 0.001);
        assert!(pace.size < 1.01e6);
        pace.learn(1e6, 0, 0.001);
        assert!(pace.size > 3.99e6);
    }

    #[test]
    fn one_slow_batch_makes_the_next_smaller() {
        let mut pace = settled();
        pace.learn(1e6, 0, 2.0 * pace.seconds);
        assert!(pace.size < 0.51e6);
    }
}
