//! The view "This device": the adapter, the self-test and the benchmark.

use leptos::prelude::*;

use super::advice::advice;
use super::{Adapter, Machine, device_line, device_name};
use crate::client;
use crate::quantities::{count, duration};
use crate::report::{Benchmark, DeviceKind, Failure, Timing};
use crate::run::failure_notes;
use crate::task::Task;
use crate::widgets::{Button, card, facts, group, hint, live, note, nothing, progress_bar};

#[derive(Clone)]
enum Trial {
    Untried,
    Running,
    Passed(String),
    Timed(Benchmark),
    Failed(Failure),
}

/// Each of the benchmark's units runs for about `seconds`.
#[component]
pub fn DeviceView(is_searching: Signal<bool>, seconds: Signal<f64>) -> impl IntoView {
    let machine = Machine::shared();
    let [test, bench] = [(); 2].map(|()| RwSignal::new(Trial::Untried));
    let is_running = |trial: RwSignal<Trial>| matches!(*trial.read(), Trial::Running);
    let task = Task::new();
    let start = move |trial: RwSignal<Trial>| {
        // One at a time, or each would slow the other.
        for other in [test, bench]
            .into_iter()
            .filter(|other| untrack(|| is_running(*other)))
        {
            other.set(Trial::Untried);
        }
        let device = machine.choice.get_untracked();
        trial.set(Trial::Running);
        task.start(async move {
            let outcome = if trial == test {
                (client::self_test(device).await).map(|device| Trial::Passed(device_name(&device)))
            } else {
                (client::bench(device, seconds.get_untracked()).await).map(Trial::Timed)
            };
            trial.set(outcome.unwrap_or_else(Trial::Failed));
        });
    };
    let panel = move |title, about: &'static str, action: &'static str, trial: RwSignal<Trial>| {
        let label =
            Signal::derive(move || String::from(if is_running(trial) { "Stop" } else { action }));
        let press = move || {
            if untrack(|| is_running(trial)) {
                task.stop();
                trial.set(Trial::Untried);
            } else {
                start(trial);
            }
        };
        let button = view! { <Button label disabled=is_searching on_press=press/> };
        let outcome = live(move || outcome(&trial.read()));
        let outcome = view! { <div class="stack" aria-live="polite">{outcome}</div> };
        card(
            title,
            vec![
                hint(about),
                group("row", vec![button.into_any()]),
                outcome.into_any(),
            ],
        )
    };
    let trials = vec![
        panel(
            "Self-test",
            "A small search whose answer is known. It shows whether this device and its driver compute correctly.",
            "Run the self-test",
            test,
        ),
        panel(
            "Benchmark",
            "Times a part of an all-sky and of a directed search, as “chirpless bench” does in a terminal.",
            "Run the benchmark",
            bench,
        ),
    ];
    let wait = live(move || match is_searching.get() {
        true => note(
            "",
            "A search is using the device. The self-test and the benchmark can run when it has ended.",
        ),
        false => nothing(),
    });
    vec![adapter_card(machine), wait, group("pair", trials)]
}

fn adapter_card(machine: Machine) -> AnyView {
    let about = live(move || {
        let adapter = match machine.adapter.get() {
            Adapter::Sought => return nothing(),
            Adapter::Missing => None,
            Adapter::Found(device) => Some(device),
        };
        let kind = match adapter.as_ref().map(|device| device.kind) {
            Some(DeviceKind::Gpu) => "On a GPU",
            Some(_) => "In software",
            None => "Not available",
        };
        let advice = match advice(adapter.as_ref()) {
            Some(advice) => note("warning", format!("{}. {}", advice.finding, advice.mend)),
            None => note(
                "success",
                "WebGPU is ready, on the browser’s high-performance adapter.",
            ),
        };
        let figures = facts(vec![
            (
                "Adapter",
                adapter.map_or("None".into(), |device| device.name),
            ),
            ("WebGPU", kind.into()),
            (
                "Processor threads",
                window().navigator().hardware_concurrency().to_string(),
            ),
        ]);
        vec![figures, advice].into_any()
    });
    card(
        "Adapter",
        vec![about, group("choice", vec![device_line(machine)])],
    )
}

fn outcome(trial: &Trial) -> AnyView {
    match trial {
        Trial::Untried => nothing(),
        Trial::Running => progress_bar("Running", Signal::stored(None)),
        Trial::Passed(device) => note(
            "success",
            format!("Passed: {device} gives the known answer."),
        ),
        Trial::Timed(benchmark) => {
            let units = benchmark.units.iter().map(timing);
            let device = hint(format!("Measured on {}.", device_name(&benchmark.device)));
            units.chain([device]).collect::<Vec<_>>().into_any()
        }
        Trial::Failed(failure) => failure_notes(failure),
    }
}

fn timing(timing: &Timing) -> AnyView {
    facts(vec![
        ("Unit", timing.unit.clone()),
        ("Templates per second", count(timing.rate)),
        ("Timed for", duration(timing.seconds)),
    ])
}
