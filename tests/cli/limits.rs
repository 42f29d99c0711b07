//! Upper limits per band, where some bands hold a pulsar, a line or a notch.

use chirpless::internal::study::{BandMark, FollowUp, Sensitivity};

use crate::cli::study::json;
use crate::common::{succeed, table};
use crate::scene::{SOURCE, Scene, sfts};

/// Three bands, of which `SOURCE` lies in the first.
const BANDS: &str = "--Freq=49.99 --FreqBand=0.09 --skyGridFile={1,0.5} --FstatMethod=ResampBest";

fn limits(scene: &Scene, flags: &str) -> Sensitivity {
    json(&mut scene.command(&format!("sensitivity out --templates=0 {flags}")))
}

fn marks(outcome: &Sensitivity) -> Vec<Option<BandMark>> {
    outcome.bands.iter().map(|band| band.mark).collect()
}

#[test]
fn each_band_is_limited_by_its_own_loudest_candidate() {
    let scene = Scene::new("");
    let rows = scene
        .toplist(&format!("{BANDS} --toplistBand=0.03"))
        .candidates();
    let outcome = limits(
        &scene,
        "--injections=301 --distance=2 --table=bands.csv --figures=plots",
    );
    assert_eq!(
        (marks(&outcome), outcome.trials.len()),
        (vec![None; 3], 301)
    );
    let mut trials = outcome.trials.iter();
    for band in &outcome.bands {
        let edges = band.frequency[0]..band.frequency[1];
        let loudest = rows.iter().find(|it| edges.contains(&it.spin.frequency()));
        assert_eq!(band.threshold, loudest.map(|it| it.score.two_f.into()));
        assert!(
            (trials.by_ref().take(band.injected)).all(|it| edges.contains(&it.source.frequency))
        );
        let [at_90, at_95] = [band.upper_limit, band.upper_limit95].map(|it| it.unwrap().value);
        assert!((1.03..1.3).contains(&(at_95 / at_90)), "{band:?}");
        assert!((at_90 / outcome.upper_limit.unwrap().value - 1.0).abs() < 0.15);
        assert!(
            (band.depth.unwrap().value * at_90 / 1e-23 - 1.0).abs() < 0.03,
            "{band:?}"
        );
        // h0 = 1.057e-26 for an ellipticity of 1e-6 at 1 kpc and 100 Hz.
        let expected = 1e-6 * at_90 / 1.057e-26 * 2.0 * (100.0 / edges.start).powi(2);
        assert!((band.ellipticity.unwrap().value / expected - 1.0).abs() < 1e-3);
    }
    let csv = scene.read("bands.csv");
    assert!(csv.starts_with("freq_min,freq_max,h0_90,") && csv.lines().count() == 4);
    assert!(scene.read("plots/upper-limits.svg").contains("95%"));
    assert!(scene.path("plots/ellipticity-limits.png").exists());
    assert!(
        scene
            .complaint("sensitivity out --FreqBand=0.1")
            .contains("covers 49.99 to 50.08 Hz")
    );
    assert!(
        scene
            .complaint("sensitivity out --band=1e-5")
            .contains("--band must be at least")
    );
}

#[test]
fn a_pulsar_and_a_line_raise_no_other_limit() {
    let [quiet, busy] = [String::new(), format!("{SOURCE}}} --lines=50.07:3e-24")].map(|flags| {
        let scene = Scene::new(&flags);
        scene.search(&format!("{BANDS} --toplistBand=0.03"));
        (limits(&scene, "--injections=300"), scene)
    });
    let ((quiet, _), (busy, scene)) = (quiet, busy);
    assert_eq!(
        marks(&busy),
        [Some(BandMark::Signal), None, Some(BandMark::Disturbed)]
    );
    assert_eq!(busy.bands[2].upper_limit, None);
    assert_eq!(busy.upper_limit, busy.bands[1].upper_limit);
    let ratio = busy.upper_limit.unwrap().value / quiet.bands[1].upper_limit.unwrap().value;
    assert!((ratio - 1.0).abs() < 0.2, "{ratio}");
    let ratio = busy.threshold.unwrap() / quiet.bands[1].threshold.unwrap();
    assert!((ratio - 1.0).abs() < 0.03, "{ratio}");

    // A long toplist reaches past the pulsar's own templates.
    scene.search(&format!("{BANDS} --toplistBand=0.03 --nCand1=300"));
    let beside = &limits(&scene, "--injections=200").bands[0];
    let ratio = beside.upper_limit.unwrap().value / quiet.bands[0].upper_limit.unwrap().value;
    assert!(
        beside.mark == Some(BandMark::Signal) && (ratio - 1.0).abs() < 0.2,
        "{beside:?}"
    );

    scene.search(&format!("{BANDS} --nCand1=3"));
    let hidden = limits(&scene, "--band=0.03 --injections=60");
    let quiet = hidden
        .bands
        .iter()
        .find(|band| band.frequency == [50.02, 50.05])
        .unwrap();
    assert_eq!(
        (quiet.mark, hidden.upper_limit),
        (Some(BandMark::Saturated), None)
    );
}

