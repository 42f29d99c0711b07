//! The library's entry points.

mod data;
mod lists;
mod search;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

pub use data::Data;
pub use search::Search;
