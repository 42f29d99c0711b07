//! The small parts of every view. Their closures are boxed, so that each part is compiled once.

use leptos::prelude::*;

use super::glossary::term;

/// A part that is redrawn whenever a signal that it reads changes.
pub fn live(draw: impl Fn() -> AnyView + Send + 'static) -> AnyView {
    fn boxed(draw: Box<dyn Fn() -> AnyView + Send>) -> AnyView {
        draw.into_any()
    }
    boxed(Box::new(draw))
}

/// A [`live`] part that may be absent.
pub fn maybe(draw: impl Fn() -> Option<AnyView> + Send + 'static) -> AnyView {
    live(move || optional(draw()))
}

pub fn optional(part: Option<AnyView>) -> AnyView {
    part.unwrap_or_else(|| ().into_any())
}

/// Runs `act` now, and again whenever a signal that it reads changes.
pub fn effect(act: impl Fn() + 'static) {
    fn boxed(act: Box<dyn Fn()>) {
        Effect::new(act);
    }
    boxed(Box::new(act));
}

/// A text that switches between fixed phrases.
pub fn phrase(pick: impl Fn() -> &'static str + Send + Sync + 'static) -> Signal<String> {
    Signal::derive(move || pick().to_owned())
}

#[component]
pub fn Button(
    #[prop(into)] label: Signal<String>,
    #[prop(into)] on_press: Callback<()>,
    #[prop(optional)] class: &'static str,
    #[prop(optional, into)] disabled: Signal<bool>,
    /// For screen readers, where the label alone does not say what the button acts on.
    #[prop(optional, into)]
    aria_label: MaybeProp<String>,
) -> impl IntoView {
    let aria_label = Signal::derive(move || aria_label.get());
    view! {
        <button type="button" class=class disabled=disabled aria-label=aria_label on:click=move |_| on_press.run(())>
            {label}
        </button>
    }
    .into_any()
}

/// `text` is the value as it is shown, with its unit.
pub fn slider(
    label: &'static str,
    [min, max, step]: [f64; 3],
    value: Signal<f64>,
    text: Signal<String>,
    on_change: Callback<f64>,
) -> AnyView {
    view! {
        <label class="slider">
            <span>{label}</span>
            <span class="value" aria-hidden="true">{text}</span>
            <input type="range" min=min.to_string() max=max.to_string() step=step.to_string() aria-valuetext=text
                prop:value=value on:input:target=move |event| on_change.run(event.target().value_as_number())/>
        </label>
    }
    .into_any()
}

/// `tone` is empty, `success`, `warning` or `error`.
pub fn note(tone: &'static str, text: &str) -> AnyView {
    let role = (tone == "error").then_some("alert");
    view! { <p class=format!("note {tone}") role=role>{text.to_owned()}</p> }.into_any()
}

pub fn error_note(message: &str) -> AnyView {
    note("error", &format!("Error: {message}"))
}

pub fn warnings(warnings: &[String]) -> AnyView {
    let note = |warning| note("warning", &format!("Warning: {warning}"));
    Vec::from_iter(warnings.iter().map(note)).into_any()
}

pub fn hint(text: impl Into<Signal<String>>) -> AnyView {
    fn boxed(text: Signal<String>) -> AnyView {
        view! { <p class="hint">{text}</p> }.into_any()
    }
    boxed(text.into())
}

/// Values under their names.
pub fn facts(facts: Vec<(&str, String)>) -> AnyView {
    let item = |(name, value): (&str, String)| {
        view! { <div><dt>{name.to_owned()}</dt><dd>{value}</dd></div> }.into_any()
    };
    view! { <dl class="facts">{Vec::from_iter(facts.into_iter().map(item))}</dl> }.into_any()
}

/// A bar for a fraction from 0 to 1, which is indeterminate while the fraction is unknown.
pub fn progress_bar(label: &'static str, fraction: Signal<Option<f64>>) -> AnyView {
    let value = Signal::derive(move || fraction.get().map(|fraction| fraction.to_string()));
    view! { <progress aria-label=label value=value></progress> }.into_any()
}

pub fn heading(text: &'static str) -> AnyView {
    view! { <h2>{text}</h2> }.into_any()
}

/// A card without a heading; `label` names it for screen readers.
pub fn section(label: &'static str, parts: Vec<AnyView>) -> AnyView {
    view! { <section class="card stack" aria-label=label>{parts}</section> }.into_any()
}

pub fn card(title: &'static str, mut parts: Vec<AnyView>) -> AnyView {
    parts.insert(0, heading(title));
    section(title, parts)
}

pub fn group(class: &'static str, parts: Vec<AnyView>) -> AnyView {
    view! { <div class=class>{parts}</div> }.into_any()
}

/// A paragraph in which each `[term]` opens its glossary entry.
pub fn prose(text: &'static str) -> AnyView {
    let part = |piece: &'static str| {
        let Some((name, after)) = piece.split_once(']') else {
            return piece.into_any();
        };
        // A line may break after a button, even before a comma.
        let (marks, rest) = after.split_at(after.find(' ').unwrap_or(after.len()));
        view! { <span class="unbroken">{term(name)}{marks}</span>{rest} }.into_any()
    };
    view! { <p>{Vec::from_iter(text.split('[').map(part))}</p> }.into_any()
}
