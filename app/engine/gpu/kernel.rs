//! A shader's entry point, compiled and bound to its buffers.

use std::sync::{Arc, OnceLock};

use wgpu::Buffer;

use super::device::Gpu;
use crate::parallel::*;

/// Bytes between the parameters of consecutive dispatches: WebGPU's default alignment.
pub const PARAMETER_SLOT: usize = 256;
/// WebGPU's default limit on the workgroups of a dispatch, in each dimension.
pub const MOST_WORKGROUPS: usize = 65_535;

/// The storage buffers that a kernel only reads, and those that it writes.
pub type Buffers<'a> = [&'a [&'a Buffer]; 2];

/// An entry point with its buffers bound: parameters at binding 0, then the storage buffers in order.
#[derive(Clone)]
pub struct Kernel {
    pipeline: Arc<Pipeline>,
    bindings: wgpu::BindGroup,
}

impl Kernel {
    pub fn new(
        gpu: &Gpu,
        source: &str,
        name: &'static str,
        constants: &[(&'static str, f64)],
        parameters: &Buffer,
        buffers: Buffers,
    ) -> Self {
        #[cfg(test)]
        let source = &gpu.patched(source);
        let key = format!("{name} {constants:?} {source}");
        let mut pipelines = gpu.pipelines.lock().expect("no holder panics");
        let pipeline = (pipelines.entry(key))
            .or_insert_with(|| Pipeline::new(gpu, source, name, constants, buffers).into())
            .clone();
        Self {
            bindings: bind(gpu, parameters, &pipeline.layout, buffers),
            pipeline,
        }
    }

    /// Encodes a dispatch whose parameters are in `slot`.
    pub fn encode(&self, pass: &mut wgpu::ComputePass, slot: usize, [x, y, z]: [u32; 3]) {
        pass.set_pipeline(self.pipeline.compiled());
        pass.set_bind_group(0, &self.bindings, &[(slot * PARAMETER_SLOT) as u32]);
        pass.dispatch_workgroups(x, y, z);
    }
}

/// Compiled when first needed, so that an engine's kernels can be compiled side by side.
pub struct Pipeline {
    device: wgpu::Device,
    source: String,
    name: &'static str,
    constants: Vec<(&'static str, f64)>,
    layout: wgpu::BindGroupLayout,
    compiled: OnceLock<wgpu::ComputePipeline>,
}

impl Pipeline {
    fn new(
        gpu: &Gpu,
        source: &str,
        name: &'static str,
        constants: &[(&'static str, f64)],
        buffers: Buffers,
    ) -> Self {
        let read_only = buffers[0]
            .iter()
            .map(|_| true)
            .chain(buffers[1].iter().map(|_| false));
        let kinds = read_only.map(|read_only| wgpu::BufferBindingType::Storage { read_only });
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
        let descriptor = wgpu::BindGroupLayoutDescriptor {
            label: Some(name),
            entries: &entries,
        };
        Self {
            device: gpu.device.clone(),
            source: source.to_owned(),
            name,
            constants: constants.to_vec(),
            layout: gpu.device.create_bind_group_layout(&descriptor),
            compiled: OnceLock::new(),
        }
    }

    fn compiled(&self) -> &wgpu::ComputePipeline {
        self.compiled.get_or_init(|| {
            let (device, label) = (&self.device, Some(self.name));
            let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&self.layout)],
                immediate_size: 0,
            });
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&layout),
                module: &compile(device, self.name, &self.source),
                entry_point: label,
                // Every kernel writes its workgroup memory before it reads it.
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &self.constants,
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            })
        })
    }
}

/// Compiles the kernels that have been made since the last call.
pub fn compile_new(gpu: &Gpu) {
    let pipelines = gpu.pipelines.lock().expect("no holder panics");
    let is_new = |own: &&Arc<Pipeline>| own.compiled.get().is_none();
    let new = Vec::from_iter(pipelines.values().filter(is_new).cloned());
    drop(pipelines);
    new.par_iter().for_each(|own| _ = own.compiled());
}

fn bind(
    gpu: &Gpu,
    parameters: &Buffer,
    layout: &wgpu::BindGroupLayout,
    buffers: Buffers,
) -> wgpu::BindGroup {
    let size = wgpu::BufferSize::new(PARAMETER_SLOT as u64);
    let parameters = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
        buffer: parameters,
        offset: 0,
        size,
    });
    let storage = (buffers.into_iter().flatten()).map(|buffer| buffer.as_entire_binding());
    let entries: Vec<_> = (0..)
        .zip([parameters].into_iter().chain(storage))
        .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
        .collect();
    gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout,
        entries: &entries,
    })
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
