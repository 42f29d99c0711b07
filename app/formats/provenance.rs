//! What made an output: the version, the command and the inputs' checksums.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Files, SftBlock, SftFile, Source, is_literal, on_one_line};
use crate::{Error, Result};

/// The record that every output carries.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// chirpless's version.
    pub version: String,
    /// The arguments, without the program's name.
    pub command: Vec<String>,
    /// The files read, in order.
    pub inputs: Vec<Input>,
    /// What is missing, if it comes from a partial merge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
}

/// A file that was read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// As the user gave it.
    pub name: String,
    /// `sha256:` of the bytes, or for SFTs `sft-sha256:` of their own checksums, in hexadecimal.
    pub checksum: String,
}

impl Provenance {
    /// The record of `command`, which lacks the program's name. It has no inputs yet.
    pub fn new(command: &[String]) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            command: command.to_vec(),
            inputs: Vec::new(),
            incomplete: None,
        }
    }

    /// Adds the file `name`, unless it is there already.
    pub fn input(&mut self, name: &str, files: &dyn Files) -> Result<()> {
        // A literal is its own content, and the command holds it.
        if !is_literal(name) && self.inputs.iter().all(|old| old.name != name) {
            self.inputs.push(Input::of_file(name, files)?);
        }
        Ok(())
    }

    /// The record that [`lines`](Self::lines) wrote into a `header`, after `prefix` on each line.
    pub fn from_header(header: &[String], prefix: &str) -> Option<Self> {
        let values = |key: &'static str| {
            (header.iter()).filter_map(move |line| line.strip_prefix(prefix)?.strip_prefix(key))
        };
        let quoted = |line: &str| {
            let (before, text) = line.strip_suffix('\'')?.split_once(" '")?;
            Some((before.to_owned(), text.to_owned()))
        };
        let inputs = values("input: ").filter_map(quoted);
        Some(Self {
            version: values("chirpless: ").next()?.to_owned(),
            command: values("argv[")
                .skip(1)
                .filter_map(|line| Some(quoted(line)?.1))
                .collect(),
            inputs: inputs
                .map(|(checksum, name)| Input { name, checksum })
                .collect(),
            ..Self::new(&[])
        })
    }

    /// The record as lines for a header, without comment marks or control characters.
    pub fn lines(&self) -> Vec<String> {
        let argv = std::iter::once("chirpless").chain(self.command.iter().map(String::as_str));
        let argv = (argv.enumerate()).map(|(index, arg)| format!("argv[{index}]: '{arg}'"));
        let inputs = (self.inputs.iter())
            .map(|Input { name, checksum }| format!("input: {checksum} '{name}'"));
        std::iter::once(format!("chirpless: {}", self.version))
            .chain(argv)
            .chain(inputs)
            .chain(
                self.incomplete
                    .iter()
                    .map(|lack| format!("incomplete: {lack}")),
            )
            .map(|line| on_one_line(&line))
            .collect()
    }
}

impl Input {
    /// Any file. Of an SFT file only the headers are read.
    pub fn of_file(name: &str, files: &dyn Files) -> Result<Self> {
        if let Ok(blocks) = SftFile::open(name, files).and_then(|mut file| file.blocks()) {
            return Ok(Self::of_sfts(name, &blocks));
        }
        let mut hash = Sha256::new();
        (files
            .open(name)
            .and_then(|mut source| io::copy(&mut source, &mut hash)))
        .map_err(|error| Error::unreadable(name, error))?;
        Ok(Self::new(name, "sha256", hash))
    }

    fn new(name: &str, kind: &str, hash: Sha256) -> Self {
        let (name, checksum) = (name.to_owned(), format!("{kind}:{:x}", hash.finalize()));
        Self { name, checksum }
    }

    /// SFTs, by the CRC-64 that each carries and that is verified when it is read.
    pub fn of_sfts<'a>(name: &str, blocks: impl IntoIterator<Item = &'a SftBlock>) -> Self {
        let mut hash = Sha256::new();
        for block in blocks {
            hash.update(block.header.checksum().to_le_bytes());
        }
        Self::new(name, "sft-sha256", hash)
    }
}

/// Files that note the checksum of each one that is read from start to end, so that a pipe has one too.
pub struct Recorder<'a> {
    files: &'a dyn Files,
    inputs: Mutex<Vec<Input>>,
}

impl<'a> Recorder<'a> {
    /// Watches `files`.
    pub fn new(files: &'a dyn Files) -> Self {
        Self {
            files,
            inputs: Mutex::default(),
        }
    }

    /// The files read, each once.
    pub fn inputs(self) -> Vec<Input> {
        self.inputs.into_inner().unwrap_or_default()
    }
}

impl Files for Recorder<'_> {
    fn open(&self, name: &str) -> io::Result<Box<dyn Source + '_>> {
        Ok(Box::new(Hashed {
            source: self.files.open(name)?,
            name: name.to_owned(),
            hash: Sha256::new(),
            inputs: &self.inputs,
        }))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.files.list(folder)
    }

    fn data_folders(&self) -> Vec<String> {
        self.files.data_folders()
    }
}

struct Hashed<'a> {
    source: Box<dyn Source + 'a>,
    name: String,
    hash: Sha256,
    inputs: &'a Mutex<Vec<Input>>,
}

impl Read for Hashed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.hash.update(&buffer[..count]);
        if count == 0
            && !buffer.is_empty()
            && let Ok(mut inputs) = self.inputs.lock()
            && inputs.iter().all(|old| old.name != self.name)
        {
            inputs.push(Input::new(
                &self.name,
                "sha256",
                std::mem::take(&mut self.hash),
            ));
        }
        Ok(count)
    }
}

impl Seek for Hashed<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.hash.reset();
        self.source.seek(position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::MemoryFiles;

    #[test]
    fn a_file_has_its_sha256_and_arguments_stay_on_their_lines() {
        let files = MemoryFiles::with("a.txt", "abc");
        let mut record = Provenance::new(&["x\ny".to_owned()]);
        for name in ["a.txt", "{1 2}", "a.txt"] {
            record.input(name, &files).unwrap();
        }
        assert_eq!(
            record.lines()[2..],
            [
                "argv[1]: 'x\\ny'",
                "input: sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad 'a.txt'"
            ]
        );
        assert!(record.input("b.txt", &files).is_err());
    }
}
