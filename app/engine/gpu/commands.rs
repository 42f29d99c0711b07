//! An engine's buffers, and the recording of dispatches into short submissions.

use std::cell::RefCell;

use bytemuck::Pod;
use wgpu::{Buffer, BufferUsages, CommandEncoder};

use super::device::{Gpu, Mapping, Submission, hand_over, host_buffer};
use super::kernel::{Buffers, Kernel, PARAMETER_SLOT};
use super::profile::Profiler;
use super::receipts::{Receipt, Receipts};
use crate::Result;
use crate::engine::profile::{Meter, Step, Work};

pub const MOST_DISPATCHES: usize = 1024;

/// A buffer that is freed when this is dropped. A browser would wait for its garbage collector.
pub struct Owned(pub Buffer);

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.destroy();
    }
}

/// Copies of whole buffers to an offset in another, then one compute pass.
#[derive(Default)]
struct Pass {
    copies: Vec<(Buffer, Buffer, u64)>,
    dispatches: Vec<(Kernel, [u32; 3])>,
}

/// Dispatches that wait for their submission.
pub struct Commands<'a> {
    pub gpu: &'a Gpu,
    /// A slot for the submission's serial number, then one for each dispatch.
    parameters: Owned,
    storage: RefCell<Vec<Owned>>,
    /// The dispatches' slots, each of them whole.
    staged: Vec<u8>,
    /// Whether each dispatch is a submission of its own, as a slow GPU needs.
    pub one_by_one: bool,
    passes: Vec<Pass>,
    receipts: Receipts,
    pub profiler: Profiler<'a>,
}

impl<'a> Commands<'a> {
    pub fn new(gpu: &'a Gpu, meter: Meter<'a>) -> Self {
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_SRC;
        let parameters = buffer(gpu, (1 + MOST_DISPATCHES) * PARAMETER_SLOT, usage);
        Self {
            gpu,
            receipts: Receipts::new(gpu, &parameters),
            parameters: Owned(parameters),
            storage: RefCell::default(),
            staged: Vec::new(),
            one_by_one: false,
            passes: Vec::new(),
            profiler: Profiler::new(gpu, meter),
        }
    }

    /// A zeroed storage buffer for `count` values, which lasts as long as these commands.
    pub fn storage<T>(&self, count: usize) -> Buffer {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let storage = buffer(self.gpu, count.max(1) * size_of::<T>(), usage);
        #[cfg(test)]
        self.gpu.ration(&storage);
        self.storage.borrow_mut().push(Owned(storage.clone()));
        self.profiler.held(storage)
    }

    /// The same, filled with `values`.
    pub fn constant<T: Pod>(&mut self, values: &[T]) -> Buffer {
        let storage = self.storage::<T>(values.len());
        self.write(&storage, 0, values);
        storage
    }

    /// A zeroed storage buffer for `count` values, which may outlast these commands.
    pub fn zeroed<T>(&self, count: usize) -> Owned {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        Owned(buffer(self.gpu, count * size_of::<T>(), usage))
    }

    /// The same, filled with `values`.
    pub fn table<T: Pod>(&mut self, values: &[T]) -> Owned {
        let table = self.zeroed::<T>(values.len());
        self.write(&table.0, 0, values);
        table
    }

    /// Submits what has been recorded, checks its receipt, and reads all of `source`.
    pub async fn download<T: Pod>(&mut self, source: &Owned) -> Result<Vec<T>> {
        let bytes = source.0.size() as usize;
        let (header, body) = (self.readback::<u32>(1), self.readback::<u8>(bytes));
        let (submission, receipt) = self.finish(&header.0, |encoder| {
            encoder.copy_buffer_to_buffer(&source.0, 0, &body.0, 0, bytes as u64);
        });
        let (header, body) = (Mapping::new(&header.0, 4), Mapping::new(&body.0, bytes));
        let (gpu, count) = (self.gpu, bytes / size_of::<T>());
        receipt.check(gpu, gpu.read_mapped(header, 1, &submission).await?[0])?;
        gpu.read_mapped(body, count, &submission).await
    }

    /// A buffer through which `count` values come back.
    pub fn readback<T>(&self, count: usize) -> Owned {
        let bytes = count * size_of::<T>();
        Owned(buffer(self.gpu, bytes, BufferUsages::MAP_READ))
    }

    /// `bytes` in the host's memory, from where the GPU can [`copy`](Self::copy) them.
    pub fn on_host(&self, bytes: &[u8]) -> Owned {
        Owned(self.profiler.held_on_host(host_buffer(self.gpu, bytes)))
    }

    /// Replaces values from index `first` on. Dispatches recorded earlier still see the old ones.
    pub fn write<T: Pod>(&mut self, buffer: &Buffer, first: usize, values: &[T]) {
        self.flush();
        self.write_now(buffer, first * size_of::<T>(), bytemuck::cast_slice(values));
    }

    fn write_now(&self, buffer: &Buffer, offset: usize, bytes: &[u8]) {
        #[cfg(test)]
        if self.gpu.loses(super::sabotage::Loss::Writes) {
            return;
        }
        self.gpu.queue.write_buffer(buffer, offset as u64, bytes);
    }

