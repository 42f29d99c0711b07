//! The parameters that decide a wave's phase.

use serde::{Deserialize, Serialize};

use crate::astro::{Orbit, SkyPosition, Spin};

/// The phase-evolution (Doppler) parameters of a continuous wave.
///
/// The phase is a Taylor series in the time of arrival at the solar-system barycentre (Jaranowski,
/// Królak and Schutz 1998, PRD 58, 063001; expanded in eq. 14). Its reference time is not part of
/// the template: whatever takes templates also takes, or states, their reference time.
///
/// ```
/// use chirpless::{SkyPosition, Spin, Template};
///
/// let sky = SkyPosition { alpha: 1.0, delta: -0.5 };
/// let template = Template::new(sky, Spin([100.0, -1e-9, 0.0, 0.0]));
/// assert!((template.moved(1e6).spin.frequency() - 99.999).abs() < 1e-12);
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Template {
    /// Where the source is.
    pub sky: SkyPosition,
    /// The wave's frequency and its derivatives at the reference time.
    pub spin: Spin,
    /// For a source in a binary. The phase is then a series in the time of emission.
    #[serde(default)]
    pub orbit: Option<Orbit>,
}

impl Template {
    /// An isolated source.
    pub fn new(sky: SkyPosition, spin: Spin) -> Self {
        Self {
            sky,
            spin,
            orbit: None,
        }
    }

    /// The same source in a binary, or isolated.
    #[must_use]
    pub fn with_orbit(self, orbit: impl Into<Option<Orbit>>) -> Self {
        let orbit = orbit.into();
        Self { orbit, ..self }
    }

    /// The same source, for a reference time `seconds` later.
    #[must_use]
    pub fn moved(self, seconds: f64) -> Self {
        Self {
            spin: self.spin.moved(seconds),
            ..self
        }
    }
}
