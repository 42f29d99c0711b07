//! The main loop: every template of the grid passes through an engine, batch by batch.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::lane::Lane;
use super::pace::Pace;
use super::schedule::Part;
use super::session::Stopwatch;
use super::toplists::Template;
use super::{Event, Progress, Run};
use crate::Result;
use crate::engine::Device;
use crate::engine::batch::{Batch, Harvest, MOST_RECORDS, Sieve, Task};
use crate::engine::scoring::{Floor, Record};
use crate::engine::stage::Stage;
use crate::engine::stage::shifts::Shifts;
use crate::plan::Grid;

/// Frequency bins in the first batch, which is sized before anything is known of the device.
const FIRST_BINS: usize = 512;

/// The templates done, over the most that the next batch may take.
const DONE_PER_BATCH: u64 = 3;

/// A submitted part.
struct Note {
    part: Part,
    /// The records that it had room for.
    room: usize,
}

/// Searches what is left of the grid into the ledger. Each device takes parts as fast as it finishes them.
pub async fn sweep(run: &Run<'_>, devices: &[Device], stage: &Stage<'_>) -> Result<()> {
    let sweep = Sweep {
        run,
        stage,
        start: Progress::at_start(&run.ledger.borrow()),
        clock: Stopwatch::start(&run.session.control),
    };
    let feed = async |(number, device): (usize, &Device)| {
        let lane = Lane::new(run, device, stage).await?;
        let feeder = Feeder {
            sweep: &sweep,
            number,
            author: run.ledger.borrow_mut().sign(device),
            pace: Pace::new(lane.kind, run.session.watch, first_size(stage.grid)),
            lane,
            shifts: None,
        };
        feeder.feed().await
    };
    try_join_all(devices.iter().enumerate().map(&feed))
        .await
        .map(drop)
}

fn first_size(grid: &Grid) -> u64 {
    (FIRST_BINS * grid.fine_count().min(MOST_RECORDS / FIRST_BINS)) as u64
}

/// What the devices share.
struct Sweep<'a, 'run> {
    run: &'a Run<'run>,
    stage: &'a Stage<'a>,
    start: Progress,
    clock: Stopwatch<'a>,
}

impl Sweep<'_, '_> {
    fn progress(&self) -> Progress {
        let left = self.run.ledger.borrow().schedule.left();
        self.start.after(self.clock.elapsed(), left)
    }
}

/// Keeps one device at work.
struct Feeder<'a, 'run> {
    sweep: &'a Sweep<'a, 'run>,
    /// Among the sweep's devices.
    number: usize,
    /// Among the ledger's authors.
    author: u32,
    lane: Lane<'a, 'run, Note>,
    pace: Pace,
    /// The last part's, which the next one mostly shares.
    shifts: Option<Arc<Shifts>>,
}

impl Feeder<'_, '_> {
    async fn feed(mut self) -> Result<()> {
        let run = self.sweep.run;
        loop {
            let rest = self.lane.between_batches().await?;
            self.pace.rested(rest);
            while self.lane.has_room() && self.submit_next()? {}
            let Some((note, harvest)) = self.lane.collect().await? else {
                return Ok(());
            };
            self.take_in(note, harvest);
            let progress = self.sweep.progress();
            run.ledger.borrow_mut().notes.search_time = progress.elapsed;
            run.report(Event::Progress(progress))?;
        }
    }

    /// Says whether there was anything left.
    fn submit_next(&mut self) -> Result<bool> {
        let Sweep { run, stage, .. } = self.sweep;
        // Floors are fixed during a batch, so a large one early on would let many templates through.
        let most = first_size(stage.grid).max(self.sweep.progress().done / DONE_PER_BATCH);
        let (size, limits) = (self.pace.size().min(most), self.lane.limits());
        let mut ledger = run.ledger.borrow_mut();
        let Some(part) = ledger.schedule.take(stage, self.number, size, limits) else {
            return Ok(false);
        };
        let room = self.pace.room();
        let batch = self.batch(&part, ledger.toplists.floors().to_vec(), room)?;
        self.lane.submit(&batch, Note { part, room });
        Ok(true)
    }

    fn batch(&mut self, part: &Part, floors: Vec<Floor>, room: usize) -> Result<Batch> {
        let stage @ Stage { grid, data, .. } = self.sweep.stage;
        let shifts = match self.shifts.take() {
            Some(shifts) if shifts.sky == part.sky && shifts.fines == part.fines => shifts,
            _ => Arc::new(Shifts::new(grid, data, part.sky, part.fines.clone())?),
        };
        Ok(Batch {
            focus: part.focus(stage, self.lane.limits().tile),
            spins: (part.coarse.clone())
                .map(|coarse| grid.coarse_spin(coarse))
                .collect(),
            task: Task::Search(Sieve {
                bins: part.bins.clone(),
                shifts: Arc::clone(self.shifts.insert(shifts)),
                floors,
                room,
            }),
            submission_share: self.pace.submission_share(part.templates()),
        })
    }

    fn take_in(&mut self, Note { part, room }: Note, harvest: Harvest) {
        let mut ledger = self.sweep.run.ledger.borrow_mut();
        match harvest {
            Harvest::Records(records) => {
                self.pace.finished(part.templates(), records.len());
                ledger.toplists.add(records.iter().map(|record| {
                    let template = Template::of(record, part.sky, part.coarse.start);
                    let entry = self.author;
                    (template, Record { entry, ..*record })
                }));
                ledger.schedule.finish(&part);
            }
            Harvest::Overflow(records) => {
                self.pace.overflowed(part.templates(), room);
                ledger.toplists.raise_floors(&records);
                ledger.schedule.put_back(self.number, part);
            }
            Harvest::Rows(_) => unreachable!("a sweep asks for no rows"),
        }
    }
}
