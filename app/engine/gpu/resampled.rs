//! Rows by resampling: drives `resample`, `fft`, `cut`, `subband`, `wanted` and `deferred`.

use bytemuck::{Pod, Zeroable};
use wgpu::Buffer;

use super::chunk::Chunk;
use super::commands::Commands;
use super::deferral::LONGEST_RUN;
use super::groups::Group;
use super::kernel::{Buffers, Kernel, MOST_WORKGROUPS};
use super::memory::Memory;
use super::samples::Samples;
use super::{RowBuffers, shaders};
use crate::Result;
use crate::astro::Spin;
use crate::engine::Focus;
use crate::engine::batch::even_parts;
use crate::engine::profile::{Step, Work, work};
use crate::engine::stage::Stage;
use crate::engine::stage::phase::Slope;
use crate::engine::stage::resampling::{Chirp, FocusedSegment, Knot, Resampling, Window};
use crate::engine::stage::subbands::PIECE;
use crate::engine::stage::view::SegmentView;
use crate::engine::synthesis::Synthesis;

/// Outputs of one workgroup of `resample`.
const RESAMPLED_PER_WORKGROUP: usize = 1024;

/// Pieces that one workgroup of `wanted` looks at, and rows that one of `deferred` does.
const LISTED_PER_WORKGROUP: usize = 256;
/// Enough workgroups for a channel's listed pieces to fill a large GPU.
const LISTED_WORKGROUPS: usize = 1024;
/// This share of a slice's workgroups is enough for the rows to fill a GPU.
const SLICE_PER_ROW_WORKGROUP: usize = 8;
/// Streams whose series go up before the staging memory is freed.
const UPLOAD_STREAMS: usize = 16;

/// The parameters of one dispatch over a group.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Transform {
    pub first_segment: u32,
    pub first_stream: u32,
    pub length: u32,
    pub finished: u32,
    pub radix: u32,
    pub first_workgroup: u32,
}

/// One stream's place in the series and among the knots.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Track {
    pub detector: u32,
    pub first_sample: u32,
    pub first_knot: u32,
    pub knots: u32,
    pub centring: Slope,
}

pub struct Resampled<'a> {
    stage: &'a Stage<'a>,
    resampling: &'a Resampling,
    /// Without their centring, which depends on the focus.
    layout: Vec<Track>,
    tracks: Buffer,
    knots: Buffer,
    windows: Buffer,
    chirps: Buffer,
    series: Samples,
    /// By group.
    resample: Vec<Kernel>,
    /// These three by the scratch buffer that they read.
    wide_pass: [Kernel; 2],
    narrow_pass: [Kernel; 2],
    cut: [Kernel; 2],
    rows: Kernel,
    /// Listing the pieces that passed templates read: in a chunk, and at the batch's end. `None` where none will.
    list_wanted: Option<Kernel>,
    list_deferred: Option<Kernel>,
    focused: Vec<FocusedSegment>,
}

impl<'a> Resampled<'a> {
    pub fn new(
        commands: &Commands<'_>,
        stage: &'a Stage<'a>,
        resampling: &'a Resampling,
        memory: &Memory,
        shared: &RowBuffers,
        deferred_entries: usize,
    ) -> Self {
        let series = Samples::new(commands, memory);
        let tracks = commands.storage::<Track>(stage.data.streams().count());
        let knots = commands.storage::<Knot>(stage.data.sft_count());
        let windows = commands.storage::<Window>(stage.segments());
        let chirps = commands
            .storage::<Chirp>(stage.segments() * (memory.limits.entries + deferred_entries));
        let scratch = [&shared.rows, &shared.packed];
        let pieces = commands.storage::<[u32; PIECE]>(2 * stage.channels * memory.pieces);
        let scales = commands.storage::<f32>(2 * stage.channels * memory.pieces);

        let resample = |group| {
            let (series, terms) = (series.buffer(group), ("TERMS", stage.terms as f64));
            let buffers: Buffers = [&[&tracks, &knots, series], &[scratch[0]]];
            commands.kernel(shaders::RESAMPLE, "resample", &[terms], buffers)
        };
        let pass = |name| {
            let from = |side: usize| [&scratch[side..=side], &scratch[1 - side..=1 - side]];
            [0, 1].map(|side| commands.kernel(shaders::FFT, name, &[], from(side)))
        };
        let (detectors, norms) = (("DETECTORS", (stage.channels - 1) as f64), &shared.norms);
        let cut = |spectra| {
            let buffers: Buffers = [&[&tracks, &windows, norms, spectra], &[&pieces, &scales]];
            commands.kernel(shaders::CUT, "cut", &[detectors], buffers)
        };
        let most_runs = memory.chunk.pieces.max(stage.segments() * deferred_entries);
        let (runs, marks) = (commands.storage::<[u32; 4]>(most_runs), &shared.marks);
        let constants = [detectors, ("DECIMATED", stage.is_decimated().into())];
        let tables = [&windows, &chirps, norms, &pieces, &scales, marks, &runs];
        let buffers: Buffers = [&tables, &[&shared.rows]];
        let rows = commands.kernel(shaders::SUBBAND, "subband_rows", &constants, buffers);
        let list_wanted = (stage.channels > 1 && !stage.is_recalculation).then(|| {
            let buffers: Buffers = [&[&windows, &chirps], &[marks, &runs]];
            commands.kernel(shaders::WANTED, "list_wanted", &[], buffers)
        });
        let list_deferred = (deferred_entries > 0).then(|| {
            let buffers: Buffers = [&[&windows, &shared.worklist], &[&chirps, marks, &runs]];
            commands.kernel(shaders::DEFERRED, "list_deferred", &[], buffers)
        });
        Self {
            resample: (0..memory.groups.len()).map(resample).collect(),
            wide_pass: pass("wide_pass"),
            narrow_pass: pass("narrow_pass"),
            cut: scratch.map(cut),
            rows,
            list_wanted,
            list_deferred,
            focused: Vec::new(),
            layout: Vec::new(),
            series,
            stage,
            resampling,
            tracks,
            knots,
            windows,
            chirps,
        }
    }

