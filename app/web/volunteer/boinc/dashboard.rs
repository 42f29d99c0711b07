//! A joined project: consent, the unit that runs, the units in hand, and what has been earned.

use js_sys::Date;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::compute;
use super::session::Session;
use super::state::{Ending, Stage, State, Task};
use crate::controls::controls;
use crate::quantities::{bytes, count, duration};
use crate::task::spawn;
use crate::widgets::{Button, card, facts, group, hint, live, note, nothing};

const CONSENT: &str = "Start lets this tab download the project's data, keep your GPU or processor busy, and upload \
    the results. That takes power and data volume. It goes on until you press Stop or close the tab.";

/// `is_busy` is whether either view computes.
pub fn view(session: Session, is_busy: Signal<bool>, on_left: Callback<()>) -> AnyView {
    let is_leaving = RwSignal::new(false);
    let cannot_start = Signal::derive(move || is_busy.get() || is_leaving.get());
    let start = Callback::new(move |()| compute::start(session));
    let work = vec![
        controls(session.cruncher, hint(CONSENT), cannot_start, start),
        session.locker.warning(),
    ];
    let units = vec![
        live(move || units(&session.state.read(), session.cruncher.runner.is_busy())),
        live(move || news(&session.state.read())),
        live(move || waits(session)),
    ];
    let steps = vec![
        view! { <section class="card stack" aria-label="Work">{work}</section> }.into_any(),
        card("Units in hand", units),
    ];
    let project = session.state.read_untracked().project.clone();
    view! {
        <div class="workbench">
            {group("stack", steps)}
            <section class="card stack" aria-label="Account">
                <div class="stack tight"><h2>{project.name}</h2>{hint(project.address)}</div>
                {live(move || earnings(&session.state.read()))}
                {hint("Credit comes once the project has checked a result, which can take days.")}
                {actions(session, is_leaving, on_left)}
            </section>
        </div>
    }
    .into_any()
}

fn earnings(state: &State) -> AnyView {
    let standing = state.standing.as_ref();
    let credit = |credit: Option<f64>| credit.map_or("–".into(), |credit| format!("{credit:.2}"));
    facts(vec![
        (
            "Account",
            standing.map_or("–".into(), |known| known.user.clone()),
        ),
        ("Units done", state.tally.units.to_string()),
        ("Templates searched", count(state.tally.templates)),
        ("Search time", duration(state.tally.seconds)),
        ("Your credit", credit(standing.map(|known| known.credit))),
        (
            "From this browser",
            credit(standing.map(|known| known.host_credit)),
        ),
        (
            "Data kept",
            bytes(state.files.iter().map(|file| file.bytes).sum()),
        ),
    ])
}

fn units(state: &State, is_started: bool) -> AnyView {
    let held = state.tasks.iter().map(|task| {
        let deadline = Date::new(&(1000.0 * task.work.deadline).into());
        let due = deadline.to_locale_string("default", &JsValue::UNDEFINED);
        row(
            &task.name,
            format!("Due {due}"),
            stage(state, task, is_started),
        )
    });
    let ended = state.reports.iter().map(|report| {
        let stage = match report.ending {
            Ending::Uploaded { .. } => "Uploaded",
            Ending::Failed { .. } => "Given back",
        };
        row(&report.name, "To be reported".into(), stage)
    });
    let rows: Vec<AnyView> = held.chain(ended).collect();
    match rows.is_empty() {
        true => hint("None. While it works, the page holds one unit that runs and the next."),
        false => view! { <ul class="file-list units">{rows}</ul> }.into_any(),
    }
}

fn stage(state: &State, task: &Task, is_started: bool) -> &'static str {
    match (&task.stage, state.missing_input(task), is_started) {
        (Stage::Computed(_), ..) => "To be uploaded",
        (_, Some(_), true) => "Downloading",
        (_, Some(_), false) => "Needs its data",
        (Stage::Started, _, true) => "Running",
        (Stage::Started, _, false) => "Begun",
        (Stage::Waiting, ..) => "Ready",
    }
}

fn row(name: &str, detail: String, stage: &'static str) -> AnyView {
    view! {
        <li>
            <div><span class="name">{name.to_owned()}</span><span class="hint">{detail}</span></div>
            <span class="badge">{stage}</span>
        </li>
    }
    .into_any()
}

fn news(state: &State) -> AnyView {
    let failure = state.last_failure.iter().map(|text| note("warning", text));
    let messages =
        (state.messages.iter()).map(|text| note("", format!("The project says: {text}")));
    failure.chain(messages).collect::<Vec<_>>().into_any()
}

/// What has gone wrong, and when the next try is.
fn waits(session: Session) -> AnyView {
    let (state, now) = (session.state.read(), session.clock.get());
    let pace = &state.pace;
    let left = |until: f64| match (until - now).floor() {
        ..1.0 => "now".into(),
        seconds @ ..60.0 => format!("in {seconds} s"),
        seconds => format!("in {}", duration(seconds)),
    };
    let troubles = [
        (
            "The scheduler cannot be used",
            &pace.contact,
            pace.next_contact(),
        ),
        ("A download failed", &pace.download, pace.download.until),
        ("An upload failed", &pace.upload, pace.upload.until),
    ];
    let mut lines = Vec::new();
    for (what, backoff, until) in troubles {
        if let Some(cause) = &backoff.cause {
            let next = left(until);
            lines.push(note(
                "warning",
                format!("{what}: {cause}. Nothing is lost. Next try {next}."),
            ));
        }
    }
    let is_idle = session.cruncher.runner.is_busy() && state.tasks.iter().all(Task::is_computed);
    let next = match pace.due == Some(0.0) || !state.reports.is_empty() {
        true => Some(pace.next_contact()),
        false => is_idle.then(|| pace.next_contact().max(pace.work.until)),
    };
    if let Some(next) = next.filter(|_| pace.contact.cause.is_none()) {
        lines.push(hint(format!(
            "Next contact with the project {}.",
            left(next)
        )));
    }
    lines.into_any()
}

fn actions(session: Session, is_leaving: RwSignal<bool>, on_left: Callback<()>) -> AnyView {
    let is_asked = RwSignal::new(false);
    let is_started = Signal::derive(move || session.cruncher.runner.is_busy());
    let leave = move || {
        is_leaving.set(true);
        spawn(async move {
            session.leave().await;
            on_left.run(());
        });
    };
    let question = live(move || {
        if !is_asked.get() || is_started.get() {
            return nothing();
        }
        let text = "Leaving gives back the units in hand, finished or not, and deletes the key and the data \
            from this browser. Your account and its credit stay.";
        view! {
            {note("warning", text)}
            <Button label="Leave and delete" class="danger" disabled=is_leaving on_press=leave/>
        }
        .into_any()
    });
    let label =
        Signal::derive(move || String::from(if is_asked.get() { "Stay" } else { "Leave…" }));
    view! {
        <div class="row">
            <Button label="Contact now" disabled=is_leaving on_press=move || session.change(|state| state.pace.hurry())/>
            <Button
                label
                disabled=Signal::derive(move || is_started.get() || is_leaving.get())
                on_press=move || is_asked.set(!is_asked.get_untracked())
            />
        </div>
        {question}
    }
    .into_any()
}
