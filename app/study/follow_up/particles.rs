//! Sequential Monte Carlo through the stages (Del Moral, Doucet and Jasra 2006, J. R. Stat. Soc. B 68, 411).
//!
//! In short segments a faint binary's peak is broad in many dimensions, and noise puts its highest point far from the
//! source. Samples of the whole peak still hold the source when the segments grow.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::slope::Slope;
use crate::sort::SharedSort;
use crate::study::orbit_metric::BinaryStep;

/// The draws from the prior, and the fewest and the most particles after that.
const DRAWS: usize = 2048;
const COUNT: [f64; 2] = [32.0, 512.0];
/// A peak gets the most if its excess over noise is under this, or under so many standard deviations.
const FAINT: [f64; 2] = [120.0, 10.0];
/// The power of the likelihood that is sampled. It is lower where that would put a peak's logarithm above the second.
const TEMPER: f64 = 0.7;
const HIGHEST: f64 = 14.0;
/// Metropolis steps of each particle in each stage.
const SWEEPS: usize = 6;
/// So many of the highest particles, this far apart by the metric, are reported.
const BEST: usize = 4;
const APART: f64 = 1.0;

#[derive(Clone, Copy)]
struct Particle {
    step: BinaryStep,
    /// The logarithms of the prior's density and of the tempered likelihood.
    ln_prior: f64,
    ln_likelihood: f64,
}

pub struct Particles {
    all: Vec<Particle>,
    /// The prior is normal. These give a step's coordinates in its standard deviations.
    duals: Vec<BinaryStep>,
    random: ChaCha8Rng,
}

impl Particles {
    /// From a prior with these standard `deviations` along the axes of `slope`.
    pub fn new(slope: &Slope, deviations: &[f64]) -> Self {
        let axes = || slope.axes.iter().zip(deviations);
        let mut own = Self {
            all: Vec::new(),
            duals: axes()
                .map(|(axis, size)| slope.metric.0 * axis / *size)
                .collect(),
            random: ChaCha8Rng::seed_from_u64(0),
        };
        for _ in 0..DRAWS {
            let step = axes()
                .map(|(axis, size)| axis * *size * own.random.sample::<f64, _>(StandardNormal));
            let step = slope.on_sphere(step.sum());
            own.all.push(Particle {
                step,
                ln_prior: own.ln_prior(step),
                ln_likelihood: 0.0,
            });
        }
        own
    }

    fn ln_prior(&self, step: BinaryStep) -> f64 {
        -0.5 * self
            .duals
            .iter()
            .map(|dual| dual.dot(&step).powi(2))
            .sum::<f64>()
    }

    /// Samples the next stage, whose `slope` has the same centre. Its peak has about this `excess` over the sum of `noise`.
    /// Gives the highest particles that lie apart.
    pub fn advance(&mut self, slope: &Slope, excess: f64, noise: f64) -> Vec<BinaryStep> {
        // The likelihood is that for normal amplitudes in each segment.
        let scale = (TEMPER * 0.5 * excess / (excess + noise)).min(HIGHEST / excess);
        let ln_likelihood = |step| scale * (slope.at(step, false).0 - noise);
        let faint = FAINT[0].max(FAINT[1] * (2.0 * noise).sqrt());
        let count = (COUNT[1] * (faint / excess).powi(2)).clamp(COUNT[0], COUNT[1]) as usize;
        let mut weights = Vec::from_iter(self.all.iter_mut().map(|own| {
            let before = std::mem::replace(&mut own.ln_likelihood, ln_likelihood(own.step));
            own.ln_likelihood - before
        }));
        let (highest, mut total) = (weights.iter().copied().fold(f64::MIN, f64::max), 0.0);
        for weight in &mut weights {
            total += (*weight - highest).exp();
            *weight = total;
        }
        let chosen = |at: usize| {
            weights.partition_point(|sum| *sum < total * (at as f64 + 0.5) / count as f64)
        };
        self.all = Vec::from_iter((0..count).map(|at| self.all[chosen(at)]));

        let size = (slope.axes.len() as f64).sqrt().recip();
        for at in (0..SWEEPS).flat_map(|_| 0..count) {
            let random = &mut self.random;
            // Differential evolution follows the shape of the peak, and leads from one peak to another.
            let step = if random.random_bool(0.5) {
                let [a, b] = [(); 2].map(|()| self.all[random.random_range(0..count)].step);
                (a - b) * random.random::<f64>().powi(2)
            } else {
                (slope.axes.iter())
                    .map(|axis| axis * size * random.sample::<f64, _>(StandardNormal))
                    .sum()
            };
            let (own, step) = (self.all[at], slope.on_sphere(self.all[at].step + step));
            let next = Particle {
                step,
                ln_prior: self.ln_prior(step),
                ln_likelihood: ln_likelihood(step),
            };
            let gain = next.ln_prior + next.ln_likelihood - own.ln_prior - own.ln_likelihood;
            if self.random.random::<f64>().ln() < gain {
                self.all[at] = next;
            }
        }
        self.all
            .shared_sort_by(|a, b| b.ln_likelihood.total_cmp(&a.ln_likelihood));
        let mut best = Vec::<BinaryStep>::new();
        for Particle { step, .. } in &self.all {
            if best.len() < BEST
                && best
                    .iter()
                    .all(|other| slope.metric.length(other - step) > APART)
            {
                best.push(*step);
            }
        }
        best
    }
}
