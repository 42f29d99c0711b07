//! The main loop: every template of the grid passes through an engine, batch by batch.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::future::try_join_all;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::guess::Guesser;
use super::pace::Pace;
use super::queue::EngineQueue;
use super::schedule::{FEWEST_BINS, Part};
use super::session::Stopwatch;
use super::speed::{SpeedMonitor, TooSlow};
use super::state::SearchState;
use super::toplists::GridIndex;
use super::watch::Watch;
use super::{Event, Progress, Run};
use crate::Result;
use crate::bank::Grid;
use crate::engine::batch::{BatchOutput, MOST_RECORDS};
use crate::engine::scoring::{Floor, Record};
use crate::engine::stage::Stage;
use crate::engine::stage::shifts::Shifts;
use crate::engine::{Device, DeviceKind};

/// Frequency bins in the first batch, which is sized before anything is known of the device.
const FIRST_BINS: usize = 512;
/// The templates done, over the most that the next batch may take if the floors are not guessed.
const DONE_PER_BATCH: f64 = 3.0;
/// A watched search takes a probe after this many seconds' worth of templates, and no fewer than these.
const SECONDS_PER_PROBE: f64 = 0.1;
const LEAST_PER_PROBE: u64 = 50 * FEWEST_BINS as u64;

/// The sweep is ending with this much time left, once its first share is done: the host is busy until then.
const ENDING: Duration = Duration::from_secs(3);
const BUSY_SHARE: u64 = 8;

/// A part that an engine has taken, and the number of records that it has room for.
type Submitted = (Part, Purpose, usize);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// With the number of the guess whose floors it takes.
    Toplists(Option<usize>),
    /// The sky map alone.
    Revisit,
    /// All records of a few templates that were picked at random.
    Probe(ProbeUse),
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct ProbeUse {
    histogram: bool,
    audit: bool,
}

/// Searches what is left of the grid into the state. Each device takes parts as fast as it finishes them.
/// `ending` is sent shortly before the end. It stops early if it does under `least_rate` templates per second.
pub async fn sweep(
    run: &Run<'_>,
    devices: &[Device],
    stage: &Stage<'_>,
    ending: oneshot::Sender<()>,
    least_rate: f64,
) -> Result<Option<TooSlow>> {
    let statistic = run.prepared.plan.ranking.statistics[0];
    let watch = || RefCell::new(Watch::new(stage, statistic, &mut run.state.borrow_mut()));
    let start = Progress::at_start(&run.state.borrow());
    // A watched search shows its lists as they fill, so it keeps all that they take.
    let guesser = (start.done == 0 && !run.session.watch)
        .then(|| Guesser::new(stage, start.total, &run.state.borrow().toplists))
        .flatten();
    let sweep = Sweep {
        run,
        stage,
        start,
        least_left: Cell::new(start.total - start.done),
        searched: Cell::new(start.done),
        clock: Stopwatch::start(&run.session.control),
        guesser: RefCell::new(guesser),
        watch: run.session.watch.then(watch),
        ending: Cell::new(Some(ending)),
    };
    let feed = async |(number, device): (usize, &Device)| {
        let queue = EngineQueue::new(run, device, stage).await?;
        let feeder = Feeder {
            sweep: &sweep,
            number,
            contributor: run.state.borrow_mut().register(device),
            pace: Pace::new(queue.kind, run.session.watch, first_size(stage.grid)),
            queue,
            shifts: None,
            random: ChaCha8Rng::seed_from_u64(start.done + number as u64),
            until_probe: 0,
            last_found: None,
            slowdown: 1.0,
        };
        #[cfg(test)]
        let feeder = Feeder {
            slowdown: super::tests::slowdown_of(device),
            ..feeder
        };
        feeder.feed(least_rate).await
    };
    if start.done < start.total {
        let ends = try_join_all(devices.iter().enumerate().map(&feed)).await?;
        if let Some(slow) = ends.into_iter().flatten().next() {
            return Ok(Some(slow));
        }
    }
    sweep.show(true).map(|()| None)
}

