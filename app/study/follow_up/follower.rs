//! Takes candidates of one loaded band to their coherent peaks.

use std::f64::consts::FRAC_PI_2;

use super::ascent::Ascent;
use super::fit::Fit;
use super::region::Region;
use super::stages::Stages;
use super::{FollowUpRequest, FollowUpStage, Followed, Verdict};
use crate::engine::in_parallel;
use crate::engine::list::{Evaluator, FaFb, captured_power};
use crate::error::StudyError;
use crate::signal::{SegmentMetrics, Template};
use crate::stats::distributions::chi2_threshold;
use crate::study::sky_grid::SkyGrid;
use crate::study::{Searched, Trace, USUAL_FALSE_ALARM};
use crate::{Error, Result};

/// The default sky radius in steps of the search's grid, and the most that it may be in radians.
const SKY_STEPS: f64 = 6.0;
pub(super) const WIDEST_SKY_RADIUS: f64 = 0.3;
const TRACED: usize = 20;

/// What the candidates of one search share.
pub(in crate::study) struct Follower<'a> {
    pub(super) searched: &'a Searched,
    pub(super) evaluator: &'a Evaluator<'a>,
    pub(super) stages: Stages,
    sky_radius: f64,
    false_alarm: f64,
    /// The sum of 2F that noise may reach in the search.
    pub(super) loud: f64,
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
        let dof = 4.0 * searched.data.segments.len() as f64;
        Self {
            searched,
            evaluator,
            stages: Stages::new(&evaluator.sequence, grid, sky_step),
            sky_radius: request.sky_radius.unwrap_or(usual),
            false_alarm,
            loud: chi2_threshold(false_alarm / grid.template_count() as f64, dof),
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
        }
    }

    /// Follows each of `starts`, which hold at the search's reference time, and judges it by its own 2F.
    pub async fn follow_all(
        &self,
        starts: &[Template],
        progress: &mut dyn FnMut(f64),
    ) -> Result<Vec<Result<Followed, StudyError>>> {
        in_parallel(starts.len(), progress, async |at| {
            let start = starts[at];
            if !start.sky.alpha.is_finite()
                || !(0.0..FRAC_PI_2 + 1e-6).contains(&start.sky.delta.abs())
            {
                return Ok(Err(StudyError::NotOnSky { candidate: at + 1 }));
            }
            match self.follow(start, at < TRACED).await {
                Err(Error::Study(problem)) => Ok(Err(problem)),
                outcome => outcome.map(Ok),
            }
        })
        .await
    }

    /// `start` holds at the search's reference time.
    pub(super) async fn follow(&self, start: Template, is_traced: bool) -> Result<Followed> {
        let evaluator = self.evaluator;
        let (later, captured) = (self.searched.to_mid_time(), captured_power(evaluator.terms));
        let start_two_f = Trace::all(evaluator, &[start], later).await?[0].mean_two_f();
        let region = self.region(start);
        let chance = self.false_alarm / self.stages.trials(&region);
        let threshold = self.searched.noise_scale * captured * chi2_threshold(chance, 4.0);
        let Ascent {
            peaks,
            top,
            values,
            two_f,
        } = self.best_ascent(region, threshold).await?;

        let stages = self.report_stages(peaks.iter().map(|peak| peak.sum), two_f);
        let FaFb { fa, fb, matrix } = values.coherent();
        let fit = Fit::new(&evaluator.sequence, &top, matrix.best_amplitudes(fa, fb));
        let [h0, cosi, psi] = fit
            .orientation(evaluator.sequence.unit_strain / (captured * self.searched.window_gain));
        let mut followed = Followed {
            start: start.into(),
            start_two_f,
            kept: (two_f - 4.0) / (stages[stages.len() - 1].expected - 4.0).max(1.0),
            stages,
            verdict: Verdict::Inconclusive,
            reason: String::new(),
            two_f,
            detector_two_f: (values.coherent_by_detector().iter().map(FaFb::two_f_if_any))
                .collect(),
            threshold,
            best: top.centre.moved(-later).into(),
            errors: fit.errors(-later),
            h0,
            cosi,
            psi,
            transient: None,
            trace: is_traced.then(|| Trace::new(evaluator, &values)),
        };
        if let Some(trace) = &mut followed.trace {
            trace.add_growth(evaluator, top.centre).await?;
        }
        (followed.verdict, followed.reason) = self.verdict(&followed);
        Ok(followed)
    }

    /// The stages, from their best sums of 2F. The last has the final `two_f` instead.
    fn report_stages(&self, sums: impl Iterator<Item = f64>, two_f: f64) -> Vec<FollowUpStage> {
        let mut first_excess = None;
        let stage = |(metrics, sum): (&SegmentMetrics, f64)| {
            let count = metrics.segments.len() as f64;
            let sum = if count == 1.0 { two_f } else { sum };
            FollowUpStage {
                segments: metrics.segments.len(),
                length: metrics.length,
                two_f: sum / count,
                expected: 4.0 + *first_excess.get_or_insert(sum - 4.0 * count) / count,
            }
        };
        self.stages.reported().zip(sums).map(stage).collect()
    }
}
