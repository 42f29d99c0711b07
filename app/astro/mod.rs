//! Time, detectors, ephemerides, barycentring and antenna patterns, all in `f64`.

mod sky;
mod spin;
mod time;

pub use sky::SkyPosition;
pub use spin::Spin;
pub use time::GpsTime;
