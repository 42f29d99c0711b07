//! Named values that outlive the tab. They are read once, and changes are saved behind the caller's back.

use std::collections::{BTreeMap, BTreeSet};

use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use wasm_bindgen::{JsCast, JsValue};

use crate::client::plain;
use crate::shelf::{self, Fault};
use crate::task::spawn;
use crate::widgets::{live, note, nothing};

/// Of every value that the volunteers' page stores.
const FORMAT: u32 = 1;
pub const FOREIGN: &str = "another version of this page has stored work in this browser. \
    Finish it with that version, or clear this site's data in the browser's settings";

#[derive(Serialize, Deserialize)]
struct Entry {
    format: u32,
    name: String,
    #[serde(with = "serde_wasm_bindgen::preserve")]
    value: JsValue,
}

struct Contents {
    prefix: String,
    values: BTreeMap<String, JsValue>,
    unsaved: BTreeSet<String>,
    is_saving: bool,
}

#[derive(Clone, Copy)]
pub struct Locker {
    contents: StoredValue<Contents>,
    fault: RwSignal<Option<Fault>>,
}

impl Locker {
    /// Without storage, it works until the tab is closed.
    pub async fn open(title: &str) -> Result<Self, &'static str> {
        let prefix = format!("volunteer {title} ");
        let stored = shelf::read_all(&prefix).await;
        let mut values = BTreeMap::new();
        for entry in stored.iter().flatten() {
            let entry = serde_wasm_bindgen::from_value::<Entry>(entry.clone()).ok();
            let entry = (entry.filter(|entry| entry.format == FORMAT)).ok_or(FOREIGN)?;
            values.insert(entry.name, entry.value);
        }
        Ok(Self {
            contents: StoredValue::new(Contents {
                prefix,
                values,
                unsaved: BTreeSet::new(),
                is_saving: false,
            }),
            fault: RwSignal::new(stored.err()),
        })
    }

    pub fn get<T: JsCast>(self, name: &str) -> Option<T> {
        let value = self.contents.read_value().values.get(name)?.clone();
        value.dyn_into().ok()
    }

    pub fn names(self) -> Vec<String> {
        self.contents.read_value().values.keys().cloned().collect()
    }

    pub fn put(self, name: &str, value: &JsValue) {
        self.contents.update_value(|contents| {
            contents.values.insert(name.into(), value.clone());
            contents.unsaved.insert(name.into());
        });
        spawn(self.save());
    }

    pub fn retain(self, is_needed: &dyn Fn(&str) -> bool) {
        self.contents.update_value(|contents| {
            let names = contents.values.keys().filter(|name| !is_needed(name));
            contents.unsaved.extend(names.cloned());
            contents.values.retain(|name, _| is_needed(name));
        });
        spawn(self.save());
    }

    /// Changes that were made together are saved together. What fails is tried again with the next change.
    async fn save(self) {
        if std::mem::replace(&mut self.contents.write_value().is_saving, true) {
            return;
        }
        while !self.contents.read_value().unsaved.is_empty() {
            let names = std::mem::take(&mut self.contents.write_value().unsaved);
            let changes = names.iter().map(|name| self.change(name)).collect();
            let fault = shelf::write(changes).await.err();
            self.fault.set(fault);
            if fault.is_some() {
                self.contents.write_value().unsaved.extend(names);
                break;
            }
        }
        self.contents.write_value().is_saving = false;
    }

    fn change(self, name: &str) -> shelf::Change {
        let entry = |value| Entry {
            format: FORMAT,
            name: name.into(),
            value,
        };
        let key = format!("{}{name}", self.contents.read_value().prefix);
        (key, self.get(name).map(|value| plain(&entry(value))))
    }

    /// Shows while saving fails.
    pub fn warning(self) -> AnyView {
        live(move || {
            let cause = match self.fault.get() {
                None => return nothing(),
                Some(Fault::Full) => "The browser's storage is full",
                Some(Fault::Unavailable) => "The browser allows this page no storage",
            };
            let effect = "The work goes on, but what is new is lost when this tab closes.";
            note("warning", format!("{cause}. {effect}"))
        })
    }
}
