//! The web page. It computes nothing itself: each job runs in the worker.

#[path = "../adapter.rs"]
mod adapter;
mod client;
mod demo;
mod device;
mod embed;
mod history;
#[path = "../intake.rs"]
mod intake;
mod link;
mod live;
mod own;
mod picking;
mod plot;
mod quantities;
#[path = "../report.rs"]
mod report;
mod results;
mod run;
mod shell;
mod task;
mod widgets;

use leptos::prelude::*;

fn main() {
    console_error_panic_hook::set_once();
    // Another site's page loads this program for an embedded demo alone.
    if document().get_element_by_id("chirpless-page").is_some() {
        mount_to_body(shell::Shell);
    }
}
