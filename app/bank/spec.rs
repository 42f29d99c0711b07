//! The ranges and spacings of a grid, in physical units.

use serde::{Deserialize, Serialize};

use super::OrbitSpec;
use crate::astro::{GpsTime, SkyPosition};
use crate::error::{Quantity, SettingError};
use crate::formats::ALL_SKY;
use crate::limits::{MAX_FINE_POINTS, MAX_VERTICES, ensure, within};

/// How errors name the start, width and step of the frequency and of each spin-down.
pub const AXIS_FLAGS: [[&str; 3]; 4] = [
    ["Freq", "FreqBand", "dFreq"],
    ["f1dot", "f1dotBand", "df1dot"],
    ["f2dot", "f2dotBand", "df2dot"],
    ["f3dot", "f3dotBand", "df3dot"],
];
/// A smaller step could vanish when it is added to an angle.
const SMALLEST_SKY_STEP: f64 = 1e-12;

/// A grid of templates as a search asks for it. The data's times complete it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GridSpec {
    /// The sky points.
    pub sky: Sky,
    /// `(index, count)`: cuts the sky points into `count` runs, and searches only one of them.
    pub sky_partition: Option<(usize, usize)>,
    /// Searches only this one of the remaining sky points, from 0.
    pub sky_point: Option<usize>,
    /// The wave's frequency in Hz.
    pub frequency: Axis,
    /// Its first three time derivatives, in Hz/s, Hz/s² and Hz/s³. The steps are the coarse grid's.
    pub spin_downs: [Axis; 3],
    /// Fine points per coarse step in the first two spin-downs.
    pub refinement: [Refinement; 2],
    /// For sources in binaries: the orbits that are searched at each sky point.
    #[serde(default)]
    pub orbit: Option<OrbitSpec>,
    /// When the ranges hold. The default is the middle of the data.
    pub reference_time: Option<GpsTime>,
}

/// Evenly spaced values of one parameter.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    /// One end of the range.
    pub start: f64,
    /// From there to the other end; it may be negative.
    pub width: f64,
    /// The spacing. With 0, only one value is searched.
    pub step: f64,
}

/// The fine points per coarse step of a spin-down. An even count is raised by one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Refinement {
    /// The ratio of semicoherent to coherent resolution, from the segments' times.
    #[default]
    Auto,
    /// This many.
    Points(u64),
    /// As many as in the first spin-down.
    AsFirst,
}

/// Where on the sky to search.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Sky {
    /// These positions.
    Points(Vec<SkyPosition>),
    /// The positions in a table of right ascension and declination.
    File(String),
    /// A grid within a polygon in right ascension and declination.
    Region(Vec<SkyPosition>, SkySpacing),
}

/// How a region of the sky is covered.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum SkySpacing {
    /// By the phase metric, so that a segment loses at most this share of a signal's power.
    Metric(f64),
    /// Fixed steps in right ascension and declination, in radians.
    Flat([f64; 2]),
    /// The same, with the step in right ascension divided by the cosine of the declination.
    Isotropic([f64; 2]),
}

impl Axis {
    /// The values from `start` to `start + width`, `step` apart.
    pub const fn new(start: f64, width: f64, step: f64) -> Self {
        Self { start, width, step }
    }

    /// One value.
    pub const fn fixed(value: f64) -> Self {
        Self::new(value, 0.0, 0.0)
    }

    pub(super) fn validate(self, flags: [&'static str; 3]) -> Result<(), SettingError> {
        let Self { start, width, step } = self;
        for (flag, value) in flags.into_iter().zip([start, width, step]) {
            ensure(value.is_finite(), flag, "a finite number", value)?;
        }
        ensure(step >= 0.0, flags[2], "a step that is not negative", step)
    }
}

pub fn check_position(position: SkyPosition) -> Result<(), SettingError> {
    match position.is_on_the_sky() {
        true => Ok(()),
        false => Err(SettingError::invalid(
            "skyRegion",
            "positions in radians",
            format!("({},{})", position.alpha, position.delta),
        )),
    }
}

impl Sky {
    /// The whole sky.
    pub fn all(spacing: SkySpacing) -> Self {
        Self::Region(ALL_SKY.to_vec(), spacing)
    }

