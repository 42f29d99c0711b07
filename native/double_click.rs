//! Starting from Windows' Explorer, which gives no arguments and closes the window when the program ends.

use std::ffi::c_void;
use std::process::ExitCode;

use crate::cli;

/// Whether the program has a window to itself. A shell shares its own, and BOINC gives none.
#[allow(unsafe_code)]
pub fn happened() -> bool {
    unsafe extern "system" {
        fn GetConsoleProcessList(processes: *mut u32, room: u32) -> u32;
        fn GetConsoleWindow() -> *mut c_void;
    }
    let mut processes = [0; 2];
    // SAFETY: the list has the room that is claimed for it.
    let is_alone = unsafe {
        GetConsoleProcessList(processes.as_mut_ptr(), 2) == 1 && !GetConsoleWindow().is_null()
    };
    is_alone && std::env::args_os().len() == 1
}

/// Checks the GPUs and runs the demo, then waits so that both can be read.
pub fn run() -> ExitCode {
    let command = |name: &str| cli::run([name.into()].into_iter());
    command("doctor");
    println!();
    let status = command("demo");
    println!(
        "\nFor your own searches, open a terminal in this folder and run: .\\chirpless --help"
    );
    println!("Press Enter to close this window.");
    drop(std::io::stdin().read_line(&mut String::new()));
    status
}
