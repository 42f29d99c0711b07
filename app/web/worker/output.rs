//! Output files and tables, which go to blobs piece by piece so that they need not fit into the worker's memory.

use std::io::{self, Write};
use std::mem::take;

use js_sys::{Array, Uint8Array};
use web_sys::{Blob, File};

use crate::protocol::{NamedBlob, Table};

const PIECE_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct BlobWriter {
    pieces: Array,
    pending: Vec<u8>,
}

impl BlobWriter {
    pub fn append(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= PIECE_BYTES {
            self.end_piece();
        }
    }

    fn end_piece(&mut self) {
        let bytes = Uint8Array::from(&take(&mut self.pending)[..]);
        let piece = Blob::new_with_u8_array_sequence(&Array::of1(&bytes));
        self.pieces.push(&piece.expect("bytes make a blob"));
    }

    /// A `File` has a fixed date, by which stored runs recognise it.
    pub fn finish(mut self, name: &str) -> NamedBlob {
        self.end_piece();
        let file = File::new_with_blob_sequence(&self.pieces, name).expect("blobs make a file");
        let (name, blob) = (name.to_owned(), file.into());
        NamedBlob { name, blob }
    }
}

impl Write for BlobWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn file(name: &str, write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> NamedBlob {
    let mut writer = BlobWriter::default();
    write(&mut writer).expect("a blob takes any bytes");
    writer.finish(name)
}

/// `cells` come row after row.
pub fn table(headings: Vec<String>, cells: &mut dyn Iterator<Item = f64>) -> Table {
    let mut writer = BlobWriter::default();
    cells.for_each(|cell| writer.append(&cell.to_le_bytes()));
    let cells = writer.finish("").blob;
    Table { headings, cells }
}
