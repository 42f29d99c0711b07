//! The commands, and the dispatch of a command line to one of them.

mod assimilate;
mod bench;
mod boinc;
mod clean;
mod cluster;
mod command_line;
mod compare;
mod demo;
mod devices;
mod doctor;
mod follow_up;
mod fstat;
mod help;
mod ignored_flags;
mod inspect;
mod make_sfts;
mod merge;
mod plan;
mod posterior;
mod predict;
mod pulsars;
mod report;
mod run;
mod search;
mod sensitivity;
mod simulate;
mod split;
mod status;
mod study;
mod submit;
mod validate;
mod values;
mod verify;

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use chirpless::internal::lalsuite::options::wants_help;
use clap::Subcommand;

use self::command_line::{CommandLine, take_overwrite};
use crate::VERSION;
use crate::files::name_of;
use crate::output::Outputs;
use crate::terminal::{check_stdout, print_error};

/// These write files that the user names, and take `--overwrite`.
#[rustfmt::skip]
const WRITE_FILES: &[&str] = &[
    "search", "simulate", "plan", "cluster", "follow-up", "sensitivity", "report", "merge", "make-sfts", "inspect",
    "clean", "bench", "pulsars", "posterior", "fstat", "predict",
];
/// These take the flags of a search in addition to their own.
#[rustfmt::skip]
const TAKE_SEARCH_FLAGS: &[&str] = &["plan", "cluster", "follow-up", "sensitivity", "report", "split", "posterior"];

// `search`, `simulate`, `fstat` and `predict` are not here, because the library parses their flags as LALSuite does.
#[derive(Subcommand)]
enum Command {
    Plan(plan::Args),
    Cluster(cluster::Args),
    FollowUp(follow_up::Args),
    Posterior(posterior::Args),
    Sensitivity(sensitivity::Args),
    Report(report::Args),
    Pulsars(pulsars::Args),
    Split(split::Args),
    Run(run::Args),
    Submit(submit::Args),
    Status(status::Args),
    Merge(merge::Args),
    Verify(verify::Args),
    Assimilate(assimilate::Args),
    Demo(demo::Args),
    Validate(validate::Args),
    Compare(compare::Args),
    MakeSfts(make_sfts::Args),
    Inspect(inspect::Args),
    Clean(clean::Args),
    Bench(bench::Args),
    #[command(subcommand)]
    Boinc(boinc::Action),
    Devices(devices::Args),
    Doctor(doctor::Args),
    Completions(help::CompletionsArgs),
    /// Print the manual page
    #[command(after_help = help::MAN_DETAILS)]
    Man,
}

impl Command {
    fn run(self, line: &CommandLine, outputs: Outputs) -> Result<ExitCode> {
        match self {
            Self::Plan(args) => args.run(line, &outputs)?,
            Self::Cluster(args) => args.run(line, &outputs)?,
            Self::FollowUp(args) => args.run(line, &outputs)?,
            Self::Posterior(args) => args.run(line, outputs)?,
            Self::Sensitivity(args) => args.run(line, &outputs)?,
            Self::Report(args) => args.run(line, outputs)?,
            Self::Pulsars(args) => args.run(line, outputs)?,
            Self::Split(args) => args.run(line, &outputs)?,
            Self::Run(args) => return args.run(),
            Self::Submit(args) => args.run(line)?,
            Self::Status(args) => args.run()?,
            Self::Merge(args) => args.run(line, outputs)?,
            Self::Verify(args) => return args.run(line),
            Self::Assimilate(args) => args.run()?,
            Self::Demo(args) => args.run()?,
            Self::Validate(args) => return args.run(),
            Self::Compare(args) => return args.run(),
            Self::MakeSfts(args) => args.run(line, outputs)?,
            Self::Inspect(args) => args.run(line, outputs)?,
            Self::Clean(args) => args.run(line, outputs)?,
            Self::Bench(args) => args.run(line, &outputs)?,
            Self::Boinc(action) => action.run(line)?,
            Self::Devices(args) => args.run()?,
            Self::Doctor(args) => return args.run(),
            Self::Completions(args) => args.run(),
            Self::Man => help::print_man_page()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Whether a command line starting with `first` is a search that leaves out the word `search`.
fn is_implied_search(first: &str) -> bool {
    first.starts_with(['-', '@'])
}

/// This process's arguments. Windows leaves wildcards to the program, and a search expands those in its flags itself.
pub fn process_args() -> Vec<String> {
    let typed: Vec<_> = std::env::args_os().skip(1).map(name_of).collect();
    match typed.first() {
        Some(first)
            if matches!(&**first, "search" | "fstat" | "predict") || is_implied_search(first) =>
        {
            typed
        }
        _ => wild::args_os().skip(1).map(name_of).collect(),
    }
}

/// Runs a command line, given without the program's name.
pub fn run(args: Vec<String>) -> ExitCode {
    let status = dispatch(&args).and_then(|status| check_stdout().map(|()| status));
    status.unwrap_or_else(|error| {
        print_error(&error);
        // These commands use 1 for a negative answer. BOINC's validator retries after 3.
        ExitCode::from(match args.first().map(String::as_str) {
            Some("compare" | "doctor") => 2,
            Some("verify") => 3,
            _ => 1,
        })
    })
}

fn dispatch(args: &[String]) -> Result<ExitCode> {
    let program = help::program();
    let named = |name: &str| {
        (program.find_subcommand(name))
            .with_context(|| format!("there is no command '{name}'; 'chirpless --help' lists them"))
    };
    let print = |text: String| {
        outln!("{text}");
        Ok(ExitCode::SUCCESS)
    };
    let (command, rest) = match args {
        [] => bail!("name a command, such as 'demo'\n\n{}", help::text(&[])),
        [only] if only == "help" || wants_help(args) => {
            return print(help::text(&[]) + "\n\n" + &help::text(&["search"]));
        }
        [help, name] if help == "help" => return print(help::text(&[named(name)?.get_name()])),
        [first, ..] if is_implied_search(first) => (named("search")?, args),
        [name, rest @ ..] => (named(name)?, rest),
    };
    let action = rest.first().and_then(|name| command.find_subcommand(name));
    let path = [Some(command), action].into_iter().flatten();
    let path = Vec::from_iter(path.map(clap::Command::get_name));
    let is_version =
        |arg: &String| matches!(&**arg, "-v" | "-V" | "--version" | "--version=verbose");
    if wants_help(rest) {
        return print(help::text(&path));
    } else if rest.iter().any(is_version) {
        return print(VERSION.to_owned());
    }
    let (rest, outputs) = take_overwrite(&rest[path.len() - 1..], WRITE_FILES.contains(&path[0]))?;
    match path[0] {
        "search" => search::run(&rest, outputs, is_implied_search(&args[0])),
        "simulate" => simulate::run(&rest, outputs).map(|()| ExitCode::SUCCESS),
        "fstat" => fstat::run(&rest, &outputs).map(|()| ExitCode::SUCCESS),
        "predict" => predict::run(&rest, outputs).map(|()| ExitCode::SUCCESS),
        _ => {
            let line = CommandLine::read(&path, action.unwrap_or(command), &rest)?;
            line.parse::<Command>(program)?.run(&line, outputs)
        }
    }
}
