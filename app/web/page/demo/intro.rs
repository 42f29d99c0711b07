//! What the demo shows before its start.

use leptos::prelude::*;

use super::Demo;
use crate::shared::widgets::{hint, phrase, prose};

const WIDTH: u32 = 640;

const STEPS: [(&str, &str); 3] = [
    (
        "Hide",
        "A [pulsar] with its own [frequency] and [spin-down] is added to the [noise] of two simulated [detectors].",
    ),
    (
        "Search",
        "Millions or billions of [templates] are compared with the data, and each gets a score, [2F]. The search adjusts its size to this device.",
    ),
    (
        "Measure",
        "A [follow-up] confirms the best [candidate] and measures the pulsar. If there is none, the result is an [upper limit].",
    ),
];

pub fn view(demo: Demo) -> AnyView {
    let title = phrase(move || demo.preset.get().about().title);
    let blurb = phrase(move || demo.preset.get().about().blurb);
    let steps = STEPS
        .map(|(title, text)| view! { <li><strong>{title}</strong>{prose(text)}</li> }.into_any());
    view! {
        <div class="invitation stack tight">
            <h2>{title}</h2>
            <p>{blurb}</p>
            {sketch(demo)}
            {hint("A sketch: the real signal is far weaker than the noise around it.")}
        </div>
        <ul class="steps">{Vec::from(steps)}</ul>
    }
    .into_any()
}

/// A drawing, not data: a steady wave that follows the sliders, under louder noise.
fn sketch(demo: Demo) -> AnyView {
    let curve = move |noise: f64| {
        Signal::derive(move || {
            let (pulsar, [low, high]) = (demo.pulsar.get(), demo.preset.get().about().frequency);
            let pitch = 0.1 + 0.1 * pulsar.frequency.map_or(0.5, |it| (it - low) / (high - low));
            let point = |x: f64| {
                let hiss = (x * x * 1.7).sin() + (x * x * 0.61 + x).sin() + (x * x * 0.23).sin();
                let height =
                    6.0 * pulsar.strength.unwrap_or(1.0) * (pitch * x).sin() + noise * hiss;
                format!("{x},{height:.1} ")
            };
            (0..=WIDTH).map(f64::from).map(point).collect::<String>()
        })
    };
    view! {
        <svg class="sketch" viewBox=format!("0 -50 {WIDTH} 100") preserveAspectRatio="none" aria-hidden="true">
            <polyline class="noise" points=curve(12.5)/>
            <polyline class="wave" points=curve(0.0)/>
        </svg>
    }
    .into_any()
}
