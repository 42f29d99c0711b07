//! Bytes to values and back.

mod angle;
mod crc;
mod ephemeris;
mod files;
mod injection;
mod noise_curve;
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
mod unit_result;
mod window;

pub use angle::{ANGLE_FORMS, finite, parse_declination, parse_right_ascension};
pub use ephemeris::{read_ephemeris, read_ephemeris_table};
pub use files::{Files, MemoryFiles, Source, Store};
pub use injection::{Injection, Transient, read_injections};
pub use noise_curve::{NOISE_AMPLITUDES, NoiseCurve};
pub use pattern::expand_pattern;
pub(crate) use printf::general;
pub use provenance::{Input, Provenance, Recorder};
pub use result_table::ResultTable;
pub(crate) use results::{
    COLUMNS_LINE, Layout, PARAMETER_HEADINGS, PrintedRow, REFERENCE_PREFIX, SETTING_PREFIX,
    printed_rows, toplist_file, toplist_text,
};
pub use results::{on_one_line, reference_line, setting_lines, statistic_heading, statistic_name};
pub use segments::{SegmentLine, read_segments};
pub use sft::{SftHeader, SftWriter};
pub use sft_file::{SftBlock, SftFile};
pub(crate) use sky::parse_sky_region;
pub use sky::read_sky_points;
pub use text::{Line, read_lines, read_table, read_text, unquoted};
pub(crate) use text::{read_short_lines, read_short_table, starts_with_cell_error};
pub use timestamps::{parse_epoch, read_timestamps};
pub use unit_result::{Place, UnitResult, UnitRow};
pub use window::Window;
