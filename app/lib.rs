//! A search for continuous gravitational waves that runs on any GPU.
//!
//! It is the semicoherent search of LALSuite's `HierarchSearchGCT`. The data are cut into segments,
//! the F-statistic 2F is computed in each, and its sums over the segments are ranked on a finer grid
//! of spin-downs. Times are GPS seconds, angles are equatorial J2000 radians, and frequencies are the
//! wave's, in Hz.
//!
//! Open [`Data`] from disk, from bytes or from a [`Simulation`]. Then search it as a [`SearchSpec`]
//! describes, follow up the candidates, or ask for 2F at any [`Template`]:
//!
//! ```
#![doc = include_str!("../docs/library.rs")]
//! ```
//!
//! To take HierarchSearchGCT's flags and produce its result files, give a [`Config`] to [`Search::run`]:
//!
//! ```
#![doc = include_str!("../docs/example.rs")]
//! ```

mod api;
mod astro;
mod bank;
mod bench;
mod campaign;
mod compare;
mod data;
mod demo;
mod demo_only;
mod engine;
mod error;
mod fft;
mod formats;
mod fstat;
mod lalsuite;
mod limits;
mod parallel;
mod plan;
mod plot;
#[cfg(feature = "python")]
mod python;
mod report;
mod search;
mod signal;
mod sort;
mod stats;
mod study;

/// What the `chirpless` command and the web pages use beyond the public interface. Any release may change it.
#[doc(hidden)]
pub mod internal {
    macro_rules! export {
        ($($module:ident),*) => {
            $(pub mod $module { pub use crate::$module::*; })*
        };
    }
    export!(
        astro, bank, bench, campaign, compare, data, demo, formats, fstat, lalsuite, plan, plot,
        report, stats, study
    );

    /// Offers a search the browser's Web Workers, as CPU engines, to read the SFTs and to make their time series.
    pub fn use_workers(
        session: &mut crate::Session,
        engines: workers::WorkerPool,
        [readers, synthesisers]: [workers::SpareWorkers; 2],
    ) {
        (session.workers, session.readers, session.synthesisers) = (engines, readers, synthesisers);
    }

    pub use crate::demo_only::link_everything;
    pub use crate::engine::{SCREEN_STACKS, SharedDevice, synthesis, workers};
    pub use crate::search::{SearchCache, SearchJob, is_damaged_checkpoint, readers};
}

#[cfg(not(target_arch = "wasm32"))]
pub use self::formats::Disk;
#[doc(inline)]
pub use self::{
    api::{Data, Search},
    astro::{Detector, GpsTime, Orbit, SkyPosition, Spin, SsbPrecision},
    bank::{Axis, Bank, Grid, GridSpec, OrbitGrid, OrbitSpec, Refinement, Sky, SkySpacing},
    data::Simulation,
    engine::list::{FStatistic, FaFb},
    engine::profile::{Cost, Profile, Step, Work},
    engine::{AdapterReport, DeviceInfo, DeviceKind},
    error::{
        BlockProblem, CampaignError, CapacityError, DataError, DeviceError, Error, FileProblem,
        GpuBuffer, OutOfMemory, Quantity, RecipeError, Result, SettingError, SftId, SftProblem,
        SimulationError, StrainProblem, StudyError, TimingError, ValueError,
    },
    formats::{Files, Injection, Input, MemoryFiles, Provenance, Source, Store, Transient},
    lalsuite::Config,
    plan::{Coherent, DataSpec, DeviceChoice, Method, Resources, SearchSpec, Segments, Tuning},
    search::{Control, Event, Outcome, Progress, Session, Setup, Snapshot},
    signal::{AntennaMatrix, Template},
    stats::{
        Candidate, LinePrior, LoudestSegment, Peak, Ranking, Recalculated, Score, Statistic,
        Toplist,
    },
    study::{
        FollowUp, FollowUpStage, Followed, Harmonic, KnownPulsars, Marginal, Measured,
        OrbitParameters, Parameters, Posterior, PosteriorRequest, PulsarRequest, PulsarResult,
        PulsarVerdict, SegmentTrace, SkippedPulsar, Trace, Verdict,
    },
};
