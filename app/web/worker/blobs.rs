//! Input files that stay in the browser's blobs and are read piece by piece.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::OnceLock;

use chirpless::{Files, MemoryFiles, Source, Store};
use js_sys::{Array, Promise, Reflect, Uint8Array};
use serde::Deserialize;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, FileReaderSync};

use crate::store::BrowserStore;

/// Each read is a round trip to another process, so small ones take in this much.
const SMALLEST_WINDOW: usize = 1 << 20;
/// Up to this many bytes in all, each file is read whole and once. A search goes through its SFTs twice.
const MOST_HELD_BYTES: f64 = (256 << 20) as f64;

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
    /// Each with its bytes, once those are held.
    blobs: Vec<(Blob, OnceLock<Uint8Array>)>,
    holds_bytes: bool,
    /// The outcome of reading each blob in the background.
    reading: Option<Promise>,
    pub store: Option<BrowserStore>,
}

impl BlobFiles {
    pub fn new(files: Vec<NamedBlob>) -> Self {
        let mut directory = MemoryFiles::new();
        for (index, file) in files.iter().enumerate() {
            directory.insert(&file.name, index.to_ne_bytes());
        }
        let holds_bytes = files.iter().map(|file| file.blob.size()).sum::<f64>() <= MOST_HELD_BYTES;
        let (names, blobs) = files
            .into_iter()
            .map(|file| (file.name, (file.blob, OnceLock::new())))
            .unzip();
        Self {
            directory,
            names,
            blobs,
            holds_bytes,
            reading: None,
            store: None,
        }
    }

    /// Has the browser read the files that are to be held, while the worker waits for its GPU.
    pub fn begin_reading(&mut self) {
        if self.holds_bytes {
            let reads: Array = (self.blobs.iter())
                .map(|(blob, _)| blob.array_buffer())
                .collect();
            self.reading = Some(Promise::all_settled(&reads).unchecked_into());
        }
    }

    /// A file that could not be read says so if it is opened.
    pub async fn finish_reading(&self) {
        if let Some(reading) = self.reading.clone()
            && let Ok(outcomes) = JsFuture::from(reading).await
        {
            for ((_, held), outcome) in self.blobs.iter().zip(Array::from(&outcomes)) {
                let bytes = Reflect::get(&outcome, &"value".into()).unwrap_or_default();
                if bytes.is_object() {
                    held.get_or_init(|| Uint8Array::new(&bytes));
                }
            }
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
        let mut reader = BlobReader {
            blob,
            length: blob.size() as u64,
            position: 0,
            window: held.get().cloned().unwrap_or_default(),
            window_start: 0,
        };
        if self.holds_bytes && held.get().is_none() {
            reader.move_window(reader.length as usize)?;
            held.get_or_init(|| reader.window.clone());
        }
        Ok(Box::new(reader))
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
    length: u64,
    position: u64,
    window: Uint8Array,
    window_start: u64,
}

impl BlobReader<'_> {
    fn move_window(&mut self, size: usize) -> io::Result<()> {
        let end = self.length.min(self.position + size as u64);
        let bytes = self
            .blob
            .slice_with_f64_and_f64(self.position as f64, end as f64)
            .and_then(|piece| FileReaderSync::new()?.read_as_array_buffer(&piece))
            .map_err(|_| {
                io::Error::other(
                    "it is a folder, or it changed after it was picked; pick the file again",
                )
            })?;
        self.window = Uint8Array::new(&bytes);
        self.window_start = self.position;
        Ok(())
    }
}

impl Read for BlobReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.length {
            return Ok(0);
        }
        let window_end = self.window_start + u64::from(self.window.length());
        if !(self.window_start..window_end).contains(&self.position) {
            self.move_window(buffer.len().max(SMALLEST_WINDOW))?;
        }
        let first = (self.position - self.window_start) as u32;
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
