//! The searches of one task, and the delivery of their results.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use chirpless::internal::SharedDevice;
use chirpless::{Config, Control, Event};

use super::SlotFiles;
use super::client::Status;
use crate::output::file::{PendingFile, replace_file, sync_folder_of};
use crate::output::{Existing, Outputs};
use crate::search::run_search;
use crate::study::unit::{Host, is_study};

/// The sweep's part of a search's progress; the rest is the recalculation's.
const SWEEP_SHARE: f64 = 0.98;

/// A search that writes into the slot. Its files then move to where the client looks for them.
pub struct Job {
    pub config: Config,
    /// From and to. At least one; the first is written and moved last, so its presence shows that the rest are complete.
    pub deliveries: Vec<(String, String)>,
}

/// Runs the jobs that an earlier run has not finished.
pub fn run_jobs(
    jobs: &[Job],
    files: &SlotFiles,
    control: &Control,
    report: &dyn Fn(Status),
) -> Result<()> {
    for (index, job) in jobs.iter().enumerate() {
        let advance =
            |share: f64| report(Status::Progress((index as f64 + share) / jobs.len() as f64));
        if job.deliveries.iter().all(|(_, to)| Path::new(to).exists()) {
            note!("{} exists already", job.deliveries[0].1);
            continue;
        }
        if jobs.len() > 1 {
            note!("Search {} of {}", index + 1, jobs.len());
        }
        job.run(files, control, &|share| match share {
            Some(share) => advance(share),
            None => report(Status::Saved),
        })?;
        advance(1.0);
        report(Status::Saved);
    }
    report(Status::Progress(1.0));
    Ok(())
}

impl Job {
    /// `report` gets the fraction done, or nothing at a checkpoint.
    fn run(
        &self,
        files: &SlotFiles,
        control: &Control,
        report: &dyn Fn(Option<f64>),
    ) -> Result<()> {
        for (_, to) in &self.deliveries {
            PendingFile::probe(to)?;
        }
        if !Path::new(&self.deliveries[0].0).exists() {
            // Everything in a slot belongs to this task.
            let outputs = &Outputs::new(Existing::Replaced);
            if is_study(&self.config) {
                let device = &SharedDevice::open(&self.config.resources.device);
                Host {
                    files,
                    outputs,
                    control,
                    device,
                    report,
                }
                .run(&self.config)?;
            } else {
                let on_event = |event: &_| pass_on(event, report);
                let outcome = run_search(None, &self.config, files, outputs, control, on_event)?;
                // The server gets only the end of a long log.
                note!("Searched on {}", outcome.setup.device);
            }
        }
        let waiting = (self.deliveries.iter().rev()).filter(|(from, _)| Path::new(from).exists());
        for (from, to) in waiting {
            deliver(from, to).with_context(|| format!("cannot move {from} to {to}"))?;
        }
        Ok(())
    }
}

fn pass_on(event: &Event, report: &dyn Fn(Option<f64>)) {
    let advance = |share| report(Some(share));
    match *event {
        Event::Progress(progress) | Event::Resumed(progress) => {
            advance(SWEEP_SHARE * progress.done as f64 / progress.total.max(1) as f64);
        }
        Event::Recalculating { done, candidates } => {
            advance(SWEEP_SHARE + (1.0 - SWEEP_SHARE) * done as f64 / candidates.max(1) as f64);
        }
        Event::Checkpoint(_) => report(None),
        _ => {}
    }
}

fn deliver(from: &str, to: &str) -> Result<()> {
    match fs::rename(from, to) {
        // Slots may be on a RAM disk.
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            replace_file(to, fs::read(from)?)?;
            Ok(fs::remove_file(from)?)
        }
        renamed => Ok(renamed.map(|()| sync_folder_of(Path::new(to)))?),
    }
}
