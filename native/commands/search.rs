//! `chirpless search`.

use std::process::ExitCode;

use anyhow::Result;
use chirpless::internal::SharedDevice;
use chirpless::internal::formats::{Provenance, UnitResult, read_result_text};
use chirpless::internal::lalsuite::options::{Flag, Kind, Options};
use chirpless::{Config, Control, Disk};

use super::ignored_flags;
use crate::boinc;
use crate::files::{Inputs, path_of};
use crate::gpu::assigned;
use crate::output::checkpoint::CheckpointFile;
use crate::output::{Existing, Outputs};
use crate::search::{is_appended, is_cancelled, run_search, written_names};
use crate::study::unit::{Host, is_study};
use crate::terminal::signals::{INTERRUPTED, stop_on_signal};
use crate::terminal::{print_json, summary};

const DETAILS: &str = "\
Defaults are in brackets. CONFIG holds 'name = value' lines, which the command line overrides.

Example:
  chirpless search --DataFiles1='*.sft' --tStack=86400 --nStacksMax=10 --skyRegion='(1.2,0.4)' \\
    --Freq=100 --FreqBand=0.01 --dFreq=5e-6 --FstatMethod=ResampBest --fnameout=result.txt";

/// It changes no result, so no file records it.
const JSON: Flag = Flag::new(
    "json",
    Kind::Bool,
    "Print the candidates and the files written as JSON",
);

pub fn command() -> clap::Command {
    clap::Command::new("search")
        .about("Search SFT files, with the flags and result files of lalpulsar_HierarchSearchGCT")
        .override_usage("chirpless search [@CONFIG] --DataFiles1=<PATTERN> [OPTIONS]")
        .after_help(DETAILS)
        .arg(
            clap::Arg::new(JSON.name)
                .long(JSON.name)
                .help(JSON.help)
                .action(clap::ArgAction::SetTrue),
        )
}

/// A drop-in search has no word `search`: a script calls it in place of LALSuite's program.
pub fn run(args: &[String], mut outputs: Outputs, is_drop_in: bool) -> Result<ExitCode> {
    if boinc::app::is_in_slot() {
        return boinc::app::run(args);
    }
    let (json, args): (Vec<_>, Vec<_>) =
        (args.iter().cloned()).partition(|arg| arg.split('=').next() == Some("--json"));
    let (is_json, args) = (
        Options::parse(&[JSON], &json, &Disk, &mut Vec::new())?.is_on(JSON.name),
        &args,
    );
    let mut config = Config::from_args(args, &Disk)?;
    ignored_flags::check_search(Options::of(&config), is_drop_in)?;
    assigned::apply(&mut config.resources.device)?;
    let inputs = Inputs::excluding(&written_names(&config));
    let checkpoint = config.resources.checkpoint_file.as_deref();
    let has_checkpoint =
        || checkpoint.is_some_and(|name| !CheckpointFile::existing(name).is_empty());
    if repeats_unit(&config) {
        outputs.existing = Existing::Replaced;
    } else if is_drop_in && outputs.existing == Existing::Kept {
        // A script for LALSuite expects its results under the names that it gave, whatever was there.
        outputs.existing = Existing::Renamed;
    }
    let mut replaced = config.output_names();
    replaced.retain(|name| !is_appended(&config, name));
    // A killed run may have written its other files, which have no header, before the first toplist.
    if has_checkpoint() {
        replaced.truncate(1);
    }
    outputs.check_free(&replaced, Some(&Provenance::new(args)))?;
    let control = match checkpoint {
        Some(_) => stop_on_signal(INTERRUPTED)?,
        None => Control::default(),
    };
    let outcome = match is_study(&config) {
        true => {
            let host = Host {
                files: &inputs,
                outputs: &outputs,
                control: &control,
                device: &SharedDevice::open(&config.resources.device),
                report: &|_| (),
            };
            host.run(&config).map(|()| None)
        }
        false => run_search(None, &config, &inputs, &outputs, &control, |_| {}).map(Some),
    };
    match outcome {
        Err(error) if is_cancelled(&error) => {
            match has_checkpoint() {
                true => note!("Stopped. Run the same command to resume from the checkpoint."),
                false => note!("Stopped before the first template."),
            }
            return Ok(ExitCode::from(INTERRUPTED));
        }
        Ok(Some(outcome)) if is_json => {
            print_json(&summary::json(&outcome, config.output_names()))?;
            return Ok(ExitCode::SUCCESS);
        }
        outcome => outcome?.iter().for_each(summary::print),
    }
    outln!("Wrote {}", config.output_names().join(", "));
    Ok(ExitCode::SUCCESS)
}

/// Whether the output already holds this unit's result. A new one differs only in its run time.
fn repeats_unit(config: &Config) -> bool {
    let (options, name) = (Options::of(config), &config.output_names()[0]);
    let is_same = |result: UnitResult| {
        let points = [result.points.start, result.points.end].map(|point| point.to_string());
        options.text("unitSignature") == Some(result.signature)
            && options.list("unitPart") == Some(&points)
    };
    config.is_unit()
        && path_of(name).is_file()
        && read_result_text(name, &Disk)
            .is_ok_and(|text| UnitResult::parse(&text).is_ok_and(is_same))
}
