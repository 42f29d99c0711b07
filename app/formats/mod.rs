//! Bytes to values and back.

mod ephemeris;
mod files;
mod injection;
mod pattern;
mod segments;
mod sft;
mod sft_file;
mod text;
mod timestamps;

pub use ephemeris::{read_ephemeris, read_ephemeris_table};
pub use files::{Files, MemoryFiles, Source};
pub use injection::{Injection, read_injections};
pub use pattern::expand_pattern;
pub use segments::{SegmentLine, read_segments};
pub use sft::{SftHeader, SftWriter};
pub use sft_file::{SftBlock, SftFile};
pub use text::{Line, read_lines, read_table, read_text, unquoted};
pub use timestamps::{parse_epoch, read_timestamps};
