//! From a [`Config`] and its files to a [`Plan`] and its data.

use super::band::kept_bins;
use super::config::SegmentRequest;
use super::limits::{MAX_SEGMENTS, at_most};
use super::ranking::{one_per_detector, settled_ranking};
use super::sky::sky_points;
use super::spins::Span;
use super::{Coherent, Config, Plan};
use crate::Result;
use crate::data::{BinRange, Catalogue, Conditioning, Data, Segmentation, Timeline};
use crate::formats::{Files, read_ephemeris, read_injections, read_segments};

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
}

/// Lays out the grids and loads the band that they need. The config's own warnings come first.
pub fn prepare(config: &Config, files: &dyn Files, warnings: &mut Vec<String>) -> Result<Prepared> {
    let options = &config.options;
    warnings.extend_from_slice(&config.warnings);
    let sky = sky_points(options, files, warnings)?;
    let segmentation = segmentation(config, files, warnings)?;
    let injections = read_injections(options.list("injectionSources").unwrap_or_default(), files)?;

    let start_times = options.real("minStartTime1").unwrap_or(0.0)
        ..options.real("maxStartTime1").unwrap_or(i32::MAX.into());
    let catalogue = Catalogue::read(&config.data_files, start_times, files, warnings)?;
    let timeline = Timeline::new(&catalogue, &segmentation, warnings)?;
    let detectors: Vec<&str> = timeline
        .detectors
        .iter()
        .map(|detector| detector.name())
        .collect();
    let span = Span::of(&timeline);

    let grid = config.spins.grid(sky, &span)?;
    let ranking = settled_ranking(&config.ranking, &detectors, &grid)?;
    let assumed_noise = assumed_noise(config, &detectors)?;
    let ephemeris = read_ephemeris(options.text("ephemEarth"), options.text("ephemSun"), files)?;
    let band = |coherent: Coherent| kept_bins(&grid, &span, timeline.sft_duration, coherent);
    let bands = (
        band(config.coherent)?,
        config.recalculation.map(band).transpose()?,
    );
    let (data, recalculation_data) = load_bands(bands, |kept| {
        let conditioning = Conditioning {
            kept,
            median_window: config.median_window,
            assumed_noise: assumed_noise.clone(),
            injections: injections.clone(),
            precision: config.precision,
        };
        Data::load(&catalogue, &timeline, &conditioning, &ephemeris, files)
    })?;
    let plan = Plan {
        grid,
        coherent: config.coherent,
        recalculation: config.recalculation,
        ranking,
        dump_rows: options.is_on("printFstat1"),
        segment_maxima: options.is_on("loudestTwoFPerSeg"),
    };
    Ok(Prepared {
        plan,
        data,
        recalculation_data,
    })
}

/// The wider band is loaded first, so that an error names all that the SFTs must cover.
fn load_bands(
    (search, recalculation): (BinRange, Option<BinRange>),
    load: impl Fn(BinRange) -> Result<Data>,
) -> Result<(Data, Option<Data>)> {
    match recalculation.filter(|other| *other != search) {
        Some(wider) if wider.count > search.count => {
            let wider = load(wider)?;
            Ok((load(search)?, Some(wider)))
        }
        other => Ok((load(search)?, other.map(load).transpose()?)),
    }
}

fn segmentation(
    config: &Config,
    files: &dyn Files,
    warnings: &mut Vec<String>,
) -> Result<Segmentation> {
    match config.segments {
        SegmentRequest::Stacks { length, most } => Ok(Segmentation::Stacks { length, most }),
        SegmentRequest::File(ref name) => {
            let lines = read_segments(name, files, warnings)?;
            at_most(
                lines.len() as f64,
                MAX_SEGMENTS as f64,
                "segments",
                "use fewer, longer ones",
            )?;
            Ok(Segmentation::List(lines))
        }
    }
}

fn assumed_noise(config: &Config, detectors: &[&str]) -> Result<Option<Vec<f64>>> {
    match config.assumed_noise.as_deref() {
        None => Ok(None),
        Some(&[for_all]) => Ok(Some(vec![for_all; detectors.len()])),
        Some(each) => {
            one_per_detector("assumeSqrtSX", each, detectors).map(|()| Some(each.to_vec()))
        }
    }
}
