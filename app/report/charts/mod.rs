//! The figures of a study, which the page and the report share.

mod candidate;
mod data;
mod findings;
mod followed;
mod limits;
mod profile;

pub use candidate::{growth, per_segment};
pub use data::{spectrum, up_time};
pub use findings::{Findings, Place, Sample, statistic_label};
pub use followed::{ORBIT_LABELS, estimates, stages, verdict, with_error};
pub use limits::limits;
pub(super) use profile::profile;

use crate::plot::{Axis, Scale};

const DAY: f64 = 86_400.0;

/// An axis of days from the first of some GPS `times`, and that time.
fn time_axis(times: &[f64]) -> (Axis, impl Fn(f64) -> f64 + use<>) {
    let start = times.iter().copied().fold(f64::MAX, f64::min).floor();
    let days = move |time: f64| (time - start) / DAY;
    let all: Vec<f64> = times.iter().copied().map(days).collect();
    let label = format!("Time since GPS {start:.0}");
    (Axis::over(&label, "days", Scale::Linear, &all), days)
}

/// An axis with room around one coordinate of some points.
fn axis_around(
    label: &str,
    unit: &'static str,
    scale: Scale,
    points: &[[f64; 2]],
    at: usize,
) -> Axis {
    let values: Vec<f64> = points.iter().map(|point| point[at]).collect();
    Axis::over(label, unit, scale, &values).padded()
}
