//! Files that only one step reads, such as a list of gates. They stay out of the form's files, where they would be
//! taken for the search's segment list or sky grid.

use leptos::prelude::*;
use serde_wasm_bindgen::from_value;

use crate::page::history::steps;
use crate::page::results::step::Step;
use crate::page::results::step_view::focus_card;
use crate::protocol::NamedBlob;
use crate::protocol::js::to_js;
use crate::shared::file_picker::{Pick, picker};
use crate::shared::link;
use crate::shared::task::spawn;
use crate::shared::widgets::{Button, group, hint, maybe};

const KEY: &str = "files";

#[derive(Clone, Copy)]
pub struct Attachments {
    pub files: RwSignal<Vec<NamedBlob>>,
    folder: &'static str,
}

impl Attachments {
    /// Begins with those that are stored with the step of this name.
    pub fn new(folder: &'static str) -> Self {
        let files = RwSignal::new(Vec::new());
        spawn(async move {
            if let Ok(stored) = from_value(steps::folder(folder).read(KEY).await) {
                files.set(stored);
            }
        });
        Self { files, folder }
    }

    /// A button that makes the chosen files the value of the step's `flag`, and that value.
    pub fn view(self, step: Step, flag: &'static str, label: &'static str, what: Pick) -> AnyView {
        let choose = move |mut new: Vec<NamedBlob>| {
            // Two flags may get different files of one name, and the form may have a third.
            let folder = format!("{flag}/");
            new.iter_mut().for_each(|it| it.name.insert_str(0, &folder));
            let quoted = |NamedBlob { name, .. }: &NamedBlob| match name.contains(',') {
                true => format!("\"{name}\""),
                false => name.clone(),
            };
            step.set(flag, Vec::from_iter(new.iter().map(quoted)).join(","));
            let mut files = self.files.get_untracked();
            files.retain(|old| !old.name.starts_with(&folder));
            files.extend(new);
            steps::folder(self.folder).put(KEY, to_js(&files));
            self.files.set(files);
        };
        let chosen = maybe(move || {
            let text = link::value(&step.settings.read(), flag)?.trim().to_owned();
            let aria_label = format!("Remove {text}");
            let remove = view! { <Button label="✕" class="quiet" aria_label on_press=move || { focus_card(); choose(Vec::new()) }/> };
            (!text.is_empty()).then(|| vec![hint(text), remove.into_any()].into_any())
        });
        group(
            "row",
            vec![picker(label, what, Callback::new(choose)), chosen],
        )
    }
}
