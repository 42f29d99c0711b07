//! Other explanations for one candidate that is louder than noise.

use std::f64::consts::TAU;
use std::ops::Range;

use super::fit::EARTH_RADIUS;
use super::lines::remove_lines;
use super::loud::LOUD;
use super::residual::{Flaw, MISMATCH, Residual};
use super::series::Series;
use super::transient::{TRIALS, best_part, is_confined};
use super::verdict::LEAST_KEPT;
use super::{Followed, Follower, Verdict};
use crate::signal::Template;

/// Another wave explains a candidate if removing it leaves under this share of the 2F,
/// or under the second share and no more than noise.
const EXPLAINED: [f64; 2] = [0.25, 0.8];
/// Lines must have this share more power than the 2F, and this much. In a few hours of data the two waves are nearly the same.
const CLEARLY_BETTER: [f64; 2] = [0.02, 10.0];
/// If the Earth's rotation swings a template's phase by less than this, in radians, a line can fit it without a trace.
const LEAST_SWING: f64 = 2.5;
/// A transient's amplitude may change while it lasts.
const TRANSIENT_MISMATCH: f64 = 0.25;
/// Leaving out disturbed data may raise a steady signal's fitted power by this factor.
const MOST_RISE: f64 = 1.5;
/// A 2F that changes by under this share is not stated again.
const SAME_TWO_F: f64 = 0.02;

/// Whether a candidate's 2F has fallen from `before` to `after` because it was something else.
pub fn is_explained(own: &Followed, before: f64, after: f64) -> bool {
    after < (own.threshold.max(EXPLAINED[0] * before)).min(EXPLAINED[1] * before)
}

/// What the tests say of the data along one template.
struct Tested {
    two_f: f64,
    /// The 2F is more than the noise there reaches.
    is_loud: bool,
    floor: f64,
    flaw: Option<Flaw>,
    has_sidebands: bool,
    is_suspect: bool,
}

impl Tested {
    fn new(series: &Series, threshold: f64, mismatch: f64) -> Self {
        let residual = Residual::new(series);
        let has_sidebands = residual.has_sidebands();
        Self {
            two_f: residual.two_f,
            // The engine's 2F, which has passed the threshold, differs by its rounding.
            is_loud: 1.001 * residual.two_f > residual.ceiling() * threshold,
            floor: residual.floor,
            flaw: residual.flaw(mismatch),
            has_sidebands,
            is_suspect: has_sidebands || residual.is_suspect(),
        }
    }

    fn is_pulsar(&self) -> bool {
        self.is_loud && self.flaw.is_none() && !self.has_sidebands
    }
}