    /// Sends the time series up a few at a time, so that the host never holds them all.
    pub async fn upload(&mut self, commands: &mut Commands<'_>, groups: &[Group]) -> Result<()> {
        let (stage, resampling) = (self.stage, self.resampling);
        let (mut inputs, mut places) = (Vec::new(), Vec::new());
        let mut first_knot = 0;
        for (number, group) in groups.iter().enumerate() {
            let mut first_sample = 0;
            for index in group.segments.clone() {
                let layouts = &resampling.transforms[index].layouts;
                for (stream, layout) in stage.data.segments[index].streams.iter().zip(layouts) {
                    let knots = stream.sfts.len() as u32;
                    let track = Track {
                        detector: stream.detector as u32,
                        first_sample,
                        first_knot,
                        knots,
                        centring: Slope::zeroed(),
                    };
                    inputs.push((&stream.bins[..], layout));
                    places.push((number, track));
                    first_sample += layout.stored as u32;
                    first_knot += knots;
                }
            }
        }
        let mut synthesis = Synthesis::new(&resampling.sampling, &inputs, stage.synthesisers);
        for places in places.chunks(UPLOAD_STREAMS) {
            for &(group, track) in places {
                let (first, samples) = (track.first_sample as usize, synthesis.next().await);
                self.series.store(commands, group, first, &samples).await;
            }
            commands.settle().await?;
        }
        self.layout = places.into_iter().map(|(_, track)| track).collect();
        Ok(())
    }

    /// Records the making of a focus's pieces, submitting after every `groups_per_submission`.
    pub fn focus(
        &mut self,
        commands: &mut Commands,
        groups: &[Group],
        focus: &Focus,
        views: &[SegmentView],
        groups_per_submission: usize,
    ) {
        self.focused = self.resampling.focused(self.stage.data, focus, views);
        let streams = || self.focused.iter().flat_map(|segment| &segment.streams);
        let tracks: Vec<_> = streams()
            .zip(&self.layout)
            .map(|(stream, track)| Track {
                centring: stream.centring,
                ..*track
            })
            .collect();
        let knots: Vec<&[Knot]> = streams().map(|stream| &stream.knots[..]).collect();
        let windows: Vec<_> = self.focused.iter().map(|segment| segment.window).collect();
        commands.write(&self.tracks, 0, &tracks);
        commands.write(&self.knots, 0, &knots.concat());
        commands.write(&self.windows, 0, &windows);
        for (index, group) in groups.iter().enumerate() {
            self.make_pieces(commands, index, group, &windows[group.segments.clone()]);
            if (index + 1) % groups_per_submission == 0 {
                commands.flush();
            }
        }
    }

    fn make_pieces(
        &self,
        commands: &mut Commands,
        index: usize,
        group: &Group,
        windows: &[Window],
    ) {
        let length = self.resampling.transforms[group.segments.start].length;
        let transforms = group.spectra / length;
        let mut transform = Transform {
            first_segment: group.segments.start as u32,
            first_stream: windows[0].first_stream,
            length: length as u32,
            finished: 1,
            // The passes after that of `resample` have radix 256 or 16.
            radix: 1 << (length.ilog2() % 4),
            first_workgroup: 0,
        };
        let (stage, focused) = (self.stage, &self.focused[group.segments.clone()]);
        commands.begin(Step::Resampling, || {
            let streams = focused.iter().flat_map(|segment| &segment.streams);
            let first_pass = work::fft_stages(group.spectra, transform.radix as usize);
            work::resampling(stage, streams, length).plus(first_pass)
        });
        self.series.fetch(commands, index);
        let workgroups = [length / RESAMPLED_PER_WORKGROUP, transforms / 2, 1];
        in_slices(commands, &self.resample[index], transform, workgroups, 0);
        let mut side = 0;
        transform.finished = transform.radix;
        while transform.finished < transform.length {
            let left = transform.length / transform.finished;
            let (kernel, radix) = match left {
                256.. => (&self.wide_pass[side], 256),
                _ => (&self.narrow_pass[side], 16),
            };
            commands.begin(Step::LongFfts, || {
                work::fft_pass(group.spectra, radix as usize)
            });
            in_slices(
                commands,
                kernel,
                transform,
                [length / PIECE, transforms, 1],
                0,
            );
            side = 1 - side;
            transform.finished *= radix;
        }
        let pieces = windows.iter().map(|own| own.pieces).max().unwrap_or(0) as usize;
        commands.begin(Step::SubbandSplit, || {
            work::cutting(stage, focused, work::PACKED_SAMPLE)
        });
        let workgroups = [2 * self.stage.channels, pieces, windows.len()];
        in_slices(commands, &self.cut[side], transform, workgroups, 1);
    }

