//! What a unit of a campaign writes: one toplist file for all its lists, whose rows go on with
//! the template's indices and its exact ranking keys. A follow-up or injections have an outcome for a row.

use std::fmt::Write;
use std::ops::Range;

use super::results::{COLUMNS_LINE, LAST_LINE, STATISTICS, statistic_line};
use super::{on_one_line, statistic_name};
use crate::FileProblem;
use crate::stats::Statistic;

const KIND: &str = "%% chirpless unit result ";
const FORMAT: &str = "1";
const UNIT_PREFIX: &str = "%% unit: ";
const DEVICE_PREFIX: &str = "%% device: ";
const CHECKSUM_PREFIX: &str = "%% crc32: ";
const OUTCOME_HEADING: &str = "%% outcome";
const PLACE_HEADINGS: &str = "subBand skyIndex f1Index f2Index f3Index bin";

/// A template's indices in sky, the three spin-downs and frequency. Spin-downs count fine points.
pub type Place = [u64; 5];

/// A unit's result, borrowing from its text.
#[derive(Debug, Clone, PartialEq)]
pub struct UnitResult<'a> {
    /// Of the band's search.
    pub signature: &'a str,
    /// The coarse points that were searched.
    pub points: Range<u64>,
    /// How long that took.
    pub seconds: f64,
    /// Where.
    pub device: &'a str,
    /// What each list is ranked by. Outcomes have none.
    pub statistics: Vec<Statistic>,
    /// Those of a toplist file of this search.
    pub headings: &'a str,
    /// Each template that is on any list, once.
    pub rows: Vec<UnitRow<'a>>,
}

/// One candidate.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct UnitRow<'a> {
    /// Its row in a toplist file.
    pub printed: &'a str,
    /// Of `--toplistBand`.
    pub sub_band: u64,
    /// Its template.
    pub place: Place,
    /// For each list, the statistic and the value that breaks its ties.
    pub keys: [[f32; 2]; 3],
}

impl UnitRow<'_> {
    /// The numbers of its row in a toplist file. One that is none is NaN.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        (self.printed.split(' ')).map(|cell| cell.parse().unwrap_or(f64::NAN))
    }
}

impl<'a> UnitResult<'a> {
    /// That of a follow-up or injections, with a line for each of its `points`.
    pub fn of_outcomes(
        signature: &'a str,
        points: Range<u64>,
        seconds: f64,
        device: &'a str,
        lines: &'a [String],
    ) -> Self {
        Self {
            signature,
            points,
            seconds,
            device,
            statistics: Vec::new(),
            headings: "",
            rows: lines.iter().flat_map(|line| row(line, 0)).collect(),
        }
    }

    /// The file. `header` is further comment lines.
    pub fn to_text(&self, header: &str) -> String {
        let Range { start, end } = self.points;
        let mut text = format!(
            "{KIND}{FORMAT}\n{UNIT_PREFIX}{} {start} {end} {:.3}\n{DEVICE_PREFIX}{}\n{header}",
            self.signature,
            self.seconds,
            on_one_line(self.device),
        );
        let _ = match self.statistics.first().copied().map(statistic_line) {
            Some(line) => write!(
                text,
                "{line}{COLUMNS_LINE}\n%% {} {PLACE_HEADINGS}",
                self.headings
            ),
            None => write!(text, "{COLUMNS_LINE}\n{OUTCOME_HEADING}"),
        };
        for name in self.statistics.iter().copied().map(statistic_name) {
            let _ = write!(text, " key:{name} tie:{name}");
        }
        for row in &self.rows {
            let [sky, f1, f2, f3, bin] = row.place;
            text.extend(["\n", row.printed]);
            if !self.statistics.is_empty() {
                let _ = write!(text, " {} {sky} {f1} {f2} {f3} {bin}", row.sub_band);
            }
            for [key, tie] in &row.keys[..self.statistics.len()] {
                let _ = write!(text, " {key:?} {tie:?}");
            }
        }
        let checksum = checksum(text.lines());
        text + &format!("\n{CHECKSUM_PREFIX}{checksum}\n{LAST_LINE}\n")
    }

    /// Reads the text of a file.
    pub fn parse(text: &'a str) -> Result<Self, FileProblem> {
        let mut lines = text.trim_end().lines();
        let first = lines.next().unwrap_or_default();
        match first.strip_prefix(KIND) {
            None if !KIND.starts_with(first) => return Err(FileProblem::NotUnitResult),
            Some(format) if format != FORMAT && text.contains('\n') => {
                return Err(FileProblem::LaterFormat);
            }
            _ => {}
        }
        if lines.next_back() != Some(LAST_LINE) {
            return Err(FileProblem::CutShort);
        }
        let stated = lines
            .next_back()
            .and_then(|line| line.strip_prefix(CHECKSUM_PREFIX));
        if stated != Some(&checksum(std::iter::once(first).chain(lines.clone()))) {
            return Err(FileProblem::Checksum);
        }
        Self::from_lines(lines).ok_or(FileProblem::Damaged)
    }

