//! Bytes to values and back.

mod files;
mod pattern;
mod segments;
mod text;

pub use files::{Files, MemoryFiles, Source};
pub use pattern::expand_pattern;
pub use segments::{SegmentLine, read_segments};
pub use text::{Line, read_lines, read_table, read_text, unquoted};
