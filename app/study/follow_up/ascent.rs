//! From a candidate to its coherent peak, with restarts where one ascent is not enough.

use std::f64::consts::TAU;

use super::Follower;
use super::climb::{Convergence, Peak, Surface};
use super::region::Region;
use super::stages::{Extent, Thresholds};
use super::verdict::LEAST_KEPT;
use crate::engine::baseband::Baseband;
use crate::engine::list::FStatistic;
use crate::signal::{Offset, direction_of, sky_offset, tangents};

/// A peak this far from its start, by the search's metric, may be the flank of one that was out of reach.
pub const FAR: f64 = 3.0;
/// A coherent peak has all of the first stage's power if they differ by this share and these standard deviations at most.
const UNCERTAIN: [f64; 2] = [0.05, 3.0];
/// A peak this far on the sky, in radians, lies where the start's antenna patterns no longer hold.
const FAR_ON_SKY: f64 = 0.05;
/// Beyond the largest sky radius, a source is sought from so many places, this far away in radians.
const RING: u32 = 6;
const RING_RADIUS: f64 = 0.4;
/// That is done if the coherent 2F has this share of the threshold, which few noise candidates do.
const PROMISING: f64 = 0.75;
const MOST_RESTARTS: usize = 4;
/// A restart that raises 2F by less than this factor has found the same peak.
const LEAST_RISE: f64 = 1.02;
const PRECISE: Convergence = Convergence {
    steps: 40,
    least_gain: 0.003,
};

pub struct Ascent {
    /// The best of each stage that was reached.
    pub peaks: Vec<Peak>,
    /// Centred on the last of them.
    pub top: Region,
    /// The F-statistic there, in the search's segments.
    pub values: FStatistic,
    /// The coherent 2F there.
    pub two_f: f64,
}

impl Follower<'_> {
    pub(super) async fn best_ascent(
        &self,
        baseband: &mut Baseband<'_>,
        start: Region,
        thresholds: Thresholds,
    ) -> Ascent {
        let mut best = self.ascent(baseband, start, thresholds).await;
        let is_loud =
            best.peaks[0].sum > thresholds.first || best.two_f > PROMISING * thresholds.coherent;
        if self.is_radius_capped && is_loud && !self.has_all_power(&best) {
            for centre in [start].into_iter().chain(self.ring(start)) {
                let peaks = self
                    .stages
                    .ascend(baseband, centre, thresholds, Extent::Wide)
                    .await;
                let next = self.summit(baseband, peaks).await;
                if next.two_f > LEAST_RISE * best.two_f {
                    best = next;
                }
                if self.has_all_power(&best) {
                    break;
                }
            }
        }
        best
    }

    async fn ascent(
        &self,
        baseband: &mut Baseband<'_>,
        start: Region,
        thresholds: Thresholds,
    ) -> Ascent {
        // A source that is near and fully coherent explains the candidate, and needs no look further out.
        if self.stages.is_coarse(&start) {
            let peaks = self
                .stages
                .ascend(baseband, start, thresholds, Extent::Near)
                .await;
            if !peaks.1.is_empty() {
                let near = self.summit(baseband, peaks).await;
                if self.has_all_power(&near) && !is_far_on_sky(&near, &start) {
                    return near;
                }
            }
        }
        let peaks = self
            .stages
            .ascend(baseband, start, thresholds, Extent::Whole)
            .await;
        let (mut from, mut best) = (start, self.summit(baseband, peaks).await);
        for _ in 0..MOST_RESTARTS {
            let is_lost = self.is_lost(&best, thresholds);
            if !is_lost && (self.is_dropped(&best.peaks) || !self.is_far(&best, &from, thresholds))
            {
                break;
            }
            let extent = if is_lost { Extent::Wide } else { Extent::Whole };
            let peaks = self
                .stages
                .ascend(baseband, best.top, thresholds, extent)
                .await;
            let next = self.summit(baseband, peaks).await;
            if next.two_f < LEAST_RISE * best.two_f {
                break;
            }
            (from, best) = (best.top, next);
        }
        best
    }

    /// Centred on each of some places around `start`, with the spins that best make up for the move.
    fn ring(&self, start: Region) -> impl Iterator<Item = Region> {
        let (metric, sky) = (&self.stages.first().metric, start.centre.sky);
        let (spins, [east, north]) = (metric.orthonormal(&start.spin_steps()), tangents(sky));
        (0..RING).map(move |at| {
            let (sin, cos) = (TAU * f64::from(at) / f64::from(RING)).sin_cos();
            let aside = (east * cos + north * sin) * RING_RADIUS.sin();
            let step = (aside + direction_of(sky) * (RING_RADIUS.cos() - 1.0))
                * start.centre.spin.frequency();
            start.moved_to(metric.orthogonal(sky_offset(step), &spins))
        })
    }

    /// Whether the ascent ended before full coherence.
    pub(super) fn is_dropped(&self, peaks: &[Peak]) -> bool {
        peaks.len() < self.stages.reported().len()
    }

    /// Whether the first stage shows a source, which the last has not found.
    fn is_lost(&self, Ascent { peaks, two_f, .. }: &Ascent, thresholds: Thresholds) -> bool {
        peaks[0].sum > thresholds.first
            && two_f - 4.0 < LEAST_KEPT * self.stages.excess(&peaks[..1])
    }

    /// More than all means that the first stage was not at the peak.
    fn has_all_power(&self, Ascent { peaks, two_f, .. }: &Ascent) -> bool {
        let spread = (8.0 * (self.stages.first().segments.len() - 1) as f64).sqrt();
        let excess = self.stages.excess(&peaks[..1]);
        spread > 0.0 && (two_f - excess).abs() < UNCERTAIN[0] * excess + UNCERTAIN[1] * spread
    }

    /// Whether the peak may be the flank of a source that was out of reach from `from`.
    fn is_far(&self, ascent: &Ascent, from: &Region, thresholds: Thresholds) -> bool {
        let by_metric = self.stages.first().metric.length(ascent.peaks[0].offset);
        let is_doubtful = ascent.peaks[0].sum > thresholds.first || !self.has_all_power(ascent);
        (by_metric > FAR && is_doubtful) || is_far_on_sky(ascent, from)
    }

    /// The exact maximum at the last of `peaks`, on which `top` is centred.
    async fn summit(
        &self,
        baseband: &mut Baseband<'_>,
        (mut top, peaks): (Region, Vec<Peak>),
    ) -> Ascent {
        let mut precise_two_f = None;
        if !self.is_dropped(&peaks) {
            // Heterodyning again near the coherent peak leaves no approximation.
            let best = (Surface::new(baseband, top).climb(
                self.stages.coherent(),
                &[Offset::zeros()],
                PRECISE,
            ))
            .await;
            top = top.moved_to(best[0].offset);
            // Only the host moves all of a binary's parameters at once, and allows for its drift within an SFT.
            if top.centre.orbit.is_some() {
                let series = self.climbed(self.stages.series(baseband, top.centre));
                (top.centre, precise_two_f) = (series.template, Some(series.two_f()));
            }
        }
        baseband.heterodyne(top.centre, true);
        let values = baseband.amplitudes(&self.stages.reported()[0]).await;
        Ascent {
            peaks,
            top,
            two_f: precise_two_f.unwrap_or(values.coherent().two_f()),
            values,
        }
    }
}

fn is_far_on_sky(ascent: &Ascent, from: &Region) -> bool {
    (direction_of(ascent.top.centre.sky) - direction_of(from.centre.sky)).norm() > FAR_ON_SKY
}
