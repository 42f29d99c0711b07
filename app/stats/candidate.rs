//! What a search finds.

use super::MAX_DETECTORS;
use crate::astro::{Orbit, SkyPosition, Spin};

/// A quantity by which templates can be ranked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Statistic {
    /// Mean 2F over the segments.
    TwoF,
    /// Segments whose 2F passes a threshold.
    NumberCount,
    /// Signal against Gaussian noise or a line.
    Bsgl,
    /// Signal against Gaussian noise, a line or a transient line.
    BsglTl,
    /// Transient signal against Gaussian noise, a line or a transient line.
    BtsglTl,
}

/// The largest 2F over the segments.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Peak {
    /// Its value.
    pub two_f: f32,
    /// Its segment, from 0; the later one on a tie.
    pub segment: u32,
}

/// The statistics of one template. Detectors are in alphabetical order.
///
/// Per-detector values and Bayes factors are meaningful only with `--computeBSGL`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// Segments whose 2F passes the threshold.
    pub number_count: u32,
    /// Mean 2F over the segments.
    pub two_f: f32,
    /// Each detector's mean 2F over the segments in which it has data; 0 if there are none.
    pub detector_two_f: [f32; MAX_DETECTORS],
    /// The loudest segment.
    pub peak: Peak,
    /// Each detector's loudest segment.
    pub detector_peaks: [Peak; MAX_DETECTORS],
    /// log10 B_S/GL.
    pub log10_bsgl: f32,
    /// log10 B_S/GLtL.
    pub log10_bsgltl: f32,
    /// log10 B_tS/GLtL.
    pub log10_btsgltl: f32,
}

impl Score {
    /// The value of one statistic.
    pub fn value(&self, statistic: Statistic) -> f32 {
        match statistic {
            Statistic::TwoF => self.two_f,
            Statistic::NumberCount => self.number_count as f32,
            Statistic::Bsgl => self.log10_bsgl,
            Statistic::BsglTl => self.log10_bsgltl,
            Statistic::BtsglTl => self.log10_btsgltl,
        }
    }
}

/// The segment with the largest recalculated 2F; the earlier one on a tie.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct LoudestSegment {
    /// Its index, from 0.
    pub segment: u32,
    /// Its 2F.
    pub two_f: f32,
    /// Each detector's 2F in it.
    pub detector_two_f: [f32; MAX_DETECTORS],
}

/// A candidate scored again at its exact parameters. Per-detector values are always present.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Recalculated {
    /// The statistics.
    pub score: Score,
    /// The segment that gave most.
    pub loudest: LoudestSegment,
}

/// A template that a toplist kept.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// Its place on the sky.
    pub sky: SkyPosition,
    /// Its frequency and spin-downs at the reference time.
    pub spin: Spin,
    /// Its orbit, in a search for sources in binaries.
    pub orbit: Option<Orbit>,
    /// The statistics by which it was ranked.
    pub score: Score,
    /// Present with `--recalcToplistStats`.
    pub recalculated: Option<Recalculated>,
}

/// The best templates by one statistic.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Toplist {
    /// What they were ranked by.
    pub statistic: Statistic,
    /// Best first.
    pub candidates: Vec<Candidate>,
}
