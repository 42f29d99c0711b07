//! The templates around a pulsar's wave, as a search of one segment.

use std::f64::consts::TAU;

use crate::Result;
use crate::astro::GpsTime;
use crate::bank::{Axis, GridSpec, OrbitSpec, Refinement, Sky};
use crate::engine::list::SftSequence;
use crate::error::TimingError;
use crate::plan::{Coherent, DataSpec, SearchSpec, Segments};
use crate::signal::{Template, unit_offset};

const MOST_TEMPLATES: f64 = 1e12;
/// Places in a cell of the grid at which its loss is sampled. A prime keeps them out of step with the orientations.
const CELL_SAMPLES: usize = 61;

/// The grid has the wave's own `template` in its middle. Its steps lose 9% of the power on average in even data.
pub fn search_around(
    (template, reference_time): (Template, GpsTime),
    widths: [f64; 2],
    duration: f64,
    data: &DataSpec,
) -> Result<SearchSpec> {
    let steps = [0.5 / duration, 2.0 / (duration * duration)];
    let sides = [0, 1].map(|order| (0.5 * widths[order] / steps[order]).ceil());
    let templates = (2.0 * sides[0] + 1.0) * (2.0 * sides[1] + 1.0);
    if templates > MOST_TEMPLATES {
        return Err(TimingError::WideBand(templates, MOST_TEMPLATES).into());
    }
    let [frequency, f1dot] = [0, 1].map(|order| {
        let reach = sides[order] * steps[order];
        Axis::new(template.spin.0[order] - reach, 2.0 * reach, steps[order])
    });
    let mut grid = GridSpec::new(Sky::Points(vec![template.sky]), frequency);
    let [.., f2dot, f3dot] = template.spin.0.map(Axis::fixed);
    grid.spin_downs = [f1dot, f2dot, f3dot];
    grid.refinement = [Refinement::Points(1); 2];
    grid.orbit = (template.orbit).map(|orbit| OrbitSpec::new(orbit.values().map(Axis::fixed)));
    grid.reference_time = Some(reference_time);
    let mut spec = SearchSpec::new(Segments::ALL, grid);
    (spec.data, spec.ranking.length) = (data.clone(), 1);
    if templates > 1.0 {
        spec.coherent = Coherent::RESAMPLING;
    }
    Ok(spec)
}

/// The shares of their power that waves all over a cell of `grid` keep at its template.
pub fn kept_power(grid: &GridSpec, sequence: &SftSequence) -> Vec<f64> {
    let metric = sequence.metrics(sequence.segments.clone()).metric;
    let kept = |sample: usize| {
        // Multiples of an irrational number spread evenly.
        let places = [
            (sample as f64 + 0.5) / CELL_SAMPLES as f64,
            (sample as f64 * TAU).fract(),
        ];
        let along = |order: usize, axis: Axis| {
            unit_offset(order) * (axis.step.min(axis.width) * (places[order] - 0.5))
        };
        let offset = along(0, grid.frequency) + along(1, grid.spin_downs[0]);
        (1.0 - metric.dot(offset, offset)).max(0.01)
    };
    (0..CELL_SAMPLES).map(kept).collect()
}
