//! `chirpless merge`.

use std::io::Write;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use chirpless::Config;
use chirpless::internal::campaign::{Band, MANIFEST, Merger, number_ranges};
use chirpless::internal::formats::{
    BAND_WIDTH, INCOMPLETE, LACKS, LAST_LINE, MAX_RESULT_LINES, Provenance, ResultTable,
    lack_warning, reference_line, setting_lines,
};

use super::command_line::CommandLine;
use super::study::is_csv;
use crate::campaign::CampaignFolder;
use crate::campaign::results::State;
use crate::files::{base_name, name_of, path_of};
use crate::output::Outputs;
use crate::output::file::{PendingFile, Spool};
use crate::output::folder::OutputFolder;
use crate::study::merge::StudyMerger;
use crate::terminal::format::problem_list;
use crate::terminal::progress::progress;

/// The most that the commands after a search read, with room for a header.
const MAX_CANDIDATES: usize = MAX_RESULT_LINES - 1_000_000;

const DETAILS: &str =
    "It keeps the search's --nCand1 candidates, over all bands or for each. A follow-up or \
injections give the JSON of the unsplit command, or a table if the name ends in .csv.

Examples:
  chirpless merge campaign --fnameout=result.txt
  chirpless merge campaign --fnameout=result --perBand";

/// Combine a campaign's results into those of the unsplit search, follow-up or injections
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// The campaign's folder
    dir: String,
    /// The result file; further toplists are named as in a search [default: DIR/merged.txt or .json]
    #[arg(long, short = 'o', value_name = "FILE")]
    fnameout: Option<String>,
    /// Write each band's candidates to separate files, such as FILE_100Hz
    #[arg(long = "perBand")]
    per_band: bool,
    /// Also write each file as CSV, with .csv added to its name
    #[arg(long)]
    csv: bool,
    /// Skip missing and invalid results; the header lists the units that are lacking
    #[arg(long)]
    partial: bool,
}

/// One pass through the results, and what it had to skip.
struct Pass<'a> {
    args: &'a Args,
    folder: &'a CampaignFolder,
    provenance: Provenance,
    missing: Vec<u64>,
    problems: Vec<String>,
    merged: u64,
    show: Box<dyn FnMut(f64)>,
}

/// A toplist that is ready to be written.
struct Merged {
    name: String,
    /// All before its rows, and those.
    parts: Rc<(String, Spool)>,
    is_csv: bool,
}

impl Merged {
    fn write_text(&self, out: &mut dyn Write) -> Result<()> {
        out.write_all(self.parts.0.as_bytes())?;
        self.parts.1.copy_to(out)?;
        Ok(writeln!(out, "{LAST_LINE}")?)
    }

    fn write(&self, out: &mut dyn Write) -> Result<()> {
        if !self.is_csv {
            return self.write_text(out);
        }
        let mut text = Vec::new();
        self.write_text(&mut text)?;
        let table = ResultTable::parse(&String::from_utf8(text)?)?;
        let rows = &mut table.ranking().into_iter().map(|at| table.rows[at].clone());
        Ok(table.write_csv(rows, out)?)
    }
}

impl Args {
    pub fn run(self, line: &CommandLine, mut outputs: Outputs) -> Result<()> {
        let folder = CampaignFolder::open(&self.dir)?;
        let CampaignFolder { root, campaign } = &folder;
        let name = self.fnameout.clone().unwrap_or(root.shown(folder.merged()));
        let stray = |name| format!("{name} is not the name of any unit's result");
        let mut pass = Pass {
            args: &self,
            folder: &folder,
            provenance: Provenance::new(&line.typed),
            missing: Vec::new(),
            problems: folder.stray_files()?.into_iter().map(stray).collect(),
            merged: 0,
            show: Box::new(progress("merging")),
        };
        pass.provenance.inputs.clone_from(&campaign.inputs);
        outputs.provisional_mark = Some(LACKS);
        pass.check_outputs(&name, &mut outputs)?;
        let written = if campaign.is_study() {
            pass.write_study(&name, &outputs)?
        } else if self.per_band {
            pass.write_bands(&name, &outputs)?
        } else {
            let files = pass.merge(&campaign.bands, &campaign.search, &name)?;
            pass.check_complete()?;
            let pending = |file: &Merged| PendingFile::written(&file.name, |out| file.write(out));
            outputs.finish(files.iter().map(pending).collect::<Result<_>>()?)?;
            Vec::from_iter(files.into_iter().map(|file| file.name)).join(", ")
        };
        let (merged, units) = (pass.merged, campaign.unit_count());
        outln!("Merged {merged} of {units} units\nWrote {written}");
        Ok(())
    }
}

