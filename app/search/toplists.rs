//! The best templates so far, for each statistic and sub-band.

use std::cmp::Ordering;

use super::pool::{Entry, Pool};
use crate::astro::Spin;
use crate::bank::Grid;
use crate::engine::scoring::{Floor, Key, Record};
use crate::formats::Place;
use crate::parallel::*;
use crate::plan::Plan;
use crate::stats::{Ranking, Statistic};

/// A template's place in the grid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GridIndex {
    /// Counts the grid's [targets](Grid::target).
    pub sky: usize,
    pub coarse: usize,
    pub fine: usize,
    pub bin: usize,
}

impl GridIndex {
    /// The template of a record, from a batch whose entries count from `first_coarse`.
    pub fn of(record: &Record, sky: usize, first_coarse: usize) -> Self {
        Self {
            sky,
            coarse: first_coarse + record.entry as usize,
            fine: record.fine as usize,
            bin: record.bin as usize,
        }
    }

    /// `point` counts coarse points through the whole sky.
    pub fn of_point(grid: &Grid, point: u64, fine: usize, bin: usize) -> Self {
        let count = grid.coarse_count() as u64;
        Self {
            sky: (point / count) as usize,
            coarse: (point % count) as usize,
            fine,
            bin,
        }
    }

    pub fn point(self, grid: &Grid) -> u64 {
        self.sky as u64 * grid.coarse_count() as u64 + self.coarse as u64
    }

    /// Its index along each axis, which orders templates without their grid.
    pub fn place(self, grid: &Grid) -> Place {
        let [_, _, n2, n3] = grid.counts.map(|count| count as u64);
        let [r1, r2] = grid.refinement.map(|count| count as u64);
        let [sky, coarse, fine, bin] = self.indices().map(|index| index as u64);
        let f1 = coarse / (n2 * n3) * r1 + fine / r2;
        let f2 = coarse / n3 % n2 * r2 + fine % r2;
        [sky, f1, f2, coarse % n3, bin]
    }

    /// The template at a [`place`](Self::place), if the grid has one there.
    pub fn at(grid: &Grid, place: Place) -> Option<Self> {
        let [_, n1, n2, n3] = grid.counts.map(|count| count as u64);
        let [r1, r2] = grid.refinement.map(|count| count as u64);
        let (skies, bins) = (grid.target_count() as u64, grid.fine_frequencies as u64);
        let [sky, f1, f2, f3, bin] = place;
        let is_inside = sky < skies && f1 < n1 * r1 && f2 < n2 * r2 && f3 < n3 && bin < bins;
        is_inside.then(|| Self {
            sky: sky as usize,
            coarse: ((f1 / r1 * n2 + f2 / r2) * n3 + f3) as usize,
            fine: (f1 % r1 * r2 + f2 % r2) as usize,
            bin: bin as usize,
        })
    }

    pub fn indices(self) -> [usize; 4] {
        [self.sky, self.coarse, self.fine, self.bin]
    }

    /// At the mid-time.
    pub fn spin(self, grid: &Grid) -> Spin {
        grid.template_spin(self.coarse, self.fine, self.bin)
    }

    pub fn lies_in(self, grid: &Grid) -> bool {
        self.sky < grid.target_count()
            && self.coarse < grid.coarse_count()
            && self.fine < grid.fine_count()
            && self.bin < grid.fine_frequencies
    }
}

/// Each statistic's list, best first, with all sub-bands together.
pub type Lists = Vec<(Statistic, Vec<(GridIndex, Record)>)>;

pub struct Toplists<'a> {
    plan: &'a Plan,
    grid: &'a Grid,
    ranking: &'a Ranking,
    /// By sub-band. No template under these can be on the final lists.
    floors: Vec<Floor>,
    /// By sub-band, then statistic.
    lists: Vec<Vec<Entry>>,
    pool: Pool,
}

