//! Working through a campaign's folder, with no server but perhaps a static host.

mod folder;
mod opening;
mod picks;
mod results;
mod work;

use leptos::prelude::*;

use crate::crunch::Cruncher;
use crate::widgets::{live, nothing};

/// `linked` is a folder's address that a link offers. `is_busy` is whether either view computes.
pub fn view(cruncher: Cruncher, is_busy: Signal<bool>, linked: String) -> AnyView {
    let opened = RwSignal::new(None);
    let is_working = Signal::derive(move || cruncher.runner.is_busy());
    let work = live(move || match opened.get() {
        Some(opened) => work::view(opened, cruncher, is_busy),
        None => nothing(),
    });
    vec![opening::view(opened, is_working, linked), work].into_any()
}
