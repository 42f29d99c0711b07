//! The definition of the whole program for clap, and what is generated from it: help, completions and the man page.

use std::sync::LazyLock;

use anyhow::Result;
use chirpless::internal::lalsuite::options::{Flag, Kind};
use chirpless::internal::lalsuite::{FSTAT_FLAGS, PREDICT_FLAGS, SEARCH_FLAGS, SIMULATE_FLAGS};
use clap::{Arg, ArgAction, Command, Subcommand};
use clap_complete::Shell;
use clap_mangen::Man;

use super::command_line::OVERWRITE;
use super::{WRITE_FILES, fstat, predict, search, simulate};

const DETAILS: &str = "\
A command line that begins with a flag or an @file is a search. Each command has a --help, takes an @file of \
'name = value' lines, and accepts abbreviated flags. --version prints the version.

Environment:
  CHIRPLESS_OVERWRITE  If 1, every command acts as with --overwrite
  LAL_DATA_PATH        Folders searched for an ephemeris that is named without a folder
  WGPU_BACKEND         vulkan, dx12 or metal, to use only that backend";
const COMPLETIONS_DETAILS: &str = "Examples:
  echo 'source <(chirpless completions bash)' >> ~/.bashrc
  echo 'source <(chirpless completions zsh)' >> ~/.zshrc
  chirpless completions fish > ~/.config/fish/completions/chirpless.fish
  Add-Content $PROFILE 'chirpless completions powershell | Out-String | Invoke-Expression'";
pub const MAN_DETAILS: &str = "Examples:
  chirpless man | man -l -
  chirpless man > ~/.local/share/man/man1/chirpless.1";

pub fn program() -> &'static Command {
    static PROGRAM: LazyLock<Command> = LazyLock::new(|| {
        let program = Command::new("chirpless").subcommands([
            search::command().args(SEARCH_FLAGS.iter().map(arg_of)),
            simulate::command().args(SIMULATE_FLAGS.iter().map(arg_of)),
            fstat::command().args(FSTAT_FLAGS.iter().map(arg_of)),
            predict::command().args(PREDICT_FLAGS.iter().map(arg_of)),
        ]);
        let program = super::Command::augment_subcommands(program)
            .about("Search for continuous gravitational waves on any GPU")
            .after_help(DETAILS)
            // Wrapping any narrower would break the examples.
            .term_width(120);
        with_conventions(program)
    });
    &PROGRAM
}

fn with_conventions(command: Command) -> Command {
    let overwrite = (WRITE_FILES.contains(&command.get_name())).then(|| arg_of(&OVERWRITE));
    let has_value = |arg: &Arg| !arg.is_positional() && arg.get_action().takes_values();
    (command.args(overwrite))
        .help_template("{usage-heading} {usage}\n\n{about}\n\n{all-args}{after-help}")
        .disable_help_subcommand(true)
        .arg_required_else_help(false)
        .mut_args(|arg| match has_value(&arg) {
            true => arg.require_equals(true).ignore_case(true),
            false => arg,
        })
        .mut_subcommands(with_conventions)
}

/// Describes a flag that the library parses.
fn arg_of(flag: &Flag) -> Arg {
    let arg = Arg::new(flag.name).long(flag.name).short(flag.short);
    let value_name = match flag.kind {
        Kind::Bool if flag.help.ends_with("[true]") => "BOOL",
        Kind::Bool => return arg.help(flag.help).action(ArgAction::SetTrue),
        Kind::Integer => "N",
        Kind::Real => "NUMBER",
        Kind::Angle => "ANGLE",
        Kind::Time => "TIME",
        Kind::Text => "TEXT",
        Kind::List => "A,B,...",
    };
    arg.help(flag.help).value_name(value_name)
}

/// The help of the program, or of the command at `path`.
pub fn text(path: &[&str]) -> String {
    let mut program = program().clone();
    program.build();
    let command = path.iter().fold(&mut program, |command, name| {
        (command.find_subcommand_mut(name)).expect("the caller has found it")
    });
    command.render_help().to_string().trim_end().to_owned()
}

/// Print a shell script that completes commands and flags
#[derive(clap::Args)]
#[command(after_help = COMPLETIONS_DETAILS)]
pub struct CompletionsArgs {
    shell: Shell,
}

impl CompletionsArgs {
    pub fn run(self) {
        // The flags of a search also work without the word `search`.
        let mut program = program().clone().args(SEARCH_FLAGS.iter().map(arg_of));
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "chirpless", &mut script);
        outln!("{}", String::from_utf8_lossy(&script));
    }
}

/// Prints one page, with a section for each command.
pub fn print_man_page() -> Result<()> {
    let (mut program, mut page) = (program().clone(), Vec::new());
    program.build();
    let man = Man::new(program.clone()).source(crate::VERSION);
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_extra_section(&mut page)?;
    // Hyphenation and justification would garble the flags.
    let page = with_examples(page)?.replace(".SH NAME", ".nh\n.ad l\n.SH NAME");
    let mut page = page.replace(".SH EXTRA", ".SH DESCRIPTION");
    append_man_sections(&program, &mut page)?;
    outln!("{page}");
    Ok(())
}

/// Turns off line filling for indented lines.
fn with_examples(roff: Vec<u8>) -> Result<String> {
    let line = |line: &str| match line.starts_with(' ') {
        true => format!(".nf\n{line}\n.fi\n"),
        false => format!("{line}\n"),
    };
    Ok(String::from_utf8(roff)?.lines().map(line).collect())
}

fn append_man_sections(parent: &Command, page: &mut String) -> Result<()> {
    for command in parent.get_subcommands() {
        let (man, mut section) = (Man::new(command.clone()), Vec::new());
        man.render_description_section(&mut section)?;
        man.render_synopsis_section(&mut section)?;
        man.render_options_section(&mut section)?;
        man.render_extra_section(&mut section)?;
        *page += &format!(".SH {}\n", command.get_bin_name().unwrap_or_default());
        for line in with_examples(section)?.lines() {
            *page += if line.starts_with(".SH") { ".PP" } else { line };
            page.push('\n');
        }
        append_man_sections(command, page)?;
    }
    Ok(())
}
