//! A design as the settings of a search.

use std::ops::Range;

use super::design::{Ranges, Spacings};
use crate::astro::GpsTime;
use crate::bank::{Axis, GridSpec, Refinement, Sky, SkySpacing};
use crate::formats::rounded;
use crate::plan::{Coherent, SearchSpec, Segments};
use crate::stats::distributions::chi2_threshold;
use crate::stats::{LinePrior, Statistic};

/// The sub-bands share these, but each keeps at least the second number.
const CANDIDATES: usize = 1000;
const FEWEST_PER_SUB_BAND: usize = 10;
/// A line or a loud source fills the toplists of the sub-bands that it reaches, and no others.
/// In Hz. Each divides a campaign's bands.
const SUB_BANDS: [f64; 8] = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 1.0];
/// The narrowest is used for at most the first number of sub-bands, and the others for the second.
const MOST_SUB_BANDS: [f64; 2] = [100.0, 10_000.0];
/// The transition scale is what Gaussian noise reaches in the search's templates, or in this many.
/// It is the F* of Keitel et al. 2014, PRD 89, 064023, eq. 57.
const FEWEST_TEMPLATES: f64 = 1e6;
const LINE_ODDS: f64 = 0.001;

/// The search, with figures of few digits. `spacings` are adjusted to whole numbers of steps.
pub fn search(
    ranges: &Ranges,
    spacings: &mut Spacings,
    segments: Vec<Range<GpsTime>>,
    detectors: usize,
) -> SearchSpec {
    let degrees_of_freedom = 4.0 * segments.len() as f64;
    let mut spec = SearchSpec::new(Segments::List(segments), grid(ranges, spacings));
    (spec.coherent, spec.recalculation) = (Coherent::RESAMPLING, Some(Coherent::DEMODULATION));
    let band = spec.grid.frequency.width;
    let fits = |&width: &f64| band / width <= MOST_SUB_BANDS[usize::from(width > SUB_BANDS[0])];
    let width = SUB_BANDS.into_iter().find(fits).unwrap_or(1.0);
    let sub_bands = (rounded(band / width, 9).ceil() as usize).max(1);
    spec.ranking.length = (CANDIDATES / sub_bands).max(FEWEST_PER_SUB_BAND);
    spec.ranking.band_width = (sub_bands > 1).then_some(width);
    if detectors > 1 {
        // Any lower, and a faint signal would pass for a line where one detector has most of the data.
        let chance = spacings.templates(ranges).max(FEWEST_TEMPLATES).recip();
        spec.ranking.statistics = vec![Statistic::Bsgl];
        let scale = (0.5 * chi2_threshold(chance, degrees_of_freedom)).round();
        spec.ranking.lines = Some(LinePrior::new(scale, vec![LINE_ODDS; detectors]));
    }
    spec
}

fn grid(ranges: &Ranges, spacings: &mut Spacings) -> GridSpec {
    let sky = match ranges.sky {
        Some(target) => Sky::Points(vec![target]),
        None => Sky::all(SkySpacing::Isotropic([rounded(spacings.sky, 3); 2])),
    };
    let [[lowest, band], spin_downs @ ..] = ranges.spins;
    let step = rounded(spacings.coarse[0], 3);
    let frequency = Axis::new(rounded(lowest, 12), rounded(band, 9), step);
    let mut grid = GridSpec::new(sky, frequency);
    for (axis, [lowest, width]) in spin_downs.into_iter().enumerate() {
        grid.spin_downs[axis] = Axis::fixed(rounded(lowest, 4));
        if width > 0.0 {
            let fine = spacings.coarse[axis + 1] / spacings.refinement[axis];
            let whole = width / (width / spacings.coarse[axis + 1]).round();
            let odd = 2.0 * (0.5 * whole / fine).floor() + 1.0;
            (spacings.coarse[axis + 1], spacings.refinement[axis]) = (whole, odd);
            // The search rounds the count of steps up in the first spin-down, and down in the second.
            let slack = [1.001, 0.999][axis];
            grid.spin_downs[axis].width = rounded(width, 5);
            grid.spin_downs[axis].step = rounded(whole * slack, 5);
            grid.refinement[axis] = Refinement::Points(odd as u64);
        }
    }
    grid
}
