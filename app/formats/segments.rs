//! Lists of stretches of time: a search's segments, science segments and gates.

use std::collections::BTreeSet;

use super::table::{Column, DETECTOR, Row, Schema, Table, is_value};
use super::text::Limit;
use super::{Files, finite, parse_epoch};
use crate::astro::{Detector, GpsTime};
use crate::sort::SharedSort;
use crate::{Error, FileProblem, Result, ValueError};

const START: Column = Column {
    names: "start begin starttime tstart segstart segmentstart from",
    resembles: |heading| heading.contains("start begin"),
};
pub(super) const END: Column = Column {
    names: "end stop endtime stoptime tend tstop segend segmentend to",
    resembles: |heading| heading.contains("end stop"),
};
const DURATION: Column = Column::named("duration length dur span tspan");
const COUNT: Column = Column::named("nsft nsfts numsft numsfts sfts sftcount numberofsfts count n");
const CENTRE: Column = Column::named("centre center centraltime peaktime time gps t");

const SEGMENTS: Schema = Schema {
    columns: &[START, END, DURATION, COUNT, DETECTOR, CENTRE],
    required: 2,
    has_labels: false,
    limit: Limit::SHORT,
};
const STRETCHES: Schema = Schema {
    limit: Limit::LONG,
    ..SEGMENTS
};

const SEGMENT_ROWS: &str = "'start end' or 'start end SFT-count', with no thousands separators; more columns need a row of headings";
/// No detector took data before this GPS time, and no index, angle or frequency is so large.
const EARLIEST_DATA: i64 = 100_000_000;
/// A gate's second number below this is a half-width, and not a time.
const WIDEST_GATE: f64 = 1e4;

/// One line of a segment list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SegmentLine {
    /// SFTs that start at this time or later belong to the segment...
    pub start: GpsTime,
    /// ...if they start before this one.
    pub end: GpsTime,
    /// How many SFTs the list expects, summed over detectors.
    pub sft_count: Option<usize>,
}

/// Reads rows of `start end`, `start end count` or `start end hours count`, as LALSuite does, or of
/// `[index] start end duration`, as GWOSC and segwizard write them. Sorts them.
pub fn read_segments(
    name: &str,
    files: &dyn Files,
    warnings: &mut Vec<String>,
) -> Result<Vec<SegmentLine>> {
    let table = Table::read(name, files, &SEGMENTS)?;
    let (layout, width) = (Layout::of(&table)?, table.first_row.len());
    let is_lalsuites = !layout.is_headed && layout.start == 0;
    let count = match table.find(&COUNT) {
        // Before the times, `n` numbers the rows.
        Some(count) if count < layout.start && table.headings[count].name == "n" => None,
        Some(count) => Some(count),
        None => {
            (is_lalsuites && width > 2 && is_value(&table.first_row[width - 1])).then(|| width - 1)
        }
    };
    let mut seen = BTreeSet::new();
    let mut segments = table.rows(|row| {
        let (found, first) = (row.width(), width);
        if !layout.is_headed && found != width && (count.is_some() || width == 2) {
            return Err(ValueError::SegmentWidth { found, first });
        }
        if is_lalsuites && width > 4 && count.is_some() {
            return Err(ValueError::Layout(SEGMENT_ROWS));
        }
        let [start, end] = layout.ends(row)?;
        if end <= start {
            return Err(ValueError::BackwardSegment);
        }
        if !seen.insert((start, end)) {
            return Err(ValueError::RepeatedSegment);
        }
        let sft_count = count.map_or(Ok(None), |count| sft_count(row, count, end.since(start)))?;
        Ok(SegmentLine {
            start,
            end,
            sft_count,
        })
    })?;
    if segments.is_empty() {
        return Err(Error::in_file(name, FileProblem::Lacks("segments")));
    }
    if is_lalsuites && width == 4 && count.is_some() {
        warnings.push(format!(
            "{name} has the old four columns; the third is ignored"
        ));
    }
    segments.shared_sort_by_key(|segment| (segment.start, segment.end));
    Ok(segments)
}

