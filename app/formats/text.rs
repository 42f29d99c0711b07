//! The line rules that config files, sky grids, segment lists and other text inputs share.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

use super::Files;
use crate::{Error, Result};

/// The largest text input in bytes, after decompression.
const MAX_TEXT_BYTES: u64 = 256 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A line that is not empty, trimmed and without its comment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    /// Where it begins in the file, from 1.
    pub number: usize,
    /// What it says.
    pub text: String,
}

impl Line {
    /// An error that points at this line of the file `name`.
    pub fn error(&self, name: &str, problem: impl std::fmt::Display) -> Error {
        Error::input(format!("{name}, line {}: {problem}", self.number))
    }

    /// The two sides of `name = value`, where `:` or a blank may stand for `=`.
    pub fn setting(&self) -> (&str, &str) {
        let name_end = self
            .text
            .find(|mark: char| mark.is_whitespace() || "=:".contains(mark));
        let (name, rest) = self.text.split_at(name_end.unwrap_or(self.text.len()));
        let rest = rest.trim_start();
        (name, rest.strip_prefix(['=', ':']).unwrap_or(rest))
    }

    /// The cells of a table row, parted by commas if it has any and by blanks otherwise.
    ///
    /// The two are never mixed, so that the decimal commas of `1,2 0,4` cannot pass for four numbers.
    pub fn fields(&self) -> Vec<&str> {
        let mut fields: Vec<&str> = if self.text.contains(',') {
            self.text.split(',').map(unquoted).collect()
        } else {
            self.text.split_whitespace().map(unquoted).collect()
        };
        while fields.last() == Some(&"") {
            fields.pop();
        }
        fields
    }
}

/// Reads a text file, which may be gzipped. A name of the form `{...}` is itself the content.
///
/// `#` and `%` start a comment, `;` ends a line, and a backslash at the end of a line joins it to the
/// next. Double quotes protect all three marks, and braces protect `;`.
pub fn read_lines(name: &str, files: &dyn Files) -> Result<Vec<Line>> {
    match name.trim().strip_prefix('{') {
        Some(rest) if rest.ends_with('}') => Ok(split_lines(&rest[..rest.len() - 1])),
        _ => Ok(split_lines(&read_text(name, files)?)),
    }
}

/// The rows of a table of numbers: [`read_lines`] less empty rows, and apart from them the row of
/// headings if there is one.
pub fn read_table(name: &str, files: &dyn Files) -> Result<(Option<Line>, Vec<Line>)> {
    let mut rows = read_lines(name, files)?;
    rows.retain(|row| !row.fields().is_empty());
    let is_heading = |field: &&str| {
        !field.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
            && field.parse::<f64>().is_err()
    };
    let has_headings = rows
        .first()
        .is_some_and(|row| row.fields().iter().all(is_heading));
    let headings = has_headings.then(|| rows.remove(0));
    Ok((headings, rows))
}

/// The whole of a text file, which may be gzipped.
pub fn read_text(name: &str, files: &dyn Files) -> Result<String> {
    let bytes = read_bytes(name, files)
        .map_err(|error| Error::input(format!("cannot read {name}: {error}")))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(Error::input(format!("{name} is not a text file")));
    }
    Ok(text.into_owned())
}

fn read_bytes(name: &str, files: &dyn Files) -> io::Result<Vec<u8>> {
    let stored = read_within_limit(files.open(name)?)?;
    if stored.starts_with(&GZIP_MAGIC) {
        read_within_limit(MultiGzDecoder::new(stored.as_slice()))
    } else {
        Ok(stored)
    }
}

fn read_within_limit(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_TEXT_BYTES {
        let limit = MAX_TEXT_BYTES >> 20;
        return Err(io::Error::other(format!(
            "a text file may hold at most {limit} MiB"
        )));
    }
    Ok(bytes)
}

fn split_lines(text: &str) -> Vec<Line> {
    let text = text.replace("\r\n", "\n");
    let mut physical = text.split(['\n', '\r']).zip(1..);
    let mut lines = Vec::new();
    while let Some((first, number)) = physical.next() {
        let mut joined = without_comment(first).to_owned();
        while joined.ends_with('\\') {
            joined.pop();
            joined.extend(physical.next().map(|(next, _)| without_comment(next)));
        }
        let parts = statements(&joined).map(str::trim);
        lines.extend(parts.filter(|part| !part.is_empty()).map(|part| Line {
            number,
            text: part.to_owned(),
        }));
    }
    lines
}

fn without_comment(line: &str) -> &str {
    let mut quoted = false;
    let comment = line.find(|mark: char| {
        quoted ^= mark == '"';
        !quoted && matches!(mark, '#' | '%')
    });
    &line[..comment.unwrap_or(line.len())]
}

fn statements(line: &str) -> impl Iterator<Item = &str> {
    let (mut quoted, mut depth) = (false, 0_usize);
    line.split(move |mark: char| {
        match mark {
            '"' => quoted = !quoted,
            '{' if !quoted => depth += 1,
            '}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        mark == ';' && !quoted && depth == 0
    })
}

/// `text` trimmed, and without one pair of matching quotes around it.
pub fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::formats::MemoryFiles;

    fn lines_of(bytes: &[u8]) -> Result<Vec<(usize, String)>> {
        let mut files = MemoryFiles::new();
        files.insert("a.txt", bytes);
        let lines = read_lines("a.txt", &files)?;
        Ok(lines.into_iter().map(|l| (l.number, l.text)).collect())
    }

    #[test]
    fn comments_separators_and_continuations() {
        let text = "a = 1 # it's \"one\n\nb = \"x;#y\"; c = {d;e} % two\nf = \\\n3\n";
        let expected = [
            (1, "a = 1"),
            (3, "b = \"x;#y\""),
            (3, "c = {d;e}"),
            (4, "f = 3"),
        ];
        let expected = expected.map(|(number, text)| (number, text.to_owned()));
        assert_eq!(lines_of(text.as_bytes()).unwrap(), expected);
    }

    #[test]
    fn the_way_a_file_is_saved_does_not_matter() {
        let clean = "1 2\n3 4\n";
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(clean.as_bytes()).unwrap();
        let utf16 = format!("\u{feff}{clean}");
        for saved in [
            b"\xef\xbb\xbf1 2\r\n3 4".to_vec(),
            b"1 2 # caf\xe9\r3 4\r".to_vec(),
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            gzip.finish().unwrap(),
        ] {
            assert_eq!(lines_of(&saved), lines_of(clean.as_bytes()));
        }
    }

    #[test]
    fn binary_and_cut_files_are_refused() {
        for bytes in [b"1 2\0\0".as_slice(), b"\x1f\x8b\x08"] {
            assert!(lines_of(bytes).unwrap_err().to_string().contains("a.txt"));
        }
    }

    #[test]
    fn a_literal_is_its_own_content() {
        let (headings, rows) =
            read_table("{a,b; 1.5, \"2\",; ,,; 3\t4}", &MemoryFiles::new()).unwrap();
        assert_eq!(headings.unwrap().fields(), ["a", "b"]);
        let rows: Vec<_> = rows.iter().map(Line::fields).collect();
        assert_eq!(rows, [["1.5", "2"], ["3", "4"]]);
    }
}
