//! Reading, hashing and compressing blobs.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use js_sys::Uint8Array;
use sha2::Digest;
use wasm_bindgen_futures::JsFuture;
use web_sys::Blob;

/// Small enough to hash without stalling the page.
const PIECE_BYTES: usize = 2 << 20;
const MAX_UNPACKED_BYTES: u64 = 1 << 29;
const UNREADABLE: &str = "the browser cannot read it any more";

pub fn blob(bytes: &[u8]) -> Blob {
    gloo::file::Blob::new(bytes).into()
}

pub async fn read(blob: &Blob) -> Result<Vec<u8>, &'static str> {
    let buffer = JsFuture::from(blob.array_buffer()).await;
    Ok(Uint8Array::new(&buffer.or(Err(UNREADABLE))?).to_vec())
}

pub async fn text(blob: &Blob) -> Result<String, &'static str> {
    Ok(String::from_utf8_lossy(&read(blob).await?).into_owned())
}

/// In lower-case hexadecimal.
pub async fn checksum<Hash: Digest>(blob: &Blob) -> Result<String, &'static str> {
    let mut hash = Hash::new();
    for start in (0..blob.size() as u64).step_by(PIECE_BYTES) {
        let piece = blob.slice_with_f64_and_f64(start as f64, start as f64 + PIECE_BYTES as f64);
        hash.update(read(&piece.or(Err(UNREADABLE))?).await?);
    }
    Ok((hash.finalize().iter().map(|byte| format!("{byte:02x}"))).collect())
}

/// The text of a file that may be gzipped. The library's reader works only in a worker.
pub fn unpacked_text(file: Vec<u8>) -> Option<String> {
    if !file.starts_with(&[0x1f, 0x8b]) {
        return String::from_utf8(file).ok();
    }
    let mut text = String::new();
    let mut source = MultiGzDecoder::new(&file[..]).take(MAX_UNPACKED_BYTES);
    source.read_to_string(&mut text).ok().map(|_| text)
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let packed = (encoder.write_all(text.as_bytes())).and_then(|()| encoder.finish());
    packed.expect("writing to memory cannot fail")
}
