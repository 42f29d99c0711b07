//! The file of `--fnameChkPoint`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::files::sync_folder_of;

pub struct CheckpointFile {
    pub name: String,
}

impl CheckpointFile {
    /// Fails for a device or pipe, which a rename would destroy.
    pub fn new(name: &str) -> Result<Self> {
        let is_special = fs::metadata(name).is_ok_and(|existing| !existing.is_file());
        ensure!(
            !is_special,
            "cannot write {name}: a checkpoint must be a plain file"
        );
        let name = name.to_owned();
        Ok(Self { name })
    }

    /// The names that it writes under. The draft's is fixed, so that killed runs do not pile drafts up.
    pub fn names(name: &str) -> [String; 2] {
        [name.to_owned(), format!("{name}.tmp")]
    }

    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        match fs::read(&self.name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => (read.map(Some)).with_context(|| format!("cannot read {}", self.name)),
        }
    }

    /// At every moment, and after a power cut, the file holds the whole of the old or the new bytes.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let [name, draft] = Self::names(&self.name);
        let write = || -> io::Result<()> {
            let mut file = File::create(&draft)?;
            file.write_all(bytes)?;
            file.sync_all()?;
            drop(file);
            fs::rename(&draft, &name)
        };
        write()
            .inspect(|()| sync_folder_of(Path::new(&name)))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
            .with_context(|| format!("cannot write the checkpoint {name}"))
    }

    /// Gives the file a name that is free, and returns that.
    pub fn set_aside(&self) -> Result<String> {
        let numbered = (2..).map(|number: u64| format!("{}.refused-{number}", self.name));
        let aside = std::iter::once(format!("{}.refused", self.name))
            .chain(numbered)
            .find(|name| !Path::new(name).exists())
            .expect("the numbers do not end");
        fs::rename(&self.name, &aside)
            .with_context(|| format!("cannot set the checkpoint {} aside", self.name))?;
        Ok(aside)
    }

    pub fn remove(&self) -> Result<()> {
        for name in Self::names(&self.name) {
            match fs::remove_file(&name) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                removed => removed.with_context(|| format!("cannot delete {name}"))?,
            }
        }
        Ok(())
    }
}
