//! Opening and waiting for GPUs: all that differs between a browser and a native program.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Poll;

use futures_channel::oneshot;

use super::capacity::Capacity;
use super::variant::Variant;
use crate::engine::DeviceInfo;
use crate::{DeviceError, Error, OutOfMemory, Result};

pub use self::platform::{Background, hand_over, host_buffer, in_parallel, overlap};

/// Larger buffers gain nothing, and their indices would near the range of a shader's integers.
const LARGEST_BUFFER: u64 = (1 << 31) - 256;

/// The label of the buffers that lie in the host's memory.
pub(super) const HOST_BUFFER: &str = "on the host";

/// Work that the queue has taken; always `None` in a browser, which needs no handle to wait on.
pub type Submission = Option<wgpu::SubmissionIndex>;

/// An open GPU.
pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub info: DeviceInfo,
    /// The model and its driver, on one line.
    pub identity: String,
    pub variant: Variant,
    /// Empty until the driver or a trial has shown it.
    pub capacity: OnceLock<Capacity>,
    /// Bytes that one binding may hold.
    pub largest_buffer: u64,
    /// The most bytes that an engine may take, because the device has run out before.
    pub memory_ceiling: Option<u64>,
    /// The most bytes that an engine has asked for.
    pub(super) largest_demand: AtomicU64,
    /// Compiled kernels, by all that went into them.
    pub(super) pipelines: Mutex<HashMap<String, Arc<super::kernel::Pipeline>>>,
    /// The first thing that went wrong on the device.
    pub(super) failure: Arc<OnceLock<Failure>>,
    #[cfg(test)]
    pub sabotage: Arc<super::sabotage::Sabotage>,
}

pub(super) enum Failure {
    OutOfMemory,
    Other(String),
}

/// A request to read the start of a buffer. Requests that are made together share one trip to the device.
pub struct Mapping {
    buffer: wgpu::Buffer,
    bytes: usize,
    answer: oneshot::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Mapping {
    pub fn new(buffer: &wgpu::Buffer, bytes: usize) -> Self {
        let (sender, answer) = oneshot::channel();
        buffer.map_async(wgpu::MapMode::Read, ..bytes as u64, move |result| {
            drop(sender.send(result))
        });
        Self {
            buffer: buffer.clone(),
            bytes,
            answer,
        }
    }
}

impl Gpu {
    /// Asks for WebGPU's default limits, which the kernels keep to, and for large buffers where there are any.
    /// It never asks for more than the adapter lists.
    pub async fn open(adapter: &wgpu::Adapter, info: &DeviceInfo) -> Result<Self> {
        let offered = adapter.limits();
        let largest_buffer = offered
            .max_storage_buffer_binding_size
            .min(offered.max_buffer_size)
            .min(LARGEST_BUFFER);
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features()
                & (wgpu::Features::TIMESTAMP_QUERY | platform::FEATURES),
            required_limits: wgpu::Limits {
                max_storage_buffer_binding_size: largest_buffer,
                max_buffer_size: largest_buffer,
                ..wgpu::Limits::defaults().or_worse_values_from(&offered)
            },
            memory_hints: wgpu::MemoryHints::Manual {
                suballocated_device_memory_block_size: 8 << 20..16 << 20,
            },
            ..wgpu::DeviceDescriptor::default()
        };
        let opened = adapter.request_device(&descriptor).await;
        let (device, queue) = opened.map_err(|error| DeviceError::CannotOpen {
            device: info.to_string(),
            cause: error.to_string(),
        })?;
        let own = adapter.get_info();
        let capacity = Capacity::of_adapter(&own).map_or_else(OnceLock::new, OnceLock::from);
        let version = own.driver_info.replace('\n', " ");
        let identity = format!("{}; {}; {} {version}", own.name, own.backend, own.driver);
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&failure), Arc::clone(&failure));
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| match error {
                wgpu::Error::OutOfMemory { .. } => Failure::OutOfMemory,
                other => Failure::Other(other.to_string()),
            });
        }));
        device.set_device_lost_callback(move |_, message| {
            on_loss.get_or_init(|| match message.trim() {
                "" => Failure::Other("it was lost".to_owned()),
                // wgpu gives the device up when one of its own allocations fails.
                message if message.eq_ignore_ascii_case("out of memory") => Failure::OutOfMemory,
                message => Failure::Other(format!("it was lost ({message})")),
            });
        });
        Ok(Self {
            device,
            queue,
            info: info.clone(),
            identity,
            variant: Variant::default(),
            capacity,
            largest_buffer,
            memory_ceiling: None,
            largest_demand: AtomicU64::new(0),
            pipelines: Mutex::default(),
            failure,
            #[cfg(test)]
            sabotage: Arc::default(),
        })
    }

    /// An error that names the device, and its first failure in place of `symptom` if there was one.
    pub fn failed(&self, symptom: &str) -> Error {
        let cause = match self.failure.get() {
            Some(Failure::OutOfMemory) => return self.out_of_memory(),
            Some(Failure::Other(cause)) => cause.clone(),
            None => symptom.to_owned(),
        };
        let device = self.info.to_string();
        DeviceError::Failed { device, cause }.into()
    }

    pub(super) fn out_of_memory(&self) -> Error {
        let (device, retried) = (self.info.to_string(), false);
        OutOfMemory { device, retried }.into()
    }

    /// Whether an allocation has failed.
    pub(super) fn has_run_out(&self) -> bool {
        matches!(self.failure.get(), Some(Failure::OutOfMemory))
    }

    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |_| Err(self.failed("")))
    }

    /// The first `count` values of a mappable buffer that `submission` fills.
    pub async fn read<T: bytemuck::Pod>(
        &self,
        buffer: &wgpu::Buffer,
        count: usize,
        submission: &Submission,
    ) -> Result<Vec<T>> {
        let mapping = Mapping::new(buffer, count * size_of::<T>());
        self.read_mapped(mapping, count, submission).await
    }

    /// The same, of a buffer that has been asked for already. If too little was, it is asked for again.
    pub async fn read_mapped<T: bytemuck::Pod>(
        &self,
        mut mapping: Mapping,
        count: usize,
        submission: &Submission,
    ) -> Result<Vec<T>> {
        let (buffer, bytes) = (&mapping.buffer.clone(), count * size_of::<T>());
        let unreadable = || self.failed("its results could not be read");
        loop {
            self.check()?;
            let answer = platform::drive(self, submission, mapping.answer).await;
            (answer.map_err(|error| self.failed(&error))?)
                .and_then(Result::ok)
                .ok_or_else(unreadable)?;
            if bytes <= mapping.bytes {
                break;
            }
            buffer.unmap();
            mapping = Mapping::new(buffer, bytes);
        }
        let mut values = bytemuck::zeroed_vec(count);
        if count > 0 {
            let view = (buffer.get_mapped_range(..bytes as u64)).map_err(|_| unreadable())?;
            platform::copy(&view, bytemuck::cast_slice_mut(&mut values));
        }
        buffer.unmap();
        self.check().map(|()| values)
    }

    /// Waits until the device is idle, which frees the buffers that were dropped.
    pub async fn settle(&self) -> Result<()> {
        let submission = self.queue.submit([]);
        let (sender, receiver) = oneshot::channel();
        self.queue
            .on_submitted_work_done(move || _ = sender.send(()));
        platform::drive(self, &submission, receiver)
            .await
            .map_err(|error| self.failed(&error))?
            .ok_or_else(|| self.failed("it stopped answering"))?;
        self.check()
    }
}

