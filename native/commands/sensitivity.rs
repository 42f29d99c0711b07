//! `chirpless sensitivity`.

use std::time::Instant;

use anyhow::{Result, bail};
use chirpless::Statistic;
use chirpless::internal::data::lines::LineList;
use chirpless::internal::formats::{Recorder, ResultTable};
use chirpless::internal::lalsuite::options::Options;
use chirpless::internal::lalsuite::recorded_result;
use chirpless::internal::report::charts;
use chirpless::internal::study::{
    FollowUpDigest, Sensitivity, SensitivityRequest, SkyChoice, Threshold, WholeSearch,
};

use super::command_line::CommandLine;
use super::ignored_flags::{DATA, GRID, RANKING, check_ranking};
use super::report::{figure_files, read_follow_up};
use super::study::{Study, is_csv};
use super::values::{MAX_COUNT, count, non_negative, positive};
use crate::output::{Outputs, check_folder};
use crate::study::journal::Journal;
use crate::study::{Runner, Work, all_of, digest, part_outcomes};
use crate::terminal::format::duration;
use crate::terminal::limits;
use crate::terminal::progress::progress;

const DETAILS: &str = "\
Signals get random frequencies, spin-downs and orientations within the search. One is found if it passes its band's \
loudest candidate, the vetoes and the follow-up. RESULT's header describes the search; a search's flags or an @file \
override it.

Examples:
  chirpless sensitivity result.txt --output=limit.json
  chirpless sensitivity result.txt --band=0.1 --distance=3.4 --table=limits.csv --figures=figures
  chirpless sensitivity @search.cfg --sky=all --injections=200 --SortToplist=0 --threshold=7.5";

/// Set upper limits on h0 in each frequency band, by injecting signals into a search's data
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Write the outcome with every injection as JSON, or its efficiency curve as CSV if the name ends in .csv
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// Write each band's limits as CSV
    #[arg(long, value_name = "FILE")]
    table: Option<String>,
    /// Plot the limits and the efficiency into this folder, as SVG and PNG
    #[arg(long, value_name = "DIR")]
    figures: Option<String>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
    /// The checkpoint, which is deleted at the end [default: OUTPUT.cpt]
    #[arg(long = "fnameChkPoint", value_name = "FILE")]
    checkpoint: Option<String>,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Choice {
    /// The result file of a search
    result: Option<String>,
    /// Width of the bands that get a limit each [default: the search's --toplistBand or 0.05, or a multiple of that]
    #[arg(long, value_name = "HZ", value_parser = positive)]
    band: Option<f64>,
    /// Number of signals to inject, in all bands together [default: 200 per band, from 1000 to 100000]
    #[arg(long, value_name = "N", value_parser = count(0, MAX_COUNT))]
    injections: Option<usize>,
    /// Also give limits on the ellipticity of a star at this distance in kiloparsecs
    #[arg(long, value_name = "KPC", value_parser = positive)]
    distance: Option<f64>,
    /// Lists of known lines, as given to 'cluster'
    #[arg(long, value_name = "FILE,...")]
    lines: Vec<String>,
    /// Take verdicts from this output of 'follow-up' [default: each band's outliers are followed up]
    #[arg(long = "followUp", value_name = "FILE", requires = "result")]
    follow_up: Option<String>,
    /// Detection threshold on the toplist's statistic [default: RESULT's loudest in each band, or the loudest expected in Gaussian noise]
    #[arg(long, value_name = "VALUE")]
    threshold: Option<f64>,
    /// Sky positions: region (in the cells of the sky grid), points (on its points) or all (anywhere, with the grid's spacing)
    #[arg(long, value_name = "WHERE", default_value = "region")]
    sky: SkyChoice,
    /// Minimum number of templates searched around each signal
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = count(0, 1_000_000_000))]
    templates: usize,
    /// Amplitudes to try [default: chosen around each band's limit]
    #[arg(long, value_name = "H0,...", value_parser = non_negative)]
    h0: Vec<f64>,
    /// Random seed for the signals
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: i64,
}

/// The files that the flags name, besides the search's.
pub struct Given {
    follow_up: Option<FollowUpDigest>,
    lines: LineList,
}

