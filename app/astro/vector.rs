//! The little linear algebra that timing needs.

pub type Vector = [f64; 3];

/// A symmetric tensor as xx, xy, xz, yy, yz, zz.
pub type Symmetric = [f64; 6];

/// The row and column of each component of a [`Symmetric`].
pub const COMPONENTS: [(usize, usize); 6] = [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)];

#[inline]
pub fn dot<const N: usize>(a: [f64; N], b: [f64; N]) -> f64 {
    (1..N).fold(a[0] * b[0], |sum, i| sum + a[i] * b[i])
}

pub fn add(a: Vector, b: Vector) -> Vector {
    std::array::from_fn(|i| a[i] + b[i])
}

pub fn subtract(a: Vector, b: Vector) -> Vector {
    std::array::from_fn(|i| a[i] - b[i])
}

/// An anticlockwise rotation about the z axis.
#[derive(Debug, Clone, Copy)]
pub struct Turn {
    sin: f64,
    cos: f64,
}

impl Turn {
    pub fn new(radians: f64) -> Self {
        let (sin, cos) = libm::sincos(radians);
        Self { sin, cos }
    }

    pub fn vector(self, [x, y, z]: Vector) -> Vector {
        [x * self.cos - y * self.sin, x * self.sin + y * self.cos, z]
    }

    pub fn tensor(self, [xx, xy, xz, yy, yz, zz]: Symmetric) -> Symmetric {
        let columns = [[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]].map(|column| self.vector(column));
        let rows = [0, 1, 2].map(|row| self.vector(columns.map(|column| column[row])));
        COMPONENTS.map(|(row, column)| rows[row][column])
    }
}
