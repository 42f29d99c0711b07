//! What kind of table a file holds, for files that no flag names.

use super::line_list::{FREQUENCY, HIGHEST_FREQUENCY, read_line_list};
use super::segments::is_segment_list;
use super::sky::{ALPHA, DELTA};
use super::table::{Heading, Schema, Table};
use super::text::Limit;
use super::{Files, finite, parse_declination, read_sky_points};
use crate::limits::MAX_LINES;

const ANY: Schema = Schema {
    columns: &[ALPHA, DELTA, FREQUENCY],
    required: 1,
    has_labels: false,
    limit: Limit::LONG,
};
/// A detector's noise is below this, and angles and widths are not.
const LOUDEST_NOISE: f64 = 1e-17;

/// A table that users give with their SFTs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are those of the formats")]
pub enum TableKind {
    SegmentList,
    SkyGrid,
    LineList,
    NoiseCurve,
}

/// The kinds that a file may be meant as, even if it has errors. With more than one, only the user can tell.
pub fn table_kinds(name: &str, files: &dyn Files) -> &'static [TableKind] {
    use TableKind::*;
    let is_line_list = || {
        let lines = read_line_list(name, None, files, MAX_LINES).unwrap_or_default();
        !lines.is_empty() && lines.iter().all(|line| line.band[1] < HIGHEST_FREQUENCY)
    };
    // Notches may be headed 'start' and 'end' too.
    if is_segment_list(name, files) && !is_line_list() {
        return &[SegmentList];
    }
    let is_named = |stems: &[&str]| {
        let file = name.rsplit('/').next().unwrap_or(name).to_lowercase();
        let mut words = file.split(|c: char| !c.is_alphabetic());
        words.any(|word| stems.iter().any(|stem| word.starts_with(stem)))
    };
    let says_sky = is_named(&["sky", "grid"]);
    let says_lines = is_named(&["line", "notch", "combs"]) && !says_sky;
    let Ok(table) = Table::read(name, files, &ANY) else {
        return match () {
            () if says_sky => &[SkyGrid],
            () if is_line_list() => &[LineList],
            () => &[],
        };
    };
    let [has_alpha, has_delta, has_frequency] =
        [ALPHA, DELTA, FREQUENCY].map(|column| table.find(&column).is_some());
    let cells = table.first_row.iter();
    let numbers = Vec::from_iter(cells.map_while(|cell| parse_declination(cell)));
    let is_angle = match numbers[..] {
        _ if has_alpha && has_delta => return if has_frequency { &[] } else { &[SkyGrid] },
        [first, ..] if first >= HIGHEST_FREQUENCY => return &[],
        [_, ..] if (has_alpha || has_delta) && !has_frequency => return &[SkyGrid],
        [first, _] => first.abs() <= 360.0,
        [first, _, ..] => first.abs() < 7.0,
        _ => false,
    };
    let pairs = table.rows(|row| Ok([0, 1].map(|column| finite(row.cell(column)))));
    let pairs = pairs.unwrap_or_default();
    let count = |is_it: fn(&f64) -> bool| {
        let rows = pairs.iter();
        rows.filter(|row| row.iter().flatten().any(is_it)).count()
    };
    let is_signed = count(|&angle| angle < 0.0) > 0;
    if says_lines && !is_signed && !numbers.is_empty() {
        return &[LineList];
    }
    let names_noise = |heading: &Heading| heading.has_word("asd psd");
    let is_faint = 2 * count(|&level| 0.0 < level && level < LOUDEST_NOISE) > pairs.len();
    if is_faint || has_frequency && table.headings.iter().any(names_noise) {
        return &[NoiseCurve];
    }
    let names_width = |heading: &Heading| heading.contains("width harmonic");
    let is_gwoscs = matches!(numbers[..], [_, 0.0 | 1.0 | 2.0, _, _, _, _, _]);
    if is_gwoscs || has_frequency && table.headings.iter().any(names_width) {
        return &[LineList];
    }
    let may_be_sky = is_angle && !has_frequency;
    if may_be_sky && (says_sky || is_signed) {
        return &[SkyGrid];
    }
    match (is_line_list(), may_be_sky) {
        (true, true) if read_sky_points(name, files).is_err() => &[LineList],
        (_, true) => &[SkyGrid, LineList],
        (false, false) if numbers.len() != 2 => &[],
        (_, false) => &[LineList],
    }
}

#[cfg(test)]
mod tests {
    use super::TableKind::*;
    use super::*;
    use crate::formats::MemoryFiles;

    #[test]
    fn a_table_is_told_by_its_contents_or_its_name_or_else_left_open() {
        let gwosc = "% H1 lines\n0.5 1 0 1 20 0.001 0.001 % Comb; blinking\n60 0 0 1 1 0.1 0.1";
        let headed = "Frequency or frequency spacing [Hz],Type (0:line; 1:comb),Frequency offset [Hz],\
            Index of first visible harmonic,Index of last visible harmonic,Left width [Hz],Right width [Hz],Comments\n\
            0.9967,1,0,10,90,0.001,0.001,Comb";
        let cases: &[(&str, &str, &[TableKind])] = &[
            ("a", "1240000000 1240043200", &[SegmentList]),
            ("lines", "1240000000 1240043200\n7", &[SegmentList]),
            ("a", "1.2 0.4\n4 -1.1", &[SkyGrid]),
            ("a", "ra,dec\n0.5,0.001", &[SkyGrid]),
            ("linear", "1.2 0.4\n4 -1.1", &[SkyGrid]),
            ("a", "180 -45", &[SkyGrid]),
            ("skygrid.txt", "0.5 0.001\n1.0 0.001", &[SkyGrid]),
            ("sky/a", "0.5 0.001\n1.0 0.001", &[SkyGrid, LineList]),
            ("pipeline", "0.5 0.001 0.001", &[SkyGrid, LineList]),
            ("a", "60 0.1\n120 0.1", &[SkyGrid, LineList]),
            ("O3H1lines.txt", "0.5 0.001\n1.0 0.001", &[LineList]),
            ("a", gwosc, &[LineList]),
            ("a", headed, &[LineList]),
            ("a", "0.5 1 0 9 2 0.001 0.001", &[LineList]),
            ("a", "frequency,width\n0.5,0.001", &[LineList]),
            ("a", "frequency,width\nn/a,0.001", &[LineList]),
            ("a", "ra\n1.2\n4", &[SkyGrid]),
            ("a", "fstart,fend\n59.9,60.1", &[LineList]),
            ("a", "59.9 60.1", &[LineList]),
            ("a", "60\n120 Mains", &[LineList]),
            (
                "a",
                "0 0\n5 2e-17\n10 4e-23\n20 1e-23\n40 4e-24",
                &[NoiseCurve],
            ),
            ("a", "5 1e-46 2e-46\n6 1e-47 1e-47", &[NoiseCurve]),
            ("a", "ASD,Frequency\n4,10\n3,20", &[NoiseCurve]),
            ("a", "freq,alpha,delta\n100,1,1", &[]),
            ("a", "100.1 1.2 0.4 0", &[]),
            ("a", "1240000000\n1240001800", &[]),
            ("a", "630720013 7200 175322", &[]),
            ("lines.cfg", "Freq = 50\ndFreq = 1e-5", &[]),
            ("sky.cfg", "# all\nskyRegion = (1,2),(2,1)\nFreq = 5", &[]),
            ("a", "Some notes.", &[]),
        ];
        for &(name, text, kinds) in cases {
            let found = table_kinds(name, &MemoryFiles::with(name, text));
            assert_eq!(found, kinds, "{name}: {text}");
        }
    }
}
