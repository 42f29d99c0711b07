//! `plan`, `follow-up` and `sensitivity` as commands. Their science is tested beside the library.

use chirpless::internal::lalsuite::Proposal;
use chirpless::internal::study::{FollowUp, Parameters, Posterior, Sensitivity, Verdict};
use serde::de::DeserializeOwned;

use crate::common::{command, shared, stderr, succeed, table, words};
use crate::scene::{SEARCH, SEGMENTS, SOURCE, Scene};

pub fn json<T: DeserializeOwned>(command: &mut std::process::Command) -> T {
    serde_json::from_slice(&succeed(command.arg("--json")).stdout).unwrap()
}

#[test]
fn a_result_file_is_all_that_a_follow_up_needs() {
    let scene = Scene::new(&format!("{SOURCE}}}"));
    scene.search("");
    let outcome: FollowUp = json(&mut scene.command("follow-up out --top=2 --output=out.csv"));
    let best = &outcome.candidates[0];
    assert_eq!(
        (outcome.candidates.len(), best.verdict),
        (2, Verdict::Confirmed)
    );
    assert!((best.best.frequency - 50.003).abs() < 4.0 * best.errors.frequency);
    assert!((best.h0.value / 2e-24 - 1.0).abs() < 0.15, "{best:?}");
    assert_eq!(outcome.provenance.command[0], "follow-up");
    assert!(
        outcome
            .provenance
            .inputs
            .iter()
            .any(|input| input.name == "out")
    );
    let csv = scene.read("out.csv");
    assert!(
        csv.starts_with("verdict,2F,") && csv.lines().count() == 3 && csv.contains("sft-sha256:")
    );

    scene.write(
        "list",
        "\u{feff}freq,alpha,delta,f1dot\r\n50.003,1,0.5,0\r\n",
    );
    let listed: FollowUp =
        json(&mut scene.command("follow-up @search.cfg --candidates=list --skyRadius=0"));
    let Parameters { alpha, delta, .. } = listed.candidates[0].best;
    assert_eq!(
        (alpha, delta, listed.candidates[0].errors.alpha),
        (1.0, 0.5, 0.0)
    );
}

#[test]
fn a_table_of_candidates_holds_at_the_time_that_it_states() {
    let scene = Scene::new(&format!("{SOURCE};f1dot=-2e-8}}"));
    let search = SEARCH.replace("refTime=1300086400", "f1dot=-2e-8");
    scene.write("search.cfg", &search);
    scene.search("");
    for made in [
        "follow-up out --top=1 -o f.csv",
        "cluster out -o c.csv",
        "cluster out -o c.txt",
    ] {
        succeed(&mut scene.command(made));
        let name = made.rsplit(' ').next().unwrap();
        let flags = format!("--candidates={name} --top=1 --refTime=1300000000");
        let outcome: FollowUp = json(&mut scene.command(&format!("follow-up @search.cfg {flags}")));
        let best = &outcome.candidates[0];
        assert_eq!(
            (outcome.reference_time, best.verdict),
            (1.3e9, Verdict::Confirmed),
            "{name}"
        );
        assert!(best.start_two_f > 0.1 * best.two_f, "{name}: {best:?}");
    }
    let refused = scene
        .command("cluster out --maxStartTime1=1300100000")
        .output()
        .unwrap();
    assert!(stderr(&refused).contains("--maxStartTime1 would change"));
    succeed(&mut scene.command("cluster out @search.cfg"));
}

#[test]
fn each_candidate_holds_at_its_own_time() {
    let scene = Scene::new(&format!("{SOURCE};f1dot=-2e-8}}"));
    scene.write("search.cfg", format!("{SEARCH}\nf1dot=-2e-8\n"));
    let follow = |name| {
        scene.command(&format!(
            "follow-up @search.cfg --candidates={name} --top=2"
        ))
    };
    let table = |time| {
        format!(
            "freq alpha delta f1dot refTime\n50.003 1 0.5 -2e-8 1300086400\n50.004728 1 0.5 -2e-8 {time}\n"
        )
    };
    for time in ["1300000000", "2021-03-17T07:06:22", "2021-03-17 07:06:22"] {
        scene.write("list", table(time));
        let outcome: FollowUp = json(&mut follow("list"));
        let frequency = outcome.candidates[1].start.frequency;
        assert!((frequency - 50.003).abs() < 1e-9, "{time}: {frequency}");
    }
    for time in ["", "soon", "59290"] {
        scene.write("list", table(time));
        assert!(stderr(&follow("list").output().unwrap()).contains("list, line 3: "));
    }

    // Like HierarchSearchGCT's files, this one has the time only among its flags.
    scene.search("--refTime=1300000000");
    let own: FollowUp = json(&mut follow("out"));
    let text = scene.read("out");
    let others = text.lines().filter(|line| !line.contains("reference time"));
    let foreign = Vec::from_iter(others).join("\n");
    assert!(foreign.len() + 10 < text.len());
    scene.write("foreign", &foreign);
    let outcome: FollowUp = json(&mut follow("foreign"));
    assert_eq!(outcome.candidates[0].start, own.candidates[0].start);
}

