//! `chirpless predict`.

use anyhow::Result;
use chirpless::Disk;
use chirpless::internal::lalsuite::PredictCommand;

use super::fstat::with_own_flags;
use crate::files::Inputs;
use crate::output::Outputs;
use crate::terminal::warn_all;

const DETAILS: &str = "\
Defaults are in brackets.

In existing SFTs:
  chirpless predict --DataFiles='*.sft' --Freq=100 --Alpha=1.2 --Delta=0.4 --h0=1e-25 --cosi=0.3 --psi=0

In a year to come:
  chirpless predict --IFOs=H1,L1 --assumeSqrtSX=4e-24 --minStartTime=2028-01-01 --duration=31557600 \\
    --Alpha=1.2 --Delta=0.4 --h0=1e-26 --cosi=0.3 --psi=0";

pub fn command() -> clap::Command {
    clap::Command::new("predict")
        .about(
            "Give a signal's expected 2F and its spread, with the flags of lalpulsar_PredictFstat",
        )
        .override_usage("chirpless predict [@CONFIG] [OPTIONS]")
        .after_help(DETAILS)
}

pub fn run(args: &[String], mut outputs: Outputs) -> Result<()> {
    let mut warnings = Vec::new();
    let command = PredictCommand::from_args(args, &Disk, &mut warnings);
    warn_all(warnings.drain(..));
    let command = command?;
    let name = command.options.text("outputFstat");
    outputs.protect(
        command
            .provenance
            .inputs
            .iter()
            .map(|own| own.name.as_str()),
    );
    outputs.check(name.as_slice(), Some(&command.provenance))?;
    let prediction = (command.request).predict(&Inputs::excluding(name.as_slice()), &mut warnings);
    warn_all(warnings);
    let prediction = prediction.map_err(with_own_flags)?;
    if let Some(name) = name {
        outputs.write(&[(name, command.text(&prediction))])?;
    }
    if command.options.boolean("printFstat") != Some(false) {
        // Scripts read the one number on standard output.
        let [mean, sigma] = command.expected(&prediction);
        note!("Expected 2F, with a standard deviation of {sigma:.1}:");
        outln!("{mean:.1}");
    }
    Ok(())
}
