//! A campaign's folder on disk.

pub mod results;
pub mod writer;

use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use chirpless::internal::campaign::{Band, Campaign, MANIFEST, STUDY_FORMAT, Unit};
use chirpless::internal::formats::read_text;
use chirpless::{Config, Disk, Files, Source, Store};

use crate::files::{name_of, path_of};
use crate::output::file::replace_file;
use crate::study::unit::Assignment;

/// The disk, with names relative to a folder.
pub struct Root(pub PathBuf);

impl Root {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(path_of(name))
    }

    /// The path as the user would type it.
    pub fn shown(&self, name: &str) -> String {
        name_of(self.path(name))
    }

    /// Replaces a file atomically, and creates its folder.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.create_parent(name)?;
        replace_file(&self.shown(name), bytes)
    }

    pub fn write_program(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.write(name, bytes)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            let mode = fs::metadata(self.path(name))?.permissions().mode();
            // Whoever may read it may run it.
            let permissions = fs::Permissions::from_mode(mode | (mode & 0o444) >> 2);
            fs::set_permissions(self.path(name), permissions)?;
        }
        Ok(())
    }

    pub fn create_parent(&self, name: &str) -> Result<()> {
        let folder = self.path(name).with_file_name("");
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create the folder {}", folder.display()))
    }
}

impl Files for Root {
    fn open(&self, name: &str) -> io::Result<Box<dyn Source + '_>> {
        Disk.open(&self.shown(name))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Disk.list(&self.shown(folder))
    }

    fn store(&self) -> Option<&dyn Store> {
        Disk.store()
    }
}

/// A folder that `split` has finished.
pub struct CampaignFolder {
    pub root: Root,
    pub campaign: Campaign,
}

impl CampaignFolder {
    pub fn open(folder: &str) -> Result<Self> {
        let root = Root(path_of(folder));
        ensure!(
            root.path(MANIFEST).is_file(),
            "{folder} is not a campaign's folder: it has no {MANIFEST}. 'chirpless split' creates one"
        );
        let name = root.shown(MANIFEST);
        let damaged = || format!("{name} is damaged; restore it, or split the search again");
        let manifest: serde_json::Value =
            serde_json::from_str(&read_text(MANIFEST, &root)?).with_context(damaged)?;
        match manifest["format"].as_str().with_context(damaged)? {
            STUDY_FORMAT => {}
            format => Campaign::check_format(format)?,
        }
        let campaign: Campaign = serde_json::from_value(manifest).with_context(damaged)?;
        campaign.check()?;
        Ok(Self { root, campaign })
    }

    /// The default name of the merged result.
    pub fn merged(&self) -> &'static str {
        match self.campaign.is_study() {
            true => "merged.json",
            false => "merged.txt",
        }
    }

    /// The follow-up or the injections in a band.
    pub fn assignment(&self, band: &Band) -> Result<Assignment> {
        let config = Config::from_args(&self.campaign.band_args(band), &self.root)?;
        Assignment::read(config, &self.root)
    }

    /// The unit named by `--unit`, if that is given.
    pub fn unit(&self, number: Option<u64>) -> Result<Option<Unit<'_>>> {
        let last = self.campaign.unit_count() - 1;
        ensure!(number <= Some(last), "--unit must be from 0 to {last}");
        Ok(number.map(|number| self.campaign.unit(number)))
    }
}
