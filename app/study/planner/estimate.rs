//! The size of a search, and its time on this device, without reading its data.

use serde::{Deserialize, Serialize};
use web_time::Instant;

use super::probe::Probe;
use crate::Result;
use crate::data::{Data, Sft};
use crate::engine::stage::Stage;
use crate::engine::{self, Device, DeviceKind};
use crate::formats::Files;
use crate::plan::{self, DeviceChoice, Outline, Resources};
use crate::search::SearchJob;
use crate::search::tuning::tune;

/// One thread's seconds to verify a byte of SFTs, and to whiten a bin.
const BYTE_SECONDS: f64 = 6e-10;
const BIN_SECONDS: f64 = 2e-8;
/// More threads than this do not load faster.
const LOADING_THREADS: usize = 8;
/// The host's seconds for a template that enters a toplist, and for one that stays and is written.
const ENTRY_SECONDS: f64 = 1.5e-7;
const ROW_SECONDS: f64 = 2e-6;
/// The host's bytes for a candidate, with its line of text, and for the program itself.
const CANDIDATE_BYTES: u64 = 900;
const BASE_BYTES: u64 = 40 << 20;

/// What a search will take.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Estimate {
    /// Fine templates in all.
    pub templates: u64,
    /// About how much main memory.
    pub host_bytes: u64,
    /// About how much of the GPU's; 0 on the CPU.
    pub gpu_bytes: u64,
    /// From the command to the result files.
    pub seconds: f64,
    /// The frequencies in Hz that the SFTs must cover.
    pub band: [f64; 2],
    /// The device that was timed.
    pub device: String,
    /// Warnings about the input.
    pub warnings: Vec<String>,
}

/// Times a small part of the search on simulated noise, which takes a second or two. It fails where
/// the search would fail before its first template, but for damaged bins.
pub async fn estimate(job: SearchJob<'_>) -> Result<Estimate> {
    let mut warnings = Vec::new();
    let outline = plan::outline(job.spec, job.files, &mut warnings)?;
    outline.check_room(job.resources)?;
    (outline.conditioning).check_band(&outline.catalogue, &outline.timeline)?;
    let estimator = Estimator::open(job.resources, job.files, 1).await?;
    let (mut estimate, _) = estimator.estimate(&outline, &outline.skeleton()?).await?;
    estimate.warnings = warnings;
    Ok(estimate)
}

/// Open devices, on which searches are timed.
pub struct Estimator<'a> {
    devices: Vec<Device>,
    resources: &'a Resources,
    /// Seconds that opening took.
    opening: f64,
    /// Copies of each device that share the sweep.
    pub workers: usize,
}

impl<'a> Estimator<'a> {
    /// Only the CPU engine has `workers`.
    pub async fn open(resources: &'a Resources, files: &dyn Files, workers: usize) -> Result<Self> {
        let started = Instant::now();
        let mut devices = match Device::open(&resources.device).await {
            Err(_) if resources.device == DeviceChoice::Auto => vec![Device::Cpu],
            devices => devices?,
        };
        let opening = started.elapsed().as_secs_f64();
        tune(&mut devices[0], resources, files.store(), |_| Ok(())).await?;
        let is_cpu = devices[0].info().kind == DeviceKind::Cpu;
        Ok(Self {
            devices,
            resources,
            opening,
            workers: if is_cpu { workers.max(1) } else { 1 },
        })
    }

    pub fn kind(&self) -> DeviceKind {
        self.devices[0].info().kind
    }

    /// The estimate, without warnings, and the seconds of it that the sweep takes.
    pub async fn estimate(&self, outline: &Outline, skeleton: &Data) -> Result<(Estimate, f64)> {
        self.estimate_bands(outline, skeleton, 1.0).await
    }

    /// The same for a campaign of so many `bands` like this one. Its memory and frequencies are those of one.
    pub async fn estimate_bands(
        &self,
        outline: &Outline,
        skeleton: &Data,
        bands: f64,
    ) -> Result<(Estimate, f64)> {
        let (plan, device, budget) = (&outline.plan, &self.devices[0], self.resources.gpu_memory);
        let stage = Stage::search(plan, skeleton, 1)?;
        let demands = engine::demands(device, &stage, budget)?;
        let mut gpu_bytes = demands.bytes;
        if let Some(coherent) = plan.recalculation {
            let next = Stage::recalculation(plan, skeleton, coherent)?;
            if engine::has_room_for_both(device, [&stage, &next], budget) {
                gpu_bytes += engine::demands(device, &next, budget)?.bytes;
            }
        }
        let templates = plan.grid.template_count();
        let lists = plan.ranking.statistics.len() as u64;
        let kept = plan.ranking.length as u64 * plan.sub_bands() as u64;
        let candidates = kept.min(templates) * lists;
        let (mut sweep, mut rest) = (0.0, 0.0);
        if candidates > 0 {
            let probe = Probe::new(plan, skeleton, device, budget);
            let (setup, work) = probe.sweep(&stage, demands.tile).await?;
            let entries = candidates as f64
                * (1.0 + (templates as f64 * lists as f64 / candidates as f64).ln());
            sweep = work / (self.devices.len() * self.workers) as f64 + ENTRY_SECONDS * entries;
            rest = setup + probe.recalculation(candidates).await?;
        }

        let loaded = outline.conditioning.loaded();
        let other = (outline.recalculation_band).filter(|band| *band != skeleton.kept);
        let sfts = skeleton.sft_count() as u64;
        let loads = 1 + u64::from(other.is_some());
        let load = BYTE_SECONDS * outline.catalogue.stored_bytes() as f64 / bands
            + BIN_SECONDS * (sfts * loaded.count as u64) as f64;
        let loading = load / crate::parallel::current_num_threads().min(LOADING_THREADS) as f64;
        let data_bytes = loads * sfts * (8 * skeleton.kept.count as u64 + size_of::<Sft>() as u64);
        let is_cpu = self.kind() == DeviceKind::Cpu;
        let estimate = Estimate {
            templates: if bands == 1.0 {
                templates
            } else {
                (bands * templates as f64) as u64
            },
            host_bytes: BASE_BYTES
                + data_bytes
                + CANDIDATE_BYTES * candidates
                + u64::from(is_cpu) * demands.bytes,
            gpu_bytes: u64::from(!is_cpu) * gpu_bytes,
            seconds: bands
                * (loading.max(self.opening) + sweep + rest + ROW_SECONDS * candidates as f64),
            band: band(outline),
            device: Device::info_of(&self.devices).to_string(),
            warnings: Vec::new(),
        };
        Ok((estimate, bands * sweep))
    }
}

/// The frequencies in Hz that the search and its recalculation read.
pub fn band(outline: &Outline) -> [f64; 2] {
    let kept = outline.conditioning.kept;
    let more = (outline.recalculation_band).map_or(0, |band| (kept.first - band.first).max(0));
    let bins = outline.conditioning.loaded().indices();
    [bins.start - more, bins.end + more].map(|bin| bin as f64 / outline.timeline.sft_duration)
}
