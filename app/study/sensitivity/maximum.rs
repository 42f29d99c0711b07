//! What a signal gains from having many templates, any of which noise may lift over the threshold.
//!
//! Their sums of 2F are taken as correlated normal variables, whose largest has a mean that Clark's
//! recursion gives (Clark 1961, Operations Research 9, 145). No noise is drawn, so injections can be checked by it.

use std::f64::consts::{SQRT_2, TAU};

use crate::signal::{Offset, OrbitStep, SegmentMetrics, unit_offset};

/// The best templates that are weighed.
pub const MOST_TEMPLATES: usize = 256;
/// Rounds in the search for the power at which the largest sum meets the threshold.
const ROUNDS: usize = 4;

/// A template near a noise-free signal.
pub struct NearbyTemplate {
    /// Its sum of 2F.
    pub power: f64,
    /// From the signal to its coarse point.
    pub offset: Offset,
    /// From the signal to its orbit, along orthonormal axes.
    pub orbit: OrbitStep,
    /// In each segment, the root of its 2F, and the Hz by which it reads above `offset`.
    pub terms: Vec<[f32; 2]>,
}

/// The moments of the templates' sums, at a signal that gives the best of them a power of 1.
struct Moments {
    means: Vec<f64>,
    /// Row after row of a lower triangle: the part of the noise alone, and that which grows with the power.
    covariances: Vec<Vec<[f64; 2]>>,
}

/// The factor by which a lone template needs more power than `templates`, best first, to lie `excess`
/// above the mean of noise.
pub fn gain(templates: &[NearbyTemplate], metrics: &SegmentMetrics, excess: f64) -> f64 {
    if excess <= 0.0 || !templates.first().is_some_and(|best| best.power > 0.0) {
        return 1.0;
    }
    let moments = Moments::new(templates, metrics);
    (0..ROUNDS).fold(1.0, |gain, _| {
        gain * moments.mean_of_largest(excess / gain) / excess
    })
}

impl Moments {
    fn new(templates: &[NearbyTemplate], metrics: &SegmentMetrics) -> Self {
        let (best, per_hertz) = (templates[0].power, metrics.metric.length(unit_offset(0)));
        let places = |template: &NearbyTemplate| -> Vec<f32> {
            let own = template.terms.iter().zip(&metrics.slopes);
            own.map(|([_, hertz], slope)| {
                (slope.dot(&template.offset) + f64::from(*hertz)) * per_hertz
            })
            .map(|place| place as f32)
            .collect()
        };
        let places = Vec::from_iter(templates.iter().map(places));
        let covariance = |a: usize, b: usize| {
            let apart = metrics
                .residual
                .length(templates[a].offset - templates[b].offset);
            let apart = apart.hypot((templates[a].orbit - templates[b].orbit).norm());
            let (at_best, mut sums) = ((-0.5 * apart * apart).exp(), [0.0; 2]);
            let terms = templates[a].terms.iter().zip(&templates[b].terms);
            for ((own, other), (here, there)) in terms.zip(places[a].iter().zip(&places[b])) {
                let overlap = (-0.5 * (here - there).powi(2)).max(-20.0).exp();
                sums[0] += overlap * overlap;
                sums[1] += overlap * own[0] * other[0];
            }
            let [noise, mixed] = sums.map(f64::from);
            [
                8.0 * at_best * at_best * noise,
                4.0 * at_best * mixed / best,
            ]
        };
        Self {
            means: templates
                .iter()
                .map(|template| template.power / best)
                .collect(),
            covariances: (0..templates.len())
                .map(|a| (0..=a).map(|b| covariance(a, b)).collect())
                .collect(),
        }
    }

    /// Above the mean of noise, when the best template has this `power`.
    fn mean_of_largest(&self, power: f64) -> f64 {
        let covariance = |a: usize, b: usize| {
            let [noise, mixed] = self.covariances[a][b];
            noise + power * mixed
        };
        let count = self.means.len();
        let (mut mean, mut variance) = (power * self.means[0], covariance(0, 0));
        let mut with_largest = Vec::from_iter((0..count).map(|a| covariance(a, 0)));
        for next in 1..count {
            let (own, lead) = (covariance(next, next), mean - power * self.means[next]);
            let spread = (variance + own - 2.0 * with_largest[next])
                .max(1e-12)
                .sqrt();
            let overtakes = 0.5 * libm::erfc(lead / (spread * SQRT_2));
            let density = spread * (-0.5 * (lead / spread).powi(2)).exp() / TAU.sqrt();
            let rise = density - lead * overtakes;
            variance += (own + lead * lead - variance) * overtakes - lead * density - rise * rise;
            mean += rise;
            for (later, shared) in with_largest.iter_mut().enumerate().skip(next + 1) {
                *shared += (covariance(later, next) - *shared) * overtakes;
            }
        }
        mean
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn largest(means: &[f64], correlation: f64) -> f64 {
        let row = |a: usize| (0..=a).map(move |b| [if a == b { 1.0 } else { correlation }, 0.0]);
        let moments = Moments {
            means: means.to_vec(),
            covariances: (0..means.len()).map(|a| row(a).collect()).collect(),
        };
        moments.mean_of_largest(1.0)
    }

    #[test]
    fn the_largest_of_normal_variables_has_its_known_mean() {
        // The expected largest of 2, 10 and 100 independent ones, from tables of order statistics.
        for (count, known) in [(2, 0.5642), (10, 1.5388), (100, 2.5076)] {
            for correlation in [0.0, 0.75f64] {
                let ratio =
                    largest(&vec![0.0; count], correlation) / (known * (1.0 - correlation).sqrt());
                assert!((ratio - 1.0).abs() < 0.02, "{count} {correlation} {ratio}");
            }
        }
        assert!(largest(&[0.0; 10], 1.0) < 1e-5);
        assert!((largest(&[9.0, 0.0, 1.0], 0.0) - 9.0).abs() < 1e-6);
    }
}
