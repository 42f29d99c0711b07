//! The Keplerian orbit of a source in a binary.

use std::f64::consts::{PI, TAU};

use super::{GpsTime, Timing};
use crate::error::{SettingError, ValueError};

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

    /// Bounds the relative shift of the wave's frequency. It is LALSuite's bound, unless that is too low.
    pub(crate) fn doppler_range(&self) -> f64 {
        let (mean, top) = (self.radius * TAU / self.period, self.top_speed());
        (mean / (1.0 - self.eccentricity)).max(top * (1.0 + 2.0 * top))
    }

    /// The SFT length in seconds at which the drift of a wave of `frequency` within an SFT costs 5% of 2F at periapsis.
    ///
    /// LALSuite's limit is that of a circular orbit, and lacks the factor 1 − e.
    pub fn longest_sft(&self, frequency: f64) -> f64 {
        self.period / TAU
            * (3.0 / (PI * self.radius * frequency)).sqrt()
            * (1.0 - self.eccentricity)
    }

    /// Checks that it is a bound orbit, slower than a tenth of the speed of light. The error names LALSuite's flag.
    pub fn validate(&self) -> Result<(), SettingError> {
        let ensure = |flag, expected: &str, value: f64, holds: bool| {
            (holds && value.is_finite())
                .then_some(())
                .ok_or_else(|| SettingError::invalid(flag, expected, value))
        };
        let (radius, period, e) = (self.radius, self.period, self.eccentricity);
        let (is_sized, is_bound) = ((0.0..=1e6).contains(&radius), (0.0..1.0).contains(&e));
        ensure("orbitasini", "0 to 1e6 light-seconds", radius, is_sized)?;
        ensure("orbitPeriod", "60 seconds or more", period, period >= 60.0)?;
        ensure("orbitEcc", "at least 0 and less than 1", e, is_bound)?;
        ensure("orbitArgp", "an angle in radians", self.argument, true)?;
        match self.top_speed() <= Self::MAX_SPEED {
            true => Ok(()),
            false => Err(SettingError::Unreadable {
                flag: "orbitasini",
                cause: ValueError::FastOrbit(Self::MAX_SPEED),
            }),
        }
    }

    /// The time of emission against the barycentric time `seconds` after `epoch`.
    pub fn emission(&self, epoch: GpsTime, seconds: f64) -> Timing {
        self.kepler(epoch).emission(seconds)
    }

    /// The same for many times after `epoch`.
    pub(crate) fn kepler(&self, epoch: GpsTime) -> Kepler {
        let (e, rate) = (self.eccentricity, TAU / self.period);
        let (sin, cos) = libm::sincos(self.argument);
        // The Rømer delay is along (cos E − e) + across sin E (Blandford and Teukolsky 1976, ApJ 205, 580, eq. 2.33).
        let (along, across) = (self.radius * sin, self.radius * cos * (1.0 - e * e).sqrt());
        let (x, y) = (e - rate * across, -rate * along);
        let shift = libm::atan2(y, x);
        let (sin, cos) = libm::sincos(shift);
        let elapsed = epoch.since(self.periapsis) % self.period;
        Kepler {
            frequency: self.period.recip(),
            mean_anomaly: (elapsed + along * e) / self.period + shift / TAU,
            eccentricity: (x * x + y * y).sqrt(),
            delays: [across * sin - along * cos, -along * sin - across * cos],
            centre: along * e,
        }
    }
}

/// An orbit against barycentric time. The light's travel time only changes the eccentricity in Kepler's
/// equation M = E − e sin E, and the origins of both anomalies.
#[derive(Debug, Clone, Copy)]
pub struct Kepler {
    /// Orbits per second.
    pub(crate) frequency: f64,
    /// M at the epoch, in cycles.
    pub(crate) mean_anomaly: f64,
    pub(crate) eccentricity: f64,
    /// The delay is `centre` plus these times cos E and sin E, in seconds.
    pub(crate) delays: [f64; 2],
    pub(crate) centre: f64,
}

impl Kepler {
    /// The time of emission against the barycentric time `seconds` after the epoch.
    #[inline]
    pub fn emission(&self, seconds: f64) -> Timing {
        let ((sin, cos), [x, y]) = (self.anomaly(seconds), self.delays);
        Timing {
            delay: self.centre + x * cos + y * sin,
            doppler: TAU * self.frequency * (y * cos - x * sin) / (1.0 - self.eccentricity * cos),
        }
    }

    /// sin E and cos E at that time.
    #[inline]
    pub(crate) fn anomaly(&self, seconds: f64) -> (f64, f64) {
        let cycles = self.mean_anomaly + self.frequency * seconds;
        let mean = TAU * (cycles - (cycles + 0.5f64.copysign(cycles)) as i64 as f64);
        let (sin, cos) = self.solve(mean.abs());
        (sin * mean.signum(), cos)
    }

    /// sin E and cos E, for M from 0 to π. The equation is convex there, so Newton's method holds at any eccentricity.
    #[inline]
    fn solve(&self, mean: f64) -> (f64, f64) {
        let (e, mut anomaly) = (self.eccentricity, mean);
        for _ in 0..64 {
            let (sin, cos) = libm::sincos(anomaly);
            let slope = 1.0 - e * cos;
            let step = (mean - anomaly + e * sin) / slope;
            if step.abs() < 2e-4 * slope {
                // Halley's step leaves less than 1e-11, and is small enough for a series.
                let step = step * (1.0 - 0.5 * step * e * sin / slope);
                let (odd, even) = (step * (1.0 - step * step / 6.0), 1.0 - 0.5 * step * step);
                return (sin * even + cos * odd, cos * even - sin * odd);
            }
            anomaly = (anomaly + step).min(PI.min(mean + e));
        }
        libm::sincos(anomaly)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn emission_inverts_the_time_of_arrival_at_any_eccentricity() {
        for (radius, period) in [(1.44, 68_023.7), (300.0, 4e6), (0.0, 1e5)] {
            for e in [0.0, 1e-3, 0.3, 0.9, 0.999] {
                let orbit = Orbit {
                    radius,
                    period,
                    eccentricity: e,
                    argument: 2.0 + 3.0 * e,
                    periapsis: GpsTime::new(900_000_000, 0),
                };
                assert_eq!(orbit.validate(), Ok(()));
                let (sin, cos) = orbit.argument.sin_cos();
                let (along, across) = (radius * sin, radius * cos * (1.0 - e * e).sqrt());
                for anomaly in (-700..700).map(|step| 0.01 * f64::from(step)) {
                    let (sin, cos) = anomaly.sin_cos();
                    let depth = along * (cos - e) + across * sin;
                    let speed = TAU / period * (across * cos - along * sin) / (1.0 - e * cos);
                    let arrival = (anomaly - e * sin) * period / TAU + depth;
                    let found = orbit.emission(orbit.periapsis.after(5e3), arrival - 5e3);
                    assert!((found.delay + depth).abs() < 3e-9, "{orbit:?} {anomaly}");
                    assert!((found.doppler + speed / (1.0 + speed)).abs() < 1e-11);
                    assert!(found.doppler.abs() <= orbit.doppler_range());
                }
            }
        }
    }
}
