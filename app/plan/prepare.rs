//! From a [`Config`] and its files to a [`Plan`] and its data.

use super::band::kept_bins;
use super::config::SegmentRequest;
use super::limits::{MAX_SEGMENTS, at_most};
use super::ranking::{one_per_detector, settled_ranking};
use super::sky::sky_points;
use super::spins::Span;
use super::{Config, Plan};
use crate::Result;
use crate::data::{Catalogue, Conditioning, Data, Segmentation, Timeline};
use crate::formats::{Files, read_ephemeris, read_injections, read_segments};

/// Lays out the grids and loads the band that they need. The config's own warnings come first.
pub fn prepare(
    config: &Config,
    files: &dyn Files,
    warnings: &mut Vec<String>,
) -> Result<(Plan, Data)> {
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
    let span = Span {
        start: timeline.start,
        end: timeline.end,
        centres: &timeline.centres,
        segment_length: timeline.segment_length,
    };

    let grid = config.spins.grid(sky, &span)?;
    let ranking = settled_ranking(&config.ranking, &detectors, &grid)?;
    let conditioning = Conditioning {
        kept: kept_bins(&grid, &span, timeline.sft_duration, config.coherent)?,
        median_window: config.median_window,
        assumed_noise: assumed_noise(config, &detectors)?,
        injections,
        precision: config.precision,
    };
    let ephemeris = read_ephemeris(options.text("ephemEarth"), options.text("ephemSun"), files)?;
    let data = Data::load(&catalogue, &timeline, &conditioning, &ephemeris, files)?;
    let plan = Plan {
        grid,
        coherent: config.coherent,
        recalculation: config.recalculation,
        ranking,
        dump_rows: options.is_on("printFstat1"),
        segment_maxima: options.is_on("loudestTwoFPerSeg"),
    };
    Ok((plan, data))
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
