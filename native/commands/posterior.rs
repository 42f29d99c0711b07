//! `chirpless posterior`.

use anyhow::{Context, Result, bail, ensure};
use chirpless::internal::lalsuite::read_candidate_table;
use chirpless::internal::report::posterior_report;
use chirpless::internal::study::{FollowUpDigest, FollowUpRequest, WholeSearch, follow_up};
use chirpless::{Followed, Parameters, Posterior, PosteriorRequest, Verdict};

use super::command_line::CommandLine;
use super::ignored_flags::{DATA, GRID};
use super::report::{read_follow_up, read_outcome};
use super::study::{Study, checked_inputs};
use super::values::{MAX_COUNT, count};
use crate::output::Outputs;
use crate::terminal::print_json;

const DETAILS: &str = "\
The candidate is RESULT's best, which is first followed up; or the loudest confirmed one of --followUp; or a row of \
--candidates, as it stands. The priors are uniform in h0, cos(iota), psi and phi0, and in a box around the candidate. \
--prior sets that box's half-widths for frequency, f1dot, f2dot, f3dot, sky, orbitasini, orbitPeriod, orbitTp, \
orbitEcc and orbitArgp: 0 fixes a parameter, and auto takes the extent of the metric's ellipse of mismatch 1.

Examples:
  chirpless posterior result.txt --output=samples.txt --report=corner.html
  chirpless posterior result.txt --followUp=followed.json --prior=f2dot=auto,sky=0
  chirpless posterior @search.cfg --candidates='{100.0123 1.2 0.4 -1e-10}'";

/// Sample the posterior of a candidate's frequency, sky position, orbit and amplitude
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// The result file of a search
    result: Option<String>,
    /// Take the candidate from this output of 'follow-up --json'
    #[arg(long = "followUp", value_name = "FILE", conflicts_with = "candidates")]
    follow_up: Option<String>,
    /// Take it from this table of 'freq alpha delta f1dot [f2dot [f3dot]]' rows
    #[arg(long, value_name = "FILE")]
    candidates: Option<String>,
    /// Take the candidate of this number, counted from 1
    #[arg(long, value_name = "N", value_parser = count(1, MAX_COUNT))]
    number: Option<usize>,
    /// Half-widths of the prior around the candidate [default: auto]
    #[arg(long, value_name = "NAME=WIDTH,...", value_parser = named_width)]
    prior: Vec<(String, Option<f64>)>,
    /// The range of the prior on h0 [default: all above 0]
    #[arg(long, value_name = "LOW,HIGH")]
    h0: Vec<f64>,
    /// Number of Markov chains [default: 256 on a GPU, 32 on the CPU]
    #[arg(long, value_name = "N")]
    walkers: Option<usize>,
    /// Give up after this many steps [default: 4000]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Seed of the random numbers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the samples: as JSON if the name ends in .json, else as a table for numpy.loadtxt
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// Write an HTML page with a corner plot
    #[arg(long, value_name = "FILE")]
    report: Option<String>,
    /// Print the outcome, with its samples, as JSON
    #[arg(long)]
    json: bool,
}

fn named_width(text: &str) -> Result<(String, Option<f64>)> {
    let form = "write NAME=WIDTH, such as frequency=1e-6, sky=0 or f2dot=auto";
    let (name, width) = text.split_once('=').context(form)?;
    let width = Some(width.trim()).filter(|own| !own.eq_ignore_ascii_case("auto"));
    Ok((
        name.trim().to_owned(),
        width.map(str::parse).transpose().ok().context(form)?,
    ))
}

