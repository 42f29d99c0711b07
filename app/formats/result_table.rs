//! Toplist files, read back.

use std::io;
use std::mem::take;

use super::columns::{Field, Layout};
use super::csv_text;
use super::results::{COLUMNS_LINE, LAST_LINE, REFERENCE_PREFIX, STATISTIC_PREFIX, STATISTICS};
use super::text::read_comments;
use super::{
    Files, Input, PARAMETER_HEADINGS, SETTING_PREFIX, read_result_text, statistic_heading,
};
use crate::astro::{Orbit, SkyPosition, Spin};
use crate::stats::{Candidate, MAX_DETECTORS, Statistic};
use crate::{Error, FileProblem, Result, ValueError};

/// Begins the header's line that lists the units which a partial merge lacks.
pub const INCOMPLETE: &str = "incomplete: it lacks the units";
/// The part of it that JSON has too.
pub const LACKS: &str = "it lacks the units";
/// Begins the header's line that gives the width in Hz of a merged campaign's bands.
pub const BAND_WIDTH: &str = "campaign band width: ";

/// What the record in `text`, a header or a CSV file, says that its campaign lacks.
pub(crate) fn lack_in(text: &str) -> Option<String> {
    let (_, rest) = text.split_once(INCOMPLETE)?;
    let units = rest.split(['#', ';', '"', '\r', '\n']).next()?;
    Some(format!("{LACKS}{}", units.trim_end()))
}

/// The warning for a result with this [`lack`](ResultTable::lack).
pub fn lack_warning(lack: &str) -> String {
    format!(
        "the result is a partial merge that {}",
        lack.trim_start_matches("it ")
    )
}

/// A toplist file of chirpless or LALSuite, read back.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ResultTable {
    /// What its candidates were selected by.
    pub statistic: Statistic,
    /// The name of each column.
    pub headings: Vec<String>,
    /// One value per heading for each candidate, in the file's order.
    pub rows: Vec<Vec<f64>>,
    /// The header's lines up to the headings, without their `%%`.
    pub comments: Vec<String>,
}

impl ResultTable {
    /// Reads the file `name`, which may be gzipped.
    pub fn read(name: &str, files: &dyn Files) -> Result<Self> {
        Self::of_file(name, &read_result_text(name, files)?)
    }

    /// The same without its rows, however long the file is.
    pub fn read_header(name: &str, files: &dyn Files) -> Result<Self> {
        let header = read_comments(name, files).map_err(|error| Error::unreadable(name, error))?;
        Self::of_file(name, &format!("{header}\n{LAST_LINE}"))
    }

    /// Reads the text of a file.
    pub fn parse(text: &str) -> Result<Self> {
        Self::of_file("the result", text)
    }

    /// Whether `text` is meant as a toplist file, be it damaged.
    pub(crate) fn is_toplist(text: &str) -> bool {
        (text
            .lines()
            .take_while(|line| !line.starts_with(char::is_numeric)))
        .any(|line| line.starts_with(STATISTIC_PREFIX))
    }

    /// The index of the column with this heading.
    pub fn column(&self, heading: &str) -> Option<usize> {
        self.headings.iter().position(|known| known == heading)
    }

    /// The indices of the columns with an orbit's [values](Orbit::values), if the search had orbits.
    pub fn orbit_columns(&self) -> Option<[usize; 5]> {
        let columns = Orbit::NAMES.map(|heading| self.column(heading));
        (!columns.contains(&None)).then(|| columns.map(Option::unwrap_or_default))
    }

    /// The search's arguments, without the program's name. In chirpless's files they need no `@file`.
    pub fn args(&self) -> Vec<String> {
        let values = |prefix: &str| -> Vec<String> {
            let lines = self.comments.iter().filter(|line| line.starts_with(prefix));
            let value = |line: &String| Some(line.split_once(": '")?.1.strip_suffix('\'')?.into());
            lines.filter_map(value).collect()
        };
        match values(SETTING_PREFIX) {
            settings if settings.is_empty() => values("argv[").into_iter().skip(1).collect(),
            settings => settings,
        }
    }

    /// The GPS time at which the rows' frequencies hold, if the header says.
    pub fn reference_time(&self) -> Option<f64> {
        (self.comments.iter()).find_map(|line| line.strip_prefix(REFERENCE_PREFIX)?.parse().ok())
    }

