//! Named values that outlive the tab. They are read once. Changes are saved in the background, and passed on to other
//! tabs.

use std::collections::{BTreeMap, BTreeSet};

use gloo::events::EventListener;
use gloo::timers::future::TimeoutFuture;
use js_sys::Array;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;
use web_sys::{Event, EventTarget};

use crate::protocol::js::{property, to_js};
use crate::shared::storage::{self, StorageError};
use crate::shared::task::spawn;
use crate::shared::widgets::{maybe, note};

/// Of every value that the volunteers' page stores.
const FORMAT: u32 = 1;
const FLUSH_POLL_MS: u32 = 20;
pub const OTHER_VERSION: &str = "another version of this page has stored work in this browser. \
    Finish it with that version, or clear this site's data in the browser's settings";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(extends = EventTarget)]
    type BroadcastChannel;
    #[wasm_bindgen(constructor)]
    fn new(name: &str) -> BroadcastChannel;
    #[wasm_bindgen(method, js_name = postMessage)]
    fn post(this: &BroadcastChannel, message: &Array);
}

#[derive(Serialize, Deserialize)]
struct Entry {
    format: u32,
    name: String,
    #[serde(with = "serde_wasm_bindgen::preserve")]
    value: JsValue,
}

#[derive(Clone, Copy)]
pub struct Store {
    prefix: StoredValue<String>,
    values: RwSignal<BTreeMap<String, JsValue>>,
    unsaved: StoredValue<BTreeSet<String>>,
    is_saving: StoredValue<bool>,
    error: RwSignal<Option<StorageError>>,
    other_tabs: StoredValue<BroadcastChannel>,
}

impl Store {
    /// Without storage, it works until the tab is closed.
    pub async fn open(title: &str) -> Result<Self, &'static str> {
        let prefix = format!("volunteer {title} ");
        let store = Self {
            prefix: StoredValue::new(prefix.clone()),
            values: RwSignal::default(),
            unsaved: StoredValue::default(),
            is_saving: StoredValue::default(),
            error: RwSignal::default(),
            other_tabs: StoredValue::new(BroadcastChannel::new(&prefix)),
        };
        let on_change = move |event: &Event| {
            let change = Array::from(&property(event, "data"));
            _ = store.adopt(
                &change.get(0).as_string().unwrap_or_default(),
                change.get(1),
            );
        };
        EventListener::new(&store.other_tabs.read_value(), "message", on_change).forget();
        let stored = storage::entries(&prefix).await;
        for (key, entry) in stored.iter().flatten() {
            store.adopt(key, entry.clone())?;
        }
        store.error.set(stored.err());
        Ok(store)
    }

    /// Takes what is stored under `key`, which is nothing if `entry` is undefined.
    fn adopt(self, key: &str, entry: JsValue) -> Result<(), &'static str> {
        let name = key.get(self.prefix.read_value().len()..).unwrap_or(key);
        match serde_wasm_bindgen::from_value::<Option<Entry>>(entry) {
            Ok(None) => self.values.write().remove(name),
            Ok(Some(it)) if it.format == FORMAT => {
                self.values.write().insert(name.into(), it.value)
            }
            _ => return Err(OTHER_VERSION),
        };
        Ok(())
    }

    pub fn get<T: JsCast>(self, name: &str) -> Option<T> {
        let value = self.values.read_untracked().get(name)?.clone();
        value.dyn_into().ok()
    }

    /// A view that calls this is redrawn when any tab changes the store.
    pub fn names(self) -> Vec<String> {
        self.values.read().keys().cloned().collect()
    }

    pub fn put(self, name: &str, value: &JsValue) {
        self.values.write().insert(name.into(), value.clone());
        self.unsaved.write_value().insert(name.into());
        spawn(self.save());
    }

    pub fn retain(self, is_needed: &dyn Fn(&str) -> bool) {
        let names = untrack(|| self.names()).into_iter();
        (self.unsaved.write_value()).extend(names.filter(|name| !is_needed(name)));
        self.values.write().retain(|name, _| is_needed(name));
        spawn(self.save());
    }

    /// Waits for the changes so far, and tells whether they were saved.
    pub async fn flush(self) -> bool {
        while self.is_saving.get_value() {
            TimeoutFuture::new(FLUSH_POLL_MS).await;
        }
        self.save().await;
        self.unsaved.read_value().is_empty()
    }

    /// Changes that were made together are saved together. What fails is retried with the next change.
    async fn save(self) {
        if std::mem::replace(&mut self.is_saving.write_value(), true) {
            return;
        }
        while !self.unsaved.read_value().is_empty() {
            let names = std::mem::take(&mut *self.unsaved.write_value());
            let changes = Vec::from_iter(names.iter().map(|name| self.change(name)));
            let error = storage::write(changes.clone()).await.err();
            self.error.set(error);
            if error.is_some() {
                self.unsaved.write_value().extend(names);
                break;
            }
            for (key, entry) in changes {
                let change = Array::of2(&key.into(), &entry.unwrap_or_default());
                self.other_tabs.read_value().post(&change);
            }
        }
        self.is_saving.set_value(false);
    }

    fn change(self, name: &str) -> storage::Change {
        let entry = |value| Entry {
            format: FORMAT,
            name: name.into(),
            value,
        };
        let key = self.prefix.get_value() + name;
        (key, self.get(name).map(|value| to_js(&entry(value))))
    }

    pub fn is_failing(self) -> bool {
        self.error.get().is_some()
    }

    /// Shown while saving fails.
    pub fn warning(self) -> AnyView {
        maybe(move || {
            let cause = match self.error.get()? {
                StorageError::Full => "The browser's storage is full",
                StorageError::Unavailable => "The browser allows this page no storage",
            };
            let effect = "The work continues, but new results are lost when this tab closes.";
            Some(note("warning", &format!("{cause}. {effect}")))
        })
    }
}
