//! The templates of ComputeFstatistic_v2, and the order of its rows.

use std::array::from_fn;
use std::f64::consts::TAU;

use super::{FstatRequest, Templates};
use crate::Result;
use crate::astro::{GpsTime, Spin};
use crate::bank::{
    Axis, Grid, GridSpec, ORBIT_FLAGS, OrbitGrid, OrbitSpec, Refinement, Sky, SpinBox,
};
use crate::error::{Quantity, SettingError};
use crate::formats::rounded;
use crate::limits::{
    MAX_CANDIDATES, MAX_COARSE_POINTS, MAX_ROW_LENGTH, MAX_SKY_POINTS, MAX_TEMPLATES,
};
use crate::plan::{Method, Outline};
use crate::signal::Template;

/// The engines' axes, slowest first: sky, asini, period, tp, ecc, argp, f1dot, f2dot, f3dot, frequency.
const AXES: usize = 10;
/// The same axes in the order of the rows, which depends on the method.
const DEMODULATED: [usize; AXES] = [0, 8, 7, 6, 9, 1, 2, 3, 5, 4];
const RESAMPLED: [usize; AXES] = [0, 8, 7, 6, 1, 2, 3, 5, 4, 9];
/// The steps of a longer axis are not added up to find its end.
const MOST_ADDED_STEPS: f64 = 1e7;

pub struct Layout {
    /// Laid out at the reference time. For a list, it has one sky point for each of its templates.
    pub grid: Grid,
    listed: Vec<Template>,
    counts: [u64; AXES],
    /// The rows from one value of each axis to the next.
    strides: [u64; AXES],
}

impl Layout {
    /// Also gives `outline` this grid, and the band that holds it.
    pub fn new(
        request: &FstatRequest,
        listed: Vec<(Template, Option<GpsTime>)>,
        outline: &mut Outline,
    ) -> Result<Self> {
        let (start, end) = (outline.timeline.start, outline.timeline.end);
        let stated = listed.first().and_then(|&(_, time)| time);
        let time = request.reference_time.or(stated).unwrap_or(start);
        let moved =
            |(own, stated): (Template, Option<_>)| own.moved(time.since(stated.unwrap_or(time)));
        let listed = Vec::from_iter(listed.into_iter().map(moved));
        let ranges = match &request.templates {
            Templates::Grid(_, axes) => *axes,
            _ => {
                let SpinBox { corner, widths } = SpinBox::around(listed.iter().map(|own| own.spin));
                from_fn(|order| Axis::new(corner[order], widths[order], f64::MAX))
            }
        };
        let axes: [Axis; 4] = from_fn(|order| {
            let Axis {
                start: one,
                width,
                step,
            } = ranges[order];
            let usual = 0.5 / end.since(start).powi(order as i32 + 1);
            let step = if step == 0.0 { usual } else { step };
            Axis::new(one + width.min(0.0), width.abs(), step)
        });
        let [frequency, spin_downs @ ..] = axes;
        let whole = GridSpec {
            spin_downs,
            refinement: [Refinement::Points(1); 2],
            orbit: request.orbits,
            reference_time: Some(time),
            ..GridSpec::new(Sky::Points(vec![Default::default()]), frequency)
        };
        whole.validate()?;

        let mut sky = std::mem::take(&mut outline.plan.grid.sky);
        (sky.iter_mut()).for_each(|own| own.alpha = own.alpha.rem_euclid(TAU));
        let orbits = request.orbits.as_ref().map(orbit_grid).transpose()?;
        let (corner, widths) = (axes.map(|axis| axis.start), axes.map(|axis| axis.width));
        let spins = (SpinBox { corner, widths }, time);
        match orbits {
            Some(orbits) => outline.keep_band_of(spins, [orbits.fastest()])?,
            None => outline.keep_band_of(spins, listed.iter().filter_map(|own| own.orbit))?,
        }
        let method = request.coherent.method;
        let (steps, counts) = match listed.is_empty() {
            true => spin_grid(axes, method, 0.5 / end.since(start))?,
            false => ([1.0; 4], [1; 4]),
        };
        let targets = sky.len() as f64 * orbits.map_or(1.0, |own| own.count() as f64);
        Quantity::Templates.at_most(targets, MAX_SKY_POINTS as f64)?;
        let templates = counts.iter().fold(targets, |all, &own| all * own as f64);
        Quantity::Templates.at_most(templates, MAX_TEMPLATES)?;
        let kept = request.selection.length(templates as u64).unwrap_or(0);
        Quantity::KeptRows.at_most(kept as f64, MAX_CANDIDATES as f64)?;
        outline.plan.grid = Grid {
            sky,
            orbits,
            steps,
            counts,
            fine_frequencies: counts[0],
            mid_time: time,
            reference_time: time,
            origin: Spin(corner),
            extra_bins: 0,
            refinement: [1; 2],
        };
        Ok(Self::in_order(outline.plan.grid.clone(), listed, method))
    }

