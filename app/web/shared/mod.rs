//! What the main page and the volunteers' page have in common.

pub mod client;
pub mod device;
pub mod file_picker;
pub mod frame;
mod glossary;
pub mod link;
pub mod lock;
pub mod quantities;
pub mod runner;
#[allow(dead_code, reason = "only the main page uses it")]
pub mod session;
pub mod storage;
pub mod task;
pub mod widgets;
