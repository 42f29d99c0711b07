//! Tests that need the engines' insides. In these, a batch has room for few records, so overflows are common.

mod exactness;
mod reference;

use std::cell::Cell;

use pollster::block_on;

use super::toplists::{Lists, Template};
use super::{Event, Run, Session, sweep};
use crate::engine::Device;
use crate::engine::scoring::Record;
use crate::engine::stage::Stage;
use crate::formats::MemoryFiles;
use crate::plan::options::words;
use crate::plan::{Config, DeviceChoice, Prepared, Resources, Simulation, prepare};
use crate::stats::Statistic;

const START: u32 = 1_370_000_000;

/// `count` handles on the best GPU, or none after saying that the test skips it.
fn gpus(count: usize) -> Vec<Device> {
    block_on(Device::open(&DeviceChoice::Numbers(vec![0; count]))).unwrap_or_else(|error| {
        assert!(
            std::env::var_os("CHIRPLESS_REQUIRE_GPU").is_none(),
            "{error}"
        );
        eprintln!("skipped the GPU engine: {error}");
        Vec::new()
    })
}

fn both_engines() -> Vec<Device> {
    [Device::Cpu].into_iter().chain(gpus(1)).collect()
}

/// Simulates `hours` of H1 and L1 around 60 Hz, with `sources` in each, and plans `flags` on them.
fn planned(hours: usize, seed: u64, sources: [&str; 2], flags: &str) -> Prepared {
    let mut files = MemoryFiles::new();
    for (index, (detector, sources)) in ["H1", "L1"].into_iter().zip(sources).enumerate() {
        let injection = if sources.is_empty() {
            ""
        } else {
            "--injectionSources="
        };
        let simulation = format!(
            "--IFOs={detector} --sqrtSX=1 --fmin=59.8 --Band=0.5 --Tsft=1800 --startTime={START} --duration={} --randSeed={} {injection}{sources}",
            hours * 3600,
            2 * seed + 1 + index as u64,
        );
        for (name, bytes) in Simulation::from_args(&words(&simulation), &files, &mut Vec::new())
            .unwrap()
            .sft_files()
            .unwrap()
        {
            files.insert(name, bytes);
        }
    }
    let args = words(&format!(
        "--DataFiles1=*.sft --gridType1=3 --skyGridFile={{4,-1;1,0.5}} --Freq=60 {flags}"
    ));
    prepare(
        &Config::from_args(&args, &files).unwrap(),
        &files,
        &mut Vec::new(),
    )
    .unwrap()
}

fn source(frequency: f64, strain: f64) -> String {
    format!("{{Alpha=1;Delta=0.5;Freq={frequency};refTime={START};h0={strain};cosi=0.5}}")
}

/// The toplists of a sweep, and how many of its batches overflowed.
fn swept(devices: &[Device], prepared: &Prepared) -> (Lists, usize) {
    let (done, overflows) = (Cell::new(0), Cell::new(0));
    let report = |event| {
        if let Event::Progress(progress) = event {
            overflows
                .set(overflows.get() + usize::from(done.replace(progress.done) == progress.done));
        }
        Ok(())
    };
    let (session, resources) = (Session::default(), Resources::default());
    let run = Run::new(&session, &resources, prepared, &report);
    let bands = run.ledger.borrow().toplists.floors().len();
    let stage = Stage::search(&prepared.plan, &prepared.data, bands).unwrap();
    block_on(sweep::sweep(&run, devices, &stage)).unwrap();
    assert_eq!(done.get(), prepared.plan.grid.template_count());
    let lists = run.ledger.borrow_mut().toplists.finish();
    (lists, overflows.get())
}
