//! The Keplerian orbit of a source in a binary.

use std::f64::consts::TAU;

use super::{GpsTime, Timing};

/// An orbit, projected on the line of sight (Leaci and Prix 2015, PRD 91, 102003).
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Orbit {
    /// The projected semi-major axis in light-seconds.
    pub radius: f64,
    /// In seconds.
    pub period: f64,
    /// From 0 to less than 1.
    pub eccentricity: f64,
    /// The argument of periapsis in radians.
    pub argument: f64,
    /// When a wave sent at periapsis from the binary's centre of mass would reach the barycentre.
    pub periapsis: GpsTime,
}

impl Orbit {
    /// LALSuite's names of the [`values`](Self::values), which are also the headings of their columns.
    pub const NAMES: [&str; 5] = [
        "orbitasini",
        "orbitPeriod",
        "orbitTp",
        "orbitEcc",
        "orbitArgp",
    ];
    /// The greatest [`top_speed`](Self::top_speed) that is accepted. The orbits are Newtonian.
    pub const MAX_SPEED: f64 = 0.1;

    /// The orbit with these [`values`](Self::values).
    pub fn from_values([radius, period, periapsis, eccentricity, argument]: [f64; 5]) -> Self {
        Self {
            radius,
            period,
            eccentricity,
            argument,
            periapsis: GpsTime::from_secs_f64(periapsis),
        }
    }

    /// The radius, period, time of periapsis in GPS seconds, eccentricity and argument of periapsis.
    pub fn values(&self) -> [f64; 5] {
        [
            self.radius,
            self.period,
            self.periapsis.as_secs_f64(),
            self.eccentricity,
            self.argument,
        ]
    }

    /// The greatest speed along the line of sight that the orbit's size allows, over c.
    pub fn top_speed(&self) -> f64 {
        self.radius * (1.0 - self.eccentricity) * self.top_angular_speed()
    }

    /// At periapsis, in radians per second.
    pub fn top_angular_speed(&self) -> f64 {
        let e = self.eccentricity;
        TAU / self.period * ((1.0 + e) / (1.0 - e)).sqrt() / (1.0 - e)
    }

    /// The time of emission against the barycentric time `seconds` after `epoch`.
    pub fn emission(&self, epoch: GpsTime, seconds: f64) -> Timing {
        let (e, rate) = (self.eccentricity, TAU / self.period);
        let (sin, cos) = libm::sincos(self.argument);
        let (along, across) = (self.radius * sin, self.radius * cos * (1.0 - e * e).sqrt());
        // The Rømer delay, as in Blandford and Teukolsky 1976, ApJ 205, 580, eq. 2.33.
        let depth = |sin: f64, cos: f64| along * (cos - e) + across * sin;
        let mean_anomaly = rate * (epoch.since(self.periapsis) % self.period + seconds);
        // Kepler's equation with the light's travel time. Bisection holds at any eccentricity.
        let (mut anomaly, mut step) = (mean_anomaly, 1.0);
        for _ in 0..52 {
            let (sin, cos) = libm::sincos(anomaly);
            let excess = anomaly - e * sin + rate * depth(sin, cos) - mean_anomaly;
            anomaly -= f64::copysign(step, excess);
            step *= 0.5;
        }
        let (sin, cos) = libm::sincos(anomaly);
        let recession = rate * (across * cos - along * sin) / (1.0 - e * cos);
        Timing {
            delay: -depth(sin, cos),
            doppler: -recession / (1.0 + recession),
        }
    }
}
