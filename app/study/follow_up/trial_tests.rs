//! Verdicts and errors in a few days of data with gaps, lines, orbits and very loud signals.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::{Config, Simulation};

const START: u32 = 1_370_000_000;
const FOUR_DAYS: &str = "--startTime=1370000000 --duration=345600 --sqrtSX=4e-24";
const SOURCE: Parameters = Parameters {
    frequency: 100.0,
    alpha: 1.2,
    delta: 0.4,
    f1dot: 0.0,
    f2dot: 0.0,
    f3dot: 0.0,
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

/// Follows `candidates` of a search with one-day segments at the first one's position, in SFTs made with `flags`.
fn follow(flags: &str, candidates: &[Parameters], sky_radius: f64) -> Vec<Followed> {
    let Parameters {
        frequency,
        alpha,
        delta,
        ..
    } = candidates[0];
    let half_band = 0.045 + 1.1e-4 * frequency;
    let (low, first) = (frequency - half_band, frequency - 0.003);
    let files = Simulation::in_memory(&format!(
        "--IFOs=H1,L1 --fmin={low} --Band={} {flags}",
        2.0 * half_band
    ))
    .unwrap();
    let line = format!(
        "--DataFiles1=*.sft --tStack=86400 --nStacksMax=20 --refTime=1370172800 --skyRegion=({alpha},{delta}) \
         --Freq={first} --FreqBand=0.006 --dFreq=2e-6 --f1dot=0 --df1dot=1e-11 --gammaRefine=11 --device=cpu"
    );
    let config = Config::of_line(&line, &files).unwrap();
    let request = FollowUpRequest {
        candidates: candidates.to_vec(),
        sky_radius: Some(sky_radius),
        ..Default::default()
    };
    let outcome = pollster::block_on(follow_up(
        SearchJob::of(&config, &files),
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

/// Random sources at 30 to 500 Hz, from the threshold to a 2F of millions, with their h0 and cos ι.
/// Every third is in Hann-windowed SFTs, and every second has a free position.
fn injections() -> impl Iterator<Item = (Parameters, [f64; 2], Followed)> {
    let count = std::env::var("CHIRPLESS_INJECTIONS").map_or(24, |count| count.parse().unwrap());
    let mut random = ChaCha8Rng::seed_from_u64(1);
    (0..count).map(move |seed: usize| {
        let source = Parameters {
            frequency: 30.0 * random.random_range(0.0..2.8f64).exp(),
            alpha: random.random_range(0.0..6.2),
            delta: random.random_range(-1.0..1f64).asin(),
            ..SOURCE
        };
        let h0 = 1.2e-25 * 250f64.powf((seed as f64 + 0.5) / count as f64);
        let (cosi, psi): (f64, f64) = (
            random.random_range(-1.0..1.0),
            random.random_range(-0.78..0.78),
        );
        let flags = format!(
            "{FOUR_DAYS},6e-24 --randSeed={} --SFTWindowType={} --injectionSources={}",
            seed + 1,
            ["hann", "rectangular", "rectangular"][seed % 3],
            pulsar(source, h0, &format!("cosi={cosi};psi={psi}"))
        );
        (
            source,
            [h0, cosi],
            follow(&flags, &[source], [0.0, 0.02][seed % 2]).remove(0),
        )
    })
}

/// `CHIRPLESS_INJECTIONS=200` runs that many.
#[test]
fn pulsars_pass_the_vetoes_and_their_errors_cover_the_truth() {
    let loud = Vec::from_iter(injections().filter(|(.., own)| own.two_f >= own.threshold));
    let dismissed = Vec::from_iter(
        loud.iter()
            .filter(|(.., own)| own.verdict != Verdict::Confirmed),
    );
    let two_fs = || loud.iter().map(|(.., own)| own.two_f);
    let range = [
        two_fs().fold(f64::MAX, f64::min),
        two_fs().fold(0.0, f64::max),
    ];
    println!(
        "{} of {} are dismissed; 2F in {range:.0?}",
        dismissed.len(),
        loud.len()
    );
    assert!(
        loud.len() >= 20 && 50 * dismissed.len() < loud.len(),
        "{dismissed:?}"
    );

    let miss = |(source, [h0, cosi], own): &(Parameters, [f64; 2], Followed)| {
        let [best, errors, truth] = [own.best, own.errors, *source].map(|it| it.named());
        let [f, alpha, delta, f1dot] =
            [0, 1, 2, 3].map(|at| (best[at].1 - truth[at].1) / errors[at].1);
        let [h0, cosi] =
            [(own.h0, h0), (own.cosi, cosi)].map(|(it, truth)| (it.value - truth) / it.error);
        [f, alpha, delta, f1dot, h0, cosi]
    };
    for (at, name) in ["freq", "alpha", "delta", "f1dot", "h0", "cosi"]
        .into_iter()
        .enumerate()
    {
        // A fixed position has no error.
        let misses = Vec::from_iter(
            loud.iter()
                .map(|own| miss(own)[at])
                .filter(|miss| miss.is_finite()),
        );
        let [one, three] =
            [1.0, 3.0].map(|most| misses.iter().filter(|miss| miss.abs() < most).count());
        println!(
            "{name}: of {}, {one} within one error and {three} within three",
            misses.len()
        );
        assert!(
            3 * one > misses.len() && 10 * three >= 9 * misses.len(),
            "{name}: {misses:.1?}"
        );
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
