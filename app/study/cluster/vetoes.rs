//! What speaks against a candidate, from its 2F in each segment and detector.

use super::Doubt;
use super::tracks::{Geometry, Track};
use crate::astro::Detector;
use crate::data::lines::{KnownLine, LineList};
use crate::signal::{AntennaMatrix, Template};
use crate::sort::SharedSort;
use crate::stats::distributions::{chi2_tail, noncentral_chi2_tail};
use crate::study::{Searched, Trace, USUAL_FALSE_ALARM};

pub(super) const NOISE_MEAN: f64 = 4.0;
/// The share of a candidate's excess that may come while it is on listed lines.
const SHARE_ON_LINES: f64 = 1.0 / 3.0;
/// Where the other detectors add little, one alone may pass all together by chance, but not by this factor.
const DETECTOR_SLACK: f64 = 1.05;
/// Nor by this much, times the root of the number of segments.
const DETECTOR_NOISE: f64 = 3.0;
/// A detector misses a wave if it sees under this fraction of its expected power, and noise does that with under this chance.
const SHARE_OF_EXPECTED: f64 = 0.25;
const CHANCE_OF_MISS: f64 = 1e-3;
/// A segment is an outlier if its excess passes twice the median's by this, which noise on a steady wave seldom gives.
const OUTLIER: f64 = 15.0;
/// It is one detector's if that alone sees this share of it.
const OWN_SHARE: f64 = 0.8;
/// Two detectors share a segment's power if each has this much, and together they keep this share of the sum.
const SHARED: [f64; 2] = [12.0, 0.85];

pub(super) struct Vetoes<'a> {
    pub detectors: &'a [Detector],
    pub geometry: &'a Geometry,
    pub lines: &'a LineList,
    pub noise_scale: f64,
    /// The false-alarm probability of one template.
    pub chance: f64,
    /// Mean 2F above this is more than noise.
    pub threshold: f64,
}

#[derive(Default)]
pub(super) struct Marks {
    pub marks: Vec<Doubt>,
    pub reasons: Vec<String>,
}

impl Marks {
    fn add(&mut self, mark: Doubt, reason: Option<String>) {
        if let Some(reason) = reason {
            self.marks.push(mark);
            self.reasons.push(reason);
        }
    }

    pub fn add_noise(&mut self, threshold: f64) {
        let reason = format!("Gaussian noise may reach a mean 2F of {threshold:.2} in this search");
        self.add(Doubt::Noise, Some(reason));
    }
}

/// Each of the chosen segments, with its 2F above noise.
pub(super) fn excesses<'a>(
    trace: &'a Trace,
    chosen: &'a [bool],
) -> impl Iterator<Item = (usize, f64)> + 'a {
    let numbered = trace
        .segments
        .iter()
        .enumerate()
        .filter(|(at, _)| chosen[*at]);
    numbered.map(|(at, segment)| (at, f64::from(segment.two_f) - NOISE_MEAN))
}

pub(super) fn detector_mean(trace: &Trace, detector: usize) -> f32 {
    let values = (trace.segments.iter()).filter_map(|segment| segment.detector_two_f[detector]);
    values.clone().sum::<f32>() / values.count().max(1) as f32
}

impl Searched {
    /// What gives `cluster`'s marks, other than `noise`, to one template at the search's reference time and its trace.
    pub(in crate::study) fn marker<'a>(
        &'a self,
        lines: &'a LineList,
    ) -> impl Fn(Template, &Trace) -> Vec<Doubt> + Sync + 'a {
        let geometry = Geometry::new(&self.data, self.plan.grid.mid_time);
        let (detectors, noise_scale, later) =
            (&self.data.detectors, self.noise_scale, self.to_mid_time());
        let chance = USUAL_FALSE_ALARM / self.plan.grid.template_count() as f64;
        move |template, trace| {
            let vetoes = Vetoes {
                detectors,
                geometry: &geometry,
                lines,
                noise_scale,
                chance,
                threshold: 0.0,
            };
            let all = vec![true; geometry.count()];
            vetoes
                .apply(&geometry.track(template.moved(later)), trace, &all)
                .marks
        }
    }
}

