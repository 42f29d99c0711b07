//! The phase near an orbit, in coordinates that stay regular as it becomes circular.

use std::f64::consts::{PI, TAU};

use nalgebra::SVector;

use crate::astro::{GpsTime, Orbit};

/// A step between orbits: in the radius, the mean longitude at some epoch and its rate, and then in the
/// eccentricity vector, along the line of apsides and across it.
pub type OrbitStep = SVector<f64, 5>;

impl Orbit {
    /// The mean angular speed, in radians per second.
    pub(crate) fn rate(&self) -> f64 {
        TAU / self.period
    }

    /// The orbit after a step, or the same if that would not be valid.
    pub(crate) fn stepped(self, epoch: GpsTime, step: OrbitStep) -> Self {
        let [radius, longitude, rate, along, across] = step.into();
        let (along, faster) = (self.eccentricity + along, self.rate() + rate);
        let turn = across.atan2(along);
        let later = (rate * epoch.since(self.periapsis) - longitude + turn) / faster;
        let next = Self {
            radius: (self.radius + radius).max(0.0),
            period: self.period / (1.0 + rate / self.rate()),
            eccentricity: along.hypot(across),
            argument: match turn {
                0.0 => self.argument,
                _ => (self.argument + turn).rem_euclid(TAU),
            },
            periapsis: self.periapsis.after(later),
        };
        next.validate().map_or(self, |()| next)
    }

    /// The shortest step to `other`.
    pub(crate) fn step_to(&self, epoch: GpsTime, other: &Self) -> OrbitStep {
        let longitude = |own: &Self| own.rate() * epoch.since(own.periapsis) + own.argument;
        let (sin, cos) = (other.argument - self.argument).sin_cos();
        OrbitStep::new(
            other.radius - self.radius,
            (longitude(other) - longitude(self) + PI).rem_euclid(TAU) - PI,
            other.rate() - self.rate(),
            other.eccentricity * cos - self.eccentricity,
            other.eccentricity * sin,
        )
    }

    /// The cycles that a unit of each coordinate adds to a wave of `frequency`, by its seconds of emission after `epoch`.
    pub(crate) fn phase_derivatives(
        self,
        epoch: GpsTime,
        frequency: f64,
    ) -> impl Fn(f64) -> OrbitStep {
        let Self { radius, .. } = self;
        // Against the time of emission, light needs no time to cross the orbit.
        let kepler = Self {
            radius: 0.0,
            ..self
        }
        .kepler(epoch);
        let (e, (y, x)) = (self.eccentricity, self.argument.sin_cos());
        let minor = (1.0 - e * e).sqrt();
        let flattening = e / (1.0 + minor);
        move |time| {
            let (sin, cos) = kepler.anomaly(time);
            let speed = radius / (1.0 - e * cos);
            let onwards = speed * (x * minor * cos - y * sin);
            let across =
                x * (cos * (flattening + e - cos) - 1.0) + y * sin * (flattening + minor * cos);
            -frequency
                * OrbitStep::new(
                    y * (cos - e) + x * minor * sin,
                    onwards,
                    onwards * time,
                    onwards * sin - radius * (y + x * e / minor * sin),
                    speed * across,
                )
        }
    }
}

#[test]
fn derivatives_and_steps_agree_with_the_time_of_emission() {
    let epoch = GpsTime::new(1_370_000_000, 0);
    for eccentricity in [0.0, 0.02, 0.8] {
        let orbit = Orbit::from_values([1.44, 68_023.7, 1.36e9, eccentricity, 2.2]);
        let derivatives = orbit.phase_derivatives(epoch, 1.0);
        for (axis, size) in [1e-4, 1e-4, 1e-10, 1e-4, 1e-4].into_iter().enumerate() {
            let step = OrbitStep::ith(axis, size);
            let other = orbit.stepped(epoch, step);
            assert!((orbit.step_to(epoch, &other) - step).norm() < 1e-10);
            for time in (-20..20).map(|at| 31_000.0 * f64::from(at)) {
                let [from, to] = [orbit, other].map(|own| own.emission(epoch, time).delay);
                let expected = derivatives(time + from).dot(&step);
                assert!((to - from - expected).abs() < 1e-6, "{orbit:?} {axis}");
            }
        }
    }
}
