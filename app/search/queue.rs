//! An engine under the caller's control: it pauses, rests and stops between batches.

use std::time::Duration;

use futures_timer::Delay;
use web_time::Instant;

use super::Run;
use crate::Result;
use crate::engine::batch::{Batch, BatchOutput, Limits};
use crate::engine::stage::Stage;
use crate::engine::{Device, DeviceKind, Engine};

/// The CPU engine never waits by itself, and a browser delivers no message until it does.
const YIELD_PERIOD: Duration = Duration::from_millis(80);
/// Timers are too coarse for a shorter rest, so those add up.
const SHORTEST_REST: Duration = Duration::from_millis(4);

pub struct EngineQueue<'a, 'run, Note> {
    run: &'a Run<'run>,
    engine: Engine<'a, Note>,
    pub kind: DeviceKind,
    in_flight: usize,
    /// When the time at work was last counted.
    counted: Instant,
    /// Time at work that no rest has made up for.
    busy_time: Duration,
    last_yield: Instant,
}

impl<'a, 'run, Note> EngineQueue<'a, 'run, Note> {
    pub async fn new(run: &'a Run<'run>, device: &'a Device, stage: &'a Stage<'a>) -> Result<Self> {
        let engine = Engine::new(device, stage, run.resources.gpu_memory).await?;
        Ok(Self::around(engine, run, device))
    }

    pub fn around(engine: Engine<'a, Note>, run: &'a Run<'run>, device: &Device) -> Self {
        Self {
            run,
            engine,
            kind: device.info().kind,
            in_flight: 0,
            counted: Instant::now(),
            busy_time: Duration::ZERO,
            last_yield: Instant::now(),
        }
    }

    pub fn limits(&self) -> Limits {
        self.engine.limits()
    }

    /// An idle queue always has room. One that must pause or rest is drained first.
    pub fn has_room(&self) -> bool {
        let at_full_speed = self.run.load() == 100 && !self.run.session.control.is_paused();
        self.in_flight == 0 || (at_full_speed && self.engine.has_room())
    }

    pub fn expect(&mut self, skies: impl Iterator<Item = usize>) {
        self.engine.expect(skies);
    }

    pub fn submit(&mut self, batch: &Batch, note: Note) {
        self.in_flight += 1;
        self.engine.submit(batch, note);
    }

    /// The oldest batch's results, or `None` when there is no batch.
    pub async fn collect(&mut self) -> Result<Option<(Note, BatchOutput)>> {
        self.in_flight = self.in_flight.saturating_sub(1);
        self.engine.collect().await
    }

    /// Polls the control, at a moment when the state holds all that was collected. Gives the time
    /// for which the device stood idle.
    pub async fn between_batches(&mut self) -> Result<Duration> {
        let arrived = Instant::now();
        self.busy_time = match self.run.load() {
            100 => Duration::ZERO,
            _ => self.busy_time + (arrived - self.counted),
        };
        self.counted = arrived;
        if self.kind == DeviceKind::Cpu && self.last_yield.elapsed() > YIELD_PERIOD {
            Delay::new(Duration::ZERO).await;
            self.last_yield = Instant::now();
        }
        self.run.poll_control()?;
        if self.in_flight > 0 {
            return Ok(Duration::ZERO);
        }
        // Recomputed at each poll, so that a new load cuts a long rest short.
        let rest = || self.busy_time * (100 - self.run.load()) / self.run.load();
        let rests = rest() >= SHORTEST_REST;
        self.run
            .wait(|| rest().saturating_sub(arrived.elapsed()) * u32::from(rests))
            .await?;
        if rests {
            self.busy_time = Duration::ZERO;
        }
        self.counted = Instant::now();
        Ok(arrived.elapsed())
    }
}
