//! The amplitude parameters of maximum likelihood (LIGO-T0900149-v6).

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use nalgebra::{Matrix4, Vector4};
use num_complex::Complex64;

use crate::engine::list::FaFb;
use crate::signal::in_patterns;
use crate::study::Measured;

/// The errors come from the Fisher matrix at a fixed template. They are infinite where it is singular.
#[derive(Debug, Clone, Copy)]
pub struct Amplitudes {
    /// The strain A₊.
    pub plus: Measured,
    /// The strain A×.
    pub cross: Measured,
    /// The phase at the reference time, from 0 to 2π.
    pub phi0: Measured,
    /// The polarisation angle, from −π/4 to π/4.
    pub psi: Measured,
    /// The strain h₀.
    pub h0: Measured,
    /// The cosine of the inclination.
    pub cosi: Measured,
}

impl Amplitudes {
    pub(super) fn new(&FaFb { fa, fb, matrix }: &FaFb, unit_strain: f64) -> Self {
        let ([alpha, beta], i) = (matrix.best_amplitudes(fa, fb), Complex64::I);
        // The circular polarisations have the amplitudes A₊ ± A×, and the phases φ₀ ± 2ψ.
        let [(sum, right), (difference, left)] = [i, -i].map(|i| (alpha + i * beta).to_polar());
        let (plus, cross) = ((sum + difference) / 2.0, (sum - difference) / 2.0);
        let quarter_turns = ((right - left) / TAU).round();
        let psi = (right - left) / 4.0 - quarter_turns * FRAC_PI_2;
        let phi0 = ((right + left) / 2.0 + quarter_turns * PI).rem_euclid(TAU);

        let wave @ [alpha, beta] = in_patterns([plus, cross], psi);
        let derivatives = [
            in_patterns([1.0, 0.0], psi),
            in_patterns([0.0, 1.0], psi),
            wave.map(|part| i * part),
            [-2.0 * beta, 2.0 * alpha],
        ];
        let fisher = Matrix4::from_fn(|j, k| matrix.product(derivatives[j], derivatives[k]));
        let covariance = fisher.try_inverse();
        let measured = |value: f64, gradient: [f64; 4], unit: f64| {
            let gradient = Vector4::from(gradient);
            let variance = covariance.map(|own| gradient.dot(&(own * gradient)));
            Measured {
                value: value * unit,
                error: (variance.filter(|own| *own >= 0.0)).map_or(f64::INFINITY, f64::sqrt) * unit,
            }
        };
        let root = (sum * difference).sqrt();
        let h0 = plus + root;
        let cosi = cross / h0.max(f64::MIN_POSITIVE);
        Self {
            plus: measured(plus, [1.0, 0.0, 0.0, 0.0], unit_strain),
            cross: measured(cross, [0.0, 1.0, 0.0, 0.0], unit_strain),
            phi0: measured(phi0, [0.0, 0.0, 1.0, 0.0], 1.0),
            psi: measured(psi, [0.0, 0.0, 0.0, 1.0], 1.0),
            h0: measured(h0, [h0 / root, -cross / root, 0.0, 0.0], unit_strain),
            cosi: measured(cosi, [-cosi / root, plus / (h0 * root), 0.0, 0.0], 1.0),
        }
    }
}
