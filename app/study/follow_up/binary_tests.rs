//! Faint binaries, from their loudest templates in a search's grid to their verdicts and errors.

use super::*;
use crate::engine::Device;
use crate::study::scene::Scene;
use crate::study::{Searched, SensitivityRequest, Trial, sensitivity};
use crate::{Config, MemoryFiles, Simulation};

const SEARCH: &str = "--DataFiles1=*.sft --tStack=43200 --nStacksMax=16 --refTime=1300345600 --Freq=100 \
    --FreqBand=0.01 --dFreq=1e-5 --FstatMethod=ResampBest --device=cpu --orbitTp=1300010000 --orbitTpBand=800";
/// It is longer than a segment, so each peak splits into sidebands on the way.
const SHORT: &str =
    "--orbitasini=0.14 --orbitasiniBand=0.01 --orbitPeriod=68000 --orbitPeriodBand=40";
/// The data cover a third of it, so the spins can make up for it.
const LONG: &str = "--orbitasini=20 --orbitasiniBand=0.1 --orbitPeriod=2e6 --orbitPeriodBand=1000";
const POINT: &str = "--skyRegion=(4.2757,-0.273)";
const PATCH: &str = "--skyRegion=(4.2,-0.35),(4.35,-0.35),(4.35,-0.2),(4.2,-0.2) --gridType1=0 --dAlpha=0.04 \
    --dDelta=0.04 --f1dot=-4e-10 --f1dotBand=4e-10 --df1dot=4e-10 --gammaRefine=15";
const ECCENTRIC: &str = "--orbitEcc=0.1 --orbitEccBand=0.05 --orbitArgp=2 --orbitArgpBand=0.3";
const KINDS: [(&str, &[&str]); 4] = [
    ("circular", &[SHORT, POINT]),
    ("sky patch", &[SHORT, PATCH]),
    ("eccentric", &[SHORT, POINT, ECCENTRIC]),
    ("long orbit", &[LONG, POINT]),
];
/// The most power of a signal that is followed, and the least mean 2F of its candidate. Thresholds are 70 to 85.
const FAINT: f64 = 135.0;
const LISTED: f64 = 8.0;

/// The outcome for a trial's signal in the data, and the 2F of the peak that is nearest to the truth.
fn follow(flags: &str, files: &MemoryFiles, trial: &Trial) -> (Followed, f64) {
    let line = format!("{flags} {}", Scene::injection_at(trial, 1_300_345_600));
    let config = Config::of_line(&line, files).unwrap();
    let searched =
        Searched::load(&mut config.outline(files), SearchJob::of(&config, files)).unwrap();
    let evaluator = pollster::block_on(searched.evaluator(&Device::Cpu)).unwrap();
    let follower = Follower::new(&searched, &evaluator, &FollowUpRequest::default());
    let all = pollster::block_on(follower.follow_all(&[trial.loudest.template()], &mut |_| ()));
    let mut followed = [all.unwrap().remove(0).unwrap()];
    follower.veto(&mut followed);
    let truth = Followed {
        best: trial.source,
        ..Followed::default()
    };
    let [followed] = followed;
    (followed, follower.climbed(follower.series(&truth)).two_f())
}

/// In standard errors. A fixed parameter has none.
fn misses(own: &Followed, trial: &Trial) -> [f64; 10] {
    let values = |it: Parameters| {
        let [asini, period, tp, ecc, argp] = it.orbit.unwrap_or_default().values();
        [
            it.frequency,
            it.f1dot,
            it.alpha,
            it.delta,
            asini,
            period,
            tp,
            ecc,
            argp,
        ]
    };
    let [best, errors, truth] = [own.best, own.errors, trial.source].map(values);
    std::array::from_fn(|at| match errors.get(at) {
        Some(0.0) => f64::NAN,
        Some(error) => (best[at] - truth[at]) / error,
        None => (own.h0.value - trial.h0) / own.h0.error,
    })
}

/// `CHIRPLESS_INJECTIONS=800` draws that many of each kind. A third are faint enough to be followed.
#[test]
fn faint_binaries_reach_their_peaks_and_their_errors_cover_the_truth() {
    let count = std::env::var("CHIRPLESS_INJECTIONS").map_or(16, |count| count.parse().unwrap());
    let (mut above, mut lost, mut pooled) = (0, 0, Vec::new());
    for (seed, (kind, flags)) in (1..).zip(KINDS) {
        let files = Simulation::in_memory(&format!(
            "--IFOs=H1,L1 --sqrtSX=4e-24 --fmin=99.94 --Band=0.13 --Tsft=1800 --randSeed={seed} \
             --startTime=1300000000 --duration=691200"
        ))
        .unwrap();
        let flags = format!("{SEARCH} {}", flags.join(" "));
        let config = Config::of_line(&flags, &files).unwrap();
        let mut request = SensitivityRequest {
            injections: Some(count),
            templates: 0,
            strains: vec![1.1e-25],
            seed,
            ..Default::default()
        };
        // With this it follows none itself.
        request.threshold.value = Some(1e3);
        let job = SearchJob::of(&config, &files);
        let mut trials = pollster::block_on(sensitivity(job, &request, &mut |_| ()))
            .unwrap()
            .trials;
        trials.retain(|own| own.power < FAINT && own.two_f > LISTED);
        let (before, mut all) = ((above, lost), Vec::new());
        for trial in &trials {
            let (own, peak) = follow(&flags, &files, trial);
            let (misses, is_confirmed) = (misses(&own, trial), own.verdict == Verdict::Confirmed);
            let is_lost = peak > own.threshold && !is_confirmed;
            (above, lost) = (
                above + usize::from(peak > own.threshold),
                lost + usize::from(is_lost),
            );
            all.extend(is_confirmed.then_some(misses));
        }
        let is_far = |own: &&[f64; 10]| own.iter().any(|miss| miss.abs() > 5.0);
        let misses = Vec::from_iter(all.iter().flatten().filter(|own| own.is_finite()).copied());
        println!(
            "{kind}: {} of {} above the threshold are lost; {} of {} confirmed are over 5 errors off; within 1 to 3: {:.3?}",
            lost - before.1,
            above - before.0,
            all.iter().filter(is_far).count(),
            all.len(),
            coverage(&misses)
        );
        pooled.extend(misses);
    }
    let [one, two, three] = coverage(&pooled);
    assert!(above >= 10 && 50 * lost < above, "{lost} of {above}");
    assert!(
        (0.6..0.85).contains(&one) && two > 0.92 && three > 0.99 - 2.0 / pooled.len() as f64,
        "{one} {two} {three}"
    );
}

/// The shares within one, two and three errors.
fn coverage(misses: &[f64]) -> [f64; 3] {
    let within = |most| misses.iter().filter(|miss| miss.abs() < most).count();
    [1.0, 2.0, 3.0].map(|most| within(most) as f64 / misses.len() as f64)
}
