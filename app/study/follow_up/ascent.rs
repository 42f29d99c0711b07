//! From a candidate to its coherent peak, with fresh starts where one way up is not enough.

use super::chart::Chart;
use super::surface::{Climber, Patience, Peak, Surface};
use super::{Follower, LEAST_KEPT};
use crate::study::algebra::Vector;
use crate::study::baseband::Sums;
use crate::study::metric::Offset;

/// A peak this far from its start, by the search's metric, may be the flank of one that was out of reach.
const FAR: f64 = 3.0;
/// The same on the sky, in radians, where the start's antenna patterns no longer hold.
const FAR_ON_SKY: f64 = 0.05;
const MOST_FRESH_STARTS: usize = 4;
/// A fresh start that raises 2F by less than this factor has found the same peak.
const LEAST_RISE: f64 = 1.02;
const THOROUGH: Patience = Patience {
    steps: 40,
    least_gain: 0.003,
};

pub struct Ascent {
    /// The best of each stage.
    pub peaks: Vec<Peak>,
    pub summit: Surface,
    /// The coherent 2F there.
    pub two_f: f64,
}

impl Follower<'_> {
    /// `hopeless` is the coherent 2F that noise may reach.
    pub(super) fn best_ascent(&self, start: &Surface, hopeless: f64) -> Ascent {
        let (mut from, mut best) = (start.chart, self.ascent(start, hopeless, false));
        for _ in 0..MOST_FRESH_STARTS {
            let is_lost = self.is_lost(&best);
            if !is_lost && !self.is_far(&best, &from) {
                break;
            }
            let next = self.ascent(&best.summit, hopeless, is_lost);
            if next.two_f < LEAST_RISE * best.two_f {
                break;
            }
            (from, best) = (best.summit.chart, next);
        }
        best
    }

    /// Whether the first stage shows a source, which the last has not found.
    fn is_lost(&self, Ascent { peaks, two_f, .. }: &Ascent) -> bool {
        let excess = peaks[0].sum - 4.0 * self.recording.segments.len() as f64;
        peaks[0].sum > self.loud && two_f - 4.0 < LEAST_KEPT * excess
    }

    fn is_far(&self, ascent: &Ascent, from: &Chart) -> bool {
        let [here, there] = [from, &ascent.summit.chart].map(|at| Vector(at.sky.unit_vector()));
        self.ladder.stages()[0]
            .metric
            .length(ascent.peaks[0].offset)
            > FAR
            || (there - here).length() > FAR_ON_SKY
    }

    fn ascent(&self, start: &Surface, hopeless: f64, is_wide: bool) -> Ascent {
        let peaks = self.ladder.ascend(start, hopeless, is_wide);
        // Demodulating afresh near the coherent peak leaves no approximation.
        let near = self.surface(start.chart.moved_to(peaks[peaks.len() - 1].offset));
        let top = Climber::new(&near, self.ladder.coherent()).climb(Offset::ZERO, THOROUGH);
        let summit = self.surface(near.chart.moved_to(top.offset));
        Ascent {
            peaks,
            two_f: Sums::of(&summit.atoms).two_f(),
            summit,
        }
    }

    fn surface(&self, chart: Chart) -> Surface {
        let passages = self.recording.passages(chart.sky, chart.spin);
        Surface::new(self.recording, chart, &passages, self.terms)
    }
}
