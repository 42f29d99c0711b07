//! The view "Runs": the current search, running or finished, above the stored ones.

use leptos::prelude::*;

use super::list::past_runs;
use super::record::Status;
use super::{History, path, steps};
use crate::page::charts::live_plots;
use crate::page::results::Run;
use crate::page::widgets::{result_facts, reveal};
use crate::shared::file_picker::{Pick, picker};
use crate::shared::quantities::bytes;
use crate::shared::runner::Phase;
use crate::shared::runner::panel::{failure_notes, status};
use crate::shared::storage::StorageError;
use crate::shared::widgets::{
    Button, effect, group, heading, hint, live, maybe, note, phrase, warnings,
};

const MAX_NAMED_FILES: usize = 8;
const SAVED: &str =
    "Checkpoints are saved as it runs. It can run in a background tab, and resume after a reload.";
const SAVED_WITHOUT_FILES: &str = "Checkpoints are saved as it runs. The files do not fit into the browser’s storage, \
    so after a reload the page will ask for them again.";
const NO_SFTS: &str = "To examine these candidates, add the search’s SFTs and other inputs under Your search, and open the file again.";

pub fn view(history: History) -> AnyView {
    let panel = NodeRef::<leptos::html::Section>::new();
    let phase = Memo::new(move |_| history.runner.phase.get());
    // The pressed button is removed with its phase, so the focus needs a new place.
    effect(move || {
        phase.track();
        reveal(panel.get_untracked());
    });
    let title = Signal::derive(move || history.current.get().map_or(String::new(), |it| it.title));
    let content = maybe(move || match phase.get() {
        Phase::Idle => Some(
            vec![
                heading("This run needs its files again"),
                ask_for_files(history),
            ]
            .into_any(),
        ),
        Phase::Working => Some(working(history)),
        Phase::Finished => untrack(|| finished(history)),
        Phase::Failed | Phase::Cancelled => Some(stopped(history)),
    });
    let is_empty = Signal::derive(move || history.current.read().is_none());
    let is_finished = Signal::derive(move || phase.get() == Phase::Finished);
    path::follow(
        path::SEARCHING,
        Signal::derive(move || history.runner.is_busy()),
        is_finished,
    );
    view! {
        {path::view()}
        {maybe(move || history.storage_error.get().map(storage_error))}
        <section id="run" class="card stack" aria-label="Search status" tabindex="-1" hidden=is_empty node_ref=panel>
            <p class="eyebrow">{title}</p>
            {content}
        </section>
        {past_runs(history)}
    }
    .into_any()
}

fn storage_error(error: StorageError) -> AnyView {
    let (cause, remedy) = match error {
        StorageError::Full => ("is full", "Delete past runs or free some disk space"),
        StorageError::Unavailable => ("cannot be used", "Allow this site to store data"),
    };
    let text = format!(
        "The browser’s storage {cause}, so this run is not being saved. It continues, but a reload would lose it. \
         {remedy}, and download the results when they are ready."
    );
    note("error", &text)
}

fn working(history: History) -> AnyView {
    let saving = phrase(move || match history.storage_error.get() {
        Some(_) => "",
        None if history.files_are_stored.get() => SAVED,
        None => SAVED_WITHOUT_FILES,
    });
    let plots = live_plots(history.runner.snapshot, None);
    vec![status(history.runner, "Cancel", true), hint(saving), plots].into_any()
}

fn finished(history: History) -> Option<AnyView> {
    let (record, mut command) = (history.current.get()?, history.command.get());
    let result = record.is_opened.then(|| command.files.remove(0));
    let (is_whole, has_data) = (history.missing.read().is_empty(), !command.files.is_empty());
    let lines = command
        .files
        .iter()
        .filter(|it| record.lines.contains(&it.name));
    let lines = RwSignal::new(lines.cloned().collect());
    let mut run = Run {
        lines,
        folder: Some(steps::folder(&record.id)),
        layout: Some(steps::layout),
        ..Run::new((is_whole && has_data).then_some(command))
    };
    let mut parts = if let Some(result) = result {
        run.toplists.push((String::new(), result));
        vec![heading("Result file"), warnings(&record.warnings)]
    } else {
        let results = history.results.read();
        run = run.with_results(
            results.as_ref()?,
            history.runner.snapshot.read().as_ref(),
            None,
        );
        vec![heading("Search finished"), result_facts(results.as_ref()?)]
    };
    match (is_whole, has_data) {
        (false, _) => parts.push(ask_for_files(history)),
        (_, false) => parts.push(note("", NO_SFTS)),
        _ => {}
    }
    parts.push(run.view());
    Some(parts.into_any())
}

/// What there is of the current run's checkpoint.
fn checkpoint_remark(history: History) -> Signal<String> {
    let has_checkpoint = history.runner.checkpoint.read_value().is_some();
    phrase(
        move || match (has_checkpoint, history.checkpoint_is_stored.get()) {
            (false, _) => "It has no checkpoint, so it starts from the beginning.",
            (_, true) => "Its last checkpoint is kept until you delete the run.",
            (_, false) => {
                "Its last checkpoint is not in the browser’s storage. It is lost if you leave this page or open another run."
            }
        },
    )
}

fn stopped(history: History) -> AnyView {
    let label = match *history.runner.checkpoint.read_value() {
        Some(_) => "Resume from the checkpoint",
        None => "Try again",
    };
    let (title, reason) = match history.runner.failure.get_untracked() {
        Some(failure) => ("The search failed", failure_notes(&failure)),
        None => ("Cancelled", hint(checkpoint_remark(history))),
    };
    let actions = view! {
        <div class="row">
            <Button label on_press=move || history.resume_current(Vec::new())/>
            <a class="button" href="#search">"Back to the form"</a>
        </div>
    };
    vec![heading(title), reason, actions.into_any()].into_any()
}

fn ask_for_files(history: History) -> AnyView {
    let names = live(move || {
        let missing = history.missing.read();
        let named = missing.iter().take(MAX_NAMED_FILES);
        let mut names =
            Vec::from_iter(named.map(|it| format!("{} ({})", it.name, bytes(it.size as u64))));
        if missing.len() > names.len() {
            names.push(format!("{} more", missing.len() - names.len()));
        }
        note("", &names.join(", "))
    });
    let resume = Callback::new(move |picked| history.resume_current(picked));
    let pickers = vec![
        picker("Choose the files again", Pick::Files, resume),
        picker("Choose their folder", Pick::Folder, resume),
    ];
    let mut parts = vec![
        hint("The browser’s storage had no room for these files of the run:"),
        names,
        group("row", pickers),
    ];
    let is_finished = history
        .current
        .read_untracked()
        .as_ref()
        .is_some_and(|it| it.status == Status::Finished);
    parts.extend((!is_finished).then(|| hint(checkpoint_remark(history))));
    parts.into_any()
}
