//! The F-statistic at templates that lie on no grid.
//!
//! An [`Evaluator`] demodulates the SFTs for each template of a list.

mod sequence;
mod values;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytemuck::{Pod, Zeroable};
use futures_util::{StreamExt, stream};
use num_complex::Complex64;

pub use self::sequence::{OrderedSft, SftSequence};
pub use self::values::{FStatistic, FaFb};
use super::gpu::list::GpuList;
use super::stage::view::SftView;
use super::{Device, cpu};
use crate::Result;
use crate::astro::{GpsTime, SkyPosition};
use crate::data::{Data, LocalNoise};
use crate::parallel::current_num_threads;
use crate::signal::{AntennaMatrix, Template};
use crate::sort::SharedSort;
use crate::stats::MAX_DETECTORS;

/// The most SFTs that the CPU sums in single precision.
const LONGEST_RUN: usize = 512;
/// Pairs of a template and an SFT that a thread takes of one batch.
const THREAD_WORK: usize = 1 << 21;
/// The weight of an SFT in which the wave lies outside the band.
pub(super) const OUTSIDE: f32 = -1e30;
/// The most pairs of a template and a run in one batch, which bounds its memory.
const BATCH_SUMS: usize = 1 << 18;
const BATCH_TEMPLATES: usize = 1 << 15;

/// Consecutive SFTs of one stream, within one segment of the result.
pub(super) struct Run {
    /// The first one's place in the sequence.
    pub first: usize,
    pub count: usize,
    /// Its place in [`FStatistic`]'s parts.
    part: usize,
    /// On the CPU: its SFTs from the latest sky position, with times since the latest reference time.
    pub views: Mutex<Option<Arc<Seen>>>,
}

pub(super) type Seen = ((SkyPosition, GpsTime), Vec<SftView>);

/// What a kernel is given.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub runs: &'a [Run],
    pub templates: &'a [Template],
    /// For each template, those of its noise.
    pub edges: Option<&'a [[u32; 2]]>,
}

/// What a kernel gives for one template and run.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct RunSums {
    /// Fa and Fb, by real and imaginary part.
    pub amplitudes: [f32; 4],
    /// A, B and C.
    pub matrix: [f32; 3],
    /// Negative if the wave leaves the band. Otherwise, with local noise, the sum of the weights.
    pub weight: f32,
}

impl From<&RunSums> for FaFb {
    fn from(sums: &RunSums) -> Self {
        let [a_re, a_im, b_re, b_im] = sums.amplitudes.map(f64::from);
        let [a, b, c] = sums.matrix.map(f64::from);
        Self {
            fa: Complex64::new(a_re, a_im),
            fb: Complex64::new(b_re, b_im),
            matrix: AntennaMatrix { a, b, c },
        }
    }
}

/// Computes the F-statistic at arbitrary templates. On a GPU it keeps the data there between calls.
pub struct Evaluator<'a> {
    pub device: &'a Device,
    pub sequence: SftSequence<'a>,
    /// Half-width of the Dirichlet kernel.
    pub terms: usize,
    pub(super) gpu: Option<GpuList<'a>>,
    noise: Option<&'a LocalNoise>,
    /// Those of the data's own segments.
    runs: Vec<Run>,
}

impl<'a> Evaluator<'a> {
    /// Templates' spins will hold at `reference_time`.
    pub async fn new(
        device: &'a Device,
        data: &'a Data,
        reference_time: GpsTime,
        terms: usize,
    ) -> Result<Self> {
        Self::with_noise(device, (data, None), reference_time, terms).await
    }

    /// The same, with the noise that [`evaluate_locally`](Self::evaluate_locally) needs.
    pub async fn with_noise(
        device: &'a Device,
        (data, noise): (&'a Data, Option<&'a LocalNoise>),
        reference_time: GpsTime,
        terms: usize,
    ) -> Result<Self> {
        let sequence = SftSequence::new(data, reference_time);
        let gpu = match device {
            Device::Gpu(gpu) => Some(GpuList::new(gpu, &sequence, noise, terms).await?),
            _ => None,
        };
        let mut own = Self {
            device,
            sequence,
            terms,
            gpu,
            noise,
            runs: Vec::new(),
        };
        own.runs = own.runs_of(&own.sequence.segments);
        Ok(own)
    }

    /// Keeps the work on a GPU to a share of so many bytes, of which the data take the rest.
    pub fn within(mut self, gpu_memory: Option<u64>) -> Self {
        self.gpu.iter_mut().for_each(|gpu| gpu.memory = gpu_memory);
        self
    }

    /// In the data's own segments. Fails if a template leaves the loaded band.
    pub async fn evaluate(&self, templates: &[Template]) -> Result<Vec<FStatistic>> {
        let values = self.evaluate_in(&self.sequence.segments, templates).await?;
        (values.iter().zip(templates)).try_for_each(|(own, template)| own.check_band(template))?;
        Ok(values)
    }

