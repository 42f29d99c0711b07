//! Kernels, their buffers, and the recording of dispatches into short submissions.

use std::cell::RefCell;

use bytemuck::Pod;
use wgpu::{Buffer, BufferUsages};

use super::device::{Gpu, Submission, hand_over};
use super::profile::Profiler;
use crate::engine::profile::{Meter, Step, Work};

/// Bytes between the parameters of consecutive dispatches: WebGPU's default alignment.
const PARAMETER_SLOT: usize = 256;
pub const MOST_DISPATCHES: usize = 1024;

/// A storage buffer and how a kernel uses it.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    Read(&'a Buffer),
    Write(&'a Buffer),
}

/// An entry point with its buffers bound: parameters at binding 0, then the storage buffers in order.
#[derive(Clone)]
pub struct Kernel {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    bindings: wgpu::BindGroup,
}

/// A buffer that is freed when this is dropped. A browser would wait for its garbage collector.
pub struct Owned(pub Buffer);

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.destroy();
    }
}

/// Dispatches that wait for their submission.
pub struct Commands<'a> {
    pub gpu: &'a Gpu,
    parameters: Owned,
    storage: RefCell<Vec<Owned>>,
    staged: Vec<u8>,
    /// Whether each dispatch is a submission of its own, as a slow GPU needs.
    pub one_by_one: bool,
    dispatches: Vec<(Kernel, [u32; 3])>,
    pub profiler: Profiler<'a>,
}

impl<'a> Commands<'a> {
    pub fn new(gpu: &'a Gpu, meter: Meter<'a>) -> Self {
        let parameters = buffer(gpu, MOST_DISPATCHES * PARAMETER_SLOT, BufferUsages::UNIFORM);
        Self {
            gpu,
            parameters: Owned(parameters),
            storage: RefCell::default(),
            staged: Vec::new(),
            one_by_one: false,
            dispatches: Vec::new(),
            profiler: Profiler::new(gpu, meter),
        }
    }

    /// A zeroed storage buffer for `count` values, which lasts as long as these commands.
    pub fn storage<T>(&self, count: usize) -> Buffer {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let storage = buffer(self.gpu, count.max(1) * size_of::<T>(), usage);
        self.storage.borrow_mut().push(Owned(storage.clone()));
        self.profiler.held(storage)
    }

    /// A buffer through which `count` values come back.
    pub fn readback<T>(&self, count: usize) -> Owned {
        Owned(buffer(
            self.gpu,
            count * size_of::<T>(),
            BufferUsages::MAP_READ,
        ))
    }

    /// Replaces values from index `first` on. Dispatches recorded earlier still see the old ones.
    pub fn write<T: Pod>(&mut self, buffer: &Buffer, first: usize, values: &[T]) {
        self.flush();
        self.gpu.queue.write_buffer(
            buffer,
            (first * size_of::<T>()) as u64,
            bytemuck::cast_slice(values),
        );
    }

    /// A [`write`](Self::write) of much data, which the device takes in while the host makes the next.
    pub async fn upload<T: Pod>(&mut self, buffer: &Buffer, first: usize, values: &[T]) {
        self.write(buffer, first, values);
        hand_over().await;
    }

    pub fn kernel(
        &self,
        source: &str,
        name: &'static str,
        constants: &[(&str, f64)],
        buffers: &[Access],
    ) -> Kernel {
        #[cfg(test)]
        let source = &self.gpu.patched(source);
        let key = format!("{name} {constants:?} {source}");
        let mut pipelines = self.gpu.pipelines.lock().expect("no holder panics");
        let (pipeline, layout) = (pipelines.entry(key))
            .or_insert_with(|| self.pipeline(source, name, constants, buffers))
            .clone();
        Kernel {
            pipeline,
            bindings: self.bind(&layout, buffers),
            layout,
        }
    }