fn first_size(grid: &Grid) -> u64 {
    (FIRST_BINS * grid.fine_count().min(MOST_RECORDS / FIRST_BINS)) as u64
}

/// What the devices share.
struct Sweep<'a, 'run> {
    run: &'a Run<'run>,
    stage: &'a Stage<'a>,
    start: Progress,
    /// Progress stands still while parts are repeated.
    least_left: Cell<u64>,
    /// Templates of all finished batches, repeated ones too.
    searched: Cell<u64>,
    clock: Stopwatch<'a>,
    guesser: RefCell<Option<Guesser<'a>>>,
    watch: Option<RefCell<Watch<'a>>>,
    ending: Cell<Option<oneshot::Sender<()>>>,
}

impl Sweep<'_, '_> {
    fn progress(&self) -> Progress {
        let left = self.run.state.borrow().schedule.left();
        self.least_left.update(|least| least.min(left));
        (self.start).after(self.clock.elapsed(), self.least_left.get())
    }

    /// The progress by which a device's speed is judged: it goes on while parts are repeated.
    fn work(&self) -> Progress {
        let (done, left) = (self.searched.get(), self.run.state.borrow().schedule.left());
        Progress::new(done, done + left, self.progress().elapsed)
    }

    /// The floors for the next batch of about `size` templates, and the number of their guess.
    fn floors(&self, state: &mut SearchState, size: u64) -> (Vec<Floor>, Option<usize>) {
        let mut floors = state.toplists.floors().to_vec();
        let Some(guesser) = &mut *self.guesser.borrow_mut() else {
            return (floors, None);
        };
        let done = state.total - state.schedule.left();
        (state.guesses).extend(guesser.renewed(&state.toplists, done, size));
        let mut is_guessed = false;
        for (floor, guessed) in (floors.iter_mut()).zip(
            state
                .guesses
                .last()
                .into_iter()
                .flat_map(|last| &last.floors),
        ) {
            for (list, key) in guessed.keys.into_iter().enumerate() {
                is_guessed |= key > floor.keys[list];
                floor.raise(list, key);
            }
        }
        (floors, is_guessed.then(|| state.guesses.len() - 1))
    }

    fn show(&self, is_last: bool) -> Result<()> {
        match self.watch.as_ref().map(RefCell::borrow_mut) {
            Some(mut watch) if is_last || watch.is_due() => {
                let snapshot = watch.snapshot(&self.run.state.borrow());
                self.run.report(Event::Snapshot(snapshot))
            }
            _ => Ok(()),
        }
    }
}

/// Keeps one device at work.
struct Feeder<'a, 'sweep, 'run> {
    sweep: &'a Sweep<'sweep, 'run>,
    /// Among the sweep's devices.
    number: usize,
    /// Among the state's contributors.
    contributor: u32,
    queue: EngineQueue<'a, 'run, Submitted>,
    pace: Pace,
    /// The last part's, which the next one mostly shares.
    shifts: Option<Arc<Shifts>>,
    random: ChaCha8Rng,
    /// Templates before the histogram's next probe.
    until_probe: u64,
    /// A result that the next audit takes.
    last_found: Option<(GridIndex, Record)>,
    /// How many times slower than it is the device counts; 1 outside tests.
    slowdown: f64,
}

