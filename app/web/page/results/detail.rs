//! One candidate, looked into.

use std::sync::Arc;

use chirpless::plot::number;
use chirpless::study::{Trace, charts};
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;

use super::sheet::Sheet;
use super::task::{Pending, notice};
use super::{Run, figures};
use crate::client::{self, Job};
use crate::plot::{gallery, plot};
use crate::report::Template;

/// A held key passes over many candidates, and none of them should start a worker.
const SETTLE_MS: u32 = 150;

pub fn detail(run: &Run, sheet: &Sheet, place: usize) -> AnyView {
    let template = sheet.template(place);
    let title = format!("Candidate {}", place + 1);
    let mut facts = vec![
        (
            "Frequency".to_owned(),
            format!("{} Hz", number(template.frequency, 1e-7)),
        ),
        (
            "Spin-down".to_owned(),
            format!("{} Hz/s", number(template.f1dot, template.f1dot * 1e-3)),
        ),
        (
            "Right ascension".to_owned(),
            format!("{} h", number(template.alpha.to_degrees() / 15.0, 1e-3)),
        ),
        (
            "Declination".to_owned(),
            format!("{}°", number(template.delta.to_degrees(), 1e-2)),
        ),
    ];
    let statistic = &sheet.columns[1];
    facts.push((
        statistic.label.clone(),
        (statistic.text)(sheet.rows[place][statistic.at]),
    ));
    let inside = match &run.job {
        Some(job) => traced(job.clone(), template),
        None => notice(
            "note",
            "note",
            "To see it segment by segment, the search’s data are needed.".to_owned(),
        ),
    };
    view! { <div class="detail"><h3 aria-live="polite">{title}</h3>{figures(facts)}{inside}</div> }
        .into_any()
}

fn traced(job: Job, template: Template) -> AnyView {
    let trace = Pending::start(async move {
        TimeoutFuture::new(SETTLE_MS).await;
        client::trace(&job, &template).await
    });
    trace.view("Following it through the data…", |trace: &Arc<Trace>| {
        let plots = [charts::per_segment(trace), charts::growth(trace)]
            .map(|figure| plot(Box::new(move || figure.clone()), None));
        gallery(plots.into())
    })
}
