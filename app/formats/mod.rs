//! Bytes to values and back.

mod files;

pub use files::{Files, Source};
