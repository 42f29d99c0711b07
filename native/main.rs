//! The `chirpless` command.

fn main() {}
