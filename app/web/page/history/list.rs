//! The list of stored runs, and the banner for an interrupted one.

use js_sys::Date;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::History;
use super::record::{Record, Status};
use crate::page::confirm::confirmed;
use crate::shared::widgets::{Button, card, hint, live, maybe, optional};

pub fn past_runs(history: History) -> AnyView {
    // A row is redrawn only when its own record changes, so that it keeps the focus.
    let ids = Memo::new(move |_| {
        let records = history.records.read();
        let is_past = |it: &&Record| !(history.runner.is_busy() && history.is_current(it));
        Vec::from_iter(records.iter().filter(is_past).map(|it| it.id.clone()))
    });
    let row = move |id: String| {
        let record = Memo::new(move |_| {
            let records = history.records.read();
            let record = records.iter().find(|record| record.id == id)?;
            Some((record.clone(), is_elsewhere(history, record)))
        });
        maybe(move || {
            (record.get()).map(|(record, is_elsewhere)| row(history, record, is_elsewhere))
        })
    };
    let list = live(move || {
        match Vec::from_iter(ids.get().into_iter().map(row)) {
        rows if rows.is_empty() => view! {
            <p class="hint">"None yet. Each search that you start under "<a href="#search">"Your search"</a>
            " is kept here, with its checkpoint or its results."</p>
        }
        .into_any(),
        rows => view! { <ul class="past">{rows}</ul> }.into_any(),
    }
    });
    card("Past runs", vec![list])
}

fn is_elsewhere(history: History, record: &Record) -> bool {
    record.status == Status::Unfinished && history.locked.read().contains(&record.id)
}

fn row(history: History, record: Record, is_elsewhere: bool) -> AnyView {
    let percent = (100.0 * record.share).floor();
    let (tone, status) = match record.status {
        Status::Unfinished if is_elsewhere => ("", format!("Running in another tab, {percent}%")),
        Status::Unfinished => ("warning", format!("Interrupted at {percent}%")),
        Status::Cancelled => ("warning", format!("Cancelled at {percent}%")),
        Status::Failed => ("error", "Failed".into()),
        Status::Finished => ("success", "Finished".into()),
    };
    let date = Date::new(&record.started.into()).to_locale_string("default", &JsValue::UNDEFINED);
    let about = match record.remark.as_str() {
        "" => date.into(),
        remark => format!("{date} · {remark}"),
    };
    view! {
        <li class="row apart">
            <div>
                <div class="row"><h3>{record.title.clone()}</h3><span class=format!("badge {tone}")>{status}</span></div>
                {hint(about)}
            </div>
            {optional((!is_elsewhere).then(|| actions(history, record.clone())))}
        </li>
    }
    .into_any()
}

fn actions(history: History, record: Record) -> AnyView {
    let is_finished = record.status == Status::Finished;
    let record = StoredValue::new(record);
    let is_busy = Signal::derive(move || history.runner.is_busy());
    let open = move || match is_finished {
        true => history.open(record.get_value(), Vec::new()),
        false => history.resume(record.get_value(), Vec::new()),
    };
    let copy = move || history.copy_to_form(record.get_value());
    let [delete, question] = confirmed(
        "Delete",
        "This deletes the run with its results and all its steps.",
        Callback::new(move |()| history.delete(record.get_value())),
    );
    view! {
        <div class="row">
            <Button label=if is_finished { "Open" } else { "Resume" } disabled=is_busy on_press=open/>
            <Button label="Copy to the form" class="quiet" on_press=copy/>
            {delete}
        </div>
        {question}
    }
    .into_any()
}

/// Offers to resume the latest run if its tab was closed. Nothing is resumed without asking.
pub fn interruption(history: History) -> AnyView {
    let interrupted = Memo::new(move |_| {
        let latest = history.records.read().first()?.clone();
        let is_interrupted = latest.status == Status::Unfinished && !is_elsewhere(history, &latest);
        (is_interrupted && history.current.read().is_none()).then_some(latest)
    });
    maybe(move || {
        let record = interrupted.get()?;
        let (title, percent) = (&record.title, (100.0 * record.share).floor());
        let text = format!("Your search of {title} was interrupted at {percent}%.");
        let resume = move || history.resume(record.clone(), Vec::new());
        let banner = view! {
            <div class="banner note warning row apart"><span>{text}</span><Button label="Resume it" on_press=resume/></div>
        };
        Some(banner.into_any())
    })
}
