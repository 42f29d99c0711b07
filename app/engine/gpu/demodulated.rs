//! Rows by demodulation: drives `demod`.

use std::collections::VecDeque;

use bytemuck::{Pod, Zeroable};
use wgpu::Buffer;

use super::chunk::Chunk;
use super::commands::Commands;
use super::groups::Group;
use super::kernel::Kernel;
use super::memory::Memory;
use super::samples::Samples;
use super::{RowBuffers, norms_of, shaders};
use crate::Result;
use crate::astro::{GpsTime, Spin};
use crate::data::Data;
use crate::engine::profile::{Step, work};
use crate::engine::stage::Stage;
use crate::engine::stage::dirichlet::tap_polynomials;
use crate::engine::stage::phase::{Slope, wrapped_wide};
use crate::engine::stage::view::Normalisation;
use crate::parallel::*;
use crate::stats::MAX_DETECTORS;

/// Threads in a workgroup of `demodulate_runs`, and of `demodulate_bins`.
const WIDTH: usize = 128;
const BINS_WIDTH: usize = 256;
/// Bins for each thread of `demodulate_runs`, and entries for each workgroup of `demodulate_points`.
const RUN: usize = 8;
const POINTS: usize = 16;
/// The epoch lies this long before the data, so that no barycentric time precedes it.
pub const LEAD_SECONDS: f64 = 1000.0;
/// Complex values that go up before the host waits for their staging memory.
pub const UPLOAD_VALUES: usize = 4 << 20;
/// SFTs times sky points whose arrivals are prepared ahead.
const MOST_AHEAD: usize = 1 << 18;

/// One SFT as seen from one sky point.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Arrival {
    pub seconds: u32,
    pub rest: f32,
    pub doppler: f32,
    pub a: f32,
    pub b: f32,
    pub step: Slope,
}

/// Bin 0 of a row, at the epoch.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Source {
    pub phase: [[u32; 4]; 4],
    pub spin: [f32; 4],
    pub bin: i32,
    pub bin_fraction: f32,
    padding: [u32; 2],
}

impl Source {
    /// `spin` holds at the epoch.
    pub fn new(Spin(spin @ [f0, f1, f2, f3]): Spin, sft_duration: f64) -> Self {
        let position = f0 * sft_duration;
        Self {
            phase: [f0, f1 / 2.0, f2 / 6.0, f3 / 24.0].map(wrapped_wide),
            spin: spin.map(|value| value as f32),
            bin: position.floor() as i32,
            bin_fraction: (position - position.floor()) as f32,
            padding: [0; 2],
        }
    }
}

/// The SFTs' bins and the rows' spacing.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Band {
    pub first_bin: i32,
    pub bins: u32,
    pub sft_duration: f32,
    pub spacing: f32,
    pub spacing_fraction: Slope,
}

impl Band {
    /// For rows whose bins are `step` Hz apart.
    pub fn new(data: &Data, step: f64) -> Self {
        let spacing = step * data.sft_duration;
        Self {
            first_bin: data.kept.first as i32,
            bins: data.kept.count as u32,
            sft_duration: data.sft_duration as f32,
            spacing: spacing as f32,
            spacing_fraction: Slope::new(spacing),
        }
    }
}

/// The kernel bound to one group's SFT bins.
struct BoundGroup {
    kernel: Kernel,
    first_segment: u32,
    segments: usize,
    first_sft: u32,
}

/// What the kernels need to know of one sky point.
struct SkyTables {
    sky: usize,
    norms: Vec<Normalisation>,
    arrivals: Vec<Arrival>,
}

pub struct Demodulated<'a> {
    stage: &'a Stage<'a>,
    epoch: GpsTime,
    arrivals: Buffer,
    sources: Buffer,
    bins: Samples,
    groups: Vec<BoundGroup>,
    /// For the next sky points.
    ahead: VecDeque<SkyTables>,
}

