//! Reads the files and flags that the page's form is given, with the same readers as a search.

use std::io::{Read, SeekFrom};

use chirpless::internal::data::lines::LineList;
use chirpless::internal::formats::{
    Line, ResultTable, TableKind, read_lines, read_segments, read_sky_points, table_kinds,
};
use chirpless::internal::lalsuite::SEARCH_FLAGS;
use chirpless::internal::lalsuite::options::Options;
use chirpless::{Files, Result};

use crate::protocol::{FileInfo, FileRole, ParsedFlags};

/// A larger file is read only when a flag names it.
const MAX_TEXT_BYTES: u64 = 16 << 20;
const HDF5_SIGNATURE: &[u8] = b"\x89HDF\r\n\x1a\n";
const CONFIG_EXTENSIONS: [&str; 4] = [".cfg", ".conf", ".config", ".ini"];
const OTHER: &str = "Not recognised. It is used only if a flag names it.";
const NOISE_CURVE: &str =
    "Noise curve. A search measures the noise in the SFTs, and does not use it.";
const INJECTIONS: &str =
    "Signals to inject. They are used only if injectionSources names the file.";
const UNCLEAR: &str = "Its columns have no headings. What does it contain?";

pub fn parse_flags(args: &[String], files: &dyn Files) -> Result<ParsedFlags> {
    let mut warnings = Vec::new();
    let options = Options::parse(SEARCH_FLAGS, args, files, &mut warnings)?;
    let owned = |(name, text): (&str, &str)| (name.into(), text.into());
    let pairs = options.pairs().map(owned).collect();
    Ok(ParsedFlags { pairs, warnings })
}

/// Finds each file's role from its contents. SFTs are checked later, by a survey.
pub fn identify(names: &[String], files: &dyn Files) -> Vec<FileInfo> {
    let info = |name: &String| examine(name, files).unwrap_or_else(rejected);
    names.iter().map(info).collect()
}

fn rejected(error: chirpless::Error) -> FileInfo {
    (FileRole::Rejected, error.to_string()).into()
}

fn examine(name: &str, files: &dyn Files) -> Result<FileInfo> {
    let is_sft = |start: &[u8]| {
        let versions = [2.0_f64, 3.0].map(|version| [version.to_le_bytes(), version.to_be_bytes()]);
        versions.as_flattened().iter().any(|bytes| bytes == start)
    };
    let info = match peek(name, files) {
        Err(error) => (FileRole::Rejected, format!("cannot read {name}: {error}")),
        Ok((start, _)) if is_sft(&start) => (FileRole::Sfts, String::new()),
        Ok((start, _)) if start == HDF5_SIGNATURE => (FileRole::Strain, "HDF5 strain".into()),
        _ if ResultTable::read_header(name, files).is_ok() => {
            (FileRole::Results, "Result file".into())
        }
        Ok((_, size)) if size > MAX_TEXT_BYTES => (FileRole::Other, OTHER.into()),
        _ => return text_file(name, files),
    };
    Ok(info.into())
}

fn text_file(name: &str, files: &dyn Files) -> Result<FileInfo> {
    let lines = read_lines(name, files)?;
    if lines.is_empty() {
        return Ok((FileRole::Rejected, format!("{name} contains no data")).into());
    }
    let sets = |key: &str| lines.iter().any(|line| line.setting().0 == key);
    if sets("Alpha") && (sets("h0") || sets("aPlus")) {
        return Ok((FileRole::Other, INJECTIONS.into()).into());
    }
    if is_config(name, &lines) {
        let flags = parse_flags(&[format!("@{name}")], files)?;
        let info = match (flags.pairs.len(), flags.warnings.first()) {
            (0, Some(cause)) => (
                FileRole::Rejected,
                format!("it sets no search flag ({cause})"),
            ),
            (count, _) => (
                FileRole::Config,
                format!("Config file, {}", counted(count, "flag")),
            ),
        };
        return Ok(info.into());
    }
    let reading = |&kind: &TableKind| {
        let info = table(name, kind, files).unwrap_or_else(rejected);
        (title(kind).to_owned(), info)
    };
    let mut readings = Vec::from_iter(table_kinds(name, files).iter().map(reading));
    Ok(match readings.len() {
        0 => (FileRole::Other, OTHER.into()).into(),
        1 => readings.remove(0).1,
        _ => FileInfo {
            readings,
            ..(FileRole::Unclear, UNCLEAR.into()).into()
        },
    })
}

fn title(kind: TableKind) -> &'static str {
    match kind {
        TableKind::SegmentList => "Segment list",
        TableKind::SkyGrid => "Sky grid",
        TableKind::LineList => "Line list",
        TableKind::NoiseCurve => "Noise curve",
    }
}

fn table(name: &str, kind: TableKind, files: &dyn Files) -> Result<FileInfo> {
    let info = |role, contents| FileInfo::from((role, format!("{}, {contents}", title(kind))));
    Ok(match kind {
        TableKind::SegmentList => {
            let segments = read_segments(name, files, &mut Vec::new())?;
            let lengths = segments.iter().map(|it| it.end.since(it.start));
            let segment_length = lengths.fold(0.0, f64::max);
            let (count, hours) = (counted(segments.len(), "segment"), segment_length / 3600.0);
            FileInfo {
                segment_length,
                ..info(FileRole::Segments, format!("{count} of up to {hours:.1} h"))
            }
        }
        TableKind::SkyGrid => {
            let points = read_sky_points(name, files)?.len();
            info(FileRole::SkyGrid, counted(points, "point"))
        }
        TableKind::LineList => {
            let lines = LineList::read(&[name.to_owned()], files)?.all().len();
            info(FileRole::Lines, counted(lines, "line"))
        }
        TableKind::NoiseCurve => (FileRole::NoiseCurve, NOISE_CURVE.into()).into(),
    })
}

/// A file's first eight bytes, and its size.
fn peek(name: &str, files: &dyn Files) -> std::io::Result<(Vec<u8>, u64)> {
    let (mut file, mut start) = (files.open(name)?, Vec::new());
    file.by_ref().take(8).read_to_end(&mut start)?;
    Ok((start, file.seek(SeekFrom::End(0))?))
}

/// A file of another program may have a few of the same names, so most lines must set a flag.
fn is_config(name: &str, lines: &[Line]) -> bool {
    let is_flag = |name| {
        SEARCH_FLAGS
            .iter()
            .any(|flag| flag.name.eq_ignore_ascii_case(name))
    };
    let flags = lines.iter().filter(|line| is_flag(line.setting().0));
    let name = name.to_ascii_lowercase();
    2 * flags.count() > lines.len() || CONFIG_EXTENSIONS.iter().any(|end| name.ends_with(end))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
