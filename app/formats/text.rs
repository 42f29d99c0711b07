//! Text files, gzipped or not, within their limits.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use flate2::read::MultiGzDecoder;

use super::Files;
use crate::demo_only::is_demo_only;
use crate::{Error, FileProblem, Result};

const CHUNK_BYTES: u64 = 1 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Only a file that gzip has shrunk less than this may unpack to more than [`Limit::LONG`].
const MAX_COMPRESSION: u64 = 100;

/// The most lines in a file of results.
pub const MAX_RESULT_LINES: usize = 13_000_000;

/// The most that a text file may hold, after decompression.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limit {
    bytes: u64,
    lines: usize,
}

impl Limit {
    pub const LONG: Self = Self {
        bytes: 256 << 20,
        lines: 10_000_000,
    };
    /// For a kind of file that is never long.
    pub const SHORT: Self = Self {
        lines: 200_000,
        ..Self::LONG
    };
    /// A unit's result holds up to three of the largest toplists, in rows of under 1 KiB.
    pub const RESULTS: Self = Self {
        bytes: 12 << 30,
        lines: MAX_RESULT_LINES,
    };

    fn check_bytes(self, bytes: u64) -> io::Result<()> {
        match bytes <= self.bytes {
            true => Ok(()),
            false => Err(io::Error::other(format!(
                "it is damaged or too long: such a file may hold at most {} MiB",
                self.bytes >> 20
            ))),
        }
    }
}

/// The whole of a text file, which may be gzipped.
pub fn read_text(name: &str, files: &dyn Files) -> Result<String> {
    read_text_within(name, files, Limit::LONG)
}

/// [`read_text`] for a file of results, which may be as long as the largest search makes it.
pub fn read_result_text(name: &str, files: &dyn Files) -> Result<String> {
    read_text_within(name, files, Limit::RESULTS)
}

/// The lines that begin with `%` at the start of a file, which may be gzipped. The rest is not read.
pub(super) fn read_comments(name: &str, files: &dyn Files) -> io::Result<String> {
    let mut plain = BufReader::new(files.open(name)?);
    let source: Box<dyn Read> = match plain.fill_buf()?.starts_with(&GZIP_MAGIC) && !is_demo_only()
    {
        true => Box::new(MultiGzDecoder::new(plain)),
        false => Box::new(plain),
    };
    let (mut source, mut bytes) = (BufReader::new(source.take(Limit::LONG.bytes)), Vec::new());
    if source.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
        source.consume(3);
    }
    while let Some(b'%' | b'\r' | b'\n') = source.fill_buf()?.first() {
        source.read_until(b'\n', &mut bytes)?;
    }
    decode(bytes)
}

pub(crate) fn read_text_within(name: &str, files: &dyn Files, limit: Limit) -> Result<String> {
    let text = (read_bytes(name, files, limit).and_then(decode))
        .map_err(|error| Error::unreadable(name, error))?;
    if text.contains('\0') {
        return Err(Error::in_file(name, FileProblem::NotText));
    }
    Ok(text)
}

/// Whether `name` is meant as `{...}` and not as a file.
pub(crate) fn is_literal(name: &str) -> bool {
    name.trim_start().starts_with('{')
}

/// The content of a name of the form `{...}`.
pub(crate) fn literal(name: &str) -> Option<&str> {
    name.trim().strip_prefix('{')?.strip_suffix('}')
}

/// The lines of `text` with their numbers, whatever ends them.
pub(super) fn numbered_lines(text: &str) -> impl Iterator<Item = (&str, usize)> + Clone {
    text.lines().flat_map(|line| line.split('\r')).zip(1..)
}

/// `text` for a cell of a CSV file, such that a spreadsheet does not take it for a formula.
pub fn csv_text(text: &str) -> String {
    match text.starts_with(['=', '+', '-', '@']) {
        true => format!("'{text}"),
        false => text.to_owned(),
    }
}

/// `text` trimmed, and without one pair of matching quotes around it.
pub fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}

#[cfg(not(all(target_arch = "wasm32", feature = "web")))]
fn decode(bytes: Vec<u8>) -> io::Result<String> {
    let decoded = |bytes: &[u8]| encoding_rs::UTF_8.decode(bytes).0.into_owned();
    // A result can be too long to copy.
    Ok(match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') => text,
        Ok(text) => decoded(text.as_bytes()),
        Err(error) => decoded(error.as_bytes()),
    })
}

