//! A whole search: read, sweep the grid, recalculate, format.

mod advice;
mod checkpoint;
mod coarse_rows;
mod events;
mod lane;
mod ledger;
mod pace;
mod recalculate;
mod run;
mod schedule;
mod session;
mod sweep;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod timing;
mod toplists;
pub mod tuning;

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Mutex;

use web_time::Instant;

pub use self::events::{Event, Outcome, Progress, Setup, Snapshot};
use self::run::{Report, Run};
use self::session::ControlledFiles;
pub use self::session::{Control, Session};
use self::timing::Timing;
use self::toplists::Lists;
use crate::engine::profile::{Meter, Step};
use crate::engine::stage::Stage;
use crate::engine::{Device, overlap};
use crate::formats::Files;
use crate::plan::{self, Config, DeviceChoice, Prepared};
use crate::{Error, Result};

/// The entry point of the library.
#[derive(Debug)]
#[non_exhaustive]
pub struct Search;

impl Search {
    /// Runs the search that `config` describes on `files`, and tells `on_event` how it goes.
    ///
    /// Returning [`ControlFlow::Break`] from `on_event` ends the search with [`Error::Cancelled`].
    /// Nothing is written anywhere: the result files are in the [`Outcome`].
    pub async fn run(
        config: &Config,
        files: &dyn Files,
        on_event: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        Self::run_in(&Session::default(), config, files, on_event).await
    }

    /// Like [`run`](Self::run), in a [`Session`] that can pause, slow, watch, save and resume it.
    pub async fn run_in(
        session: &Session,
        config: &Config,
        files: &dyn Files,
        on_event: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        let on_event = RefCell::new(on_event);
        let report = |event| {
            let flow = on_event.borrow_mut()(event);
            flow.continue_value().ok_or(Error::Cancelled)
        };
        search(session, config, files, &report).await
    }

    /// The GPUs of this machine, best first and each once, numbered as `--device` numbers them.
    pub async fn devices() -> Vec<crate::AdapterReport> {
        crate::engine::adapter_reports().await
    }
}

async fn search(
    session: &Session,
    config: &Config,
    files: &dyn Files,
    report: Report<'_>,
) -> Result<Outcome> {
    let started = Instant::now();
    let (resources, control) = (&config.resources, &session.control);
    let (devices, prepared) = load(config, files, control, report).await?;
    let Prepared { plan, data, .. } = &prepared;
    let run = Run::new(session, resources, &prepared, report);
    let profile = resources.profile.then(Mutex::default);
    let stages = Stages::new(&run, Meter::new(profile.as_ref()))?;
    let mut devices = match devices {
        Err(error) if resources.device == DeviceChoice::Auto => {
            report(Event::Warning(format!(
                "{error}. The CPU engine takes over"
            )))?;
            vec![Device::Cpu]
        }
        devices => devices?,
    };
    run.resume()?;
    report(Event::Prepared)?;
    for device in &mut devices {
        tuning::tune(device, resources, files.store(), report).await?;
    }
    let setup = {
        let hands = session.crew.in_place_of(&devices, config, &prepared);
        Setup::new(
            Device::info_of(hands.as_ref().unwrap_or(&devices)),
            plan,
            data,
        )
    };
    report(Event::Started(setup.clone()))?;
    let lists = stages.finish(&run, &devices, config).await?;

    let ledger = run.ledger.into_inner();
    let toplists = ledger.results(&lists);
    let maxima = (plan.segment_maxima).then_some(&ledger.notes.segment_maxima[..]);
    let mut files = plan::result_files(config, plan, data, &toplists, maxima);
    let profile = profile
        .as_ref()
        .and_then(|kept| Some(kept.lock().ok()?.clone()));
    if let Some(profile) = &profile {
        let timing = Timing {
            prepared: &prepared,
            profile,
            candidates: toplists.iter().map(|list| list.candidates.len()).sum(),
            sweep: ledger.notes.search_time,
            whole: started.elapsed(),
        };
        files.extend(timing.files(config));
    }
    Ok(Outcome {
        setup,
        files,
        toplists,
        search_time: ledger.notes.search_time,
        profile,
    })
}

/// Reads the data while the devices open. A device that does not open may yet be replaced.
async fn load(
    config: &Config,
    files: &dyn Files,
    control: &Control,
    report: Report<'_>,
) -> Result<(Result<Vec<Device>>, Prepared)> {
    control.unpaused().await;
    let (files, mut warnings) = (ControlledFiles { files, control }, Vec::new());
    let open = async || Device::open(&config.resources.device).await;
    let (devices, prepared) = overlap(open, || plan::prepare(config, &files, &mut warnings)).await;
    if control.is_stopped() {
        return Err(Error::Cancelled);
    }
    if let Ok(Prepared { plan, data, .. }) = &prepared {
        warnings.extend(advice::faster_method(plan, data));
    }
    warnings
        .into_iter()
        .map(Event::Warning)
        .try_for_each(report)?;
    Ok((devices, prepared?))
}

/// Made together, so that a recalculation that cannot be done is refused before the sweep.
struct Stages<'a> {
    search: Stage<'a>,
    recalculation: Option<Stage<'a>>,
}

impl<'a> Stages<'a> {
    fn new(run: &Run<'a>, meter: Meter<'a>) -> Result<Self> {
        let Prepared { plan, data, .. } = run.prepared;
        let bands = run.ledger.borrow().toplists.floors().len();
        let search = Stage::search(plan, data, bands)?;
        let data = run.prepared.recalculation_data.as_ref().unwrap_or(data);
        let recalculation = (plan.recalculation)
            .map(|coherent| Stage::recalculation(plan, data, coherent))
            .transpose()?;
        Ok(Self {
            search: Stage { meter, ..search },
            recalculation: recalculation.map(|stage| Stage {
                meter: meter.all_as(Step::Recalculation),
                ..stage
            }),
        })
    }

    /// Does all that the ledger lacks. The first device does what follows the sweep.
    async fn finish(&self, run: &Run<'_>, devices: &[Device], config: &Config) -> Result<Lists> {
        let plan = &run.prepared.plan;
        let hands = run.session.crew.in_place_of(devices, config, run.prepared);
        let devices = hands.as_deref().unwrap_or(devices);
        if plan.ranking.length > 0 && run.ledger.borrow().schedule.left() > 0 {
            sweep::sweep(run, devices, &self.search).await?;
        }
        let lists = run.ledger.borrow_mut().toplists.finish();
        if let Some(stage) = &self.recalculation {
            let kept = lists.iter().flat_map(|(_, list)| list);
            let templates = kept.map(|&(template, _)| template).collect();
            recalculate::recalculate(run, &devices[0], stage, templates).await?;
        }
        if plan.dump_rows || plan.segment_maxima {
            coarse_rows::read_rows(run, &devices[0], config).await?;
        }
        Ok(lists)
    }
}
