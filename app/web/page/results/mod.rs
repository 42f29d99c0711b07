//! A finished search: its plots, toplists, candidates, later steps and downloads.

mod analysis;
mod detail;
mod downloads;
mod filter;
mod order;
mod rows;
pub mod step;
pub mod step_view;
mod table;

use std::sync::Arc;

use chirpless::internal::report::charts::{Findings, statistic_label};
use leptos::prelude::*;
use serde_wasm_bindgen::from_value;

use super::charts::{findings, findings_plots};
use super::jobs::JobView;
use crate::protocol::js::to_js;
use crate::protocol::{Command, NamedBlob, Results, Snapshot, Template};
use crate::shared::task::Task;
use crate::shared::widgets::{effect, group, hint, live, optional};
pub use analysis::Analysis;
use rows::Rows;
use step::{Folder, Step};

/// More points would hide each other, and slow the page.
const MAX_PLOTTED: usize = 30_000;
/// In a run's folder: its line lists, once they have been changed there.
pub const LINES_KEY: &str = "lines";

/// What the views of one search share.
pub struct Run {
    /// Without it a candidate cannot be examined.
    pub command: Option<Command>,
    /// Each file after the name of its statistic.
    pub toplists: Vec<(String, NamedBlob)>,
    pub other_files: Vec<NamedBlob>,
    /// What its last snapshot adds to the result files.
    pub overview: Findings,
    /// The lists of known lines.
    pub lines: RwSignal<Vec<NamedBlob>>,
    /// Where its steps are stored, if they are.
    pub folder: Option<Folder>,
    /// Puts the steps around a toplist's candidates.
    pub layout: Option<fn(Analysis, AnyView) -> AnyView>,
}

impl Run {
    /// With no result files.
    pub fn new(command: Option<Command>) -> Self {
        Self {
            command,
            toplists: Vec::new(),
            other_files: Vec::new(),
            overview: Findings::default(),
            lines: RwSignal::default(),
            folder: None,
            layout: None,
        }
    }

    /// `snapshot` is the search's last one.
    pub fn with_results(
        mut self,
        results: &Results,
        snapshot: Option<&Snapshot>,
        injection: Option<Template>,
    ) -> Self {
        for (name, text) in &results.files {
            let (name, blob) = (name.clone(), gloo::file::Blob::new(&**text).into());
            let rest = text
                .ends_with("%DONE\n")
                .then(|| text.split_once("candidates selected by "));
            match rest.flatten().and_then(|(_, rest)| rest.split(' ').next()) {
                Some(statistic) => self
                    .toplists
                    .push((statistic.into(), NamedBlob { name, blob })),
                None => self.other_files.push(NamedBlob { name, blob }),
            }
        }
        self.overview = Findings {
            segments: results.segments,
            templates: results.templates,
            ..findings(snapshot, injection)
        };
        self
    }

    fn set_lines(&self, files: Vec<NamedBlob>) {
        if let Some(folder) = &self.folder {
            folder.put(LINES_KEY, to_js(&files));
        }
        self.lines.set(files);
    }

    pub fn view(self) -> AnyView {
        let (run, open) = (Arc::new(self), RwSignal::new(0));
        let labels = Vec::from_iter(run.toplists.iter().map(|it| statistic_label(&it.0)));
        let tabs = optional((labels.len() > 1).then(|| switch("Ranked by", labels, open)));
        let downloads = downloads::view(&run);
        let toplist = live(move || {
            let Some((_, file)) = run.toplists.get(open.get()).cloned() else {
                return hint("The search kept no candidates.");
            };
            let run = Arc::clone(&run);
            let read = async move {
                if let Some(folder) = &run.folder
                    && let Ok(lines) = from_value(folder.read(LINES_KEY).await)
                {
                    run.lines.set(lines);
                }
                Ok((Rows::read(file.clone()).await?, run, file))
            };
            let draw = |(rows, run, file)| toplist(Analysis::new(run, file, rows));
            JobView::new()
                .start(read, draw)
                .view("Reading the candidates…")
        });
        group("results", vec![tabs, toplist, downloads])
    }
}

/// The results of a search that is not stored.
pub fn view(
    results: Results,
    command: Option<Command>,
    snapshot: Option<Snapshot>,
    injection: Option<Template>,
) -> AnyView {
    (Run::new(command).with_results(&results, snapshot.as_ref(), injection)).view()
}

