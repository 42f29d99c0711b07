//! A whole search: read, sweep the grid, recalculate, format.

mod advice;
mod audit;
mod cache;
mod checkpoint;
mod coarse_rows;
mod events;
mod guess;
mod known_answer;
mod load;
mod pace;
mod pool;
mod queue;
pub mod readers;
mod recalculate;
mod recovery;
mod run;
mod scan;
mod schedule;
mod session;
mod speed;
mod state;
mod sweep;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod toplists;
pub mod tuning;
mod watch;
mod writer;

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::future::try_join;
use web_time::Instant;

pub(crate) use self::advice::faster_method;
pub use self::cache::SearchCache;
pub use self::checkpoint::is_damaged_checkpoint;
pub use self::events::{Event, Outcome, Progress, Setup, Snapshot};
use self::known_answer::KnownAnswer;
use self::recovery::DeviceManager;
use self::run::{Report, Run};
pub(crate) use self::scan::{Scanned, scan};
pub use self::session::{Control, Session};
use self::speed::TooSlow;
use self::state::Contributor;
use self::toplists::Lists;
pub(crate) use self::toplists::{GridIndex, Toplists, by_key};
pub use self::writer::{Finished, Writer};
use crate::engine::profile::{Meter, Step};
use crate::engine::stage::Stage;
use crate::engine::{Device, DeviceInfo, Engine, SharedDevice, has_room_for_both};
use crate::formats::{Files, Store};
use crate::plan::{DeviceChoice, Method, Prepared, Resources, SearchSpec};
use crate::{Error, Result};

/// A search, its inputs, and what turns its results into files.
#[derive(Clone, Copy)]
pub struct SearchJob<'a> {
    /// What to search.
    pub spec: &'a SearchSpec,
    /// On which device.
    pub resources: &'a Resources,
    /// Where the spec's files are.
    pub files: &'a dyn Files,
    /// Without one, the outcome has no files.
    pub writer: Option<&'a dyn Writer>,
    /// The device for the steps after the search. Without one, each step opens its own.
    pub device: Option<&'a SharedDevice>,
    /// For those steps, the width in Hz of the bands of the campaign that ran it, if one did.
    pub band_width: Option<f64>,
}

impl SearchJob<'_> {
    pub(crate) fn shared_device(&self) -> SharedDevice {
        (self.device.cloned()).unwrap_or_else(|| SharedDevice::open(&self.resources.device))
    }

    /// Uses the devices and data that the last search left in `cache`.
    pub async fn run(
        self,
        cache: &SearchCache,
        session: &Session,
        on_event: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        let on_event = RefCell::new(on_event);
        let report = |event| {
            let flow = on_event.borrow_mut()(event);
            flow.continue_value().ok_or(Error::Cancelled)
        };
        search(cache, session, self, &Device::open, &report).await
    }
}

/// Runs the known-answer test for both methods, and names the device that passed.
pub async fn self_test(resources: &Resources) -> Result<DeviceInfo> {
    let devices = Device::open(&resources.device).await?;
    for method in [Method::Resamp, Method::Demod] {
        let test = KnownAnswer::of(method).await?;
        for device in &devices {
            if let Some(fault) = test.check(device).await? {
                return Err(Contributor::of(device).wrong_results(&fault));
            }
        }
    }
    Ok(Device::info_of(&devices))
}

async fn search(
    cache: &SearchCache,
    session: &Session,
    job: SearchJob<'_>,
    open: &(impl AsyncFn(&DeviceChoice) -> Result<Vec<Device>> + Sync),
    report: Report<'_>,
) -> Result<Outcome> {
    let started = Instant::now();
    let (resources, writer) = (job.resources, job.writer);
    let (prepared, test) = cache.take_band(job.spec)?.unzip();
    let kept = (cache.take_devices(resources), prepared);
    let (opened, prepared) = load::load(job, session, kept, open, report).await?;
    let run = Run::new(session, resources, &prepared, report);
    let profile = resources.profile.then(Mutex::default);
    let stages = Stages::new(&run, Meter::new(profile.as_ref()))?;
    let mut manager = DeviceManager::new(&run, open, opened).await?;
    run.resume()?;
    let test = match test.flatten() {
        Some(test) => test,
        None => KnownAnswer::like(&prepared.plan, &stages.search).await?,
    };
    report(Event::Prepared)?;
    let mut has_started = false;
    let lists = loop {
        let attempt = async {
            make_ready(&run, &mut manager.devices, job.files.store(), &test).await?;
            if !std::mem::replace(&mut has_started, true) {
                report(Event::Started(run.setup(&manager.devices)))?;
            }
            let least_rate = manager.least_rate(&run, &stages.search);
            stages
                .finish(&run, &manager.devices, writer, least_rate)
                .await
        };
        match attempt.await {
            Ok(Ok(lists)) => break lists,
            Ok(Err(slow)) => manager.compare_with_cpu(&run, &stages.search, slow).await?,
            Err(Error::Cancelled) => {
                cache.keep_devices(resources, manager.devices);
                return Err(Error::Cancelled);
            }
            Err(error) => manager.recover(&run, error).await?,
        }
    };
    let state = run.state.borrow();
    let mut outcome = Outcome {
        setup: run.setup(&manager.devices),
        toplists: state.results(&lists),
        files: Vec::new(),
        search_time: state.metadata.search_time,
        profile: (profile.as_ref()).and_then(|kept| Some(kept.lock().ok()?.clone())),
    };
    if let Some(writer) = writer {
        let finished = Finished {
            spec: job.spec,
            prepared: &prepared,
            started,
            state: &state,
        };
        writer.finish(&finished, &mut outcome);
    }
    drop(state);
    drop((run, stages));
    cache.keep(job, manager.devices, (prepared, Some(test)));
    Ok(outcome)
}