    /// The width in Hz of the bands, if it is a merge of several.
    pub fn band_width(&self) -> Option<f64> {
        let width = |line: &String| line.strip_prefix(BAND_WIDTH)?.parse().ok();
        (self.comments.iter().find_map(width)).filter(|width| (1e-6..1e6).contains(width))
    }

    /// The files that the search read, as far as the header names them.
    pub fn input_names(&self) -> impl Iterator<Item = &str> {
        let lines = (self.comments.iter()).filter_map(|line| line.strip_prefix("input: "));
        lines.filter_map(|line| line.split_once(" '")?.1.strip_suffix('\''))
    }

    /// A warning of the first of `inputs` that the header does not record, if it records any.
    pub fn changed_input(&self, inputs: &[Input]) -> Option<String> {
        let recorded = || (self.comments.iter()).filter(|line| line.starts_with("input: "));
        recorded().next()?;
        (inputs.iter())
            .find(|input| recorded().all(|line| !line.contains(&input.checksum)))
            .map(|input| format!("{} is not as the search read it", input.name))
    }

    /// A warning if it is a partial merge, which covers only some of its search's templates.
    pub fn incomplete(&self) -> Option<String> {
        self.lack().map(|lack| lack_warning(&lack))
    }

    /// What [`Provenance::incomplete`](super::Provenance::incomplete) says of anything made from it.
    pub fn lack(&self) -> Option<String> {
        let is_unit = |line: &String| line.starts_with("chirpless unit result");
        match self.comments.first().is_some_and(is_unit) {
            true => Some(format!("{LACKS} of its campaign but one")),
            false => self.comments.iter().find_map(|line| lack_in(line)),
        }
    }

    /// The detectors that have columns of their own, in order.
    pub fn detectors(&self) -> Vec<&str> {
        let prefix = match self.column("log10BSGL") {
            Some(_) => "<2F_",
            None => "<2Fr_",
        };
        (self.headings.iter())
            .filter_map(|heading| heading.strip_prefix(prefix)?.strip_suffix('>'))
            .take(MAX_DETECTORS)
            .collect()
    }

