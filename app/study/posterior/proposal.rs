//! Metropolis–Hastings proposals for the Doppler parameters. They come from earlier samples, so chains are independent.

use nalgebra::{DMatrix, SMatrix};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::prior::{Offsets, Place, Prior};

/// Of Student's distribution, whose tails are wider than the posterior's.
const FREEDOM: usize = 10;

pub struct Proposal<'a> {
    prior: &'a Prior,
    earlier: Vec<Place>,
    mean: Place,
    /// The Cholesky factor of their covariance.
    root: SMatrix<f64, 11, 11>,
    /// A peak is about 1 over this wide.
    pub snr: f64,
}

impl<'a> Proposal<'a> {
    pub fn new(prior: &'a Prior, earlier: Vec<Place>, snr: f64) -> Self {
        let count = earlier.len() as f64;
        let mean = earlier.iter().sum::<Place>() / count;
        let mut covariance = DMatrix::<f64>::zeros(11, 11);
        for miss in earlier.iter().map(|own| own - mean) {
            covariance.ger(count.recip(), &miss, &miss, 1.0);
        }
        // By the metric no peak is narrower than 1 / `snr`. Chains would stick with a proposal that is.
        let mut axes = covariance.symmetric_eigen();
        axes.eigenvalues
            .apply(|own: &mut f64| *own = own.max((0.9 / snr).powi(2)));
        let covariance = SMatrix::<f64, 11, 11>::from_column_slice(axes.recompose().as_slice());
        let root = (covariance.cholesky()).map_or(SMatrix::identity(), |own| own.l());
        Self {
            prior,
            earlier,
            mean,
            root,
            snr,
        }
    }

    /// A place, and the logarithm of the ratio of the densities of the steps back and forth.
    pub fn draw(&self, from: &Place, random: &mut ChaCha8Rng) -> (Place, f64) {
        let dimensions = self.prior.free.len() as f64;
        match random.random::<f64>() {
            ..0.75 => {
                let squares = (0..FREEDOM).map(|_| random.sample::<f64, _>(StandardNormal).powi(2));
                let scale = (FREEDOM as f64 / squares.sum::<f64>()).sqrt();
                let to = self.mean + self.root * normal(self.prior, random) * scale;
                (to, self.ln_density(from) - self.ln_density(&to))
            }
            // Differential evolution (ter Braak and Vrugt 2008). Whole differences lead from one peak to another.
            ..0.9 => {
                let [a, b] =
                    [(); 2].map(|()| self.earlier[random.random_range(0..self.earlier.len())]);
                let share = if random.random_bool(0.2) {
                    1.0
                } else {
                    1.7 / dimensions.sqrt()
                };
                (from + (a - b) * share, 0.0)
            }
            ..0.96 => {
                let size = self.snr.powf(-random.random::<f64>()) / dimensions.sqrt();
                (from + normal(self.prior, random) * size, 0.0)
            }
            _ => (anywhere(self.prior, random), 0.0),
        }
    }

    fn ln_density(&self, place: &Place) -> f64 {
        let miss = self
            .root
            .solve_lower_triangular_unchecked(&(place - self.mean));
        -0.5 * (FREEDOM + self.prior.free.len()) as f64
            * (miss.norm_squared() / FREEDOM as f64).ln_1p()
    }
}

pub fn normal(prior: &Prior, random: &mut ChaCha8Rng) -> Place {
    Place::from_fn(|at, _| {
        if at < prior.free.len() {
            random.sample(StandardNormal)
        } else {
            0.0
        }
    })
}

/// Uniform in the prior's box.
pub fn anywhere(prior: &Prior, random: &mut ChaCha8Rng) -> Place {
    let [low, high] = prior.bounds;
    prior.place(&Offsets::from_fn(|at, _| {
        low[at] + (high[at] - low[at]) * random.random::<f64>()
    }))
}
