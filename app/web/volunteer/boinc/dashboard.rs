//! A joined project: consent, the running unit, the queue, and the credit.

use js_sys::Date;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::session::Session;
use super::state::{Ending, Stage, State, Task};
use super::{compute, costs, leave, login};
use crate::shared::quantities::{bytes, count, duration};
use crate::shared::widgets::{card, facts, group, hint, live, maybe, note, section};
use crate::volunteer::fetch;
use crate::volunteer::unit::{OTHER_VIEW_IS_BUSY, controls};

const CONSENT: &str = "After you press Start, this tab downloads the project's data, searches it on your GPU or \
    processor, and uploads the results. It continues until you press Stop or close the tab.";

/// `is_busy` is whether either view is computing. `linked` is a project's address from a link.
pub fn view(
    session: Session,
    is_busy: Signal<bool>,
    linked: Signal<String>,
    on_leave: Callback<()>,
) -> AnyView {
    let obstacle = Signal::derive(move || match session.is_leaving.get() {
        true => Some("You are leaving the project. Press Stay to work again."),
        false => is_busy.get().then_some(OTHER_VIEW_IS_BUSY),
    });
    let start = Callback::new(move |()| compute::start(session));
    let about = group("stack tight", vec![hint(CONSENT), costs::reminder()]);
    let work = vec![
        controls(session.runner, about, obstacle, start),
        session.store.warning(),
    ];
    let units = vec![
        live(move || units(&session.state.read(), session.runner.is_busy())),
        live(move || messages(&session.state.read())),
        live(move || waits(session)),
    ];
    let needs_login = Memo::new(move |_| session.state.read().needs_login());
    let steps = vec![
        maybe(move || needs_login.get().then(|| untrack(|| login::again(session)))),
        section("Work", work),
        card("Work units", units),
    ];
    let project = session.state.read_untracked().project.clone();
    let joined = project.address.clone();
    let other = maybe(move || {
        let address = fetch::folder(&linked.read()).ok()?;
        let text =
            format!("The link is to another project, {address}. To join it, first leave this one.");
        (address != joined).then(|| note("warning", &text))
    });
    view! {
        {other}
        <div class="workbench">
            {group("stack", steps)}
            <section class="card stack" aria-label="Account">
                <div class="stack tight"><h2>{project.name}</h2>{hint(project.address)}</div>
                {live(move || totals(&session.state.read()))}
                {hint("Credit is granted once the project has checked a result, which can take days.")}
                {leave::view(session, on_leave)}
            </section>
        </div>
    }
    .into_any()
}

fn totals(state: &State) -> AnyView {
    let [user, total, from_host] = match &state.credit {
        Some(it) => [
            it.user.clone(),
            format!("{:.2}", it.credit),
            format!("{:.2}", it.host_credit),
        ],
        None => ["–"; 3].map(String::from),
    };
    let stored = state.files.iter().map(|file| file.bytes).sum();
    facts(vec![
        ("Account", user),
        ("Units done", state.totals.units.to_string()),
        ("Templates searched", count(state.totals.templates)),
        ("Search time", duration(state.totals.seconds)),
        ("Your credit", total),
        ("From this browser", from_host),
        ("Data kept", bytes(stored)),
    ])
}

fn units(state: &State, is_started: bool) -> AnyView {
    let held = state.tasks.iter().map(|task| {
        let deadline = Date::new(&(1000.0 * task.work.deadline).into());
        let due = deadline.to_locale_string("default", &JsValue::UNDEFINED);
        let stage = stage(state, task, is_started);
        row(&task.name, format!("Due {due}"), stage)
    });
    let ended = state.reports.iter().map(|report| {
        let stage = match report.ending {
            Ending::Uploaded { .. } => "Uploaded",
            Ending::Failed { .. } => "Returned",
        };
        row(&report.name, "To be reported".into(), stage)
    });
    let rows: Vec<AnyView> = held.chain(ended).collect();
    match rows.is_empty() {
        true => hint("None. While it works, the page holds two: the running unit and the next."),
        false => view! { <ul class="file-list units">{rows}</ul> }.into_any(),
    }
}

fn stage(state: &State, task: &Task, is_started: bool) -> &'static str {
    match (&task.stage, state.missing_input(task), is_started) {
        (Stage::Computed(_), ..) => "To be uploaded",
        (_, Some(_), true) => "Downloading",
        (_, Some(_), false) => "Needs its data",
        (Stage::Started, _, true) => "Running",
        (Stage::Started, _, false) => "Started",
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

fn messages(state: &State) -> AnyView {
    let failure = state.last_failure.iter().map(|text| note("warning", text));
    // With a refused key, the scheduler's advice is to leave, which would lose the results.
    let messages = state.messages.iter().filter(|_| !state.is_key_refused());
    let messages = messages.map(|text| note("", &format!("The project says: {text}")));
    failure.chain(messages).collect::<Vec<_>>().into_any()
}

/// What has gone wrong, and when the next try is.
fn waits(session: Session) -> AnyView {
    let (state, now) = (session.state.read(), session.clock.get());
    let timers = &state.timers;
    let left = |until: f64| match (until - now).floor() {
        ..1.0 => "now".into(),
        seconds @ ..60.0 => format!("in {seconds} s"),
        seconds => format!("in {}", duration(seconds)),
    };
    let mut lines = Vec::new();
    let mut report = |what: &str, cause: &Option<String>, until: f64| {
        if let Some(cause) = cause {
            let text = format!("{what}: {cause}. Next try {}.", left(until));
            lines.push(note("warning", &text));
        }
    };
    let (contact, download) = (timers.next_contact(), &timers.download);
    if !state.needs_login() {
        let cause = &timers.contact.cause;
        report("The project cannot be contacted", cause, contact);
    }
    report("A download failed", &download.cause, download.until);
    let unsent = state.tasks.iter().filter(|task| task.is_computed());
    let mut uploads = Vec::from_iter(unsent.map(|task| &task.upload));
    uploads.sort_by(|a, b| a.cause.cmp(&b.cause).then(a.until.total_cmp(&b.until)));
    uploads.dedup_by_key(|upload| &upload.cause);
    for upload in uploads {
        report("An upload failed", &upload.cause, upload.until);
    }
    if !lines.is_empty() && state.undelivered() > 0 {
        lines.push(hint(
            "Finished results are kept until the project has them.",
        ));
    }
    let is_idle = session.runner.is_busy() && state.tasks.iter().all(Task::is_computed);
    let next = match timers.due == Some(0.0) || !state.reports.is_empty() {
        true => Some(contact),
        false => is_idle.then(|| contact.max(timers.work.until)),
    };
    if let Some(next) = next.filter(|_| timers.contact.cause.is_none() && !state.needs_login()) {
        let text = format!("Next contact with the project {}.", left(next));
        lines.push(hint(text));
    }
    lines.into_any()
}