/// Returns to the executor once.
pub async fn pause() {
    let mut has_paused = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut has_paused, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

#[cfg(not(target_arch = "wasm32"))]
mod platform {
    use rayon::prelude::*;
    use wgpu::BufferUsages;

    use super::{Gpu, HOST_BUFFER, Submission, oneshot};

    /// For [`host_buffer`]. Every native back end has it.
    pub const FEATURES: wgpu::Features = wgpu::Features::MAPPABLE_PRIMARY_BUFFERS;
    /// Submissions take milliseconds, so a GPU that is silent for this long has hung.
    const LONGEST_WAIT: std::time::Duration = std::time::Duration::from_secs(300);

    /// Runs `work` on this thread while another drives `background`.
    pub async fn overlap<T: Send, U>(
        background: impl AsyncFnOnce() -> T + Send,
        work: impl FnOnce() -> U,
    ) -> (T, U) {
        std::thread::scope(|scope| {
            let thread = scope.spawn(|| pollster::block_on(background()));
            let worked = work();
            let joined = (thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            (joined, worked)
        })
    }

    /// Work on a thread of its own. Dropping it waits, as a driver may not survive an exit while it starts.
    pub struct Background<T>(Option<std::thread::JoinHandle<T>>);

    impl<T: Send + 'static> Background<T> {
        pub fn start(work: impl AsyncFnOnce() -> T + Send + 'static) -> Self {
            Self(Some(std::thread::spawn(|| pollster::block_on(work()))))
        }

        pub async fn finish(mut self) -> T {
            let joined = self.0.take().expect("it finishes once").join();
            joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        }
    }

    impl<T> Drop for Background<T> {
        fn drop(&mut self) {
            drop(self.0.take().map(std::thread::JoinHandle::join));
        }
    }

    /// Does `task` for each index below `count` on all cores, each of which waits for the device by itself.
    /// `progress` gets the fraction that is done.
    pub async fn in_parallel<T: Send>(
        count: usize,
        progress: &mut dyn FnMut(f64),
        task: impl AsyncFn(usize) -> crate::Result<T> + Sync,
    ) -> crate::Result<Vec<T>> {
        // Enough between two reports that few threads wait for the last.
        let round = 12 * crate::parallel::current_num_threads();
        let mut done = Vec::with_capacity(count);
        while done.len() < count {
            let indices = (done.len()..count.min(done.len() + round)).into_par_iter();
            let outcomes: Vec<_> = indices.map(|at| pollster::block_on(task(at))).collect();
            for outcome in outcomes {
                done.push(outcome?);
            }
            progress(done.len() as f64 / count as f64);
        }
        Ok(done)
    }

    pub fn copy(view: &wgpu::BufferView, bytes: &mut [u8]) {
        bytes.copy_from_slice(view);
    }

    /// A source of copies. One that the host may read lies in its memory; one that it may write often does not.
    pub fn host_buffer(gpu: &Gpu, bytes: &[u8]) -> wgpu::Buffer {
        let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(HOST_BUFFER),
            size: bytes.len() as u64,
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        gpu.queue.write_buffer(&buffer, 0, bytes);
        buffer
    }

    /// The driver has each command as soon as it is given.
    pub async fn hand_over() {}

    /// Sleeps on a thread of its own until `submission` is done, and gives its callback's `answer`.
    pub async fn drive<T>(
        gpu: &Gpu,
        submission: &Submission,
        answer: oneshot::Receiver<T>,
    ) -> Result<Option<T>, String> {
        let (sender, receiver) = oneshot::channel();
        let (device, submission_index) = (gpu.device.clone(), submission.clone());
        let wait = move || {
            drop(sender.send(device.poll(wgpu::PollType::Wait {
                submission_index,
                timeout: Some(LONGEST_WAIT),
            })))
        };
        std::thread::Builder::new()
            .spawn(wait)
            .map_err(|error| error.to_string())?;
        receiver
            .await
            .map_err(|_| "it was lost".to_owned())?
            .map_err(|error| error.to_string())?;
        Ok(answer.await.ok())
    }
}

#[cfg(target_arch = "wasm32")]
mod platform {
    use futures_timer::Delay;
    use futures_util::future::{Either, select};
    use wasm_bindgen::prelude::wasm_bindgen;
    use wgpu::util::{BufferInitDescriptor, DeviceExt};

    use super::{Gpu, HOST_BUFFER, Submission, oneshot};

    #[wasm_bindgen]
    extern "C" {
        #[wasm_bindgen(thread_local_v2, js_namespace = navigator, js_name = userAgent)]
        static USER_AGENT: String;
    }

    const NUDGE_PERIOD: std::time::Duration = std::time::Duration::from_millis(5);

    pub const FEATURES: wgpu::Features = wgpu::Features::empty();

    /// A worker has one thread.
    pub async fn overlap<T, U>(
        background: impl AsyncFnOnce() -> T,
        work: impl FnOnce() -> U,
    ) -> (T, U) {
        let worked = work();
        (background().await, worked)
    }

    /// Work that is done when its outcome is needed.
    pub struct Background<T>(std::pin::Pin<Box<dyn Future<Output = T>>>);

    impl<T> Background<T> {
        pub fn start(work: impl AsyncFnOnce() -> T + 'static) -> Self {
            Self(Box::pin(async move { work().await }))
        }

        pub async fn finish(self) -> T {
            self.0.await
        }
    }

    /// One after the other, as a worker has one thread.
    pub async fn in_parallel<T>(
        count: usize,
        progress: &mut dyn FnMut(f64),
        task: impl AsyncFn(usize) -> crate::Result<T>,
    ) -> crate::Result<Vec<T>> {
        let mut done = Vec::with_capacity(count);
        for index in 0..count {
            done.push(task(index).await?);
            progress(done.len() as f64 / count as f64);
        }
        Ok(done)
    }

    /// Read as a slice, the view would first be copied by wgpu.
    pub fn copy(view: &wgpu::BufferView, bytes: &mut [u8]) {
        view.as_uint8array().copy_to(bytes);
    }

    /// A source of copies. Browsers keep what the host may write in its memory.
    pub fn host_buffer(gpu: &Gpu, bytes: &[u8]) -> wgpu::Buffer {
        gpu.device.create_buffer_init(&BufferInitDescriptor {
            label: Some(HOST_BUFFER),
            contents: bytes,
            usage: wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC,
        })
    }

    /// A browser sends commands to its GPU process only when the script pauses. Until then, each write
    /// takes fresh shared memory, which costs ten times the copy.
    pub async fn hand_over() {
        super::pause().await;
    }

    /// Firefox looks for finished work only every 100 ms, and at each submission; so it gets empty ones.
    /// Chromium would spend a fifth of a core on them.
    pub async fn drive<T>(
        gpu: &Gpu,
        _: &Submission,
        mut answer: oneshot::Receiver<T>,
    ) -> Result<Option<T>, String> {
        if !USER_AGENT.with(|agent| agent.contains("Firefox")) {
            return Ok(answer.await.ok());
        }
        loop {
            if let Either::Left((answer, _)) = select(&mut answer, Delay::new(NUDGE_PERIOD)).await {
                return Ok(answer.ok());
            }
            gpu.queue.submit([]);
        }
    }
}
