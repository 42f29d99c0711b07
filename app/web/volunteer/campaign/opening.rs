//! The ways to open a campaign: a drop, a file dialogue, an address.

use std::sync::Arc;

use gloo::events::{EventListener, EventListenerOptions};
use leptos::ev::DragEvent;
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::folder::{Folder, Source};
use super::results::Results;
use crate::fields::{entry, error, form};
use crate::picking::{Picked, carries_files, picker, take_drop};
use crate::shell::CAMPAIGN;
use crate::task::Task;
use crate::widgets::{card, hint};

#[derive(Clone)]
pub struct Opened {
    pub folder: Arc<Folder>,
    pub results: Results,
}

/// What cannot be opened leaves the open campaign as it is.
pub fn view(opened: RwSignal<Option<Opened>>, is_working: Signal<bool>, linked: String) -> AnyView {
    let (problem, address, task) = (RwSignal::new(None), RwSignal::new(linked), Task::new());
    let open = move |source: Result<Source, String>| {
        problem.set(None);
        task.start(async move {
            match load(source).await {
                Ok(_) if is_working.get_untracked() => {
                    problem.set(Some(
                        "a unit is running. Stop it, then open the folder again".into(),
                    ));
                }
                Ok(next) => opened.set(Some(next)),
                Err(cause) => problem.set(Some(cause)),
            }
        });
    };
    let on_pick = Callback::new(move |files| open(Source::picked(files)));
    let on_address = Callback::new(move |()| open(Source::hosted(&address.get_untracked())));
    let is_dragging = accept_drops(on_pick);
    let fields = vec![entry("Or the folder's address", "text", "url", address)];
    let ways = view! {
        <div class="pair">
            <div class="drop" class:over=is_dragging>
                {hint("Drop the campaign's folder anywhere on this page.")}
                {picker("Choose a folder", true, on_pick)}
            </div>
            {form(fields, "Open", is_working, on_address)}
        </div>
    };
    card("Folder", vec![ways.into_any(), error(problem)])
}

async fn load(source: Result<Source, String>) -> Result<Opened, String> {
    let folder = Folder::open(source?).await?;
    Ok(Opened {
        results: Results::open(&folder).await?,
        folder: Arc::new(folder),
    })
}

/// A drop that missed would replace the page. Gives whether files hover over it.
fn accept_drops(on_pick: Callback<Picked>) -> Signal<bool> {
    let is_dragging = RwSignal::new(false);
    for kind in ["dragover", "dragleave", "drop"] {
        let listener = move |event: &web_sys::Event| {
            let event: &DragEvent = event.unchecked_ref();
            if !carries_files(event) {
                return;
            }
            event.prevent_default();
            is_dragging.set(kind == "dragover");
            if kind == "drop" {
                take_drop(event, on_pick);
                location().set_hash(CAMPAIGN).ok();
            }
        };
        let options = EventListenerOptions::enable_prevent_default();
        EventListener::new_with_options(&window(), kind, options, listener).forget();
    }
    is_dragging.into()
}
