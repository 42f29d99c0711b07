//! `chirpless verify`: a BOINC project's validator, and a check of any result from elsewhere.

use std::hash::{BuildHasher, RandomState};
use std::process::ExitCode;

use anyhow::{Context, Result};
use chirpless::Disk;
use chirpless::internal::campaign::{compare, verify};
use chirpless::internal::formats::{on_one_line, read_result_text};
use chirpless::internal::{SearchCache, SharedDevice};

use super::command_line::CommandLine;
use super::values::{DeviceArgs, count};
use crate::campaign::CampaignFolder;
use crate::files::path_of;
use crate::study;

const DETAILS: &str = "\
The exit status is 0 if the result is accepted, 1 if it is rejected, and 3 if it could not be checked.

Examples:
  chirpless verify campaign campaign/results/000017.txt
  chirpless verify campaign --unit=17 first.gz second.gz";

/// Check a unit's result by recomputing part of it, or compare it with a replica
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// The campaign's folder
    dir: String,
    /// The result to check
    result: String,
    /// Another result of the same unit, to compare it with
    replica: Option<String>,
    /// The unit that the result must belong to [default: the one that it names]
    #[arg(long, value_name = "N")]
    unit: Option<u64>,
    /// Number of random candidates to search around or follow again, in addition to each list's best
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = count(0, 10_000))]
    samples: usize,
    #[command(flatten)]
    device: DeviceArgs,
}

impl Args {
    pub fn run(self, line: &CommandLine) -> Result<ExitCode> {
        let folder = CampaignFolder::open(&self.dir)?;
        if self.replica.is_some() {
            let unused = [&["samples"], &DeviceArgs::FLAGS[..]].concat();
            line.refuse(&unused, "when two results are compared")?;
        }
        let names = Vec::from_iter(std::iter::once(self.result).chain(self.replica));
        // A missing file is no reason to reject a result.
        for name in &names {
            std::fs::File::open(path_of(name)).with_context(|| format!("cannot read {name}"))?;
        }
        let expected = folder.unit(self.unit)?;
        let texts: Result<Vec<_>, _> =
            (names.iter().map(|it| read_result_text(it, &Disk))).collect();
        let parse = || {
            let texts = texts.as_ref().map_err(ToString::to_string)?;
            let (unit, result) = folder.identify(expected, &names[0], &texts[0])?;
            let replica = |text| folder.identify(Some(unit.clone()), &names[1], text);
            let replica = texts.get(1).map(String::as_str).map(replica).transpose()?;
            Ok((unit, result, replica))
        };
        let verdict = match parse() {
            Err(problem) => Err(problem),
            Ok((unit, result, Some((_, replica)))) if folder.campaign.is_study() => {
                study::verify::compare(&folder, &unit, [&result, &replica])?
                    .map_err(|problem| format!("one of the two results {problem}"))
            }
            Ok((unit, result, None)) if folder.campaign.is_study() => {
                let device = SharedDevice::open(&self.device.start()?.device);
                study::verify::verify(&folder, &unit, &result, self.samples, &device)?
                    .map_err(|problem| format!("{} {problem}", names[0]))
            }
            Ok((_, result, Some((_, replica)))) => compare(&folder.campaign, &result, &replica)
                .map_err(|problem| format!("one of the two results {problem}")),
            Ok((unit, result, None)) => {
                let sampling = (self.samples, RandomState::new().hash_one(0));
                let (resources, cache) = (self.device.start()?, SearchCache::default());
                let machine = (&folder.root as _, &resources, &cache);
                pollster::block_on(verify(&folder.campaign, &unit, &result, sampling, machine))?
                    .map_err(|problem| format!("{} {problem}", names[0]))
            }
        };
        match &verdict {
            Ok(()) => outln!("Accepted"),
            Err(problem) => outln!("Rejected: {}", on_one_line(problem)),
        }
        Ok(ExitCode::from(u8::from(verdict.is_err())))
    }
}
