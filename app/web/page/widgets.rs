//! The small parts of every view. Their closures are boxed, so that each part is compiled once.

use leptos::prelude::*;
use web_sys::{HtmlElement, ScrollIntoViewOptions, ScrollLogicalPosition};

use crate::live::Term;

/// A part that is drawn again whenever a signal that it reads changes.
pub fn live(draw: impl Fn() -> AnyView + Send + 'static) -> AnyView {
    fn boxed(draw: Box<dyn Fn() -> AnyView + Send>) -> AnyView {
        draw.into_any()
    }
    boxed(Box::new(draw))
}

/// Runs `act` now, and again whenever a signal that it reads changes.
pub fn react(act: impl Fn() + 'static) {
    fn boxed(act: Box<dyn Fn()>) {
        Effect::new(act);
    }
    boxed(Box::new(act));
}

pub fn nothing() -> AnyView {
    ().into_any()
}

#[component]
pub fn Button(
    #[prop(into)] label: Signal<String>,
    #[prop(into)] on_press: Callback<()>,
    #[prop(optional)] class: &'static str,
    #[prop(optional, into)] disabled: Signal<bool>,
    /// For screen readers, where the label alone does not say what the button acts on.
    #[prop(optional, into)]
    spoken: MaybeProp<String>,
) -> impl IntoView {
    let spoken = Signal::derive(move || spoken.get());
    view! {
        <button type="button" class=class disabled=disabled aria-label=spoken on:click=move |_| on_press.run(())>
            {label}
        </button>
    }
    .into_any()
}

#[component]
pub fn Slider(
    label: &'static str,
    range: [f64; 2],
    step: f64,
    #[prop(into)] value: Signal<f64>,
    /// The value in words, with its unit.
    shown: Signal<String>,
    on_change: Callback<f64>,
) -> impl IntoView {
    view! {
        <label class="slider">
            <span>{label}</span>
            <span class="value" aria-hidden="true">{shown}</span>
            <input
                type="range"
                min=range[0].to_string()
                max=range[1].to_string()
                step=step.to_string()
                aria-valuetext=shown
                prop:value=value
                on:input:target=move |event| on_change.run(event.target().value_as_number())
            />
        </label>
    }
    .into_any()
}

/// `tone` is empty, `success`, `warning` or `error`.
pub fn note(tone: &'static str, text: impl Into<String>) -> AnyView {
    fn drawn(tone: &'static str, text: String) -> AnyView {
        let role = (tone == "error").then_some("alert");
        view! { <p class=format!("note {tone}") role=role>{text}</p> }.into_any()
    }
    drawn(tone, text.into())
}

pub fn warnings(warnings: &[String]) -> AnyView {
    let notes: Vec<AnyView> = (warnings.iter())
        .map(|warning| note("warning", format!("Warning: {warning}")))
        .collect();
    notes.into_any()
}

pub fn hint(text: impl Into<Signal<String>>) -> AnyView {
    let text: Signal<String> = text.into();
    view! { <p class="hint">{text}</p> }.into_any()
}

/// Figures under their names.
pub fn facts(facts: Vec<(&'static str, String)>) -> AnyView {
    let items: Vec<AnyView> = (facts.into_iter())
        .map(|(name, value)| view! { <div><dt>{name}</dt><dd>{value}</dd></div> }.into_any())
        .collect();
    view! { <dl class="facts">{items}</dl> }.into_any()
}

/// A bar for a share from 0 to 1, which sweeps while the share is unknown.
pub fn progress_bar(label: &'static str, share: Signal<Option<f64>>) -> AnyView {
    let value = Signal::derive(move || share.get().map(|share| share.to_string()));
    view! { <progress aria-label=label value=value></progress> }.into_any()
}

pub fn card(title: &'static str, parts: Vec<AnyView>) -> AnyView {
    view! { <section class="card stack" aria-label=title><h2>{title}</h2>{parts}</section> }
        .into_any()
}

pub fn group(class: &'static str, parts: Vec<AnyView>) -> AnyView {
    view! { <div class=class>{parts}</div> }.into_any()
}

/// Moves the keyboard to `element` once it is drawn, and scrolls no further than needed to show it.
pub fn reveal(element: HtmlElement) {
    request_animation_frame(move || {
        let options = ScrollIntoViewOptions::new();
        options.set_block(ScrollLogicalPosition::Nearest);
        element.scroll_into_view_with_scroll_into_view_options(&options);
        element.focus().ok();
    });
}

pub fn heading(text: &'static str) -> AnyView {
    view! { <h2>{text}</h2> }.into_any()
}

/// One of a page's views. It stays mounted while it is hidden.
pub fn titled_view(
    title: &'static str,
    lead: &'static str,
    is_hidden: Signal<bool>,
    content: AnyView,
) -> AnyView {
    view! {
        <div class="view stack" hidden=is_hidden>
            <div class="intro"><h1>{title}</h1>{prose(lead)}</div>
            {content}
        </div>
    }
    .into_any()
}

/// A paragraph in which each `[term]` explains itself.
pub fn prose(text: &'static str) -> AnyView {
    let part = |(index, words): (usize, &'static str)| match index % 2 {
        0 => words.into_any(),
        _ => view! { <Term name=words/> }.into_any(),
    };
    let parts: Vec<AnyView> = text.split(['[', ']']).enumerate().map(part).collect();
    view! { <p>{parts}</p> }.into_any()
}
