//! A toplist's rows, or those of them that a step has selected, as the table and the plots need them.

use std::sync::Arc;

use chirpless::internal::plot::number;
use chirpless::internal::report::charts::Place;
use chirpless::internal::study::cluster::Doubt;
use chirpless::{Orbit, SkyPosition, Spin, Verdict};
use js_sys::Float64Array;
use wasm_bindgen_futures::JsFuture;

use crate::page::jobs::run;
use crate::protocol::{Command, Failure, FailureKind, Job, NamedBlob, Table, Template, Toplist};

/// So many rows are copied at a time: a few milliseconds' work.
const PART_ROWS: usize = 30_000;
const RANK: &str = "rank";
/// These columns are hidden if they are all zero.
const OPTIONAL: [&str; 5] = ["f2dot", "f3dot", "nc", "orbitEcc", "orbitArgp"];
const UNREADABLE: &str =
    "the browser has no memory left for these candidates; close other tabs and open them again";

#[derive(Clone)]
pub struct Column {
    /// As in the result file.
    pub heading: String,
    pub label: String,
    /// Its place among the toplist's columns, which the rank and a selection's own follow.
    at: usize,
    pub text: fn(f64) -> String,
    /// The largest finite size of its values.
    pub largest: f64,
}

struct Cells {
    columns: Vec<Column>,
    /// Row after row.
    values: Vec<f64>,
}

pub struct Rows {
    /// Best first.
    toplist: Arc<Cells>,
    /// Its first column is the rank in the toplist.
    selection: Option<Cells>,
    /// The name of the ranking statistic, and the heading of its column.
    statistic: [String; 2],
    /// In the order shown. The first is the rank, from 1.
    pub columns: Vec<Column>,
    /// The file's header, on one line.
    pub provenance: String,
}

impl Cells {
    /// `first` is the place of its first column.
    async fn read(Table { headings, cells }: &Table, first: usize) -> Option<Self> {
        let mut columns =
            Vec::from_iter((first..).zip(headings).map(|(at, it)| Column::new(it, at)));
        let (mut values, count) = (Vec::new(), cells.size() as usize / 8);
        values.try_reserve_exact(count).ok()?;
        while values.len() < count {
            let [start, end] =
                [0, PART_ROWS * columns.len()].map(|it| 8.0 * (values.len() + it) as f64);
            let part = cells
                .slice_with_f64_and_f64(start, end)
                .ok()?
                .array_buffer();
            let part = Float64Array::new(&JsFuture::from(part).await.ok()?).to_vec();
            for row in part.chunks(columns.len()) {
                for (column, value) in columns.iter_mut().zip(row) {
                    if value.abs() > column.largest && value.is_finite() {
                        column.largest = value.abs();
                    }
                }
            }
            values.extend(part);
        }
        Some(Self { columns, values })
    }

    fn get(&self, row: usize, column: usize) -> f64 {
        self.values[row * self.columns.len() + column]
    }
}

impl Rows {
    /// A worker parses the result file, so that the page stays responsive.
    pub async fn read(file: NamedBlob) -> Result<Self, Failure> {
        let read: Toplist = run(
            Job::Toplist(file.name.clone()),
            Command::of_file(file),
            None,
        )
        .await?;
        let toplist = Cells::read(&read.table, 0).await.ok_or_else(unreadable)?;
        let mut columns = vec![Column::new(RANK, toplist.columns.len())];
        columns[0].largest = (toplist.values.len() / toplist.columns.len()) as f64;
        for column in toplist.columns.iter().cloned() {
            if column.heading == read.statistic[1] {
                columns.insert(1, column);
            } else if column.largest > 0.0 || !OPTIONAL.contains(&&*column.heading) {
                columns.push(column);
            }
        }
        Ok(Self {
            toplist: Arc::new(toplist),
            selection: None,
            statistic: read.statistic,
            columns,
            provenance: read.provenance,
        })
    }

    /// The rows that a step's table names, with that table's columns.
    pub async fn select(&self, table: &Table) -> Result<Self, Failure> {
        let selection = Cells::read(table, self.toplist.columns.len())
            .await
            .ok_or_else(unreadable)?;
        let mut columns = self.columns.clone();
        columns.splice(3..3, selection.columns[1..].iter().cloned());
        Ok(Self {
            toplist: Arc::clone(&self.toplist),
            selection: Some(selection),
            statistic: self.statistic.clone(),
            columns,
            provenance: self.provenance.clone(),
        })
    }

    pub fn statistic(&self) -> &str {
        &self.statistic[0]
    }

    pub fn len(&self) -> usize {
        let cells = self.selection.as_ref().unwrap_or(&self.toplist);
        cells.values.len() / cells.columns.len()
    }

    /// The candidate's index in the whole toplist, from 0.
    pub fn index_of(&self, row: usize) -> usize {
        (self.selection.as_ref()).map_or(row, |cells| cells.get(row, 0) as usize - 1)
    }