/// Tunes each device, and tests the kernels that it will then run.
async fn make_ready(
    run: &Run<'_>,
    devices: &mut [Device],
    store: Option<&dyn Store>,
    test: &KnownAnswer,
) -> Result<()> {
    for device in devices {
        run.wait(|| Duration::ZERO).await?;
        tuning::tune(device, run.resources, store, |event| run.report(event)).await?;
        if let Some(fault) = test.check(device).await? {
            run.faulty.set(Some(Contributor::of(device)));
            return Err(Contributor::of(device).wrong_results(&fault));
        }
    }
    Ok(())
}

/// Made together, so that a recalculation that cannot be done is refused before the sweep.
struct Stages<'a> {
    search: Stage<'a>,
    recalculation: Option<Stage<'a>>,
}

impl<'a> Stages<'a> {
    fn new(run: &Run<'a>, meter: Meter<'a>) -> Result<Self> {
        let Prepared { plan, data, .. } = run.prepared;
        let bands = run.state.borrow().toplists.floors().len();
        let search = Stage::search(plan, data, bands)?;
        let recalculation = Stage::recalculation_of(run.prepared)?;
        let synthesisers = &run.session.synthesisers;
        Ok(Self {
            search: Stage {
                meter,
                synthesisers,
                ..search
            },
            recalculation: recalculation.map(|stage| Stage {
                meter: meter.all_as(Step::Recalculation),
                synthesisers,
                ..stage
            }),
        })
    }

    /// Sends the recalculation's data up during the end of the sweep, if there is room for both.
    async fn next_engine<'b>(
        &'b self,
        run: &Run<'_>,
        device: &'b Device,
        is_ending: oneshot::Receiver<()>,
    ) -> Result<Option<recalculate::Rescorer<'b>>> {
        let budget = run.resources.gpu_memory;
        match (&self.recalculation, is_ending.await) {
            (Some(stage), Ok(())) if has_room_for_both(device, [&self.search, stage], budget) => {
                Engine::new(device, stage, budget).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Does all that the state lacks. The first device does what follows the sweep.
    async fn finish(
        &self,
        run: &Run<'_>,
        devices: &[Device],
        writer: Option<&dyn Writer>,
        least_rate: f64,
    ) -> Result<Result<Lists, TooSlow>> {
        let plan = &run.prepared.plan;
        let workers = run.workers_in_place_of(devices);
        let devices = workers.as_deref().unwrap_or(devices);
        let mut early_engine = None;
        if plan.ranking.length > 0 {
            let (ending, is_ending) = oneshot::channel();
            let sweep = sweep::sweep(run, devices, &self.search, ending, least_rate);
            match try_join(sweep, self.next_engine(run, &devices[0], is_ending)).await? {
                (Some(slow), _) => return Ok(Err(slow)),
                (None, engine) => early_engine = engine,
            }
        }
        let lists = run.state.borrow_mut().toplists.finish();
        let mut best: Vec<_> = lists.iter().filter_map(|(_, list)| list.first()).collect();
        best.dedup_by_key(|(template, _)| *template);
        for (template, record) in &best {
            run.check(&self.search, *template, record)?;
        }
        if let Some(stage) = &self.recalculation {
            let kept = lists.iter().flat_map(|(_, list)| list);
            let templates = kept.map(|&(template, _)| template).collect();
            recalculate::recalculate(run, &devices[0], stage, early_engine, templates).await?;
            for (template, _) in &best {
                let record = run.state.borrow().recalculated[template];
                run.check(stage, *template, &record)?;
            }
        }
        if plan.dump_rows || plan.segment_maxima {
            coarse_rows::read_rows(run, &devices[0], writer).await?;
        }
        Ok(Ok(lists))
    }
}
