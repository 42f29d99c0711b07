//! From the requested ranges of frequency and spin-down to a [`Grid`].
//!
//! Whether the end of a band is searched depends on the last bit, so every expression here keeps
//! LALSuite's order of operations.

use super::{Axis, Grid, GridSpec, OrbitGrid, Refinement};
use crate::Result;
use crate::astro::{GpsTime, SkyPosition, Spin};
use crate::data::Timeline;
use crate::error::Quantity;
use crate::formats::rounded;
use crate::limits::{
    MAX_COARSE_POINTS, MAX_FINE_POINTS, MAX_ROW_LENGTH, MAX_TARGETS, MAX_TEMPLATES,
};

pub(super) const FACTORIALS: [f64; 4] = [1.0, 1.0, 2.0, 6.0];
/// The slack with which a quotient counts as whole.
pub const ROUNDING: f64 = 10.0 * f64::EPSILON;

pub(super) fn powers(seconds: f64) -> [f64; 4] {
    [1.0, seconds, seconds * seconds, seconds * seconds * seconds]
}

/// A range of each of frequency and the three spin-downs, at some epoch.
#[derive(Debug, Clone, Copy, Default)]
pub struct SpinBox {
    pub corner: [f64; 4],
    pub widths: [f64; 4],
}

impl SpinBox {
    /// The least box that holds all of `spins`.
    pub fn around(spins: impl Iterator<Item = Spin>) -> Self {
        let (mut low, mut high) = ([f64::INFINITY; 4], [f64::NEG_INFINITY; 4]);
        for Spin(spin) in spins {
            low = std::array::from_fn(|order| low[order].min(spin[order]));
            high = std::array::from_fn(|order| high[order].max(spin[order]));
        }
        Self {
            corner: low,
            widths: std::array::from_fn(|order| high[order] - low[order]),
        }
    }

    /// The least box that holds this one `seconds` later. Its widths are not negative.
    pub fn moved(self, seconds: f64) -> Self {
        let powers = powers(seconds);
        let mut moved = Self::default();
        for order in 0..4 {
            let (mut low, mut high) = (0.0, 0.0);
            for power in 0..4 - order {
                let near = self.corner[order + power] * powers[power];
                let far = near + self.widths[order + power] * powers[power];
                low += near.min(far) / FACTORIALS[power];
                high += near.max(far) / FACTORIALS[power];
            }
            moved.corner[order] = low;
            moved.widths[order] = high - low;
        }
        moved
    }
}

/// When the data were taken, as far as the grid depends on it.
#[derive(Debug, Clone, Copy)]
pub struct Span<'a> {
    pub start: GpsTime,
    pub end: GpsTime,
    pub centres: &'a [GpsTime],
    pub segment_length: f64,
}

impl<'a> Span<'a> {
    pub fn of(timeline: &'a Timeline) -> Self {
        Self {
            start: timeline.start,
            end: timeline.end,
            centres: &timeline.centres,
            segment_length: timeline.segment_length,
        }
    }

    pub fn duration(&self) -> f64 {
        self.end.since(self.start)
    }

    pub fn middle(&self) -> GpsTime {
        self.start.after(0.5 * self.duration())
    }

    /// The mean of a power of the segments' distances from the middle, in segment lengths.
    fn moment(&self, power: i32) -> f64 {
        let distance = |centre: &GpsTime| centre.since(self.middle()) / self.segment_length;
        let powers = (self.centres.iter()).map(|centre| libm::pow(distance(centre), power.into()));
        powers.sum::<f64>() / self.centres.len() as f64
    }
}

/// The sky points, and the orbits at each.
pub type Targets = (Vec<SkyPosition>, Option<OrbitGrid>);

impl GridSpec {
    /// The top of the band at the reference time.
    pub(crate) fn highest_frequency(&self) -> f64 {
        self.frequency.start + self.frequency.width.max(0.0)
    }

    /// Its ranges with another band of frequencies, `seconds` after the reference time.
    pub(super) fn ranges(&self, frequency: Axis, seconds: f64) -> SpinBox {
        let mut axes = self.axes();
        axes[0] = frequency;
        let ranges = SpinBox {
            corner: axes.map(|axis| axis.start),
            widths: axes.map(|axis| axis.width),
        };
        ranges.moved(seconds)
    }

