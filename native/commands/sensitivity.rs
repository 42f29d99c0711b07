//! `chirpless sensitivity`.

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use chirpless::internal::formats::ResultTable;
use chirpless::internal::lalsuite::options::Options;
use chirpless::internal::study::{
    Sensitivity, SensitivityRequest, SkyChoice, Threshold, sensitivity,
};
use chirpless::{Axis, Statistic};

use super::command_line::CommandLine;
use super::ignored_flags::{DATA, GRID, RANKING, check_ranking};
use super::study::{Study, write_outcome};
use super::values::{MAX_COUNT, count, non_negative};
use crate::output::Outputs;
use crate::terminal::format::{duration, quantity, with_error};

const DETAILS: &str = "\
Signals get random frequencies, spin-downs and orientations within the search, and the search's own grid is searched \
around each. RESULT's header describes the search; a search's flags or an @file override it. It runs on the CPU unless
--device says otherwise.

Examples:
  chirpless sensitivity result.txt --output=limit.json
  chirpless sensitivity @search.cfg --sky=all --injections=200 --SortToplist=0 --threshold=7.5";

/// Inject signals into a search's data to measure its efficiency, upper limit and depth
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// The result file of a search
    result: Option<String>,
    /// Number of signals to inject, one at a time
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = count(0, MAX_COUNT))]
    injections: usize,
    /// Detection threshold on the toplist's statistic [default: RESULT's loudest in the band, or the loudest expected in Gaussian noise]
    #[arg(long, value_name = "VALUE")]
    threshold: Option<f64>,
    /// Sky positions: region (in the cells of the sky grid), points (on its points) or all (anywhere, with the grid's spacing)
    #[arg(long, value_name = "WHERE", default_value = "region", value_parser = sky)]
    sky: SkyChoice,
    /// Minimum number of templates searched around each signal
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = count(0, 1_000_000_000))]
    templates: usize,
    /// Amplitudes to try [default: chosen around the limit]
    #[arg(long, value_name = "H0,...", value_parser = non_negative)]
    h0: Vec<f64>,
    /// Random seed for the signals
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: i64,
    /// Write the outcome with every injection as JSON, or its curve as CSV if the name ends in .csv
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

fn sky(name: &str) -> Result<SkyChoice> {
    match &*name.to_lowercase() {
        "region" => Ok(SkyChoice::Region),
        "points" => Ok(SkyChoice::Points),
        "all" => Ok(SkyChoice::All),
        _ => bail!("it must be region, points or all"),
    }
}

impl Args {
    pub fn run(self, line: &CommandLine, outputs: &Outputs) -> Result<()> {
        let (result, output) = (self.result.as_deref(), self.output.as_deref());
        let used = [DATA, GRID, RANKING, &["FstatMethod"]];
        let study = Study::open(line, result, &used, outputs, output)?;
        if let Some(incomplete) = study.table().and_then(ResultTable::incomplete) {
            bail!(
                "{incomplete}, and a limit holds only for templates that were searched; run those units and merge again"
            );
        }
        let table = study.table().filter(|_| !line.options.given("SortToplist"));
        let statistic = table.map(|table| table.statistic);
        let is_band_given = line.options.given("Freq") || line.options.given("FreqBand");
        let band = is_band_given.then_some(&study.config.spec().grid.frequency);
        let value = match (self.threshold, table) {
            (None, Some(table)) => loudest(table, band)?,
            (given, _) => given,
        };
        let request = SensitivityRequest {
            injections: self.injections,
            templates: self.templates as u64,
            sky: self.sky,
            threshold: Threshold { statistic, value },
            strains: self.h0,
            lines: Default::default(),
            seed: self.seed.cast_unsigned(),
        };
        request.check()?;
        if statistic.is_none_or(|own| own == Statistic::TwoF) {
            check_ranking(&line.options, Options::of(&study.config))?;
        }

        let (started, count) = (Instant::now(), request.injections);
        let task = format!("injecting {count} signals");
        let mut outcome = study.run(&task, async |job, show| {
            sensitivity(job, &request, show).await
        })?;
        let seconds = started.elapsed().as_secs_f64();
        study.conclude(&mut outcome.warnings, &mut outcome.provenance)?;
        note!("Injected {count} in {}", duration(seconds));
        let json = serde_json::to_string(&outcome)?;
        write_outcome(outputs, output, &json, &outcome.to_csv())?;
        match self.json {
            true => outln!("{json}"),
            false => print(&outcome),
        }
        Ok(())
    }
}

/// The best value of the toplist, or of its rows in `band`.
fn loudest(table: &ResultTable, band: Option<&Axis>) -> Result<Option<f64>> {
    let is_inside = |frequency: f64| {
        band.is_none_or(|band| {
            let from_middle = frequency - (band.start + 0.5 * band.width);
            from_middle.abs() <= 0.5 * band.width.abs() + band.step.max(1e-9)
        })
    };
    let best = (table.candidates().into_iter()).find(|it| is_inside(it.spin.frequency()));
    ensure!(
        best.is_some() || band.is_none(),
        "the toplist has no row in this band, so the band's loudest candidate is unknown; \
         search the band by itself or with --toplistBand, or give --threshold"
    );
    Ok(best.map(|it| it.score.value(table.statistic).into()))
}

fn print(outcome: &Sensitivity) {
    let (statistic, threshold) = (&outcome.statistic, outcome.threshold);
    let templates = quantity(outcome.templates as f64);
    outln!(
        "A signal is found if {statistic} passes {threshold:.4} in any of the {templates} templates around it."
    );
    outln!("\n        h0     found       efficiency  analytic");
    for point in &outcome.efficiency {
        let found = format!("{}/{}", point.found, point.injected);
        let analytic = (point.analytic).map_or(String::new(), |share| format!("{share:>10.3}"));
        let (h0, share, error) = (point.h0, point.share.value, point.share.error);
        outln!("{h0:>10.3e}{found:>10}{share:>9.3} ± {error:.3}{analytic}");
    }
    let row =
        |name: &str, text: Option<String>| outln!("{name:<23}{}", text.unwrap_or("none".into()));
    let strain = |h0| format!("{h0:.3e}");
    let depth = outcome.depth.map(|depth| with_error(depth) + " /sqrt(Hz)");
    outln!("\nNoise                  {:.3e} /sqrt(Hz)", outcome.noise);
    row("Mean mismatch", Some(with_error(outcome.mismatch)));
    row("90% upper limit on h0", outcome.upper_limit.map(with_error));
    row("Analytic estimate", outcome.analytic_limit.map(strain));
    row(
        "  with one template",
        outcome.one_template_limit.map(strain),
    );
    row("Depth", depth);
}
