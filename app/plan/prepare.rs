//! From a [`SearchSpec`] and its files to a [`Plan`] and its data.

use std::ops::Range;

use sha2::{Digest, Sha256};

use super::band::kept_bins;
use super::ranking::{self, one_per_detector};
use super::{Coherent, DataSpec, DeviceChoice, Plan, Resources, SearchSpec, Segments};
use crate::Result;
use crate::astro::{Ephemeris, SkyPosition};
use crate::bank::{Grid, GridSpec, OrbitGrid, SftTimes, SkyMetric, Span, Targets, sky_points};
use crate::data::{
    BinRange, Catalogue, Conditioning, Data, Loader, Segmentation, Timeline, check_silence,
};
use crate::error::{CampaignError, Quantity};
use crate::formats::{
    Files, Injection, Input, Recorder, SegmentLine, check_not_unix, is_literal, read_ephemeris,
    read_injections, read_segments,
};
use crate::limits::MAX_SEGMENTS;

/// A search that is ready to run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Prepared {
    /// What to compute.
    pub plan: Plan,
    /// The band that the search reads.
    pub data: Data,
    /// The band that the recalculation reads, if its kernel gives it another. The band decides the
    /// noise weights, so the wider of the two cannot serve for both.
    pub recalculation_data: Option<Data>,
    /// Identifies the data by their sources, not by values that another release may round differently.
    pub data_digest: [u8; 32],
}

/// A search as far as it can be known from the SFTs' headers.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outline {
    /// What to compute.
    pub plan: Plan,
    /// The SFTs.
    pub catalogue: Catalogue,
    /// The segments.
    pub timeline: Timeline,
    /// The orbits of the Earth and the Sun.
    pub ephemeris: Ephemeris,
    /// The band that the search keeps, and how it is whitened.
    pub conditioning: Conditioning,
    /// The band that the recalculation keeps, if there is one.
    pub recalculation_band: Option<BinRange>,
    /// The encoded settings and checksums that decide the data, besides the SFTs.
    data_settings: Vec<u8>,
}

impl Outline {
    /// Refuses bands that do not fit in memory.
    pub fn check_room(&self, resources: &Resources) -> Result<()> {
        let on_cpu = resources.device == DeviceChoice::Cpu;
        match super::host_memory() {
            Some(available) if cfg!(target_arch = "wasm32") => self.check_peak(on_cpu, available),
            Some(available) => self.check_memory(on_cpu, available),
            None => Ok(()),
        }
    }

    /// The segments and the detectors' motion, without any bins: enough to predict a search.
    pub fn skeleton(&self) -> Result<Data> {
        let kept = self.conditioning.kept;
        Data::skeleton(&self.catalogue, &self.timeline, kept, &self.ephemeris)
    }

    /// The sky points of the search `spec` in a band that ends at `frequency`.
    pub(crate) fn sky_at(
        &self,
        spec: &SearchSpec,
        frequency: f64,
        files: &dyn Files,
    ) -> Result<Vec<SkyPosition>> {
        let (sfts, duration) = (
            self.timeline.sfts(&self.catalogue),
            self.timeline.sft_duration,
        );
        let metric = || SkyMetric::new(&sfts, duration, frequency, &self.ephemeris);
        sky_points(&spec.grid, metric, files, &mut Vec::new())
    }

    /// Its orbits in such a band.
    pub(crate) fn orbits_at(&self, spec: &SearchSpec, frequency: f64) -> Result<Option<OrbitGrid>> {
        orbits_at(
            spec,
            frequency,
            (&self.catalogue, &self.timeline),
            &mut Vec::new(),
        )
    }

    /// Reads and whitens the bands.
    pub fn load(&self, files: &dyn Files) -> Result<Prepared> {
        Ok(self.prepared(self.loader(files)?.load()?))
    }

    /// One for both bands.
    pub fn loader<'a>(&'a self, files: &'a dyn Files) -> Result<Loader<'a>> {
        let search = self.conditioning.kept;
        // The two differ only in their margins, so one holds the other.
        let (kept, inner) = match self.recalculation_band.filter(|other| *other != search) {
            Some(wider) if wider.count > search.count => (wider, Some(search)),
            narrower => (search, narrower),
        };
        let conditioning = Conditioning {
            kept,
            ..self.conditioning.clone()
        };
        let (sfts, timeline, ephemeris) = (&self.catalogue, &self.timeline, &self.ephemeris);
        Loader::new(sfts, timeline, conditioning, inner, ephemeris, files)
    }

    /// The search, with what its [`loader`](Self::loader) has `loaded`.
    pub fn prepared(&self, loaded: (Data, Option<Data>)) -> Prepared {
        let (data, recalculation_data) = match loaded {
            (wider, Some(data)) if data.kept == self.conditioning.kept => (data, Some(wider)),
            loaded => loaded,
        };
        let sfts = postcard::to_allocvec(&self.timeline.headers(&self.catalogue));
        let digest = Sha256::new_with_prefix(&self.data_settings)
            .chain_update(sfts.expect("every length is known"));
        Prepared {
            data_digest: digest.finalize().into(),
            plan: self.plan.clone(),
            data,
            recalculation_data,
        }
    }

