//! Whether two toplist files agree, and by how much.

use std::collections::{HashMap, VecDeque};
use std::fmt;

use crate::astro::Orbit;
use crate::formats::{PARAMETER_HEADINGS, ResultTable, statistic_heading, statistic_name};
use crate::stats::Statistic;

/// A mean 2F this near to a list's cut, as a share of it, is tied with it.
const TIE_IN_TWO_F: f64 = 1e-3;
/// The same for log10 of a Bayes factor, as a difference.
const TIE_IN_LOG_B: f64 = 0.01;
/// The columns whose differences decide the verdict.
const JUDGED_HEADINGS: [&str; 2] = ["<2F>", "<2Fr>"];

/// How alike two lists must be to agree.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Tolerance {
    /// How many of each list's best candidates are compared.
    pub top: usize,
    /// The least share of them in common. `None` means 0.95, or 0.90 for lists ranked by BtSGLtL.
    pub common: Option<f64>,
    /// The largest relative rms difference in mean 2F, recalculated or not.
    pub two_f_rms: f64,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self {
            top: 1000,
            common: None,
            two_f_rms: 0.005,
        }
    }
}

/// How one column differs over the templates in common.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The column.
    pub heading: String,
    /// Whether the figures are relative, as they are for means of 2F.
    pub relative: bool,
    /// The root mean square difference.
    pub rms: f64,
    /// The largest difference.
    pub worst: f64,
}

/// What [`compare`] found.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// What the first list is ranked by.
    pub statistic: Statistic,
    /// Candidates compared: those of the longer list, up to the tolerance's `top`.
    pub compared: usize,
    /// Templates that both lists have among them.
    pub matched: usize,
    /// Further templates that count as in common because they are tied with the cut.
    pub tied: usize,
    /// One for each column of statistics that both files have.
    pub differences: Vec<Difference>,
    /// Headings that only one file has.
    pub unshared: Vec<String>,
    /// Why the files differ; empty if they agree.
    pub faults: Vec<String>,
}

impl Comparison {
    /// Whether the files agree.
    pub fn agrees(&self) -> bool {
        self.faults.is_empty()
    }

    /// The share of the compared candidates in common, ties included.
    pub fn share(&self) -> f64 {
        match self.compared {
            0 => 1.0,
            compared => (self.matched + self.tied) as f64 / compared as f64,
        }
    }

    /// The difference in the column with this heading.
    pub fn difference(&self, heading: &str) -> Option<&Difference> {
        self.differences
            .iter()
            .find(|difference| difference.heading == heading)
    }

    fn judge(&mut self, other_statistic: Statistic, tolerance: Tolerance, pairs: usize) {
        let mut faults = Vec::new();
        if self.statistic != other_statistic {
            let [a, b] = [self.statistic, other_statistic].map(statistic_name);
            faults.push(format!("one is ranked by {a} and the other by {b}"));
        }
        let usual_floor = if self.statistic == Statistic::BtsglTl {
            0.90
        } else {
            0.95
        };
        let floor = tolerance.common.unwrap_or(usual_floor);
        if pairs == 0 && self.compared > 0 {
            faults.push("no template is in both".to_owned());
        } else if self.share() < floor {
            faults.push(format!(
                "less than {} of the templates are in common",
                percent(floor)
            ));
        }
        for difference in JUDGED_HEADINGS
            .iter()
            .filter_map(|heading| self.difference(heading))
        {
            if difference.rms.is_nan() || difference.rms > tolerance.two_f_rms {
                let limit = percent(tolerance.two_f_rms);
                faults.push(format!(
                    "{} differs by more than {limit} rms",
                    difference.heading
                ));
            }
        }
        self.faults = faults;
    }
}

