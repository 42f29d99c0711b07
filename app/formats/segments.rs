//! Segment lists.

use std::collections::BTreeSet;

use super::{Files, Line, finite, parse_epoch, read_short_table};
use crate::astro::GpsTime;
use crate::{Error, Result};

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

/// Reads rows of `start end`, `start end count` or `start end hours count`, and sorts them.
pub fn read_segments(
    name: &str,
    files: &dyn Files,
    warnings: &mut Vec<String>,
) -> Result<Vec<SegmentLine>> {
    let (headings, rows) = read_short_table(name, files)?;
    let Some(first) = rows.first() else {
        return Err(Error::input(format!(
            "the segment list {name} has no segments"
        )));
    };
    let columns = first.fields().len();
    let named = headings.and_then(|headings| named_columns(&headings.fields(), columns));
    let mut segments = rows
        .iter()
        .map(|row| {
            segment(row, columns, named.as_deref()).map_err(|problem| row.error(name, problem))
        })
        .collect::<Result<Vec<_>>>()?;
    let mut seen = BTreeSet::new();
    if let Some(again) =
        (segments.iter()).position(|segment| !seen.insert((segment.start, segment.end)))
    {
        return Err(rows[again].error(name, "this segment is listed twice; remove one of them"));
    }
    if columns == 4 && named.is_none() {
        warnings.push(format!(
            "{name} has the old four columns; the third is ignored"
        ));
    }
    segments.sort_by_key(|segment| (segment.start, segment.end));
    Ok(segments)
}

/// The columns of start, end and any SFT count, if there is a heading for each and it tells.
fn named_columns(headings: &[&str], columns: usize) -> Option<Vec<usize>> {
    let find = |words: &[&str]| {
        let has_word = |text: String| words.iter().any(|word| text.contains(word));
        (headings.iter()).position(|heading| has_word(format!("<{}>", heading.to_lowercase())))
    };
    let ends = [find(&["start", "begin"])?, find(&["end", "stop"])?];
    let count = find(&["sft", "count", "num", "<n>"]).filter(|count| !ends.contains(count));
    (headings.len() == columns).then(|| ends.into_iter().chain(count).collect())
}

fn segment(row: &Line, columns: usize, named: Option<&[usize]>) -> Result<SegmentLine, String> {
    let mut fields = row.fields();
    if fields.len() != columns {
        let found = fields.len();
        return Err(format!(
            "{found} columns, but the first segment has {columns}"
        ));
    }
    if let Some(named) = named {
        fields = named.iter().map(|&column| fields[column]).collect();
    }
    if !(2..=4).contains(&fields.len()) {
        return Err(format!(
            "expected 'start end' or 'start end SFT-count', found '{}'",
            row.text
        ));
    }
    let (start, end) = (gps_time(fields[0])?, gps_time(fields[1])?);
    if end <= start {
        return Err("the segment does not end after it starts".to_owned());
    }
    let sft_count = match fields[2..].last() {
        Some(count) => finite(count)
            .filter(|count| *count >= 0.0 && count.fract() == 0.0)
            .ok_or_else(|| format!("'{count}' is not a number of SFTs"))?
            as usize,
        None => 0,
    };
    Ok(SegmentLine {
        start,
        end,
        sft_count: (sft_count > 0).then_some(sft_count),
    })
}

fn gps_time(field: &str) -> Result<GpsTime, String> {
    let time = finite(field)
        .map(GpsTime::from_secs_f64)
        .or_else(|| parse_epoch(field));
    time.filter(|time| (0..=i64::from(i32::MAX)).contains(&time.seconds()))
        .ok_or_else(|| format!("'{field}' is not a time in GPS seconds or UTC"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::MemoryFiles;

    fn read(text: &str) -> Result<Vec<SegmentLine>> {
        let mut files = MemoryFiles::new();
        files.insert("list", text);
        read_segments("list", &files, &mut Vec::new())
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
        ] {
            assert_eq!(read(text).unwrap(), clean);
        }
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
        ] {
            let error = read(&format!("10 20\n\n{row}")).unwrap_err().to_string();
            assert!(error.starts_with("list, line 3: "), "{error}");
        }
    }
}
