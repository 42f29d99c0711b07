//! A row's cells as values, in the units that the headings give.

use std::f64::consts::TAU;

use csv::StringRecord;

use super::{Table, Unit};
use crate::ValueError;
use crate::astro::{Detector, GpsTime};
use crate::formats::finite;
use crate::formats::time::{mjd_in_utc, parse_time, unix_time};

const AN_ANGLE: &str = "an angle (radians, or such as 68.75deg, 4.58h, 4h35m01s or -22d55m06s)";

/// A row of data. An error of its methods says what is wrong with a cell.
pub struct Row<'a> {
    pub(super) table: &'a Table,
    pub(super) cells: &'a StringRecord,
    /// Its line in the file, from 1.
    pub line: usize,
}

impl Row<'_> {
    /// The cells up to the last that is not empty.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().skip(self.table.index_columns())
    }

    /// How many cells there are.
    pub fn width(&self) -> usize {
        self.cells.len().saturating_sub(self.table.index_columns())
    }

    /// Empty if the row is shorter.
    pub fn cell(&self, column: usize) -> &str {
        let column = column + self.table.index_columns();
        self.cells.get(column).unwrap_or_default()
    }

    /// The text from this column to the end of the line, with its comment.
    pub fn label(&self, column: usize) -> String {
        let gap = match self.table.separator {
            b',' => ", ",
            b';' => "; ",
            _ => " ",
        };
        let text = Vec::from_iter(self.cells().skip(column)).join(gap);
        let comment = self.table.comments.get(&self.line);
        let label = text + comment.map_or("", String::as_str);
        let label = label.trim_start_matches(['#', '%', ' ', '\t']);
        label.trim_matches([',', ';', ' ', '\t']).to_owned()
    }

    pub fn unit(&self, column: usize) -> Unit {
        (self.table.headings.get(column)).map_or(Unit::Plain, |heading| heading.unit)
    }

    /// A finite number, in Hz if the heading gives a multiple of that.
    pub fn number(&self, column: usize) -> Result<f64, ValueError> {
        let number =
            finite(self.cell(column)).ok_or_else(|| self.unreadable(column, "a number"))?;
        match self.unit(column) {
            Unit::Hertz(hertz) => Ok(number * hertz),
            Unit::Scaled => Err(ValueError::ScaledColumn(self.table.describe(column))),
            Unit::Other => Err(ValueError::UnknownUnit(self.table.describe(column))),
            _ => Ok(number),
        }
    }

    /// Radians. `parse` reads a cell that has its own unit.
    pub fn angle(&self, column: usize, parse: fn(&str) -> Option<f64>) -> Result<f64, ValueError> {
        let radians = match self.unit(column) {
            Unit::Degrees | Unit::Days => TAU / 360.0,
            Unit::Hours => TAU / 24.0,
            _ => 1.0,
        };
        let cell = self.cell(column);
        if finite(cell).is_some() {
            return Ok(self.number(column)? * radians);
        }
        parse(cell)
            .or_else(|| parse(&Vec::from_iter(cell.split_whitespace()).join(":")))
            .ok_or_else(|| self.unreadable(column, AN_ANGLE))
    }

    pub fn seconds(&self, column: usize) -> Result<f64, ValueError> {
        let unit = match self.unit(column) {
            Unit::Hours => 3600.0,
            Unit::Days => 86400.0,
            _ => 1.0,
        };
        Ok(self.number(column)? * unit)
    }

    pub fn time(&self, column: usize) -> Result<GpsTime, ValueError> {
        let cell = self.cell(column);
        let converted = match (self.unit(column), finite(cell)) {
            (Unit::Mjd, Some(_)) => parse_time(&format!("{cell}MJD")).ok(),
            (Unit::MjdUtc, Some(days)) => mjd_in_utc(days),
            (Unit::Unix, Some(seconds)) => unix_time(seconds),
            (Unit::Other, Some(_)) => return self.number(column).map(GpsTime::from_secs_f64),
            _ if cell.is_empty() || cell.contains(',') => None,
            _ => return parse_time(cell),
        };
        converted.ok_or_else(|| self.unreadable(column, "a time"))
    }

    /// `None` stands for every detector.
    pub fn detector(&self, column: Option<usize>) -> Result<Option<Detector>, ValueError> {
        let name = column
            .map_or("", |column| self.cell(column))
            .to_ascii_uppercase();
        match (column, Detector::named(&name)) {
            (Some(column), None) if !name.is_empty() && name != "ALL" => {
                Err(self.unreadable(column, "one detector, such as H1, or 'all'"))
            }
            (_, detector) => Ok(detector),
        }
    }

    /// Says that a cell is not what is `expected`.
    pub fn unreadable(&self, column: usize, expected: &'static str) -> ValueError {
        let (cell, column) = (self.cell(column).to_owned(), self.table.describe(column));
        match cell.as_str() {
            "" => ValueError::EmptyCell(column, expected),
            _ if cell.contains([',', ';', ' ']) => ValueError::SplitCell(cell, column, expected),
            _ => ValueError::BadCell(cell, column, expected),
        }
    }
}
