//! `chirpless follow-up`.

use chirpless::internal::formats::{ResultTable, lack_warning, read_result_text};
use chirpless::internal::lalsuite::options::{Flag, Kind, Options};
use chirpless::internal::lalsuite::read_candidate_table;
use chirpless::internal::plot::number;
use chirpless::internal::report::charts;
use chirpless::internal::study::{FollowUpRequest, Reached, WholeSearch};
use chirpless::internal::{SearchJob, SharedDevice};
use chirpless::{FollowUp, Followed, Parameters, Provenance, Result, Verdict};

use super::cluster::RANKS;
use super::journal::Journal;
use super::{CANDIDATES, FOLLOW_UP, Study, refusal, texts};
use crate::protocol::{Failure, StepRequest, StepResult};
use crate::worker::context::{ByName, Context, progress};
use crate::worker::output::table;
use crate::worker::step::flag;

const FLAGS: &[Flag] = &[
    flag("candidates", Kind::Text),
    flag("top", Kind::Integer),
    flag("skyRadius", Kind::Angle),
    flag("falseAlarm", Kind::Real),
];
/// All outcomes are held in memory.
const MOST_CANDIDATES: usize = 200_000;
/// So many survivors are described. The table has all.
const DESCRIBED: usize = 5;
/// So many rows of a table from elsewhere are listed. The files have all.
const LISTED: usize = 100;

/// Follows up the best of the candidates that clustering has left.
pub async fn follow_best(study: &Study<'_>) -> Result<StepResult, Failure> {
    let (options, name) = (study.request.options(FLAGS)?, study.name(CANDIDATES));
    let top = options.count("top", 1..=MOST_CANDIDATES)?;
    let mut candidates = Parameters::all_of(&ResultTable::read(&name, study.files)?);
    candidates.truncate(top.unwrap_or(MOST_CANDIDATES));
    if candidates.is_empty() {
        return Err(refusal(
            "clustering has left no candidates; set upper limits, or drop fewer marks".into(),
        ));
    }
    let mut record = study.request.provenance(&["follow-up", &name]);
    record.input(&name, study.files)?;
    let found = follow_own(study, &options, candidates, record).await?;

    let ranks = read_result_text(RANKS, study.files)?;
    let ranked = || (ranks.lines().flat_map(str::parse::<f64>)).zip(&found.candidates);
    let mut result = with_files(&found, &study.name(FOLLOW_UP));
    summarise(ranked(), &mut result);
    let cells = |(rank, own): (f64, &Followed)| [rank, f64::from(own.verdict as u8), own.two_f];
    let headings = texts(["rank", "verdict", "coherent"]);
    result.table = Some(table(headings, &mut ranked().flat_map(cells)));
    Ok(result)
}

/// Follows up a table from elsewhere, in the data and the segments of the command's search.
pub async fn follow_table(step: &StepRequest, context: &Context) -> Result<StepResult, Failure> {
    let (options, files) = (step.options(FLAGS)?, &context.files);
    let name = (options.text("candidates"))
        .ok_or_else(|| refusal("there are no candidates; choose a table".into()))?;
    let mut table = read_candidate_table(name, &ByName(context))?;
    let top = options.count("top", 1..=MOST_CANDIDATES)?;
    table.candidates.truncate(top.unwrap_or(usize::MAX));
    if table.candidates.len() > MOST_CANDIDATES {
        return Err(refusal(format!(
            "the page follows at most {MOST_CANDIDATES} candidates; give --top, or use the command line"
        )));
    }
    let mut record = step.provenance(&["follow-up"]);
    record.command.extend(context.command.args.iter().cloned());
    record.input(name, files)?;
    let config = context.config()?;
    let device = SharedDevice::open(&config.resources.device);
    let job = SearchJob {
        device: Some(&device),
        ..SearchJob::of(&config, files)
    };
    let mut found = follow(step, job, &options, table.candidates, table.epoch).await?;
    (found.warnings).extend(
        table
            .warning
            .into_iter()
            .chain(table.lack.as_deref().map(lack_warning)),
    );
    record.inputs.splice(..0, found.provenance.inputs);
    record.incomplete = table.lack;
    found.provenance = record;

    let mut result = with_files(&found, FOLLOW_UP);
    let numbered = || (1..).map(f64::from).zip(&found.candidates);
    summarise(numbered(), &mut result);
    result.listing.push(texts([
        "Candidate",
        "Frequency (Hz)",
        "Coherent 2F",
        "Verdict",
    ]));
    result
        .listing
        .extend(numbered().take(LISTED).map(|(at, own)| {
            let shown = |value, step| {
                if value > 0.0 {
                    number(value, step)
                } else {
                    String::new()
                }
            };
            let [frequency, two_f] = [shown(own.start.frequency, 1e-6), shown(own.two_f, 0.1)];
            vec![at.to_string(), frequency, two_f, charts::verdict(own)]
        }));
    result.device = Some(context.device(&device.info().await?));
    Ok(result)
}

