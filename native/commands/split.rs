//! `chirpless split`.

use anyhow::{Result, ensure};
use chirpless::internal::campaign::{
    Campaign, Cut, MANIFEST, MAX_UNITS, Size, Splitter, StudySplitter,
};
use chirpless::internal::formats::Input;
use chirpless::internal::lalsuite::LOCAL_FLAGS;
use chirpless::internal::study::WholeSearch;
use chirpless::{Config, Disk};
use clap::ArgAction;
use sha2::{Digest, Sha256};

use super::command_line::CommandLine;
use super::study::Study;
use super::values::{DeviceArgs, Seconds, count, positive};
use super::{follow_up, ignored_flags, sensitivity};
use crate::campaign::writer::{CampaignWriter, restore_units};
use crate::campaign::{CampaignFolder, Root};
use crate::files::path_of;
use crate::output::Outputs;
use crate::search::configure;
use crate::study::merge::{RECORD, Record};
use crate::study::unit::WorkFile;
use crate::study::{Work, digest};
use crate::terminal::format::{duration, quantity};
use crate::terminal::progress::progress;
use crate::terminal::warn_all;

const DETAILS: &str = "\
It takes an @file and the flags of a search, except the names of outputs. The flags that choose a device select what is \
timed, and are not passed to the units.

Examples:
  chirpless split @search.cfg --units=200 --out=campaign
  chirpless run campaign        # or: chirpless submit campaign --to=slurm
  chirpless merge campaign --fnameout=result.txt
  chirpless split follow-up candidates.txt --units=200 --out=following
  chirpless split sensitivity result.txt --out=injecting";

/// Split a search, a follow-up or injections into work units of equal cost, for other machines
#[derive(clap::Args)]
#[command(after_help = DETAILS, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    study: Option<StudyArgs>,
    #[command(flatten)]
    division: Division,
    /// Width of the bands, each of which is a separate search
    #[arg(long = "unitBand", value_name = "HZ", default_value_t = 1.0, value_parser = positive)]
    unit_band: f64,
}

#[derive(clap::Subcommand)]
enum StudyArgs {
    /// Split a follow-up, with the flags of 'chirpless follow-up'
    FollowUp {
        #[command(flatten)]
        choice: follow_up::Choice,
        #[command(flatten)]
        division: Division,
    },
    /// Split injections, with the flags of 'chirpless sensitivity'
    Sensitivity {
        #[command(flatten)]
        choice: sensitivity::Choice,
        #[command(flatten)]
        division: Division,
    },
}

#[derive(clap::Args)]
struct Division {
    /// The campaign's folder, which must be new or empty
    #[arg(long, value_name = "DIR", required = true)]
    out: Option<String>,
    /// Total number of units; each band gets at least one
    #[arg(long, value_name = "N", value_parser = count(1, MAX_UNITS as usize))]
    units: Option<usize>,
    /// Instead of --units, the maximum time of a unit on this device, such as 90s or 2h
    #[arg(
        long = "unitTime",
        value_name = "DURATION",
        default_value = "10min",
        conflicts_with = "units"
    )]
    unit_time: Seconds,
    /// Write narrow-band SFTs for each band; if false, units read the search's files where they are
    #[arg(long = "writeData", value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    write_data: bool,
}

impl Args {
    pub fn run(self, line: &CommandLine, outputs: &Outputs) -> Result<()> {
        match &self.study {
            None => self.search(line),
            Some(StudyArgs::FollowUp { choice, division }) => {
                let (study, request, warnings) = choice.open(line, outputs, None)?;
                division.study(&study, warnings, |whole| {
                    Ok(whole
                        .portions(&request)?
                        .into_iter()
                        .map(Work::FollowUp)
                        .collect())
                })
            }
            Some(StudyArgs::Sensitivity { choice, division }) => {
                let (study, inputs) = choice.open(line, outputs, None)?;
                let request = choice.request(line, &study, &inputs)?;
                division.study(&study, Vec::new(), |whole| {
                    Ok(whole
                        .injections(&request)?
                        .into_iter()
                        .map(Work::Injections)
                        .collect())
                })
            }
        }
    }

    fn search(&self, line: &CommandLine) -> Result<()> {
        // `merge` names the outputs, and `run` and `submit` configure the machines.
        let mut unused = LOCAL_FLAGS.to_vec();
        unused.retain(|flag| !DeviceArgs::FLAGS.contains(flag));
        line.refuse(&unused, "in split, which does not pass it to the units")?;
        let division = &self.division;
        let mut config = Config::from_args(&line.search_args(), &Disk)?;
        ignored_flags::check_search(&line.options, false)?;
        CampaignWriter::check(&division.root())?;
        configure(&mut config.resources)?;
        let cut = Cut {
            size: division.size(),
            band_width: self.unit_band,
            writes_data: division.write_data,
        };
        let (mut show, mut warnings) = (progress("planning the bands"), Vec::new());
        let splitter = Splitter::new(&config, &Disk, cut, &mut warnings, &mut show);
        drop(show);
        warn_all(warnings);
        let splitter = splitter?;
        division.write(&splitter.id(), splitter.inputs(), |root| {
            Ok(pollster::block_on(
                splitter.write(root, &mut progress("writing the bands")),
            )?)
        })
    }
}

impl Division {
    fn root(&self) -> Root {
        Root(path_of(self.out.as_deref().unwrap_or_default()))
    }