    /// Whether the candidate of this index is among them.
    pub fn has(&self, index: usize) -> bool {
        (0..self.len()).any(|row| self.index_of(row) == index)
    }

    pub fn value(&self, row: usize, column: &Column) -> f64 {
        match (
            column.at.checked_sub(self.toplist.columns.len()),
            &self.selection,
        ) {
            (None, _) => self.toplist.get(self.index_of(row), column.at),
            (Some(at), Some(selection)) => selection.get(row, at),
            (Some(_), None) => (row + 1) as f64,
        }
    }

    pub fn text(&self, row: usize, column: &Column) -> String {
        (column.text)(self.value(row, column))
    }

    /// Reads these columns of a row, with 0 for one that is not there.
    fn reader<const N: usize>(
        &self,
        headings: [&str; N],
    ) -> impl Fn(usize) -> [f64; N] + use<'_, N> {
        let columns = headings.map(|heading| self.columns.iter().find(|it| it.heading == heading));
        move |row| columns.map(|column| column.map_or(0.0, |column| self.value(row, column)))
    }

    pub fn template(&self, row: usize) -> Template {
        let read = self.reader(["alpha", "delta", "freq", "f1dot", "f2dot", "f3dot"]);
        let [alpha, delta, spin @ ..] = read(row);
        let orbit = Some(Orbit::from_values(self.reader(Orbit::NAMES)(row)));
        Template {
            orbit: orbit.filter(|own| own.period > 0.0).map(Into::into),
            ..Template::new(SkyPosition { alpha, delta }, Spin(spin))
        }
    }

    /// Gives a row's place in the plots.
    pub fn places(&self) -> impl Fn(usize) -> Place {
        let read = self.reader([
            "freq",
            "alpha",
            "delta",
            "f1dot",
            &self.statistic[1],
            "<2F>",
        ]);
        move |row| {
            let [frequency, alpha, delta, f1dot, value, two_f] = read(row);
            Place {
                frequency,
                f1dot,
                alpha,
                delta,
                value,
                two_f,
            }
        }
    }
}

fn unreadable() -> Failure {
    Failure::new(FailureKind::Storage, UNREADABLE)
}

impl Column {
    pub fn new(heading: &str, at: usize) -> Self {
        let whole: fn(f64) -> String = |value| number(value, 1.0);
        let small: fn(f64) -> String = |value| number(value, value * 1e-3);
        let fine: fn(f64) -> String = |value| number(value, 1e-6);
        let (label, text): (&str, fn(f64) -> String) = match heading {
            RANK => ("Rank", whole),
            "freq" => ("Frequency (Hz)", |value| number(value, 1e-7)),
            "alpha" => ("α (rad)", |value| number(value, 1e-4)),
            "delta" => ("δ (rad)", |value| number(value, 1e-4)),
            "f1dot" => ("Spin-down (Hz/s)", small),
            "f2dot" => ("f2dot (Hz/s²)", small),
            "f3dot" => ("f3dot (Hz/s³)", small),
            "orbitasini" => ("a sin i (light-s)", fine),
            "orbitPeriod" => ("Period (s)", |value| number(value, 1e-3)),
            "orbitTp" => ("Periapsis (GPS)", |value| number(value, 1e-2)),
            "orbitEcc" => ("Eccentricity", fine),
            "orbitArgp" => ("Argument of periapsis (rad)", fine),
            "nc" => ("Count", whole),
            "members" => ("Templates", whole),
            "marks" => ("Marks", marks),
            "verdict" => ("Verdict", |at| {
                Verdict::ALL
                    .get(at as usize)
                    .map_or("", |it| it.name())
                    .into()
            }),
            "coherent" => ("Coherent 2F", |value| number(value, 0.1)),
            "<2F>" => ("Mean 2F", |value| number(value, 1e-3)),
            "<2Fr>" => ("Recalculated 2F", |value| number(value, 1e-3)),
            _ if heading.ends_with("seg") || heading.starts_with("mark_") => (heading, whole),
            _ => (heading, |value| number(value, 1e-3)),
        };
        let label = label.trim_matches(['<', '>']).replace('_', " ");
        Self {
            heading: heading.to_owned(),
            label: label.replace("log10", "log₁₀ "),
            at,
            text,
            largest: 0.0,
        }
    }

    /// Whether its values, from 0 to 15, stand for words.
    pub fn has_words(&self) -> bool {
        ["marks", "verdict"].contains(&&*self.heading)
    }
}

/// Each mark is a bit, the gravest highest.
fn marks(bits: f64) -> String {
    let marks = (Doubt::ALL.into_iter()).filter(|mark| bits as u8 & 8 >> *mark as u8 != 0);
    match Vec::from_iter(marks.map(Doubt::label)) {
        labels if labels.is_empty() => "none".into(),
        labels => labels.join(", "),
    }
}
