//! `chirpless demo`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use chirpless::Config;
use chirpless::demo::Demo;
use chirpless::plan::options::{Flag, Kind, Options};

use super::search::search;
use super::{Command, note, say, summary, warn};
use crate::files::Disk;

pub(super) const COMMAND: Command = Command {
    name: "demo",
    usage: "[FLAGS]",
    about: "Hide a faint pulsar in simulated noise, and find it by a blind search",
    details: "It needs no files and writes none.",
    flags: &[
        Flag::new(
            "device",
            Kind::Text,
            "auto, gpu, cpu or a GPU's number, as for a search [auto]",
        ),
        Flag::new("seed", Kind::Integer, "Picks the pulsar and the noise [1]"),
    ],
    run,
    failure: 1,
};

fn run(args: &[String]) -> Result<ExitCode> {
    let mut warnings = Vec::new();
    let options = Options::parse(COMMAND.flags, args, &Disk, &mut warnings)?;
    warnings.iter().for_each(warn);
    let mut demo = Demo::new(options.integer("seed").unwrap_or(1).cast_unsigned())?;
    demo.args.extend(
        options
            .text("device")
            .map(|device| format!("--device={device}")),
    );
    let config = Config::from_args(&demo.args, &demo.files)?;
    note(format_args!(
        "A pulsar with a strain of {:e} is hidden in eight days of simulated LIGO noise.",
        demo.strain
    ));
    let outcome = search(&config, &demo.files, |_, _| Ok(()))?;
    say(summary::text(&outcome));
    say(format_args!(
        "\nThe hidden pulsar: freq {:.9}, alpha {:.6}, delta {:.6}, f1dot {:.4e}",
        demo.spin.frequency(),
        demo.sky.alpha,
        demo.sky.delta,
        demo.spin.0[1]
    ));
    ensure!(
        demo.found(&outcome.toplists),
        "the loudest candidate is not the hidden pulsar"
    );
    say(
        "Found: the loudest candidate is that pulsar. Noise alone gives a mean 2F of 4 on average.",
    );
    Ok(ExitCode::SUCCESS)
}
