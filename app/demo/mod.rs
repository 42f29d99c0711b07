//! Ready-made searches for a pulsar hidden in simulated noise, at any size.
//!
//! Only [`Scene`] needs the ephemeris and the simulator; the rest is cheap to link.

mod grid;
mod pulsar;
mod recipe;
mod scene;
mod sizing;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use std::f64::consts::{FRAC_PI_2, TAU};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use self::pulsar::Pulsar;
pub use self::scene::{Scene, noise_threshold};
pub use self::sizing::Sizing;
use crate::astro::SkyPosition;
use crate::{Error, Result, SettingError};

/// The largest size: over ten seconds on the fastest GPUs. Larger ones are taken as this.
pub const LARGEST_SIZE: f64 = 50_000.0;

/// A kind of search.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// A region of the sky, which grows with the size until it is the whole sky.
    #[default]
    Demo,
    /// The whole sky, with shorter segments to make that affordable.
    AllSky,
    /// One known position, with long segments and fast spin-downs.
    Directed,
    /// The whole sky, with a steady tone in one detector.
    Line,
}

/// The description of a preset, and the ranges of its sliders.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct About {
    /// A few words.
    pub title: &'static str,
    /// A few sentences.
    pub blurb: &'static str,
    /// Multiples of [`Self::strain`].
    pub strength: [f64; 2],
    /// In Hz.
    pub frequency: [f64; 2],
    /// Right ascension in radians.
    pub alpha: [f64; 2],
    /// Declination in radians.
    pub delta: [f64; 2],
    /// Where the pulsar is unless it is moved, if the seed does not choose.
    pub target: Option<SkyPosition>,
    /// The strain amplitude h0 at a strength of 1.
    pub strain: f64,
    /// How many segments the search sums.
    pub segments: usize,
    /// The length of each in seconds.
    pub segment_length: f64,
}

impl Preset {
    /// In the order in which to show them.
    pub const ALL: [Self; 4] = [Self::Demo, Self::AllSky, Self::Directed, Self::Line];

    /// Its name in flags, links and attributes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Demo => "demo",
            Self::AllSky => "all-sky",
            Self::Directed => "directed",
            Self::Line => "line",
        }
    }

    /// Its description and ranges.
    pub fn about(self) -> About {
        let (title, blurb) = match self {
            Self::Demo => (
                "Find a hidden pulsar",
                "A spinning neutron star is hidden in eight days of simulated detector noise. The search \
                 tries every frequency and spin-down in its range, over as much sky as this device can cover.",
            ),
            Self::AllSky => (
                "All-sky",
                "The pulsar could be anywhere. Each direction has a different Doppler shift and is searched \
                 separately. Half-day segments keep the cost down, but need a stronger signal.",
            ),
            Self::Directed => (
                "Supernova remnant",
                "Cassiopeia A contains a young neutron star of unknown spin. With only one sky position, \
                 the search can afford two-day segments, which detect a weaker signal.",
            ),
            Self::Line => (
                "Detector line",
                "One detector has an instrumental line that is louder than the pulsar, so 2F ranks it first. \
                 The line-robust statistic requires both detectors to agree, and finds the pulsar.",
            ),
        };
        let recipe = self.recipe();
        About {
            title,
            blurb,
            strength: [0.0, 2.0],
            frequency: recipe.pulsar_frequencies,
            alpha: [0.0, TAU],
            delta: [-FRAC_PI_2, FRAC_PI_2],
            target: match recipe.sky {
                recipe::Coverage::Target(target) => Some(target),
                recipe::Coverage::Lattice { .. } => None,
            },
            strain: recipe.strain,
            segments: recipe::SEGMENTS,
            segment_length: recipe.segment_length,
        }
    }

    /// The templates of its search at a size: about ten million times the size.
    pub fn templates(self, size: f64) -> u64 {
        grid::PresetGrid::new(self.recipe(), size).templates()
    }
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let named = Self::ALL.into_iter().find(|preset| preset.name() == name);
        named.ok_or_else(|| {
            let (name, known) = (name.to_owned(), Self::ALL.map(Self::name).into());
            SettingError::UnknownPreset { name, known }.into()
        })
    }
}

/// The pulsar to hide, and the size of the search. The seed picks whatever is left open.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SceneSpec {
    /// The kind of search.
    pub preset: Preset,
    /// Picks the pulsar and the noise.
    pub seed: u64,
    /// A multiple of the preset's strain amplitude.
    pub strength: Option<f64>,
    /// In Hz.
    pub frequency: Option<f64>,
    /// Right ascension in radians. A directed search is aimed wherever the pulsar is.
    pub alpha: Option<f64>,
    /// Declination in radians.
    pub delta: Option<f64>,
    /// From 1 to [`LARGEST_SIZE`]; the templates grow in proportion, and the pulsar stays the same.
    pub size: f64,
}

impl Default for SceneSpec {
    fn default() -> Self {
        Self {
            preset: Preset::Demo,
            seed: 1,
            strength: None,
            frequency: None,
            alpha: None,
            delta: None,
            size: 1.0,
        }
    }
}
