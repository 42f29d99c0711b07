//! Input files that stay in the browser's blobs and are read piece by piece.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Mutex;

use chirpless::{Files, MemoryFiles, Source, Store};
use js_sys::Uint8Array;
use web_sys::{Blob, FileReaderSync};

use super::store::BrowserStore;
use crate::protocol::NamedBlob;

/// Each read is a round trip to another process, so it fetches a whole window of this many bytes.
const WINDOW: u64 = 1 << 20;
/// Windows in one read, once a cached file is being read in order.
const READ_AHEAD: u64 = 4;
/// Up to this many bytes in all, each window is read once. A search goes through its SFTs twice.
const MAX_CACHED_BYTES: f64 = (256 << 20) as f64;

/// A slot for each window of a blob, or none if the blob is not cached.
type Cache = Mutex<Vec<Option<Uint8Array>>>;

pub struct BlobFiles {
    /// Holds each blob's index under its name, so that names and folders mean what they do in memory.
    directory: MemoryFiles,
    blobs: Vec<(Blob, Cache)>,
    is_cached: bool,
    pub store: Option<BrowserStore>,
}

impl BlobFiles {
    pub fn new(files: &[NamedBlob], store: Option<BrowserStore>) -> Self {
        let is_cached = files.iter().map(|file| file.blob.size()).sum::<f64>() <= MAX_CACHED_BYTES;
        let (mut directory, mut blobs) = (MemoryFiles::new(), Vec::new());
        for (index, NamedBlob { name, blob }) in files.iter().enumerate() {
            directory.insert(name, index.to_ne_bytes());
            let windows = (blob.size() as u64).div_ceil(WINDOW) as usize;
            let cache = vec![None; if is_cached { windows } else { 0 }];
            blobs.push((blob.clone(), Cache::new(cache)));
        }
        Self {
            directory,
            blobs,
            is_cached,
            store,
        }
    }

    /// Frees the cache, once the data have been loaded.
    pub fn release(&self) {
        for (_, cache) in &self.blobs {
            cache.lock().expect("a panic ends the worker").clear();
        }
    }
}

impl Files for BlobFiles {
    fn open(&self, name: &str) -> io::Result<Box<dyn Source + '_>> {
        let mut entry = self.directory.open(name).map_err(|error| {
            io::Error::new(error.kind(), "no file of this name was given to the search")
        })?;
        let mut index = [0; size_of::<usize>()];
        entry.read_exact(&mut index)?;
        let (blob, cache) = &self.blobs[usize::from_ne_bytes(index)];
        Ok(Box::new(BlobReader {
            blob,
            cache,
            length: blob.size() as u64,
            position: 0,
            window: Uint8Array::default(),
            window_bytes: 0..0,
        }))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.directory.list(folder)
    }

    fn is_in_memory(&self) -> bool {
        self.is_cached
    }

    fn store(&self) -> Option<&dyn Store> {
        Some(self.store.as_ref()?)
    }
}

/// Unlike `BufReader`, it keeps its window across seeks: an SFT file is scanned header by header.
struct BlobReader<'a> {
    blob: &'a Blob,
    cache: &'a Cache,
    length: u64,
    position: u64,
    window: Uint8Array,
    window_bytes: Range<u64>,
}

impl BlobReader<'_> {
    fn move_window(&mut self) -> io::Result<()> {
        let index = self.position / WINDOW;
        let mut cache = self.cache.lock().expect("a panic ends the worker");
        self.window = match cache.get(index as usize) {
            None => fetch(self.blob, &self.span(index..index + 1))?,
            Some(Some(window)) => window.clone(),
            Some(None) => {
                let is_sequential = index > 0 && cache[index as usize - 1].is_some();
                let count = if is_sequential { READ_AHEAD } else { 1 };
                let bytes = fetch(self.blob, &self.span(index..index + count))?;
                let window = |number: u32| {
                    bytes.subarray(number * WINDOW as u32, (number + 1) * WINDOW as u32)
                };
                for (number, slot) in (0..count as u32).zip(&mut cache[index as usize..]) {
                    *slot = Some(window(number));
                }
                window(0)
            }
        };
        self.window_bytes = self.span(index..index + 1);
        Ok(())
    }

    fn span(&self, windows: Range<u64>) -> Range<u64> {
        windows.start * WINDOW..self.length.min(windows.end * WINDOW)
    }
}

pub fn fetch(blob: &Blob, bytes: &Range<u64>) -> io::Result<Uint8Array> {
    const UNREADABLE: &str =
        "it is a folder, or it changed after it was picked; pick the file again";
    let piece = blob.slice_with_f64_and_f64(bytes.start as f64, bytes.end as f64);
    let buffer = piece.and_then(|piece| FileReaderSync::new()?.read_as_array_buffer(&piece));
    let buffer = buffer.map_err(|_| io::Error::other(UNREADABLE))?;
    Ok(Uint8Array::new(&buffer))
}

impl Read for BlobReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.length {
            return Ok(0);
        }
        if !self.window_bytes.contains(&self.position) {
            self.move_window()?;
        }
        let first = (self.position - self.window_bytes.start) as u32;
        let count = buffer.len().min((self.window.length() - first) as usize);
        self.window
            .subarray(first, first + count as u32)
            .copy_to(&mut buffer[..count]);
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for BlobReader<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
