//! The GPU engine. Data goes up once; only the templates that reach a toplist come back.

pub mod adapter;
pub mod baseband;
mod capacity;
mod chunk;
mod commands;
mod deferral;
mod demodulated;
pub mod device;
mod groups;
mod kernel;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod layouts;
mod limits;
pub mod list;
mod memory;
mod orbit;
pub mod peaks;
mod profile;
mod receipts;
mod resampled;
#[cfg(test)]
pub mod sabotage;
mod samples;
mod shaders;
mod sums;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
pub mod variant;
pub mod windows;

use std::ops::Range;
use std::sync::atomic::Ordering;

use wgpu::Buffer;

#[cfg(test)]
pub use self::capacity::Capacity;
use self::chunk::{CHUNK_GRAIN, Chunk};
use self::commands::{Commands, Owned};
use self::deferral::Deferral;
use self::demodulated::Demodulated;
use self::device::{Gpu, Mapping, Submission, hand_over};
use self::memory::Memory;
pub use self::memory::{default_budget, demands, own_budget};
use self::profile::Stamps;
use self::receipts::Receipt;
use self::resampled::Resampled;
use self::sums::{OUTPUT_HEADER, Sums};

use super::batch::{Batch, BatchOutput, Focus, Limits, Selection, Task, even_parts};
use super::scoring::Record;
use super::screening::STRETCH;
use super::stage::Stage;
use super::stage::view::{Normalisation, SegmentView};
use crate::Result;

/// A batch's records are asked for before their number is known: this many, and a third more than the last one's.
const SPARE_RECORDS: usize = 4096;

/// The buffers that both methods and the sums use. While a focus is prepared, `rows` and `packed`
/// hold its long transforms.
struct RowBuffers {
    norms: Buffer,
    rows: Buffer,
    packed: Buffer,
    marks: Buffer,
    worklist: Buffer,
}

enum Method<'a> {
    Resampled(Box<Resampled<'a>>),
    Demodulated(Demodulated<'a>),
}

/// Where one batch's results come back.
struct Readback {
    /// The receipt, the number of records, and the items that passed the screen.
    header: Owned,
    body: Owned,
}

/// A submitted batch.
pub struct Ticket {
    submission: Submission,
    receipt: Receipt,
    readback: Readback,
    /// Of the header and the body. Asked for only at the collection, they would cost a browser a round trip.
    mappings: [Mapping; 2],
    expected: Expected,
    screened: Screened,
    stamps: Vec<Stamps>,
}

/// What the count of a batch's passed items is to be set against.
#[derive(Default)]
struct Screened {
    /// More are an overflow.
    room: Option<usize>,
    sample_size: Option<usize>,
}

enum Expected {
    /// At most this many.
    Records(usize),
    Rows {
        stride: usize,
        bins: usize,
    },
}

pub struct GpuEngine<'a> {
    stage: &'a Stage<'a>,
    memory: Memory,
    commands: Commands<'a>,
    shared: RowBuffers,
    method: Method<'a>,
    sums: Sums<'a>,
    deferral: Deferral,
    focus: Option<Focus>,
    /// The last focus's sky point as each segment sees it. The tiles of a band share that.
    views: Vec<SegmentView>,
    /// Records of the last batch.
    last_found: usize,
    spare_readbacks: Vec<Readback>,
}

impl<'a> GpuEngine<'a> {
    pub async fn new(gpu: &'a Gpu, stage: &'a Stage<'a>, budget: Option<u64>) -> Result<Self> {
        gpu.measure_capacity().await?;
        // An earlier engine's buffers are freed only once the device has been polled.
        gpu.settle().await?;
        let mut engine = Self::without_data(gpu, stage, budget)?;
        let (commands, groups) = (&mut engine.commands, &engine.memory.groups);
        match &mut engine.method {
            Method::Resampled(method) => method.upload(commands, groups).await?,
            Method::Demodulated(method) => method.upload(commands, groups).await?,
        }
        engine.commands.settle().await?;
        Ok(engine)
    }

    /// Has the GPU compile the kernels of `stage`, and does not wait for that.
    pub async fn compile(gpu: &'a Gpu, stage: &'a Stage<'a>) -> Result<()> {
        Self::without_data(gpu, stage, None)?;
        hand_over().await;
        Ok(())
    }

    fn without_data(gpu: &'a Gpu, stage: &'a Stage<'a>, budget: Option<u64>) -> Result<Self> {
        let memory = Memory::new(stage, budget, gpu)?;
        gpu.largest_demand
            .fetch_max(memory.bytes, Ordering::Relaxed);
        let mut commands = Commands::new(gpu, stage.meter);
        let shared = RowBuffers {
            norms: commands.storage::<Normalisation>(stage.segments() * stage.channels),
            rows: commands.storage::<f32>(memory.chunk.rows.max(2 * memory.spectra)),
            packed: commands.storage::<[u32; 4]>(memory.chunk.packed.max(memory.spectra / 2)),
            marks: commands.storage::<u32>(memory.chunk.marks),
            worklist: commands.storage::<u32>(1 + memory.items),
        };
        let deferral = Deferral::new(stage, &memory);
        let sums = Sums::new(&mut commands, stage, &memory, &shared);
        let method = match &stage.resampling {
            Some(resampling) => Method::Resampled(Box::new(Resampled::new(
                &commands,
                stage,
                resampling,
                &memory,
                &shared,
                deferral.together,
            ))),
            None => Method::Demodulated(Demodulated::new(&mut commands, stage, &memory, &shared)),
        };
        kernel::compile_new(gpu);
        Ok(Self {
            stage,
            memory,
            commands,
            shared,
            method,
            sums,
            deferral,
            focus: None,
            views: Vec::new(),
            last_found: 0,
            spare_readbacks: Vec::new(),
        })
    }

