//! The names and texts of the files that a search writes.

use super::options::Options;
use super::timing::Timing;
use crate::astro::{Orbit, Spin};
use crate::data::Data;
use crate::formats::{
    Input, Layout, Provenance, ResultTable, UnitResult, UnitRow, general, on_one_line,
    printed_rows, reference_line, setting_lines, statistic_name, toplist_text,
};
use crate::parallel::*;
use crate::plan::{Plan, Prepared, SearchSpec};
use crate::search::{Finished, Outcome, Writer};

const MAXIMA_SUFFIX: &str = "_loudestTwoFPerSeg";
const DUMP_SUFFIX: &str = "_fstatVec1.dat";
const LOG_SUFFIX: &str = ".log";

/// Which result files to write, and what their headers record.
#[derive(Debug, Clone, Default)]
pub struct Outputs {
    /// The first toplist's file. Most others are named after it.
    pub name: String,
    pub csv: Option<String>,
    /// The tables of the search's and of the F-statistic's timings.
    pub timing: [Option<String>; 2],
    /// Whether the third spin-down has a column even if it is not searched.
    pub f3dot: bool,
    pub loudest_segment: bool,
    /// For data without noise, the mean that noise would add to a segment's 2F.
    pub added_two_f: f32,
    /// The command line, its config file, and the settings in both.
    pub args: Vec<String>,
    pub inputs: Vec<Input>,
    pub settings: Vec<String>,
    /// The settings as a config file, if they are to be written.
    pub log: Option<String>,
}

impl Outputs {
    pub(super) fn new(options: &Options, args: &[String], inputs: Vec<Input>) -> Self {
        let text = |flag| options.text(flag).map(str::to_owned);
        let line = |(name, value): (&str, String)| format!("{name} = {};\n", on_one_line(&value));
        Self {
            name: text("fnameout").unwrap_or_else(|| "HS_GCT.out".to_owned()),
            csv: text("outputCSV"),
            timing: ["outputTiming", "outputTimingDetails"].map(text),
            f3dot: options.given("f3dot")
                || options.real("f3dotBand").is_some_and(|band| band != 0.0),
            loudest_segment: options.is_on("loudestSegOutput"),
            added_two_f: 4.0 * f32::from(options.is_on("SignalOnly")),
            args: args.to_vec(),
            inputs,
            settings: match args.iter().any(|arg| arg.starts_with('@')) {
                true => setting_lines(&options.args()).into_iter().collect(),
                false => Vec::new(),
            },
            log: (options.is_on("log")).then(|| options.settings().map(line).collect()),
        }
    }

    pub(super) fn names(&self, spec: &SearchSpec) -> Vec<String> {
        let suffixes = toplist_suffixes(spec);
        let extra = [
            (spec.segment_maxima, MAXIMA_SUFFIX),
            (self.log.is_some(), LOG_SUFFIX),
            (spec.dump_rows, DUMP_SUFFIX),
        ];
        let extra = extra.into_iter().filter(|(is_on, _)| *is_on);
        (suffixes.iter().map(|suffix| self.named(suffix)))
            .chain(suffixes.iter().filter_map(|suffix| self.csv_name(suffix)))
            .chain(extra.map(|(_, suffix)| self.named(suffix)))
            .chain(self.timing.iter().flatten().cloned())
            .collect()
    }

    fn named(&self, suffix: &str) -> String {
        format!("{}{suffix}", self.name)
    }

    fn csv_name(&self, suffix: &str) -> Option<String> {
        let name = self.csv.as_ref()?;
        let (stem, extension) = name.split_at(name.strip_suffix(".csv").unwrap_or(name).len());
        Some(format!("{stem}{suffix}{extension}"))
    }

    fn layout(&self, plan: &Plan) -> Layout {
        let line_robust = plan.ranking.lines.is_some();
        Layout {
            f3dot: self.f3dot,
            line_robust,
            transient: line_robust && plan.ranking.count_threshold.is_none(),
            recalculated: plan.recalculation.is_some(),
            loudest_segment: self.loudest_segment,
            orbit: plan.grid.orbits.is_some(),
        }
    }

    fn provenance(&self, plan: &Plan) -> Provenance {
        Provenance {
            inputs: [&self.inputs[..], &plan.inputs].concat(),
            ..Provenance::new(&self.args)
        }
    }

    fn header(&self, plan: &Plan) -> String {
        let mut lines = self.provenance(plan).lines();
        lines.extend_from_slice(&self.settings);
        lines.push(reference_line(plan.grid.reference_time.as_secs_f64()));
        lines.iter().map(|line| format!("%% {line}\n")).collect()
    }

