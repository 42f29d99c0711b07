//! The two engines, behind one interface of batches.

pub mod baseband;
pub mod batch;
mod cpu;
mod device;
mod gpu;
pub mod list;
mod peaks;
pub mod profile;
pub mod scoring;
pub mod screening;
mod shared;
pub mod stage;
pub mod synthesis;
pub mod windows;
pub mod workers;

use std::collections::VecDeque;

pub use self::batch::Focus;
use self::batch::{Batch, BatchOutput, Demands, Limits};
use self::cpu::CpuEngine;
pub use self::cpu::{single, turns};
pub use self::device::{Device, DeviceInfo, DeviceKind};
pub use self::gpu::adapter::{AdapterReport, reports as adapter_reports};
pub use self::gpu::default_budget as gpu_budget;
pub use self::gpu::device::{in_parallel, overlap};
pub use self::gpu::variant::{Change, SCREEN_STACKS, Variant};
#[cfg(test)]
pub use self::gpu::{Capacity, device::Gpu, sabotage::Loss};
use self::gpu::{GpuEngine, Ticket};
pub use self::shared::SharedDevice;
use self::stage::Stage;
use self::workers::{Reply, WorkerPort};
use crate::Result;

/// What an engine would take of `device`. It reads no bins of the stage's data.
pub fn demands(device: &Device, stage: &Stage, gpu_memory: Option<u64>) -> Result<Demands> {
    match device {
        Device::Gpu(gpu) => gpu::demands(stage, gpu_memory, gpu),
        _ => cpu::demands(stage),
    }
}

/// Whether a GPU's budget has room for the engine of `next` beside that of `stage`.
pub fn has_room_for_both(
    device: &Device,
    [stage, next]: [&Stage; 2],
    gpu_memory: Option<u64>,
) -> bool {
    let bytes = |stage| demands(device, stage, gpu_memory).map_or(u64::MAX, |own| own.bytes);
    let both = || bytes(stage).saturating_add(bytes(next));
    matches!(device, Device::Gpu(gpu) if gpu.memory_ceiling.is_none()
        && both() <= gpu_memory.unwrap_or_else(|| gpu::own_budget(stage, gpu)))
}

/// Has a GPU begin to compile the kernels of `stage`. A browser does that in another process.
pub async fn compile_ahead(device: &Device, stage: &Stage<'_>) -> Result<()> {
    match device {
        Device::Gpu(gpu) => GpuEngine::compile(gpu, stage).await,
        _ => Ok(()),
    }
}

/// An engine and the batches that it has taken, oldest first, each with a note of the caller's.
pub enum Engine<'a, Note> {
    Cpu(Box<CpuEngine<'a>>, VecDeque<(Note, BatchOutput)>),
    Gpu(Box<GpuEngine<'a>>, VecDeque<(Note, Ticket)>),
    Worker(&'a WorkerPort, Limits, VecDeque<(Note, Reply)>),
}

impl<'a, Note> Engine<'a, Note> {
    /// Loads a stage's data. `gpu_memory` is a budget in bytes.
    pub async fn new(
        device: &'a Device,
        stage: &'a Stage<'a>,
        gpu_memory: Option<u64>,
    ) -> Result<Self> {
        Ok(match device {
            Device::Cpu => Self::Cpu(Box::new(CpuEngine::new(stage)?), VecDeque::new()),
            Device::Worker(port) => {
                Self::Worker(port, workers::begin(port, stage).await?, VecDeque::new())
            }
            Device::Gpu(gpu) => {
                let engine = GpuEngine::new(gpu, stage, gpu_memory).await?;
                Self::Gpu(Box::new(engine), VecDeque::new())
            }
        })
    }

    pub fn limits(&self) -> Limits {
        match self {
            Self::Cpu(engine, _) => engine.limits,
            Self::Gpu(engine, _) => engine.limits(),
            Self::Worker(_, limits, _) => *limits,
        }
    }

    /// Whether another batch would keep the device busy while the host deals with the oldest.
    pub fn has_room(&self) -> bool {
        match self {
            Self::Cpu(_, done) => done.is_empty(),
            Self::Gpu(engine, running) => running.len() < engine.depth(),
            Self::Worker(.., running) => running.is_empty(),
        }
    }

    /// Names the sky points of the next batches in order, which may save time.
    pub fn expect(&mut self, skies: impl Iterator<Item = usize>) {
        if let Self::Gpu(engine, _) = self {
            engine.expect(skies);
        }
    }

    pub fn submit(&mut self, batch: &Batch, note: Note) {
        match self {
            Self::Cpu(engine, done) => done.push_back((note, engine.run(batch))),
            Self::Gpu(engine, running) => running.push_back((note, engine.submit(batch))),
            Self::Worker(worker, _, running) => {
                running.push_back((note, workers::submit(worker, batch)))
            }
        }
    }

    /// The oldest batch's results, or `None` when there is no batch.
    pub async fn collect(&mut self) -> Result<Option<(Note, BatchOutput)>> {
        match self {
            Self::Cpu(_, done) => Ok(done.pop_front()),
            Self::Worker(.., running) => match running.pop_front() {
                Some((note, reply)) => Ok(Some((note, workers::answer(reply).await?))),
                None => Ok(None),
            },
            Self::Gpu(engine, running) => match running.pop_front() {
                Some((note, ticket)) => Ok(Some((note, engine.collect(ticket).await?))),
                None => Ok(None),
            },
        }
    }
}

impl Engine<'_, ()> {
    /// Runs one batch on an idle engine. Also gives the seconds that it took, at least the clock's resolution.
    pub async fn run(&mut self, batch: &Batch) -> Result<(BatchOutput, f64)> {
        let started = web_time::Instant::now();
        self.submit(batch, ());
        let ((), output) = self.collect().await?.expect("a batch was submitted");
        Ok((output, started.elapsed().as_secs_f64().max(1e-4)))
    }
}
