//! The steps around a search: preparing data before it, and vetting candidates after it.

mod baseband;
pub mod charts;
pub mod lines;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod scene;
pub mod statistics;
mod survey;
mod trace;

pub use survey::{DetectorSurvey, FileVerdict, Survey, survey};
pub use trace::{SegmentTrace, Trace, trace};
