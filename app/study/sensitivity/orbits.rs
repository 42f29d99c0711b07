//! The orbits of a search's grid that suit a source best.

use std::ops::Range;

use crate::astro::Orbit;
use crate::bank::OrbitGrid;
use crate::engine::list::SftSequence;
use crate::signal::{Offset, OrbitStep, Template};
use crate::sort::SharedSort;
use crate::study::orbit_metric::{self, binary_step, parts};

/// So many values of each parameter are compared. Any time of periapsis may make up for the others.
const VALUES: [usize; 5] = [5, 5, usize::MAX, 5, 5];

pub struct NearOrbit {
    pub orbit: Orbit,
    /// The step that best makes up for it.
    pub spin: Offset,
    /// What is left, along orthonormal axes.
    pub place: OrbitStep,
}

/// Gives up to `count`, nearest first, for a sky point that delays the wave by some seconds.
/// `spins` are the steps in spin that the search can take.
pub fn nearest_orbits(
    grid: &OrbitGrid,
    sequence: &SftSequence,
    source: Template,
    spins: &[Offset],
    count: usize,
) -> impl Fn(f64) -> Vec<NearOrbit> + use<> {
    let own = source.orbit.expect("a search with orbits gets binaries");
    let derivatives = orbit_metric::derivatives(sequence, source);
    let metric = orbit_metric::metric(sequence, &derivatives, &sequence.segments);
    let mut steps = Vec::from_iter(spins.iter().map(|&it| binary_step(it, OrbitStep::zeros())));
    let spins = metric.orthonormal(&steps);
    steps.extend((0..5).map(|at| binary_step(Offset::zeros(), OrbitStep::ith(at, 1.0))));
    let axes = metric.orthonormal(&steps).split_off(spins.len());
    let duals = Vec::from_iter(axes.iter().map(|axis| parts(metric.0 * axis).1));

    let near = |at: usize| -> Range<usize> {
        let width = VALUES[at].min(grid.counts[at]);
        let place = (own.values()[at] - grid.origin[at]) / grid.steps[at];
        let first = ((place + 1.0 - 0.5 * width as f64) as usize).min(grid.counts[at] - width);
        first..first + width
    };
    let indices: Vec<usize> = (0..5).fold(vec![0], |outer, at| {
        let within = |outer: usize| near(at).map(move |index| outer * grid.counts[at] + index);
        outer.into_iter().flat_map(within).collect()
    });
    let (epoch, grid) = (sequence.reference_time, *grid);
    move |delay| {
        let periapsis = own.periapsis.after(delay);
        let step_to = |index: usize| Orbit { periapsis, ..own }.step_to(epoch, &grid.orbit(index));
        let place =
            |step| OrbitStep::from_fn(|at, _| duals.get(at).map_or(0.0, |it| it.dot(&step)));
        let mut distances =
            Vec::from_iter((indices.iter()).map(|&index| (index, place(step_to(index)).norm())));
        distances.shared_sort_by(|a, b| a.1.total_cmp(&b.1));
        let nearest = distances.iter().take(count).map(|&(index, _)| NearOrbit {
            orbit: grid.orbit(index),
            spin: parts(metric.orthogonal(binary_step(Offset::zeros(), step_to(index)), &spins)).0,
            place: place(step_to(index)),
        });
        nearest.collect()
    }
}
