//! `chirpless simulate`.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use chirpless::plan::Simulation;
use tempfile::TempDir;

use super::{Command, say, warn};
use crate::files::Disk;

pub(super) const COMMAND: Command = Command {
    name: "simulate",
    usage: "[@CONFIG] [FLAGS]",
    about: "Write SFTs of Gaussian noise and simulated signals",
    details: "The flags and the file names are those of lalpulsar_Makefakedata_v5. For example:\n  \
        chirpless simulate --IFOs=H1,L1 --sqrtSX=4e-24 --fmin=100 --Band=0.2 \\\n    \
        --startTime=1368975618 --duration=864000 --outSFTdir=sfts",
    flags: Simulation::FLAGS,
    run,
    failure: 1,
};

fn run(args: &[String]) -> Result<ExitCode> {
    let mut warnings = Vec::new();
    let simulation = Simulation::from_args(args, &Disk, &mut warnings);
    warnings.iter().for_each(warn);
    let simulation = simulation?;
    let folder = simulation
        .folder()
        .context("simulate needs --outSFTdir, the folder to write to")?;
    let unwritable = || format!("cannot write SFTs to {folder}");

    let mut staging = Staging::new(Path::new(folder)).with_context(unwritable)?;
    simulation.for_each_sft(|name, bytes| staging.append(name, bytes).with_context(unwritable))?;
    let files = match &staging.finish().with_context(unwritable)?[..] {
        [only] => only.clone(),
        names => format!("{} files", names.len()),
    };
    let (sfts, seed) = (simulation.sft_count(), simulation.seed());
    say(format_args!(
        "Wrote {sfts} SFTs to {files} in {folder}, with --randSeed={seed}"
    ));
    Ok(ExitCode::SUCCESS)
}

/// Files that stay in a hidden folder until all are complete. There may be too many to keep open.
struct Staging<'a> {
    open: Option<BufWriter<File>>,
    names: Vec<String>,
    hidden: TempDir,
    folder: &'a Path,
}

impl<'a> Staging<'a> {
    fn new(folder: &'a Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let hidden = TempDir::with_prefix_in(".chirpless-", folder)?;
        Ok(Self {
            open: None,
            names: Vec::new(),
            hidden,
            folder,
        })
    }

    fn append(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        if let Some(file) = &mut self.open
            && self.names.last().is_some_and(|last| last == name)
        {
            return file.write_all(bytes);
        }
        self.close()?;
        self.names.push(name.to_owned());
        let file = File::create_new(self.hidden.path().join(name))?;
        self.open.insert(BufWriter::new(file)).write_all(bytes)
    }

    fn close(&mut self) -> io::Result<()> {
        self.open.take().map_or(Ok(()), |mut file| file.flush())
    }

    /// Moves the files into place, and returns their names.
    fn finish(mut self) -> io::Result<Vec<String>> {
        self.close()?;
        for name in &self.names {
            fs::rename(self.hidden.path().join(name), self.folder.join(name))?;
        }
        Ok(self.names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_halfway_leaves_no_file() {
        let folder = TempDir::new().unwrap();
        let simulate = |spin_down: &str| {
            let line = format!(
                "--IFOs=H1 --fmin=50 --Band=0.1 --startTime=1e9 --duration=18000 -s false \
                 --injectionSources={{Alpha=0;Delta=0;Freq=50.05;f1dot={spin_down};refTime=1e9}}"
            );
            let mut args: Vec<String> = line.split(' ').map(str::to_owned).collect();
            args.push(format!("--outSFTdir={}", folder.path().display()));
            (run(&args).is_ok(), fs::read_dir(&folder).unwrap().count())
        };
        assert_eq!(simulate("-1e-5"), (false, 0));
        assert_eq!(simulate("0"), (true, 10));
    }
}
