//! The details of the selected candidate.

use chirpless::Orbit;
use chirpless::internal::plot::number;
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;

use super::analysis::Analysis;
use super::rows::{Column, Rows};
use super::step::{Inputs, Step};
use super::step_view::{Form, card, step_view};
use crate::page::jobs::{JobView, run};
use crate::protocol::{Job, NamedBlob, StepKind, StepRequest, Template};
use crate::shared::device::Devices;
use crate::shared::widgets::{facts, group, hint, live, maybe};

/// A held key passes over many candidates, and none of those should start a worker.
const DEBOUNCE_MS: u32 = 150;

static FOLLOW_ONE: Form = Form {
    title: "Follow-up of this candidate",
    about: "A [follow-up] shows whether it stays in phase through all the data, as a pulsar would.",
    action: "Follow up",
    outdated: "",
    fields: &[],
};

/// `followed` are the rows that the follow-up of the best candidates has judged.
pub fn view(analysis: Analysis, followed: Signal<Option<std::sync::Arc<Rows>>>) -> AnyView {
    let selected = Memo::new(move |_| analysis.selected.get());
    // A candidate's follow-up goes on while others are looked at.
    let (owner, started) = (Owner::new(), StoredValue::new(Vec::<Step>::new()));
    maybe(move || {
        let index = selected.get()?;
        let (rank, template) = (index + 1, analysis.rows.read_value().template(index));
        let kind = StepKind::FollowOne(rank, template);
        let known = started
            .read_value()
            .iter()
            .find(|it| it.kind == kind)
            .copied();
        let alone = known.unwrap_or_else(|| {
            let inputs = move || Inputs {
                basis: String::new(),
                ..analysis.inputs(Vec::new())
            };
            let folder = analysis.folder(&format!("follow-up-{rank}"));
            let step = owner.with(|| Step::new(kind, &[], Signal::derive(inputs), folder));
            started.write_value().push(step);
            step
        });
        let title = format!("Candidate {rank}");
        let title = view! { <h3 aria-live="polite">{title}</h3> };
        let is_judged = Memo::new(move |_| followed.get().is_some_and(|rows| rows.has(index)));
        let outputs = Memo::new(move |_| {
            [analysis.cluster, analysis.follow_up, alone]
                .map(Step::files)
                .concat()
        });
        let parts = vec![
            title.into_any(),
            parameters(template),
            maybe(move || (!is_judged.get()).then(|| card(alone, &FOLLOW_ONE, ().into_any()))),
            live(move || evidence(analysis, StepKind::Candidate(rank, template), outputs.get())),
        ];
        Some(group("detail", parts))
    })
}

fn parameters(it: Template) -> AnyView {
    let [alpha, hours, delta] =
        [it.alpha, it.alpha.to_degrees() / 15.0, it.delta].map(|it| number(it, 1e-3));
    let degrees = number(it.delta.to_degrees(), 1e-2);
    let f1dot = number(it.f1dot, it.f1dot * 1e-3);
    let mut named = vec![
        ("Frequency", format!("{} Hz", number(it.frequency, 1e-7))),
        ("Spin-down", format!("{f1dot} Hz/s")),
        (
            "Right ascension",
            format!("{alpha}\u{a0}rad, {hours}\u{a0}h"),
        ),
        ("Declination", format!("{delta}\u{a0}rad, {degrees}°")),
    ];
    let columns = Orbit::NAMES.map(|heading| Column::new(heading, 0));
    let values = it.orbit.into_iter().flat_map(|own| own.values());
    named.extend(
        (columns.iter().zip(values)).map(|(column, value)| (&*column.label, (column.text)(value))),
    );
    facts(named)
}

/// The candidate's marks, its verdict, and the plots that a report has for it.
fn evidence(analysis: Analysis, kind: StepKind, outputs: Vec<NamedBlob>) -> AnyView {
    let mut inputs = analysis.inputs(outputs);
    if inputs.obstacle.is_some() {
        return hint("Its plots need the search’s data.");
    }
    Devices::shared().apply(&mut inputs.command.args);
    let job = Job::Step(StepRequest {
        kind,
        flags: Vec::new(),
        input: inputs.input,
        lines: inputs.lines,
        resume: None,
    });
    let work = async move {
        TimeoutFuture::new(DEBOUNCE_MS).await;
        run(job, inputs.command, None).await
    };
    (JobView::new().start(work, step_view)).view("Computing its plots…")
}
