//! From a candidate to its coherent peak, with restarts where one ascent is not enough.

use super::Follower;
use super::climb::{Convergence, Peak, Surface};
use super::region::Region;
use super::verdict::LEAST_KEPT;
use crate::Result;
use crate::engine::list::FStatistic;
use crate::signal::{Offset, direction_of};

/// A peak this far from its start, by the search's metric, may be the flank of one that was out of reach.
const FAR: f64 = 3.0;
/// The same on the sky, in radians, where the start's antenna patterns no longer hold.
const FAR_ON_SKY: f64 = 0.05;
const MOST_RESTARTS: usize = 4;
/// A restart that raises 2F by less than this factor has found the same peak.
const LEAST_RISE: f64 = 1.02;
const PRECISE: Convergence = Convergence {
    steps: 40,
    least_gain: 0.003,
};

pub struct Ascent {
    /// The best of each stage.
    pub peaks: Vec<Peak>,
    /// Centred on the coherent peak.
    pub top: Region,
    /// The F-statistic there, in the search's segments.
    pub values: FStatistic,
    /// The coherent 2F there.
    pub two_f: f64,
}

impl Follower<'_> {
    /// `threshold` is the coherent 2F that noise may reach.
    pub(super) async fn best_ascent(&self, start: Region, threshold: f64) -> Result<Ascent> {
        let (mut from, mut best) = (start, self.ascent(start, threshold, false).await?);
        for _ in 0..MOST_RESTARTS {
            let is_lost = self.is_lost(&best);
            if !is_lost && !self.is_far(&best, &from) {
                break;
            }
            let next = self.ascent(best.top, threshold, is_lost).await?;
            if next.two_f < LEAST_RISE * best.two_f {
                break;
            }
            (from, best) = (best.top, next);
        }
        Ok(best)
    }

    /// Whether the first stage shows a source, which the last has not found.
    fn is_lost(&self, Ascent { peaks, two_f, .. }: &Ascent) -> bool {
        let excess = peaks[0].sum - 4.0 * self.searched.data.segments.len() as f64;
        peaks[0].sum > self.loud && two_f - 4.0 < LEAST_KEPT * excess
    }

    fn is_far(&self, ascent: &Ascent, from: &Region) -> bool {
        let on_sky = direction_of(ascent.top.centre.sky) - direction_of(from.centre.sky);
        self.stages.first().metric.length(ascent.peaks[0].offset) > FAR
            || on_sky.norm() > FAR_ON_SKY
    }

    async fn ascent(&self, start: Region, threshold: f64, is_wide: bool) -> Result<Ascent> {
        let evaluator = self.evaluator;
        let mut surface = Surface::new(evaluator, start);
        let peaks = self.stages.ascend(&mut surface, threshold, is_wide).await?;
        // Heterodyning again near the coherent peak leaves no approximation.
        let mut near = Surface::new(evaluator, start.moved_to(peaks[peaks.len() - 1].offset));
        let best = near
            .climb(self.stages.coherent(), &[Offset::zeros()], PRECISE)
            .await?;
        let top = near.region.moved_to(best[0].offset);
        let segments = &evaluator.sequence.segments;
        let values = evaluator
            .evaluate_in(segments, &[top.centre])
            .await?
            .remove(0);
        Ok(Ascent {
            peaks,
            top,
            two_f: values.coherent().two_f(),
            values,
        })
    }
}
