//! Screening, batching, tiling, kernel shapes and the number of GPUs change no result.

use std::cell::RefCell;
use std::collections::HashMap;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::engine::batch::{BatchOutput, MOST_RECORDS};
use crate::engine::screening::screens;
use crate::engine::stage::PackedBits;
use crate::engine::{Change, Variant, demands, has_room_for_both};
use crate::formats::Store;
use crate::plan::Tuning;
use crate::search::schedule::Schedule;
use crate::search::tuning::tune;

const ROBUST: &str = "--computeBSGL --getMaxFperSeg --oLGX=0.001,0.01";

/// Every template's record: against open floors nothing is screened out.
fn full_sum(device: &Device, Prepared { plan, data, .. }: &Prepared) -> Vec<(GridIndex, Record)> {
    let stage = Stage::search(plan, data, 1).unwrap();
    let mut engine = block_on(Engine::new(device, &stage, None)).unwrap();
    let mut schedule = Schedule::new(&plan.grid);
    let mut all = Vec::new();
    while let Some(part) = schedule.take(&stage, 0, MOST_RECORDS as u64, engine.limits()) {
        let (tile, shifts) = (engine.limits().tile, part.shifts(&stage).unwrap());
        let batch = part.batch(&stage, tile, shifts, vec![Floor::open(0)], MOST_RECORDS);
        let (BatchOutput::Records(records), _) = block_on(engine.run(&batch)).unwrap() else {
            panic!("a batch of {MOST_RECORDS} templates overflowed");
        };
        let placed = |record| (GridIndex::of(&record, part.sky, part.coarse.start), record);
        all.extend(records.into_iter().map(placed));
    }
    assert_eq!(all.len() as u64, plan.grid.template_count());
    all
}

/// The toplists by plain sorting, and whether any list's cut falls among equal statistics.
fn ranked(Prepared { plan, .. }: &Prepared, all: &[(GridIndex, Record)]) -> (Lists, bool) {
    let mut has_tie = false;
    let list = |&statistic: &Statistic| {
        let order = |(template, record): &(GridIndex, Record)| {
            let f1 = plan.grid.template_spin(template.coarse, template.fine, 0).0[1];
            let key = record.key(statistic).map(|value| -value);
            let alpha = plan.grid.sky[template.sky].alpha;
            (key, template.bin, alpha, f1, *template)
        };
        let mut sorted: Vec<_> = all.iter().map(|entry| (order(entry), entry)).collect();
        sorted.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap());
        has_tie |= sorted[plan.ranking.length - 1].0.0[0] == sorted[plan.ranking.length].0.0[0];
        let mut taken = HashMap::new();
        let entries = sorted.into_iter().map(|(_, &entry)| entry);
        let kept = entries.filter(|(template, _)| {
            let hertz = template.bin as f64 * plan.grid.steps[0];
            let band = (plan.ranking.band_width).map(|width| (hertz / width + 1e-9) as usize);
            let count = taken.entry(band).or_insert(0);
            *count += 1;
            *count <= plan.ranking.length
        });
        (statistic, kept.collect())
    };
    (plan.ranking.statistics.iter().map(list).collect(), has_tie)
}

fn assert_same(found: &Lists, expected: &Lists, case: &str) {
    // A record's entry is its place in whichever batch it came with.
    let plain =
        |&(template, record): &(GridIndex, Record)| (template, Record { entry: 0, ..record });
    assert_eq!(found.len(), expected.len());
    for ((statistic, found), (_, expected)) in found.iter().zip(expected) {
        assert_eq!(found.len(), expected.len(), "{statistic:?} of {case}");
        for (rank, (found, expected)) in found.iter().zip(expected).enumerate() {
            let (found, expected) = (plain(found), plain(expected));
            assert_eq!(found, expected, "rank {rank} by {statistic:?} of {case}");
        }
    }
}

