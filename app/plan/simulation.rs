//! A checked request for simulated SFTs, in the terms of LALSuite's Makefakedata_v5.

use std::hash::{BuildHasher, RandomState};

use rayon::prelude::*;

use super::options::{Flag, Options};
use super::simulation_flags::{FLAGS, UNSUPPORTED};
use crate::astro::{Detector, Ephemeris, GpsTime};
use crate::data::{BinRange, Noise, Sampling, SftLayout, Signals};
use crate::formats::{
    Files, Injection, SftWriter, parse_epoch, read_ephemeris, read_injections, read_timestamps,
};
use crate::{Error, Result};

const LONGEST_SFT: f64 = 1e6;
const MOST_SFTS: usize = 10_000_000;
const MOST_BINS_PER_SFT: f64 = 1e7;
const MOST_BYTES: f64 = 1e12;
const LONGEST_LABEL: usize = 100;

/// About how many bins are made, in parallel, between writes.
const BATCH_BINS: usize = 1 << 20;

/// SFTs of Gaussian noise and isolated sources, ready to be made.
#[derive(Debug, Clone)]
pub struct Simulation {
    observations: Vec<Observation>,
    duration: f64,
    band: BinRange,
    injections: Vec<Injection>,
    ephemeris: Ephemeris,
    seed: i64,
    merged: bool,
    label: String,
    folder: Option<String>,
}

#[derive(Debug, Clone)]
struct Observation {
    detector: Detector,
    noise_amplitude: f64,
    starts: Vec<GpsTime>,
}

impl Simulation {
    /// Every flag, including those that are refused.
    #[doc(hidden)]
    pub const FLAGS: &[Flag] = FLAGS;

    /// Reads a command line, without the program's name, and the files that it names.
    pub fn from_args(
        args: &[String],
        files: &dyn Files,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let options = Options::parse(FLAGS, args, files, warnings)?;
        if let Some(flag) = FLAGS
            .iter()
            .find(|f| f.help == UNSUPPORTED && options.given(f.name))
        {
            return Err(Error::input(format!(
                "--{} is a flag of Makefakedata_v5 that simulate does not support",
                flag.name
            )));
        }
        let duration = options.real("Tsft").unwrap_or(1800.0);
        if !(1.0..=LONGEST_SFT).contains(&duration) || duration.fract() != 0.0 {
            return Err(Error::input(format!(
                "--Tsft must be a whole number of seconds from 1 to {LONGEST_SFT}, not {duration:?}"
            )));
        }
        let simulation = Self {
            band: band(&options, duration)?,
            observations: observations(&options, duration, files)?,
            duration,
            injections: read_injections(options.list("injectionSources").unwrap_or(&[]), files)?,
            ephemeris: read_ephemeris(options.text("ephemEarth"), options.text("ephemSun"), files)?,
            seed: match options.integer("randSeed") {
                None | Some(0) => (RandomState::new().hash_one(0) >> 34) as i64 + 1,
                Some(seed) => seed,
            },
            merged: options.boolean("outSingleSFT").unwrap_or(true),
            label: label(&options)?,
            folder: options.text("outSFTdir").map(str::to_owned),
        };
        let bytes = 8.0 * simulation.band.count as f64 * simulation.sft_count() as f64;
        if bytes > MOST_BYTES {
            return Err(Error::input(format!(
                "these SFTs would fill {:.1} TB, and the limit is 1 TB; lower --Band or the duration",
                bytes / 1e12
            )));
        }
        Ok(simulation)
    }

    /// The value of `--outSFTdir`.
    pub fn folder(&self) -> Option<&str> {
        self.folder.as_deref()
    }

    /// The `--randSeed` that makes the same noise again.
    pub fn seed(&self) -> i64 {
        self.seed
    }

    /// The number of SFTs, over all detectors.
    pub fn sft_count(&self) -> usize {
        self.observations
            .iter()
            .map(|observation| observation.starts.len())
            .sum()
    }

    /// Every file's name, without a folder, and its contents.
    pub fn sft_files(&self) -> Result<Vec<(String, Vec<u8>)>> {
        let mut files: Vec<(String, Vec<u8>)> = Vec::new();
        self.for_each_sft(|name, block| {
            match files.last_mut().filter(|(last, _)| last == name) {
                Some((_, contents)) => contents.extend_from_slice(block),
                None => files.push((name.to_owned(), block.to_vec())),
            }
            Ok::<(), Error>(())
        })?;
        Ok(files)
    }

    /// The files that a line of flags makes, ready for a search.
    pub(crate) fn in_memory(flags: &str) -> Result<crate::MemoryFiles> {
        let mut files = crate::MemoryFiles::new();
        let args = super::options::words(flags);
        for (name, bytes) in Self::from_args(&args, &files, &mut Vec::new())?.sft_files()? {
            files.insert(name, bytes);
        }
        Ok(files)
    }

