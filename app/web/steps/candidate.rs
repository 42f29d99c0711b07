//! One candidate, as a report shows it.

use std::io::{BufRead, BufReader};

use chirpless::internal::report::candidate_figures;
use chirpless::internal::study::WholeSearch;
use chirpless::{FollowUp, Followed, Parameters};

use super::cluster::REASONS;
use super::follow_up::{add_verdict, single_name};
use super::{FOLLOW_UP, Study};
use crate::protocol::{Failure, StepResult};

pub async fn describe(
    study: &Study<'_>,
    rank: usize,
    start: Parameters,
) -> Result<StepResult, Failure> {
    let mut result = StepResult::default();
    if let Some(reasons) = reasons(study, rank) {
        result.note("warning", format!("Marked: {reasons}."));
    }
    let find = |end: &str| -> Result<Option<Followed>, Failure> {
        let all = study.read_json::<FollowUp>(end)?.into_iter();
        Ok(all
            .flat_map(|it| it.candidates)
            .find(|it| it.start.is_same(&start)))
    };
    // A follow-up of this candidate alone shows its own verdict.
    let together = find(FOLLOW_UP)?.inspect(|followed| add_verdict(followed, &mut result));
    let followed = together.or(find(&single_name(rank))?);
    let whole = WholeSearch::open(study.job(), &mut Vec::new())?;
    result.warn(
        study
            .header
            .changed_input(&whole.provenance().inputs)
            .as_slice(),
    );
    result.figures = candidate_figures(&whole, start, followed.as_ref(), &study.lines).await?;
    if result.figures.is_empty() {
        result.warn(&["this candidate leaves the band of the search’s data".into()]);
    }
    Ok(result)
}

fn reasons(study: &Study, rank: usize) -> Option<String> {
    let (lines, start) = (
        BufReader::new(study.files.open(REASONS).ok()?).lines(),
        format!("{rank} "),
    );
    (lines.map_while(Result::ok)).find_map(|line| Some(line.strip_prefix(&start)?.to_owned()))
}
