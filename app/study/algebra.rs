//! Vectors and quadratic forms in a few dimensions.

use std::ops::{Add, Mul, Sub};

/// A vector whose squared length falls by more than this in a projection is lost in rounding.
const DEGENERATE: f64 = 1e-14;
/// Jacobi's method converges quadratically.
const SWEEPS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Vector<const N: usize>(pub [f64; N]);

impl<const N: usize> Vector<N> {
    pub const ZERO: Self = Self([0.0; N]);

    pub fn unit(axis: usize) -> Self {
        Self(std::array::from_fn(|at| f64::from(at == axis)))
    }

    pub fn dot(self, other: Self) -> f64 {
        (0..N).map(|at| self.0[at] * other.0[at]).sum()
    }

    pub fn length(self) -> f64 {
        self.dot(self).sqrt()
    }

    pub fn sum(vectors: impl Iterator<Item = Self>) -> Self {
        vectors.fold(Self::ZERO, Add::add)
    }
}

impl<const N: usize> Add for Vector<N> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] + other.0[at]))
    }
}

impl<const N: usize> Sub for Vector<N> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] - other.0[at]))
    }
}

impl<const N: usize> Mul<f64> for Vector<N> {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0.map(|value| value * factor))
    }
}

/// A symmetric matrix that measures lengths, none of them negative.
#[derive(Debug, Clone, Copy)]
pub struct Metric<const N: usize>([Vector<N>; N]);

impl<const N: usize> Metric<N> {
    pub const ZERO: Self = Self([Vector::ZERO; N]);

    /// Adds `weight` times the square of the part along `vector`.
    #[inline]
    pub fn add_square(&mut self, vector: Vector<N>, weight: f64) {
        for (row, value) in self.0.iter_mut().zip(vector.0) {
            *row = *row + vector * (weight * value);
        }
    }

    /// The vector whose plain product with any other is this metric's.
    pub fn lowered(&self, vector: Vector<N>) -> Vector<N> {
        Vector(self.0.map(|row| row.dot(vector)))
    }

    pub fn dot(&self, a: Vector<N>, b: Vector<N>) -> f64 {
        self.lowered(a).dot(b)
    }

    pub fn length(&self, vector: Vector<N>) -> f64 {
        self.dot(vector, vector).max(0.0).sqrt()
    }

    /// What is left of `vector` once the orthonormal `axes` have made up for all they can.
    pub fn apart(&self, vector: Vector<N>, axes: &[Vector<N>]) -> Vector<N> {
        (axes.iter()).fold(vector, |rest, &axis| rest - axis * self.dot(rest, axis))
    }

    /// Gram and Schmidt's axes, in order. A vector that adds no direction is left out.
    pub fn orthonormal(&self, vectors: impl IntoIterator<Item = Vector<N>>) -> Vec<Vector<N>> {
        let mut axes = Vec::new();
        for vector in vectors {
            let rest = self.apart(vector, &axes);
            if self.dot(rest, rest) > DEGENERATE * self.dot(vector, vector).abs() {
                axes.push(rest * self.length(rest).recip());
            }
        }
        axes
    }

    /// The length of each vector apart from those before it. Their product is the volume spanned.
    pub fn heights(&self, vectors: &[Vector<N>]) -> Vec<f64> {
        let before = |count: usize| self.orthonormal(vectors[..count].iter().copied());
        (vectors.iter().enumerate())
            .map(|(at, &vector)| self.length(self.apart(vector, &before(at))))
            .collect()
    }

    /// Turns axes that are orthonormal in another metric until they are orthogonal in this one too.
    pub fn diagonalise(&self, axes: &mut [Vector<N>]) {
        for _ in 0..SWEEPS {
            for second in 1..axes.len() {
                for first in 0..second {
                    let (a, b) = (axes[first], axes[second]);
                    let angle = (2.0 * self.dot(a, b)).atan2(self.dot(a, a) - self.dot(b, b));
                    let (sin, cos) = (0.5 * angle).sin_cos();
                    (axes[first], axes[second]) = (a * cos + b * sin, b * cos - a * sin);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn metric(rows: &[[f64; 3]]) -> Metric<3> {
        let mut metric = Metric::ZERO;
        (rows.iter()).for_each(|&row| metric.add_square(Vector(row), 1.0));
        metric
    }

    #[test]
    fn axes_can_be_orthogonal_in_two_metrics_of_any_scale() {
        let first = metric(&[[1e7, 2.0, 0.0], [0.0, 3.0, 1e-9], [4e7, 0.0, 5e-9]]);
        let second = metric(&[[2e7, 1.0, 1e-9], [1e7, -1.0, 0.0]]);
        let mut axes = first.orthonormal((0..3).map(Vector::unit));
        second.diagonalise(&mut axes);
        for (a, b) in [(0, 1), (0, 2), (1, 2)] {
            assert!((first.length(axes[a]) - 1.0).abs() < 1e-12);
            assert!(first.dot(axes[a], axes[b]).abs() < 1e-12);
            assert!(second.dot(axes[a], axes[b]).abs() < 1e-12);
        }
        assert_eq!(second.orthonormal((0..3).map(Vector::unit)).len(), 2);
    }
}