#[test]
fn a_toplists_segment_list_may_move_but_not_change() {
    let scene = Scene::new(&format!("{SOURCE}}}"));
    let refuses = |name: &str| {
        let mut command = scene.command(&format!("cluster out --segmentList={name}"));
        stderr(&command.output().unwrap()).contains("--segmentList would change")
    };
    scene.write("moved", SEGMENTS);
    scene.write("one", "1300000000 1300172800\n");
    scene.search("");
    assert!(refuses("one"));
    succeed(&mut scene.command("cluster out --segmentList=moved"));
    let stacked = SEARCH.replace("segmentList=segments.txt", "tStack=86400; nStacksMax=2");
    scene.write("search.cfg", stacked);
    scene.search("");
    assert!(refuses("moved"));
}

#[test]
fn other_segments_leave_a_candidates_frequency_at_its_own_time() {
    let scene = Scene::new(&format!("{SOURCE};f1dot=-2e-8}}"));
    scene.write(
        "search.cfg",
        SEARCH.replace("refTime=1300086400", "f1dot=-2e-8"),
    );
    scene.search("");
    let outcome: FollowUp =
        json(&mut scene.command("follow-up out --top=1 --tStack=21600 --nStacksMax=2 -o f.csv"));
    let best = &outcome.candidates[0];
    assert_eq!(
        (outcome.reference_time, best.stages[0].segments),
        (1300086400.0, 2)
    );
    assert!(
        best.start_two_f > 0.3 * best.two_f && best.verdict == Verdict::Confirmed,
        "{best:?}"
    );

    let again: FollowUp = json(&mut scene.command("follow-up out --candidates=f.csv"));
    assert!((again.candidates[0].start.frequency - best.best.frequency).abs() < 1e-12);
    scene.write("turned", "f1dot,Delta,Alpha,Freq\n-2e-8,0.5,1,50.003\n");
    let turned: FollowUp = json(&mut scene.command("follow-up out --candidates=turned"));
    assert_eq!(turned.candidates[0].start, best.start);
}

#[test]
fn a_plan_runs_as_it_is_and_its_loudest_candidate_sets_a_limit() {
    let scene = Scene::new("");
    let flags = "--DataFiles1=*.sft --Freq=50 --FreqBand=0.02 --Alpha=2h --Delta=30deg --age=1e4 --device=cpu";
    let plan: Proposal = json(&mut scene.command(&format!("plan {flags} --budget=1min")));
    let output = succeed(&mut scene.command("search @plan.cfg --fnameout=out"));
    assert!(stderr(&output).contains(&format!("Searching {} templates", plan.estimate.templates)));
    let limit: Sensitivity =
        json(&mut scene.command("sensitivity out --injections=400 --output=curve.csv"));
    let csv = scene.read("curve.csv");
    assert!(csv.starts_with("h0,injected,found,") && csv.contains("sft-sha256:"));
    assert_eq!(csv.lines().count(), 1 + limit.efficiency.len());
    let loudest = table(&scene.path("out")).candidates()[0].score.log10_bsgl;
    assert_eq!(limit.threshold, Some(loudest.into()));
    assert!(
        (limit.depth.unwrap().value / plan.depth - 1.0).abs() < 0.25,
        "{plan:?} {:?}",
        limit.depth
    );
}

