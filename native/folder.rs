//! A folder of outputs, each named when it is complete, none of which may replace an input.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use chirpless::{Error, Result};

use crate::signals::remove_on_signal;
use crate::staging::Staging;

/// The open file's name while it is staged.
const UNFINISHED: &str = ".unfinished";

/// The files appear together at the end. Dropping it, or Ctrl-C, leaves none.
pub struct OutputFolder<'a> {
    staging: Staging<'a>,
    folder: &'a Path,
    inputs: HashSet<PathBuf>,
}

impl<'a> OutputFolder<'a> {
    /// Creates the folder if need be.
    pub fn new<'b>(folder: &'a str, inputs: impl Iterator<Item = &'b str>) -> Result<Self> {
        let folder = Path::new(folder);
        let staging = Staging::new(folder).map_err(|error| unwritable(folder, error))?;
        remove_on_signal(staging.hidden().to_owned());
        Ok(Self {
            staging,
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
        (self.write_all(bytes)).map_err(|error| unwritable(self.folder, error))
    }

    /// Ends the open file.
    pub fn close(&mut self, name: &str) -> Result<()> {
        self.check(name)?;
        (self.staging.rename_last(name)).map_err(|error| unwritable(self.folder, error))
    }

    /// A whole file.
    pub fn add(
        &mut self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        fill(self).map_err(|error| unwritable(self.folder, error))?;
        self.close(name)
    }

    /// Moves the files into place.
    pub fn finish(self) -> Result<()> {
        let moved = self.staging.finish().map(drop);
        moved.map_err(|error| unwritable(self.folder, error))
    }
}

impl Write for OutputFolder<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.staging.append(UNFINISHED, bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn unwritable(folder: &Path, error: io::Error) -> Error {
    Error::input(format!("cannot write to {}: {error}", folder.display()))
}
