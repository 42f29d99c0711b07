//! `chirpless report`.

use std::fs;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result};
use chirpless::Files;
use chirpless::internal::formats::{Input, Provenance, read_result_text};
use chirpless::internal::lalsuite::options::Options;
use chirpless::internal::plot::{Figure, Theme, View};
use chirpless::internal::report::{ReportRequest, report};
use chirpless::internal::study::cluster::Clustering;
use chirpless::internal::study::{FollowUp, FollowUpDigest, Posterior};
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::command_line::CommandLine;
use super::ignored_flags::{DATA, GRID};
use super::study::Study;
use super::values::count;
use crate::files::{base_name, name_of, path_of};
use crate::output::{Outputs, check_folder};
use crate::terminal::{print_json, warn_all};

/// A longer file is not held in memory.
const LONGEST_TEXT: u64 = 200 << 20;

const DETAILS: &str = "\
It reads the search's data again, as RESULT's header names them; a search's data and grid flags override the header. \
It clusters the toplist, and follows up the 100 best unmarked candidates.

Examples:
  chirpless report toplist.txt
  chirpless report toplist.txt --lines=H1_lines.csv --title='Cas A at 100 Hz' --output=casa.html
  chirpless report toplist.txt --followUp=followed.json --sensitivity=limit.json --figures=figures";

/// Write a self-contained HTML report of a search, its data and its candidates
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// The result file of a search
    result: String,
    /// The HTML file [default: RESULT.html]
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// Also write each figure to this folder, as SVG and PNG
    #[arg(long, value_name = "DIR")]
    figures: Option<String>,
    /// The report's heading
    #[arg(long)]
    title: Option<String>,
    /// Lists of known lines, as GWOSC publishes them; H1:FILE applies to that detector only
    #[arg(long, value_name = "FILE,...")]
    lines: Vec<String>,
    /// Show this output of 'follow-up --json' instead of running a follow-up
    #[arg(long = "followUp", value_name = "FILE")]
    follow_up: Option<String>,
    /// Show the upper limits in this output of 'sensitivity --json'
    #[arg(long, value_name = "FILE")]
    sensitivity: Option<String>,
    /// Show this output of 'posterior', with a corner plot
    #[arg(long, value_name = "FILE")]
    posterior: Option<String>,
    /// Number of candidates to list
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = count(1, 100_000))]
    top: usize,
    /// Print the files written, the candidates and their follow-up as JSON
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary<'a> {
    format: u32,
    files: Vec<&'a String>,
    clustering: &'a Clustering,
    follow_up: &'a Option<FollowUp>,
}

impl Args {
    pub fn run(self, line: &CommandLine, mut outputs: Outputs) -> Result<()> {
        let result = &*self.result;
        let output = self.output.unwrap_or(format!("{result}.html"));
        let study = Study::open(line, Some(result), &[DATA, GRID], &outputs, Some(&output))?;
        self.figures.as_deref().map(check_folder).transpose()?;
        let (table, lines, mut provenance) = study.toplist(&self.lines)?;
        let follow_up = self.follow_up.map(|name| {
            provenance.input(&name, &study.inputs)?;
            read_follow_up(&name, &study)
        });
        let follow_up = follow_up.transpose()?;
        let sensitivity = self.sensitivity.map(|name| {
            provenance.input(&name, &study.inputs)?;
            read_outcome(&name, "sensitivity", &study)
        });
        let posterior = self.posterior.map(|name| {
            provenance.input(&name, &study.inputs)?;
            let read = Posterior::from_text(&read_result_text(&name, &study.inputs)?);
            read.with_context(|| format!("{name} is not what 'chirpless posterior' writes"))
        });
        let title = format!("Search report: {}", base_name(result).unwrap_or_default());
        let request = ReportRequest {
            title: self.title.unwrap_or(title),
            result,
            table,
            lines,
            clustered: (follow_up.as_ref())
                .and_then(|own| clustering_behind(&own.kept.provenance, &study)),
            follow_up,
            sensitivity: sensitivity.transpose()?,
            posterior: posterior.transpose()?,
            top: self.top,
            settings: Options::of(&study.config).settings().collect(),
            provenance,
        };
        let report = study.run("making the report", async |job, show| {
            report(job, request, show).await
        })?;
        let (clustering, provenance) = (&report.clustering, &report.clustering.provenance);
        warn_all(&clustering.warnings);

        outputs.protect(provenance.inputs.iter().map(|input| input.name.as_str()));
        let mut files = vec![(output.clone(), report.html.into_bytes())];
        if let Some(folder) = &self.figures {
            files.extend(figure_files(folder, &report.figures, provenance)?);
        }
        outputs.write(&files)?;
        if self.json {
            let names = Vec::from_iter(files.iter().map(|(name, _)| name));
            return print_json(&Summary {
                format: 1,
                files: names,
                clustering,
                follow_up: &report.follow_up,
            });
        }
        outln!("Wrote {output}");
        if let Some(folder) = self.figures {
            outln!("Wrote {} figures into {folder}", report.figures.len());
        }
        Ok(())
    }
}

