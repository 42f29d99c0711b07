//! Progress on standard error: a bar on a terminal, and a plain line every few seconds elsewhere.

use std::fmt::Display;
use std::time::{Duration, Instant};

use chirpless::Event;
use indicatif::{ProgressBar, ProgressStyle};

use super::caller;
use super::format::{counted, duration, quantity};

const LINE_INTERVAL: Duration = Duration::from_secs(5);
const CALLER_INTERVAL: Duration = Duration::from_millis(100);
const STEPS: u64 = 1000;

/// The bar is cleared when this is dropped.
struct Meter {
    bar: ProgressBar,
    last_line: Instant,
}

impl Meter {
    fn new() -> Self {
        let style = ProgressStyle::with_template("{percent:>3}% {wide_bar} {msg}");
        let bar = ProgressBar::new(STEPS).with_style(style.expect("the template is valid"));
        bar.tick();
        let last_line = Instant::now();
        Self { bar, last_line }
    }

    fn show(&mut self, fraction: f64, message: String, force_line: bool) {
        if !self.bar.is_hidden() {
            self.bar.set_message(message);
            self.bar.set_position((fraction * STEPS as f64) as u64);
        } else if *caller::IS_LISTENING {
            if self.last_line.elapsed() >= CALLER_INTERVAL {
                self.last_line = Instant::now();
                caller::send(&serde_json::json!({ "fraction": fraction, "task": message }));
            }
        } else if force_line || self.last_line.elapsed() >= LINE_INTERVAL {
            self.last_line = Instant::now();
            note!("{:5.1}%, {message}", 100.0 * fraction);
        }
    }
}

/// A callback that shows the completed fraction of `task` until it is dropped.
pub fn progress(task: impl Display) -> impl FnMut(f64) {
    let mut meter = Meter::new();
    move |fraction| meter.show(fraction, task.to_string(), false)
}

/// Shows the events of a search.
#[derive(Default)]
pub struct Reporter {
    meter: Option<Meter>,
    is_reading_rows: bool,
}

impl Reporter {
    pub fn show(&mut self, event: &Event) {
        match *event {
            Event::Warning(ref text) => self.warn(text),
            Event::Resumed(progress) => {
                let percent = 100.0 * progress.done as f64 / progress.total as f64;
                note!("Resuming from the checkpoint, at {percent:.1}%");
            }
            Event::Tuning(ref device) => note!("Tuning the kernels for {device}, once"),
            Event::Started(ref setup) => self.begin(format!(
                "Device: {}\nSearching {} at {}{}, in {} of {} from {}",
                setup.device,
                counted(setup.templates, "template"),
                counted(setup.sky_points as u64, "sky point"),
                match setup.orbits {
                    0 => String::new(),
                    orbits => format!(" and {}", counted(orbits as u64, "orbit")),
                },
                counted(setup.segments as u64, "segment"),
                counted(setup.sfts as u64, "SFT"),
                setup.detectors.join(", ")
            )),
            Event::Progress(progress) => {
                let mut speed = format!("{} templates/s", quantity(progress.rate()));
                if let Some(left) = progress.time_left() {
                    speed += &format!(", {} left", duration(left.as_secs_f64()));
                }
                self.advance(progress.done, progress.total, speed);
            }
            Event::Recalculating { done, candidates } => {
                let total = candidates as u64;
                if done == 0 {
                    self.begin(format!("Recalculating {}", counted(total, "candidate")));
                } else if done < candidates {
                    self.advance(done as u64, total, format!("{done} candidates"));
                }
            }
            Event::CoarseRows { points, .. } if !self.is_reading_rows => {
                self.is_reading_rows = true;
                let points = counted(points, "coarse point");
                self.begin(format!("Reading the rows of {points}"));
            }
            Event::CoarseRows { done, points } => {
                self.advance(done, points, format!("{done} coarse points"));
            }
            _ => {}
        }
    }

    pub fn warn(&self, text: impl Display) {
        match &self.meter {
            Some(meter) => meter.bar.suspend(|| warning!("{text}")),
            None => warning!("{text}"),
        }
    }

    fn begin(&mut self, heading: String) {
        self.meter = None;
        note!("{heading}");
        self.meter = Some(Meter::new());
    }

    fn advance(&mut self, done: u64, total: u64, message: String) {
        let meter = self.meter.get_or_insert_with(Meter::new);
        meter.show(done as f64 / total.max(1) as f64, message, done == total);
    }
}
