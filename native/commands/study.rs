//! What the commands that study a search's result share: finding that search, and writing their output.

use anyhow::{Context, Result, bail, ensure};
use chirpless::Config;
use chirpless::internal::data::lines::LineList;
use chirpless::internal::formats::{Provenance, Recorder, ResultTable, lack_warning};
use chirpless::internal::lalsuite::options::Options;
use chirpless::internal::lalsuite::{SEARCH_FLAGS, recorded_options, recorded_reference_time};
use chirpless::internal::{SearchJob, SharedDevice};

use super::command_line::CommandLine;
use super::ignored_flags;
use crate::files::Inputs;
use crate::output::Outputs;
use crate::output::file::destination;
use crate::search::configure;
use crate::study::journal::Journal;
use crate::terminal::{progress::progress, warn_all};

/// The flags that divide the data into segments, and those that name the files which do.
const SEGMENT_FLAGS: [&str; 4] = ["tStack", "nStacksMax", "minStartTime1", "maxStartTime1"];
const DATA_FLAGS: [&str; 2] = ["DataFiles1", "segmentList"];

/// A search, described by a result file's header and by the flags that override it.
pub struct Study<'a> {
    pub config: Config,
    pub inputs: Inputs,
    /// The result file's name and contents.
    pub result: Option<(&'a str, ResultTable)>,
    line: &'a CommandLine,
    device: SharedDevice,
    /// This command and the files that it names.
    pub record: Provenance,
}

impl<'a> Study<'a> {
    /// Checks that `output` can be written, and refuses the flags of a search that are in none of the groups `used`.
    pub fn open(
        line: &'a CommandLine,
        result: Option<&'a str>,
        used: &[&[&str]],
        outputs: &Outputs,
        output: Option<&str>,
    ) -> Result<Self> {
        let (used, mut args) = (used.concat(), line.search_args());
        let mut unused = Vec::from_iter(SEARCH_FLAGS.iter().map(|flag| flag.name));
        unused.retain(|name| !line.owns(name) && !used.contains(name));
        line.refuse(&unused, &format!("in {}", line.typed[0]))?;
        let inputs = checked_inputs(line, outputs, output.as_slice())?;
        ensure!(
            result.is_some() || !args.is_empty(),
            "name a search's result file, or give its flags; --help has examples"
        );
        let mut resources = line.options.device_resources()?;
        configure(&mut resources)?;
        let device = SharedDevice::open(&resources.device);
        let read = |name| -> Result<_> {
            let table = ResultTable::read(name, &inputs)?;
            for input in table.input_names() {
                (inputs.check(input)).with_context(|| format!("{name} was made from {input}"))?;
            }
            args.extend(inherited_args(line, name, &table, &inputs)?);
            Ok((name, table))
        };
        let result = result.map(read).transpose()?;
        let mut config = Config::from_args(&args, &inputs)?;
        ignored_flags::check_study(&line.options, Options::of(&config))?;
        config.resources.device = resources.device;
        // The device is still opening, so the checksums cost no time here.
        let mut record = Provenance::new(&[]);
        line.record_in(&mut record)?;
        record.incomplete = result.as_ref().and_then(|(_, table)| table.lack());
        Ok(Self {
            record,
            config,
            inputs,
            result,
            line,
            device,
        })
    }

    pub fn table(&self) -> Option<&ResultTable> {
        self.result.as_ref().map(|(_, table)| table)
    }

    /// The toplist, the known `lines`, and the record of both. It refuses flags that would change the toplist's segments.
    pub fn toplist(&self, lines: &[String]) -> Result<(&ResultTable, LineList, Provenance)> {
        let (name, table) = self.result.as_ref().context("there is no result file")?;
        let options = &self.line.options;
        let recorded = recorded_options(name, table, &self.inputs)?;
        // A segment list may have moved, so it is compared by content.
        let mut list = Provenance::new(&[]);
        if let Some(given) = options.text("segmentList") {
            list.input(given, &self.inputs)?;
        }
        let is_same_list =
            recorded.given("segmentList") && table.changed_input(&list.inputs).is_none();
        let is_change = |(flag, value): &(&str, String)| {
            (SEGMENT_FLAGS.contains(flag) || (*flag == "segmentList" && !is_same_list))
                && !recorded.settings().any(|own| own == (flag, value.clone()))
        };
        if let Some((flag, _)) = options.settings().find(is_change) {
            bail!(
                "the toplist's values hold for its own segments, which --{flag} would change; leave that flag out"
            );
        }
        let (recorder, mut provenance) = (Recorder::new(&self.inputs), self.record.clone());
        let lines = LineList::read(lines, &recorder)?;
        provenance.inputs.extend(recorder.inputs());
        Ok((table, lines, provenance))
    }