    /// Passes on each SFT's bytes with the name of the file to append them to, file after file.
    #[doc(hidden)]
    pub fn for_each_sft<E: From<Error>>(
        &self,
        mut append: impl FnMut(&str, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let comment = format!("chirpless simulate --randSeed={}", self.seed);
        let (duration, band) = (self.duration, self.band);
        for Observation {
            detector,
            noise_amplitude,
            starts,
        } in &self.observations
        {
            let detector = *detector;
            let layout = SftLayout {
                detector,
                starts,
                duration,
                band,
            };
            let noise = Noise {
                amplitude: *noise_amplitude,
                seed: self.seed as u64,
            };
            let signals = Signals::new(&self.injections, layout, Sampling::Exact, &self.ephemeris);
            let writer = SftWriter {
                detector,
                duration,
                first_bin: band.first as u32,
                comment: &comment,
            };
            let block = |&start: &GpsTime| {
                let mut bins = noise.bins(&layout, start);
                signals
                    .add(start, &mut bins)
                    .map(|()| writer.block(start, &bins))
            };
            let merged_name = writer.file_name(starts, &self.label);
            for batch in starts.chunks((BATCH_BINS / band.count).clamp(1, 1024)) {
                let blocks: Vec<Result<Vec<u8>>> = batch.par_iter().map(block).collect();
                for (&start, block) in batch.iter().zip(blocks) {
                    match self.merged {
                        true => append(&merged_name, &block?)?,
                        false => append(&writer.file_name(&[start], &self.label), &block?)?,
                    }
                }
            }
        }
        Ok(())
    }
}

fn missing(flag: &str) -> Error {
    Error::input(format!(
        "simulate needs --{flag}; --help describes the flags"
    ))
}

/// The fewest bins that cover the band, allowing for the rounding of its ends.
fn band(options: &Options, duration: f64) -> Result<BinRange> {
    const SLACK: f64 = 10.0 * f64::EPSILON;
    let lowest = options.real("fmin").ok_or_else(|| missing("fmin"))?;
    let width = options.real("Band").ok_or_else(|| missing("Band"))?;
    let first = (lowest * duration * (1.0 + SLACK)).floor();
    let end = ((lowest + width) * duration * (1.0 - SLACK)).ceil();
    if lowest < 0.0 || width <= 0.0 || end <= first {
        return Err(Error::input(
            "--fmin must be at least 0, and --Band more than 0",
        ));
    }
    if end > f64::from(i32::MAX) || end - first > MOST_BINS_PER_SFT {
        return Err(Error::input(format!(
            "SFTs of {duration} s reach at most {:.0} Hz and span at most {:.0} Hz; \
             lower --fmin, --Band or --Tsft",
            f64::from(i32::MAX) / duration,
            MOST_BINS_PER_SFT / duration,
        )));
    }
    Ok(BinRange {
        first: first as i64,
        count: (end - first) as usize,
    })
}

fn label(options: &Options) -> Result<String> {
    let label = options.text("outLabel").unwrap_or("mfdv5");
    if label.len() > LONGEST_LABEL || !label.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(Error::input(format!(
            "--outLabel takes up to {LONGEST_LABEL} ASCII letters and digits, not '{label}'"
        )));
    }
    Ok(label.to_owned())
}

fn observations(options: &Options, duration: f64, files: &dyn Files) -> Result<Vec<Observation>> {
    let names = options.list("IFOs").ok_or_else(|| missing("IFOs"))?;
    let amplitudes = options.amounts("sqrtSX")?.unwrap_or_else(|| vec![0.0]);
    let amplitudes = for_each_detector(amplitudes, "sqrtSX", names.len())?;
    let starts = for_each_detector(
        start_times(options, duration, files)?,
        "timestampsFiles",
        names.len(),
    )?;
    let mut observations: Vec<Observation> = Vec::new();
    for ((name, noise_amplitude), starts) in names.iter().zip(amplitudes).zip(starts) {
        let detector = Detector::named(name).ok_or_else(|| {
            Error::input(format!(
                "--IFOs: '{name}' is none of {}",
                Detector::known_names()
            ))
        })?;
        if observations
            .iter()
            .any(|earlier| earlier.detector == detector)
        {
            return Err(Error::input(format!("--IFOs names {detector} twice")));
        }
        if noise_amplitude != 0.0 && !(1e-35..=1e30).contains(&noise_amplitude) {
            return Err(Error::input(
                "--sqrtSX must be 0, or from 1e-35 to 1e30, to fit the single precision of SFTs",
            ));
        }
        if starts
            .iter()
            .any(|start| !(0..=i64::from(i32::MAX)).contains(&start.seconds()))
        {
            return Err(Error::input(format!(
                "SFTs must start from GPS 0 to {}",
                i32::MAX
            )));
        }
        observations.push(Observation {
            detector,
            noise_amplitude,
            starts,
        });
    }
    Ok(observations)
}

