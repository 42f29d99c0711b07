//! The main page's views other than the demo. It computes nothing itself: each job runs in a worker.
//!
//! It is a separate program, so that a visit to the demo does not download it.

#![expect(dead_code, reason = "it shares modules with the page")]

mod protocol;
mod shared;
mod page {
    pub mod charts;
    pub mod confirm;
    pub mod device;
    pub mod form;
    pub mod history;
    pub mod jobs;
    pub mod plot;
    pub mod results;
    pub mod views;
    pub mod widgets;
    pub mod workbench;
}

fn main() {
    chirpless::internal::link_everything();
    console_error_panic_hook::set_once();
}
