//! The engine's kernels, with the constants that it can give them.

use std::fs;
use std::path::{Path, PathBuf};

use chirpless::internal::SCREEN_STACKS;
use naga::back::pipeline_constants::process_overrides;
use naga::compact::{KeepUnused, compact};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, ShaderStage};

type Constants = Vec<(&'static str, f64)>;

pub struct Kernel {
    /// Its name and constants.
    pub label: String,
    pub module: Module,
    pub info: ModuleInfo,
}

pub fn shader_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders")
}

/// The WGSL modules, joined as the engine joins them.
pub fn sources() -> Vec<String> {
    let read = |name| fs::read_to_string(shader_folder().join(format!("{name}.wgsl"))).unwrap();
    let calls = include_str!("../../app/engine/gpu/shaders.rs").split("wgsl!(");
    let lists = calls.skip(1).map(|call| call.split(')').next().unwrap());
    lists
        .map(|list| list.split('"').skip(1).step_by(2).map(read).collect())
        .collect()
}

/// Each entry point with the extreme values of its constants, or, with
/// `CHIRPLESS_EVERY_KERNEL` set, with every combination of all their values.
pub fn kernels() -> Vec<Kernel> {
    let mut kernels = Vec::new();
    for source in sources() {
        let whole = naga::front::wgsl::parse_str(&source).unwrap();
        assert!(!whole.entry_points.is_empty());
        for entry in &whole.entry_points {
            let mut module = whole.clone();
            module.entry_points = vec![entry.clone()];
            compact(&mut module, KeepUnused::No);
            let mut validator = Validator::new(ValidationFlags::all(), Capabilities::empty());
            let info = validator.validate(&module).unwrap();
            for constants in constants_for(&module) {
                let values = (constants.iter())
                    .map(|&(name, value)| (name.to_owned(), value))
                    .collect();
                let stage = Some((ShaderStage::Compute, entry.name.as_str()));
                let (module, info) = process_overrides(&module, &info, stage, &values).unwrap();
                kernels.push(Kernel {
                    label: format!("{} {constants:?}", entry.name),
                    module: module.into_owned(),
                    info: info.into_owned(),
                });
            }
        }
    }
    kernels
}

fn constants_for(module: &Module) -> Vec<Constants> {
    let is_exhaustive = std::env::var_os("CHIRPLESS_EVERY_KERNEL").is_some();
    let names = (module.overrides.iter()).filter_map(|(_, constant)| constant.name.as_deref());
    let choices: Vec<_> = names.map(|name| choices(name, is_exhaustive)).collect();
    if !is_exhaustive {
        let count = choices.iter().map(Vec::len).max().unwrap_or(1);
        let nth = |n: usize| (choices.iter()).flat_map(move |all| all[n % all.len()].clone());
        return (0..count).map(|n| nth(n).collect()).collect();
    }
    choices.iter().fold(vec![Vec::new()], |sets, choice| {
        let extended = |set: &Constants| -> Vec<Constants> {
            (choice.iter().map(|more| [&set[..], more].concat())).collect()
        };
        sets.iter().flat_map(extended).collect()
    })
}

/// The values of a constant, and of those that are chosen together with it.
pub fn choices(name: &str, is_exhaustive: bool) -> Vec<Constants> {
    let each = |name, values: &[f64]| values.iter().map(|&value| vec![(name, value)]).collect();
    match name {
        "COUNT_THRESHOLD" => each("COUNT_THRESHOLD", &[-1.0, 5.2]),
        "DECIMATED" => each("DECIMATED", &[0.0, 1.0]),
        "ORBITS" => each("ORBITS", &[0.0, 1.0]),
        "DETECTORS" if is_exhaustive => each("DETECTORS", &[0.0, 1.0, 2.0, 3.0, 4.0]),
        "DETECTORS" => each("DETECTORS", &[0.0, 4.0]),
        "TERMS" if is_exhaustive => each("TERMS", &(1..=64).map(f64::from).collect::<Vec<_>>()),
        "TERMS" => each("TERMS", &[1.0, 8.0, 64.0]),
        "THREADS" => each("THREADS", &[64.0, 256.0]),
        "BITS" => each("BITS", &[8.0, 16.0]),
        "SHIFT_BITS" => each("SHIFT_BITS", &[8.0, 16.0, 32.0]),
        "STACK" => each("STACK", &SCREEN_STACKS.map(|stack| stack as f64)),
        "SLOTS" | "LANES" | "HIGHEST_LEVEL" | "PASSED" | "EVEN_LANES" | "ONES" | "ROUNDING" => {
            vec![Vec::new()]
        }
        _ => panic!("list here the values that the engine gives to {name}"),
    }
}
