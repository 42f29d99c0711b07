//! The steps around a search: planning it, and then vetting its candidates and measuring its sensitivity.

pub mod cluster;
mod csv;
mod digest;
mod follow_up;
mod likelihood;
mod orbit_metric;
mod parameters;
mod planner;
mod posterior;
pub(crate) mod profile;
mod pulsars;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod scene;
mod searched;
mod sensitivity;
mod sky_grid;
mod trace;
mod whole;

pub use digest::FollowUpDigest;
pub use follow_up::{
    FollowUp, FollowUpRequest, FollowUpStage, Followed, Following, Measured, Portion, Reached,
    Verdict, follow_up, skipped_warning,
};
pub use parameters::{OrbitParameters, Parameters};
pub use planner::{Estimate, Target, estimate};
pub(crate) use planner::{Estimator, Goal, design_search};
pub(crate) use posterior::posterior;
pub use posterior::{Marginal, Posterior, PosteriorRequest};
pub use pulsars::{
    Harmonic, KnownPulsars, PulsarRequest, PulsarResult, PulsarVerdict, SkippedPulsar, Wave,
    known_pulsars,
};
pub(crate) use searched::{Searched, USUAL_FALSE_ALARM};
pub use sensitivity::{
    BandLimit, BandMark, Efficiency, Injections, Losses, PartOutcome, SearchResult, Sensitivity,
    SensitivityRequest, SkyChoice, Stage, Threshold, Trial, TrialLog, sensitivity,
};
pub use trace::{SegmentTrace, Trace, trace};
pub use whole::WholeSearch;
