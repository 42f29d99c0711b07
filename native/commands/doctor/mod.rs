//! `chirpless doctor`.

mod diagnosis;
mod machine;
mod packages;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use chirpless::internal::demo::{Scene, SceneSpec};
use chirpless::{AdapterReport, Data, DeviceChoice, DeviceKind};

use self::diagnosis::{Cause, Finding, diagnose};
use self::machine::Machine;
use crate::VERSION;
use crate::gpu::{adapters, hardware};
use crate::terminal::print_json;

const DETAILS: &str = "\
Run it as the user who runs the searches. It changes nothing. The exit status is 0 if a real GPU passes its test, and \
1 if none does.";

/// Test each GPU, or find out why there is none and how to fix that
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let machine = Machine::examine(adapters());
        let (mut findings, mut working) = (diagnose(&machine), Vec::new());
        for &AdapterReport { number, .. } in hardware(adapters()) {
            match self_test(number) {
                Ok(()) => working.push(number),
                Err(error) => findings.push(Cause::FailedTest.found(
                    format!("GPU {number} fails its test: {error}"),
                    "update its driver, undo any overclocking, and close programs that fill its memory",
                )),
            }
        }
        if self.json {
            print_json(&serde_json::json!({
                "version": env!("CARGO_PKG_VERSION"),
                "system": machine.name,
                "devices": adapters(),
                "working": working,
                "findings": findings,
            }))?;
        } else {
            print(&machine, &working, &findings);
        }
        Ok(ExitCode::from(u8::from(working.is_empty())))
    }
}

fn self_test(gpu: usize) -> Result<()> {
    let scene = Scene::new(&SceneSpec::default())?;
    let mut data = Data::in_files(scene.files.clone(), &scene.spec.data.sfts)?;
    data.resources.device = DeviceChoice::Numbers(vec![gpu]);
    let search = data.search(&scene.spec);
    let outcome = pollster::block_on(search)?;
    ensure!(scene.found(&outcome), "it misses a known signal");
    Ok(())
}

fn print(machine: &Machine, working: &[usize], findings: &[Finding]) {
    outln!("{VERSION} on {}", machine.name);
    for gpu in adapters() {
        let (number, name, backend, driver) = (gpu.number, &gpu.name, &gpu.backend, &gpu.driver);
        let verdict = match gpu.kind {
            DeviceKind::Gpu if working.contains(&number) => "passes its test",
            DeviceKind::Gpu => "fails its test",
            _ => "is software",
        };
        outln!("GPU {number}, {name} ({backend}, {driver}), {verdict}.");
    }
    for Finding { problem, fix, .. } in findings {
        outln!("\nProblem: {problem}\nFix:     {fix}");
    }
    match working {
        [] => outln!("\nNo GPU is usable. Searches still run on the CPU."),
        [best, ..] => outln!("\nGPU {best} is ready. Try 'chirpless demo'."),
    }
}
