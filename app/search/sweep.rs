//! The main loop: every template of the grid passes through an engine, batch by batch.

use std::cell::RefCell;
use std::sync::Arc;

use futures_util::future::try_join_all;
use web_time::Instant;

use super::pace::Pace;
use super::schedule::{Part, Schedule};
use super::toplists::Toplists;
use super::{Event, Progress, Run};
use crate::Result;
use crate::engine::batch::{Batch, Harvest, Limits, MOST_RECORDS, Sieve, Task};
use crate::engine::stage::Stage;
use crate::engine::stage::shifts::Shifts;
use crate::engine::{Device, Engine};
use crate::plan::Grid;

/// Frequency bins in the first batch, which is sized before anything is known of the device.
const FIRST_BINS: usize = 512;

/// The templates done, over the most that the next batch may take.
const DONE_PER_BATCH: u64 = 3;

/// A submitted part, and the records that it had room for.
type Note = (Part, usize);

/// Searches the whole grid into `toplists`. Each device takes parts as fast as it finishes them.
pub async fn sweep(
    run: &mut Run<'_>,
    stage: &Stage<'_>,
    toplists: &mut Toplists<'_>,
) -> Result<()> {
    let devices = run.devices;
    let engines = try_join_all(
        devices
            .iter()
            .map(|device| Engine::new(device, stage, run.gpu_memory)),
    )
    .await?;
    let tile = engines
        .iter()
        .map(|engine| engine.limits().tile)
        .min()
        .unwrap_or(1);
    let shared = RefCell::new(Sweep {
        stage,
        schedule: Schedule::new(stage, tile),
        toplists,
        shifts: None,
        started: Instant::now(),
        done: 0,
    });
    let run = RefCell::new(run);
    let feed = async |(device, mut engine): (&Device, Engine<Note>)| {
        let mut pace = Pace::new(device.info().kind, first_size(stage.grid));
        loop {
            while engine.has_room()
                && let Some((batch, note)) =
                    shared.borrow_mut().next_batch(&pace, engine.limits())?
            {
                engine.submit(&batch, note);
            }
            let Some((note, harvest)) = engine.collect().await? else {
                return Ok(());
            };
            let progress = shared.borrow_mut().take_in(note, harvest, &mut pace);
            run.borrow_mut().report(Event::Progress(progress))?;
        }
    };
    try_join_all(devices.iter().zip(engines).map(&feed))
        .await
        .map(drop)
}

fn first_size(grid: &Grid) -> u64 {
    (FIRST_BINS * grid.fine_count().min(MOST_RECORDS / FIRST_BINS)) as u64
}

/// What the devices share.
struct Sweep<'a, 'lists> {
    stage: &'a Stage<'a>,
    schedule: Schedule<'a>,
    toplists: &'a mut Toplists<'lists>,
    /// The last part's, which the next one mostly shares.
    shifts: Option<Arc<Shifts>>,
    started: Instant,
    done: u64,
}

impl Sweep<'_, '_> {
    fn next_batch(&mut self, pace: &Pace, limits: Limits) -> Result<Option<(Batch, Note)>> {
        let Stage { grid, data, .. } = self.stage;
        // Floors are fixed during a batch, so a large one early on would let many templates through.
        let size = pace
            .size()
            .min(first_size(grid).max(self.done / DONE_PER_BATCH));
        let Some(part) = self.schedule.take(size, limits) else {
            return Ok(None);
        };
        let sky = part.focus.sky;
        let shifts = match self.shifts.take() {
            Some(shifts) if shifts.sky == sky && shifts.fines == part.fines => shifts,
            _ => Arc::new(Shifts::new(grid, data, sky, part.fines.clone())?),
        };
        let batch = Batch {
            focus: part.focus.clone(),
            spins: part
                .coarse
                .clone()
                .map(|coarse| grid.coarse_spin(coarse))
                .collect(),
            task: Task::Search(Sieve {
                bins: part.bins.clone(),
                shifts: Arc::clone(self.shifts.insert(shifts)),
                floors: self.toplists.floors().to_vec(),
                room: pace.room(),
            }),
            submission_share: pace.submission_share(part.templates()),
        };
        Ok(Some((batch, (part, pace.room()))))
    }

    fn take_in(&mut self, (part, room): Note, harvest: Harvest, pace: &mut Pace) -> Progress {
        match harvest {
            Harvest::Records(records) => {
                pace.finished(part.templates(), records.len());
                self.toplists
                    .add(part.focus.sky, part.coarse.start, &records);
                self.done += part.templates();
            }
            Harvest::Overflow(records) => {
                pace.overflowed(part.templates(), room);
                self.toplists.raise_floors(&records);
                self.schedule.put_back(part);
            }
            Harvest::Rows(_) => unreachable!("a sweep asks for no rows"),
        }
        Progress {
            done: self.done,
            total: self.stage.grid.template_count(),
            elapsed: self.started.elapsed(),
        }
    }
}