    /// Refuses a search in which a detector has only zeros.
    pub fn checked(&self, prepared: Prepared, warnings: &mut Vec<String>) -> Result<Prepared> {
        check_silence(&prepared.data, &self.catalogue, warnings).map(|()| prepared)
    }
}

/// Lays out the grid and loads the band that it needs.
pub fn prepare(
    spec: &SearchSpec,
    resources: &Resources,
    files: &dyn Files,
    warnings: &mut Vec<String>,
) -> Result<Prepared> {
    let outline = outline(spec, files, warnings)?;
    outline.check_room(resources)?;
    outline.checked(outline.load(files)?, warnings)
}

/// Lays out the grid, reading no bins.
pub fn outline(
    spec: &SearchSpec,
    files: &dyn Files,
    warnings: &mut Vec<String>,
) -> Result<Outline> {
    outline_on(None, spec, files, warnings)
}

/// The same, with the catalogue of an earlier outline of the same SFTs if there is one.
pub fn outline_on(
    catalogue: Option<Catalogue>,
    spec: &SearchSpec,
    files: &dyn Files,
    warnings: &mut Vec<String>,
) -> Result<Outline> {
    outline_with(spec, files, warnings, |start_times, warnings| {
        let read = || Catalogue::read(&spec.data.sfts, start_times, files, warnings);
        catalogue.map_or_else(read, Ok)
    })
}

/// The same, with the catalogue that `read` gives of the SFTs that start within some times.
pub fn outline_with(
    spec: &SearchSpec,
    files: &dyn Files,
    warnings: &mut Vec<String>,
    read: impl FnOnce(Range<f64>, &mut Vec<String>) -> Result<Catalogue>,
) -> Result<Outline> {
    if spec.share.work.is_some() {
        return Err(CampaignError::NotSearch.into());
    }
    lay_out(spec, files, warnings, read, &[], GridSpec::grid)
}

/// The outline of a search that has been run, perhaps as a campaign. It has no recalculation band.
pub fn outline_of_any_width(
    spec: &SearchSpec,
    files: &dyn Files,
    warnings: &mut Vec<String>,
) -> Result<Outline> {
    let mut whole = spec.clone();
    whole.ranking.band_width = None;
    let read = |times, warnings: &mut _| Catalogue::read(&spec.data.sfts, times, files, warnings);
    let mut work = Vec::new();
    if let Some(name) = &spec.share.work {
        work.push(Input::of_file(name, files)?);
    }
    let mut outline = lay_out(
        &whole,
        files,
        warnings,
        read,
        &work,
        GridSpec::grid_of_any_width,
    )?;
    outline.plan.ranking.band_width = spec.ranking.band_width;
    outline.recalculation_band = None;
    Ok(outline)
}

fn lay_out(
    spec: &SearchSpec,
    files: &dyn Files,
    warnings: &mut Vec<String>,
    read: impl FnOnce(Range<f64>, &mut Vec<String>) -> Result<Catalogue>,
    work: &[Input],
    grid: fn(&GridSpec, Targets, &Span) -> Result<Grid>,
) -> Result<Outline> {
    spec.validate()?;
    warnings.extend_from_slice(&spec.text_input.warnings);
    let texts = Recorder::new(files);
    let segmentation = spec.segments.read(&texts, warnings)?;
    let models = Recorder::new(&texts);
    let injections = spec.data.all_injections(&models)?;
    let catalogue = read(spec.data.start_times.clone(), warnings)?;
    let timeline = Timeline::new(&catalogue, &segmentation, warnings)?;
    let detectors = Vec::from_iter(timeline.detectors.iter().map(|detector| detector.name()));
    let span = Span::of(&timeline);

    let ephemeris = spec.data.read_ephemeris(&models)?;
    let models = models.inputs();
    let metric = || {
        let (sfts, frequency) = (timeline.sfts(&catalogue), spec.grid.highest_frequency());
        SkyMetric::new(&sfts, timeline.sft_duration, frequency, &ephemeris)
    };
    let sky = sky_points(&spec.grid, metric, &texts, warnings)?;
    let top = spec.grid.highest_frequency();
    let orbits = orbits_at(spec, top, (&catalogue, &timeline), warnings)?;
    let grid = grid(&spec.grid, (sky, orbits), &span)?;
    warnings.extend(super::step::coarse_step(
        &grid,
        span.segment_length.min(span.duration()),
    ));
    // A campaign's times were accepted when it was split.
    if spec.share.signature.expected.is_none() {
        let data = [timeline.start, timeline.end];
        for &(flag, time) in &spec.text_input.bare_times {
            check_not_unix(&format!("--{flag}"), time, data)?;
        }
        (injections.iter()).try_for_each(|source| source.check_times(data))?;
    }
    let ranking = ranking::completed(&spec.ranking, &detectors, &grid)?;
    let assumed_noise = spec.data.noise_of(&detectors)?;
    let band = |coherent: Coherent| kept_bins(&grid, &span, timeline.sft_duration, coherent);
    let conditioning = Conditioning {
        kept: band(spec.coherent)?,
        median_window: spec.data.median_window,
        assumed_noise,
        injections,
        precision: spec.data.timing,
    };
    let recalculation_band = spec.recalculation.map(band).transpose()?;
    let plan = Plan {
        grid,
        share: spec.share.clone(),
        coherent: spec.coherent,
        recalculation: spec.recalculation,
        ranking,
        dump_rows: spec.dump_rows,
        segment_maxima: spec.segment_maxima,
        inputs: [catalogue.inputs(), &texts.inputs(), work].concat(),
    };
    plan.share.check(&plan)?;
    Ok(Outline {
        data_settings: data_settings(&spec.data, &conditioning, &models),
        plan,
        catalogue,
        timeline,
        ephemeris,
        conditioning,
        recalculation_band,
    })
}

