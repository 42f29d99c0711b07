//! The best templates so far, for each statistic and sub-band.

use std::cmp::Ordering;

use crate::engine::scoring::{Floor, Key, Record};
use crate::plan::Grid;
use crate::stats::{Ranking, Statistic};

/// A template's place in the grid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Template {
    pub sky: usize,
    pub coarse: usize,
    pub fine: usize,
    pub bin: usize,
}

/// A template on a list. Its record is kept apart, so that selecting moves little.
#[derive(Clone, Copy)]
struct Entry {
    key: Key,
    slot: u32,
}

#[derive(Default)]
struct List {
    entries: Vec<Entry>,
    kept: Vec<(Template, Record)>,
    free_slots: Vec<u32>,
}

pub struct Toplists<'a> {
    grid: &'a Grid,
    ranking: &'a Ranking,
    /// By sub-band. No template under these can be on the final lists.
    floors: Vec<Floor>,
    /// By sub-band, then statistic.
    lists: Vec<List>,
}

impl<'a> Toplists<'a> {
    pub fn new(grid: &'a Grid, ranking: &'a Ranking) -> Self {
        let bins = grid.fine_frequencies;
        let bins_per_band = ranking.band_width.map_or(bins as f64, |width| {
            (width / grid.steps[0]).clamp(1.0, bins as f64)
        });
        // A border that rounding puts just past a bin still starts at that bin.
        let starts = (1..).map(|band| (f64::from(band) * bins_per_band - 1e-6).ceil() as usize);
        // Rounding may add the band's upper edge as a last bin, which is no sub-band of its own.
        let starts = std::iter::once(0).chain(starts.take_while(|&first| first + 1 < bins));
        let floors: Vec<_> = starts.map(Floor::open).collect();
        let lists = std::iter::repeat_with(List::default)
            .take(floors.len() * ranking.statistics.len())
            .collect();
        Self {
            grid,
            ranking,
            floors,
            lists,
        }
    }

    pub fn floors(&self) -> &[Floor] {
        &self.floors
    }

    /// Takes a batch's records, whose entries count from `first_coarse`.
    pub fn add(&mut self, sky: usize, first_coarse: usize, records: &[Record]) {
        let (statistics, length) = (&self.ranking.statistics, self.ranking.length);
        for record in records {
            let (coarse, fine, bin) = (
                first_coarse + record.entry as usize,
                record.fine as usize,
                record.bin as usize,
            );
            let band = Floor::band_of(&self.floors, bin);
            for (index, &statistic) in statistics.iter().enumerate() {
                let key = record.key(statistic);
                if key >= self.floors[band].keys[index] {
                    let list = &mut self.lists[band * statistics.len() + index];
                    list.push(
                        key,
                        Template {
                            sky,
                            coarse,
                            fine,
                            bin,
                        },
                        *record,
                    );
                    if list.entries.len() > 2 * length {
                        raise(
                            &mut self.floors[band].keys[index],
                            list.prune(length, self.grid),
                        );
                    }
                }
            }
        }
        for (slot, list) in self.lists.iter_mut().enumerate() {
            // Selecting costs a pass over the list, which a few new entries do not repay.
            if list.entries.len() > length + length / 16 {
                raise(
                    &mut self.floors[slot / statistics.len()].keys[slot % statistics.len()],
                    list.prune(length, self.grid),
                );
            }
        }
    }

    /// Learns from part of a batch that will be searched again: its templates are real, but are not taken yet.
    pub fn raise_floors(&mut self, records: &[Record]) {
        let (statistics, length) = (&self.ranking.statistics, self.ranking.length);
        let mut keys = vec![Vec::new(); self.lists.len()];
        for record in records {
            let band = Floor::band_of(&self.floors, record.bin as usize);
            for (index, &statistic) in statistics.iter().enumerate() {
                keys[band * statistics.len() + index].push(record.key(statistic));
            }
        }
        for (slot, mut keys) in keys
            .into_iter()
            .enumerate()
            .filter(|(_, keys)| !keys.is_empty())
        {
            keys.extend(self.lists[slot].entries.iter().map(|entry| entry.key));
            if keys.len() >= length {
                let worst = *keys
                    .select_nth_unstable_by(length - 1, |a, b| by_key(*a, *b))
                    .1;
                raise(
                    &mut self.floors[slot / statistics.len()].keys[slot % statistics.len()],
                    worst,
                );
            }
        }
    }

    /// Each statistic's list, best first, with all sub-bands together.
    pub fn finish(mut self) -> Vec<(Statistic, Vec<(Template, Record)>)> {
        let statistics = &self.ranking.statistics;
        let mut merged = vec![Vec::new(); statistics.len()];
        for (slot, list) in self.lists.iter_mut().enumerate() {
            if list.entries.len() > self.ranking.length {
                list.prune(self.ranking.length, self.grid);
            }
            merged[slot % statistics.len()].extend(
                list.entries
                    .iter()
                    .map(|entry| list.kept[entry.slot as usize]),
            );
        }
        for (&statistic, list) in statistics.iter().zip(&mut merged) {
            list.sort_unstable_by(|a, b| {
                by_key(a.1.key(statistic), b.1.key(statistic))
                    .then_with(|| by_place(self.grid, a.0, b.0))
            });
        }
        statistics.iter().copied().zip(merged).collect()
    }
}

impl List {
    fn push(&mut self, key: Key, template: Template, record: Record) {
        let slot = self.free_slots.pop().unwrap_or(self.kept.len() as u32);
        match self.kept.get_mut(slot as usize) {
            Some(kept) => *kept = (template, record),
            None => self.kept.push((template, record)),
        }
        self.entries.push(Entry { key, slot });
    }

    /// Drops all but the best `length`, and gives the worst key of those.
    fn prune(&mut self, length: usize, grid: &Grid) -> Key {
        let template = |entry: &Entry| self.kept[entry.slot as usize].0;
        let order = |a: &Entry, b: &Entry| {
            by_key(a.key, b.key).then_with(|| by_place(grid, template(a), template(b)))
        };
        let worst = self.entries.select_nth_unstable_by(length - 1, order).1.key;
        self.free_slots
            .extend(self.entries.drain(length..).map(|entry| entry.slot));
        worst
    }
}

fn raise(floor: &mut Key, key: Key) {
    if key > *floor {
        *floor = key;
    }
}

/// Better first.
fn by_key(a: Key, b: Key) -> Ordering {
    b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1]))
}

/// LALSuite's order among equal keys, then the grid's own, so that the order of arrival never matters.
fn by_place(grid: &Grid, a: Template, b: Template) -> Ordering {
    let f1 = |template: Template| grid.template_spin(template.coarse, template.fine, 0).0[1];
    let (sky_a, sky_b) = (grid.sky[a.sky], grid.sky[b.sky]);
    (a.bin.cmp(&b.bin))
        .then(sky_a.alpha.total_cmp(&sky_b.alpha))
        .then(sky_a.delta.total_cmp(&sky_b.delta))
        .then_with(|| f1(a).total_cmp(&f1(b)))
        .then(a.cmp(&b))
}
