//! The files that a campaign's folder holds for its units: narrow data, and copies of the other inputs.

use std::collections::BTreeMap;
use std::io::Read;

use sha2::{Digest, Sha256};

use super::{BandFile, Folder};
use crate::data::clean::replaced_line;
use crate::data::{BinRange, Catalogue};
use crate::formats::{Files, Input, expand_pattern, is_literal};
use crate::lalsuite::FILE_FLAGS;
use crate::lalsuite::options::Options;
use crate::{Error, Result};

/// The most bins in memory while the data are cut.
const CHUNK_BINS: usize = 1 << 23;
/// A band's signature covers its SFTs' comment, so this names the release that set the format, and never changes.
const COMMENT: &str = "chirpless 0.1.0 split";

/// Writes into a folder, and keeps each file's length and checksum.
pub struct Writer<'a> {
    folder: &'a dyn Folder,
    written: BTreeMap<String, (u64, Sha256)>,
}

impl<'a> Writer<'a> {
    pub fn new(folder: &'a dyn Folder) -> Self {
        Self {
            folder,
            written: BTreeMap::new(),
        }
    }

    pub fn append(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let (length, hash) = self.written.entry(name.to_owned()).or_default();
        *length += bytes.len() as u64;
        hash.update(bytes);
        self.folder.append(name, bytes)
    }

    /// The files whose names begin with `prefix`.
    pub fn files(&self, prefix: &str) -> Vec<BandFile> {
        let from = self.written.range(prefix.to_owned()..);
        (from.take_while(|(name, _)| name.starts_with(prefix)))
            .map(|(name, (bytes, hash))| BandFile {
                name: name.clone(),
                bytes: *bytes,
                sha256: format!("{:x}", hash.clone().finalize()),
            })
            .collect()
    }

    fn copy(&mut self, source: &str, files: &dyn Files, name: &str) -> Result<String> {
        let (mut bytes, name) = (Vec::new(), format!("inputs/{name}"));
        let read = (files.open(source)).and_then(|mut file| file.read_to_end(&mut bytes));
        read.map_err(|error| Error::unreadable(source, error))?;
        self.append(&name, &bytes).map(|()| name)
    }

    /// Copies the files that a flag names, and gives the value that names the copies. `read` is what
    /// the search has read; a flag whose file is not among that is unused.
    pub fn copy_inputs(
        &mut self,
        options: &Options,
        (flag, value): (&str, &str),
        read: &[Input],
        files: &dyn Files,
    ) -> Result<Option<String>> {
        // In a config file a value has one line.
        let on_one_line = |text: &str| text.replace(['\r', '\n'], ";");
        if flag == "injectionSources" {
            let mut items = Vec::new();
            for item in options.list(flag).unwrap_or_default() {
                if is_literal(item) {
                    items.push(on_one_line(item));
                    continue;
                }
                for source in expand_pattern(item, files)? {
                    items.push(self.copy(&source, files, &format!("injection{}", items.len()))?);
                }
            }
            return Ok(Some(format!("\"{}\"", items.join("\",\""))));
        }
        if !FILE_FLAGS.contains(&flag) || is_literal(value) {
            return Ok(Some(on_one_line(value)));
        }
        // An ephemeris may have been found in another folder, or gzipped.
        let stem = value.trim_end_matches(".gz");
        let found_as = |name: &&str| name.trim_end_matches(".gz").ends_with(stem);
        let names = || read.iter().map(|input| &input.name[..]);
        let source = (names().find(|name| *name == value)).or(names().find(found_as));
        source.map(|name| self.copy(name, files, flag)).transpose()
    }

    /// Writes each band's bins, a file for each detector, in one pass over the data. Injections need
    /// the record of cleaned bins, and a search's signature has never had it.
    pub fn cut_data(
        &mut self,
        catalogue: &Catalogue,
        bands: &[BinRange],
        records_cleaning: bool,
        files: &dyn Files,
        progress: &mut dyn FnMut(f64),
    ) -> Result<()> {
        let first = bands.iter().map(|band| band.first).min().unwrap_or(0);
        let end = bands.iter().map(|band| band.indices().end).max();
        let count = (end.unwrap_or(0) - first) as usize;
        let whole = BinRange { first, count };
        // An SFT that lacks a band is in no segment, or the split would have been refused.
        let holds = |entry, band: &BinRange| catalogue.check_band(entry, *band).is_ok();
        let mut entries = Vec::from_iter(catalogue.sfts().map(|(entry, ..)| entry));
        entries.retain(|&entry| bands.iter().all(|band| holds(entry, band)));
        let cleaned = match records_cleaning {
            true => catalogue.cleaned(whole, files)?,
            false => Vec::new(),
        };
        let chunks = entries.chunks((CHUNK_BINS / whole.count).max(1));
        let count = chunks.len();
        for (done, chunk) in chunks.enumerate() {
            let rows = catalogue.read_band(chunk, whole, files)?;
            for (index, band) in bands.iter().enumerate() {
                let name = |detector: &str| format!("{}{detector}.sft", data_prefix(index));
                let mut blocks: BTreeMap<&str, Vec<u8>> = BTreeMap::new();
                for (&entry, row) in chunk.iter().zip(rows.chunks(whole.count)) {
                    let header = catalogue.header(entry);
                    let bins = &row[(band.first - first) as usize..][..band.count];
                    let file = blocks.entry(header.detector.name()).or_default();
                    let mut comment = COMMENT.to_owned();
                    // Only a file's first comment is read.
                    if !self.written.contains_key(&name(header.detector.name())) && file.is_empty()
                    {
                        let own = cleaned.iter().filter(|(own, _)| *own == header.detector);
                        comment.extend(own.map(|(_, bins)| replaced_line(bins)));
                    }
                    file.extend(header.block_with(band.first as u32, bins, &comment));
                }
                for (detector, bytes) in blocks {
                    self.append(&name(detector), &bytes)?;
                }
            }
            progress((done + 1) as f64 / count as f64);
        }
        Ok(())
    }

    /// Writes for each band a list of the files that hold any of it.
    pub fn list_data(&mut self, catalogue: &Catalogue, bands: &[BinRange]) -> Result<()> {
        for (index, band) in bands.iter().enumerate() {
            let line = |name| Ok(format!("\"{}\"\n", self.folder.path_to(name)?));
            let lines: Result<String> = catalogue.files_with(*band).map(line).collect();
            self.append(&(data_prefix(index) + "list.txt"), lines?.as_bytes())?;
        }
        Ok(())
    }
}

/// What the names of a band's data files begin with.
pub fn data_prefix(band: usize) -> String {
    format!("data/{band:04}-")
}