    /// In any `segments` of the sequence. A template that leaves the band is only marked.
    pub async fn evaluate_in(
        &self,
        segments: &[Range<usize>],
        templates: &[Template],
    ) -> Result<Vec<FStatistic>> {
        (templates.iter().filter_map(|own| own.orbit)).try_for_each(|orbit| orbit.validate())?;
        let runs = match segments == self.sequence.segments {
            true => &self.runs,
            false => &self.runs_of(segments),
        };
        let mut values = Vec::with_capacity(templates.len());
        let keep = &mut |own| {
            values.push(own);
            Ok(())
        };
        self.stream(runs, segments.len(), templates, None, keep)
            .await?;
        Ok(values)
    }

    /// Gives `take` the values of valid templates in the data's own segments, one after another, until it fails.
    /// Each template has the noise weights between its own `edges` of the [`LocalNoise`].
    pub async fn evaluate_locally(
        &self,
        templates: &[Template],
        edges: &[[u32; 2]],
        take: &mut dyn FnMut(FStatistic) -> Result<()>,
    ) -> Result<()> {
        let segments = self.sequence.segments.len();
        (self.stream(&self.runs, segments, templates, Some(edges), take)).await
    }

    async fn stream(
        &self,
        runs: &[Run],
        segments: usize,
        templates: &[Template],
        edges: Option<&[[u32; 2]]>,
        take: &mut dyn FnMut(FStatistic) -> Result<()>,
    ) -> Result<()> {
        let (sfts, detectors) = (self.sequence.sfts.len(), self.sequence.data.detectors.len());
        let work =
            (self.gpu.as_ref()).map_or(THREAD_WORK * current_num_threads(), GpuList::batch_work);
        let size = (work / sfts)
            .min(BATCH_SUMS / runs.len())
            .clamp(1, BATCH_TEMPLATES);
        let batches = templates.chunks(size).enumerate();
        let batches = stream::iter(batches).map(|(index, templates)| async move {
            let edges = edges.map(|all| &all[index * size..][..templates.len()]);
            let batch = Batch {
                runs,
                templates,
                edges,
            };
            match &self.gpu {
                Some(gpu) => gpu.sums(&self.sequence, batch).await,
                None => Ok(cpu::list::sums(
                    &self.sequence,
                    self.noise,
                    self.terms,
                    batch,
                )),
            }
        });
        // A GPU works on one batch while the host prepares the next.
        let mut batches = batches.buffered(1 + usize::from(self.gpu.is_some()));
        let mut templates = templates.iter();
        while let Some(batch) = batches.next().await {
            for (sums, Template { sky, spin, .. }) in batch?.chunks(runs.len()).zip(&mut templates)
            {
                let mut parts = vec![FaFb::default(); segments * detectors];
                for (run, sums) in runs.iter().zip(sums) {
                    parts[run.part] = parts[run.part] + FaFb::from(sums);
                }
                let weight: f64 = sums.iter().map(|sums| f64::from(sums.weight)).sum();
                if edges.is_some() {
                    parts
                        .iter_mut()
                        .for_each(|own| *own = own.weighted(sfts as f64 / weight));
                }
                // A shader need not propagate NaN.
                let is_finite = (sky.alpha + sky.delta + spin.0.iter().sum::<f64>()).is_finite();
                take(FStatistic {
                    parts,
                    detectors,
                    is_in_band: is_finite && weight > 0.0,
                })?;
            }
        }
        Ok(())
    }

    /// In the data's own order. None crosses from one of a GPU's buffers to the next.
    fn runs_of(&self, segments: &[Range<usize>]) -> Vec<Run> {
        let SftSequence { sfts, data, .. } = &self.sequence;
        let longest = self.gpu.as_ref().map_or(LONGEST_RUN, GpuList::longest_run);
        let mut runs: Vec<Run> = Vec::new();
        for (index, segment) in segments.iter().enumerate() {
            let mut latest = [None::<usize>; MAX_DETECTORS];
            for first in segment.clone() {
                let (sft, detector) = (&sfts[first], sfts[first].stream.detector);
                match latest[detector] {
                    Some(run) if sft.index > 0 && sft.stored % longest > 0 => runs[run].count += 1,
                    _ => {
                        latest[detector] = Some(runs.len());
                        let (count, part) = (1, index * data.detectors.len() + detector);
                        runs.push(Run {
                            first,
                            count,
                            part,
                            views: Mutex::default(),
                        });
                    }
                }
            }
        }
        runs.shared_sort_by_key(|run| sfts[run.first].stored);
        runs
    }
}

/// The mean fraction of a wave's power, or of noise, that a Dirichlet kernel of half-width `terms` captures.
pub fn captured_power(terms: usize) -> f64 {
    1.0 - (std::f64::consts::PI.powi(2) * terms as f64).recip()
}
