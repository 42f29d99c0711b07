//! `chirpless pulsars`.

use std::ops::ControlFlow;

use anyhow::{Context, Result, bail, ensure};
use chirpless::internal::formats::{Provenance, on_one_line, parse_time};
use chirpless::internal::study::known_pulsars;
use chirpless::{
    DataSpec, Disk, GpsTime, Harmonic, KnownPulsars, PulsarRequest, PulsarResult, PulsarVerdict,
};

use super::command_line::CommandLine;
use super::study::is_csv;
use super::values::{DeviceArgs, non_negative, positive};
use crate::files::{expand, name_of, path_of};
use crate::output::Outputs;
use crate::output::file::PendingFile;
use crate::terminal::format::{counted, with_error};
use crate::terminal::progress::progress;
use crate::terminal::{print_json, warn_all};

const DETAILS: &str = "\
Each pulsar is detected, with its amplitude and orientation, or gets an upper limit, which is compared with its \
spin-down limit. A file is refused if glitches or timing noise in it would change the result. Of several pulsars, those \
that are refused or lie outside the SFTs' band are skipped.

Examples:
  chirpless pulsars J0534+2200.par --DataFiles='sfts/*.sft' --distance=2
  chirpless pulsars pars --DataFiles='sfts/*.sft' --output=limits.csv
  chirpless pulsars J0534+2200.par --DataFiles='sfts/*.sft' --FreqBand=0.02 --f1dotBand=1e-12";

/// Search for known pulsars, given their timing files
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// TEMPO .par files, or folders of them
    #[arg(required = true, value_name = "PAR")]
    pulsars: Vec<String>,
    /// SFT files: names or wildcards, separated by ';', or list:FILE
    #[arg(long = "DataFiles", value_name = "PATTERN")]
    sfts: String,
    /// Search at 2 or 1 times the rotation frequency
    #[arg(long, value_name = "N", default_value = "2", value_parser = harmonic)]
    harmonic: Harmonic,
    /// Full width of a band to search around the wave's frequency
    #[arg(long = "FreqBand", value_name = "HZ", default_value_t = 0.0, value_parser = non_negative)]
    band: f64,
    /// The same around its spin-down
    #[arg(long = "f1dotBand", value_name = "HZ/S", default_value_t = 0.0, value_parser = non_negative)]
    spin_down_band: f64,
    /// The distance of a single pulsar [default: the file's DIST, or else from its PX]
    #[arg(long, value_name = "KPC", value_parser = positive)]
    distance: Option<f64>,
    /// Probability that Gaussian noise gives a detection, for all the pulsars together
    #[arg(long = "falseAlarm", value_name = "P", default_value_t = 0.01)]
    false_alarm: f64,
    /// Confidence of the upper limits
    #[arg(long, value_name = "P", default_value_t = 0.95)]
    confidence: f64,
    /// Use only SFTs that start at this time or later
    #[arg(long = "minStartTime", value_name = "TIME", value_parser = parse_time)]
    min_start: Option<GpsTime>,
    /// Use only SFTs that start before this time
    #[arg(long = "maxStartTime", value_name = "TIME", value_parser = parse_time)]
    max_start: Option<GpsTime>,
    /// Noise amplitude in 1/sqrt(Hz) to use in place of the measured one: for each detector, or one for all
    #[arg(long = "assumeSqrtSX", value_name = "ASD,...", value_delimiter = ',', value_parser = positive)]
    noise: Option<Vec<f64>>,
    /// The Earth's ephemeris, if the files were not made with DE405 [default: DE405]
    #[arg(long = "ephemEarth", value_name = "FILE", requires = "sun")]
    earth: Option<String>,
    /// The Sun's
    #[arg(long = "ephemSun", value_name = "FILE", requires = "earth")]
    sun: Option<String>,
    /// Write the results as JSON, or as CSV if the name ends in .csv
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

fn harmonic(text: &str) -> Result<Harmonic> {
    match text {
        "1" => Ok(Harmonic::First),
        "2" => Ok(Harmonic::Second),
        _ => bail!("it must be 1 or 2"),
    }
}

