//! `chirpless search`.

use std::ops::ControlFlow;
use std::process::ExitCode;

use anyhow::{Context, Result};
use chirpless::formats::Files;
use chirpless::plan::{Resources, SEARCH_FLAGS};
use chirpless::{Config, Event, Outcome, Search};

use super::progress::Reporter;
use super::{Command, say, summary};
use crate::files::{Disk, Inputs, PendingFile, Spool};

pub(super) const COMMAND: Command = Command {
    name: "search",
    usage: "[@CONFIG] --DataFiles1=PATTERN [FLAGS]",
    about: "Search SFT files, with the flags and result files of lalpulsar_HierarchSearchGCT",
    details: "CONFIG holds 'name = value' lines, which the command line overrides. For example:\n\n  \
        chirpless search --DataFiles1='*.sft' --tStack=86400 --nStacksMax=10 --skyRegion='(1.2,0.4)' \\\n    \
        --Freq=100 --FreqBand=0.01 --dFreq=5e-6 --FstatMethod=ResampBest --fnameout=result.txt",
    flags: SEARCH_FLAGS,
    run,
    failure: 1,
};

fn run(args: &[String]) -> Result<ExitCode> {
    let config = Config::from_args(args, &Disk)?;
    let names = config.output_names();
    // Tried and dropped again, so that an interrupted search leaves no temporary files.
    for name in &names {
        PendingFile::create(name)?;
    }
    let inputs = Inputs::apart_from(&names);
    for config_file in args.iter().filter_map(|arg| arg.strip_prefix('@')) {
        inputs
            .check(config_file)
            .with_context(|| format!("cannot read {config_file}"))?;
    }
    let mut dump: Option<Spool> = None;
    let outcome = search(&config, &inputs, |name, text| {
        let spool = match &mut dump {
            Some(spool) => spool,
            None => dump.insert(Spool::create(name)?),
        };
        spool.append(text.as_bytes())
    })?;

    let mut pending = Vec::new();
    for (name, text) in &outcome.files {
        let mut file = PendingFile::create(name)?;
        file.append(text.as_bytes())?;
        pending.push(file);
    }
    pending.extend(dump.map(Spool::into_pending).transpose()?);
    let written = names[..pending.len()].join(", ");
    PendingFile::finish_all(pending)?;
    say(summary::text(&outcome));
    say(format_args!("Wrote {written}"));
    Ok(ExitCode::SUCCESS)
}

/// Applies `--threads`, which a process can do once.
pub(super) fn start_threads(resources: &Resources) -> Result<()> {
    if let Some(threads) = resources.threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        pool.build_global()
            .with_context(|| format!("cannot start --threads={threads}"))?;
    }
    Ok(())
}

/// Runs a search with its progress on the terminal. `append` takes the pieces of the 2F dump.
pub(super) fn search(
    config: &Config,
    files: &dyn Files,
    mut append: impl FnMut(&str, &str) -> Result<()>,
) -> Result<Outcome> {
    start_threads(&config.resources)?;
    let mut reporter = Reporter::default();
    let mut appended = Ok(());
    let outcome = pollster::block_on(Search::run(config, files, |event| {
        match event {
            Event::Append { file, text } => appended = append(&file, &text),
            event => reporter.show(&event),
        }
        if appended.is_ok() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    }));
    appended?;
    Ok(outcome?)
}
