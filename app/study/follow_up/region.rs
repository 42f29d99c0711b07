//! The templates around a candidate: which directions are free, and how to stay on the sphere.

use nalgebra::Vector3;

use crate::astro::{GpsTime, SkyPosition};
use crate::signal::{
    Metric, Offset, OrbitStep, Template, direction_of, offset_spin, position_of, sky_offset,
    sky_part, spin_offset, tangents, unit_offset,
};
use crate::study::orbit_metric::{BinaryStep, binary_step, parts};

#[derive(Debug, Clone, Copy)]
pub struct Region {
    /// The template at offset zero, with its spin at the middle of the data.
    pub centre: Template,
    /// Whether the frequency and each of its derivatives may change.
    pub free: [bool; 4],
    /// In radians; 0 fixes the position.
    pub sky_radius: f64,
    /// About how far in each of its coordinates an orbit may move at once; 0 fixes one.
    pub orbit_scales: OrbitStep,
    /// The middle of the data.
    pub epoch: GpsTime,
    /// The detectors' mean position, for a binary.
    pub position: Vector3<f64>,
}

/// The free directions at one template.
pub struct Frame {
    /// A step of one along any of these reaches the edge of the region. The first is in frequency.
    pub axes: Vec<Offset>,
    /// The region's centre in the sky coordinates.
    origin: Vector3<f64>,
    /// A step of 1 Hz towards the source, with the spins that best make up for it.
    pub outwards: Offset,
    /// What is added to the metric along each tangent, to keep steps on the sky within bounds.
    pub sky_weight: f64,
}

impl Region {
    /// The same region, centred on the template at `offset`. An orbit stays the same as the detectors see it.
    pub fn moved_to(mut self, offset: Offset) -> Self {
        if self.sky_radius > 0.0 {
            let from = self.centre.sky;
            self.centre.sky = position_of(self.origin() + sky_part(offset));
            if let Some(orbit) = &mut self.centre.orbit {
                let step = direction_of(self.centre.sky) - direction_of(from);
                orbit.periapsis = orbit.periapsis.after(step.dot(&self.position));
            }
        }
        self.centre.spin = offset_spin(self.centre.spin, offset);
        self
    }

    pub fn moved_in_orbit(mut self, mut step: OrbitStep) -> Self {
        // A circular orbit's phase is linear in a cos λ and a sin λ, however small it is.
        if let Some(orbit) = self
            .centre
            .orbit
            .filter(|_| self.orbit_scales[0] * self.orbit_scales[1] > 0.0)
        {
            let (along, across) = (orbit.radius + step[0], orbit.radius * step[1]);
            (step[0], step[1]) = (along.hypot(across) - orbit.radius, across.atan2(along));
        }
        self.centre.orbit = self.centre.orbit.map(|own| own.stepped(self.epoch, step));
        self
    }

    pub fn moved_by(self, step: BinaryStep) -> Self {
        let (spin, orbit) = parts(step);
        self.moved_to(spin).moved_in_orbit(orbit)
    }

    /// The step to `other`.
    pub fn step_to(&self, other: &Template) -> BinaryStep {
        let on_sky = direction_of(other.sky) - direction_of(self.centre.sky);
        let offset = spin_offset(self.centre.spin, other.spin)
            + sky_offset(on_sky * self.centre.spin.frequency());
        let orbits = self.moved_to(offset).centre.orbit.zip(other.orbit);
        binary_step(
            offset,
            orbits.map_or(OrbitStep::zeros(), |(own, other)| {
                own.step_to(self.epoch, &other)
            }),
        )
    }

    /// A step of its scale in each free coordinate of the orbit.
    pub fn orbit_steps(&self) -> impl Iterator<Item = OrbitStep> {
        let free = (0..5).filter(|&at| self.orbit_scales[at] > 0.0);
        free.map(|at| OrbitStep::ith(at, self.orbit_scales[at]))
    }

    /// The free spins, the position, and then those.
    pub fn binary_steps(&self) -> Vec<BinaryStep> {
        let offsets = [self.spin_steps(), self.sky_steps(self.centre.sky)].concat();
        let offsets = (offsets.into_iter()).map(|own| binary_step(own, OrbitStep::zeros()));
        let orbit = (self.orbit_steps()).map(|own| binary_step(Offset::zeros(), own));
        offsets.chain(orbit).collect()
    }

    /// Makes each step in orbit at least 1 long in a `metric` whose last coordinates are the orbit's.
    pub fn bounded<const N: usize>(&self, mut metric: Metric<N>) -> Metric<N> {
        for (at, scale) in (N - 5..).zip(&self.orbit_scales).filter(|own| *own.1 > 0.0) {
            metric.0[(at, at)] += scale.powi(-2);
        }
        metric
    }

    fn origin(&self) -> Vector3<f64> {
        direction_of(self.centre.sky) * self.centre.spin.frequency()
    }

    /// A unit step in each free spin.
    pub fn spin_steps(&self) -> Vec<Offset> {
        (0..4)
            .filter(|&order| self.free[order])
            .map(unit_offset)
            .collect()
    }

    /// A radian to the east and one to the north of `sky`, unless the position is fixed.
    pub fn sky_steps(&self, sky: SkyPosition) -> Vec<Offset> {
        let steps = tangents(sky).map(|tangent| sky_offset(tangent * self.centre.spin.frequency()));
        steps[..if self.sky_radius > 0.0 { 2 } else { 0 }].to_vec()
    }

    /// The part within `radius` of `offset` by `metric`, and within the sky radius.
    pub fn frame(&self, metric: &Metric, offset: Offset, radius: f64) -> Frame {
        let (sky, frequency) = (
            self.moved_to(offset).centre.sky,
            self.centre.spin.frequency(),
        );
        let spins = metric.orthonormal(&self.spin_steps());
        let outwards = metric.orthogonal(sky_offset(direction_of(sky)), &spins);
        let (mut bounded, mut sky_weight) = (*metric, 0.0);
        if self.sky_radius > 0.0 {
            // Near the ecliptic a step in latitude changes the phase only as the sphere curves away.
            let curved = (2.0 * radius / (frequency * metric.length(outwards))).sqrt();
            sky_weight = (radius / (frequency * self.sky_radius.min(curved))).powi(2);
            for tangent in tangents(sky) {
                bounded.add_square(sky_offset(tangent), sky_weight);
            }
        }
        let axes = bounded.orthonormal(&[self.spin_steps(), self.sky_steps(sky)].concat());
        Frame {
            axes: axes.into_iter().map(|axis| axis * radius).collect(),
            origin: self.origin(),
            outwards,
            sky_weight,
        }
    }
}

impl Frame {
    /// Brings an offset back to the sphere after a step along the axes.
    pub fn on_sphere(&self, offset: Offset) -> Offset {
        let point = self.origin + sky_part(offset);
        let along = point.dot(&sky_part(self.outwards));
        let square = along * along + self.origin.norm_squared() - point.norm_squared();
        offset + self.outwards * (square.max(0.0).sqrt() - along)
    }

    /// The `gradient` at `offset`, for steps that are then brought back to the sphere.
    pub fn along_sphere(&self, offset: Offset, gradient: Offset) -> Offset {
        let point = self.origin + sky_part(offset);
        gradient
            - sky_offset(point)
                * (gradient.dot(&self.outwards) / point.dot(&sky_part(self.outwards)))
    }
}