/// The JSON that `command` has written to the file `name`.
pub fn read_outcome<T: DeserializeOwned>(name: &str, command: &str, study: &Study) -> Result<T> {
    let outcome = match fs::metadata(path_of(name)).is_ok_and(|file| file.len() > LONGEST_TEXT) {
        true => serde_json::from_reader(BufReader::new(study.inputs.open(name)?)),
        false => serde_json::from_str(&read_result_text(name, &study.inputs)?),
    };
    outcome.with_context(|| format!("{name} is not what 'chirpless {command} --json' prints"))
}

/// The output of `follow-up` in the file `name`, which must be of this study's search.
pub fn read_follow_up(name: &str, study: &Study) -> Result<FollowUpDigest> {
    let saved: FollowUpDigest = read_outcome(name, "follow-up", study)?;
    let table = study.table().context("there is no result file")?;
    (saved.kept.check_belongs_to(table)).with_context(|| format!("cannot use {name}"))?;
    Ok(saved)
}

/// The record in the output of `cluster` that a follow-up read, if that file is still as it was.
fn clustering_behind(follow_up: &Provenance, study: &Study) -> Option<Provenance> {
    let mut texts = (follow_up.inputs.iter()).filter(|input| !input.checksum.starts_with("sft-"));
    texts.find_map(|input| {
        // Opening a pipe could wait for ever.
        path_of(&input.name).is_file().then_some(())?;
        let lines = BufReader::new(study.inputs.open(&input.name).ok()?.take(LONGEST_TEXT)).lines();
        let header = lines.map_while(|line| Some(line.ok()?.strip_prefix("%%")?.trim().to_owned()));
        let record = Provenance::from_header(&Vec::from_iter(header), "cluster ")?;
        (Input::of_file(&input.name, &study.inputs).ok()? == *input).then_some(record)
    })
}

/// The paths and contents of the figures' files in `folder`, which is created.
pub fn figure_files(
    folder: &str,
    figures: &[(String, Figure)],
    provenance: &Provenance,
) -> Result<Vec<(String, Vec<u8>)>> {
    let path = path_of(folder);
    fs::create_dir_all(&path).with_context(|| format!("cannot create the folder {folder}"))?;
    let images = images(figures, provenance)?.into_iter();
    Ok(images
        .map(|(name, bytes)| (name_of(path.join(name)), bytes))
        .collect())
}

/// The names and contents of an SVG and a PNG file for each figure.
pub fn images(
    figures: &[(impl std::fmt::Display + Sync, Figure)],
    provenance: &Provenance,
) -> Result<Vec<(String, Vec<u8>)>> {
    let origin = provenance.lines().join("\n");
    let images = figures.par_iter().map(|(stem, figure)| {
        let drawing = figure.draw(View::FILE);
        let svg = drawing.to_svg(Theme::Light, &figure.title, &origin).into();
        let png = drawing.to_png(Theme::Light, &origin)?;
        Ok([(format!("{stem}.svg"), svg), (format!("{stem}.png"), png)])
    });
    Ok(images.collect::<Result<Vec<_>>>()?.into_flattened())
}
