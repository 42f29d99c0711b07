//! `chirpless sensitivity`.

use chirpless::internal::lalsuite::options::{Flag, Kind, Options};
use chirpless::internal::report::{band_table, charts, injection_summary};
use chirpless::internal::study::{
    FollowUpDigest, PartOutcome, SearchResult, Sensitivity, SensitivityRequest, SkyChoice,
    Threshold, WholeSearch,
};
use chirpless::{Result, SettingError};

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

pub async fn limits(study: &Study<'_>) -> Result<StepResult, Failure> {
    if let Some(incomplete) = study.header.incomplete() {
        return Err(refusal(format!(
            "{incomplete}, and a limit holds only for templates that were searched; run those units and merge again"
        )));
    }
    let mut request = request(study)?;
    let (table, frequency) = (study.toplist()?, study.config.spec().grid.frequency);
    let follow_up: Option<FollowUpDigest> = study.read_json(FOLLOW_UP)?;
    request.result = Some(SearchResult {
        table: &table,
        band: [0.0f64.min(frequency.width), 0.0f64.max(frequency.width)]
            .map(|it| frequency.start + it),
        follow_up: follow_up.as_ref().map(|own| &own.kept),
    });
    let mut found = measure(study, &request).await?;
    let record = study.provenance("sensitivity", &[["followUp", FOLLOW_UP]])?;
    study.conclude(record, &mut found.provenance, &mut found.warnings);
    Ok(describe(study, &found))
}

fn request(study: &Study) -> Result<SensitivityRequest<'static>> {
    let (options, usual): (Options, SensitivityRequest) =
        (study.request.options(FLAGS)?, Default::default());
    let sky = match &*options.text("sky").unwrap_or("region").to_lowercase() {
        "region" => SkyChoice::Region,
        "points" => SkyChoice::Points,
        "all" => SkyChoice::All,
        other => Err(SettingError::invalid("sky", "region, points or all", other))?,
    };
    let templates = options.count("templates", 0..=1_000_000_000)?;
    Ok(SensitivityRequest {
        injections: options.count("injections", 0..=i32::MAX as usize)?,
        band_width: positive(&options, "band")?,
        templates: templates.map_or(usual.templates, |count| count as u64),
        sky,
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
    let (mut outcomes, mut show) = (journal.items(PartOutcome::of_line), progress());
    for (done, (stretch, part)) in parts.iter().enumerate().skip(outcomes.len()) {
        let show = &mut |share| show((done as f64 + share) / parts.len() as f64);
        outcomes.push(stretch.measure(*part, &whole, show).await?);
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
    result.note("", injection_summary(found));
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
