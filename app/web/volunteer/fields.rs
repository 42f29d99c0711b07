//! The parts of a form.

use leptos::prelude::*;

use crate::shared::widgets::{Button, error_note, maybe, phrase};

/// `kind` is the input's type. An address is `text`, since a browser refuses a `url` without a scheme.
pub fn entry(
    label: &'static str,
    kind: &'static str,
    autocomplete: &'static str,
    text: RwSignal<String>,
) -> AnyView {
    let keyboard = (autocomplete == "url").then_some("url");
    view! {
        <label class="field">
            <span>{label}</span>
            <span class="entry">
                <input type=kind autocomplete=autocomplete inputmode=keyboard autocapitalize="off" spellcheck="false" required bind:value=text/>
            </span>
        </label>
    }
    .into_any()
}

/// Enter in a field does what its button does. While `waiting` has a text, the form shows that and cannot be sent.
pub fn form(
    fields: Vec<AnyView>,
    action: &'static str,
    waiting: Signal<String>,
    on_submit: Callback<()>,
) -> AnyView {
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        if waiting.read_untracked().is_empty() {
            on_submit.run(());
        }
    };
    view! {
        <form class="stack" on:submit=submit>
            {fields}
            <div class="row"><button class="primary">{action}</button><span class="hint" role="status">{waiting}</span></div>
        </form>
    }
    .into_any()
}

/// A button that opens a question, and then closes it. A double click therefore does no harm.
pub fn toggle(labels: [&'static str; 2], is_open: Signal<bool>, set: Callback<bool>) -> AnyView {
    let label = phrase(move || labels[usize::from(is_open.get())]);
    view! { <Button label on_press=move || set.run(!is_open.get_untracked())/> }.into_any()
}

pub fn error(problem: RwSignal<Option<String>>) -> AnyView {
    maybe(move || Some(error_note(&problem.get()?)))
}
