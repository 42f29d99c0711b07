//! Where input files come from. The library itself touches no file system.

use std::io::{self, Read, Seek};

/// An open input file.
pub trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

/// The files that a search may read: a disk, a browser's blobs, or memory.
pub trait Files: Sync {
    /// Opens a file by the name that the user gave.
    fn open(&self, name: &str) -> io::Result<Box<dyn Source + '_>>;

    /// The names, without their folder, of the files in `folder` (empty for the current one).
    fn list(&self, folder: &str) -> io::Result<Vec<String>>;
}
