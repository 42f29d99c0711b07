//! The command and the library, as their users meet them.
#![cfg(feature = "native")]

mod common;
mod cli {
    pub mod bad_input;
    pub mod bench;
    pub mod binaries;
    pub mod binary_study;
    #[cfg(unix)]
    pub mod boinc;
    pub mod campaign;
    pub mod candidates;
    pub mod challenge;
    pub mod flags;
    pub mod fstat;
    pub mod injections;
    pub mod inputs;
    pub mod limits;
    pub mod lines;
    pub mod make_sfts;
    pub mod oddities;
    pub mod outputs;
    pub mod pulsars;
    pub mod report;
    pub mod resilience;
    pub mod resources;
    pub mod scene;
    pub mod setup;
    pub mod study;
    pub mod verdicts;
}

use std::collections::BTreeSet;
use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use chirpless::internal::demo::{self, Preset, SceneSpec};
use chirpless::internal::lalsuite::SEARCH_FLAGS;
use chirpless::{Config, Error, Event, Search};

use cli::scene::{self, SEARCH, SEGMENTS, SOURCE, Scene};
use common::{command, loudest, on_each_engine, stderr, succeed, table, values, words};

fn stdout_of(line: &str) -> String {
    String::from_utf8(succeed(&mut command(Path::new("."), &words(line))).stdout).unwrap()
}

/// The flags that a help text lists, without `--help`.
fn flags_in(help: &str) -> BTreeSet<String> {
    let entries = help.lines().filter_map(|line| {
        let name = line.get(6..)?.strip_prefix("--")?;
        let is_entry = line.starts_with("  -") || line.starts_with("      ");
        name.split(['=', ' ']).next().filter(|_| is_entry)
    });
    (entries.filter(|&name| name != "help").map(str::to_owned)).collect()
}

/// Every command that `--help` lists.
fn command_names() -> Vec<String> {
    let help = stdout_of("--help");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let entries = (listed.take_while(|line| !line.is_empty())).filter(|it| !it.starts_with("   "));
    let names = entries.map(|line| line.split_whitespace().next().unwrap().to_owned());
    let names = Vec::from_iter(names);
    assert!(names.len() >= 26, "{help}");
    names
}

#[test]
fn help_and_the_manual_list_every_flag() {
    let manual = include_str!("../docs/search.md");
    for line in ["--help", "search -h", "help search", "--Freq=1 --help"] {
        let help = stdout_of(line);
        for flag in SEARCH_FLAGS {
            assert!(flags_in(&help).contains(flag.name), "{line}: {}", flag.name);
            assert!(
                manual.contains(&format!("`--{}`", flag.name)),
                "{}",
                flag.name
            );
        }
    }
    for name in command_names() {
        assert!(
            stdout_of(&format!("{name} --help")).starts_with(&format!("Usage: chirpless {name}"))
        );
    }
    assert_eq!(
        stdout_of("--version"),
        concat!("chirpless ", env!("CARGO_PKG_VERSION"), "\n")
    );
}

#[test]
fn a_search_is_implied_and_tells_what_it_found() {
    let scene = Scene::new(&format!("{SOURCE}}}"));
    let expected = scene.toplist("");
    assert!((loudest(&expected, "freq") - 50.003).abs() < 1e-9);
    for line in ["@search.cfg -o implied", "--fnameout implied @search.cfg"] {
        let output = succeed(&mut scene.command(line));
        assert_eq!(table(&scene.path("implied")), expected);
        fs::remove_file(scene.path("implied")).unwrap();
        assert!(stderr(&output).contains("Device: ") && stderr(&output).contains("100.0%"));
        let summary = String::from_utf8(output.stdout).unwrap();
        assert!(
            summary.contains("50.003000000") && summary.contains("templates/s"),
            "{summary}"
        );
    }
}

#[test]
fn text_files_as_spreadsheets_save_them_give_the_same_result() {
    let scene = Scene::new("");
    let expected = scene.toplist("");
    scene.write(
        "search.cfg",
        format!(
            "\u{feff}{}\r\n",
            SEARCH.replace("; ", " # note\r\n").replace('=', "\t= ")
        ),
    );
    scene.write(
        "segments.txt",
        format!(
            "\u{feff}start,end\r\n{},\r\n",
            SEGMENTS.replace(' ', ",").replace('\n', "\r\n")
        ),
    );
    scene.write(
        "sky.txt",
        "alpha\tdelta\r\n\r\n1.0\t+0.5 % first\r\n4\t-1e0",
    );
    assert_eq!(scene.toplist(""), expected);
}

#[test]
fn only_the_named_files_appear_with_usual_permissions() {
    let scene = Scene::new("");
    let before = scene.names();
    scene.search(
        "--computeBSGL --getMaxFperSeg --SortToplist=7 --log --printFstat1 --loudestTwoFPerSeg",
    );
    let written: Vec<_> = scene.names().difference(&before).cloned().collect();
    assert_eq!(
        written,
        [
            "out",
            "out-BSGLtL",
            "out-BtSGLtL",
            "out.log",
            "out_fstatVec1.dat",
            "out_loudestTwoFPerSeg"
        ]
    );
    let permissions = |name| fs::metadata(scene.path(name)).unwrap().permissions();
    assert_eq!(permissions("out"), permissions("sky.txt"));

    succeed(&mut scene.command("@out.log --fnameout=again"));
    assert_eq!(
        table(&scene.path("again-BSGLtL")),
        table(&scene.path("out-BSGLtL"))
    );
}

