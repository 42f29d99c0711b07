//! Verdicts and errors in a few days of data with gaps, lines, orbits and very loud signals.

use std::f64::consts::FRAC_PI_4;

use num_complex::Complex64;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::data::lines::LineList;
use crate::engine::Device;
use crate::search::SearchJob;
use crate::study::Searched;
use crate::study::cluster::Doubt;
use crate::{Config, MemoryFiles, Simulation};

const START: u32 = 1_370_000_000;
const FOUR_DAYS: &str = "--startTime=1370000000 --duration=345600 --sqrtSX=4e-24";
const SOURCE: Parameters = Parameters {
    frequency: 100.0,
    alpha: 1.2,
    delta: 0.4,
    f1dot: 0.0,
    f2dot: 0.0,
    f3dot: 0.0,
    orbit: None,
};
/// At the pole of the ecliptic, the Earth's orbit does not shift the frequency.
const POLE: Parameters = Parameters {
    alpha: 4.71,
    delta: 1.16,
    ..SOURCE
};

/// A source for `--injectionSources`, with further `keys`.
fn pulsar(at: Parameters, h0: f64, keys: &str) -> String {
    format!(
        "{{Alpha={};Delta={};Freq={};f1dot={:e};refTime=1370172800;h0={h0:e};{keys}}}",
        at.alpha, at.delta, at.frequency, at.f1dot
    )
}

/// A search with one-day segments around `centre`, in SFTs made with `flags`.
fn search(flags: &str, centre: Parameters) -> (Config, MemoryFiles) {
    let Parameters {
        frequency,
        alpha,
        delta,
        ..
    } = centre;
    let half_band = 0.045 + 1.1e-4 * frequency;
    let (low, first) = (frequency - half_band, frequency - 0.003);
    let files = Simulation::in_memory(&format!(
        "--IFOs=H1,L1 --fmin={low} --Band={} {flags}",
        2.0 * half_band
    ))
    .unwrap();
    let line = format!(
        "--DataFiles1=*.sft --tStack=86400 --nStacksMax=200 --refTime=1370172800 --skyRegion=({alpha},{delta}) \
         --Freq={first} --FreqBand=0.006 --dFreq=2e-6 --f1dot=0 --df1dot=1e-11 --gammaRefine=11 --device=cpu"
    );
    (Config::of_line(&line, &files).unwrap(), files)
}

fn loaded((config, files): &(Config, MemoryFiles)) -> Searched {
    Searched::load(&mut config.outline(files), SearchJob::of(config, files)).unwrap()
}

fn follow(flags: &str, candidates: &[Parameters], sky_radius: f64) -> Vec<Followed> {
    follow_in(&search(flags, candidates[0]), candidates, sky_radius)
}

fn follow_in(
    (config, files): &(Config, MemoryFiles),
    candidates: &[Parameters],
    sky_radius: f64,
) -> Vec<Followed> {
    let request = FollowUpRequest {
        candidates: candidates.to_vec(),
        sky_radius: Some(sky_radius),
        ..Default::default()
    };
    let outcome = pollster::block_on(follow_up(
        SearchJob::of(config, files),
        &request,
        &mut |_| (),
    ));
    outcome.unwrap().candidates
}

#[test]
fn errors_cover_the_fringes_of_two_runs() {
    let times =
        [0, 31_500_000].map(|run| (0..144).map(move |at| (START + run + 1800 * at).to_string()));
    let times = Vec::from_iter(times.into_iter().flatten()).join(";");
    let miss = |seed: u32| {
        let source = pulsar(SOURCE, 3e-25, "cosi=0.3");
        let flags = format!(
            "--sqrtSX=4e-24 --timestampsFiles={{{times}}} --randSeed={seed} --injectionSources={source}"
        );
        let own = follow(&flags, &[SOURCE], 0.0).remove(0);
        assert_eq!(own.verdict, Verdict::Confirmed, "{own:?}");
        (own.best.frequency - SOURCE.frequency) / own.errors.frequency
    };
    let misses = Vec::from_iter((1..=12).map(miss));
    let rms = (misses.iter().map(|miss| miss * miss).sum::<f64>() / 12.0).sqrt();
    assert!((0.4..1.7).contains(&rms), "{misses:?}");
}

