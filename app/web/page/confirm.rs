//! A button that asks before it deletes.

use leptos::prelude::*;

use super::results::step_view::focus_card;
use crate::shared::widgets::{Button, maybe, phrase};

/// The button and its question. That stands apart, so that a double-click or a held key cannot answer it.
pub fn confirmed(verb: &'static str, loss: &'static str, delete: Callback<()>) -> [AnyView; 2] {
    let is_asking = RwSignal::new(false);
    let label = phrase(move || [verb, "Keep it"][usize::from(is_asking.get())]);
    let button = view! { <Button label class="quiet danger delete" on_press=move || is_asking.set(!is_asking.get_untracked())/> };
    let question = maybe(move || {
        is_asking.get().then(|| {
            view! {
                <div class="note warning row apart confirm" role="alert">
                    <span>{loss}</span>
                    <Button label=format!("{verb} for good") class="danger" on_press=move || { focus_card(); delete.run(()) }/>
                </div>
            }
            .into_any()
        })
    });
    [button.into_any(), question]
}
