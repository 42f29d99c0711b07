//! The shape of a search's data, for questions that need no bins.

use rayon::prelude::*;

use super::whiten::loaded_band;
use super::{BinRange, Catalogue, Conditioning, Data, Segment, Sft, Stream, Timeline};
use crate::Result;
use crate::astro::{DetectorState, Ephemeris, GpsTime, SsbPrecision};

impl Data {
    /// The segments and their SFTs, all equally noisy, with `kept` for a band and no bins at all.
    pub fn sketch(
        catalogue: &Catalogue,
        timeline: &Timeline,
        kept: BinRange,
        ephemeris: &Ephemeris,
    ) -> Result<Self> {
        let sft = |detector, start: GpsTime| {
            let centre = start.after(0.5 * timeline.sft_duration);
            Ok(Sft {
                start,
                weight: 1.0,
                noise: 0.5 * timeline.sft_duration,
                state: DetectorState::new(detector, centre, SsbPrecision::default(), ephemeris)?,
            })
        };
        let segments = timeline.members.par_iter().zip(&timeline.centres);
        let segments = segments.map(|(members, &centre)| {
            let (earth, mut streams) = (ephemeris.earth(centre)?, Vec::new());
            for (index, &detector) in timeline.detectors.iter().enumerate() {
                let entries = catalogue.entries[members.clone()].iter();
                let own = entries.filter(|entry| entry.detector == detector);
                let sfts: Result<Vec<Sft>> = own.map(|entry| sft(detector, entry.start)).collect();
                streams.push(Stream {
                    detector: index,
                    sfts: sfts?,
                    bins: Vec::new(),
                });
            }
            streams.retain(|stream| !stream.sfts.is_empty());
            Ok(Segment {
                centre,
                earth_position: earth.position,
                earth_velocity: earth.velocity,
                streams,
            })
        });
        Ok(Self {
            detectors: timeline.detectors.clone(),
            sft_duration: timeline.sft_duration,
            kept,
            segments: (segments.collect::<Vec<_>>().into_iter()).collect::<Result<_>>()?,
        })
    }
}

impl Conditioning {
    /// The mean of 2F in noise, over 4. Dividing by a running median, which is itself noisy, raises it.
    pub fn noise_scale(&self) -> f64 {
        match self.assumed_noise {
            Some(_) => 1.0,
            None => 1.0 + std::f64::consts::LN_2.powi(-2) / self.median_window as f64,
        }
    }

    /// The bins that are read: the kept ones, and margins for the running median.
    pub fn loaded(&self) -> BinRange {
        loaded_band(self.kept, self.median_window)
    }

    /// Fails as loading would if an SFT of the timeline lacks some of those.
    pub fn check_band(&self, catalogue: &Catalogue, timeline: &Timeline) -> Result<()> {
        let mut entries = timeline.members.iter().cloned().flatten();
        entries.try_for_each(|entry| catalogue.check_band(entry, self.loaded()))
    }
}
