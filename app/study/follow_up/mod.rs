//! Follows candidates through ever longer segments to full coherence.

mod ascent;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod binary_tests;
mod climb;
mod fit;
mod follower;
mod lines;
mod loud;
mod orbit;
mod orientation;
mod particles;
mod peak;
mod portion;
mod region;
mod residual;
mod scan;
mod series;
mod slope;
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

pub(super) use self::follower::Follower;
use self::follower::WIDEST_SKY_RADIUS;
pub use self::portion::{Following, Portion, Reached};
pub(super) use self::series::{Wave, turn};
pub use self::types::{FollowUp, FollowUpRequest, FollowUpStage, Followed, Measured, Verdict};
use super::searched::checked_false_alarm;
use super::{Parameters, WholeSearch};
use crate::Result;
use crate::error::StudyError;
use crate::search::SearchJob;

/// Follows up candidates of the search `job`. `progress` gets the fraction done.
pub async fn follow_up(
    job: SearchJob<'_>,
    request: &FollowUpRequest,
    progress: &mut dyn FnMut(f64),
) -> Result<FollowUp> {
    request.check()?;
    let mut warnings = Vec::new();
    let whole = WholeSearch::open(job, &mut warnings)?;
    let mut outcome = whole.follow_up(request, progress).await?;
    warnings.append(&mut outcome.warnings);
    Ok(FollowUp {
        warnings,
        ..outcome
    })
}

impl WholeSearch<'_> {
    /// Holds all outcomes in memory. `progress` gets the fraction done.
    pub(crate) async fn follow_up(
        &self,
        request: &FollowUpRequest,
        progress: &mut dyn FnMut(f64),
    ) -> Result<FollowUp> {
        (self.resume_follow_up(request, Vec::new(), &mut |batch| batch, progress)).await
    }

    /// The same, where each batch of outcomes before the vetoes passes through `record`. An interrupted follow-up of the same
    /// request continues after the `earlier` ones.
    pub async fn resume_follow_up(
        &self,
        request: &FollowUpRequest,
        earlier: Vec<Reached>,
        record: &mut dyn FnMut(Vec<Reached>) -> Vec<Reached>,
        progress: &mut dyn FnMut(f64),
    ) -> Result<FollowUp> {
        let (portions, count) = (self.portions(request)?, request.candidates.len());
        let (portions, mut following) = (Vec::from_iter(&portions), Following::new(self));
        let (mut candidates, mut loud) = (vec![Followed::default(); count], vec![None; count]);
        let mut place = |own: Reached| {
            loud[own.number] = own.loud_at();
            candidates[own.number] = own.followed;
        };
        let (done, mut before) = (earlier.len(), 0);
        earlier.into_iter().for_each(&mut place);
        for portion in &portions {
            let keep = &mut |batch: Vec<Reached>| {
                record(batch).into_iter().for_each(&mut place);
                Ok(())
            };
            let show = &mut |place| progress((before as f64 + place) / count as f64);
            let places = done.saturating_sub(before)..portion.numbers.len();
            if !places.is_empty() {
                following.follow(portion, places, keep, show).await?;
            }
            before += portion.numbers.len();
        }
        let mut skipped = (0..count).filter(|&at| candidates[at].verdict == Verdict::Skipped);
        let skipped = skipped.next().map(|first| (1 + skipped.count(), first));
        if let Some(problem) = following
            .problem
            .take()
            .filter(|_| skipped == Some((count, 0)))
        {
            return Err(problem.into());
        }
        let mut judged = Vec::new();
        for portion in &portions {
            let reached = |number: usize| Reached {
                number,
                is_loud: loud[number].is_some(),
                followed: candidates[number].clone(),
            };
            let [_, seen] = portion.to_judge(&portions, &loud);
            if !seen.is_empty() {
                let seen = seen.into_iter().map(reached).collect();
                judged.append(&mut following.judge(portion, seen).await?);
            }
        }
        for own in judged {
            candidates[own.number] = own.followed;
        }
        let mut warnings = following.warnings;
        warnings
            .extend(skipped.map(|(count, at)| skipped_warning(count, at, &candidates[at].reason)));
        Ok(FollowUp {
            candidates,
            warnings,
            ..self.empty_follow_up()
        })
    }

    /// The outcome for no candidates.
    pub fn empty_follow_up(&self) -> FollowUp {
        FollowUp {
            format: 1,
            provenance: self.provenance(),
            reference_time: self.reference_time(),
            detectors: self.detector_names(),
            has_orbits: self.outline.plan.grid.orbits.is_some(),
            candidates: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

/// For `count` skipped candidates, of which the one at the place `first` has this `reason`.
pub fn skipped_warning(count: usize, first: usize, reason: &str) -> String {
    format!(
        "{count} candidate(s) are skipped, first #{}: {reason}",
        first + 1
    )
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
