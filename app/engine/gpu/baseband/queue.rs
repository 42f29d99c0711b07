//! Gathers the requests of all threads. Whichever thread finds the GPU idle submits all that have come.

use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock};

use bytemuck::Pod;

use super::Tables;
use super::dispatch::Dispatcher;
use super::requests::{Answers, Kind, Requests};
use crate::engine::baseband::tasks::WaveSample;
use crate::engine::gpu::commands::{Owned, buffer};
use crate::engine::gpu::device::pause;
use crate::{Error, Result};

pub struct Queue<'a> {
    pub tables: &'a Tables<'a>,
    places: usize,
    /// Made for the first wave.
    waves: OnceLock<Owned>,
    /// The requests that have not been submitted.
    open: Mutex<Batch>,
}

/// Submits a queue's requests.
pub struct Server<'a> {
    queue: &'a Queue<'a>,
    progress: Mutex<Progress>,
    has_answered: Condvar,
    spare: Mutex<Requests>,
    /// Absent while a thread uses it. A lock cannot be held while waiting for the GPU.
    dispatcher: Mutex<Option<Dispatcher<'a>>>,
}

#[derive(Default)]
struct Batch {
    requests: Requests,
    answers: Arc<OnceLock<Answers>>,
}

#[derive(Default)]
struct Progress {
    /// So many batches have their answers.
    answered: u64,
    failure: Option<Error>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder panics")
}

impl<'a> Queue<'a> {
    /// For so many `places`, each of which holds one series.
    pub fn new(tables: &'a Tables<'a>, places: usize) -> Self {
        Self {
            tables,
            places,
            waves: OnceLock::new(),
            open: Mutex::default(),
        }
    }

    /// It arrives with the next submission.
    pub fn write_wave(&self, first: u32, wave: &[WaveSample]) {
        let gpu = self.tables.gpu();
        let waves = self.waves.get_or_init(|| {
            let waves = buffer(
                gpu,
                self.places * size_of_val(wave),
                wgpu::BufferUsages::STORAGE,
            );
            // wgpu would zero it at its first use, and could then erase what another thread has just written.
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            encoder.clear_buffer(&waves, 0, None);
            gpu.queue.submit([encoder.finish()]);
            Owned(waves)
        });
        let offset = u64::from(first) * size_of::<WaveSample>() as u64;
        (gpu.queue).write_buffer(&waves.0, offset, bytemuck::cast_slice(wave));
    }

    pub fn add<T>(&self, add: impl FnOnce(&mut Requests) -> T) -> (T, Arc<OnceLock<Answers>>) {
        let mut open = locked(&self.open);
        (add(&mut open.requests), Arc::clone(&open.answers))
    }

    /// The answers to the requests that `add` makes and numbers.
    pub async fn ask<T: Pod>(
        &self,
        kind: Kind,
        add: impl FnOnce(&mut Requests) -> Range<usize>,
    ) -> Vec<T> {
        let (tasks, answers) = self.add(add);
        let size = size_of::<T>() / size_of::<f32>();
        loop {
            pause().await;
            if let Some(Answers { values, starts }) = answers.get() {
                let values = values[starts[kind as usize]..].as_flattened();
                return bytemuck::cast_slice(&values[tasks.start * size..tasks.end * size])
                    .to_vec();
            }
        }
    }
}

impl<'a> Server<'a> {
    pub fn new(queue: &'a Queue<'a>) -> Self {
        Self {
            queue,
            progress: Mutex::default(),
            has_answered: Condvar::new(),
            spare: Mutex::default(),
            dispatcher: Mutex::new(Some(Dispatcher::new(queue.tables, queue.places))),
        }
    }

    /// The number of batches that have their answers.
    pub fn answered(&self) -> u64 {
        locked(&self.progress).answered
    }

    /// Has the open batch answered, unless the GPU is busy with another.
    pub async fn serve_if_idle(&self) -> Result<()> {
        let dispatcher = locked(&self.dispatcher).take();
        match dispatcher {
            Some(dispatcher) => self.answer(dispatcher).await,
            None => Ok(()),
        }
    }

    /// Returns when more than `seen` batches have their answers.
    pub async fn serve(&self, seen: u64) -> Result<()> {
        match self.wait_for_turn(seen)? {
            Some(dispatcher) => self.answer(dispatcher).await,
            None => Ok(()),
        }
    }

    /// `None` if another thread has had a batch answered meanwhile. A lone thread never waits.
    fn wait_for_turn(&self, seen: u64) -> Result<Option<Dispatcher<'a>>> {
        let mut progress = locked(&self.progress);
        loop {
            progress.failure.clone().map_or(Ok(()), Err)?;
            if progress.answered > seen {
                return Ok(None);
            } else if let Some(dispatcher) = locked(&self.dispatcher).take() {
                return Ok(Some(dispatcher));
            }
            progress = self.has_answered.wait(progress).expect("no holder panics");
        }
    }

    async fn answer(&self, mut dispatcher: Dispatcher<'a>) -> Result<()> {
        let requests = std::mem::take(&mut *locked(&self.spare));
        let next = Batch {
            requests,
            ..Batch::default()
        };
        let mut batch = std::mem::replace(&mut *locked(&self.queue.open), next);
        let answers = dispatcher
            .answer(&mut batch.requests, self.queue.waves.get())
            .await;
        *locked(&self.spare) = batch.requests.emptied();
        let mut progress = locked(&self.progress);
        progress.answered += 1;
        if let Err(error) = answers.map(|answers| batch.answers.set(answers)) {
            progress.failure = Some(error);
        }
        *locked(&self.dispatcher) = Some(dispatcher);
        self.has_answered.notify_all();
        progress.failure.clone().map_or(Ok(()), Err)
    }
}
