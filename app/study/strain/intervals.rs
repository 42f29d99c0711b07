//! Lists of stretches of GPS time: segments to keep, and gates.

use crate::astro::Detector;
use crate::formats::{Files, Line, finite, parse_epoch, read_table};
use crate::study::lines::source;
use crate::{Error, Result};

/// The stretches of several files, each for one detector or for all.
#[derive(Debug, Clone, Default)]
pub struct Intervals(Vec<(Option<Detector>, Vec<[f64; 2]>)>);

impl Intervals {
    /// Reads rows of `start end`, and for gates also of `centre half-width`. A row number before them, and
    /// later columns, are ignored.
    pub fn read(names: &[String], are_gates: bool, files: &dyn Files) -> Result<Self> {
        let list = |name: &String| {
            let (detector, name) = source(name);
            let parse = |row: &Line| {
                interval(&row.fields(), are_gates).ok_or_else(|| {
                    let other = if are_gates {
                        " or 'centre half-width'"
                    } else {
                        ""
                    };
                    row.error(name, format!("expected 'start end'{other}, in GPS seconds"))
                })
            };
            let rows = read_table(name, files)?.1;
            if rows.is_empty() && !are_gates {
                return Err(Error::input(format!("{name} lists no segments")));
            }
            let intervals = rows.iter().map(parse).collect::<Result<_>>()?;
            Ok((detector, merged(intervals)))
        };
        names.iter().map(list).collect::<Result<_>>().map(Self)
    }

    /// Whether any file is for `detector`.
    pub fn apply_to(&self, detector: Detector) -> bool {
        self.lists_of(detector).next().is_some()
    }

    /// The detector's stretches that reach into `from` to `to`, in order.
    pub fn within(&self, detector: Detector, [from, to]: [f64; 2]) -> Vec<[f64; 2]> {
        let parts = self.lists_of(detector).flat_map(|list| {
            let later = &list[list.partition_point(|interval| interval[1] < from)..];
            later.iter().take_while(|interval| interval[0] <= to)
        });
        merged(parts.copied().collect())
    }

    fn lists_of(&self, detector: Detector) -> impl Iterator<Item = &Vec<[f64; 2]>> {
        let lists = self.0.iter();
        lists.filter_map(move |(own, list)| own.is_none_or(|own| own == detector).then_some(list))
    }
}

fn interval(fields: &[&str], are_gates: bool) -> Option<[f64; 2]> {
    /// A second number below this is a width, and not a time.
    const WIDEST_GATE: f64 = 1e4;
    /// A whole number below this, before two that rise, counts the rows, as in segwizard's files.
    const MOST_ROWS: u32 = 1_000_000;
    let is_counted = matches!(fields, [index, start, end, ..]
        if index.parse().is_ok_and(|index: u32| index < MOST_ROWS) && finite(start) < finite(end));
    let fields = &fields[usize::from(is_counted)..];
    let time = |index: usize| Some(parse_epoch(fields.get(index)?)?.as_secs_f64());
    let first = time(0)?;
    match finite(fields.get(1)?) {
        Some(half @ 0.0..WIDEST_GATE) if are_gates => Some([first - half, first + half]),
        _ => time(1).filter(|&end| end >= first).map(|end| [first, end]),
    }
}

/// In order, with those that touch joined.
pub fn merged(mut intervals: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    intervals.sort_by(|a, b| a[0].total_cmp(&b[0]));
    intervals.dedup_by(|next, kept| {
        let touches = next[0] <= kept[1];
        if touches {
            kept[1] = kept[1].max(next[1]);
        }
        touches
    });
    intervals
}
