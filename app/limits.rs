//! The largest searches that are accepted, and checks of ranges.

use std::ops::RangeInclusive;

use crate::error::SettingError;

/// Segments in a search.
pub const MAX_SEGMENTS: usize = 65_535;
/// Bins in a coarse row, the extra ones included.
pub const MAX_ROW_LENGTH: usize = 1 << 24;
/// Half-width of an F-statistic kernel.
pub const MAX_TERMS: usize = 64;
/// Candidates in a toplist, over all its sub-bands.
pub const MAX_CANDIDATES: usize = 4_000_000;
/// Points that a sky grid tries, before it is clipped to its region or cut into partitions.
pub const MAX_SKY_POINTS: usize = 1 << 25;
/// Pairs of a sky point and an orbit. A browser keeps a value of each for its sky map.
pub const MAX_TARGETS: f64 = (1u64 << if cfg!(target_arch = "wasm32") { 25 } else { 32 }) as f64;
/// Vertices of a sky region.
pub const MAX_VERTICES: usize = 100;
/// Coarse spin-down points per sky point.
pub const MAX_COARSE_POINTS: usize = 1 << 30;
/// Fine spin-down points per coarse point.
pub const MAX_FINE_POINTS: usize = 1 << 24;
/// Templates in a search.
pub const MAX_TEMPLATES: f64 = 1e18;
/// Templates whose F-statistic is returned one by one.
pub const MAX_LISTED_TEMPLATES: usize = 10_000_000;
/// Bins in the running median.
pub const MAX_MEDIAN_WINDOW: usize = 10_001;
/// Known lines in all, with combs written out.
pub const MAX_LINES: usize = 1_000_000;
/// Processor threads.
pub const MAX_THREADS: usize = 1024;

/// Refuses the `value` of a setting unless it `is_valid`.
pub fn ensure(
    is_valid: bool,
    flag: &'static str,
    expected: &str,
    value: f64,
) -> Result<(), SettingError> {
    let digits = || format!("{value:?}").trim_end_matches(".0").to_owned();
    match is_valid {
        true => Ok(()),
        false => Err(SettingError::invalid(flag, expected, digits())),
    }
}

/// Refuses a `count` outside `range`.
pub fn within(
    flag: &'static str,
    count: impl Into<i128>,
    range: RangeInclusive<usize>,
) -> Result<(), SettingError> {
    let (count, (least, most)) = (count.into(), range.into_inner());
    match (least as i128..=most as i128).contains(&count) {
        true => Ok(()),
        false => Err(SettingError::invalid(
            flag,
            format!("a whole number from {least} to {most}"),
            count as i64,
        )),
    }
}
