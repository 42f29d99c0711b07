//! The description of a search, in physical units.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Share, ranking};
use crate::Result;
use crate::astro::{GpsTime, SsbPrecision};
use crate::bank::GridSpec;
use crate::error::SettingError;
use crate::formats::Injection;
use crate::limits::{MAX_MEDIAN_WINDOW, MAX_SEGMENTS, MAX_TERMS, ensure, within};
use crate::stats::Ranking;

/// A semicoherent search: which data, which templates, and which of them to keep.
///
/// [`new`](Self::new) takes what has no default; set the other fields afterwards. The defaults are
/// HierarchSearchGCT's. Errors name each setting by that program's flag.
///
/// ```
/// use chirpless::{Axis, Coherent, GridSpec, SearchSpec, Segments, Sky, SkySpacing};
///
/// let mut grid = GridSpec::new(Sky::all(SkySpacing::Metric(0.3)), Axis::new(100.0, 0.05, 5e-6));
/// grid.spin_downs[0] = Axis::new(-1e-9, 1e-9, 1e-10);
/// let mut spec = SearchSpec::new(Segments::Fixed { length: 86_400.0, most: 10 }, grid);
/// spec.coherent = Coherent::RESAMPLING;
/// spec.ranking.length = 1000;
/// assert!(spec.validate().is_ok());
///
/// spec.grid.frequency.step = 0.0;
/// assert_eq!(spec.validate().unwrap_err().flags(), ["dFreq"]);
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SearchSpec {
    /// Which SFTs are read, and how they are prepared.
    pub data: DataSpec,
    /// How they are grouped for the coherent statistic.
    pub segments: Segments,
    /// The templates.
    pub grid: GridSpec,
    /// How 2F is computed in each segment.
    pub coherent: Coherent,
    /// How the candidates are scored again at their exact parameters, if they are.
    pub recalculation: Option<Coherent>,
    /// Which templates are kept.
    pub ranking: Ranking,
    /// Whether the [`Writer`](crate::search::Writer) gets every coarse row.
    #[serde(skip)]
    pub(crate) dump_rows: bool,
    /// Whether it gets each segment's largest coarse 2F.
    #[serde(skip)]
    pub(crate) segment_maxima: bool,
    #[serde(skip)]
    pub(crate) share: Share,
    #[serde(skip)]
    pub(crate) text_input: TextInput,
}

/// The SFTs of a search, and how they are prepared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct DataSpec {
    /// File names or wildcard patterns, separated by `;`. A search of [`Data`](crate::Data) uses that object's.
    pub sfts: String,
    /// Only SFTs that start within these GPS seconds are used.
    pub start_times: Range<f64>,
    /// The bins in the running median that estimates the noise.
    pub median_window: usize,
    /// The noise amplitude in 1/√Hz to use in its place: one for each detector, or one for all.
    pub assumed_noise: Option<Vec<f64>>,
    /// The ephemeris tables of the Earth and the Sun, in place of the embedded DE405.
    pub ephemeris: [Option<String>; 2],
    /// Which delays the timing model has.
    pub timing: SsbPrecision,
    /// Signals to add before the noise is estimated.
    pub injections: Vec<Injection>,
    /// Files that describe further signals, in the format of `--injectionSources`.
    pub injection_files: Vec<String>,
}

/// How the SFTs are grouped into segments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Segments {
    /// Each segment begins with the next SFT and takes all that fit.
    Fixed {
        /// In seconds.
        length: f64,
        /// Data after this many segments are left out.
        most: usize,
    },
    /// Each segment takes the SFTs that start within its times.
    List(Vec<Range<GpsTime>>),
    /// The same, from a segment list.
    File(String),
}

/// A way to compute the F-statistic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Method {
    /// Demodulation: a Dirichlet kernel over each SFT, for each template (Williams and Schutz 2000).
    Demod,
    /// Resampling to barycentric time, then one FFT for a row of frequencies (Patel et al. 2010).
    Resamp,
}

/// How 2F is computed within a segment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coherent {
    /// The method.
    pub method: Method,
    /// The half-width of its kernel, in bins or samples.
    pub terms: usize,
}

/// What is known only of settings that were read from text.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct TextInput {
    /// Reported before the search's own.
    pub warnings: Vec<String>,
    /// Times without a time scale, by their flags. The data tell whether they are Unix times.
    pub bare_times: Vec<(&'static str, GpsTime)>,
}

impl Coherent {
    /// Demodulation with the usual kernel.
    pub const DEMODULATION: Self = Self {
        method: Method::Demod,
        terms: 8,
    };
    /// Resampling with the usual kernel, which is much faster for a band of many frequencies.
    pub const RESAMPLING: Self = Self {
        method: Method::Resamp,
        terms: 8,
    };
}

impl Default for DataSpec {
    fn default() -> Self {
        Self {
            sfts: "*.sft".to_owned(),
            start_times: 0.0..i32::MAX.into(),
            median_window: 101,
            assumed_noise: None,
            ephemeris: [None, None],
            timing: SsbPrecision::Relativistic,
            injections: Vec::new(),
            injection_files: Vec::new(),
        }
    }
}

impl SearchSpec {
    /// A search by demodulation that keeps the ten templates of the highest mean 2F.
    pub fn new(segments: Segments, grid: GridSpec) -> Self {
        Self {
            data: DataSpec::default(),
            segments,
            grid,
            coherent: Coherent::DEMODULATION,
            recalculation: None,
            ranking: Ranking::default(),
            dump_rows: false,
            segment_maxima: false,
            share: Share::default(),
            text_input: TextInput::default(),
        }
    }

    /// Makes every check that needs no data. A search starts with this.
    pub fn validate(&self) -> Result<()> {
        within("Dterms", self.coherent.terms as u64, 1..=MAX_TERMS)?;
        if let Some(again) = self.recalculation {
            within("DtermsRecalc", again.terms as u64, 1..=MAX_TERMS)?;
        }
        self.grid.validate()?;
        ranking::validate(&self.ranking)?;
        self.data.validate()?;
        Ok(self.segments.validate()?)
    }
}

impl DataSpec {
    pub(super) fn validate(&self) -> Result<()> {
        self.injections.iter().try_for_each(Injection::validate)?;
        let window = self.median_window as u64;
        within("blocksRngMed", window, 3..=MAX_MEDIAN_WINDOW)?;
        for &noise in self.assumed_noise.iter().flatten() {
            let is_valid = (0.0..f64::INFINITY).contains(&noise);
            ensure(is_valid, "assumeSqrtSX", "numbers from 0 up", noise)?;
        }
        Ok(())
    }
}

impl Segments {
    /// All the data in one segment.
    pub const ALL: Self = Self::Fixed {
        length: f64::INFINITY,
        most: 1,
    };

    pub(super) fn validate(&self) -> Result<(), SettingError> {
        match self {
            Self::Fixed { length, most } => {
                ensure(*length > 0.0, "tStack", "a length above 0", *length)?;
                within("nStacksMax", *most as u64, 1..=MAX_SEGMENTS)
            }
            Self::List(list) => within("segmentList", list.len() as u64, 1..=MAX_SEGMENTS),
            Self::File(_) => Ok(()),
        }
    }
}
