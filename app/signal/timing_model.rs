//! A known pulsar's position, rotation and orbit as functions of time.
//!
//! Times are barycentric dynamical time (TDB), on the GPS scale.

use std::f64::consts::TAU;

use nalgebra::Vector3;

use super::position_of;
use crate::astro::{GpsTime, Orbit, SkyPosition};

/// The derivatives of a frequency at an epoch, from the frequency itself on.
#[derive(Debug, Clone, PartialEq)]
pub struct FrequencySeries {
    pub epoch: GpsTime,
    pub derivatives: Vec<f64>,
}

impl FrequencySeries {
    /// The cycles between the epoch and `seconds` after it.
    pub fn cycles(&self, seconds: f64) -> f64 {
        seconds * taylor(&self.derivatives, seconds, 2)
    }

    /// The derivative of an `order`, `seconds` after the epoch.
    pub fn derivative(&self, order: usize, seconds: f64) -> f64 {
        taylor(
            self.derivatives.get(order..).unwrap_or_default(),
            seconds,
            1,
        )
    }

    /// The same frequency, times `factor`, as a series at another epoch.
    pub fn moved(&self, epoch: GpsTime, factor: f64) -> Self {
        let derivative = |order| factor * self.derivative(order, epoch.since(self.epoch));
        let derivatives = (0..self.derivatives.len()).map(derivative).collect();
        Self { epoch, derivatives }
    }
}

/// Σ cₖ xᵏ / (`first` (`first` + 1) … (`first` + k − 1)).
fn taylor(coefficients: &[f64], x: f64, first: usize) -> f64 {
    let terms = coefficients.iter().enumerate().rev();
    terms.fold(0.0, |sum, (k, own)| own + sum * x / (first + k) as f64)
}

/// A value at an epoch, and its change per second.
pub type Linear = [f64; 2];

/// The shape and orientation of an orbit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ellipse {
    /// The eccentricity and the argument of periapsis.
    Keplerian(Linear, Linear),
    /// e sin ω and e cos ω, which suit nearly circular orbits (Lange et al. 2001, MNRAS 326, 274).
    LaplaceLagrange(Linear, Linear),
}

/// An orbit whose elements change slowly.
#[derive(Debug, Clone, PartialEq)]
pub struct EvolvingOrbit {
    /// The orbital frequency. Its epoch is that of all elements.
    pub revolutions: FrequencySeries,
    /// Whether the pulsar is at the ascending node then, and not at periapsis.
    pub starts_at_node: bool,
    /// The projected semi-major axis in light-seconds.
    pub radius: Linear,
    pub ellipse: Ellipse,
    /// The amplitude of the Einstein delay in seconds.
    pub einstein_delay: f64,
}

impl EvolvingOrbit {
    /// The Keplerian orbit that gives the same delays near `time`.
    pub fn at(&self, time: GpsTime) -> Orbit {
        let seconds = time.since(self.revolutions.epoch);
        let now = |[value, rate]: Linear| value + rate * seconds;
        let (eccentricity, argument) = match self.ellipse {
            Ellipse::Keplerian(eccentricity, argument) => (now(eccentricity), now(argument)),
            Ellipse::LaplaceLagrange(sin, cos) => {
                (now(sin).hypot(now(cos)), now(sin).atan2(now(cos)))
            }
        };
        let start = if self.starts_at_node { argument } else { 0.0 };
        let turns = self.revolutions.cycles(seconds) - start / TAU;
        let period = self.revolutions.derivative(0, seconds).recip();
        // The Einstein delay goes as the sine of the eccentric anomaly, like a part of the Rømer delay.
        let (sin, cos) = argument.sin_cos();
        let along = now(self.radius) * sin;
        let across =
            now(self.radius) * cos + self.einstein_delay / (1.0 - eccentricity.powi(2)).sqrt();
        Orbit {
            radius: along.hypot(across),
            period,
            eccentricity,
            argument: along.atan2(across).rem_euclid(TAU),
            periapsis: time.after(-turns.fract() * period),
        }
    }
}

/// A position with its proper motion.
#[derive(Debug, Clone, PartialEq)]
pub struct Astrometry {
    pub epoch: GpsTime,
    /// An equatorial unit vector.
    pub direction: Vector3<f64>,
    /// Its change per second.
    pub motion: Vector3<f64>,
}

impl Astrometry {
    pub fn at(&self, time: GpsTime) -> SkyPosition {
        position_of(self.direction + self.motion * time.since(self.epoch))
    }
}

/// What is modelled of a pulsar's timing solution.
#[derive(Debug, Clone, PartialEq)]
pub struct TimingModel {
    pub position: Astrometry,
    pub rotation: FrequencySeries,
    pub orbit: Option<EvolvingOrbit>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_at_another_epoch_counts_the_same_cycles() {
        let series = FrequencySeries {
            epoch: GpsTime::new(1000, 0),
            derivatives: vec![3.0, 2.0, 6.0, 24.0, 120.0],
        };
        assert_eq!(series.cycles(2.0), 6.0 + 4.0 + 8.0 + 16.0 + 32.0);
        let moved = series.moved(GpsTime::new(1002, 0), 2.0);
        let expected = 2.0 * (series.cycles(5.0) - series.cycles(2.0));
        assert!((moved.cycles(3.0) - expected).abs() < 1e-9);
    }
}
