//! Small versions of what `tools/measure-study` measures in full.

use super::super::scene::{SKY, SPIN, Scene};
use super::*;
use crate::Template;
use crate::engine::Device;
use crate::plan;
use crate::study::{Searched, SensitivityRequest, SkyChoice, sensitivity};

fn follow(scene: &Scene, candidates: Vec<Parameters>) -> Vec<Followed> {
    follow_within(scene, candidates, None)
}

fn follow_within(
    scene: &Scene,
    candidates: Vec<Parameters>,
    sky_radius: Option<f64>,
) -> Vec<Followed> {
    let request = FollowUpRequest {
        candidates,
        sky_radius,
        ..Default::default()
    };
    let outcome = pollster::block_on(follow_up(
        crate::search::SearchJob::of(&scene.config, &scene.files),
        &request,
        &mut |_| (),
    ));
    outcome.unwrap().candidates
}

fn toplist(scene: &Scene) -> Vec<Parameters> {
    let candidates = scene.search().toplists.remove(0).candidates;
    (candidates
        .iter()
        .map(|own| Parameters::new(own.sky, own.spin)))
    .collect()
}

#[test]
fn a_signal_is_confirmed_with_its_parameters() {
    let scene = Scene::new(1.5e-25, "");
    let followed = follow(&scene, toplist(&scene)[..1].to_vec()).remove(0);
    assert_eq!(followed.verdict, Verdict::Confirmed, "{followed:?}");
    let segments: Vec<usize> = followed.stages.iter().map(|stage| stage.segments).collect();
    assert_eq!(segments, [12, 6, 3, 2, 1]);
    let truth = Parameters::new(SKY, SPIN).named();
    for (at, (name, value)) in followed.best.named().into_iter().enumerate() {
        let error = followed.errors.named()[at].1;
        assert!(
            (value - truth[at].1).abs() <= 3.5 * error,
            "{name}: {followed:?}"
        );
    }
    for (measured, truth) in [
        (followed.h0, 1.5e-25),
        (followed.cosi, 0.4),
        (followed.psi, 0.3),
    ] {
        assert!(
            (measured.value - truth).abs() < 3.0 * measured.error,
            "{measured:?}"
        );
        assert!(measured.error < 0.25 * truth, "{measured:?}");
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_gpu_finds_the_same_peak() {
    let scene = Scene::new(2e-25, "");
    let candidates = toplist(&scene)[..2].to_vec();
    let on_gpu = follow(&scene.on_gpu(), candidates.clone());
    assert_eq!(
        [on_gpu[0].verdict, on_gpu[1].verdict],
        [Verdict::Confirmed, Verdict::Duplicate]
    );
    for (gpu, cpu) in on_gpu.iter().zip(follow(&scene, candidates)) {
        assert_eq!(gpu.verdict, cpu.verdict);
        assert!(
            (gpu.two_f / cpu.two_f - 1.0).abs() < 1e-3,
            "{gpu:?} {cpu:?}"
        );
        assert!((gpu.best.frequency - cpu.best.frequency).abs() < 0.2 * cpu.errors.frequency);
    }
}

#[test]
fn a_template_far_down_a_flank_leads_to_the_source() {
    let scene = Scene::new(4e-25, "");
    let source = Parameters::new(SKY, SPIN);
    let candidates = [0.0, -2e-10, 1e-10].map(|away| Parameters {
        f1dot: source.f1dot + away,
        ..source
    });
    let followed = follow_within(&scene, candidates.to_vec(), Some(0.01));
    let two_fs = Vec::from_iter(followed.iter().map(|own| own.two_f));
    assert!(
        two_fs.iter().all(|two_f| *two_f > 0.98 * two_fs[0]),
        "{two_fs:?}"
    );
}

#[test]
fn the_loudest_of_noise_is_not_confirmed() {
    let scene = Scene::new(0.0, "");
    let followed = follow(&scene, toplist(&scene));
    assert_eq!(followed.len(), 100);
    assert!(
        followed
            .iter()
            .all(|own| matches!(own.verdict, Verdict::Inconclusive | Verdict::Rejected))
    );
}

/// The threshold for the scene's source, after each of two changes to the search's grid.
fn thresholds(request: FollowUpRequest, change: impl Fn(&mut crate::Grid, usize)) -> [f64; 2] {
    let Scene { config, files } = &Scene::new(0.0, "");
    let mut outline = plan::outline(config.spec(), files, &mut Vec::new()).unwrap();
    let mut searched = Searched::load(&mut outline, SearchJob::of(config, files)).unwrap();
    [0, 1].map(|at| {
        change(&mut searched.plan.grid, at);
        let evaluator = pollster::block_on(searched.evaluator(&Device::Cpu)).unwrap();
        let follower = Follower::new(&searched, &evaluator, &request);
        follower
            .thresholds(&follower.region(Template::new(SKY, SPIN)))
            .coherent
    })
}

#[test]
fn a_coarser_grid_of_the_same_ranges_keeps_the_threshold() {
    let [usual, coarse] = thresholds(FollowUpRequest::default(), |grid, at| {
        let factor = [1, 10][at];
        grid.steps[0] *= factor as f64;
        grid.fine_frequencies /= factor;
        grid.counts[0] /= factor;
    });
    assert!((usual - coarse).abs() < 0.5, "{usual} and {coarse}");
}

#[test]
fn a_direction_that_only_the_follow_up_searches_counts_as_trials() {
    let request = FollowUpRequest {
        sky_radius: Some(0.3),
        ..Default::default()
    };
    let [patch, point] = thresholds(request, |grid, at| grid.sky.truncate([usize::MAX, 1][at]));
    // The patch is small beside the radius, so both reach about as much of the sky.
    assert!((0.0..1.5).contains(&(patch - point)), "{patch} and {point}");
}

#[test]
fn random_signals_are_confirmed_and_their_errors_are_of_the_right_size() {
    let quiet = Scene::new(0.0, "");
    let request = SensitivityRequest {
        injections: Some(24),
        templates: 0,
        sky: SkyChoice::All,
        strains: vec![1.8e-25],
        ..Default::default()
    };
    let campaign = pollster::block_on(sensitivity(
        crate::search::SearchJob::of(&quiet.config, &quiet.files),
        &request,
        &mut |_| (),
    ));
    let mut squares = Vec::new();
    for trial in campaign
        .unwrap()
        .trials
        .iter()
        .filter(|trial| trial.two_f > 16.0)
    {
        let scene = quiet.with_flags(&Scene::injection(trial));
        let followed = follow(&scene, vec![trial.loudest]).remove(0);
        assert_eq!(
            followed.verdict,
            Verdict::Confirmed,
            "{trial:?} {followed:?}"
        );
        let [best, errors, truth] =
            [followed.best, followed.errors, trial.source].map(|own| own.named());
        squares.extend((0..4).map(|at| ((best[at].1 - truth[at].1) / errors[at].1).powi(2)));
    }
    squares.sort_by(f64::total_cmp);
    // The median of a squared normal deviate is 0.45.
    assert!(
        squares.len() > 60 && (0.2..0.9).contains(&squares[squares.len() / 2]),
        "{squares:?}"
    );
}

#[test]
fn a_signal_in_one_detector_is_rejected_and_one_in_a_third_of_the_data_is_a_transient() {
    let (loud, quiet) = (Scene::new(5e-25, ""), Scene::new(0.0, ""));
    let verdict = |parts: [(&Scene, &str, std::ops::Range<usize>); 2]| {
        let mut scene = quiet.with_flags("");
        for (source, detector, thirds) in parts {
            scene.take_sfts(source, detector, thirds);
        }
        follow(&scene, vec![Parameters::new(SKY, SPIN)]).remove(0)
    };
    let one_detector = verdict([(&loud, "H1", 0..3), (&quiet, "L1", 0..3)]);
    assert!(
        one_detector.reason.starts_with("H1 alone"),
        "{one_detector:?}"
    );
    let transient = verdict([(&loud, "H1", 0..1), (&loud, "L1", 0..1)]);
    assert_eq!(
        [one_detector.verdict, transient.verdict],
        [Verdict::Rejected, Verdict::Transient]
    );
}