    /// The GPU keeps each pipeline, so asking for one again only binds it to other buffers.
    pub fn kernel(
        &self,
        source: &str,
        name: &'static str,
        constants: &[(&'static str, f64)],
        buffers: Buffers,
    ) -> Kernel {
        let parameters = &self.parameters.0;
        Kernel::new(self.gpu, source, name, constants, parameters, buffers)
    }

    /// Counts the dispatches that follow under `step`. `work` is called only for a profile.
    pub fn begin(&mut self, step: Step, work: impl FnOnce() -> Work) {
        self.profiler.step = step;
        self.profiler.meter().count(step, work);
    }

    /// Copies all of `source` to `offset` bytes into `target`.
    pub fn copy(&mut self, source: &Buffer, target: &Buffer, offset: usize) {
        let pass = self.last_pass(|pass| pass.dispatches.is_empty());
        (pass.copies).push((source.clone(), target.clone(), offset as u64));
    }

    pub fn dispatch(&mut self, kernel: &Kernel, parameters: &impl Pod, workgroups: [usize; 3]) {
        if self.one_by_one || self.staged.len() == MOST_DISPATCHES * PARAMETER_SLOT {
            self.flush();
        }
        self.profiler.note_dispatch();
        let end = self.staged.len() + PARAMETER_SLOT;
        self.staged
            .extend_from_slice(bytemuck::bytes_of(parameters));
        self.staged.resize(end, 0);
        let most = self.profiler.dispatches_per_pass();
        let pass = self.last_pass(|pass| pass.dispatches.len() < most);
        (pass.dispatches).push((kernel.clone(), workgroups.map(|count| count as u32)));
    }

    /// The last pass, or a new one if that has no room.
    fn last_pass(&mut self, has_room: impl Fn(&Pass) -> bool) -> &mut Pass {
        if !self.passes.last().is_some_and(has_room) {
            self.passes.push(Pass::default());
        }
        self.passes.last_mut().expect("one was just added")
    }

    /// Submits what has been recorded, if anything.
    pub fn flush(&mut self) {
        if !self.passes.is_empty() {
            let encoder = self.encode();
            self.submit(encoder);
        }
    }

    /// Submits all that has been written or recorded, and lets the device begin on it.
    pub async fn send(&mut self) {
        let encoder = self.encode();
        self.submit(encoder);
        hand_over().await;
    }

    /// Submits what has been recorded and what `finish` encodes. The receipt comes to the start of `readback`.
    pub fn finish(
        &mut self,
        readback: &Buffer,
        finish: impl FnOnce(&mut CommandEncoder),
    ) -> (Submission, Receipt) {
        let mut encoder = self.encode();
        finish(&mut encoder);
        let receipt = self.receipts.present(&mut encoder, readback);
        (self.submit(encoder), receipt)
    }

    /// Waits for the proof that all that was written or recorded is done. That frees the staging memory.
    pub async fn settle(&mut self) -> Result<()> {
        let readback = self.readback::<u32>(1);
        let (submission, receipt) = self.finish(&readback.0, |_| {});
        let found = self.gpu.read(&readback.0, 1, &submission).await?;
        receipt.check(self.gpu, found[0])
    }

    fn encode(&mut self) -> CommandEncoder {
        let mut slots = self.receipts.next_serial().to_le_bytes().to_vec();
        slots.resize(PARAMETER_SLOT, 0);
        slots.append(&mut self.staged);
        self.write_now(&self.parameters.0, 0, &slots);
        let mut encoder = (self.gpu.device).create_command_encoder(&Default::default());
        // Writes alone need their receipt too.
        self.last_pass(|_| true);
        let mut encoded = 0;
        for Pass { copies, dispatches } in std::mem::take(&mut self.passes) {
            self.encode_copies(&mut encoder, &copies);
            let is_timed = !dispatches.is_empty();
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: None,
                timestamp_writes: self.profiler.timestamp_writes(encoded).filter(|_| is_timed),
            });
            for (kernel, workgroups) in dispatches {
                encoded += 1;
                kernel.encode(&mut pass, encoded, workgroups);
            }
            self.receipts.end_pass(&mut pass);
        }
        self.profiler.resolve(&mut encoder);
        encoder
    }

    fn encode_copies(&mut self, encoder: &mut CommandEncoder, copies: &[(Buffer, Buffer, u64)]) {
        #[cfg(test)]
        let encoder = match self.gpu.loses(super::sabotage::Loss::Copies) {
            true => &mut self.gpu.device.create_command_encoder(&Default::default()),
            false => encoder,
        };
        for (source, target, offset) in copies {
            encoder.copy_buffer_to_buffer(source, 0, target, *offset, source.size());
        }
        if !copies.is_empty() {
            self.receipts.end_copies(encoder, &self.parameters.0);
        }
    }

    fn submit(&self, encoder: CommandEncoder) -> Submission {
        let commands = Some(encoder.finish());
        #[cfg(test)]
        let commands = self.gpu.surviving(commands);
        self.gpu.queue.submit(commands)
    }
}

pub fn buffer(gpu: &Gpu, bytes: usize, usage: BufferUsages) -> Buffer {
    gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: bytes as u64,
        usage: usage | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}
