//! Which orbits are searched. Every array here is in the order of [`Orbit::NAMES`].

mod metric;
mod spacing;
#[cfg(test)]
mod tests;

use std::array::from_fn;
use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

pub use self::metric::SftTimes;
pub use self::spacing::OrbitSpacing;
use super::Axis;
use crate::astro::Orbit;
use crate::error::{Quantity, SettingError};
use crate::limits::{MAX_TARGETS, ensure};

/// How errors name the start, width and step of each orbital parameter.
pub const ORBIT_FLAGS: [[&str; 3]; 5] = [
    ["orbitasini", "orbitasiniBand", "dorbitasini"],
    ["orbitPeriod", "orbitPeriodBand", "dorbitPeriod"],
    ["orbitTp", "orbitTpBand", "dorbitTp"],
    ["orbitEcc", "orbitEccBand", "dorbitEcc"],
    ["orbitArgp", "orbitArgpBand", "dorbitArgp"],
];
const RADIUS: usize = 0;
const PERIOD: usize = 1;
const PERIAPSIS: usize = 2;
const ECCENTRICITY: usize = 3;
const ARGUMENT: usize = 4;
/// At the worst corner of a cell. The mean is a third of it or less.
const LOSING_MISMATCH: f64 = 5.0;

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

    pub(crate) fn validate(&self) -> Result<(), SettingError> {
        for (axis, flags) in self.axes.into_iter().zip(ORBIT_FLAGS) {
            axis.validate(flags)?;
        }
        let ranges = self.ranges();
        Orbit::from_values(ranges.map(|[low, _]| low)).validate()?;
        fastest(&ranges).validate()?;
        for (time, angle) in std::iter::zip(ranges[PERIAPSIS], ranges[ARGUMENT]) {
            let is_time = (0.0..=i32::MAX.into()).contains(&time);
            ensure(is_time, "orbitTp", "a GPS time up to 2147483647", time)?;
            let expected = "radians between -4π and 4π, unless written as 90deg";
            ensure(angle.abs() <= 2.0 * TAU, "orbitArgp", expected, angle)?;
        }
        let mismatch = self.mismatch;
        ensure(mismatch > 0.0, "mismatch1", "a number above 0", mismatch)
    }

    /// The grid for these SFTs, up to `frequency` in Hz.
    pub(crate) fn grid(
        &self,
        times: SftTimes,
        frequency: f64,
        warnings: &mut Vec<String>,
    ) -> Result<OrbitGrid, SettingError> {
        let spacing = OrbitSpacing::new(self, times, frequency);
        // Each axis gets an equal share of the mismatch. One with a narrow range leaves some to the others.
        let (mut grid, mut share) = (spacing.grid(f64::MAX), self.mismatch);
        while grid.size() <= MAX_TARGETS && spacing.worst_mismatch(&grid) > self.mismatch {
            grid = spacing.grid(2.0 * share.sqrt());
            share *= 0.97;
        }
        Quantity::Orbits.at_most(grid.size(), MAX_TARGETS)?;
        warnings.extend(self.coarse_steps(&grid, &spacing));
        Ok(grid)
    }

    /// A warning if the steps that are given lose most signals in `grid`.
    fn coarse_steps(&self, grid: &OrbitGrid, spacing: &OrbitSpacing) -> Option<String> {
        let given = (0..5).filter(|&at| self.axes[at].step > 0.0 && grid.steps[at] > 0.0);
        let flags = given.map(|at| format!("--{}", ORBIT_FLAGS[at][2]));
        let flags = flags.reduce(|all, next| all + ", " + &next)?;
        let mismatch = spacing.worst_given_mismatch(grid);
        (mismatch > LOSING_MISMATCH).then(|| {
            format!(
                "the orbital steps ({flags}) are too coarse: they leave a mismatch of up to {mismatch:.0}, and most \
                 signals will be missed; leave them out to take steps from the metric"
            )
        })
    }
}

fn fastest(ranges: &[[f64; 2]; 5]) -> Orbit {
    Orbit::from_values(from_fn(|at| ranges[at][usize::from(at != PERIOD)]))
}

impl OrbitGrid {
    /// The number of orbits, however large.
    pub(crate) fn size(&self) -> f64 {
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
