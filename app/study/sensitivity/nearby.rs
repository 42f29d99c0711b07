//! The part of a search's own grid that lies around one source, searched on heterodyned data.
//!
//! The templates, their shifts along the rows and their statistics are the engines'. Only the rows
//! are made more cheaply, from the few millihertz that follow the source.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::population::Source;
use super::rivals::{MOST_RIVALS, Rival};
use super::rows::{RowMaker, Rows, Series};
use crate::astro::{SkyPosition, Spin};
use crate::engine::scoring::{Record, Scorer};
use crate::engine::stage::shifts::Shifts;
use crate::plan::Grid;
use crate::stats::{MAX_DETECTORS, Statistic};
use crate::study::algebra::Vector;
use crate::study::baseband::Recording;
use crate::study::metric::{Cutting, Offset, position_of};
use crate::{Error, Result};

/// Sky points and values of each coarse spin-down: the usual numbers, and the most.
const SKY_POINTS: [usize; 2] = [12, 48];
const COARSE_POINTS: [usize; 2] = [3, 15];
/// Frequencies, likewise.
const BINS: [usize; 2] = [128, 4096];
/// Samples per SFT beyond which sky points and spin-downs are cheaper templates than frequencies.
const MOST_SAMPLES: f64 = 8.0;
/// Fine points whose shifts are worked out together.
const FINES_TOGETHER: usize = 4096;

/// The best template, with its spin at the mid-time.
#[derive(Debug, Clone, Copy)]
pub struct Loudest {
    pub sky: SkyPosition,
    pub spin: Spin,
    pub record: Record,
}

/// What templates are ranked by.
#[derive(Clone, Copy)]
pub struct Judge {
    pub scorer: Scorer,
    pub statistic: Statistic,
}

/// Some fine points of one coarse point, at the frequencies `bins`.
struct Block<'a> {
    sky: SkyPosition,
    coarse: usize,
    /// Of the rows' first bin.
    first: Spin,
    bins: Range<usize>,
    rows: &'a Rows,
    shifts: Shifts,
}

pub struct Nearby<'a> {
    pub recording: &'a Recording<'a>,
    pub rows: RowMaker,
    pub cutting: Cutting,
    /// The search's, without its sky points.
    grid: Grid,
    sky_points: usize,
    /// Frequencies, and values of each coarse spin-down.
    widths: [usize; 4],
}

impl<'a> Nearby<'a> {
    /// Takes at least `templates` around each source, if the grid has as many nearby.
    pub fn new(recording: &'a Recording<'a>, search: &Grid, templates: u64) -> Self {
        let grid = Grid {
            sky: Vec::new(),
            ..search.clone()
        };
        let affordable = MOST_SAMPLES / (recording.data.sft_duration * grid.steps[0]);
        let most_bins = (affordable as usize).clamp(BINS[0], BINS[1]);
        let (mut sky_points, mut coarse) = (SKY_POINTS[0], COARSE_POINTS[0]);
        let widths = loop {
            let [_, f1, f2, f3] = grid.counts.map(|count| count.min(coarse));
            let others =
                (sky_points.min(search.sky.len()) * f1 * f2 * f3) as u64 * grid.fine_count() as u64;
            let wanted = templates.div_ceil(others).min(u32::MAX.into()) as usize;
            let bins = wanted.clamp(BINS[0], most_bins).min(grid.fine_frequencies);
            if bins >= wanted || coarse >= COARSE_POINTS[1] {
                break [bins, f1, f2, f3];
            }
            (sky_points, coarse) = ((sky_points + 6).min(SKY_POINTS[1]), coarse + 2);
        };
        Self {
            recording,
            rows: RowMaker::new(recording, &grid, widths),
            cutting: Cutting::new(recording, recording.segments.clone()),
            sky_points: sky_points.min(search.sky.len()),
            widths,
            grid,
        }
    }

    /// The templates that are searched around a source.
    pub fn templates(&self) -> u64 {
        let counts = self
            .widths
            .into_iter()
            .chain([self.sky_points, self.grid.fine_count()]);
        counts.map(|count| count as u64).product()
    }

