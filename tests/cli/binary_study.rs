//! The steps after a search with orbits.

use chirpless::internal::study::cluster::{Clustering, Doubt};
use chirpless::internal::study::{FollowUp, Followed, Posterior, Sensitivity, Verdict};

use super::study::json;
use crate::common::{on_each_engine, stderr, succeed};
use crate::scene::Scene;

/// asini, period, time of periapsis, eccentricity and argument.
const CIRCULAR: [f64; 5] = [1.4417, 68_023.9, 1_300_010_021.0, 0.0, 0.0];
const ECCENTRIC: [f64; 5] = [0.8012, 68_023.9, 1_300_010_021.0, 0.3008, 2.001];
const SEARCH: &str = "--DataFiles1=*.sft --tStack=43200 --nStacksMax=6 --refTime=1300000000 \
    --skyRegion=(4.2757,-0.273) --Freq=100 --FreqBand=0.003 --dFreq=1e-5 --FstatMethod=ResampBest \
    --orbitPeriod=68022 --orbitPeriodBand=4 --orbitTp=1300010000 --orbitTpBand=50 --nCand1=200 --fnameout=out";

/// Three days of a source at the place of Sco X-1, searched with these further `flags`.
fn searched((orbit, h0): ([f64; 5], f64), flags: &str, device: &str) -> Scene {
    let [asini, period, tp, ecc, argp] = orbit;
    let scene = Scene::empty();
    succeed(&mut scene.command(&format!(
        "simulate --IFOs=H1,L1 --sqrtSX=4e-24 --fmin=99.8 --Band=0.4 --Tsft=720 --randSeed=5 --outSFTdir=. \
         --startTime=1300000000 --duration=259200 --injectionSources={{Alpha=4.2757;Delta=-0.273;Freq=100.001234;\
         refTime=1300000000;h0={h0:e};cosi=0.4;psi=0.3;phi0=1;orbitasini={asini};orbitPeriod={period};\
         orbitTp={tp};orbitEcc={ecc};orbitArgp={argp}}}"
    )));
    succeed(&mut scene.command(&format!("search {SEARCH} {flags} --device={device}")));
    scene
}

fn assert_measured(found: &Followed, truth: [f64; 5]) {
    assert_eq!(found.verdict, Verdict::Confirmed, "{found:?}");
    assert!((found.best.frequency - 100.001234).abs() < 4.0 * found.errors.frequency);
    assert!((found.h0.value - 5e-25).abs() < 4.0 * found.h0.error);
    let [best, errors] = [found.best, found.errors].map(|own| own.orbit.unwrap().values());
    for at in 0..5 {
        let gap = (best[at] - truth[at]).abs();
        assert!(gap <= 4.0 * errors[at], "{at}: {best:?} {errors:?}");
        assert_eq!(errors[at] > 0.0, truth[at] > 0.0);
    }
}

