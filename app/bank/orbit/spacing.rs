//! Grids of orbits whose steps have a given length by the metric.
//!
//! The data fix the orbital phase at their own time. Another period or argument of periapsis keeps that phase with
//! another time of periapsis. So those two take long steps, and the axis of that time reaches further to make up.

use std::array::from_fn;
use std::f64::consts::TAU;

use super::metric::{OrbitMetric, SftTimes};
use super::{ARGUMENT, ECCENTRICITY, OrbitGrid, OrbitSpec, PERIAPSIS, PERIOD, RADIUS};
use crate::bank::Axis;

pub struct OrbitSpacing {
    axes: [Axis; 5],
    ranges: [[f64; 2]; 5],
    /// The most orbits between a time of periapsis and the middle of the data.
    lever: f64,
    metric: OrbitMetric,
    /// The length by the metric of a unit of each parameter; 0 where the step is given.
    lengths: [f64; 5],
}

impl OrbitSpacing {
    /// For these SFTs, up to `frequency` in Hz.
    pub fn new(spec: &OrbitSpec, times: SftTimes, frequency: f64) -> Self {
        let (axes, ranges) = (spec.axes, spec.ranges());
        let [early, late] = ranges[PERIAPSIS].map(|time| times.middle.as_secs_f64() - time);
        let lever = (if early > -late { early } else { late }) / ranges[PERIOD][0];
        let held = (axes[PERIAPSIS].step > 0.0).then_some(lever);
        let has_band = axes.iter().any(|axis| axis.width != 0.0);
        let metric = match has_band {
            true => OrbitMetric::new(&ranges, held, times, frequency),
            false => OrbitMetric::default(),
        };
        Self {
            axes,
            ranges,
            lever: lever.abs(),
            lengths: from_fn(|at| {
                if axes[at].step > 0.0 {
                    0.0
                } else {
                    metric.length(at)
                }
            }),
            metric,
        }
    }

    /// The grid with no step longer than `length` by the metric, but for those that are given.
    pub fn grid(&self, length: f64) -> OrbitGrid {
        let mut grid = OrbitGrid {
            ranges: self.ranges,
            origin: [0.0; 5],
            steps: [0.0; 5],
            counts: [1; 5],
        };
        for at in [RADIUS, PERIOD, ECCENTRICITY, ARGUMENT, PERIAPSIS] {
            let ([mut low, high], step) = (self.ranges[at], self.axes[at].step);
            let mut width = self.axes[at].width.abs();
            if step > 0.0 {
                grid.counts[at] = (width / step + 1.000_001) as usize;
                (grid.origin[at], grid.steps[at]) = (low, step.min(width));
                continue;
            }
            if at == PERIAPSIS {
                let period = self.ranges[PERIOD][1];
                width += self.lever * grid.steps[PERIOD] + period / TAU * grid.steps[ARGUMENT];
                width = width.min(period);
                low = (low + high - width) / 2.0;
            }
            // Whole counts keep the grid the same if the metric is rounded differently.
            let count = (width * self.lengths[at] / length).ceil().max(1.0);
            (grid.counts[at], grid.steps[at]) = (count as usize, width / count);
            grid.origin[at] = low + grid.steps[at] / 2.0;
        }
        grid
    }

    /// That of the steps that are not given, at the worst corner of a cell.
    pub fn worst_mismatch(&self, grid: &OrbitGrid) -> f64 {
        let side = |at: usize| grid.steps[at] * f64::from(self.axes[at].step == 0.0);
        self.metric.worst_mismatch(from_fn(side))
    }

    /// The same for the steps that are given.
    pub fn worst_given_mismatch(&self, grid: &OrbitGrid) -> f64 {
        let side = |at: usize| grid.steps[at] * f64::from(self.axes[at].step > 0.0);
        self.metric.worst_mismatch(from_fn(side))
    }

    /// The mean over a cell, for the steps that are not given.
    pub fn mean_mismatch(&self, grid: &OrbitGrid) -> f64 {
        (0..5)
            .map(|at| (grid.steps[at] * self.lengths[at]).powi(2) / 12.0)
            .sum()
    }
}
