//! Which templates are searched: the grid of HierarchSearchGCT, or a list.

mod borders;
mod grid;
mod orbit;
mod sky;
mod spec;
mod spins;

pub(crate) use self::borders::{BORDER_SLACK, Bins};
pub use self::grid::Grid;
pub(crate) use self::orbit::{ORBIT_FLAGS, OrbitSpacing, SftTimes};
pub use self::orbit::{OrbitGrid, OrbitSpec};
pub(crate) use self::sky::{SkyMetric, sky_points};
pub(crate) use self::spec::{AXIS_FLAGS, check_position};
pub use self::spec::{Axis, GridSpec, Refinement, Sky, SkySpacing};
pub(crate) use self::spins::{ROUNDING, Span, SpinBox, Targets};
use crate::astro::GpsTime;
use crate::signal::Template;

/// A set of templates, and the time at which their spins hold.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "banks are few")]
pub enum Bank {
    /// The fine grid of a semicoherent search. [`Data::bank`](crate::Data::bank) lays it out.
    Grid(Grid),
    /// Any templates, in any order.
    List {
        /// The templates.
        templates: Vec<Template>,
        /// The barycentric time at which their spins hold.
        reference_time: GpsTime,
    },
}

impl Bank {
    /// The number of templates.
    pub fn count(&self) -> u64 {
        match self {
            Self::Grid(grid) => grid.template_count(),
            Self::List { templates, .. } => templates.len() as u64,
        }
    }

    /// The barycentric time at which the templates' spins hold.
    pub fn reference_time(&self) -> GpsTime {
        match self {
            Self::Grid(grid) => grid.reference_time,
            Self::List { reference_time, .. } => *reference_time,
        }
    }

    /// Every template. In a grid, frequency varies fastest and the sky position slowest.
    pub fn templates(&self) -> impl Iterator<Item = Template> {
        (0..self.count()).map(move |index| match self {
            Self::Grid(grid) => grid.template(index),
            Self::List { templates, .. } => templates[index as usize],
        })
    }
}
