//! A unit of a campaign that is a follow-up or injections.

use std::cell::Cell;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use chirpless::internal::formats::{UnitResult, read_result_text};
use chirpless::internal::lalsuite::options::Options;
use chirpless::internal::lalsuite::unit_of;
use chirpless::internal::study::WholeSearch;
use chirpless::internal::{SearchJob, SharedDevice};
use chirpless::{Config, Control, Files, Resources};
use serde::{Deserialize, Serialize};

use super::journal::Journal;
use super::{PAUSE_POLL, Runner, Work};
use crate::gpu::slots::GpuSlots;
use crate::output::Outputs;
use crate::output::file::gzipped;
use crate::search::{start_threads, written_names};
use crate::terminal::progress::progress;
use crate::terminal::warn_all;

/// The file of `--unitWork`. With the search's flags, it decides every value.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkFile<W = Work> {
    /// That of the bands of the search's own campaign.
    pub band_width: Option<f64>,
    /// It sets the stretches, so no machine may change it.
    pub gpu_memory: Option<u64>,
    pub work: W,
}

/// One band of a campaign.
pub struct Assignment {
    config: Config,
    band_width: Option<f64>,
    pub work: Work,
}

impl Assignment {
    /// `config` has the band's flags.
    pub fn read(mut config: Config, files: &dyn Files) -> Result<Self> {
        let name = Options::of(&config).text("unitWork").unwrap_or_default();
        let file: WorkFile =
            serde_json::from_str(&read_result_text(name, files)?).with_context(|| {
                format!("{name} is damaged; split again into a new folder, and copy it from there")
            })?;
        config.resources.gpu_memory = file.gpu_memory;
        Ok(Self {
            config,
            band_width: file.band_width,
            work: file.work,
        })
    }

    /// Fails unless the flags and files are those that were split.
    pub fn open<'a>(
        &'a self,
        files: &'a dyn Files,
        device: &'a SharedDevice,
    ) -> Result<WholeSearch<'a>> {
        let job = SearchJob {
            device: Some(device),
            band_width: self.band_width,
            ..SearchJob::of(&self.config, files)
        };
        Ok(WholeSearch::open(job, &mut Vec::new())?)
    }
}

/// Whether a search's flags are those of such a unit.
pub fn is_study(config: &Config) -> bool {
    Options::of(config).given("unitWork")
}

/// How a unit is run.
pub struct Host<'a> {
    pub files: &'a dyn Files,
    pub outputs: &'a Outputs,
    pub control: &'a Control,
    pub device: &'a SharedDevice,
    /// It gets the fraction done, or nothing at a checkpoint.
    pub report: &'a dyn Fn(Option<f64>),
}

impl Host<'_> {
    /// Runs a unit from its checkpoint, if there is one, and writes its result.
    pub fn run(&self, config: &Config) -> Result<()> {
        let (share, resources) = (unit_of(config), &config.resources);
        let (signature, points) =
            share.context("--unitWork needs --unitPart and --unitSignature, as split sets them")?;
        self.outputs.check_writable(&written_names(config))?;
        start_threads(resources.threads)?;
        let (started, band) = (
            Instant::now(),
            Assignment::read(config.clone(), self.files)?,
        );
        let whole = band.open(self.files, self.device)?;
        let (items, count) = (
            points.start as usize..points.end as usize,
            band.work.items(),
        );
        ensure!(
            items.end <= count,
            "--unitPart ends at {}, but there are only {count} items",
            items.end
        );
        let digest = format!("{signature} {items:?} {}", crate::VERSION);
        let mut journal = Journal::open(resources.checkpoint_file.as_deref(), &digest)?;
        let left = items.len().saturating_sub(journal.count());
        let slots = GpuSlots::open(resources)?;
        slots.acquire(self.control)?;
        let rested = Cell::new(Instant::now());
        let on_saved = || {
            (self.report)(None);
            self.rest(resources, &rested);
        };
        let mut runner = Runner::new(&whole);
        (runner.control, runner.on_saved) = (self.control.clone(), &on_saved);
        let mut show = progress(band.work.activity());
        runner.complete(&[(&band.work, items.clone())], &mut journal, &mut |share| {
            show(share);
            (self.report)(Some(share));
        })?;
        drop((show, slots));
        warn_all(&runner.following.warnings);
        let lines = (0..items.len())
            .map(|at| journal.line(at))
            .collect::<Result<Vec<_>>>()?;
        let seconds = started.elapsed().as_secs_f64() * items.len() as f64 / left.max(1) as f64;
        let device = pollster::block_on(self.device.name())?;
        let text = UnitResult::of_outcomes(signature, points, seconds, &device, &lines).to_text("");
        let name = &config.output_names()[0];
        match name.ends_with(".gz") {
            true => self.outputs.write(&[(name, gzipped(&text)?)])?,
            false => self.outputs.write(&[(name, text)])?,
        }
        journal.remove();
        Ok(())
    }

    /// Leaves the device idle after a batch, for as long as `--gpuLoad` asks.
    fn rest(&self, resources: &Resources, rested: &Cell<Instant>) {
        let load = resources.gpu_load.unwrap_or(100).max(1);
        let end = rested.get() + rested.get().elapsed() * 100 / load;
        while Instant::now() < end && !self.control.is_stopped() {
            std::thread::sleep(PAUSE_POLL);
        }
        rested.set(Instant::now());
    }
}