/// A single value stands for all detectors.
fn for_each_detector<T: Clone>(values: Vec<T>, flag: &str, detectors: usize) -> Result<Vec<T>> {
    if detectors > Detector::all().count() {
        return Err(Error::input(format!(
            "--IFOs takes some of {}",
            Detector::known_names()
        )));
    }
    match &values[..] {
        [only] => Ok(vec![only.clone(); detectors]),
        all if all.len() == detectors => Ok(values),
        all => Err(Error::input(format!(
            "--{flag} has {} values and --IFOs has {detectors}; give one, or one for each detector",
            all.len()
        ))),
    }
}

fn start_times(options: &Options, duration: f64, files: &dyn Files) -> Result<Vec<Vec<GpsTime>>> {
    let span = options.count("duration", 1..=i32::MAX as usize)?;
    match (
        options.list("timestampsFiles"),
        options.text("startTime"),
        span,
    ) {
        (Some(names), None, None) => names
            .iter()
            .map(|name| read_timestamps(name, files))
            .collect(),
        (None, Some(text), Some(span)) => {
            let start = parse_epoch(text).ok_or_else(|| {
                Error::input(format!(
                    "--startTime takes a GPS time up to {}, not '{text}'",
                    i32::MAX
                ))
            })?;
            let count = span.div_ceil(duration as usize);
            if count > MOST_SFTS {
                return Err(Error::input(format!(
                    "that makes {count} SFTs for each detector, and the limit is {MOST_SFTS}; \
                     lower --duration or raise --Tsft"
                )));
            }
            Ok(vec![
                (0..count)
                    .map(|index| start.after(index as f64 * duration))
                    .collect(),
            ])
        }
        _ => Err(Error::input(
            "give either --startTime with --duration, or --timestampsFiles",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::MemoryFiles;

    fn simulate(line: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let mut files = MemoryFiles::new();
        files.insert(
            "a.cfg",
            "IFOs=L1,H1\nsqrtSX=1\nfmin=100\nBand=0.1\nstartTime=1e9\nduration=4000",
        );
        let args: Vec<String> = format!("@a.cfg {line}")
            .split_whitespace()
            .map(Into::into)
            .collect();
        Simulation::from_args(&args, &files, &mut Vec::new())?.sft_files()
    }

    #[test]
    fn files_have_conventional_names() {
        let names = |line| {
            simulate(line)
                .unwrap()
                .into_iter()
                .map(|file| file.0)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            names(""),
            [
                "L-3_L1_1800SFT_mfdv5-1000000000-5400.sft",
                "H-3_H1_1800SFT_mfdv5-1000000000-5400.sft"
            ]
        );
        assert_eq!(
            names("-IV1 -s false --outLabel=x -G1000000000.5 --duration=3600"),
            [
                "V-1_V1_1800SFT_x-1000000000-1801.sft",
                "V-1_V1_1800SFT_x-1000001800-1801.sft"
            ]
        );
    }

    #[test]
    fn the_seed_alone_decides_the_noise() {
        let with_threads = |threads| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            pool.install(|| simulate("--randSeed=5 --duration=90000").unwrap())
        };
        assert_eq!(with_threads(1), with_threads(3));
        let last_bins =
            |line, file: usize| *simulate(line).unwrap()[file].1.last_chunk::<64>().unwrap();
        assert_eq!(
            last_bins("--randSeed=5", 1),
            last_bins("--randSeed=5 -IH1", 0)
        );
        assert_ne!(last_bins("--randSeed=5", 0), last_bins("--randSeed=5", 1));
        assert_ne!(last_bins("--randSeed=5", 0), last_bins("--randSeed=6", 0));
        assert_ne!(last_bins("", 0), last_bins("", 0));
    }

    #[test]
    fn mistakes_are_named() {
        for (line, fault) in [
            ("--noiseSFTs=a.sft", "--noiseSFTs is a flag"),
            ("--IFOs=H1,X1", "'X1'"),
            ("--IFOs=H1,H1", "twice"),
            ("--sqrtSX=1,2,3", "3 values"),
            ("--sqrtSX=1e-46", "single precision"),
            ("--Tsft=0.5", "--Tsft"),
            ("--Band=0", "more than 0"),
            ("--Band=1e9", "at most"),
            ("--Band=5000 --duration=1000000000", "TB"),
            ("--Tsft=1 --duration=1000000000", "limit"),
            ("--startTime=2147483000", "GPS 0 to"),
            ("--timestampsFiles=t.txt", "either"),
            ("--outLabel=../x", "letters and digits"),
            (
                "--injectionSources={Alpha=0;Delta=0;Freq=101;refTime=1e9}",
                "outside the band of 100 to 100.1 Hz",
            ),
            (
                "-G1000 --injectionSources={Alpha=0;Delta=0;Freq=100.05;refTime=1e9}",
                "ephemeris covers",
            ),
        ] {
            let error = simulate(line).unwrap_err().to_string();
            assert!(error.contains(fault), "{line}: {error}");
        }
    }
}
