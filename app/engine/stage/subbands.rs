//! The shape of the resampling method: transform lengths, and how far one long transform reaches.
//!
//! A spin-down step is a chirp that mixes only nearby bins. So one long transform serves a whole
//! neighbourhood of spin-downs: its spectrum is cut into overlapping pieces, and each coarse point
//! costs one short transform per piece. Nothing here depends on the device or on the batch, so
//! neither changes a value.

use super::narrower_band;
use super::series::{Sampling, SeriesLayout};
use crate::bank::Grid;
use crate::data::{Data, Segment};
use crate::{CapacityError, Error, Result};

/// Bins in a piece: what fits WebGPU's 16 KiB of workgroup memory.
pub const PIECE: usize = 2048;
/// The longest transform, in samples.
const LONGEST_TRANSFORM: usize = 1 << 25;
/// The data may fill this share of a transform. In the rest the chirp fades out, which keeps its
/// spectrum narrow; a fuller transform is padded.
pub const FULLEST: f64 = 0.9;
/// The fade takes at most this share of the transform, on each side.
const WIDEST_FADE: f64 = 0.1;
/// Guard bins times the fade's width. The chirp's spectrum is under 1e-4 of its peak beyond them.
const FADE_GUARD: f64 = 5.0;
const WIDEST_GUARD: usize = 640;
/// Bounds the spectrum that is held only because rows drift within a neighbourhood, over all segments.
const MOST_DRIFT_BINS: usize = 1 << 20;
/// Barycentric and detector time differ by less than this many seconds.
const LONGEST_DELAY: f64 = 520.0;
/// The cost of one resampled and transformed sample, in samples of a pair of short transforms.
pub const LONG_SAMPLE_COST: f64 = 6.0;

/// Half-widths in the three spin-downs around a central point, at the mid-time.
pub type Neighbourhood = [f64; 3];

/// One segment's long transform.
pub struct Transform {
    pub length: usize,
    /// The samples that the band needs, before they are rounded up to a power of two.
    needed: f64,
    /// Barycentric seconds between samples.
    pub step: f64,
    /// Spectrum bins per bin of a row.
    pub decimation: usize,
    /// The share of the transform that the data fill.
    pub fill: f64,
    /// Seconds from the mid-time to the segment's centre.
    pub epoch: f64,
    /// The most seconds between the times of emission and of arrival.
    delay: f64,
    /// The most seconds by which an orbit lengthens the segment.
    pub slack: f64,
    /// By stream.
    pub layouts: Vec<SeriesLayout>,
}

impl Transform {
    pub fn new(segment: &Segment, data: &Data, grid: &Grid, sampling: &Sampling) -> Result<Self> {
        let layouts = Vec::from_iter(segment.streams.iter().map(|own| sampling.layout(own)));
        let longest = layouts.iter().map(|layout| layout.span).max().unwrap_or(1);
        let resolved = grid.steps[0].recip();
        let decimation = (sampling.step * longest as f64 / resolved).ceil();
        let span = resolved * decimation;
        let samples = (span / sampling.step).ceil();
        let unpadded = (samples.min(2.0 * LONGEST_TRANSFORM as f64) as usize).next_power_of_two();

        let first_start = segment.streams.iter().map(|own| own.sfts[0].start).min();
        let half = first_start.map_or(data.sft_duration, |start| segment.centre.since(start));
        // Barycentric time runs up to 1.1e-4 faster, and SFTs own samples up to one step outside.
        let slack = 2.0 * grid.orbital_delay().min(half * grid.orbital_doppler());
        let occupied = 2.0 * half * (1.0 + 1.2e-4) + 2.0 * sampling.step + 0.1 + slack;
        let padding = ((occupied / span / FULLEST).ceil() as usize).next_power_of_two();
        let needed = samples * padding as f64;
        let length = unpadded.saturating_mul(padding).max(PIECE);
        if length > LONGEST_TRANSFORM {
            let limit = LONGEST_TRANSFORM;
            return Err(Error::Capacity(CapacityError::Transform {
                samples: needed,
                limit,
                band: narrower_band(data, grid, |share| share * needed <= limit as f64),
            }));
        }
        let padding = length / unpadded;
        Ok(Self {
            length,
            needed,
            step: span / unpadded as f64,
            decimation: decimation as usize * padding,
            fill: occupied / (span * padding as f64),
            epoch: segment.centre.since(grid.mid_time),
            delay: LONGEST_DELAY + grid.orbital_delay(),
            slack,
            layouts,
        })
    }

    /// The length for a band that is `share` as wide.
    pub fn length_for(&self, share: f64) -> usize {
        ((share * self.needed) as usize)
            .next_power_of_two()
            .max(PIECE)
    }

    /// Seconds that the transform spans: the inverse of its bin width.
    pub fn span(&self) -> f64 {
        self.step * self.length as f64
    }

    /// The share of the span, on each side of the data, over which the chirp fades out.
    pub fn fade(&self) -> f64 {
        ((1.0 - self.fill) / 2.0).min(WIDEST_FADE)
    }

    /// Bins by which the frequency within a neighbourhood departs from its centre's, `seconds` from the mid-time.
    fn departure(&self, [f1, f2, f3]: Neighbourhood, seconds: f64) -> f64 {
        seconds * (f1 + seconds * (f2 / 2.0 + seconds * f3 / 6.0)) * self.span()
    }

    /// Bins by which a row's start may differ from that of the neighbourhood's centre.
    pub fn drift(&self, around: Neighbourhood) -> usize {
        (self.departure(around, self.epoch.abs() + self.delay) + 3.0) as usize
    }

    /// Bins at each end of a piece that only feed their neighbours: an even number.
    pub fn guard(&self, around: Neighbourhood) -> usize {
        let centre = self.epoch.abs() + self.delay;
        let end = centre + (self.fill + self.fade()) / 2.0 * self.span();
        let chirp = self.departure(around, end) - self.departure(around, centre);
        (chirp + FADE_GUARD / self.fade() + 2.0) as usize & !1
    }
}

/// Whether one long transform per segment can serve all of a neighbourhood.
pub fn can_serve(transforms: &[Transform], around: Neighbourhood) -> bool {
    let drifts = transforms.iter().map(|own| own.drift(around));
    drifts.fold(0, usize::saturating_add) <= MOST_DRIFT_BINS
        && (transforms.iter()).all(|own| own.guard(around) <= WIDEST_GUARD)
}

/// The work per coarse point when `points` of them share a neighbourhood.
pub fn cost(
    transforms: &[Transform],
    around: Neighbourhood,
    points: usize,
    row_length: usize,
) -> f64 {
    let cost_of = |transform: &Transform| {
        let overlap = PIECE as f64 / (PIECE - 2 * transform.guard(around)) as f64;
        let row = (row_length * transform.decimation) as f64 * overlap + PIECE as f64;
        let held = row + 2.0 * transform.drift(around) as f64 * overlap;
        let streams = transform.layouts.len() as f64;
        row + streams * (LONG_SAMPLE_COST * transform.length as f64 + 3.0 * held) / points as f64
    };
    transforms.iter().map(cost_of).sum()
}
