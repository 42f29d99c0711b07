//! The CPU engine: the GPU's method on rustfft, vector instructions and all cores.

pub mod baseband;
mod cut;
pub mod demod;
pub mod list;
mod pack;
pub mod peaks;
mod polynomials;
mod powers;
mod resample;
mod rows;
mod score;
mod screen;
pub mod single;
mod subband;
pub mod turns;
pub mod windows;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use fearless_simd::{Level, dispatch};

use self::rows::{BLOCK, Rows};
use self::score::{Tally, locate_peaks};
use self::screen::Item;
use self::subband::{RowRequest, Subbands};
use super::batch::{Batch, BatchOutput, Demands, Focus, Limits, Selection, Task, even_parts};
use super::profile::{Step, Work, work};
use super::scoring::{Floor, Record};
use super::screening::{STRETCH, screens};
use super::stage::Stage;
use super::stage::subbands::PIECE;
use super::stage::view::SegmentView;
use crate::astro::Spin;
use crate::parallel::*;
use crate::{CapacityError, Result};

/// Bytes for the pieces of a focus, unless the time series alone are larger.
const PIECE_MEMORY: usize = 400 << 20;
/// Values of 2F in the joint rows that are in memory together.
const ROW_VALUES: usize = 6 << 20;
/// Entries that read the same pieces while those are in the cache.
const ENTRIES_TOGETHER: usize = 2;
const MOST_ENTRIES: usize = 4096;
/// Blocks of templates per stretch of bins, which bounds the list of those that pass the screen.
const MOST_FINES: usize = 512;

pub struct CpuEngine<'a> {
    stage: &'a Stage<'a>,
    pub limits: Limits,
    /// `None` for demodulation.
    subbands: Option<Subbands<'a>>,
    focus: Option<Focus>,
    views: Vec<SegmentView>,
    rows: Rows,
}

/// What an engine for `stage` would take.
pub fn demands(stage: &Stage) -> Result<Demands> {
    let series = (16 * stage.data.sft_count()).saturating_mul(stage.data.kept.count);
    let piece = 16 * PIECE * stage.channels;
    let tile = stage
        .widest_tile(PIECE_MEMORY.max(series) / piece)
        .ok_or(CapacityError::CpuDrift)?;
    let rows = (stage.segments() * (tile + stage.reach)).saturating_mul(stage.grid.coarse_count());
    let resampled = series as u64 * 2 / 3 + (stage.pieces_for(tile) * piece) as u64;
    Ok(Demands {
        tile,
        bytes: (4 * stage.channels * rows.min(ROW_VALUES)) as u64
            + stage.resampling.as_ref().map_or(0, |_| resampled),
    })
}

impl<'a> CpuEngine<'a> {
    pub fn new(stage: &'a Stage<'a>) -> Result<Self> {
        let tile = demands(stage)?.tile;
        Ok(Self {
            stage,
            limits: Limits {
                tile,
                entries: MOST_ENTRIES,
                fines: MOST_FINES,
                row_bins: (ROW_VALUES / stage.segments()).min(tile),
            },
            subbands: (stage.resampling.as_ref()).map(|own| Subbands::new(stage, own)),
            focus: None,
            views: Vec::new(),
            rows: Rows::default(),
        })
    }

    pub fn run(&mut self, batch: &Batch) -> BatchOutput {
        if self.focus.as_ref() != Some(&batch.focus) {
            self.views = self.stage.view(batch.focus.sky);
            if let Some(subbands) = &mut self.subbands {
                subbands.focus(&batch.focus, &self.views);
            }
            self.focus = Some(batch.focus.clone());
        }
        match &batch.task {
            Task::Search(selection) => self.search(&batch.spins, selection),
            Task::Rescore => BatchOutput::Records(self.rescore(&batch.spins)),
            Task::Rows(bins) => {
                self.joint_rows(&batch.spins, bins.clone());
                let rows = self.rows.of(0, 0).map(|row| row[..bins.len()].to_vec());
                BatchOutput::Rows(rows.collect())
            }
        }
    }

    /// Demodulation gives the detectors' own rows on the way.
    fn joint_rows(&mut self, spins: &[Spin], bins: Range<usize>) {
        let (stage, views) = (self.stage, &self.views);
        let _timer = match &self.subbands {
            Some(subbands) => stage.meter.time(Step::SubbandRows, || {
                subbands.row_work(spins.len(), bins.len())
            }),
            None => stage.meter.time(Step::Demodulation, || {
                work::demodulation(stage, spins.len(), bins.len())
            }),
        };
        let (segments, detectors) = (stage.segments(), stage.channels - 1);
        (self.rows).reshape(segments, spins.len(), detectors, bins.clone());
        self.rows.fill(|segment, entry, [joint, own]| {
            let (view, spin, bins) = (&views[segment], spins[entry], bins.clone());
            let Some(subbands) = &self.subbands else {
                return demod::rows(stage, view, segment, spin, bins, [joint, own]);
            };
            let request = RowRequest {
                segment,
                spin,
                bins,
                channels: 0..1,
                out: joint,
            };
            subbands.row(view, request, &|_| true);
        });
    }

