//! The panel that follows a job from its start to its end.

use leptos::prelude::*;
use web_sys::{ScrollIntoViewOptions, ScrollLogicalPosition};

use crate::quantities;
use crate::report::{Device, DeviceKind, Progress, Stage};
use crate::results::ResultsView;
use crate::runner::{Job, Runner, State};

#[component]
pub fn Status(runner: Runner) -> impl IntoView {
    let panel = NodeRef::<leptos::html::Section>::new();
    // A start disables the pressed button, so the keyboard and the view move here.
    Effect::watch(
        move || runner.state.track(),
        move |(), _, _| {
            let is_typing = document()
                .active_element()
                .is_some_and(|element| element.tag_name() == "TEXTAREA");
            if let Some(panel) = panel.get_untracked().filter(|_| !is_typing) {
                request_animation_frame(move || reveal(&panel));
            }
        },
        false,
    );
    let content = move || {
        match &*runner.state.read() {
        State::Idle => ().into_any(),
        State::Running(job) => view! { <Running job=*job runner/> }.into_any(),
        State::Finished(results) => view! { <ResultsView results=(**results).clone()/> }.into_any(),
        State::Failed(failure) => view! {
            <h2>"The search could not run"</h2>
            <p class="note error" role="alert"><strong>"Error: "</strong>{failure.message.clone()}</p>
            <Warnings warnings=failure.warnings.clone()/>
        }
        .into_any(),
        State::Cancelled => view! {
            <h2>"Cancelled"</h2>
            <p>"The search was stopped before it had results."</p>
        }
        .into_any(),
    }
    };
    view! {
        <section
            class="card status"
            aria-label="Search status"
            tabindex="-1"
            hidden=move || matches!(*runner.state.read(), State::Idle)
            node_ref=panel
        >
            {content}
        </section>
    }
}

fn reveal(panel: &web_sys::HtmlElement) {
    let options = ScrollIntoViewOptions::new();
    options.set_block(ScrollLogicalPosition::Nearest);
    panel.scroll_into_view_with_scroll_into_view_options(&options);
    panel.focus().ok();
}

#[component]
fn Running(job: Job, runner: Runner) -> impl IntoView {
    let progress = runner.progress;
    let stage = Memo::new(move |_| progress.read().as_ref().map(|progress| progress.stage));
    let warnings = Memo::new(move |_| {
        progress
            .get()
            .map(|progress| progress.warnings)
            .unwrap_or_default()
    });
    let title = move || match (stage.get(), job) {
        (None, Job::Demo) => "Hiding a pulsar in noise…",
        (None, Job::Search) => "Reading the files…",
        (Some(Stage::Searching), _) => "Searching…",
        (Some(Stage::Recalculating), _) => "Recalculating the candidates…",
    };
    view! {
        <div class="heading">
            <h2 aria-live="polite">{title}</h2>
            <button on:click=move |_| runner.cancel()>"Cancel"</button>
        </div>
        <progress aria-label="Progress" value=move || progress.read().as_ref().map(share)></progress>
        {move || progress.get().map(progress_facts)}
        {move || view! { <Warnings warnings=warnings.get()/> }}
    }
}

fn share(progress: &Progress) -> f64 {
    progress.done / progress.total.max(1.0)
}

fn progress_facts(progress: Progress) -> impl IntoView {
    let unknown = || "…".to_owned();
    let percent = (100.0 * share(&progress)).floor();
    let templates = format!("{percent}% of {}", quantities::count(progress.total));
    let rate = if progress.rate > 0.0 {
        quantities::count(progress.rate)
    } else {
        unknown()
    };
    let time = (
        "Time left",
        progress
            .seconds_left
            .map_or_else(unknown, quantities::duration),
    );
    view! { <Facts device=progress.device templates rate time/> }
}

#[component]
pub fn Facts(
    device: Device,
    templates: String,
    rate: String,
    time: (&'static str, String),
) -> impl IntoView {
    let device = match device.kind {
        DeviceKind::Gpu => format!("{} (WebGPU)", device.name),
        DeviceKind::SoftwareGpu => format!("{} (software WebGPU)", device.name),
        DeviceKind::Cpu => "CPU engine".into(),
    };
    let facts = [
        ("Device", device),
        ("Templates", templates),
        ("Templates/s", rate),
        time,
    ];
    view! {
        <dl class="facts">
            {facts.map(|(name, value)| view! { <div><dt>{name}</dt><dd>{value}</dd></div> })}
        </dl>
    }
}

#[component]
pub fn Warnings(warnings: Vec<String>) -> impl IntoView {
    warnings
        .into_iter()
        .map(|warning| view! { <p class="note warning"><strong>"Warning: "</strong>{warning}</p> })
        .collect_view()
}
