//! Times a search's own batches on noise of its own shape, cut down to what is quickly made.

use std::ops::Range;
use std::sync::Arc;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rustfft::num_complex::Complex32;
use web_time::Instant;

use crate::Result;
use crate::data::{Data, Segment};
use crate::engine::batch::{Batch, MOST_RECORDS, Selection, Task};
use crate::engine::scoring::Floor;
use crate::engine::stage::Stage;
use crate::engine::stage::shifts::Shifts;
use crate::engine::{Device, DeviceKind, Engine, Focus};
use crate::parallel::*;
use crate::plan::Plan;
use crate::study::sensitivity::noise_record;

/// The SFT bins of a probe for each thread of the host: on a GPU, and elsewhere.
const BINS_PER_THREAD: [usize; 2] = [6_000_000, 1_200_000];
const MOST_BINS: usize = 24_000_000;
/// Fewer segments would make the sums cheaper than they are in proportion.
const FEWEST_SEGMENTS: usize = 8;
/// A batch that takes this long is mostly work.
const BATCH_SECONDS: f64 = 0.03;
/// When in the search its speed is taken. The toplists' floors rise, and less passes the screen.
const MOMENTS: [f64; 3] = [1.0 / 6.0, 0.5, 5.0 / 6.0];
/// A probe's batch could overflow with more than this share of its templates reported.
const HIGHEST_CHANCE: f64 = 1e-3;
const NOISE_TABLE: usize = 1 << 16;
const FIRST_BINS: usize = 512;

/// Some of a search's segments and some of its band, with two sky points to alternate between.
pub struct Probe<'a> {
    whole: &'a Plan,
    whole_data: &'a Data,
    plan: Plan,
    data: Data,
    device: &'a Device,
    gpu_memory: Option<u64>,
}

impl<'a> Probe<'a> {
    /// `skeleton` needs no bins, and `whole` has a sky point.
    pub fn new(
        whole: &'a Plan,
        skeleton: &'a Data,
        device: &'a Device,
        gpu_memory: Option<u64>,
    ) -> Self {
        let kind = device.info().kind;
        let (threads, all) = (current_num_threads(), skeleton.segments.len());
        let room = (threads * BINS_PER_THREAD[usize::from(kind != DeviceKind::Gpu)]).min(MOST_BINS);
        let per_segment = skeleton.sft_count().div_ceil(all);
        let count = (room / per_segment / skeleton.kept.count)
            .max(FEWEST_SEGMENTS.max(threads))
            .min(all);
        let mut plan = whole.clone();
        let grid = &mut plan.grid;
        let bins_per_step = grid.steps[0] * skeleton.sft_duration;
        let surplus = (skeleton.kept.count).saturating_sub(room / (count * per_segment));
        let fewer = ((surplus as f64 / bins_per_step) as usize)
            .min(grid.fine_frequencies.saturating_sub(16 * FIRST_BINS));
        grid.counts[0] -= fewer;
        grid.fine_frequencies -= fewer;
        grid.sky = vec![grid.sky[grid.sky.len() / 2]; 2];
        let mut kept = skeleton.kept;
        kept.count -= (fewer as f64 * bins_per_step) as usize;
        if let Some(lines) = &mut plan.ranking.lines {
            // As many standard deviations from a detector's mean sum as in the whole search.
            let (share, mean) = (count as f64 / all as f64, 2.0 * all as f64);
            lines.transition_scale = mean * share + (lines.transition_scale - mean) * share.sqrt();
        }
        let chosen = (0..count).map(|at| &skeleton.segments[(2 * at + 1) * all / (2 * count)]);
        Self {
            whole,
            whole_data: skeleton,
            plan,
            data: Data {
                detectors: skeleton.detectors.clone(),
                sft_duration: skeleton.sft_duration,
                kept,
                segments: with_noise(chosen.cloned().collect(), kept.count),
            },
            device,
            gpu_memory,
        }
    }

