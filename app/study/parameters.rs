//! A template as the outputs of a study give it.

use serde::{Deserialize, Serialize};

use crate::astro::{Orbit, SkyPosition, Spin};
use crate::signal::Template;
use crate::stats::Candidate;

/// A source's place and phase. Frequencies are in Hz at the search's reference time, angles in radians.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Parameters {
    /// The wave's frequency.
    pub frequency: f64,
    /// Right ascension.
    pub alpha: f64,
    /// Declination.
    pub delta: f64,
    /// The frequency's first derivative.
    #[serde(default)]
    pub f1dot: f64,
    /// Its second.
    #[serde(default)]
    pub f2dot: f64,
    /// Its third.
    #[serde(default)]
    pub f3dot: f64,
    /// For a source in a binary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub orbit: Option<OrbitParameters>,
}

/// An [`Orbit`], or its errors, under the names of the `--orbit` flags.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct OrbitParameters {
    /// The projected semi-major axis in light-seconds.
    pub asini: f64,
    /// In seconds.
    pub period: f64,
    /// The GPS time of periapsis.
    pub tp: f64,
    /// The eccentricity.
    pub ecc: f64,
    /// The argument of periapsis in radians.
    pub argp: f64,
}

impl Parameters {
    /// For an isolated source.
    pub fn new(SkyPosition { alpha, delta }: SkyPosition, spin: Spin) -> Self {
        let Spin([frequency, f1dot, f2dot, f3dot]) = spin;
        Self {
            frequency,
            alpha,
            delta,
            f1dot,
            f2dot,
            f3dot,
            orbit: None,
        }
    }

    /// The place.
    pub fn sky(&self) -> SkyPosition {
        SkyPosition::new(self.alpha, self.delta)
    }

    /// The frequency and its derivatives.
    pub fn spin(&self) -> Spin {
        Spin([self.frequency, self.f1dot, self.f2dot, self.f3dot])
    }

    /// The same source as a template.
    pub fn template(&self) -> Template {
        Template::new(self.sky(), self.spin()).with_orbit(self.orbit.map(Orbit::from))
    }
}

impl From<Template> for Parameters {
    fn from(template: Template) -> Self {
        Self {
            orbit: template.orbit.map(Into::into),
            ..Self::new(template.sky, template.spin)
        }
    }
}

impl From<&Candidate> for Parameters {
    fn from(own: &Candidate) -> Self {
        Template::new(own.sky, own.spin)
            .with_orbit(own.orbit)
            .into()
    }
}

impl OrbitParameters {
    /// In the order of [`Orbit::NAMES`].
    pub fn values(&self) -> [f64; 5] {
        [self.asini, self.period, self.tp, self.ecc, self.argp]
    }
}

impl From<Orbit> for OrbitParameters {
    fn from(orbit: Orbit) -> Self {
        Self {
            asini: orbit.radius,
            period: orbit.period,
            tp: orbit.periapsis.as_secs_f64(),
            ecc: orbit.eccentricity,
            argp: orbit.argument,
        }
    }
}

impl From<OrbitParameters> for Orbit {
    fn from(own: OrbitParameters) -> Self {
        Self::from_values(own.values())
    }
}

/// For fields that also go into postcard, which cannot leave out an orbit.
pub(super) mod in_any_format {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Parameters, Template};

    pub fn serialize<S: Serializer>(own: &Parameters, out: S) -> Result<S::Ok, S::Error> {
        match out.is_human_readable() {
            true => own.serialize(out),
            false => own.template().serialize(out),
        }
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<Parameters, D::Error> {
        match input.is_human_readable() {
            true => Parameters::deserialize(input),
            false => Template::deserialize(input).map(Into::into),
        }
    }
}
