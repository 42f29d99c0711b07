//! The list of all steps from strain to a report, which stands above "Your search" and "Runs".

use gloo::timers::callback::Timeout;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use crate::page::results::step::Step;
use crate::page::views::{RUNS, SEARCH};
use crate::protocol::StepKind;
use crate::shared::widgets::{effect, phrase};

/// A change of the view first scrolls to the top.
const SCROLL_DELAY_MS: u32 = 50;

/// Each step's name, its view, and a selector for its place there.
const STEPS: [[&str; 3]; 9] = [
    ["Make SFTs", SEARCH, "[aria-label='SFTs from strain']"],
    ["Inspect", SEARCH, "[aria-label='Spectrum and lines']"],
    ["Clean", SEARCH, "[aria-label='Cleaning']"],
    ["Plan", SEARCH, "details:has(.planner) > summary"],
    ["Search", SEARCH, ".launch :is(.primary:enabled, select)"],
    ["Cluster", RUNS, "#run [aria-label='Clustering']"],
    ["Follow up", RUNS, "#run [aria-label='Follow-up']"],
    ["Set limits", RUNS, "#run [aria-label='Upper limits']"],
    ["Report", RUNS, "#run [aria-label='Report']"],
];
pub const PLANNING: usize = 3;
pub const SEARCHING: usize = 4;

thread_local! {
    /// Of each step: empty, `running` or `done`. The last is of a step that is not listed.
    static STATES: ArcRwSignal<[&'static str; STEPS.len() + 1]> = ArcRwSignal::default();
}

/// Keeps the state of the step `at` up to date, as long as the caller's view lasts.
pub fn follow(at: usize, is_running: Signal<bool>, is_done: Signal<bool>) {
    let set = move |state| STATES.with(|states| states.write()[at] = state);
    effect(move || match (is_running.get(), is_done.get()) {
        (true, _) => set("running"),
        (_, true) => set("done"),
        _ => set(""),
    });
    on_cleanup(move || set(""));
}

/// Whether any step is using the device.
pub fn is_running() -> bool {
    STATES.with(|states| states.read().contains(&"running"))
}

pub fn show_state(step: Step) {
    let at = match step.kind {
        StepKind::MakeSfts => 0,
        StepKind::Inspect => 1,
        StepKind::Clean => 2,
        StepKind::Cluster => 5,
        StepKind::FollowUp => 6,
        StepKind::Sensitivity => 7,
        StepKind::Report => 8,
        _ => STEPS.len(),
    };
    follow(
        at,
        step.is_running.into(),
        Signal::derive(move || step.result().is_some()),
    );
}

pub fn view() -> AnyView {
    let item = |(at, [name, view, selector]): (usize, [&'static str; 3])| {
        let state = phrase(move || STATES.with(|states| states.read()[at]));
        let go = move |_| _ = Timeout::new(SCROLL_DELAY_MS, move || focus(selector)).forget();
        view! {
            <li class=state><a href=view on:click=go>{name}" "<span class="unseen">{state}</span></a></li>
        }
        .into_any()
    };
    let items = Vec::from_iter(STEPS.into_iter().enumerate().map(item));
    view! { <ol class="path" aria-label="Steps">{items}</ol> }.into_any()
}

fn focus(selector: &str) {
    if let Ok(Some(element)) = document().query_selector(selector) {
        element.scroll_into_view();
        element.unchecked_into::<HtmlElement>().focus().ok();
    }
}
