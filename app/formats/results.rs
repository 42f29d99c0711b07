//! Toplist files, as HierarchSearchGCT writes them.

use rustc_hash::FxHashMap;

use super::columns::{Field, Layout, PARAMETER_HEADINGS};
use super::on_one_line;
use super::printf::{push_fixed, push_general, push_whole};
use crate::astro::Orbit;
use crate::parallel::*;
use crate::stats::{Candidate, Statistic, Toplist};

pub(super) const STATISTIC_PREFIX: &str = "%% candidates selected by ";
/// Begins the header lines that spell out every flag of a search that had an `@file`.
pub const SETTING_PREFIX: &str = "setting: ";
/// Begins the header's line that gives the reference time.
pub const REFERENCE_PREFIX: &str = "reference time: ";
pub(super) const COLUMNS_LINE: &str = "%% columns:";
/// Shows that a result file is complete.
pub const LAST_LINE: &str = "%DONE";
/// More threads than this allows would only queue for fresh memory.
const ROWS_PER_THREAD: usize = 7000;

/// Each statistic's name in a header, and the heading of its column.
pub(super) const STATISTICS: [(Statistic, &str, &str); 5] = [
    (Statistic::TwoF, "<2F>", "<2F>"),
    (Statistic::NumberCount, "nc", "nc"),
    (Statistic::Bsgl, "BSGL", "log10BSGL"),
    (Statistic::BsglTl, "BSGLtL", "log10BSGLtL"),
    (Statistic::BtsglTl, "BtSGLtL", "log10BtSGLtL"),
];

fn statistic_row(statistic: Statistic) -> (Statistic, &'static str, &'static str) {
    let row = STATISTICS.into_iter().find(|row| row.0 == statistic);
    row.expect("every statistic has a row")
}

/// What headers and file names call a statistic.
pub fn statistic_name(statistic: Statistic) -> &'static str {
    statistic_row(statistic).1
}

/// The heading of a statistic's column.
pub fn statistic_heading(statistic: Statistic) -> &'static str {
    statistic_row(statistic).2
}

/// A candidate's line in a toplist file.
pub(crate) struct PrintedRow {
    /// As printed, which decides the order of the rows.
    parameters: [f64; 6],
    pub text: String,
}

impl PrintedRow {
    /// `text` begins with this many `parameters`.
    pub fn read(text: &str, parameters: usize) -> Self {
        let mut cells = text.split(' ').take(parameters).flat_map(str::parse);
        Self {
            parameters: std::array::from_fn(|_| cells.next().unwrap_or(0.0)),
            text: text.to_owned(),
        }
    }
}

#[derive(Default)]
struct Printer {
    line: Vec<u8>,
    /// The text and printed value of sky positions and spin-downs, which many rows share.
    known: FxHashMap<u64, (Vec<u8>, f64)>,
}

impl Printer {
    fn push_grid_value(&mut self, value: f64) -> f64 {
        let (text, printed) = self.known.entry(value.to_bits()).or_insert_with(|| {
            let mut text = vec![b' '];
            let printed = push_parameter(&mut text, value, 13);
            (text, printed)
        });
        self.line.extend_from_slice(text);
        *printed
    }
}

/// Gives the value as it is printed.
fn push_parameter(line: &mut Vec<u8>, value: f64, digits: usize) -> f64 {
    let start = line.len();
    push_general(line, value, digits);
    let printed = str::from_utf8(&line[start..]).ok();
    printed.and_then(|text| text.parse().ok()).unwrap_or(value)
}

/// The line of headings, and each candidate's line.
pub(crate) fn printed_rows(
    layout: Layout,
    detectors: &[&str],
    candidates: &[Candidate],
) -> (String, Vec<PrintedRow>) {
    let columns = layout.statistics(detectors);
    let parameter_count = if layout.f3dot { 6 } else { 5 };
    let mut headings = PARAMETER_HEADINGS[..parameter_count].to_vec();
    headings.extend(columns.iter().map(|(heading, ..)| heading.as_str()));
    headings.extend(Orbit::NAMES.into_iter().filter(|_| layout.orbit));

    let row = |printer: &mut Printer, candidate: &Candidate| {
        let [f0, f1, f2, f3] = candidate.spin.0;
        let others = [candidate.sky.alpha, candidate.sky.delta, f1, f2, f3];
        let mut parameters = [0.0; 6];
        printer.line.clear();
        parameters[0] = push_parameter(&mut printer.line, f0, 16);
        for (printed, &value) in parameters[1..parameter_count].iter_mut().zip(&others) {
            *printed = printer.push_grid_value(value);
        }
        let mut candidate = *candidate;
        for (_, field, detector) in &columns {
            printer.line.push(b' ');
            match field(&mut candidate, *detector) {
                Field::Count(count) => push_whole(&mut printer.line, *count),
                Field::Real(value) => push_fixed(&mut printer.line, *value),
            }
        }
        if let Some(orbit) = candidate.orbit {
            for value in orbit.values() {
                printer.line.push(b' ');
                push_general(&mut printer.line, value, 16);
            }
        }
        let text = String::from_utf8(printer.line.clone()).expect("numbers are ASCII");
        PrintedRow { parameters, text }
    };
    let rows =
        (candidates.par_iter().with_min_len(ROWS_PER_THREAD)).map_init(Printer::default, row);
    (headings.join(" "), rows.collect())
}

/// The text of a toplist file. `header` is its first comment lines.
pub(crate) fn toplist_text(
    header: &str,
    layout: Layout,
    detectors: &[&str],
    toplist: &Toplist,
) -> String {
    let (headings, rows) = printed_rows(layout, detectors, &toplist.candidates);
    toplist_file(header, toplist.statistic, &headings, rows)
}