fn shifted(hertz: f64) -> Parameters {
    let frequency = SOURCE.frequency + hertz;
    Parameters {
        frequency,
        ..SOURCE
    }
}

fn verdicts(flags: &str, candidates: &[Parameters]) -> Vec<Verdict> {
    let followed = follow(
        &format!("{FOUR_DAYS} --randSeed=1 {flags}"),
        candidates,
        0.0,
    );
    followed.iter().map(|own| own.verdict).collect()
}

#[test]
fn each_pulsar_is_confirmed_once_even_beside_a_louder_one() {
    use Verdict::{Confirmed, Duplicate};
    let [loud, faint] =
        [(0.0, 2e-24), (2.1e-4, 4e-25)].map(|(away, h0)| pulsar(shifted(away), h0, "cosi=0.3"));
    let candidates = [2.1e-4, 0.0, 4e-6, 2.3e-5, 2.12e-4].map(shifted);
    for window in ["rectangular", "hann"] {
        let flags = format!("--injectionSources={loud},{faint} --SFTWindowType={window}");
        assert_eq!(
            verdicts(&flags, &candidates),
            [Confirmed, Confirmed, Duplicate, Duplicate, Duplicate]
        );
    }
}

#[test]
fn a_line_in_both_detectors_or_the_better_one_is_rejected() {
    for flags in [
        format!("{FOUR_DAYS} --lines=100.00013:5e-25"),
        format!("{FOUR_DAYS} --lines=100.00013:5e-24 --SFTWindowType=hann"),
        format!("{FOUR_DAYS},4e-23 --lines=H1:100.00013:5e-25"),
    ] {
        let sidebands = [-2.0, 0.0, 2.0].map(|order| Parameters {
            frequency: 100.00013 + order / 86_164.0,
            ..POLE
        });
        let followed = follow(&format!("{flags} --randSeed=1"), &sidebands, 0.0);
        assert!(
            followed.iter().all(|own| own.verdict == Verdict::Rejected),
            "{followed:?}"
        );
        assert!(
            followed
                .iter()
                .any(|own| own.reason.contains("a line at 100.00013")),
            "{followed:?}"
        );
    }
}

#[test]
fn a_pulsar_beside_a_louder_line_is_confirmed() {
    let flags = format!(
        "--injectionSources={} --lines=100.00025:3e-25",
        pulsar(POLE, 5e-25, "cosi=0.3")
    );
    assert_eq!(verdicts(&flags, &[POLE]), [Verdict::Confirmed]);
}

#[test]
fn a_pulsar_that_four_hours_cannot_tell_from_a_line_is_not_rejected() {
    let source = Parameters {
        frequency: 30.0,
        delta: 1.5,
        ..SOURCE
    };
    let flags = format!(
        "--startTime=1370000000 --duration=14400 --sqrtSX=4e-24,4e-20 --randSeed=1 --injectionSources={}",
        pulsar(source, 3e-23, "cosi=1")
    );
    let own = follow(&flags, &[source], 0.0).remove(0);
    assert!(
        own.two_f > 1e4 && own.verdict != Verdict::Rejected,
        "{own:?}"
    );
}

/// A random pulsar and what became of it.
struct Trial {
    followed: Followed,
    /// Those of `cluster`.
    marks: Vec<Doubt>,
    /// In standard errors, in the order of `ESTIMATES`. A fixed position has none.
    misses: [f64; 7],
}

const ESTIMATES: [&str; 7] = ["freq", "alpha", "delta", "f1dot", "h0", "cosi", "psi"];