    fn search_files(&self, finished: &Finished, outcome: &Outcome) -> Vec<(String, String)> {
        let Prepared { plan, data, .. } = finished.prepared;
        let (header, detectors) = (self.header(plan), detector_names(data));
        let (mut files, mut tables) = (Vec::new(), Vec::new());
        let text = |toplist| toplist_text(&header, self.layout(plan), &detectors, toplist);
        let texts: Vec<String> = outcome.toplists.par_iter().map(text).collect();
        for (suffix, text) in toplist_suffixes(finished.spec).iter().zip(texts) {
            let table = || ResultTable::parse(&text).expect("a toplist file reads back");
            tables.extend(self.csv_name(suffix).map(|name| (name, table().to_csv())));
            files.push((self.named(suffix), text));
        }
        files.extend(tables);
        if plan.segment_maxima {
            let line = |two_f: &f32| general(f64::from(two_f + self.added_two_f), 6) + "\n";
            let lines = finished.segment_maxima().iter().map(line);
            files.push((self.named(MAXIMA_SUFFIX), lines.collect()));
        }
        if let Some(settings) = &self.log {
            let record = self.provenance(plan).lines();
            let comments = String::from_iter(record.iter().map(|line| format!("# {line}\n")));
            files.push((self.named(LOG_SUFFIX), comments + settings));
        }
        files
    }

    fn unit_file(&self, finished: &Finished, outcome: &Outcome) -> (String, String) {
        let Prepared { plan, data, .. } = finished.prepared;
        let (candidates, rows) = finished.unit_rows();
        let (headings, printed) =
            printed_rows(self.layout(plan), &detector_names(data), &candidates);
        let result = UnitResult {
            signature: &plan.signature(),
            points: plan.share.points.clone().unwrap_or_default(),
            // The sweep is the longer of the two if it began in an earlier run.
            seconds: (finished.started.elapsed().max(outcome.search_time)).as_secs_f64(),
            device: &outcome.setup.device.to_string(),
            statistics: plan.ranking.statistics.clone(),
            headings: &headings,
            rows: (rows.iter().zip(&printed))
                .map(|(row, printed)| UnitRow {
                    printed: &printed.text,
                    ..*row
                })
                .collect(),
        };
        (self.name.clone(), result.to_text(&self.header(plan)))
    }
}

impl Writer for Outputs {
    fn rows(&self, plan: &Plan, sky: usize, coarse: usize, rows: &[Vec<f32>]) -> (String, String) {
        let text = dump_text(plan, sky, coarse, rows, self.added_two_f);
        (self.named(DUMP_SUFFIX), text)
    }

    fn finish(&self, finished: &Finished, outcome: &mut Outcome) {
        for candidate in (outcome.toplists.iter_mut()).flat_map(|list| &mut list.candidates) {
            candidate.score.two_f += self.added_two_f;
            candidate.score.peak.two_f += self.added_two_f;
        }
        let mut files = match finished.spec.share.points {
            Some(_) => vec![self.unit_file(finished, outcome)],
            None => self.search_files(finished, outcome),
        };
        if let Some(profile) = &outcome.profile {
            let lengths = outcome.toplists.iter().map(|list| list.candidates.len());
            let timing = Timing {
                prepared: finished.prepared,
                profile,
                candidates: lengths.sum(),
                sweep: outcome.search_time,
                whole: finished.started.elapsed(),
            };
            let [summary, details] = self.timing.clone();
            files.extend(summary.map(|name| (name, timing.summary())));
            files.extend(details.map(|name| (name, timing.details())));
        }
        outcome.files = files;
    }
}

/// What each toplist's file name ends in. A unit has one file for all.
fn toplist_suffixes(spec: &SearchSpec) -> Vec<String> {
    let further = (spec.ranking.statistics[1..].iter()).filter(|_| spec.share.points.is_none());
    let suffixes = further.map(|statistic| format!("-{}", statistic_name(*statistic)));
    std::iter::once(String::new()).chain(suffixes).collect()
}

fn detector_names(data: &Data) -> Vec<&'static str> {
    Vec::from_iter(data.detectors.iter().map(|detector| detector.name()))
}

/// The part of the 2F dump for one coarse point, from its row of 2F in each segment.
fn dump_text(plan: &Plan, sky: usize, coarse: usize, rows: &[Vec<f32>], added: f32) -> String {
    let grid = &plan.grid;
    let Spin([first, f1, f2, _]) = grid.at_reference_time(grid.coarse_spin(coarse));
    let (sky, orbit) = grid.target(sky);
    let orbit = orbit.iter().flat_map(Orbit::values);
    let orbit = String::from_iter(orbit.map(|value| format!(" {}", general(value, 16))));
    let [alpha, delta] = [sky.alpha, sky.delta].map(|angle| general(angle, 12));
    let constant = format!("{alpha} {delta} {} {}", general(f1, 13), general(f2, 13));
    let time = grid.reference_time;
    let (seconds, nanos) = (time.seconds(), time.subsec_nanos());
    let mut text = String::new();
    for (row, stack) in rows.iter().zip(1..) {
        text += &format!("% Fstat values from stack {stack} (reftime -- {seconds} {nanos})\n");
        for (bin, two_f) in row.iter().enumerate() {
            let frequency = general(first + bin as f64 * grid.steps[0], 13);
            let two_f = general(f64::from(two_f + added), 6);
            text += &format!("{stack} {frequency} {constant} {two_f}{orbit}\n");
        }
        text.push('\n');
    }
    text
}
