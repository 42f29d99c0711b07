//! The frequency at which the detectors see a template in each segment.
//!
//! Templates far apart in their parameters gather the same power wherever these tracks meet, which is why
//! clustering compares tracks and not parameters.

use std::f64::consts::TAU;

use nalgebra::Vector3;

use crate::astro::{GpsTime, Kepler, SIDEREAL_DAY, Spin};
use crate::data::{Data, Segment};
use crate::signal::{Template, direction_of};

const YEAR: f64 = 31_558_150.0;
/// The speed of the Earth's equator, in units of c.
const ROTATION_SPEED: f64 = 1.55e-6;
/// Room for a window whose side lobes are higher than their mean.
const LEAK_MARGIN: f64 = 4.0;
/// Cutting the data into SFTs scatters up to this share of a wave's power over this many of their bins.
const SCATTER: (f64, f64) = (2e-3, 16.0);
/// An orbit's Doppler shift is sampled so often in a segment, or in one period. Its extremes are within this factor of theirs.
const SAMPLES: usize = 8;
const BETWEEN_SAMPLES: f64 = 1.2;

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
    epoch: GpsTime,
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
    /// For a binary, the Hz that its orbit adds to each point at times around it.
    orbit: Vec<[f32; SAMPLES]>,
    /// The Hz between its sidebands, or 0.
    sideband: f64,
}

impl Track {
    /// The most Hz by which the orbit moves it within a segment, against that of `other` if there is one.
    fn orbit_swing(&self, other: Option<&Self>, segment: usize) -> f64 {
        let Some(own) = self.orbit.get(segment) else {
            return other.map_or(0.0, |other| other.orbit_swing(None, segment));
        };
        let theirs = other.and_then(|other| other.orbit.get(segment));
        let gaps = own.iter().zip(theirs.unwrap_or(&[0.0; SAMPLES]));
        BETWEEN_SAMPLES * f64::from(gaps.map(|(a, b)| (a - b).abs()).fold(0.0, f32::max))
    }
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

    /// The mean relative shift of a wave that reaches the barycentre `delay` seconds later, and what each sample adds.
    fn orbital_shifts(&self, orbit: &Kepler, delay: f64) -> (f64, [f64; SAMPLES]) {
        let length = self.length.min(orbit.frequency.recip());
        let shifts: [f64; SAMPLES] = std::array::from_fn(|at| {
            let later = ((at as f64 + 0.5) / SAMPLES as f64 - 0.5) * length;
            orbit.emission(self.time + delay + later).doppler
        });
        // A whole orbit's is 0, which few samples of an eccentric one would miss.
        let mean = f64::from(length == self.length) * shifts.iter().sum::<f64>() / SAMPLES as f64;
        (mean, shifts.map(|own| own - mean))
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
            epoch,
        }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// The template holds at the epoch.
    pub fn track(&self, Template { sky, spin, orbit }: Template) -> Track {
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
        let mut track = Track {
            points: self.all.iter().map(point).collect(),
            daily: [0, 1].map(|axis| spin.frequency() * ROTATION_SPEED * direction[axis]),
            blur: 0.0,
            orbit: Vec::new(),
            sideband: orbit.map_or(0.0, |own| own.period.recip()),
        };
        if let Some(kepler) = orbit.map(|own| own.kepler(self.epoch)) {
            for (segment, [frequency, _]) in self.all.iter().zip(&mut track.points) {
                let (mean, rest) = segment.orbital_shifts(&kepler, along(segment.position));
                track.orbit.push(rest.map(|own| (own * *frequency) as f32));
                *frequency *= 1.0 + mean;
            }
        }
        track
    }

    /// The track of a line that `track` meets in `segment`.
    pub fn line_under(&self, track: &Track, segment: usize) -> Track {
        Track {
            points: vec![[track.points[segment][0], 0.0]; self.count()],
            daily: [0.0; 2],
            blur: self.swing(track, segment),
            orbit: Vec::new(),
            sideband: 0.0,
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
            + track.orbit_swing(None, segment)
    }

    /// A track's frequency in the middle segment, and how far from that its duplicates' may be.
    pub fn signature(&self, track: &Track) -> (f64, f64) {
        let middle = self.count() / 2;
        (
            track.points[middle][0],
            self.all[middle].peak_width() + 2.0 * track.sideband,
        )
    }

    /// Whether two tracks lie on one peak, or its nearest sidebands, throughout.
    pub fn are_duplicates(&self, a: &Track, b: &Track) -> bool {
        self.all.iter().enumerate().all(|(at, segment)| {
            let gap = (a.points[at][0] - b.points[at][0]).abs();
            gap.max(a.orbit_swing(Some(b), at)) <= segment.peak_width() + 2.0 * a.sideband
        })
    }

    /// For each segment, at most what share of the power on `source` a template on `track` gathers.
    pub fn leaks<'a>(
        &'a self,
        source: &'a Track,
        track: &'a Track,
    ) -> impl Iterator<Item = f64> + 'a {
        let daily = (source.daily[0] - track.daily[0]).hypot(source.daily[1] - track.daily[1]);
        let together = self.all.iter().zip(source.points.iter().zip(&track.points));
        together.enumerate().map(move |(at, (segment, (a, b)))| {
            let in_orbit = track.orbit_swing(Some(source), at);
            let smear = (a[1] - b[1]).abs() * segment.length / 2.0
                + daily
                + source.blur
                + (in_orbit + 2.0 * track.sideband);
            let gap = ((a[0] - b[0]).abs() - smear - 2.0 * segment.peak_width()).max(0.0);
            let scattered = if gap * self.sft_duration < SCATTER.1 {
                SCATTER.0
            } else {
                0.0
            };
            // Another orbit spreads a binary over β sidebands, of which none has over 0.46 β^(−2/3) of its power.
            let most = match source.sideband {
                0.0 => 1.0,
                sideband => (in_orbit / sideband.max(segment.length.recip()))
                    .max(1.0)
                    .powf(-2.0 / 3.0),
            };
            (segment.tail / (gap * gap) + scattered).min(most)
        })
    }
}
