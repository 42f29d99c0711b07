//! Memory budgets, threads, several GPUs and advice on speed.

use crate::common::stderr;
use crate::scene::Scene;

const RESAMPLED: &str = "--FstatMethod=ResampBest --f1dotBand=1e-9 --df1dot=5e-10 --gammaRefine=5 \
    --computeBSGL --SortToplist=3 --recalcToplistStats";

fn rows(scene: &Scene, flags: &str) -> Vec<String> {
    scene.search(flags);
    let text = scene.read("out") + &scene.read("out-BSGL");
    let rows: Vec<_> = text
        .lines()
        .filter(|line| !line.starts_with('%'))
        .map(str::to_owned)
        .collect();
    assert_eq!(rows.len(), 40);
    rows
}

/// The word that follows `flag` in a message.
fn advised<'a>(message: &'a str, flag: &str) -> &'a str {
    let (_, rest) = message
        .split_once(flag)
        .unwrap_or_else(|| panic!("{flag} is not in {message}"));
    rest.split(' ').next().unwrap()
}

#[test]
fn threads_change_no_digit() {
    let scene = Scene::new("");
    assert_eq!(
        rows(&scene, &format!("{RESAMPLED} --threads=1")),
        rows(&scene, &format!("{RESAMPLED} --threads=3"))
    );
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_search_that_does_not_fit_names_a_budget_and_a_band_that_do() {
    let scene = Scene::new("--Band=2.3");
    let flags = format!("{RESAMPLED} --device=gpu");
    let refused = scene
        .command(&format!("@search.cfg {flags} --FreqBand=2 --gpuMemory=92M"))
        .output()
        .unwrap();
    let message = stderr(&refused);
    assert!(
        !refused.status.success() && !scene.path("out").exists(),
        "{message}"
    );
    rows(
        &scene,
        &format!(
            "{flags} --gpuMemory=92M --FreqBand={}",
            advised(&message, "--FreqBand=")
        ),
    );
    assert_eq!(
        rows(
            &scene,
            &format!(
                "{flags} --FreqBand=2 --gpuMemory={}",
                advised(&message, "--gpuMemory=")
            )
        ),
        rows(&scene, &format!("{flags} --FreqBand=2")),
    );
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_list_of_gpus_gives_the_result_of_one() {
    let scene = Scene::new("");
    let alone = rows(&scene, &format!("{RESAMPLED} --device=0"));
    assert_eq!(rows(&scene, &format!("{RESAMPLED} --device=0,0")), alone);
    assert!(stderr(&scene.search("--device=all")).contains("GPU"));
    scene.refused("--device=0,63", "there is no GPU 63");
}

#[test]
fn a_long_search_by_demodulation_is_told_of_resampling() {
    let scene = Scene::new("");
    // Without toplists the advice is given and nothing is computed.
    let long = "--f1dotBand=1e-8 --df1dot=2e-12 --gammaRefine=1 --semiCohToplist=false";
    let is_advised =
        |flags: &str| stderr(&scene.search(flags)).contains("--FstatMethod=ResampBest would be");
    assert!(is_advised(long));
    assert!(!is_advised(&format!("{long} --FstatMethod=ResampBest")));
    assert!(!is_advised(""));
}

#[test]
fn a_sub_band_wider_than_the_search_is_the_search() {
    let scene = Scene::new("");
    assert_eq!(
        rows(&scene, &format!("{RESAMPLED} --toplistBand=1e300")),
        rows(&scene, RESAMPLED)
    );
}

#[test]
fn each_command_that_searches_obeys_the_scheduler() {
    let scene = Scene::new("");
    let plan = "plan --DataFiles1=*.sft --Freq=50 --FreqBand=0.002 --Alpha=1 --Delta=0.5 --age=1e4 --budget=10s";
    let run = |line: &str, given: &str| {
        let mut command = scene.command(line);
        command.env("CUDA_VISIBLE_DEVICES", given).output().unwrap()
    };
    for line in [plan, "demo", "bench"] {
        let said = stderr(&run(line, "GPU-0badc0de,7,9"));
        assert!(said.contains("names a GPU that is not among"), "{said}");
    }
    assert!(run(plan, "10000").status.success());
    let written = scene.read("plan.cfg");
    assert!(
        written.contains("CPU engine") && !written.contains("device ="),
        "{written}"
    );
}