    fn from_lines(mut lines: impl Iterator<Item = &'a str>) -> Option<Self> {
        let unit: Vec<&str> = lines
            .next()?
            .strip_prefix(UNIT_PREFIX)?
            .split(' ')
            .collect();
        let [signature, first, end, seconds] = unit[..] else {
            return None;
        };
        let device = lines.next()?.strip_prefix(DEVICE_PREFIX)?;
        lines.find(|line| *line == COLUMNS_LINE)?;
        let columns = lines.next()?;
        let (headings, keys) = match columns == OUTCOME_HEADING {
            true => ("", ""),
            false => columns.strip_prefix("%% ")?.split_once(PLACE_HEADINGS)?,
        };
        let named = |heading: &str| {
            let name = heading.strip_prefix("key:")?;
            Some(STATISTICS.iter().find(|row| row.1 == name)?.0)
        };
        let statistics: Vec<_> = keys
            .split_whitespace()
            .step_by(2)
            .map(named)
            .collect::<Option<_>>()?;
        if !(1..=3).contains(&statistics.len()) && columns != OUTCOME_HEADING {
            return None;
        }
        let rows = lines.map(|line| row(line, statistics.len()));
        Some(Self {
            signature,
            points: first.parse().ok()?..end.parse().ok()?,
            seconds: seconds
                .parse()
                .ok()
                .filter(|seconds| (0.0..1e9).contains(seconds))?,
            device,
            headings: headings.trim_end(),
            rows: rows.collect::<Option<_>>()?,
            statistics,
        })
    }
}

fn row(line: &str, lists: usize) -> Option<UnitRow<'_>> {
    let mut cells = line.rsplitn(2 * lists + 7, ' ');
    let (mut keys, mut place) = ([[0.0; 2]; 3], Place::default());
    if lists == 0 {
        return Some(UnitRow {
            printed: line,
            sub_band: 0,
            place,
            keys,
        });
    }
    for key in keys[..lists].as_flattened_mut().iter_mut().rev() {
        *key = cells
            .next()?
            .parse()
            .ok()
            .filter(|key: &f32| !key.is_nan())?;
    }
    for index in place.iter_mut().rev() {
        *index = cells.next()?.parse().ok()?;
    }
    Some(UnitRow {
        sub_band: cells.next()?.parse().ok()?,
        printed: cells.next()?,
        place,
        keys,
    })
}

/// As if each line ended in a line feed, so that a change of line endings does no harm.
fn checksum<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut crc = flate2::Crc::new();
    for line in lines {
        crc.update(line.as_bytes());
        crc.update(b"\n");
    }
    format!("{:08x}", crc.sum())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::ResultTable;

    /// As release 0.1 writes it.
    const FORMAT_1: &str = "%% chirpless unit result 1\n%% unit: 00ff 4 9 1.500\n%% device: CPU engine (1 thread)\n\
        %% candidates selected by <2F> as toplist statistic\n%% columns:\n\
        %% freq alpha delta f1dot f2dot nc <2F> subBand skyIndex f1Index f2Index f3Index bin key:<2F> tie:<2F>\n\
        50.5 1 0.5 0 0 2 7.100000 0 1 2 0 0 17 7.1000004 2.0\n%% crc32: ed23123a\n%DONE\n";

    #[test]
    fn format_1_reads_back_exactly_and_is_a_toplist_file() {
        let result = UnitResult::parse(FORMAT_1).unwrap();
        assert_eq!((result.signature, &result.points), ("00ff", &(4..9)));
        assert_eq!(result.rows[0].place, [1, 2, 0, 0, 17]);
        assert_eq!(result.rows[0].keys[0], [7.1_f32.next_up(), 2.0]);
        assert_eq!(result.to_text(""), FORMAT_1);
        assert_eq!(
            UnitResult::parse(&FORMAT_1.replace('\n', "\r\n")),
            Ok(result)
        );
        assert_eq!(
            ResultTable::parse(FORMAT_1).unwrap().candidates()[0]
                .score
                .two_f,
            7.1
        );
    }

    #[test]
    fn every_cut_and_every_changed_byte_is_noticed() {
        for length in 0..FORMAT_1.len() - 1 {
            let cut = UnitResult::parse(&FORMAT_1[..length]);
            assert_eq!(cut, Err(FileProblem::CutShort));
            let mut bytes = FORMAT_1.as_bytes().to_vec();
            bytes[length] ^= 1;
            assert!(
                UnitResult::parse(str::from_utf8(&bytes).unwrap()).is_err(),
                "{length}"
            );
        }
    }
}
