//! The list of stored runs, and the banner for an interrupted one.

use js_sys::Date;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::History;
use super::record::{Record, Status};
use crate::widgets::{Button, card, group, hint, live, nothing};

/// `to_form` takes a run's command line.
pub fn past_runs(history: History, to_form: Callback<Vec<String>>) -> AnyView {
    // A row is drawn again only when its own record changes, so that the keyboard keeps its place.
    let ids = Memo::new(move |_| {
        let records = history.records.read();
        let is_shown_above =
            |record: &&Record| history.runner.is_busy() && history.is_current(record);
        let past = records.iter().filter(|record| !is_shown_above(record));
        past.map(|record| record.id.clone()).collect::<Vec<_>>()
    });
    let list = live(move || {
        let row = |id: String| {
            let record = Memo::new(move |_| {
                let record = history
                    .records
                    .read()
                    .iter()
                    .find(|record| record.id == id)?
                    .clone();
                let is_elsewhere = is_elsewhere(history, &record);
                Some((record, is_elsewhere))
            });
            live(move || match record.get() {
                Some((record, is_elsewhere)) => row(history, record, is_elsewhere, to_form),
                None => nothing(),
            })
        };
        let rows: Vec<AnyView> = ids.get().into_iter().map(row).collect();
        match rows.is_empty() {
            true => view! {
                <p class="hint">"None yet. Each search that you start under "<a href="#search">"Your search"</a>
                " is kept here, with its checkpoint or its results."</p>
            }
            .into_any(),
            false => view! { <ul class="past">{rows}</ul> }.into_any(),
        }
    });
    card("Past runs", vec![list])
}

fn is_elsewhere(history: History, record: &Record) -> bool {
    record.status == Status::Unfinished && history.claimed.read().contains(&record.id)
}

fn percent(record: &Record) -> f64 {
    (100.0 * record.share).floor()
}

fn row(
    history: History,
    record: Record,
    is_elsewhere: bool,
    to_form: Callback<Vec<String>>,
) -> AnyView {
    let percent = percent(&record);
    let (tone, status) = match record.status {
        Status::Unfinished if is_elsewhere => ("", format!("Running in another tab, {percent}%")),
        Status::Unfinished => ("warning", format!("Interrupted at {percent}%")),
        Status::Cancelled => ("warning", format!("Cancelled at {percent}%")),
        Status::Failed => ("error", "Failed".into()),
        Status::Finished => ("success", "Finished".into()),
    };
    let date = Date::new(&record.started.into()).to_locale_string("default", &JsValue::UNDEFINED);
    let mut about = String::from(date);
    if !record.remark.is_empty() {
        about = format!("{about} · {}", record.remark);
    }
    view! {
        <li class="row apart">
            <div>
                <div class="row"><h3>{record.title.clone()}</h3><span class=format!("badge {tone}")>{status}</span></div>
                {hint(about)}
            </div>
            {if is_elsewhere { nothing() } else { actions(history, record, to_form) }}
        </li>
    }
    .into_any()
}

fn actions(history: History, record: Record, to_form: Callback<Vec<String>>) -> AnyView {
    let is_finished = record.status == Status::Finished;
    let record = StoredValue::new(record);
    let is_busy = Signal::derive(move || history.runner.is_busy());
    let take_up = move || match is_finished {
        true => history.open(record.get_value()),
        false => history.resume(record.get_value(), Vec::new()),
    };
    let is_asked = RwSignal::new(false);
    let delete = move || match is_asked.get_untracked() {
        true => history.delete(record.get_value()),
        false => is_asked.set(true),
    };
    let label = Signal::derive(move || {
        String::from(if is_asked.get() {
            "Delete for good"
        } else {
            "Delete"
        })
    });
    view! {
        <div class="row" on:focusout=move |_| is_asked.set(false)>
            <Button label=if is_finished { "Open" } else { "Resume" } disabled=is_busy on_press=take_up/>
            <Button label="Copy to the form" class="quiet" on_press=move || to_form.run(record.get_value().args)/>
            <Button label class="quiet danger" on_press=delete/>
        </div>
    }
    .into_any()
}

/// Offers to resume the latest run if its tab went away. Nothing is resumed unasked.
pub fn interruption(history: History) -> AnyView {
    let interrupted = Memo::new(move |_| {
        let latest = history.records.read().first()?.clone();
        let is_interrupted = latest.status == Status::Unfinished && !is_elsewhere(history, &latest);
        (is_interrupted && history.current.read().is_none()).then_some((latest, false))
    });
    live(move || {
        let Some((record, _)) = interrupted.get() else {
            return nothing();
        };
        let text = format!(
            "Your search of {} was interrupted at {}%.",
            record.title,
            percent(&record)
        );
        let resume = move || history.resume(record.clone(), Vec::new());
        let parts = vec![
            view! { <span>{text}</span> }.into_any(),
            view! { <Button label="Resume it" on_press=resume/> }.into_any(),
        ];
        group("banner note warning row apart", parts)
    })
}
