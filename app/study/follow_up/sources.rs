//! Judges the loud candidates in turn, so that each source is stated once.

use std::ops::Range;
use std::sync::Arc;

use num_complex::Complex64;

use super::series::{REACH, Series, Wave};
use super::vetoes::is_explained;
use super::{Followed, Follower, Verdict};
use crate::parallel::*;
use crate::signal::Template;
use crate::sort::SharedSort;

/// Climbs to one peak end within this much of each other's 2F, plus this share for rounding.
const SAME_HEIGHT: [f64; 2] = [0.5, 3e-5];
/// A start with under this share of the final 2F may be a peak of its own.
const LEFT_BEHIND: f64 = 0.5;
/// Candidates per thread that are judged together.
const BATCH: usize = 8;
/// The greatest speed in an orbit, in units of c.
const FASTEST_ORBIT: f64 = 1e-3;
/// Unmodelled candidates have one cause if their tracks come within so many bins, which an orbit of ten minutes
/// puts between its sidebands, or if the frequencies between them have this share of the fainter one's excess power.
const ADJACENT: f64 = 3.0;
const BRIDGE: f64 = 0.15;

/// A candidate that others may be a part of.
struct Source {
    verdict: Verdict,
    /// At the search's reference time.
    frequency: f64,
    template: Template,
    amplitudes: [Complex64; 2],
    sfts: Range<usize>,
    /// The bins in which it matters.
    band: [f64; 2],
}

impl Source {
    fn new(own: &Followed, series: &Series) -> Self {
        let [low, high] = series.band();
        let reach = match own.verdict {
            Verdict::Unmodelled => (2.0 * FASTEST_ORBIT * high).max(ADJACENT),
            // It leaks less than noise beyond that.
            _ => series.two_f().sqrt().min(REACH),
        };
        let is_on = |gain: &f32| *gain > 0.0;
        let [first, last] = [
            series.gains.iter().position(is_on),
            series.gains.iter().rposition(is_on),
        ];
        Self {
            verdict: own.verdict,
            frequency: own.best.frequency,
            template: series.template,
            amplitudes: series.amplitudes(),
            sfts: first.unwrap_or(0)..last.map_or(0, |last| last + 1),
            band: [low - reach, high + reach],
        }
    }

    fn is_near(&self, [low, high]: [f64; 2]) -> bool {
        low < self.band[1] && self.band[0] < high
    }
}

