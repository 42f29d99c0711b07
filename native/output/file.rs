//! Output files that appear only when they are complete.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Seek, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, write::GzEncoder};
use tempfile::NamedTempFile;

use crate::files::{name_of, path_of, unused_name};

/// Replaces a file atomically, whatever it held. Names chosen by the user go through `Outputs`.
pub fn replace_file(name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
    let file = PendingFile::with_contents(name, bytes)?;
    file.sync().and_then(|()| file.commit())
}

fn cannot_write(name: &str) -> impl FnOnce() -> String {
    move || format!("cannot write {name}")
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
        let file = tempfile::tempfile_in(folder).with_context(cannot_write(name))?;
        let name = name.to_owned();
        Ok(Self { name, file })
    }

    pub fn append(&mut self, text: &str) -> Result<()> {
        (self.file.write_all(text.as_bytes())).with_context(cannot_write(&self.name))
    }

    pub fn copy_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut file = &self.file;
        file.rewind()
            .and_then(|()| io::copy(&mut file, out).map(drop))
    }

    pub fn into_pending(self) -> Result<PendingFile> {
        PendingFile::written(&self.name, |out| Ok(self.copy_to(out)?))
    }
}

/// A file being written under a temporary name. Dropping it leaves nothing behind.
pub struct PendingFile {
    pub(super) name: String,
    temporary: NamedTempFile,
    /// `None` for a device or pipe, which a rename would destroy.
    target: Option<PathBuf>,
}

impl PendingFile {
    fn create(name: &str) -> Result<Self> {
        let target = destination(name).with_context(cannot_write(name))?;
        let temporary = target.as_deref().map_or_else(NamedTempFile::new, draft_of);
        Ok(Self {
            name: name.to_owned(),
            temporary: temporary.with_context(cannot_write(name))?,
            target,
        })
    }

    pub fn with_contents(name: &str, bytes: impl AsRef<[u8]>) -> Result<Self> {
        let file = Self::create(name)?;
        (file.draft().write_all(bytes.as_ref())).with_context(cannot_write(name))?;
        Ok(file)
    }

    /// For contents that are too long to hold.
    pub fn written(name: &str, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Self> {
        let file = Self::create(name)?;
        let mut out = io::BufWriter::with_capacity(1 << 16, file.draft());
        (write(&mut out).and_then(|()| Ok(out.flush()?))).with_context(cannot_write(name))?;
        drop(out);
        Ok(file)
    }

    /// Fails early if the folder is not writable or its disk is full. It leaves no file.
    pub fn probe(name: &str) -> Result<()> {
        Self::with_contents(name, [0; 1 << 12])?.check_not_held()
    }

    /// On Windows, a program such as Excel prevents others from replacing a file that it has open.
    pub fn check_not_held(&self) -> Result<()> {
        ensure!(
            !self.target.as_deref().is_some_and(is_held_open),
            "cannot write {}: another program has it open; close it there, or choose another name",
            self.name
        );
        Ok(())
    }

    /// The temporary file. On Windows its lock prevents any other handle from reading it.
    pub fn draft(&self) -> &File {
        self.temporary.as_file()
    }

    /// Changes a regular file's destination to an unused name with `suffix` added, and returns that name.
    pub fn redirect(&mut self, suffix: &str) -> Option<String> {
        let target = self.target.as_mut()?;
        self.name = unused_name(&name_of(&target), suffix);
        *target = path_of(&self.name);
        Some(self.name.clone())
    }

    pub fn sync(&self) -> Result<()> {
        (self.draft().sync_all()).with_context(cannot_write(&self.name))
    }

    /// Gives the file its name, replacing any file of that name.
    pub fn commit(self) -> Result<()> {
        let name = self.name.clone();
        self.move_into_place().with_context(cannot_write(&name))
    }

    /// Gives a regular file its name, unless that exists. The check and the rename are one atomic step.
    pub fn commit_if_unused(self) -> io::Result<bool> {
        let target = self.target.ok_or(io::ErrorKind::InvalidInput)?;
        self.temporary.as_file().sync_all()?;
        match self.temporary.persist_noclobber(&target) {
            Ok(_) => {}
            Err(_) if target.exists() => return Ok(false),
            // Some file systems can only rename.
            Err(failure) => drop(failure.file.persist(&target)?),
        }
        sync_folder_of(&target);
        Ok(true)
    }

    fn move_into_place(mut self) -> io::Result<()> {
        let Some(target) = self.target else {
            let mut device = File::options().write(true).open(path_of(&self.name))?;
            self.temporary.rewind()?;
            return match io::copy(&mut self.temporary, &mut device) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                copied => copied.map(drop),
            };
        };
        // Unlike `persist`, this replaces a file that is being read on Windows too.
        fs::rename(self.temporary.path(), &target)?;
        self.temporary.disable_cleanup(true);
        sync_folder_of(&target);
        Ok(())
    }
}

