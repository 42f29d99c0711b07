//! How a step is shown: its settings, its button, its progress and its result.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use super::downloads;
use super::step::Step;
use crate::page::plot::static_plots;
use crate::page::widgets::explanation;
use crate::protocol::js::property;
use crate::protocol::{PackedResult, StepResult};
use crate::shared::device::device_name;
use crate::shared::link;
use crate::shared::runner::panel::failure_notes;
use crate::shared::widgets::{
    Button, facts, group, hint, live, maybe, note, optional, phrase, progress_bar,
};

const UNSAVED: &str = "The browser’s storage is full or cannot be used, so a reload would lose this step. Download its files.";

/// The words of a step.
pub struct Form {
    pub title: &'static str,
    pub about: &'static str,
    /// On its button.
    pub action: &'static str,
    /// Why its result is out of date, when it is.
    pub outdated: &'static str,
    /// Each flag of the native command, its label, and what holds if it is empty.
    pub fields: &'static [[&'static str; 3]],
}

/// `extra` comes before the settings.
pub fn card(step: Step, form: &'static Form, extra: AnyView) -> AnyView {
    let fields = Vec::from_iter(form.fields.iter().map(|it| field(step, it)));
    let summary = format!("{}: settings", form.title);
    let settings = (!fields.is_empty()).then(|| {
        view! { <details><summary aria-label=summary>"Settings"</summary>{group("fields", fields)}</details> }.into_any()
    });
    let label = phrase(move || match step.is_running.get() {
        true => "Stop",
        false if step.checkpoint().is_some() => "Continue",
        false => form.action,
    });
    let disabled =
        Signal::derive(move || !step.is_running.get() && step.inputs.read().obstacle.is_some());
    // The second click of a double-click would stop what the first has started.
    let toggle = move || match step.is_running.get_untracked() {
        _ if property(&window().event(), "detail").as_f64() > Some(1.0) => {}
        true => step.stop(),
        false => step.start(),
    };
    let outcome = maybe(move || Some(result(&step.last.get()?.0)));
    view! {
        <section class="step stack" aria-label=form.title tabindex="-1">
            <div class="step-head">
                <div><h3>{form.title}</h3>{explanation(form.about)}</div>
                <Button label disabled on_press=toggle/>
            </div>
            {extra}
            {optional(settings)}
            <div class="stack tight" aria-live="polite">{live(move || state(step, form))}</div>
            {outcome}
        </section>
    }
    .into_any()
}

/// For a button that is about to go or be disabled: the part of the page around it takes the focus.
pub fn focus_card() {
    let around = document()
        .active_element()
        .and_then(|it| it.closest(".step, .card").ok()?);
    if let Some(around) = around {
        _ = around.set_attribute("tabindex", "-1");
        _ = around.unchecked_into::<HtmlElement>().focus();
    }
}

fn field(step: Step, &[flag, label, default]: &[&'static str; 3]) -> AnyView {
    let text = Signal::derive(move || {
        link::value(&step.settings.read(), flag)
            .unwrap_or_default()
            .to_owned()
    });
    let is_running: Signal<bool> = step.is_running.into();
    let typed = move |event| step.set(flag, event_target_value(&event));
    view! {
        <label class="field">
            <span class="caption">{label}<code>{flag}</code></span>
            <span class="entry">
                <input type="text" spellcheck="false" autocapitalize="off" placeholder=default prop:value=text
                    disabled=is_running on:input=typed/>
            </span>
        </label>
    }
    .into_any()
}

fn state(step: Step, form: &'static Form) -> AnyView {
    let unsaved = maybe(move || step.is_unsaved.get().then(|| note("warning", UNSAVED)));
    if step.is_running.get() {
        let percent = |done: f64| format!("{}%", (100.0 * done).floor());
        let percent = Signal::derive(move || step.fraction.get().map_or(String::new(), percent));
        let bar = view! {
            <div class="step-progress">
                {progress_bar(form.title, step.fraction.into())}<span class="hint" aria-hidden="true">{percent}</span>
            </div>
        };
        return vec![bar.into_any(), unsaved].into_any();
    }
    let mut parts = Vec::from_iter(step.inputs.read().obstacle.map(hint));
    parts.extend(step.failure.read().as_ref().map(failure_notes));
    parts.extend(step.unfinished.get().map(|it| match step.checkpoint() {
        Some(_) => hint(format!(
            "Stopped at {}%. It can continue from there.",
            (100.0 * it.share).floor()
        )),
        None => hint("Stopped before it finished."),
    }));
    if step.last.read().is_some() {
        parts.push(match step.result() {
            Some(_) => group("unseen", vec![hint(format!("{}: finished.", form.title))]),
            None => note("warning", form.outdated),
        });
    }
    parts.push(unsaved);
    parts.into_any()
}

pub fn step_view(packed: PackedResult) -> AnyView {
    optional(
        serde_wasm_bindgen::from_value(packed.0)
            .ok()
            .as_ref()
            .map(result),
    )
}

fn result(result: &StepResult) -> AnyView {
    let toned = |[tone, text]: &[String; 2]| {
        let tone = ["success", "warning"].into_iter().find(|it| it == tone);
        note(tone.unwrap_or_default(), text)
    };
    let mut parts = Vec::from_iter(result.notes.iter().map(toned));
    let mut named = Vec::from_iter(
        result
            .facts
            .iter()
            .map(|[name, value]| (&**name, value.clone())),
    );
    named.extend(result.device.as_ref().map(|it| ("Device", device_name(it))));
    parts.extend((!named.is_empty()).then(|| facts(named)));
    parts.extend((!result.figures.is_empty()).then(|| static_plots(result.figures.clone())));
    parts.extend(result.listing.split_first().map(listing));
    let files = result.files.iter().filter(|it| !it.name.starts_with('.'));
    let files = Vec::from_iter(files.cloned().map(downloads::file));
    parts.extend((!files.is_empty()).then(|| group("downloads", files)));
    group("step-result stack", parts)
}

fn listing((headings, rows): (&Vec<String>, &[Vec<String>])) -> AnyView {
    let heading = |text: &String| view! { <th scope="col">{text.clone()}</th> }.into_any();
    let cell = |text: &String| view! { <td>{text.clone()}</td> }.into_any();
    let row = |texts: &Vec<String>, cell: &dyn Fn(&String) -> AnyView| {
        view! { <tr>{Vec::from_iter(texts.iter().map(cell))}</tr> }.into_any()
    };
    let body = Vec::from_iter(rows.iter().map(|texts| row(texts, &cell)));
    view! {
        <div class="listing" tabindex="0" role="group" aria-label=headings.join(", ")>
            <table><thead>{row(headings, &heading)}</thead><tbody>{body}</tbody></table>
        </div>
    }
    .into_any()
}
