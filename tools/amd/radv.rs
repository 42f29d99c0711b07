//! Mesa's compiler for AMD cards, which needs no card.
#![expect(unsafe_code)]

use std::collections::HashMap;
use std::ffi::CString;

use ash::{Device, Entry, ext, khr, vk};
use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::ModuleInfo;
use naga::{AddressSpace, Module};

/// A device on which nothing runs. It and its objects live until the program ends.
pub struct Compiler {
    device: Device,
    statistics: khr::pipeline_executable_properties::Device,
}

impl Compiler {
    /// Call this before any thread starts, because it sets a variable of the environment.
    pub fn new(vulkan: &Entry, family: &str) -> Result<Self, vk::Result> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let extensions = [
            khr::pipeline_executable_properties::NAME,
            ext::robustness2::NAME,
        ];
        let extensions = extensions.map(|name| name.as_ptr());
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        // wgpu leaves the buffers' bounds to the driver.
        let features = vk::PhysicalDeviceFeatures::default().robust_buffer_access(true);
        let mut robust =
            vk::PhysicalDeviceRobustness2FeaturesEXT::default().robust_buffer_access2(true);
        let mut executables = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default()
            .pipeline_executable_info(true);
        let device = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&features)
            .push_next(&mut robust)
            .push_next(&mut executables);
        // SAFETY: there is one thread, and every description outlives its call.
        unsafe {
            std::env::set_var("RADV_FORCE_FAMILY", family);
            let instance = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = vulkan.create_instance(&instance, None)?;
            let card = instance.enumerate_physical_devices()?[0];
            let device = instance.create_device(card, &device, None)?;
            let statistics = khr::pipeline_executable_properties::Device::new(&instance, &device);
            Ok(Self { device, statistics })
        }
    }

    /// What the compiler reports about a module's only entry point, by name.
    pub fn compile(
        &self,
        module: &Module,
        info: &ModuleInfo,
    ) -> Result<HashMap<String, u64>, Box<dyn std::error::Error>> {
        let words = spv::write_vec(module, info, &wgpu_options(), None)?;
        let name = CString::new(&*module.entry_points[0].name)?;
        let bindings: Vec<_> = (module.global_variables.iter())
            .filter_map(|(_, buffer)| {
                let kind = match buffer.space {
                    AddressSpace::Uniform => vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
                    _ => vk::DescriptorType::STORAGE_BUFFER,
                };
                let binding = vk::DescriptorSetLayoutBinding::default()
                    .binding(buffer.binding.as_ref()?.binding)
                    .descriptor_type(kind)
                    .descriptor_count(1)
                    .stage_flags(vk::ShaderStageFlags::COMPUTE);
                Some(binding)
            })
            .collect();
        let device = &self.device;
        // SAFETY: naga has validated the module, and every description outlives its call.
        unsafe {
            let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let sets = [device.create_descriptor_set_layout(&set, None)?];
            let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            let code = vk::ShaderModuleCreateInfo::default().code(&words);
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(device.create_shader_module(&code, None)?)
                .name(&name);
            let pipeline = vk::ComputePipelineCreateInfo::default()
                .flags(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR)
                .stage(stage)
                .layout(device.create_pipeline_layout(&layout, None)?);
            let built = device.create_compute_pipelines(Default::default(), &[pipeline], None);
            let pipeline = built.map_err(|(_, error)| error)?[0];
            let executable = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
            let all = (self.statistics).get_pipeline_executable_statistics(&executable)?;
            let named = |each: &vk::PipelineExecutableStatisticKHR| {
                Ok((each.name_as_c_str()?.to_str()?.to_owned(), each.value.u64))
            };
            all.iter().map(named).collect()
        }
    }
}

/// The options that wgpu derives from the engine's, on such a card.
fn wgpu_options() -> spv::Options<'static> {
    spv::Options {
        lang_version: (1, 6),
        flags: spv::WriterFlags::empty(),
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            buffer: BoundsCheckPolicy::Unchecked,
            ..Default::default()
        },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        emit_int_div_checks: true,
        ..Default::default()
    }
}