/// A worker has the same decoder built in, which spares the page its tables.
#[cfg(all(target_arch = "wasm32", feature = "web"))]
fn decode(bytes: Vec<u8>) -> io::Result<String> {
    // A result can be longer than JavaScript's longest string.
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') => return Ok(text),
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let parts = js_sys::Array::of1(&js_sys::Uint8Array::from(&bytes[..]));
    web_sys::Blob::new_with_u8_array_sequence(&parts)
        .and_then(|blob| web_sys::FileReaderSync::new()?.read_as_text(&blob))
        .map_err(|_| io::Error::other("the browser cannot hold it as text"))
}

fn read_bytes(name: &str, files: &dyn Files, limit: Limit) -> io::Result<Vec<u8>> {
    let mut source = files.open(name)?;
    // A pipe has no length, and a folder's means nothing.
    if let Ok(length) = source.seek(SeekFrom::End(0)) {
        source.rewind()?;
        if length < i64::MAX as u64 {
            limit.check_bytes(length)?;
        }
    }
    let mut start = Vec::new();
    source.by_ref().take(2).read_to_end(&mut start)?;
    let source = start.as_slice().chain(source);
    if start != GZIP_MAGIC || is_demo_only() {
        return read_within(source, limit);
    }
    let lines = usize::MAX;
    let packed = read_within(source, Limit { lines, ..limit })?;
    let size = packed.len() as u64;
    let bytes = (MAX_COMPRESSION * size).clamp(Limit::LONG.bytes, limit.bytes);
    let limit = Limit { bytes, ..limit };
    // A gzip file ends in its unpacked length; one that is cut short ends in anything.
    let claimed = (packed.last_chunk()).map_or(0, |end| u32::from_le_bytes(*end).into());
    if claimed <= 1100 * size {
        limit.check_bytes(claimed)?;
    }
    read_within(MultiGzDecoder::new(packed.as_slice()), limit)
}

fn read_within(mut source: impl Read, limit: Limit) -> io::Result<Vec<u8>> {
    let (mut bytes, mut ends) = (Vec::new(), [0; 3]);
    loop {
        let known = bytes.len();
        if source.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes)? == 0 {
            return Ok(bytes);
        }
        // Only results are this long, and they hold no zeros: an endless device stops here.
        if bytes.len() as u64 > Limit::LONG.bytes && bytes[known..].contains(&0) {
            return Err(io::Error::other("it is not a text file"));
        }
        limit.check_bytes(bytes.len() as u64)?;
        for (count, c) in ends.iter_mut().zip(b"\n\r;") {
            *count += bytes[known..].iter().filter(|&byte| byte == c).count();
        }
        if ends.iter().any(|&count| count > limit.lines) {
            return Err(io::Error::other(format!(
                "it has more than the limit of {} lines",
                limit.lines
            )));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::formats::MemoryFiles;

    fn read(bytes: &[u8], limit: Limit) -> Result<Vec<String>> {
        let files = MemoryFiles::with("a.txt", bytes);
        let text = read_text_within("a.txt", &files, limit)?;
        Ok(Vec::from_iter(
            numbered_lines(&text).map(|(line, _)| line.to_owned()),
        ))
    }

    #[test]
    fn the_way_a_file_is_saved_does_not_matter() {
        let clean = "1 2\n3 4\n";
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(clean.as_bytes()).unwrap();
        let utf16 = format!("\u{feff}{clean}");
        for saved in [
            b"\xef\xbb\xbf1 2\r\n3 4".to_vec(),
            b"1 2\r3 4".to_vec(),
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            gzip.finish().unwrap(),
        ] {
            assert_eq!(read(&saved, Limit::LONG).unwrap(), ["1 2", "3 4"]);
        }
    }

    #[test]
    fn binary_and_cut_files_are_rejected() {
        for bytes in [b"1 2\0\0".as_slice(), b"\x1f\x8b\x08"] {
            let error = read(bytes, Limit::LONG).unwrap_err();
            assert_eq!(error.file(), Some("a.txt"));
        }
    }

    #[test]
    fn too_many_lines_and_a_packed_giant_are_rejected() {
        let long = "1 2\n".repeat(200_001).into_bytes();
        let mut giant = [&GZIP_MAGIC[..], &vec![0; 1 << 20]].concat();
        giant.extend(500_000_000_u32.to_le_bytes());
        for (bytes, limit, named) in [
            (&long, Limit::SHORT, "200000 lines"),
            (&giant, Limit::LONG, "256 MiB"),
            (&giant, Limit::RESULTS, "256 MiB"),
        ] {
            read(bytes, limit).unwrap_err().assert_says(named);
        }
    }
}
