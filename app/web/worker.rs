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

use worker::jobs::perform;

fn main() {
    chirpless::internal::link_everything();
    worker::entry::report_panics();
}
