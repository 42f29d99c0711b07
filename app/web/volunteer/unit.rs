//! Searches one work unit, with its checkpoint in the browser's storage.

use std::rc::Rc;

use leptos::prelude::*;

use super::store::Store;
use crate::protocol::{Checkpoint, Command, Failure, FailureKind};
use crate::shared::device::device_line;
use crate::shared::runner::Runner;
use crate::shared::runner::panel::{failure_notes, load_slider, status};
use crate::shared::widgets::{Button, group, hint, maybe};

const NOT_ONE_FILE: &str =
    "its flags do not give exactly one result file, as those of chirpless split do";

pub const OTHER_VIEW_IS_BUSY: &str =
    "This page is already computing in its other view. Stop that first.";

pub struct UnitOutput {
    pub text: String,
    pub templates: f64,
    pub seconds: f64,
}

/// `key` names its checkpoint. The runner stays busy, for the next unit.
pub async fn search(
    runner: Runner,
    store: Store,
    key: String,
    command: Command,
) -> Result<UnitOutput, Failure> {
    runner.activity.set("Reading the data…");
    runner.checkpoint.set_value(store.get(&key).map(Checkpoint));
    let save = move |checkpoint: Checkpoint| store.put(&key, &checkpoint.0);
    let outcome = runner.search(command, Rc::new(save)).await;
    runner.end_search();
    let mut results = outcome?;
    match results.files.pop_first() {
        Some((_, text)) if results.files.is_empty() => Ok(UnitOutput {
            text,
            templates: results.templates,
            seconds: results.seconds,
        }),
        _ => Err(Failure::new(FailureKind::Input, NOT_ONE_FILE)),
    }
}

/// The Start button, or the running search's controls. `about` says what Start will do, and `obstacle` why it cannot.
pub fn controls(
    runner: Runner,
    about: AnyView,
    obstacle: Signal<Option<&'static str>>,
    start: Callback<()>,
) -> AnyView {
    let is_busy: Signal<bool> = Memo::new(move |_| runner.is_busy()).into();
    let idle = move || vec![device_line(runner.devices), load_slider(runner)];
    let disabled = Signal::derive(move || obstacle.get().is_some());
    view! {
        <div class="stack" hidden=is_busy>
            <h2>"Not computing"</h2>
            {about}
            {maybe(move || runner.failure.read().as_ref().map(failure_notes))}
            {maybe(move || (!is_busy.get()).then(|| group("choice stack", idle())))}
            <Button label="Start" class="primary large" disabled on_press=start/>
            {maybe(move || obstacle.get().map(hint))}
        </div>
        {maybe(move || is_busy.get().then(|| status(runner, "Stop", true)))}
    }
    .into_any()
}