impl Args {
    pub fn run(self, line: &CommandLine, mut outputs: Outputs) -> Result<()> {
        let mut request = PulsarRequest::new(timing_files(&self.pulsars)?);
        (request.harmonic, request.distance) = (self.harmonic, self.distance);
        (request.false_alarm, request.confidence) = (self.false_alarm, self.confidence);
        request.band = [self.band, self.spin_down_band];
        let mut data = DataSpec::default();
        let [first, end] = [self.min_start, self.max_start].map(|it| it.map(GpsTime::as_secs_f64));
        data.start_times =
            first.unwrap_or(data.start_times.start)..end.unwrap_or(data.start_times.end);
        (data.sfts, data.ephemeris) = (self.sfts, [self.earth, self.sun]);
        data.assumed_noise = self.noise;

        let provenance = Provenance::new(&line.normalised());
        let sfts = expand(std::slice::from_ref(&data.sfts))?;
        let inputs = (request.files.iter().chain(&sfts)).chain(data.ephemeris.iter().flatten());
        outputs.protect(inputs.map(String::as_str));
        outputs.check(self.output.as_slice(), Some(&provenance))?;

        let (resources, mut show) = (self.device.start()?, progress("searching"));
        let show = &mut move |fraction| {
            show(fraction);
            ControlFlow::Continue(())
        };
        let mut found =
            pollster::block_on(known_pulsars(&request, (&data, &resources, &Disk), show))?;
        found.provenance.command = provenance.command;
        warn_all(&found.warnings);
        for PulsarResult { name, caveat, .. } in &found.pulsars {
            caveat
                .iter()
                .for_each(|caveat| warning!("{name}: {caveat}"));
        }
        for skipped in &found.skipped {
            warning!("skipped: {}", skipped.reason);
        }
        if let Some(name) = &self.output {
            let text = match is_csv(name) {
                true => found.csv(),
                false => serde_json::to_string_pretty(&found)? + "\n",
            };
            outputs.finish(vec![PendingFile::with_contents(name, text)?])?;
        }
        if self.json {
            return print_json(&found);
        }
        (found.pulsars.iter()).for_each(|pulsar| print_pulsar(pulsar, &found));
        Ok(())
    }
}

/// Each folder stands for its `.par` files.
fn timing_files(names: &[String]) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for name in expand(names)? {
        if !path_of(&name).is_dir() {
            files.push(name);
            continue;
        }
        let entries = path_of(&name).read_dir().and_then(Iterator::collect);
        let entries: Vec<std::fs::DirEntry> =
            entries.with_context(|| format!("cannot read {name}"))?;
        let paths = entries.iter().map(|entry| entry.path());
        let is_par = |path: &std::path::PathBuf| {
            path.extension()
                .is_some_and(|end| end.eq_ignore_ascii_case("par"))
        };
        let mut own = Vec::from_iter(paths.filter(is_par).map(name_of));
        ensure!(!own.is_empty(), "the folder {name} has no .par files");
        own.sort();
        files.extend(own);
    }
    Ok(files)
}

fn print_pulsar(pulsar: &PulsarResult, found: &KnownPulsars) {
    let amplitude = found.harmonic.amplitude_name();
    let verdict = match pulsar.verdict {
        PulsarVerdict::Detected => "detected",
        PulsarVerdict::Vetoed => "vetoed, as the detectors disagree",
        PulsarVerdict::NotDetected => "not detected",
    };
    outln!("{}: {verdict}", on_one_line(&pulsar.name));
    let (frequency, f1dot, time) = (pulsar.frequency, pulsar.f1dot, found.reference_time);
    outln!("  {frequency:.9} Hz and {f1dot:.6e} Hz/s at GPS {time}");
    let each = (found.detectors.iter().zip(&pulsar.detector_two_f))
        .map(|(detector, two_f)| format!("{detector} {two_f:.1}"));
    outln!(
        "  2F {:.1} ({}), p-value under {:.1e} in {}",
        pulsar.two_f,
        Vec::from_iter(each).join(", "),
        pulsar.p_value.max(1e-300),
        counted(pulsar.templates, "template")
    );
    if let (Some(size), Some(cosi), Some(psi)) = (pulsar.amplitude, pulsar.cosi, pulsar.psi) {
        let [size, cosi, psi] = [size, cosi, psi].map(with_error);
        outln!("  {amplitude} {size}, cos(iota) {cosi}, psi {psi}");
    }
    if let Some(limit) = pulsar.upper_limit {
        outln!(
            "  {amplitude} < {limit:.2e} ({}%)",
            (1e3 * found.confidence).round() / 10.0
        );
    }
    match (
        pulsar.spin_down_ratio.zip(pulsar.spin_down_limit),
        pulsar.distance,
    ) {
        (Some((ratio, limit)), Some(distance)) => {
            outln!(
                "  That is {ratio:.3} times the spin-down limit of {limit:.2e}, at {distance:.3} kpc"
            )
        }
        (None, Some(_)) => outln!("  It does not spin down, so it has no spin-down limit"),
        (_, None) => {
            outln!("  The spin-down limit needs a distance: DIST in the file, or --distance")
        }
    }
    if let Some(ellipticity) = pulsar.ellipticity {
        let relation = if pulsar.upper_limit.is_some() {
            "< "
        } else {
            ""
        };
        outln!("  Ellipticity {relation}{ellipticity:.2e}");
    }
}
