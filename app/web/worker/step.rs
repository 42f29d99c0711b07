//! What the programs that take steps share: reading a step's flags, and putting its result together.

use std::io::Write;

use chirpless::internal::lalsuite::options::{Flag, Kind, Options};
use chirpless::{MemoryFiles, Provenance, Result, SettingError};

pub use super::output::file;
use crate::protocol::js::to_js;
use crate::protocol::{Output, PackedResult, StepRequest, StepResult};

/// The page has the help.
pub const fn flag(name: &'static str, kind: Kind) -> Flag {
    Flag::new(name, kind, "")
}

impl StepRequest {
    pub fn options(&self, flags: &'static [Flag]) -> Result<Options> {
        Options::parse(flags, &self.flags, &MemoryFiles::new(), &mut Vec::new())
    }

    /// The record of the native program's command that does the same, which begins with `words`.
    pub fn provenance(&self, words: &[&str]) -> Provenance {
        let words = words.iter().map(|word| (*word).to_owned());
        Provenance::new(&Vec::from_iter(words.chain(self.flags.clone())))
    }
}

/// The value of a flag that must be above 0.
pub fn positive(options: &Options, name: &'static str) -> Result<Option<f64>> {
    match options.real(name) {
        Some(value) if value <= 0.0 => Err(SettingError::invalid(name, "above 0", value).into()),
        value => Ok(value),
    }
}

impl StepResult {
    pub fn note(&mut self, tone: &str, text: String) {
        self.notes.push([tone.to_owned(), text]);
    }

    pub fn warn(&mut self, warnings: &[String]) {
        (warnings.iter()).for_each(|text| self.note("warning", format!("Warning: {text}")));
    }

    pub fn fact(&mut self, name: &str, value: impl ToString) {
        self.facts.push([name.to_owned(), value.to_string()]);
    }

    pub fn add_text(&mut self, name: &str, text: &str) {
        let write = &mut |out: &mut dyn Write| out.write_all(text.as_bytes());
        self.files.push(file(name, write));
    }

    pub fn packed(&self) -> Output {
        Output::Step(PackedResult(to_js(self)))
    }
}
