//! The likelihood of a wave's amplitude parameters at one template.
//!
//! Against Gaussian noise, ln L = ρ Re(z exp(−iφ₀)) − ρ² / 2. Here ρ is the wave's signal-to-noise ratio, and z the
//! output of the normalised matched filter for its polarisation (Prix and Krishnan 2009, CQG 26, 204013).

use std::f64::consts::TAU;

use num_complex::Complex64;

use crate::engine::list::{Evaluator, FaFb, captured_power};
use crate::signal::complex_amplitudes;

/// How [`FaFb`] relates to strain and to noise.
#[derive(Debug, Clone, Copy)]
pub struct Calibration {
    /// The h0 that demodulates to 1: the SFTs' unit strain, over what the kernel and their window leave of a wave.
    pub strain: f64,
    /// The mean of 2F in noise, over 4.
    pub noise: f64,
}

impl Calibration {
    /// For the values that `evaluator` gives, where the SFTs' windows leave `window_gain` of a wave's amplitude and
    /// whitening raises the noise by `noise_scale`.
    pub fn of(evaluator: &Evaluator, window_gain: f64, noise_scale: f64) -> Self {
        let captured = captured_power(evaluator.terms);
        Self {
            strain: evaluator.sequence.unit_strain / (captured * window_gain),
            noise: captured * noise_scale,
        }
    }
}

/// The matched filter for one cos ι and ψ.
#[derive(Debug, Clone, Copy)]
pub struct Filter {
    /// z. In noise each of its parts has a variance of 1, and its argument estimates φ₀.
    pub output: Complex64,
    /// ρ for h0 = 1.
    pub gain: f64,
}

impl Filter {
    /// From the coherent sums at the template.
    pub fn new(values: &FaFb, calibration: Calibration, cosi: f64, psi: f64) -> Self {
        Self::of_wave(values, calibration, complex_amplitudes(cosi, psi, 0.0))
    }

    /// The same for any α and β, which then stand for h0 = 1.
    pub fn of_wave(values: &FaFb, calibration: Calibration, wave: [Complex64; 2]) -> Self {
        let [alpha, beta] = wave;
        let norm = (values.matrix.power_of(wave).max(f64::MIN_POSITIVE)).sqrt();
        let deviation = calibration.noise.sqrt();
        Self {
            output: (alpha.conj() * values.fa + beta.conj() * values.fb)
                * (2.0 / (norm * deviation)),
            gain: norm / (deviation * calibration.strain),
        }
    }

    /// ln L, averaged over a uniform φ₀.
    pub fn ln_likelihood(&self, h0: f64) -> f64 {
        let snr = h0 * self.gain;
        ln_bessel_i0(snr * self.output.norm_sqr().sqrt()) - 0.5 * snr * snr
    }
}

/// To 1e-7, from the series or the asymptotic expansion.
fn ln_bessel_i0(x: f64) -> f64 {
    let sum = |count: u32, ratio: &dyn Fn(f64) -> f64| {
        (1..=count).rfold(1.0, |sum, order| 1.0 + sum * ratio(f64::from(order)))
    };
    match x < 15.0 {
        true => sum(22, &|k| 0.25 * x * x / (k * k)).ln(),
        false => x + (sum(6, &|k| (k - 0.5).powi(2) / (2.0 * k * x)) / (TAU * x).sqrt()).ln(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::signal::AntennaMatrix;

    #[test]
    fn the_likelihood_of_a_wave_without_noise_peaks_at_half_its_2f() {
        let (matrix, calibration) = (
            AntennaMatrix {
                a: 90.0,
                b: 60.0,
                c: 10.0,
            },
            Calibration {
                strain: 1e-24,
                noise: 1.0,
            },
        );
        for h0 in [0.01, 0.3, 0.37, 5.0] {
            let [alpha, beta] = complex_amplitudes(0.4, -0.3, 2.0).map(|own| own * h0);
            let (fa, fb) = (
                alpha * matrix.a + beta * matrix.c,
                alpha * matrix.c + beta * matrix.b,
            );
            let values = FaFb { fa, fb, matrix };
            let filter = Filter::new(&values, calibration, 0.4, -0.3);
            let two_f = values.two_f();
            assert!((filter.output.norm_sqr() / two_f - 1.0).abs() < 1e-6);
            assert!((filter.output.arg() - 2.0).abs() < 1e-12);
            let peak = filter.output.norm_sqr();
            let each =
                (0..1000).map(|step| (peak * ((TAU * f64::from(step) / 1e3).cos() - 1.0)).exp());
            let expected = 0.5 * peak + (each.sum::<f64>() / 1e3).ln();
            assert!((filter.ln_likelihood(h0 * 1e-24) - expected).abs() < 1e-6);
        }
    }
}
