//! `chirpless follow-up`.

use std::time::Instant;

use anyhow::{Result, bail};
use chirpless::internal::lalsuite::read_candidate_table;
use chirpless::internal::study::{FollowUp, FollowUpRequest, Parameters, WholeSearch};

use super::command_line::CommandLine;
use super::ignored_flags::{DATA, GRID};
use super::study::{Study, is_csv};
use super::values::{MAX_COUNT, count};
use crate::output::Outputs;
use crate::output::file::PendingFile;
use crate::study::follow_up::Outcomes;
use crate::study::{Runner, Work, all_of, digest};
use crate::terminal::format::duration;
use crate::terminal::progress::progress;
use crate::terminal::{followed, print_long};

const DETAILS: &str = "\
Each candidate gets a verdict from how its 2F grows, its parameters with errors, and h0, cos(iota) and psi. RESULT's \
header names the data; a search's flags or an @file override it. After an interruption, the same command \
resumes from its checkpoint.

Examples:
  chirpless follow-up result.txt --top=100 --output=follow-up.json
  chirpless follow-up @search.cfg --candidates='{100.0123 1.2 0.4 -1e-10}'";

/// Follow candidates through ever longer segments, up to full coherence
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Write every candidate's outcome: as CSV if the name ends in .csv, else as JSON
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// The checkpoint, which is deleted at the end [default: OUTPUT.cpt]
    #[arg(long = "fnameChkPoint", value_name = "FILE")]
    checkpoint: Option<String>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Choice {
    /// The result file of a search
    result: Option<String>,
    /// Follow only this many of the best candidates [default: all]
    #[arg(long, value_name = "N", value_parser = count(1, MAX_COUNT))]
    top: Option<usize>,
    /// A table of 'freq alpha delta f1dot [f2dot [f3dot]]' rows to follow instead of RESULT's
    #[arg(long, value_name = "FILE")]
    candidates: Option<String>,
    /// Sky radius searched around each candidate; 0 fixes the position [default: 6 steps of the sky grid]
    #[arg(long = "skyRadius", value_name = "ANGLE")]
    sky_radius: Option<f64>,
    /// Maximum probability of confirming Gaussian noise anywhere in the search [default: 0.01]
    #[arg(long = "falseAlarm", value_name = "P")]
    false_alarm: Option<f64>,
}

impl Choice {
    /// Reads the candidates. Of the result file, only the header stays in memory.
    pub fn open<'a>(
        &'a self,
        line: &'a CommandLine,
        outputs: &Outputs,
        output: Option<&str>,
    ) -> Result<(Study<'a>, FollowUpRequest, Vec<String>)> {
        let mut study = Study::open(line, self.result.as_deref(), &[DATA, GRID], outputs, output)?;
        let (mut candidates, epoch, warning) = match (&self.candidates, study.table()) {
            (Some(name), _) => {
                let table = read_candidate_table(name, &study.inputs)?;
                study.record.input(name, &study.inputs)?;
                study.record.incomplete = table.lack.or(study.record.incomplete.take());
                (table.candidates, table.epoch, table.warning)
            }
            (None, Some(table)) => (Parameters::all_of(table), None, None),
            _ => bail!("there are no candidates; name a result file, or give --candidates"),
        };
        if let Some((_, table)) = &mut study.result {
            table.rows = Vec::new();
        }
        candidates.truncate(self.top.unwrap_or(usize::MAX));
        let request = FollowUpRequest {
            candidates,
            epoch,
            sky_radius: self.sky_radius,
            false_alarm: self.false_alarm,
        };
        request.check()?;
        Ok((study, request, Vec::from_iter(warning)))
    }
}

impl Args {
    pub fn run(self, line: &CommandLine, outputs: &Outputs) -> Result<()> {
        let (study, request, warnings) = self.choice.open(line, outputs, self.output.as_deref())?;
        (self.follow(&study, request, warnings, outputs)).map_err(|error| study.explained(error))
    }

    fn follow(
        &self,
        study: &Study,
        request: FollowUpRequest,
        mut warnings: Vec<String>,
        outputs: &Outputs,
    ) -> Result<()> {
        let (started, count) = (Instant::now(), request.candidates.len());
        let whole = WholeSearch::open(study.job(), &mut warnings)?;
        let works = Vec::from_iter(whole.portions(&request)?.into_iter().map(Work::FollowUp));
        drop(request);
        let (checkpoint, output) = (self.checkpoint.as_deref(), self.output.as_deref());
        let mut journal = study.journal(checkpoint, output, &digest(&whole, &works)?)?;
        let mut runner = Runner::new(&whole);
        runner.complete(
            &all_of(&works),
            &mut journal,
            &mut progress(format!("following {count} candidates")),
        )?;
        let (portions, mut show) = (Work::portions(&works), progress("applying the vetoes"));
        let outcomes = Outcomes::judged(&mut journal, &portions, |index, seen| {
            show(index as f64 / portions.len() as f64);
            Ok(pollster::block_on(
                runner.following.judge(portions[index], seen),
            )?)
        })?;
        drop(show);
        warnings.append(&mut runner.following.warnings);
        match outcomes.skipped() {
            Ok(warning) => warnings.extend(warning),
            Err(problem) => {
                journal.remove();
                return Err(problem);
            }
        }
        let mut heading = FollowUp {
            warnings,
            ..whole.empty_follow_up()
        };
        study.conclude(&mut heading.warnings, &mut heading.provenance)?;
        let seconds = started.elapsed().as_secs_f64();
        let (time, rate) = (duration(seconds), count as f64 / seconds);
        note!("Followed {count} in {time}, {rate:.1} per second");
        if let Some(name) = output {
            let file =
                PendingFile::written(name, |out| outcomes.write(&heading, is_csv(name), out));
            outputs.finish(vec![file?])?;
        }
        match self.json {
            true => print_long(|out| outcomes.write(&heading, false, out))?,
            false => followed::print(&outcomes, heading.reference_time)?,
        }
        journal.remove();
        Ok(())
    }
}
