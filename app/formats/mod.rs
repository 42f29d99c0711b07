//! Bytes to values and back.

mod angle;
mod ephemeris;
mod files;
mod injection;
mod pattern;
mod printf;
mod provenance;
mod result_table;
mod results;
mod segments;
mod sft;
mod sft_file;
mod sky;
mod text;
mod timestamps;

pub use angle::{ANGLE_FORMS, finite, parse_declination, parse_right_ascension};
pub use ephemeris::{read_ephemeris, read_ephemeris_table};
pub use files::{Files, MemoryFiles, Source, Store};
pub use injection::{Injection, read_injections};
pub use pattern::expand_pattern;
pub(crate) use printf::general;
pub use provenance::{Input, Provenance, Recorder};
pub use result_table::ResultTable;
pub(crate) use results::{Layout, PARAMETER_HEADINGS, SETTING_PREFIX, on_one_line, toplist_text};
pub use results::{statistic_heading, statistic_name};
pub use segments::{SegmentLine, read_segments};
pub use sft::{SftHeader, SftWriter};
pub use sft_file::{SftBlock, SftFile};
pub(crate) use sky::parse_sky_region;
pub use sky::read_sky_points;
pub use text::{Line, read_lines, read_table, read_text, unquoted};
pub use timestamps::{parse_epoch, read_timestamps};
