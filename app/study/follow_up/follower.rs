//! Takes candidates of one loaded band to their coherent peaks.

use std::f64::consts::FRAC_PI_2;

use super::ascent::{Ascent, FAR};
use super::fit::Fit;
use super::peak::SIDE_PEAKS;
use super::region::Region;
use super::series::Demodulator;
use super::stages::{Stages, Thresholds};
use super::{FollowUpRequest, FollowUpStage, Followed, Verdict};
use crate::Result;
use crate::astro::SIDEREAL_DAY;
use crate::engine::baseband::{Baseband, Basebands, Layout};
use crate::engine::list::{Evaluator, FStatistic, FaFb};
use crate::error::StudyError;
use crate::signal::{OrbitStep, Template, direction_of, sky_offset, spin_offset, unit_offset};
use crate::stats::distributions::chi2_threshold;
use crate::study::likelihood::Calibration;
use crate::study::sky_grid::SkyGrid;
use crate::study::{Searched, USUAL_FALSE_ALARM};

/// The default sky radius in steps of the search's grid, and the most that it may be in radians.
const SKY_STEPS: f64 = 6.0;
pub(super) const WIDEST_SKY_RADIUS: f64 = 0.3;
/// Candidates whose values in all segments are in memory together.
const TOGETHER: usize = 1024;

/// What the candidates of one search share.
pub(in crate::study) struct Follower<'a> {
    pub(super) searched: &'a Searched,
    pub(super) evaluator: &'a Evaluator<'a>,
    pub(super) stages: Stages<'a>,
    pub(super) calibration: Calibration,
    sky_radius: f64,
    /// Whether a source may lie beyond that, because the sky grid is so coarse.
    pub(super) is_radius_capped: bool,
    false_alarm: f64,
}

impl<'a> Follower<'a> {
    pub fn new(
        searched: &'a Searched,
        evaluator: &'a Evaluator<'a>,
        request: &FollowUpRequest,
    ) -> Self {
        let grid = &searched.plan.grid;
        let sky_step = SkyGrid::new(&grid.sky).spacing();
        let usual = (SKY_STEPS * sky_step).min(WIDEST_SKY_RADIUS);
        let false_alarm = request.false_alarm.unwrap_or(USUAL_FALSE_ALARM);
        let sky_radius = request.sky_radius.unwrap_or(usual);
        let demodulator = Demodulator {
            sequence: &evaluator.sequence,
            windows: &searched.windows,
            terms: evaluator.terms,
        };
        Self {
            searched,
            evaluator,
            stages: Stages::new(demodulator, grid, sky_step, sky_radius),
            calibration: Calibration::of(evaluator, searched.window_gain, searched.noise_scale),
            sky_radius,
            is_radius_capped: request.sky_radius.is_none() && 2.0 * sky_step > WIDEST_SKY_RADIUS,
            false_alarm,
        }
    }

    /// Around `centre`, which holds at the search's reference time.
    pub(super) fn region(&self, centre: Template) -> Region {
        let grid = &self.searched.plan.grid;
        Region {
            centre: centre.moved(self.searched.to_mid_time()),
            free: [
                true,
                true,
                grid.counts[2] * grid.refinement[1] > 1,
                grid.counts[3] > 1,
            ],
            sky_radius: self.sky_radius,
            orbit_scales: (self.stages.orbits.as_ref())
                .map_or(OrbitStep::zeros(), |own| own.scales),
            epoch: grid.mid_time,
            position: (self.stages.orbits.as_ref()).map_or([0.0; 3].into(), |own| own.position),
        }
    }

