//! Reading, injecting and whitening, in batches of SFTs that fit a processor's cache.

use std::ops::Range;

use rayon::prelude::*;
use rustfft::num_complex::Complex32;

use super::median::LANES;
use super::whiten::{Whitening, loaded_band};
use super::{
    BinRange, Catalogue, Conditioning, Data, Sampling, Segment, Sft, SftLayout, Signals, Stream,
    Timeline,
};
use crate::astro::{DetectorState, Ephemeris, GpsTime};
use crate::formats::Files;
use crate::{Error, Result};

/// About how many bins a batch holds.
const BATCH_BINS: usize = 1 << 17;

/// The most SFTs in a batch, so that narrow bands are also shared among threads.
const BATCH_SFTS: usize = 256;

impl Data {
    /// The SFTs in all segments.
    pub fn sft_count(&self) -> usize {
        let streams = self.segments.iter().flat_map(|segment| &segment.streams);
        streams.map(|stream| stream.sfts.len()).sum()
    }

    /// Reads the band that a search needs, and verifies the checksum of every catalogued SFT.
    pub fn load(
        catalogue: &Catalogue,
        timeline: &Timeline,
        conditioning: &Conditioning,
        ephemeris: &Ephemeris,
        files: &dyn Files,
    ) -> Result<Self> {
        Ok(Self::load_nested(catalogue, timeline, conditioning, None, ephemeris, files)?.0)
    }

    /// Also gives, from the same pass, what loading only the `inner` part of that band would.
    pub fn load_nested(
        catalogue: &Catalogue,
        timeline: &Timeline,
        conditioning: &Conditioning,
        inner: Option<BinRange>,
        ephemeris: &Ephemeris,
        files: &dyn Files,
    ) -> Result<(Self, Option<Self>)> {
        if conditioning.median_window < 3 || conditioning.kept.count == 0 {
            return Err(Error::input(
                "a search needs at least one bin, and --blocksRngMed of at least 3",
            ));
        }
        let loaded = loaded_band(conditioning.kept, conditioning.median_window);
        let mut unused = vec![true; catalogue.entries.len()];
        for entry in timeline.members.iter().cloned().flatten() {
            catalogue.check_band(entry, loaded)?;
            unused[entry] = false;
        }
        let loader = Loader {
            catalogue,
            timeline,
            conditioning,
            ephemeris,
            files,
            loaded,
            inner,
            assumed_powers: assumed_powers(conditioning, timeline)?,
        };
        let segments = timeline.members.par_iter().zip(&timeline.centres);
        let segments =
            in_order(segments.map(|(members, &centre)| loader.segment(members, centre)))?;
        let (segments, inner_segments): (Vec<_>, Vec<_>) = segments.into_iter().unzip();

        // A damaged start time could have moved an SFT out of its segment.
        let unused: Vec<usize> = (0..unused.len()).filter(|&entry| unused[entry]).collect();
        let nothing = BinRange { first: 0, count: 0 };
        in_order(
            unused
                .par_chunks(BATCH_SFTS)
                .map(|e| catalogue.read_band(e, nothing, files)),
        )?;
        let data = |kept, segments| Self {
            detectors: timeline.detectors.clone(),
            sft_duration: timeline.sft_duration,
            kept,
            segments,
        };
        let inner = inner.map(|inner| data(inner, inner_segments));
        Ok((data(conditioning.kept, segments), inner))
    }
}

/// All the values, or the first error in order, whichever thread met one first.
fn in_order<T: Send>(results: impl ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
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
            return Err(Error::input(format!(
                "--assumeSqrtSX has {} values, but the SFTs come from {detectors:?}; \
                 give one value, or one for each detector",
                amplitudes.len()
            )));
        }
    };
    let power = |amplitude: f64| match amplitude {
        0.0 => Ok(None),
        1e-50..1e50 => Ok(Some(0.5 * timeline.sft_duration * amplitude * amplitude)),
        _ => Err(Error::input(format!(
            "--assumeSqrtSX takes noise amplitudes between 1e-50 and 1e50, \
             or 0 for the running median, not {amplitude:e}"
        ))),
    };
    amplitudes.into_iter().map(power).collect()
}

struct Loader<'a> {
    catalogue: &'a Catalogue,
    timeline: &'a Timeline,
    conditioning: &'a Conditioning,
    ephemeris: &'a Ephemeris,
    files: &'a dyn Files,
    loaded: BinRange,
    inner: Option<BinRange>,
    assumed_powers: Vec<Option<f64>>,
}