/// The same, from rows that are printed already.
fn toplist_file(
    header: &str,
    statistic: Statistic,
    headings: &str,
    rows: Vec<PrintedRow>,
) -> String {
    let mut text = toplist_head(header, statistic, headings);
    push_rows(&mut text, rows);
    text + LAST_LINE + "\n"
}

/// What comes before the rows.
pub(crate) fn toplist_head(header: &str, statistic: Statistic, headings: &str) -> String {
    format!(
        "{header}{}{COLUMNS_LINE}\n%% {headings}\n",
        statistic_line(statistic)
    )
}

/// Adds `rows` in a file's order.
pub(crate) fn push_rows(text: &mut String, mut rows: Vec<PrintedRow>) {
    rows.sort_by(|a, b| {
        (a.parameters.partial_cmp(&b.parameters)).unwrap_or(std::cmp::Ordering::Equal)
    });
    text.reserve(rows.iter().map(|row| row.text.len() + 1).sum::<usize>() + 2 * LAST_LINE.len());
    text.extend(rows.iter().flat_map(|row| [&row.text[..], "\n"]));
}

pub(super) fn statistic_line(statistic: Statistic) -> String {
    let name = statistic_name(statistic);
    format!("{STATISTIC_PREFIX}{name} as toplist statistic\n")
}

/// The header line that says when the rows' frequencies hold, which the flags may leave to the data.
pub fn reference_line(gps_seconds: f64) -> String {
    format!("{REFERENCE_PREFIX}{gps_seconds}")
}

/// The header lines, without comment marks, from which a search's flags can be read back.
pub fn setting_lines(args: &[String]) -> Vec<String> {
    let line = |arg: &String| format!("{SETTING_PREFIX}'{}'", on_one_line(arg));
    args.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::astro::Spin;
    use crate::formats::ResultTable;

    const ORBIT: [f64; 5] = [1.44, 68023.7, 1_238_166_018.25, 0.1, 2.0];

    fn text(layout: Layout) -> String {
        let candidate = |f0, f1| Candidate {
            spin: Spin([f0, f1, 0.0, 0.0]),
            orbit: layout.orbit.then_some(Orbit::from_values(ORBIT)),
            ..Candidate::default()
        };
        let toplist = Toplist {
            statistic: Statistic::TwoF,
            candidates: vec![
                candidate(100.5, 0.0),
                candidate(99.0, 1e-9),
                candidate(99.0, -1e-9),
            ],
        };
        toplist_text("", layout, &["H1", "L1"], &toplist)
    }

    #[test]
    fn rows_are_sorted_by_their_parameters() {
        let expected = "%% candidates selected by <2F> as toplist statistic\n%% columns:\n\
            %% freq alpha delta f1dot f2dot nc <2F>\n\
            99 0 0 -1e-09 0 0 0.000000\n99 0 0 1e-09 0 0 0.000000\n100.5 0 0 0 0 0 0.000000\n%DONE\n";
        assert_eq!(text(Layout::default()), expected);
    }

    #[test]
    fn a_file_with_every_column_reads_back() {
        let table = ResultTable::parse(&text(Layout::FULL).replace('\n', "\r\n")).unwrap();
        assert_eq!((table.headings.len(), table.rows.len()), (33, 3));
        assert_eq!(table.candidates()[0].orbit.unwrap().values(), ORBIT);
        assert_eq!(table.column("max2F_L1seg"), Some(18));
        assert_eq!(table.detectors(), ["H1", "L1"]);
    }

    #[test]
    fn a_table_gives_its_command_candidates_and_csv() {
        let header = "%% argv[0]: 'x'\n%% argv[1]: '@a,=b'\n";
        let body = text(Layout::default()).replace("100.5 0 0 0 0 0 0.0", "100.5 1 0 0 0 3 7.5");
        let table = ResultTable::parse(&format!("{header}{body}")).unwrap();
        assert_eq!(table.args(), ["@a,=b"]);
        let best = table.candidates()[0];
        assert_eq!((best.spin.0[0], best.sky.alpha), (100.5, 1.0));
        assert_eq!((best.score.number_count, best.score.two_f), (3, 7.5));
        let csv = "freq,alpha,delta,f1dot,f2dot,nc,<2F>,provenance\n\
            100.5,1,0,0,0,3,7.5,\"# argv[0]: 'x' # argv[1]: '@a,=b' # candidates selected by <2F> as toplist statistic\"\n\
            99,0,0,-1e-9,0,0,0,\n99,0,0,1e-9,0,0,0,\n";
        assert_eq!(table.to_csv(), csv);
        let spelt_out = format!("{header}%% setting: '--Freq=99'\n{body}");
        assert_eq!(
            ResultTable::parse(&spelt_out).unwrap().args(),
            ["--Freq=99"]
        );
    }

    #[test]
    fn damage_is_distinguished_from_lalsuites_spare_headings() {
        let whole = text(Layout::default());
        let spare = whole.replace("nc <2F>", "nc <2F> log10BSGLtL max2F");
        assert_eq!(ResultTable::parse(&spare), ResultTable::parse(&whole));
        for (from, to, problem) in [
            ("%DONE", "", "cut short"),
            ("100.5 ", "", "line 6"),
            ("100.5", "nan", "line 6"),
            ("columns", "", "not a toplist"),
        ] {
            let error = ResultTable::parse(&whole.replace(from, to)).unwrap_err();
            error.assert_says(problem);
        }
    }
}