    pub fn basebands(&self) -> &Basebands<'a> {
        &self.stages.basebands
    }

    /// Follows each of `starts`, which hold at the search's reference time, and judges it by its own 2F.
    pub async fn follow_all(
        &self,
        starts: &[Template],
        progress: &mut dyn FnMut(f64),
    ) -> Result<Vec<Result<Followed, StudyError>>> {
        let start_two_fs = self.start_two_fs(starts).await?;
        let follow = async |at: usize, baseband: &mut Baseband| {
            let (mut followed, ascent) = self
                .follow(baseband, starts[at], start_two_fs[at].clone()?)
                .await;
            if !self.is_dropped(&ascent.peaks) {
                self.add_estimates(&mut followed, &ascent);
            }
            Ok(followed)
        };
        (self
            .basebands()
            .each(self.evaluator, starts.len(), progress, follow))
        .await
    }

    /// The mean 2F of each template, or why it cannot be followed.
    async fn start_two_fs(&self, starts: &[Template]) -> Result<Vec<Result<f64, StudyError>>> {
        let (later, segments) = (
            self.searched.to_mid_time(),
            &self.evaluator.sequence.segments,
        );
        let mut all = Vec::with_capacity(starts.len());
        for starts in starts.chunks(TOGETHER) {
            let moved = Vec::from_iter(starts.iter().map(|start| start.moved(later)));
            for (Template { sky, spin, orbit }, values) in starts
                .iter()
                .zip(self.evaluator.evaluate_in(segments, &moved).await?)
            {
                let (candidate, frequency) = (all.len() + 1, spin.frequency());
                all.push(
                    if !sky.alpha.is_finite() || !(0.0..FRAC_PI_2 + 1e-6).contains(&sky.delta.abs())
                    {
                        Err(StudyError::NotOnSky { candidate })
                    } else if let Err(problem) = self.searched.plan.grid.check_kind(orbit.is_some())
                    {
                        Err(problem)
                    } else if !values.is_in_band {
                        Err(StudyError::OutsideBand { frequency })
                    } else {
                        Ok(values.mean_two_f())
                    },
                );
            }
        }
        Ok(all)
    }

    /// In the search's segments, for a template at its reference time.
    pub async fn values_at(&self, baseband: &mut Baseband<'_>, template: Template) -> FStatistic {
        baseband.heterodyne(self.region(template).centre, true);
        baseband.amplitudes(&self.stages.reported()[0]).await
    }

    /// Whether two templates at the search's reference time lie on one peak of its statistic, or its daily side peaks.
    pub fn is_near(&self, one: Template, other: Template) -> bool {
        let [one, other] = [one, other].map(|own| self.region(own).centre);
        let on_sky = (direction_of(other.sky) - direction_of(one.sky)) * one.spin.frequency();
        let metric = &self.stages.first().metric;
        let side_peaks = metric.length(unit_offset(0) * (SIDE_PEAKS as f64 / SIDEREAL_DAY));
        if one.orbit.is_some() {
            // Another orbit can make up for the spins, so the frequencies at the detectors are compared.
            let [a, b] = [one, other].map(|own| self.evaluator.sequence.views(own));
            let gaps = (a.iter().zip(&b))
                .map(|(a, b)| a.bin_position(one.spin, 1.0) - b.bin_position(other.spin, 1.0));
            let hertz = gaps.map(f64::abs).sum::<f64>() / a.len() as f64;
            let sideband = one.orbit.map_or(0.0, |own| own.period.recip());
            return metric.length(unit_offset(0) * (hertz - sideband).max(0.0)) < FAR + side_peaks;
        }
        metric.length(spin_offset(one.spin, other.spin) + sky_offset(on_sky)) < FAR + side_peaks
    }

    /// What noise may reach in the search and the follow-ups of all its templates.
    pub(super) fn thresholds(&self, region: &Region) -> Thresholds {
        let orbits = (self.stages.orbits.as_ref()).map_or([1.0; 2], |own| own.trials(region));
        let stages = [self.stages.first(), &self.stages.coherent().metrics];
        let [first, coherent] = [0, 1].map(|at| {
            let stage = stages[at];
            let chance = self.false_alarm / (self.stages.trials(region, stage) * orbits[at]);
            self.calibration.noise * chi2_threshold(chance, 4.0 * stage.segments.len() as f64)
        });
        Thresholds { first, coherent }
    }

    /// The outcome without estimates. `start` holds at the search's reference time.
    pub async fn follow(
        &self,
        baseband: &mut Baseband<'_>,
        start: Template,
        start_two_f: f64,
    ) -> (Followed, Ascent) {
        let region = self.region(start);
        let thresholds = self.thresholds(&region);
        let ascent = self.best_ascent(baseband, region, thresholds).await;
        let Ascent {
            peaks,
            top,
            values,
            two_f,
        } = &ascent;
        let stages = self.report_stages(peaks.iter().map(|peak| peak.sum), *two_f);
        let last = stages[stages.len() - 1];
        let count = last.segments as f64;
        let mut followed = Followed {
            start: start.into(),
            start_two_f,
            kept: count * (last.two_f - 4.0) / (count * (last.expected - 4.0)).max(1.0),
            stages,
            two_f: *two_f,
            detector_two_f: Vec::from_iter(
                values.coherent_by_detector().iter().map(FaFb::two_f_if_any),
            ),
            threshold: thresholds.coherent,
            best: top.centre.moved(-self.searched.to_mid_time()).into(),
            ..Followed::default()
        };
        (followed.verdict, followed.reason) = match self.is_dropped(peaks) {
            true => (
                Verdict::Rejected,
                format!(
                    "with {} segments the mean 2F reaches {:.1}, where a signal's would grow to about {:.1}",
                    last.segments, last.two_f, last.expected
                ),
            ),
            false => self.verdict(&followed),
        };
        (followed, ascent)
    }

    fn add_estimates(&self, followed: &mut Followed, Ascent { top, values, .. }: &Ascent) {
        if top.centre.orbit.is_some() {
            self.estimate(followed, &self.series(followed), 1.0);
            return;
        }
        let (sequence, FaFb { fa, fb, matrix }) = (&self.evaluator.sequence, values.coherent());
        let fit = Fit::new(sequence, top, matrix.best_amplitudes(fa, fb));
        [followed.h0, followed.cosi, followed.psi] = fit.orientation(self.calibration.strain);
        followed.errors = fit.errors(-self.searched.to_mid_time());
    }

    /// The stages, from their best sums of 2F. The last has the final `two_f` instead.
    fn report_stages(&self, sums: impl Iterator<Item = f64>, two_f: f64) -> Vec<FollowUpStage> {
        let mut first_excess = None;
        let stage = |(Layout { metrics, .. }, sum): (&Layout, f64)| {
            let count = metrics.segments.len() as f64;
            let sum = if count == 1.0 { two_f } else { sum };
            FollowUpStage {
                segments: metrics.segments.len(),
                length: metrics.length,
                two_f: sum / count,
                expected: 4.0 + *first_excess.get_or_insert(sum - 4.0 * count) / count,
            }
        };
        self.stages.reported().iter().zip(sums).map(stage).collect()
    }
}
