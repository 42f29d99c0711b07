//! Running a search: progress on the terminal, checkpoints and result files.

use std::fs::File;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use chirpless::internal::{SearchCache, SearchJob};
use chirpless::{Config, Control, Error, Event, Files, Outcome, Resources, Session};

use crate::files::path_of;
use crate::gpu::{assigned, slots::GpuSlots};
use crate::output::checkpoint::CheckpointFile;
use crate::output::file::{PendingFile, Spool, gzipped};
use crate::output::{CallbackError, Outputs};
use crate::terminal::progress::Reporter;

/// Applies a scheduler's choice of GPU, and `--threads`.
pub fn configure(resources: &mut Resources) -> Result<()> {
    assigned::apply(&mut resources.device)?;
    start_threads(resources.threads)
}

/// Only the first call in a process has an effect.
pub fn start_threads(threads: Option<usize>) -> Result<()> {
    static IS_STARTED: AtomicBool = AtomicBool::new(false);
    if let (false, Some(threads)) = (IS_STARTED.swap(true, Ordering::Relaxed), threads) {
        (rayon::ThreadPoolBuilder::new().num_threads(threads))
            .build_global()
            .with_context(|| format!("cannot start --threads={threads}"))?;
    }
    Ok(())
}

pub fn is_cancelled(error: &anyhow::Error) -> bool {
    error.downcast_ref() == Some(&Error::Cancelled)
}

/// Whether searches append to the output `name`, as they do to timing tables.
pub fn is_appended(config: &Config, name: &str) -> bool {
    config.appended_names().any(|table| table == name)
}

/// The outputs and the checkpoint.
pub fn written_names(config: &Config) -> Vec<String> {
    let mut names = config.output_names();
    names.extend(config.resources.checkpoint_file.clone());
    names
}

/// Runs a search from its checkpoint, if there is one, and writes its result files.
///
/// Without a `cache` to keep them in, the devices close while the files are written.
/// `on_event` sees a checkpoint only once it is on disk. A stop returns [`Error::Cancelled`].
pub fn run_search(
    cache: Option<&SearchCache>,
    config: &Config,
    files: &dyn Files,
    outputs: &Outputs,
    control: &Control,
    mut on_event: impl FnMut(&Event),
) -> Result<Outcome> {
    let mut writer = Writer::new(config, outputs)?;
    let mut session = Session::default();
    session.control = control.clone();
    if let Some(file) = &mut writer.checkpoint {
        session.other_checkpoints = file.read_all()?;
        session.checkpoint_period = config.resources.checkpoint_period;
    }
    let slots = GpuSlots::open(&config.resources)?;
    start_threads(config.resources.threads)?;
    let (mut reporter, mut failure) = (Reporter::default(), CallbackError::default());
    let mut handle = |event: Event| -> Result<()> {
        reporter.show(&event);
        if event == Event::Prepared {
            slots.acquire(control)?;
        }
        if writer.store(&event, &reporter)? {
            on_event(&event);
        }
        Ok(())
    };
    let own_cache = SearchCache::default();
    let search = SearchJob::of(config, files).run(cache.unwrap_or(&own_cache), &session, |event| {
        (failure.catch(handle(event))).map_or(ControlFlow::Break(()), ControlFlow::Continue)
    });
    let outcome = pollster::block_on(search);
    drop((reporter, slots));
    match failure.or(outcome) {
        Ok(outcome) => std::thread::scope(|scope| {
            scope.spawn(|| drop(own_cache));
            writer.finish(config, &outcome, outputs).map(|()| outcome)
        }),
        Err(error) if is_cancelled(&error) => Err(writer.checkpoint_error.unwrap_or(error)),
        Err(error) => Err(error),
    }
}

/// Writes a search's files.
struct Writer {
    checkpoint: Option<CheckpointFile>,
    /// Why the last checkpoint was not written.
    checkpoint_error: Option<anyhow::Error>,
    dump: Option<Spool>,
}

impl Writer {
    /// Fails if any of the files could not be written.
    fn new(config: &Config, outputs: &Outputs) -> Result<Self> {
        outputs.check_writable(&written_names(config))?;
        for name in config.appended_names() {
            if path_of(name).is_file() {
                (File::options().append(true).open(path_of(name)))
                    .with_context(|| format!("cannot write {name}"))?;
            }
        }
        let checkpoint = config.resources.checkpoint_file.as_deref();
        Ok(Self {
            checkpoint: checkpoint.map(CheckpointFile::new).transpose()?,
            checkpoint_error: None,
            dump: None,
        })
    }

    /// Writes an event's data. Returns false for a checkpoint that was not written.
    fn store(&mut self, event: &Event, reporter: &Reporter) -> Result<bool> {
        match (event, &mut self.checkpoint) {
            (Event::Append { file, text }, _) => match &mut self.dump {
                Some(spool) => spool.append(text)?,
                None => self.dump.insert(Spool::create(file)?).append(text)?,
            },
            (Event::Resumed(_), Some(file)) => file.resumed(),
            (Event::CheckpointRefused(reason), Some(file)) => reporter.warn(file.refused(reason)?),
            (Event::CheckpointsVoid, Some(file)) => file.remove()?,
            (Event::Checkpoint(_), None) => return Ok(false),
            // The work is still in memory, and the disk may have room again by the end.
            (Event::Checkpoint(bytes), Some(file)) => {
                let failure = file.write(bytes).err();
                if let (Some(error), None) = (&failure, &self.checkpoint_error) {
                    reporter.warn(format!("{error:#}. The search continues, and will retry"));
                }
                self.checkpoint_error = failure;
                return Ok(self.checkpoint_error.is_none());
            }
            _ => {}
        }
        Ok(true)
    }

    /// The checkpoint is removed last, so that results that cannot be written are not lost.
    fn finish(self, config: &Config, outcome: &Outcome, outputs: &Outputs) -> Result<()> {
        let (tables, whole): (Vec<_>, Vec<_>) =
            (outcome.files.iter()).partition(|(name, _)| is_appended(config, name));
        let mut pending = Vec::new();
        for (name, text) in whole {
            pending.push(match config.is_unit() && name.ends_with(".gz") {
                true => PendingFile::with_contents(name, gzipped(text)?)?,
                false => PendingFile::with_contents(name, text)?,
            });
        }
        pending.extend(self.dump.map(Spool::into_pending).transpose()?);
        outputs.finish(pending)?;
        if let Some(Err(error)) = self.checkpoint.map(|mut file| file.remove()) {
            warning!("{error:#}");
        }
        tables.into_iter().try_for_each(|(name, text)| {
            append_rows(name, text).with_context(|| format!("cannot write {name}"))
        })
    }
}

/// Uses a single write, so that searches can share the file. Only an empty file gets the comment lines.
fn append_rows(name: &str, table: &str) -> io::Result<()> {
    let mut file = (File::options().append(true).create(true)).open(path_of(name))?;
    let is_new = file.metadata()?.len() == 0;
    let is_wanted = |line: &&str| is_new || !line.starts_with('%');
    let text: String = table.split_inclusive('\n').filter(is_wanted).collect();
    file.write_all(text.as_bytes())
}
