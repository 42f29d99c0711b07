//! `chirpless run`.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use chirpless::internal::campaign::{Unit, number_ranges};
use chirpless::internal::lalsuite::{MAX_GPU_SLOTS, parse_gpu_load};
use chirpless::internal::{SearchCache, SharedDevice};
use chirpless::{Config, Control, DeviceChoice, Disk, Error, Resources, Tuning};

use super::values::{DeviceArgs, count, period};
use crate::campaign::results::State;
use crate::campaign::{CampaignFolder, Root};
use crate::gpu::{adapters, hardware};
use crate::output::file::is_locked_elsewhere;
use crate::output::{Existing, Outputs};
use crate::search::{is_cancelled, run_search};
use crate::study::unit::{Host, is_study};
use crate::terminal::signals::{INTERRUPTED, stop_on_signal};

/// After this many failures in a row, the machine is assumed to be at fault.
const MAX_FAILURES: usize = 5;

const DETAILS: &str = "\
It runs the units that have no valid result. --device=auto uses the GPUs that a scheduler assigned, or else every real \
GPU. Ctrl-C saves a checkpoint, and the same command resumes. Several machines can work on one shared folder.

Examples:
  chirpless run campaign
  chirpless run campaign --units=0-99 --device=1";

/// Run a campaign's units on this machine
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// The campaign's folder
    dir: String,
    /// Only these units, such as 0-99,250 [default: all]
    #[arg(long, value_name = "RANGE,...")]
    units: Vec<String>,
    #[command(flatten)]
    device: DeviceArgs,
    /// Percentage of the time for which the device works, to keep a desktop usable [default: 100]
    #[arg(long = "gpuLoad", value_name = "PERCENT", value_parser = parse_gpu_load)]
    gpu_load: Option<u32>,
    /// Prepare each unit, then wait until fewer than this many other searches use the GPU
    #[arg(long = "gpuSlots", value_name = "N", value_parser = count(1, MAX_GPU_SLOTS))]
    gpu_slots: Option<usize>,
    /// Time between checkpoints
    #[arg(long = "checkpointPeriod", value_name = "SECONDS", default_value = "60", value_parser = period)]
    checkpoint_period: Duration,
}

struct Runner {
    folder: CampaignFolder,
    resources: Resources,
    cache: SearchCache,
    /// For a follow-up or injections.
    device: OnceCell<SharedDevice>,
    control: Control,
}

enum Attempt {
    Searched,
    AlreadyDone,
    Locked,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut folder = CampaignFolder::open(&self.dir)?;
        let numbers = unit_numbers(&self.units, folder.campaign.unit_count())?;
        let mut resources = self.device.start()?;
        (resources.gpu_load, resources.gpu_slots) = (self.gpu_load, self.gpu_slots);
        resources.checkpoint_period = Some(self.checkpoint_period);
        if resources.device == DeviceChoice::Auto && hardware(adapters()).len() > 1 {
            resources.device = DeviceChoice::All;
        }
        // The paths in a unit's config file are relative to the campaign's folder.
        std::env::set_current_dir(&folder.root.0).context(format!("cannot enter {}", self.dir))?;
        folder.root = Root(".".into());
        let runner = Runner {
            folder,
            resources,
            cache: SearchCache::default(),
            device: OnceCell::new(),
            control: stop_on_signal(INTERRUPTED)?,
        };
        match runner.run_all(&numbers) {
            Err(error) if is_cancelled(&error) => {
                note!("Stopped. Run the same command to resume from the checkpoint.");
                Ok(ExitCode::from(INTERRUPTED))
            }
            outcome => outcome.map(|()| ExitCode::SUCCESS),
        }
    }
}

/// The units in a list such as `0-4,7`, in order. An empty list means all.
fn unit_numbers(list: &[String], count: u64) -> Result<Vec<u64>> {
    let mut numbers = Vec::from_iter((0..count).filter(|_| list.is_empty()));
    for item in list {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        match [first, last].map(|number| number.trim().parse::<u64>()) {
            [Ok(first), Ok(last)] if first <= last && last < count => numbers.extend(first..=last),
            _ => bail!(
                "'{item}' is not a unit or a range such as 3-7; the units are 0 to {}",
                count - 1
            ),
        }
    }
    numbers.sort_unstable();
    numbers.dedup();
    Ok(numbers)
}

