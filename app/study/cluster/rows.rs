//! A toplist's rows from the best down, without a copy of them.

use crate::astro::Orbit;
use crate::formats::{PARAMETER_HEADINGS, ResultTable, statistic_heading};
use crate::signal::Template;
use crate::{SkyPosition, Spin};

/// A row is named by its place in the ranking, from 0.
pub(crate) struct Ranked<'a> {
    pub table: &'a ResultTable,
    order: Vec<usize>,
    parameters: [Option<usize>; 6],
    orbit: Option<[usize; 5]>,
    statistics: [Option<usize>; 2],
}

impl<'a> Ranked<'a> {
    pub fn new(table: &'a ResultTable) -> Self {
        let statistics = [statistic_heading(table.statistic), "<2F>"];
        Self {
            table,
            order: table.ranking(),
            parameters: PARAMETER_HEADINGS.map(|heading| table.column(heading)),
            orbit: table.orbit_columns(),
            statistics: statistics.map(|heading| table.column(heading)),
        }
    }

    pub fn count(&self) -> usize {
        self.order.len()
    }

    fn cell(&self, place: usize, column: Option<usize>) -> f64 {
        column.map_or(0.0, |column| self.table.rows[self.order[place]][column])
    }

    pub fn template(&self, place: usize) -> Template {
        let [f0, alpha, delta, f1, f2, f3] = self.parameters.map(|at| self.cell(place, at));
        let orbit = (self.orbit).map(|own| own.map(|at| self.cell(place, Some(at))));
        Template::new(SkyPosition { alpha, delta }, Spin([f0, f1, f2, f3]))
            .with_orbit(orbit.map(Orbit::from_values))
    }

    pub fn frequency(&self, place: usize) -> f64 {
        self.cell(place, self.parameters[0])
    }

    /// The ranking statistic.
    pub fn value(&self, place: usize) -> f32 {
        self.cell(place, self.statistics[0]) as f32
    }

    pub fn two_f(&self, place: usize) -> f32 {
        self.cell(place, self.statistics[1]) as f32
    }
}
