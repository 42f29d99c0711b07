//! GPUs that are destroyed, run out of memory or compute wrongly in mid-search.

use std::sync::Mutex;
use std::time::Duration;

use super::*;
use crate::{DeviceKind, Error, Search};

type Patch = [&'static str; 2];
/// Sines that are 2% too large at small angles.
const POOR_SINES: Patch = ["return x * (PI + ", "return x * (1.02 * PI + "];
const WRONG_MEAN: Patch = ["*= scorer.segment_share;", "*= scorer.segment_share * 1.5;"];
/// Affects only the scoring that is deferred to the end of a batch.
const MISPLACED_BLOCKS: Patch = ["chirp.offset += ", "chirp.offset += 7 + "];
const BLIND_SCREEN: Patch = ["min(summands * ", "min(0.5 * summands * "];

/// Passes the one GPU of the tests off as `count` real ones, and keeps a handle to each that is opened.
struct Rig {
    count: usize,
    /// What corrupts GPU 0 from the start.
    patch: Option<Patch>,
    /// What injects faults into the GPU that was opened last.
    inject: Mutex<Option<Injector>>,
    /// Lasts over reopenings.
    memory: Mutex<Option<u64>>,
}

type Injector = Box<dyn Fn(Fault) + Send>;

enum Fault {
    Destroy,
    Corrupt(Patch),
    /// Makes it seem this many times slower.
    Slow(f64),
    /// Leaves this share of what it holds.
    Squeeze(f64, std::sync::mpsc::Sender<u64>),
}

impl Rig {
    fn new(count: usize, patch: Option<Patch>) -> Self {
        Self {
            count,
            patch,
            inject: Mutex::default(),
            memory: Mutex::default(),
        }
    }

    fn open(&self, choice: &DeviceChoice) -> Result<Vec<Device>> {
        let number = match choice {
            DeviceChoice::Cpu => return real(choice),
            DeviceChoice::Numbers(numbers) => numbers[0],
            _ => 0,
        };
        let Some(Device::Gpu(mut gpu)) = gpus(1).pop().filter(|_| number < self.count) else {
            return Err(crate::DeviceError::NoGpu.into());
        };
        (gpu.info.name, gpu.info.kind) = (format!("card {number}"), DeviceKind::Gpu);
        *gpu.sabotage.patch.lock().unwrap() = self.patch.filter(|_| number == 0);
        *gpu.sabotage.memory.lock().unwrap() = *self.memory.lock().unwrap();
        let (device, sabotage) = (gpu.device.clone(), gpu.sabotage.clone());
        *self.inject.lock().unwrap() = Some(Box::new(move |inject| match inject {
            Fault::Destroy => device.destroy(),
            Fault::Corrupt(patch) => *sabotage.patch.lock().unwrap() = Some(patch),
            Fault::Slow(factor) => *sabotage.slowdown.lock().unwrap() = Some(factor),
            Fault::Squeeze(share, limit) => {
                let held = crate::engine::Gpu::allocated_bytes(&device);
                let left = (share * held as f64) as u64;
                *sabotage.memory.lock().unwrap() = Some(left);
                limit.send(left).unwrap();
            }
        }));
        Ok(vec![Device::Gpu(gpu)])
    }

    fn inject(&self, inject: Fault) {
        self.inject.lock().unwrap().as_ref().unwrap()(inject);
    }

    fn squeeze(&self, share: f64) {
        let (sender, limit) = std::sync::mpsc::channel();
        self.inject(Fault::Squeeze(share, sender));
        *self.memory.lock().unwrap() = limit.recv().ok();
    }

    fn search(
        &self,
        session: &Session,
        search: (&str, &MemoryFiles),
        watch: impl FnMut(&Event),
    ) -> (Result<Outcome>, Vec<Event>) {
        searched(session, search, |choice| self.open(choice), watch)
    }
}

/// The CPU engine finished it, with the best candidates of a GPU.
fn assert_finished_on_cpu(outcome: &Outcome, expected: &Outcome) {
    assert_eq!(outcome.setup.device.kind, DeviceKind::Cpu);
    for (found, expected) in outcome.toplists.iter().zip(&expected.toplists) {
        assert_eq!(found.candidates.len(), 100);
        assert_eq!(found.candidates[0].spin, expected.candidates[0].spin);
    }
}

fn on(device: &str) -> String {
    format!("{FLAGS} --device={device}")
}

fn dump(events: &[Event]) -> String {
    let pieces = events.iter().filter_map(|event| match event {
        Event::Append { text, .. } => Some(&text[..]),
        _ => None,
    });
    pieces.collect()
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_destroyed_device_is_reopened_in_each_phase() {
    let rig = Rig::new(1, None);
    let flags = format!("{} --printFstat1 --loudestTwoFPerSeg", on("0"));
    let search = (&flags[..], &noise());
    let (expected, quiet) = rig.search(&Session::default(), search, |_| {});
    let mut losses = 0;
    let (outcome, events) = rig.search(&Session::default(), search, |event| {
        let is_time = match losses {
            0 => is_past(event, 0.4),
            1 => matches!(event, Event::Recalculating { done: 1.., .. }),
            _ => matches!(event, Event::CoarseRows { done: 7, .. }),
        };
        if is_time {
            rig.inject(Fault::Destroy);
            losses += 1;
        }
    });
    let messages = warnings(&events);
    let is_loss = |text: &&str| text.starts_with("GPU (card 0) failed");
    assert!(
        messages.len() == 3 && messages.iter().all(is_loss),
        "{messages:?}"
    );
    assert_eq!(outcome.unwrap().files, expected.unwrap().files);
    assert!(dump(&events) == dump(&quiet) && !dump(&events).is_empty());
}

#[test]
#[ignore = "needs a GPU adapter"]
fn repeated_failure_moves_on_unless_the_device_was_assigned() {
    let rig = Rig::new(2, None);
    let files = noise();
    let destroy = |event: &Event| {
        if is_past(event, 0.1) {
            rig.inject(Fault::Destroy);
        }
    };
    let (outcome, events) = rig.search(&Session::default(), (FLAGS, &files), destroy);
    let mut moves = warnings(&events);
    moves.retain(|text| text.ends_with("takes over"));
    assert!(
        matches!(moves[..], [gpu, cpu] if gpu.contains("The GPU (card 1)") && cpu.contains("The CPU")),
        "{moves:?}"
    );
    let (outcome, expected) = (outcome.unwrap(), uninterrupted((&on("0"), &files)));
    assert_finished_on_cpu(&outcome, &expected);

    let (outcome, events) = rig.search(&Session::default(), (&on("0"), &files), destroy);
    assert!(matches!(outcome, Err(Error::Device(error)) if error.to_string().contains("card 0")));
    assert!(!warnings(&events).concat().contains("takes over"));
    let (outcome, events) = rig.search(&resuming(&events), (&on("0"), &files), |_| {});
    assert!(resumed_at(&events) > Some(0));
    assert_eq!(outcome.unwrap().files, expected.files);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn batches_shrink_when_memory_runs_out() {
    let rig = Rig::new(1, None);
    // The rows of its many coarse points take most of the memory.
    let flags = format!(
        "{} --f2dotBand=3e-14 --df2dot=2e-16 --gamma2Refine=1 --skyPointIndex=0",
        on("0")
    );
    let search = (&flags[..], &noise());
    let expected = uninterrupted(search);
    for share in [0.8, 0.01] {
        let mut is_squeezed = false;
        let (outcome, events) = rig.search(&Session::default(), search, |event| {
            if is_past(event, 0.0) && !std::mem::replace(&mut is_squeezed, true) {
                rig.squeeze(share);
            }
        });
        let messages = warnings(&events);
        assert!(
            !messages.is_empty() && messages.iter().all(|text| text.contains("out of memory")),
            "{messages:?}"
        );
        match outcome {
            Ok(outcome) => assert!(share > 0.5 && outcome.files == expected.files),
            Err(error) => assert!(
                share < 0.5 && matches!(error, Error::OutOfDeviceMemory(_)),
                "{error}"
            ),
        }
        *rig.memory.lock().unwrap() = None;
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn the_cpu_engine_takes_over_from_a_slower_gpu_unless_that_was_assigned() {
    let (rig, files) = (Rig::new(2, None), noise());
    let slow_down = |event: &Event| {
        if matches!(event, Event::Started(_)) {
            rig.inject(Fault::Slow(1e9));
        }
    };
    let expected = uninterrupted((&on("0"), &files));
    let (outcome, events) = rig.search(&Session::default(), (FLAGS, &files), slow_down);
    assert_warns(&events, "The CPU engine takes over");
    assert_finished_on_cpu(&outcome.unwrap(), &expected);

    let (outcome, events) = rig.search(&Session::default(), (&on("0"), &files), slow_down);
    assert_eq!(warnings(&events), [""; 0]);
    assert_eq!(outcome.unwrap().toplists, expected.toplists);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_corrupt_kernel_fails_the_known_answer_test() {
    let files = noise();
    let expected = uninterrupted((&on("cpu"), &files));
    for patch in [POOR_SINES, WRONG_MEAN, BLIND_SCREEN, MISPLACED_BLOCKS] {
        let rig = Rig::new(1, Some(patch));
        let (outcome, events) = rig.search(&Session::default(), (FLAGS, &files), |_| {});
        let messages = warnings(&events).concat();
        assert!(
            messages.starts_with("GPU (card 0) computes wrongly: in a test"),
            "{patch:?}: {messages}"
        );
        assert_eq!(outcome.unwrap().toplists, expected.toplists);
    }
    let mut resources = Resources::default();
    for (device, kind) in [
        (DeviceChoice::Gpu, gpus(1)[0].info().kind),
        (DeviceChoice::Cpu, DeviceKind::Cpu),
    ] {
        resources.device = device;
        assert_eq!(block_on(Search::self_test(&resources)).unwrap().kind, kind);
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_gpu_that_goes_wrong_after_its_test_loses_all_its_results() {
    let rig = Rig::new(1, None);
    let files = noise();
    let expected = uninterrupted((&on("cpu"), &files));
    let half_on = |device| {
        let session = Session::default();
        let stop = |event: &Event| {
            if is_past(event, 0.5) {
                session.control.stop();
            }
        };
        resuming(&rig.search(&session, (&on(device), &files), stop).1)
    };
    // Only the recalculation compiles a kernel after the sweep has begun.
    let at_start: fn(&Event) -> bool = |event| matches!(event, Event::Started(_));
    let cases = [
        (POOR_SINES, at_start),
        (WRONG_MEAN, at_start),
        (POOR_SINES, |event| is_past(event, 0.0)),
    ];
    for (patch, is_time) in cases {
        let corrupt = |event: &Event| {
            if is_time(event) {
                rig.inject(Fault::Corrupt(patch));
            }
        };
        let (outcome, events) = rig.search(&half_on("0"), (FLAGS, &files), corrupt);
        let messages = warnings(&events).concat();
        assert!(
            messages.starts_with("GPU (card 0) computes wrongly")
                && !messages.contains("in a test"),
            "{messages}"
        );
        assert_eq!(outcome.unwrap().toplists, expected.toplists);
    }

    // An assigned GPU ends the search, and leaves a checkpoint with only what others did.
    for (first, is_kept) in [("0", false), ("cpu", true)] {
        let session = Session {
            checkpoint_period: Some(Duration::ZERO),
            ..half_on(first)
        };
        let (outcome, events) = rig.search(&session, (&on("0"), &files), |event| {
            if at_start(event) {
                rig.inject(Fault::Corrupt(WRONG_MEAN));
            }
        });
        assert!(
            matches!(outcome, Err(Error::Device(error)) if error.to_string().contains("(card 0) computes wrongly"))
        );
        assert!(events.contains(&Event::CheckpointsVoid));
        let (outcome, again) = rig.search(&resuming(&events), (&on("cpu"), &files), |_| {});
        let kept = if is_kept {
            resumed_at(&events)
        } else {
            Some(0)
        };
        assert_eq!(resumed_at(&again), kept);
        assert_eq!(outcome.unwrap().toplists, expected.toplists);
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn loud_lines_and_odd_kernels_raise_no_false_alarm() {
    let loud = format!("{},{}", source(60.012, 3000.0), source(60.02, 2.0));
    let files = simulated(48, 3, [&loud, &source(60.02, 2.0)]);
    for flags in [
        "--FstatMethod=ResampBest --assumeSqrtSX=1",
        "--FstatMethod=ResampBest --FstatMethodRecalc=ResampBest --Dterms=1",
        "--FstatMethod=DemodBest --Dterms=3 --assumeSqrtSX=1",
    ] {
        let flags = format!("{flags} --nCand1=20 --device=0 --skyPointIndex=2");
        let prepared = prepared(&format!("{WHOLE} {flags}"), &files);
        uninterrupted((&flags, &files));
        // Far more than a search checks: the quietest template beside the loudest is the hard case.
        let mut everything = prepared.clone();
        everything.plan.ranking.length = 100_000;
        let (lists, _) = swept(&gpus(1), &everything);
        let stage = stage_of(&prepared);
        let control = crate::Control::default();
        for (template, record) in lists[0].1.iter().step_by(149) {
            let audit = crate::search::audit::Audit::new(&prepared.plan, &control);
            assert_eq!(audit.check(&stage, *template, record), Ok(None), "{flags}");
        }
    }
}