impl Vetoes<'_> {
    /// Whether the `clear` segments alone hold more than noise gives.
    pub fn is_loud(&self, trace: &Trace, clear: &[bool]) -> bool {
        let (sum, dof) = excesses(trace, clear).fold((0.0, 0.0), |(sum, dof), (_, excess)| {
            (sum + excess + NOISE_MEAN, dof + 4.0)
        });
        dof > 0.0 && chi2_tail(sum / self.noise_scale, dof) < self.chance
    }

    /// The marks that the `clear` segments give. The others hold the power of other candidates.
    pub fn apply(&self, track: &Track, trace: &Trace, clear: &[bool]) -> Marks {
        let mut marks = Marks::default();
        let total: f64 = excesses(trace, clear).map(|(_, excess)| excess).sum();
        if total > 0.0 {
            marks.add(Doubt::Line, self.on_line(track, trace, clear, total));
            let outliers = || self.in_outliers(trace, clear, total);
            marks.add(
                Doubt::Detector,
                (in_one_detector(trace, clear, total).or_else(outliers))
                    .or_else(|| missed_by_all_others(trace, clear)),
            );
            marks.add(Doubt::Segment, in_one_segment(trace, clear, total));
        }
        marks
    }

    /// The line-robust statistics favour templates that meet a line just while the other detectors are
    /// off, where nothing dilutes it. Those are loud only by a few segments, each of one detector.
    fn in_outliers(&self, trace: &Trace, clear: &[bool], total: f64) -> Option<String> {
        let mut sorted: Vec<f64> = excesses(trace, clear).map(|(_, excess)| excess).collect();
        sorted.shared_sort_by(f64::total_cmp);
        let usual = sorted[sorted.len() / 2].max(0.0);
        let (mut rest, mut in_outliers, mut count) = (clear.to_vec(), 0.0, 0);
        for (at, excess) in excesses(trace, clear) {
            let own = trace.segments[at].detector_two_f.iter().flatten();
            let own = f64::from(own.copied().fold(0.0, f32::max)) - NOISE_MEAN;
            if own > 2.0 * usual + OUTLIER && own > OWN_SHARE * excess && !is_shared(trace, at) {
                (rest[at], in_outliers, count) = (false, in_outliers + excess, count + 1);
            }
        }
        let is_decisive = in_outliers > SHARE_ON_LINES * total && !self.is_loud(trace, &rest);
        (self.detectors.len() > 1 && is_decisive).then(|| {
            format!(
                "{} of its power comes in {count} segment(s) where one detector alone sees it",
                percent(in_outliers / total)
            )
        })
    }

    fn on_line(&self, track: &Track, trace: &Trace, clear: &[bool], total: f64) -> Option<String> {
        let crossing = |(segment, excess): (usize, f64)| -> Option<(&KnownLine, f64)> {
            let running = || {
                self.detectors
                    .iter()
                    .zip(&trace.segments[segment].detector_two_f)
            };
            let mut near = self.lines.within(self.geometry.band(track, segment));
            let line = near.find(|line| {
                running().any(|(name, two_f)| two_f.is_some() && line.affects(*name))
            })?;
            Some((line, excess))
        };
        let crossings: Vec<_> = excesses(trace, clear).filter_map(crossing).collect();
        let share = crossings.iter().map(|crossing| crossing.1).sum::<f64>() / total;
        let (line, _) = crossings.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let label = match &*line.label {
            "" => String::new(),
            label => format!(" ({label})"),
        };
        (share > SHARE_ON_LINES).then(|| {
            format!(
                "{} of its power comes on the line at {:.4} Hz{label}",
                percent(share),
                line.frequency
            )
        })
    }
}

/// A wave gives the detectors together the sum of their powers. A line in one is only diluted by the others.
fn in_one_detector(trace: &Trace, clear: &[bool], total: f64) -> Option<String> {
    let (detector, most) = (0..trace.detectors.len())
        .map(|x| (x, DetectorPower::of(x, trace, clear).power))
        .max_by(|a, b| a.1.total_cmp(&b.1))?;
    let name = &trace.detectors[detector];
    (most
        > DETECTOR_SLACK * total + DETECTOR_NOISE * (excesses(trace, clear).count() as f64).sqrt())
    .then(|| {
        format!(
            "{name} alone sees {:.1} times the power that the detectors see together",
            most / total
        )
    })
}

/// What one detector sees in some segments.
#[derive(Default)]
struct DetectorPower {
    power: f64,
    dof: f64,
    matrix: AntennaMatrix,
}

