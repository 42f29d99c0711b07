//! The F-statistic of one template, in parts that add up over detectors and time.

use std::iter::Sum;
use std::ops::{Add, Range};

use num_complex::Complex64;

use crate::engine::stage::view::Normalisation;
use crate::error::StudyError;
use crate::signal::{AntennaMatrix, Template};

/// The matched filters Fa and Fb of some data, with their antenna-pattern matrix. Adding joins data coherently.
///
/// Phases count from the reference time. In Gaussian noise, |Fa|² has a mean of A and |Fb|² a mean of B.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct FaFb {
    /// The data, filtered with the template's phase and the antenna pattern a.
    pub fa: Complex64,
    /// The same with b.
    pub fb: Complex64,
    /// All zero if there are no data.
    pub matrix: AntennaMatrix,
}

impl FaFb {
    /// 2F = 2 (B |Fa|² + A |Fb|² − 2C Re Fa Fb*) / D (Jaranowski, Królak and Schutz 1998, PRD 58, 063001).
    ///
    /// As in a search, it is 4 where the data cannot tell the two polarisations apart.
    pub fn two_f(&self) -> f64 {
        let Normalisation { x, y, z, baseline } = Normalisation::new(self.matrix);
        let [x, y, z, baseline] = [x, y, z, baseline].map(f64::from);
        (self.fa * x).norm_sqr() + (self.fa * y + self.fb * z).norm_sqr() + baseline
    }

    /// With every SFT's noise weight `factor` times as large.
    pub(super) fn weighted(self, factor: f64) -> Self {
        let [a, b, c] = [self.matrix.a, self.matrix.b, self.matrix.c].map(|sum| sum * factor);
        Self {
            fa: self.fa * factor.sqrt(),
            fb: self.fb * factor.sqrt(),
            matrix: AntennaMatrix { a, b, c },
        }
    }

    /// 2F, unless there are no data.
    pub fn two_f_if_any(&self) -> Option<f64> {
        (self.matrix != AntennaMatrix::default()).then(|| self.two_f())
    }
}

impl Add for FaFb {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            fa: self.fa + other.fa,
            fb: self.fb + other.fb,
            matrix: self.matrix + other.matrix,
        }
    }
}

impl Sum for FaFb {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

/// One template's [`FaFb`] in each segment and detector. Detectors are in alphabetical order.
#[derive(Debug, Clone, PartialEq)]
pub struct FStatistic {
    /// By segment, then detector.
    pub(super) parts: Vec<FaFb>,
    pub(super) detectors: usize,
    /// Whether the wave stays within the loaded band. Bins outside it count as zero.
    pub(crate) is_in_band: bool,
}

impl FStatistic {
    pub(in crate::engine) fn new(parts: Vec<FaFb>, detectors: usize) -> Self {
        Self {
            parts,
            detectors,
            is_in_band: true,
        }
    }

    /// Fails if its `template` leaves the loaded band.
    pub(crate) fn check_band(&self, template: &Template) -> Result<(), StudyError> {
        let frequency = template.spin.frequency();
        (self.is_in_band.then_some(())).ok_or(StudyError::OutsideBand { frequency })
    }

    /// For each segment, each detector's part.
    pub fn segments(&self) -> impl ExactSizeIterator<Item = &[FaFb]> {
        self.parts.chunks(self.detectors)
    }

    /// All detectors over some consecutive segments, joined coherently.
    ///
    /// # Panics
    ///
    /// If the range reaches past the last segment.
    pub fn joined(&self, segments: Range<usize>) -> FaFb {
        let parts = &self.parts[segments.start * self.detectors..segments.end * self.detectors];
        parts.iter().copied().sum()
    }

    /// All the data, joined coherently.
    pub fn coherent(&self) -> FaFb {
        self.joined(0..self.segments().len())
    }

    /// Each detector's data, joined coherently.
    pub fn coherent_by_detector(&self) -> Vec<FaFb> {
        let alone = |detector| self.segments().map(|parts| parts[detector]).sum();
        (0..self.detectors).map(alone).collect()
    }

    /// The semicoherent statistic: the mean over the segments of all detectors' 2F.
    pub fn mean_two_f(&self) -> f64 {
        let count = self.segments().len();
        let each = (0..count).map(|segment| self.joined(segment..segment + 1).two_f());
        each.sum::<f64>() / count as f64
    }
}
