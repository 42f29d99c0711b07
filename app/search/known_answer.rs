//! A tiny search whose answer is known: a hidden signal, and the CPU engine's value for every template.
//!
//! It takes the methods, statistics and number of detectors of the search that follows, so that
//! both run the very same kernels and those are compiled once.

use std::sync::Arc;

use super::audit::{Verdict, agree, has_own_bayes_factors};
use super::schedule::Part;
use super::toplists::by_key;
use crate::Result;
use crate::astro::{Detector, GpsTime, SkyPosition};
use crate::bank::{Axis, GridSpec, Refinement, Sky};
use crate::data::Simulation;
use crate::engine::batch::{Batch, BatchOutput, Task};
use crate::engine::scoring::{Floor, Record, UNREACHABLE};
use crate::engine::screening::lines_lead;
use crate::engine::stage::dirichlet::WIDEST_BIN;
use crate::engine::stage::subbands::FULLEST;
use crate::engine::stage::{PackedBits, Stage};
use crate::engine::{Device, Engine, Focus, compile_ahead};
use crate::formats::Injection;
use crate::plan::{
    self, Coherent, Method, Outline, Plan, Prepared, Resources, SearchSpec, Segments,
};
use crate::sort::SharedSort;
use crate::stats::{LinePrior, MAX_DETECTORS, Ranking, Statistic};

const DETECTORS: [&str; MAX_DETECTORS] = ["H1", "L1", "V1", "K1"];
const START: GpsTime = GpsTime::new(1_370_000_000, 0);
const SEGMENT_SECONDS: f64 = 14_400.0;
const SIGNAL_SKY: SkyPosition = SkyPosition::new(1.0, 0.5);
const SIGNAL_FREQUENCY: f64 = 50.006;
/// The screen is tried with floors at this rank, and must pass the better half.
const FLOOR_RANK: usize = 64;
const RESCORED: usize = 8;
/// Transition scales: near the sums of noise, so that each hypothesis leads for some templates; and far under them.
const EVEN_ODDS: f64 = 5.0;
const LINES_LEAD: f64 = -20.0;

pub struct KnownAnswer {
    prepared: Prepared,
    bits: PackedBits,
    /// The CPU engine's.
    expected: Answer,
}

struct Answer {
    /// Every template, in the grid's order.
    all: Vec<Record>,
    /// Those that passed the screen.
    screened: Vec<Record>,
    /// Whether each list's best passed a screen that little else passes.
    has_tops: bool,
    rescored: Vec<Record>,
}

impl KnownAnswer {
    /// The test for the kernels of a search.
    pub async fn like(plan: &Plan, stage: &Stage<'_>) -> Result<Self> {
        let methods = (plan.coherent, plan.recalculation);
        let mut ranking = plan.ranking.clone();
        if let Some(lines) = &mut ranking.lines {
            lines.transition_scale = match lines_lead(&stage.scorer) {
                true => LINES_LEAD,
                false => EVEN_ODDS,
            };
        }
        let has_wide_bins = stage.is_decimated() || stage.has_wide_bins();
        let detectors = stage.data.detectors.len();
        let search = Self::search(methods, &ranking, detectors, has_wide_bins)?;
        Self::new(search, stage.bits).await
    }

    /// A test for the usual kernels of `method`.
    pub async fn of(method: Method) -> Result<Self> {
        let coherent = Coherent { method, terms: 8 };
        let ranking = Ranking {
            statistics: vec![Statistic::Bsgl, Statistic::BsglTl, Statistic::BtsglTl],
            length: FLOOR_RANK,
            band_width: None,
            count_threshold: Some(5.2),
            lines: Some(LinePrior::new(EVEN_ODDS, vec![0.01; 2])),
        };
        let methods = (coherent, Some(coherent));
        Self::new(
            Self::search(methods, &ranking, 2, false)?,
            PackedBits::LEAST,
        )
        .await
    }

    /// Has `devices` compile what are most likely the kernels of a search, while its data are yet to be read.
    pub async fn compile_ahead(devices: &[Device], outline: &Outline) -> Result<()> {
        let Outline { plan, timeline, .. } = outline;
        let has_wide_bins = match plan.coherent.method {
            Method::Resamp => timeline.segment_length * plan.grid.steps[0] > FULLEST,
            Method::Demod => timeline.sft_duration * plan.grid.steps[0] > WIDEST_BIN,
        };
        let methods = (plan.coherent, plan.recalculation);
        let test = Self::search(
            methods,
            &plan.ranking,
            timeline.detectors.len(),
            has_wide_bins,
        )?;
        let mut search = Stage::search(&test.plan, &test.data, 1)?;
        search.bits.shift = PackedBits::of_shifts(&plan.grid);
        for device in devices {
            compile_ahead(device, &search).await?;
            if let Some(stage) = Stage::recalculation_of(&test)? {
                compile_ahead(device, &stage).await?;
            }
        }
        Ok(())
    }

