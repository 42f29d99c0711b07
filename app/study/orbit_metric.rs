//! The phase and the metric near one binary. Unlike an isolated source's, they depend on the template.

use std::f64::consts::TAU;
use std::ops::Range;

use nalgebra::{SVector, Vector3};

use crate::engine::list::SftSequence;
use crate::engine::stage::view::SftView;
use crate::signal::{Metric, Offset, OrbitStep, Template};

/// An [`Offset`], and then an [`OrbitStep`].
pub type BinaryStep = SVector<f64, 12>;

pub fn binary_step(offset: Offset, orbit: OrbitStep) -> BinaryStep {
    BinaryStep::from_fn(|at, _| if at < 7 { offset[at] } else { orbit[at - 7] })
}

pub fn parts(step: BinaryStep) -> (Offset, OrbitStep) {
    (
        step.fixed_rows::<7>(0).into(),
        step.fixed_rows::<5>(7).into(),
    )
}

/// The detectors' mean barycentric position. A step on the sky delays a wave at the barycentre by their dot product,
/// so the detectors see the same orbit if its periapsis is as much later.
pub fn mean_position(sequence: &SftSequence) -> Vector3<f64> {
    let positions = sequence
        .sfts
        .iter()
        .map(|own| own.sft.state.motion().position);
    positions.map(Vector3::from).sum::<Vector3<f64>>() / sequence.sfts.len() as f64
}

/// For each SFT, the cycles that a unit of each coordinate adds. An isolated template has none.
pub fn derivatives(sequence: &SftSequence, template: Template) -> Vec<BinaryStep> {
    template.orbit.map_or(Vec::new(), |orbit| {
        let in_orbit = orbit.phase_derivatives(sequence.reference_time, template.spin.frequency());
        let both = |(at, view): (usize, &SftView)| {
            binary_step(
                sequence.derivatives(at, view, template.spin, 0.0),
                in_orbit(view.time),
            )
        };
        sequence
            .views(template)
            .iter()
            .enumerate()
            .map(both)
            .collect()
    })
}

/// Of the sum of 2F over `segments`.
pub fn metric(
    sequence: &SftSequence,
    derivatives: &[BinaryStep],
    segments: &[Range<usize>],
) -> Metric<12> {
    let weight = |at: usize| sequence.sfts[at].weight.powi(2);
    let scale = TAU * TAU / (0..derivatives.len()).map(weight).sum::<f64>();
    let mut metric = Metric::zero();
    for segment in segments {
        let total: f64 = segment.clone().map(weight).sum();
        let shares = (segment.clone()).map(|at| derivatives[at] * (weight(at) / total));
        let mean: BinaryStep = shares.sum();
        (segment.clone())
            .for_each(|at| metric.add_square(derivatives[at] - mean, scale * weight(at)));
    }
    metric
}
