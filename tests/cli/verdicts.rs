//! Marks, verdicts and upper limits in data that are not one quiet, even run.

use chirpless::internal::study::cluster::Clustering;
use chirpless::internal::study::{FollowUp, Sensitivity, Verdict};

use crate::cli::study::json;
use crate::common::{stderr, succeed, table};
use crate::scene::{SOURCE, Scene};

#[test]
fn a_bands_threshold_comes_from_that_band() {
    let scene = Scene::new(&format!("{SOURCE}}}"));
    let line = "sensitivity out --Freq=50.01 --FreqBand=0.01 --injections=10 --templates=0";
    scene.search("--nCand1=3");
    assert!(stderr(&scene.command(line).output().unwrap()).contains("fill the toplist"));

    let rows = scene.toplist("--toplistBand=0.01").candidates();
    let own = rows.iter().find(|it| it.spin.frequency() > 50.01).unwrap();
    let limit: Sensitivity = json(&mut scene.command(line));
    assert_eq!(limit.threshold, Some(own.score.two_f.into()));
    assert!(own.score.two_f < 0.1 * rows[0].score.two_f);
}

#[test]
fn a_segment_with_nearly_all_the_data_may_hold_nearly_all_the_power() {
    let scene = Scene::new(&format!("{SOURCE}}}"));
    scene.write(
        "segments.txt",
        "1300000000 1300165600\n1300165600 1300172800\n",
    );
    scene.search("");
    let clustering: Clustering = json(&mut scene.command("cluster out"));
    assert_eq!(clustering.clusters[0].reasons, [""; 0]);
}

#[test]
fn a_line_hides_no_pulsar_in_another_sub_band_of_a_planned_search() {
    let scene = Scene::new(&format!("{SOURCE}}} --lines=50.065:1e-21"));
    let plan = "plan --DataFiles1=*.sft --Freq=49.98 --FreqBand=0.1 --Alpha=1 --Delta=0.5 \
        --f1dot=-1e-9 --f1dotBand=1e-9 --budget=1min --device=cpu";
    succeed(&mut scene.command(plan));
    succeed(&mut scene.command("search @plan.cfg --fnameout=out"));
    let rows = table(&scene.path("out")).candidates();
    assert!((rows[0].spin.frequency() - 50.065).abs() < 0.01);
    assert!(
        rows.iter()
            .any(|it| (it.spin.frequency() - 50.003).abs() < 1e-5)
    );
}

#[test]
fn a_bad_row_costs_only_that_row() {
    let scene = Scene::new(&format!("{SOURCE}}}"));
    scene.write("rows", "70 1 0.5 0\n50.003 1 0.5 0\n50.003 1 2 0\n");
    let outcome: FollowUp =
        json(&mut scene.command("follow-up @search.cfg --candidates=rows -o f.csv"));
    let verdicts = Vec::from_iter(outcome.candidates.iter().map(|own| own.verdict));
    assert_eq!(
        verdicts,
        [Verdict::Skipped, Verdict::Confirmed, Verdict::Skipped]
    );
    assert!(
        outcome
            .warnings
            .iter()
            .any(|text| text.contains("2 candidate(s) are skipped"))
    );
    assert_eq!(scene.read("f.csv").lines().count(), 4);
}

#[test]
fn estimates_and_injections_allow_for_a_hann_window() {
    let source =
        "--injectionSources={Alpha=1;Delta=0.5;Freq=50.003;refTime=1300086400;h0=8e-24;cosi=0}";
    let scene = Scene::new(&format!("{source} --SFTWindowType=hann"));
    let line = "follow-up @search.cfg --candidates={50.003,1,0.5,0} --skyRadius=0";
    let h0 = json::<FollowUp>(&mut scene.command(line)).candidates[0].h0;
    assert!((h0.value / 8e-24 - 1.0).abs() < 0.07, "{h0:?}");

    // An injection gives what the same signal gives in windowed SFTs.
    let quiet = Scene::new("--SFTWindowType=hann");
    let line = "sensitivity @search.cfg --injections=10 --templates=0 --h0=8e-24 --sky=points --FstatMethod=DemodBest";
    let trial = json::<Sensitivity>(&mut quiet.command(line)).trials[0];
    let (at, cosi, psi, phi0) = (trial.source, trial.cosi, trial.psi, trial.phi0);
    let made = Scene::new(&format!(
        "--SFTWindowType=hann --injectionSources={{Alpha={};Delta={};Freq={};refTime=1300086400;\
         h0=8e-24;cosi={cosi};psi={psi};phi0={phi0}}}",
        at.alpha, at.delta, at.frequency
    ));
    let two_f = made.toplist("--FstatMethod=DemodBest").candidates()[0]
        .score
        .two_f;
    assert!(
        (f64::from(two_f) / trial.two_f - 1.0).abs() < 0.12,
        "{two_f} {trial:?}"
    );
}

