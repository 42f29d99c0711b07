//! The reader of every table that users give.

mod alignment;
mod heading;
mod preamble;
mod row;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::iter::repeat_n;
use std::ops::ControlFlow;

use csv::StringRecord;

pub use heading::{Column, Heading, Unit, is_among};
use preamble::Preamble;
pub use row::Row;
pub use syntax::is_value;
use syntax::{BLANK, Records, cells_of, normalised, separator_of, source_lines};

use super::statements::statements;
use super::text::{Limit, literal, read_text_within};
use super::{Files, finite};
use crate::demo_only::beyond_demo;
use crate::{Error, Result, ValueError};

/// The column that says which detector a row is for.
pub const DETECTOR: Column = Column::named("ifo detector det instrument");

/// A kind of table.
pub struct Schema {
    /// The columns that it may have. They distinguish headings from other text.
    pub columns: &'static [Column],
    /// How many of the first columns a table without headings has, in that order.
    pub required: usize,
    /// Whether a row ends in free text. Then `;` and `\` are part of that.
    pub has_labels: bool,
    pub limit: Limit,
}

/// A table whose headings are known, and whose rows are read on demand.
pub struct Table {
    name: String,
    schema: &'static Schema,
    /// One for each column, or none.
    pub headings: Vec<Heading>,
    heading_line: usize,
    /// Whether the headings stand in a comment.
    pub is_headed_by_comment: bool,
    /// The comments and titles above the first row, with their line numbers.
    pub notes: Vec<(usize, String)>,
    /// The cells of the first row, or with labels, of an early one that has the most numbers.
    pub first_row: Vec<String>,
    /// The rows, each on the line that it has in the file.
    body: String,
    /// By line, if the schema has labels.
    comments: BTreeMap<usize, String>,
    separator: u8,
    has_decimal_commas: bool,
    /// Whether a first column only numbers the rows. It is not counted as a column.
    has_index: bool,
}

impl Table {
    /// Reads a file, which may be gzipped. A name of the form `{...}` is itself the content.
    pub fn read(name: &str, files: &dyn Files, schema: &'static Schema) -> Result<Self> {
        match literal(name) {
            Some(_) => Self::parse(name, "", schema),
            None => Self::parse(name, &read_text_within(name, files, schema.limit)?, schema),
        }
    }

    /// Reads the text of the file `name`, or the name itself if it is a literal.
    pub fn parse(name: &str, text: &str, schema: &'static Schema) -> Result<Self> {
        beyond_demo();
        let rows = literal(name).map(|rows| Vec::from_iter(statements(rows)).join("\n"));
        let text = rows.as_deref().unwrap_or(text);
        let preamble = Preamble::read(source_lines(text, !schema.has_labels), schema);
        let separator = preamble.separator(schema);
        let mut table = Self {
            name: name.to_owned(),
            schema,
            headings: Vec::new(),
            heading_line: 0,
            is_headed_by_comment: false,
            notes: Vec::new(),
            first_row: Vec::new(),
            body: String::with_capacity(text.len() + 1),
            comments: BTreeMap::new(),
            separator,
            // Without either sign, `1,2;3,4` may be two of LALSuite's rows.
            has_decimal_commas: separator == b';'
                && (preamble.headings.is_some() || preamble.separator.is_some()),
            has_index: false,
        };
        let first_line = preamble.first_row.as_ref().map_or(usize::MAX, |row| row.0);
        table.fill(text, first_line);
        table.settle_headings(&preamble)?;
        table.notes = preamble.notes;
        Ok(table)
    }

    /// The column that a heading gives to `column`.
    pub fn find(&self, column: &Column) -> Option<usize> {
        match self.is_headed_by_comment {
            true => column.named_in(&self.headings),
            false => column.find(&self.headings),
        }
    }

    /// The places of the schema's first `N` columns: by heading, or else in order.
    pub fn columns<const N: usize>(&self) -> Result<[usize; N]> {
        let columns = self.schema.columns;
        let found: [_; N] = std::array::from_fn(|index| self.find(&columns[index]));
        let places = std::array::from_fn(|index| found[index].unwrap_or(index));
        let Some(missing) = (0..N).find(|&index| found[index].is_none()) else {
            return match (1..N).find(|&index| places[..index].contains(&places[index])) {
                None => Ok(places),
                Some(index) => {
                    Err(self
                        .heading_error(ValueError::AmbiguousHeading(self.describe(places[index]))))
                }
            };
        };
        let is_in_order = columns.iter().enumerate().all(|(index, column)| {
            (self.find(column)).is_none_or(|place| place == index || index >= N && place >= N)
        });
        match is_in_order {
            true => Ok(places),
            false => Err(self.missing(&columns[missing])),
        }
    }

    /// Says that no heading names `column`.
    pub fn missing(&self, column: &Column) -> Error {
        self.heading_error(ValueError::MissingColumn(column.name()))
    }

    /// An error that points at a line.
    pub fn error(&self, line: usize, problem: ValueError) -> Error {
        Error::at_line(&self.name, line, problem)
    }

    /// An error that points at the headings.
    pub fn heading_error(&self, problem: ValueError) -> Error {
        self.error(self.heading_line, problem)
    }

    /// Whether the file has a row of headings, even if it has no data.
    pub fn has_heading_line(&self) -> bool {
        self.heading_line > 0
    }

