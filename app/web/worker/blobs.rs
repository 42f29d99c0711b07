//! Input files that stay in the browser's blobs and are read piece by piece.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Mutex;

use chirpless::{Files, MemoryFiles, Source, Store};
use js_sys::Uint8Array;
use serde::Deserialize;
use web_sys::{Blob, FileReaderSync};

use crate::store::BrowserStore;

/// Each read is a round trip to another process, so it takes in a whole window of this many bytes.
const WINDOW: u64 = 1 << 20;
/// Windows in one read, once a held file is being read in order.
const READ_AHEAD: u64 = 4;
/// Up to this many bytes in all, each window is read once. A search goes through its SFTs twice.
const MOST_HELD_BYTES: f64 = (256 << 20) as f64;

/// Room for each window of a blob, or none if they are not held.
type Held = Mutex<Vec<Option<Uint8Array>>>;

#[derive(Deserialize)]
pub struct NamedBlob {
    pub name: String,
    #[serde(with = "serde_wasm_bindgen::preserve")]
    pub blob: Blob,
}

pub struct BlobFiles {
    /// Holds each blob's index under its name, so that names and folders mean what they do in memory.
    directory: MemoryFiles,
    names: Vec<String>,
    blobs: Vec<(Blob, Held)>,
    holds_bytes: bool,
    pub store: Option<BrowserStore>,
}

impl BlobFiles {
    pub fn new(files: Vec<NamedBlob>, store: Option<BrowserStore>) -> Self {
        let mut directory = MemoryFiles::new();
        for (index, file) in files.iter().enumerate() {
            directory.insert(&file.name, index.to_ne_bytes());
        }
        let holds_bytes = files.iter().map(|file| file.blob.size()).sum::<f64>() <= MOST_HELD_BYTES;
        let room = |blob: &Blob| match holds_bytes {
            true => vec![None; (blob.size() as u64).div_ceil(WINDOW) as usize],
            false => Vec::new(),
        };
        let (names, blobs) = files
            .into_iter()
            .map(|file| (file.name, (file.blob.clone(), Held::new(room(&file.blob)))))
            .unzip();
        Self {
            directory,
            names,
            blobs,
            holds_bytes,
            store,
        }
    }

    /// Frees what is held, once the data have been loaded.
    pub fn release(&self) {
        for (_, held) in &self.blobs {
            held.lock().expect("a panic ends the worker").clear();
        }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn named_blobs(&self) -> Vec<NamedBlob> {
        let named = |(name, (blob, _)): (&String, &(Blob, _))| NamedBlob {
            name: name.clone(),
            blob: blob.clone(),
        };
        self.names.iter().zip(&self.blobs).map(named).collect()
    }

    /// Waits for the store's last write, which ending the worker would lose.
    pub async fn settle_store(&self) {
        if let Some(store) = &self.store {
            store.settle().await;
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
        let (blob, held) = &self.blobs[usize::from_ne_bytes(index)];
        Ok(Box::new(BlobReader {
            blob,
            held,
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
        self.holds_bytes
    }

    fn store(&self) -> Option<&dyn Store> {
        Some(self.store.as_ref()?)
    }
}

/// Unlike `BufReader`, it keeps its window across seeks: an SFT file is scanned header by header.
struct BlobReader<'a> {
    blob: &'a Blob,
    held: &'a Held,
    length: u64,
    position: u64,
    window: Uint8Array,
    window_bytes: Range<u64>,
}

impl BlobReader<'_> {
    fn move_window(&mut self) -> io::Result<()> {
        let index = self.position / WINDOW;
        let mut held = self.held.lock().expect("a panic ends the worker");
        self.window = match held.get(index as usize) {
            None => self.fetch(&self.span(index..index + 1))?,
            Some(Some(window)) => window.clone(),
            Some(None) => {
                let is_onward = index > 0 && held[index as usize - 1].is_some();
                let count = if is_onward { READ_AHEAD } else { 1 };
                let bytes = self.fetch(&self.span(index..index + count))?;
                let window = |number: u32| {
                    bytes.subarray(number * WINDOW as u32, (number + 1) * WINDOW as u32)
                };
                for (number, room) in (0..count as u32).zip(&mut held[index as usize..]) {
                    *room = Some(window(number));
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

    fn fetch(&self, bytes: &Range<u64>) -> io::Result<Uint8Array> {
        (self
            .blob
            .slice_with_f64_and_f64(bytes.start as f64, bytes.end as f64))
        .and_then(|piece| FileReaderSync::new()?.read_as_array_buffer(&piece))
        .map(|bytes| Uint8Array::new(&bytes))
        .map_err(|_| {
            io::Error::other(
                "it is a folder, or it changed after it was picked; pick the file again",
            )
        })
    }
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