impl<'a> Toplists<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let Plan { grid, ranking, .. } = plan;
        let bins = grid.fine_frequencies;
        let bins_per_band = ranking.band_width.map_or(bins as f64, |width| {
            (width / grid.steps[0]).clamp(1.0, bins as f64)
        });
        // A border that rounding puts just past a bin still starts at that bin.
        let starts = (1..).map(|band| (f64::from(band) * bins_per_band - 1e-6).ceil() as usize);
        // Rounding may add the band's upper edge as a last bin, which is no sub-band of its own.
        let starts = std::iter::once(0).chain(starts.take_while(|&first| first + 1 < bins));
        let floors: Vec<_> = starts.map(Floor::open).collect();
        let lists = vec![Vec::new(); floors.len() * ranking.statistics.len()];
        Self {
            plan,
            grid,
            ranking,
            floors,
            lists,
            pool: Pool::default(),
        }
    }

    pub fn floors(&self) -> &[Floor] {
        &self.floors
    }

    /// The entries of a full list.
    pub fn length(&self) -> usize {
        self.ranking.length
    }

    /// The key at `rank` on one list of a sub-band, if that is long enough.
    pub fn key_at(&self, band: usize, index: usize, rank: usize) -> Option<Key> {
        let statistics = &self.ranking.statistics;
        let list = &self.lists[band * statistics.len() + index];
        (rank < list.len().min(self.length())).then(|| {
            let mut entries = list.clone();
            let (_, entry, _) = entries.select_nth_unstable_by_key(rank, |entry| entry.rank);
            self.pool.get(entry).1.key(statistics[index])
        })
    }

    /// Whether a template may be on the lists, and is not another band's.
    pub fn owns(&self, at: GridIndex) -> bool {
        self.plan.share.owns(self.grid, at.coarse, at.fine, at.bin)
    }

    pub fn sub_band(&self, template: GridIndex) -> usize {
        Floor::band_of(&self.floors, template.bin)
    }

    /// Takes templates that no list has seen.
    pub fn add(&mut self, found: impl IntoIterator<Item = (GridIndex, Record)>) {
        let (statistics, length) = (&self.ranking.statistics, self.ranking.length);
        for (template, record) in found {
            if !self.owns(template) {
                continue;
            }
            let band = self.sub_band(template);
            let mut slot = None;
            for (index, &statistic) in statistics.iter().enumerate() {
                let key = record.key(statistic);
                if key >= self.floors[band].keys[index] {
                    let slot = *slot
                        .get_or_insert_with(|| self.pool.insert(template, &record, &self.lists));
                    let list = band * statistics.len() + index;
                    self.lists[list].push(Entry::new(key, slot));
                    if self.lists[list].len() > 2 * length {
                        self.prune(list);
                    }
                }
            }
        }
        // Selecting costs a pass over the list, which is not worth it for a few new entries.
        self.prune_lists_of(length + length / 16 + 1);
    }

    fn prune_lists_of(&mut self, entries: usize) {
        for list in 0..self.lists.len() {
            if self.lists[list].len() >= entries.max(1) {
                self.prune(list);
            }
        }
    }

    /// Raises each floor as far as its list allows.
    pub fn tighten(&mut self) {
        self.prune_lists_of(self.ranking.length);
    }

    /// Drops templates that will be searched again. The floors stay, as those templates are real.
    pub fn forget(&mut self, is_repeated: impl Fn(GridIndex) -> bool) {
        for list in &mut self.lists {
            list.retain(|entry| !is_repeated(self.pool.get(entry).0));
        }
    }

    /// Cuts a list to its length, and raises its floor.
    fn prune(&mut self, list: usize) {
        let (statistics, length) = (&self.ranking.statistics, self.ranking.length);
        let (entries, pool) = (&mut self.lists[list], &self.pool);
        // Ties are rare, and selecting by the rank alone is several times as fast.
        let (_, worst, dropped) =
            entries.select_nth_unstable_by_key(length - 1, |entry| entry.rank);
        if dropped.iter().any(|entry| entry.rank == worst.rank) {
            entries.select_nth_unstable_by(length - 1, |a, b| by_rank(self.grid, pool, a, b));
        }
        entries.truncate(length);
        let (band, index) = (list / statistics.len(), list % statistics.len());
        let worst = pool.get(&entries[length - 1]).1.key(statistics[index]);
        self.floors[band].raise(index, worst);
    }

    /// Each template that is on any list, once.
    pub fn kept(&self) -> Vec<(GridIndex, Record)> {
        let mut kept: Vec<_> = (self.lists.iter().flatten())
            .map(|entry| self.pool.get(entry))
            .collect();
        kept.sort_unstable_by_key(|(template, _)| *template);
        kept.dedup_by_key(|(template, _)| *template);
        kept.into_iter().copied().collect()
    }

    /// Starts again from what was [`kept`](Self::kept). Floors that overflows raised are
    /// reset, because another device might round those templates differently.
    pub fn restore(&mut self, kept: &[(GridIndex, Record)]) {
        *self = Self::new(self.plan);
        if self.ranking.length > 0 {
            self.add(kept.iter().copied());
            self.tighten();
        }
    }

    /// Raises the floors by part of a batch that will be searched again: its templates are real, but are not taken yet.
    pub fn raise_floors(&mut self, found: impl Iterator<Item = (GridIndex, Record)>) {
        let (statistics, length) = (&self.ranking.statistics, self.ranking.length);
        let mut keys = vec![Vec::new(); self.lists.len()];
        for (template, record) in found.filter(|(template, _)| self.owns(*template)) {
            let band = self.sub_band(template);
            for (index, &statistic) in statistics.iter().enumerate() {
                keys[band * statistics.len() + index].push(record.key(statistic));
            }
        }
        for (list, mut keys) in keys.into_iter().enumerate() {
            if keys.is_empty() {
                continue;
            }
            let (band, index) = (list / statistics.len(), list % statistics.len());
            let key = |entry| self.pool.get(entry).1.key(statistics[index]);
            keys.extend(self.lists[list].iter().map(key));
            if keys.len() >= length {
                let (_, worst, _) = keys.select_nth_unstable_by(length - 1, |a, b| by_key(*a, *b));
                self.floors[band].raise(index, *worst);
            }
        }
    }

    pub fn finish(&mut self) -> Lists {
        self.prune_lists_of(self.ranking.length + 1);
        let statistics = self.ranking.statistics.par_iter().enumerate();
        statistics
            .map(|(index, &statistic)| (statistic, self.best(index, usize::MAX)))
            .collect()
    }

    /// The top of the first statistic's list.
    pub fn best_so_far(&self, most: usize) -> Vec<(GridIndex, Record)> {
        self.best(0, most.min(self.ranking.length * self.floors.len()))
    }

    fn best(&self, index: usize, most: usize) -> Vec<(GridIndex, Record)> {
        let lists = (self.lists.iter().skip(index)).step_by(self.ranking.statistics.len());
        let mut all: Vec<_> = lists.flatten().copied().collect();
        let order = |a: &Entry, b: &Entry| by_rank(self.grid, &self.pool, a, b);
        if all.len() > most {
            all.select_nth_unstable_by(most, order);
            all.truncate(most);
        }
        all.sort_unstable_by(order);
        all.iter().map(|entry| *self.pool.get(entry)).collect()
    }
}

/// Better first.
pub fn by_key(a: Key, b: Key) -> Ordering {
    b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1]))
}

fn by_rank(grid: &Grid, pool: &Pool, a: &Entry, b: &Entry) -> Ordering {
    (a.rank.cmp(&b.rank)).then_with(|| by_place(grid, pool.get(a).0, pool.get(b).0))
}

/// LALSuite's order among equal keys, then the grid's own, so that the order of arrival never matters.
fn by_place(grid: &Grid, a: GridIndex, b: GridIndex) -> Ordering {
    let f1 = |template: GridIndex| grid.template_spin(template.coarse, template.fine, 0).0[1];
    let sky = |template: GridIndex| grid.sky[template.sky / grid.orbit_count()];
    let (sky_a, sky_b) = (sky(a), sky(b));
    (a.bin.cmp(&b.bin))
        .then(sky_a.alpha.total_cmp(&sky_b.alpha))
        .then(sky_a.delta.total_cmp(&sky_b.delta))
        .then_with(|| f1(a).total_cmp(&f1(b)))
        .then(a.cmp(&b))
}
