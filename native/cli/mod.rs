//! Choosing a command, and what all commands share.

mod assimilate;
mod bench;
mod bench_report;
mod boinc;
mod campaign;
mod clean;
mod cluster;
mod compare;
mod completions;
mod demo;
mod devices;
mod doctor;
mod follow_up;
mod gauge;
mod inspect;
mod make_sfts;
mod man;
mod merge;
mod plan;
mod progress;
mod report;
mod run;
mod search;
mod sensitivity;
mod simulate;
mod split;
mod status;
mod study;
mod submit;
mod summary;
mod validate;
mod verify;

use std::collections::HashSet;
use std::ffi::OsString;
use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use chirpless::formats::expand_pattern;
use chirpless::plan::options::{self, Flag, Kind, Options};

pub(crate) use self::search::{INTERRUPTED, run_search};

pub(crate) const VERSION: &str = concat!("chirpless ", env!("CARGO_PKG_VERSION"));
use crate::files::Disk;

/// One thing that the program can do.
struct Command {
    name: &'static str,
    /// What follows the name on a command line.
    usage: &'static str,
    /// One line, for the list of commands.
    about: &'static str,
    /// What its help says before the flags.
    details: &'static str,
    flags: &'static [Flag],
    run: fn(&[String]) -> Result<ExitCode>,
    /// The exit status when `run` fails.
    failure: u8,
}

const COMMANDS: &[Command] = &[
    search::COMMAND,
    simulate::COMMAND,
    plan::COMMAND,
    cluster::COMMAND,
    follow_up::COMMAND,
    sensitivity::COMMAND,
    report::COMMAND,
    split::COMMAND,
    run::COMMAND,
    submit::COMMAND,
    status::COMMAND,
    merge::COMMAND,
    verify::COMMAND,
    assimilate::COMMAND,
    demo::COMMAND,
    validate::COMMAND,
    compare::COMMAND,
    make_sfts::COMMAND,
    inspect::COMMAND,
    clean::COMMAND,
    bench::COMMAND,
    boinc::COMMAND,
    devices::COMMAND,
    doctor::COMMAND,
    completions::COMMAND,
    man::COMMAND,
];

/// This process's arguments. Windows leaves wildcards to the program; a search expands those of its flags itself.
pub fn arguments() -> impl Iterator<Item = OsString> {
    let typed: Vec<_> = std::env::args_os().skip(1).collect();
    let first = typed.first().map(|first| first.to_string_lossy());
    if first.is_none_or(|first| first == search::COMMAND.name || first.starts_with(['-', '@'])) {
        return typed.into_iter();
    }
    wild::args_os().skip(1).collect::<Vec<_>>().into_iter()
}

/// Runs a command line, without the program's name.
pub fn run(args: impl Iterator<Item = OsString>) -> ExitCode {
    let args: Vec<String> = args.map(|arg| arg.to_string_lossy().into_owned()).collect();
    let (outcome, failure) = match choose(&args) {
        Ok(Some((command, rest))) => (command.obey(rest), command.failure),
        Ok(None) => (Ok(ExitCode::SUCCESS), 1),
        Err(error) => (Err(error), 1),
    };
    outcome.unwrap_or_else(|error| {
        note(format_args!("error: {error:#}"));
        ExitCode::from(failure)
    })
}

/// The command and its arguments, or `None` once help has been printed.
fn choose(args: &[String]) -> Result<Option<(&'static Command, &[String])>> {
    let named = |name: &str| {
        let command = COMMANDS.iter().find(|command| command.name == name);
        command
            .ok_or_else(|| anyhow!("there is no command '{name}'; 'chirpless --help' lists them"))
    };
    match args {
        [] => bail!(
            "a command is needed; try 'chirpless demo'\n\n{}",
            overview()
        ),
        [help] if help == "help" || options::wants_help(args) => {
            say(format_args!("{}\n{}", overview(), search::COMMAND.help()));
        }
        [help, name] if help == "help" => say(named(name)?.help()),
        [first, ..] if first.starts_with(['-', '@']) => return Ok(Some((&search::COMMAND, args))),
        [name, rest @ ..] => return Ok(Some((named(name)?, rest))),
    }
    Ok(None)
}

impl Command {
    fn obey(&self, args: &[String]) -> Result<ExitCode> {
        if options::wants_help(args) {
            say(self.help());
        } else if args.iter().any(|arg| {
            matches!(
                arg.as_str(),
                "-v" | "-V" | "--version" | "--version=verbose"
            )
        }) {
            say(VERSION);
        } else {
            return (self.run)(args);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn help(&self) -> String {
        let Self {
            name,
            usage,
            about,
            details,
            ..
        } = self;
        let mut help = format!("Usage: chirpless {name} {usage}\n\n{about}.\n{details}");
        if !self.flags.is_empty() {
            help += "\n\nFlags, with defaults in brackets:\n";
            help += options::help(self.flags).trim_end();
        }
        help
    }
}

fn overview() -> String {
    let lines = COMMANDS
        .iter()
        .map(|command| format!("  {:<13}{}\n", command.name, command.about));
    format!(
        "{VERSION}: a search for continuous gravitational waves\n\nCommands, each with its own --help:\n{}\n\
         A command line that begins with a flag or an @file is a search. --version prints the version.\n",
        lines.collect::<String>()
    )
}

/// Reads flags and operands. A switch takes no value from the next word, so that `--force DIR` works.
fn with_operands(flags: &'static [Flag], args: &[String]) -> Result<(Options, Vec<String>)> {
    let is_switch = |arg: &str| {
        flags
            .iter()
            .any(|flag| flag.kind == Kind::Bool && arg.strip_prefix("--") == Some(flag.name))
    };
    let spelt_out = |arg: &String| format!("{arg}{}", if is_switch(arg) { "=true" } else { "" });
    let (args, mut warnings) = (Vec::from_iter(args.iter().map(spelt_out)), Vec::new());
    let read = Options::parse_with_operands(flags, &args, &Disk, &mut warnings)?;
    warnings.iter().for_each(warn);
    Ok(read)
}

/// The files that operands name, each once. They may be wildcards or `list:` files.
fn operand_files(operands: &[String], needed: &str) -> Result<Vec<String>> {
    ensure!(!operands.is_empty(), "{needed}; --help has examples");
    let mut names = Vec::new();
    for operand in operands {
        match Path::new(operand).exists() {
            true => names.push(operand.clone()),
            false => names.extend(expand_pattern(operand, &Disk)?),
        }
    }
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(fs::canonicalize(name).unwrap_or_else(|_| name.into())));
    Ok(names)
}

/// Prints a line of results. A reader that has gone away is no reason to stop.
pub(crate) fn say(text: impl Display) {
    let _ = writeln!(io::stdout(), "{text}");
}

/// Prints a line of progress or trouble.
pub(crate) fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub(crate) fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}