    fn in_order(grid: Grid, listed: Vec<Template>, method: Method) -> Self {
        let [frequencies, f1, f2, f3] = grid.counts;
        let [a, b, c, d, e] = grid.orbits.map_or([1; 5], |own| own.counts);
        let counts = [grid.sky.len(), a, b, c, d, e, f1, f2, f3, frequencies].map(|own| own as u64);
        let order = match method {
            Method::Demod => DEMODULATED,
            Method::Resamp => RESAMPLED,
        };
        let (mut strides, mut rows) = ([0; AXES], 1);
        for axis in order.into_iter().rev() {
            (strides[axis], rows) = (rows, rows * counts[axis]);
        }
        Self {
            grid,
            listed,
            counts,
            strides,
        }
    }

    pub fn has_many_orbits(&self) -> bool {
        let differs = |own: &Template| own.orbit != self.listed[0].orbit;
        (self.grid.orbits).map_or_else(|| self.listed.iter().any(differs), |own| own.count() > 1)
    }

    pub fn row_of(&self, target: usize, coarse: usize, bin: usize) -> u64 {
        let mut point = target as u64 * self.grid.coarse_count() as u64 + coarse as u64;
        let mut row = bin as u64 * self.strides[AXES - 1];
        for axis in (0..AXES - 1).rev().filter(|&axis| self.counts[axis] > 1) {
            row += point % self.counts[axis] * self.strides[axis];
            point /= self.counts[axis];
        }
        row
    }

    /// No row before this number belongs to a coarse point from the given one on, in the engines' order.
    pub fn rows_before(&self, (target, coarse): (usize, usize)) -> u64 {
        let at_sky_point = (target / self.grid.orbit_count()) as u64 * self.strides[0];
        // With another axis than these two, the orders differ within a sky point.
        match self.strides[0] == self.counts[6] * self.counts[9] {
            true => at_sky_point + coarse as u64 * self.counts[9],
            false => at_sky_point,
        }
    }

    pub fn template(&self, row: u64) -> Template {
        let index = |axes: std::ops::Range<usize>| {
            let axes = axes.filter(|&axis| self.counts[axis] > 1);
            axes.fold(0, |outer, axis| {
                outer * self.counts[axis] + row / self.strides[axis] % self.counts[axis]
            }) as usize
        };
        let (sky, orbit) = self.grid.target(index(0..6));
        match self.listed.get(index(0..1)) {
            Some(own) => own.with_orbit(orbit.or(own.orbit)),
            None => Template::new(sky, self.grid.template_spin(index(6..9), 0, index(9..10)))
                .with_orbit(orbit),
        }
    }
}

/// The steps and counts. LALSuite adds one step after another, and its rounding decides where an axis ends.
fn spin_grid(axes: [Axis; 4], method: Method, usual_step: f64) -> Result<([f64; 4], [usize; 4])> {
    let mut steps = axes.map(|axis| axis.step);
    let mut counts = axes.map(|Axis { start, width, step }| {
        let quotient = (width / step).floor();
        let values = std::iter::successors(Some(start), |value| Some(value + step));
        match quotient < MOST_ADDED_STEPS && start + step > start {
            true => values.take_while(|&value| value <= start + width).count() as f64,
            false => quotient + 1.0,
        }
    });
    let Axis { start, width, step } = axes[0];
    match method {
        _ if start + width < start + step => (steps[0], counts[0]) = (usual_step, 1.0),
        Method::Resamp => counts[0] = (((start + width) - start) / step).floor() + 1.0,
        // Every one of those sums is rounded in the same way.
        Method::Demod => steps[0] = (start + step) - start,
    }
    let band = rounded(0.9 * MAX_ROW_LENGTH as f64 * step, 2);
    Quantity::RowBins { band }.at_most(counts[0], MAX_ROW_LENGTH as f64)?;
    Quantity::CoarsePoints.at_most(counts[1..].iter().product(), MAX_COARSE_POINTS as f64)?;
    Ok((steps, counts.map(|count| count as usize)))
}

fn orbit_grid(spec: &OrbitSpec) -> Result<OrbitGrid> {
    let mut counts = [1.0; 5];
    for (at, Axis { width, step, .. }) in spec.axes.into_iter().enumerate() {
        let [_, band, spacing] = ORBIT_FLAGS[at];
        match step {
            _ if width == 0.0 => {}
            0.0 => Err(SettingError::requires(band, &[spacing]))?,
            _ => counts[at] = (width.abs() / step).floor() + 1.0,
        }
    }
    Quantity::Templates.at_most(counts.iter().product(), MAX_SKY_POINTS as f64)?;
    Ok(OrbitGrid {
        ranges: spec.ranges(),
        origin: spec.ranges().map(|[low, _]| low),
        steps: spec.axes.map(|axis| axis.step),
        counts: counts.map(|count| count as usize),
    })
}
