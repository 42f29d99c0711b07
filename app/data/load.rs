//! Reading, injecting and whitening, in batches of SFTs that fit a processor's cache.

use std::ops::Range;

use rustfft::num_complex::Complex32;

use super::median::LANES;
use super::whiten::Whitening;
use super::{
    BinRange, Catalogue, Conditioning, Data, Segment, Sft, SftLayout, Signals, Stream, StreamSfts,
    Timeline, is_silent,
};
use crate::astro::{DetectorState, Ephemeris, SsbPrecision};
use crate::formats::Files;
use crate::parallel::*;
use crate::{DataError, Result, SftProblem};

/// About how many bins a batch holds.
const BATCH_BINS: usize = 1 << 17;

/// The most SFTs in a batch, so that narrow bands are also shared among threads.
const BATCH_SFTS: usize = 256;

impl Data {
    /// Every detector's SFTs in every segment, by segment.
    pub fn streams(&self) -> impl Iterator<Item = &Stream> + Clone {
        self.segments.iter().flat_map(|segment| &segment.streams)
    }

    /// The SFTs in all segments.
    pub fn sft_count(&self) -> usize {
        self.streams().map(|stream| stream.sfts.len()).sum()
    }

    /// The segments and their SFTs, all equally noisy, with `kept` for a band and no bins at all.
    pub fn skeleton(
        catalogue: &Catalogue,
        timeline: &Timeline,
        kept: BinRange,
        ephemeris: &Ephemeris,
    ) -> Result<Self> {
        let (noise, precision) = (0.5 * timeline.sft_duration, SsbPrecision::default());
        let stream = |sfts: &StreamSfts| {
            let sft = |&entry: &usize| Sft::new(catalogue, entry, noise, precision, ephemeris);
            let unweighted = |sft| Sft { weight: 1.0, ..sft };
            Ok(Stream {
                detector: sfts.detector,
                sfts: (sfts.entries.iter().map(|entry| sft(entry).map(unweighted)))
                    .collect::<Result<_>>()?,
                bins: Vec::new(),
            })
        };
        let places = timeline.streams(catalogue);
        let streams = in_order(places.par_iter().map(stream))?;
        Self::of_streams(timeline, &places, streams, kept, ephemeris)
    }

    /// Puts the streams into their segments, and normalises the weights.
    fn of_streams(
        timeline: &Timeline,
        places: &[StreamSfts],
        streams: Vec<Stream>,
        kept: BinRange,
        ephemeris: &Ephemeris,
    ) -> Result<Self> {
        let mut segments = Vec::with_capacity(timeline.centres.len());
        for &centre in &timeline.centres {
            let earth = ephemeris.earth(centre)?;
            segments.push(Segment {
                centre,
                earth_position: earth.position,
                earth_velocity: earth.velocity,
                streams: Vec::new(),
            });
        }
        for (place, stream) in places.iter().zip(streams) {
            segments[place.segment].streams.push(stream);
        }
        for (Segment { streams, .. }, members) in segments.iter_mut().zip(&timeline.members) {
            let sfts = streams.iter().flat_map(|stream| &stream.sfts);
            let total: f64 = sfts.map(|sft| sft.weight).sum();
            for sft in streams.iter_mut().flat_map(|stream| &mut stream.sfts) {
                sft.weight *= members.len() as f64 / total;
            }
        }
        Ok(Self {
            detectors: timeline.detectors.clone(),
            sft_duration: timeline.sft_duration,
            kept,
            segments,
        })
    }
}

impl Sft {
    fn new(
        catalogue: &Catalogue,
        entry: usize,
        noise: f64,
        precision: SsbPrecision,
        ephemeris: &Ephemeris,
    ) -> Result<Self> {
        let (detector, start) = (
            catalogue.entries[entry].detector,
            catalogue.entries[entry].start,
        );
        let centre = start.after(0.5 * catalogue.sft_duration);
        Ok(Self {
            start,
            weight: noise.recip(),
            noise,
            state: DetectorState::new(detector, centre, precision, ephemeris)?,
        })
    }
}

/// All the values, or the first error in order, whichever thread met one first.
pub(super) fn in_order<T: Send>(
    results: impl ParallelIterator<Item = Result<T>>,
) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// For each detector, the mean power of a bin if the user has fixed it.
fn assumed_powers(conditioning: &Conditioning, timeline: &Timeline) -> Result<Vec<Option<f64>>> {
    let detectors = &timeline.detectors;
    let amplitudes = match conditioning.assumed_noise.as_deref() {
        None => vec![0.0; detectors.len()],
        Some(&[amplitude]) => vec![amplitude; detectors.len()],
        Some(amplitudes) if amplitudes.len() == detectors.len() => amplitudes.to_vec(),
        Some(amplitudes) => {
            let names = detectors.iter().map(|detector| detector.name()).collect();
            Err(DataError::NoiseCount(amplitudes.len(), names))?
        }
    };
    let power = |amplitude: f64| match amplitude {
        0.0 => Ok(None),
        1e-50..1e50 => Ok(Some(0.5 * timeline.sft_duration * amplitude * amplitude)),
        _ => Err(DataError::NoiseLevel(amplitude).into()),
    };
    amplitudes.into_iter().map(power).collect()
}

