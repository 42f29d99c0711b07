//! The main loop: every template of the grid passes through an engine, batch by batch.

use std::sync::Arc;

use web_time::Instant;

use super::pace::Pace;
use super::schedule::{Part, Schedule};
use super::toplists::Toplists;
use super::{Event, Progress, Run};
use crate::Result;
use crate::engine::Engine;
use crate::engine::batch::{Batch, Harvest, MOST_RECORDS, Sieve, Task};
use crate::engine::stage::Stage;
use crate::engine::stage::shifts::Shifts;

/// Frequency bins in the first batch, which is sized before anything is known of the device.
const FIRST_BINS: usize = 512;

/// Searches the whole grid into `toplists`.
pub async fn sweep(
    run: &mut Run<'_>,
    stage: &Stage<'_>,
    toplists: &mut Toplists<'_>,
) -> Result<()> {
    let grid = stage.grid;
    let mut engine = Engine::new(run.device, stage, run.gpu_memory).await?;
    let mut schedule = Schedule::new(stage, engine.limits().tile);
    let mut pace = Pace::new(
        run.device.info().kind,
        (FIRST_BINS * grid.fine_count().min(MOST_RECORDS / FIRST_BINS)) as u64,
    );
    let mut last_shifts = None;
    let (started, total, mut done) = (Instant::now(), grid.template_count(), 0);
    loop {
        while engine.has_room()
            && let Some(part) = schedule.take(pace.size(), engine.limits())
        {
            let shifts = shifts_of(stage, &part, &mut last_shifts)?;
            let sieve = Sieve {
                bins: part.bins.clone(),
                shifts,
                floors: toplists.floors().to_vec(),
                room: pace.room(),
            };
            let batch = Batch {
                focus: part.focus.clone(),
                spins: part
                    .coarse
                    .clone()
                    .map(|coarse| grid.coarse_spin(coarse))
                    .collect(),
                task: Task::Search(sieve),
                submission_share: pace.submission_share(part.templates()),
            };
            engine.submit(&batch, (part, pace.room()));
        }
        match engine.collect().await? {
            Some(((part, _), Harvest::Records(records))) => {
                pace.finished(part.templates(), records.len());
                toplists.add(part.focus.sky, part.coarse.start, &records);
                done += part.templates();
            }
            Some(((part, room), Harvest::Overflow(records))) => {
                pace.overflowed(part.templates(), room);
                toplists.raise_floors(&records);
                schedule.put_back(part);
            }
            _ => return Ok(()),
        }
        run.report(Event::Progress(Progress {
            done,
            total,
            elapsed: started.elapsed(),
        }))?;
    }
}

/// Consecutive parts mostly share their shifts.
fn shifts_of(stage: &Stage, part: &Part, last: &mut Option<Arc<Shifts>>) -> Result<Arc<Shifts>> {
    let shifts = match last
        .take()
        .filter(|last| last.sky == part.focus.sky && last.fines == part.fines)
    {
        Some(shifts) => shifts,
        None => Arc::new(Shifts::new(
            stage.grid,
            stage.data,
            part.focus.sky,
            part.fines.clone(),
        )?),
    };
    Ok(Arc::clone(last.insert(shifts)))
}
