//! The signal model: templates, their phase, the metric between them, and amplitude parameters.

mod amplitude;
mod metric;
mod orbit;
mod phase;
mod template;
mod timing_model;

pub use amplitude::{AntennaMatrix, complex_amplitudes, in_patterns};
pub use metric::{Metric, SegmentMetrics};
pub use orbit::OrbitStep;
pub use phase::{
    Offset, direction_of, offset_spin, phase_derivatives, position_of, sky_offset, sky_part,
    spin_offset, tangents, unit_offset,
};
pub use template::Template;
pub use timing_model::{Astrometry, Ellipse, EvolvingOrbit, FrequencySeries, TimingModel};