/// Sources at 30 to 500 Hz, from the threshold to a 2F of millions, in unequal detectors with gaps. Half are within a
/// factor of 4 of the faintest. Every third is in Hann-windowed SFTs, and every second has a free position.
fn trial(seed: u32, count: u32) -> Trial {
    let mut random = ChaCha8Rng::seed_from_u64(seed.into());
    let source = Parameters {
        frequency: 30.0 * random.random_range(0.0..2.8f64).exp(),
        alpha: random.random_range(0.0..6.2),
        delta: random.random_range(-1.0..1f64).asin(),
        ..SOURCE
    };
    let h0 = 1.5e-25 * 200f64.powf((f64::from(seed) / f64::from(count)).powi(2));
    let [cosi, psi] = [-1.0..1.0, -FRAC_PI_4..FRAC_PI_4].map(|range| random.random_range(range));
    let times = [(); 2].map(|()| {
        let up = (0..40).filter(|_| random.random_bool(0.8));
        let times = up.flat_map(|block| 6 * block..6 * block + 6);
        Vec::from_iter(times.map(|at| (START + 1800 * at).to_string())).join(";")
    });
    let flags = format!(
        "--timestampsFiles={{{}}},{{{}}} --sqrtSX=4e-24,{} --randSeed={seed} --SFTWindowType={} --injectionSources={}",
        times[0],
        times[1],
        ["4e-24", "5e-24", "6e-24", "8e-24", "16e-24"][seed as usize % 5],
        ["hann", "rectangular", "rectangular"][seed as usize % 3],
        pulsar(source, h0, &format!("cosi={cosi};psi={psi}"))
    );
    let search = search(&flags, source);
    // A start at the truth would favour it.
    let radius = [0.0, 0.02][seed as usize % 2];
    let [hertz, east, north] = [(); 3].map(|()| random.random_range(-0.5..0.5));
    let start = Parameters {
        frequency: source.frequency + 4e-6 * hertz,
        alpha: source.alpha + radius * east,
        delta: (source.delta + radius * north).clamp(-1.57, 1.57),
        ..source
    };
    let own = follow_in(&search, &[start], radius).remove(0);
    let (searched, templates) = (loaded(&search), [source.template()]);
    let traces = pollster::block_on(searched.traces(&templates, false, &mut Vec::new()));
    let marks = searched.marker(&LineList::default())(templates[0], &traces.unwrap()[0]);

    let [best, errors, truth] = [own.best, own.errors, source].map(|it| it.named());
    let [f, alpha, delta, f1dot] = [0, 1, 2, 3].map(|at| (best[at].1 - truth[at].1) / errors[at].1);
    let turned = (own.psi.value - psi + FRAC_PI_4).rem_euclid(2.0 * FRAC_PI_4) - FRAC_PI_4;
    let [h0, cosi] =
        [(own.h0, h0), (own.cosi, cosi)].map(|(it, truth)| (it.value - truth) / it.error);
    Trial {
        marks,
        misses: [f, alpha, delta, f1dot, h0, cosi, turned / own.psi.error],
        followed: own,
    }
}

