//! The ways to open a campaign: a drop, a file dialogue, an address.

use std::sync::Arc;

use leptos::prelude::*;

use super::folder::{Folder, Source};
use super::results::Results;
use crate::fields::{entry, error, form};
use crate::picking::{accept_drops, picker};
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
    let is_dragging = accept_drops(on_pick, || drop(location().set_hash(CAMPAIGN)));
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
