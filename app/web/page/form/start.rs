//! What the search will cost, and the button that starts it.

use chirpless::internal::study::Estimate;
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;

use super::Form;
use super::controls::{flag_of, focus_on};
use super::draft::Draft;
use super::fields::label;
use crate::page::history::History;
use crate::page::jobs::run;
use crate::protocol::Job;
use crate::shared::device::device_line;
use crate::shared::quantities::{bytes, count, duration};
use crate::shared::task::Task;
use crate::shared::widgets::{
    Button, effect, error_note, facts, hint, live, note, optional, warnings,
};

/// The estimate waits for a pause this long in the typing.
const DEBOUNCE_MS: u32 = 400;

/// Why the search cannot start yet, and the flag to correct.
fn obstacle(form: Form, history: History) -> Option<(&'static str, Option<&'static str>)> {
    let reason = if history.runner.is_busy() {
        "A search is running. You can start another when it ends."
    } else if form.checking.read().is_some() {
        "The files are being checked."
    } else if let Some(flag) = form.draft.read().first_invalid() {
        return Some(("A field is invalid.", Some(flag)));
    } else if form.files.read().survey.is_none() {
        "Add SFT files to see the templates, memory and time."
    } else {
        return None;
    };
    Some((reason, None))
}

pub fn view(form: Form, history: History) -> AnyView {
    let devices = history.runner.devices;
    let obstacle = Memo::new(move |_| obstacle(form, history));
    let (estimate, is_stale, task) = (RwSignal::new(None), RwSignal::new(false), Task::default());
    effect(move || {
        form.failure.set(None);
        is_stale.set(obstacle.read().is_none());
        if obstacle.read().is_some() {
            estimate.set(None);
            return task.stop();
        }
        devices.choice.track();
        let mut command = form.command();
        devices.apply(&mut command.args);
        task.start(async move {
            TimeoutFuture::new(DEBOUNCE_MS).await;
            let outcome = run(Job::Estimate, command, None).await;
            form.failure.set(outcome.as_ref().err().cloned());
            estimate.set(outcome.ok());
            is_stale.set(false);
        });
    });
    let summary = live(move || {
        let (text, flag) = match (obstacle.get(), form.failure.get(), &*estimate.read()) {
            (Some((reason, flag)), ..) => (hint(reason), flag),
            (_, Some(failure), _) => (error_note(&failure.message), flag_of(form, &failure)),
            (.., Some(estimate)) => (figures(estimate), None),
            (.., None) => (hint("Estimating the templates, memory and time…"), None),
        };
        let button = flag.map(|flag| {
            view! { <Button label=format!("Go to “{}”", label(flag)) on_press=move || focus_on(flag)/> }
                .into_any()
        });
        vec![text, optional(button)].into_any()
    });
    let left_out = live(move || {
        let (files, resolved) = (form.files.read(), form.resolved());
        let unclear = files.inputs.iter().filter(|it| it.needs_answer(&resolved));
        let text = |count: usize, why: &str| match count {
            0 => None,
            1 => Some(format!("One file is left out: it was {why}.")),
            _ => Some(format!("{count} files are left out: they were {why}.")),
        };
        let texts = [
            text(files.rejected.len(), "rejected"),
            text(
                unclear.count(),
                "not identified. Answer the question under Files",
            ),
        ];
        Vec::from_iter(texts.iter().flatten().map(|text| note("warning", text))).into_any()
    });
    let disabled =
        Signal::derive(move || obstacle.read().is_some() || form.failure.read().is_some());
    let start = move || untrack(|| history.start(title(&form.draft.get()), form.command()));
    view! {
        <div class="stack tight outlook" aria-live="polite" aria-busy=Signal::derive(move || is_stale.get().to_string())>
            {summary}
        </div>
        {left_out}
        <Button label="Start the search" class="primary large" disabled on_press=start/>
        {device_line(devices)}
    }
    .into_any()
}

fn figures(estimate: &Estimate) -> AnyView {
    let [low, high] = estimate.band;
    let time = match estimate.seconds {
        ..1.0 => "under 1 s".to_owned(),
        seconds => format!("about {}", duration(seconds)),
    };
    let mut figures = vec![
        ("Templates", count(estimate.templates as f64)),
        ("Expected time", time),
        ("Memory", bytes(estimate.host_bytes)),
    ];
    if estimate.gpu_bytes > 0 {
        figures.push(("GPU memory", bytes(estimate.gpu_bytes)));
    }
    let band = format!("The search reads the data from {low:.3} to {high:.3}\u{a0}Hz.");
    vec![facts(figures), hint(band), warnings(&estimate.warnings)].into_any()
}

/// The band, and the result file if it is named.
fn title(draft: &Draft) -> String {
    let number = |name: &str, default: f64| draft.text(name).trim().parse().unwrap_or(default);
    let low = number("Freq", 100.0);
    let band = match ((low + number("FreqBand", 0.0)) * 1e9).round() / 1e9 {
        high if high == low => format!("{low} Hz"),
        high => format!("{low} to {high} Hz"),
    };
    match draft.text("fnameout").trim() {
        "" => band,
        name => format!("{band} ({name})"),
    }
}