    /// The indices of the rows, best first.
    pub fn ranking(&self) -> Vec<usize> {
        let columns = [statistic_heading(self.statistic), "<2F>"].map(|name| self.column(name));
        let rank = |row: usize| columns.map(|at| at.map_or(0.0, |at| self.rows[row][at]));
        let mut order: Vec<usize> = (0..self.rows.len()).collect();
        order.sort_by(|&a, &b| {
            let (a, b) = (rank(a), rank(b));
            b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1]))
        });
        order
    }

    /// The rows as candidates, best first. What the file has no column for is 0.
    pub fn candidates(&self) -> Vec<Candidate> {
        let parameters = PARAMETER_HEADINGS.map(|heading| self.column(heading));
        let orbit = self.orbit_columns();
        let statistics = Layout::FULL.statistics(&self.detectors()).into_iter();
        let statistics: Vec<_> = statistics
            .filter_map(|(heading, field, x)| Some((self.column(&heading)?, field, x)))
            .collect();
        let candidate = |row: usize| {
            let row = &self.rows[row];
            let [f0, alpha, delta, f1, f2, f3] = parameters.map(|at| at.map_or(0.0, |at| row[at]));
            let mut candidate = Candidate {
                sky: SkyPosition { alpha, delta },
                spin: Spin([f0, f1, f2, f3]),
                orbit: orbit.map(|columns| Orbit::from_values(columns.map(|at| row[at]))),
                ..Candidate::default()
            };
            for &(at, field, detector) in &statistics {
                match field(&mut candidate, detector) {
                    Field::Count(count) => *count = row[at] as u32,
                    Field::Real(value) => *value = row[at] as f32,
                }
            }
            candidate
        };
        self.ranking().into_iter().map(candidate).collect()
    }

    /// The table as a result file again.
    pub fn to_text(&self) -> String {
        in_memory(&|out| self.write_text(&mut self.rows.iter().cloned(), out))
    }

    /// The same, with `rows` in place of its own.
    pub fn write_text(
        &self,
        rows: &mut dyn Iterator<Item = Vec<f64>>,
        out: &mut dyn io::Write,
    ) -> io::Result<()> {
        (self.comments.iter()).try_for_each(|line| writeln!(out, "%% {line}"))?;
        writeln!(out, "{COLUMNS_LINE}\n%% {}", self.headings.join(" "))?;
        for row in rows {
            writeln!(
                out,
                "{}",
                Vec::from_iter(row.iter().map(shortest)).join(" ")
            )?;
        }
        writeln!(out, "{LAST_LINE}")
    }

    /// A row of headings, then the candidates, best first. The header's comments fill the first cell
    /// of a last column, where they trouble no reader.
    pub fn to_csv(&self) -> String {
        let rows = || self.ranking().into_iter().map(|at| self.rows[at].clone());
        in_memory(&|out| self.write_csv(&mut rows(), out))
    }

    /// The same, with `rows` in place of its own.
    pub fn write_csv(
        &self,
        rows: &mut dyn Iterator<Item = Vec<f64>>,
        out: &mut dyn io::Write,
    ) -> io::Result<()> {
        let comments: Vec<String> = self.comments.iter().map(|c| format!("# {c}")).collect();
        let mut provenance = comments.join(" ");
        let mut writer = csv::Writer::from_writer(out);
        let headings = self.headings.iter().map(|text| csv_text(text));
        writer.write_record(headings.chain(["provenance".to_owned()]))?;
        for row in rows {
            writer.write_record(row.iter().map(shortest).chain([take(&mut provenance)]))?;
        }
        writer.flush()
    }

    /// Reads the text of the file `name`.
    pub(crate) fn of_file(name: &str, text: &str) -> Result<Self> {
        let error = |problem| Error::in_file(name, problem);
        let lines = || (text.lines().map(str::trim).zip(1..)).filter(|(line, _)| !line.is_empty());
        let statistic = lines().find_map(|(line, _)| {
            let name = line.strip_prefix(STATISTIC_PREFIX)?.split(' ').next()?;
            STATISTICS.iter().find(|row| row.1 == name)
        });
        let headings = lines().skip_while(|(line, _)| *line != COLUMNS_LINE).nth(1);
        let (Some(&(statistic, ..)), Some((headings, _))) = (statistic, headings) else {
            return Err(error(FileProblem::NotToplist));
        };
        if text.trim_end().lines().next_back().map(str::trim) != Some(LAST_LINE) {
            return Err(error(FileProblem::CutShort));
        }
        let headings = headings.trim_start_matches('%').split_whitespace();
        let mut headings = Vec::from_iter(headings.map(str::to_owned));
        let column = |headings: &[String], name| headings.iter().position(|own| own == name);
        if column(&headings, "log10BSGL").is_none() {
            // LALSuite then names the columns of --getMaxFperSeg but does not write them.
            headings.retain(|own| !own.starts_with("log10B") && !own.starts_with("max2F"));
        }
        let has_orbit = (Orbit::NAMES.iter()).any(|name| column(&headings, name).is_some());
        let needed = [
            &PARAMETER_HEADINGS[..5],
            &Orbit::NAMES[..if has_orbit { 5 } else { 0 }],
            &["<2F>", statistic_heading(statistic)],
        ]
        .concat();
        let find = |name| column(&headings, name).ok_or_else(|| error(FileProblem::NoColumn(name)));
        let needed = needed.into_iter().map(find).collect::<Result<Vec<_>>>()?;
        let (count, mut rows) = (headings.len(), Vec::new());
        for (line, number) in lines().filter(|(line, _)| !line.starts_with('%')) {
            let (mut cells, mut row) = (line.split_whitespace(), Vec::with_capacity(count));
            let is_read = cells.all(|cell| cell.parse().map(|value: f64| row.push(value)).is_ok());
            if !is_read || row.len() != count || !needed.iter().all(|&at| row[at].is_finite()) {
                return Err(Error::at_line(name, number, ValueError::NumberCount(count)));
            }
            rows.push(row);
        }
        let comments = (lines().take_while(|(line, _)| *line != COLUMNS_LINE))
            .map(|(line, _)| line.trim_start_matches('%').trim_start().to_owned());
        Ok(Self {
            statistic,
            headings,
            rows,
            comments: comments.collect(),
        })
    }
}

fn in_memory(write: &dyn Fn(&mut dyn io::Write) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).expect("every row has a cell for each heading");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The fewest digits that read back as `value`.
fn shortest(value: &f64) -> String {
    match value.fract() == 0.0 {
        true => value.to_string(),
        false => format!("{value:?}"),
    }
}
