//! The progress of work that is measured by one share: a bar on a terminal, or else a line now and then.

use std::time::Instant;

use indicatif::ProgressBar;

use super::note;
use super::progress::{LINE_INTERVAL, new_bar};

const STEPS: u64 = 1000;

/// Shows on standard error, and clears itself when it is dropped.
pub struct Gauge {
    task: &'static str,
    bar: ProgressBar,
    last_line: Instant,
}

impl Gauge {
    pub fn new(task: &'static str) -> Self {
        Self {
            task,
            bar: new_bar(STEPS).with_message(task),
            last_line: Instant::now(),
        }
    }

    pub fn show(&mut self, share: f64) {
        self.bar.set_position((share * STEPS as f64) as u64);
        if self.bar.is_hidden() && self.last_line.elapsed() >= LINE_INTERVAL {
            self.last_line = Instant::now();
            note(format_args!("{}: {:.1}%", self.task, 100.0 * share));
        }
    }
}