    pub(crate) fn grid(&self, targets: Targets, span: &Span) -> Result<Grid> {
        self.grid_within(targets, span, MAX_ROW_LENGTH as f64, MAX_TEMPLATES)
    }

    /// The grid of a whole campaign, which no engine could search at once.
    pub(crate) fn grid_of_any_width(&self, targets: Targets, span: &Span) -> Result<Grid> {
        self.grid_within(
            targets,
            span,
            0.5 * usize::MAX as f64,
            0.99 * u64::MAX as f64,
        )
    }

    fn grid_within(
        &self,
        (sky, orbits): Targets,
        span: &Span,
        most_bins: f64,
        most_templates: f64,
    ) -> Result<Grid> {
        let mid_time = span.middle();
        let reference_time = self.reference_time.unwrap_or(mid_time);
        let SpinBox { corner, widths } =
            self.ranges(self.frequency, mid_time.since(reference_time));
        let mut steps = self.axes().map(|axis| axis.step);
        if steps[0] == 0.0 {
            steps[0] = 0.25 / span.segment_length.min(span.duration());
        }
        steps[1] = steps[1].min(widths[1]);
        let counts: [f64; 4] = std::array::from_fn(|order| match order {
            _ if steps[order] == 0.0 => 1.0,
            0 => (widths[0] / steps[0] + 1e-6).floor() + 1.0,
            1 => (widths[1] / steps[1]).ceil() + 1.0,
            _ => (widths[order] / steps[order] + ROUNDING).floor() + 1.0,
        });
        let duration = span.duration();
        let drift = 0.25 * (duration * steps[1] + duration * duration * steps[2]);
        let extra_bins = (drift / steps[0] + 1e-6).floor() + 1.0;
        let refinement = self.fine_counts(span, counts[1] > 1.0);
        let fine_frequencies = (widths[0] / steps[0]).ceil().max(1.0);

        let coarse = counts[1] * counts[2] * counts[3];
        let fine = refinement[0] * refinement[1];
        let band = rounded(0.9 * most_bins * steps[0], 2);
        Quantity::RowBins { band }.at_most(counts[0] + 2.0 * extra_bins, most_bins)?;
        Quantity::CoarsePoints.at_most(coarse, MAX_COARSE_POINTS as f64)?;
        Quantity::FinePoints.at_most(fine, MAX_FINE_POINTS as f64)?;
        let targets = sky.len() as f64 * orbits.map_or(1.0, |own| own.count() as f64);
        Quantity::Orbits.at_most(targets, MAX_TARGETS)?;
        let templates = targets * coarse * fine * fine_frequencies;
        Quantity::Templates.at_most(templates, most_templates)?;
        Ok(Grid {
            sky,
            orbits,
            mid_time,
            reference_time,
            origin: Spin(corner),
            steps,
            counts: counts.map(|count| count as usize),
            extra_bins: extra_bins as usize,
            refinement: refinement.map(|count| count as usize),
            fine_frequencies: fine_frequencies as usize,
        })
    }