/// `CHIRPLESS_INJECTIONS=400` runs that many.
#[test]
fn pulsars_pass_the_vetoes_and_their_errors_cover_the_truth() {
    let count = std::env::var("CHIRPLESS_INJECTIONS").map_or(30, |count| count.parse().unwrap());
    let trials = (1..=count).map(|seed| trial(seed, count));
    let loud = Vec::from_iter(trials.filter(|it| it.followed.two_f >= it.followed.threshold));
    let is_dismissed =
        |it: &&Trial| !it.marks.is_empty() || it.followed.verdict != Verdict::Confirmed;
    for Trial {
        followed, marks, ..
    } in loud.iter().filter(is_dismissed)
    {
        println!("{marks:?}, {:?}: {}", followed.verdict, followed.reason);
    }
    let dismissed = loud.iter().filter(is_dismissed).count();
    println!("{dismissed} of {} are dismissed", loud.len());

    let mut wrong = Vec::new();
    for (at, name) in ESTIMATES.into_iter().enumerate() {
        // The shares within one and two errors.
        let coverage = |two_fs: std::ops::Range<f64>| {
            let chosen = loud.iter().filter(|it| two_fs.contains(&it.followed.two_f));
            let misses = Vec::from_iter(
                chosen
                    .map(|it| it.misses[at].abs())
                    .filter(|miss| miss.is_finite()),
            );
            let count = misses.len() as f64;
            (
                count,
                [1.0, 2.0, 3.0]
                    .map(|most| misses.iter().filter(|miss| **miss < most).count() as f64 / count),
            )
        };
        let parts = [0.0..200.0, 200.0..1e3, 1e3..2e4, 2e4..1e9].map(coverage);
        let (count, all) = coverage(0.0..1e9);
        println!("{name}: {all:.3?} of {count}; by 2F {parts:.2?}");
        let slack = 0.03 + 3.0 * (0.683 * 0.317 / count).sqrt();
        if (all[0] - 0.683).abs() > slack || all[2] < 0.98 - 1.0 / count {
            wrong.push(name);
        }
    }
    assert_eq!(wrong, [""; 0]);
    assert!(loud.len() >= 20 && 50 * dismissed < loud.len());
}

/// `CHIRPLESS_DAYS=156` times the vetoes in 15,000 SFTs.
#[test]
fn an_injection_is_judged_as_if_it_were_in_the_data() {
    let days = std::env::var("CHIRPLESS_DAYS").map_or(4, |days| days.parse().unwrap());
    let flags = format!(
        "--startTime={START} --duration={} --sqrtSX=4e-24 --randSeed=1",
        86_400 * days
    );
    let searched = loaded(&search(&flags, SOURCE));
    let evaluator = pollster::block_on(searched.evaluator(&Device::Cpu)).unwrap();
    let follower = Follower::new(&searched, &evaluator, &FollowUpRequest::default());
    let coherent = FollowUpStage {
        segments: 1,
        length: 0.0,
        two_f: 1e3,
        expected: 1e3,
    };
    let confirmed = Followed {
        best: POLE,
        verdict: Verdict::Confirmed,
        stages: vec![coherent],
        two_f: 1e3,
        threshold: 50.0,
        kept: 1.0,
        ..Followed::default()
    };
    let (series, sfts) = (follower.series(&confirmed), &evaluator.sequence.sfts);
    let size = (2e3 / sfts.len() as f64).sqrt();
    let steady = series.wave([Complex64::new(size, 0.0), Complex64::new(0.0, size)]);
    let verdict = |change: &dyn Fn(usize, (f64, Complex64)) -> (f64, Complex64)| {
        let wave = Vec::from_iter(steady.iter().enumerate().map(|(at, own)| change(at, *own)));
        let (mut own, started) = (confirmed.clone(), std::time::Instant::now());
        follower.judge_injection(&mut own, &wave.into());
        println!(
            "{:?} in {:?}: {}",
            own.verdict,
            started.elapsed(),
            own.reason
        );
        own.verdict
    };
    for _ in 0..3 {
        assert_eq!(verdict(&|_, own| own), Verdict::Confirmed);
    }
    let first_third = |at, (position, value): (f64, Complex64)| {
        (position, value * f64::from(3 * at < sfts.len()) * 2.0)
    };
    assert_eq!(verdict(&first_third), Verdict::Transient);
    let bin = POLE.frequency * 1800.0;
    let line = |at: usize, _| (bin, series::turn(bin * sfts[at].time / 1800.0) * 4.0 * size);
    assert_eq!(verdict(&line), Verdict::Rejected);
}