/// Buttons of which one is pressed.
fn switch(title: &'static str, labels: Vec<String>, open: RwSignal<usize>) -> AnyView {
    let button = |(at, label): (usize, String)| {
        let is_open = Signal::derive(move || (open.get() == at).to_string());
        let press = move |_| {
            if open.get_untracked() != at {
                open.set(at);
            }
        };
        view! { <button type="button" aria-pressed=is_open on:click=press>{label}</button> }
            .into_any()
    };
    let buttons = Vec::from_iter(labels.into_iter().enumerate().map(button));
    view! { <div class="switch" role="group" aria-label=title><span>{title}</span>{buttons}</div> }
        .into_any()
}

fn toplist(analysis: Analysis) -> AnyView {
    let (run, count) = (analysis.run.get_value(), analysis.rows.read_value().len());
    if count == 0 {
        return hint("The search kept no candidates.");
    }
    let limit = (count > MAX_PLOTTED)
        .then(|| hint(format!("The plots show the best {MAX_PLOTTED} candidates.")));
    let (plots, candidates) = (plots(analysis), candidates(analysis));
    let rest = match run.layout {
        Some(layout) => layout(analysis, candidates),
        None => candidates,
    };
    vec![plots, optional(limit), rest].into_any()
}

fn plots(analysis: Analysis) -> AnyView {
    let (rows, run) = (analysis.rows.get_value(), analysis.run.get_value());
    let mut findings = Findings {
        statistic: rows.statistic().to_owned(),
        best: (0..rows.len().min(MAX_PLOTTED))
            .map(rows.places())
            .collect(),
        ..run.overview.clone()
    };
    // The snapshot's sky map is of the first toplist's statistic.
    if statistic_label(rows.statistic()) != statistic_label(&run.overview.statistic) {
        findings.sky.clear();
    }
    let findings = Memo::new(move |_| Findings {
        chosen: analysis.selected.get().map(rows.places()),
        ..findings.clone()
    });
    findings_plots(findings, Some(analysis.selected))
}

/// The table of all the rows, of the clusters or of the verdicts, and the selected candidate.
fn candidates(analysis: Analysis) -> AnyView {
    let (showing, has_steps) = (RwSignal::new(0), analysis.run.read_value().layout.is_some());
    let steps = [analysis.cluster, analysis.follow_up];
    let tables = steps.map(|step| rows_of(analysis, step));
    for (at, step) in (1..).zip(steps) {
        // A step that has just been taken shows what it has found.
        effect(move || {
            if step.is_running.get() {
                showing.set(at);
            }
        });
    }
    effect(move || {
        let step = analysis.cluster;
        if showing.get() == 1 && untrack(|| step.result().is_none() && !step.is_running.get()) {
            step.start();
        }
    });
    let shown = Memo::new(move |_| showing.get());
    let list = live(move || {
        let rows = match shown.get() {
            0 => Some(analysis.rows.get_value()),
            at => tables[at - 1].get(),
        };
        let missing = [
            "There are no clusters yet.",
            "No candidates have been followed up yet.",
        ];
        rows.map_or_else(
            || hint(missing[shown.get() - 1]),
            |rows| table::view(&rows, analysis.selected),
        )
    });
    let clustering =
        live(move || optional((shown.get() == 1 && !has_steps).then(|| analysis.cluster_card())));
    let labels = ["All", "Clusters", "Followed up"][..2 + usize::from(has_steps)].iter();
    let choice = switch("Show", labels.map(|it| (*it).to_owned()).collect(), showing);
    view! {
        <div class="candidates-head"><h3>"Candidates"</h3>{choice}</div>
        {clustering}
        {list}
        {detail::view(analysis, tables[1].into())}
    }
    .into_any()
}

/// The rows of a step's result, once they have been read.
fn rows_of(analysis: Analysis, step: Step) -> RwSignal<Option<Arc<Rows>>> {
    let (rows, task) = (RwSignal::new(None), Task::default());
    effect(move || {
        rows.set(None);
        let Some(table) = step.result().and_then(|it| it.table.clone()) else {
            return task.stop();
        };
        task.start(async move {
            match analysis.rows.get_value().select(&table).await {
                Ok(selection) => rows.set(Some(Arc::new(selection))),
                Err(failure) => step.failure.set(Some(failure)),
            }
        });
    });
    rows
}
