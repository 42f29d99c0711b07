//! A toplist as the table shows it.

use chirpless::internal::formats::{ResultTable, statistic_heading};
use chirpless::internal::plot::number;
use chirpless::internal::report::charts::Place;
use chirpless::{SkyPosition, Spin, Statistic};
use gloo::timers::future::TimeoutFuture;

use crate::protocol::{Failure, Template};

/// This much of a file is parsed at a time: a few milliseconds' work.
const PART_BYTES: usize = 250_000;
const RANK: &str = "rank";

#[derive(Clone)]
pub struct Column {
    /// As in the result file.
    pub heading: String,
    pub label: String,
    /// The index of its value in a row.
    pub at: usize,
    pub text: fn(f64) -> String,
}

pub struct Rows {
    pub statistic: Statistic,
    /// In the order shown. The first is the rank, from 1.
    pub columns: Vec<Column>,
    /// Best first.
    pub values: Vec<Vec<f64>>,
    /// The file's header, on one line.
    pub provenance: String,
}

pub fn header(text: &str) -> &str {
    let lines = text.split_inclusive('\n');
    let comments = lines.take_while(|line| line.starts_with('%'));
    &text[..comments.map(str::len).sum()]
}

pub fn parse(header: &str, rows: &str) -> chirpless::Result<ResultTable> {
    ResultTable::parse(&[header, rows, "%DONE"].concat())
}

impl Rows {
    /// Parses a result file part by part, so that the page stays responsive.
    pub async fn read(text: &str) -> Result<Self, Failure> {
        let (header, mut rest) = text.split_at(header(text).len());
        let mut table = parse(header, "")?;
        while !rest.is_empty() {
            let line_end = rest.bytes().skip(PART_BYTES).position(|byte| byte == b'\n');
            let (part, later) =
                rest.split_at(line_end.map_or(rest.len(), |at| PART_BYTES + at + 1));
            table.rows.append(&mut parse(header, part)?.rows);
            rest = later;
            TimeoutFuture::new(0).await;
        }
        let rows = Self::new(table);
        TimeoutFuture::new(0).await;
        Ok(rows)
    }

    fn new(mut table: ResultTable) -> Self {
        let ranked = (table.ranking().into_iter().zip(1..)).map(|(at, rank)| {
            let mut row = std::mem::take(&mut table.rows[at]);
            row.push(f64::from(rank));
            row
        });
        let values: Vec<Vec<f64>> = ranked.collect();
        let mut columns = vec![Column::new(RANK, table.headings.len())];
        for (at, heading) in table.headings.iter().enumerate() {
            let may_be_unused = ["f2dot", "f3dot", "nc"].contains(&heading.as_str());
            if *heading == statistic_heading(table.statistic) {
                columns.insert(1, Column::new(heading, at));
            } else if !may_be_unused || values.iter().any(|row| row[at] != 0.0) {
                columns.push(Column::new(heading, at));
            }
        }
        Self {
            statistic: table.statistic,
            columns,
            values,
            provenance: format!("# {}", table.comments.join(" # ")),
        }
    }

    /// The candidate's index in the whole toplist, from 0.
    pub fn index_of(&self, row: usize) -> usize {
        self.values[row][self.columns[0].at] as usize - 1
    }

    /// Reads these columns from a row, with 0 for one that is not there.
    fn reader<const N: usize>(&self, headings: [&str; N]) -> impl Fn(&[f64]) -> [f64; N] + use<N> {
        let find = |heading| self.columns.iter().find(|column| column.heading == heading);
        let places = headings.map(|heading| find(heading).map(|column| column.at));
        move |row| places.map(|at| at.map_or(0.0, |at| row[at]))
    }

    pub fn template(&self, row: usize) -> Template {
        let read = self.reader(["alpha", "delta", "freq", "f1dot", "f2dot", "f3dot"]);
        let [alpha, delta, spin @ ..] = read(&self.values[row]);
        Template::new(SkyPosition { alpha, delta }, Spin(spin))
    }

    pub fn places(&self) -> Vec<Place> {
        let statistic = statistic_heading(self.statistic);
        let read = self.reader(["freq", "alpha", "delta", "f1dot", statistic, "<2F>"]);
        let place = |row: &Vec<f64>| {
            let [frequency, alpha, delta, f1dot, value, two_f] = read(row);
            Place {
                frequency,
                f1dot,
                alpha,
                delta,
                value,
                two_f,
            }
        };
        self.values.iter().map(place).collect()
    }
}

impl Column {
    pub fn new(heading: &str, at: usize) -> Self {
        let whole: fn(f64) -> String = |value| number(value, 1.0);
        let small: fn(f64) -> String = |value| number(value, value * 1e-3);
        let (label, text): (&str, fn(f64) -> String) = match heading {
            RANK => ("Rank", whole),
            "freq" => ("Frequency (Hz)", |value| number(value, 1e-7)),
            "alpha" => ("α (rad)", |value| number(value, 1e-4)),
            "delta" => ("δ (rad)", |value| number(value, 1e-4)),
            "f1dot" => ("Spin-down (Hz/s)", small),
            "f2dot" => ("f2dot (Hz/s²)", small),
            "f3dot" => ("f3dot (Hz/s³)", small),
            "nc" => ("Count", whole),
            "members" => ("Templates", whole),
            "marks" => ("Marks", whole),
            "<2F>" => ("Mean 2F", |value| number(value, 1e-3)),
            "<2Fr>" => ("Recalculated 2F", |value| number(value, 1e-3)),
            _ if heading.ends_with("seg") => (heading, whole),
            _ => (heading, |value| number(value, 1e-3)),
        };
        let label = label.trim_matches(['<', '>']).replace('_', " ");
        Self {
            heading: heading.to_owned(),
            label: label.replace("log10", "log₁₀ "),
            at,
            text,
        }
    }
}