fn random_search(seed: u64) -> (Prepared, String) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let rankings = [
        format!("{ROBUST} --SortToplist=6"),
        "--SortToplist=0".to_owned(),
        format!("{ROBUST} --SortToplist=7"),
        "--SortToplist=1".to_owned(),
        format!("{ROBUST} --SortToplist=5"),
        "--computeBSGL --BSGLlogcorr --SortToplist=3".to_owned(),
        format!("{ROBUST} --SortToplist=1"),
    ];
    let segments = random.random_range(1..12usize);
    let flags = format!(
        "--tStack=43200 --nStacksMax={segments} --FreqBand=0.02 --dFreq=1.5e-5 --f1dot=-1e-9 --f1dotBand=1e-9 --df1dot=4e-10 \
         --gammaRefine={} --nCand1={} --FstatMethod={} {} --Fstar0sc={} {}",
        random.random_range(1..20),
        random.random_range(1..400),
        ["ResampBest", "DemodBest"][usize::from(seed % 5 == 4)],
        rankings[seed as usize % rankings.len()],
        [0, 20 + 3 * segments][usize::from(random.random_bool(0.75))],
        ["", "", "--toplistBand=0.0066"][seed as usize % 3],
    );
    let signal = source(
        random.random_range(60.0..60.02),
        [0.02, 0.1, 3.0][random.random_range(0..3usize)],
    );
    let with_line = format!("{signal},{}", source(random.random_range(60.0..60.02), 1.0));
    let sources =
        [["", ""], [&signal, &signal], [&with_line, &signal]][random.random_range(0..3usize)];
    let case = format!("seed {seed}: {flags} {sources:?}");
    (planned(12 * segments, seed, sources, &flags), case)
}

on_each_engine!(screened_toplists_equal_those_of_the_full_sum);
fn screened_toplists_equal_those_of_the_full_sum(device: Device) {
    let (mut overflows, mut ties) = (0, 0);
    for seed in 0..21 {
        let (search, case) = random_search(seed);
        let (expected, has_tie) = ranked(&search, &full_sum(&device, &search));
        let (found, overflowed) = swept(std::slice::from_ref(&device), &search);
        assert_same(&found, &expected, &format!("{}, {case}", device.info()));
        overflows += overflowed;
        ties += usize::from(has_tie);
    }
    assert!(
        overflows > 0 && ties > 0,
        "{overflows} overflows and {ties} ties were met"
    );
}

on_each_engine!(screens_against_the_lines_lose_no_template);
fn screens_against_the_lines_lose_no_template(device: Device) {
    let signal = source(60.005, 0.1);
    let with_line = format!("{signal},{}", source(60.015, 30.0));
    // Each ranking, its sources, and the screens that read the detectors once its lists are full.
    let cases = [
        (format!("{ROBUST} --SortToplist=6"), ["", ""], 2),
        (format!("{ROBUST} --SortToplist=7"), ["", ""], 2),
        (
            format!("{ROBUST} --SortToplist=5 --toplistBand=0.0066"),
            [&with_line, &signal],
            1,
        ),
        (
            "--computeBSGL --BSGLlogcorr --SortToplist=3".to_owned(),
            ["", &with_line],
            1,
        ),
        (
            "--computeBSGL --oLGX=0,1 --SortToplist=2".to_owned(),
            ["", ""],
            1,
        ),
    ];
    for (seed, (ranking, sources, line_screens)) in (0..).zip(cases) {
        let method = ["ResampBest", "DemodBest"][usize::from(seed == 4)];
        let flags = format!(
            "--tStack=43200 --nStacksMax=12 --FreqBand=0.02 --dFreq=1.5e-5 --f1dot=-1e-9 --f1dotBand=1e-9 \
             --df1dot=4e-10 --gammaRefine=9 --nCand1=200 --FstatMethod={method} {ranking}"
        );
        let search = planned(144, seed, sources, &flags);
        let (expected, _) = ranked(&search, &full_sum(&device, &search));
        let (found, _) = swept(std::slice::from_ref(&device), &search);
        assert_same(&found, &expected, &format!("{}, {ranking}", device.info()));

        let mut floor = Floor::open(0);
        for (key, (statistic, list)) in floor.keys.iter_mut().zip(&expected) {
            *key = list[list.len() - 1].1.key(*statistic);
        }
        let stage = stage_of(&search);
        let mut used = screens(&stage.scorer, &[floor], 0..1, 0);
        used.retain(|screen| screen.summand.reads_detectors());
        assert_eq!(used.len(), line_screens, "{ranking}");
    }
}

