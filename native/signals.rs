//! Ctrl-C, and the signals with which a system or a scheduler ends a process.

use anyhow::{Context, Result};
use chirpless::Control;

/// The first signal stops the search, which checkpoints. A second ends the process with `status`.
pub fn stop_on_signal(control: Control, status: u8) -> Result<()> {
    let mut is_first = true;
    let handler = move || {
        if !std::mem::take(&mut is_first) {
            std::process::exit(status.into());
        }
        control.stop();
    };
    sparing_nohup(|| ctrlc::set_handler(handler)).context("cannot catch Ctrl-C")
}

/// A signal ends the process at once, but first removes `folder`, which holds unfinished files.
pub fn remove_on_signal(folder: std::path::PathBuf) {
    const INTERRUPTED: i32 = 130;
    let handler = move || {
        drop(std::fs::remove_dir_all(&folder));
        std::process::exit(INTERRUPTED);
    };
    // Without the handler the work is as good; an interruption only leaves the folder behind.
    drop(sparing_nohup(|| ctrlc::set_handler(handler)));
}

/// `nohup` makes a process ignore hang-ups, and `install` would undo that.
#[cfg(unix)]
#[allow(unsafe_code)]
fn sparing_nohup<T>(install: impl FnOnce() -> T) -> T {
    use std::ffi::c_int;

    const HANG_UP: c_int = 1;
    const IGNORE: usize = 1;
    unsafe extern "C" {
        fn signal(number: c_int, action: usize) -> usize;
    }
    // SAFETY: ignoring a signal runs no code, and every Unix numbers these two alike.
    let ignore = || unsafe { signal(HANG_UP, IGNORE) };
    let was_ignored = ignore() == IGNORE;
    let installed = install();
    if was_ignored {
        ignore();
    }
    installed
}

#[cfg(not(unix))]
fn sparing_nohup<T>(install: impl FnOnce() -> T) -> T {
    install()
}
