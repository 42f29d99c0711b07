//! Running the command, and reading what it wrote.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output};

use chirpless::MemoryFiles;
use chirpless::formats::ResultTable;

pub fn command(folder: &Path, args: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chirpless"));
    command.current_dir(folder).args(args);
    command
}

/// Runs a command that must succeed.
pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", stderr(&output));
    output
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

/// Without the comments, which differ with the command line.
pub fn table(path: &Path) -> ResultTable {
    let mut files = MemoryFiles::new();
    files.insert("result", std::fs::read(path).unwrap());
    let mut table = ResultTable::read("result", &files).unwrap();
    table.comments.clear();
    table
}

pub fn values(table: &ResultTable, heading: &str) -> Vec<f64> {
    let column = table
        .column(heading)
        .unwrap_or_else(|| panic!("no column {heading}"));
    table.rows.iter().map(|row| row[column]).collect()
}

/// The value under `heading` of the candidate with the highest mean 2F.
pub fn loudest(table: &ResultTable, heading: &str) -> f64 {
    let rows = values(table, "<2F>")
        .into_iter()
        .zip(values(table, heading));
    rows.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1
}

/// Prints a line that shows even when the test passes.
pub fn report(line: &str) {
    std::io::stderr()
        .write_all(format!("{line}\n").as_bytes())
        .unwrap();
}

/// The CPU engine, and the GPU engine if there is any adapter for it.
pub fn devices() -> Vec<&'static str> {
    let instance = wgpu::Instance::default();
    if !pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all())).is_empty() {
        return vec!["cpu", "gpu"];
    }
    assert!(
        std::env::var_os("CHIRPLESS_REQUIRE_GPU").is_none(),
        "there is no GPU adapter"
    );
    report("skipped: the GPU engine, as there is no adapter");
    vec!["cpu"]
}
