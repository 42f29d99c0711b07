//! Files from a file dialogue or a drop. Those from a folder are named by their paths from that folder on.

use gloo::events::{EventListener, EventListenerOptions};
use js_sys::{Array, Promise, Reflect};
use leptos::ev::{DragEvent, Event, Targeted};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    File, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry, HtmlInputElement,
};

use crate::task::spawn;

pub type Picked = Vec<(String, File)>;

pub fn picker(label: &'static str, is_for_folder: bool, on_pick: Callback<Picked>) -> AnyView {
    let pick = move |event: Targeted<Event, HtmlInputElement>| {
        let input = event.target();
        let Some(files) = input.files() else { return };
        let named = |file: File| {
            let path = Reflect::get(&file, &"webkitRelativePath".into())
                .ok()
                .and_then(|path| path.as_string());
            (
                path.filter(|path| !path.is_empty())
                    .unwrap_or_else(|| file.name()),
                file,
            )
        };
        let files = (0..files.length())
            .filter_map(|index| files.get(index))
            .map(named);
        on_pick.run(files.filter(|(name, _)| !is_hidden(name)).collect());
        // Without this, picking the same file again would go unnoticed.
        input.set_value("");
    };
    view! {
        <label class="button picker">
            {label}
            <input class="unseen" type="file" multiple prop:webkitdirectory=is_for_folder on:change:target=pick/>
        </label>
    }
    .into_any()
}

/// Such as `.DS_Store`, and all in `.git`.
fn is_hidden(path: &str) -> bool {
    path.split('/').skip(1).any(|part| part.starts_with('.'))
}

/// Files may be dropped anywhere, for a drop that missed would replace the page. `show` brings their
/// view up at once. Gives whether some hover over the page.
pub fn accept_drops(on_pick: Callback<Picked>, show: fn()) -> Signal<bool> {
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
                show();
            }
        };
        let options = EventListenerOptions::enable_prevent_default();
        EventListener::new_with_options(&window(), kind, options, listener).forget();
    }
    is_dragging.into()
}

fn carries_files(event: &DragEvent) -> bool {
    (event.data_transfer()).is_some_and(|transfer| transfer.types().includes(&"Files".into(), 0))
}

/// Gives the files of a drop to `on_pick`, once its folders have been walked.
fn take_drop(event: &DragEvent, on_pick: Callback<Picked>) {
    let Some(items) = event.data_transfer().map(|transfer| transfer.items()) else {
        return;
    };
    // The items can be read only during the event.
    let (mut picked, mut entries) = (Picked::new(), Vec::new());
    for item in (0..items.length()).filter_map(|index| items.get(index)) {
        match item.webkit_get_as_entry().ok().flatten() {
            Some(entry) if entry.is_directory() => entries.push(entry),
            _ => picked.extend(
                item.get_as_file()
                    .ok()
                    .flatten()
                    .map(|file| (file.name(), file)),
            ),
        }
    }
    spawn(async move {
        while let Some(entry) = entries.pop() {
            let path = entry.full_path().trim_start_matches('/').to_owned();
            if is_hidden(&path) {
                continue;
            }
            match entry.is_directory() {
                true => entries.extend(children(entry.unchecked_ref()).await),
                false => picked.extend(file(entry.unchecked_ref()).await.map(|file| (path, file))),
            }
        }
        on_pick.run(picked);
    });
}

async fn children(folder: &FileSystemDirectoryEntry) -> Vec<FileSystemEntry> {
    let (reader, mut children) = (folder.create_reader(), Vec::new());
    // A reader gives a folder in portions, and then an empty one.
    loop {
        let portion = Promise::new(&mut |resolve, reject| {
            reader
                .read_entries_with_callback_and_callback(&resolve, &reject)
                .ok();
        });
        match JsFuture::from(portion)
            .await
            .map(JsCast::unchecked_into::<Array>)
        {
            Ok(portion) if portion.length() > 0 => {
                children.extend(portion.iter().map(JsCast::unchecked_into))
            }
            _ => return children,
        }
    }
}

async fn file(entry: &FileSystemFileEntry) -> Option<File> {
    let file = Promise::new(&mut |resolve, reject| {
        entry.file_with_callback_and_callback(&resolve, &reject)
    });
    JsFuture::from(file).await.ok().map(JsCast::unchecked_into)
}