/// Matches the best candidates of two lists by their printed parameters and compares their statistics.
pub fn compare(a: &ResultTable, b: &ResultTable, tolerance: Tolerance) -> Comparison {
    let shared = |heading: &str| a.column(heading).zip(b.column(heading));
    let parameters = [&PARAMETER_HEADINGS[..], &Orbit::NAMES].concat();
    let (keys_a, keys_b): (Vec<_>, Vec<_>) = parameters.iter().copied().filter_map(shared).unzip();
    let (best_a, best_b) = (Best::new(a, tolerance.top), Best::new(b, tolerance.top));

    // A file that leaves out a searched parameter has several rows for one key.
    let mut unmatched_b: HashMap<Vec<u64>, VecDeque<&[f64]>> = HashMap::new();
    for row in &best_b.rows {
        unmatched_b
            .entry(key(row, &keys_b))
            .or_default()
            .push_back(row);
    }
    let (mut pairs, mut ties_a) = (Vec::new(), 0);
    for &row in &best_a.rows {
        match unmatched_b
            .get_mut(&key(row, &keys_a))
            .and_then(VecDeque::pop_front)
        {
            Some(partner) => pairs.push((row, partner)),
            None => ties_a += usize::from(best_a.is_tied(row)),
        }
    }
    let ties_b = unmatched_b
        .values()
        .flatten()
        .filter(|row| best_b.is_tied(row))
        .count();

    let (matched, tied) = (pairs.len(), ties_a.min(ties_b));
    // More templates may tie than a list holds. Two such lists can be disjoint, and are compared by rank.
    if matched == 0 && best_a.is_tied_with(&best_b) && best_b.is_tied_with(&best_a) {
        pairs.extend(std::iter::zip(&best_a.rows, &best_b.rows).map(|(&a, &b)| (a, b)));
    }

    let statistics = a
        .headings
        .iter()
        .filter(|heading| !parameters.contains(&heading.as_str()));
    let unshared = a
        .headings
        .iter()
        .chain(&b.headings)
        .filter(|heading| shared(heading).is_none());
    let mut comparison = Comparison {
        statistic: a.statistic,
        compared: best_a.rows.len().max(best_b.rows.len()),
        matched,
        tied,
        differences: statistics
            .filter_map(|heading| difference(heading, shared(heading)?, &pairs))
            .collect(),
        unshared: unshared.cloned().collect(),
        faults: Vec::new(),
    };
    comparison.judge(b.statistic, tolerance, pairs.len());
    comparison
}

/// The best rows of a list, best first.
struct Best<'a> {
    statistic: Statistic,
    /// The columns of the statistic and of mean 2F, which breaks its ties.
    ranked_by: [Option<usize>; 2],
    rows: Vec<&'a [f64]>,
}

impl<'a> Best<'a> {
    fn new(table: &'a ResultTable, top: usize) -> Self {
        let rows = table.ranking().into_iter().take(top);
        Self {
            statistic: table.statistic,
            ranked_by: [statistic_heading(table.statistic), "<2F>"]
                .map(|heading| table.column(heading)),
            rows: rows.map(|row| table.rows[row].as_slice()).collect(),
        }
    }

    fn rank(&self, row: &[f64]) -> [f64; 2] {
        self.ranked_by
            .map(|column| column.map_or(0.0, |column| row[column]))
    }

    fn is_tied(&self, row: &[f64]) -> bool {
        self.is_at_cut(self.rank(row))
    }

    /// Whether no row of `other` is above this list's cut.
    fn is_tied_with(&self, other: &Self) -> bool {
        other.rows.iter().all(|row| self.is_at_cut(other.rank(row)))
    }

    fn is_at_cut(&self, [value, two_f]: [f64; 2]) -> bool {
        let [cut, cut_two_f] = self
            .rows
            .last()
            .map_or([value, two_f], |row| self.rank(row));
        let near_in_two_f = two_f - cut_two_f <= TIE_IN_TWO_F * cut_two_f;
        match self.statistic {
            Statistic::TwoF => near_in_two_f,
            Statistic::NumberCount => value == cut && near_in_two_f,
            _ => value - cut <= TIE_IN_LOG_B,
        }
    }
}

fn key(row: &[f64], columns: &[usize]) -> Vec<u64> {
    // Adding 0 turns -0 into 0.
    columns
        .iter()
        .map(|&column| (row[column] + 0.0).to_bits())
        .collect()
}

fn difference(
    heading: &str,
    (in_a, in_b): (usize, usize),
    pairs: &[(&[f64], &[f64])],
) -> Option<Difference> {
    let relative = heading.starts_with("<2F");
    let gaps = pairs.iter().map(|(a, b)| match (a[in_a], b[in_b]) {
        (a, b) if a == b || (a.is_nan() && b.is_nan()) => 0.0,
        (a, b) if relative => (a - b).abs() / (0.5 * (a.abs() + b.abs())),
        (a, b) => (a - b).abs(),
    });
    Some(Difference {
        heading: heading.to_owned(),
        relative,
        worst: gaps.clone().max_by(|x, y| x.abs().total_cmp(&y.abs()))?,
        rms: (gaps.map(|gap| gap * gap).sum::<f64>() / pairs.len() as f64).sqrt(),
    })
}

