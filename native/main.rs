//! The `chirpless` command.

mod cli;
mod files;

fn main() -> std::process::ExitCode {
    cli::run(std::env::args_os().skip(1))
}
