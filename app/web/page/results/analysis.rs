//! The steps after a search, for one of its toplists. Each gets the results of the earlier ones that are up to date.

use std::sync::Arc;

use leptos::prelude::*;

use super::Run;
use super::rows::Rows;
use super::step::{Folder, Inputs, Step, fingerprint};
use super::step_view::{Form, card, focus_card};
use crate::page::plot::Selection;
use crate::protocol::{NamedBlob, StepKind};
use crate::shared::file_picker::{Pick, picker};
use crate::shared::widgets::{Button, group, hint, live};

const NO_DATA: &str = "This step needs the search’s data.";

static CLUSTER: Form = Form {
    title: "Clustering",
    about: "Keeps the best template of each [cluster], and marks the evidence against it: a known [line], \
        one [detector] or one [segment] alone, or no more than [noise] gives.",
    action: "Cluster",
    outdated: "These clusters were made with other known lines, and are not used.",
    fields: &[
        ["drop", "Marks not to follow up", "none"],
        ["falseAlarm", "False-alarm probability", "0.01"],
    ],
};

#[derive(Clone, Copy)]
pub struct Analysis {
    pub run: StoredValue<Arc<Run>>,
    file: StoredValue<NamedBlob>,
    pub rows: StoredValue<Arc<Rows>>,
    pub selected: Selection,
    pub cluster: Step,
    pub follow_up: Step,
}

impl Analysis {
    pub fn new(run: Arc<Run>, file: NamedBlob, rows: Rows) -> Self {
        let folder = |name| {
            run.folder
                .as_ref()
                .map(|it| it.child(&file.name).child(name))
        };
        let folders = ["cluster", "follow-up"].map(folder);
        let (run, file) = (StoredValue::new(run), StoredValue::new(file));
        let [for_cluster, for_follow_up] = folders;
        let cluster = Step::new(
            StepKind::Cluster,
            &[["drop", "line,detector,segment"]],
            Signal::derive(move || inputs(run, file, Vec::new())),
            for_cluster,
        );
        let candidates = Signal::derive(move || {
            let mut inputs = inputs(run, file, cluster.files());
            inputs.basis = fingerprint(&cluster.files());
            let missing = cluster
                .result()
                .is_none()
                .then_some("Cluster the candidates first.");
            inputs.obstacle = inputs.obstacle.or(missing);
            inputs
        });
        Self {
            run,
            file,
            rows: StoredValue::new(Arc::new(rows)),
            selected: RwSignal::new(None),
            cluster,
            follow_up: Step::new(
                StepKind::FollowUp,
                &[["top", "100"]],
                candidates,
                for_follow_up,
            ),
        }
    }

    /// The search's data, the toplist, the known lines and these `outputs` of earlier steps.
    pub fn inputs(self, outputs: Vec<NamedBlob>) -> Inputs {
        inputs(self.run, self.file, outputs)
    }

    /// Where the step of this name is stored.
    pub fn folder(self, name: &str) -> Option<Folder> {
        let folder = self.run.read_value().folder.clone()?;
        Some(folder.child(&self.file.read_value().name).child(name))
    }

    pub fn cluster_card(self) -> AnyView {
        let lines = self.run.read_value().lines;
        let change = move |files: Vec<NamedBlob>| {
            self.run.read_value().set_lines(files);
            if self.cluster.last.read_untracked().is_some()
                || self.cluster.is_running.get_untracked()
            {
                self.cluster.start();
            }
        };
        let add = Callback::new(move |new: Vec<NamedBlob>| {
            let mut all = lines.get_untracked();
            all.retain(|old| new.iter().all(|it| it.name != old.name));
            change([all, new].concat());
        });
        let names = live(move || match &lines.read()[..] {
            [] => hint("No known lines."),
            files => hint(format!(
                "Known lines: {}",
                Vec::from_iter(files.iter().map(|it| &*it.name)).join(", ")
            )),
        });
        let is_empty = Signal::derive(move || lines.read().is_empty());
        let remove = view! { <Button label="Remove the line lists" class="quiet" disabled=is_empty on_press=move || { focus_card(); change(Vec::new()) }/> };
        let row = vec![
            picker("Add line lists", Pick::Files, add),
            names,
            remove.into_any(),
        ];
        card(self.cluster, &CLUSTER, group("row line-lists", row))
    }
}

fn inputs(
    run: StoredValue<Arc<Run>>,
    file: StoredValue<NamedBlob>,
    outputs: Vec<NamedBlob>,
) -> Inputs {
    let (run, file) = (run.get_value(), file.get_value());
    let (mut command, lines) = (run.command.clone().unwrap_or_default(), run.lines.get());
    let (input, basis) = (file.name.clone(), fingerprint(&lines));
    let names = lines.iter().map(|it| it.name.clone()).collect();
    // A step finds earlier outputs by name, and must not take the user's copies of older ones for them.
    let is_output = |name: &str| {
        ["-follow-up.json", "-limits.json"]
            .iter()
            .any(|end| name.ends_with(end))
    };
    command.files.retain(|it| !is_output(&it.name));
    command.files.extend([vec![file], lines, outputs].concat());
    Inputs {
        command,
        input,
        lines: names,
        basis,
        obstacle: run.command.is_none().then_some(NO_DATA),
    }
}
