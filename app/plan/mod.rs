//! A [`SearchSpec`] and its files become an immutable [`Plan`] and its data.

mod band;
mod list;
mod memory;
mod prepare;
mod ranking;
mod resources;
mod share;
mod spec;
mod step;
mod stretch;

pub(crate) use list::ListedSfts;
pub(crate) use memory::check_host_memory;
pub use memory::{host_memory, narrower_band};
pub(crate) use prepare::outline_of_any_width;
pub use prepare::{Outline, Prepared, outline, outline_on, outline_with, prepare};
pub use resources::{DeviceChoice, Resources, Tuning};
pub use share::{Share, Signature, Subgrid};
pub(crate) use spec::TextInput;
pub use spec::{Coherent, DataSpec, Method, SearchSpec, Segments};
pub use stretch::Stretch;

use crate::bank::Grid;
use crate::formats::Input;
use crate::stats::Ranking;

/// All that the engines need to know about a search besides its data.
#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    /// The templates.
    pub grid: Grid,
    /// Those of them that are searched and kept.
    pub share: Share,
    /// How the coarse rows are computed.
    pub coherent: Coherent,
    /// How the candidates are scored again, if they are.
    pub recalculation: Option<Coherent>,
    /// Which templates are kept; its length is 0 with `--semiCohToplist=false`.
    pub ranking: Ranking,
    /// Whether every coarse row is written out (`--printFstat1`).
    pub dump_rows: bool,
    /// Whether each segment's largest coarse 2F is wanted (`--loudestTwoFPerSeg`).
    pub segment_maxima: bool,
    /// The checksums of the SFTs and the other files that it was made from, but for an `@file`.
    pub inputs: Vec<Input>,
}
