//! The data heterodyned with one template, and 2F at offsets from that template.
//!
//! With the template's phase taken out, a few samples per SFT hold all the data near it. A nearby
//! template only rotates them slowly, and a run of its frequencies is one Fourier transform.
//!
//! The phase is linear in the offset. Its derivatives are kept as 31-bit integers, so it errs by
//! 5e-10 of the most cycles that a coordinate adds: 4e-5 cycles for 0.3 rad on the sky at 500 Hz.
//!
//! Each source is one asynchronous task with one [`Baseband`]. The CPU engine answers its requests at
//! once. A GPU lets many tasks run until all of them wait, and then answers them together.

mod check;
pub(in crate::engine) mod tables;
pub(in crate::engine) mod tasks;

use std::sync::{Arc, OnceLock, Weak};

use num_complex::Complex64;
use rustfft::Fft;

pub use self::tables::Layout;
use self::tables::SampleTable;
pub use self::tasks::{
    BLOCK_POINTS, Block, FineGrid, LATTICE_AXES, Loudest, Patch, RUN_BINS, Ranking, Scan,
};
use self::tasks::{Cell, Lattice, Rotation, WaveSample};
use super::cpu::baseband::CpuSeries;
use super::gpu::baseband::{GpuSeries, GpuTables, Tables, in_batches};
use super::in_parallel;
use super::list::{Evaluator, FStatistic, FaFb, SftSequence};
use crate::Result;
use crate::fft::fft_planner;
use crate::parallel::Shareable;
use crate::signal::{Offset, SegmentMetrics, Template};

/// The period of a scan's rows, and the shortest of any.
pub const SCAN_PERIOD: usize = 256;

/// What the time series of many templates share.
pub struct Basebands<'a> {
    pub sequence: &'a SftSequence<'a>,
    /// Made and tested at their first use.
    on_gpu: OnceLock<GpuTables>,
    pub layouts: Vec<Layout>,
    /// Half-width of the Dirichlet kernel.
    pub(super) terms: usize,
    pub(super) table: SampleTable,
    /// Of each row.
    pub(super) length: usize,
    pub(super) transform: Arc<dyn Fft<f32>>,
    /// With a fine grid, each row's exact bin is the one nearest to the template. Otherwise it is the first.
    pub(super) fine_grid: Option<FineGrid>,
}

impl<'a> Basebands<'a> {
    /// For scans, with one sample per SFT. Each layout comes with its step in Hz.
    pub fn for_scans(
        sequence: &'a SftSequence<'a>,
        terms: usize,
        layouts: Vec<(f64, SegmentMetrics)>,
    ) -> Self {
        Self::new(sequence, terms, 1, SCAN_PERIOD, layouts)
    }

    /// For a search's own templates, `step` Hz apart, in rows that repeat after no fewer than `period` bins.
    /// The series hold the frequencies within `samples_per_sft` / 2 SFT bins of their templates.
    pub fn for_grid(
        sequence: &'a SftSequence<'a>,
        terms: usize,
        (grid, step): (FineGrid, f64),
        period: usize,
        samples_per_sft: usize,
    ) -> Self {
        let layouts = vec![(step, sequence.metrics(sequence.segments.clone()))];
        Self {
            length: grid.bins + 2 * grid.extra_bins,
            fine_grid: Some(grid),
            ..Self::new(sequence, terms, samples_per_sft, period, layouts)
        }
    }

    fn new(
        sequence: &'a SftSequence<'a>,
        terms: usize,
        samples_per_sft: usize,
        period: usize,
        layouts: Vec<(f64, SegmentMetrics)>,
    ) -> Self {
        let period = period.max(SCAN_PERIOD).next_power_of_two();
        let (table, mut segments) = (SampleTable::new(sequence, samples_per_sft), 0);
        let layout = |own: (f64, SegmentMetrics)| {
            let layout = Layout::new(&table, own, period, segments);
            segments += layout.segments.len();
            layout
        };
        Self {
            sequence,
            on_gpu: OnceLock::new(),
            layouts: layouts.into_iter().map(layout).collect(),
            terms,
            table,
            length: period + RUN_BINS,
            transform: fft_planner().plan_fft_forward(period),
            fine_grid: None,
        }
    }