    /// The defaults are the ratios of semicoherent to coherent resolution (Pletsch 2010, PRD 82, 042002):
    /// γ₁ = √(1 + 60 μ₂) and γ₂ = √(2100 (μ₄ − μ₂²)), with the moments μ of the segments' centres.
    /// Without gaps, γ₁ is eq. 77 there; for γ₁γ₂, compare eq. 96.
    fn fine_counts(&self, span: &Span, searches_f1dot: bool) -> [f64; 2] {
        let first = match self.refinement[0] {
            Refinement::Points(given) => given as f64,
            _ => (1.0 + 60.0 * span.moment(2)).sqrt(),
        };
        let second = match self.refinement[1] {
            Refinement::Points(given) => given as f64,
            Refinement::AsFirst => first,
            Refinement::Auto => {
                (2100.0 * (span.moment(4) - span.moment(2) * span.moment(2)).max(0.0)).sqrt()
            }
        };
        let searches_f2dot = self.spin_downs[1].width != 0.0 && self.spin_downs[1].step != 0.0;
        [(first, searches_f1dot), (second, searches_f2dot)].map(|(factor, searched)| {
            let count = if searched { factor.ceil() } else { 1.0 };
            count + f64::from(count % 2.0 == 0.0)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Six half-day segments in a row.
    fn grid(line: &str) -> Result<Grid> {
        let start = GpsTime::new(1_240_000_000, 0);
        let centres: Vec<_> = (0..6)
            .map(|l| start.after((f64::from(l) + 0.5) * 43200.0))
            .collect();
        let span = Span {
            start,
            end: start.after(6.0 * 43200.0),
            centres: &centres,
            segment_length: 43200.0,
        };
        crate::lalsuite::grid_of(line)?.grid((vec![SkyPosition::default()], None), &span)
    }

    #[test]
    fn rounding_decides_the_last_frequency_as_in_lalsuite() {
        for (band, fine, coarse) in [("0.02", 2000, 2001), ("0.01", 1001, 1001), ("0", 1, 1)] {
            let grid = grid(&format!("--Freq=100 --dFreq=1e-5 --FreqBand={band}")).unwrap();
            assert_eq!((grid.fine_frequencies, grid.counts[0]), (fine, coarse));
        }
    }

    #[test]
    fn without_a_band_one_frequency_is_searched() {
        let grid = grid("--Freq=50").unwrap();
        assert_eq!(grid.template_count(), 1);
        assert_eq!(grid.template_spin(0, 0, 0), Spin([50.0, 0.0, 0.0, 0.0]));
        assert!(grid.steps[0] > 0.0);
    }

    #[test]
    fn fine_points_tile_the_coarse_steps() {
        let grid = grid("--f1dot=0 --f1dotBand=-2.5e-10 --df1dot=1e-10").unwrap();
        // sqrt(1 + 60 * 35/12) is 13.3, and the count is made odd.
        assert_eq!((grid.coarse_count(), grid.fine_count()), (4, 15));
        let f1dots: Vec<f64> = (0..60)
            .map(|at| grid.template_spin(at / 15, at % 15, 0).0[1])
            .collect();
        assert!((f1dots[7] + 2.5e-10).abs() < 1e-24);
        let is_even = |pair: &[f64]| (pair[1] - pair[0] - 1e-10 / 15.0).abs() < 1e-24;
        assert!(f1dots.windows(2).all(is_even));
    }

    #[test]
    fn a_distant_reference_time_widens_the_band() {
        let grid =
            grid("--FreqBand=0 --dFreq=1e-5 --f1dotBand=1e-10 --df1dot=1e-10 --refTime=1241129600")
                .unwrap();
        assert!((grid.origin.frequency() - (100.0 - 1e-4)).abs() < 1e-12);
        assert_eq!(grid.counts[0], 11);
    }

    #[test]
    fn unusable_ranges_are_refused() {
        for (line, message) in [
            ("--FreqBand=1", "--dFreq"),
            ("--FreqBand=1 --dFreq=0", "above 0"),
            ("--f1dotBand=1e-9 --df1dot=-1e-9", "negative"),
            ("--Freq=1 --FreqBand=-2 --dFreq=1", "above 0"),
            ("--FreqBand=1 --dFreq=1e-300", "bins in a row"),
            ("--f1dotBand=1e-9 --df1dot=1e-30", "coarse spin-down points"),
            (
                "--f2dotBand=1e-20 --df2dot=1e-20 -G9999999999",
                "fine points",
            ),
            (
                "--FreqBand=1 --dFreq=1e-7 --f1dotBand=1e-9 --df1dot=1e-17 -g99999",
                "templates",
            ),
            ("--f3dotBand=1e-27 --df3dot=1e-27", "--gammaRefine=1"),
            ("--gammaRefine=-3", "--gammaRefine"),
            ("--refTime=1e10", "--refTime"),
        ] {
            let error = grid(line).unwrap_err().to_string();
            assert!(error.contains(message), "{line}: {error}");
        }
    }
}
