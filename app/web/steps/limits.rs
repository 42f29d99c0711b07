//! `chirpless sensitivity`.

use chirpless::Result;
use chirpless::internal::lalsuite::options::{Flag, Kind, Options};
use chirpless::internal::lalsuite::recorded_result;
use chirpless::internal::report::{band_table, charts, injection_summary};
use chirpless::internal::study::{
    FollowUpDigest, PartOutcome, Sensitivity, SensitivityRequest, Threshold, Trial, TrialLog,
    WholeSearch,
};

use super::journal::Journal;
use super::{FOLLOW_UP, LIMITS, Study, refusal};
use crate::protocol::{Failure, StepResult};
use crate::worker::context::progress;
use crate::worker::step::{flag, positive};

const FLAGS: &[Flag] = &[
    flag("band", Kind::Real),
    flag("injections", Kind::Integer),
    flag("distance", Kind::Real),
    flag("sky", Kind::Text),
    flag("threshold", Kind::Real),
    flag("templates", Kind::Integer),
    flag("h0", Kind::List),
    flag("seed", Kind::Integer),
];

/// In the journal, the lines of the finished parts are followed by the next part's trials, each after this.
const TRIAL: &str = "trial ";

pub async fn limits(study: &Study<'_>) -> Result<StepResult, Failure> {
    if let Some(incomplete) = study.header.incomplete() {
        return Err(refusal(format!(
            "{incomplete}, and a limit holds only for templates that were searched; run those units and merge again"
        )));
    }
    let mut request = request(study)?;
    let (table, follow_up) = (
        study.toplist()?,
        study.read_json::<FollowUpDigest>(FOLLOW_UP)?,
    );
    request.result = Some(recorded_result(
        (&study.request.input, &table),
        study.config.spec(),
        follow_up.as_ref().map(|own| &own.kept),
        &study.by_name,
    )?);
    let mut found = measure(study, &request).await?;
    let record = study.provenance("sensitivity", &[["followUp", FOLLOW_UP]])?;
    study.conclude(record, &mut found.provenance, &mut found.warnings);
    Ok(describe(study, &found))
}

fn request(study: &Study) -> Result<SensitivityRequest<'static>> {
    let (options, usual): (Options, SensitivityRequest) =
        (study.request.options(FLAGS)?, Default::default());
    let templates = options.count("templates", 0..=1_000_000_000)?;
    Ok(SensitivityRequest {
        injections: options.count("injections", 0..=i32::MAX as usize)?,
        band_width: positive(&options, "band")?,
        templates: templates.map_or(usual.templates, |count| count as u64),
        sky: options.text("sky").map_or(Ok(usual.sky), str::parse)?,
        threshold: Threshold {
            statistic: Some(study.header.statistic),
            value: options.real("threshold"),
        },
        result: None,
        strains: options.amounts("h0")?.unwrap_or_default(),
        lines: study.lines.clone(),
        distance: positive(&options, "distance")?,
        seed: options
            .integer("seed")
            .map_or(usual.seed, i64::cast_unsigned),
    })
}

async fn measure(study: &Study<'_>, request: &SensitivityRequest<'_>) -> Result<Sensitivity> {
    let mut warnings = Vec::new();
    let whole = WholeSearch::open(study.job(), &mut warnings)?;
    let stretches = whole.injections(request)?;
    let parts = stretches
        .iter()
        .flat_map(|own| (0..own.sizes().len()).map(move |part| (own, part)));
    let (parts, mut journal) = (Vec::from_iter(parts), Journal::open(study.request, &whole));
    let (mut outcomes, mut trials, mut show) = (Vec::new(), Vec::new(), progress());
    journal.items(|line| match line.strip_prefix(TRIAL) {
        Some(line) => Trial::of_line(line).map(|it| trials.push(it)),
        None => PartOutcome::of_line(line).map(|it| outcomes.push(it)),
    });
    for (done, (stretch, part)) in parts.iter().enumerate().skip(outcomes.len()) {
        let show = &mut |share| show((done as f64 + share) / parts.len() as f64);
        let keep = &mut |batch: &[Trial]| {
            (batch.iter()).for_each(|trial| journal.add(&format!("{TRIAL}{}", trial.to_line())));
            journal.save();
        };
        let log = &mut TrialLog::new(std::mem::take(&mut trials), keep);
        outcomes.push(stretch.measure(*part, &whole, Some(log), show).await?);
        journal.truncate(done);
        journal.add(&outcomes[done].to_line());
        journal.save();
    }
    Ok(stretches[0].join(&whole, outcomes, warnings))
}

fn describe(study: &Study, found: &Sensitivity) -> StepResult {
    let mut result = StepResult {
        figures: charts::limits(found),
        listing: band_table(found),
        ..StepResult::default()
    };
    result.warn(&found.warnings);
    if !found.trials.is_empty() {
        result.note("", injection_summary(found));
    }
    for (row, band) in result.listing[1..].iter_mut().zip(&found.bands) {
        if let Some(mark) = row.last_mut().filter(|_| band.mark.is_some()) {
            *mark = format!("{mark}: {}", band.reason);
        }
    }
    for (name, value) in [
        ("90% upper limit on h₀", found.upper_limit),
        ("95% upper limit on h₀", found.upper_limit95),
        ("Depth (/√Hz)", found.depth),
    ] {
        result.fact(
            name,
            value.map_or("none".into(), |it| charts::with_error(it.value, it.error)),
        );
    }
    result.add_json(&study.name(LIMITS), found);
    result.add_text(&study.name("limits.csv"), &found.bands_to_csv());
    result.add_text(&study.name("efficiency.csv"), &found.to_csv());
    result
}