/// Reads science segments, or gates, which may also be rows of `centre half-width`. Gives each row's
/// detector, if it names one, and its ends in GPS seconds.
pub fn read_stretches(
    name: &str,
    are_gates: bool,
    files: &dyn Files,
) -> Result<Vec<(Option<Detector>, [f64; 2])>> {
    let table = Table::read(name, files, &STRETCHES)?;
    let detector = table.find(&DETECTOR);
    let centre = table
        .find(&CENTRE)
        .filter(|_| are_gates && table.find(&START).is_none());
    let duration = table.find(&DURATION);
    let layout = match centre {
        Some(centre) => Layout::by_place(centre),
        None => Layout::of(&table)?,
    };
    table.rows(|row| {
        let half_width = match (centre.and(duration), finite(row.cell(layout.end))) {
            (Some(duration), _) => Some(row.seconds(duration)? / 2.0),
            (_, Some(half @ 0.0..WIDEST_GATE)) if are_gates && !layout.is_duration => Some(half),
            _ => None,
        };
        let [start, end] = match half_width {
            Some(half) => {
                let centre = time(row, layout.start)?.as_secs_f64();
                [centre - half, centre + half]
            }
            None => layout.ends(row)?.map(GpsTime::as_secs_f64),
        };
        match start <= end {
            true => Ok((row.detector(detector)?, [start, end])),
            false => Err(ValueError::BackwardSegment),
        }
    })
}

/// Whether a file's headings or first row are those of a segment list.
pub(super) fn is_segment_list(name: &str, files: &dyn Files) -> bool {
    let table = Table::read(name, files, &SEGMENTS);
    table.is_ok_and(|table| {
        let is_pair =
            |start: usize| (start..start + 2).all(|column| is_time_of_data(&table, column));
        Layout::of(&table).is_ok_and(|layout| layout.is_headed || is_pair(layout.start))
    })
}

/// Where a table has its times.
struct Layout {
    start: usize,
    /// The column of the end, or of the duration.
    end: usize,
    is_duration: bool,
    is_headed: bool,
}

impl Layout {
    fn of(table: &Table) -> Result<Self> {
        let is_duration = table.find(&END).is_none();
        let ends = table
            .find(&START)
            .zip(table.find(&END).or(table.find(&DURATION)));
        if let Some((start, end)) = ends {
            return Ok(Self {
                start,
                end,
                is_duration,
                is_headed: true,
            });
        }
        // Segwizard puts an index before the times, and others the name of a flag.
        let is_start =
            |column: &usize| is_time_of_data(table, *column) && is_time_of_data(table, column + 1);
        let numbers = Vec::from_iter(table.first_row.iter().map_while(|cell| finite(cell)));
        let is_segwizards =
            matches!(numbers[..], [_, start, end, duration] if end - start == duration);
        let start = (0..2).find(is_start).unwrap_or(is_segwizards.into());
        let is_moved = |column, place| table.find(column).is_some_and(|own| own != place);
        match (is_moved(&START, start), is_moved(&END, start + 1)) {
            (true, _) => Err(table.missing(&END)),
            (_, true) => Err(table.missing(&START)),
            _ => Ok(Self::by_place(start)),
        }
    }

    fn by_place(start: usize) -> Self {
        Self {
            start,
            end: start + 1,
            is_duration: false,
            is_headed: false,
        }
    }

    fn ends(&self, row: &Row) -> Result<[GpsTime; 2], ValueError> {
        let start = time(row, self.start)?;
        match self.is_duration {
            true => match row.seconds(self.end)? {
                long if long >= start.as_secs_f64().max(EARLIEST_DATA as f64) => {
                    Err(ValueError::DurationIsTime)
                }
                duration => Ok([start, start.after(duration)]),
            },
            false => Ok([start, time(row, self.end)?]),
        }
    }
}

fn is_time_of_data(table: &Table, column: usize) -> bool {
    let time = table
        .first_row
        .get(column)
        .and_then(|cell| parse_epoch(cell));
    time.is_some_and(|time| time.seconds() >= EARLIEST_DATA)
}

fn time(row: &Row, column: usize) -> Result<GpsTime, ValueError> {
    let is_group = |at: usize| {
        row.cell(column + at)
            .split('.')
            .next()
            .is_some_and(|digits| digits.len() == 3)
    };
    if row.cell(column).len() <= 3 && is_group(1) && is_group(2) {
        return Err(ValueError::ThousandsSeparators);
    }
    match (row.time(column)?, finite(row.cell(column))) {
        (time, _) if time.seconds() < 0 => Err(row.unreadable(column, "a time since 1980")),
        // LALSuite holds a segment's ends as doubles.
        (time, Some(seconds)) if (time.as_secs_f64() - seconds).abs() < 1e-3 => {
            Ok(GpsTime::from_secs_f64(seconds))
        }
        (time, _) => Ok(time),
    }
}