fn orbits_at(
    spec: &SearchSpec,
    frequency: f64,
    (catalogue, timeline): (&Catalogue, &Timeline),
    warnings: &mut Vec<String>,
) -> Result<Option<OrbitGrid>> {
    let Some(orbit) = &spec.grid.orbit else {
        return Ok(None);
    };
    let times = SftTimes {
        segments: &timeline.sfts(catalogue),
        duration: timeline.sft_duration,
        middle: Span::of(timeline).middle(),
    };
    Ok(Some(orbit.grid(times, frequency, warnings)?))
}

/// Checkpoints hold a digest of these bytes, so their layout is part of that format.
fn data_settings(spec: &DataSpec, conditioning: &Conditioning, models: &[Input]) -> Vec<u8> {
    let inline = (spec.injection_files.iter()).filter(|source| is_literal(source));
    let models = Vec::from_iter(inline.chain(models.iter().map(|input| &input.checksum)));
    let noise = (conditioning.median_window, &conditioning.assumed_noise);
    postcard::to_allocvec(&(noise, conditioning.precision, models, &spec.injections))
        .expect("every length is known")
}

impl Segments {
    pub(crate) fn read(
        &self,
        files: &dyn Files,
        warnings: &mut Vec<String>,
    ) -> Result<Segmentation> {
        let line = |&Range { start, end }: &Range<_>| SegmentLine {
            start,
            end,
            sft_count: None,
        };
        let lines = match *self {
            Self::Fixed { length, most } => return Ok(Segmentation::Stacks { length, most }),
            Self::List(ref list) => list.iter().map(line).collect(),
            Self::File(ref name) => read_segments(name, files, warnings)?,
        };
        Quantity::Segments.at_most(lines.len() as f64, MAX_SEGMENTS as f64)?;
        Ok(Segmentation::List(lines))
    }
}

impl DataSpec {
    pub(super) fn all_injections(&self, files: &dyn Files) -> Result<Vec<Injection>> {
        Ok([
            self.injections.clone(),
            read_injections(&self.injection_files, files)?,
        ]
        .concat())
    }

    pub(crate) fn read_ephemeris(&self, files: &dyn Files) -> Result<Ephemeris> {
        let [earth, sun] = self.ephemeris.each_ref().map(Option::as_deref);
        read_ephemeris(earth, sun, files)
    }

    /// The assumed noise of each detector, if there is one.
    pub(crate) fn noise_of(&self, detectors: &[&'static str]) -> Result<Option<Vec<f64>>> {
        Ok(match self.assumed_noise.as_deref() {
            None => None,
            Some(&[for_all]) => Some(vec![for_all; detectors.len()]),
            Some(each) => {
                one_per_detector("assumeSqrtSX", each, detectors)?;
                Some(each.to_vec())
            }
        })
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;
    use crate::demo::{Scene, SceneSpec};

    #[test]
    fn two_bands_from_one_pass_equal_each_alone() {
        let scene = Scene::new(&SceneSpec::default()).unwrap();
        let mut outline = outline(&scene.spec, &scene.files, &mut Vec::new()).unwrap();
        let wide = outline.conditioning.kept;
        let narrow = BinRange {
            first: wide.first + 5,
            count: wide.count - 10,
        };
        let mut load = |kept, other| {
            (outline.conditioning.kept, outline.recalculation_band) = (kept, other);
            let prepared = outline.load(&scene.files).unwrap();
            [Some(prepared.data), prepared.recalculation_data].map(|data| format!("{data:?}"))
        };
        let ([wide_alone, _], [narrow_alone, _]) = (load(wide, None), load(narrow, None));
        assert!(load(wide, Some(narrow)) == [&*wide_alone, &narrow_alone]);
        assert!(load(narrow, Some(wide)) == [narrow_alone, wide_alone]);
    }
}
