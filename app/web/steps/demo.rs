//! The end of a demo: clustering, the vetoes, and the follow-up of the best candidates.

use chirpless::internal::data::lines::LineList;
use chirpless::internal::formats::ResultTable;
use chirpless::internal::plot::number;
use chirpless::internal::report::charts;
use chirpless::internal::study::cluster::{Cluster, cluster};
use chirpless::internal::study::{self, FollowUpRequest};
use chirpless::internal::{SearchJob, SharedDevice};
use chirpless::{Followed, Result, Verdict};

use super::texts;
use crate::protocol::js::to_js;
use crate::protocol::{Conclusion, Finding, PackedResult, StepResult, Truth};
use crate::worker::context::{Context, progress};

/// How many candidates are followed up.
const FOLLOWED: usize = 5;

/// The candidates come from the last of the `toplists`. The first is where a line would lead.
pub async fn conclude(
    context: &Context,
    toplists: &[String],
    truth: Option<Truth>,
) -> Result<Conclusion> {
    let config = context.config()?;
    let job = SearchJob {
        device: Some(&SharedDevice::open(&config.resources.device)),
        ..SearchJob::of(&config, &context.files)
    };
    let (mut result, mut clusters) = (StepResult::default(), Vec::new());
    for (at, name) in toplists.iter().enumerate() {
        let table = ResultTable::read(name, &context.files)?;
        let found = cluster(job, &table, &LineList::default(), None, &mut drop).await?;
        let is_loud = |it: &&Cluster| at == 0 && f64::from(it.two_f) > found.threshold;
        if let Some(vetoed) = (found.clusters.first()).filter(|it| is_loud(it) && it.is_vetoed()) {
            add_veto(job, vetoed, &mut result).await?;
        }
        clusters = found.clusters;
    }
    let kept = clusters.iter().filter(|it| !it.is_vetoed()).take(FOLLOWED);
    let request = FollowUpRequest {
        candidates: kept.map(|it| it.parameters).collect(),
        ..FollowUpRequest::default()
    };
    let members: usize = clusters.iter().map(|it| it.members).sum();
    result.fact("Templates clustered", members);
    result.fact("Candidates", clusters.len());
    result.fact("Followed up", request.candidates.len());
    let mut followed = Vec::new();
    if !request.candidates.is_empty() {
        let found = study::follow_up(job, &request, &mut progress()).await?;
        result.warn(&found.warnings);
        followed = found.candidates;
    }
    let confirmed = Vec::from_iter(
        followed
            .iter()
            .filter(|it| it.verdict == Verdict::Confirmed),
    );
    result.fact("Confirmed", confirmed.len());
    let is_pulsar = |it: &&&Followed| truth.is_some_and(|truth| truth.is_pulsar(it.best));
    let (finding, shown) = match (confirmed.iter().find(is_pulsar), confirmed.first()) {
        (Some(&pulsar), _) => (Finding::Pulsar, Some(pulsar)),
        (None, Some(&other)) => (Finding::Other, Some(other)),
        (None, None) => (Finding::Nothing, followed.first()),
    };
    if let Some(shown) = shown {
        add_follow_up(
            shown,
            truth.filter(|_| finding == Finding::Pulsar),
            &mut result,
        );
    }
    let details = PackedResult(to_js(&result));
    Ok(Conclusion { finding, details })
}

async fn add_veto(job: SearchJob<'_>, vetoed: &Cluster, result: &mut StepResult) -> Result<()> {
    let (at, reasons) = (vetoed.parameters, vetoed.reasons.join("; "));
    let text = format!(
        "The loudest candidate, at {:.5} Hz, is vetoed: {reasons}.",
        at.frequency
    );
    result.note("warning", text);
    let mut figure = charts::per_segment(&study::trace(job, at.sky(), at.spin()).await?);
    figure.title = "The vetoed candidate".into();
    result.figures.push(figure);
    Ok(())
}

fn add_follow_up(followed: &Followed, truth: Option<Truth>, result: &mut StepResult) {
    let is_confirmed = followed.verdict == Verdict::Confirmed;
    let (frequency, verdict) = (followed.start.frequency, charts::verdict(followed));
    let text = format!("The candidate at {frequency:.5} Hz was followed up. {verdict}");
    result.note(if is_confirmed { "success" } else { "" }, text);
    if !followed.stages.is_empty() {
        result.figures.push(charts::stages(followed));
    }
    if is_confirmed {
        result
            .figures
            .extend(followed.trace.as_ref().map(charts::growth));
        result.listing = measurements(followed, truth);
    }
}

/// Each estimate with its standard error, and the true value to the same digit.
fn measurements(followed: &Followed, truth: Option<Truth>) -> Vec<Vec<String>> {
    let (best, errors, h0) = (followed.best, followed.errors, followed.h0);
    let (hidden, strain) = truth.map_or_else(Default::default, |it| (it.injection, it.strain));
    let rows = [
        (
            "Frequency (Hz)",
            best.frequency,
            errors.frequency,
            hidden.frequency,
        ),
        ("Spin-down (Hz/s)", best.f1dot, errors.f1dot, hidden.f1dot),
        (
            "Right ascension (rad)",
            best.alpha,
            errors.alpha,
            hidden.alpha,
        ),
        ("Declination (rad)", best.delta, errors.delta, hidden.delta),
        ("Strain h₀", h0.value, h0.error, strain),
    ];
    let row = |(name, value, error, real): (&str, f64, f64, f64)| {
        let (measured, digit) = match error > 0.0 {
            true => (charts::with_error(value, error), error / 10.0),
            false => (
                format!("{} (fixed)", number(value, value * 1e-5)),
                real * 1e-5,
            ),
        };
        vec![name.to_owned(), measured, number(real, digit)]
    };
    let mut table = vec![texts(["Parameter", "Measured", "True"])];
    table.extend(rows.map(row));
    (table.iter_mut()).for_each(|row| row.truncate(2 + usize::from(truth.is_some())));
    table
}
