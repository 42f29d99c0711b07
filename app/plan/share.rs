//! The share of a search that falls to one band or one unit of a campaign.

use std::ops::Range;

use sha2::{Digest, Sha256};

use super::Plan;
use crate::Result;
use crate::bank::{BORDER_SLACK, Grid};
use crate::error::CampaignError;
use crate::sort::SharedSort;

/// By default, the whole search.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Share {
    /// Only templates from the first and below the second, in Hz at the reference time, are candidates.
    pub borders: [Option<f64>; 2],
    /// The coarse points that a unit searches, counted through the whole sky.
    pub points: Option<Range<u64>>,
    /// What shows that a unit's settings and files are its campaign's.
    pub signature: Signature,
    /// The only templates of a unit that are searched, to check its result.
    pub subgrid: Option<Subgrid>,
    /// The file of a unit that is a follow-up or injections. `points` then counts its items.
    pub work: Option<String>,
}

/// Some of the templates of one coarse point.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subgrid {
    /// Counted through the whole sky.
    pub point: u64,
    /// Its fine spin-down points.
    pub fines: Range<usize>,
    /// Its frequency bins.
    pub bins: Range<usize>,
}

/// A digest of what decides a band's values: its settings, its inputs' contents and its grid's size.
/// Stored campaigns hold signatures, so the digest's input is part of their format.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Signature {
    /// The settings, as the campaign's files give them.
    pub settings: String,
    /// What the digest must be, if the search is part of a campaign.
    pub expected: Option<String>,
}

impl Share {
    /// Refuses a share of another search than `plan`'s.
    pub(crate) fn check(&self, plan: &Plan) -> Result<()> {
        if (self.signature.expected.as_ref()).is_some_and(|stated| *stated != plan.signature()) {
            return Err(CampaignError::WrongSignature.into());
        }
        let points = plan.grid.point_count();
        match self.points {
            Some(Range { end, .. }) if end > points && self.work.is_none() => {
                Err(CampaignError::PartOutsideGrid { end, points }.into())
            }
            _ => Ok(()),
        }
    }

    /// Whether a template may be a candidate.
    pub fn owns(&self, grid: &Grid, coarse: usize, fine: usize, bin: usize) -> bool {
        let [low, high] = self.borders;
        if low.is_none() && high.is_none() {
            return true;
        }
        let spin = grid.at_reference_time(grid.template_spin(coarse, fine, bin));
        let frequency = spin.frequency() + BORDER_SLACK * grid.steps[0];
        low.is_none_or(|low| frequency >= low) && high.is_none_or(|high| frequency < high)
    }
}

impl Plan {
    /// The templates that are searched: those of the grid, or of a unit's share of it.
    pub fn template_count(&self) -> u64 {
        match (&self.share.subgrid, &self.share.points) {
            (Some(subgrid), _) => subgrid.fines.len() as u64 * subgrid.bins.len() as u64,
            (_, Some(points)) => (points.end - points.start) * self.grid.templates_per_point(),
            _ => self.grid.template_count(),
        }
    }

    /// The most sub-bands that have toplists of their own.
    pub(crate) fn sub_bands(&self) -> f64 {
        let band = self.grid.fine_frequencies as f64 * self.grid.steps[0];
        (self.ranking.band_width).map_or(1.0, |width| (band / width).ceil())
    }

    /// The digest of its [`Signature`]. Files count by their contents alone, so a unit may run anywhere.
    pub fn signature(&self) -> String {
        let mut checksums = Vec::from_iter(self.inputs.iter().map(|input| &input.checksum[..]));
        checksums.shared_sort_by(Ord::cmp);
        let text = format!(
            "{}{}\n{} {}",
            self.share.signature.settings,
            checksums.join("\n"),
            self.grid.point_count(),
            self.grid.templates_per_point()
        );
        format!("{:.16x}", Sha256::digest(text))
    }
}