    fn size(&self) -> Size {
        let by_count = self.units.map(|count| Size::Count(count as u64));
        by_count.unwrap_or(Size::Seconds(self.unit_time.0))
    }

    fn study(
        &self,
        study: &Study,
        mut warnings: Vec<String>,
        divide: impl FnOnce(&WholeSearch) -> Result<Vec<Work>>,
    ) -> Result<()> {
        CampaignWriter::check(&self.root())?;
        let job = study.job();
        let whole =
            WholeSearch::open(job, &mut warnings).map_err(|error| study.explained(error.into()))?;
        let (works, mut provenance) = (divide(&whole)?, whole.provenance());
        ensure!(
            !works.is_empty(),
            "there are no candidates, so there is nothing to split"
        );
        study.conclude(&mut warnings, &mut provenance)?;
        let cut = format!(
            "{} {:?} {}",
            digest(&whole, &works)?,
            self.size(),
            self.write_data
        );
        let splitter = StudySplitter {
            config: &study.config,
            whole: &whole,
            pieces: works.iter().map(Work::piece).collect(),
            size: self.size(),
            writes_data: self.write_data,
            id: format!("{:.12x}", Sha256::digest(cut)),
        };
        let text = |index: usize| {
            let file = WorkFile {
                band_width: job.band_width,
                gpu_memory: job.resources.gpu_memory,
                work: &works[index],
            };
            serde_json::to_string(&file).expect("its keys are strings")
        };
        self.write(&splitter.id, &provenance.inputs.clone(), |root| {
            root.write(
                RECORD,
                serde_json::to_string(&Record {
                    provenance,
                    warnings,
                })?,
            )?;
            Ok(pollster::block_on(splitter.write(
                root,
                &text,
                &mut progress("writing the bands"),
            ))?)
        })
    }

    /// Has `fill` write the campaign `id`, unless the folder holds it already.
    fn write(
        &self,
        id: &str,
        inputs: &[Input],
        fill: impl FnOnce(&Root) -> Result<Campaign>,
    ) -> Result<()> {
        let (out, root) = (self.out.as_deref().unwrap_or_default(), self.root());
        if root.path(MANIFEST).exists() {
            let campaign = CampaignFolder::open(out)?.campaign;
            ensure!(
                campaign.id == id,
                "{out} holds another campaign; give --out a new folder"
            );
            return repair(out, &root, &campaign);
        }
        let writer = CampaignWriter::begin(&root, inputs)?;
        let campaign = fill(&root)?;
        writer.finish(&campaign)?;
        warn_about_size(self.size(), &campaign);
        print_summary(&campaign);
        outln!("Wrote {out}. Process it with 'chirpless run' or 'chirpless submit'.");
        Ok(())
    }
}

fn repair(out: &str, root: &Root, campaign: &Campaign) -> Result<()> {
    let restored = restore_units(root, campaign)?;
    for file in campaign.bands.iter().flat_map(|band| &band.files) {
        ensure!(
            (root.path(&file.name).metadata()).is_ok_and(|found| found.len() == file.bytes),
            "{} is missing or damaged; split into a new folder, and copy it from there",
            root.shown(&file.name)
        );
    }
    outln!("{out} already holds this campaign; {restored} missing unit files were restored");
    Ok(())
}

fn warn_about_size(size: Size, campaign: &Campaign) {
    let (reason, wider) = match campaign.counts() {
        "templates" => (
            "each needs a coarse point of sky and spin-down; a narrower --unitBand gives",
            "; a wider --unitBand gives fewer",
        ),
        "candidates" => ("each needs a candidate; nothing gives", ""),
        _ => (
            "each takes whole bands with about 2000 injections; a narrower --band or more --injections may give",
            "",
        ),
    };
    let exceeds = |seconds: f64| campaign.units().any(|unit| unit.seconds() > seconds);
    match (size, campaign.unit_count()) {
        (Size::Count(wanted), made) if made > wanted => {
            warning!("there are {made} units, as each band needs one{wider}");
        }
        (Size::Count(wanted), made) if made < wanted => {
            warning!("there are only {made} unit(s), as {reason} more");
        }
        (Size::Seconds(wanted), _) if exceeds(1.5 * wanted) => {
            warning!("units take longer than --unitTime, as {reason} shorter ones");
        }
        _ => {}
    }
}

fn print_summary(campaign: &Campaign) {
    let (bands, needs) = (&campaign.bands, &campaign.needs);
    let (units, count) = (campaign.unit_count(), bands.len());
    let (low, high) = (bands[0].low, bands[count - 1].high);
    let templates = quantity(campaign.units().map(|unit| unit.templates() as f64).sum());
    outln!(
        "Units: {units}, in {count} band(s) from {low} to {high} Hz; {templates} {} in all",
        campaign.counts()
    );
    let seconds = || campaign.units().map(|unit| unit.seconds());
    let [least, most, total] = [f64::min, f64::max, |a, b| a + b]
        .map(|combine| duration(seconds().reduce(combine).unwrap_or(0.0)));
    outln!(
        "Time on the {}: {least} to {most} per unit, {total} in all",
        needs.device
    );
    let [gpu, host, cpu] = [needs.gpu_bytes, needs.host_bytes, needs.cpu_bytes].map(|it| it >> 20);
    outln!("Memory: {gpu} MiB on a GPU and {host} MiB on its host, or {cpu} MiB on the CPU");
}
