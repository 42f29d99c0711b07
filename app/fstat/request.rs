//! What the coherent F-statistic is asked for.

use super::TransientSpec;
use crate::Result;
use crate::astro::{GpsTime, SkyPosition};
use crate::bank::{AXIS_FLAGS, Axis, OrbitSpec, Sky};
use crate::error::SettingError;
use crate::formats::{Files, read_grid};
use crate::limits::{MAX_CANDIDATES, ensure, within};
use crate::plan::{Coherent, DataSpec, Method};
use crate::signal::Template;
use crate::stats::{LinePrior, Statistic};

/// The work of LALSuite's ComputeFstatistic_v2. Errors name each setting by that program's flag.
#[derive(Debug, Clone)]
pub struct FstatRequest {
    /// Which SFTs are read, and how they are prepared.
    pub data: DataSpec,
    /// The sky positions and spins.
    pub templates: Templates,
    /// Orbits that each of them is tried with, in place of its own. A range needs a step.
    pub orbits: Option<OrbitSpec>,
    /// When the spins hold. The default is what a file of templates says, or else the start of the data.
    pub reference_time: Option<GpsTime>,
    /// Resampling needs a grid, and no transients.
    pub coherent: Coherent,
    /// Which rows are reported.
    pub selection: Selection,
    /// Whether rows have each detector's 2F.
    pub by_detector: bool,
    /// With this, they have those and the line-robust statistic.
    pub lines: Option<LinePrior>,
    /// The transient windows that each template is tried with.
    pub transients: Option<TransientSpec>,
}

/// Sky positions and spins.
#[derive(Debug, Clone)]
pub enum Templates {
    /// Every combination of sky point, frequency and spin-downs. For data that span T, a step of 0 in the
    /// k-th derivative of frequency stands for 1 / (2 T^(k+1)).
    Grid(Sky, [Axis; 4]),
    /// These.
    List(Vec<Template>),
    /// The rows of a table of `freq alpha delta f1dot f2dot f3dot`.
    File(String),
}

/// Which rows are reported.
#[derive(Debug, Clone, Copy)]
pub struct Selection {
    /// What ranks them: [`Statistic::TwoF`] or [`Statistic::Bsgl`].
    pub statistic: Statistic,
    /// The least 2F.
    pub least_two_f: f32,
    /// The least log10 B_S/GL.
    pub least_log10_bsgl: f32,
    /// Only so many of the best.
    pub most: Option<usize>,
    /// Only this share of all templates, again the best.
    pub share: Option<f64>,
}

impl Default for Selection {
    /// All rows.
    fn default() -> Self {
        Self {
            statistic: Statistic::TwoF,
            least_two_f: f32::NEG_INFINITY,
            least_log10_bsgl: f32::NEG_INFINITY,
            most: None,
            share: None,
        }
    }
}

impl Selection {
    /// The length of the toplist among `count` templates, if there is one.
    pub(super) fn length(&self, count: u64) -> Option<usize> {
        (self.most).or(self
            .share
            .map(|share| (share * count as f64).ceil() as usize))
    }
}

impl Templates {
    /// Those of a list or a file, at least one. Each comes with any reference time of its own.
    pub(super) fn listed(&self, files: &dyn Files) -> Result<Vec<(Template, Option<GpsTime>)>> {
        let listed = match self {
            Self::Grid(..) => return Ok(Vec::new()),
            Self::List(templates) => templates.iter().map(|&own| (own, None)).collect(),
            Self::File(name) => read_grid(name, files)?,
        };
        ensure(!listed.is_empty(), "gridFile", "some templates", 0.0)?;
        for (Template { spin, .. }, _) in &listed {
            for (value, [flag, ..]) in spin.0.into_iter().zip(AXIS_FLAGS) {
                ensure(value.is_finite(), flag, "a finite number", value)?;
            }
        }
        Ok(listed)
    }
}

impl FstatRequest {
    /// All rows of 2F, by demodulation.
    pub fn new(data: DataSpec, templates: Templates) -> Self {
        Self {
            data,
            templates,
            orbits: None,
            reference_time: None,
            coherent: Coherent::DEMODULATION,
            selection: Selection::default(),
            by_detector: false,
            lines: None,
            transients: None,
        }
    }

    /// The checks that a search of the same data would not make.
    pub(super) fn validate(&self) -> Result<(), SettingError> {
        if self.coherent.method == Method::Resamp {
            let other = match (&self.templates, &self.transients) {
                (Templates::Grid(..), None) => None,
                (_, None) => Some("gridType=6"),
                (_, Some(_)) => Some("transient-WindowType"),
            };
            if let Some(other) = other {
                return Err(SettingError::requires(other, &["FstatMethod=DemodBest"]));
            }
        }
        let selection = &self.selection;
        let most = selection.most.unwrap_or(0) as u64;
        within("NumCandidatesToKeep", most, 0..=MAX_CANDIDATES)?;
        let share = selection.share.unwrap_or(1.0);
        let is_share = (0.0..=1.0).contains(&share);
        ensure(is_share, "FracCandidatesToKeep", "0 to 1", share)?;
        if let Some(LinePrior {
            transition_scale: scale,
            ..
        }) = self.lines
        {
            return ensure(scale.abs() <= 1e9, "Fstar0", "at most 1e9 in size", scale);
        }
        let flag = match selection.statistic {
            Statistic::TwoF if selection.least_log10_bsgl == f32::NEG_INFINITY => return Ok(()),
            Statistic::TwoF => "BSGLthreshold",
            _ => "RankingStatistic=BSGL",
        };
        Err(SettingError::requires(flag, &["computeBSGL"]))
    }

    /// Its times, by their flags.
    pub(super) fn times(&self) -> impl Iterator<Item = (&'static str, GpsTime)> {
        let periapsis = (self.orbits).map(|own| GpsTime::from_secs_f64(own.axes[2].start));
        let start = self.transients.and_then(|own| own.epoch);
        let flags = ["--refTime", "--orbitTp", "--transient-t0Epoch"].into_iter();
        (flags.zip([self.reference_time, periapsis, start]))
            .filter_map(|(flag, time)| Some((flag, time?)))
    }
}

/// Names the angle that is not on the sky.
pub fn check_angles(sky @ SkyPosition { alpha, delta }: SkyPosition) -> Result<(), SettingError> {
    let is_angle = SkyPosition::new(alpha, 0.0).is_on_the_sky();
    ensure(
        is_angle,
        "Alpha",
        "radians up to 2π, or such as 245deg",
        alpha,
    )?;
    ensure(
        sky.is_on_the_sky(),
        "Delta",
        "radians up to ±π/2, or such as -15deg",
        delta,
    )
}
