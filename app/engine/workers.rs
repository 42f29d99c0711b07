//! CPU engines that share no memory with the search: in a browser, each lives in a worker of its own.
//!
//! A worker reads the same files and lays out the same plan, so only batches and their outputs travel.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use futures_channel::oneshot;
use futures_util::{Stream, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Device;
use super::batch::{Batch, Focus, Limits, Selection, Task};
use super::cpu::CpuEngine;
use super::scoring::Floor;
use super::stage::Stage;
use super::stage::shifts::Shifts;
use crate::astro::Spin;
use crate::formats::Files;
use crate::plan::{self, Method, Prepared, Resources, SearchSpec};
use crate::{DeviceError, Error, Result};

/// The answer to a message. Its sender is dropped if the worker dies.
pub type Reply = oneshot::Receiver<Vec<u8>>;

/// Passes a message to a worker, such as a [`serve`] of the same search.
pub type WorkerPort = Arc<dyn Fn(Vec<u8>) -> Reply + Send + Sync>;

/// Each worker holds the data again, and all together may hold this many bytes.
const POOL_MEMORY: f64 = 4e9;
/// What a worker holds besides about five times the data.
const WORKER_MEMORY: f64 = 50e6;
/// Templates for which starting a worker is worth it, by resampling. Demodulation takes fifty times as long.
const TEMPLATES_PER_WORKER: u64 = 4_000_000;

/// Bytes of data for which starting a spare worker is worth it.
const BYTES_PER_SPARE: u64 = if cfg!(test) { 1 } else { 8 << 20 };
/// More would only wait for the search to take in what they send.
const MOST_SPARES: usize = 8;

/// Workers that a search may start for one step of preparing its data. Each ends when its port is dropped.
#[derive(Default)]
pub struct SpareWorkers {
    /// How many there are cores for.
    pub most: usize,
    /// Starts one.
    pub spawn: Option<Box<dyn Fn() -> WorkerPort + Send + Sync>>,
}

impl fmt::Debug for SpareWorkers {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} spare workers", self.most)
    }
}

impl SpareWorkers {
    pub(crate) const NONE: &Self = &Self {
        most: 0,
        spawn: None,
    };

    /// As many as `bytes` of data are worth, up to `most`. One is no use.
    pub(crate) fn start(&self, bytes: u64, most: usize) -> Vec<WorkerPort> {
        let count = (bytes / BYTES_PER_SPARE).min(most.min(self.most).min(MOST_SPARES) as u64);
        match &self.spawn {
            Some(spawn) if count > 1 => (0..count).map(|_| spawn()).collect(),
            _ => Vec::new(),
        }
    }
}

/// The workers that a search may use in place of its own CPU engine.
#[derive(Default)]
pub struct WorkerPool(pub Vec<WorkerPort>);

impl fmt::Debug for WorkerPool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "WorkerPool of {}", self.0.len())
    }
}

impl WorkerPool {
    /// The workers that a search has work and memory for, if each holds `bytes`. One is no use.
    pub fn size(
        &self,
        method: Method,
        resources: &Resources,
        templates: u64,
        bytes: f64,
    ) -> Option<usize> {
        let effort = match method {
            Method::Resamp => 1,
            Method::Demod => 50,
        };
        let by_work = templates.saturating_mul(effort) / TEMPLATES_PER_WORKER;
        let fitting = by_work.min((POOL_MEMORY / bytes) as u64) as usize;
        let size = resources.threads.unwrap_or(fitting).min(self.0.len());
        (size > 1).then_some(size)
    }

    /// The workers that take over, if `devices` is the search's own CPU engine.
    pub(crate) fn in_place_of(
        &self,
        devices: &[Device],
        resources: &Resources,
        prepared: &Prepared,
    ) -> Option<Vec<Device>> {
        let Prepared { plan, data, .. } = prepared;
        let bytes = WORKER_MEMORY + 5.0 * 8.0 * data.sft_count() as f64 * data.kept.count as f64;
        let (method, templates) = (plan.coherent.method, plan.template_count());
        let size = self.size(method, resources, templates, bytes)?;
        let workers = self.0[..size].iter().cloned().map(Device::Worker);
        matches!(devices, [Device::Cpu]).then(|| workers.collect())
    }
}