#[test]
fn the_toplists_floor_bounds_a_band_without_a_row() {
    let scene = Scene::new("");
    let only = scene.toplist(&format!("{BANDS} --nCand1=1")).candidates()[0];
    let outcome = limits(&scene, "--band=0.03 --injections=90");
    assert_eq!(outcome.bands.len(), 3);
    for band in outcome.bands {
        assert_eq!(band.threshold, Some(only.score.two_f.into()));
        assert!(band.upper_limit.is_some(), "{band:?}");
    }
}

#[test]
fn a_zeroed_notch_has_no_limit() {
    let scene = Scene::new("");
    let (name, mut bytes) = (scene.first_sft(), Vec::new());
    for (header, mut bins) in sfts(&scene.path(&name)) {
        bins[240..246].fill(0.0.into());
        bytes.extend(header.block_with(header.first_bin, &bins, ""));
    }
    scene.write(&name, bytes);
    scene.search(&format!("{BANDS} --toplistBand=0.03"));
    let outcome = limits(&scene, "--injections=120");
    assert_eq!(
        marks(&outcome),
        [None, None, Some(BandMark::Cleaned), None, None]
    );
    let (notch, [low, high]) = (&outcome.bands[2], outcome.bands[2].frequency);
    assert!(notch.reason.contains("zero at 50.0333 to 50.0361 Hz in H1"));
    // The Doppler shift is −4.5 mHz.
    assert!(
        (50.032..50.0333).contains(&low) && (50.0406..50.042).contains(&high),
        "{notch:?}"
    );
    assert_eq!((notch.upper_limit, outcome.trials.len()), (None, 120));
}

#[test]
fn one_template_has_the_limit_of_the_chi_squared_distribution() {
    let one = "--Freq=50.003 --FreqBand=0 --skyGridFile={1,0.5}";
    for flags in [String::new(), format!("{SOURCE}}}")] {
        let scene = Scene::new(&flags);
        scene.write("segments.txt", "1300000000 1300172800\n");
        succeed(&mut scene.command(&format!("search @search.cfg {one}")));
        let two_f = f64::from(table(&scene.path("out")).candidates()[0].score.two_f);
        let outcome = limits(&scene, "--injections=400");
        assert_eq!(outcome.threshold, Some(two_f));
        // A low 2F excludes nothing that the follow-up would not confirm.
        let followed: FollowUp = json(&mut scene.command("follow-up out"));
        let needed = two_f.max(followed.candidates[0].threshold);
        let expected = limits(&scene, &format!("--injections=40 --threshold={needed}"));
        let ratio = outcome.upper_limit.unwrap().value / expected.analytic_limit.unwrap();
        assert!((0.92..1.12).contains(&ratio), "2F of {two_f}: {ratio}");
    }
}

#[test]
fn separate_targets_get_the_limit_of_their_own_positions() {
    let scene = Scene::new("");
    scene.search("");
    let [usual, points] =
        ["", "--sky=points"].map(|sky| limits(&scene, &format!("--injections=50 {sky}")));
    assert!(
        usual
            .warnings
            .concat()
            .contains("only for sources at those points")
    );
    assert!(usual.upper_limit.is_some() && usual.upper_limit == points.upper_limit);
}