impl Loader<'_> {
    /// In the whole band and in the inner one, which has no streams if there is none.
    fn segment(&self, members: &Range<usize>, centre: GpsTime) -> Result<(Segment, Segment)> {
        let earth = self.ephemeris.earth(centre)?;
        let (mut streams, mut inner_streams) = (Vec::new(), Vec::new());
        for (index, &detector) in self.timeline.detectors.iter().enumerate() {
            let own = |&entry: &usize| self.catalogue.entries[entry].detector == detector;
            let entries: Vec<usize> = members.clone().filter(own).collect();
            if !entries.is_empty() {
                let (stream, inner_noises) = self.stream(index, &entries)?;
                let inner = self
                    .inner
                    .map(|inner| self.narrowed(&stream, inner, &inner_noises));
                inner_streams.extend(inner);
                streams.push(stream);
            }
        }
        let segment = |mut streams: Vec<Stream>| {
            let sfts = streams.iter().flat_map(|stream| &stream.sfts);
            let total: f64 = sfts.map(|sft| sft.weight).sum();
            for sft in streams.iter_mut().flat_map(|stream| &mut stream.sfts) {
                sft.weight *= members.len() as f64 / total;
            }
            Segment {
                centre,
                earth_position: earth.position,
                earth_velocity: earth.velocity,
                streams,
            }
        };
        Ok((segment(streams), segment(inner_streams)))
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

    /// Also gives each SFT's noise in the inner band.
    fn stream(&self, detector: usize, entries: &[usize]) -> Result<(Stream, Vec<f64>)> {
        let kept = self.conditioning.kept.count;
        let length = entries.len().saturating_mul(kept);
        let mut bins = bytemuck::allocation::try_zeroed_vec(length).map_err(|()| {
            Error::input("the band of this search does not fit in memory; search it in parts")
        })?;
        let starts: Vec<GpsTime> = entries
            .iter()
            .map(|&e| self.catalogue.entries[e].start)
            .collect();
        let layout = SftLayout {
            detector: self.timeline.detectors[detector],
            starts: &starts,
            duration: self.timeline.sft_duration,
            band: self.loaded,
        };
        let signals = Signals::new(
            &self.conditioning.injections,
            layout,
            Sampling::AsLalSuite,
            self.ephemeris,
        );
        let batch = (BATCH_BINS / self.loaded.count)
            .clamp(1, BATCH_SFTS)
            .next_multiple_of(LANES);
        let batches = entries
            .par_chunks(batch)
            .zip(bins.par_chunks_mut(batch * kept));
        let sfts =
            in_order(batches.map(|(entries, bins)| self.batch(detector, entries, &signals, bins)))?;
        let (sfts, inner_noises) = sfts.into_iter().flatten().unzip();
        Ok((
            Stream {
                detector,
                sfts,
                bins,
            },
            inner_noises,
        ))
    }

    /// Fills `bins`, and returns the SFTs with weights that are not yet normalised, and their noise in the inner band.
    fn batch(
        &self,
        detector: usize,
        entries: &[usize],
        signals: &Signals,
        bins: &mut [Complex32],
    ) -> Result<Vec<(Sft, f64)>> {
        let Conditioning {
            kept,
            median_window: window,
            precision,
            ..
        } = *self.conditioning;
        let whitening = Whitening {
            kept,
            window,
            assumed_power: self.assumed_powers[detector],
        };
        let detector = self.timeline.detectors[detector];
        let start = |entry: usize| self.catalogue.entries[entry].start;

        let mut raw = self.catalogue.read_band(entries, self.loaded, self.files)?;
        for (&entry, row) in entries.iter().zip(raw.chunks_mut(self.loaded.count)) {
            signals.add(start(entry), row)?;
        }
        let powers = raw
            .chunks(LANES * self.loaded.count)
            .zip(bins.chunks_mut(LANES * kept.count))
            .flat_map(|(raw, white)| whitening.apply(raw, white, self.inner.unwrap_or(kept)));
        let mut sfts = Vec::with_capacity(entries.len());
        for (&entry, power) in entries.iter().zip(powers) {
            let refuse =
                |fault| Error::input(format!("{} {fault}", self.catalogue.describe(entry)));
            let centre = start(entry).after(0.5 * self.timeline.sft_duration);
            let [noise, inner_noise] = power.map_err(refuse)?;
            let sft = Sft {
                start: start(entry),
                weight: noise.recip(),
                noise,
                state: DetectorState::new(detector, centre, precision, self.ephemeris)?,
            };
            sfts.push((sft, inner_noise));
        }
        Ok(sfts)
    }
}
