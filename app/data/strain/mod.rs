//! From a detector's strain to SFTs: the times that pass, a high-pass, gates, a window and a transform.
//!
//! One SFT's samples are in memory at a time, with a few seconds on either side for the filter.

mod band;
mod dropouts;
mod filter;
mod gate;
mod hdf5;
pub(crate) mod intervals;
mod layout;
mod recipe;
mod transform;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use self::dropouts::Dropouts;
pub use self::hdf5::Opener;
use self::hdf5::{StrainFile, Stream};
pub use self::recipe::{Recipe, TimeLists};
use self::transform::Transform;
use crate::astro::{Detector, GpsTime};
use crate::formats::{Files, Provenance, SftWriter};
use crate::{DataError, Result};

/// An SFT that gates have taken more of than this is left out.
const MAX_GATED: f64 = 0.5;

/// Where the SFTs go.
pub trait Sink {
    /// Adds a block to the file that is being written, or begins one.
    fn append(&mut self, block: &[u8]) -> Result<()>;
    /// Ends that file, whose name is known only now.
    fn close(&mut self, name: &str) -> Result<()>;
    /// The share of the work that is done.
    fn progress(&mut self, share: f64);
}

/// What became of the strain.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Made {
    /// With every input.
    pub provenance: Provenance,
    /// In alphabetical order.
    pub detectors: Vec<DetectorSfts>,
}

/// What became of one detector's strain.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DetectorSfts {
    /// Such as `H1`.
    pub name: String,
    /// The data-quality flags that were required.
    pub flags: Vec<String>,
    /// Seconds that the files span.
    pub seconds: i64,
    /// Those that pass the flags, the segment list and the time limits.
    pub good_seconds: i64,
    /// Good seconds that were found to hold NaN, infinities or a run of one value, such as zeros, and were treated as gaps.
    pub broken_seconds: i64,
    /// The number written.
    pub sfts: usize,
    /// The number left out because gates covered most of them.
    pub dropped_sfts: usize,
    /// Hz.
    pub band: [f64; 2],
    /// The GPS times that were set to zero, without the tapers.
    pub gates: Vec<[f64; 2]>,
    /// The names of the files written.
    pub files: Vec<String>,
}

impl DetectorSfts {
    /// The required flags, for a message.
    pub fn flags_in_words(&self) -> String {
        match self.flags.is_empty() {
            true => "the files have no quality flags".to_owned(),
            false => self.flags.join(", "),
        }
    }

    /// What has been lost.
    pub fn warnings(&self) -> Vec<String> {
        let (name, mut warnings) = (&self.name, Vec::new());
        if self.sfts == 0 {
            warnings.push(format!("{name} has no unbroken stretch as long as an SFT"));
        }
        if let seconds @ 1.. = self.broken_seconds {
            warnings.push(format!(
                "{name} has NaN, zeros or a constant in {seconds} good seconds; they count as gaps"
            ));
        }
        if let dropped @ 1.. = self.dropped_sfts {
            warnings.push(format!("{name} loses {dropped} of its SFTs to gating"));
        }
        warnings
    }

    fn summary(&self) -> String {
        let (good, name, flags) = (self.good_seconds, &self.name, self.flags_in_words());
        format!(
            "{good} of {name}'s {} s pass the flags ({flags}) and the time limits, \
             {} s of them hold NaN or zeros, and {} SFTs were gated",
            self.seconds, self.broken_seconds, self.dropped_sfts,
        )
    }
}

/// Makes SFTs of the HDF5 files `names`, which may be of several detectors and in any order.
pub fn make_sfts(
    recipe: &Recipe,
    names: &[String],
    open: &Opener,
    files: &dyn Files,
    sink: &mut dyn Sink,
) -> Result<Made> {
    recipe.check()?;
    let mut by_detector: BTreeMap<Detector, Vec<StrainFile>> = BTreeMap::new();
    for name in names {
        for file in StrainFile::index(name, open, recipe)? {
            let detector = file.series.detector;
            by_detector.entry(detector).or_default().push(file);
        }
    }
    recipe.check_lists(&Vec::from_iter(by_detector.keys().copied()))?;
    for (&detector, own) in &by_detector {
        let ends = own.iter().map(|file| {
            [
                file.series.origin,
                file.series.origin + file.series.seconds as i64,
            ]
        });
        let span = ends
            .fold([i64::MAX, 0], |all, own| {
                [all[0].min(own[0]), all[1].max(own[1])]
            })
            .map(|time| time as f64);
        recipe.check_not_unix(detector, span)?;
    }
    let streams = (by_detector.into_values()).map(|own| Stream::new(own, open, files));
    let mut makers = streams
        .map(|stream| SftMaker::new(recipe, stream?))
        .collect::<Result<Vec<_>>>()?;
    let total: i64 = makers.iter().map(|maker| maker.made.good_seconds).sum();
    let mut done = 0;
    for maker in &mut makers {
        for span in maker.spans.clone() {
            let share = |time: i64| (done + time - span.start) as f64 / total as f64;
            maker.fill(span.clone(), &share, sink)?;
            done += span.end - span.start;
        }
        maker.finish(sink)?;
    }
    sink.progress(1.0);
    let mut provenance = recipe.provenance.clone();
    for maker in &mut makers {
        provenance.inputs.extend(maker.stream.inputs(0..i64::MAX)?);
    }
    let detectors: Vec<_> = makers.into_iter().map(|maker| maker.made).collect();
    if detectors.iter().all(|made| made.sfts == 0) {
        let summaries = detectors.iter().map(DetectorSfts::summary).collect();
        Err(DataError::NoUsableStrain(recipe.duration, summaries))?;
    }
    Ok(Made {
        provenance,
        detectors,
    })
}