    pub(super) fn period(&self) -> usize {
        self.transform.len()
    }

    /// Does `task` for each index below `count`, on the device of `evaluator`, which is always the same.
    /// A task may wait for nothing but its baseband. `progress` gets the fraction that is done.
    pub async fn each<T: Send>(
        &self,
        evaluator: &Evaluator<'_>,
        count: usize,
        progress: &mut dyn FnMut(f64),
        task: impl AsyncFn(usize, &mut Baseband) -> T + Shareable,
    ) -> Result<Vec<T>> {
        let with = async |at, engine: Series<'_>| task(at, &mut Baseband::new(self, engine)).await;
        match &evaluator.gpu {
            Some(list) => {
                let task = async |at, series: GpuSeries<'_>| with(at, Series::Gpu(series)).await;
                if self.on_gpu.get().is_none() {
                    let buffers = GpuTables::new(self, list).await?;
                    self.check(&Tables {
                        shared: self,
                        list,
                        buffers: &buffers,
                    })
                    .await?;
                    self.on_gpu.get_or_init(|| buffers);
                }
                let buffers = self.on_gpu.get().expect("they were just made");
                in_batches(
                    &Tables {
                        shared: self,
                        list,
                        buffers,
                    },
                    count,
                    progress,
                    task,
                )
                .await
            }
            None => {
                let task = async |at| Ok(with(at, Series::Cpu(CpuSeries::new(self))).await);
                in_parallel(count, progress, task).await
            }
        }
    }

    /// Shows `visit` the rows that `wave` alone gives, by segment, with their patch and offset. It uses the CPU.
    pub fn rows_of_wave(
        &self,
        (template, wave): (Template, &[(f64, Complex64)]),
        patches: &[Patch],
        visit: &mut dyn FnMut(&Patch, Offset, &[f32]),
    ) {
        let mut series = CpuSeries::new(self);
        series.wave = self.wave_samples(wave);
        series.heterodyne(template, false);
        for patch in patches {
            for (cell, &offset) in self.cells(template, patch, 1).zip(&patch.offsets) {
                visit(patch, offset, series.rows(&self.layouts[0], &cell));
            }
        }
    }

    fn wave_samples(&self, wave: &[(f64, Complex64)]) -> Vec<WaveSample> {
        let first = self.sequence.data.kept.first as f64;
        let sample = |&(position, value): &(f64, Complex64)| {
            let bin = (position - first) as i32;
            WaveSample {
                re: value.re as f32,
                im: value.im as f32,
                bin,
                bin_fraction: (position - first - f64::from(bin)) as f32,
            }
        };
        wave.iter().map(sample).collect()
    }

    fn cells(
        &self,
        template: Template,
        patch: &Patch,
        channels: usize,
    ) -> impl Iterator<Item = Cell> {
        let mut cell = Cell::new(&self.table, &self.layouts[0], template, patch.sky);
        cell.channels = channels as u32;
        (patch.offsets.iter()).map(move |&offset| cell.at(&self.table, offset, Offset::zeros()))
    }
}

#[expect(clippy::large_enum_variant, reason = "a task holds just one")]
enum Series<'a> {
    Cpu(CpuSeries<'a>),
    Gpu(GpuSeries<'a>),
}

/// One time series. Spins hold at the sequence's reference time.
pub struct Baseband<'a> {
    shared: &'a Basebands<'a>,
    template: Template,
    series: Series<'a>,
    injected: Weak<Vec<(f64, Complex64)>>,
}

impl<'a> Baseband<'a> {
    fn new(shared: &'a Basebands<'a>, series: Series<'a>) -> Self {
        Self {
            shared,
            template: Template::new(crate::SkyPosition::new(0.0, 0.0), crate::Spin::default()),
            series,
            injected: Weak::new(),
        }
    }

