//! `chirpless cluster`.

use anyhow::{Context, Result};
use chirpless::internal::formats::on_one_line;
use chirpless::internal::report::charts::statistic_label;
use chirpless::internal::study::cluster::{Clustering, Doubt, checked_false_alarm, cluster};

use super::command_line::CommandLine;
use super::ignored_flags::{DATA, GRID};
use super::study::{Study, is_csv};
use super::values::{MAX_COUNT, count};
use crate::output::Outputs;
use crate::output::file::PendingFile;
use crate::terminal::format::orbit_columns;
use crate::terminal::{print_json, warn_all};

const DETAILS: &str = "\
It reads the search's data again, as RESULT's header names them; a search's data and grid flags override the header. \
The marks are 'line' (on a listed line), 'detector' (in one detector only), 'segment' (in one segment only) and \
'noise' (no louder than Gaussian noise can be).

Examples:
  chirpless cluster toplist.txt
  chirpless cluster toplist.txt --lines=H1_lines.csv,L1_lines.csv --output=candidates.csv
  chirpless cluster toplist.txt --drop=line,detector,segment --output=candidates.txt";

/// Group a toplist into distinct candidates, and mark the doubtful ones
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// The result file of a search
    result: String,
    /// Lists of known lines, as GWOSC publishes them; H1:FILE applies to that detector only
    #[arg(long, value_name = "FILE,...")]
    lines: Vec<String>,
    /// Write the candidates as a result file, or as CSV if the name ends in .csv
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// Leave out the candidates that have any of these marks
    #[arg(long, value_name = "MARK,...", value_parser = mark)]
    drop: Vec<Doubt>,
    /// Probability that Gaussian noise leaves an unmarked candidate
    #[arg(long = "falseAlarm", value_name = "P", default_value_t = 0.01)]
    false_alarm: f64,
    /// Number of candidates to print
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = count(0, MAX_COUNT))]
    top: usize,
    /// Print every candidate as JSON
    #[arg(long)]
    json: bool,
}

fn mark(name: &str) -> Result<Doubt> {
    (Doubt::ALL.into_iter().find(|mark| mark.name() == name))
        .context("the marks are line, detector, segment and noise")
}

impl Args {
    pub fn run(self, line: &CommandLine, outputs: &Outputs) -> Result<()> {
        if self.json {
            line.refuse(&["top"], "with --json, which prints every candidate")?;
        }
        checked_false_alarm(Some(self.false_alarm))?;
        let output = self.output.as_deref();
        let study = Study::open(line, Some(&self.result), &[DATA, GRID], outputs, output)?;
        let (table, lines, provenance) = study.toplist(&self.lines)?;

        let mut clustering = study.run("clustering", async |job, show| {
            cluster(job, table, &lines, Some(self.false_alarm), show).await
        })?;
        warn_all(&clustering.warnings);
        let inputs = std::mem::replace(&mut clustering.provenance, provenance).inputs;
        clustering.provenance.inputs.extend(inputs);

        let summary = summary(&clustering, table.rows.len());
        (clustering.clusters).retain(|it| !it.marks.iter().any(|mark| self.drop.contains(mark)));
        if let Some(name) = output {
            let (kept, mut rows) = clustering.rows_of(table);
            let file = PendingFile::written(name, |out| match is_csv(name) {
                true => Ok(kept.write_csv(&mut rows, out)?),
                false => Ok(kept.write_text(&mut rows, out)?),
            });
            outputs.finish(vec![file?])?;
        }
        if self.json {
            return print_json(&clustering);
        }
        outln!("{summary}");
        print_best(clustering, self.top);
        Ok(())
    }
}

fn summary(clustering: &Clustering, templates: usize) -> String {
    let clusters = &clustering.clusters;
    let tally = Doubt::ALL.map(|mark| {
        let marked = clusters.iter().filter(|it| it.marks.contains(&mark));
        format!("{} {}", marked.count(), mark.label())
    });
    format!(
        "Templates: {templates}. Candidates: {}, of which {} unmarked.\nMarks: {} (mean 2F below {:.2}).",
        clusters.len(),
        clustering.unmarked().count(),
        tally.join(", "),
        clustering.threshold
    )
}

fn print_best(mut clustering: Clustering, top: usize) {
    let marked = clustering.clusters.iter().filter(|it| !it.marks.is_empty());
    clustering.clusters = clustering
        .unmarked()
        .chain(marked)
        .take(top)
        .cloned()
        .collect();
    if let Some(first) = clustering.clusters.first() {
        let [orbit, _] = orbit_columns(&first.parameters);
        let statistic = statistic_label(&clustering.statistic).replace("₁₀", "10");
        outln!(
            "\n  Rank       Frequency       f1dot    Alpha    Delta{orbit} {statistic:>13} Templates  Marks"
        );
    }
    for cluster in &clustering.clusters {
        let (rank, value, members) = (cluster.rank, cluster.value, cluster.members);
        let marks = (cluster.marks.iter().zip(&cluster.reasons)).map(|(mark, reason)| match mark {
            Doubt::Noise => mark.label().to_owned(),
            _ => on_one_line(reason),
        });
        let marks = marks.reduce(|all, next| all + "; " + &next);
        let marks = marks.as_deref().unwrap_or("none");
        let at = cluster.parameters;
        let (frequency, f1dot, alpha, delta) = (at.frequency, at.f1dot, at.alpha, at.delta);
        let [_, orbit] = orbit_columns(&at);
        outln!(
            "{rank:>6} {frequency:>15.9} {f1dot:>11.3e} {alpha:>8.4} {delta:>8.4}{orbit} {value:>13.3} {members:>9}  {marks}"
        );
    }
}
