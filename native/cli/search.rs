//! `chirpless search`.

use std::fs::File;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{self, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use chirpless::formats::Files;
use chirpless::plan::{Resources, SEARCH_FLAGS};
use chirpless::{Config, Control, Error, Event, Outcome, Search, Session, Workbench};

use super::progress::Reporter;
use super::{Command, note, say, summary, warn};
use crate::boinc;
use crate::campaign::given_gpu;
use crate::checkpoint::CheckpointFile;
use crate::files::{Disk, Inputs, PendingFile, Spool, gzipped};
use crate::gpu_slots::GpuSlots;
use crate::signals::stop_on_signal;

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

/// What a shell gives for a command that Ctrl-C ended.
pub(crate) const INTERRUPTED: u8 = 130;

fn run(args: &[String]) -> Result<ExitCode> {
    if boinc::app::is_in_slot() {
        return boinc::app::run(args, boinc::einstein::jobs);
    }
    let mut config = Config::from_args(args, &Disk)?;
    given_gpu::obey(&mut config.resources)?;
    let inputs = Inputs::apart_from(&written_names(&config));
    for config_file in args.iter().filter_map(|arg| arg.strip_prefix('@')) {
        inputs
            .check(config_file)
            .with_context(|| format!("cannot read {config_file}"))?;
    }
    let (control, checkpoint) = (Control::default(), &config.resources.checkpoint_file);
    if checkpoint.is_some() {
        stop_on_signal(control.clone(), INTERRUPTED)?;
    }
    let outcome = match run_search(&Workbench::default(), &config, &inputs, &control, |_| {}) {
        Err(error) if error.downcast_ref() == Some(&Error::Cancelled) => {
            match checkpoint
                .as_ref()
                .is_some_and(|name| std::path::Path::new(name).exists())
            {
                true => note("Stopped. The same command goes on from the checkpoint."),
                false => note("Stopped before the first template."),
            }
            return Ok(ExitCode::from(INTERRUPTED));
        }
        outcome => outcome?,
    };
    say(summary::text(&outcome));
    say(format_args!("Wrote {}", config.output_names().join(", ")));
    Ok(ExitCode::SUCCESS)
}

fn written_names(config: &Config) -> Vec<String> {
    let checkpoint = config.resources.checkpoint_file.as_deref();
    let mut names = config.output_names();
    names.extend(checkpoint.into_iter().flat_map(CheckpointFile::names));
    names
}

/// Runs a search from its checkpoint, if there is one, to its result files.
///
/// `on_event` hears of a checkpoint once it is on disk. A stop gives [`Error::Cancelled`].
pub(crate) fn run_search(
    workbench: &Workbench,
    config: &Config,
    files: &dyn Files,
    control: &Control,
    mut on_event: impl FnMut(&Event),
) -> Result<Outcome> {
    let mut outputs = Outputs::new(config)?;
    let mut session = Session::default();
    session.control = control.clone();
    if let Some(file) = &outputs.checkpoint {
        session.resume = file.read()?;
        session.checkpoint_period = config.resources.checkpoint_period;
    }
    let slots = GpuSlots::open(&config.resources)?;
    let outcome = search_in(workbench, &session, config, files, |event, reporter| {
        if *event == Event::Prepared {
            slots.take(control)?;
        }
        if outputs.store(event, reporter)? {
            on_event(event);
        }
        Ok(())
    });
    drop(slots);
    match (outcome, outputs.unsaved.take()) {
        (Ok(outcome), _) => outputs.finish(config, &outcome).map(|()| outcome),
        (Err(error), Some(unsaved)) if error.downcast_ref() == Some(&Error::Cancelled) => {
            Err(unsaved)
        }
        (Err(error), _) => Err(error),
    }
}

/// What a search writes to disk.
struct Outputs {
    checkpoint: Option<CheckpointFile>,
    /// Why the last checkpoint was not written.
    unsaved: Option<anyhow::Error>,
    dump: Option<Spool>,
}

impl Outputs {
    /// Fails if any of it could not be written.
    fn new(config: &Config) -> Result<Self> {
        let mut places = Vec::new();
        for name in written_names(config) {
            PendingFile::try_out(&name)?;
            let place = place_of(&name)?;
            ensure!(
                !places.contains(&place),
                "{name} would be written twice; give --fnameout, --fnameChkPoint and other outputs names of their own"
            );
            places.push(place);
        }
        let checkpoint = config.resources.checkpoint_file.as_deref();
        Ok(Self {
            checkpoint: checkpoint.map(CheckpointFile::new).transpose()?,
            unsaved: None,
            dump: None,
        })
    }

    /// Writes what an event brings. Gives false for a checkpoint that was not written.
    fn store(&mut self, event: &Event, reporter: &Reporter) -> Result<bool> {
        match (event, &self.checkpoint) {
            (Event::Append { file, text }, _) => {
                let spool = match &mut self.dump {
                    Some(spool) => spool,
                    None => self.dump.insert(Spool::create(file)?),
                };
                spool.append(text.as_bytes())?;
            }
            (Event::CheckpointRefused(reason), Some(file)) => {
                let (name, aside) = (&file.name, file.set_aside()?);
                reporter.warn(format_args!(
                    "the checkpoint {name} is not used: {reason}. It is now {aside}, and the search starts afresh"
                ));
            }
            (Event::CheckpointsVoid, Some(file)) => file.remove()?,
            (Event::Checkpoint(_), None) => return Ok(false),
            // The work is still in memory, and the disk may have room again by the end.
            (Event::Checkpoint(bytes), Some(file)) => {
                let failure = file.write(bytes).err();
                if let (Some(error), None) = (&failure, &self.unsaved) {
                    reporter.warn(format_args!(
                        "{error:#}. The search goes on, and keeps trying"
                    ));
                }
                self.unsaved = failure;
                return Ok(self.unsaved.is_none());
            }
            _ => {}
        }
        Ok(true)
    }

    /// The checkpoint goes last, so that results which cannot be written are not lost.
    fn finish(self, config: &Config, outcome: &Outcome) -> Result<()> {
        let (tables, whole): (Vec<_>, Vec<_>) = (outcome.files.iter())
            .partition(|(name, _)| config.appended_names().any(|table| table == name));
        let mut pending = Vec::new();
        for (name, text) in whole {
            let mut file = PendingFile::create(name)?;
            match config.is_unit() && name.ends_with(".gz") {
                true => file.append(&gzipped(text.as_bytes())?)?,
                false => file.append(text.as_bytes())?,
            }
            pending.push(file);
        }
        pending.extend(self.dump.map(Spool::into_pending).transpose()?);
        PendingFile::finish_all(pending)?;
        if let Some(Err(error)) = self.checkpoint.map(|file| file.remove()) {
            warn(format_args!("{error:#}"));
        }
        tables.into_iter().try_for_each(|(name, text)| {
            append_rows(name, text).with_context(|| format!("cannot write {name}"))
        })
    }
}

/// One write, so that searches may share the file. Only an empty one gets the comment lines.
fn append_rows(name: &str, table: &str) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(name)?;
    let is_new = file.metadata()?.len() == 0;
    let lines = table.split_inclusive('\n');
    let text: String = lines
        .filter(|line| is_new || !line.starts_with('%'))
        .collect();
    file.write_all(text.as_bytes())
}