#[test]
fn an_argument_stays_within_its_comment_line() {
    let scene = Scene::new("");
    let expected = scene.toplist("");
    succeed(
        scene
            .command("@search.cfg")
            .arg("--skyGridFile={1 0.5\n4 -1\r\n%DONE\n}"),
    );
    assert_eq!(table(&scene.path("out")), expected);
    assert!(
        scene
            .read("out")
            .contains("%% argv[2]: '--skyGridFile={1 0.5\\n4 -1\\r\\n%DONE\\n}'\n")
    );
}

#[test]
fn closed_pipes_do_not_stop_a_search() {
    let scene = Scene::new("");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    succeed(
        scene
            .command("@search.cfg")
            .stdout(writer.try_clone().unwrap())
            .stderr(writer),
    );
    assert_eq!(table(&scene.path("out")).rows.len(), 20);
}

on_each_engine!(searches_of_nothing_write_empty_lists);
fn searches_of_nothing_write_empty_lists(device: &str) {
    let scene = Scene::new("");
    for flag in ["--semiCohToplist=false", "--nCand1=0", "--skyPointIndex=2"] {
        assert!(
            scene
                .toplist(&format!("{flag} --recalcToplistStats --device={device}"))
                .rows
                .is_empty()
        );
    }
}

on_each_engine!(a_loud_source_displaces_nothing_in_other_sub_bands);
fn a_loud_source_displaces_nothing_in_other_sub_bands(device: &str) {
    let scene = Scene::new("");
    // The assumed noise level keeps the source from changing the weights.
    let frequencies = |flags: String| {
        values(
            &scene.toplist(&format!(
                "{flags} -n10 -b0.0199 --assumeSqrtSX=1e-23 --device={device}"
            )),
            "freq",
        )
    };
    assert!(
        frequencies(format!("{SOURCE}}}"))
            .iter()
            .all(|hertz| *hertz < 50.005)
    );
    let quiet = frequencies("--toplistBand=0.005".into());
    let loud = frequencies(format!("{SOURCE}}} --toplistBand=0.005"));
    assert_eq!(loud.iter().filter(|hertz| **hertz < 50.005).count(), 10);
    assert_eq!((quiet.len(), loud.len()), (40, 40));
    // The source's own tails reorder a few of the weakest candidates.
    assert!(
        loud[30..]
            .iter()
            .filter(|hertz| quiet.contains(hertz))
            .count()
            >= 8
    );
}

#[test]
fn a_recalculation_equals_a_search_with_its_own_kernel() {
    let scene = Scene::new("");
    // All 42 templates are kept, so both lists have the same rows.
    let all = "--FreqBand=2.05e-4 --nCand1=100";
    let searched = values(&scene.toplist(all), "<2F>");
    for terms in [2, 20] {
        let flags = format!("{all} --recalcToplistStats --FstatMethod=DemodOptC --Dterms={terms}");
        let recalculated = values(&scene.toplist(&flags), "<2Fr>");
        assert_eq!(recalculated.len(), 42);
        assert!(
            searched
                .iter()
                .zip(recalculated)
                .all(|(a, b)| (a / b - 1.0).abs() < 1e-4)
        );
    }
}

#[test]
fn compare_tells_by_its_exit_status() {
    let scene = Scene::new("");
    scene.search("--fnameout=a");
    scene.search("--fnameout=b --threads=1");
    scene.search("--fnameout=c --FstatMethod=ResampBest");
    scene.write("cut", scene.read("a").replace("%DONE\n", ""));
    for (line, status, words) in [
        ("a b", 0, "100% are in common"),
        ("a c", 1, "differ"),
        ("a c --minCommon=30 --maxRms=20", 0, "agree"),
        ("a cut", 2, "cut is cut short"),
        ("a sky.txt", 2, "not a toplist"),
        ("a absent", 2, "absent"),
        ("a", 2, "<SECOND>"),
    ] {
        let output = scene.command(&format!("compare {line}")).output().unwrap();
        let said = stderr(&output) + str::from_utf8(&output.stdout).unwrap();
        assert!(
            output.status.code() == Some(status) && said.contains(words),
            "{line}: {said}"
        );
    }
}

fn directed_scene(seed: u64) -> demo::Scene {
    let request = SceneSpec {
        preset: Preset::Directed,
        seed,
        ..SceneSpec::default()
    };
    demo::Scene::new(&request).unwrap()
}

on_each_engine!(the_demo_finds_its_pulsar);
fn the_demo_finds_its_pulsar(device: &str) {
    let seed = u8::from(device == "gpu");
    assert!(stdout_of(&format!("demo --device={device} --seed={seed}")).contains("\nFound: "));
}

#[test]
fn the_library_searches_files_in_memory_and_can_be_cancelled() {
    let demo = directed_scene(7);
    let config = Config::from_args(
        &[demo.args.clone(), words("--device=cpu")].concat(),
        &demo.files,
    )
    .unwrap();
    let mut done = 0;
    let outcome = pollster::block_on(Search::run(&config, &demo.files, |event| {
        if let Event::Progress(progress) = event {
            done = progress.done;
        }
        ControlFlow::Continue(())
    }))
    .unwrap();
    assert_eq!(done, outcome.setup.templates);
    assert_eq!([outcome.files[0].0.clone()], *config.output_names());
    assert!(demo.found(&outcome));
    assert!(!directed_scene(8).found(&outcome));

    let stopped = pollster::block_on(Search::run(
        &config,
        &demo.files,
        |_| ControlFlow::Break(()),
    ));
    assert_eq!(stopped.err(), Some(Error::Cancelled));
}
