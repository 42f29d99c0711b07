//! Tests that need the engines' insides. In these, a batch has room for few records, so overflows are common.

/// Makes two tests of a function of a device: `NAME::cpu`, and `NAME::gpu`, which needs an adapter.
macro_rules! on_each_engine {
    ($name:ident) => {
        mod $name {
            #[test]
            fn cpu() {
                super::$name(crate::engine::Device::Cpu);
            }

            #[test]
            #[ignore = "needs a GPU adapter"]
            fn gpu() {
                super::$name(crate::search::tests::gpus(1).remove(0));
            }
        }
    };
}

mod basebands;
mod exactness;
mod faults;
mod guesses;
mod limits;
mod lists;
mod memory;
mod readers;
mod reference;
mod released;
mod sessions;
mod submissions;
mod synthesis;
mod threads;

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering;

use pollster::block_on;

use super::schedule::Part;
use super::toplists::{GridIndex, Lists};
use super::{Event, Outcome, Run, SearchCache, SearchJob, Session, sweep};
use crate::Result;
use crate::data::Simulation;
use crate::engine::scoring::{Floor, Record};
use crate::engine::stage::Stage;
use crate::engine::{Device, Engine, Gpu, Loss};
use crate::formats::MemoryFiles;
use crate::lalsuite::Config;
use crate::lalsuite::options::words;
use crate::plan::{DeviceChoice, Prepared, Resources, prepare};
use crate::stats::Statistic;

const START: u32 = 1_370_000_000;

/// `count` handles on the best GPU.
fn gpus(count: usize) -> Vec<Device> {
    block_on(Device::open(&DeviceChoice::Numbers(vec![0; count]))).unwrap()
}

fn as_gpu(device: &Device) -> &Gpu {
    let Device::Gpu(gpu) = device else {
        unreachable!()
    };
    gpu
}

fn as_gpu_mut(device: &mut Device) -> &mut Gpu {
    let Device::Gpu(gpu) = device else {
        unreachable!()
    };
    gpu
}

/// How many times slower than it is a test has made a device seem.
pub(super) fn slowdown_of(device: &Device) -> f64 {
    match device {
        Device::Gpu(gpu) => gpu.sabotage.slowdown.lock().unwrap().unwrap_or(1.0),
        _ => 1.0,
    }
}

/// Drops each of `run`'s submissions in turn, then their writes, and checks that it fails. Gives their number.
fn lose_each_submission(device: &Device, run: impl Fn() -> Result<()>) -> usize {
    let sabotage = &as_gpu(device).sabotage;
    let run = |loss| {
        *sabotage.loss.lock().unwrap() = loss;
        sabotage.submissions.store(0, Ordering::Relaxed);
        run()
    };
    assert_eq!(run(None), Ok(()));
    let submissions = sabotage.submissions.load(Ordering::Relaxed);
    for lost in 0..submissions {
        for part in [Loss::Commands, Loss::Writes] {
            let error = run(Some((part, lost..lost + 1))).unwrap_err().to_string();
            assert!(error.contains("did not run"), "{part:?} of {lost}: {error}");
        }
    }
    submissions
}

fn prepared(line: &str, files: &MemoryFiles) -> Prepared {
    let config = Config::of_line(line, files).unwrap();
    prepare(&config.spec, &config.resources, files, &mut Vec::new()).unwrap()
}

fn stage_of(Prepared { plan, data, .. }: &Prepared) -> Stage<'_> {
    Stage::search(plan, data, 1).unwrap()
}

/// Simulates `hours` of H1 and L1 around 60 Hz, with `sources` in each, and plans `flags` on them.
fn planned(hours: usize, seed: u64, sources: [&str; 2], flags: &str) -> Prepared {
    let grid = "--DataFiles1=*.sft --gridType1=3 --skyGridFile={4,-1;1,0.5} --Freq=60";
    prepared(&format!("{grid} {flags}"), &simulated(hours, seed, sources))
}

fn noise() -> MemoryFiles {
    simulated(48, 1, ["", ""])
}

fn simulated(hours: usize, seed: u64, sources: [&str; 2]) -> MemoryFiles {
    let mut files = MemoryFiles::new();
    for (index, (detector, sources)) in ["H1", "L1"].into_iter().zip(sources).enumerate() {
        let injection = match sources {
            "" => "",
            _ => "--injectionSources=",
        };
        let simulation = format!(
            "--IFOs={detector} --sqrtSX=1 --fmin=59.8 --Band=0.5 --Tsft=1800 --startTime={START} --duration={} --randSeed={} {injection}{sources}",
            hours * 3600,
            2 * seed + 1 + index as u64,
        );
        let simulation = Simulation::from_args(&words(&simulation), &files, &mut Vec::new());
        for (name, bytes) in simulation.unwrap().sft_files().unwrap() {
            files.insert(name, bytes);
        }
    }
    files
}

fn source(frequency: f64, strain: f64) -> String {
    format!("{{Alpha=1;Delta=0.5;Freq={frequency};refTime={START};h0={strain};cosi=0.5}}")
}

