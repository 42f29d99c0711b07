//! Gathers what live plots show.
//!
//! The toplists would leave most sky points without a value. So batches run with the first list's
//! floor lowered to a level that a few dozen templates pass at a quiet sky point. The toplists ignore
//! what only passed that. A sky point that stays under the level is searched again, for the map alone.

use std::collections::BTreeMap;
use std::time::Duration;

use web_time::Instant;

use super::Snapshot;
use super::schedule::{Part, Schedule};
use super::state::SearchState;
use super::toplists::by_key;
use crate::engine::batch::Limits;
use crate::engine::scoring::{Floor, Key, Record, UNREACHABLE};
use crate::engine::stage::Stage;
use crate::sort::SharedSort;
use crate::stats::Statistic;

const INTERVAL: Duration = Duration::from_millis(250);
const MOST_CANDIDATES: usize = 2000;
const MOST_SKY_POINTS: usize = 20_000;
const HISTOGRAM_BINS: usize = 200;
/// The level is the key of this rank at the quietest sky point.
const RANK: usize = 48;
/// A second search of a sky point starts without a floor, so its batches may grow only by this factor.
const REVISIT_GROWTH: u64 = 16;
const OPEN: Key = [-UNREACHABLE; 2];

pub struct Watch<'a> {
    stage: &'a Stage<'a>,
    statistic: Statistic,
    level: Key,
    /// Whether the level comes from a whole sky point.
    is_settled: bool,
    /// Those that are being searched.
    points: BTreeMap<usize, SkyPoint>,
    revisits: BTreeMap<usize, Schedule<'a>>,
    last_snapshot: Option<Instant>,
}

struct SkyPoint {
    /// Up to [`RANK`], best first.
    best: Vec<Key>,
    /// Templates under this may have been missed.
    highest_floor: Key,
    /// Whether none of it was searched before a checkpoint.
    is_whole: bool,
}

impl SkyPoint {
    fn level(&self) -> Option<Key> {
        self.best.get(RANK - 1).copied()
    }
}

fn higher(a: Key, b: Key) -> Key {
    if a > b { a } else { b }
}

fn lower(a: Key, b: Key) -> Key {
    if a < b { a } else { b }
}

impl<'a> Watch<'a> {
    pub fn new(stage: &'a Stage<'a>, statistic: Statistic, state: &mut SearchState) -> Self {
        state
            .metadata
            .sky_maxima
            .resize(stage.grid.target_count(), None);
        state.metadata.sample.resize(HISTOGRAM_BINS, 0);
        Self {
            stage,
            statistic,
            level: OPEN,
            is_settled: false,
            points: BTreeMap::new(),
            revisits: BTreeMap::new(),
            last_snapshot: None,
        }
    }

    /// The floors for a batch at `sky`: the toplists' own, lowered; or for a second search, the map's alone.
    pub fn floors(&mut self, sky: usize, is_revisit: bool, state: &SearchState) -> Vec<Floor> {
        let earlier = state.metadata.sky_maxima[sky];
        let point = self.points.entry(sky).or_insert_with(|| SkyPoint {
            best: Vec::from_iter(earlier.map(|value| [value, UNREACHABLE])),
            highest_floor: OPEN,
            is_whole: earlier.is_none(),
        });
        let own = point.level().unwrap_or(OPEN);
        let mut floors = state.toplists.floors().to_vec();
        for floor in &mut floors {
            if is_revisit {
                floor.keys = [own, [UNREACHABLE; 2], [UNREACHABLE; 2]];
            } else {
                floor.keys[0] = lower(floor.keys[0], higher(own, self.level));
                point.highest_floor = higher(point.highest_floor, floor.keys[0]);
            }
        }
        floors
    }