    fn validate(&self) -> Result<(), SettingError> {
        let (Self::Points(points) | Self::Region(points, _)) = self else {
            return Ok(());
        };
        // Steps in right ascension may go on into a second turn.
        let turns = match self {
            Self::Region(_, SkySpacing::Flat(_) | SkySpacing::Isotropic(_)) => 2.0,
            _ => 1.0,
        };
        let is_off =
            |own: &&SkyPosition| !SkyPosition::new(own.alpha / turns, own.delta).is_on_the_sky();
        points
            .iter()
            .filter(is_off)
            .copied()
            .try_for_each(check_position)?;
        let count = points.len() as f64;
        let Self::Region(_, spacing) = self else {
            return ensure(count > 0.0, "skyRegion", "at least one point", count);
        };
        ensure(count >= 3.0, "skyRegion", "three or more vertices", count)?;
        Quantity::Vertices.at_most(count, MAX_VERTICES as f64)?;
        match *spacing {
            SkySpacing::Metric(loss) => ensure(loss > 0.0, "mismatch1", "a number above 0", loss),
            SkySpacing::Flat(steps) | SkySpacing::Isotropic(steps) => {
                std::iter::zip(["dAlpha", "dDelta"], steps).try_for_each(|(flag, step)| {
                    let is_usable = (SMALLEST_SKY_STEP..f64::INFINITY).contains(&step);
                    ensure(is_usable, flag, "a step of at least 1e-12", step)
                })
            }
        }
    }
}

impl GridSpec {
    /// A grid without spin-downs.
    pub fn new(sky: Sky, frequency: Axis) -> Self {
        Self {
            sky,
            sky_partition: None,
            sky_point: None,
            frequency,
            spin_downs: Default::default(),
            refinement: Default::default(),
            orbit: None,
            reference_time: None,
        }
    }

    /// The frequency and the spin-downs, by their order.
    pub(crate) fn axes(&self) -> [Axis; 4] {
        let [f1, f2, f3] = self.spin_downs;
        [self.frequency, f1, f2, f3]
    }

    pub(crate) fn validate(&self) -> Result<(), SettingError> {
        for (axis, flags) in self.axes().into_iter().zip(AXIS_FLAGS) {
            axis.validate(flags)?;
        }
        self.orbit.iter().try_for_each(OrbitSpec::validate)?;
        let Axis { start, width, step } = self.frequency;
        ensure(step > 0.0 || width == 0.0, "dFreq", "a step above 0", step)?;
        let lowest = start + width.min(0.0);
        ensure(lowest > 0.0, "Freq", "frequencies above 0", lowest)?;
        if let Some(time) = self.reference_time.map(GpsTime::as_secs_f64) {
            let is_valid = (0.0..=i32::MAX.into()).contains(&time);
            ensure(is_valid, "refTime", "a GPS time up to 2147483647", time)?;
        }
        if let Refinement::Points(count) = self.refinement[0] {
            within("gammaRefine", count, 0..=MAX_FINE_POINTS)?;
        }
        let [first, second] = self.refinement;
        let one = Refinement::Points(1);
        let is_unrefined = first == one && [one, Refinement::Auto].contains(&second);
        if self.spin_downs[2].width != 0.0 && !is_unrefined {
            let needs = ["gammaRefine=1", "gamma2Refine=1"];
            return Err(SettingError::requires("f3dotBand", &needs));
        }
        if let Some((index, count)) = self.sky_partition {
            within("numSkyPartitions", count as u64, 1..=i32::MAX as usize)?;
            within("partitionIndex", index as u64, 0..=count - 1)?;
        }
        self.sky.validate()
    }
}
