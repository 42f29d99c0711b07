//! The view "This device": the adapter, the self-test and the benchmark.

use leptos::prelude::*;

use super::history::path;
use super::jobs::{JobView, run};
use crate::protocol::{Benchmark, Command, Device, DeviceKind, Job, Timing};
use crate::shared::device::advice::advice;
use crate::shared::device::{Devices, device_line, device_name};
use crate::shared::quantities::{count, duration};
use crate::shared::runner::Runner;
use crate::shared::widgets::{Button, card, effect, facts, group, hint, maybe, note, phrase};

const SELF_TEST: &str = "A small search whose answer is known. It shows whether this device and its driver compute correctly.";
const BENCHMARK: &str =
    "Times a part of an all-sky and of a directed search, as “chirpless bench” does in a terminal.";
const BUSY: &str =
    "A search is using the device. The self-test and the benchmark can run when it has ended.";
const INTERRUPTED: &str = "The benchmark was stopped, because a search began to use the device.";
const READY: &str = "WebGPU is ready, on the browser’s high-performance adapter.";

/// Each of the benchmark's units runs for about `seconds`.
pub fn view(runner: Runner, is_demo_busy: Signal<bool>, seconds: RwSignal<f64>) -> AnyView {
    let (devices, test, bench) = (runner.devices, JobView::new(), JobView::new());
    let is_searching =
        Signal::derive(move || runner.is_busy() || is_demo_busy.get() || path::is_running());
    // Beside a search, the benchmark would report too low a rate.
    effect(move || {
        if is_searching.get() && bench.stop() {
            bench.start(async { Ok(()) }, |()| note("warning", INTERRUPTED));
        }
    });
    // They run one at a time, or each would slow the other.
    let start_test = Callback::new(move |()| {
        bench.stop();
        let job = Job::SelfTest(devices.choice.get_untracked());
        test.start(run(job, Command::default(), None), passed);
    });
    let start_bench = Callback::new(move |()| {
        test.stop();
        let job = Job::Bench(devices.choice.get_untracked(), seconds.get_untracked());
        bench.start(run(job, Command::default(), None), timings);
    });
    let panel =
        |title, about: &'static str, action: &'static str, job: JobView, start: Callback<()>| {
            let label = phrase(move || if job.is_running.get() { "Stop" } else { action });
            let toggle = move || {
                if !job.stop() {
                    start.run(());
                }
            };
            let controls = view! {
                <div class="row"><Button label disabled=is_searching on_press=toggle/></div>
                <div class="stack" aria-live="polite">{job.view("Running…")}</div>
            };
            card(title, vec![hint(about), controls.into_any()])
        };
    let panels = vec![
        panel(
            "Self-test",
            SELF_TEST,
            "Run the self-test",
            test,
            start_test,
        ),
        panel(
            "Benchmark",
            BENCHMARK,
            "Run the benchmark",
            bench,
            start_bench,
        ),
    ];
    let busy = maybe(move || is_searching.get().then(|| note("", BUSY)));
    vec![adapter_card(devices), busy, group("pair", panels)].into_any()
}

fn adapter_card(devices: Devices) -> AnyView {
    let about = maybe(move || {
        let adapter = devices.adapter.get()?;
        let advice = match advice(adapter.as_ref()) {
            Some((problem, remedy)) => note("warning", &format!("{problem}. {remedy}")),
            None => note("success", READY),
        };
        let (name, kind) = match adapter {
            Some(device) if device.kind == DeviceKind::Gpu => (device.name, "On a GPU"),
            Some(device) => (device.name, "In software"),
            None => ("None".into(), "Not available"),
        };
        let threads = window().navigator().hardware_concurrency();
        let figures = facts(vec![
            ("Adapter", name),
            ("WebGPU", kind.into()),
            ("Processor threads", threads.to_string()),
        ]);
        Some(vec![figures, advice].into_any())
    });
    let choice = group("choice", vec![device_line(devices)]);
    card("Adapter", vec![about, choice])
}

fn passed(device: Device) -> AnyView {
    let text = format!("Passed: {} gives the known answer.", device_name(&device));
    note("success", &text)
}

fn timings(benchmark: Benchmark) -> AnyView {
    let timing = |timing: &Timing| {
        facts(vec![
            ("Unit", timing.unit.clone()),
            ("Templates per second", count(timing.rate)),
            ("Timed for", duration(timing.seconds)),
        ])
    };
    let device = hint(format!("Measured on {}.", device_name(&benchmark.device)));
    Vec::from_iter(benchmark.units.iter().map(timing).chain([device])).into_any()
}
