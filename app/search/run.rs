//! What the steps of one search share: its caller, its ledger, and the checkpoints of that.

use std::cell::{Cell, OnceCell, RefCell};
use std::time::Duration;

use futures_timer::Delay;
use web_time::Instant;

use super::checkpoint::{self, Fingerprint};
use super::ledger::Ledger;
use super::session::GLANCE;
use super::{Event, Progress, Session};
use crate::plan::{Prepared, Resources};
use crate::{Error, Result};

pub type Report<'a> = &'a dyn Fn(Event) -> Result<()>;

pub struct Run<'a> {
    pub session: &'a Session,
    pub resources: &'a Resources,
    pub prepared: &'a Prepared,
    pub ledger: RefCell<Ledger<'a>>,
    report: Report<'a>,
    /// It takes a pass over the data, which a search without checkpoints is spared.
    fingerprint: OnceCell<Fingerprint>,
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
            ledger: RefCell::new(Ledger::new(prepared)),
            report,
            fingerprint: OnceCell::new(),
            last_checkpoint: Cell::new(Instant::now()),
        }
    }

    pub fn report(&self, event: Event) -> Result<()> {
        (self.report)(event)
    }

    /// The share of the time for which a device may work, in per cent.
    pub fn load(&self) -> u32 {
        let wish = self.session.control.load().or(self.resources.gpu_load);
        wish.unwrap_or(100).clamp(1, 100)
    }

    /// Takes up the session's checkpoint, if it has one that can be trusted.
    pub fn resume(&self) -> Result<()> {
        match self.resumed_ledger() {
            None => Ok(()),
            Some(Err(reason)) => self.report(Event::CheckpointRefused(reason)),
            Some(Ok(ledger)) => {
                let progress = Progress::at_start(&ledger);
                self.ledger.replace(ledger);
                self.report(Event::Resumed(progress))
            }
        }
    }

    fn resumed_ledger(&self) -> Option<Result<Ledger<'a>, String>> {
        let bytes = self.session.resume.as_deref()?;
        Some(checkpoint::read(bytes, self.fingerprint(), self.prepared))
    }

    fn fingerprint(&self) -> &Fingerprint {
        self.fingerprint
            .get_or_init(|| checkpoint::fingerprint(self.prepared))
    }

    pub fn checkpoint(&self) -> Result<()> {
        let bytes = checkpoint::write(&self.ledger.borrow(), self.fingerprint());
        self.report(Event::Checkpoint(bytes))?;
        // Counted from now, so that a slow disk cannot take all the time.
        self.last_checkpoint.set(Instant::now());
        Ok(())
    }

    /// Makes a checkpoint if one is due, and ends the search if it has been stopped.
    pub fn obey(&self) -> Result<()> {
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

    /// Obeys the control until no time is `left` and the search is not paused.
    pub async fn wait(&self, left: impl Fn() -> Duration) -> Result<()> {
        let (control, mut is_saved) = (&self.session.control, false);
        loop {
            let nap = if control.is_paused() {
                // A pause may well end in a shutdown.
                if !is_saved && self.session.checkpoint_period.is_some() {
                    control.checkpoint();
                }
                is_saved = true;
                GLANCE
            } else {
                left().min(GLANCE)
            };
            if nap.is_zero() {
                return Ok(());
            }
            Delay::new(nap).await;
            self.obey()?;
        }
    }
}
