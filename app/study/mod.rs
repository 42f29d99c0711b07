//! The steps around a search: preparing data before it, and vetting candidates after it.

mod algebra;
mod baseband;
pub mod charts;
pub mod clean;
pub mod cluster;
mod follow_up;
mod in_turns;
pub mod inspect;
pub mod lines;
mod metric;
mod planner;
pub mod report;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod scene;
mod sensitivity;
mod sky_grid;
pub mod statistics;
#[cfg(feature = "native")]
pub mod strain;
mod survey;
mod trace;

pub use follow_up::{
    FollowUp, FollowUpRequest, FollowUpStage, Followed, Measured, Parameters, Verdict, follow_up,
};
pub use planner::{Estimate, PlanRequest, Proposal, Target, estimate, propose, propose_for_hands};
pub(crate) use planner::{Gauge, sketch};
pub use sensitivity::{
    Efficiency, Sensitivity, SensitivityRequest, SkyChoice, Threshold, Trial, sensitivity,
};
pub use survey::{DetectorSurvey, FileVerdict, Survey, survey};
pub use trace::{SegmentTrace, Trace, trace};