/// The work on one detector.
struct SftMaker<'a> {
    recipe: &'a Recipe,
    stream: Stream<'a>,
    /// The unbroken stretches of good data.
    spans: Vec<Range<i64>>,
    bins: Range<usize>,
    /// Made on first use and dropped after the last, as it is large.
    transform: Option<Transform>,
    /// Of the SFTs in the open file.
    starts: Vec<GpsTime>,
    made: DetectorSfts,
}

impl<'a> SftMaker<'a> {
    fn new(recipe: &'a Recipe, stream: Stream<'a>) -> Result<Self> {
        let spans = recipe.wanted(stream.detector, stream.good_spans());
        let bins = recipe.bins(stream.detector, stream.rate, stream.name())?;
        let made = DetectorSfts {
            name: stream.detector.name().to_owned(),
            flags: stream.flags(),
            seconds: stream.seconds(),
            good_seconds: spans.iter().map(|span| span.end - span.start).sum(),
            band: [bins.start, bins.end].map(|bin| bin as f64 / recipe.duration as f64),
            ..DetectorSfts::default()
        };
        Ok(Self {
            recipe,
            stream,
            spans,
            bins,
            transform: None,
            starts: Vec::new(),
            made,
        })
    }

    /// Fills a span with SFTs from its start. Samples that are not data break it in two.
    fn fill(
        &mut self,
        span: Range<i64>,
        share: &dyn Fn(i64) -> f64,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let (duration, margin) = (self.recipe.duration, self.recipe.margin());
        let (mut valid_from, mut start) = (span.start, span.start);
        while start + duration <= span.end {
            sink.progress(share(start));
            let read = (start - margin).max(valid_from)..(start + duration + margin).min(span.end);
            let mut samples = self.stream.read(read.clone())?;
            let Dropouts { is_broken, gates } = Dropouts::find(&samples, self.stream.rate);
            let mut seconds = is_broken.into_iter();
            let first_broken =
                (seconds.position(|is_broken| is_broken)).map(|at| read.start + at as i64);
            if let Some(broken) = first_broken.filter(|&broken| broken < start + duration) {
                let length = 1 + seconds.take_while(|&is_broken| is_broken).count() as i64;
                self.made.broken_seconds += length;
                valid_from = broken + length;
                start = start.max(valid_from);
                continue;
            }
            samples.truncate(
                (first_broken.unwrap_or(read.end) - read.start) as usize * self.stream.rate,
            );
            self.make(start, read.start, samples, gates, sink)?;
            start += self.recipe.step();
        }
        Ok(())
    }

    /// Writes the SFT that begins at `start`, from samples that begin at `first` and have the gates `found`.
    fn make(
        &mut self,
        start: i64,
        first: i64,
        mut samples: Vec<f64>,
        mut found: Vec<[f64; 2]>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let (recipe, rate) = (self.recipe, self.stream.rate);
        let read = first..first + (samples.len() / rate) as i64;
        let length = recipe.duration as usize * rate;
        filter::high_pass(&mut samples, recipe.high_pass / rate as f64);
        let mut gates = recipe.listed_gates(self.stream.detector, start);
        found.extend(gate::find(&samples, rate, recipe));
        gates.extend((found.iter()).map(|gate| gate.map(|time| time + (first - start) as f64)));
        let gates = intervals::merged(gates);

        let samples = &mut samples[(start - first) as usize * rate..][..length];
        let tapers = transform::taper(samples, recipe.window, &gates, rate);
        self.note_gates(start, &gates);
        if tapers.kept < 1.0 - MAX_GATED {
            self.made.dropped_sfts += 1;
            return Ok(());
        }
        let transform = self.transform.get_or_insert_with(|| Transform::new(length));
        let scale = (rate as f64 * tapers.rms).recip();
        let bins = transform.bins(samples, self.bins.clone(), scale);

        let mut provenance = recipe.provenance.clone();
        provenance.inputs.extend(self.stream.inputs(read)?);
        let (start, comment) = (GpsTime::new(start as i32, 0), provenance.lines().join("\n"));
        let writer = self.writer(&comment);
        sink.append(&writer.windowed_block(start, &bins, recipe.window))?;
        self.starts.push(start);
        self.made.sfts += 1;
        match recipe.merge {
            true => Ok(()),
            false => self.close(sink),
        }
    }

    fn note_gates(&mut self, start: i64, gates: &[[f64; 2]]) {
        let clip = |time: f64| start as f64 + time.clamp(0.0, self.recipe.duration as f64);
        let gates = gates.iter().map(|gate| gate.map(clip));
        self.made.gates.extend(gates.filter(|[from, to]| from < to));
    }

    fn writer<'c>(&self, comment: &'c str) -> SftWriter<'c> {
        SftWriter {
            detector: self.stream.detector,
            duration: self.recipe.duration as f64,
            first_bin: self.bins.start as u32,
            comment,
        }
    }

    fn close(&mut self, sink: &mut dyn Sink) -> Result<()> {
        if !self.starts.is_empty() {
            let (writer, label) = (self.writer(""), &self.recipe.label);
            let name = writer.band_file_name(&self.starts, label, self.bins.len());
            sink.close(&name)?;
            self.made.files.push(name);
            self.starts.clear();
        }
        Ok(())
    }

    fn finish(&mut self, sink: &mut dyn Sink) -> Result<()> {
        self.transform = None;
        self.made.gates = intervals::merged(std::mem::take(&mut self.made.gates));
        self.close(sink)
    }
}
