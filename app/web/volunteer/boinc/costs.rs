//! What a newcomer should know before joining: the terms, and what taking part costs.

use leptos::prelude::*;

use crate::shared::widgets::{card, group};

const TERMS: [(&str, &str); 3] = [
    (
        "BOINC",
        "Free software with which research projects share out their computing among volunteers. You need an account with the project, but no BOINC program.",
    ),
    (
        "Work unit",
        "A small part of the search. This tab downloads its data, searches it and uploads the result.",
    ),
    (
        "Credit",
        "Points that the project gives for each result that it has checked. They have no cash value.",
    ),
];

const COSTS: [(&str, &str); 5] = [
    (
        "Time",
        "As long as you leave the tab open; the screen stays on meanwhile. A unit takes minutes to hours. You can stop at any time and continue later.",
    ),
    (
        "Power",
        "Like a demanding game: tens of watts on a laptop, and hundreds with a desktop graphics card. It drains a battery quickly. Lower the share of the device to use less.",
    ),
    (
        "Memory",
        "Up to about 4 GB while a unit runs, and some of the GPU's memory.",
    ),
    (
        "Storage",
        "The data of two units, and up to 1.1 GB that later units may need. Leaving the project deletes it all.",
    ),
    (
        "Network",
        "The project decides how much data a unit has, so avoid a metered connection.",
    ),
];

pub fn introduction() -> AnyView {
    let costs = card("What it costs you", vec![list(&COSTS)]);
    group(
        "stack",
        vec![card("How it works", vec![list(&TERMS)]), costs],
    )
}

pub fn reminder() -> AnyView {
    view! { <details><summary>"What it costs you"</summary>{list(&COSTS)}</details> }.into_any()
}

fn list(entries: &[(&'static str, &'static str)]) -> AnyView {
    let entry = |&(name, text)| view! { <dt>{name}</dt><dd>{text}</dd> }.into_any();
    view! { <dl class="explained">{Vec::from_iter(entries.iter().map(entry))}</dl> }.into_any()
}
