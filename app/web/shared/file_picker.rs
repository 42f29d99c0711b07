//! Files from a file dialog or a drop. Those from a folder are named by their paths, starting at that folder.

use gloo::events::{EventListener, EventListenerOptions};
use js_sys::{Array, Promise};
use leptos::ev::{DragEvent, Event, Targeted};
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    CustomEvent, CustomEventInit, DataTransferItem, DataTransferItemList, File,
    FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry, HtmlInputElement,
};

use super::link::go_to;
use super::task::spawn;
use crate::protocol::NamedBlob;
use crate::protocol::js::property;

const EARLY_DROP: &str = "chirpless-early-drop";

#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "each page needs only some")]
pub enum Pick {
    File,
    Files,
    Folder,
}

pub fn picker(label: &'static str, what: Pick, on_pick: Callback<Vec<NamedBlob>>) -> AnyView {
    let pick = move |event: Targeted<Event, HtmlInputElement>| {
        on_pick.run(picked_files(&event.target()));
        // Without this, picking the same file again would go unnoticed.
        event.target().set_value("");
    };
    let (is_for_several, is_for_folder) = (what != Pick::File, what == Pick::Folder);
    view! {
        <label class="button picker">
            {label}
            <input class="unseen" type="file" multiple=is_for_several prop:webkitdirectory=is_for_folder on:change:target=pick/>
        </label>
    }
    .into_any()
}

pub fn picked_files(input: &HtmlInputElement) -> Vec<NamedBlob> {
    let files = input
        .files()
        .map(|list| Array::from(&list))
        .unwrap_or_default();
    let named = files.iter().map(|file| named(file.into()));
    named.filter(|file| !is_hidden(&file.name)).collect()
}

fn named(file: File) -> NamedBlob {
    let path = property(&file, "webkitRelativePath").as_string();
    NamedBlob {
        name: path.filter(|path| !path.is_empty()).unwrap_or(file.name()),
        blob: file.into(),
    }
}

/// Such as `.DS_Store`, and everything in `.git`.
fn is_hidden(path: &str) -> bool {
    path.split('/').skip(1).any(|part| part.starts_with('.'))
}

/// Accepts files anywhere on the page, since a drop that missed its target would replace the page. A drop opens the
/// view `fragment`. Returns whether files are being dragged over the page.
pub fn accept_drops(on_pick: Callback<Vec<NamedBlob>>, fragment: &'static str) -> Signal<bool> {
    let is_dragging = RwSignal::new(false);
    for kind in ["dragover", "dragleave", "drop"] {
        let listener = move |event: &Event| {
            let transfer = event.unchecked_ref::<DragEvent>().data_transfer();
            let Some(transfer) = transfer.filter(|it| it.types().includes(&"Files".into(), 0))
            else {
                return;
            };
            event.prevent_default();
            is_dragging.set(kind == "dragover");
            if kind == "drop" {
                take_drop(&dropped_items(&transfer.items()), on_pick);
                go_to(fragment);
            }
        };
        let options = EventListenerOptions::enable_prevent_default();
        EventListener::new_with_options(&window(), kind, options, listener).forget();
    }
    let take_early = move |event: &Event| take_drop(&property(event, "detail").into(), on_pick);
    EventListener::new(&window(), EARLY_DROP, take_early).forget();
    is_dragging.into()
}

/// A drop's files and folders. Its items can be read only during the event.
pub fn dropped_items(items: &DataTransferItemList) -> Array {
    let kept = |item: DataTransferItem| match item.webkit_get_as_entry().ok().flatten() {
        Some(entry) if entry.is_directory() => Some(JsValue::from(entry)),
        _ => item.get_as_file().ok().flatten().map(JsValue::from),
    };
    ((0..items.length()).filter_map(|index| kept(items.get(index)?))).collect()
}

/// Hands [`dropped_items`] to a program that has called [`accept_drops`] only after the drop.
#[allow(dead_code, reason = "only the main page uses it")]
pub fn repeat_drop(items: &Array) {
    let options = CustomEventInit::new();
    options.set_detail(items);
    if let Ok(event) = CustomEvent::new_with_event_init_dict(EARLY_DROP, &options) {
        _ = window().dispatch_event(&event);
    }
}

/// Passes the dropped files to `on_pick`, once the folders among them have been walked.
fn take_drop(items: &Array, on_pick: Callback<Vec<NamedBlob>>) {
    let (mut picked, mut entries) = (Vec::new(), Vec::<FileSystemEntry>::new());
    for item in items.iter() {
        match item.dyn_into() {
            Ok(file) => picked.push(named(file)),
            Err(folder) => entries.push(folder.into()),
        }
    }
    spawn(async move {
        while let Some(entry) = entries.pop() {
            let name = entry.full_path().trim_start_matches('/').to_owned();
            if is_hidden(&name) {
                continue;
            } else if entry.is_directory() {
                entries.extend(children(entry.unchecked_ref()).await);
                continue;
            }
            let entry: &FileSystemFileEntry = entry.unchecked_ref();
            let file = Promise::new(&mut |resolve, reject| {
                entry.file_with_callback_and_callback(&resolve, &reject)
            });
            let blob = JsFuture::from(file).await.map(Into::into);
            picked.extend(blob.map(|blob| NamedBlob { name, blob }));
        }
        on_pick.run(picked);
    });
}

async fn children(folder: &FileSystemDirectoryEntry) -> Vec<FileSystemEntry> {
    let (reader, mut children) = (folder.create_reader(), Vec::new());
    // A reader returns a folder's entries in batches, and then an empty batch.
    loop {
        let batch = Promise::new(&mut |resolve, reject| {
            _ = reader.read_entries_with_callback_and_callback(&resolve, &reject);
        });
        match JsFuture::from(batch).await.map(|batch| Array::from(&batch)) {
            Ok(batch) if batch.length() > 0 => {
                children.extend(batch.iter().map(FileSystemEntry::from))
            }
            _ => return children,
        }
    }
}
