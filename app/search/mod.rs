//! A whole search: read, sweep the grid, recalculate, format.

mod advice;
mod coarse_rows;
mod events;
mod pace;
mod recalculate;
mod schedule;
mod sweep;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod toplists;
pub mod tuning;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::Duration;

use web_time::Instant;

pub use self::events::{Event, Outcome, Progress, Setup};
use self::toplists::{Template, Toplists};
use crate::data::Data;
use crate::engine::profile::{Meter, Step};
use crate::engine::scoring::Record;
use crate::engine::stage::Stage;
use crate::engine::{Device, overlap};
use crate::formats::Files;
use crate::plan::{self, Config, DeviceChoice, Plan};
use crate::stats::{Candidate, Toplist};
use crate::{Error, Result};

/// The entry point of the library.
#[derive(Debug)]
#[non_exhaustive]
pub struct Search;

impl Search {
    /// The GPUs of this machine, best first and each once, numbered as `--device` numbers them.
    pub async fn devices() -> Vec<crate::AdapterReport> {
        crate::engine::adapter_reports().await
    }

    /// Runs the search that `config` describes on `files`, and tells `on_event` how it goes.
    ///
    /// Returning [`ControlFlow::Break`] from `on_event` ends the search with [`Error::Cancelled`].
    /// Nothing is written anywhere: the result files are in the [`Outcome`].
    pub async fn run(
        config: &Config,
        files: &dyn Files,
        mut on_event: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        let mut report = |event| on_event(event).continue_value().ok_or(Error::Cancelled);
        let (resources, mut warnings) = (&config.resources, Vec::new());
        let open = async || Device::open(&resources.device).await;
        let (devices, prepared) =
            overlap(open, || plan::prepare(config, files, &mut warnings)).await;
        warnings.extend(
            prepared
                .iter()
                .filter_map(|prepared| advice::faster_method(&prepared.plan, &prepared.data)),
        );
        warnings
            .into_iter()
            .map(Event::Warning)
            .try_for_each(&mut report)?;
        let plan::Prepared {
            plan,
            data,
            recalculation_data,
        } = prepared?;
        let mut devices = match devices {
            Err(error) if resources.device == DeviceChoice::Auto => {
                report(Event::Warning(format!(
                    "{error}. The CPU engine takes over"
                )))?;
                vec![Device::Cpu]
            }
            devices => devices?,
        };
        for device in &mut devices {
            tuning::tune(device, resources, files.store(), &mut report).await?;
        }
        let mut run = Run {
            devices: &devices,
            gpu_memory: resources.gpu_memory,
            report: &mut report,
        };
        let setup = Setup::new(Device::info_of(&devices), &plan, &data);
        run.report(Event::Started(setup.clone()))?;
        let profile = resources.profile.then(Mutex::default);
        let meter = Meter::new(profile.as_ref());
        let (toplists, search_time) = run
            .toplists(&plan, &data, recalculation_data.as_ref(), meter)
            .await?;
        let maxima = run.coarse_rows(config, &plan, &data).await?;
        let files = plan::result_files(config, &plan, &data, &toplists, maxima.as_deref());
        Ok(Outcome {
            setup,
            toplists,
            files,
            search_time,
            profile: profile.and_then(|profile| profile.into_inner().ok()),
        })
    }
}

/// What the steps of one search share.
struct Run<'a> {
    /// At least one. The first also does what follows the sweep.
    devices: &'a [Device],
    gpu_memory: Option<u64>,
    report: &'a mut dyn FnMut(Event) -> Result<()>,
}

impl Run<'_> {
    fn report(&mut self, event: Event) -> Result<()> {
        (self.report)(event)
    }

    /// The final toplists, and the time that the sweep took.
    async fn toplists(
        &mut self,
        plan: &Plan,
        data: &Data,
        recalculation_data: Option<&Data>,
        meter: Meter<'_>,
    ) -> Result<(Vec<Toplist>, Duration)> {
        let grid = &plan.grid;
        let mut toplists = Toplists::new(grid, &plan.ranking);
        let stage = Stage::search(plan, data, toplists.floors().len())?;
        let stage = Stage { meter, ..stage };
        // Made first, so that a recalculation that cannot be done is refused before the sweep.
        let recalculation = plan
            .recalculation
            .map(|coherent| {
                Stage::recalculation(plan, recalculation_data.unwrap_or(data), coherent)
            })
            .transpose()?
            .map(|stage| Stage {
                meter: meter.all_as(Step::Recalculation),
                ..stage
            });
        let started = Instant::now();
        if plan.ranking.length > 0 {
            sweep::sweep(self, &stage, &mut toplists).await?;
        }
        let search_time = started.elapsed();

        let lists = toplists.finish();
        let templates: Vec<_> = lists
            .iter()
            .flat_map(|(_, list)| list)
            .map(|&(template, _)| template)
            .collect();
        let scores = match &recalculation {
            Some(stage) if !templates.is_empty() => {
                recalculate::recalculate(self, stage, templates).await?
            }
            _ => HashMap::new(),
        };
        let candidate = |(template, record): &(Template, Record)| Candidate {
            sky: grid.sky[template.sky],
            spin: grid.at_reference_time(grid.template_spin(
                template.coarse,
                template.fine,
                template.bin,
            )),
            score: record.score(),
            recalculated: scores.get(template).copied(),
        };
        let toplist = |(statistic, list): (_, Vec<_>)| Toplist {
            statistic,
            candidates: list.iter().map(candidate).collect(),
        };
        Ok((lists.into_iter().map(toplist).collect(), search_time))
    }

    /// Reports the dump of 2F if it is wanted, and gives each segment's largest 2F if that is.
    async fn coarse_rows(
        &mut self,
        config: &Config,
        plan: &Plan,
        data: &Data,
    ) -> Result<Option<Vec<f32>>> {
        let mut maxima = vec![0f32; data.segments.len()];
        if plan.dump_rows || plan.segment_maxima {
            let visit = |run: &mut Run, sky, coarse, rows: &[Vec<f32>]| {
                for (largest, row) in maxima.iter_mut().zip(rows) {
                    *largest = row.iter().copied().fold(*largest, f32::max);
                }
                let per_sky = plan.grid.coarse_count() as u64;
                run.report(Event::CoarseRows {
                    done: sky as u64 * per_sky + coarse as u64 + 1,
                    points: plan.grid.sky.len() as u64 * per_sky,
                })?;
                if !plan.dump_rows {
                    return Ok(());
                }
                run.report(Event::Append {
                    file: plan::dump_name(config),
                    text: plan::dump_rows(plan, data, sky, coarse, rows),
                })
            };
            coarse_rows::visit_rows(self, &Stage::search(plan, data, 1)?, visit).await?;
        }
        Ok(plan.segment_maxima.then_some(maxima))
    }
}