impl Choice {
    pub fn open<'a>(
        &'a self,
        line: &'a CommandLine,
        outputs: &Outputs,
        output: Option<&str>,
    ) -> Result<(Study<'a>, Given)> {
        let used = [DATA, GRID, RANKING, &["FstatMethod"]];
        let mut study = Study::open(line, self.result.as_deref(), &used, outputs, output)?;
        if let Some(incomplete) = study.table().and_then(ResultTable::incomplete) {
            bail!(
                "{incomplete}, and a limit holds only for templates that were searched; run those units and merge again"
            );
        }
        if self.threshold.is_some() || line.options.given("SortToplist") {
            line.refuse(
                &["followUp"],
                "where the toplist does not set the thresholds",
            )?;
        }
        let follow_up = (self.follow_up.as_deref()).map(|name| read_follow_up(name, &study));
        let (follow_up, recorder) = (follow_up.transpose()?, Recorder::new(&study.inputs));
        let lines = LineList::read(&self.lines, &recorder)?;
        study.record.inputs.extend(recorder.inputs());
        if let Some(name) = &self.follow_up {
            study.record.input(name, &study.inputs)?;
        }
        Ok((study, Given { follow_up, lines }))
    }

    pub fn request<'a>(
        &self,
        line: &CommandLine,
        study: &'a Study,
        given: &'a Given,
    ) -> Result<SensitivityRequest<'a>> {
        let mut result = None;
        if let Some((name, table)) = study
            .result
            .as_ref()
            .filter(|_| !line.options.given("SortToplist"))
        {
            let (spec, follow_up) = (
                study.config.spec(),
                given.follow_up.as_ref().map(|own| &own.kept),
            );
            result = Some(recorded_result(
                (name, table),
                spec,
                follow_up,
                &study.inputs,
            )?);
        }
        let statistic = result.map(|own| own.table.statistic);
        let request = SensitivityRequest {
            injections: self.injections,
            band_width: self.band,
            templates: self.templates as u64,
            sky: self.sky,
            threshold: Threshold {
                statistic,
                value: self.threshold,
            },
            result,
            strains: self.h0.clone(),
            lines: given.lines.clone(),
            distance: self.distance,
            seed: self.seed.cast_unsigned(),
        };
        request.check()?;
        if statistic.is_none_or(|own| own == Statistic::TwoF) {
            check_ranking(&line.options, Options::of(&study.config))?;
        }
        Ok(request)
    }
}

impl Args {
    pub fn run(self, line: &CommandLine, outputs: &Outputs) -> Result<()> {
        let output = self.output.as_deref();
        let (study, given) = self.choice.open(line, outputs, output)?;
        let names = Vec::from_iter(output.into_iter().chain(self.table.as_deref()));
        super::study::checked_inputs(line, outputs, &names)?;
        self.figures.as_deref().map(check_folder).transpose()?;
        let request = self.choice.request(line, &study, &given)?;

        let started = Instant::now();
        let measured = self.measure(&study, &request, names.first().copied());
        let (mut outcome, journal) = measured.map_err(|error| study.explained(error))?;
        let (seconds, count) = (started.elapsed().as_secs_f64(), outcome.trials.len());
        study.conclude(&mut outcome.warnings, &mut outcome.provenance)?;
        note!("Injected {count} in {}", duration(seconds));
        self.write(&outcome, outputs).map(|()| journal.remove())
    }

    fn measure(
        &self,
        study: &Study,
        request: &SensitivityRequest,
        output: Option<&str>,
    ) -> Result<(Sensitivity, Journal)> {
        let mut warnings = Vec::new();
        let whole = WholeSearch::open(study.job(), &mut warnings)?;
        let stretches = whole.injections(request)?;
        let works = Vec::from_iter(stretches.iter().cloned().map(Work::Injections));
        let mut journal =
            study.journal(self.checkpoint.as_deref(), output, &digest(&whole, &works)?)?;
        Runner::new(&whole).complete(
            &all_of(&works),
            &mut journal,
            &mut progress("injecting signals"),
        )?;
        Ok((
            stretches[0].join(&whole, part_outcomes(&journal)?, warnings),
            journal,
        ))
    }

    fn write(&self, outcome: &Sensitivity, outputs: &Outputs) -> Result<()> {
        let (json, mut files) = (|| serde_json::to_string(outcome), Vec::new());
        if let Some(name) = &self.output {
            let text = if is_csv(name) {
                outcome.to_csv()
            } else {
                json()? + "\n"
            };
            files.push((name.clone(), text.into_bytes()));
        }
        files.extend((self.table.clone()).map(|name| (name, outcome.bands_to_csv().into_bytes())));
        if let Some(folder) = &self.figures {
            let figures = charts::limits(outcome).into_iter();
            let figures = Vec::from_iter(figures.map(|figure| (figure.file_stem(), figure)));
            files.extend(figure_files(folder, &figures, &outcome.provenance)?);
        }
        outputs.write(&files)?;
        match self.json {
            true => outln!("{}", json()?),
            false => limits::print(outcome),
        }
        Ok(())
    }
}
