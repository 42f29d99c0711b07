//! Ephemeris tables in LALSuite's text format.

use super::{Files, finite, read_lines};
use crate::astro::{Ephemeris, GpsTime, Table};
use crate::demo_only::beyond_demo;
use crate::{DataError, Error, FileProblem, Result, ValueError};

const TAGS: [&str; 8] = [
    "DE200", "DE405", "DE414", "DE421", "DE430", "DE435", "DE436", "DE440",
];
const EMBEDDED_TAG: &str = "DE405";
const EMBEDDED_NAMES: [&str; 2] = ["earth00-40-DE405.dat", "sun00-40-DE405.dat"];

/// Whether `name` is LALSuite's default for the Earth or the Sun.
pub fn is_embedded_ephemeris(name: &str) -> bool {
    EMBEDDED_NAMES.contains(&name.strip_suffix(".gz").unwrap_or(name))
}

/// The ephemeris that `--ephemEarth` and `--ephemSun` name. LALSuite's default names, and no
/// name at all, stand for the embedded one.
pub fn read_ephemeris(
    earth: Option<&str>,
    sun: Option<&str>,
    files: &dyn Files,
) -> Result<Ephemeris> {
    if tag(earth) != tag(sun) {
        Err(DataError::MixedEphemerides(tag(earth), tag(sun)))?;
    }
    let table = |name: Option<&str>, embedded: &str| {
        name.filter(|name| name.strip_suffix(".gz").unwrap_or(name) != embedded)
            .map(|name| read_ephemeris_table(name, files))
            .transpose()
    };
    Ok(Ephemeris::with_tables(
        table(earth, EMBEDDED_NAMES[0])?,
        table(sun, EMBEDDED_NAMES[1])?,
    ))
}

fn tag(name: Option<&str>) -> &'static str {
    let file = name
        .and_then(|name| name.rsplit(std::path::is_separator).next())
        .unwrap_or_default();
    TAGS.into_iter()
        .find(|tag| file.contains(tag))
        .unwrap_or(EMBEDDED_TAG)
}

/// One body's table: `start step count`, then for each record its time and nine numbers.
pub fn read_ephemeris_table(name: &str, files: &dyn Files) -> Result<Table> {
    let path = locate(name, files)?;
    beyond_demo();
    let reject = |problem| Err(Error::in_file(&path, problem));
    let mut numbers = Vec::new();
    for line in read_lines(&path, files)? {
        let error = || {
            line.error(
                &path,
                ValueError::Layout("the numbers of an ephemeris table"),
            )
        };
        for word in line.text.split_whitespace() {
            numbers.push(finite(word).ok_or_else(error)?);
        }
    }
    let Some((&[_, step, count], numbers)) = numbers.split_first_chunk() else {
        return reject(FileProblem::EphemerisHeader);
    };
    let (records, rest) = numbers.as_chunks::<10>();
    if records.is_empty() || records.len() as f64 != count || !rest.is_empty() {
        let (records, found) = (count, numbers.len());
        return reject(FileProblem::EphemerisLength { records, found });
    }
    if step <= 0.0 || !records.is_sorted_by(|a, b| b[0] - a[0] == step) {
        return reject(FileProblem::EphemerisStep(step));
    }
    Ok(Table {
        start: GpsTime::from_secs_f64(records[0][0]),
        step,
        records: records.iter().map(|&[_, motion @ ..]| motion).collect(),
    })
}

/// A bare name is also sought in the data folders, and any name also with `.gz` added.
fn locate(name: &str, files: &dyn Files) -> Result<String> {
    if name.starts_with('{') {
        return Ok(name.into());
    }
    let mut paths = vec![name.to_owned()];
    if !name.contains(std::path::is_separator) {
        let folders = files.data_folders().into_iter();
        paths.extend(folders.map(|folder| format!("{folder}/{name}")));
    }
    ["", ".gz"]
        .iter()
        .flat_map(|suffix| paths.iter().map(move |path| format!("{path}{suffix}")))
        .find(|path| files.open(path).is_ok())
        .ok_or_else(|| Error::in_file(name, FileProblem::EphemerisMissing))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::MemoryFiles;

    fn earth_from(text: &str) -> Result<Ephemeris> {
        let files = MemoryFiles::with("earth.dat.gz", text);
        read_ephemeris(Some("earth.dat"), Some("sun00-40-DE405.dat.gz"), &files)
    }

    #[test]
    fn records_take_one_line_or_four() {
        let text = "# test\n100 10 2\n100 1 2 3 0 0 0 0 0 0\n110 4 5\n6 0 0\n0 0 0\n0\n";
        let earth = earth_from(text).unwrap().earth(GpsTime::new(109, 0));
        assert_eq!(earth.unwrap().position, [4.0, 5.0, 6.0]);
    }

    #[test]
    fn faults_are_named() {
        let record = "100 1 2 3 0 0 0 0 0 0\n";
        for (text, cause) in [
            (String::new(), "does not begin"),
            ("100 10 1\nten".into(), "line 2"),
            (format!("100 10 1e18\n{record}"), "10 numbers follow"),
            (format!("100 10 2\n{record}{record}"), "do not rise"),
        ] {
            earth_from(&text).unwrap_err().assert_says(cause);
        }
        let mixed = read_ephemeris(Some("earth00-40-DE430.dat"), None, &MemoryFiles::default());
        mixed.unwrap_err().assert_says("same kind");
    }
}
