//! The form for a search on the user's own files.

use std::collections::BTreeMap;

use gloo::file::{File, FileList};
use leptos::ev::{Event, SubmitEvent, Targeted};
use leptos::prelude::*;
use web_sys::HtmlInputElement;

use crate::command::{arguments, is_config};
use crate::quantities;
use crate::report::Failure;
use crate::runner::Runner;

const EXAMPLE_FLAGS: &str = "--DataFiles1=*.sft\n--segmentList=segments.txt\n--Freq=100 …";

/// By name; a file replaces an earlier one of its name.
type Picked = RwSignal<BTreeMap<String, File>>;

#[component]
pub fn SearchForm(runner: Runner) -> impl IntoView {
    let picked: Picked = RwSignal::default();
    let flags = RwSignal::new(String::new());
    let start = move |event: SubmitEvent| {
        event.prevent_default();
        let files = picked.read();
        let names: Vec<String> = files.keys().cloned().collect();
        match arguments(&flags.read(), &names) {
            Ok(args) => runner.start_search(args, files.values()),
            Err(message) => runner.fail(Failure::new(message)),
        }
    };
    let hint = move || {
        let files = picked.read();
        let configs: Vec<&String> = files.keys().filter(|name| is_config(name)).collect();
        match configs[..] {
            [config] => format!("{config} gives the flags. Any that you type here override it."),
            _ => "As on the command line. With a config file (.cfg) this can stay empty.".into(),
        }
    };
    view! {
        <form class="card" aria-labelledby="search-title" on:submit=start>
            <h2 id="search-title">"Search your own data"</h2>
            <FilePicker picked/>
            <div class="field">
                <label for="flags">"Flags"</label>
                <p id="flags-hint" class="hint">{hint}</p>
                <textarea
                    id="flags"
                    rows="3"
                    spellcheck="false"
                    autocapitalize="off"
                    aria-describedby="flags-hint"
                    placeholder=move || {
                        let has_config = picked.read().keys().any(|name| is_config(name));
                        if has_config { "--nCand1=1000" } else { EXAMPLE_FLAGS }
                    }
                    bind:value=flags
                ></textarea>
            </div>
            <button class="primary" disabled=move || runner.is_busy()>"Start the search"</button>
        </form>
    }
}

#[component]
fn FilePicker(picked: Picked) -> impl IntoView {
    let input = NodeRef::<leptos::html::Input>::new();
    let add = move |event: Targeted<Event, HtmlInputElement>| {
        let input = event.target();
        if let Some(files) = input.files().map(FileList::from) {
            picked
                .write()
                .extend(files.iter().map(|file| (file.name(), file.clone())));
        }
        // Without this, picking the same file again would go unnoticed.
        input.set_value("");
    };
    let remove = move |only: Option<&String>| {
        picked
            .write()
            .retain(|name, _| only.is_some_and(|only| only != name));
        // The pressed button goes away, and the keyboard must not lose its place.
        input.get().map(|input| input.focus());
    };
    let row = move |(name, file): (&String, &File)| {
        let removed = name.clone();
        let remove = move |_| remove(Some(&removed));
        view! {
            <li>
                <span class="name">{name.clone()}</span>
                <span class="hint">{quantities::bytes(file.size())}</span>
                <button type="button" aria-label=format!("Remove {name}") on:click=remove>"×"</button>
            </li>
        }
    };
    view! {
        <label class="drop">
            <input type="file" multiple title="" node_ref=input on:change:target=add/>
            <strong>"Choose files, or drop them"</strong>
            <span class="hint">"SFTs, a segment list, a sky grid, a config file"</span>
        </label>
        <div hidden=move || picked.read().is_empty()>
            <div class="heading">
                <h3 id="picked-title">"Files ("{move || picked.read().len()}")"</h3>
                <button type="button" class="quiet" on:click=move |_| remove(None)>"Remove all"</button>
            </div>
            <ul class="picked" aria-labelledby="picked-title">
                {move || picked.read().iter().map(row).collect_view()}
            </ul>
        </div>
    }
}
