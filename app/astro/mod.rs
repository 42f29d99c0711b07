//! Time, detectors, ephemerides, barycentring and antenna patterns, all in `f64`.
//!
//! Positions are in light-seconds and velocities in units of c, along J2000 axes.

mod barycentre;
mod chebyshev;
mod detector;
mod einstein;
mod ephemeris;
mod orbit;
mod orientation;
mod sky;
mod spin;
mod time;
mod vector;

pub use barycentre::{DetectorState, SsbPrecision, Timing};
pub use detector::Detector;
pub use ephemeris::{Ephemeris, Motion, Table};
pub use orbit::{Kepler, Orbit};
pub use sky::{SkyFrame, SkyPosition};
pub use spin::Spin;
pub use time::GpsTime;
pub(crate) use time::SIDEREAL_DAY;
pub(crate) use vector::dot;