    pub fn set_entries(&self, commands: &mut Commands, spins: &[Spin]) {
        let chirps: Vec<_> = spins
            .iter()
            .flat_map(|&spin| self.focused.iter().map(move |segment| segment.chirp(spin)))
            .collect();
        commands.write(&self.chirps, 0, &chirps);
    }

    /// Whole rows of the first `channels`.
    pub fn whole_rows(&self, commands: &mut Commands, chunk: &Chunk, channels: usize) {
        let (mut chunk, [entries, runs, segments]) = self.in_runs(commands, chunk);
        chunk.runs_per_row = runs as u32;
        commands.begin(Step::SubbandRows, || {
            let bins = chunk.row_length as usize;
            work::subband_rows(
                &self.focused,
                entries,
                bins,
                work::PACKED_SAMPLE,
                chunk.value_bytes(),
            )
            .times(channels as f64)
        });
        let workgroups = (entries * runs * segments).min(MOST_WORKGROUPS);
        commands.dispatch(&self.rows, &chunk, [workgroups, channels, 1]);
    }

    /// Each detector's rows, where the screen has marked them.
    pub fn detector_rows(&self, commands: &mut Commands, chunk: &Chunk) {
        if let Some(list_wanted) = &self.list_wanted {
            let (mut chunk, [entries, runs, segments]) = self.in_runs(commands, chunk);
            chunk.first_channel = 1;
            commands.begin(Step::DetectorRows, Work::default);
            let lists = (runs * chunk.run as usize).div_ceil(LISTED_PER_WORKGROUP);
            commands.dispatch(list_wanted, &chunk, [lists, segments, entries]);
            let workgroups = (entries * runs * segments).min(LISTED_WORKGROUPS);
            commands.dispatch(&self.rows, &chunk, [workgroups, self.stage.channels - 1, 1]);
        }
    }

    /// All channels' rows for a chunk of deferred blocks.
    pub fn deferred_rows(&self, commands: &mut Commands, chunk: &Chunk) {
        if let Some(list_deferred) = &self.list_deferred {
            let run = LONGEST_RUN as u32;
            let (chunk, rows) = (Chunk { run, ..*chunk }, chunk.entries * chunk.segments);
            commands.begin(Step::DetectorRows, Work::default);
            let lists = (rows as usize).div_ceil(LISTED_PER_WORKGROUP);
            commands.dispatch(list_deferred, &chunk, [lists, 1, 1]);
            let workgroups = (rows as usize).min(LISTED_WORKGROUPS);
            commands.dispatch(&self.rows, &chunk, [workgroups, self.stage.channels, 1]);
        }
    }

    /// The chunk with its pieces per workgroup; and its entries, its most runs in a row, and its segments.
    fn in_runs(&self, commands: &Commands, chunk: &Chunk) -> (Chunk, [usize; 3]) {
        let pieces = |FocusedSegment { window, .. }: &FocusedSegment| {
            ((chunk.row_length as usize - 1) * window.decimation as usize).div_ceil(window.useful())
                + 1
        };
        let pieces = self.focused.iter().map(pieces).max().unwrap_or(0);
        let [entries, segments] = [chunk.entries, chunk.segments].map(|count| count as usize);
        // A small chunk takes shorter runs, so that it still fills the GPU.
        let wanted = commands.gpu.capacity().largest_slice / SLICE_PER_ROW_WORKGROUP;
        let filling = (entries * segments).saturating_mul(pieces) / wanted.max(1);
        let run = commands.gpu.variant.run.min(1 << filling.max(1).ilog2());
        let chunk = Chunk {
            run: run as u32,
            ..*chunk
        };
        (chunk, [entries, pieces.div_ceil(run), segments])
    }
}

/// Dispatches `workgroups`, whose `axis` runs along the transforms, in slices that a slow GPU soon finishes.
fn in_slices(
    commands: &mut Commands,
    kernel: &Kernel,
    mut transform: Transform,
    mut workgroups: [usize; 3],
    axis: usize,
) {
    let along = std::mem::replace(&mut workgroups[axis], 1);
    let across: usize = workgroups.iter().product();
    let widest = (commands.gpu.capacity().largest_slice / across).max(1);
    for slice in even_parts(0..along, widest, 1) {
        (transform.first_workgroup, workgroups[axis]) = (slice.start as u32, slice.len());
        commands.dispatch(kernel, &transform, workgroups);
    }
}