    async fn new(prepared: Prepared, bits: PackedBits) -> Result<Self> {
        let expected = answer(&Device::Cpu, &prepared, bits).await?;
        Ok(Self {
            prepared,
            bits,
            expected,
        })
    }

    fn search(
        (coherent, recalculation): (Coherent, Option<Coherent>),
        ranking: &Ranking,
        detectors: usize,
        has_wide_bins: bool,
    ) -> Result<Prepared> {
        let signal = Injection {
            sky: SIGNAL_SKY,
            reference_time: START.after(1.5 * SEGMENT_SECONDS),
            spins: [SIGNAL_FREQUENCY, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
            amplitudes: Injection::amplitudes_of(0.15, 1.0),
            ..Injection::default()
        };
        let names = DETECTORS.into_iter().take(detectors);
        let detectors = Vec::from_iter(names.filter_map(Detector::named));
        let files = Simulation::new(49.9, 0.22, 1800.0)?
            .with_detectors(&detectors, 1.0, START, 3.0 * SEGMENT_SECONDS)?
            .with_injections([signal])?
            .to_memory()?;
        let step = if has_wide_bins { 1e-4 } else { 3e-5 };
        let mut grid = GridSpec::new(Sky::Points(vec![SIGNAL_SKY]), Axis::new(50.0, 0.015, step));
        (grid.spin_downs[0], grid.refinement[0]) =
            (Axis::new(-2e-9, 2e-9, 2e-9), Refinement::Points(3));
        let length = SEGMENT_SECONDS;
        let mut spec = SearchSpec::new(Segments::Fixed { length, most: 3 }, grid);
        (spec.data.assumed_noise, spec.data.median_window) = (Some(vec![1.0]), 3);
        // Planned as a demodulation, the band has room for either method's kernel.
        spec.coherent.terms = (recalculation.map_or(0, |again| again.terms))
            .max(coherent.terms)
            .max(8);
        let mut prepared = plan::prepare(&spec, &Resources::default(), &files, &mut Vec::new())?;
        let plan = &mut prepared.plan;
        (plan.coherent, plan.recalculation, plan.ranking) =
            (coherent, recalculation, ranking.clone());
        Ok(prepared)
    }

    /// Only a GPU computes an answer of its own.
    pub async fn check(&self, device: &Device) -> Verdict {
        let fault = match device {
            Device::Gpu(_) => self.fault_in(&answer(device, &self.prepared, self.bits).await?)?,
            _ => self.fault_in(&self.expected)?,
        };
        Ok(fault.map(|fault| format!("in a test with a known answer {fault}")))
    }

    fn fault_in(&self, found: &Answer) -> Verdict {
        let (Prepared { plan, data, .. }, expected) = (&self.prepared, &self.expected);
        let scorer = Stage::search(plan, data, 1)?.scorer;
        let counts = |answer: &Answer| (answer.all.len(), answer.rescored.len());
        let is_correct = |(found, expected): (&Record, &Record)| {
            same(found, expected)
                && (plan.ranking.lines.is_none() || has_own_bayes_factors(&scorer, found))
        };
        let rescored = found.rescored.iter().zip(&expected.rescored);
        let pairs = Vec::from_iter(found.all.iter().zip(&expected.all).chain(rescored));
        let wrong = pairs.iter().filter(|&&pair| !is_correct(pair)).count();
        // A value on the threshold may fall either way.
        let is_miscounted = |(a, b): &&(&Record, &Record)| a.number_count != b.number_count;
        let miscounted = pairs.iter().filter(is_miscounted).count();
        let clearly_passing = floor_at(&found.all, &plan.ranking, FLOOR_RANK / 2);
        let is_lost = |record: &Record| {
            scorer.reaches(record, &clearly_passing)
                && !found.screened.iter().any(|other| same(other, record))
        };
        let loudest = found.all.iter().max_by(|a, b| a.two_f.total_cmp(&b.two_f));
        let bins_off = |record: &Record| {
            f64::from(record.bin)
                - (SIGNAL_FREQUENCY - plan.grid.origin.frequency()) / plan.grid.steps[0]
        };
        Ok(if counts(found) != counts(expected) {
            Some("it lost or invented templates".to_owned())
        } else if wrong > 0 || miscounted > pairs.len() / 100 {
            let wrong = wrong.max(miscounted);
            Some(format!("{wrong} of {} templates were off", pairs.len()))
        } else if !found.has_tops || found.all.iter().any(is_lost) {
            Some("it screened out some of the best templates".to_owned())
        } else if loudest.is_none_or(|record| bins_off(record).abs() > 2.5) {
            Some("it missed the signal".to_owned())
        } else {
            None
        })
    }
}

fn place(record: &Record) -> [u32; 3] {
    [record.entry, record.fine, record.bin]
}

fn same(found: &Record, expected: &Record) -> bool {
    let values = |record: &Record| {
        let joint = [record.two_f, record.peak].into_iter();
        joint
            .chain(record.detector_two_f)
            .chain(record.detector_peaks)
    };
    place(found) == place(expected)
        && (values(found).zip(values(expected)))
            .all(|(found, expected)| agree(found, expected, 0.0))
}

fn floor_at(records: &[Record], ranking: &Ranking, rank: usize) -> Floor {
    let mut floor = Floor::open(0);
    for (key, &statistic) in floor.keys.iter_mut().zip(&ranking.statistics) {
        let mut keys: Vec<_> = records.iter().map(|record| record.key(statistic)).collect();
        keys.shared_sort_by(|a, b| by_key(*a, *b));
        *key = keys.get(rank).copied().unwrap_or(*key);
    }
    floor
}

async fn answer(
    device: &Device,
    Prepared { plan, data, .. }: &Prepared,
    bits: PackedBits,
) -> Result<Answer> {
    let (grid, mut stage) = (&plan.grid, Stage::search(plan, data, 1)?);
    stage.bits = bits;
    // A GPU that must first be measured then compiles these together with the kernel that measures it.
    if matches!(device, Device::Gpu(gpu) if gpu.capacity.get().is_none()) {
        compile_ahead(device, &stage).await?;
    }
    let mut engine = Engine::new(device, &stage, None).await?;
    let part = Part {
        coarse: stage.blocks.around(grid, 0).0,
        ..Part::whole(grid, 0)
    };
    let shifts = part.shifts(&stage)?;
    let (tile, room) = (grid.fine_frequencies, part.templates() as usize);
    let batch = |floor| part.batch(&stage, tile, Arc::clone(&shifts), vec![floor], room);
    let all = records(&mut engine, &batch(Floor::open(0))).await?;
    let floor = floor_at(&all, &plan.ranking, FLOOR_RANK);
    let screened = records(&mut engine, &batch(floor)).await?;
    // Whole blocks pass the screen, so with lower floors a faulty one would hide behind its neighbours.
    let (highest, mut has_tops) = (floor_at(&all, &plan.ranking, 1), true);
    // After a batch that little passed, a GPU scores the next in another way. So the first list comes twice.
    let lists = plan.ranking.statistics.iter().enumerate();
    for (list, &statistic) in lists.clone().take(1).chain(lists) {
        let mut floor = highest;
        floor.keys = [[UNREACHABLE; 2]; 3];
        floor.keys[list] = highest.keys[list];
        let passed = records(&mut engine, &batch(floor)).await?;
        let top = (all.iter()).min_by(|a, b| by_key(a.key(statistic), b.key(statistic)));
        has_tops &= top.is_some_and(|top| passed.iter().any(|record| place(record) == place(top)));
    }
    drop(engine);

    let mut rescored = Vec::new();
    if let Some(coherent) = plan.recalculation {
        let stage = Stage::recalculation(plan, data, coherent)?;
        let spin = |index| grid.template_spin(0, 0, index * grid.counts[0] / RESCORED);
        let focus = Focus::new(0, spin(0), 0..grid.counts[0]);
        let spins = (0..RESCORED).map(spin).collect();
        let batch = Batch::new(focus, spins, Task::Rescore).in_one_submission();
        rescored = records(&mut Engine::new(device, &stage, None).await?, &batch).await?;
    }
    Ok(Answer {
        all,
        screened,
        has_tops,
        rescored,
    })
}

async fn records(engine: &mut Engine<'_, ()>, batch: &Batch) -> Result<Vec<Record>> {
    let (BatchOutput::Records(mut records), _) = engine.run(batch).await? else {
        return Ok(Vec::new());
    };
    records.shared_sort_by_key(place);
    Ok(records)
}
