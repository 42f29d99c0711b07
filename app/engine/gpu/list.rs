//! The F-statistic at arbitrary templates: drives `list`.

use bytemuck::{Pod, Zeroable, cast_slice};
use num_complex::Complex32;

use super::commands::{Commands, Owned};
use super::demodulated::{Band, LEAD_SECONDS, Source, UPLOAD_VALUES};
use super::device::Gpu;
use super::kernel::MOST_WORKGROUPS;
use super::orbit::{Orbit, circle};
use super::shaders;
use crate::Result;
use crate::astro::{GpsTime, SkyFrame};
use crate::data::LocalNoise;
use crate::engine::list::{Batch, OrderedSft, Run, RunSums, SftSequence};
use crate::engine::profile::Meter;
use crate::signal::Template;

/// The most SFTs that a workgroup sums, and its templates.
const LONGEST_RUN: usize = 2048;
const GROUP_TEMPLATES: usize = 8;
/// Integers per light-second of a position, and per unit of a direction. Their products fit 31 bits.
const POSITION_SCALE: f64 = 64.0;
const DIRECTION_SCALE: f64 = 32768.0;

/// A vector as integers and what they leave, in the vector's own units.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Split {
    pub whole: [i32; 4],
    pub rest: [f32; 4],
}

impl Split {
    fn new([x, y, z]: [f64; 3], scale: f64) -> Self {
        let vector = [x, y, z, 0.0];
        let whole = vector.map(|part| (part * scale).round());
        Self {
            whole: whole.map(|part| part as i32),
            rest: std::array::from_fn(|axis| (vector[axis] - whole[axis] / scale) as f32),
        }
    }
}

/// The detector at an SFT's centre.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct SftState {
    pub position: Split,
    /// Then the rate of the Einstein delay.
    pub velocity: [f32; 4],
    /// The unit vector from the Sun, then the distance; zeros without the Shapiro delay.
    pub sun: [f32; 4],
    /// The noise-weighted response tensor.
    pub response: [f32; 6],
    /// Time since the epoch, with the Einstein delay: whole seconds and the rest.
    pub seconds: u32,
    pub rest: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct ListTemplate {
    pub source: Source,
    pub orbit: Orbit,
    pub direction: Split,
    pub plus: [f32; 6],
    pub cross: [f32; 6],
    /// The phase at the epoch.
    pub cycles: f32,
    padding: u32,
    /// The edges of its noise, which are equal if it has none of its own.
    pub edges: [u32; 2],
}

/// The runs that lie in one buffer of bins.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Part {
    pub first_sft: u32,
    pub first_run: u32,
    pub runs: u32,
    pub sfts: u32,
}

/// The data on a GPU.
pub struct GpuList<'a> {
    pub(super) gpu: &'a Gpu,
    /// The budget in bytes, if one is given.
    pub memory: Option<u64>,
    terms: usize,
    epoch: GpsTime,
    pub(super) band: Owned,
    pub(super) states: Owned,
    /// Each SFT's noise weight, then [`LocalNoise::sums`] in two parts each.
    noise: Owned,
    pub(super) bins: Vec<Owned>,
    pub(super) sfts_per_buffer: usize,
}

impl<'a> GpuList<'a> {
    pub async fn new(
        gpu: &'a Gpu,
        sequence: &SftSequence<'_>,
        noise: Option<&LocalNoise>,
        terms: usize,
    ) -> Result<Self> {
        let (data, width) = (sequence.data, sequence.data.kept.count);
        let epoch = sequence.sfts[0].sft.start.after(-LEAD_SECONDS);
        let mut states = vec![SftState::zeroed(); sequence.sfts.len()];
        for own in &sequence.sfts {
            states[own.stored] =
                SftState::new(own, own.sft.start.since(epoch) + 0.5 * data.sft_duration);
        }
        let weights = sequence.stored.iter().map(|own| own[1] * own[1]);
        let sums = noise.into_iter().flat_map(|noise| &noise.sums).copied();
        let halves = |sum: f64| [sum as f32, (sum - f64::from(sum as f32)) as f32];
        let noise = Vec::from_iter(weights.chain(sums).map(halves));
        let fitting = (gpu.largest_buffer as usize / (8 * width)).clamp(1, MOST_WORKGROUPS);
        let sfts_per_buffer = fitting - fitting % fitting.min(LONGEST_RUN);
        let mut commands = Commands::new(gpu, Meter::default());
        let bins = (states.chunks(sfts_per_buffer))
            .map(|own| commands.zeroed::<Complex32>(own.len() * width));
        let list = Self {
            gpu,
            memory: None,
            terms,
            epoch,
            bins: bins.collect(),
            band: commands.table(&[Band::new(data, 0.0)]),
            states: commands.table::<u8>(&[cast_slice(&circle()), cast_slice(&states)].concat()),
            noise: commands.table(&noise),
            sfts_per_buffer,
        };
        drop(noise);
        let (mut filled, mut staged, room) = (0, 0, sfts_per_buffer * width);
        for stream in data.streams() {
            let mut left = &stream.bins[..];
            while !left.is_empty() {
                let (part, rest) =
                    left.split_at(left.len().min(room - filled % room).min(UPLOAD_VALUES));
                commands.write(&list.bins[filled / room].0, filled % room, part);
                (left, filled, staged) = (rest, filled + part.len(), staged + part.len());
                if staged >= UPLOAD_VALUES {
                    commands.settle().await?;
                    staged = 0;
                }
            }
        }
        commands.settle().await?;
        Ok(list)
    }