impl Follower<'_> {
    /// Revises the verdict of `own`. Gives the data in which it is a signal, if it is one.
    pub(super) fn judge<'s>(
        &self,
        own: &mut Followed,
        mut series: Series<'s>,
    ) -> Option<Series<'s>> {
        let (threshold, start) = (own.threshold, series.template);
        let test = |series: &Series| Tested::new(series, threshold, MISMATCH);
        let mut tested = test(&series);
        let rivals = self.take_main_peak(&mut series);
        if series.template != start {
            tested = test(&series);
        }
        let mut part = best_part(&series, 1.0);
        let Template { sky, spin, .. } = series.template;
        let swing = TAU * spin.frequency() * EARTH_RADIUS * sky.delta.cos();
        if tested.is_suspect || swing < LEAST_SWING || part.is_some() {
            series = without_lines(own, series)?;
            tested = test(&series);
            if tested.flaw.is_some() {
                series = self.climbed(series);
                tested = test(&series);
            }
            part = best_part(&series, tested.floor);
        }
        if let Some(mut part) = part.filter(|part| is_confined(&series, part)) {
            // The times and the template depend on each other.
            let (mut whole, mut rivals) = (series.clone(), Vec::new());
            for _ in 0..2 {
                let mut on = self.climbed(whole.within(&part));
                rivals = self.take_main_peak(&mut on);
                whole = series.along(on.template);
                part = best_part(&whole, 0.0).unwrap_or(part);
            }
            // A wrong orbit fits for a while. The part's own may then hold for the whole run.
            let period = whole.template.orbit.map(|orbit| orbit.period);
            let sfts = &self.evaluator.sequence.sfts;
            let duration = sfts[part.end - 1].time - sfts[part.start].time;
            if period.is_some() && best_part(&whole, tested.floor).is_none() {
                series = self.climbed(whole);
                tested = test(&series);
            } else if period.is_none_or(|period| duration > period) {
                let on = without_lines(own, whole.within(&part))?;
                let tested = Tested::new(&on, threshold + TRIALS, TRANSIENT_MISMATCH);
                if tested.is_loud && tested.flaw.is_none() {
                    self.report_transient(own, part, tested.two_f);
                    let on = self.estimate(own, &on, tested.floor);
                    rivals
                        .into_iter()
                        .for_each(|rival| self.allow_for(own, rival));
                    return Some(on);
                }
            }
        }

        // The first stage may have held the power of what has been taken out since.
        let is_changed =
            series.template != start || series.added.iter().any(|(sign, _)| *sign < 0.0);
        tested.flaw =
            (tested.flaw).or((own.kept < LEAST_KEPT && !is_changed).then_some(Flaw::Growth));
        if tested.is_pulsar() {
            // An injection needs no estimates, and no verdict depends on a loud signal's last digits.
            let is_injected = series.added.iter().any(|(sign, _)| *sign > 0.0);
            if is_changed || tested.floor > 1.0 || tested.two_f > LOUD && !is_injected {
                series = self.confirm(own, &series, tested.floor);
            }
            rivals
                .into_iter()
                .for_each(|rival| self.allow_for(own, rival));
            return (own.verdict == Verdict::Confirmed).then_some(series);
        }
        let (residual, was_loud) = (Residual::new(&series), own.two_f >= threshold);
        if let Some(gains) = residual.whitening().filter(|_| was_loud) {
            let whitened = series.clone().weighted(&|at| gains[at]);
            let (again, fit) = (test(&whitened), series.wave(whitened.amplitudes()));
            let power: f64 = fit.iter().map(|(_, value)| 2.0 * value.norm_sqr()).sum();
            if again.is_pulsar() && power < MOST_RISE * tested.two_f {
                return Some(self.confirm(own, &whitened, again.floor));
            }
            tested.is_loud = again.is_loud;
        }

        let kind = series
            .template
            .orbit
            .map_or("isolated pulsar", |_| "pulsar in such an orbit");
        let how = match tested.flaw {
            None if tested.has_sidebands && series.template.orbit.is_some() => {
                "it leaves evenly spaced sidebands, as a wrong orbit does"
            }
            None if tested.has_sidebands => {
                "it has evenly spaced sidebands, as a source in a binary does"
            }
            Some(flaw) if tested.is_loud || tested.has_sidebands => flaw.words(),
            _ => "it does not stand out from the power around it",
        };
        let is_from_sky = residual.follows_antenna_pattern();
        let is_source = is_from_sky.unwrap_or(tested.is_loud || tested.has_sidebands && was_loud);
        let (verdict, why) = match is_from_sky {
            _ if is_source => (Verdict::Unmodelled, format!("it fits no {kind}: {how}")),
            _ if !was_loud => return None,
            Some(_) => (
                Verdict::Rejected,
                format!(
                    "{how}, and the power there ignores the antenna pattern, as that of a wandering line or of noise does"
                ),
            ),
            None => (Verdict::Rejected, how.to_owned()),
        };
        (own.verdict, own.reason) = (verdict, format!("2F is {:.0}, but {why}", own.two_f));
        is_source.then_some(series)
    }

    /// For a steady signal whose peak, or whose noise, is not what the ascent had.
    fn confirm<'s>(&self, own: &mut Followed, series: &Series<'s>, floor: f64) -> Series<'s> {
        let series = self.estimate(own, series, floor);
        let (two_f, sfts) = (series.two_f() / floor, &self.evaluator.sequence.sfts);
        if own.verdict != Verdict::Confirmed || (two_f / own.two_f - 1.0).abs() > SAME_TWO_F {
            for (detector, alone) in own.detector_two_f.iter_mut().enumerate() {
                let sum =
                    series.sum((0..sfts.len()).filter(|&at| sfts[at].stream.detector == detector));
                *alone = sum.two_f_if_any().map(|two_f| two_f / floor);
            }
            (own.verdict, own.two_f) = (Verdict::Confirmed, two_f);
            own.reason = format!(
                "2F is {two_f:.0} at its main peak, without any lines, sources and excess noise beside it; noise stays under {:.0}",
                own.threshold
            );
        }
        series
    }

    fn report_transient(&self, own: &mut Followed, part: Range<usize>, two_f: f64) {
        let sequence = &self.evaluator.sequence;
        let [start, last] =
            [part.start, part.end - 1].map(|at| sequence.sfts[at].sft.start.as_secs_f64());
        let end = last + sequence.data.sft_duration;
        (own.verdict, own.transient) = (Verdict::Transient, Some([start, end]));
        own.reason = format!(
            "it is a signal from GPS {start:.0} to {end:.0} only, where 2F is {two_f:.0}; the estimates are for that time"
        );
    }
}

/// Takes the louder lines out of `series`. If they explain the candidate, gives it that verdict instead.
fn without_lines<'s>(own: &mut Followed, mut series: Series<'s>) -> Option<Series<'s>> {
    for is_drifting in [false, true] {
        let (on, mut rest) = (series.two_f(), series.clone());
        let lines = remove_lines(&mut rest, is_drifting);
        let off: f64 = lines.iter().map(|line| line.power).sum();
        let Some(line) = lines
            .iter()
            .max_by_key(|line| line.power.to_bits())
            .filter(|_| off > on)
        else {
            continue;
        };
        // A signal that only crosses a louder line is still there without it.
        if !is_explained(own, on, rest.two_f()) {
            series = rest;
            continue;
        }
        let drift = match is_drifting {
            true => format!(", drifting by {:.2e} Hz/s,", line.drift),
            false => String::new(),
        };
        (own.verdict, own.reason) = match off > (1.0 + CLEARLY_BETTER[0]) * on + CLEARLY_BETTER[1] {
            true => (
                Verdict::Rejected,
                format!(
                    "2F is {on:.0}, but a line at {:.6} Hz{drift} without Doppler modulation explains it and gives {off:.0}",
                    line.frequency
                ),
            ),
            false => (
                Verdict::Inconclusive,
                format!("2F is {on:.0}, but these data cannot tell it from a line"),
            ),
        };
        return None;
    }
    Some(series)
}
