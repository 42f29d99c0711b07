//! The templates around a candidate: which directions are free, and how to stay on the sphere.

use crate::astro::{SkyPosition, Spin};
use crate::study::algebra::{Metric, Vector};
use crate::study::metric::{Offset, position_of, tangents};

#[derive(Debug, Clone, Copy)]
pub struct Chart {
    /// The template at offset zero, with its spin at the epoch.
    pub sky: SkyPosition,
    pub spin: Spin,
    /// Whether the frequency and each of its derivatives may change.
    pub free: [bool; 4],
    /// In radians; 0 fixes the position.
    pub sky_radius: f64,
}

/// The free directions at one template.
pub struct Frame {
    /// A step of one along any of these reaches the edge of the region. The first is in frequency.
    pub axes: Vec<Offset>,
    /// The frequency times the chart's direction.
    centre: Vector<3>,
    /// A step of 1 Hz towards the source, with the spins that best make up for it.
    outwards: Offset,
}

impl Chart {
    /// The template at `offset`.
    pub fn template(&self, offset: Offset) -> (SkyPosition, Spin) {
        let sky = match self.sky_radius {
            0.0 => self.sky,
            _ => position_of(self.centre() + offset.sky()),
        };
        (sky, offset.added_to(self.spin))
    }

    /// The same freedoms around the template at `offset`.
    pub fn moved_to(&self, offset: Offset) -> Self {
        let (sky, spin) = self.template(offset);
        Self { sky, spin, ..*self }
    }

    fn centre(&self) -> Vector<3> {
        Vector(self.sky.unit_vector()) * self.spin.frequency()
    }

    /// A unit step in each free spin.
    pub fn spin_steps(&self) -> impl Iterator<Item = Offset> {
        (0..4).filter(|&order| self.free[order]).map(Offset::unit)
    }

    /// A radian to the east and one to the north of `sky`, unless the position is fixed.
    pub fn sky_steps(&self, sky: SkyPosition) -> impl Iterator<Item = Offset> {
        let steps = tangents(sky).map(|tangent| Offset::on_sky(tangent * self.spin.frequency()));
        steps.into_iter().filter(|_| self.sky_radius > 0.0)
    }

    /// The region within `radius` of `offset` by `metric`, and within the sky radius.
    pub fn frame(&self, metric: &Metric<7>, offset: Offset, radius: f64) -> Frame {
        let (sky, frequency) = (self.template(offset).0, self.spin.frequency());
        let spins = metric.orthonormal(self.spin_steps());
        let outwards = metric.apart(Offset::on_sky(Vector(sky.unit_vector())), &spins);
        let mut bounded = *metric;
        if self.sky_radius > 0.0 {
            // Near the ecliptic a step in latitude changes the phase only as the sphere curves away.
            let curved = (2.0 * radius / (frequency * metric.length(outwards))).sqrt();
            let weight = (radius / (frequency * self.sky_radius.min(curved))).powi(2);
            for tangent in tangents(sky) {
                bounded.add_square(Offset::on_sky(tangent), weight);
            }
        }
        let axes = bounded.orthonormal(self.spin_steps().chain(self.sky_steps(sky)));
        Frame {
            axes: axes.into_iter().map(|axis| axis * radius).collect(),
            centre: self.centre(),
            outwards,
        }
    }
}

impl Frame {
    /// Brings an offset back to the sphere after a step along the axes.
    pub fn on_sphere(&self, offset: Offset) -> Offset {
        let point = self.centre + offset.sky();
        let along = point.dot(self.outwards.sky());
        let square = along * along + self.centre.dot(self.centre) - point.dot(point);
        offset + self.outwards * (square.max(0.0).sqrt() - along)
    }
}