impl Args {
    pub fn run(self, line: &CommandLine, mut outputs: Outputs) -> Result<()> {
        let mut request = PosteriorRequest::default();
        (request.widths, request.walkers) = (self.prior.clone(), self.walkers);
        (request.most_steps, request.seed) = (self.steps, self.seed);
        request.h0 = match self.h0[..] {
            [] => None,
            [low, high] => Some([low, high]),
            _ => bail!("--h0 takes two amplitudes, such as 0,1e-24"),
        };
        request.check()?;
        line.refuse(&["Dterms", "gpuMemory"], "in posterior")?;
        let names = Vec::from_iter(
            [&self.output, &self.report]
                .into_iter()
                .flatten()
                .map(String::as_str),
        );
        checked_inputs(line, &outputs, &names)?;
        let mut study = Study::open(
            line,
            self.result.as_deref(),
            &[DATA, GRID],
            &outputs,
            self.output.as_deref(),
        )?;
        let (candidate, epoch, mut warnings) = self.candidate(&mut study)?;
        let mut posterior = study.run("sampling", async |job, show| {
            let whole = WholeSearch::open(job, &mut warnings)?;
            whole
                .posterior(candidate.template(), epoch, &request, show)
                .await
        })?;
        posterior.warnings.splice(..0, warnings);
        study.conclude(&mut posterior.warnings, &mut posterior.provenance)?;

        outputs.protect(
            posterior
                .provenance
                .inputs
                .iter()
                .map(|input| input.name.as_str()),
        );
        let samples = match self.output {
            Some(name) if name.to_ascii_lowercase().ends_with(".json") => {
                Some((name, serde_json::to_string(&posterior)?))
            }
            name => name.map(|name| (name, posterior.to_text())),
        };
        let report = self.report.map(|name| (name, posterior_report(&posterior)));
        outputs.write(&Vec::from_iter(samples.into_iter().chain(report)))?;
        if self.json {
            return print_json(&posterior);
        }
        print(&posterior);
        Ok(())
    }

    /// With the time at which it holds, if that is given, and warnings.
    fn candidate(&self, study: &mut Study) -> Result<(Parameters, Option<f64>, Vec<String>)> {
        let numbered = |count: usize| {
            let number = self.number.unwrap_or(1);
            ensure!(
                number <= count,
                "there is no candidate {number}; the list has {count}"
            );
            Ok(number - 1)
        };
        if let Some(name) = &self.candidates {
            let table = read_candidate_table(name, &study.inputs)?;
            study.record.input(name, &study.inputs)?;
            let candidate = table.candidates[numbered(table.candidates.len())?];
            return Ok((candidate, table.epoch, Vec::from_iter(table.warning)));
        }
        let (followed, epoch) = if let Some(name) = &self.follow_up {
            study.record.input(name, &study.inputs)?;
            let saved: FollowUpDigest = match study.table() {
                Some(_) => read_follow_up(name, study)?,
                None => read_outcome(name, "follow-up", study)?,
            };
            let all = &saved.kept.candidates;
            let chosen = match self.number {
                Some(_) => &all[numbered(all.len().min(10_000))?],
                None => (all.iter().filter(|own| own.verdict == Verdict::Confirmed))
                    .max_by(|a, b| a.two_f.total_cmp(&b.two_f))
                    .with_context(|| {
                        format!("{name} confirms no candidate; choose one with --number")
                    })?,
            };
            (chosen.clone(), Some(saved.kept.reference_time))
        } else {
            let table = study.table().context(
                "there is no candidate; name a result file, or give --followUp or --candidates",
            )?;
            let all = Parameters::all_of(table);
            let request = FollowUpRequest {
                candidates: vec![all[numbered(all.len())?]],
                ..FollowUpRequest::default()
            };
            let outcome = study.run("following up", async |job, show| {
                follow_up(job, &request, show).await
            });
            (outcome?.candidates.remove(0), None)
        };
        let Followed {
            verdict,
            best,
            reason,
            ..
        } = followed;
        let judged = format!("the follow-up's verdict is '{}' ({reason})", verdict.name());
        ensure!(
            verdict.has_estimates(),
            "{judged}; to sample there anyway, give its parameters with --candidates"
        );
        let doubt = (verdict != Verdict::Confirmed)
            .then(|| format!("{judged}, and the posterior assumes a steady signal"));
        Ok((best, epoch, Vec::from_iter(doubt)))
    }
}

fn print(posterior: &Posterior) {
    outln!("{:12}{:>22}{:>22}{:>22}  prior", "", "median", "5%", "95%");
    for own in &posterior.parameters {
        let [low, high] = own.interval;
        let [median, low, high] =
            [own.median, low, high].map(|value| rounded(value, (high - low) / 30.0));
        outln!(
            "{:12}{median:>22}{low:>22}{high:>22}  {}",
            own.name,
            own.prior
        );
    }
    let (two_f, time) = (posterior.two_f, posterior.reference_time);
    outln!(
        "2F peaks at {two_f:.1}. Values hold at GPS {time}.\n{}",
        posterior.convergence()
    );
}

/// `value` down to the digit of `resolution`.
fn rounded(value: f64, resolution: f64) -> String {
    let digits =
        |of: f64| (of.abs().log10().floor() - resolution.log10().floor()).clamp(0.0, 17.0) as usize;
    match value.abs() > 1e-3 {
        true => format!("{value:.*}", digits(1.0)),
        false => format!("{value:.*e}", digits(value)),
    }
}