fn a_binary_is_measured_and_limits_are_for_binaries(device: &str) {
    let scene = searched(
        (CIRCULAR, 5e-25),
        "--orbitasini=1.438 --orbitasiniBand=0.006",
        "cpu",
    );
    let run = |line: &str| scene.command(&format!("{line} --device={device}"));
    let clustering: Clustering = json(&mut run("cluster out -o clusters.csv"));
    assert_eq!(clustering.unmarked().count(), 1);
    // Only the orbit takes it this far.
    scene.write("lines", "100.022 0.0002 0.0002\n");
    let beside_line: Clustering = json(&mut run("cluster out --lines=lines"));
    assert!(beside_line.clusters[0].marks.contains(&Doubt::Line));

    let outcome: FollowUp = json(&mut run("follow-up out --top=30 -o f.csv"));
    let detections = outcome
        .candidates
        .iter()
        .filter(|own| own.verdict.survives());
    let [found] = Vec::from_iter(detections)[..] else {
        panic!("{outcome:?}")
    };
    assert_measured(found, CIRCULAR);
    // The Cramér–Rao bound of a sinusoidal phase.
    let bound = (2.0 / found.two_f).sqrt() / (std::f64::consts::TAU * 100.0);
    assert!((found.errors.orbit.unwrap().asini / bound - 1.05).abs() < 0.2);
    assert!(
        scene
            .read("f.csv")
            .contains(",orbitasini,orbitasini_error,")
    );
    let listed: FollowUp = json(&mut run("follow-up out --candidates=clusters.csv --top=1"));
    assert_measured(&listed.candidates[0], CIRCULAR);
    scene.write("isolated", "100.001234 4.2757 -0.273 0\n");
    let refused = run("follow-up out --candidates=isolated").output().unwrap();
    assert!(stderr(&refused).contains("the candidates have none"));
    let refused = run("posterior out --candidates=isolated").output().unwrap();
    assert!(stderr(&refused).contains("the candidates have none"));
    let node = found.ascending_node.unwrap();
    let expected = CIRCULAR[2] + 2.0 * CIRCULAR[1];
    assert!((node.value - expected).abs() < 4.0 * node.error && node.error < 3.0);

    succeed(&mut run("follow-up out --top=1 -o f.json"));
    let other = scene
        .read("f.json")
        .replace("\"asini\": 1.4", "\"asini\": 1.5");
    scene.write(
        "other.json",
        other.replace("\"asini\":1.4", "\"asini\":1.5"),
    );
    let refused = run("report out --followUp=other.json -o x.html")
        .output()
        .unwrap();
    assert!(stderr(&refused).contains("is not in this toplist"));

    let limits: Sensitivity = json(&mut run(
        "sensitivity out --Freq=100.002 --FreqBand=0.001 --threshold=12 --injections=24 --h0=1e-26,1e-24 --templates=0",
    ));
    for trial in &limits.trials {
        let [source, loudest] = [trial.source, trial.loudest].map(|own| own.orbit.unwrap());
        assert!((1.438..1.444).contains(&source.asini) && source != loudest);
        assert!((0.0..0.5).contains(&trial.mismatch), "{trial:?}");
        assert_eq!(trial.found, trial.h0 > 1e-25, "{trial:?}");
    }
    succeed(&mut run("report out --output=report.html"));
    assert!(scene.read("report.html").contains("Orbital period (s)"));
}

/// An SFT sees the mean of the orbital phase, which is smaller than that at its centre by 5 standard errors here.
#[test]
fn a_loud_binarys_posterior_holds_its_orbit() {
    let flags = "--orbitasini=1.438 --orbitasiniBand=0.006";
    let scene = searched((CIRCULAR, 2e-24), flags, "cpu");
    let posterior: Posterior = json(&mut scene.command("posterior out --device=cpu"));
    let mut names = posterior.parameters.iter();
    let column = names.position(|own| own.name == "orbitasini").unwrap();
    let above = (posterior.samples.iter()).filter(|own| own[column] > CIRCULAR[0]);
    let share = above.count() as f64 / posterior.samples.len() as f64;
    assert!(
        posterior.is_converged && (0.002..0.998).contains(&share),
        "{share}"
    );
}

#[test]
fn a_steady_binary_outside_the_searched_orbits_is_no_transient() {
    let scene = searched(
        (CIRCULAR, 2e-24),
        "--orbitasini=1.39 --orbitasiniBand=0.01",
        "cpu",
    );
    succeed(&mut scene.command("cluster out -o clusters --device=cpu"));
    let outcome: FollowUp = json(&mut scene.command("follow-up clusters --top=6 --device=cpu"));
    let verdicts = Vec::from_iter(outcome.candidates.iter().map(|own| own.verdict));
    assert!(verdicts.iter().any(|own| own.survives()), "{verdicts:?}");
    assert!(!verdicts.contains(&Verdict::Transient), "{verdicts:?}");
}

#[test]
fn an_eccentric_orbit_is_measured() {
    let flags = "--orbitasini=0.8 --orbitasiniBand=0.002 --orbitEcc=0.3 --orbitEccBand=0.002 \
        --orbitArgp=2 --orbitArgpBand=0.002";
    let scene = searched((ECCENTRIC, 5e-25), flags, "cpu");
    let outcome: FollowUp = json(&mut scene.command("follow-up out --top=1 --device=cpu"));
    assert_measured(&outcome.candidates[0], ECCENTRIC);
}

on_each_engine!(a_binary_is_measured_and_limits_are_for_binaries);
