//! Prints the registers that each kernel takes on AMD cards. `tools/amd-registers` runs it.

#[expect(dead_code)]
#[path = "../../tests/translations/kernels.rs"]
mod kernels;
mod radv;

use std::error::Error;
use std::process::ExitCode;

use naga::back::pipeline_constants::process_overrides;
use naga::compact::{KeepUnused, compact};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Module, ShaderStage};

use radv::Compiler;

const FAMILIES: [&str; 3] = ["vega20", "navi21", "gfx1100"];
/// With more, a SIMD of Vega 20 holds only one wave.
const MOST_REGISTERS: u64 = 128;
/// The constants that tuning chooses. The search sets the others.
const TUNED: [&str; 1] = ["STACK"];

type Constants<'a> = Vec<(&'a str, f64)>;
type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    match print_table() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn print_table() -> Outcome<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (mut text, mut entries, mut given) = (String::new(), Vec::new(), Vec::new());
    for argument in &arguments {
        let named = |error: &dyn Error| format!("{argument}: {error}");
        if argument.ends_with(".wgsl") {
            text += &std::fs::read_to_string(argument).map_err(|error| named(&error))?;
        } else if let Some((name, value)) = argument.split_once('=') {
            given.push((name, value.parse::<f64>().map_err(|error| named(&error))?));
        } else {
            entries.push(argument);
        }
    }
    let sources = match text.is_empty() {
        true => kernels::sources(),
        false => vec![text],
    };

    #[expect(unsafe_code)]
    // SAFETY: this is the system's Vulkan loader.
    let vulkan = unsafe { ash::Entry::load()? };
    let compilers = (FAMILIES.iter().map(|family| Compiler::new(&vulkan, family)))
        .collect::<Result<Vec<_>, _>>()?;
    println!("Vector registers, spills, waves per SIMD and instructions");
    println!("{}", FAMILIES.map(|name| format!("{name:>18} |")).concat());

    let mut fits = std::collections::BTreeMap::<_, bool>::new();
    for source in &sources {
        let whole = naga::front::wgsl::parse_str(source).map_err(|e| e.emit_to_string(source))?;
        let is_wanted = |name| entries.is_empty() || entries.contains(&name);
        for entry in (whole.entry_points.iter()).filter(|entry| is_wanted(&entry.name)) {
            let mut module = whole.clone();
            module.entry_points = vec![entry.clone()];
            compact(&mut module, KeepUnused::No);
            for constants in combinations(&module, &given) {
                let (row, is_small) = measure(&compilers, &module, source, &constants)?;
                let label = |with_tuned: bool| {
                    let shown =
                        (constants.iter()).filter(|it| with_tuned || !TUNED.contains(&it.0));
                    let words = shown.map(|(name, value)| format!(" {name}={value}"));
                    entry.name.clone() + &words.collect::<String>()
                };
                println!("{row} {}", label(true));
                *fits.entry(label(false)).or_default() |= is_small;
            }
        }
    }
    if fits.is_empty() {
        return Err("no entry point has such a name".into());
    }
    fits.retain(|_, fits| !*fits);
    let large = Vec::from_iter(fits.into_keys()).join("\n");
    match large.is_empty() {
        true => Ok(()),
        false => Err(format!("no variant fits {MOST_REGISTERS} registers:\n{large}").into()),
    }
}

/// Every combination of the constants' extreme values, or of those that are `given`.
fn combinations<'a>(module: &'a Module, given: &Constants<'a>) -> Vec<Constants<'a>> {
    let mut sets = vec![Constants::new()];
    for (_, constant) in module.overrides.iter() {
        let name = constant.name.as_deref().unwrap_or_default();
        let own = given.iter().filter(|constant| constant.0 == name);
        let mut choices: Vec<_> = own.map(|&constant| vec![constant]).collect();
        if choices.is_empty() && constant.init.is_some() {
            continue;
        } else if choices.is_empty() {
            choices = kernels::choices(name, false);
        }
        let extended = |set: &Constants<'a>| -> Vec<_> {
            (choices.iter().map(|more| [&set[..], more].concat())).collect()
        };
        sets = sets.iter().flat_map(extended).collect();
    }
    sets
}

/// A row's figures, and whether the kernel is small enough on every card.
fn measure(
    compilers: &[Compiler],
    module: &Module,
    source: &str,
    constants: &Constants,
) -> Outcome<(String, bool)> {
    let validated = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module);
    let info = validated.map_err(|error| error.emit_to_string(source))?;
    let values = (constants.iter().map(|&(name, value)| (name.into(), value))).collect();
    let stage = Some((ShaderStage::Compute, module.entry_points[0].name.as_str()));
    let (module, info) = process_overrides(module, &info, stage, &values)?;
    let (mut row, mut is_small) = (String::new(), true);
    for compiler in compilers {
        let all = compiler.compile(&module, &info)?;
        let [registers, spills, waves, instructions] = [
            "VGPRs",
            "Spilled VGPRs",
            "Subgroups per SIMD",
            "Instructions",
        ]
        .map(|name| all[name]);
        row += &format!("{registers:4} {spills:3} {waves:3} {instructions:5} |");
        is_small &= registers <= MOST_REGISTERS && spills == 0;
    }
    Ok((row, is_small))
}