    /// An engine for `stage`, and the seconds that making one takes for the whole search.
    async fn timer<'b>(&'b self, stage: &'b Stage<'b>) -> Result<(Timer<'b>, f64)> {
        let started = Instant::now();
        let engine = Engine::new(self.device, stage, self.gpu_memory).await?;
        let size = |data: &Data| data.sft_count() as f64 * data.kept.count as f64;
        let setup = started.elapsed().as_secs_f64() * (size(self.whole_data) / size(&self.data));
        let is_gpu = self.device.info().kind == DeviceKind::Gpu;
        let together = if is_gpu { 4 } else { 1 };
        Ok((Timer { engine, together }, setup))
    }

    /// The seconds to set up the `whole` stage, and to sweep it in tiles of `tile` bins.
    pub async fn sweep(&self, whole: &Stage<'_>, tile: usize) -> Result<(f64, f64)> {
        let mut stage = Stage::search(&self.plan, &self.data, 1)?;
        stage.blocks = whole.blocks;
        if let Some((own, whole)) = stage.resampling.as_mut().zip(whole.resampling.as_ref()) {
            own.neighbourhood = whole.neighbourhood;
        }
        let (mut timer, setup) = self.timer(&stage).await?;

        let (grid, limits) = (whole.grid, timer.engine.limits());
        let (coarse, centre) = stage.blocks.around(stage.grid, 0);
        let tiles = grid.fine_frequencies.div_ceil(tile);
        let widest = limits.tile.min(stage.grid.fine_frequencies);
        let width = grid.fine_frequencies.div_ceil(tiles).min(widest);
        let fines = grid.fine_count().min(limits.fines);
        let shifts = Arc::new(Shifts::new(stage.grid, stage.data, 0, 0..fines)?);
        let batch = |sky: usize, size: usize, floor: Floor| {
            let focus = Focus::new(sky, centre, 0..width + stage.reach);
            let points = coarse.clone().take(size.div_ceil(width));
            let spins = points.map(|at| stage.grid.coarse_spin(at)).collect();
            let task = Task::Search(Selection {
                bins: 0..size.min(width),
                shifts: Arc::clone(&shifts),
                floors: vec![floor],
                room: MOST_RECORDS / 8,
            });
            Batch::new(focus, spins, task).in_one_submission()
        };
        let floors = MOMENTS.map(|moment| self.floor(moment));
        let sizes = FIRST_BINS.min(width)..coarse.len().min(limits.entries).saturating_mul(width);
        let last_batch = |size| batch(0, size, floors[2]);
        let (size, _) = timer.grow(sizes, width, last_batch).await?;
        let mut batch_time = 0.0;
        for floor in floors {
            batch_time += timer.each(|_| batch(0, size, floor)).await? / floors.len() as f64;
        }
        // What a new focus adds to a batch. A GPU hides the host's part behind the batch before.
        let alternating = |turn: usize| batch(1 - turn % 2, size, floors[1]);
        let with_focus = timer.each(alternating).await?;
        let focus_time = (with_focus - batch_time).max(0.0) * transform_ratio(whole, &stage);

        let foci = grid.target_count() as f64
            * tiles as f64
            * grid.coarse_count().div_ceil(coarse.len()) as f64;
        let longer = match stage.resampling {
            Some(_) => whole.segments() as f64 / stage.segments() as f64,
            None => whole.data.sft_count() as f64 / stage.data.sft_count() as f64,
        };
        let batches = grid.template_count() as f64 / (size as f64 * fines as f64);
        Ok((setup, foci * focus_time + batches * batch_time * longer))
    }

    /// The toplists' floors when this share of a search of noise is done.
    fn floor(&self, moment: f64) -> Floor {
        let (ranking, grid) = (&self.whole.ranking, &self.whole.grid);
        let bands = self.whole.sub_bands();
        let chance = ranking.length as f64 * bands / (moment * grid.template_count() as f64);
        let record = noise_record(&self.plan, &self.data, chance.min(HIGHEST_CHANCE));
        let mut floor = Floor::open(0);
        for (key, &statistic) in floor.keys.iter_mut().zip(&ranking.statistics) {
            *key = record.key(statistic);
        }
        floor
    }

    /// The seconds to score `candidates` again, if the search does.
    pub async fn recalculation(&self, candidates: u64) -> Result<f64> {
        let Some(coherent) = self.plan.recalculation else {
            return Ok(0.0);
        };
        let stage = Stage::recalculation(&self.plan, &self.data, coherent)?;
        let (mut timer, setup) = self.timer(&stage).await?;
        let (grid, limits) = (stage.grid, timer.engine.limits());
        let batch = |sky: usize, size: usize| {
            let bins = limits.tile.min(grid.fine_frequencies);
            let spin = |at: usize| {
                let mut spin = grid.origin;
                spin.0[0] += (at * bins / size) as f64 * grid.steps[0];
                spin
            };
            let focus = Focus::new(sky, grid.origin, 0..limits.tile);
            Batch::new(focus, (0..size).map(spin).collect(), Task::Rescore)
        };
        let foci = candidates.min(self.whole.grid.target_count() as u64);
        let most = (limits.entries as u64).min(candidates.div_ceil(foci)) as usize;
        let sizes = most.min(16)..most;
        let (size, batch_time) = timer.grow(sizes, 1, |size| batch(0, size)).await?;
        let with_focus = timer.each(|turn| batch(1 - turn % 2, size)).await?;
        let work = foci as f64 * (with_focus - batch_time).max(0.0)
            + candidates as f64 / size as f64 * batch_time;
        Ok(setup + work * self.whole_data.sft_count() as f64 / self.data.sft_count() as f64)
    }
}

