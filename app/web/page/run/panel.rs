//! What is shown of a search while it runs, and when it has ended.

use leptos::prelude::*;

use super::Runner;
use crate::device::device_name;
use crate::quantities::{count, duration};
use crate::report::{Failure, Progress, Results, Stage};
use crate::widgets::{Button, Slider, facts, group, live, note, nothing, progress_bar, warnings};

/// The stage, the controls and the figures. `with_share` adds the slider for the device's load.
pub fn status(runner: Runner, with_share: bool) -> AnyView {
    let stage = move || runner.progress.read().as_ref().map(|news| news.stage);
    let title = Memo::new(move |_| {
        String::from(match (runner.paused.get(), stage()) {
            (true, _) => "Paused",
            (_, None) => runner.activity.get(),
            (_, Some(Stage::Searching)) => "Searching…",
            (_, Some(Stage::Recalculating)) => "Recalculating the candidates…",
        })
    });
    let toggle = Signal::derive(move || {
        String::from(if runner.paused.get() {
            "Resume"
        } else {
            "Pause"
        })
    });
    let figures =
        live(move || progress_facts(runner.progress.read().as_ref(), runner.paused.get()));
    let notes = live(move || {
        let mishap = runner.mishap.get().map(|cause| {
            format!(
                "the search broke off and was taken up again from its last checkpoint ({cause})"
            )
        });
        let news = runner.progress.read();
        let given = news.iter().flat_map(|news| news.warnings.iter().cloned());
        warnings(&given.chain(mishap).collect::<Vec<_>>())
    });
    view! {
        <div class="row apart">
            <h2 aria-live="polite">{Signal::<String>::from(title)}</h2>
            <div class="row apart">
                {if with_share { share_slider(runner) } else { nothing() }}
                <div class="row">
                    <Button label=toggle on_press=move || runner.toggle_pause()/>
                    <Button label=runner.end_label on_press=move || runner.cancel()/>
                </div>
            </div>
        </div>
        {progress_bar("Progress", Signal::derive(move || runner.share()))}
        {figures}
        {notes}
    }
    .into_any()
}

fn share_slider(runner: Runner) -> AnyView {
    let slider = view! {
        <Slider
            label="Share of the device"
            range=[5.0, 100.0]
            step=5.0
            value=runner.load
            shown=Signal::derive(move || format!("{}%", runner.load.get()))
            on_change=Callback::new(move |percent| runner.set_load(percent))
        />
    };
    group("share", vec![slider.into_any()])
}

/// What is not known yet keeps its place, so that the plots below do not jump.
fn progress_facts(progress: Option<&Progress>, is_paused: bool) -> AnyView {
    let templates = progress.map(|it| {
        let percent = (100.0 * it.done / it.total.max(1.0)).floor();
        format!("{percent}% of {}", count(it.total))
    });
    let moving = progress.filter(|it| it.rate > 0.0 && !is_paused);
    let figures = [
        ("Templates", templates),
        ("Templates per second", moving.map(|it| count(it.rate))),
        (
            "Time left",
            moving.and_then(|it| it.seconds_left).map(duration),
        ),
        ("Device", progress.map(|it| device_name(&it.device))),
    ];
    facts(
        figures
            .map(|(name, value)| (name, value.unwrap_or("–".into())))
            .into(),
    )
}

pub fn result_facts(results: &Results) -> AnyView {
    let figures = facts(vec![
        ("Templates", count(results.templates)),
        (
            "Templates per second",
            count(results.templates / results.seconds.max(1e-3)),
        ),
        ("Search time", duration(results.seconds)),
        ("Device", device_name(&results.device)),
    ]);
    vec![figures, warnings(&results.warnings)].into_any()
}

pub fn failure_notes(failure: &Failure) -> AnyView {
    let error = note("error", format!("Error: {}", failure.message));
    vec![error, warnings(&failure.warnings)].into_any()
}
