//! How far apart two templates are (Brady and Creighton, PRD 61, 082001).
//!
//! A squared distance is the share of a signal's power that is lost at it, as long as that is small.
//! The sky has three coordinates, because the phase is then linear in all of them (Wette and Prix,
//! PRD 88, 123005), and one metric serves for every template.

use std::f64::consts::TAU;
use std::ops::Range;

use super::algebra::{Metric, Vector};
use super::baseband::{Entry, Recording};
use crate::astro::{SkyPosition, Spin};

/// A step between templates: in frequency and three spin-downs at the epoch, then in the unit
/// vector towards the source, times the frequency.
pub type Offset = Vector<7>;

impl Offset {
    pub fn on_sky(step: Vector<3>) -> Self {
        let [x, y, z] = step.0;
        Self([0.0, 0.0, 0.0, 0.0, x, y, z])
    }

    pub fn sky(self) -> Vector<3> {
        Vector([self.0[4], self.0[5], self.0[6]])
    }

    /// `spin` after this step.
    pub fn added_to(self, spin: Spin) -> Spin {
        Spin(std::array::from_fn(|order| spin.0[order] + self.0[order]))
    }

    /// The cycles that a unit of each coordinate adds at a time and a barycentric position.
    pub fn cycles_at(time: f64, [x, y, z]: [f64; 3]) -> Self {
        let square = time * time;
        let (cube, fourth) = (square * time, square * square);
        Self([time, square / 2.0, cube / 6.0, fourth / 24.0, x, y, z])
    }
}

/// The unit vectors to the east and the north of a position.
pub fn tangents(sky: SkyPosition) -> [Vector<3>; 2] {
    let ((sin_alpha, cos_alpha), (sin_delta, cos_delta)) =
        (sky.alpha.sin_cos(), sky.delta.sin_cos());
    [
        Vector([-sin_alpha, cos_alpha, 0.0]),
        Vector([-sin_delta * cos_alpha, -sin_delta * sin_alpha, cos_delta]),
    ]
}

/// Where a vector of any length points.
pub fn position_of(direction: Vector<3>) -> SkyPosition {
    let [x, y, z] = direction.0;
    SkyPosition {
        alpha: y.atan2(x).rem_euclid(TAU),
        delta: z.atan2(x.hypot(y)),
    }
}

/// One way to cut a recording into coherent segments.
pub struct Cutting {
    /// The entries of each.
    pub segments: Vec<Range<usize>>,
    /// The longest, in seconds.
    pub length: f64,
    /// Of the sum of 2F over the segments.
    pub metric: Metric<7>,
    /// What is left of it when each segment may choose its own frequency.
    pub residual: Metric<7>,
    /// The frequency in Hz that a unit of each coordinate adds in each segment.
    pub slopes: Vec<Offset>,
}

impl Cutting {
    pub fn new(recording: &Recording, segments: Vec<Range<usize>>) -> Self {
        let weight = |entry: &Entry| f64::from(entry.weight).powi(2);
        let cycles =
            |entry: &Entry| Offset::cycles_at(entry.time, entry.sft.state.motion().position);
        let own = |segment: &Range<usize>| &recording.entries[segment.clone()];
        let scale = TAU * TAU / segments.iter().flat_map(own).map(weight).sum::<f64>();
        let (mut metric, mut residual) = (Metric::ZERO, Metric::ZERO);
        let (mut slopes, mut length) = (Vec::new(), 0f64);
        for entries in segments.iter().map(own) {
            let total: f64 = entries.iter().map(weight).sum();
            let mean = Offset::sum(entries.iter().map(|e| cycles(e) * (weight(e) / total)));
            let spread = || entries.iter().map(|e| (cycles(e) - mean, weight(e)));
            let moments = Offset::sum(spread().map(|(away, weight)| away * (away.0[0] * weight)));
            // SFTs of one instant give no slope, and a shift in frequency is all that can be said.
            let slope = match moments.0[0] > total {
                true => moments * moments.0[0].recip(),
                false => Offset::unit(0),
            };
            for (away, weight) in spread() {
                metric.add_square(away, scale * weight);
                residual.add_square(away - slope * away.0[0], scale * weight);
            }
            slopes.push(slope);
            length = length.max(entries[entries.len() - 1].time - entries[0].time);
        }
        Self {
            segments,
            length: length + recording.data.sft_duration,
            metric,
            residual,
            slopes,
        }
    }
}
