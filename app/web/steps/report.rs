//! `chirpless report`.

use chirpless::Provenance;
use chirpless::internal::formats::ResultTable;
use chirpless::internal::lalsuite::options::{Flag, Kind, Options};
use chirpless::internal::report::{self, ReportRequest};

use super::{CANDIDATES, FOLLOW_UP, LIMITS, Study};
use crate::protocol::{Failure, StepResult};
use crate::worker::context::progress;
use crate::worker::step::flag;

const FLAGS: &[Flag] = &[flag("title", Kind::Text), flag("top", Kind::Integer)];

pub async fn report(study: &Study<'_>) -> Result<StepResult, Failure> {
    let (options, input) = (study.request.options(FLAGS)?, &study.request.input);
    let title = format!(
        "Search report: {}",
        input.rsplit('/').next().unwrap_or_default()
    );
    let candidates = study.earlier(FOLLOW_UP).and(study.earlier(CANDIDATES));
    let candidates = candidates.map(|name| ResultTable::read_header(&name, study.files));
    let outputs = [["followUp", FOLLOW_UP], ["sensitivity", LIMITS]];
    let request = ReportRequest {
        title: options.text("title").map_or(title, str::to_owned),
        top: options.count("top", 1..=100_000)?.unwrap_or(20),
        result: input,
        table: &study.toplist()?,
        settings: Options::of(&study.config).settings().collect(),
        lines: study.lines.clone(),
        follow_up: study.read_json(FOLLOW_UP)?,
        clustered: (candidates.transpose()?)
            .and_then(|it| Provenance::from_header(&it.comments, "cluster ")),
        sensitivity: study.read_json(LIMITS)?,
        posterior: None,
        provenance: study.provenance("report", &outputs)?,
    };
    let mut result = StepResult::default();
    if request.sensitivity.is_none() {
        result.note(
            "",
            "The report has no upper limits. To include them, set them and write it again.".into(),
        );
    }
    let made = report::report(study.job(), request, &mut progress()).await?;
    result.warn(&made.clustering.warnings);
    result.add_text(&study.name("report.html"), &made.html);
    Ok(result)
}
