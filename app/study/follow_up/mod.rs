//! Follows candidates through ever longer segments to full coherence.

mod ascent;
mod climb;
mod fit;
mod follower;
mod lines;
mod loud;
mod orientation;
mod region;
mod residual;
mod scan;
mod series;
mod sources;
mod spectrum;
mod stages;
mod tables;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod transient;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod trial_tests;
mod types;
mod verdict;
mod vetoes;

use self::follower::{Follower, WIDEST_SKY_RADIUS};
pub use self::types::{
    FollowUp, FollowUpRequest, FollowUpStage, Followed, Measured, Parameters, Verdict,
};
use super::Searched;
use super::searched::checked_false_alarm;
use crate::Result;
use crate::engine::list::SftSequence;
use crate::error::StudyError;
use crate::plan;
use crate::search::SearchJob;

/// Follows up candidates of the search `job`. `progress` gets the fraction done.
pub async fn follow_up(
    job: SearchJob<'_>,
    request: &FollowUpRequest,
    progress: &mut dyn FnMut(f64),
) -> Result<FollowUp> {
    request.check()?;
    let mut warnings = Vec::new();
    let mut outline = plan::outline(job.spec, job.files, &mut warnings)?;
    if let Some(epoch) = request.epoch.map(crate::astro::GpsTime::from_secs_f64) {
        let data = [outline.timeline.start, outline.timeline.end];
        crate::formats::check_not_unix("the candidates' reference time", epoch, data)?;
    }
    let searched = Searched::load(&mut outline, job)?;
    let reference_time = searched.plan.grid.reference_time.as_secs_f64();
    let later = request.epoch.map_or(0.0, |epoch| reference_time - epoch);
    let follow_all = async |device: &_| {
        let evaluator = searched.evaluator(device).await?;
        let follower = Follower::new(&searched, &evaluator, request);
        let starts = (request.candidates.iter()).map(|own| own.template().moved(later));
        let outcomes = follower
            .follow_all(&Vec::from_iter(starts), progress)
            .await?;
        if let Some(Err(problem)) = outcomes
            .first()
            .filter(|_| outcomes.iter().all(Result::is_err))
        {
            return Err(problem.clone().into());
        }
        let mut candidates = Vec::new();
        for (outcome, start) in outcomes.into_iter().zip(&request.candidates) {
            let start = start.template().moved(later).into();
            candidates.push(outcome.unwrap_or_else(|problem| Followed {
                start,
                best: start,
                reason: problem.to_string(),
                ..Followed::default()
            }));
        }
        follower.veto(&mut candidates);
        if candidates.iter().any(loud::is_loud) {
            outline.conditioning.assumed_noise = Some(vec![evaluator.sequence.noise()]);
            let plain = outline.load(job.files)?.data;
            let plain = SftSequence::new(&plain, searched.plan.grid.mid_time);
            for own in candidates.iter_mut().filter(|own| loud::is_loud(own)) {
                follower.refit(own, &plain);
            }
        }
        Ok(candidates)
    };
    let candidates = searched.on_device(&mut warnings, follow_all).await?;
    let mut skipped = (1..)
        .zip(&candidates)
        .filter(|(_, own)| own.verdict == Verdict::Skipped);
    if let Some((number, Followed { reason, .. })) = skipped.next() {
        let count = 1 + skipped.count();
        warnings.push(format!(
            "{count} candidate(s) are skipped, first #{number}: {reason}"
        ));
    }
    Ok(FollowUp {
        format: 1,
        provenance: searched.provenance(),
        reference_time,
        detectors: searched.detector_names(),
        candidates,
        warnings,
    })
}

impl FollowUpRequest {
    /// Fails if no search could serve it.
    pub fn check(&self) -> Result<()> {
        if (self.sky_radius).is_some_and(|radius| !(0.0..=WIDEST_SKY_RADIUS).contains(&radius)) {
            let limit = WIDEST_SKY_RADIUS;
            return Err(StudyError::SkyRadius { limit }.into());
        }
        checked_false_alarm(self.false_alarm).map(drop)
    }
}
