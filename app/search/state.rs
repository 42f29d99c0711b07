//! The results of a search so far. Between batches they are consistent, and can be saved or moved to another device.

use std::time::Duration;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::guess::Guess;
use super::schedule::{Part, Schedule};
use super::toplists::{GridIndex, Lists, Toplists};
use crate::bank::Grid;
use crate::engine::scoring::Record;
use crate::engine::{Device, DeviceKind};
use crate::parallel::*;
use crate::plan::Prepared;
use crate::stats::{Candidate, Toplist};

/// A record in the state has no batch any more, and its `entry` is an index into `contributors`.
pub struct SearchState<'a> {
    pub grid: &'a Grid,
    /// Templates to search in all.
    pub total: u64,
    pub schedule: Schedule<'a>,
    pub toplists: Toplists<'a>,
    pub guesses: Vec<Guess>,
    pub recalculated: FxHashMap<GridIndex, Record>,
    pub metadata: Metadata,
}

/// The parts of a state that a checkpoint stores as they are. The order of the fields is part of that format.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Metadata {
    /// Every device that has contributed to the results.
    pub contributors: Vec<Contributor>,
    pub search_time: Duration,
    /// Coarse points, over the whole sky, whose rows have been read.
    pub rows_read: u64,
    /// The largest 2F of each segment in those rows.
    pub segment_maxima: Vec<f32>,
    /// The loudest value at each sky point, of a search that is being watched.
    pub sky_maxima: Vec<Option<f32>>,
    /// Its histogram of mean 2F.
    pub sample: Vec<u32>,
}

impl Metadata {
    /// Takes in the next coarse point's rows.
    pub fn take_rows(&mut self, rows: &[Vec<f32>]) {
        for (largest, row) in self.segment_maxima.iter_mut().zip(rows) {
            *largest = row.iter().copied().fold(*largest, f32::max);
        }
        self.rows_read += 1;
    }
}

/// A device, as checkpoints record it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contributor {
    pub name: String,
    pub is_gpu: bool,
}

impl Contributor {
    pub fn of(device: &Device) -> Self {
        let info = device.info();
        Self {
            name: info.to_string(),
            is_gpu: info.kind != DeviceKind::Cpu,
        }
    }

    pub fn wrong_results(&self, fault: &str) -> crate::Error {
        let (device, evidence) = (self.name.clone(), fault.to_owned());
        crate::DeviceError::WrongResults { device, evidence }.into()
    }
}

impl<'a> SearchState<'a> {
    pub fn new(Prepared { plan, data, .. }: &'a Prepared) -> Self {
        Self {
            grid: &plan.grid,
            total: plan.template_count(),
            schedule: Schedule::of_share(plan),
            toplists: Toplists::new(plan),
            guesses: Vec::new(),
            recalculated: FxHashMap::default(),
            metadata: Metadata {
                segment_maxima: vec![0.0; data.segments.len()],
                ..Metadata::default()
            },
        }
    }

    /// Records that `device` is about to add results, and gives its number among the contributors.
    pub fn register(&mut self, device: &Device) -> u32 {
        let (contributor, contributors) =
            (Contributor::of(device), &mut self.metadata.contributors);
        let number = contributors
            .iter()
            .take_while(|known| **known != contributor)
            .count();
        if number == contributors.len() {
            contributors.push(contributor);
        }
        number as u32
    }

    /// Takes back the work of devices that have been closed, so that others can continue.
    pub fn reclaim(&mut self) {
        self.schedule.reclaim();
        self.toplists.restore(&self.toplists.kept());
    }

    /// After the last part, takes back those that were searched against too high a guess.
    pub fn settle_guesses(&mut self) {
        self.toplists.tighten();
        let guesses = std::mem::take(&mut self.guesses).into_iter();
        let mut by_sky = FxHashMap::<usize, Vec<Part>>::default();
        for guess in guesses.filter(|guess| guess.is_in_doubt(&self.toplists)) {
            for part in guess.parts {
                self.schedule.reopen(part.clone());
                by_sky.entry(part.sky).or_default().push(part);
            }
        }
        self.toplists.forget(|template| {
            let mut parts = by_sky.get(&template.sky).into_iter().flatten();
            parts.any(|part| part.contains(template))
        });
    }

    pub fn candidate(&self, (template, record): &(GridIndex, Record)) -> Candidate {
        let (sky, orbit) = self.grid.target(template.sky);
        Candidate {
            sky,
            orbit,
            spin: self.grid.at_reference_time(template.spin(self.grid)),
            score: record.score(),
            recalculated: self.recalculated.get(template).map(Record::recalculated),
        }
    }

    pub fn results(&self, lists: &Lists) -> Vec<Toplist> {
        let toplist = |(statistic, list): &(_, Vec<_>)| Toplist {
            statistic: *statistic,
            candidates: list.iter().map(|kept| self.candidate(kept)).collect(),
        };
        lists.par_iter().map(toplist).collect()
    }
}
