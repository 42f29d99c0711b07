//! Messages for a program that runs this one, as the Python package does: one JSON object for each line of standard error.

use std::io::{self, Write};
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::signals::INTERRUPTED;

pub static IS_LISTENING: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("CHIRPLESS_JSON_MESSAGES").is_some());

/// Ends the process if the caller has gone, since nobody would take the result.
pub fn send(message: &Value) {
    let line = format!("{message}\n");
    if io::stderr().write_all(line.as_bytes()).is_err() {
        std::process::exit(INTERRUPTED.into());
    }
}

pub fn send_error(error: &anyhow::Error) {
    let kind = match error.downcast_ref::<chirpless::Error>() {
        Some(cause) => cause.kind(),
        None if error.is::<io::Error>() => "file",
        None => "input",
    };
    send(&json!({ "error": format!("{error:#}"), "kind": kind }));
}
