//! The frequency at which the detectors see a template in each segment.
//!
//! Templates far apart in their parameters gather the same power wherever these tracks meet, which is why
//! clustering compares tracks and not parameters.

use std::f64::consts::TAU;

use nalgebra::Vector3;

use crate::astro::{GpsTime, Spin};
use crate::data::{Data, Segment};
use crate::signal::{Template, direction_of};

const SIDEREAL_DAY: f64 = 86_164.1;
const YEAR: f64 = 31_558_150.0;
/// The speed of the Earth's equator, in units of c.
const ROTATION_SPEED: f64 = 1.55e-6;
/// Room for a window whose side lobes are higher than their mean.
const LEAK_MARGIN: f64 = 4.0;
/// Cutting the data into SFTs scatters up to this share of a wave's power over this many of their bins.
const SCATTER: (f64, f64) = (2e-3, 16.0);

/// What tracks need of one segment.
struct SegmentGeometry {
    /// Seconds from the epoch to its centre.
    time: f64,
    length: f64,
    position: Vector3<f64>,
    velocity: Vector3<f64>,
    /// Far from a wave, a template gathers this over the squared distance in Hz of its power.
    tail: f64,
}

/// The segments of a search.
pub(super) struct Geometry {
    all: Vec<SegmentGeometry>,
    sft_duration: f64,
}

/// A course in frequency.
#[derive(Debug, Clone)]
pub(super) struct Track {
    /// Hz and Hz/s at each segment's centre.
    points: Vec<[f64; 2]>,
    /// The amplitudes in Hz of the daily swing's cosine and sine.
    daily: [f64; 2],
    /// How far it may be off, in Hz.
    blur: f64,
}

impl SegmentGeometry {
    fn new(segment: &Segment, sft_duration: f64, epoch: GpsTime) -> Self {
        let (mut length, mut tail) = (0f64, 0f64);
        for sfts in segment.streams.iter().map(|stream| &stream.sfts) {
            length = length.max(sfts[sfts.len() - 1].start.since(sfts[0].start) + sft_duration);
            let gaps = (sfts.windows(2))
                .filter(|pair| pair[1].start.since(pair[0].start) > sft_duration + 1.0);
            // Each edge of the data rings.
            let edges = 2.0 * (1 + gaps.count()) as f64;
            tail = tail.max(LEAK_MARGIN * edges / (TAU * sft_duration * sfts.len() as f64).powi(2));
        }
        Self {
            time: segment.centre.since(epoch),
            length,
            position: segment.earth_position.into(),
            velocity: segment.earth_velocity.into(),
            tail,
        }
    }

    /// The width of a wave's peak, with the side bands that the turning antenna patterns add.
    fn peak_width(&self) -> f64 {
        2.0 / self.length + 2.0 / SIDEREAL_DAY
    }
}

impl Geometry {
    pub fn new(data: &Data, epoch: GpsTime) -> Self {
        let segment = |segment| SegmentGeometry::new(segment, data.sft_duration, epoch);
        Self {
            all: data.segments.iter().map(segment).collect(),
            sft_duration: data.sft_duration,
        }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// The template holds at the epoch.
    pub fn track(&self, Template { sky, spin, .. }: Template) -> Track {
        let direction = direction_of(sky);
        let along = |vector: Vector3<f64>| vector.dot(&direction);
        let point = |segment: &SegmentGeometry| {
            let Spin([frequency, f1dot, ..]) = spin.moved(segment.time + along(segment.position));
            let acceleration = -(TAU / YEAR).powi(2) * along(segment.position);
            [
                frequency * (1.0 + along(segment.velocity)),
                f1dot + frequency * acceleration,
            ]
        };
        Track {
            points: self.all.iter().map(point).collect(),
            daily: [0, 1].map(|axis| spin.frequency() * ROTATION_SPEED * direction[axis]),
            blur: 0.0,
        }
    }

    /// The track of a line that `track` meets in `segment`.
    pub fn line_under(&self, track: &Track, segment: usize) -> Track {
        Track {
            points: vec![[track.points[segment][0], 0.0]; self.count()],
            daily: [0.0; 2],
            blur: self.swing(track, segment),
        }
    }

    /// The lowest and highest frequency from which a track gathers power in a segment. A listed line is
    /// known to about an SFT's bin.
    pub fn band(&self, track: &Track, segment: usize) -> [f64; 2] {
        let reach =
            self.swing(track, segment) + self.all[segment].peak_width() + 0.5 / self.sft_duration;
        [-reach, reach].map(|offset| track.points[segment][0] + offset)
    }

    /// The frequencies outside which a track gathers under `share` of the power on `track`, in every segment.
    pub fn extent(&self, track: &Track, share: f64) -> [f64; 2] {
        let scattered = f64::from(2.0 * SCATTER.0 > share) * SCATTER.1 / self.sft_duration;
        let mut extent = [f64::INFINITY, 0.0];
        for (at, segment) in self.all.iter().enumerate() {
            let gap = (2.0 * segment.tail / share).sqrt().max(scattered) + track.blur;
            let [low, high] = self.band(track, at);
            extent = [extent[0].min(low - gap), extent[1].max(high + gap)];
        }
        extent
    }

    fn swing(&self, track: &Track, segment: usize) -> f64 {
        track.points[segment][1].abs() * self.all[segment].length / 2.0
            + track.daily[0].hypot(track.daily[1])
    }

    /// A track's frequency in the middle segment, and how far from that its duplicates' may be.
    pub fn signature(&self, track: &Track) -> (f64, f64) {
        let middle = self.count() / 2;
        (track.points[middle][0], self.all[middle].peak_width())
    }

    /// Whether two tracks lie on one peak throughout.
    pub fn are_duplicates(&self, a: &Track, b: &Track) -> bool {
        let mut together = self.all.iter().zip(a.points.iter().zip(&b.points));
        together.all(|(segment, (a, b))| (a[0] - b[0]).abs() <= segment.peak_width())
    }

    /// For each segment, at most what share of the power on `source` a template on `track` gathers.
    pub fn leaks<'a>(
        &'a self,
        source: &'a Track,
        track: &'a Track,
    ) -> impl Iterator<Item = f64> + 'a {
        let daily = (source.daily[0] - track.daily[0]).hypot(source.daily[1] - track.daily[1]);
        let together = self.all.iter().zip(source.points.iter().zip(&track.points));
        together.map(move |(segment, (a, b))| {
            let smear = (a[1] - b[1]).abs() * segment.length / 2.0 + daily + source.blur;
            let gap = ((a[0] - b[0]).abs() - smear - 2.0 * segment.peak_width()).max(0.0);
            let scattered = if gap * self.sft_duration < SCATTER.1 {
                SCATTER.0
            } else {
                0.0
            };
            (segment.tail / (gap * gap) + scattered).min(1.0)
        })
    }
}
