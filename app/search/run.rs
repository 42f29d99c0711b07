//! What the steps of one search share: its caller, its state, and the checkpoints of that.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures_timer::Delay;
use web_time::Instant;

use super::audit::Audit;
use super::checkpoint::{self, Fingerprint};
use super::session::POLL_PERIOD;
use super::state::{Contributor, SearchState};
use super::toplists::GridIndex;
use super::{Event, Progress, Session, Setup};
use crate::engine::Device;
use crate::engine::scoring::Record;
use crate::engine::stage::Stage;
use crate::plan::{Prepared, Resources};
use crate::{Error, Result};

pub type Report<'a> = &'a dyn Fn(Event) -> Result<()>;

pub struct Run<'a> {
    pub session: &'a Session,
    pub resources: &'a Resources,
    pub prepared: &'a Prepared,
    pub state: RefCell<SearchState<'a>>,
    pub audit: Audit<'a>,
    /// The GPU that has just been found to compute wrongly.
    pub faulty: Cell<Option<Contributor>>,
    distrusted: RefCell<Vec<Contributor>>,
    report: Report<'a>,
    fingerprint: Fingerprint,
    last_checkpoint: Cell<Instant>,
}

impl<'a> Run<'a> {
    pub fn new(
        session: &'a Session,
        resources: &'a Resources,
        prepared: &'a Prepared,
        report: Report<'a>,
    ) -> Self {
        Self {
            session,
            resources,
            prepared,
            state: RefCell::new(SearchState::new(prepared)),
            audit: Audit::new(&prepared.plan, &session.control),
            faulty: Cell::new(None),
            distrusted: RefCell::default(),
            report,
            fingerprint: checkpoint::fingerprint(prepared),
            last_checkpoint: Cell::new(Instant::now()),
        }
    }

    pub fn report(&self, event: Event) -> Result<()> {
        (self.report)(event)
    }

    /// The share of the time for which a device may work, in per cent.
    pub fn load(&self) -> u32 {
        let asked = self.session.control.load().or(self.resources.gpu_load);
        asked.unwrap_or(100).clamp(1, 100)
    }

    /// Loads the session's checkpoint, if it has one that can be trusted.
    pub fn resume(&self) -> Result<()> {
        for state in self.stored_states() {
            match state {
                Err(reason) => self.report(Event::CheckpointRefused(reason))?,
                Ok(state) => {
                    let progress = Progress::at_start(&state);
                    self.state.replace(state);
                    return self.report(Event::Resumed(progress));
                }
            }
        }
        Ok(())
    }

    fn stored_states(&self) -> impl Iterator<Item = Result<SearchState<'a>, String>> {
        let session = self.session;
        (session.resume.iter().chain(&session.other_checkpoints))
            .map(|bytes| checkpoint::read(bytes, &self.fingerprint, self.prepared))
    }

    /// The workers that take over, if `devices` is the search's own CPU engine.
    pub fn workers_in_place_of(&self, devices: &[Device]) -> Option<Vec<Device>> {
        (self.session.workers).in_place_of(devices, self.resources, self.prepared)
    }

    pub fn setup(&self, devices: &[Device]) -> Setup {
        let Prepared { plan, data, .. } = self.prepared;
        let workers = self.workers_in_place_of(devices);
        Setup {
            device: Device::info_of(workers.as_deref().unwrap_or(devices)),
            templates: plan.template_count(),
            sky_points: plan.grid.sky.len(),
            orbits: plan.grid.orbits.map_or(0, |own| own.count()),
            segments: data.segments.len(),
            sfts: data.sft_count(),
            detectors: Vec::from_iter(data.detectors.iter().map(|own| own.name().to_owned())),
        }
    }

    pub fn checkpoint(&self) -> Result<()> {
        let bytes = checkpoint::write(&self.state.borrow(), &self.fingerprint);
        self.report(Event::Checkpoint(bytes))?;
        // Counted from now, so that a slow disk cannot take all the time.
        self.last_checkpoint.set(Instant::now());
        Ok(())
    }

    /// Checks a record of the state on the CPU, if a GPU made it.
    pub fn check(&self, stage: &Stage, template: GridIndex, record: &Record) -> Result<()> {
        if !self.state.borrow().metadata.contributors[record.entry as usize].is_gpu {
            return Ok(());
        }
        let fault = self.audit.check(stage, template, record)?;
        fault.map_or(Ok(()), |fault| Err(self.mark_faulty(record.entry, &fault)))
    }

    /// The error for one of the state's contributors that computes wrongly.
    pub fn mark_faulty(&self, contributor: u32, fault: &str) -> Error {
        let contributor = self.state.borrow().metadata.contributors[contributor as usize].clone();
        let error = contributor.wrong_results(fault);
        self.faulty.set(Some(contributor));
        error
    }

    /// Goes back to the session's checkpoint if `faulty` did not contribute to that, or else to the start.
    /// Picking its records out would not do: they have pushed others off the lists.
    pub fn drop_results_of(&self, faulty: &Contributor) -> Result<()> {
        if !self.state.borrow().metadata.contributors.contains(faulty) {
            return Ok(());
        }
        let mut distrusted = self.distrusted.borrow_mut();
        distrusted.push(faulty.clone());
        let resumed = self.stored_states().find_map(Result::ok);
        let clean = resumed.filter(|state| {
            !distrusted
                .iter()
                .any(|bad| state.metadata.contributors.contains(bad))
        });
        self.state
            .replace(clean.unwrap_or_else(|| SearchState::new(self.prepared)));
        self.report(Event::CheckpointsVoid)?;
        self.checkpoint()
    }

    /// Makes a checkpoint if one is due, and ends the search if it has been stopped.
    pub fn poll_control(&self) -> Result<()> {
        let control = &self.session.control;
        let (is_stopped, period) = (control.is_stopped(), self.session.checkpoint_period);
        let is_due = period.is_some_and(|period| self.last_checkpoint.get().elapsed() >= period);
        if control.take_checkpoint_request() || is_stopped || (is_due && !control.is_paused()) {
            self.checkpoint()?;
        }
        if is_stopped {
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    /// Polls the control until no time is `left` and the search is not paused.
    pub async fn wait(&self, left: impl Fn() -> Duration) -> Result<()> {
        let (control, mut is_saved) = (&self.session.control, false);
        loop {
            let delay = if control.is_paused() {
                // A pause may well end in a shutdown.
                if !is_saved && self.session.checkpoint_period.is_some() {
                    control.checkpoint();
                }
                is_saved = true;
                POLL_PERIOD
            } else {
                left().min(POLL_PERIOD)
            };
            if delay.is_zero() {
                return Ok(());
            }
            Delay::new(delay).await;
            self.poll_control()?;
        }
    }
}