fn band_name(name: &str, band: &Band) -> String {
    format!("{name}_{}Hz", band.low)
}

fn folder_of(name: &str) -> String {
    name_of(path_of(".").join(path_of(name)).with_file_name(""))
}

impl Pass<'_> {
    fn write_bands(&mut self, name: &str, outputs: &Outputs) -> Result<String> {
        let (campaign, folder) = (&self.folder.campaign, folder_of(name));
        let mut output = OutputFolder::new(&folder, outputs)?;
        let is_band = |arg: &&String| arg.starts_with("--Freq=") || arg.starts_with("--FreqBand=");
        for band in &campaign.bands {
            let shared = campaign.search.iter().filter(|arg| !is_band(arg));
            let search = Vec::from_iter(shared.chain(band.args.iter().filter(is_band)).cloned());
            let stem = band_name(name, band);
            for merged in self.merge(std::slice::from_ref(band), &search, &stem)? {
                let name = base_name(&merged.name).context("--fnameout names no file")?;
                output.add(name, |file| {
                    merged.write(file).map_err(std::io::Error::other)
                })?;
            }
        }
        self.check_complete()?;
        let count = output.finish()?.len();
        Ok(format!("{count} files named {name}_*Hz*"))
    }

    /// The files for `bands`, whose flags are `search`.
    fn merge(&mut self, bands: &[Band], search: &[String], name: &str) -> Result<Vec<Merged>> {
        let (campaign, mut lacking) = (&self.folder.campaign, Vec::new());
        let mut merger = Merger::new(campaign);
        let (mut spools, mut count) = (Vec::new(), 0);
        for (index, band) in bands.iter().enumerate() {
            for number in band.numbers() {
                let unit = campaign.unit(number);
                let state = (self.folder).read_result(&unit, |result| merger.add(band, result));
                lacking.extend((!self.count(number, state)).then_some(number));
            }
            // Sub-bands keep their candidates, so a band's are final and follow those of the band before.
            if campaign.has_sub_bands || index + 1 == bands.len() {
                let lists = merger.take_rows();
                count += lists.first().map_or(0, |rows| rows.lines().count());
                for (list, rows) in lists.iter().enumerate() {
                    if list == spools.len() {
                        spools.push(Spool::create(name)?);
                    }
                    spools[list].append(rows)?;
                }
            }
            ensure!(
                count <= MAX_CANDIDATES,
                "the sub-bands together exceed the limit of {MAX_CANDIDATES} candidates; add --perBand"
            );
        }
        let mut lines = [self.provenance.lines(), setting_lines(search)].concat();
        lines.push(reference_line(campaign.reference_time));
        if let [first, _, ..] = bands {
            lines.push(format!("{BAND_WIDTH}{:.12}", first.high - first.low));
        }
        if !lacking.is_empty() {
            lines.push(format!("{INCOMPLETE} {}", number_ranges(&lacking)));
        }
        let header: String = lines.iter().map(|line| format!("%% {line}\n")).collect();
        let mut files = Vec::new();
        for ((suffix, head), rows) in merger.heads(&header).into_iter().zip(spools) {
            let (name, parts) = (format!("{name}{suffix}"), Rc::new((head, rows)));
            for ending in ["", ".csv"]
                .into_iter()
                .take(1 + usize::from(self.args.csv))
            {
                files.push(Merged {
                    name: name.clone() + ending,
                    parts: Rc::clone(&parts),
                    is_csv: !ending.is_empty(),
                });
            }
        }
        Ok(files)
    }

    /// Returns whether the unit is done.
    fn count(&mut self, number: u64, state: State) -> bool {
        (self.show)(number as f64 / self.folder.campaign.unit_count() as f64);
        let is_done = state.is_done();
        match state {
            State::Done { .. } => self.merged += 1,
            State::Invalid(problem) => self.problems.push(problem),
            State::Failed(_) | State::Pending => self.missing.push(number),
        }
        is_done
    }

    /// The names of a study's outputs, each with whether it is CSV.
    fn study_files(&self, name: &str) -> Vec<(String, bool)> {
        let table = self.args.csv.then(|| (format!("{name}.csv"), true));
        std::iter::once((name.to_owned(), is_csv(name)))
            .chain(table)
            .collect()
    }

    fn write_study(&mut self, name: &str, outputs: &Outputs) -> Result<String> {
        let (folder, mut lacking) = (self.folder, Vec::new());
        let mut merger = StudyMerger::new(folder)?;
        for (index, band) in folder.campaign.bands.iter().enumerate() {
            for unit in band.numbers().map(|number| folder.campaign.unit(number)) {
                let mut failure = Ok(());
                let state = folder.read_result(&unit, |result| {
                    (merger.add(index, result))
                        .map_err(|error| failure = Err(error))
                        .unwrap_or(Ok(()))
                });
                failure?;
                if !self.count(unit.number, state) {
                    lacking.push(unit.number);
                    merger.skip(index, &unit)?;
                }
            }
        }
        self.check_complete()?;
        if !lacking.is_empty() {
            let lack = format!("{LACKS} {}", number_ranges(&lacking));
            ensure!(
                merger.is_follow_up(),
                "limits need all their injections, but {lack}; run those, and merge again"
            );
            merger.record.warnings.push(lack_warning(&lack));
            merger.record.provenance.incomplete.get_or_insert(lack);
        }
        let files = self.study_files(name);
        merger.finish(&files, outputs)?;
        Ok(Vec::from_iter(files.into_iter().map(|(name, _)| name)).join(", "))
    }

    /// Fails if anything was skipped without `--partial`.
    fn check_complete(&mut self) -> Result<()> {
        // Dropping the callback clears the progress bar.
        self.show = Box::new(|_| {});
        if let count @ 1.. = self.missing.len() {
            let units = number_ranges(&self.missing);
            (self.problems).insert(0, format!("missing, {count} in all: units {units}"));
        }
        let problems = problem_list(&self.problems);
        ensure!(
            problems.is_empty() || self.args.partial,
            "some results are missing or invalid, so nothing was written:{problems}\n\
             'chirpless run' or 'chirpless submit' reruns those units, and --partial skips them"
        );
        ensure!(
            self.merged > 0,
            "there is no valid result to merge:{problems}"
        );
        if !problems.is_empty() {
            warning!("skipped:{problems}");
        }
        Ok(())
    }

    /// Refuses names that cannot be written, exist, or belong to the campaign or its search.
    fn check_outputs(&self, name: &str, outputs: &mut Outputs) -> Result<()> {
        let CampaignFolder { root, campaign } = self.folder;
        let inputs = campaign.inputs.iter().map(|input| input.name.as_str());
        outputs.protect(inputs.chain([root.shown(MANIFEST).as_str()]));
        let target = path_of(&folder_of(name)).canonicalize().ok();
        for own in ["results", "units", "data", "inputs"] {
            ensure!(
                target.is_none() || root.path(own).canonicalize().ok() != target,
                "{} is the campaign's own folder; choose another --fnameout",
                root.shown(own)
            );
        }
        if campaign.is_study() {
            ensure!(
                !self.args.per_band,
                "--perBand has no effect on a follow-up or injections; leave it out"
            );
            let names = Vec::from_iter(self.study_files(name).into_iter().map(|(name, _)| name));
            // The outcome records the split, and a merge that repeats it gives the same bytes.
            return outputs.check_writable(&names);
        }
        let stems = match self.args.per_band {
            true => Vec::from_iter(campaign.bands.iter().map(|band| band_name(name, band))),
            false => vec![name.to_owned()],
        };
        let search = campaign.band_args(&campaign.bands[0]);
        let (lists, mut names) = (Config::from_args(&search, root)?.output_names(), Vec::new());
        for stem in &stems {
            for suffix in lists.iter().map(|list| &list[lists[0].len()..]) {
                names.push(format!("{stem}{suffix}"));
                names.extend(self.args.csv.then(|| format!("{stem}{suffix}.csv")));
            }
        }
        outputs.check(&names, Some(&self.provenance))
    }
}
