//! Many output files, which appear in their folder together once all are complete.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use chirpless::{Error, Result};
use tempfile::TempDir;

/// The files wait in a hidden folder, and one is open at a time. Dropping it, or Ctrl-C, leaves none.
pub struct OutputFolder {
    open: Option<BufWriter<File>>,
    /// Of the complete files, which are numbered in the hidden folder.
    names: Vec<String>,
    hidden: TempDir,
    folder: PathBuf,
    inputs: HashSet<PathBuf>,
}

impl OutputFolder {
    /// Creates the folder if need be. No file will replace one of `inputs`.
    pub fn new<'a>(folder: &str, inputs: impl Iterator<Item = &'a str>) -> Result<Self> {
        let folder = PathBuf::from(folder);
        let hidden = fs::create_dir_all(&folder)
            .and_then(|()| TempDir::with_prefix_in(".chirpless-", &folder))
            .map_err(|error| unwritable(&folder, error))?;
        crate::signals::remove_on_signal(hidden.path().to_owned());
        Ok(Self {
            open: None,
            names: Vec::new(),
            hidden,
            folder,
            inputs: inputs.flat_map(fs::canonicalize).collect(),
        })
    }

    /// Fails if a file could not be given this name.
    pub fn check(&self, name: &str) -> Result<()> {
        let path = self.folder.join(name);
        let problem = match fs::canonicalize(&path) {
            Ok(existing) if self.inputs.contains(&existing) => "an input",
            Ok(existing) if existing.is_dir() => "a folder",
            _ => return Ok(()),
        };
        Err(Error::input(format!(
            "{} is {problem}, and an output would replace it; write to another folder",
            path.display()
        )))
    }

    /// Adds to the open file, or begins one.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.on_open_file(|file| file.write_all(bytes))
    }

    /// Ends the open file.
    pub fn close(&mut self, name: &str) -> Result<()> {
        self.check(name)?;
        self.on_open_file(|file| file.flush().and_then(|()| file.get_ref().sync_all()))?;
        self.open = None;
        self.names.push(name.to_owned());
        Ok(())
    }

    /// A whole file.
    pub fn write(
        &mut self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.on_open_file(|file| fill(file))?;
        self.close(name)
    }

    /// Moves the files into place.
    pub fn finish(self) -> Result<()> {
        for (number, name) in self.names.iter().enumerate() {
            fs::rename(self.waiting(number), self.folder.join(name))
                .map_err(|error| unwritable(&self.folder, error))?;
        }
        Ok(())
    }

    fn waiting(&self, number: usize) -> PathBuf {
        self.hidden.path().join(number.to_string())
    }

    fn on_open_file(
        &mut self,
        work: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<()> {
        let file = match self.open.take() {
            Some(file) => Ok(file),
            None => File::create_new(self.waiting(self.names.len())).map(BufWriter::new),
        };
        let done = file.and_then(|file| work(self.open.insert(file)));
        done.map_err(|error| unwritable(&self.folder, error))
    }
}

fn unwritable(folder: &Path, error: io::Error) -> Error {
    Error::input(format!("cannot write to {}: {error}", folder.display()))
}
