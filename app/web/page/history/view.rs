//! The view "Runs": the search at hand, live or finished, above the stored ones.

use leptos::prelude::*;

use super::History;
use super::list::past_runs;
use super::shelf::Fault;
use crate::live::LiveView;
use crate::picking::{Picked, picker};
use crate::quantities::bytes;
use crate::results::ResultsView;
use crate::run::{Phase, failure_notes, result_facts, status};
use crate::widgets::{Button, group, heading, hint, live, note, nothing, react, reveal};

const MAX_NAMED_FILES: usize = 8;

/// `to_form` takes a run's command line.
#[component]
pub fn RunsView(history: History, to_form: Callback<Vec<String>>) -> impl IntoView {
    let panel = NodeRef::<leptos::html::Section>::new();
    let phase = Memo::new(move |_| history.runner.phase.get());
    // The pressed button goes away with its phase, and the keyboard must not lose its place.
    react(move || {
        phase.track();
        if let Some(panel) = panel.get_untracked() {
            reveal(panel);
        }
    });
    let title = Signal::derive(move || {
        let current = history.current.read();
        current
            .as_ref()
            .map_or_else(String::new, |record| record.title.clone())
    });
    let content = live(move || match phase.get() {
        Phase::Idle => live(move || ask_for_files(history)),
        Phase::Working => working(history),
        Phase::Finished => untrack(|| finished(history)),
        Phase::Failed | Phase::Cancelled => stopped(history),
    });
    let is_empty = Signal::derive(move || history.current.read().is_none());
    view! {
        {live(move || history.fault.get().map_or_else(nothing, storage_fault))}
        <section class="card stack" aria-label="Search status" tabindex="-1" hidden=is_empty node_ref=panel>
            <p class="eyebrow">{title}</p>
            {content}
        </section>
        {past_runs(history, to_form)}
    }
}

fn storage_fault(fault: Fault) -> AnyView {
    let (cause, mend) = match fault {
        Fault::Full => ("is full", "Delete past runs or free some disk space"),
        Fault::Unavailable => ("cannot be used", "Allow this site to store data"),
    };
    let text = format!(
        "The browser’s storage {cause}, so this run is not being saved. It goes on, but a reload would lose it. \
         {mend}, and download the results when they come."
    );
    note("error", text)
}

fn working(history: History) -> AnyView {
    let runner = history.runner;
    let safety = Signal::derive(move || {
        String::from(match (history.fault.get(), history.files_are_kept.get()) {
            (Some(_), _) => "",
            (None, true) => {
                "Checkpoints are saved as it goes. It can run in a background tab, and resume after a reload."
            }
            (None, false) => {
                "Checkpoints are saved as it goes. The files do not fit into the browser’s storage, so after a reload \
                 the page will ask for them again."
            }
        })
    });
    let plots = view! { <LiveView snapshot=runner.snapshot/> };
    vec![status(runner, true), hint(safety), plots.into_any()].into_any()
}

fn finished(history: History) -> AnyView {
    let Some(results) = history.results.get() else {
        return nothing();
    };
    let files = match history.missing.read().is_empty() {
        true => nothing(),
        false => note(
            "",
            "The data of this run were not kept. To look into a candidate, drop them under Your search and open the run again.",
        ),
    };
    let job = (history.missing.read().is_empty()).then(|| history.job.get());
    let (figures, snapshot) = (result_facts(&results), history.runner.snapshot.get());
    let details = view! { <ResultsView job results snapshot/> };
    vec![
        heading("Search finished"),
        figures,
        files,
        details.into_any(),
    ]
    .into_any()
}

fn stopped(history: History) -> AnyView {
    let has_checkpoint = history.runner.checkpoint.read_value().is_some();
    let (title, reason) = match history.runner.failure.get_untracked() {
        Some(failure) => ("The search could not go on", failure_notes(&failure)),
        None if has_checkpoint => (
            "Cancelled",
            hint("Its last checkpoint is kept until you delete the run."),
        ),
        None => (
            "Cancelled",
            hint("It had not reached its first checkpoint."),
        ),
    };
    let resume = move || {
        if let Some(record) = history.current.get_untracked() {
            history.resume(record, Vec::new());
        }
    };
    let actions = view! {
        <div class="row">
            <Button label=if has_checkpoint { "Resume from the checkpoint" } else { "Try again" } on_press=resume/>
            <a class="button" href="#search">"Back to the form"</a>
        </div>
    };
    vec![heading(title), reason, actions.into_any()].into_any()
}

fn ask_for_files(history: History) -> AnyView {
    let missing = history.missing.read();
    let named = missing.iter().take(MAX_NAMED_FILES);
    let mut names: Vec<String> = named
        .map(|input| format!("{} ({})", input.name, bytes(input.size as u64)))
        .collect();
    if missing.len() > names.len() {
        names.push(format!("{} more", missing.len() - names.len()));
    }
    let give = Callback::new(move |picked: Picked| {
        if let Some(record) = history.current.get_untracked() {
            history.resume(
                record,
                picked
                    .into_iter()
                    .map(|(name, file)| (name, file.into()))
                    .collect(),
            );
        }
    });
    let pickers = vec![
        picker("Choose the files again", false, give),
        picker("Choose their folder", true, give),
    ];
    vec![
        heading("This run needs its files again"),
        hint("Its checkpoint was kept, but the browser’s storage had no room for these:"),
        note("", names.join(", ")),
        group("row", pickers),
    ]
    .into_any()
}
