//! The `chirpless` command.

mod cli;
mod files;
mod store;

fn main() -> std::process::ExitCode {
    cli::run(std::env::args_os().skip(1))
}