/// The same for every way to spell a name in a folder that exists.
fn place_of(name: &str) -> io::Result<PathBuf> {
    let path = path::absolute(name)?;
    let folder = path.parent().unwrap_or(&path).canonicalize()?;
    Ok(folder.join(path.file_name().unwrap_or_default()))
}

/// Applies `--threads`, which only a process's first search can do.
pub(super) fn start_threads(resources: &Resources) -> Result<()> {
    static IS_STARTED: AtomicBool = AtomicBool::new(false);
    let is_first = !IS_STARTED.swap(true, Ordering::Relaxed);
    if let Some(threads) = resources.threads.filter(|_| is_first) {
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
    search_in(
        &Workbench::default(),
        &Session::default(),
        config,
        files,
        |event, _| match event {
            Event::Append { file, text } => append(file, text),
            _ => Ok(()),
        },
    )
}

/// An error from `on_event` ends the search.
fn search_in(
    workbench: &Workbench,
    session: &Session,
    config: &Config,
    files: &dyn Files,
    mut on_event: impl FnMut(&Event, &Reporter) -> Result<()>,
) -> Result<Outcome> {
    start_threads(&config.resources)?;
    let (mut reporter, mut handled) = (Reporter::default(), Ok(()));
    let outcome = pollster::block_on(Search::run_on(workbench, session, config, files, |event| {
        reporter.show(&event);
        handled = on_event(&event, &reporter);
        if handled.is_ok() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    }));
    handled?;
    Ok(outcome?)
}
