//! A finished search: its plots, toplists, candidates and downloads.

mod detail;
mod filter;
mod sheet;
mod table;
mod task;

use std::sync::Arc;

use chirpless::formats::statistic_name;
use chirpless::study::charts::{Findings, statistic_label};
use leptos::prelude::*;

use crate::client::Job;
use crate::live::{findings_of, findings_plots};
use crate::plot::save_text;
use crate::report::{Results, Snapshot, Template};
use sheet::Sheet;
use task::{Pending, button, shown};

/// What the views of one search share.
struct Run {
    /// Without it a candidate cannot be looked into.
    job: Option<Job>,
    results: Results,
    /// What its last snapshot adds to the result files.
    overview: Findings,
}

impl Run {
    fn toplists(&self) -> impl Iterator<Item = (&String, &String)> {
        (self.results.files.iter()).filter(|(_, text)| text.ends_with("%DONE\n"))
    }
}

#[component]
pub fn ResultsView(
    results: Results,
    #[prop(optional_no_strip, into)] job: Option<Job>,
    /// The search's last one.
    #[prop(optional_no_strip, into)]
    snapshot: Option<Snapshot>,
    #[prop(optional_no_strip, into)] injection: Option<Template>,
) -> impl IntoView {
    let overview = Findings {
        segments: results.segments,
        templates: results.templates,
        ..findings_of(snapshot.as_ref(), injection)
    };
    let run = Arc::new(Run {
        job,
        results,
        overview,
    });
    let names: Vec<String> = run.toplists().map(|(name, _)| name.clone()).collect();
    let open = RwSignal::new(names.first().cloned().unwrap_or_default());
    let tab = |name: &String| {
        let (label, name, opened) = (file_name(name).to_owned(), name.clone(), name.clone());
        let is_open = Signal::derive(move || (*open.read() == name).to_string());
        view! { <button type="button" aria-pressed=is_open on:click=move |_| open.set(opened.clone())>{label}</button> }
            .into_any()
    };
    let tabs = (names.len() > 1).then(|| {
        let tabs: Vec<AnyView> = names.iter().map(tab).collect();
        view! { <div class="toplists" role="group" aria-label="Toplist"><span>"Toplist"</span>{tabs}</div> }
    });
    let downloads = downloads(&run);
    let toplist = shown(move || {
        let (name, run) = (open.get(), Arc::clone(&run));
        let (reading, read) = (Arc::clone(&run), name.clone());
        let sheet = async move {
            Sheet::read(reading.results.files.get(&read).map_or("", |text| text)).await
        };
        Pending::start(sheet).view("Reading the candidates…", move |sheet| {
            toplist(&run, sheet)
        })
    });
    view! { <div class="results">{tabs}{toplist}{downloads}</div> }.into_any()
}

fn toplist(run: &Arc<Run>, sheet: &Arc<Sheet>) -> AnyView {
    if sheet.rows.is_empty() {
        return view! { <p>"The search kept no candidates."</p> }.into_any();
    }
    let chosen = RwSignal::new(None);
    let statistic = statistic_name(sheet.statistic);
    let mut findings = Findings {
        statistic: statistic.to_owned(),
        best: sheet.places(),
        ..run.overview.clone()
    };
    // The snapshot's sky holds the first toplist's statistic.
    if statistic_label(statistic) != statistic_label(&run.overview.statistic) {
        findings.sky.clear();
    }
    let findings = Memo::new(move |_| Findings {
        chosen: chosen
            .get()
            .and_then(|at: usize| findings.best.get(at).copied()),
        ..findings.clone()
    });
    let (shared, listed) = (Arc::clone(run), Arc::clone(sheet));
    let detail = shown(move || match chosen.get() {
        Some(at) => detail::detail(&shared, &listed, at),
        None => ().into_any(),
    });
    vec![
        findings_plots(findings, Some(chosen)),
        table::table(sheet, chosen),
        detail,
    ]
    .into_any()
}

fn downloads(run: &Arc<Run>) -> AnyView {
    let mut buttons = Vec::new();
    for name in run.results.files.keys() {
        let (run, name) = (Arc::clone(run), name.clone());
        let label = format!("Download {}", file_name(&name));
        buttons.push(button(label, move || {
            save_text(file_name(&name), &run.results.files[&name])
        }));
    }
    for (name, _) in run.toplists() {
        let (run, name) = (Arc::clone(run), name.clone());
        let csv_name = format!("{}.csv", file_name(&name));
        buttons.push(button(format!("Download {csv_name}"), move || {
            if let Ok(table) = chirpless::formats::ResultTable::parse(&run.results.files[&name]) {
                save_text(&csv_name, &table.to_csv());
            }
        }));
    }
    view! { <div class="downloads" role="group" aria-label="Downloads">{buttons}</div> }.into_any()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Values under their names.
pub fn figures(figures: Vec<(String, String)>) -> AnyView {
    let item = |(name, value): (String, String)| {
        view! { <div><dt>{name}</dt><dd>{value}</dd></div> }.into_any()
    };
    let items: Vec<AnyView> = figures.into_iter().map(item).collect();
    view! { <dl class="facts">{items}</dl> }.into_any()
}