/// A stream whose weights are not yet normalised.
#[derive(Debug)]
pub struct Whitened {
    /// Each with its noise in the inner band.
    pub sfts: Vec<(Sft, f64)>,
    /// As a stream's.
    pub bins: Vec<Complex32>,
}

/// Loads a band, and in the same pass what loading only an inner part of it would give.
pub struct Loader<'a> {
    /// By segment, then detector.
    pub streams: Vec<StreamSfts>,
    /// Gets the entry of each SFT whose noise is estimated, and that noise as [`Whitening::apply`] gives it.
    pub(super) on_noise: &'a (dyn Fn(usize, f64, &[f32]) + Sync),
    catalogue: &'a Catalogue,
    timeline: &'a Timeline,
    conditioning: Conditioning,
    ephemeris: &'a Ephemeris,
    files: &'a dyn Files,
    loaded: BinRange,
    inner: Option<BinRange>,
    assumed_powers: Vec<Option<f64>>,
}

impl<'a> Loader<'a> {
    /// Checks that the SFTs hold the band, and reads nothing yet.
    pub fn new(
        catalogue: &'a Catalogue,
        timeline: &'a Timeline,
        conditioning: Conditioning,
        inner: Option<BinRange>,
        ephemeris: &'a Ephemeris,
        files: &'a dyn Files,
    ) -> Result<Self> {
        if conditioning.median_window < 3 || conditioning.kept.count == 0 {
            Err(DataError::TooFewBins)?;
        }
        conditioning.check_band(catalogue, timeline)?;
        Ok(Self {
            streams: timeline.streams(catalogue),
            on_noise: &|_, _, _| (),
            catalogue,
            timeline,
            ephemeris,
            files,
            loaded: conditioning.loaded(),
            inner,
            assumed_powers: assumed_powers(&conditioning, timeline)?,
            conditioning,
        })
    }

    /// The band, and the inner one if there is one.
    pub fn load(&self) -> Result<(Data, Option<Data>)> {
        let whitened = |(stream, members): (usize, &StreamSfts)| {
            let mut bins = self.room_for(members.entries.len())?;
            let sfts = self.whiten(stream, 0..members.entries.len(), &mut bins)?;
            Ok(Whitened { sfts, bins })
        };
        self.assemble(in_order(self.streams.par_iter().enumerate().map(whitened))?)
    }

    /// The same, from each stream's whitened SFTs. It verifies the SFTs that are in none.
    pub fn assemble(&self, whitened: Vec<Whitened>) -> Result<(Data, Option<Data>)> {
        let streams = |(members, whitened): (&StreamSfts, Whitened)| {
            let (sfts, inner_noises): (_, Vec<_>) = whitened.sfts.into_iter().unzip();
            let stream = Stream {
                detector: members.detector,
                sfts,
                bins: whitened.bins,
            };
            let inner = (self.inner).map(|inner| self.narrowed(&stream, inner, &inner_noises));
            (stream, inner)
        };
        let both: Vec<_> = self.streams.par_iter().zip(whitened).map(streams).collect();
        let (streams, inner_streams): (Vec<_>, Vec<_>) = both.into_iter().unzip();
        let of_streams = |kept, streams| {
            Data::of_streams(self.timeline, &self.streams, streams, kept, self.ephemeris)
        };
        let data = of_streams(self.conditioning.kept, streams)?;
        let inner_streams = inner_streams.into_iter().flatten().collect();
        let inner = self.inner.map(|inner| of_streams(inner, inner_streams));

        // A damaged start time could have moved an SFT out of its segment.
        let mut is_unused = vec![true; self.catalogue.entries.len()];
        for members in &self.timeline.members {
            is_unused[members.clone()].fill(false);
        }
        let unused = Vec::from_iter((0..is_unused.len()).filter(|&entry| is_unused[entry]));
        let nothing = BinRange::from(0..0);
        let verify = |entries| self.catalogue.read_band(entries, nothing, self.files);
        in_order(unused.par_chunks(BATCH_SFTS).map(verify))?;
        Ok((data, inner.transpose()?))
    }

    fn narrowed(&self, stream: &Stream, inner: BinRange, noises: &[f64]) -> Stream {
        let kept = self.conditioning.kept;
        let skipped = (inner.first - kept.first) as usize;
        let rows = stream.bins.chunks(kept.count);
        let rows: Vec<_> = rows.map(|row| &row[skipped..][..inner.count]).collect();
        let sfts = stream.sfts.iter().zip(noises);
        Stream {
            detector: stream.detector,
            sfts: sfts
                .map(|(sft, &noise)| Sft {
                    weight: noise.recip(),
                    noise,
                    ..*sft
                })
                .collect(),
            bins: rows.concat(),
        }
    }