fn percent(share: f64) -> String {
    crate::formats::general(100.0 * share, 4) + "%"
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "Of the top {} by {}, {} are in common: {} the same and {} tied with the cut.",
            self.compared,
            statistic_name(self.statistic),
            percent(self.share()),
            self.matched,
            self.tied
        )?;
        if !self.differences.is_empty() {
            writeln!(out, "  {:<14}{:>12}{:>12}", "difference", "rms", "worst")?;
        }
        for difference in &self.differences {
            let [rms, worst] =
                [difference.rms, difference.worst].map(|gap| match difference.relative {
                    true => format!("{:.4}%", 100.0 * gap),
                    false => format!("{gap:.4} "),
                });
            writeln!(out, "  {:<14}{rms:>13}{worst:>12}", difference.heading)?;
        }
        if !self.unshared.is_empty() {
            writeln!(out, "In one file only: {}", self.unshared.join(" "))?;
        }
        match self.agrees() {
            true => write!(out, "The files agree."),
            false => write!(out, "The files differ: {}.", self.faults.join("; ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows are a frequency and a value, which serves as every statistic.
    fn table(statistic: Statistic, rows: impl IntoIterator<Item = (i32, f64)>) -> ResultTable {
        ResultTable {
            statistic,
            comments: Vec::new(),
            headings: ["freq", "<2F>", "log10BtSGLtL"].map(str::to_owned).to_vec(),
            rows: rows
                .into_iter()
                .map(|(freq, value)| vec![freq.into(), value, value])
                .collect(),
        }
    }

    /// 100 rows that fall by `step` to 10, the last `moved` of them at other frequencies.
    fn list(statistic: Statistic, step: f64, moved: i32) -> ResultTable {
        let row = |rank| {
            (
                if rank < moved { 1000 + rank } else { rank },
                10.0 + step * f64::from(rank),
            )
        };
        table(statistic, (0..100).map(row))
    }

    #[test]
    fn the_share_in_common_decides_with_ties_forgiven() {
        for (statistic, step, moved, tied, agrees) in [
            (Statistic::TwoF, 1.0, 6, 1, true),
            (Statistic::TwoF, 1.0, 7, 1, false),
            (Statistic::TwoF, 0.0003, 30, 30, true),
            (Statistic::TwoF, 0.003, 30, 4, false),
            (Statistic::TwoF, 0.0, 100, 100, true),
            (Statistic::BtsglTl, 0.004, 13, 3, true),
            (Statistic::BtsglTl, 0.004, 14, 3, false),
        ] {
            let found = compare(
                &list(statistic, step, 0),
                &list(statistic, step, moved),
                Tolerance::default(),
            );
            assert_eq!(
                (found.matched as i32, found.tied, found.agrees()),
                (100 - moved, tied, agrees),
                "{found}"
            );
        }
    }

    #[test]
    fn disjoint_lists_tied_at_other_values_differ() {
        let flat = |first: i32, value: f64| {
            table(Statistic::TwoF, (first..first + 9).map(|at| (at, value)))
        };
        assert!(!compare(&flat(0, 10.0), &flat(100, 10.02), Tolerance::default()).agrees());
    }

    #[test]
    fn mean_two_f_may_differ_only_by_the_tolerance() {
        let scaled = |factor: f64| {
            table(
                Statistic::TwoF,
                (1..50).map(|at| (at, factor * f64::from(at))),
            )
        };
        assert!(compare(&scaled(1.0), &scaled(1.004), Tolerance::default()).agrees());
        let found = compare(&scaled(1.0), &scaled(1.006), Tolerance::default());
        assert!((found.difference("<2F>").unwrap().rms - 0.006 / 1.003).abs() < 1e-12);
        assert!(
            found
                .to_string()
                .ends_with("<2F> differs by more than 0.5% rms.")
        );
    }

    #[test]
    fn a_shorter_list_agrees_only_as_far_as_it_goes() {
        let best = |count: i32| {
            table(
                Statistic::TwoF,
                (100 - count..100).map(|at| (at, f64::from(at))),
            )
        };
        assert!(!compare(&best(50), &best(10), Tolerance::default()).agrees());
        assert!(!compare(&best(0), &best(10), Tolerance::default()).agrees());
        assert!(
            compare(
                &best(50),
                &best(10),
                Tolerance {
                    top: 10,
                    ..Tolerance::default()
                }
            )
            .agrees()
        );
        assert!(compare(&best(0), &best(0), Tolerance::default()).agrees());
    }
}
