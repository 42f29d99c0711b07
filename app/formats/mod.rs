//! Bytes to values and back.

mod angle;
mod candidates;
mod columns;
mod crc;
#[cfg(not(target_arch = "wasm32"))]
mod disk;
mod ephemeris;
mod files;
mod injection;
mod kind;
mod line_list;
mod noise_curve;
mod par;
mod pattern;
mod printf;
mod provenance;
mod result_table;
mod results;
mod segments;
mod sft;
mod sft_file;
mod sky;
mod statements;
mod table;
pub mod tags;
mod text;
mod time;
mod timestamps;
mod unit_result;
mod window;

pub use angle::{ANGLE_FORMS, finite, parse_declination, parse_right_ascension};
pub(crate) use candidates::{orbit_line, read_candidates, read_grid};
pub(crate) use columns::{Layout, PARAMETER_HEADINGS};
#[cfg(not(target_arch = "wasm32"))]
pub use disk::{Disk, name_of, path_of};
pub use ephemeris::{is_embedded_ephemeris, read_ephemeris, read_ephemeris_table};
pub use files::{Files, MemoryFiles, Source, Store};
pub use injection::{Injection, Transient, read_injections};
pub use kind::{TableKind, table_kinds};
pub use line_list::KnownLine;
pub(crate) use line_list::read_line_list;
pub use noise_curve::{NOISE_AMPLITUDES, NoiseCurve};
pub use par::Pulsar;
pub(crate) use par::Term;
pub use pattern::expand_pattern;
pub(crate) use printf::{general, push_general, rounded};
pub use provenance::{Input, Provenance, Recorder};
pub(crate) use result_table::lack_in;
pub use result_table::{BAND_WIDTH, INCOMPLETE, LACKS, ResultTable, lack_warning};
pub use results::{
    LAST_LINE, REFERENCE_PREFIX, reference_line, setting_lines, statistic_heading, statistic_name,
};
pub(crate) use results::{
    PrintedRow, SETTING_PREFIX, printed_rows, push_rows, toplist_head, toplist_text,
};
pub use segments::read_stretches;
pub use segments::{SegmentLine, read_segments};
pub use sft::{SftHeader, SftWriter};
pub use sft_file::{SftBlock, SftFile};
pub use sky::read_sky_points;
pub(crate) use sky::{ALL_SKY, parse_sky_region};
pub(crate) use statements::read_short_lines;
pub use statements::{Line, read_lines};
pub use text::{MAX_RESULT_LINES, csv_text, read_result_text, read_text, unquoted};
pub(crate) use text::{is_literal, literal};
pub(crate) use time::check_not_unix;
pub use time::{check_time_scale, parse_epoch, parse_time};
pub use timestamps::read_timestamps;
pub use unit_result::{Place, UnitResult, UnitRow};
pub use window::Window;

pub use crate::error::{TIME_FORMS, on_one_line};
