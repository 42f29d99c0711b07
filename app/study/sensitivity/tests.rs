//! The campaign against the search itself, and against theory.

use super::super::scene::Scene;
use super::*;
use crate::stats::Statistic;

fn campaign(scene: &Scene, request: SensitivityRequest) -> Result<Sensitivity> {
    pollster::block_on(sensitivity(
        crate::search::SearchJob::of(&scene.config, &scene.files),
        &request,
        &mut |_| (),
    ))
}

#[test]
fn an_injection_gives_what_the_whole_search_gives_with_it() {
    for (flags, statistic) in [
        ("", Statistic::TwoF),
        (
            "--computeBSGL --SortToplist=2 --Fstar0sc=55 --oLGX=0.01,0.01",
            Statistic::Bsgl,
        ),
    ] {
        let scene = Scene::new(0.0, flags);
        let request = SensitivityRequest {
            injections: Some(10),
            strains: vec![3e-25],
            ..Default::default()
        };
        for trial in &campaign(&scene, request).unwrap().trials[..3] {
            let searched = scene
                .with_flags(&format!("{flags} {}", Scene::injection(trial)))
                .search();
            let best = searched.toplists[0].candidates[0];
            let ratio = f64::from(best.score.value(statistic)) / trial.value;
            assert!((ratio - 1.0).abs() < 0.04, "{best:?} {trial:?}");
        }
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_gpu_gives_the_same_trials() {
    let scene = Scene::new(
        0.0,
        "--computeBSGL --SortToplist=2 --Fstar0sc=55 --oLGX=0.01,0.01",
    );
    let request = SensitivityRequest {
        injections: Some(10),
        templates: 0,
        strains: vec![3e-25],
        ..Default::default()
    };
    let [gpu, cpu] = [&scene.on_gpu(), &scene].map(|own| campaign(own, request.clone()).unwrap());
    for (gpu, cpu) in gpu.trials.iter().zip(&cpu.trials) {
        assert_eq!(gpu.loudest, cpu.loudest);
        assert!(
            (gpu.value / cpu.value - 1.0).abs() < 1e-3,
            "{gpu:?} {cpu:?}"
        );
        assert!(
            (gpu.mismatch - cpu.mismatch).abs() < 1e-3,
            "{gpu:?} {cpu:?}"
        );
    }
}

#[test]
fn the_upper_limit_is_near_the_analytic_one() {
    let mut request = SensitivityRequest {
        injections: Some(400),
        templates: 0,
        sky: SkyChoice::All,
        ..Default::default()
    };
    let scene = Scene::new(0.0, "");
    // Near the noise, a signal gains most from having many templates.
    let faint = campaign(&scene, request.clone()).unwrap();
    let [all, one] = [faint.analytic_limit, faint.one_template_limit]
        .map(|estimate| faint.upper_limit.unwrap().value / estimate.unwrap());
    assert!((all - 1.0).abs() < 0.1 && one < 0.95 * all, "{all} {one}");

    request.threshold.value = Some(20.0);
    let outcome = campaign(&scene, request).unwrap();
    let (limit, analytic) = (
        outcome.upper_limit.unwrap(),
        outcome.analytic_limit.unwrap(),
    );
    assert!(
        (limit.value / analytic - 1.0).abs() < 0.1,
        "{limit:?} {analytic}"
    );
    assert!(
        (0.01..0.06).contains(&(limit.error / limit.value)),
        "{limit:?}"
    );
    // The harmonic mean of the powers of 4e-24 and 5e-24.
    assert!(
        (outcome.noise / 4.417e-24 - 1.0).abs() < 0.02,
        "{}",
        outcome.noise
    );
    let curve = &outcome.efficiency;
    assert!(
        curve[0].share.value < 0.2 && curve[curve.len() - 1].share.value > 0.85,
        "{curve:?}"
    );
}

#[test]
fn amplitudes_that_miss_the_limit_give_none() {
    let request = SensitivityRequest {
        injections: Some(20),
        templates: 0,
        strains: vec![1e-27, 2e-27],
        ..Default::default()
    };
    let outcome = campaign(&Scene::new(0.0, ""), request.clone()).unwrap();
    assert_eq!((outcome.upper_limit, outcome.depth), (None, None));
    assert!(outcome.warnings.iter().any(|text| text.contains("--h0")));
    let error = campaign(&Scene::new(0.0, "--SortToplist=1"), request).unwrap_err();
    assert!(error.to_string().contains("--threshold"));
}