impl Follower<'_> {
    pub(super) fn series(&self, followed: &Followed) -> Series<'_> {
        Series::new(
            self.stages.demodulator,
            followed.best.template().moved(self.searched.to_mid_time()),
        )
    }

    /// Whether it has reached full coherence, and is louder than noise there or in the search's segments.
    pub(super) fn needs_vetoes(&self, own: &Followed) -> bool {
        let (Some(first), Some(last)) = (own.stages.first(), own.stages.last()) else {
            return false;
        };
        let noise = || self.thresholds(&self.region(own.start.template())).first;
        last.segments == 1
            && (own.two_f >= own.threshold || first.two_f * first.segments as f64 > noise())
    }

    /// Gives `followed` the verdict that [`Self::veto`] would, if `injected` were in the data.
    pub(in crate::study) fn judge_injection(&self, followed: &mut Followed, injected: &Arc<Wave>) {
        if self.needs_vetoes(followed) {
            let series = |own: &Followed| {
                let mut series = self.series(own);
                series.add(1.0, injected.clone());
                series
            };
            self.settle(followed, &series, &[]);
        }
    }

    /// Revises the verdicts of the loud candidates. Each is judged without the louder sources.
    pub(super) fn veto(&self, candidates: &mut [Followed]) {
        let mut left =
            Vec::from_iter((0..candidates.len()).filter(|&at| self.needs_vetoes(&candidates[at])));
        left.shared_sort_by(|&a, &b| candidates[b].two_f.total_cmp(&candidates[a].two_f));
        // Of equals, the first in the list is the detection.
        let are_equal = |&a: &usize, &b: &usize| {
            candidates[b].two_f >= candidates[a].two_f * (1.0 - SAME_HEIGHT[1]) - SAME_HEIGHT[0]
        };
        left.chunk_by_mut(are_equal)
            .for_each(|equals| equals.shared_sort_by(usize::cmp));
        left.reverse();

        let mut sources = Vec::new();
        while !left.is_empty() {
            let batch = left.split_off(left.len().saturating_sub(BATCH * current_num_threads()));
            let judge = |&at: &usize| {
                let mut own = candidates[at].clone();
                let (band, source) = self.settle(&mut own, &|own| self.series(own), &sources);
                (own, band, source)
            };
            let judged: Vec<_> = batch.par_iter().map(judge).collect();
            // One that is near a new source, or near one that has to wait, is judged again.
            let (known, mut waiting) = (sources.len(), Vec::new());
            let mut unsettled: Vec<Source> = Vec::new();
            for (&at, (own, band, source)) in batch.iter().zip(judged).rev() {
                if sources[known..]
                    .iter()
                    .chain(&unsettled)
                    .any(|source| source.is_near(band))
                {
                    waiting.push(at);
                    unsettled.extend(source);
                } else {
                    candidates[at] = own;
                    sources.extend(source);
                }
            }
            left.extend(waiting.iter().rev());
        }
    }

    /// Judges `own` in the data that `series_at` gives. Returns the bins that it lies in, and the source that it is.
    fn settle<'s>(
        &self,
        own: &mut Followed,
        series_at: &dyn Fn(&Followed) -> Series<'s>,
        sources: &[Source],
    ) -> ([f64; 2], Option<Source>) {
        let series = series_at(own);
        let band = series.band();
        let source = self
            .loud_detector(own)
            .is_none()
            .then(|| self.judge_among(own, series, sources))
            .flatten();
        if own.verdict <= Verdict::Transient {
            return (band, source);
        }
        // A louder line or source may have drawn the ascent away from a pulsar.
        let mut again = Followed {
            best: own.start,
            verdict: Verdict::Inconclusive,
            trace: None,
            ..own.clone()
        };
        let series = series_at(&again);
        again.two_f = series.two_f();
        if (own.threshold..LEFT_BEHIND * own.two_f).contains(&again.two_f)
            && let Some(pulsar) = self.judge_among(&mut again, series, sources)
            && again.verdict == Verdict::Confirmed
        {
            *own = again;
            return (band, Some(pulsar));
        }
        (band, source)
    }

    fn judge_among(
        &self,
        own: &mut Followed,
        mut series: Series,
        sources: &[Source],
    ) -> Option<Source> {
        let (band, before) = (series.band(), series.two_f());
        let near = |is_modelled: bool| {
            let is_near = move |source: &&Source| {
                source.is_near(band) && (source.verdict != Verdict::Unmodelled) == is_modelled
            };
            sources.iter().filter(is_near)
        };
        for source in near(true) {
            let theirs = Series::new(series.demodulator, source.template).within(&source.sfts);
            series.add(-1.0, Arc::new(theirs.wave(source.amplitudes)));
            let (after, frequency) = (series.two_f(), source.frequency);
            if is_explained(own, before, after) {
                own.verdict = Verdict::Duplicate;
                own.reason = format!(
                    "it is the source at {frequency:.7} Hz, without which 2F falls from {before:.0} to {after:.0}"
                );
                return None;
            }
        }
        // One sideband of many can pass for a pulsar.
        let excess: f64 = series
            .data
            .iter()
            .map(|(_, value)| 2.0 * (value.norm_sqr() - 1.0))
            .sum();
        let is_crowded = excess > 2.0 * before + 8.0 * (series.data.len() as f64).sqrt();
        let series = self.judge(own, series)?;
        if (own.verdict == Verdict::Unmodelled || is_crowded)
            && let Some(Source { frequency, .. }) =
                near(false).find(|source| are_joined(&series, source.template))
        {
            (own.verdict, own.transient) = (Verdict::Duplicate, None);
            own.reason = format!("it is part of the unmodelled source at {frequency:.7} Hz");
            return None;
        }
        Some(Source::new(own, &series))
    }
}

/// Whether one band of excess power holds both the template of `series` and `other`.
fn are_joined(series: &Series, other: Template) -> bool {
    let other = Series::new(series.demodulator, other);
    let tracks = || series.data.iter().zip(&other.data).map(|(a, b)| (a.0, b.0));
    let excess = |share: f64| -> f64 {
        let power = |(at, (a, b)): (usize, (f64, f64))| {
            series.value(at, a + share * (b - a)).norm_sqr() - 1.0
        };
        tracks().enumerate().map(power).sum()
    };
    let least = BRIDGE * excess(0.0).min(excess(1.0)).max(0.0);
    tracks().any(|(a, b)| (a - b).abs() < ADJACENT)
        || [0.5, 0.27, 0.69].iter().all(|&share| excess(share) > least)
}
