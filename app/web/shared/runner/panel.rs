//! What is shown of a search while it runs, and when it has failed.

use leptos::prelude::*;

use super::Runner;
use crate::protocol::{Failure, Stage};
use crate::shared::device::device_name;
use crate::shared::quantities::{count, duration};
use crate::shared::widgets::{
    Button, error_note, facts, group, live, optional, phrase, progress_bar, slider, warnings,
};

/// The stage, the controls and the figures. A search that `is_long` has a slider for its load, and makes a checkpoint
/// when it is cancelled.
pub fn status(runner: Runner, cancel_label: &'static str, is_long: bool) -> AnyView {
    let stage = move || runner.progress.read().as_ref().map(|it| it.stage);
    let title = Memo::new(move |_| match (runner.paused.get(), stage()) {
        _ if runner.stopping.get() => "Saving a checkpoint…",
        (true, _) => "Paused",
        (_, None) => runner.activity.get(),
        (_, Some(Stage::Searching)) => "Searching…",
        (_, Some(Stage::Recalculating)) => "Recalculating the candidates…",
    });
    let toggle = phrase(move || ["Pause", "Resume"][usize::from(runner.paused.get())]);
    let cancel = move || match is_long {
        true => runner.stop(),
        false => runner.cancel(),
    };
    let notes = live(move || {
        let progress = runner.progress.read();
        let mut notes = progress
            .as_ref()
            .map_or(Vec::new(), |it| it.warnings.clone());
        notes.extend(runner.restart_cause.get().map(|cause| {
            format!("the search was interrupted and resumed from its last checkpoint ({cause})")
        }));
        warnings(&notes)
    });
    view! {
        <div class="row apart">
            <h2 aria-live="polite">{phrase(move || title.get())}</h2>
            <div class="row apart">
                {optional(is_long.then(|| load_slider(runner)))}
                <div class="row">
                    <Button label=toggle disabled=runner.stopping on_press=move || runner.set_paused(!runner.paused.get_untracked())/>
                    <Button label=cancel_label on_press=cancel/>
                </div>
            </div>
        </div>
        {progress_bar("Progress", Signal::derive(move || runner.fraction()))}
        {live(move || progress_facts(runner))}
        {notes}
    }
    .into_any()
}

pub fn load_slider(runner: Runner) -> AnyView {
    let (range, value) = ([5.0, 100.0, 5.0], runner.load.into());
    let text = Signal::derive(move || format!("{}%", runner.load.get()));
    let on_change = Callback::new(move |percent| runner.load.set(percent));
    let slider = slider("Share of the device", range, value, text, on_change);
    group("share", vec![slider])
}

/// Values that are not known yet keep their places, so that the plots below do not jump.
fn progress_facts(runner: Runner) -> AnyView {
    let (progress, is_paused) = (runner.progress.get(), runner.paused.get());
    let percent = (100.0 * runner.fraction().unwrap_or(0.0)).floor();
    let total = progress.as_ref().map(|it| count(it.total));
    let moving = progress.as_ref().filter(|it| it.rate > 0.0 && !is_paused);
    let seconds_left = moving.and_then(|it| it.seconds_left);
    let figures = [
        ("Templates", total.map(|it| format!("{percent}% of {it}"))),
        ("Templates per second", moving.map(|it| count(it.rate))),
        ("Time left", seconds_left.map(duration)),
        ("Device", progress.map(|it| device_name(&it.device))),
    ];
    let figures = figures.map(|(name, value)| (name, value.unwrap_or("–".into())));
    facts(figures.into())
}

pub fn failure_notes(failure: &Failure) -> AnyView {
    vec![error_note(&failure.message), warnings(&failure.warnings)].into_any()
}
