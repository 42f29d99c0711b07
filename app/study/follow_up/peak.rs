//! Finds a candidate's peak again in data that the vetoes have changed, and makes its estimates there.

use std::f64::consts::TAU;

use super::fit::{EARTH_RADIUS, Fit};
use super::region::Region;
use super::residual::Residual;
use super::series::{Series, turn};
use super::slope::Slope;
use super::{Followed, Follower, Parameters, stages};
use crate::astro::{Orbit, SIDEREAL_DAY};
use crate::engine::list::FaFb;
use crate::signal::Template;
use crate::sort::SharedSort;
use crate::study::orbit_metric::BinaryStep;

/// A climb ends after so many steps, or when the next would add less than this to 2F.
const STEPS: usize = 25;
const LEAST_GAIN: f64 = 0.02;
/// The shares of Newton's step that are tried in turn.
const SHARES: [f64; 4] = [1.0, 0.4, 0.1, 0.02];
/// The antenna patterns make side peaks at up to this multiple of the Earth's rotation.
pub const SIDE_PEAKS: usize = 4;
const PARTS_OF_DAY: usize = 64;
/// One with this much less 2F is not the source.
const UNLIKELY: f64 = 16.0;
/// In less time than this, in seconds, the Earth's orbit leaves several peaks on the sky.
const SHORT: f64 = 20.0 * SIDEREAL_DAY;
/// They are sought in steps that change the daily phase by this, in radians, up to so many and this metric mismatch.
const SKY_STEP: f64 = 0.8;
const SKY_STEPS: i32 = 6;
const FARTHEST: f64 = 6.0;
/// A binary's are sought from this far along each axis, by the metric. A wrong orbit's strongest sideband lies there.
const ASIDE: f64 = 1.3;
/// So many of the highest points are climbed.
const CLIMBED: usize = 4;
/// Two fits whose difference has less 2F than this are one peak.
const SAME_PEAK: f64 = 2.0;
/// The mismatch that a side peak may have.
const OFF_PEAK: f64 = 0.4;

/// The template moved by each whole number of cycles a day, with about its 2F. The middle one is not moved.
fn daily_peaks(series: &Series) -> [(Template, f64); 2 * SIDE_PEAKS + 1] {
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
    std::array::from_fn(|at| {
        let (mut template, order) = (series.template, at as i32 - SIDE_PEAKS as i32);
        template.spin.0[0] += f64::from(order) / SIDEREAL_DAY;
        (template, two_f(order))
    })
}