impl<'a> Demodulated<'a> {
    pub fn new(
        commands: &mut Commands<'_>,
        stage: &'a Stage<'a>,
        memory: &Memory,
        shared: &RowBuffers,
    ) -> Self {
        let data = stage.data;
        let mut firsts = vec![0u32];
        for segment in &data.segments {
            for detector in 0..MAX_DETECTORS {
                let stream = segment.streams.iter().find(|own| own.detector == detector);
                let sfts = stream.map_or(0, |stream| stream.sfts.len() as u32);
                firsts.push(firsts[firsts.len() - 1] + sfts);
            }
        }
        let band = commands.constant(&[Band::new(data, stage.grid.steps[0])]);
        let first_sfts = commands.constant(&firsts);
        let arrivals = commands.storage::<Arrival>(stage.data.sft_count());
        let sources = commands.storage::<Source>(memory.limits.entries);

        let taps = commands.constant(&tap_polynomials::<8>(stage.terms));
        let name = match (stage.is_recalculation, stage.has_wide_bins()) {
            (true, _) => "demodulate_points",
            (false, true) => "demodulate_bins",
            (false, false) => "demodulate_runs",
        };
        let overrides = [
            ("TERMS", stage.terms as f64),
            ("DETECTORS", (stage.channels - 1) as f64),
        ];
        let mut groups = Vec::new();
        let bins = Samples::new(commands, memory);
        for (index, group) in memory.groups.iter().enumerate() {
            let (norms, own_bins) = (&shared.norms, bins.buffer(index));
            let tables = [
                &band,
                &first_sfts,
                &arrivals,
                norms,
                &sources,
                own_bins,
                &taps,
            ];
            let buffers = [&tables[..], &[&shared.rows]];
            groups.push(BoundGroup {
                kernel: commands.kernel(shaders::DEMOD, name, &overrides, buffers),
                first_segment: group.segments.start as u32,
                segments: group.segments.len(),
                first_sft: firsts[MAX_DETECTORS * group.segments.start],
            });
        }
        let starts = data.streams().map(|stream| stream.sfts[0].start);
        let lead = LEAD_SECONDS + stage.grid.orbital_delay().ceil();
        let epoch = starts.min().unwrap_or_default().after(-lead);
        Self {
            stage,
            epoch,
            arrivals,
            sources,
            bins,
            groups,
            ahead: VecDeque::new(),
        }
    }

    pub async fn upload(&mut self, commands: &mut Commands<'_>, groups: &[Group]) -> Result<()> {
        let mut staged = 0;
        for (index, group) in groups.iter().enumerate() {
            let segments = &self.stage.data.segments[group.segments.clone()];
            let mut filled = 0;
            for stream in segments.iter().flat_map(|segment| &segment.streams) {
                self.bins.store(commands, index, filled, &stream.bins).await;
                staged += stream.bins.len();
                if staged >= UPLOAD_VALUES {
                    commands.settle().await?;
                    staged = 0;
                }
                filled += stream.bins.len();
            }
        }
        Ok(())
    }

    /// Unless the first of `skies` is the `current` one or is prepared, prepares one for each thread.
    pub fn expect(&mut self, current: Option<usize>, skies: impl Iterator<Item = usize>) {
        let mut skies = skies.peekable();
        if self.ahead.is_empty() && skies.peek() != current.as_ref() {
            let count = current_num_threads().min(MOST_AHEAD / self.stage.data.sft_count());
            let skies = Vec::from_iter(skies.take(count));
            self.ahead = skies.par_iter().map(|&sky| self.tables(sky)).collect();
        }
    }

    pub fn focus(&mut self, commands: &mut Commands, norms: &Buffer, sky: usize) {
        let prepared = self.ahead.pop_front().filter(|tables| tables.sky == sky);
        let tables = prepared.unwrap_or_else(|| self.tables(sky));
        commands.write(norms, 0, &tables.norms);
        commands.write(&self.arrivals, 0, &tables.arrivals);
    }

    fn tables(&self, sky: usize) -> SkyTables {
        let views = self.stage.view(sky);
        let mut arrivals = Vec::with_capacity(self.stage.data.sft_count());
        for (segment, view) in self.stage.data.segments.iter().zip(&views) {
            let centre = segment.centre.since(self.epoch);
            arrivals.extend(view.sfts.iter().flatten().map(|seen| {
                let time = centre + seen.time;
                let seconds = (time + 0.5) as u32;
                Arrival {
                    seconds,
                    rest: (centre - f64::from(seconds) + seen.time) as f32,
                    doppler: seen.doppler as f32,
                    a: seen.antenna[0],
                    b: seen.antenna[1],
                    step: Slope::new(self.stage.grid.steps[0] * seen.time),
                }
            }));
        }
        SkyTables {
            sky,
            norms: norms_of(&views),
            arrivals,
        }
    }

    pub fn set_entries(&self, commands: &mut Commands, spins: &[Spin]) {
        let lead = self.epoch.since(self.stage.grid.mid_time);
        let source = |spin: &Spin| Source::new(spin.moved(lead), self.stage.data.sft_duration);
        commands.write(&self.sources, 0, &Vec::from_iter(spins.iter().map(source)));
    }

    /// All channels' rows at once.
    pub fn rows(&self, commands: &mut Commands, chunk: &Chunk) {
        let (entries, bins) = (chunk.entries as usize, chunk.row_length as usize);
        commands.begin(Step::Demodulation, || {
            work::demodulation(self.stage, entries, bins)
        });
        for (index, group) in self.groups.iter().enumerate() {
            self.bins.fetch(commands, index);
            let workgroups = if self.stage.is_recalculation {
                [entries.div_ceil(POINTS), group.segments, 1]
            } else if self.stage.has_wide_bins() {
                [bins.div_ceil(BINS_WIDTH), entries, group.segments]
            } else {
                let bins = bins + chunk.first_bin as usize % RUN;
                [bins.div_ceil(RUN * WIDTH), entries, group.segments]
            };
            let part = Chunk {
                first_segment: group.first_segment,
                first_sft: group.first_sft,
                ..*chunk
            };
            commands.dispatch(&group.kernel, &part, workgroups);
        }
    }
}
