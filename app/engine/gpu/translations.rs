//! Checks that every kernel translates into the languages of Vulkan, Metal and DX12.

use std::fs;
use std::path::Path;

use naga::back::{PipelineConstants, hlsl, msl, pipeline_constants, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, ShaderStage};

use super::shaders::*;

const SOURCES: [&str; 11] = [
    RESAMPLE,
    FFT,
    CUT,
    SUBBAND,
    WANTED,
    DEMOD,
    PACK,
    SCREEN,
    SCREEN_IN_SUBGROUPS,
    SCORE,
    PEAKS,
];

fn to_spirv(module: &Module, info: &ModuleInfo) -> Result<(), String> {
    let options = spv::Options {
        lang_version: (1, 3),
        ..Default::default()
    };
    let words = spv::write_vec(module, info, &options, None);
    words.map(drop).map_err(|error| error.to_string())
}

fn to_msl(module: &Module, info: &ModuleInfo) -> Result<(), String> {
    let options = msl::Options {
        lang_version: (2, 1),
        ..Default::default()
    };
    let written = msl::write_string(module, info, &options, &Default::default());
    let (_, translation) = written.map_err(|error| error.to_string())?;
    let mut entries = translation.entry_point_names.into_iter();
    entries.try_for_each(|name| name.map(drop).map_err(|error| error.to_string()))
}

fn to_hlsl(module: &Module, info: &ModuleInfo) -> Result<(), String> {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_0,
        ..Default::default()
    };
    let (mut text, pipeline) = (String::new(), hlsl::PipelineOptions::default());
    let written = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, info, None);
    let reflection = written.map_err(|error| error.to_string())?;
    let mut entries = reflection.entry_point_names.into_iter();
    entries.try_for_each(|name| name.map(drop).map_err(|error| error.to_string()))
}

#[test]
fn every_kernel_translates_to_spirv_msl_and_hlsl() {
    for source in SOURCES {
        let module = naga::front::wgsl::parse_str(source).unwrap();
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::SUBGROUP);
        let info = validator.validate(&module).unwrap();
        // Two is a valid count of detectors, terms and threads, and is true.
        let constants: PipelineConstants = (module.overrides.iter())
            .filter_map(|(_, constant)| Some((constant.name.clone()?, 2.0)))
            .collect();
        assert!(!module.entry_points.is_empty());
        for entry in &module.entry_points {
            let kernel = Some((ShaderStage::Compute, entry.name.as_str()));
            let (module, info) =
                pipeline_constants::process_overrides(&module, &info, kernel, &constants).unwrap();
            let translations = [to_spirv, to_msl, to_hlsl].map(|to| to(&module, &info));
            assert_eq!(translations, [Ok(()), Ok(()), Ok(())], "{}", entry.name);
        }
    }
}

#[test]
fn no_shader_file_is_left_out() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for folder in ["shaders", "shaders/shared"] {
        let entries = fs::read_dir(root.join(folder)).unwrap();
        let paths = entries.map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.is_file()) {
            let text = fs::read_to_string(&path).unwrap();
            let is_used = SOURCES.iter().any(|source| source.contains(&text));
            assert!(is_used, "{}", path.display());
        }
    }
}
