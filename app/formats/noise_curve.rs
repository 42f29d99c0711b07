//! Noise amplitude against frequency.

use std::ops::RangeInclusive;

use super::{Files, finite, read_table};
use crate::{Error, Result};

/// The amplitudes in 1/√Hz that fit the single precision of SFTs.
pub const NOISE_AMPLITUDES: RangeInclusive<f64> = 1e-35..=1e30;

/// A table of amplitude spectral density, joined by power laws.
#[derive(Debug, Clone, PartialEq)]
pub struct NoiseCurve {
    /// Hz and 1/√Hz, by rising frequency. There are at least two.
    points: Vec<[f64; 2]>,
}

impl NoiseCurve {
    /// Reads rows of `frequency amplitude`, which must cover `band` in Hz.
    pub fn read(name: &str, band: [f64; 2], files: &dyn Files) -> Result<Self> {
        let mut points = Vec::new();
        for row in read_table(name, files)?.1 {
            let numbers: Vec<_> = row.fields().into_iter().map(finite).collect();
            match numbers[..] {
                // Spectra often begin with a bin at 0 Hz, which no power law reaches.
                [Some(0.0), Some(_)] => {}
                [Some(hertz @ 1e-100..1e100), Some(level)] if NOISE_AMPLITUDES.contains(&level) => {
                    points.push([hertz, level]);
                }
                _ => {
                    let wanted = "expected a frequency in Hz and an amplitude from 1e-35 to 1e30 \
                        in 1/sqrt(Hz), the square root of a power spectral density";
                    return Err(row.error(name, wanted));
                }
            }
        }
        points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        points.dedup_by_key(|point| point[0]);
        match points[..] {
            [[low, _], .., [high, _]] if low <= band[0] && band[1] <= high => Ok(Self { points }),
            _ => Err(Error::input(format!(
                "the noise curve {name} does not cover {} to {} Hz; extend it or narrow the band",
                band[0], band[1]
            ))),
        }
    }

    /// The amplitude at a frequency within the band.
    pub fn at(&self, hertz: f64) -> f64 {
        let above = self.points.partition_point(|point| point[0] < hertz);
        let above = above.clamp(1, self.points.len() - 1);
        let [[low, from], [high, to]] = [self.points[above - 1], self.points[above]];
        from * libm::pow(to / from, libm::log(hertz / low) / libm::log(high / low))
    }
}
