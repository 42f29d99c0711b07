//! Candidates from a table, and their outcomes as one.

use super::types::{FollowUp, Followed, Parameters};
use crate::astro::{SkyPosition, Spin};
use crate::formats::{
    COLUMNS_LINE, Files, MemoryFiles, PARAMETER_HEADINGS, REFERENCE_PREFIX, ResultTable, finite,
    parse_declination, parse_epoch, parse_right_ascension, read_table, read_text,
};
use crate::plan::recorded_reference_time;
use crate::{Error, Result};

const COLUMNS: &str = "freq alpha delta f1dot [f2dot [f3dot]]";

impl Parameters {
    /// A result file's candidates, best first.
    pub fn all_of(table: &ResultTable) -> Vec<Self> {
        let candidates = table.candidates().into_iter();
        candidates.map(|own| Self::new(own.sky, own.spin)).collect()
    }

    /// Reads a result file, rows of `freq alpha delta f1dot [f2dot [f3dot]]`, or those columns of a table that has
    /// their headings. Also gives the GPS time at which they hold, if the file says.
    pub fn read_table(name: &str, files: &dyn Files) -> Result<(Vec<Self>, Option<f64>)> {
        if name.trim_start().starts_with('{') {
            return Self::read_rows(name, files);
        }
        // A pipe can be read only once.
        let (text, mut held) = (read_text(name, files)?, MemoryFiles::new());
        held.insert(name, &*text);
        if text.contains(COLUMNS_LINE) {
            let table = ResultTable::read(name, &held)?;
            return Ok((
                Self::all_of(&table),
                recorded_reference_time(name, &table, files)?,
            ));
        }
        let (rows, in_column) = Self::read_rows(name, &held)?;
        let in_provenance = || {
            let (_, rest) = text.split_once(&format!("# {REFERENCE_PREFIX}"))?;
            finite(rest.split([' ', '"', ',', ';', '\r', '\n']).next()?)
        };
        Ok((rows, in_column.or_else(in_provenance)))
    }

    fn read_rows(name: &str, files: &dyn Files) -> Result<(Vec<Self>, Option<f64>)> {
        let parse = |fields: &[&str]| {
            let [frequency, alpha, delta, spin_downs @ ..] = fields else {
                return None;
            };
            let mut spin = [finite(frequency)?, 0.0, 0.0, 0.0];
            for (order, field) in (1..).zip(spin_downs) {
                *spin.get_mut(order)? = finite(field)?;
            }
            let sky = SkyPosition {
                alpha: parse_right_ascension(alpha)?,
                delta: parse_declination(delta)?,
            };
            (!spin_downs.is_empty()).then(|| Self::new(sky, Spin(spin)))
        };
        let (headings, mut rows) = read_table(name, files)?;
        // A heading such as `2F` makes the first row look like numbers.
        let first = headings.as_ref().or(rows.first());
        let columns = first.and_then(|row| named_columns(&row.fields()));
        let time_column = first.and_then(|row| column_of(&row.fields(), "refTime"));
        let width = first.map_or(0, |row| row.fields().len());
        if headings.is_none() && columns.is_some() {
            rows.remove(0);
        }
        if rows.is_empty() {
            return Err(Error::input(format!("{name} has no rows of {COLUMNS}")));
        }
        let mut epoch = None;
        let rows = rows.iter().map(|row| {
            let fields = row.fields();
            let cell =
                |column: Option<usize>| column.map_or("0", |at| fields.get(at).unwrap_or(&""));
            let expected =
                |what: &str| row.error(name, format!("expected {what}, found '{}'", row.text));
            let own = columns
                .map_or_else(|| parse(&fields), |columns| parse(&columns.map(cell)))
                .ok_or_else(|| expected(COLUMNS))?;
            if time_column.is_none() {
                return Ok(own);
            }
            // A blank after the date would leave the time of day in a cell of its own.
            let time = (parse_epoch(cell(time_column)).filter(|_| fields.len() <= width))
                .ok_or_else(|| expected("one refTime, in GPS seconds or like 2023-05-24T15:00:00"))?
                .as_secs_f64();
            let later = *epoch.get_or_insert(time) - time;
            Ok(own.moved(later))
        });
        Ok((rows.collect::<Result<_>>()?, epoch))
    }