/// The toplists of a sweep, and how many of its batches overflowed.
fn swept(devices: &[Device], prepared: &Prepared) -> (Lists, usize) {
    swept_within(devices, prepared, None)
}

fn swept_within(
    devices: &[Device],
    prepared: &Prepared,
    gpu_memory: Option<u64>,
) -> (Lists, usize) {
    let (done, overflows) = (Cell::new(0), Cell::new(0));
    let report = |event| {
        if let Event::Progress(progress) = event {
            overflows
                .set(overflows.get() + usize::from(done.replace(progress.done) == progress.done));
        }
        Ok(())
    };
    let session = Session::default();
    let resources = Resources {
        gpu_memory,
        ..Resources::default()
    };
    let run = Run::new(&session, &resources, prepared, &report);
    let bands = run.state.borrow().toplists.floors().len();
    let stage = Stage::search(&prepared.plan, &prepared.data, bands).unwrap();
    let (ending, _) = futures_channel::oneshot::channel();
    block_on(sweep::sweep(&run, devices, &stage, ending, 0.0)).unwrap();
    assert_eq!(done.get(), prepared.plan.grid.template_count());
    let lists = run.state.borrow_mut().toplists.finish();
    (lists, overflows.get())
}

/// A small search with three toplists and a recalculation, at six sky points.
const WHOLE: &str = "--DataFiles1=*.sft --gridType1=3 --skyGridFile={1,0.5;1.05,0.5;4,-1;2,0;3,1;5,-0.3} --Freq=60 \
    --FreqBand=0.03 --dFreq=1.5e-5 --tStack=43200 --nStacksMax=4 --f1dot=-1e-9 --f1dotBand=1e-9 --df1dot=4e-10 \
    --gammaRefine=3 --computeBSGL --getMaxFperSeg --Fstar0sc=20 --SortToplist=7 --recalcToplistStats --tuning=off";

const FLAGS: &str = "--FstatMethod=ResampBest --nCand1=100";

/// Runs [`WHOLE`] with further `flags`, on the devices that `open` gives. `watch` sees each event as it comes.
fn searched(
    session: &Session,
    (flags, files): (&str, &MemoryFiles),
    open: impl Fn(&DeviceChoice) -> Result<Vec<Device>> + Sync,
    watch: impl FnMut(&Event),
) -> (Result<Outcome>, Vec<Event>) {
    searched_by(session, (&format!("{WHOLE} {flags}"), files), open, watch)
}

fn searched_by(
    session: &Session,
    (line, files): (&str, &MemoryFiles),
    open: impl Fn(&DeviceChoice) -> Result<Vec<Device>> + Sync,
    watch: impl FnMut(&Event),
) -> (Result<Outcome>, Vec<Event>) {
    let config = Config::of_line(line, files).unwrap();
    let (events, watch) = (RefCell::new(Vec::new()), RefCell::new(watch));
    let report = |event| {
        watch.borrow_mut()(&event);
        events.borrow_mut().push(event);
        Ok(())
    };
    let open = async |choice: &DeviceChoice| open(choice);
    let (cache, job) = (SearchCache::default(), SearchJob::of(&config, files));
    let outcome = block_on(super::search(&cache, session, job, &open, &report));
    (outcome, events.into_inner())
}

fn real(choice: &DeviceChoice) -> Result<Vec<Device>> {
    block_on(Device::open(choice))
}

fn uninterrupted(search: (&str, &MemoryFiles)) -> Outcome {
    let (outcome, events) = searched(&Session::default(), search, real, |_| {});
    assert_eq!(warnings(&events), [""; 0]);
    outcome.unwrap()
}

fn warnings(events: &[Event]) -> Vec<&str> {
    let texts = events.iter().filter_map(|event| match event {
        Event::Warning(text) | Event::CheckpointRefused(text) => Some(&text[..]),
        _ => None,
    });
    texts.collect()
}

fn last_checkpoint(events: &[Event]) -> Option<Vec<u8>> {
    events.iter().rev().find_map(|event| match event {
        Event::Checkpoint(bytes) => Some(bytes.clone()),
        _ => None,
    })
}

fn resuming(events: &[Event]) -> Session {
    session_from(last_checkpoint(events))
}

fn session_from(resume: Option<Vec<u8>>) -> Session {
    Session {
        resume,
        ..Session::default()
    }
}

/// Asserts that there is one warning, and that it has `text` in it.
#[track_caller]
fn assert_warns(events: &[Event], text: &str) {
    let all = warnings(events);
    assert!(matches!(all[..], [only] if only.contains(text)), "{all:?}");
}

/// The templates that the checkpoint had done, if one was accepted.
fn resumed_at(events: &[Event]) -> Option<u64> {
    events.iter().find_map(|event| match event {
        Event::Resumed(progress) => Some(progress.done),
        _ => None,
    })
}

fn is_past(event: &Event, share: f64) -> bool {
    matches!(event, Event::Progress(now) if now.done as f64 > share * now.total as f64)
}