/// Describes the first survivors, and counts the verdicts.
fn summarise<'a>(
    ranked: impl Iterator<Item = (f64, &'a Followed)> + Clone,
    result: &mut StepResult,
) {
    let survivors = ranked.clone().filter(|(_, own)| own.verdict.survives());
    for (rank, own) in survivors.take(DESCRIBED) {
        let (frequency, verdict) = (number(own.best.frequency, 1e-6), charts::verdict(own));
        result.note(
            tone(own),
            format!("Candidate {rank}, at {frequency} Hz. {verdict}"),
        );
    }
    result.fact("Followed up", ranked.clone().count());
    for verdict in Verdict::ALL {
        let count = ranked.clone().filter(|it| it.1.verdict == verdict).count();
        if count > 0 || verdict == Verdict::Confirmed {
            let (first, rest) = verdict.name().split_at(1);
            result.fact(&(first.to_ascii_uppercase() + rest), count);
        }
    }
}

pub async fn follow_one(study: &Study<'_>, rank: usize, start: Parameters) -> Result<StepResult> {
    let values = Vec::from_iter(start.named().iter().map(|(_, value)| format!("{value:?}")));
    let candidate = format!("--candidates={{{}}}", values.join(" "));
    let record = (study.request).provenance(&["follow-up", &study.request.input, &candidate]);
    let found = follow_own(study, &study.request.options(FLAGS)?, vec![start], record).await?;
    let mut result = with_files(&found, &study.name(&single_name(rank)));
    add_verdict(&found.candidates[0], &mut result);
    Ok(result)
}

/// How the name of one candidate's follow-up ends.
pub fn single_name(rank: usize) -> String {
    format!("{rank}-{FOLLOW_UP}")
}

/// Follows rows of the study's toplist.
async fn follow_own(
    study: &Study<'_>,
    options: &Options,
    candidates: Vec<Parameters>,
    mut record: Provenance,
) -> Result<FollowUp> {
    let mut found = follow(study.request, study.job(), options, candidates, None).await?;
    record.incomplete = study.header.lack();
    study.conclude(record, &mut found.provenance, &mut found.warnings);
    Ok(found)
}

async fn follow(
    step: &StepRequest,
    job: SearchJob<'_>,
    options: &Options,
    candidates: Vec<Parameters>,
    epoch: Option<f64>,
) -> Result<FollowUp> {
    let request = FollowUpRequest {
        candidates,
        epoch,
        sky_radius: options.real("skyRadius"),
        false_alarm: options.real("falseAlarm"),
    };
    let mut warnings = Vec::new();
    let whole = WholeSearch::open(job, &mut warnings)?;
    let mut journal = Journal::open(step, &whole);
    let earlier = journal.items(Reached::of_line);
    // The outcomes are taken as they read back, so that an interruption changes nothing.
    let keep = &mut |batch: Vec<Reached>| {
        let lines = Vec::from_iter(batch.iter().map(Reached::to_line));
        lines.iter().for_each(|line| journal.add(line));
        journal.save();
        lines
            .iter()
            .filter_map(|line| Reached::of_line(line))
            .collect()
    };
    let mut found = (whole.resume_follow_up(&request, earlier, keep, &mut progress())).await?;
    found.warnings.splice(..0, warnings);
    Ok(found)
}

fn with_files(found: &FollowUp, json_name: &str) -> StepResult {
    let mut result = StepResult::default();
    result.warn(&found.warnings);
    result.add_json(json_name, found);
    result.add_text(
        &format!("{}csv", json_name.trim_end_matches("json")),
        &found.to_csv(),
    );
    result
}

pub fn add_verdict(followed: &Followed, result: &mut StepResult) {
    result.note(tone(followed), charts::verdict(followed));
    if followed.verdict.has_estimates() {
        (charts::estimates(followed).iter()).for_each(|(name, value)| result.fact(name, value));
    }
}

fn tone(followed: &Followed) -> &'static str {
    match followed.verdict {
        Verdict::Confirmed => "success",
        Verdict::Inconclusive => "",
        _ => "warning",
    }
}