    /// The sky points that suit `source` best, each with the spin that suits it there.
    fn patches(&self, source: &Source) -> Vec<(SkyPosition, Spin)> {
        let searched = (0..4).filter(|&order| self.grid.counts[order] > 1);
        let metric = &self.cutting.metric;
        let spins = metric.orthonormal(searched.map(Offset::unit));
        let step = |point: Vector<3>| {
            let away = (point - Vector(source.sky.unit_vector())) * source.spin.frequency();
            metric.apart(Offset::on_sky(away), &spins)
        };
        let mut steps: Vec<_> = source.neighbours.iter().map(|&at| (at, step(at))).collect();
        steps.sort_by(|a, b| metric.length(a.1).total_cmp(&metric.length(b.1)));
        (steps.into_iter().take(self.sky_points))
            .map(|(point, step)| (position_of(point), step.added_to(source.spin)))
            .collect()
    }

    /// The grid's indices around `spin`, in frequency and each coarse spin-down.
    fn indices(&self, spin: Spin) -> [Range<usize>; 4] {
        let grid = &self.grid;
        std::array::from_fn(|order| {
            let count = [grid.fine_frequencies, grid.counts[order]][order.min(1)];
            let place = (spin.0[order] - grid.origin.0[order]) / grid.steps[order];
            let first = (place + 1.0 - 0.5 * self.widths[order] as f64) as usize;
            let first = first.min(count - self.widths[order]);
            first..first + self.widths[order]
        })
    }

    /// Shows `visit` all the templates around `source`, with which `series` was heterodyned.
    fn sweep(&self, source: &Source, series: &Series, mut visit: impl FnMut(&Block)) -> Result<()> {
        let ([_, _, n2, n3], mut rows) = (self.grid.counts, Rows::default());
        for (sky, spin) in self.patches(source) {
            let grid = Grid {
                sky: vec![sky],
                ..self.grid.clone()
            };
            let view = self.rows.view(self.recording, series, sky);
            let [bins, f1s, f2s, f3s] = self.indices(spin);
            let outer = f1s.flat_map(|f1| f2s.clone().map(move |f2| f1 * n2 + f2));
            for coarse in outer.flat_map(|outer| f3s.clone().map(move |f3| outer * n3 + f3)) {
                let mut first = grid.coarse_spin(coarse);
                first.0[0] += bins.start as f64 * grid.steps[0];
                self.rows
                    .fill(self.recording, series, &view, first, &mut rows);
                for start in (0..grid.fine_count()).step_by(FINES_TOGETHER) {
                    let fines = start..(start + FINES_TOGETHER).min(grid.fine_count());
                    visit(&Block {
                        sky,
                        coarse,
                        first,
                        bins: bins.clone(),
                        rows: &rows,
                        shifts: Shifts::new(&grid, self.recording.data, 0, fines)?,
                    });
                }
            }
        }
        Ok(())
    }

    /// Searches `series`, which was heterodyned with `source`.
    pub fn loudest(&self, source: &Source, series: &Series, judge: &Judge) -> Result<Loudest> {
        let mut best = None::<Loudest>;
        self.sweep(source, series, |block| {
            let (floor, sky) = (best.map(|best| best.record), block.sky);
            if let Some(record) = dispatch!(Level::new(), _simd => judge.best_of(block, floor)) {
                let bin = block.bins.start + record.bin as usize;
                let spin = (self.grid).template_spin(block.coarse, record.fine as usize, bin);
                best = Some(Loudest { sky, spin, record });
            }
        })?;
        best.ok_or_else(|| {
            Error::input("a signal is too loud for its 2F to be computed; lower --h0")
        })
    }

