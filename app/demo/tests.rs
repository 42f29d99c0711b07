use std::f64::consts::{FRAC_PI_2, TAU};
use std::ops::ControlFlow;

use super::grid::{PresetGrid, cos_separation};
use super::*;
use crate::astro::SkyPosition;
use crate::lalsuite::options::words;
use crate::{Config, Outcome, Search};

fn config(scene: &Scene) -> Config {
    let args = [scene.args.clone(), words("--device=cpu")].concat();
    Config::from_args(&args, &scene.files).unwrap()
}

fn search(request: SceneSpec) -> (Scene, Outcome) {
    let scene = Scene::new(&request).unwrap();
    let config = config(&scene);
    let run = Search::run(&config, &scene.files, |event| {
        assert!(!matches!(event, crate::Event::Warning(_)), "{event:?}");
        ControlFlow::Continue(())
    });
    let outcome = pollster::block_on(run).unwrap();
    (scene, outcome)
}

fn of(preset: Preset) -> SceneSpec {
    SceneSpec {
        preset,
        ..SceneSpec::default()
    }
}

/// `CHIRPLESS_PRESET_SEEDS` adds so many random pulsars to each preset's three awkward ones.
#[test]
fn a_pulsar_anywhere_is_found_well_above_the_noise_of_the_largest_size() {
    let seeds = std::env::var("CHIRPLESS_PRESET_SEEDS").map_or(0, |count| count.parse().unwrap());
    for preset in Preset::ALL {
        let [lowest, highest] = preset.about().frequency;
        let awkward = [
            (lowest, 0.0, FRAC_PI_2),
            (highest, TAU, 0.0),
            (lowest, 1.6, -1.16),
        ];
        let placed = awkward.map(|(frequency, alpha, delta)| SceneSpec {
            frequency: Some(frequency),
            alpha: Some(alpha),
            delta: Some(delta),
            ..of(preset)
        });
        let drawn = (0..seeds).map(|seed| SceneSpec { seed, ..of(preset) });
        for request in placed.into_iter().chain(drawn) {
            let (scene, outcome) = search(request);
            let best = outcome.toplists.last().unwrap().candidates[0];
            let loudest = outcome.toplists[0].candidates[0];
            println!(
                "{preset:?}: 2F {:.1} of {:.1}, {:.2} rad off, {:?}",
                best.score.two_f,
                loudest.score.two_f,
                cos_separation(best.sky, scene.sky).min(1.0).acos(),
                outcome.search_time
            );
            // Noise passes a mean 2F of 18 in eight segments once in 1e15 templates.
            let is_found = scene.found(&outcome) && best.score.two_f > 18.0;
            assert!(is_found, "{request:?}");
            let is_loudest = scene.is_pulsar(loudest.sky, loudest.spin);
            assert_eq!(is_loudest, scene.line.is_none());
        }
    }
}

#[test]
fn a_weak_pulsar_is_lost() {
    for preset in [Preset::Directed, Preset::Line] {
        let (request, strength) = (of(preset), Some(0.2));
        let (scene, outcome) = search(SceneSpec {
            strength,
            ..request
        });
        assert!(!scene.found(&outcome), "{preset:?}");
    }
}

#[test]
fn a_noise_peak_at_the_pulsars_place_is_no_find() {
    let (mut scene, outcome) = search(SceneSpec {
        strength: Some(1e-3),
        ..of(Preset::AllSky)
    });
    let peak = outcome.toplists[0].candidates[0];
    (scene.sky, scene.spin) = (peak.sky, peak.spin);
    assert!(scene.is_pulsar(peak.sky, peak.spin) && !scene.found(&outcome));
    // `chirpless cluster` prints 13.40 for this search.
    assert!((noise_threshold(scene.templates as f64, 8) - 13.40).abs() < 0.01);
}

