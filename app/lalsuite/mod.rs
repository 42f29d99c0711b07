//! LALSuite's command lines and result files, as adapters to the typed search.

mod config;
mod flags;
mod fstat;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod fuzz;
mod grid;
pub mod options;
mod output;
mod pasted;
mod planning;
mod prediction;
mod print;
mod ranking;
mod recorded;
mod resources;
mod simulation;
mod timing;
mod unit;

pub use crate::limits::MAX_THREADS;
pub use config::Config;
#[cfg(feature = "python")]
pub(crate) use config::data as data_spec;
pub use flags::SEARCH_FLAGS;
pub use fstat::{FSTAT_FLAGS, FstatCommand, FstatFile, FstatWriter};
pub(crate) use output::Outputs;
pub use pasted::PastedCommand;
pub use planning::{PlanRequest, Proposal, propose};
pub use prediction::{PREDICT_FLAGS, PredictCommand};
pub(crate) use print::{as_args, flags_of};
pub use recorded::{
    CandidateTable, read_candidate_table, recorded_options, recorded_reference_time,
    recorded_result,
};
pub use resources::{MAX_GPU_SLOTS, parse_device, parse_gpu_load, parse_gpu_memory, parse_tuning};
pub use simulation::{SIMULATE_FLAGS, SimulateCommand};
pub use unit::{FILE_FLAGS, LOCAL_FLAGS, UNMERGEABLE_FLAGS, unit_of};
#[cfg(test)]
pub(crate) use {grid::grid_of, print::segment};