    /// It divides the SFTs of a buffer.
    pub fn longest_run(&self) -> usize {
        self.sfts_per_buffer.min(LONGEST_RUN)
    }

    /// The most pairs of a template and an SFT in one batch, which keeps submissions short.
    pub fn batch_work(&self) -> usize {
        (self.gpu.capacity().largest_slice << 14).max(1 << 24)
    }

    /// By template, then run.
    pub(in crate::engine) async fn sums(
        &self,
        sequence: &SftSequence<'_>,
        Batch {
            runs,
            templates,
            edges,
        }: Batch<'_>,
    ) -> Result<Vec<RunSums>> {
        let span = |run: &Run| [sequence.sfts[run.first].stored, run.count].map(|n| n as u32);
        let spans = Vec::from_iter(runs.iter().map(span));
        let has_orbits = templates.iter().any(|own| own.orbit.is_some());
        let mut templates =
            Vec::from_iter(templates.iter().map(|own| self.template(sequence, own)));
        for (template, edges) in templates.iter_mut().zip(edges.unwrap_or_default()) {
            template.edges = *edges;
        }
        let mut commands = Commands::new(self.gpu, Meter::default());
        let (on_gpu, span_table) = (commands.table(&templates), commands.table(&spans));
        let sums = commands.zeroed::<RunSums>(templates.len() * runs.len());
        let buffer_of = |span: &[u32; 2]| span[0] as usize / self.sfts_per_buffer;
        let mut first_run = 0;
        for own in spans.chunk_by(|a, b| buffer_of(a) == buffer_of(b)) {
            let buffer = buffer_of(&own[0]);
            let bins = &self.bins[buffer];
            let tables = [
                &self.band,
                &self.states,
                &on_gpu,
                &span_table,
                &self.noise,
                bins,
            ]
            .map(|own| &own.0);
            let constants = [
                ("TERMS", self.terms as f64),
                ("ORBITS", f64::from(has_orbits)),
            ];
            let kernel = commands.kernel(shaders::LIST, "list", &constants, [&tables, &[&sums.0]]);
            let part = Part {
                first_sft: (buffer * self.sfts_per_buffer) as u32,
                first_run,
                runs: runs.len() as u32,
                sfts: sequence.sfts.len() as u32,
            };
            let groups = templates.len().div_ceil(GROUP_TEMPLATES);
            commands.dispatch(&kernel, &part, [groups, own.len(), 1]);
            first_run += own.len() as u32;
        }
        commands.download(&sums).await
    }

    pub(super) fn template(&self, sequence: &SftSequence, template: &Template) -> ListTemplate {
        let frame = SkyFrame::new(template.sky);
        let (orbit, later) = (template.orbit).map_or((Orbit::zeroed(), 0.0), |orbit| {
            Orbit::new(orbit.kepler(self.epoch))
        });
        let lead = self.epoch.since(sequence.reference_time) + later;
        let [plus, cross] = (frame.polarisations).map(|tensor| tensor.map(|part| part as f32));
        ListTemplate {
            source: Source::new(template.spin.moved(lead), sequence.data.sft_duration),
            orbit,
            direction: Split::new(frame.direction(), DIRECTION_SCALE),
            plus,
            cross,
            cycles: template.spin.cycles(lead).fract() as f32,
            padding: 0,
            edges: [0; 2],
        }
    }
}

impl SftState {
    /// `time` is in seconds since the epoch.
    fn new(own: &OrderedSft, time: f64) -> Self {
        let state = &own.sft.state;
        let joined = |[x, y, z]: [f64; 3], last: f64| [x, y, z, last].map(|part| part as f32);
        let time = time + state.einstein.delay;
        Self {
            position: Split::new(state.motion().position, POSITION_SCALE),
            velocity: joined(state.motion().velocity, state.einstein.doppler),
            sun: (state.sun).map_or([0.0; 4], |sun| {
                joined(sun.position.map(|part| part / sun.distance), sun.distance)
            }),
            response: state.response.map(|part| (part * own.weight) as f32),
            seconds: time.round() as u32,
            rest: (time - time.round()) as f32,
        }
    }
}