impl Feeder<'_, '_, '_> {
    async fn feed(mut self, least_rate: f64) -> Result<Option<TooSlow>> {
        let mut monitor = SpeedMonitor::new(least_rate, self.sweep.work());
        loop {
            let rest = self.queue.between_batches().await?;
            self.pace.idled(rest);
            while self.queue.has_room() && self.submit_next()? {}
            let Some((submitted, output)) = self.queue.collect().await? else {
                return Ok(None);
            };
            self.receive(submitted, output)?;
            let share = f64::from(self.sweep.run.load()) / 100.0 * self.slowdown;
            if let Some(slow) = monitor.update(self.sweep.work(), share) {
                return Ok(Some(slow));
            }
        }
    }

    /// Says whether there was anything left.
    fn submit_next(&mut self) -> Result<bool> {
        let Some((part, purpose, floors)) = self.next_part() else {
            return Ok(false);
        };
        let share = self.pace.submission_share(part.templates());
        if let Purpose::Toplists(_) = purpose {
            // The probe goes first: behind the batch, it would be all that the device has while the host is busy.
            self.probe(&part, &floors, share * part.coarse.len() as f64)?;
        }
        self.submit(part, purpose, floors, share)?;
        Ok(true)
    }

    fn next_part(&self) -> Option<(Part, Purpose, Vec<Floor>)> {
        let Sweep { run, stage, .. } = self.sweep;
        let (size, limits) = (self.pace.size(), self.queue.limits());
        let first = first_size(stage.grid);
        // Floors are fixed during a batch, so a large one early on would let many templates through.
        let done = self.sweep.progress().done - self.sweep.start.done;
        let mut state = run.state.borrow_mut();
        let mut watch = self.sweep.watch.as_ref().map(RefCell::borrow_mut);
        if let Some(watch) = &mut watch
            && let Some(part) = watch.revisit(self.number, [first, size], limits)
        {
            let floors = watch.floors(part.sky, true, &state);
            return Some((part, Purpose::Revisit, floors));
        }
        let growth = (self.sweep.guesser.borrow().as_ref())
            .map_or(1.0, |guesser| guesser.growth(&state.toplists));
        let size = size.min(first.max((growth * done as f64 / DONE_PER_BATCH) as u64));
        let part = state.schedule.take(stage, self.number, size, limits)?;
        let (floors, guess) = match &mut watch {
            Some(watch) => (watch.floors(part.sky, false, &state), None),
            None => self.sweep.floors(&mut state, self.pace.size()),
        };
        Some((part, Purpose::Toplists(guess), floors))
    }

    /// Submits a probe of `part`, if the histogram or the audit is due for one.
    fn probe(&mut self, part: &Part, floors: &[Floor], share: f64) -> Result<()> {
        let Sweep { run, stage, .. } = self.sweep;
        self.until_probe = self.until_probe.saturating_sub(part.templates());
        let histogram = self.sweep.watch.is_some() && self.until_probe == 0;
        let audit = self.queue.kind != DeviceKind::Cpu && run.audit.take_turn(stage);
        if histogram {
            let target = SECONDS_PER_PROBE * self.sweep.progress().rate();
            self.until_probe = LEAST_PER_PROBE.max(target as u64);
        } else if !audit {
            return Ok(());
        }
        let mut pick = |range: &Range<usize>, most: usize| {
            let count = most.min(range.len());
            let first = self.random.random_range(range.start..=range.end - count);
            first..first + count
        };
        let probe = Part {
            sky: part.sky,
            coarse: pick(&part.coarse, 1),
            fines: pick(&part.fines, 1),
            bins: pick(&part.bins, FEWEST_BINS),
        };
        let open = |floor: &Floor| Floor::open(floor.first_bin as usize);
        let purpose = Purpose::Probe(ProbeUse { histogram, audit });
        self.submit(probe, purpose, floors.iter().map(open).collect(), share)
    }

    fn submit(
        &mut self,
        part: Part,
        purpose: Purpose,
        floors: Vec<Floor>,
        share: f64,
    ) -> Result<()> {
        let (stage, tile) = (self.sweep.stage, self.queue.limits().tile);
        let shifts = match self.shifts.take() {
            Some(shifts) if shifts.sky == part.sky && shifts.fines == part.fines => shifts,
            _ => part.shifts(stage)?,
        };
        self.shifts = Some(Arc::clone(&shifts));
        let room = match purpose {
            Purpose::Probe(_) => self.pace.room().max(FEWEST_BINS),
            _ => self.pace.room(),
        };
        let mut batch = part.batch(stage, tile, shifts, floors, room);
        batch.submission_share = share;
        self.queue.submit(&batch, (part, purpose, room));
        Ok(())
    }

    fn receive(&mut self, (part, purpose, room): Submitted, output: BatchOutput) -> Result<()> {
        let (run, watch) = (self.sweep.run, self.sweep.watch.as_ref());
        let (records, is_whole) = match output {
            BatchOutput::Records(records) => (records, true),
            BatchOutput::Overflow(records) => (records, false),
            BatchOutput::Rows(_) => unreachable!("a sweep asks for no rows"),
        };
        let could_overflow = part.templates() > room as u64;
        if !(is_whole || could_overflow) || !records.iter().all(|record| part.holds(record)) {
            return Err(run.mark_faulty(
                self.contributor,
                "it reported templates that it was not given",
            ));
        }
        if let Purpose::Probe(probe) = purpose {
            if let Some(watch) = watch.filter(|_| probe.histogram) {
                watch.borrow().count(&records, &mut run.state.borrow_mut());
            }
            if probe.audit {
                self.audit(&part, &records)?;
            }
            return Ok(());
        }
        if is_whole {
            self.pace.finished(part.templates(), records.len());
        } else {
            self.pace.overflowed(part.templates(), room);
        }
        if let Some(watch) = watch {
            (watch.borrow_mut()).observe(part.sky, &records, &mut run.state.borrow_mut());
        }
        if let Purpose::Toplists(guess) = purpose {
            self.enter(part, guess, &records, is_whole)?;
        } else if let Some(watch) = watch {
            watch.borrow_mut().revisited(self.number, part, is_whole);
        }
        self.sweep.show(false)
    }

    /// Puts a batch into the state.
    fn enter(
        &mut self,
        part: Part,
        guess: Option<usize>,
        records: &[Record],
        is_whole: bool,
    ) -> Result<()> {
        let (run, entry) = (self.sweep.run, self.contributor);
        let mut state = run.state.borrow_mut();
        let found = records.iter().map(|record| {
            let template = GridIndex::of(record, part.sky, part.coarse.start);
            (template, Record { entry, ..*record })
        });
        if is_whole {
            self.last_found = found.clone().next().or(self.last_found);
            state.toplists.add(found);
            state.schedule.finish(&part);
            self.sweep.searched.update(|done| done + part.templates());
            if let Some(watch) = &self.sweep.watch
                && !state.schedule.has_begun_parts_at(part.sky)
            {
                watch.borrow_mut().close(part.sky);
            }
            if let Some(guesser) = &mut *self.sweep.guesser.borrow_mut() {
                guesser.count(&part);
            }
            if let Some(guess) = guess {
                state.guesses[guess].parts.push(part);
            }
            if state.schedule.left() == 0 {
                self.sweep.guesser.take();
                state.settle_guesses();
            }
        } else {
            state.toplists.raise_floors(found);
            state.schedule.put_back(self.number, part);
        }
        drop(state);
        let progress = self.sweep.progress();
        run.state.borrow_mut().metadata.search_time = progress.elapsed;
        if progress.done >= progress.total / BUSY_SHARE
            && progress.time_left().is_some_and(|left| left < ENDING)
            && let Some(ending) = self.sweep.ending.take()
        {
            _ = ending.send(());
        }
        run.report(Event::Progress(progress))
    }

    /// A probe detects a GPU that finds too little, and a real result one that finds too much.
    fn audit(&mut self, part: &Part, records: &[Record]) -> Result<()> {
        let Sweep { run, stage, .. } = self.sweep;
        if records.len() as u64 != part.templates() {
            return Err(run.mark_faulty(self.contributor, "it lost templates"));
        }
        let mut probed = records[self.random.random_range(0..records.len())];
        let template = GridIndex::of(&probed, part.sky, part.coarse.start);
        probed.entry = self.contributor;
        let mut sample = std::iter::once((template, probed)).chain(self.last_found.take());
        sample.try_for_each(|(template, record)| run.check(stage, template, &record))
    }
}
