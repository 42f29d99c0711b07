//! The checkpoint of a long step: a line that identifies its data, and then a line for each finished item.

use std::time::Duration;

use chirpless::internal::study::WholeSearch;
use web_time::Instant;

use crate::protocol::{Checkpoint, Message, StepRequest};
use crate::worker::context::post;

/// Each checkpoint holds all the lines, so they become rarer as they grow.
const BYTES_PER_SECOND: f64 = 1e6;

pub struct Journal {
    text: String,
    /// When the next checkpoint may be posted.
    due: Instant,
}

impl Journal {
    /// Continues the request's checkpoint, if that is of the same data and release.
    pub fn open(request: &StepRequest, whole: &WholeSearch) -> Self {
        let first = format!("{} {}\n", env!("CARGO_PKG_VERSION"), whole.signature());
        let stored = (request.resume.as_ref()).and_then(|it| String::from_utf8(it.0.to_vec()).ok());
        Self {
            text: stored.filter(|it| it.starts_with(&first)).unwrap_or(first),
            due: Instant::now(),
        }
    }

    /// The items so far. The first that cannot be read is forgotten, with all after it.
    pub fn items<T>(&mut self, read: impl FnMut(&str) -> Option<T>) -> Vec<T> {
        let items = Vec::from_iter(self.text.lines().skip(1).map_while(read));
        self.truncate(items.len());
        items
    }

    /// Keeps the first `count` items.
    pub fn truncate(&mut self, count: usize) {
        let kept = self.text.split_inclusive('\n').take(1 + count);
        self.text.truncate(kept.map(str::len).sum());
    }

    pub fn add(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    /// Posts a checkpoint if one is due.
    pub fn save(&mut self) {
        if Instant::now() >= self.due {
            post(Message::Checkpoint(Checkpoint(self.text.as_bytes().into())));
            let pause = Duration::from_secs_f64(self.text.len() as f64 / BYTES_PER_SECOND);
            self.due = Instant::now() + pause;
        }
    }
}
