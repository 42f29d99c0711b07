//! Working through a campaign's folder, from the user's disk or a static host.

mod folder;
mod results;
mod selection;
mod work;

use std::sync::Arc;

use leptos::prelude::*;

use super::fields::{entry, error, form};
use super::shell::CAMPAIGN;
use super::store::Store;
use crate::shared::file_picker::{Pick, accept_drops, picker};
use crate::shared::runner::Runner;
use crate::shared::task::{Task, spawn};
use crate::shared::widgets::{card, error_note, hint, maybe};
use folder::{Folder, Source};
use results::Results;

/// A link may set `address`. `is_busy` is whether either view is computing.
pub fn view(runner: Runner, is_busy: Signal<bool>, address: RwSignal<String>) -> AnyView {
    let (opened, problem) = (RwSignal::new(None), RwSignal::new(None));
    let (store, waiting) = (RwSignal::new(None), RwSignal::new(String::new()));
    spawn(async move { store.set(Some(Store::open("campaign").await)) });
    let task = Task::default();
    // A folder that cannot be opened leaves the open campaign as it is.
    let try_open = async move |source: Result<Source, String>| {
        let on_check = |name: &str| waiting.set(format!("Checking {name}…"));
        let folder = Folder::open(source?, &on_check).await?;
        if untrack(|| runner.is_busy()) {
            return Err("a unit is running. Press Stop, then open the folder again".into());
        }
        opened.set(Some(Arc::new(folder)));
        Ok(())
    };
    let open = move |source| {
        problem.set(None);
        waiting.set("Opening…".into());
        task.start(async move {
            problem.set(try_open(source).await.err());
            waiting.set(String::new());
        });
    };
    let on_pick = Callback::new(move |files| open(Source::picked(files)));
    let on_address = Callback::new(move |()| open(Source::hosted(&address.get_untracked())));
    let fields = vec![entry("Or the folder's address", "text", "url", address)];
    let sources = view! {
        <div class="pair">
            <div class="drop" class:over=accept_drops(on_pick, CAMPAIGN)>
                {hint("Drop the campaign's folder anywhere on this page.")}
                {picker("Choose a folder", Pick::Folder, on_pick)}
            </div>
            {form(fields, "Open", waiting.into(), on_address)}
        </div>
    };
    let work = maybe(move || {
        Some(match store.get()?.map(Results::new) {
            Ok(results) => {
                let work = move || Some(work::view(opened.get()?, results, runner, is_busy));
                vec![maybe(work), results.view()].into_any()
            }
            Err(reason) => error_note(reason),
        })
    });
    let sources = card("Folder", vec![sources.into_any(), error(problem)]);
    vec![sources, work].into_any()
}
