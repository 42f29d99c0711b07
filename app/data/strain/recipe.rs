//! The settings with which strain is made into SFTs.

use std::ops::Range;

use super::band::valid_band;
use super::intervals::Intervals;
use super::transform::GATE_TAPER;
use super::{filter, gate};
use crate::astro::{Detector, GpsTime};
use crate::data::lines::source;
use crate::formats::{Files, Provenance, Window, check_not_unix};
use crate::{RecipeError, Result};

/// 8192 s at 16384 Hz, which take 3 GiB. WebAssembly has room for half as many.
const MAX_SAMPLES: usize = 1 << if usize::BITS > 32 { 27 } else { 26 };

/// How strain becomes SFTs.
#[derive(Debug, Clone)]
pub struct Recipe {
    /// The length of an SFT, in seconds.
    pub duration: i64,
    /// The fraction of each SFT that the next one overlaps.
    pub overlap: f64,
    /// The lowest frequency, in Hz.
    pub lowest: f64,
    /// The width of the band in Hz; by default 2000, or as much as is valid.
    pub band: Option<f64>,
    /// Whether to refuse a band in which GWOSC's strain is not valid.
    pub checks_band: bool,
    /// The corner of the high-pass filter in Hz, or 0 for none.
    pub high_pass: f64,
    /// The window applied to each SFT.
    pub window: Window,
    /// The signal-to-noise ratio above which a glitch is gated, or 0 for none.
    pub threshold: f64,
    /// The data-quality flags that must pass, in place of the default ones.
    pub flags: Option<Vec<String>>,
    /// The series to read from files that hold several for one detector.
    pub channels: Option<Vec<String>>,
    /// The detector of files that do not name theirs.
    pub detector: Option<Detector>,
    /// No data before this GPS time are used.
    pub start_time: f64,
    /// No data after this GPS time are used.
    pub end_time: f64,
    /// The times to keep and to gate.
    pub lists: TimeLists,
    /// Letters and digits for the file names.
    pub label: String,
    /// Whether to write one file per detector instead of one per SFT.
    pub merge: bool,
    /// The command and the lists, without the strain files.
    pub provenance: Provenance,
}

/// Lists of segments to keep and of times to gate.
#[derive(Debug, Clone, Default)]
pub struct TimeLists {
    /// Of the segment lists, and of the gate lists.
    names: [Vec<String>; 2],
    segments: Intervals,
    gates: Intervals,
}

impl TimeLists {
    /// Reads the named files and adds them to `provenance`. `H1:FILE` applies to one detector.
    pub fn read(
        segments: Vec<String>,
        gates: Vec<String>,
        files: &dyn Files,
        provenance: &mut Provenance,
    ) -> Result<Self> {
        (segments.iter().chain(&gates)).try_for_each(|it| provenance.input(source(it).1, files))?;
        Ok(Self {
            segments: Intervals::read(&segments, false, files)?,
            gates: Intervals::read(&gates, true, files)?,
            names: [segments, gates],
        })
    }
}

impl Recipe {
    /// Refuses settings that are out of range for any strain.
    pub(super) fn check(&self) -> Result<(), RecipeError> {
        let require = |holds: bool, flag, expected, value: &dyn ToString| {
            let value = value.to_string();
            (holds.then_some(())).ok_or(RecipeError::OutOfRange {
                flag,
                expected,
                value,
            })
        };
        let (overlap, corner, label) = (self.overlap, self.high_pass, &self.label);
        require(self.duration > 0, "sft-duration", "above 0", &self.duration)?;
        let is_fraction = (0.0..1.0).contains(&overlap);
        require(
            is_fraction,
            "overlap-fraction",
            "from 0 to below 1",
            &overlap,
        )?;
        let is_corner = corner == 0.0 || corner >= 1.0;
        require(is_corner, "high-pass-freq", "0, or at least 1", &corner)?;
        for (flag, value) in [
            ("gate-threshold", self.threshold),
            ("start-freq", self.lowest),
        ] {
            require(value >= 0.0, flag, "0 or more", &value)?;
        }
        let is_label = label.len() <= 100 && label.bytes().all(|it| it.is_ascii_alphanumeric());
        require(is_label, "misc-desc", "up to 100 letters and digits", label)
    }

    /// Seconds from the start of one SFT to that of the next.
    pub(super) fn step(&self) -> i64 {
        ((self.duration as f64 * (1.0 - self.overlap)).round() as i64).max(1)
    }

