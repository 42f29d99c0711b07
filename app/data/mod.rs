//! From SFT files to the whitened band that the engines read.

mod bins;
mod catalogue;
pub mod clean;
pub mod inspect;
pub mod lines;
mod load;
mod local_noise;
mod median;
mod noise;
mod signal;
mod simulation;
pub mod strain;
pub mod survey;
mod timeline;
mod whiten;

#[cfg(test)]
mod tests;

use std::ops::Range;

use rustfft::num_complex::Complex32;
use serde::{Deserialize, Serialize};

pub(crate) use bins::is_silent;
pub use catalogue::Catalogue;
pub(crate) use load::check_silence;
pub use load::{Loader, Whitened};
pub use local_noise::LocalNoise;
pub use noise::Noise;
pub use signal::{SftLayout, Signals, SpectralLine};
pub use simulation::Simulation;
pub(crate) use simulation::{Background, Observation};
pub use timeline::{Segmentation, StreamSfts, Timeline};
pub(crate) use whiten::median_bias;

use crate::Result;
use crate::astro::{Detector, DetectorState, GpsTime, SsbPrecision};
use crate::formats::Injection;

/// Consecutive frequency bins of an SFT. Bin k lies at k / T Hz.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct BinRange {
    /// The index of the first bin.
    pub first: i64,
    /// The number of bins.
    pub count: usize,
}

impl From<Range<i64>> for BinRange {
    /// A reversed range has no bins.
    fn from(bins: Range<i64>) -> Self {
        let (first, count) = (bins.start, (bins.end - bins.start).max(0) as usize);
        Self { first, count }
    }
}

impl BinRange {
    /// The indices of the bins.
    pub fn indices(self) -> Range<i64> {
        self.first..self.first.saturating_add_unsigned(self.count as u64)
    }

    /// Those of its bins that lie within `margin` of `bins`, which it holds.
    pub(crate) fn around(self, bins: &Range<i64>, margin: i64) -> Self {
        Self::from(
            (bins.start - margin).max(self.first)..(bins.end + margin).min(self.indices().end),
        )
    }
}

/// How raw SFTs become the data of a search.
#[derive(Debug, Clone)]
pub struct Conditioning {
    /// The bins that the engines read.
    pub kept: BinRange,
    /// The bins in the running median, at least 3.
    pub median_window: usize,
    /// Each detector's noise amplitude in 1/√Hz, to use in place of the running median unless 0.
    pub assumed_noise: Option<Vec<f64>>,
    /// Signals to add before the noise is estimated.
    pub injections: Vec<Injection>,
    /// The timing model of the search. Injections always have the full one.
    pub precision: SsbPrecision,
}

impl Conditioning {
    /// The mean of 2F in noise, over 4. Dividing by a running median, which is itself noisy, raises it.
    pub fn noise_scale(&self) -> f64 {
        match self.assumed_noise {
            Some(_) => 1.0,
            None => 1.0 + std::f64::consts::LN_2.powi(-2) / self.median_window as f64,
        }
    }

    /// The bins that are read: the kept ones, and margins for the running median.
    pub fn loaded(&self) -> BinRange {
        whiten::loaded_band(self.kept, self.median_window)
    }

    /// Fails as loading would if an SFT of the timeline lacks some of those.
    pub fn check_band(&self, catalogue: &Catalogue, timeline: &Timeline) -> Result<()> {
        let mut entries = timeline.members.iter().cloned().flatten();
        entries.try_for_each(|entry| catalogue.check_band(entry, self.loaded()))
    }
}

/// The whitened band of every SFT in a search.
#[derive(Debug, Clone)]
pub struct Data {
    /// In alphabetical order.
    pub detectors: Vec<Detector>,
    /// The length T of every SFT in seconds.
    pub sft_duration: f64,
    /// The bins held of every SFT.
    pub kept: BinRange,
    /// In order of time.
    pub segments: Vec<Segment>,
}

/// The data that one coherent statistic covers.
#[derive(Debug, Clone)]
pub struct Segment {
    /// Halfway from the start of the first SFT to the end of the last.
    pub centre: GpsTime,
    /// The Earth's barycentric position at the centre, in light-seconds.
    pub earth_position: [f64; 3],
    /// The Earth's velocity at the centre, in units of c.
    pub earth_velocity: [f64; 3],
    /// Only the detectors with data here, in the order of [`Data::detectors`].
    pub streams: Vec<Stream>,
}

/// One detector's part of a segment.
#[derive(Debug, Clone)]
pub struct Stream {
    /// An index into [`Data::detectors`].
    pub detector: usize,
    /// At least two, in order of time.
    pub sfts: Vec<Sft>,
    /// The kept bins, SFT after SFT, scaled so that noise has a mean power of 1.
    pub bins: Vec<Complex32>,
}

/// What is known of an SFT besides its bins.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Sft {
    /// When it begins.
    pub start: GpsTime,
    /// The inverse of its noise power, scaled to a mean of 1 over the segment.
    pub weight: f64,
    /// The mean power of its kept bins' noise before they were whitened.
    pub noise: f64,
    /// The detector at the SFT's centre.
    pub state: DetectorState,
}

/// A band in Hz for an error, rounded outwards or inwards to 0.1 mHz so that the message stays true.
fn rounded_band(bins: &Range<i64>, duration: f64, outwards: bool) -> [f64; 2] {
    let [low, high] = [bins.start, bins.end].map(|bin| bin as f64 * 1e4 / duration);
    match outwards {
        true => [low.floor() / 1e4, high.ceil() / 1e4],
        false => [low.ceil() / 1e4, high.floor() / 1e4],
    }
}