impl Follower<'_> {
    fn around(&self, series: &Series) -> Region {
        Region {
            centre: series.template,
            ..self.region(series.template)
        }
    }

    fn fit(&self, series: &Series) -> Fit {
        Fit::of(series, &self.around(series))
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
        (own.best, own.errors) = (series.template.moved(earlier).into(), fit.errors(earlier));
        own.ascending_node = fit.ascending_node();
        [own.h0, own.cosi, own.psi] = fit.orientation(self.calibration.strain);
        series
    }

    /// The highest templates on the sky around that of `series`, if the data are short enough to have side peaks there.
    fn sky_peaks(&self, series: &Series) -> Vec<Template> {
        let on = series
            .demodulator
            .sequence
            .sfts
            .iter()
            .zip(&series.gains)
            .filter(|(_, gain)| **gain > 0.0);
        let mut times = on.map(|(sft, _)| sft.time);
        let span = times
            .next()
            .zip(times.next_back())
            .map_or(0.0, |(first, last)| last - first);
        if span > SHORT || self.region(series.template).sky_radius == 0.0 {
            return Vec::new();
        }
        let (fit, most) = (self.fit(series), FARTHEST * series.two_f());
        let step = (SKY_STEP / (TAU * series.template.spin.frequency() * EARTH_RADIUS)).min(0.15);
        let steps = || (-SKY_STEPS..=SKY_STEPS).map(f64::from);
        let places = steps().flat_map(|east| steps().map(move |north| [east, north]));
        let around = places
            .filter(|[east, north]| (1.0..=f64::from(SKY_STEPS)).contains(&east.hypot(*north)));
        let near = around
            .map(|place| fit.beside(place.map(|steps| steps * step)))
            .filter(|(_, lost)| *lost < most);
        let mut peaks =
            Vec::from_iter(near.flat_map(|(template, _)| daily_peaks(&series.along(template))));
        peaks.shared_sort_by(|a, b| b.1.total_cmp(&a.1));
        peaks.iter().take(CLIMBED).map(|peak| peak.0).collect()
    }

    /// The other peaks that a binary may lie on: beside its own, or beside one of its sidebands.
    fn orbit_peaks(&self, series: &Series) -> Vec<Template> {
        let (Some(_), Some(orbit)) = (self.stages.free_orbits(), series.template.orbit) else {
            return Vec::new();
        };
        let slope = Slope::new(self.around(series), series, &self.stages.coherent().metrics);
        let [orbital, daily] =
            [orbit.period, SIDEREAL_DAY].map(|time| BinaryStep::ith(0, time.recip()));
        let sidebands = [
            BinaryStep::zeros(),
            orbital,
            -orbital,
            daily,
            -daily,
            daily * 2.0,
            daily * -2.0,
        ];
        let aside = slope
            .axes
            .iter()
            .flat_map(|axis| [axis * ASIDE, axis * -ASIDE]);
        let starts = aside.flat_map(|step| sidebands.map(|own| slope.on_sphere(own + step)));
        // Far from its centre, the slope loses some power.
        let (mut peaks, least) = (
            Vec::from_iter(starts.map(|own| slope.climb(own))),
            0.9 * series.two_f() - UNLIKELY,
        );
        peaks.retain(|&(step, two_f)| {
            two_f > least && slope.metric.length(step) > stages::SAME_PEAK
        });
        peaks.shared_sort_by(|a, b| b.1.total_cmp(&a.1));
        peaks.dedup_by(|a, b| slope.metric.length(a.0 - b.0) < stages::SAME_PEAK);
        Vec::from_iter((peaks.iter().take(CLIMBED)).map(|own| slope.region.moved_by(own.0).centre))
    }

    /// Moves `series` to the highest of its side peaks, in frequency, on the sky or in orbit. Gives the others that may
    /// be the source, each with the 2F that it lacks.
    pub(super) fn take_main_peak(&self, series: &mut Series) -> Vec<(Template, f64)> {
        let peaks = daily_peaks(series);
        let is_likely = |(template, two_f): &(Template, f64)| {
            *template != series.template && *two_f > 0.97 * peaks[SIDE_PEAKS].1 - UNLIKELY
        };
        let mut starts = Vec::from_iter(peaks.into_iter().filter(is_likely).map(|peak| peak.0));
        // A line or another source may lie there.
        starts.retain(|&start| Residual::new(&series.along(start)).flaw(OFF_PEAK).is_none());
        starts.extend(self.sky_peaks(series));
        starts.extend(self.orbit_peaks(series));
        let mut peaks = Vec::from_iter(
            starts
                .into_iter()
                .map(|start| self.climbed(series.along(start))),
        );
        peaks.retain(|peak| Residual::new(peak).flaw(OFF_PEAK).is_none());
        if peaks.is_empty() {
            return Vec::new();
        }
        peaks.push(series.clone());
        peaks.shared_sort_by(|a, b| b.two_f().total_cmp(&a.two_f()));
        *series = peaks.remove(0);
        let main = series.wave(series.amplitudes());
        let is_apart = |peak: &&Series| {
            let waves = main.iter().zip(peak.wave(peak.amplitudes()));
            waves
                .map(|(a, b)| 2.0 * (a.1 - b.1).norm_sqr())
                .sum::<f64>()
                > SAME_PEAK
        };
        let rivals = (peaks.iter().filter(is_apart))
            .map(|peak| (peak.template, series.two_f() - peak.two_f()));
        rivals.filter(|rival| rival.1 < UNLIKELY).collect()
    }

    /// Widens the errors until a rival peak that lacks n² in 2F lies within n of them, as on a single peak.
    pub(super) fn allow_for(&self, own: &mut Followed, (rival, lacking): (Template, f64)) {
        let (rival, best) = (
            Parameters::from(rival.moved(-self.searched.to_mid_time())),
            own.best,
        );
        let widen = |error: &mut f64, distance: f64| {
            *error = error.max(distance.abs() / lacking.max(1.0).sqrt())
        };
        widen(&mut own.errors.frequency, rival.frequency - best.frequency);
        widen(&mut own.errors.f1dot, rival.f1dot - best.f1dot);
        widen(&mut own.errors.alpha, (rival.alpha - best.alpha).sin());
        widen(&mut own.errors.delta, rival.delta - best.delta);
        widen(&mut own.errors.f2dot, rival.f2dot - best.f2dot);
        widen(&mut own.errors.f3dot, rival.f3dot - best.f3dot);
        if let (Some(errors), Some(rival), Some(best)) =
            (&mut own.errors.orbit, rival.orbit, best.orbit)
        {
            widen(&mut errors.asini, rival.asini - best.asini);
            widen(&mut errors.period, rival.period - best.period);
            widen(&mut errors.tp, rival.tp - best.tp);
            widen(&mut errors.ecc, rival.ecc - best.ecc);
            widen(
                &mut errors.argp,
                2.0 * (0.5 * (rival.argp - best.argp)).sin(),
            );
            let (best, epoch) = (Orbit::from(best), self.searched.plan.grid.mid_time);
            let later = best.step_to(epoch, &rival.into())[1] / best.rate();
            (own.ascending_node.iter_mut()).for_each(|node| widen(&mut node.error, later));
        }
    }
}
