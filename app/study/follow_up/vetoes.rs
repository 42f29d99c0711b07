//! Other explanations for one candidate that is louder than noise.

use std::f64::consts::TAU;
use std::ops::Range;

use super::fit::{EARTH_RADIUS, Fit};
use super::lines::remove_lines;
use super::residual::{Flaw, MISMATCH, Residual};
use super::series::Series;
use super::transient::{TRIALS, best_part, is_confined};
use super::verdict::LEAST_KEPT;
use super::{Followed, Follower, Verdict};
use crate::engine::list::captured_power;

/// Another wave explains a candidate if removing it leaves under this share of the 2F,
/// or under the second share and no more than noise.
const EXPLAINED: [f64; 2] = [0.25, 0.8];
/// Lines must have this share more power than the 2F, and this much. In a few hours of data the two waves are nearly the same.
const CLEARLY_BETTER: [f64; 2] = [0.02, 10.0];
/// If the Earth's rotation swings a template's phase by less than this, in radians, a line can fit it without a trace.
const LEAST_SWING: f64 = 2.5;
/// A transient's amplitude may change while it lasts.
const TRANSIENT_MISMATCH: f64 = 0.25;
/// Leaving out disturbed data may raise a steady signal's amplitude by this factor.
const MOST_RISE: f64 = 1.25;
/// The most steps towards the peak in changed data.
const STEPS: usize = 3;

/// Whether a candidate's 2F has fallen from `before` to `after` because it was something else.
pub fn is_explained(own: &Followed, before: f64, after: f64) -> bool {
    after < (own.threshold.max(EXPLAINED[0] * before)).min(EXPLAINED[1] * before)
}

impl Follower<'_> {
    /// Revises the verdict of `own`. Gives the data in which it is a signal, if it is one.
    pub(super) fn judge<'s>(
        &self,
        own: &mut Followed,
        mut series: Series<'s>,
    ) -> Option<Series<'s>> {
        let (sky, spin) = (series.template.sky, series.template.spin);
        let swing = TAU * spin.frequency() * EARTH_RADIUS * sky.delta.cos();
        let (residual, mut part) = (Residual::new(&series), best_part(&series, 1.0));
        let (mut floor, mut flaw) = (residual.floor, residual.flaw(MISMATCH));
        let mut has_sidebands = residual.has_sidebands();
        if part.is_some() || has_sidebands || residual.is_suspect() || swing < LEAST_SWING {
            series = without_lines(own, series)?;
            let residual = Residual::new(&series);
            (floor, flaw) = (residual.floor, residual.flaw(MISMATCH));
            (has_sidebands, part) = (residual.has_sidebands(), best_part(&series, floor));
        }
        if let Some(part) = part.filter(|part| is_confined(&series, part)) {
            let on = without_lines(own, self.climbed(series.clone().within(&part)))?;
            let residual = Residual::new(&on);
            if residual.flaw(TRANSIENT_MISMATCH).is_none()
                && residual.two_f > residual.floor * (own.threshold + TRIALS)
            {
                self.estimate(own, &on, residual.floor);
                self.report_transient(own, part, residual.two_f);
                return Some(on);
            }
        }

        // The first stage may have held the power of what has been taken out since.
        let is_changed = series.added.iter().any(|(sign, _)| *sign < 0.0);
        flaw = flaw.or((own.kept < LEAST_KEPT && !is_changed).then_some(Flaw::Growth));
        let mut is_loud = own.two_f >= own.threshold
            && (floor == 1.0 && !is_changed || series.two_f() > floor * own.threshold);
        if is_loud && flaw.is_none() && !has_sidebands {
            if is_changed || floor > 1.0 {
                series = self.climbed(series);
                self.confirm(own, &series, floor);
            }
            return Some(series);
        }
        let residual = Residual::new(&series);
        if let Some(gains) = residual.whitening().filter(|_| own.two_f >= own.threshold) {
            let whitened = series.clone().weighted(&|at| gains[at]);
            let [before, after] = [&series, &whitened].map(|it| {
                let fit = series.wave(it.amplitudes());
                fit.iter()
                    .map(|(_, value)| value.norm_sqr())
                    .sum::<f64>()
                    .sqrt()
            });
            let residual = Residual::new(&whitened);
            is_loud = residual.two_f > residual.floor * own.threshold;
            if is_loud
                && after < MOST_RISE * before
                && residual.flaw(MISMATCH).is_none()
                && !residual.has_sidebands()
            {
                let floor = residual.floor;
                let whitened = self.climbed(whitened);
                self.confirm(own, &whitened, floor);
                return Some(whitened);
            }
        }

        let two_f = own.two_f;
        let how = match flaw {
            _ if has_sidebands => "it has evenly spaced sidebands, as a source in a binary does",
            Some(flaw) if is_loud => flaw.words(),
            _ => "it does not stand out from the power around it",
        };
        (own.verdict, own.reason) = match residual.follows_antenna_pattern() {
            Some(false) if two_f >= own.threshold => (
                Verdict::Rejected,
                format!(
                    "2F is {two_f:.0}, but {how}, and that power ignores the antenna pattern, as a wandering line or badly whitened noise does"
                ),
            ),
            from_sky
                if from_sky == Some(true) || is_loud || has_sidebands && two_f >= own.threshold =>
            {
                (
                    Verdict::Unmodelled,
                    format!("2F is {two_f:.0}, but it fits no isolated pulsar: {how}"),
                )
            }
            _ if two_f >= own.threshold => {
                (Verdict::Rejected, format!("2F is {two_f:.0}, but {how}"))
            }
            _ => return None,
        };
        (own.verdict == Verdict::Unmodelled).then_some(series)
    }

    /// For a steady signal in data that had to be changed to show it.
    fn confirm(&self, own: &mut Followed, series: &Series, floor: f64) {
        self.estimate(own, series, floor);
        own.verdict = Verdict::Confirmed;
        own.reason = format!(
            "2F is {:.0} without the lines, sources and excess noise beside it; noise stays under {:.0}",
            series.two_f() / floor,
            own.threshold
        );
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

    fn fit(&self, series: &Series) -> Fit {
        let mut region = self.region(series.template);
        region.centre = series.template;
        Fit::of(series, &region)
    }

    /// At the peak of these data, which need not be that of the whole.
    fn climbed<'s>(&self, mut series: Series<'s>) -> Series<'s> {
        for _ in 0..STEPS {
            let next = series.along(self.fit(&series).peak);
            if next.two_f() > series.two_f() {
                series = next;
            } else {
                break;
            }
        }
        series
    }

    /// Replaces the estimates with those from `series`, whose noise has `floor` times its expected power.
    fn estimate(&self, own: &mut Followed, series: &Series, floor: f64) {
        let fit = self.fit(&series.clone().weighted(&|_| floor.sqrt().recip() as f32));
        let earlier = -self.searched.to_mid_time();
        let gain = captured_power(self.evaluator.terms) * self.searched.window_gain;
        (own.best, own.errors) = (series.template.moved(earlier).into(), fit.errors(earlier));
        [own.h0, own.cosi, own.psi] = fit.orientation(self.evaluator.sequence.unit_strain / gain);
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
