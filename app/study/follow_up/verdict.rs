//! A candidate's verdict from its own 2F, before other explanations are sought.

use super::follower::Follower;
use super::{Followed, Verdict};
use crate::astro::Detector;
use crate::signal::Template;

/// The least share of its first stage's excess that a signal keeps.
pub(super) const LEAST_KEPT: f64 = 0.5;
/// A signal's 2F in one detector passes the joint one by less than a χ² of four degrees of freedom.
const DETECTOR_SLACK: f64 = 20.0;

impl Follower<'_> {
    /// The coherent 2F that confirms a source at a typical point of the search's sky.
    pub(in crate::study) fn typical_threshold(&self) -> f64 {
        let grid = &self.searched.plan.grid;
        let template = Template::new(grid.sky[grid.sky.len() / 3], grid.origin);
        self.thresholds(&self.region(template)).coherent
    }

    /// A detector that alone gives more than all together, and its 2F.
    pub(super) fn loud_detector(&self, followed: &Followed) -> Option<(Detector, f64)> {
        let mut alone = (self.searched.data.detectors.iter()).zip(&followed.detector_two_f);
        let most = 1.02 * followed.two_f + DETECTOR_SLACK;
        alone.find_map(|(detector, own)| Some((*detector, own.filter(|own| *own > most)?)))
    }

    pub(super) fn verdict(&self, followed: &Followed) -> (Verdict, String) {
        let Followed {
            two_f, threshold, ..
        } = *followed;
        let expected = followed.stages[followed.stages.len() - 1].expected;
        if let Some((detector, own)) = self.loud_detector(followed) {
            let reason = format!(
                "{detector} alone gives 2F = {own:.0}, more than the {two_f:.0} of all detectors, as a line does"
            );
            (Verdict::Rejected, reason)
        } else if followed.kept < LEAST_KEPT {
            let reason = format!(
                "2F reaches {two_f:.0}, where a signal's would grow to about {expected:.0}"
            );
            (Verdict::Rejected, reason)
        } else if two_f < threshold {
            let reason = format!(
                "2F grows to {two_f:.0}, but noise in this search can reach {threshold:.0}"
            );
            (Verdict::Inconclusive, reason)
        } else if followed.stages.len() == 1 {
            let reason =
                format!("2F is {two_f:.0} and passes the vetoes; noise stays under {threshold:.0}");
            (Verdict::Confirmed, reason)
        } else {
            let reason = format!(
                "2F grows to {two_f:.0}, as a signal's does; noise stays under {threshold:.0}"
            );
            (Verdict::Confirmed, reason)
        }
    }
}