    /// Refuses lists whose file names alone keep them from applying to any of the `detectors`.
    pub(super) fn check_lists(&self, detectors: &[Detector]) -> Result<(), RecipeError> {
        let is_idle = |name: &String| source(name).0.is_some_and(|own| !detectors.contains(&own));
        let idle = (self.lists.names.iter()).filter(|names| names.iter().all(is_idle));
        for name in idle.flatten() {
            if let (Some(own), file) = source(name)
                && file == name
            {
                let (file, detector) = (name.clone(), own.to_string());
                return Err(RecipeError::ListOfOtherDetector { file, detector });
            }
        }
        Ok(())
    }

    /// Refuses lists and limits that fit a detector's strain, which spans `data`, only as Unix times.
    pub(super) fn check_not_unix(&self, detector: Detector, data: [f64; 2]) -> Result<()> {
        let span = data.map(GpsTime::from_secs_f64);
        let check = |what: &str, time| check_not_unix(what, GpsTime::from_secs_f64(time), span);
        for (flag, time) in [
            ("--gps-start-time", self.start_time),
            ("--gps-end-time", self.end_time),
        ] {
            // A round number stands for no limit.
            if time % 1e6 != 0.0 {
                check(flag, time)?;
            }
        }
        for (what, list) in [
            ("a time in --segments", &self.lists.segments),
            ("a time in --gates", &self.lists.gates),
        ] {
            if list.within(detector, data).is_empty() {
                let later = list.within(detector, [data[1], f64::MAX]);
                (later.into_iter().flatten()).try_for_each(|time| check(what, time))?;
            }
        }
        Ok(())
    }

    /// The bins to keep of the file `name`, which has `rate` samples a second.
    pub(super) fn bins(&self, detector: Detector, rate: usize, name: &str) -> Result<Range<usize>> {
        let (duration, nyquist) = (self.duration as f64, rate as f64 / 2.0);
        let [low, high] = match self.checks_band {
            true => valid_band(detector, rate),
            false => [0.0, nyquist],
        };
        let in_bins = |hertz: f64| (hertz * duration).round();
        let first = in_bins(self.lowest);
        let usual = in_bins(2000.0).min(in_bins(high) - first).max(1.0);
        let count = self.band.map_or(usual, in_bins);
        let (file, limit) = (name.to_owned(), MAX_SAMPLES / rate);
        Err(if duration > limit as f64 {
            RecipeError::TooLong { file, limit }
        } else if count < 1.0 || first + count > nyquist * duration {
            RecipeError::NoBins { file, nyquist }
        } else if first < in_bins(low) || first + count > in_bins(high) {
            RecipeError::InvalidBand { file, low, high }
        } else if self.high_pass >= nyquist {
            RecipeError::HighPass { file, nyquist }
        } else {
            return Ok(first as usize..(first + count) as usize);
        })?
    }

    /// The parts of `spans` that lie within the time limits and the segment lists.
    pub(super) fn wanted(&self, detector: Detector, spans: Vec<Range<i64>>) -> Vec<Range<i64>> {
        let parts = |span: Range<i64>| {
            let from = self.start_time.max(span.start as f64);
            let to = self.end_time.min(span.end as f64);
            let allowed = match self.lists.segments.apply_to(detector) {
                true => self.lists.segments.within(detector, [from, to]),
                false => vec![[from, to]],
            };
            let clip = move |[a, b]: [f64; 2]| a.max(from).ceil() as i64..b.min(to).floor() as i64;
            allowed.into_iter().map(clip)
        };
        let parts = spans.into_iter().flat_map(parts);
        parts.filter(|part| !part.is_empty()).collect()
    }

    /// The listed gates that touch the SFT at `start`, in seconds from then.
    pub(super) fn listed_gates(&self, detector: Detector, start: i64) -> Vec<[f64; 2]> {
        let [start, end] = [start, start + self.duration].map(|time| time as f64);
        let gates = (self.lists.gates).within(detector, [start - GATE_TAPER, end + GATE_TAPER]);
        (gates.iter().map(|gate| gate.map(|time| time - start))).collect()
    }

    /// Seconds to read on either side of an SFT.
    pub(super) fn margin(&self) -> i64 {
        filter::memory(self.high_pass).max(gate::CONTEXT).ceil() as i64
    }
}