/// `None` for 0, and for the segment's duration.
fn sft_count(row: &Row, column: usize, duration: f64) -> Result<Option<usize>, ValueError> {
    match finite(row.cell(column)) {
        Some(number) if number == 0.0 || (number - duration).abs() <= 1.0 => Ok(None),
        Some(number @ 0.0..) if number.fract() == 0.0 => Ok(Some(number as usize)),
        _ => Err(row.unreadable(column, "a number of SFTs")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::MemoryFiles;

    fn read(text: &str) -> Result<Vec<SegmentLine>> {
        read_segments("list", &MemoryFiles::with("list", text), &mut Vec::new())
    }

    #[test]
    fn every_layout_gives_sorted_segments() {
        let clean = read("10 20 0\n20 30 7\n").unwrap();
        assert_eq!(clean[0].sft_count, None);
        assert_eq!((clean[1].end.seconds(), clean[1].sft_count), (30, Some(7)));
        for text in [
            "start,end,n\r\n20,30,7\r\n10,20,0",
            ",stop,start,SFTs,note\n0,20,10,0,a\n1,30,20,7,b",
            "10;20;0\n1980-01-06T00:00:20;30;7.0",
            "10\t20 0.1 0\n2e1 30.0 0.1 7",
            "# start end hours nSFT\n10 20 0.1 0\n20 30 0.1 7",
        ] {
            assert_eq!(read(text).unwrap(), clean, "{text}");
        }
    }

    #[test]
    fn doubtful_durations_are_rejected() {
        for (text, cause) in [
            ("# start length\n1368975618 1368979218", "looks like a time"),
            ("start,duration (min)\n1368975618,60", "unit"),
        ] {
            read(text).unwrap_err().assert_says(cause);
        }
    }

    #[test]
    fn public_lists_serve_a_search_and_make_sfts() {
        let expected = [[1368975618.0, 1368979218.0], [1369062018.0, 1369069218.0]];
        for text in [
            "1368975618 1368979218 3600\n1369062018 1369069218 7200\n",
            "0 1368975618 1368979218 3600\n1 1369062018 1369069218 7200\n",
            "# seg\tstart\tstop\tduration\n0\t1368975618\t1368979218\t3600.0\n1\t1369062018\t1369069218\t7200.0\n",
            "H1:DATA 1368975618 1368979218\nH1:DATA 1369062018 1369069218\n",
            "0,1\n1368975618,1368979218\n1369062018,1369069218\n",
            "num,GPS start,duration (h),duty (%)\n1,1368975618,1,67%\n2,1369062018,2,70%\nTotal,,3,\n",
            "Start time (UTC)\tEnd time (UTC)\n2023-05-24 15:00:00\t2023-05-24 16:00:00\n2023-05-25 15:00:00\t2023-05-25 17:00:00",
            "start (MJD UTC),length\n60088.625,3600\n60089.625,7200",
        ] {
            let segments = read(text).expect(text);
            assert!(segments.iter().all(|own| own.sft_count.is_none()), "{text}");
            let ends = segments
                .iter()
                .map(|own| [own.start, own.end].map(GpsTime::as_secs_f64));
            assert_eq!(Vec::from_iter(ends), expected, "{text}");
            let stretches =
                read_stretches("list", false, &MemoryFiles::with("list", text)).expect(text);
            assert_eq!(stretches, expected.map(|ends| (None, ends)), "{text}");
            assert!(
                is_segment_list("list", &MemoryFiles::with("list", text)),
                "{text}"
            );
        }
        assert_eq!(read("0 10 25 15"), read("10 25"));
        assert!(!is_segment_list("{1368975618 0}", &MemoryFiles::new()));
    }

    #[test]
    fn gates_have_ends_or_a_centre() {
        for text in [
            "1300000010 0.5 0.25",
            "1300000009.5 1300000010.5",
            "start end\n1300000010 0.5",
            "start,duration\n1300000009.5,1",
            "snr,time,duration\n80,1300000010,1",
            "# time half_width taper\n1300000010 0.5 0.25",
        ] {
            let gates = read_stretches("list", true, &MemoryFiles::with("list", text)).expect(text);
            assert_eq!(gates, [(None, [1300000009.5, 1300000010.5])], "{text}");
        }
        let gates = read_stretches("{ifo,start,end; L1,1,2}", true, &MemoryFiles::new()).unwrap();
        assert_eq!(gates[0].0, Detector::named("L1"));
    }

    #[test]
    fn a_bad_row_is_named_by_its_line() {
        for row in [
            "20",
            "20 30 4",
            "30 20",
            "20 nan",
            "#N/A 30",
            "20,5 30,5",
            "start end",
            "60100 60101",
            "1 300 000",
        ] {
            let error = read(&format!("10 20\n\n{row}")).unwrap_err().to_string();
            assert!(error.starts_with("list, line 3: "), "{error}");
        }
    }
}
