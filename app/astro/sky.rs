//! Directions on the sky.

/// A direction in equatorial J2000 coordinates.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SkyPosition {
    /// Right ascension in radians.
    pub alpha: f64,
    /// Declination in radians.
    pub delta: f64,
}

impl SkyPosition {
    /// The unit vector towards the source.
    pub fn unit_vector(self) -> [f64; 3] {
        let (sin_alpha, cos_alpha) = libm::sincos(self.alpha);
        let (sin_delta, cos_delta) = libm::sincos(self.delta);
        [cos_delta * cos_alpha, cos_delta * sin_alpha, sin_delta]
    }
}
