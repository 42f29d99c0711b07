//! What an amplitude means for a star at a known distance (Aasi et al. 2014, ApJ 785, 119).

use std::f64::consts::TAU;

use super::types::Harmonic;

/// G I / c⁴ for the conventional moment of inertia of 10³⁸ kg m², over a kiloparsec, in s².
const STRAIN_SCALE: f64 = 6.6743e-11 * 1e38 / (LIGHT * LIGHT * LIGHT * LIGHT) / KILOPARSEC;
/// In m/s and m.
const LIGHT: f64 = 299_792_458.0;
const KILOPARSEC: f64 = 3.085_677_581e19;

/// The amplitude at which a wave carries off all the rotational energy that a star loses, if it loses any.
pub fn spin_down_limit(
    [rotation, slope]: [f64; 2],
    distance: f64,
    harmonic: Harmonic,
) -> Option<f64> {
    let h0 = (2.5 * STRAIN_SCALE * LIGHT / KILOPARSEC * -slope / rotation).sqrt() / distance;
    // Averaged over directions, C₂₁ gives a quarter of the squared strain of h₀, at half the frequency.
    (slope < 0.0).then_some(match harmonic {
        Harmonic::First => 4.0 * h0,
        Harmonic::Second => h0,
    })
}

/// Of a star whose wave has this `frequency`.
pub fn ellipticity(h0: f64, frequency: f64, distance: f64) -> f64 {
    h0 * distance / (STRAIN_SCALE * (TAU * frequency).powi(2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_crab_has_its_published_limits() {
        let h0 = spin_down_limit([29.72, -3.7e-10], 2.0, Harmonic::Second).unwrap();
        assert!((h0 / 1.42e-24 - 1.0).abs() < 0.01, "{h0:e}");
        assert!((ellipticity(h0, 59.44, 2.0) / 7.6e-4 - 1.0).abs() < 0.01);
        assert_eq!(spin_down_limit([29.72, 1e-15], 2.0, Harmonic::Second), None);
    }
}
