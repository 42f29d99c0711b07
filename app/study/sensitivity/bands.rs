//! The bands that get a limit each, and the parts in which they are measured.

use serde::{Deserialize, Serialize};

use super::local::recoveries;
use super::population::{Population, WHOLE_GRID};
use super::toplist::{self, Listed};
use super::types::{SensitivityRequest, SkyChoice};
use crate::Result;
use crate::bank::Sky;
use crate::engine::list::SftSequence;
use crate::error::StudyError;
use crate::formats::rounded;
use crate::study::WholeSearch;
use crate::study::sky_grid::SkyGrid;

/// The default width in Hz without sub-bands in the toplist, and the most that it grows to.
const WIDTH: [f64; 2] = [0.05, 1.0];
/// Bands: the most by default, and the most.
const BANDS: [f64; 2] = [1000.0, 10_000.0];
/// More bands than this are widened by default, until each has half the usual injections.
const FEW_BANDS: usize = 20;
/// Injections in a band: the fewest that give a limit, and the default.
pub const PER_BAND: [usize; 2] = [20, 200];
/// In all, by default: the fewest and the most.
const USUAL_INJECTIONS: [usize; 2] = [1000, 100_000];
const PER_PART: usize = 2000;
pub const MOST_INJECTIONS: usize = 1_000_000;
/// A band needs so many independent frequencies for its injections to meet different noise.
const FEWEST_FREQUENCIES: f64 = 30.0;

/// Neighbouring bands that are loaded together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// Each band lies between two of them.
    pub(super) edges: Vec<f64>,
    /// Each band's share of the toplist, if that sets the thresholds.
    pub(super) listed: Vec<Listed>,
    /// The numbers of its signals in the population. The bands that can have a limit share them.
    pub(super) numbers: std::ops::Range<usize>,
    pub(super) sky: SkyChoice,
}

/// The narrowest band with enough independent frequencies, in Hz.
pub fn narrowest(whole: &WholeSearch) -> f64 {
    let timeline = &whole.outline.timeline;
    FEWEST_FREQUENCIES / (timeline.segment_length).min(timeline.end.since(timeline.start))
}

/// Divides the work, by rising frequency. It reads no data.
pub fn parts(whole: &WholeSearch, request: &SensitivityRequest) -> Result<Vec<Part>> {
    let grid = &whole.outline.plan.grid;
    if grid.sky.is_empty() {
        return Err(StudyError::NoSkyPoint.into());
    }
    if let Some(result) = request.result {
        grid.check_kind(result.table.orbit_columns().is_some())?;
    }
    let edges = edges(whole, request)?;
    let count = edges.len() - 1;
    let sky = match request.sky {
        SkyChoice::Region if is_list_of_targets(whole)? => SkyChoice::Points,
        given => given,
    };
    let mut listed = Vec::new();
    if let Some(result) = request.toplist() {
        let [low, high] = result.band.map(|edge| rounded(edge, 15));
        if edges[0] < low - grid.steps[0] || edges[count] > high + grid.steps[0] {
            return Err(StudyError::NotSearched { low, high }.into());
        }
        listed = toplist::divide(result, whole, &edges);
    }
    let usual = (PER_BAND[1] * count).clamp(USUAL_INJECTIONS[0], USUAL_INJECTIONS[1]);
    let all = (request.injections).unwrap_or(usual.max(PER_BAND[0] * count)) as u64;
    // Too few injections for every band go to some, evenly spaced.
    let measured = (all / PER_BAND[0] as u64).clamp(1, count as u64);
    let before =
        |band: usize| (all * (measured * band as u64).div_ceil(count as u64) / measured) as usize;
    let stretch = |band: &usize| whole.stretch_of(edges[*band].midpoint(edges[band + 1]));
    // A part is what a checkpoint saves and the least that a unit does.
    let is_long = all as usize > PER_PART * whole.stretches.len();
    let group = |band: &usize| (stretch(band), is_long.then(|| before(*band) / PER_PART));
    let (bands, mut listed) = (Vec::from_iter(0..count), listed.into_iter());
    let part = |own: &[usize]| Part {
        edges: edges[own[0]..=own[0] + own.len()].to_vec(),
        listed: listed.by_ref().take(own.len()).collect(),
        sky,
        numbers: before(own[0])..before(own[0] + own.len()),
    };
    Ok(bands
        .chunk_by(|a, b| group(a) == group(b))
        .map(part)
        .collect())
}

/// Whether the sky is a short list of points between which many signals would be lost altogether.
fn is_list_of_targets(whole: &WholeSearch) -> Result<bool> {
    const MOST_TARGETS: usize = 100;
    const SOURCES: usize = 32;
    /// In radians. The follow-up reaches only a small part of wider cells.
    const WIDEST_SPACING: f64 = 1.0;
    let grid = &whole.outline.plan.grid;
    if matches!(whole.job.spec.grid.sky, Sky::Region(..))
        || !(2..=MOST_TARGETS).contains(&grid.sky.len())
    {
        return Ok(false);
    } else if SkyGrid::new(&grid.sky).spacing() > WIDEST_SPACING {
        return Ok(true);
    }
    let (data, population) = (
        whole.outline.skeleton()?,
        Population::new(grid, SkyChoice::Region, 0),
    );
    let sample = recoveries(
        &SftSequence::new(&data, grid.mid_time),
        grid,
        &population,
        WHOLE_GRID,
        SOURCES,
        0.0,
    );
    Ok(5 * sample.iter().filter(|own| own.mismatch > 0.9).count() > SOURCES)
}

/// A remainder of less than half a band joins the last one.
fn edges(whole: &WholeSearch, request: &SensitivityRequest) -> Result<Vec<f64>> {
    let axis = whole.job.spec.grid.frequency;
    let (lowest, span) = (axis.start + axis.width.min(0.0), axis.width.abs());
    let least = narrowest(whole).max(span / BANDS[1]).min(span);
    let width = match request.band_width {
        Some(width) if width >= least * (1.0 - 1e-9) && width > 0.0 => width,
        Some(_) => return Err(StudyError::BandWidth { least }.into()),
        None => {
            let sub_band = whole.outline.plan.ranking.band_width;
            let unit = sub_band.filter(|own| *own <= WIDTH[1]).unwrap_or(WIDTH[0]);
            let count =
                |all: usize| (2 * all / PER_BAND[1]).max((all / PER_BAND[0]).min(FEW_BANDS));
            let affordable = (request.injections).map_or(BANDS[0], |all| count(all) as f64);
            let wanted = (span / affordable.clamp(1.0, BANDS[0]))
                .min(WIDTH[1])
                .max(least);
            unit * (wanted / unit - 1e-6).ceil().max(1.0)
        }
    };
    let count = (span / width + 1e-6).round().max(1.0) as usize;
    let offsets = (0..count).map(|band| band as f64 * width).chain([span]);
    Ok(offsets.map(|offset| rounded(lowest + offset, 15)).collect())
}