    pub fn limits(&self) -> Limits {
        self.memory.limits
    }

    /// Batches that should be under way. Those that demodulate candidates are short, and may wait behind a sweep's.
    pub fn depth(&self) -> usize {
        match self.method {
            Method::Demodulated(_) if self.stage.is_recalculation => 8,
            _ => 2,
        }
    }

    /// Names the sky points of the next batches in order, so that the host can prepare several at once.
    pub fn expect(&mut self, skies: impl Iterator<Item = usize>) {
        let current = self.focus.as_ref().map(|focus| focus.sky);
        if let Method::Demodulated(method) = &mut self.method {
            method.expect(current, skies);
        }
    }

    pub fn submit(&mut self, batch: &Batch) -> Ticket {
        self.commands.write(&self.sums.output, 0, &[0u32; 2]);
        self.prepare(batch);
        let entries = batch.spins.len();
        let mut screened = Screened::default();
        let expected = match &batch.task {
            Task::Search(selection) => {
                screened = self.search(entries, selection, batch.submission_share);
                Expected::Records(selection.room)
            }
            Task::Rescore => {
                for entries in even_parts(0..entries, self.memory.entries_for(self.stage, 1), 1) {
                    self.run_chunk(&Chunk::new(self.stage, entries, 0..1));
                }
                Expected::Records(entries)
            }
            Task::Rows(bins) => {
                let chunk = Chunk {
                    row_length: bins.len() as u32,
                    ..Chunk::new(self.stage, 0..1, bins.clone())
                };
                self.whole_rows(&chunk, 1);
                Expected::Rows {
                    stride: chunk.row_stride as usize,
                    bins: bins.len(),
                }
            }
        };
        self.finish(expected, screened)
    }

    /// Prepares the batch's focus, unless it is the current one, and sends its entries up.
    fn prepare(&mut self, batch: &Batch) {
        if self.focus.as_ref() != Some(&batch.focus) {
            let sky = batch.focus.sky;
            let is_new_sky = self.focus.as_ref().map(|focus| focus.sky) != Some(sky);
            match &mut self.method {
                Method::Resampled(method) => {
                    if is_new_sky {
                        self.views = self.stage.view(sky);
                        (self.commands).write(&self.shared.norms, 0, &norms_of(&self.views));
                    }
                    let views = &self.views;
                    let groups = &self.memory.groups;
                    // Preparing a focus costs about as much as searching thirty of its coarse points.
                    let share = batch.submission_share * batch.spins.len() as f64 / 30.0;
                    let together = (share * groups.len() as f64) as usize;
                    self.commands.one_by_one = together == 0;
                    let together = together.max(1);
                    method.focus(&mut self.commands, groups, &batch.focus, views, together);
                }
                Method::Demodulated(method) if is_new_sky => {
                    method.focus(&mut self.commands, &self.shared.norms, sky);
                }
                Method::Demodulated(_) => {}
            }
            self.focus = Some(batch.focus.clone());
        }
        match &self.method {
            Method::Resampled(method) => method.set_entries(&mut self.commands, &batch.spins),
            Method::Demodulated(method) => method.set_entries(&mut self.commands, &batch.spins),
        }
    }

    fn search(&mut self, entries: usize, selection: &Selection, submission_share: f64) -> Screened {
        self.sums.set_selection(&mut self.commands, selection);
        let room =
            (self.deferral.room_for(entries, selection)).filter(|_| !self.sums.reads_detectors());
        let with_selection = |chunk| Chunk {
            first_fine: selection.shifts.fines.start as u32,
            fines: selection.shifts.fines.len() as u32,
            room: selection.room as u32,
            most_deferred: room.unwrap_or(0) as u32,
            ..chunk
        };
        let mut unsubmitted_share = 0.0;
        for bins in even_parts(selection.bins.clone(), self.memory.chunk_bins, CHUNK_GRAIN) {
            let together = match room {
                Some(_) => self.memory.joint_entries_for(self.stage, bins.len()),
                None => self.memory.entries_for(self.stage, bins.len()),
            };
            for part in even_parts(0..entries, together, 1) {
                if unsubmitted_share >= submission_share {
                    self.commands.flush();
                    unsubmitted_share = 0.0;
                }
                let own_share = share(&part, entries) * share(&bins, selection.bins.len());
                unsubmitted_share += own_share;
                self.commands.one_by_one = own_share > 2.0 * submission_share;
                self.run_chunk(&with_selection(Chunk {
                    first_stretch: ((bins.start - selection.bins.start) / STRETCH) as u32,
                    is_truncated: (room.is_some() && Deferral::truncates(self.stage)).into(),
                    ..Chunk::new(self.stage, part, bins.clone())
                }));
            }
        }
        if let (Some(room), Method::Resampled(method)) = (room, &self.method) {
            let first_entry = self.memory.limits.entries;
            self.commands.flush();
            for chunk in self
                .deferral
                .chunks(self.stage, selection, first_entry, room)
            {
                method.deferred_rows(&mut self.commands, &with_selection(chunk));
                self.sums.score(&mut self.commands, &with_selection(chunk));
            }
        }
        let sample_size = Deferral::sample_size(entries, selection);
        Screened { room, sample_size }
    }

