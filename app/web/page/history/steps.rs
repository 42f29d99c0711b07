//! The steps after one of the user's own searches, and their storage.

use futures_util::future::LocalBoxFuture;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::path;
use crate::page::results::Analysis;
use crate::page::results::step::{Folder, Inputs, Step, Storage, fingerprint};
use crate::page::results::step_view::{Form, card};
use crate::protocol::StepKind;
use crate::shared::storage::{self, Change};

static FOLLOW_UP: Form = Form {
    title: "Follow-up",
    about: "Searches around the best [candidates] with longer and longer [segments], up to one [coherent] search. \
        Each gets a verdict, and a source gets its parameters.",
    action: "Follow up the best",
    outdated: "This follow-up is of an earlier clustering, and is not used.",
    fields: &[
        ["top", "Number of candidates", "all, up to 200,000"],
        ["skyRadius", "Sky radius (rad)", "6 grid steps"],
        ["falseAlarm", "False-alarm probability", "0.01"],
    ],
};

static LIMITS: Form = Form {
    title: "Upper limits",
    about: "Adds simulated signals to the data, one at a time. In each band, the [upper limit] is the [strain] at which \
        90% or 95% of them are found.",
    action: "Set upper limits",
    outdated: "These limits were set with other known lines, and are not used.",
    fields: &[
        ["band", "Width of each band (Hz)", "from the search"],
        [
            "injections",
            "Signals in all",
            "200 per band, at least 1000",
        ],
        ["distance", "Distance for ellipticity (kpc)", "none"],
        ["sky", "Sky: region, points or all", "region"],
        ["threshold", "Detection threshold", "each band’s loudest"],
        ["templates", "Templates around each signal", "1000000"],
        ["h0", "Amplitudes to try", "around the limit"],
        ["seed", "Random seed", "1"],
    ],
};

static REPORT: Form = Form {
    title: "Report",
    about: "One HTML file with the set-up, the data, the candidates, their plots and the limits, for a colleague to review.",
    action: "Write the report",
    outdated: "The known lines, the follow-up or the limits have changed since this report was written.",
    fields: &[
        ["title", "Heading", "Search report"],
        ["top", "Candidates to list", "20"],
    ],
};

struct Browser;

impl Storage for Browser {
    fn read(&self, key: String) -> LocalBoxFuture<'static, JsValue> {
        Box::pin(async move { super::record::read(&[key]).await.remove(0) })
    }

    fn write(&self, changes: Vec<Change>) -> LocalBoxFuture<'static, bool> {
        Box::pin(async move { storage::write(changes).await.is_ok() })
    }
}

/// For the steps of the run with this id, or for a step before any run.
pub fn folder(name: &str) -> Folder {
    let prefix = format!("steps/{name}/");
    Folder {
        storage: &Browser,
        prefix,
    }
}

/// The candidates stand between the steps that judge them and those that sum up.
pub fn layout(analysis: Analysis, candidates: AnyView) -> AnyView {
    let Analysis {
        cluster, follow_up, ..
    } = analysis;
    let inputs = Signal::derive(move || analysis.inputs(follow_up.files()));
    let limits = Step::new(
        StepKind::Sensitivity,
        &[],
        inputs,
        analysis.folder("limits"),
    );
    let inputs = Signal::derive(move || {
        let shown = [follow_up.files(), limits.files()].concat();
        let inputs = analysis.inputs([cluster.files(), shown.clone()].concat());
        Inputs {
            basis: inputs.basis + &fingerprint(&shown),
            ..inputs
        }
    });
    let report = Step::new(StepKind::Report, &[], inputs, analysis.folder("report"));
    [cluster, follow_up, limits, report]
        .into_iter()
        .for_each(path::show_state);
    let plain = |step, form| card(step, form, ().into_any());
    vec![
        analysis.cluster_card(),
        plain(follow_up, &FOLLOW_UP),
        candidates,
        plain(limits, &LIMITS),
        plain(report, &REPORT),
    ]
    .into_any()
}
