//! Fits a demo to its device, by the first batches of the search itself.

use std::ops::Range;

use super::LARGEST_SIZE;
use crate::formats::rounded;

/// The seconds after which a search is judged. Its first half, with small batches and empty toplists, does not count.
const TRIAL: f64 = 0.8;
/// A size that is off by such a factor is not worth a restart.
const CLOSE_ENOUGH: Range<f64> = 0.6..1.7;
/// A larger search shares more work between templates, so the first correction may need a second.
const MOST_RESTARTS: usize = 2;
/// The size per second that is assumed of a GPU and of anything else.
const GUESSES: [f64; 2] = [1000.0, 2.0];

/// The size of a search that should take a given time.
#[derive(Debug, Clone)]
pub struct Sizing {
    /// Of the search to run now. It has two figures, to keep links short.
    pub size: f64,
    /// `None` once the size is final.
    seconds: Option<f64>,
    restarts: usize,
    /// The time and the fraction done after each batch.
    samples: Vec<[f64; 2]>,
}

impl Sizing {
    /// Without `seconds` the `size` is final, and by default the smallest. With them it is a first guess.
    pub fn new(size: Option<f64>, seconds: Option<f64>, is_on_gpu: bool) -> Self {
        let seconds = seconds.filter(|seconds| *seconds > 0.0);
        let guess = seconds.unwrap_or(0.0) * GUESSES[usize::from(!is_on_gpu)];
        Self {
            size: size.unwrap_or(usable(guess)),
            seconds,
            restarts: 0,
            samples: Vec::new(),
        }
    }

    /// Whether no batch can change the size any more.
    pub fn is_final(&self) -> bool {
        self.seconds.is_none()
    }

    /// Takes the search's progress after a batch. Returns whether to restart at the new [`Self::size`].
    pub fn needs_restart(&mut self, elapsed: f64, done: f64) -> bool {
        let Some(seconds) = self.seconds else {
            return false;
        };
        self.samples.push([elapsed, done]);
        let first = self.samples[0][0];
        if elapsed < first + TRIAL && done < 1.0 {
            return false;
        }
        let is_earlier = |[time, _]: &[f64; 2]| *time < first.midpoint(elapsed);
        let [then, done_then] = self.samples.drain(..).rfind(is_earlier).unwrap_or_default();
        let size = usable(self.size * seconds * (done - done_then) / (elapsed - then).max(1e-3));
        let is_off = !CLOSE_ENOUGH.contains(&(size / self.size));
        if is_off {
            (self.size, self.restarts) = (size, self.restarts + 1);
        }
        self.seconds = Some(seconds).filter(|_| is_off && self.restarts < MOST_RESTARTS);
        is_off
    }
}

fn usable(size: f64) -> f64 {
    rounded(size.clamp(1.0, LARGEST_SIZE), 2)
}
