//! The disk: input files, and output files that appear only when they are complete.

use std::env;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufReader, Seek, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use chirpless::formats::{Files, Source, Store};
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use crate::store::CacheFolder;

/// The machine's file system.
pub struct Disk;

impl Files for Disk {
    fn open(&self, name: &str) -> io::Result<Box<dyn Source + '_>> {
        Ok(Box::new(BufReader::new(File::open(name)?)))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(Path::new(".").join(folder))? {
            let entry = entry?;
            if !entry.path().is_dir() {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        Ok(names)
    }

    fn store(&self) -> Option<&dyn Store> {
        Some(&CacheFolder)
    }

    fn data_folders(&self) -> Vec<String> {
        let folders = env::var_os("LAL_DATA_PATH").unwrap_or_default();
        env::split_paths(&folders)
            .map(|folder| folder.to_string_lossy().into_owned())
            .filter(|folder| !folder.is_empty())
            .collect()
    }
}

/// The disk, without the files that a command is about to replace.
pub struct Inputs {
    outputs: Vec<PathBuf>,
}

impl Inputs {
    pub fn apart_from(outputs: &[String]) -> Self {
        let existing = outputs
            .iter()
            .filter_map(|name| fs::canonicalize(name).ok());
        Self {
            outputs: existing.filter(|path| path.is_file()).collect(),
        }
    }

    pub fn check(&self, name: &str) -> io::Result<()> {
        if fs::canonicalize(name).is_ok_and(|path| self.outputs.contains(&path)) {
            return Err(io::Error::other(
                "a result file would replace it; give the output or the checkpoint another name",
            ));
        }
        Ok(())
    }
}

impl Files for Inputs {
    fn open(&self, name: &str) -> io::Result<Box<dyn Source + '_>> {
        self.check(name).and_then(|()| Disk.open(name))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Disk.list(folder)
    }

    fn store(&self) -> Option<&dyn Store> {
        Disk.store()
    }

    fn data_folders(&self) -> Vec<String> {
        Disk.data_folders()
    }
}

/// An output that grows during a search. It has no name yet, so a killed process leaves nothing.
pub struct Spool {
    name: String,
    file: File,
}

impl Spool {
    pub fn create(name: &str) -> Result<Self> {
        let beside = PendingFile::create(name)?;
        let folder = beside.temporary.path().parent().unwrap_or(Path::new("."));
        let file = tempfile::tempfile_in(folder).with_context(|| format!("cannot write {name}"))?;
        Ok(Self {
            name: name.to_owned(),
            file,
        })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file
            .write_all(bytes)
            .with_context(|| format!("cannot write {}", self.name))
    }

    pub fn into_pending(mut self) -> Result<PendingFile> {
        let mut pending = PendingFile::create(&self.name)?;
        let copied = self
            .file
            .rewind()
            .and_then(|()| io::copy(&mut self.file, pending.temporary.as_file_mut()));
        copied.with_context(|| format!("cannot write {}", self.name))?;
        Ok(pending)
    }
}

/// A file being written under a temporary name. Dropping it leaves nothing behind.
pub struct PendingFile {
    name: String,
    temporary: NamedTempFile,
    /// `None` for a device or pipe, which a rename would destroy.
    target: Option<PathBuf>,
}

impl PendingFile {
    /// Fails if the file could not be given this name in the end.
    pub fn create(name: &str) -> Result<Self> {
        Self::try_create(name).with_context(|| format!("cannot write {name}"))
    }

    /// Finds out early that a folder cannot be written or its disk is full, and leaves nothing.
    pub fn try_out(name: &str) -> Result<()> {
        Self::create(name)?.append(&[0; 1 << 12])
    }

    fn try_create(name: &str) -> io::Result<Self> {
        if name.ends_with(path::is_separator) || Path::new(name).is_dir() {
            return Err(io::Error::other("it is a folder"));
        }
        let target = match fs::metadata(name) {
            Ok(existing) if existing.is_file() => Some(fs::canonicalize(name)?),
            Ok(_) => None,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Some(path::absolute(name)?),
            Err(error) => return Err(error),
        };
        let temporary = match &target {
            Some(target) => draft_of(target)?,
            None => NamedTempFile::new()?,
        };
        Ok(Self {
            name: name.to_owned(),
            temporary,
            target,
        })
    }

    /// Adds to the end of the file.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let written = self.temporary.as_file_mut().write_all(bytes);
        written.with_context(|| format!("cannot write {}", self.name))
    }

    /// Gives each file its name, once all are safely on disk. The first gets its name last.
    pub fn finish_all(files: Vec<Self>) -> Result<()> {
        for file in &files {
            let synced = file.temporary.as_file().sync_all();
            synced.with_context(|| format!("cannot write {}", file.name))?;
        }
        files.into_iter().rev().try_for_each(|file| {
            let name = file.name.clone();
            file.finish()
                .with_context(|| format!("cannot write {name}"))
        })
    }

    fn finish(self) -> io::Result<()> {
        match self.target {
            Some(target) => self
                .temporary
                .persist(&target)
                .map(|_| sync_folder_of(&target))
                .map_err(|failure| failure.error),
            None => {
                io::copy(&mut self.temporary.reopen()?, &mut File::create(self.name)?).map(drop)
            }
        }
    }
}

/// A file beside `target`, locked while it lives. Its name follows from the target's, so that it
/// replaces what a killed process has left.
fn draft_of(target: &Path) -> io::Result<NamedTempFile> {
    let mut hasher = DefaultHasher::new();
    target.file_name().hash(&mut hasher);
    let (folder, prefix) = (
        target.with_file_name(""),
        format!(".chirpless-{:016x}", hasher.finish()),
    );
    let usual = folder.join(&prefix);
    if File::open(&usual).is_ok_and(|left| left.try_lock().is_ok()) {
        drop(fs::remove_file(usual));
    }
    // Opened by hand to get the permissions of any new file, not those of a secret.
    let create = |random_letters: usize| {
        (tempfile::Builder::new()
            .prefix(&prefix)
            .rand_bytes(random_letters))
        .make_in(&folder, |path| File::create_new(path))
    };
    let draft = create(0).or_else(|_| create(6))?;
    drop(draft.as_file().try_lock());
    Ok(draft)
}

pub fn gzipped(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}

/// Makes a file's new name outlast a power cut. Some systems cannot open or flush a folder, and need not.
pub fn sync_folder_of(file: &Path) {
    let folder = Path::new(".").join(file).with_file_name(".");
    drop(File::open(folder).and_then(|folder| folder.sync_all()));
}