    pub(super) fn kept(&self) -> BinRange {
        self.conditioning.kept
    }

    /// The width of the band.
    pub fn bins_per_sft(&self) -> usize {
        self.conditioning.kept.count
    }

    /// Bins for so many SFTs.
    pub fn room_for(&self, sfts: usize) -> Result<Vec<Complex32>> {
        bytemuck::allocation::try_zeroed_vec(sfts.saturating_mul(self.bins_per_sft()))
            .map_err(|()| DataError::OutOfMemory.into())
    }

    /// Fills `bins` with `part` of a stream's SFTs, and gives those as [`Whitened`] holds them.
    pub fn whiten(
        &self,
        stream: usize,
        part: Range<usize>,
        bins: &mut [Complex32],
    ) -> Result<Vec<(Sft, f64)>> {
        let (detector, entries) = (self.streams[stream].detector, &self.streams[stream].entries);
        let starts = Vec::from_iter(entries.iter().map(|&e| self.catalogue.entries[e].start));
        let layout = SftLayout {
            detector: self.timeline.detectors[detector],
            starts: &starts,
            duration: self.timeline.sft_duration,
            band: self.loaded,
        };
        let signals = Signals::new(&self.conditioning.injections, layout, self.ephemeris);
        let batch = (BATCH_BINS / self.loaded.count)
            .clamp(1, BATCH_SFTS)
            .next_multiple_of(LANES);
        let batches = entries[part]
            .par_chunks(batch)
            .zip(bins.par_chunks_mut(batch * self.bins_per_sft()));
        let sfts =
            in_order(batches.map(|(entries, bins)| self.batch(detector, entries, &signals, bins)))?;
        Ok(sfts.concat())
    }

    /// Fills `bins`, and returns the SFTs with weights that are not yet normalised, and their noise in the inner band.
    fn batch(
        &self,
        detector: usize,
        entries: &[usize],
        signals: &Signals,
        bins: &mut [Complex32],
    ) -> Result<Vec<(Sft, f64)>> {
        let (catalogue, kept) = (self.catalogue, self.conditioning.kept);
        let whitening = Whitening {
            kept,
            window: self.conditioning.median_window,
            assumed_power: self.assumed_powers[detector],
        };
        let mut raw = catalogue.read_band(entries, self.loaded, self.files)?;
        for (&entry, row) in entries.iter().zip(raw.chunks_mut(self.loaded.count)) {
            // A signal would give an SFT of zeros a tiny noise, and so nearly all the weight.
            if whitening.assumed_power.is_some() || !is_silent(row) {
                signals.add(catalogue.entries[entry].start, row)?;
            }
        }
        let powers = raw
            .chunks(LANES * self.loaded.count)
            .zip(bins.chunks_mut(LANES * kept.count))
            .zip(entries.chunks(LANES))
            .flat_map(|((raw, white), entries)| {
                let on_noise =
                    |at: usize, unit, factors: &[f32]| (self.on_noise)(entries[at], unit, factors);
                whitening.apply(raw, white, self.inner.unwrap_or(kept), &on_noise)
            });
        let sft = |(&entry, power): (&usize, Result<_, SftProblem>)| {
            let [noise, inner_noise] = power.map_err(|problem| catalogue.error(entry, problem))?;
            let precision = self.conditioning.precision;
            let sft = Sft::new(catalogue, entry, noise, precision, self.ephemeris)?;
            Ok((sft, inner_noise))
        };
        entries.iter().zip(powers).map(sft).collect()
    }
}

/// Rejects a detector whose data are all zero, and warns of one with some SFTs of zeros: a
/// transient signal without noise has those.
pub fn check_silence(data: &Data, catalogue: &Catalogue, warnings: &mut Vec<String>) -> Result<()> {
    for (index, &detector) in data.detectors.iter().enumerate() {
        let sfts = data
            .streams()
            .filter(|stream| stream.detector == index)
            .flat_map(|stream| stream.sfts.iter().zip(stream.bins.chunks(data.kept.count)));
        let mut silent = (sfts.clone()).filter(|(_, bins)| is_silent(bins));
        let first = silent.next();
        let Some(entry) = first.and_then(|(sft, _)| catalogue.entry(detector, sft.start)) else {
            continue;
        };
        let (first, others) = (catalogue.id(entry), silent.count());
        if others + 1 == sfts.count() {
            return Err(catalogue.error(entry, SftProblem::DetectorAllZero));
        }
        warnings.push(format!(
            "{first} is all zero in the band, as are {others} more of that detector; they lower 2F"
        ));
    }
    Ok(())
}
