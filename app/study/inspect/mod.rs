//! What a set of SFTs holds: its times, its noise spectrum, how that changes, and its lines.

mod figures;
mod spectrum;
mod texts;

use std::ops::Range;

use serde::Serialize;

use self::spectrum::Sums;
use super::survey::{duty, spans};
use crate::astro::{Detector, GpsTime};
use crate::data::{BinRange, Catalogue};
use crate::formats::{Files, Provenance};
use crate::plot::Heat;
use crate::{Error, Result};

/// About this many bins are read at a time.
const BATCH_BINS: usize = 1 << 21;

/// What to look at.
#[derive(Debug, Clone)]
pub struct Scope {
    /// The files, as `--DataFiles1` takes them.
    pub pattern: String,
    /// Hz. What the SFTs do not hold of it is left out.
    pub band: [f64; 2],
    /// The SFTs that begin within these GPS times count.
    pub start_times: Range<f64>,
    /// The bins in the running median, at least 3.
    pub median_window: usize,
}

/// What was found.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    /// With the SFT files.
    pub provenance: Provenance,
    /// Seconds.
    pub sft_duration: f64,
    /// From the lowest bin looked at to the end of the highest, in Hz.
    pub band: [f64; 2],
    /// In alphabetical order.
    pub detectors: Vec<DetectorInspection>,
    /// What the user should know of the files.
    pub warnings: Vec<String>,
}

/// What was found in one detector.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DetectorInspection {
    /// Such as `H1`.
    pub name: String,
    /// Narrow-band pieces of one SFT count once.
    pub sfts: usize,
    /// GPS seconds from the start of the first SFT to the end of the last.
    pub span: [f64; 2],
    /// The share of that with data.
    pub duty: f64,
    /// The unbroken stretches of data.
    pub up_time: Vec<[f64; 2]>,
    /// The median over the band of the spectrum's square root, in 1/√Hz.
    pub noise: f64,
    /// By frequency.
    pub lines: Vec<FoundLine>,
    /// When each SFT begins.
    #[serde(skip)]
    pub starts: Vec<GpsTime>,
    /// Of each bin, in 1/Hz: the harmonic mean over the SFTs of the running median.
    #[serde(skip)]
    pub spectrum: Vec<f64>,
    /// Of each bin: the mean of its power over the running median, about 1 in noise.
    #[serde(skip)]
    pub normalised: Vec<f64>,
    /// 1/√Hz, by GPS time and frequency.
    #[serde(skip)]
    pub spectrogram: Heat,
}

/// Neighbouring bins with more power than noise explains.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct FoundLine {
    /// Of the loudest bin, in Hz.
    pub frequency: f64,
    /// Of the lowest and the highest.
    pub band: [f64; 2],
    /// The loudest bin's mean power, as a multiple of the noise floor's.
    pub power: f64,
}

/// Reads the SFTs once. `progress` gets the share that is done.
pub fn inspect(
    scope: &Scope,
    mut provenance: Provenance,
    files: &dyn Files,
    progress: &mut dyn FnMut(f64),
) -> Result<Inspection> {
    let (times, mut warnings) = (scope.start_times.clone(), Vec::new());
    let catalogue = Catalogue::read(&scope.pattern, times, files, &mut warnings)?;
    provenance.inputs.extend_from_slice(catalogue.inputs());
    let duration = catalogue.sft_duration();
    let (shown, loaded) = bands(scope, &catalogue)?;
    (catalogue.sfts()).try_for_each(|(entry, ..)| catalogue.check_band(entry, loaded))?;
    let (total, mut done) = (catalogue.sfts().count(), 0);
    let mut detectors = Vec::new();
    for detector in catalogue.detectors() {
        let own = catalogue.sfts().filter(|&(_, own, _)| own == detector);
        let (entries, starts): (Vec<usize>, Vec<GpsTime>) =
            own.map(|(at, _, start)| (at, start)).unzip();
        let mut sums = Sums::new(shown, loaded, scope.median_window, &starts, duration);
        for batch in entries.chunks(BATCH_BINS.div_ceil(loaded.count)) {
            let rows = catalogue.read_band(batch, loaded, files)?;
            for (&entry, row) in batch.iter().zip(rows.chunks(loaded.count)) {
                sums.add(row).map_err(|fault| {
                    Error::input(format!("{} {fault}", catalogue.describe(entry)))
                })?;
            }
            done += batch.len();
            progress(done as f64 / total as f64);
        }
        detectors.push(DetectorInspection::new(detector, &sums, &starts, duration));
    }
    Ok(Inspection {
        provenance,
        sft_duration: duration,
        band: [shown.first, shown.indices().end].map(|bin| bin as f64 / duration),
        detectors,
        warnings,
    })
}

/// The bins to describe, and those to read: half a median's window more on either side, if they are there.
fn bands(scope: &Scope, catalogue: &Catalogue) -> Result<(BinRange, BinRange)> {
    let bin = |hertz: f64| (hertz * catalogue.sft_duration()).round().min(1e10) as i64;
    let (wanted, wing) = (scope.band.map(bin), scope.median_window as i64 / 2);
    let range = |bins: Range<i64>| BinRange {
        first: bins.start,
        count: (bins.end - bins.start).max(0) as usize,
    };
    let held = catalogue.common_band(&(wanted[0] - wing..wanted[1] + wing))?;
    let shown = range(held.start.max(wanted[0])..held.end.min(wanted[1]));
    let loaded = range(held);
    if shown.count == 0 {
        return Err(Error::input(
            "no bin of this band is in every SFT; inspect one band at a time, with --Freq and --FreqBand",
        ));
    }
    if loaded.count < scope.median_window {
        return Err(Error::input(format!(
            "the running median needs {} bins, but the SFTs have {} here; lower --blocksRngMed",
            scope.median_window, loaded.count
        )));
    }
    Ok((shown, loaded))
}

impl DetectorInspection {
    fn new(detector: Detector, sums: &Sums, starts: &[GpsTime], duration: f64) -> Self {
        let (up_time, spectrum) = (spans(starts.iter().copied(), duration), sums.spectrum());
        let mut sorted = spectrum.clone();
        let median = sorted.select_nth_unstable_by(spectrum.len() / 2, f64::total_cmp);
        Self {
            name: detector.name().to_owned(),
            sfts: starts.len(),
            span: [up_time[0][0], up_time[up_time.len() - 1][1]],
            duty: duty(&up_time),
            up_time,
            noise: median.1.sqrt(),
            lines: sums.lines(),
            starts: starts.to_vec(),
            spectrum,
            normalised: sums.normalised(),
            spectrogram: sums.spectrogram(),
        }
    }
}

impl Inspection {
    /// Of the bin at `index` in a spectrum, in Hz.
    fn frequency(&self, index: usize) -> f64 {
        ((self.band[0] * self.sft_duration).round() + index as f64) / self.sft_duration
    }
}
