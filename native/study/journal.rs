//! A study's outcomes on disk, as a line of JSON each. It is the checkpoint, and keeps them out of memory.
//!
//! The file only grows, and each line has a checksum, so a kill can cost no more than the last line.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use crate::files::{path_of, read_head, unused_name};
use crate::output::file::is_locked_elsewhere;

const KIND: &str = "chirpless study checkpoint 1 ";
/// A checksum and a space.
const PREFIX: usize = 9;
/// The most work that a power cut loses.
const SYNC_PERIOD: Duration = Duration::from_secs(10);

pub struct Journal {
    file: File,
    /// Without one, the file vanishes with the process.
    name: Option<String>,
    /// Where each line begins, and where the last ends.
    borders: Vec<u64>,
    synced: Instant,
}

fn prefix(line: &[u8]) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(line);
    format!("{:08x} ", crc.sum())
}

impl Journal {
    /// Continues the checkpoint `name` if it is of the work with this `digest`. Another's is renamed.
    pub fn open(name: Option<&str>, digest: &str) -> Result<Self> {
        let Some(name) = name else {
            // The temporary folder is often small, or in memory.
            let file = tempfile::tempfile_in(".").or_else(|_| tempfile::tempfile());
            return Ok(Self::new(
                file.context("cannot create a temporary file")?,
                None,
                vec![0],
            ));
        };
        let (path, heading) = (path_of(name), format!("{KIND}{digest}\n"));
        let cannot = || format!("cannot write the checkpoint {name}");
        let mut options = File::options();
        let open = options.read(true).append(true).create(true);
        let mut file = open.open(&path).with_context(cannot)?;
        ensure!(
            file.metadata()?.is_file(),
            "cannot write {name}: a checkpoint must be a regular file"
        );
        ensure!(
            !is_locked_elsewhere(&file),
            "another process is using the checkpoint {name}"
        );
        let mut reader = BufReader::new(&file);
        let mut head = Vec::new();
        (reader.by_ref().take(heading.len() as u64)).read_to_end(&mut head)?;
        if !heading.as_bytes().starts_with(&head) {
            drop(file);
            let aside = unused_name(name, "refused");
            fs::rename(&path, path_of(&aside)).with_context(cannot)?;
            warning!(
                "the checkpoint {name} is damaged, or from other flags or inputs. It is now {aside}"
            );
            return Self::open(Some(name), digest);
        }
        let (mut borders, mut line) = (vec![heading.len() as u64], Vec::new());
        while reader.read_until(b'\n', &mut line)? > PREFIX
            && line[..PREFIX] == *prefix(&line[PREFIX..]).as_bytes()
        {
            borders.push(borders[borders.len() - 1] + line.len() as u64);
            line.clear();
        }
        (file.write_all(&heading.as_bytes()[head.len()..])).with_context(cannot)?;
        // Windows cannot shorten a file that is open for appending.
        drop(file);
        let file = File::options().read(true).write(true).open(&path)?;
        ensure!(
            !is_locked_elsewhere(&file),
            "another process is using the checkpoint {name}"
        );
        file.set_len(borders[borders.len() - 1])
            .with_context(cannot)?;
        Ok(Self::new(file, Some(name.to_owned()), borders))
    }

    fn new(file: File, name: Option<String>, borders: Vec<u64>) -> Self {
        Self {
            file,
            name,
            borders,
            synced: Instant::now(),
        }
    }

    /// Fails if a file that the user has named as a checkpoint is something else.
    pub fn check_name(name: &str) -> Result<()> {
        let head = path_of(name)
            .is_file()
            .then(|| read_head(name, KIND.len() as u64));
        ensure!(
            KIND.as_bytes()
                .starts_with(&head.and_then(Result::ok).unwrap_or_default()),
            "{name} exists and is no checkpoint of this command; give --fnameChkPoint another name"
        );
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.borders.len() - 1
    }

    pub fn extend(&mut self, lines: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        let (end, mut bytes, mut borders) = (self.borders[self.count()], Vec::new(), Vec::new());
        for line in lines {
            let line = [line.as_ref().as_bytes(), b"\n"].concat();
            bytes.extend(prefix(&line).bytes().chain(line));
            borders.push(end + bytes.len() as u64);
        }
        let mut write = || -> io::Result<()> {
            self.file.seek(SeekFrom::Start(end))?;
            self.file.write_all(&bytes)?;
            if self.name.is_some() && self.synced.elapsed() > SYNC_PERIOD {
                self.file.sync_data()?;
                self.synced = Instant::now();
            }
            Ok(())
        };
        let written = write();
        let name = self.name.as_deref().unwrap_or("a temporary file");
        written.with_context(|| format!("cannot write {name}"))?;
        self.borders.extend(borders);
        Ok(())
    }

    pub fn line(&self, index: usize) -> Result<String> {
        let (start, mut file) = (self.borders[index] + PREFIX as u64, &self.file);
        let mut bytes = vec![0; (self.borders[index + 1] - start - 1) as usize];
        (file.seek(SeekFrom::Start(start))).and_then(|_| file.read_exact(&mut bytes))?;
        Ok(String::from_utf8(bytes)?)
    }

    pub fn get<T: DeserializeOwned>(&self, index: usize) -> Result<T> {
        serde_json::from_str(&self.line(index)?).context("an outcome cannot be read back")
    }

    /// For when the results are written.
    pub fn remove(mut self) {
        self.borders.truncate(1);
    }
}

/// A checkpoint without an outcome is worth nothing.
impl Drop for Journal {
    fn drop(&mut self) {
        if let Some(name) = self.name.as_ref().filter(|_| self.count() == 0)
            && let Err(error) = fs::remove_file(path_of(name))
        {
            warning!("cannot delete {name}: {error}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::name_of;

    #[test]
    fn any_cut_or_changed_byte_keeps_just_the_whole_lines_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let name = name_of(folder.path().join("state"));
        let open = || Journal::open(Some(&name), "ab").unwrap();
        open().extend(["1", "22"]).unwrap();
        let whole = fs::read(&name).unwrap();
        for place in 0..whole.len() {
            let mut changed = whole.clone();
            changed[place] ^= 1;
            for damaged in [&whole[..place], &changed] {
                fs::write(&name, damaged).unwrap();
                let mut journal = open();
                let count = usize::from(place >= whole.len() - PREFIX - 3);
                assert_eq!(journal.count(), count, "{place}");
                journal.extend(&["1", "22"][count..]).unwrap();
                assert_eq!(journal.get::<u8>(1).unwrap(), 22);
                drop(journal);
                assert_eq!(fs::read(&name).unwrap(), whole);
            }
        }
    }
}
