//! Simulated detector noise.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rustfft::num_complex::Complex32;

use super::SftLayout;
use crate::astro::GpsTime;

/// White Gaussian noise.
#[derive(Debug, Clone, Copy)]
pub struct Noise {
    /// The square root of the one-sided power spectral density, in 1/√Hz.
    pub amplitude: f64,
    /// Selects one realisation.
    pub seed: u64,
}

impl Noise {
    /// The bins of the SFT that begins at `start`. Each SFT draws from a stream of its own, so the
    /// order in which they are made does not matter.
    pub fn bins(self, layout: &SftLayout, start: GpsTime) -> Vec<Complex32> {
        if self.amplitude == 0.0 {
            return vec![Complex32::ZERO; layout.band.count];
        }
        let mut key = [0; 32];
        key[..8].copy_from_slice(&self.seed.to_le_bytes());
        key[8..16].copy_from_slice(&start.seconds().to_le_bytes());
        key[16..20].copy_from_slice(&start.subsec_nanos().to_le_bytes());
        key[20..28].copy_from_slice(&layout.band.first.to_le_bytes());
        key[28..30].copy_from_slice(layout.detector.name().as_bytes());
        let mut random = ChaCha8Rng::from_seed(key);
        let deviation = 0.5 * self.amplitude * layout.duration.sqrt();
        let mut draw = || (deviation * random.sample::<f64, _>(StandardNormal)) as f32;
        (0..layout.band.count)
            .map(|_| Complex32::new(draw(), draw()))
            .collect()
    }
}