    /// Adds records from `sky`, also those of an overflow.
    pub fn observe(&mut self, sky: usize, records: &[Record], state: &mut SearchState) {
        let Some(point) = self.points.get_mut(&sky) else {
            return;
        };
        let least = point.level().unwrap_or(OPEN);
        let keys = records.iter().map(|record| record.key(self.statistic));
        point.best.extend(keys.filter(|key| *key > least));
        if point.best.len() > RANK {
            (point.best).select_nth_unstable_by(RANK, |a, b| by_key(*a, *b));
            point.best.truncate(RANK);
        }
        point.best.shared_sort_by(|a, b| by_key(*a, *b));
        state.metadata.sky_maxima[sky] = point.best.first().map(|[value, _]| *value);
        if !self.is_settled {
            self.level = point.level().unwrap_or(self.level);
        }
    }

    /// Records that the sweep has finished `sky`.
    pub fn close(&mut self, sky: usize) {
        let is_known = |point: &SkyPoint| point.best.first() >= Some(&point.highest_floor);
        if self.points.get(&sky).is_none_or(is_known) {
            self.learn_from(sky);
        } else {
            let again = Schedule::of_sky_points(self.stage.grid, sky..sky + 1);
            self.revisits.insert(sky, again);
        }
    }

    fn learn_from(&mut self, sky: usize) {
        let point = self.points.remove(&sky).filter(|point| point.is_whole);
        if let Some(level) = point.and_then(|point| point.level()) {
            self.level = lower(self.level, level);
            self.is_settled = true;
        }
    }

    /// The next part of a sky point that is searched again. `sizes` are those of a first batch, and the most.
    pub fn revisit(
        &mut self,
        device: usize,
        [first, most]: [u64; 2],
        limits: Limits,
    ) -> Option<Part> {
        let whole = Part::whole(self.stage.grid, 0).templates();
        self.revisits.values_mut().find_map(|schedule| {
            let size = first.max((whole - schedule.left()).saturating_mul(REVISIT_GROWTH));
            schedule.take(self.stage, device, size.min(most), limits)
        })
    }

    /// Records that such a part has come back, whole or with an overflow.
    pub fn revisited(&mut self, device: usize, part: Part, is_whole: bool) {
        let sky = part.sky;
        let schedule = self.revisits.get_mut(&sky).expect("it has a part running");
        if is_whole {
            schedule.finish(&part);
        } else {
            schedule.put_back(device, part);
        }
        if schedule.left() == 0 {
            self.revisits.remove(&sky);
            self.learn_from(sky);
        }
    }

    /// The histogram reaches ten standard deviations past the mean of noise.
    fn sample_step(&self) -> f32 {
        (4.0 + 10.0 * (8.0 / self.stage.segments() as f32).sqrt()) / HISTOGRAM_BINS as f32
    }

    /// Adds templates that were picked at random.
    pub fn count(&self, records: &[Record], state: &mut SearchState) {
        let step = self.sample_step();
        for record in records {
            let bin = ((record.two_f / step) as usize).min(HISTOGRAM_BINS - 1);
            state.metadata.sample[bin] = state.metadata.sample[bin].saturating_add(1);
        }
    }

    pub fn is_due(&self) -> bool {
        (self.last_snapshot).is_none_or(|last| last.elapsed() >= INTERVAL)
    }

    pub fn snapshot(&mut self, state: &SearchState) -> Snapshot {
        let (grid, maxima) = (self.stage.grid, &state.metadata.sky_maxima);
        let run = grid.sky.len().div_ceil(MOST_SKY_POINTS) * grid.orbit_count();
        let begun = state.schedule.sky_points_begun();
        let loudest = |first: usize| {
            let value = |sky: &usize| maxima[*sky].unwrap_or(f32::NEG_INFINITY);
            let points = first..begun.min(first + run);
            let sky = points.max_by(|a, b| value(a).total_cmp(&value(b)));
            sky.map(|sky| (grid.target(sky).0, maxima[sky]))
        };
        let best = state.toplists.best_so_far(MOST_CANDIDATES);
        self.last_snapshot = Some(Instant::now());
        Snapshot {
            statistic: self.statistic,
            best: best.iter().map(|kept| state.candidate(kept)).collect(),
            sky: (0..begun).step_by(run).filter_map(loudest).collect(),
            sample: state.metadata.sample.clone(),
            sample_step: self.sample_step(),
        }
    }
}
