//! A toplist as distinct candidates.

use std::sync::Arc;

use chirpless::internal::study::cluster::{Cluster, Doubt};
use leptos::prelude::*;

use super::downloads::{button, file_name};
use super::rows::{Column, Rows};
use super::{Toplist, detail, table};
use crate::page::jobs::{JobView, run};
use crate::page::plot::save_text;
use crate::protocol::{Clustered, Command, Job, NamedBlob};
use crate::shared::file_picker::picked_files;
use crate::shared::widgets::{group, live, prose, warnings};

const ABOUT: &str = "Each row is the best template of a [cluster]. Marks show the evidence against it: a known [line], \
    one [detector] or one [segment] alone, or no more than [noise] gives.";

pub fn view(toplist: &Toplist, command: &Command) -> AnyView {
    let lists = RwSignal::new(Vec::<NamedBlob>::new());
    let (toplist, command) = (toplist.clone(), command.clone());
    let outcome = live(move || {
        let (toplist, mut command, view) = (toplist.clone(), command.clone(), JobView::new());
        command.files.extend(lists.get());
        let job = Job::Cluster {
            toplist: toplist.run.results.files[&toplist.name].clone(),
            lines: lists.get().into_iter().map(|file| file.name).collect(),
            false_alarm: None,
        };
        let work = run(job, command, Some(view.fraction));
        view.start(work, move |clustered| list(&toplist, clustered));
        view.view("Clustering…")
    });
    let pick = move |event| lists.set(picked_files(&event_target(&event)));
    view! {
        <div class="cluster-help">
            {prose(ABOUT)}
            <label class="line-lists">"Lists of known lines "<input type="file" multiple on:change=pick/></label>
        </div>
        {outcome}
    }
    .into_any()
}

fn list(toplist: &Toplist, Clustered { clustering, csv }: Clustered) -> AnyView {
    let rows = Arc::new(best_rows(&toplist.rows, &clustering.clusters));
    let name = format!("{}-clusters.csv", file_name(&toplist.name));
    let download = button(name, move |name| save_text(name, &csv));
    let parts = vec![
        warnings(&clustering.warnings),
        table::view(&rows, toplist.selected),
        detail::view(toplist, clustering.clusters),
        group("downloads", vec![download]),
    ];
    parts.into_any()
}

/// The best row of each cluster, with its size and its marks. The marks are the bits of a number, so that they sort.
fn best_rows(rows: &Rows, clusters: &[Cluster]) -> Rows {
    let row = |cluster: &Cluster| {
        let marks: u8 = cluster.marks.iter().map(|mark| bit(*mark)).sum();
        let added = [cluster.members as f64, marks.into()];
        [&rows.values[cluster.rank - 1][..], &added].concat()
    };
    let width = rows.values[0].len();
    let mut marks = Column::new("marks", width + 1);
    marks.text = |bits| {
        let marks = (Doubt::ALL.into_iter()).filter(|mark| bits as u8 & bit(*mark) != 0);
        match Vec::from_iter(marks.map(Doubt::label)) {
            labels if labels.is_empty() => "none".into(),
            labels => labels.join(", "),
        }
    };
    let mut columns = rows.columns.clone();
    columns.splice(3..3, [marks, Column::new("members", width)]);
    Rows {
        statistic: rows.statistic,
        columns,
        values: clusters.iter().map(row).collect(),
        provenance: rows.provenance.clone(),
    }
}

fn bit(mark: Doubt) -> u8 {
    8 >> mark as u8
}
