//! Start, and in its place the running search's controls.

use leptos::prelude::*;

use crate::crunch::Cruncher;
use crate::device::device_line;
use crate::run::{failure_notes, status};
use crate::widgets::{Button, group, heading, live, nothing};

/// `offer` says what Start will do.
pub fn controls(
    cruncher: Cruncher,
    offer: AnyView,
    disabled: Signal<bool>,
    start: Callback<()>,
) -> AnyView {
    let runner = cruncher.runner;
    let is_busy = Memo::new(move |_| runner.is_busy());
    let is_hidden: Signal<bool> = is_busy.into();
    let failure = live(move || {
        runner
            .failure
            .read()
            .as_ref()
            .map_or_else(nothing, failure_notes)
    });
    view! {
        <div class="stack" hidden=is_hidden>
            {heading("Not computing")}
            {offer}
            {failure}
            {group("choice", vec![device_line(cruncher.machine)])}
            <Button label="Start" class="primary large" disabled on_press=start/>
        </div>
        {live(move || if is_busy.get() { status(runner, true) } else { nothing() })}
    }
    .into_any()
}
