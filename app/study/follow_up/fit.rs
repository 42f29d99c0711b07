//! A source's amplitudes, and the errors of all its parameters from the Fisher matrix.

use std::f64::consts::TAU;

use rustfft::num_complex::Complex64;

use super::orientation::orientation;
use super::surface::Surface;
use super::types::{Measured, Parameters};
use crate::astro::{SkyPosition, Spin};
use crate::study::algebra::{Metric, Vector};
use crate::study::baseband::{Atom, Sums};
use crate::study::metric::{Offset, tangents};

/// An [`Offset`], then the real and imaginary parts of the wave's amplitudes in a and b.
type Change = Vector<11>;

pub struct Fit {
    /// The amplitudes in a and b, in the units of the atoms.
    amplitudes: [Complex64; 2],
    /// Independent changes of one standard error each.
    errors: Vec<Change>,
}

impl Fit {
    /// At the surface's own template.
    pub fn new(surface: &Surface) -> Self {
        let Sums {
            amplitudes: [fa, fb],
            products: [aa, bb, ab],
        } = Sums::of(&surface.atoms);
        let determinant = (aa * bb - ab * ab).max(f64::MIN_POSITIVE);
        let amplitudes = [fa * bb - fb * ab, fb * aa - fa * ab].map(|sum| sum / determinant);
        // A phase that all atoms share would move the amplitudes along a circle, and not a line.
        let weights = (surface.atoms.iter()).map(
            |Atom {
                 antenna: [a, b], ..
             }| f64::from(a * a + b * b) / (aa + bb),
        );
        let means: [f64; 7] = (surface.cycles.each_ref()).map(|cycles| {
            cycles
                .iter()
                .zip(weights.clone())
                .map(|(cycles, weight)| cycles * weight)
                .sum()
        });
        let mut fisher = Metric::ZERO;
        for (at, atom) in surface.atoms.iter().enumerate() {
            let [a, b] = atom.antenna.map(f64::from);
            let turning = (amplitudes[0] * a + amplitudes[1] * b) * Complex64::I * TAU;
            for (part, by_amplitude) in [
                (turning.re, [a, 0.0, b, 0.0]),
                (turning.im, [0.0, a, 0.0, b]),
            ] {
                let derivative = std::array::from_fn(|axis| match axis {
                    0..7 => part * (surface.cycles[axis][at] - means[axis]),
                    _ => by_amplitude[axis - 7],
                });
                fisher.add_square(Vector(derivative), 2.0);
            }
        }
        let chart = &surface.chart;
        let steps = chart.spin_steps().chain(chart.sky_steps(chart.sky));
        let widened =
            |step: Offset| std::array::from_fn(|at| step.0.get(at).copied().unwrap_or(0.0));
        let changes = (7..11)
            .map(Change::unit)
            .chain(steps.map(widened).map(Vector));
        Self {
            amplitudes,
            errors: fisher.orthonormal(changes),
        }
    }

    /// The standard errors of a template at `sky` and `frequency`, with spins `seconds` after the epoch.
    pub fn errors(&self, sky: SkyPosition, frequency: f64, seconds: f64) -> Parameters {
        let spread = |part: &dyn Fn(Offset) -> f64| {
            let offset = |change: &Change| Vector(std::array::from_fn(|at| change.0[at]));
            let squares = self
                .errors
                .iter()
                .map(|change| part(offset(change)).powi(2));
            squares.sum::<f64>().sqrt()
        };
        let spins = [0, 1, 2, 3].map(|order| {
            spread(&|offset| offset.added_to(Spin::default()).moved(seconds).0[order])
        });
        let [east, north] =
            tangents(sky).map(|to| spread(&|offset| offset.sky().dot(to) / frequency));
        let angles = SkyPosition {
            alpha: east / sky.delta.cos(),
            delta: north,
        };
        Parameters::new(angles, Spin(spins))
    }

    /// h0, cos ι and ψ, where an amplitude of 1 in the atoms is a strain of `unit`.
    pub fn orientation(&self, unit: f64) -> [Measured; 3] {
        let [a, b] = self.amplitudes;
        let in_amplitudes = |change: &Change| Vector(std::array::from_fn(|at| change.0[7 + at]));
        let errors = self.errors.iter().map(in_amplitudes);
        let [h0, cosi, psi] = orientation(Vector([a.re, a.im, b.re, b.im]), errors);
        let (value, error) = (h0.value * unit, h0.error * unit);
        [Measured { value, error }, cosi, psi]
    }
}
