//! The Web Worker: runs one job for `jobs.js` and reports back to it.

mod protocol;
mod worker {
    pub mod blobs;
    pub mod context;
    pub mod demo;
    pub mod entry;
    pub mod identify;
    pub mod jobs;
    pub mod output;
    pub mod pool;
    pub mod search;
    pub mod store;
    pub mod toplist;
}

use wasm_bindgen::prelude::*;

use worker::jobs::perform;
use worker::search::CONTROL;

fn main() {
    worker::entry::report_panics();
}

/// Applies the state of the caller's `Control`.
#[wasm_bindgen]
pub fn control(paused: bool, load: u32, checkpoint: bool) {
    match paused {
        true => CONTROL.pause(),
        false => CONTROL.resume(),
    }
    CONTROL.set_load(load);
    if checkpoint {
        CONTROL.checkpoint();
    }
}