impl DetectorPower {
    fn of(detector: usize, trace: &Trace, clear: &[bool]) -> Self {
        let mut seen = Self::default();
        for segment in excesses(trace, clear).map(|(at, _)| &trace.segments[at]) {
            if let Some(two_f) = segment.detector_two_f[detector] {
                seen.power += f64::from(two_f) - NOISE_MEAN;
                seen.dof += NOISE_MEAN;
                seen.matrix = seen.matrix + segment.matrices[detector];
            }
        }
        seen
    }

    /// The least power that this detector gets of a wave, of any polarisation, that `other` sees.
    fn expected(&self, other: &Self) -> f64 {
        let (mine, theirs) = (self.matrix, other.matrix);
        let half_trace = 0.5 * (mine.a * theirs.b + mine.b * theirs.a) - mine.c * theirs.c;
        let [own, others] = [mine.determinant(), theirs.determinant()];
        other.power * own / (half_trace + (half_trace * half_trace - own * others).max(0.0).sqrt())
    }
}

/// Where a line is met while the others are off, they dilute it little, but they still lack their expected power.
fn missed_by_all_others(trace: &Trace, clear: &[bool]) -> Option<String> {
    let powers = (0..trace.detectors.len())
        .map(|x| (&trace.detectors[x], DetectorPower::of(x, trace, clear)));
    let mut powers = Vec::from_iter(powers.filter(|(_, seen)| seen.dof > 0.0));
    powers.shared_sort_by(|a, b| a.1.power.total_cmp(&b.1.power));
    let ((name, best), others) = powers.split_last()?;
    let is_missed = |seen: &DetectorPower| {
        let expected = seen.expected(best);
        // A template far from a source on the sky can suit one detector much better, but the others still see something.
        seen.power < SHARE_OF_EXPECTED * expected
            && chi2_tail(seen.dof + seen.power, seen.dof) > CHANCE_OF_MISS
            && noncentral_chi2_tail(seen.dof + seen.power, seen.dof, expected)
                > 1.0 - CHANCE_OF_MISS
    };
    (!others.is_empty() && others.iter().all(|(_, seen)| is_missed(seen)))
        .then(|| format!("{name} alone sees it, where a wave would show in another detector too"))
}

/// How much of a steady wave's power a segment holds, on one scale for all and averaged over polarisations.
fn exposure(trace: &Trace, segment: usize) -> f64 {
    let matrices = trace.segments[segment].matrices.iter();
    matrices.map(|matrix| matrix.a + matrix.b).sum()
}

/// Whether two detectors see one wave in this segment, as they do a transient signal.
fn is_shared(trace: &Trace, segment: usize) -> bool {
    let own = &trace.segments[segment];
    let powers =
        || (own.detector_two_f.iter().flatten()).map(|&two_f| f64::from(two_f) - NOISE_MEAN);
    powers().filter(|power| *power > SHARED[0]).count() > 1
        && f64::from(own.two_f) - NOISE_MEAN > SHARED[1] * powers().sum::<f64>()
}

/// Whether noise seldom lifts any segment of a steady wave as high as this one.
fn is_surprising(trace: &Trace, clear: &[bool], segment: usize, total: f64) -> bool {
    let exposures = || excesses(trace, clear).map(|(at, _)| exposure(trace, at));
    let (expected, two_f) = (
        total * exposure(trace, segment) / exposures().sum::<f64>(),
        f64::from(trace.segments[segment].two_f),
    );
    // The distribution is slow to compute far out.
    two_f > 2.0 * expected + 100.0
        || noncentral_chi2_tail(two_f, NOISE_MEAN, expected) * (exposures().count() as f64)
            < CHANCE_OF_MISS
}

fn in_one_segment(trace: &Trace, clear: &[bool], total: f64) -> Option<String> {
    let all: f64 = excesses(trace, clear)
        .map(|(at, _)| exposure(trace, at))
        .sum();
    excesses(trace, clear).find_map(|(segment, excess)| {
        let (share, expected) = (excess / total, exposure(trace, segment) / all);
        // Of a few segments, one holds half of a steady wave's power easily.
        (share > 0.5 + 0.75 * expected
            && !is_shared(trace, segment)
            && is_surprising(trace, clear, segment, total))
        .then(|| {
            format!(
                "segment {segment} holds {} of its power, and would hold {} of a steady wave's",
                percent(share),
                percent(expected)
            )
        })
    })
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share.min(1.0))
}
