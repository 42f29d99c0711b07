//! One pass over a grid for a caller that keeps the results itself.

use std::sync::Arc;

use super::known_answer::KnownAnswer;
use super::pace::Pace;
use super::schedule::{FEWEST_BINS, Part, Schedule};
use super::state::Contributor;
use crate::Result;
use crate::engine::batch::BatchOutput;
use crate::engine::scoring::{Floor, Record, UNREACHABLE};
use crate::engine::stage::Stage;
use crate::engine::{Device, Engine};
use crate::plan::Prepared;

/// What one batch found.
pub struct Scanned<'a> {
    pub target: usize,
    /// The coarse point from which the records' entries count.
    pub first_coarse: usize,
    pub records: &'a [Record],
    /// Templates that are finished.
    pub done: u64,
    /// The first target and coarse point of which some template is not.
    pub unfinished: (usize, usize),
}

/// Searches a grid without fine points. `receive` returns the least value of the ranked statistic that it still wants.
pub async fn scan(
    device: &Device,
    Prepared { plan, data, .. }: &Prepared,
    gpu_memory: Option<u64>,
    receive: &mut dyn FnMut(Scanned) -> Result<f32>,
) -> Result<()> {
    let stage = Stage::search(plan, data, 1)?;
    let faulty = |fault: &str| Contributor::of(device).wrong_results(fault);
    if let Device::Gpu(_) = device
        && let Some(fault) = KnownAnswer::like(plan, &stage).await?.check(device).await?
    {
        return Err(faulty(&fault));
    }
    let mut engine = Engine::<(Part, usize)>::new(device, &stage, gpu_memory).await?;
    let (mut schedule, limits) = (Schedule::new(&plan.grid), engine.limits());
    let mut pace = Pace::new(device.info().kind, true, FEWEST_BINS as u64);
    let (mut floor, shifts) = (Floor::open(0), Part::whole(&plan.grid, 0).shifts(&stage)?);
    loop {
        while engine.has_room()
            && let Some(part) = schedule.take(&stage, 0, pace.size(), limits)
        {
            let (room, shifts) = (pace.room(), Arc::clone(&shifts));
            let mut batch = part.batch(&stage, limits.tile, shifts, vec![floor], room);
            batch.submission_share = pace.submission_share(part.templates());
            engine.submit(&batch, (part, room));
        }
        match engine.collect().await? {
            None => return Ok(()),
            Some(((part, _), BatchOutput::Records(records)))
                if records.iter().all(|record| part.holds(record)) =>
            {
                pace.finished(part.templates(), records.len());
                schedule.finish(&part);
                let least = receive(Scanned {
                    target: part.sky,
                    first_coarse: part.coarse.start,
                    records: &records,
                    done: plan.grid.template_count() - schedule.left(),
                    unfinished: schedule.first_unfinished(),
                })?;
                floor.keys[0][0] = least.clamp(-UNREACHABLE, UNREACHABLE);
            }
            Some(((part, room), BatchOutput::Overflow(_))) if part.templates() > room as u64 => {
                pace.overflowed(part.templates(), room);
                schedule.put_back(0, part);
            }
            Some(_) => return Err(faulty("it reported templates that it was not given")),
        }
    }
}