#[test]
fn mistakes_are_named_and_no_input_is_replaced() {
    let scene = Scene::new("");
    scene.search("");
    let (before, sft) = (scene.names(), scene.first_sft());
    let plan = "plan --DataFiles1=*.sft --Freq=50 --FreqBand=0.02";
    for (line, message) in [
        ("follow-up", "result file"),
        ("follow-up absent", "absent"),
        ("follow-up sky.txt", "sky.txt"),
        ("follow-up @search.cfg", "--candidates"),
        ("follow-up out --output=./out", "replace"),
        ("follow-up out --output=segments.txt", "replace"),
        ("follow-up out --candidates=sky.txt", "freq alpha delta"),
        ("follow-up out --candidates={70,1,1,0}", "leaves the band"),
        ("follow-up out --candidates={50,1,2,0}", "not on the sky"),
        ("follow-up out --output=search.cfg", "replace"),
        ("follow-up out --refTime=1300000000", "GPS 1300086400"),
        ("follow-up out --skyRadius=-1", "--skyRadius"),
        ("follow-up out --DataFiles1=none*", "none*"),
        ("sensitivity out --injections=3", "--injections"),
        ("sensitivity out --h0=0", "--h0"),
        (
            "sensitivity out --h0=1e20 --injections=10 --templates=0",
            "too loud",
        ),
        ("sensitivity out --sky=up", "--sky"),
        ("sensitivity @search.cfg --output=search.cfg", "replace"),
        (plan, "--budget"),
        (&format!("{plan} --budget=soon"), "10min"),
        (&format!("{plan} --budget=1h --Alpha=1"), "--Delta"),
        (&format!("{plan} --budget=1h --Alpha=1 --Delta=1"), "--age"),
        (
            &format!("{plan} --budget=1h --Alpha=1 --Delta=59 --age=1e4"),
            "--Delta takes an angle on the sky",
        ),
        (&format!("{plan} --budget=1h --output={sft}"), "replace"),
    ] {
        let output = scene.command(line).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{line}");
        assert!(
            stderr(&output).contains(message),
            "{line}: {}",
            stderr(&output)
        );
    }
    assert_eq!(scene.names(), before);
}

#[test]
#[ignore = "needs ../shared"]
fn the_hardware_injection_of_o1_is_found_where_it_was_put() {
    let folder = shared("data/o1_pulsar3");
    let scratch = tempfile::tempdir().unwrap();
    let result = scratch.path().join("result");
    succeed(command(&folder, &words("@search.cfg --device=cpu --fnameout")).arg(&result));
    let outcome: FollowUp = json(command(&folder, &words("follow-up --top=1")).arg(&result));
    let found = &outcome.candidates[0];
    let frequency = 108.857_159_4 - 1.46e-17 * (outcome.reference_time - 751_680_013.0);
    let published = [frequency, 3.113_188_712, -0.583_578_803, -1.46e-17];
    for (at, value) in published.into_iter().enumerate() {
        let ((name, best), (_, error)) = (found.best.named()[at], found.errors.named()[at]);
        assert!(
            (best - value).abs() < 3.0 * error,
            "{name}: {best} ± {error}"
        );
    }
    assert_eq!(found.verdict, Verdict::Confirmed);
    assert!(
        (found.h0.value / 8.23e-25 - 1.0).abs() < 0.07 && (found.psi.value - 0.444).abs() < 0.03
    );
}

#[test]
fn a_posterior_holds_its_source_and_reaches_the_report() {
    let scene = Scene::new(&format!("{SOURCE}}}"));
    scene.search("");
    let line = "posterior out --prior=sky=auto -o samples --report=corner.html";
    let found: Posterior = json(&mut scene.command(line));
    let names = Vec::from_iter(found.parameters.iter().map(|own| &*own.name));
    assert_eq!(
        names.join(" "),
        "frequency f1dot alpha delta h0 cosi psi phi0"
    );
    for (own, truth) in found.parameters.iter().zip([50.003, 0.0, 1.0, 0.5, 2e-24]) {
        assert!(
            (own.median - truth).abs() < 1.2 * (own.interval[1] - own.interval[0]),
            "{own:?}"
        );
    }
    assert!(
        found.is_converged && found.warnings.is_empty(),
        "{:?}",
        found.warnings
    );
    assert_eq!(Posterior::from_text(&scene.read("samples")), Some(found));
    succeed(&mut scene.command("report out --posterior=samples"));
    for page in ["corner.html", "out.html"] {
        assert!(scene.read(page).contains("Δfrequency"));
    }

    scene.write("list", "50.003 1 0.5 0\n");
    let given = "posterior @search.cfg --candidates=list";
    let short = succeed(&mut scene.command(&format!("{given} --steps=32 --walkers=8")));
    assert!(stderr(&short).contains("have not converged"));
    for (flag, cause) in [
        ("--prior=orbitEcc=0.1", "one of frequency"),
        ("--prior=sky=-1", "half-width"),
        ("--prior=frequency=30", "Hz"),
        ("--h0=2,1", "--h0"),
        ("--number=2", "no candidate 2"),
    ] {
        let output = scene.command(&format!("{given} {flag}")).output().unwrap();
        assert!(
            !output.status.success() && stderr(&output).contains(cause),
            "{}",
            stderr(&output)
        );
    }
}