    /// How many columns of row numbers come before the first that is counted: 0 or 1.
    pub fn index_columns(&self) -> usize {
        self.has_index.into()
    }

    /// A column as messages name it.
    pub fn describe(&self, column: usize) -> String {
        match self.headings.get(column).filter(|own| !own.name.is_empty()) {
            Some(heading) => format!("the column '{}'", heading.text),
            None => format!("column {}", column + 1 + self.index_columns()),
        }
    }

    /// What `read` makes of each row of data. Its error gets the file's name and the line.
    pub fn rows<T>(&self, mut read: impl FnMut(&Row) -> Result<T, ValueError>) -> Result<Vec<T>> {
        let mut values = Vec::new();
        let failure = self.visit(|row| {
            let value = self.is_data(row, values.len());
            match value.and_then(|is_data| is_data.then(|| read(row)).transpose()) {
                Ok(value) => values.extend(value),
                Err(problem) => return ControlFlow::Break(self.error(row.line, problem)),
            }
            ControlFlow::Continue(())
        });
        failure.map_or(Ok(values), Err)
    }

    fn fill(&mut self, text: &str, first_line: usize) {
        let has_labels = self.schema.has_labels;
        let lines = source_lines(text, !has_labels);
        let mut reached = 1;
        for line in lines.filter(|line| line.number >= first_line && line.has_cells()) {
            self.body.extend(repeat_n('\n', line.number - reached));
            reached = line.number;
            let code = normalised(&line.code, self.separator);
            match self.separator {
                BLANK | b'\t'
                    if !has_labels && code.contains(';') && separator_of(&code, false) == BLANK =>
                {
                    self.body += &Vec::from_iter(statements(&code)).join("\r");
                }
                _ => self.body += code.trim_end_matches(';'),
            }
            if has_labels && !line.comment.is_empty() {
                let gap = if code.ends_with(' ') { " " } else { "" };
                self.comments
                    .insert(reached, format!("{gap}{}", line.comment));
            }
        }
        self.body.push('\n');
    }

    fn visit<B>(&self, mut take: impl FnMut(&Row) -> ControlFlow<B>) -> Option<B> {
        let mut records = Records::new(&self.body, self.separator);
        let mut cells = StringRecord::new();
        while let Some((line, text)) = records.read(&mut cells) {
            self.repair(&mut cells, text);
            if text.contains('\n') {
                cells = StringRecord::from(vec!["\n"]);
            }
            let row = Row {
                table: self,
                cells: &cells,
                line,
            };
            if let (false, ControlFlow::Break(value)) = (cells.is_empty(), take(&row)) {
                return Some(value);
            }
        }
        None
    }

    /// Deals with rows that were added by hand, and with decimal commas.
    fn repair(&self, cells: &mut StringRecord, text: &str) {
        let named = self.headings.len() + self.index_columns();
        let first = cells.get(0).unwrap_or_default();
        let has_other_separator = cells.len() == 1 && first.contains([' ', '\t', ',', ';'])
            || self.separator == BLANK && first.contains([',', ';']);
        if has_other_separator && !text.starts_with('"') {
            *cells = cells_of(text, separator_of(text, self.schema.has_labels)).into();
        } else if self.separator == b'\t' && named > 0 && cells.len() > named {
            *cells = cells.iter().filter(|cell| !cell.is_empty()).collect();
        }
        if self.has_decimal_commas && text.contains(',') && text.contains(';') {
            let with_point = |cell: &str| {
                let number = Some(cell.replace(',', ".")).filter(|text| finite(text).is_some());
                number.unwrap_or_else(|| cell.to_owned())
            };
            *cells = cells.iter().map(with_point).collect();
        }
    }

    /// False for a total, and for the headings where files were joined.
    fn is_data(&self, row: &Row, rows_before: usize) -> Result<bool, ValueError> {
        let first = (row.cells.iter().find(|cell| !cell.is_empty())).unwrap_or_default();
        if first == "\n" {
            return Err(ValueError::OpenQuote);
        }
        let is_one_of = |cell: &str, words: &[&str]| {
            let cell = cell.trim_end_matches(':');
            words.iter().any(|word| word.eq_ignore_ascii_case(cell))
        };
        let is_headed = !self.headings.is_empty() && !self.is_headed_by_comment;
        let has_cells_only = is_headed && !self.schema.has_labels;
        // Where rows have labels, one may begin with such a word.
        let first = match first.split_once(' ') {
            Some((word, _)) if !self.schema.has_labels && is_one_of(word, &["total", "totals"]) => {
                word
            }
            _ => first,
        };
        let sums = ["total", "totals", "subtotal", "grand total", "sum"];
        let has_total = has_cells_only && row.cells().any(|cell| is_one_of(cell, &sums[..2]));
        if is_one_of(first, &sums) || has_total {
            return Ok(false);
        }
        if rows_before > 1 && is_one_of(first, &["mean", "average"]) {
            return Err(ValueError::SummaryRow(first.to_owned()));
        }
        let headings = self.headings.iter().map(|heading| heading.text.as_str());
        if is_headed && row.cells().eq(headings) {
            return Ok(false);
        }
        let (cells, headings) = (row.width(), self.headings.len());
        let is_too_wide =
            cells > headings.max(self.first_row.len()) && is_value(row.cell(headings));
        if has_cells_only && self.separator == b',' && is_too_wide {
            return Err(ValueError::ExtraCells { cells, headings });
        }
        Ok(true)
    }
}
