//! Standard output, standard error and signals.

use std::fmt::{Arguments, Display};
use std::io::{self, Write};
use std::sync::OnceLock;

use anyhow::{Result, bail};

/// Prints a line of results. If that fails, the command fails once its files are written.
macro_rules! outln {
    ($($text:tt)*) => { $crate::terminal::write_stdout(format_args!($($text)*)) };
}

/// Prints a line to standard error. Unlike `eprintln!`, it does not panic on a closed pipe.
macro_rules! note {
    ($($text:tt)*) => { $crate::terminal::write_stderr(format_args!($($text)*)) };
}

macro_rules! warning {
    ($($text:tt)*) => { note!("warning: {}", format_args!($($text)*)) };
}

mod caller;
#[cfg(windows)]
pub mod double_click;
pub mod followed;
pub mod format;
pub mod limits;
pub mod progress;
pub mod signals;
pub mod summary;

/// The first failure to write to standard output, other than a closed pipe.
static STDOUT_ERROR: OnceLock<io::Error> = OnceLock::new();

pub fn write_stdout(line: Arguments) {
    drop(Stdout.write_all(format!("{line}\n").as_bytes()));
}

pub fn write_stderr(line: Arguments) {
    match *caller::IS_LISTENING {
        true => caller::send(&serde_json::json!({ "note": line.to_string() })),
        false => drop(writeln!(io::stderr(), "{line}")),
    }
}

pub fn print_error(error: &anyhow::Error) {
    match *caller::IS_LISTENING {
        true => caller::send_error(error),
        false => note!("error: {error:#}"),
    }
}

pub fn check_stdout() -> Result<()> {
    match STDOUT_ERROR.get() {
        Some(error) => bail!("cannot write to standard output: {error}"),
        None => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print_long(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        Ok(writeln!(out)?)
    })
}

/// Prints what is too long to hold. A failure of standard output is treated as in `outln!`.
pub fn print_long(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, Stdout);
    write(&mut out).and_then(|()| Ok(out.flush()?))
}

struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut out = io::stdout();
        if let Err(error) = out.write_all(bytes).and_then(|()| out.flush())
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            drop(STDOUT_ERROR.set(error));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn warn_all(warnings: impl IntoIterator<Item: Display>) {
    warnings.into_iter().for_each(|text| warning!("{text}"));
}