    /// Each value with the heading that it has in a result file.
    pub fn named(&self) -> [(&'static str, f64); 6] {
        [
            ("freq", self.frequency),
            ("alpha", self.alpha),
            ("delta", self.delta),
            ("f1dot", self.f1dot),
            ("f2dot", self.f2dot),
            ("f3dot", self.f3dot),
        ]
    }
}

fn column_of(headings: &[&str], name: &str) -> Option<usize> {
    (headings.iter()).position(|own| own.eq_ignore_ascii_case(name))
}

/// Each parameter's column, if the first four have one.
fn named_columns(headings: &[&str]) -> Option<[Option<usize>; 6]> {
    Some(PARAMETER_HEADINGS.map(|name| column_of(headings, name)))
        .filter(|columns| !columns[..4].contains(&None))
}

impl FollowUp {
    /// Fails unless every candidate that was followed is a row of `table`.
    pub fn check_belongs_to(&self, table: &ResultTable) -> Result<()> {
        let rows = table.candidates();
        let is_row = |Followed { start, .. }: &Followed| {
            let is_same = |a: f64, b: f64| (a - b).abs() < 1e-9;
            rows.iter().any(|row| {
                is_same(row.spin.frequency(), start.frequency)
                    && is_same(row.sky.alpha, start.alpha)
                    && is_same(row.sky.delta, start.delta)
            })
        };
        match self
            .candidates
            .iter()
            .position(|followed| !is_row(followed))
        {
            None => Ok(()),
            Some(index) => Err(Error::input(format!(
                "its candidate {} is not in this toplist; give a follow-up of this search, or none",
                index + 1
            ))),
        }
    }

    /// A row of headings, then the candidates. The provenance fills the first cell of a last column.
    pub fn to_csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let mut record = self.provenance.lines().join("; ");
        for (index, followed) in self.candidates.iter().enumerate() {
            let mut cells = self.cells(followed);
            cells.push(("provenance".to_owned(), std::mem::take(&mut record)));
            let (headings, values): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
            for row in (index == 0).then_some(headings).into_iter().chain([values]) {
                writer.write_record(row).expect("rows are of one length");
            }
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }

    fn cells(&self, followed: &Followed) -> Vec<(String, String)> {
        let mut cells = vec![("verdict".to_owned(), followed.verdict.name().to_owned())];
        let mut add = |name: String, value: Option<f64>| {
            cells.push((
                name,
                value.map(|value| format!("{value:?}")).unwrap_or_default(),
            ));
        };
        for (name, value) in [
            ("2F", followed.two_f),
            ("threshold", followed.threshold),
            ("kept", followed.kept),
        ] {
            add(name.to_owned(), Some(value));
        }
        for (detector, two_f) in self.detectors.iter().zip(&followed.detector_two_f) {
            add(format!("2F_{detector}"), *two_f);
        }
        let phase = followed
            .best
            .named()
            .into_iter()
            .zip(followed.errors.named());
        let amplitude = [
            ("h0", followed.h0),
            ("cosi", followed.cosi),
            ("psi", followed.psi),
        ];
        let measured = (phase.map(|((name, value), (_, error))| (name, value, error)))
            .chain(amplitude.map(|(name, own)| (name, own.value, own.error)));
        for (name, value, error) in measured {
            add(name.to_owned(), Some(value));
            add(format!("{name}_error"), Some(error));
        }
        add("refTime".to_owned(), Some(self.reference_time));
        for (name, value) in followed
            .start
            .named()
            .into_iter()
            .chain([("<2F>", followed.start_two_f)])
        {
            add(format!("start_{name}"), Some(value));
        }
        cells
    }
}