#[test]
fn a_transient_has_its_own_times_and_amplitude() {
    for h0 in [1e-24, 2e-23] {
        let keys = format!(
            "cosi=0.3;transientWindowType=rect;transientStartTime={};transientTau=90000",
            START + 180_000
        );
        let flags = format!(
            "{FOUR_DAYS} --randSeed=1 --injectionSources={}",
            pulsar(SOURCE, h0, &keys)
        );
        let own = follow(&flags, &[SOURCE], 0.0).remove(0);
        let times = own
            .transient
            .expect(&own.reason)
            .map(|time| time - f64::from(START));
        assert!(
            (times[0] - 180e3).abs() < 8e3 && (times[1] - 270e3).abs() < 8e3,
            "{times:?}"
        );
        assert!(
            (own.h0.value - h0).abs() < 3.0 * own.h0.error && own.h0.error < 0.1 * h0,
            "{:?}",
            own.h0
        );
        assert!(
            (own.best.frequency - SOURCE.frequency).abs() < 3.0 * own.errors.frequency,
            "{own:?}"
        );
    }
}

#[test]
fn a_pulsar_between_louder_lines_or_beside_an_unfollowed_source_is_confirmed() {
    let [faint, loud] = [(0.0, 5e-25), (3.3e-4, 3e-24)].map(|(away, h0)| {
        pulsar(
            Parameters {
                frequency: 100.0 + away,
                ..POLE
            },
            h0,
            "cosi=0.3",
        )
    });
    for flags in [
        format!("--injectionSources={faint} --lines=100.00031:1e-24,99.99966:2e-24"),
        format!(
            "--injectionSources={faint} --lines=100.00031:1e-24,100.00039:2e-24 --SFTWindowType=hann"
        ),
        format!("--injectionSources={faint},{loud}"),
    ] {
        let own = follow(&format!("{FOUR_DAYS} --randSeed=1 {flags}"), &[POLE], 0.0).remove(0);
        assert_eq!(own.verdict, Verdict::Confirmed, "{flags}: {}", own.reason);
        assert!(
            (own.h0.value - 5e-25).abs() < 3.0 * own.h0.error,
            "{flags}: {:?}",
            own.h0
        );
    }
}

#[test]
fn a_side_peak_is_not_confirmed_as_the_peak() {
    for cosi in [0.0, 0.4, 1.0] {
        let source = pulsar(SOURCE, 3e-24, &format!("cosi={cosi}"));
        let search = search(
            &format!("{FOUR_DAYS} --randSeed=1 --injectionSources={source}"),
            SOURCE,
        );
        for order in [-4.0, -2.0, -1.0, 1.0, 2.0, 3.0, 4.0] {
            let own = follow_in(&search, &[shifted(order / 86_164.0)], 0.0).remove(0);
            let is_at_peak =
                (own.best.frequency - SOURCE.frequency).abs() < 4.0 * own.errors.frequency;
            assert!(is_at_peak || own.verdict > Verdict::Transient, "{own:?}");
        }
    }
}

#[test]
fn the_sidebands_of_an_orbit_are_one_source_that_fits_no_isolated_pulsar() {
    for (h0, axis, orders) in [
        (3e-24, 0.05, [-29.0, 0.0, 29.0]),
        (1e-24, 0.005, [-2.0, 2.0, 3.0]),
    ] {
        let keys = format!("cosi=0.3;orbitasini={axis};orbitPeriod=68023;orbitTp={START}");
        let flags = format!("--injectionSources={}", pulsar(SOURCE, h0, &keys));
        let mut verdicts = verdicts(&flags, &orders.map(|order| shifted(order / 68_023.0)));
        verdicts.retain(|verdict| verdict.has_estimates());
        assert_eq!(verdicts, [Verdict::Unmodelled]);
    }
}

#[test]
fn a_signal_that_raises_the_running_median_keeps_its_amplitude() {
    let source = pulsar(SOURCE, 3e-23, "cosi=0.3");
    let flags = format!("{FOUR_DAYS} --randSeed=1 --injectionSources={source}");
    let Measured { value, error } = follow(&flags, &[SOURCE], 0.0)[0].h0;
    assert!(
        (value - 3e-23).abs() < 3.0 * error && error < 0.02 * value,
        "{value:e} {error:e}"
    );
}
