//! The largest accepted searches keep to WebGPU's default limits on dispatches and bindings.

use std::sync::Arc;

use super::*;
use crate::engine::batch::{MOST_RECORDS, Task};
use crate::engine::{Change, Variant};
use crate::limits::*;

const DEFAULT_LARGEST_BUFFER: u64 = 128 << 20;

fn small(method: &str) -> Prepared {
    let flags = format!(
        "--tStack=3600 --nStacksMax=1 --FreqBand=0.002 --dFreq=1e-4 --skyPointIndex=0 --computeBSGL --FstatMethod={method}"
    );
    planned(1, 1, ["", ""], &flags)
}

/// Has the device validate an engine for `stage` and its largest batch, and run neither.
/// Gives the refusal, if there is one.
fn validated(stage: &Stage, variant: Variant, largest_buffer: u64) -> Option<String> {
    let mut device = gpus(1).remove(0);
    let gpu = as_gpu_mut(&mut device);
    (gpu.variant, gpu.largest_buffer) = (variant, largest_buffer.min(gpu.largest_buffer));
    let (sabotage, handle) = (Arc::clone(&gpu.sabotage), gpu.device.clone());
    let mut engine = match block_on(Engine::new(&device, stage, Some(3 << 30))) {
        Err(crate::Error::Capacity(refusal)) => return Some(refusal.to_string()),
        engine => engine.unwrap(),
    };
    let allocations = handle.generate_allocator_report().unwrap().allocations;
    assert!(allocations.iter().all(|one| one.size <= largest_buffer));

    *sabotage.loss.lock().unwrap() = Some((Loss::Commands, 0..usize::MAX));
    let limits = engine.limits();
    let part = Part::first(stage, u64::MAX, limits);
    let shifts = part.shifts(stage).unwrap();
    let floors = vec![Floor::open(0); stage.scorer.bands as usize];
    let mut batch = part.batch(stage, limits.tile, shifts, floors, MOST_RECORDS);
    if stage.is_recalculation {
        (batch.spins, batch.task) = (vec![batch.spins[0]; limits.entries], Task::Rescore);
    }
    // An invalid command would be named in its place.
    let error = block_on(engine.run(&batch)).err().unwrap().to_string();
    assert!(error.contains("did not run"), "{error}");
    None
}

fn assert_valid(Prepared { plan, data, .. }: &Prepared, bands: usize, variant: Variant) {
    let stages = [
        Stage::search(plan, data, bands).unwrap(),
        Stage::recalculation(plan, data, plan.coherent).unwrap(),
    ];
    for stage in &stages {
        assert_eq!(validated(stage, variant, DEFAULT_LARGEST_BUFFER), None);
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn the_most_segments_give_the_cpu_engines_toplist() {
    let data = format!(
        "--IFOs=H1 --sqrtSX=1 --fmin=58 --Band=4 --Tsft=10 --startTime={START} --duration={} --randSeed=1",
        20 * MAX_SEGMENTS
    );
    let files = Simulation::in_memory(&data).unwrap();
    let flags = format!(
        "--DataFiles1=*.sft --tStack=20 --nStacksMax={MAX_SEGMENTS} --skyRegion=(1,0.5) --Freq=60 --FreqBand=0.04 \
         --dFreq=0.02 --Dterms=1 --blocksRngMed=3 --assumeSqrtSX=1 --nCand1=3 --FstatMethod=DemodBest"
    );
    let prepared = prepared(&flags, &files);
    assert_eq!(prepared.data.segments.len(), MAX_SEGMENTS);
    let [cpu, gpu] =
        [vec![Device::Cpu], gpus(1)].map(|devices| swept(&devices, &prepared).0.remove(0).1);
    assert!(!cpu.is_empty() && cpu.len() == gpu.len());
    for ((_, cpu), (_, gpu)) in std::iter::zip(cpu, gpu) {
        assert!(
            (gpu.two_f / cpu.two_f - 1.0).abs() < 1e-3,
            "{gpu:?}, {cpu:?}"
        );
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn the_most_fine_points_fit_every_shape_of_the_screen() {
    let mut search = small("ResampBest");
    let grid = &mut search.plan.grid;
    (grid.refinement, grid.steps[1]) = ([MAX_FINE_POINTS - 1, 1], 0.0);
    let shapes = Change::all().filter(|change| matches!(change, Change::Stack(_)));
    for variant in shapes.map(|shape| Variant::default().with(shape)) {
        let stage = stage_of(&search);
        assert_eq!(validated(&stage, variant, DEFAULT_LARGEST_BUFFER), None);
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn the_most_coarse_points_and_sub_bands_fit() {
    for method in ["ResampBest", "DemodBest"] {
        let mut search = small(method);
        let grid = &mut search.plan.grid;
        (grid.counts[1], grid.steps[1]) = (MAX_COARSE_POINTS, 1e-18);
        assert_valid(&search, MAX_CANDIDATES, Variant::default());
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn the_longest_rows_fit_or_are_refused() {
    let mut search = small("DemodBest");
    let grid = &mut search.plan.grid;
    (grid.counts[0], grid.fine_frequencies) = (MAX_ROW_LENGTH, MAX_ROW_LENGTH);
    assert_valid(&search, 1, Variant::default());

    search.plan.ranking.lines = None;
    let mut refusal = |reach: usize, largest_buffer| {
        let grid = &mut search.plan.grid;
        let bins = MAX_ROW_LENGTH - reach;
        (grid.counts[0], grid.fine_frequencies, grid.extra_bins) = (bins, bins, reach / 2);
        let stage = stage_of(&search);
        validated(&stage, Variant::default(), largest_buffer)
    };
    assert_eq!(refusal(3 << 20, DEFAULT_LARGEST_BUFFER), None);
    for largest_buffer in [DEFAULT_LARGEST_BUFFER, u64::MAX] {
        let refusal = refusal(MAX_ROW_LENGTH - 2, largest_buffer).unwrap();
        assert!(
            refusal.contains("--df1dot") && refusal.contains("--device=cpu"),
            "{refusal}"
        );
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn the_longest_transform_in_a_default_buffer_fits() {
    let flags = "--tStack=3600 --nStacksMax=1 --FreqBand=0.2 --dFreq=1e-7 --skyPointIndex=0 --computeBSGL --FstatMethod=ResampBest";
    let mut search = planned(1, 1, ["", ""], flags);
    let stage = stage_of(&search);
    let length = stage.resampling.unwrap().transforms[0].length;
    assert_eq!(4 * 8 * length as u64, DEFAULT_LARGEST_BUFFER);
    assert_valid(&search, 1, Variant::default().with(Change::Run(2)));

    search.plan.grid.steps[0] /= 2.0;
    let stage = stage_of(&search);
    let refusal = validated(&stage, Variant::default(), DEFAULT_LARGEST_BUFFER).unwrap();
    assert!(refusal.contains("256 MiB"), "{refusal}");
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_table_of_sfts_that_passes_the_largest_buffer_is_refused() {
    let mut search = small("DemodBest");
    // In proportion: 48 bytes for each SFT, against 8 for each of its bins.
    search.data.kept.count = 1;
    let stage = stage_of(&search);
    let refusal = validated(&stage, Variant::default(), 100).unwrap();
    assert!(refusal.contains("fewer or longer SFTs"), "{refusal}");
}