    /// Adds a wave to the series that are made from now on. For each SFT it has its frequency in bins and
    /// its demodulated value, with its phase at the SFT's centre.
    pub fn inject(&mut self, wave: &Arc<Vec<(f64, Complex64)>>) {
        self.injected = Arc::downgrade(wave);
        let wave = self.shared.wave_samples(wave);
        match &mut self.series {
            Series::Cpu(series) => series.wave = wave,
            Series::Gpu(series) => series.inject(&wave),
        }
    }

    /// That wave, for as long as the caller of [`inject`](Self::inject) keeps it.
    pub fn injected(&self) -> Option<Arc<Vec<(f64, Complex64)>>> {
        self.injected.upgrade()
    }

    /// Makes the series of `template`, from the injected wave alone or with the data. A request must follow.
    pub fn heterodyne(&mut self, template: Template, has_data: bool) {
        self.template = template;
        match &mut self.series {
            Series::Cpu(series) => series.heterodyne(template, has_data),
            Series::Gpu(series) => series.heterodyne(template, has_data),
        }
    }

    /// The F-statistic at the template itself.
    pub async fn amplitudes(&mut self, layout: &Layout) -> FStatistic {
        let detectors = self.shared.sequence.data.detectors.len();
        let sums = match &mut self.series {
            Series::Cpu(series) => series.amplitudes(layout, detectors),
            Series::Gpu(series) => series.amplitudes(layout, detectors).await,
        };
        FStatistic::new(sums.iter().map(FaFb::from).collect(), detectors)
    }

    /// The sum of 2F over the segments and its gradient, at each offset.
    pub async fn gradients(&mut self, layout: &Layout, offsets: &[Offset]) -> Vec<(f64, Offset)> {
        let table = &self.shared.table;
        let none = Rotation::none(table, self.template);
        let rotations = offsets.iter().map(|&offset| none.to(table, offset));
        let sums = match &mut self.series {
            Series::Cpu(series) => rotations.map(|own| series.gradient(layout, &own)).collect(),
            Series::Gpu(series) => series.gradients(layout, rotations).await,
        };
        let unscaled =
            |sums: &[f32; 8]| Offset::from_fn(|at, _| f64::from(sums[at]) * table.scales[at]);
        (sums.iter().map(|own| (own[7].into(), unscaled(own)))).collect()
    }

    /// The best template of each block, scan after scan.
    pub async fn scan(&mut self, layout: &Layout, scans: &[Scan]) -> Vec<Loudest> {
        let (table, template) = (&self.shared.table, self.template);
        let cell = Cell::new(table, layout, template, template.sky);
        let tasks = scans.iter().map(|scan| {
            let cells = (scan.cells.iter()).map(|&offset| cell.at(table, offset, scan.centre));
            let lattice = Lattice::new(table, scan, template.spin.frequency());
            (lattice, Vec::from_iter(cells), &scan.blocks[..])
        });
        match &mut self.series {
            Series::Cpu(series) => tasks.flat_map(|task| series.scan(layout, task)).collect(),
            Series::Gpu(series) => series.scan(tasks.collect()).await,
        }
    }

    /// The best fine template, and the number of its coarse point, counted through all patches.
    pub async fn rank(&mut self, ranking: &Ranking, patches: &[Patch]) -> (usize, Loudest) {
        let (shared, template) = (self.shared, self.template);
        let grid = shared.fine_grid.expect("these series are for a grid");
        let tasks = patches.iter().map(|patch| {
            let cells = shared.cells(template, patch, ranking.channels);
            (Vec::from_iter(cells), &patch.drifts[..])
        });
        match &mut self.series {
            Series::Cpu(series) => series.rank(&grid, &ranking.scorer, tasks),
            Series::Gpu(series) => series.rank(&ranking.scorer, tasks.collect()).await,
        }
    }
}
