//! The `chirpless` command.

#[macro_use]
mod terminal;

mod boinc;
mod campaign;
mod commands;
mod files;
mod gpu;
mod output;
mod schedulers;
mod search;
mod study;

const VERSION: &str = concat!("chirpless ", env!("CARGO_PKG_VERSION"));

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    silence_mesa();
    #[cfg(windows)]
    if terminal::double_click::happened() {
        return terminal::double_click::run();
    }
    commands::run(commands::process_args())
}

/// Mesa looks for a Wayland display when GPUs are listed, and prints "error: XDG_RUNTIME_DIR is
/// invalid" on a headless machine. The folder must exist, because lavapipe keeps its memory in a file there.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn silence_mesa() {
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has been started that could be reading the environment.
        unsafe { std::env::set_var("XDG_RUNTIME_DIR", std::env::temp_dir()) };
    }
}