    /// The templates that keep most of a noise-free `series`, best first.
    pub fn rivals(&self, source: &Source, series: &Series) -> Result<Vec<Rival>> {
        let (mut rivals, mut floor) = (Vec::<Rival>::new(), f32::NEG_INFINITY);
        let prune = |rivals: &mut Vec<Rival>| {
            rivals.sort_by(|a, b| b.power.total_cmp(&a.power));
            rivals.truncate(MOST_RIVALS);
        };
        self.sweep(source, series, |block| {
            let away = Vector(block.sky.unit_vector()) - Vector(source.sky.unit_vector());
            let mut offset = Offset::on_sky(away * source.spin.frequency());
            (0..4).for_each(|order| offset.0[order] = block.first.0[order] - source.spin.0[order]);
            let mut sums = vec![0.0; block.bins.len()];
            for index in 0..block.shifts.fines.len() {
                dispatch!(Level::new(), _simd => block.sum(index, &mut sums));
                for (bin, &sum) in sums.iter().enumerate().filter(|(_, sum)| **sum > floor) {
                    let rows = block.rows.channel(0).zip(block.shifts.of(index));
                    let terms = rows.map(|(row, shift)| {
                        let hertz = (shift + bin) as f64 * self.grid.steps[0];
                        [row[shift + bin].sqrt(), hertz as f32]
                    });
                    rivals.push(Rival {
                        power: sum.into(),
                        offset,
                        terms: terms.collect(),
                    });
                }
                if rivals.len() > 2 * MOST_RIVALS {
                    prune(&mut rivals);
                    floor = rivals[MOST_RIVALS - 1].power as f32;
                }
            }
        })?;
        prune(&mut rivals);
        Ok(rivals)
    }
}

impl Block<'_> {
    /// The sum of 2F at each frequency of the `index`-th fine point.
    #[inline(always)]
    fn sum(&self, index: usize, sums: &mut [f32]) {
        sums.fill(0.0);
        for (row, shift) in self.rows.channel(0).zip(self.shifts.of(index)) {
            (sums.iter_mut().zip(&row[shift..])).for_each(|(sum, two_f)| *sum += two_f);
        }
    }
}

impl Judge {
    /// The statistics of a template, from each channel's sum and largest term.
    pub fn record(&self, sums: &[f32], peaks: &[f32], number_count: u32) -> Record {
        let own = |all: &[f32]| -> [f32; MAX_DETECTORS] {
            std::array::from_fn(|detector| all.get(detector + 1).copied().unwrap_or(0.0))
        };
        Record {
            two_f: sums[0] * self.scorer.segment_share,
            number_count,
            bayes_factors: self
                .scorer
                .bayes_factors(sums[0], peaks[0], own(sums), own(peaks)),
            ..Record::default()
        }
    }

    /// The best template of these fine points, if it beats `floor`.
    #[inline(always)]
    fn best_of(&self, block: &Block, floor: Option<Record>) -> Option<Record> {
        let Block { rows, shifts, .. } = block;
        let mut floor = floor.map_or([f32::NEG_INFINITY; 2], |record| record.key(self.statistic));
        let (mut best, mut joint) = (None, vec![0.0; block.bins.len()]);
        for (index, fine) in shifts.fines.clone().enumerate() {
            block.sum(index, &mut joint);
            // No statistic falls with the sum or rises with a detector's own, and no term exceeds the sum.
            let bound = |sum: f32| self.record(&[sum], &[sum], u32::MAX).key(self.statistic);
            let highest = joint.iter().fold(0, |most, sum| sum.to_bits().max(most));
            if bound(f32::from_bits(highest)) <= floor {
                continue;
            }
            for (bin, &sum) in joint.iter().enumerate() {
                if bound(sum) > floor {
                    let record = self.score(rows, shifts.of(index).map(|shift| shift + bin));
                    if record.key(self.statistic) > floor {
                        floor = record.key(self.statistic);
                        best = Some(Record {
                            fine: fine as u32,
                            bin: bin as u32,
                            ..record
                        });
                    }
                }
            }
        }
        best
    }

    #[inline(always)]
    fn score(&self, rows: &Rows, bins: impl Iterator<Item = usize> + Clone) -> Record {
        let (mut sums, mut peaks, mut count) =
            ([0.0; 1 + MAX_DETECTORS], [0f32; 1 + MAX_DETECTORS], 0);
        for channel in 0..rows.channels {
            for (row, bin) in rows.channel(channel).zip(bins.clone()) {
                sums[channel] += row[bin];
                peaks[channel] = peaks[channel].max(row[bin]);
                count += u32::from(channel == 0 && row[bin] > self.scorer.count_threshold);
            }
        }
        self.record(&sums, &peaks, count)
    }
}