    /// `wanted` is asked with a segment, an entry and bins counted from the rows' first.
    fn detector_rows(
        &mut self,
        spins: &[Spin],
        bins: Range<usize>,
        wanted: impl Fn(usize, usize, Range<usize>) -> bool + Sync,
    ) {
        let channels = 1..self.stage.channels;
        let Some(subbands) = self.subbands.as_ref().filter(|_| !channels.is_empty()) else {
            return;
        };
        let _timer = self.stage.meter.time(Step::DetectorRows, Work::default);
        self.rows.fill(|segment, entry, [_, out]| {
            let request = RowRequest {
                segment,
                spin: spins[entry],
                bins: bins.clone(),
                channels: channels.clone(),
                out,
            };
            subbands.row(&self.views[segment], request, &|bins| {
                wanted(segment, entry, bins)
            });
        });
    }

    fn search(&mut self, spins: &[Spin], selection: &Selection) -> BatchOutput {
        let (stage, reach) = (self.stage, self.stage.reach);
        let (floors, all) = (&selection.floors, selection.bins.clone());
        let screens = screens(&stage.scorer, floors, all, reach);
        let reads_detectors = (screens.iter()).any(|screen| screen.summand.reads_detectors());
        let row_bins = ROW_VALUES / stage.segments();
        let widest = (row_bins / ENTRIES_TOGETHER.min(spins.len()))
            .max(reach)
            .next_multiple_of(STRETCH);
        let mut records = Vec::new();
        for bins in even_parts(selection.bins.clone(), widest, STRETCH) {
            let row = bins.start..bins.end + reach;
            let together = (row_bins / (row.len() + BLOCK)).max(ENTRIES_TOGETHER);
            for entries in even_parts(0..spins.len(), together, 1) {
                let spins = &spins[entries.clone()];
                self.joint_rows(spins, row.clone());
                if reads_detectors {
                    self.detector_rows(spins, row.clone(), |_, _, _| true);
                }
                let own = bins.start - selection.bins.start..bins.end - selection.bins.start;
                let passed =
                    screen::screen(stage, &mut self.rows, own, &selection.shifts, &screens);
                let stretches = bins.len().div_ceil(STRETCH);
                self.detector_rows(spins, row.clone(), |segment, entry, served| {
                    let readers = served.start.saturating_sub(reach) / STRETCH
                        ..served.end.div_ceil(STRETCH).min(stretches);
                    let passed = &passed[entry * stretches..][readers];
                    let reads = |item: &Item| {
                        let first = item.first_bin + selection.shifts.at(item.fine, segment);
                        first < served.end && served.start < first + BLOCK
                    };
                    !reads_detectors && passed.iter().flatten().any(reads)
                });
                if !self.score(&passed, selection, entries.start, &bins, &mut records) {
                    return BatchOutput::Overflow(records);
                }
            }
        }
        BatchOutput::Records(records)
    }

    /// Appends the templates that reach a floor, and says whether all found room.
    fn score(
        &self,
        passed: &[Vec<Item>],
        selection: &Selection,
        first_entry: usize,
        bins: &Range<usize>,
        records: &mut Vec<Record>,
    ) -> bool {
        let scorer = &self.stage.scorer;
        let _timer = self.stage.meter.time(Step::Scoring, Work::default);
        let found = AtomicUsize::new(records.len());
        let score_block = |item: &Item| {
            let mut records = Vec::new();
            if found.load(Ordering::Relaxed) > selection.room {
                return records;
            }
            let starts = (selection.shifts.of(item.fine)).map(|shift| item.first_bin + shift);
            let tally = dispatch!(Level::new(), simd => Tally::new(simd, scorer, &self.rows, item.entry, starts.clone()));
            for (lane, bin) in (bins.start + item.first_bin..bins.end)
                .take(BLOCK)
                .enumerate()
            {
                let mut record = tally.record(scorer, lane);
                let floor = &selection.floors[Floor::band_of(&selection.floors, bin)];
                if scorer.reaches(&record, floor) {
                    let bins = starts.clone().map(|start| start + lane);
                    locate_peaks(&mut record, &self.rows, item.entry, bins);
                    record.entry = (first_entry + item.entry) as u32;
                    record.fine = (selection.shifts.fines.start + item.fine) as u32;
                    record.bin = bin as u32;
                    records.push(record);
                }
            }
            if !records.is_empty() {
                found.fetch_add(records.len(), Ordering::Relaxed);
            }
            records
        };
        let found = (passed.par_iter()).flat_map_iter(|items| items.iter().flat_map(score_block));
        records.par_extend(found);
        records.len() <= selection.room
    }

    fn rescore(&mut self, spins: &[Spin]) -> Vec<Record> {
        let scorer = &self.stage.scorer;
        let together = (ROW_VALUES / 8 / (self.stage.segments() * BLOCK)).max(1);
        let mut records = Vec::with_capacity(spins.len());
        for spins in spins.chunks(together) {
            self.joint_rows(spins, 0..1);
            self.detector_rows(spins, 0..1, |_, _, _| true);
            let _timer = self.stage.meter.time(Step::Scoring, Work::default);
            for entry in 0..spins.len() {
                let bins = std::iter::repeat(0);
                let tally = dispatch!(Level::new(), simd => Tally::new(simd, scorer, &self.rows, entry, bins.clone()));
                let mut record = Record {
                    entry: records.len() as u32,
                    ..tally.record(scorer, 0)
                };
                locate_peaks(&mut record, &self.rows, entry, bins);
                records.push(record);
            }
        }
        records
    }
}
