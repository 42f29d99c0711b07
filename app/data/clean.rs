//! Replacing the bins of known lines with Gaussian noise at the level of their neighbours.

use std::collections::BTreeMap;
use std::ops::Range;

use rustfft::num_complex::Complex32;
use serde::Serialize;

use super::bins::{median, power};
use super::lines::LineList;
use crate::data::{BinRange, Noise, SftLayout, is_silent};
use crate::formats::{Files, Input, Provenance, SftFile, SftHeader};
use crate::{DataError, Error, FileProblem, Result, SftProblem};

/// The level comes from this many unlisted bins on either side, as wide as a search's running median.
const NEIGHBOURS: usize = 50;

/// With fewer unlisted bins in a file, the level would be a guess.
const MIN_NEIGHBOURS: usize = 10;

/// Begins each line of an SFT's comment that gives a range of replaced bins.
const REPLACED: &str = "replaced bins: ";

/// The ranges of bins that cleaning has replaced in the SFT with this comment.
pub(super) fn replaced_bins(comment: &str) -> impl Iterator<Item = Range<i64>> {
    comment.lines().filter_map(|line| {
        let (start, end) = line.strip_prefix(REPLACED)?.split_once("..")?;
        Some(start.parse().ok()?..end.parse().ok()?)
    })
}

/// The line of an SFT's comment that [`replaced_bins`] reads as `bins`.
pub(crate) fn replaced_line(bins: &Range<i64>) -> String {
    format!("\n{REPLACED}{}..{}", bins.start, bins.end)
}

/// Which bins to replace, and with what.
#[derive(Debug, Clone)]
pub struct Cleaning {
    /// The lines.
    pub lines: LineList,
    /// Hz to add on either side of each.
    pub widen: f64,
    /// Selects the noise.
    pub seed: u64,
    /// The flags and the lists. Each SFT's comment gains this and its own file's checksum.
    pub provenance: Provenance,
}

/// What was done to one file.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cleaned {
    /// The file that was read.
    pub input: Input,
    /// Such as `H1`.
    pub detector: String,
    /// The number written.
    pub sfts: usize,
    /// The number left out because they are all zero, and so are gaps.
    pub dropped_sfts: usize,
    /// In each SFT.
    pub bins: usize,
    /// Those of them that are now noise.
    pub replaced_bins: usize,
    /// The first and the last frequency of each run of such bins, in Hz.
    pub replaced: Vec<[f64; 2]>,
}

impl Cleaning {
    /// Passes each cleaned block of the file `name` to `write`, with the share of the file that is done.
    pub fn apply(
        &self,
        name: &str,
        files: &dyn Files,
        write: &mut dyn FnMut(&[u8], f64) -> Result<()>,
    ) -> Result<Cleaned> {
        let mut file = SftFile::open(name, files)?;
        let blocks = file.blocks()?;
        let (first, input) = (blocks[0].header, Input::of_sfts(name, &blocks));
        let notches = self.notches(&first);
        if (notches.iter()).any(|notch| notch.neighbours.len() < MIN_NEIGHBOURS) {
            return Err(Error::in_file(name, FileProblem::AllLines));
        }
        let mut provenance = self.provenance.clone();
        provenance.inputs.push(input.clone());
        let mut record = provenance.lines().join("\n");
        for Notch { bins, .. } in &notches {
            let [start, end] = [bins.start, bins.end].map(|bin| first.first_bin as usize + bin);
            record += &format!("\n{REPLACED}{start}..{end}");
        }
        let (mut done, mut sfts) = (0, 0);
        file.for_each(&blocks, |header, bytes, bins| {
            done += 1;
            if is_silent(bins) {
                return Ok(());
            } else if !bins.iter().all(|bin| bin.is_finite()) {
                Err(DataError::Sft(header.id(name), SftProblem::NotFinite))?;
            }
            sfts += 1;
            notches
                .iter()
                .for_each(|notch| notch.fill(header, bins, self.seed));
            let comment = format!("{}\n{record}", header.comment(bytes));
            let block = header.block_with(header.first_bin, bins, comment.trim_start());
            write(&block, f64::from(done) / blocks.len() as f64)
        })?;
        let hertz = |bin: usize| (first.first_bin as usize + bin) as f64 / first.duration;
        Ok(Cleaned {
            input,
            detector: first.detector.name().to_owned(),
            sfts,
            dropped_sfts: blocks.len() - sfts,
            bins: first.bin_count as usize,
            replaced_bins: notches.iter().map(|notch| notch.bins.len()).sum(),
            replaced: (notches.iter())
                .map(|notch| [notch.bins.start, notch.bins.end - 1].map(hertz))
                .collect(),
        })
    }

