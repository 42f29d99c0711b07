//! h0, cos ι and ψ from a wave's amplitudes in the antenna patterns.
//!
//! The two circular polarisations have the amplitudes h0 (1 ± cos ι)² / 2, and phases 4ψ apart. Near
//! cos ι = ±1 the weaker one is all noise, and its best fit puts the source far too much on edge. So the
//! estimates are means over the posterior. A prior that is flat in h0, cos ι and the angles is also flat
//! in each polarisation's phase and the root of its amplitude, where the Metropolis sampler takes its steps.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use nalgebra::Vector4;
use num_complex::Complex64;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::types::Measured;
use crate::signal::Metric;

/// For amplitudes whose 2F is under `NOISE`, where the posterior is wide and the chain mixes quickly, and for others.
const STEPS: [usize; 2] = [1024, 8192];
const NOISE: f64 = 40.0;
/// The longest step, in standard errors.
const STRIDE: f64 = 2.0;

/// For each circular polarisation, the root of its amplitude and its phase.
type State = [[f64; 2]; 2];

/// `amplitudes` and each of their independent `errors` are real and imaginary parts, in a and then in b.
pub fn orientation(
    amplitudes: Vector4<f64>,
    errors: impl Iterator<Item = Vector4<f64>>,
) -> [Measured; 3] {
    let mut covariance = Metric::zero();
    errors.for_each(|error| covariance.add_square(circular(error), 1.0));
    let (seen, axes) = (
        circular(amplitudes),
        covariance.orthonormal(&[0, 1, 2, 3].map(|at| Vector4::ith(at, 1.0))),
    );
    let misfit = |state: State| -> f64 {
        let [right, left] = state.map(|[root, phase]| Complex64::from_polar(root * root, phase));
        let miss = Vector4::from([right.re, right.im, left.re, left.im]) - seen;
        axes.iter().map(|axis| 0.5 * axis.dot(&miss).powi(2)).sum()
    };
    let parts = [0, 2].map(|at| Complex64::new(seen[at], seen[at + 1]).to_polar());
    let strides = [0, 1].map(|helicity| {
        let (size, error) = (
            parts[helicity].0,
            STRIDE * covariance.length(Vector4::ith(2 * helicity, 1.0)),
        );
        [(size + error).sqrt() - size.sqrt(), (error / size).min(PI)]
    });
    let mut state = parts.map(|(size, phase)| [size.sqrt(), phase]);
    let (best, mut own_misfit) = (parameters(state), 0.0);
    let (mut random, mut moments) = (ChaCha8Rng::seed_from_u64(0), [[0.0; 2]; 3]);
    let steps = STEPS[usize::from(2.0 * misfit(State::default()) > NOISE)];
    for step in 0..steps {
        let (helicity, mut next) = (step % 2, state);
        for (value, stride) in next[helicity].iter_mut().zip(strides[helicity]) {
            *value += stride * random.random_range(-1.0..1.0);
        }
        next[helicity][0] = next[helicity][0].abs();
        let next_misfit = misfit(next);
        if random.random::<f64>() < (own_misfit - next_misfit).exp() {
            (state, own_misfit) = (next, next_misfit);
        }
        let [h0, cosi, psi] = parameters(state);
        let misses = [h0 - best[0], cosi - best[1], within_period(psi - best[2])];
        for ([sum, squares], miss) in moments.iter_mut().zip(misses) {
            (*sum, *squares) = (*sum + miss, *squares + miss * miss);
        }
    }
    let mut means = [0, 1, 2].map(|at| {
        let [mean, square] = moments[at].map(|sum| sum / steps as f64);
        Measured {
            value: best[at] + mean,
            error: (square - mean * mean).max(0.0).sqrt(),
        }
    });
    means[2].value = within_period(means[2].value);
    means
}

/// a + ib and a − ib.
fn circular(parts: Vector4<f64>) -> Vector4<f64> {
    let [a_re, a_im, b_re, b_im] = parts.into();
    Vector4::from([a_re - b_im, a_im + b_re, a_re + b_im, a_im - b_re])
}

fn parameters([[plus, right], [minus, left]]: State) -> [f64; 3] {
    [
        (plus + minus).powi(2) / 2.0,
        (plus - minus) / (plus + minus).max(f64::MIN_POSITIVE),
        (right - left) / 4.0,
    ]
}

fn within_period(psi: f64) -> f64 {
    (psi + FRAC_PI_4).rem_euclid(FRAC_PI_2) - FRAC_PI_4
}

#[cfg(test)]
mod tests {
    use rand_distr::StandardNormal;

    use super::*;

    #[test]
    fn errors_cover_the_truth_at_any_inclination() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let errors = || (0..4).map(|axis| Vector4::ith(axis, [0.04, 0.05][axis / 2]));
        // Where the weaker polarisation sinks into the noise, the errors may be too large.
        for (cosi, least) in [
            (0.0, 0.7),
            (-0.2, 0.7),
            (-0.5, 0.3),
            (0.9, 0.3),
            (1.0, 0.3f64),
        ] {
            let (plus, (sin, cos)) = (0.5 * (1.0 + cosi * cosi), 0.6f64.sin_cos());
            let truth = Vector4::from([plus * cos, cosi * sin, plus * sin, -cosi * cos]);
            let mut squares = [0.0; 3];
            for _ in 0..100 {
                let noise = errors().map(|error| error * random.sample::<f64, _>(StandardNormal));
                let found = orientation(truth + noise.sum::<Vector4<f64>>(), errors());
                let misses = [
                    1.0 - found[0].value,
                    cosi - found[1].value,
                    within_period(0.3 - found[2].value),
                ];
                for at in 0..3 {
                    squares[at] += (misses[at] / found[at].error).powi(2) / 100.0;
                }
            }
            // A truth at the very end of its range lies further out than others.
            let most = if cosi == 1.0 { 2.5 } else { 1.5 };
            assert!(
                squares
                    .iter()
                    .all(|square| (least..most).contains(&square.sqrt())),
                "{cosi} {squares:?}"
            );
        }
    }
}
