//! `chirpless plan`.

use std::path::Path;

use anyhow::Result;
use chirpless::internal::campaign::config_text;
use chirpless::internal::lalsuite::{PlanRequest, Proposal, propose};
use chirpless::internal::study::Target;

use super::command_line::CommandLine;
use super::study::checked_inputs;
use super::values::Seconds;
use crate::gpu::assigned;
use crate::output::Outputs;
use crate::search::configure;
use crate::terminal::format::{duration, quantity, with_error};
use crate::terminal::progress::progress;
use crate::terminal::warn_all;

const DETAILS: &str = "\
It chooses the segments, spacings, refinement and sky grid, times them on this device, and prints the expected \
mismatch and depth. A band that is too wide for one search is planned as a campaign. Other flags of a search, such as --device, are passed on to the search. With the --orbit flags of a search, it plans for a binary.

Examples:
  chirpless plan --DataFiles1='*.sft' --Freq=100 --FreqBand=0.05 --budget=10min --output=all-sky.cfg
  chirpless plan --DataFiles1='*.sft' --Freq=100 --FreqBand=1 --budget=1h --Alpha=23:23:28 --Delta=58.8deg --age=330
  chirpless search @all-sky.cfg --fnameout=result.txt";

/// Write the config file of the deepest search that fits a time budget
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// The SFT files, with any wildcards quoted
    #[arg(long = "DataFiles1", value_name = "PATTERN")]
    data_files: String,
    /// Lowest frequency, at the middle of the data
    #[arg(long = "Freq", value_name = "HZ")]
    frequency: f64,
    /// Width of the frequency band
    #[arg(long = "FreqBand", value_name = "HZ")]
    band: f64,
    /// Time that the search may take on this device, such as 30s, 10min, 2h or 1d
    #[arg(long, value_name = "DURATION")]
    budget: Seconds,
    /// Right ascension of a target [default: the whole sky]
    #[arg(long = "Alpha", value_name = "ANGLE", requires = "delta")]
    alpha: Option<f64>,
    /// Declination of the target
    #[arg(long = "Delta", value_name = "ANGLE", requires = "alpha")]
    delta: Option<f64>,
    /// Age of the target, which bounds f1dot to -f/age and f2dot to 5 f/age^2
    #[arg(long, value_name = "YEARS", requires = "alpha")]
    age: Option<f64>,
    /// Lowest spin-down [default: from --age, 0 for a binary target, or -1e-9 for the whole sky]
    #[arg(long, value_name = "HZ/S")]
    f1dot: Option<f64>,
    /// Width of the spin-down range [default: up to 0, or to 1e-10 for the whole sky]
    #[arg(long = "f1dotBand", value_name = "HZ/S", requires = "f1dot")]
    f1dot_band: Option<f64>,
    /// The config file to write; its segment list is written next to it
    #[arg(long, short, value_name = "FILE", default_value = "plan.cfg")]
    output: String,
    /// Print the plan as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, line: &CommandLine, outputs: &Outputs) -> Result<()> {
        let config = &*self.output;
        let stem = Path::new(config).with_extension("");
        let list = &*format!("{}-segments.txt", stem.display());
        let inputs = checked_inputs(line, outputs, &[config, list])?;
        // A plan depends on timings, so the same command does not reproduce it.
        outputs.check_free(&[config, list], None)?;
        let (target, age) = (self.alpha.zip(self.delta), self.age);
        let spin_downs = |low| [low, self.f1dot_band.map_or(0.0, |width| low + width)];
        let mut request = PlanRequest {
            data_files: self.data_files,
            target: target.map(|(alpha, delta)| Target { alpha, delta, age }),
            band: [self.frequency, self.frequency + self.band],
            spin_downs: self.f1dot.map(spin_downs),
            seconds: self.budget.0,
            args: line.search_args(),
        };
        let mut resources = line.options.device_resources()?;
        let asked = resources.device.clone();
        configure(&mut resources)?;
        let is_assigned = resources.device != asked;
        if is_assigned {
            request.args.retain(|arg| !arg.starts_with("--device="));
            let device = assigned::flag_value(&resources.device);
            request.args.push(format!("--device={device}"));
        }

        let mut proposal =
            pollster::block_on(propose(&request, &inputs, 1, &mut progress("planning")))?;
        // The scheduler may assign another GPU to the search.
        (proposal.settings).retain(|(name, _)| !is_assigned || name != "device");
        warn_all(&proposal.estimate.warnings);
        line.record_in(&mut proposal.provenance)?;
        let commented = |text: &str| format!("# {}\n", text.replace('\n', "\n# "));
        let (header, summary) = (
            commented(&proposal.provenance.lines().join("\n")),
            summary(&proposal),
        );
        let settings = (proposal.settings.iter()).map(|(name, value)| format!("--{name}={value}"));
        let settings = Vec::from_iter(settings.chain([format!("--segmentList={list}")]));
        let settings = format!(
            "{header}#\n{}\n{}",
            commented(&summary),
            config_text(&settings)?
        );
        outputs.write(&[(config, settings), (list, header + &proposal.segment_list)])?;
        if self.json {
            outln!("{}", serde_json::to_string(&proposal)?);
        } else {
            let quoted = shlex::try_quote(config)?;
            let commands = match proposal.unit_band {
                None => format!("To run it: chirpless search @{quoted} --fnameout=result.txt"),
                Some(width) => format!(
                    "The band is too wide for one search. To run it as a campaign:\n  \
                     chirpless split @{quoted} --unitBand={width} --out=campaign\n  \
                     chirpless run campaign        # or: chirpless submit campaign --to=slurm\n  \
                     chirpless merge campaign --fnameout=result.txt"
                ),
            };
            outln!("{summary}\n\nWrote {config}, {list}. {commands}");
        }
        Ok(())
    }
}

fn summary(proposal: &Proposal) -> String {
    #[rustfmt::skip]
    const SPACINGS: [&str; 7] = ["dFreq", "df1dot", "gammaRefine", "df2dot", "gamma2Refine", "dAlpha", "mismatch1"];
    let estimate = &proposal.estimate;
    let spacings = (proposal.settings.iter())
        .filter(|(name, _)| SPACINGS.contains(&name.as_str()))
        .map(|(name, value)| format!("{name} {value}"));
    let gpu_memory = match estimate.gpu_bytes >> 20 {
        0 => String::new(),
        mebibytes => format!(", and {mebibytes} MiB on the GPU"),
    };
    let orbits = match proposal.orbits {
        0 => String::new(),
        count => format!("\nOrbits          {count}"),
    };
    let limit = (proposal.h0).map_or(String::new(), |h0| {
        format!("\nExpected limit  h0 = {h0:.2e}, in the middle of the band")
    });
    format!(
        "Segments        {} of up to {:.1} h\n\
         Spacings        {}\n\
         Sky points      {}{orbits}\n\
         Templates       {}\n\
         Band needed     {} to {} Hz\n\
         Memory          {} MiB{gpu_memory}\n\
         Time            {} on the {}\n\
         Mean mismatch   {}\n\
         Expected depth  {:.1} /sqrt(Hz), at 90% confidence{limit}",
        proposal.segments,
        proposal.segment_length / 3600.0,
        Vec::from_iter(spacings).join(", "),
        proposal.sky_points,
        quantity(estimate.templates as f64),
        (estimate.band[0] * 1e4).floor() / 1e4,
        (estimate.band[1] * 1e4).ceil() / 1e4,
        estimate.host_bytes >> 20,
        duration(estimate.seconds),
        estimate.device,
        with_error(proposal.mismatch),
        proposal.depth,
    )
}