    /// Runs a step of the library with a progress bar. An error says that its cause may be in the result's header.
    pub fn run<T>(
        &self,
        task: &str,
        step: impl AsyncFnOnce(SearchJob, &mut dyn FnMut(f64)) -> chirpless::Result<T>,
    ) -> Result<T> {
        let outcome = pollster::block_on(step(self.job(), &mut progress(task)));
        outcome.map_err(|error| self.explained(error.into()))
    }

    pub fn job(&self) -> SearchJob<'_> {
        SearchJob {
            device: Some(&self.device),
            band_width: self.table().and_then(ResultTable::band_width),
            ..SearchJob::of(&self.config, &self.inputs)
        }
    }

    pub fn explained(&self, error: anyhow::Error) -> anyhow::Error {
        match &self.result {
            Some((name, _)) if error.is::<chirpless::Error>() => error.context(format!(
                "with the flags and files in the header of {name} (run this in its search's folder, or give others)"
            )),
            _ => error,
        }
    }

    /// Prints an outcome's warnings, with one for any input that has changed since the search, and records this command.
    pub fn conclude(&self, warnings: &mut Vec<String>, provenance: &mut Provenance) -> Result<()> {
        warnings.extend((self.table()).and_then(|table| table.changed_input(&provenance.inputs)));
        warnings.extend(self.record.incomplete.as_deref().map(lack_warning));
        warn_all(warnings);
        let mut record = self.record.clone();
        record
            .inputs
            .retain(|own| provenance.inputs.iter().all(|other| other.name != own.name));
        record.inputs.splice(..0, provenance.inputs.drain(..));
        *provenance = record;
        Ok(())
    }

    /// The checkpoint for `works`: the one `named` on the command line, or else one beside `output`.
    pub fn journal(
        &self,
        named: Option<&str>,
        output: Option<&str>,
        digest: &str,
    ) -> Result<Journal> {
        // An @file's belongs to the search.
        let named = named.filter(|_| self.line.options.is_on_command_line("fnameChkPoint"));
        let place = |name: &str| destination(name).ok().flatten();
        let usual = output
            .filter(|name| place(name).is_some() && !name.starts_with("/dev/"))
            .map(|name| format!("{name}.cpt"));
        let name = named.or(usual.as_deref());
        if let Some(name) = name {
            ensure!(
                output.is_none_or(|output| place(output).is_none() || place(output) != place(name)),
                "{name} would be written twice; give the output and the checkpoint a name each"
            );
            Journal::check_name(name)?;
        }
        Journal::open(name, digest)
    }
}

/// The disk without the outputs `names`, after a check that these can be written.
pub fn checked_inputs(line: &CommandLine, outputs: &Outputs, names: &[&str]) -> Result<Inputs> {
    let inputs = Inputs::excluding(names);
    for name in line.named_files() {
        (inputs.check(name)).with_context(|| format!("cannot read {name}"))?;
    }
    outputs.check(names, Some(&Provenance::new(&line.typed)))?;
    Ok(inputs)
}

pub fn is_csv(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with(".csv")
}

/// The flags recorded in the result file `name` that the command line does not override.
fn inherited_args(
    line: &CommandLine,
    name: &str,
    table: &ResultTable,
    files: &Inputs,
) -> Result<Vec<String>> {
    let recorded = recorded_options(name, table, files)?;
    let given = |flags: &[&str]| flags.iter().any(|flag| line.options.given(flag));
    let is_replaced = |flag: &str| match flag {
        // The search may have run on another machine, and the reference time is set below.
        "threads" | "device" | "gpuMemory" | "refTime" => true,
        "segmentList" => given(&["segmentList", "tStack"]),
        "tStack" | "nStacksMax" => given(&["segmentList", flag]),
        _ => given(&[flag]),
    };
    let kept = recorded.pairs().filter(|(flag, _)| !is_replaced(flag));
    let mut args = Vec::from_iter(kept.map(|(flag, value)| format!("--{flag}={value}")));
    let recorded_time = recorded_reference_time(name, table, files)?;
    match (recorded_time, line.options.real("refTime")) {
        (Some(own), Some(asked)) if (own - asked).abs() > 1e-3 => {
            bail!("the frequencies in {name} refer to GPS {own}; leave out --refTime")
        }
        (Some(own), None) => args.push(format!("--refTime={own}GPS")),
        (None, None) if given(&SEGMENT_FLAGS) || given(&DATA_FLAGS) => warning!(
            "{name} does not record its reference time; if these data span other times than its search's, \
             give the middle of that search's data as --refTime"
        ),
        _ => {}
    }
    Ok(args)
}
