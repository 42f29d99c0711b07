//! Plans for small data. Their times are checked by `tools/measure-study`, not here,
//! and their mismatch and depth in `forecast_tests.rs`.

use std::ops::ControlFlow;

use super::super::scene::Scene;
use super::*;
use crate::lalsuite::options::words;
use crate::lalsuite::{PlanRequest, Proposal, propose, segment};
use crate::search::SearchJob;
use crate::{Config, MemoryFiles, Search, Simulation};

fn request(target: Option<Target>) -> PlanRequest {
    PlanRequest {
        data_files: "*.sft".to_owned(),
        target,
        band: [99.995, 100.005],
        spin_downs: target.is_none().then_some([-2e-10, 0.0]),
        // Ample even on a busy machine.
        seconds: 100.0,
        args: words("--device=cpu"),
    }
}

fn plan(request: &PlanRequest, files: &MemoryFiles) -> Result<Proposal> {
    pollster::block_on(propose(request, files, 1, &mut |_| ()))
}

#[test]
fn a_proposal_has_the_forecast_of_its_own_flags() {
    let files = Scene::new(0.0, "").files;
    let target = Target {
        alpha: 1.0,
        delta: 0.5,
        age: Some(300.0),
    };
    for target in [None, Some(target)] {
        let proposal = plan(&request(target), &files).unwrap();
        assert_eq!(proposal.sky_points > 1, target.is_none());
        assert!(proposal.estimate.warnings.is_empty(), "{proposal:?}");
        let config = Config::from_args(&proposal.args(), &files).unwrap();
        let outline = config.outline(&files);
        let skeleton = with_real_noise(&outline, &files).unwrap();
        let forecast = pollster::block_on(mismatch_and_depth(&outline.plan, &skeleton));
        let (mismatch, depth) = forecast.unwrap();
        assert_eq!(proposal.mismatch, mismatch);
        // The follow-up's threshold can cost more.
        assert!(
            (0.6..=1.0).contains(&(proposal.depth / depth)),
            "{proposal:?} {depth}"
        );
    }
}

#[test]
fn a_binary_is_planned_with_orbits_and_no_spin_down() {
    let target = Target {
        alpha: 1.0,
        delta: 0.5,
        age: None,
    };
    let (mut request, files) = (request(Some(target)), Scene::new(0.0, "").files);
    request.args.extend(words(
        "--orbitasini=0.1 --orbitasiniBand=0.02 --orbitPeriod=68023.8 --orbitTp=1e9 --orbitTpBand=1000",
    ));
    let proposal = plan(&request, &files).unwrap();
    let config = Config::from_args(&proposal.args(), &files).unwrap();
    let grid = config.outline(&files).plan.grid;
    assert!(proposal.orbits > 20 && proposal.orbits == grid.orbit_count());
    assert_eq!(
        proposal.estimate.templates,
        (proposal.orbits * grid.fine_frequencies) as u64
    );
    assert!(
        (0.001..0.5).contains(&proposal.mismatch.value),
        "{proposal:?}"
    );
}

#[test]
fn an_estimate_has_the_size_of_the_search_and_its_faults() {
    let scene = Scene::new(0.0, "");
    let estimated =
        |scene: &Scene| pollster::block_on(estimate(SearchJob::of(&scene.config, &scene.files)));
    let own = estimated(&scene).unwrap();
    assert_eq!(own.templates, scene.search().setup.templates);
    assert_eq!(own.gpu_bytes, 0);
    let [low, high] = own.band;
    assert!(99.94 < low && low < 99.96 && 100.04 < high && high < 100.06);
    let error = estimated(&scene.with_flags("--blocksRngMed=301")).unwrap_err();
    assert!(error.to_string().contains("needs the band"));
}

#[test]
fn every_segment_list_suits_a_search_of_ragged_data() {
    let mut files = MemoryFiles::new();
    for (name, step) in [("H1", 14), ("L1", 1)] {
        let starts = (0..400).filter(|at| at * at % 17 < step);
        let starts =
            Vec::from_iter(starts.map(|at| (1_370_000_000 + 1800 * at + step).to_string()));
        let made = Simulation::in_memory(&format!(
            "--IFOs={name} --sqrtSX=1 --fmin=99.9 --Band=0.2 --Tsft=1800 --randSeed=1 --timestampsFiles={{{}}}",
            starts.join(";")
        ));
        let (_, bytes) = Scene::file_of(&made.unwrap(), name);
        files.insert(format!("{name}.sft"), bytes);
    }
    let data = one_segment(&DataSpec::default(), &files).unwrap();
    let sequence = SftSequence::new(&data, data.segments[0].centre);
    let lists = segments::all_lists(&sequence);
    assert!(lists.len() > 10);
    for list in lists {
        let rows = Vec::from_iter(segments::times(&list, &sequence).iter().map(segment));
        files.insert("list", rows.join("\n"));
        let line =
            "--DataFiles1=*.sft --segmentList=list --skyRegion=(1,1) --Freq=100 --device=cpu";
        let config = Config::of_line(line, &files).unwrap();
        let search = Search::run(&config, &files, |_| ControlFlow::Continue(()));
        let sfts: usize = list.iter().map(ExactSizeIterator::len).sum();
        assert_eq!(pollster::block_on(search).unwrap().setup.sfts, sfts);
    }
}

#[test]
fn a_plan_weights_each_detector_by_its_noise() {
    let h0 = |noise: &str| {
        let flags = "--IFOs=H1,L1 --fmin=99.9 --Band=0.2 --startTime=1370000000 --duration=259200 --randSeed=1";
        let files = Simulation::in_memory(&format!("{flags} --sqrtSX={noise}")).unwrap();
        let target = Target {
            alpha: 1.0,
            delta: 0.5,
            age: Some(1e4),
        };
        plan(&request(Some(target)), &files).unwrap().h0.unwrap()
    };
    // Half the data, with twice the noise.
    let ratio = h0("2e-23,1e-21") / h0("1e-23,1e-23");
    assert!((ratio / 8f64.sqrt() - 1.0).abs() < 0.1, "{ratio}");
}

#[test]
fn a_frequency_step_that_loses_most_signals_is_warned_of() {
    let scene = Scene::new(0.0, "");
    let warnings = |step: f64| {
        let (mut spec, mut warnings) = (scene.config.spec().clone(), Vec::new());
        spec.grid.frequency.step = step;
        plan::outline(&spec, &scene.files, &mut warnings).unwrap();
        warnings.concat()
    };
    assert_eq!(warnings(8e-6), "");
    // A step of ten bins keeps a tenth.
    assert!(warnings(10.0 / 172_800.0).contains("lose about 90%"));
}

#[test]
fn a_hopeless_budget_is_refused() {
    let hopeless = PlanRequest {
        seconds: 1e-4,
        ..request(None)
    };
    let error = plan(&hopeless, &Scene::new(0.0, "").files).unwrap_err();
    assert!(error.to_string().contains("raise --budget"), "{error}");
}