    fn pipeline(
        &self,
        source: &str,
        name: &'static str,
        constants: &[(&str, f64)],
        buffers: &[Access],
    ) -> (wgpu::ComputePipeline, wgpu::BindGroupLayout) {
        let device = &self.gpu.device;
        let kinds = buffers
            .iter()
            .map(|access| wgpu::BufferBindingType::Storage {
                read_only: matches!(access, Access::Read(_)),
            });
        let entries: Vec<_> = (0..)
            .zip([wgpu::BufferBindingType::Uniform].into_iter().chain(kinds))
            .map(|(binding, ty)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty,
                    has_dynamic_offset: binding == 0,
                    min_binding_size: None,
                },
                count: None,
            })
            .collect();
        let label = Some(name);
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label,
            entries: &entries,
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(
                &device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    label,
                    bind_group_layouts: &[Some(&layout)],
                    immediate_size: 0,
                }),
            ),
            module: &compile(device, name, source),
            entry_point: label,
            // Every kernel writes its workgroup memory before it reads it.
            compilation_options: wgpu::PipelineCompilationOptions {
                constants,
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        });
        (pipeline, layout)
    }

    /// The same kernel on other buffers.
    pub fn rebound(&self, kernel: &Kernel, buffers: &[Access]) -> Kernel {
        Kernel {
            bindings: self.bind(&kernel.layout, buffers),
            ..kernel.clone()
        }
    }

    fn bind(&self, layout: &wgpu::BindGroupLayout, buffers: &[Access]) -> wgpu::BindGroup {
        let size = wgpu::BufferSize::new(PARAMETER_SLOT as u64);
        let parameters = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &self.parameters.0,
            offset: 0,
            size,
        });
        let storage = buffers
            .iter()
            .map(|(Access::Read(buffer) | Access::Write(buffer))| buffer.as_entire_binding());
        let entries: Vec<_> = (0..)
            .zip([parameters].into_iter().chain(storage))
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        self.gpu
            .device
            .create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &entries,
            })
    }

    /// Books the dispatches that follow under `step`. `work` is called only for a profile.
    pub fn begin(&mut self, step: Step, work: impl FnOnce() -> Work) {
        self.profiler.step = step;
        self.profiler.meter().count(step, work);
    }

    pub fn dispatch(&mut self, kernel: &Kernel, parameters: &impl Pod, workgroups: [usize; 3]) {
        if self.one_by_one || self.dispatches.len() == MOST_DISPATCHES {
            self.flush();
        }
        self.profiler.note_dispatch();
        self.staged
            .resize(self.dispatches.len() * PARAMETER_SLOT, 0);
        self.staged
            .extend_from_slice(bytemuck::bytes_of(parameters));
        self.dispatches
            .push((kernel.clone(), workgroups.map(|count| count as u32)));
    }

    /// Submits what has been recorded, if anything.
    pub fn flush(&mut self) {
        if !self.dispatches.is_empty() {
            self.submit(|_| {});
        }
    }

    /// Submits what has been recorded, followed by whatever `finish` encodes.
    pub fn submit(&mut self, finish: impl FnOnce(&mut wgpu::CommandEncoder)) -> Submission {
        self.gpu
            .queue
            .write_buffer(&self.parameters.0, 0, &self.staged);
        let mut encoder = self
            .gpu
            .device
            .create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        let per_pass = self.profiler.dispatches_per_pass();
        for (pass_index, dispatches) in self.dispatches.chunks(per_pass).enumerate() {
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: None,
                timestamp_writes: self.profiler.timestamp_writes(pass_index),
            });
            for (index, (kernel, [x, y, z])) in (pass_index * per_pass..).zip(dispatches) {
                pass.set_pipeline(&kernel.pipeline);
                pass.set_bind_group(0, &kernel.bindings, &[(index * PARAMETER_SLOT) as u32]);
                pass.dispatch_workgroups(*x, *y, *z);
            }
        }
        self.profiler.resolve(&mut encoder);
        self.dispatches.clear();
        self.staged.clear();
        finish(&mut encoder);
        self.gpu.queue.submit([encoder.finish()])
    }
}

pub fn buffer(gpu: &Gpu, bytes: usize, usage: BufferUsages) -> Buffer {
    let usage = usage | BufferUsages::COPY_DST;
    let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: bytes as u64,
        usage,
        mapped_at_creation: false,
    });
    #[cfg(test)]
    gpu.ration(&buffer);
    buffer
}

/// Keeps the bounds checks, but not the counter that wgpu adds to every loop: that one stops unrolling.
#[expect(unsafe_code)]
fn compile(device: &wgpu::Device, name: &str, source: &str) -> wgpu::ShaderModule {
    let descriptor = wgpu::ShaderModuleDescriptor {
        label: Some(name),
        source: wgpu::ShaderSource::Wgsl(source.into()),
    };
    let checks = wgpu::ShaderRuntimeChecks {
        force_loop_bounding: false,

        ..wgpu::ShaderRuntimeChecks::checked()
    };
    // SAFETY: the sources are this crate's own, and each of their loops counts to a bound fixed before it starts.
    unsafe { device.create_shader_module_trusted(descriptor, checks) }
}
