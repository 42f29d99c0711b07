//! Which orbits are searched. Every array here is in the order of [`Orbit::NAMES`].

mod metric;

use std::array::from_fn;
use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use self::metric::OrbitMetric;
use super::Axis;
use crate::astro::{Detector, GpsTime, Orbit};
use crate::error::{Quantity, SettingError, ValueError};
use crate::limits::{MAX_SKY_POINTS, ensure};

/// How errors name the start, width and step of each orbital parameter.
pub const ORBIT_FLAGS: [[&str; 3]; 5] = [
    ["orbitasini", "orbitasiniBand", "dorbitasini"],
    ["orbitPeriod", "orbitPeriodBand", "dorbitPeriod"],
    ["orbitTp", "orbitTpBand", "dorbitTp"],
    ["orbitEcc", "orbitEccBand", "dorbitEcc"],
    ["orbitArgp", "orbitArgpBand", "dorbitArgp"],
];
const PERIOD: usize = 1;
const PERIAPSIS: usize = 2;
const ARGUMENT: usize = 4;

/// The orbits that a search asks for.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OrbitSpec {
    /// In the order and units of [`Orbit::values`]. A step of 0 is taken from the metric.
    pub axes: [Axis; 5],
    /// The largest share of a signal's power that those steps may lose together, in the sum over segments.
    pub mismatch: f64,
}

/// Every combination of evenly spaced values of the orbital parameters, in the order of [`Orbit::values`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct OrbitGrid {
    /// The lowest and highest value of the sources that it covers. Its times of periapsis may lie beyond them.
    pub ranges: [[f64; 2]; 5],
    /// The first value on each axis.
    pub origin: [f64; 5],
    /// The spacing. An axis with one value has the width of its range.
    pub steps: [f64; 5],
    /// The values on each axis.
    pub counts: [usize; 5],
}

impl OrbitSpec {
    /// These ranges, with a mismatch of 0.3.
    pub fn new(axes: [Axis; 5]) -> Self {
        let mismatch = 0.3;
        Self { axes, mismatch }
    }

    pub(crate) fn ranges(&self) -> [[f64; 2]; 5] {
        (self.axes).map(|axis| {
            [0.0f64.min(axis.width), 0.0f64.max(axis.width)].map(|end| axis.start + end)
        })
    }

    pub(super) fn validate(&self) -> Result<(), SettingError> {
        for (axis, flags) in self.axes.into_iter().zip(ORBIT_FLAGS) {
            axis.validate(flags)?;
        }
        let ranges = self.ranges();
        let allowed = [
            (0.0..f64::MAX, "a range from 0 up"),
            (f64::MIN_POSITIVE..f64::MAX, "a range above 0"),
            (0.0..i32::MAX.into(), "GPS times from 0 to 2147483647"),
            (0.0..1.0, "a range from 0 to less than 1"),
            (-2.0 * TAU..2.0 * TAU, "radians between -4π and 4π"),
        ];
        for ((ends, (range, expected)), [flag, ..]) in ranges.iter().zip(allowed).zip(ORBIT_FLAGS) {
            (ends.iter()).try_for_each(|&end| ensure(range.contains(&end), flag, expected, end))?;
        }
        if fastest(&ranges).top_speed() > Orbit::MAX_SPEED {
            let (flag, cause) = ("orbitasini", ValueError::FastOrbit(Orbit::MAX_SPEED));
            return Err(SettingError::Unreadable { flag, cause });
        }
        let mismatch = self.mismatch;
        ensure(mismatch > 0.0, "mismatch1", "a number above 0", mismatch)
    }

    /// The grid up to `frequency` in Hz, for `segments` that are each the detectors and starts of its SFTs.
    pub(crate) fn grid(
        &self,
        segments: &[Vec<(Detector, GpsTime)>],
        sft_duration: f64,
        mid_time: GpsTime,
        frequency: f64,
    ) -> Result<OrbitGrid, SettingError> {
        let ranges = self.ranges();
        let is_given = self.axes.map(|axis| axis.step > 0.0);
        let orbits_to_data = ranges[PERIAPSIS].map(|time| (mid_time.as_secs_f64() - time).abs());
        let orbits_to_data = orbits_to_data[0].max(orbits_to_data[1]) / ranges[PERIOD][0];
        // The data fix the orbital phase at their own time. Another period or argument of periapsis keeps that phase
        // with another time of periapsis, so they can take long steps if that axis reaches further.
        let is_coupled = !is_given[PERIAPSIS];
        let lay_out = |longest: [f64; 5]| {
            let mut grid = OrbitGrid {
                ranges,
                origin: [0.0; 5],
                steps: [0.0; 5],
                counts: [1; 5],
            };
            for at in [0, PERIOD, 3, ARGUMENT, PERIAPSIS] {
                let [mut low, high] = ranges[at];
                let mut width = self.axes[at].width.abs();
                if is_given[at] {
                    let step = self.axes[at].step;
                    grid.counts[at] = (width / step + 1.000_001) as usize;
                    (grid.origin[at], grid.steps[at]) = (low, step.min(width));
                    continue;
                }
                if at == PERIAPSIS {
                    let period = ranges[PERIOD][1];
                    width +=
                        orbits_to_data * grid.steps[PERIOD] + period / TAU * grid.steps[ARGUMENT];
                    width = width.min(period);
                    low = (low + high - width) / 2.0;
                }
                // Whole counts keep the grid the same if the metric is rounded differently.
                let count = (width / longest[at]).ceil().max(1.0);
                (grid.counts[at], grid.steps[at]) = (count as usize, width / count);
                grid.origin[at] = low + grid.steps[at] / 2.0;
            }
            grid
        };
        let mut grid = lay_out([f64::INFINITY; 5]);
        let free = |grid: &OrbitGrid| from_fn(|at| if is_given[at] { 0.0 } else { grid.steps[at] });
        if free(&grid) != [0.0; 5] {
            let lever = (!is_coupled).then_some(orbits_to_data);
            let metric = OrbitMetric::new(
                &ranges,
                lever,
                (segments, sft_duration, mid_time),
                frequency,
            );
            // Each axis gets an equal share of the mismatch. One with a narrow range leaves some to the others.
            let mut share = self.mismatch;
            while metric.worst_mismatch(free(&grid)) > self.mismatch
                && grid.size() <= MAX_SKY_POINTS as f64
            {
                grid = lay_out(metric.steps(share));
                share *= 0.97;
            }
        }
        Quantity::Orbits.at_most(grid.size(), MAX_SKY_POINTS as f64)?;
        Ok(grid)
    }
}

fn fastest(ranges: &[[f64; 2]; 5]) -> Orbit {
    Orbit::from_values(from_fn(|at| ranges[at][usize::from(at != PERIOD)]))
}

impl OrbitGrid {
    fn size(&self) -> f64 {
        self.counts.iter().map(|&count| count as f64).product()
    }

    /// The number of orbits.
    pub fn count(&self) -> usize {
        self.counts.iter().product()
    }

    /// The orbit of an index below [`count`](Self::count). The last parameter varies fastest.
    pub fn orbit(&self, mut index: usize) -> Orbit {
        let mut values = self.origin;
        for at in (0..5).rev() {
            values[at] += (index % self.counts[at]) as f64 * self.steps[at];
            index /= self.counts[at];
        }
        Orbit::from_values(values)
    }

    /// The orbit in its ranges with the greatest size, speed and acceleration.
    pub fn fastest(&self) -> Orbit {
        fastest(&self.ranges)
    }
}