/// How many times the probe's work a focus of the whole search is.
fn transform_ratio(whole: &Stage, probe: &Stage) -> f64 {
    let samples = |stage: &Stage| match &stage.resampling {
        None => stage.data.sft_count() as f64,
        Some(resampling) => (resampling.transforms.iter())
            .map(|transform| transform.length as f64 * transform.layouts.len() as f64)
            .sum(),
    };
    samples(whole) / samples(probe)
}

/// Each SFT gets a stretch of one table of noise, from a random place.
fn with_noise(mut segments: Vec<Segment>, bins: usize) -> Vec<Segment> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut draw = || std::f32::consts::FRAC_1_SQRT_2 * random.sample::<f32, _>(StandardNormal);
    let table: Vec<Complex32> = (0..NOISE_TABLE + bins)
        .map(|_| Complex32::new(draw(), draw()))
        .collect();
    let fill = |(index, segment): (usize, &mut Segment)| {
        let mut random = ChaCha8Rng::seed_from_u64(1 + index as u64);
        for stream in &mut segment.streams {
            stream.bins.reserve_exact(stream.sfts.len() * bins);
            for _ in &stream.sfts {
                let first = random.random_range(0..NOISE_TABLE as u32) as usize;
                stream.bins.extend_from_slice(&table[first..][..bins]);
            }
        }
    };
    segments.par_iter_mut().enumerate().for_each(fill);
    segments
}

struct Timer<'a> {
    engine: Engine<'a, ()>,
    /// Batches that are timed together, so that the host works while a GPU does.
    together: usize,
}

impl Timer<'_> {
    /// The seconds per batch, when the engine is kept as busy as a search keeps it.
    async fn each(&mut self, batch: impl Fn(usize) -> Batch) -> Result<f64> {
        let (started, mut turns) = (Instant::now(), 0);
        while turns < self.together || started.elapsed().as_secs_f64() < BATCH_SECONDS {
            if !self.engine.has_room() {
                self.engine.collect().await?;
            }
            self.engine.submit(&batch(turns), ());
            turns += 1;
        }
        while self.engine.collect().await?.is_some() {}
        Ok(started.elapsed().as_secs_f64() / turns as f64)
    }

    /// The first size up to `sizes.end` whose batch takes long enough to time, and its seconds. Past
    /// `grain`, sizes are multiples of it.
    async fn grow(
        &mut self,
        sizes: Range<usize>,
        grain: usize,
        batch: impl Fn(usize) -> Batch,
    ) -> Result<(usize, f64)> {
        let mut size = sizes.start;
        // The first batch also prepares the focus.
        self.each(|_| batch(size)).await?;
        loop {
            let seconds = self.each(|_| batch(size)).await?;
            // Narrow rows waste their transforms, so a whole row is worth some more time.
            let enough = if size < grain {
                3.0 * BATCH_SECONDS
            } else {
                BATCH_SECONDS / self.together as f64 * 2.0
            };
            if seconds >= enough || size >= sizes.end {
                return Ok((size, seconds));
            }
            let wanted = size.saturating_mul(((1.5 * enough / seconds) as usize).clamp(2, 16));
            let multiple = if wanted > grain { grain } else { 1 };
            size = (wanted / multiple * multiple).min(sizes.end);
        }
    }
}
