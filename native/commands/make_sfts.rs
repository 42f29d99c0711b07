//! `chirpless make-sfts`.

use std::sync::Arc;

use anyhow::{Context, Result};
use chirpless::Disk;
use chirpless::internal::astro::Detector;
use chirpless::internal::data::strain::{DetectorSfts, Recipe, Sink, TimeLists, make_sfts};
use chirpless::internal::formats::{Provenance, Window};
use clap::ArgAction;
use hdf5_reader::storage::{DynStorage, FileStorage};

use super::command_line::CommandLine;
use crate::files::{expand, path_of};
use crate::output::folder::OutputFolder;
use crate::output::{CallbackError, Outputs};
use crate::terminal::format::file_count;
use crate::terminal::progress::progress;
use crate::terminal::{print_json, warn_all};

const DETAILS: &str = "\
The files may come from GWOSC, gwpy or PyCBC, from several detectors and in any order. Each unbroken stretch of good \
data is filled with SFTs from its start. Flags that lalpulsar_MakeSFTs also has are named as there.

Examples:
  chirpless make-sfts --start-freq=100 --band=2 --sft-write-path=sfts strain/*.hdf5
  chirpless make-sfts --gate-threshold=0 --gates=H1-gates.txt --quality=DATA,CBC_CAT2 H-H1*.hdf5";

/// Make SFTs from strain in HDF5 files, gating loud glitches
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// HDF5 files, wildcards or list:FILE
    #[arg(required = true)]
    strain: Vec<String>,
    /// The output folder
    #[arg(long, short = 'p', value_name = "DIR", default_value = ".")]
    sft_write_path: String,
    /// Length of each SFT
    #[arg(long, short = 't', value_name = "SECONDS", default_value_t = 1800)]
    sft_duration: i64,
    /// Lowest frequency
    #[arg(long, short = 'F', value_name = "HZ", default_value_t = 48.0)]
    start_freq: f64,
    /// Width of the band [default: 2000, or as much as is valid]
    #[arg(long, short = 'B', value_name = "HZ")]
    band: Option<f64>,
    /// Refuse a band in which GWOSC's strain is not valid; use false for simulated strain
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    check_band: bool,
    /// The series to read from files that hold several for one detector
    #[arg(long, short = 'N', value_name = "NAME,...")]
    channel_name: Option<Vec<String>>,
    /// The detector of files that do not name theirs
    #[arg(long, value_parser = detector)]
    detector: Option<Detector>,
    /// Corner of the high-pass filter; 0 for none
    #[arg(long, short = 'f', value_name = "HZ", default_value_t = 7.0)]
    high_pass_freq: f64,
    /// The window
    #[arg(long, short, value_name = "TYPE", default_value = "tukey")]
    window_type: WindowType,
    /// Fraction of an SFT in the two tapers of a Tukey window [default: 0.001]
    #[arg(long, short = 'r', value_name = "FRACTION")]
    window_param: Option<f64>,
    /// Fraction of each SFT that the next one overlaps
    #[arg(long, short = 'P', value_name = "FRACTION", default_value_t = 0.0)]
    overlap_fraction: f64,
    /// Use no data before this time
    #[arg(long, short = 's', value_name = "TIME")]
    gps_start_time: Option<f64>,
    /// Use no data after this time
    #[arg(long, short = 'e', value_name = "TIME")]
    gps_end_time: Option<f64>,
    /// Data-quality and injection flags that must pass [default: DATA, and CW_CAT1 or else CBC_CAT1]
    #[arg(long, value_name = "FLAG,...")]
    quality: Option<Vec<String>>,
    /// Use only the times in these files of 'start end' rows; H1:FILE applies to one detector
    #[arg(long, value_name = "FILE,...")]
    segments: Vec<String>,
    /// Gate glitches above about this signal-to-noise ratio; 0 for none
    #[arg(long, value_name = "SNR", default_value_t = 25.0)]
    gate_threshold: f64,
    /// Also gate the times in these files of 'start end' or 'centre half-width' rows
    #[arg(long, value_name = "FILE,...")]
    gates: Vec<String>,
    /// Write one file per detector instead of one per SFT
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    merge: bool,
    /// Letters and digits to put in the file names
    #[arg(long, short = 'X', value_name = "LABEL", default_value = "GWOSC")]
    misc_desc: String,
    /// Print a summary as JSON, with every gate
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum WindowType {
    Tukey,
    Hann,
    Rectangular,
}

fn detector(name: &str) -> Result<Detector> {
    Detector::named(&name.to_ascii_uppercase())
        .with_context(|| format!("it must be one of {}", Detector::known_names()))
}

fn window(kind: WindowType, parameter: Option<f64>) -> Result<Window> {
    let window = match (kind, parameter) {
        (WindowType::Tukey, share) => Window::exact_tukey(share.unwrap_or(0.001)),
        (WindowType::Hann, None | Some(0.0)) => Some(Window::HANN),
        (WindowType::Rectangular, None | Some(0.0)) => Some(Window::RECTANGULAR),
        _ => None,
    };
    window.context("--window-param is only for tukey, and goes from 0 to 1 in steps of 0.0002")
}

impl Args {
    pub fn run(self, line: &CommandLine, mut outputs: Outputs) -> Result<()> {
        let (names, mut provenance) = (expand(&self.strain)?, Provenance::new(&line.normalised()));
        let recipe = Recipe {
            duration: self.sft_duration,
            overlap: self.overlap_fraction,
            lowest: self.start_freq,
            band: self.band,
            checks_band: self.check_band,
            high_pass: self.high_pass_freq,
            window: window(self.window_type, self.window_param)?,
            threshold: self.gate_threshold,
            flags: self.quality,
            channels: self.channel_name,
            detector: self.detector,
            start_time: self.gps_start_time.unwrap_or(0.0),
            end_time: self.gps_end_time.unwrap_or(f64::MAX),
            lists: TimeLists::read(self.segments, self.gates, &Disk, &mut provenance)?,
            label: self.misc_desc,
            merge: self.merge,
            provenance,
        };
        let lists = recipe.provenance.inputs.iter().map(|input| &input.name);
        outputs.protect(names.iter().chain(lists).map(String::as_str));
        let mut sink = FolderSink {
            folder: OutputFolder::new(&self.sft_write_path, &outputs)?,
            show: progress("making SFTs"),
            failure: CallbackError::default(),
        };
        let open = |name: &str| Ok(Arc::new(FileStorage::open(path_of(name))?) as DynStorage);
        let made = make_sfts(&recipe, &names, &open, &Disk, &mut sink);
        drop(sink.show);
        let made = sink.failure.or(made)?;
        sink.folder.finish()?;
        (made.detectors.iter()).for_each(|made| warn_all(made.warnings()));
        if self.json {
            return print_json(&made);
        }
        (made.detectors.iter()).for_each(|made| print_summary(made, &self.sft_write_path));
        Ok(())
    }
}

struct FolderSink<'a, F> {
    folder: OutputFolder<'a>,
    show: F,
    failure: CallbackError,
}

impl<F: FnMut(f64)> Sink for FolderSink<'_, F> {
    fn append(&mut self, block: &[u8]) -> chirpless::Result<()> {
        self.failure.catch(self.folder.append(block))
    }

    fn close(&mut self, name: &str) -> chirpless::Result<()> {
        self.failure.catch(self.folder.close(name))
    }

    fn progress(&mut self, fraction: f64) {
        (self.show)(fraction);
    }
}

fn print_summary(made: &DetectorSfts, folder: &str) {
    let (name, good, seconds) = (&made.name, made.good_seconds, made.seconds);
    let (flags, gates) = (made.flags_in_words(), made.gates.len());
    let gated = (made.gates.iter()).fold(0.0, |sum, [from, to]| sum + (to - from));
    outln!(
        "{name}: {good} of {seconds} s are good ({flags}); gates: {gates}, of {gated:.1} s in all"
    );
    let ([low, high], sfts) = (made.band.map(|hertz| hertz as f32), made.sfts);
    let files = file_count(&made.files);
    outln!("    Wrote {sfts} SFTs of {low} to {high} Hz to {files} in {folder}");
}
