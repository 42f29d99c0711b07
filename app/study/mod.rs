//! The steps around a search: preparing data before it, and vetting candidates after it.

mod survey;

pub use survey::{DetectorSurvey, FileVerdict, Survey, survey};
