//! The volunteers' page: it works for a BOINC project, or through a campaign's folder.
//!
//! It is a program of its own, so that a visit to the main page does not fetch it.

// It takes only some of what the modules that it shares with the main page offer.
#[path = "../adapter.rs"]
mod adapter;
mod boinc;
mod bytes;
mod campaign;
#[allow(dead_code)]
#[path = "../page/history/claim.rs"]
mod claim;
#[allow(dead_code)]
#[path = "../page/client.rs"]
mod client;
mod controls;
mod crunch;
#[allow(dead_code, unused_imports)]
#[path = "../page/device/mod.rs"]
mod device;
mod fetch;
mod fields;
#[allow(dead_code)]
#[path = "../page/link.rs"]
mod link;
#[path = "../page/live/term.rs"]
mod live;
mod locker;
#[path = "../page/picking.rs"]
mod picking;
#[path = "../page/quantities.rs"]
mod quantities;
#[allow(dead_code)]
#[path = "../report.rs"]
mod report;
#[allow(dead_code, unused_imports)]
#[path = "../page/run/mod.rs"]
mod run;
#[allow(dead_code)]
#[path = "../page/history/shelf.rs"]
mod shelf;
mod shell;
#[path = "../page/task.rs"]
mod task;
#[allow(dead_code)]
#[path = "../page/widgets.rs"]
mod widgets;

fn main() {
    console_error_panic_hook::set_once();
    leptos::mount::mount_to_body(shell::Shell);
}
