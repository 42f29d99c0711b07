//! The best candidates of any number of units, in the memory of a few.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Band, Campaign, ResultError};
use crate::formats::{Place, PrintedRow, UnitResult, push_rows, statistic_name, toplist_head};
use crate::search::by_key;
use crate::stats::Statistic;

/// Toplists that take units' results in any order.
pub struct Merger<'a> {
    campaign: &'a Campaign,
    /// Those of the first result.
    columns: Option<(String, Vec<Statistic>)>,
    /// By statistic, for each band and sub-band where those keep their own candidates.
    groups: BTreeMap<Option<[u64; 2]>, [List; 3]>,
}

#[derive(Default)]
struct List {
    entries: Vec<Entry>,
    /// No candidate under this can stay.
    floor: Option<[f32; 2]>,
}

struct Entry {
    key: [f32; 2],
    /// Its band's first unit.
    band: u64,
    place: Place,
    sky: [f64; 2],
    printed: Rc<str>,
}

/// The order of an unsplit search, with bands before bins.
fn best_first(a: &Entry, b: &Entry) -> Ordering {
    let frequency = |entry: &Entry| (entry.band, entry.place[4]);
    by_key(a.key, b.key)
        .then(frequency(a).cmp(&frequency(b)))
        .then(a.sky[0].total_cmp(&b.sky[0]))
        .then(a.sky[1].total_cmp(&b.sky[1]))
        .then((a.place[1], a.place).cmp(&(b.place[1], b.place)))
}

impl List {
    fn prune(&mut self, length: usize) {
        self.entries.sort_by(best_first);
        self.entries.truncate(length);
        self.floor =
            (self.entries.last().filter(|_| self.entries.len() == length)).map(|worst| worst.key);
    }
}

impl<'a> Merger<'a> {
    /// Empty toplists.
    pub fn new(campaign: &'a Campaign) -> Self {
        Self {
            campaign,
            columns: None,
            groups: BTreeMap::new(),
        }
    }

    /// Takes the result of one of `band`'s units.
    pub fn add(&mut self, band: &Band, result: &UnitResult) -> Result<(), ResultError> {
        let own = (result.headings.to_owned(), result.statistics.clone());
        if *self.columns.get_or_insert_with(|| own.clone()) != own {
            return Err(ResultError::OtherColumns);
        }
        let length = self.campaign.list_length;
        for row in &result.rows {
            let group = (self.campaign.has_sub_bands).then_some([band.first_unit, row.sub_band]);
            let (lists, mut printed) = (self.groups.entry(group).or_default(), None);
            for (list, &key) in lists.iter_mut().zip(&row.keys[..result.statistics.len()]) {
                if list.floor.is_some_and(|floor| key < floor) {
                    continue;
                }
                let mut sky = row.values().skip(1);
                list.entries.push(Entry {
                    key,
                    band: band.first_unit,
                    place: row.place,
                    sky: [sky.next(), sky.next()].map(Option::unwrap_or_default),
                    printed: Rc::clone(printed.get_or_insert_with(|| row.printed.into())),
                });
                if list.entries.len() > length + length / 2 {
                    list.prune(length);
                }
            }
        }
        Ok(())
    }

    /// Each toplist's rows so far, as lines of its file. It keeps none of them.
    pub fn take_rows(&mut self) -> Vec<String> {
        let (headings, statistics) = self.columns.clone().unwrap_or_default();
        let parameters = 5 + usize::from(headings.contains("f3dot"));
        let mut groups = std::mem::take(&mut self.groups);
        let lines = |index: usize| {
            let (mut rows, mut text) = (Vec::new(), String::new());
            for lists in groups.values_mut() {
                lists[index].prune(self.campaign.list_length);
                let entries = std::mem::take(&mut lists[index].entries).into_iter();
                rows.extend(entries.map(|entry| PrintedRow::read(&entry.printed, parameters)));
            }
            push_rows(&mut text, rows);
            text
        };
        (0..statistics.len()).map(lines).collect()
    }

    /// For each toplist, what its file's name ends in, and all before its rows. None if no result was added.
    pub fn heads(self, header: &str) -> Vec<(String, String)> {
        let (headings, statistics) = self.columns.unwrap_or_default();
        let head = |(index, statistic): (usize, Statistic)| {
            let suffix = match index {
                0 => String::new(),
                _ => format!("-{}", statistic_name(statistic)),
            };
            (suffix, toplist_head(header, statistic, &headings))
        };
        statistics.into_iter().enumerate().map(head).collect()
    }
}
