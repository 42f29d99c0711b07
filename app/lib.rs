//! A search for continuous gravitational waves that runs on any GPU.

pub mod astro;
pub mod bench;
pub mod compare;
pub mod data;
pub mod demo;
mod engine;
mod error;
pub mod formats;
pub mod plan;
mod search;
pub mod stats;

pub use engine::profile::{Cost, Profile, Step, Work};
pub use engine::{DeviceInfo, DeviceKind};
pub use error::{Error, Result};
pub use formats::{Files, MemoryFiles};
pub use plan::Config;
pub use search::{Event, Outcome, Progress, Search, Setup};