#[test]
fn a_search_is_resized_by_its_first_batches() {
    // A device with a fixed cost for each search, and a slow start. Gives the sizes that it runs.
    let sizes = |mut sizing: Sizing, size_per_second: f64, overhead: f64| {
        let mut sizes = vec![sizing.size];
        let mut time = 0.0;
        while !sizing.is_final() {
            time += 0.04;
            assert!(time < 1.0, "it is decided within a second");
            let done =
                f64::max(time - 0.2, 0.1 * time) / (overhead + sizing.size / size_per_second);
            if sizing.needs_restart(time, done.min(1.0)) {
                time = 0.0;
                sizes.push(sizing.size);
            }
        }
        sizes
    };
    let gpu = || Sizing::new(None, Some(10.0), true);
    assert_eq!(sizes(gpu(), 900.0, 0.0), [10_000.0]);
    assert_eq!(sizes(gpu(), 37.0, 0.0), [10_000.0, 370.0]);
    assert_eq!(sizes(gpu(), 1e6, 2.0), [10_000.0, LARGEST_SIZE]);
    assert_eq!(sizes(gpu(), 100.0, 30.0).len(), 3);
    let cpu = Sizing::new(None, Some(10.0), false);
    assert_eq!(sizes(cpu, 0.01, 0.0), [20.0, 1.0]);
    assert_eq!(sizes(Sizing::new(Some(7.0), None, true), 1e6, 0.0), [7.0]);
    assert_eq!(sizes(Sizing::new(None, Some(0.0), true), 1e6, 0.0), [1.0]);
}

#[test]
fn the_line_is_loud_in_one_detector_and_the_pulsar_in_both() {
    let (scene, outcome) = search(of(Preset::Line));
    let [by_two_f, robust] = [0, 1].map(|list| outcome.toplists[list].candidates[0]);
    let line = scene.line.unwrap();
    assert!((by_two_f.spin.frequency() / line - 1.0).abs() < 1e-4);
    let [h1, l1, ..] = by_two_f.score.detector_two_f;
    assert!(h1 > 100.0 && l1 < 8.0 && by_two_f.score.log10_bsgl < 0.0);
    let [h1, l1, ..] = robust.score.detector_two_f;
    assert!(h1 > 12.0 && l1 > 12.0);
}

#[test]
fn every_size_has_its_templates_and_the_data_for_them() {
    for preset in Preset::ALL {
        let smallest = preset.templates(1.0) as f64;
        assert!((0.9e7..1.2e7).contains(&smallest));
        for size in (0..48).map(|step| 1.258f64.powi(step)) {
            let ratio = preset.templates(size) as f64 / (size * smallest);
            assert!((0.8..1.25).contains(&ratio), "{preset:?} {size}: {ratio}");
        }
        for size in [1.0, 37.0, f64::INFINITY] {
            let scene = Scene::new(&SceneSpec { size, ..of(preset) }).unwrap();
            let (spec, resources) = (&scene.spec, &Default::default());
            let prepared = crate::plan::prepare(spec, resources, &scene.files, &mut Vec::new());
            let grid = prepared.unwrap().plan.grid;
            assert_eq!(grid.template_count(), scene.templates);
        }
    }
}

#[test]
fn a_larger_search_finds_the_same_pulsar() {
    for preset in [Preset::Demo, Preset::Directed] {
        let (scene, outcome) = search(SceneSpec {
            size: 8.0,
            ..of(preset)
        });
        assert_eq!(scene.spin, of(preset).pulsar().unwrap().spin);
        assert!(scene.found(&outcome));
    }
}

#[test]
fn the_all_sky_grid_leaves_no_hole() {
    let points = PresetGrid::new(Preset::AllSky.recipe(), 1.0).sky(SkyPosition::default());
    for seed in 0..500 {
        let request = of(Preset::AllSky);
        let sky = SceneSpec { seed, ..request }.pulsar().unwrap().sky;
        let is_near = |point: &SkyPosition| cos_separation(*point, sky) > 0.22f64.cos();
        assert!(points.iter().any(is_near));
    }
}

#[test]
fn values_out_of_range_are_refused_by_name() {
    let refusal = |request| Scene::new(&request).unwrap_err().to_string();
    let demo = of(Preset::Demo);
    let (frequency, strength) = (Some(100.0), Some(f64::NAN));
    assert!(refusal(SceneSpec { frequency, ..demo }).contains("from 59.002 to 59.018 Hz"));
    assert!(refusal(SceneSpec { strength, ..demo }).contains("strength"));
    let (delta, size) = (Some(45.0), f64::NAN);
    assert!(refusal(SceneSpec { delta, ..demo }).contains("radians"));
    assert!(refusal(SceneSpec { size, ..demo }).contains("size"));
    let unknown = "allsky".parse::<Preset>().unwrap_err().to_string();
    assert!(unknown.contains("demo, all-sky, directed, line"));
}
