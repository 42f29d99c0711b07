//! One Markov chain, and its steps in the amplitude parameters, which need no new F-statistic.
//!
//! φ₀ is averaged out of the likelihood, and drawn afresh for each sample.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI, TAU};

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::prior::Place;
use crate::engine::list::FaFb;
use crate::study::likelihood::{Calibration, Filter};

/// Steps in each amplitude parameter for one in the Doppler parameters.
const AMPLITUDE_STEPS: usize = 10;

/// The likelihood's scale, and the range of the uniform prior on h0.
#[derive(Clone, Copy)]
pub struct Amplitudes {
    pub calibration: Calibration,
    pub h0: [f64; 2],
}

/// A place with its F-statistic and the logarithm of its prior density.
#[derive(Clone, Copy)]
pub struct Point {
    pub place: Place,
    pub values: FaFb,
    pub ln_prior: f64,
}

#[derive(Clone, Copy)]
pub struct Walker {
    pub point: Point,
    h0: f64,
    cosi: f64,
    psi: f64,
    filter: Filter,
    pub ln_likelihood: f64,
}

impl Walker {
    fn new(point: Point, [h0, cosi, psi]: [f64; 3], amplitudes: Amplitudes) -> Self {
        let filter = Filter::new(&point.values, amplitudes.calibration, cosi, psi);
        let ln_likelihood = filter.ln_likelihood(h0);
        Self {
            point,
            h0,
            cosi,
            psi,
            filter,
            ln_likelihood,
        }
    }

    /// With any orientation, and the h0 that suits it.
    pub fn at(point: Point, amplitudes: Amplitudes, random: &mut ChaCha8Rng) -> Self {
        let (cosi, psi) = (
            random.random_range(-1.0..1.0),
            random.random_range(-FRAC_PI_4..FRAC_PI_4),
        );
        let Filter { output, gain } = Filter::new(&point.values, amplitudes.calibration, cosi, psi);
        let [low, high] = amplitudes.h0;
        Self::new(
            point,
            [(output.norm() / gain).clamp(low, high), cosi, psi],
            amplitudes,
        )
    }

    /// `ln_ratio` is that of the proposal's densities, back over forth.
    pub fn try_point(
        &mut self,
        point: Point,
        ln_ratio: f64,
        amplitudes: Amplitudes,
        random: &mut ChaCha8Rng,
    ) {
        let next = Self::new(point, [self.h0, self.cosi, self.psi], amplitudes);
        self.try_step(
            next,
            ln_ratio + point.ln_prior - self.point.ln_prior,
            random,
        );
    }

    fn try_step(&mut self, next: Self, ln_ratio: f64, random: &mut ChaCha8Rng) {
        if random.random::<f64>().ln() < next.ln_likelihood - self.ln_likelihood + ln_ratio {
            *self = next;
        }
    }

    /// Steps are of all sizes from 1 / `snr` of a parameter's range to the whole.
    pub fn vary_amplitudes(&mut self, amplitudes: Amplitudes, snr: f64, random: &mut ChaCha8Rng) {
        let [low, high] = amplitudes.h0;
        for axis in [0, 1, 2].repeat(AMPLITUDE_STEPS) {
            let step =
                2.0 * random.sample::<f64, _>(StandardNormal) * snr.powf(-random.random::<f64>());
            let mut next = *self;
            match axis {
                0 => next.h0 += 0.5 * step * snr / self.filter.gain,
                1 => next.cosi += step,
                _ => next.psi = (self.psi + step + FRAC_PI_4).rem_euclid(FRAC_PI_2) - FRAC_PI_4,
            }
            if axis > 0 {
                next.filter = Filter::new(
                    &self.point.values,
                    amplitudes.calibration,
                    next.cosi,
                    next.psi,
                );
            }
            // A step that keeps the signal-to-noise ratio follows the ridge between h0 and cos ι.
            let stretch = self.filter.gain / next.filter.gain;
            next.h0 *= stretch;
            if next.cosi.abs() <= 1.0 && (low..=high).contains(&next.h0) {
                next.ln_likelihood = next.filter.ln_likelihood(next.h0);
                self.try_step(next, stretch.ln(), random);
            }
        }
    }

    /// h0, cos ι, ψ and φ₀.
    pub fn sample(&self, random: &mut ChaCha8Rng) -> [f64; 4] {
        let (size, best) = self.filter.output.to_polar();
        let sharpness = self.h0 * self.filter.gain * size;
        // Von Mises' distribution, from under a flat or a Gaussian bound.
        let curvature = if sharpness > 1.0 {
            4.0 * sharpness / (PI * PI)
        } else {
            0.0
        };
        loop {
            let miss = match curvature {
                0.0 => random.random_range(-PI..PI),
                _ => random.sample::<f64, _>(StandardNormal) / curvature.sqrt(),
            };
            let ln_share =
                0.5 * curvature * miss * miss - 2.0 * sharpness * (0.5 * miss).sin().powi(2);
            if miss.abs() <= PI && random.random::<f64>().ln() < ln_share || !sharpness.is_finite()
            {
                return [self.h0, self.cosi, self.psi, (best + miss).rem_euclid(TAU)];
            }
        }
    }
}