/// Where an output of this name goes, after following links. `None` for a device or pipe.
pub fn destination(name: &str) -> io::Result<Option<PathBuf>> {
    let mut path = path_of(name);
    if name.ends_with(path::is_separator) || path.is_dir() {
        return Err(io::Error::other("it is a folder"));
    }
    // Windows has no metadata for NUL and its other devices.
    let is_device = |full: PathBuf| {
        (name_of(full).strip_prefix(r"\\.\")).is_some_and(|rest| !rest.contains(':'))
    };
    if path::absolute(&path).is_ok_and(is_device) {
        return Ok(None);
    }
    match fs::metadata(&path) {
        Ok(existing) if existing.is_file() => fs::canonicalize(path).map(Some),
        Ok(_) => Ok(None),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            while let Ok(linked) = fs::read_link(&path) {
                path = path.with_file_name(linked);
            }
            let path = path::absolute(path)?;
            let folder = path.parent().unwrap_or(&path).canonicalize()?;
            Ok(Some(folder.join(path.file_name().unwrap_or_default())))
        }
        Err(error) => Err(error),
    }
}

/// A locked temporary file next to `target`. Its name is derived from the target's, so that it
/// replaces one that a killed process left.
fn draft_of(target: &Path) -> io::Result<NamedTempFile> {
    let mut hasher = DefaultHasher::new();
    target.file_name().hash(&mut hasher);
    let folder = target.with_file_name("");
    let prefix = format!(".chirpless-{:016x}", hasher.finish());
    let usual = folder.join(&prefix);
    if let Ok(left) = File::open(&usual)
        && left.try_lock().is_ok()
        && is_at(&left, &usual)
    {
        drop(fs::remove_file(usual));
    }
    // `make_in` gives the permissions of any new file; tempfile's default is owner-only.
    let create = |random_letters: usize| {
        let mut builder = tempfile::Builder::new();
        builder.prefix(&prefix).rand_bytes(random_letters);
        builder.make_in(&folder, |path| File::create_new(path))
    };
    // Until it is locked, another process may take it for a leftover.
    let is_held = |draft: &NamedTempFile| {
        !is_locked_elsewhere(draft.as_file()) && is_at(draft.as_file(), draft.path())
    };
    match create(0) {
        Ok(draft) if is_held(&draft) => Ok(draft),
        lost => {
            // The name may be another process's by now.
            if let Ok(mut draft) = lost {
                draft.disable_cleanup(true);
            }
            create(6)
        }
    }
}

/// Tries to lock `file`. A file system without locks counts as success.
pub fn is_locked_elsewhere(file: &File) -> bool {
    matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock))
}

/// Whether `path` still names the open `file`.
#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    matches!((file.metadata(), fs::metadata(path)), (Ok(open), Ok(named)) if open.ino() == named.ino())
}

#[cfg(not(unix))]
fn is_at(_: &File, path: &Path) -> bool {
    path.exists()
}

#[cfg(windows)]
fn is_held_open(path: &Path) -> bool {
    use std::os::windows::fs::OpenOptionsExt;
    const DELETE: u32 = 1 << 16;
    const SHARING_VIOLATION: i32 = 32;
    let opened = File::options().access_mode(DELETE).open(path);
    opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
}

#[cfg(not(windows))]
fn is_held_open(_: &Path) -> bool {
    false
}

pub fn gzipped(text: &str) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes())?;
    encoder.finish()
}

/// Makes a file's new name survive a power cut. Some systems cannot open or flush a folder, and need not.
pub fn sync_folder_of(file: &Path) {
    let folder = Path::new(".").join(file).with_file_name(".");
    drop(File::open(folder).and_then(|folder| folder.sync_all()));
}