    /// Of at least the first `channels`. Demodulation gives all.
    fn whole_rows(&mut self, chunk: &Chunk, channels: usize) {
        match &self.method {
            Method::Resampled(method) => method.whole_rows(&mut self.commands, chunk, channels),
            Method::Demodulated(method) => method.rows(&mut self.commands, chunk),
        }
    }

    fn run_chunk(&mut self, chunk: &Chunk) {
        let needs_all = self.stage.is_recalculation || self.sums.reads_detectors();
        self.whole_rows(chunk, if needs_all { self.stage.channels } else { 1 });
        self.sums.screen(&mut self.commands, chunk);
        if chunk.most_deferred > 0 {
            return;
        }
        if !needs_all && let Method::Resampled(method) = &self.method {
            method.detector_rows(&mut self.commands, chunk);
        }
        self.sums.score(&mut self.commands, chunk);
    }

    fn finish(&mut self, expected: Expected, screened: Screened) -> Ticket {
        let (source, offset, bytes) = match expected {
            Expected::Records(room) => {
                (&self.sums.output, OUTPUT_HEADER, room * size_of::<Record>())
            }
            Expected::Rows { stride, .. } => (
                &self.shared.rows,
                0,
                stride * self.stage.segments() * size_of::<f32>(),
            ),
        };
        let spare = (self.spare_readbacks.pop()).filter(|own| own.body.0.size() >= bytes as u64);
        let readback = spare.unwrap_or_else(|| Readback {
            header: self.commands.readback::<u32>(3),
            body: self.commands.readback::<u8>(bytes),
        });
        // A batch may allocate nothing, and must meet a test's new limit all the same.
        #[cfg(test)]
        self.commands.gpu.ration(&readback.body.0);
        let (submission, receipt) = self.commands.finish(&readback.header.0, |encoder| {
            encoder.copy_buffer_to_buffer(&self.sums.output, 0, &readback.header.0, 4, 8);
            encoder.copy_buffer_to_buffer(source, offset as u64, &readback.body.0, 0, bytes as u64);
        });
        let likely_bytes = match expected {
            Expected::Records(_) => {
                bytes.min((self.last_found / 3 * 4 + SPARE_RECORDS) * size_of::<Record>())
            }
            Expected::Rows { .. } => bytes,
        };
        Ticket {
            submission,
            receipt,
            mappings: [
                Mapping::new(&readback.header.0, 12),
                Mapping::new(&readback.body.0, likely_bytes),
            ],
            readback,
            expected,
            screened,
            stamps: self.commands.profiler.take_stamps(),
        }
    }

    pub async fn collect(&mut self, ticket: Ticket) -> Result<BatchOutput> {
        let (gpu, submission, readback) = (self.commands.gpu, ticket.submission, ticket.readback);
        let [header, body] = ticket.mappings;
        let header: Vec<u32> = gpu.read_mapped(header, 3, &submission).await?;
        ticket.receipt.check(gpu, header[0])?;
        let output = match ticket.expected {
            Expected::Records(room) => {
                let (found, passed) = (header[1] as usize, header[2] as usize);
                if let Some(sample_size) = ticket.screened.sample_size {
                    self.deferral.learn(passed, sample_size);
                }
                self.last_found = found.min(room);
                let records = gpu.read_mapped(body, self.last_found, &submission).await?;
                if found > room || ticket.screened.room.is_some_and(|room| passed > room) {
                    BatchOutput::Overflow(records)
                } else {
                    BatchOutput::Records(records)
                }
            }
            Expected::Rows { stride, bins } => {
                let count = stride * self.stage.segments();
                let values: Vec<f32> = gpu.read_mapped(body, count, &submission).await?;
                let rows = values.chunks(stride).map(|row| row[..bins].to_vec());
                BatchOutput::Rows(rows.collect())
            }
        };
        self.commands
            .profiler
            .book(ticket.stamps, &submission)
            .await?;
        self.spare_readbacks.push(readback);
        Ok(output)
    }
}

fn norms_of(views: &[SegmentView]) -> Vec<Normalisation> {
    Vec::from_iter(views.iter().flat_map(|view| view.norms.iter().copied()))
}

fn share(part: &Range<usize>, whole: usize) -> f64 {
    part.len() as f64 / whole as f64
}
