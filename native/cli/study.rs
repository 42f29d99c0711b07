//! What `plan`, `follow-up` and `sensitivity` share: a search's flags beside their own, and their output.

use anyhow::{Context, Result, bail};
use chirpless::Config;
use chirpless::formats::{Provenance, ResultTable};
use chirpless::plan::SEARCH_FLAGS;
use chirpless::plan::options::{Flag, Options};
use chirpless::study::Measured;

use super::search::start_threads;
use super::warn;
use crate::files::{Disk, Inputs, PendingFile};

/// A command line that may hold any flag of a search.
pub struct Invocation {
    pub options: Options,
    pub operands: Vec<String>,
    own: &'static [Flag],
    /// With the command's name.
    line: Vec<String>,
}

impl Invocation {
    pub fn read(name: &str, own: &'static [Flag], args: &[String]) -> Result<Self> {
        let others = SEARCH_FLAGS.iter().filter(|flag| !has(own, flag.name));
        let flags = Vec::from_iter(own.iter().chain(others).copied()).leak();
        let mut warnings = Vec::new();
        let (options, operands) = Options::parse_with_operands(flags, args, &Disk, &mut warnings)?;
        warnings.iter().for_each(warn);
        Ok(Self {
            options,
            operands,
            own,
            line: [&[name.to_owned()], args].concat(),
        })
    }

    /// The flags that are the search's.
    pub fn search_args(&self) -> Vec<String> {
        let pairs = self
            .options
            .pairs()
            .filter(|(name, _)| !has(self.own, name));
        pairs
            .map(|(name, value)| format!("--{name}={value}"))
            .collect()
    }

    /// The result file that is named, if one is, and its search with the given flags in place of its own.
    pub fn search(&self, files: &Inputs) -> Result<(Option<ResultTable>, Config)> {
        let mut args = self.search_args();
        let table = match self.operands.as_slice() {
            [] if args.is_empty() => {
                bail!("name a search's result file, or give its flags; --help has examples")
            }
            [] => None,
            [name] => {
                let table = ResultTable::read(name, files)?;
                let recorded = Options::parse(SEARCH_FLAGS, &table.args(), files, &mut Vec::new())
                    .with_context(|| {
                        format!("cannot read the search's flags from the header of {name}")
                    })?;
                // Where that search ran says nothing of this machine.
                let is_kept = |name| !self.options.given(name) && name != "threads";
                let kept = recorded.pairs().filter(|(name, _)| is_kept(name));
                args.extend(kept.map(|(name, value)| format!("--{name}={value}")));
                Some(table)
            }
            [_, second, ..] => {
                bail!("one result file is taken at a time, and {second} is a second")
            }
        };
        let config = Config::from_args(&args, files)?;
        start_threads(&config.resources)?;
        Ok((table, config))
    }

    /// The disk without `outputs`, once it is clear that they can be written.
    pub fn inputs(&self, outputs: &[String]) -> Result<Inputs> {
        for name in outputs {
            PendingFile::create(name)?;
        }
        let inputs = Inputs::apart_from(outputs);
        for name in self.named_files() {
            inputs
                .check(name)
                .with_context(|| format!("cannot read {name}"))?;
        }
        Ok(inputs)
    }

    fn named_files(&self) -> impl Iterator<Item = &str> {
        let configs = self.line.iter().filter_map(|arg| arg.strip_prefix('@'));
        configs.chain(self.operands.iter().map(String::as_str))
    }

    /// Adds this command and the files that it names.
    pub fn sign(&self, provenance: &mut Provenance) -> Result<()> {
        provenance.command.clone_from(&self.line);
        Ok(self
            .named_files()
            .try_for_each(|name| provenance.input(name, &Disk))?)
    }
}

fn has(flags: &[Flag], name: &str) -> bool {
    flags.iter().any(|flag| flag.name == name)
}

/// Writes all the files or none.
pub fn write_all(files: &[(&str, &str)]) -> Result<()> {
    let mut pending = Vec::new();
    for (name, text) in files {
        let mut file = PendingFile::create(name)?;
        file.append(text.as_bytes())?;
        pending.push(file);
    }
    PendingFile::finish_all(pending)
}

/// A value to the digits that its error leaves, such as `1.234e-25 ± 5.6e-27`.
pub fn with_error(Measured { value, error }: Measured) -> String {
    let order = |number: f64| number.abs().log10().floor();
    let digits = |of: f64| (order(of) - order(error) + 1.0).clamp(0.0, 15.0) as usize;
    match error {
        0.0 => format!("{value:?} (fixed)"),
        _ if value.abs() > 1e-3 && error >= 1e-3 => {
            format!("{value:.*} ± {error:.0$}", digits(1.0))
        }
        _ if value.abs() > 1e-3 => format!("{value:.*} ± {error:.1e}", digits(1.0)),
        _ => format!("{value:.*e} ± {error:.1e}", digits(value)),
    }
}
