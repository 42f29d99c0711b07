//! The Dirichlet kernel as polynomials, for rows with many bins between two SFT bins.

use std::f64::consts::PI;

/// The most SFT bins per bin of a row at which a workgroup of `demodulate_runs` can hold its polynomials.
pub const WIDEST_BIN: f64 = 0.1;

/// The weight of a tap for a signal `offset` above an SFT bin, which is tap `terms` − 1.
fn weight(terms: usize, tap: usize, offset: f64) -> f64 {
    (PI * offset).sin() / (PI * (offset + terms as f64 - 1.0 - tap as f64))
}

/// Each tap's weight as a polynomial of 2 offset − 1, through Chebyshev's nodes, from the lowest power up.
/// The kernel then errs by under 10⁻⁵ of its peak with 8 coefficients, and by single precision's rounding with 10.
pub fn tap_polynomials<const COEFFICIENTS: usize>(terms: usize) -> Vec<[f32; COEFFICIENTS]> {
    let node = |index: usize| (PI * (index as f64 + 0.5) / COEFFICIENTS as f64).cos();
    let polynomial = |tap| {
        let mut sum = [0.0; COEFFICIENTS];
        for own in 0..COEFFICIENTS {
            // Lagrange's polynomial of this node.
            let mut term = [0.0; COEFFICIENTS];
            term[0] = weight(terms, tap, (node(own) + 1.0) / 2.0);
            for other in (0..COEFFICIENTS).filter(|&other| other != own) {
                term = std::array::from_fn(|power| {
                    let raised = power.checked_sub(1).map_or(0.0, |lower| term[lower]);
                    (raised - node(other) * term[power]) / (node(own) - node(other))
                });
            }
            sum = std::array::from_fn(|power| sum[power] + term[power]);
        }
        sum.map(|coefficient| coefficient as f32)
    };
    (0..2 * terms).map(polynomial).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_polynomials_follow_the_kernel() {
        for terms in [1, 8, 64] {
            for step in 1..200 {
                let offset = f64::from(step) / 200.0;
                let error = |(tap, polynomial): (usize, [f32; 8])| {
                    let horner = |sum, &own| sum * (2.0 * offset - 1.0) + f64::from(own);
                    (polynomial.iter().rev().fold(0.0, horner) - weight(terms, tap, offset)).powi(2)
                };
                let errors = tap_polynomials(terms).into_iter().enumerate().map(error);
                assert!(
                    errors.sum::<f64>().sqrt() < 1e-5,
                    "{terms} terms at {offset}"
                );
            }
        }
    }
}