    /// What is doubtful in the outcome for all the files.
    pub fn warnings(cleaned: &[Cleaned]) -> Vec<String> {
        let gaps = |file: &Cleaned| {
            let (name, count) = (&file.input.name, file.dropped_sfts);
            format!("{name} has {count} SFTs that are all zero; they are gaps, and are left out")
        };
        let mut warnings = Vec::from_iter(
            cleaned
                .iter()
                .filter(|file| file.dropped_sfts > 0)
                .map(gaps),
        );
        if cleaned.iter().all(|file| file.replaced_bins == 0) {
            warnings.push(
                "no listed line lies in these SFTs' bands and detectors, so no bin has changed"
                    .into(),
            );
        }
        warnings
    }

    /// Each detector with its replaced bins, as in `3 of 200 bins (1.50%)`.
    pub fn totals(cleaned: &[Cleaned]) -> impl Iterator<Item = (&str, String)> {
        let mut bins: BTreeMap<&str, [u64; 2]> = BTreeMap::new();
        for file in cleaned {
            let [replaced, all] = bins.entry(&file.detector).or_default();
            *replaced += file.replaced_bins as u64 * file.sfts as u64;
            *all += file.bins as u64 * file.sfts as u64;
        }
        bins.into_iter().map(|(detector, [replaced, all])| {
            let percent = 100.0 * replaced as f64 / all.max(1) as f64;
            (
                detector,
                format!("{replaced} of {all} bins ({percent:.2}%)"),
            )
        })
    }

    /// A line's bins reach from the one at or below its band to the one at or above.
    fn notches(&self, header: &SftHeader) -> Vec<Notch> {
        /// Keeps a frequency that lies on a bin from taking the next one through rounding.
        const SLACK: f64 = 1e-6;
        let (held, duration) = (header.bins(), header.duration);
        let band = [
            (held.start - 1) as f64 / duration - self.widen,
            held.end as f64 / duration + self.widen,
        ];
        let mut is_listed = vec![false; header.bin_count as usize];
        for line in (self.lines.within(band)).filter(|line| line.affects(header.detector)) {
            let low = ((line.band[0] - self.widen) * duration + SLACK).floor();
            let high = ((line.band[1] + self.widen) * duration - SLACK).ceil() + 1.0;
            let index = |bin: f64| ((bin as i64).clamp(held.start, held.end) - held.start) as usize;
            is_listed[index(low)..index(high)].fill(true);
        }
        let (mut notches, mut start) = (Vec::new(), 0);
        for run in is_listed.chunk_by(|a, b| a == b) {
            let bins = start..start + run.len();
            start = bins.end;
            if run[0] {
                let is_free = |bin: &usize| !is_listed[*bin];
                let below = (0..bins.start).rev().filter(is_free).take(NEIGHBOURS);
                let above = (bins.end..is_listed.len()).filter(is_free).take(NEIGHBOURS);
                let neighbours = below.chain(above).collect();
                notches.push(Notch { bins, neighbours });
            }
        }
        notches
    }
}

/// A run of listed bins, counted from the file's first.
struct Notch {
    bins: Range<usize>,
    /// The nearest unlisted bins below it, and above.
    neighbours: Vec<usize>,
}

impl Notch {
    /// Draws noise at the neighbours' median power, which a signal or an unlisted line does not move.
    fn fill(&self, header: &SftHeader, bins: &mut [Complex32], seed: u64) {
        let count = self.neighbours.len();
        let bias: f64 = (count - count / 2..=count).map(|n| 1.0 / n as f64).sum();
        let mean = median(self.neighbours.iter().map(|&at| power(&bins[at])).collect()) / bias;
        let first = header.bins().start + self.bins.start as i64;
        let layout = SftLayout {
            detector: header.detector,
            starts: &[header.start],
            duration: header.duration,
            band: BinRange::from(first..first + self.bins.len() as i64),
        };
        let amplitude = (2.0 * mean / header.duration).sqrt();
        let noise = Noise { amplitude, seed }.bins(&layout, header.start);
        bins[self.bins.clone()].copy_from_slice(&noise);
    }
}
