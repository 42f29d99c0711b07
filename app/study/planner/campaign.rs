//! A band that is too wide for one search.

use crate::data::Data;
use crate::limits::MAX_ROW_LENGTH;
use crate::plan::{SearchSpec, host_memory};

/// The widths in Hz of a campaign's bands, of which the first that fits is taken.
const WIDTHS: [f64; 3] = [1.0, 0.1, 0.02];
/// A search may take this share of the longest row, and of the memory.
const ROOM: f64 = 0.8;
/// The bytes of one SFT bin, with the CPU engine's copies and the recalculation's.
const BIN_BYTES: f64 = 44.0;

/// The width of the bands into which `spec` must be split, if it must. A browser cannot run a campaign.
pub fn band_width(spec: &SearchSpec, data: &Data) -> Option<f64> {
    let (axis, memory) = (spec.grid.frequency, host_memory().unwrap_or(f64::INFINITY));
    let bytes_per_hertz = BIN_BYTES * data.sft_count() as f64 * data.sft_duration;
    let fits = |width: &f64| {
        width / axis.step < ROOM * MAX_ROW_LENGTH as f64 && width * bytes_per_hertz < ROOM * memory
    };
    let is_split = !cfg!(target_arch = "wasm32") && !fits(&axis.width);
    WIDTHS.into_iter().find(fits).filter(|_| is_split)
}

/// The part of `spec` that is `width` wide, at `place` from 0 at its lowest frequency to 1 at its highest.
pub fn band(spec: &SearchSpec, width: Option<f64>, place: f64) -> SearchSpec {
    let mut spec = spec.clone();
    if let Some(width) = width {
        let axis = &mut spec.grid.frequency;
        (axis.start, axis.width) = (axis.start + place * (axis.width - width), width);
    }
    spec
}