#[derive(Serialize, Deserialize)]
enum Request {
    /// Make an engine for the batches that follow: the search's with so many sub-bands, or else the recalculation's.
    Begin(Option<u32>),
    Run(Focus, Vec<Spin>, SentTask),
}

/// A [`Task`] without its table of shifts, which the worker computes.
#[derive(Serialize, Deserialize)]
enum SentTask {
    /// The bins, the fine points, the floors and the room for records.
    Search(Range<usize>, Range<usize>, Vec<Floor>, usize),
    Rescore,
    Rows(Range<usize>),
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("plain data can be encoded")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| DeviceError::BadWorkerMessage.into())
}

pub(super) async fn answer<T: DeserializeOwned>(reply: Reply) -> Result<T> {
    let bytes = reply.await.map_err(|_| DeviceError::WorkerStopped)?;
    decode::<Result<T, String>>(&bytes)?.map_err(Error::Worker)
}

pub(super) async fn begin(worker: &WorkerPort, stage: &Stage<'_>) -> Result<Limits> {
    let bands = (!stage.is_recalculation).then_some(stage.scorer.bands);
    answer(worker(encode(&Request::Begin(bands)))).await
}

pub(super) fn submit(worker: &WorkerPort, batch: &Batch) -> Reply {
    let task = match &batch.task {
        Task::Search(own) => {
            let (bins, fines) = (own.bins.clone(), own.shifts.fines.clone());
            SentTask::Search(bins, fines, own.floors.clone(), own.room)
        }
        Task::Rescore => SentTask::Rescore,
        Task::Rows(bins) => SentTask::Rows(bins.clone()),
    };
    let request = Request::Run(batch.focus.clone(), batch.spins.clone(), task);
    worker(encode(&request))
}

/// Runs a worker: gives each message one reply, until there are no more.
pub async fn serve(
    spec: &SearchSpec,
    files: &dyn Files,
    mut messages: impl Stream<Item = Vec<u8>> + Unpin,
    reply: impl Fn(Vec<u8>),
) {
    let mut next = async || messages.next().await.as_deref().map(decode).transpose();
    let served = async {
        let mut request: Option<Request> = next().await?;
        let prepared = plan::prepare(spec, &Resources::default(), files, &mut Vec::new())?;
        let Prepared { plan, data, .. } = &prepared;
        while let Some(Request::Begin(bands)) = request {
            let stage = match bands {
                Some(bands) => Stage::search(plan, data, bands as usize)?,
                None => Stage::recalculation_of(&prepared)?.ok_or(DeviceError::BadWorkerMessage)?,
            };
            let mut engine = CpuEngine::new(&stage)?;
            reply(encode(&Ok::<_, String>(engine.limits)));
            request = next().await?;
            while let Some(Request::Run(focus, spins, task)) = request {
                let task = task.unpack(&stage, focus.sky)?;
                let output = engine.run(&Batch::new(focus, spins, task));
                reply(encode(&Ok::<_, String>(output)));
                request = next().await?;
            }
        }
        Ok::<_, Error>(())
    };
    if let Err(error) = served.await {
        reply(encode(&Err::<(), _>(error.to_string())));
    }
}

impl SentTask {
    fn unpack(self, stage: &Stage, sky: usize) -> Result<Task> {
        Ok(match self {
            Self::Search(bins, fines, floors, room) => Task::Search(Selection {
                bins,
                shifts: Arc::new(Shifts::new(stage.grid, stage.data, sky, fines)?),
                floors,
                room,
            }),
            Self::Rescore => Task::Rescore,
            Self::Rows(bins) => Task::Rows(bins),
        })
    }
}