on_each_engine!(lines_in_both_detectors_lose_no_template);
fn lines_in_both_detectors_lose_no_template(device: Device) {
    // A GPU takes segments in groups of 32 and of 8. At the other sky point, each source is loud in a few.
    let lines = [source(60.004, 1.5), source(60.005, 0.8)];
    for transition in [0, 130] {
        let flags = format!(
            "--tStack=14400 --nStacksMax=43 --FreqBand=0.02 --dFreq=4e-5 --f1dot=-1e-9 --f1dotBand=1e-9 --df1dot=1e-9 \
             --gammaRefine=9 --nCand1=40 --toplistBand=0.0021 --FstatMethod=ResampBest {ROBUST} --SortToplist=6 --Fstar0sc={transition}"
        );
        let search = planned(172, 3, [&lines[0], &lines[1]], &flags);
        let (expected, _) = ranked(&search, &full_sum(&device, &search));
        let (found, _) = swept(std::slice::from_ref(&device), &search);
        assert_same(&found, &expected, &format!("{}, {flags}", device.info()));
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn shifts_of_each_width_lose_no_template() {
    let devices = gpus(1);
    for (step, bits) in [(3.4e-8, 8), (6e-8, 16), (1.3e-5, 32)] {
        let flags = format!(
            "--tStack=7200 --nStacksMax=2 --FreqBand=0.0005 --dFreq=1e-6 --gammaRefine=9 --nCand1=20 \
             --f1dot={} --f1dotBand={step} --df1dot={step} --FstatMethod=ResampBest",
            -step / 2.0
        );
        let search = planned(4, 1, ["", ""], &flags);
        assert_eq!(stage_of(&search).bits.shift, bits, "{flags}");
        let (expected, _) = ranked(&search, &full_sum(&devices[0], &search));
        assert_same(&swept(&devices, &search).0, &expected, &flags);
    }
}

/// Many pieces to a row, with a signal and a line.
fn wide_search() -> Prepared {
    let signal = source(60.1, 0.08);
    let flags = format!(
        "--tStack=86400 --nStacksMax=5 --FreqBand=0.2 --dFreq=1e-5 --f1dot=-1e-10 --f1dotBand=1e-10 --df1dot=1e-10 \
         --gammaRefine=19 --nCand1=300 --FstatMethod=ResampBest {ROBUST} --SortToplist=6 --Fstar0sc=35"
    );
    let with_line = format!("{signal},{}", source(60.03, 0.5));
    planned(120, 7, [&with_line, &signal], &flags)
}

#[test]
#[ignore = "needs a GPU adapter"]
fn deferred_scoring_and_either_packing_give_the_same_records() {
    let (mut device, search) = (gpus(1).remove(0), wide_search());
    // Several chunks to a batch.
    as_gpu_mut(&mut device).largest_buffer = 2 << 20;
    for (value, shift) in [(8, 8), (16, 16), (8, 32)] {
        let bits = PackedBits { value, shift };
        let stage = Stage {
            bits,
            ..stage_of(&search)
        };
        let mut engine = block_on(Engine::new(&device, &stage, None)).unwrap();
        let mut part = Part::first(&stage, u64::MAX, engine.limits());
        // Between the line and the signal. Neither end is that of a block.
        part.bins = 3601..part.bins.end.min(9003);
        let (tile, shifts) = (engine.limits().tile, part.shifts(&stage).unwrap());
        let mut run = |floor, room| {
            let batch = part.batch(&stage, tile, shifts.clone(), vec![floor], room);
            let BatchOutput::Records(mut records) = block_on(engine.run(&batch)).unwrap().0 else {
                return None;
            };
            records.sort_by_key(|record| (record.entry, record.fine, record.bin));
            Some(records)
        };
        let floor_at = |bsgl: f32| {
            let mut floor = Floor::open(0);
            floor.keys = [[bsgl, 0.0], [1e6; 2], [1e6; 2]];
            floor
        };
        let all = run(floor_at(-8.0), MOST_RECORDS).unwrap();
        let mut values = Vec::from_iter(all.iter().map(|record| record.bayes_factors[0]));
        values.sort_by(|a, b| b.total_cmp(a));
        for rank in [3, 3, 1, 6] {
            let best = all
                .iter()
                .filter(|own| own.bayes_factors[0] >= values[rank]);
            let found = run(floor_at(values[rank]), 4096);
            assert_eq!(found, Some(best.copied().collect()), "{bits:?}");
        }
        assert_eq!(run(floor_at(1e6), 4096), Some(Vec::new()));
        // Many pass where few were expected. The batch is asked for again, or is whole.
        let low = floor_at(values[values.len().min(3000) - 1]);
        let (first, second) = (run(low, 4096), run(low, 4096).unwrap());
        assert!(second.len() > 500, "{}", second.len());
        assert!(first.is_none_or(|first| first == second));
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn every_variant_gives_the_same_toplists() {
    let mut devices = gpus(1);
    let search = wide_search();
    let (expected, _) = swept(&devices, &search);
    for change in Change::all() {
        devices[0].set_variant(Variant::default().with(change));
        let (found, _) = swept(&devices, &search);
        assert_same(&found, &expected, &format!("{change:?}"));
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn small_buffers_and_several_gpus_give_the_same_toplists() {
    let mut devices = gpus(2);
    let search = wide_search();
    let (expected, _) = swept(&devices[..1], &search);
    assert_same(&swept(&devices, &search).0, &expected, "two GPUs");

    as_gpu_mut(&mut devices[0]).largest_buffer = 2 << 20;
    let tile = demands(&devices[0], &stage_of(&search), None).unwrap().tile;
    assert!(tile < search.plan.grid.fine_frequencies, "no tiles");
    assert_same(&swept(&devices[..1], &search).0, &expected, "small buffers");
    assert_same(&swept(&devices, &search).0, &expected, "unequal GPUs");
}

#[test]
#[ignore = "needs a GPU adapter"]
fn long_transforms_in_slices_give_the_same_toplists() {
    let mut devices = gpus(1);
    let search = wide_search();
    let mut sliced = |largest_slice: usize| {
        let gpu = as_gpu_mut(&mut devices[0]);
        let mut capacity = gpu.capacity();
        capacity.largest_slice = largest_slice;
        gpu.capacity = capacity.into();
        swept(&devices, &search).0
    };
    let whole = sliced(usize::MAX);
    // One workgroup along each transform, and slices that do not divide it.
    for slice in [1, 110] {
        let found = sliced(slice);
        assert_same(&found, &whole, &format!("slices of {slice}"));
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn the_recalculation_is_loaded_early_only_within_the_budget() {
    let device = gpus(1).remove(0);
    let Prepared { plan, data, .. } = &wide_search();
    let search = Stage::search(plan, data, 1).unwrap();
    let again = Stage::recalculation(plan, data, plan.coherent).unwrap();
    let fits =
        |megabytes: u64| has_room_for_both(&device, [&search, &again], Some(megabytes << 20));
    assert_eq!([120, 900].map(fits), [false, true]);
    assert!(demands(&device, &search, Some(120 << 20)).is_ok());
}

#[derive(Default)]
struct MemoryStore(RefCell<HashMap<String, String>>);

impl Store for MemoryStore {
    fn recall(&self, key: &str) -> Option<String> {
        self.0.borrow().get(key).cloned()
    }

    fn remember(&self, key: &str, text: &str) -> std::io::Result<()> {
        self.0.borrow_mut().insert(key.to_owned(), text.to_owned());
        Ok(())
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_gpu_is_tuned_once_for_each_driver() {
    let (mut device, store) = (gpus(1).remove(0), MemoryStore::default());
    as_gpu_mut(&mut device).info.kind = crate::DeviceKind::Gpu;
    // Whether a tuning began, and the variant in the end; `Cancelled` skips the trials.
    let start = |device: &mut Device, tuning, outcome: crate::Result<()>| {
        let (mut resources, mut began) = (Resources::default(), false);
        resources.tuning = tuning;
        let report = |event| {
            began |= matches!(event, Event::Tuning(_));
            outcome.clone()
        };
        let result = block_on(tune(device, &resources, Some(&store), report));
        assert_eq!(result, if began { outcome } else { Ok(()) });
        (began, as_gpu(device).variant)
    };
    let (began, chosen) = start(&mut device, Tuning::Saved, Ok(()));
    assert!(began);
    let (key, text) = store.0.borrow().clone().into_iter().next().unwrap();
    assert!(text.starts_with("chirpless tuning 1\n") && text.ends_with(&format!("{chosen}\n")));

    let other = Variant {
        run: if chosen.run == 2 { 16 } else { 2 },
        ..chosen
    };
    let changed = text.replace(&chosen.to_string(), &other.to_string());
    store.remember(&key, &changed).unwrap();
    let cancel = || Err(crate::Error::Cancelled);
    assert_eq!(start(&mut device, Tuning::Off, cancel()), (false, chosen));
    assert_eq!(start(&mut device, Tuning::Saved, cancel()), (false, other));
    assert!(start(&mut device, Tuning::Again, cancel()).0);

    let released = "screen=16x16x4 run=16 radix=16 subgroups=true";
    (store.remember(&key, &text.replace(&chosen.to_string(), released))).unwrap();
    let (began, kept) = start(&mut device, Tuning::Saved, cancel());
    assert_eq!((began, kept.run), (false, 16));

    store.remember(&key, &text[..text.len() - 4]).unwrap();
    let (began, _) = start(&mut device, Tuning::Saved, cancel());
    assert!(began, "a truncated file was trusted");
    as_gpu_mut(&mut device).identity += ", updated";
    let (began, _) = start(&mut device, Tuning::Saved, cancel());
    assert!(began, "a new driver was not tuned");
}