#[test]
fn a_cleaned_band_has_no_limit_and_its_neighbour_keeps_one() {
    let scene = Scene::new("");
    scene.write("lines.txt", "50.0 0.01 0.01\n");
    succeed(&mut scene.command("clean --lines=lines.txt -o cleaned *.sft"));
    let limit = |frequency: f64| -> Sensitivity {
        json(&mut scene.command(&format!(
            "sensitivity @search.cfg --DataFiles1=cleaned/*.sft --Freq={frequency} --FreqBand=0.004 \
             --injections=100 --templates=0 --threshold=15"
        )))
    };
    let (inside, beside) = (limit(49.998), limit(50.016));
    assert_eq!((inside.upper_limit, inside.analytic_limit), (None, None));
    assert!(
        inside
            .warnings
            .iter()
            .any(|text| text.contains("cleaning has replaced"))
    );
    assert!(beside.upper_limit.is_some());
}

#[test]
fn a_wide_band_is_planned_as_a_campaign_that_split_takes() {
    let scene = Scene::empty();
    let data = "--IFOs=H1 --sqrtSX=1e-23 --fmin=49 --Band=502 --Tsft=60 --timestampsFiles=times";
    scene.write(
        "times",
        String::from_iter((0..24).map(|at| format!("{}\n", 1_300_000_000 + 7200 * at))),
    );
    succeed(&mut scene.command(&format!("simulate {data} --outSFTdir=.")));
    let plan = "plan --DataFiles1=*.sft --Freq=51 --FreqBand=498 --Alpha=1 --Delta=0.5 --f1dot=-1e-9 --budget=10h --device=cpu";
    let said = String::from_utf8(succeed(&mut scene.command(plan)).stdout).unwrap();
    let split = said
        .lines()
        .find_map(|line| line.strip_prefix("  chirpless split"));
    let made = succeed(&mut scene.command(&format!(
        "split {} --writeData=false --device=cpu",
        split.expect(&said)
    )));
    assert!(
        String::from_utf8(made.stdout)
            .unwrap()
            .contains("498 band(s) from 51 to 549 Hz")
    );
}

#[test]
fn loud_signals_survive_a_very_coarse_sky_grid() {
    let scene = Scene::empty();
    succeed(&mut scene.command(
        "simulate --IFOs=H1,L1 --sqrtSX=4e-24,7e-24 --fmin=59.9 --Band=0.25 --startTime=1370000000 --duration=518400 \
         --randSeed=8 --outSFTdir=.",
    ));
    let limit: Sensitivity = json(&mut scene.command(
        "sensitivity --DataFiles1=*.sft --tStack=259200 --nStacksMax=2 --skyRegion=allsky --gridType1=1 --dAlpha=0.54 \
         --dDelta=0.54 --Freq=60 --FreqBand=0.05 --dFreq=2e-6 --f1dot=-1e-9 --f1dotBand=1.1e-9 --df1dot=5e-11 \
         --gammaRefine=9 --h0=5e-25 --injections=100 --templates=0 --device=cpu",
    ));
    let lost = Vec::from_iter(
        limit
            .trials
            .iter()
            .filter(|own| own.value > limit.threshold.unwrap() && !own.found),
    );
    let found = limit.trials.iter().filter(|own| own.found).count();
    assert!(found > 90 && lost.len() <= 2, "{found} {lost:?}");
}

#[test]
fn a_search_without_a_band_gets_a_limit() {
    let scene = Scene::new("");
    succeed(&mut scene.command(
        "search --DataFiles1=*.sft --skyRegion=(1,0.5) --Freq=50.003 --tStack=172800 --fnameout=one --device=cpu",
    ));
    let limit: Sensitivity =
        json(&mut scene.command("sensitivity one --injections=100 --device=cpu"));
    assert!(limit.upper_limit.is_some(), "{:?}", limit.bands);
}
