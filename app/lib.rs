//! A search for continuous gravitational waves that runs on any GPU.

pub mod astro;
pub mod compare;
pub mod data;
mod error;
pub mod formats;
pub mod plan;
pub mod stats;

pub use error::{Error, Result};
