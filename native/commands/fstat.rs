//! `chirpless fstat`.

use anyhow::{Result, anyhow};
use chirpless::internal::SharedDevice;
use chirpless::internal::fstat::{Fstat, Report};
use chirpless::internal::lalsuite::{FstatCommand, FstatWriter};
use chirpless::{DataError, Disk, Error};

use crate::files::Inputs;
use crate::output::file::Spool;
use crate::output::{CallbackError, Outputs};
use crate::search::configure;
use crate::terminal::format::counted;
use crate::terminal::progress::progress;
use crate::terminal::warn_all;

const DETAILS: &str = "\
Defaults are in brackets. CONFIG holds 'name = value' lines, which the command line overrides.

The best 100 templates of a band:
  chirpless fstat --DataFiles='*.sft' --Alpha=1.2 --Delta=0.4 --Freq=100 --FreqBand=0.01 --f1dot=-1e-10 \\
    --f1dotBand=1e-10 --FstatMethod=ResampBest --NumCandidatesToKeep=100 --outputFstat=best.txt

Transients of one to ten days at one template:
  chirpless fstat --DataFiles='*.sft' --Alpha=1.2 --Delta=0.4 --Freq=100 --transient-WindowType=exp \\
    --transient-t0Band=2592000 --transient-tau=86400 --transient-tauBand=777600 --outputTransientStats=windows.txt";

pub fn command() -> clap::Command {
    clap::Command::new("fstat")
        .about("Compute the coherent F-statistic, with the flags and files of lalpulsar_ComputeFstatistic_v2")
        .override_usage("chirpless fstat [@CONFIG] --DataFiles=<PATTERN> [OPTIONS]")
        .after_help(DETAILS)
}

/// The library's message names the flags of a search, which end in 1.
pub fn with_own_flags(error: Error) -> anyhow::Error {
    match error {
        Error::Data(DataError::NoSftInRange { .. }) => {
            anyhow!(error.to_string().replace("StartTime1", "StartTime"))
        }
        _ => error.into(),
    }
}

pub fn run(args: &[String], outputs: &Outputs) -> Result<()> {
    let mut warnings = Vec::new();
    let command = FstatCommand::from_args(args, &Disk, &mut warnings);
    warn_all(warnings.drain(..));
    let mut command = command?;
    configure(&mut command.resources)?;
    let names = Vec::from_iter(command.outputs.iter().map(|(_, name)| name.as_str()));
    outputs.check(&names, Some(&command.provenance))?;
    let (files, device) = (
        Inputs::excluding(&names),
        SharedDevice::open(&command.resources.device),
    );
    let fstat = Fstat::new(&command.request, &files, &mut warnings);
    warn_all(warnings);
    let fstat = fstat.map_err(with_own_flags)?;
    if command.only_counts {
        outln!("%% Number of templates: {}", fstat.count());
        return Ok(());
    }

    // These files have no name until they are complete, so Ctrl-C leaves nothing behind.
    let (writer, mut spools) = (FstatWriter::new(&command, &fstat), Vec::new());
    for (file, name) in &command.outputs {
        let mut spool = Spool::create(name)?;
        spool.append(&writer.head(*file))?;
        spools.push((*file, spool));
    }
    let templates = counted(fstat.count(), "template");
    let (mut show, mut failure) = (progress(&templates), CallbackError::default());
    let mut take = |report: Report| {
        match report {
            Report::Warning(text) => warning!("{text}"),
            Report::Progress(share) => show(share),
            _ => {}
        }
        spools.iter_mut().try_for_each(|(file, spool)| {
            writer.body(*file, report, &mut |text| failure.catch(spool.append(text)))
        })
    };
    let loudest = pollster::block_on(fstat.run((&device, &command.resources), &files, &mut take));
    drop(show);
    let (loudest, mut pending) = (failure.or(loudest)?, Vec::new());
    for (file, mut spool) in spools {
        spool.append(&writer.tail(file, &loudest))?;
        pending.push(spool.into_pending()?);
    }
    outputs.finish(pending)?;
    note!("Device: {}", pollster::block_on(device.name())?);
    let row = writer.rows(&[loudest.row]);
    outln!(
        "The loudest of {templates}:\n{}\n{}",
        writer.headings(),
        row.trim_end()
    );
    if !names.is_empty() {
        outln!("Wrote {}", names.join(", "));
    }
    Ok(())
}
