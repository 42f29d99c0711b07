//! The one way in which the form changes: each change is announced, and can be undone and redone.

use std::mem::swap;

use gloo::events::{EventListener, EventListenerOptions};
use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, KeyboardEvent};

use super::controls::flag_in;
use super::draft::Draft;
use super::fields::label;
use super::{FileSet, Form};
use crate::page::views::SEARCH;
use crate::page::widgets::reveal;
use crate::shared::link;
use crate::shared::widgets::{Button, group, live, maybe, warnings};

/// A step may keep removed files in memory.
const MAX_STEPS: usize = 200;
/// A longer value, such as a planned segment list, is shortened in the list of changes.
const MAX_SHOWN_CHARS: usize = 80;

/// A new content for the form. In the history it holds the content that it would bring back.
#[derive(Default)]
pub struct Change {
    /// A sentence that says what happened.
    pub text: String,
    pub warnings: Vec<String>,
    pub draft: Draft,
    /// `None` leaves the files as they are.
    pub files: Option<FileSet>,
}

#[derive(Default)]
pub struct Changes {
    done: Vec<Change>,
    undone: Vec<Change>,
    /// The field that is being typed in. Its keystrokes make one step.
    typing: Option<&'static str>,
    notice: Notice,
}

#[derive(Clone, Default, PartialEq)]
struct Notice {
    text: String,
    warnings: Vec<String>,
    /// A line for each field that changed.
    fields: Vec<String>,
}

impl Form {
    pub(super) fn commit(self, mut change: Change) {
        let notice = self.exchange(&mut change);
        let mut changes = self.changes.write();
        if change.files.is_some() || change.draft != *self.draft.read_untracked() {
            changes.undone.clear();
            changes.done.push(change);
        }
        if changes.done.len() > MAX_STEPS {
            changes.done.remove(0);
        }
        (changes.typing, changes.notice) = (None, notice);
    }

    /// Changes the fields, and leaves the files.
    pub(super) fn fill(self, draft: Draft, text: &str, warnings: Vec<String>) {
        self.commit(Change {
            text: text.into(),
            warnings,
            draft,
            files: None,
        });
    }

    /// The user's own change of the field `flag`.
    pub(super) fn edit(self, flag: &'static str, draft: Draft) {
        self.fill(
            draft,
            &format!("“{}” was changed.", label(flag)),
            Vec::new(),
        );
        let fields = &mut self.changes.write().notice.fields;
        if fields.len() == 1 {
            fields.clear();
        }
    }

    pub(super) fn type_in(self, flag: &'static str, text: &str) {
        let mut draft = self.draft.get_untracked();
        draft.set(flag, text);
        if self.changes.read_untracked().typing == Some(flag) {
            return self.draft.set(draft);
        }
        if draft != *self.draft.read_untracked() {
            self.edit(flag, draft);
            self.changes.write().typing = Some(flag);
        }
    }

    pub(super) fn end_typing(self) {
        self.changes.write_untracked().typing = None;
    }

    /// Swaps the form's content with that of `change`.
    fn exchange(self, change: &mut Change) -> Notice {
        swap(&mut *self.draft.write(), &mut change.draft);
        if let Some(files) = &mut change.files {
            swap(&mut *self.files.write(), files);
        }
        let draft = self.draft.read_untracked();
        let line = |flag| {
            let [old, new] = [&change.draft, &draft].map(|draft| shown(draft.text(flag).trim()));
            format!("{}: {old} → {new}", label(flag))
        };
        Notice {
            text: change.text.clone(),
            warnings: change.warnings.clone(),
            fields: draft.differences(&change.draft).map(line).collect(),
        }
    }

    /// Files that are being checked are added to the present ones, so those must stay.
    fn can_step(self, is_undo: bool) -> bool {
        let changes = self.changes.read();
        let steps = [&changes.undone, &changes.done][usize::from(is_undo)];
        !steps.is_empty() && self.checking.read().is_none()
    }

    fn step(self, is_undo: bool) {
        let changes = &mut *self.changes.write();
        let (from, to, verb) = match is_undo {
            true => (&mut changes.done, &mut changes.undone, "Undone"),
            false => (&mut changes.undone, &mut changes.done, "Redone"),
        };
        let Some(mut change) = from.pop() else { return };
        let mut notice = self.exchange(&mut change);
        notice.text = format!("{verb}: {}", notice.text);
        notice.warnings.retain(|_| !is_undo);
        to.push(change);
        (changes.typing, changes.notice) = (None, notice);
    }
}

fn shown(text: &str) -> String {
    match text.char_indices().nth(MAX_SHOWN_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None if text.is_empty() => "not set".into(),
        None => text.into(),
    }
}

/// Ctrl+Z undoes, and Ctrl+Shift+Z or Ctrl+Y redoes. A text box that is not one of the form's fields keeps these keys.
fn follow_keys(form: Form) {
    let listener = move |event: &web_sys::Event| {
        let (event, target) = (
            event.unchecked_ref::<KeyboardEvent>(),
            event_target::<Element>(event),
        );
        let is_command = (event.ctrl_key() || event.meta_key()) && !event.alt_key();
        let is_undo = match is_command.then(|| event.key().to_lowercase()).as_deref() {
            Some("z") => !event.shift_key(),
            Some("y") if event.ctrl_key() => false,
            _ => return,
        };
        let is_text = target.matches("textarea, input:not([type=file])") == Ok(true);
        if link::current().0 == SEARCH && (!is_text || flag_in(&target).is_some()) {
            event.prevent_default();
            if untrack(|| form.can_step(is_undo)) {
                form.step(is_undo);
            }
        }
    };
    let options = EventListenerOptions::enable_prevent_default();
    EventListener::new_with_options(&window(), "keydown", options, listener).forget();
}

/// The last change, with Undo and Redo. It stays in sight while the form scrolls.
pub fn view(form: Form) -> AnyView {
    follow_keys(form);
    let bar = NodeRef::<Div>::new();
    let notice = Memo::new(move |_| form.changes.read().notice.clone());
    let button = move |label: &'static str, is_undo: bool| {
        let disabled = Signal::derive(move || !form.can_step(is_undo));
        let press = move || {
            form.step(is_undo);
            // A disabled button would lose the focus.
            if disabled.get_untracked() {
                reveal(bar.get_untracked().map(HtmlElement::from));
            }
        };
        view! { <Button label class="quiet" disabled on_press=press/> }.into_any()
    };
    let hide = move || form.changes.write().notice = Notice::default();
    let is_idle = Signal::derive(move || notice.read().text.is_empty());
    let message = live(move || {
        let notice = notice.get();
        view! { <p>{notice.text}</p>{warnings(&notice.warnings)} }.into_any()
    });
    let fields = maybe(move || {
        let line = |text| view! { <li>{text}</li> }.into_any();
        let lines = Vec::from_iter(notice.get().fields.into_iter().map(line));
        let summary = format!("Changed fields ({})", lines.len());
        (!lines.is_empty()).then(|| {
            view! { <details><summary>{summary}</summary><ul>{lines}</ul></details> }.into_any()
        })
    });
    let buttons = vec![
        button("Undo", true),
        button("Redo", false),
        view! { <Button label="✕" class="quiet" aria_label="Hide the message" on_press=hide/> }
            .into_any(),
    ];
    view! {
        <div class="changes" class:idle=is_idle role="group" aria-label="Last change" tabindex="-1" node_ref=bar>
            <div class="stack tight" role="status">{message}</div>
            {group("row", buttons)}
            {fields}
        </div>
    }
    .into_any()
}
