//! The data that a list of templates needs.

use std::ops::Range;

use super::band::{bins_between, orbital_wing};
use super::memory::check_host_memory;
use super::{Coherent, DataSpec, Segments};
use crate::Result;
use crate::astro::{GpsTime, Spin};
use crate::bank::check_position;
use crate::data::{
    BinRange, Catalogue, Conditioning, Data, Loader, LocalNoise, Timeline, check_silence,
};
use crate::formats::Files;
use crate::signal::Template;

/// SFTs in their segments, of which no bins have been read.
pub struct ListedSfts {
    pub catalogue: Catalogue,
    pub timeline: Timeline,
    /// For a band of no bins.
    pub conditioning: Conditioning,
    spec: DataSpec,
}

impl ListedSfts {
    pub fn read(spec: &DataSpec, segments: &Segments, files: &dyn Files) -> Result<Self> {
        spec.validate()?;
        segments.validate()?;
        let warnings = &mut Vec::new();
        let catalogue = Catalogue::read(&spec.sfts, spec.start_times.clone(), files, warnings)?;
        let timeline = Timeline::new(&catalogue, &segments.read(files, warnings)?, warnings)?;
        let detectors = Vec::from_iter(timeline.detectors.iter().map(|detector| detector.name()));
        let conditioning = Conditioning {
            kept: BinRange::from(0..0),
            median_window: spec.median_window,
            assumed_noise: spec.noise_of(&detectors)?,
            injections: spec.all_injections(files)?,
            precision: spec.timing,
        };
        Ok(Self {
            catalogue,
            timeline,
            conditioning,
            spec: spec.clone(),
        })
    }

    pub fn count(&self) -> usize {
        self.timeline.sft_count()
    }

    /// Checks a template, and gives the bins that LALSuite would read for it alone.
    pub fn bins_of(
        &self,
        template: &Template,
        reference_time: GpsTime,
        coherent: Coherent,
    ) -> Result<Range<i64>> {
        check_position(template.sky)?;
        let times = [self.timeline.start, self.timeline.end].map(|own| own.since(reference_time));
        let extremes @ (_, frequency) = extremes_of(template.spin, times);
        let duration = self.timeline.sft_duration;
        let wing = orbital_wing(template.orbit, frequency, duration)?;
        Ok(bins_between(extremes, wing, duration, coherent)?.indices())
    }

    /// Those of `bins` that can be loaded, if they are unbroken.
    pub fn held_of(&self, bins: Range<i64>) -> Range<i64> {
        let margin = self.conditioning.median_window as i64 / 2 + 1;
        let held = self
            .catalogue
            .common_band(&(bins.start - margin..bins.end + margin));
        held.map_or(bins, |held| held.start + margin..held.end - margin)
    }

    /// The SFTs without any bins.
    pub fn skeleton(&self, files: &dyn Files) -> Result<Data> {
        let ephemeris = self.spec.read_ephemeris(files)?;
        Data::skeleton(
            &self.catalogue,
            &self.timeline,
            self.conditioning.kept,
            &ephemeris,
        )
    }

    pub fn load(&self, kept: BinRange, files: &dyn Files) -> Result<(Data, LocalNoise)> {
        let (catalogue, timeline) = (&self.catalogue, &self.timeline);
        let conditioning = Conditioning {
            kept,
            ..self.conditioning.clone()
        };
        conditioning.check_band(catalogue, timeline)?;
        check_host_memory(self.count(), kept)?;
        let ephemeris = self.spec.read_ephemeris(files)?;
        let loaded = LocalNoise::load(Loader::new(
            catalogue,
            timeline,
            conditioning,
            None,
            &ephemeris,
            files,
        )?)?;
        check_silence(&loaded.0, catalogue, &mut Vec::new()).map(|()| loaded)
    }
}

/// The lowest and highest frequency between two times. They are NaN if the spin is.
fn extremes_of(spin @ Spin([_, f1, f2, f3]): Spin, [start, end]: [f64; 2]) -> (f64, f64) {
    let sum = -f2 - (f2 * f2 - 2.0 * f1 * f3).sqrt().copysign(f2);
    let turns = [sum / f3, 2.0 * f1 / sum]
        .into_iter()
        .filter(|time| (start..end).contains(time));
    let first = spin.frequency_after(start);
    let others = turns.chain([end]).map(|time| spin.frequency_after(time));
    others.fold((first, first), |(low, high), own| {
        (low.min(own), high.max(own))
    })
}
