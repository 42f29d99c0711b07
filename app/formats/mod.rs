//! Bytes to values and back.

mod ephemeris;
mod files;
mod injection;
mod pattern;
mod printf;
mod results;
mod segments;
mod sft;
mod sft_file;
mod sky;
mod text;
mod timestamps;

pub use ephemeris::{read_ephemeris, read_ephemeris_table};
pub use files::{Files, MemoryFiles, Source, Store};
pub use injection::{Injection, read_injections};
pub use pattern::expand_pattern;
pub(crate) use printf::general;
pub(crate) use results::{Layout, PARAMETER_HEADINGS, on_one_line, toplist_text};
pub use results::{ResultTable, statistic_heading, statistic_name};
pub use segments::{SegmentLine, read_segments};
pub use sft::{SftHeader, SftWriter};
pub use sft_file::{SftBlock, SftFile};
pub(crate) use sky::{parse_declination, parse_right_ascension, parse_sky_region, read_sky_points};
pub use text::{Line, read_lines, read_table, read_text, unquoted};
pub use timestamps::{parse_epoch, read_timestamps};
