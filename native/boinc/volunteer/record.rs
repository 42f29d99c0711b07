//! Our own files in a project's folder, which the client's user must be able to read.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let read = || {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read?,
        };
        let Versioned { format, content } =
            serde_json::from_slice::<Versioned<serde_json::Value>>(&bytes)?;
        ensure!(format == FORMAT, "a later release of chirpless wrote it");
        Ok(Some(serde_json::from_value(content)?))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn save(path: &Path, content: &impl Serialize) -> Result<()> {
    let format = FORMAT;
    let bytes = serde_json::to_vec_pretty(&Versioned { format, content })?;
    put(path, &bytes, false)
}

/// Replaces a file in one step.
pub fn put(path: &Path, bytes: &[u8], is_program: bool) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        hand_over(file.path(), is_program)?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().with_context(|| cannot_write(path))
}

pub fn cannot_write(path: &Path) -> String {
    let path = path.display();
    format!("cannot write {path} (the client's folders may need sudo, or an administrator)")
}

/// Gives a file or folder the owner of the folder around it, and lets everyone read it.
#[cfg(unix)]
pub fn hand_over(path: &Path, is_executable: bool) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    let folder = fs::metadata(path.with_file_name(""))?;
    // Only root may, and only root needs to.
    drop(chown(path, Some(folder.uid()), Some(folder.gid())));
    let mode = if is_executable { 0o755 } else { 0o644 };
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
}

/// Here a new file inherits its folder's rights.
#[cfg(not(unix))]
pub fn hand_over(_path: &Path, _is_executable: bool) -> io::Result<()> {
    Ok(())
}