impl Runner {
    fn run_all(&self, numbers: &[u64]) -> Result<()> {
        let (mut searched, mut done, mut in_a_row) = (0, 0, 0);
        let (mut locked, mut failed) = (Vec::new(), Vec::new());
        for (index, &number) in numbers.iter().enumerate() {
            ensure!(!self.control.is_stopped(), Error::Cancelled);
            let unit = self.folder.campaign.unit(number);
            match self.attempt(&unit, &format!("{} of {}", index + 1, numbers.len())) {
                Ok(Attempt::Searched) => (searched, in_a_row) = (searched + 1, 0),
                Ok(Attempt::AlreadyDone) => done += 1,
                Ok(Attempt::Locked) => locked.push(number),
                Err(error) if is_cancelled(&error) => return Err(error),
                Err(error) => {
                    if let Err(unsaved) = self.folder.save_failure(&unit, &format!("{error:#}\n")) {
                        warning!("{unsaved:#}");
                    }
                    failed.push(number);
                    in_a_row += 1;
                    let is_device = matches!(error.downcast_ref(), Some(Error::Device(_)));
                    if is_device || in_a_row == MAX_FAILURES {
                        let failed = number_ranges(&failed);
                        return Err(
                            error.context(format!("giving up after unit(s) {failed} failed"))
                        );
                    }
                    warning!("unit {number} failed: {error:#}");
                }
            }
        }
        let verb = if self.folder.campaign.is_study() {
            "Ran"
        } else {
            "Searched"
        };
        outln!("{verb} {searched} unit(s); {done} were done already");
        if !locked.is_empty() {
            outln!("Other processes were running {}", number_ranges(&locked));
        }
        ensure!(
            failed.is_empty(),
            "unit(s) {} failed; 'chirpless status' says why, and the same command retries them",
            number_ranges(&failed)
        );
        Ok(())
    }

    fn attempt(&self, unit: &Unit, position: &str) -> Result<Attempt> {
        if self.folder.state(unit).is_done() {
            return Ok(Attempt::AlreadyDone);
        }
        let lock_name = format!("{}.lock", unit.checkpoint_name());
        self.folder.root.create_parent(&lock_name)?;
        self.folder.root.create_parent(&unit.result_name())?;
        let lock = File::create(&lock_name).with_context(|| format!("cannot write {lock_name}"))?;
        // On a file system without locks a unit may run twice, with the same result.
        if is_locked_elsewhere(&lock) {
            return Ok(Attempt::Locked);
        }
        let attempt = self.search(unit, position);
        drop(fs::remove_file(lock_name));
        attempt
    }

    fn search(&self, unit: &Unit, position: &str) -> Result<Attempt> {
        match self.folder.state(unit) {
            State::Done { .. } => return Ok(Attempt::AlreadyDone),
            State::Invalid(problem) => self.folder.refuse(unit, &problem)?,
            State::Failed(_) | State::Pending => {}
        }
        note!("Unit {} ({position})", unit.number);
        let (name, outputs) = (unit.config_name(), Outputs::new(Existing::Replaced));
        let mut config = Config::from_args(&[format!("@{name}")], &Disk)?;
        // The command line overrides the unit's file, which users may edit.
        let (own, given) = (&mut config.resources, &self.resources);
        (own.device, own.checkpoint_period) = (given.device.clone(), given.checkpoint_period);
        own.gpu_memory = given.gpu_memory.or(own.gpu_memory);
        own.gpu_load = given.gpu_load.or(own.gpu_load);
        own.gpu_slots = given.gpu_slots.or(own.gpu_slots);
        own.threads = given.threads.or(own.threads);
        if given.tuning != Tuning::default() {
            own.tuning = given.tuning;
        }
        if is_study(&config) {
            let host = Host {
                files: &Disk,
                outputs: &outputs,
                control: &self.control,
                device: self
                    .device
                    .get_or_init(|| SharedDevice::open(&given.device)),
                report: &|_| (),
            };
            host.run(&config)?;
        } else {
            run_search(
                Some(&self.cache),
                &config,
                &Disk,
                &outputs,
                &self.control,
                |_| {},
            )?;
        }
        ensure!(
            self.folder.state(unit).is_done(),
            "{name} does not give this unit's result; delete it and repeat the split, which restores it"
        );
        self.folder.clear_failure(unit);
        Ok(Attempt::Searched)
    }
}
