//! A search's progress: a bar on a terminal, and a plain line every few seconds elsewhere.

use std::fmt::Display;
use std::time::{Duration, Instant};

use chirpless::{Event, Progress};
use indicatif::{ProgressBar, ProgressStyle};

use super::summary::{duration, quantity};
use super::{note, warn};

pub const LINE_INTERVAL: Duration = Duration::from_secs(5);

/// Shows events on standard error.
#[derive(Default)]
pub struct Reporter {
    /// Present on a terminal, once the search has started.
    bar: Option<ProgressBar>,
    last_line: Option<Instant>,
    reads_rows: bool,
}

impl Reporter {
    /// Shows the share that is done of a task with `count` of `what`, or of a task called `what`.
    pub fn of_shares(count: usize, what: &str) -> impl FnMut(f64) {
        const STEPS: u64 = 1000;
        let mut reporter = Self::default();
        reporter.begin(STEPS);
        move |share| {
            let message = match count {
                0 => what.to_owned(),
                _ => format!("{:.0} of {count} {what}", share * count as f64),
            };
            reporter.advance((share * STEPS as f64).round() as u64, STEPS, message);
        }
    }

    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Warning(text) => self.warn(text),
            Event::Resumed(progress) => note(format_args!(
                "Resuming from the checkpoint, at {:.1}%",
                100.0 * progress.done as f64 / progress.total as f64
            )),
            Event::Tuning(device) => note(format_args!("Tuning the kernels for {device}, once")),
            Event::Started(setup) => {
                note(format_args!("Device: {}", setup.device));
                note(format_args!(
                    "Searching {} at {}, in {} of {} from {}",
                    counted(setup.templates, "template"),
                    counted(setup.sky_points as u64, "sky point"),
                    counted(setup.segments as u64, "segment"),
                    counted(setup.sfts as u64, "SFT"),
                    setup.detectors.join(", ")
                ));
                self.begin(setup.templates);
            }
            Event::Progress(progress) => {
                self.advance(progress.done, progress.total, pace(progress))
            }
            &Event::Recalculating { done, candidates } => {
                if done == 0 {
                    self.bar = None;
                    note(format_args!(
                        "Recalculating {}",
                        counted(candidates as u64, "candidate")
                    ));
                    self.begin(candidates as u64);
                } else if done < candidates {
                    self.advance(done as u64, candidates as u64, format!("{done} candidates"));
                }
            }
            &Event::CoarseRows { points, .. } if !self.reads_rows => {
                self.reads_rows = true;
                self.bar = None;
                note(format_args!(
                    "Reading the rows of {}",
                    counted(points, "coarse point")
                ));
                self.begin(points);
            }
            &Event::CoarseRows { done, points } => {
                self.advance(done, points, format!("{done} coarse points"))
            }
            _ => {}
        }
    }

    pub fn warn(&self, text: impl Display) {
        match &self.bar {
            Some(bar) => bar.suspend(|| warn(text)),
            None => warn(text),
        }
    }

    pub fn begin(&mut self, total: u64) {
        self.bar = Some(new_bar(total)).filter(|bar| !bar.is_hidden());
        self.last_line = Some(Instant::now());
    }

    pub fn advance(&mut self, done: u64, total: u64, message: String) {
        if let Some(bar) = &self.bar {
            bar.set_message(message);
            bar.set_position(done);
        } else if done == total
            || self
                .last_line
                .is_none_or(|last| last.elapsed() >= LINE_INTERVAL)
        {
            self.last_line = Some(Instant::now());
            note(format_args!(
                "{:5.1}%, {message}",
                100.0 * done as f64 / total.max(1) as f64
            ));
        }
    }
}

fn pace(progress: &Progress) -> String {
    let left = progress
        .time_left()
        .map(|left| format!(", {} left", duration(left)));
    format!(
        "{} templates/s{}",
        quantity(progress.rate()),
        left.unwrap_or_default()
    )
}

/// The bar clears itself when it is dropped.
pub fn new_bar(total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{percent:>3}% {wide_bar} {msg}")
        .expect("the template is valid");
    let bar = ProgressBar::new(total).with_style(style);
    bar.tick();
    bar
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
