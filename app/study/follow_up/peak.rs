//! Finds a candidate's peak again in data that the vetoes have changed, and makes its estimates there.

use super::fit::Fit;
use super::residual::Residual;
use super::series::{SIDEREAL_DAY, Series, turn};
use super::{Followed, Follower, Parameters};
use crate::engine::list::{FaFb, captured_power};
use crate::signal::Template;

/// A climb ends after so many steps, or when the next would add less than this to 2F.
const STEPS: usize = 25;
const LEAST_GAIN: f64 = 0.02;
/// The shares of Newton's step that are tried in turn.
const SHARES: [f64; 4] = [1.0, 0.4, 0.1, 0.02];
/// The antenna patterns make side peaks at up to this multiple of the Earth's rotation.
const SIDE_PEAKS: i32 = 4;
const PARTS_OF_DAY: usize = 64;
/// One with this much less 2F is not the source.
const UNLIKELY: f64 = 14.0;
/// The mismatch that it may have before it is climbed.
const OFF_PEAK: f64 = 0.4;

/// The template's frequency, moved by whole cycles a day, if that may give a higher 2F.
fn side_peak<'s>(series: &Series<'s>) -> Option<Series<'s>> {
    let mut parts = [FaFb::default(); PARTS_OF_DAY];
    for (at, sft) in series.demodulator.sequence.sfts.iter().enumerate() {
        // Times before the reference are negative.
        let part = (sft.time * (PARTS_OF_DAY as f64 / SIDEREAL_DAY) + (PARTS_OF_DAY << 20) as f64)
            as usize
            % PARTS_OF_DAY;
        parts[part] = parts[part] + series.sum([at]);
    }
    let two_f = |order: i32| {
        let turned = |(at, &FaFb { fa, fb, matrix }): (i32, &FaFb)| {
            let phase = turn(-f64::from(order * at) / PARTS_OF_DAY as f64);
            FaFb {
                fa: fa * phase,
                fb: fb * phase,
                matrix,
            }
        };
        (0..).zip(&parts).map(turned).sum::<FaFb>().two_f()
    };
    let order = (-SIDE_PEAKS..=SIDE_PEAKS)
        .filter(|order| *order != 0)
        .max_by_key(|&order| two_f(order).to_bits())?;
    let mut template = series.template;
    template.spin.0[0] += f64::from(order) / SIDEREAL_DAY;
    (two_f(order) > 0.97 * two_f(0) - UNLIKELY).then(|| series.along(template))
}

impl Follower<'_> {
    fn fit(&self, series: &Series) -> Fit {
        let mut region = self.region(series.template);
        region.centre = series.template;
        Fit::of(series, &region)
    }

    pub(super) fn climbed<'s>(&self, mut series: Series<'s>) -> Series<'s> {
        for _ in 0..STEPS {
            let (fit, two_f) = (self.fit(&series), series.two_f());
            let shares = SHARES
                .into_iter()
                .filter(|share| share * fit.gain > LEAST_GAIN);
            match shares
                .map(|share| series.along(fit.stepped(share)))
                .find(|next| next.two_f() > two_f)
            {
                Some(next) => series = next,
                None => break,
            }
        }
        series
    }

    /// Replaces the estimates with those at the peak of `series`, whose noise has `floor` times its expected power.
    pub(super) fn estimate<'s>(
        &self,
        own: &mut Followed,
        series: &Series<'s>,
        floor: f64,
    ) -> Series<'s> {
        let series = self.climbed(series.precise());
        let fit = self.fit(&series.clone().weighted(&|_| floor.sqrt().recip() as f32));
        let earlier = -self.searched.to_mid_time();
        let gain = captured_power(self.evaluator.terms) * self.searched.window_gain;
        (own.best, own.errors) = (series.template.moved(earlier).into(), fit.errors(earlier));
        [own.h0, own.cosi, own.psi] = fit.orientation(self.evaluator.sequence.unit_strain / gain);
        series
    }

    /// Moves `series` to a side peak that is higher. Gives the other of the two if it is nearly as likely, and its chance.
    pub(super) fn take_main_peak(&self, series: &mut Series) -> Option<(Template, f64)> {
        // A line or another source may lie there.
        let mut side = self.climbed(
            side_peak(series).filter(|side| Residual::new(side).flaw(OFF_PEAK).is_none())?,
        );
        if side.two_f() > series.two_f() {
            std::mem::swap(&mut side, series);
        }
        Some((
            side.template,
            1.0 / (1.0 + (0.5 * (series.two_f() - side.two_f())).exp()),
        ))
    }

    /// Widens the errors by the chance that the source is at a `rival` peak.
    pub(super) fn allow_for(&self, own: &mut Followed, rival: Option<(Template, f64)>) {
        let Some((rival, chance)) = rival else { return };
        let (rival, best) = (
            Parameters::from(rival.moved(-self.searched.to_mid_time())),
            own.best,
        );
        let widen = |error: &mut f64, distance: f64| *error = error.hypot(chance.sqrt() * distance);
        widen(&mut own.errors.frequency, rival.frequency - best.frequency);
        widen(&mut own.errors.f1dot, rival.f1dot - best.f1dot);
        widen(&mut own.errors.alpha, (rival.alpha - best.alpha).sin());
        widen(&mut own.errors.delta, rival.delta - best.delta);
    }
}
