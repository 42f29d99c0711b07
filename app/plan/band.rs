//! The frequency bins that a search reads. They fix its noise weights, so they follow LALSuite's rule.

use super::{Coherent, Method, Outline};
use crate::Result;
use crate::astro::{GpsTime, Orbit, SIDEREAL_DAY};
use crate::bank::{Grid, ROUNDING, Span, SpinBox};
use crate::data::BinRange;
use crate::error::SettingError;

/// 1.05 times the Earth's orbital plus equatorial speed, over c.
pub(super) const MAX_DOPPLER: f64 = 1.059_477_234_320_040_6e-4;
/// A signal stays within a bin of an SFT shorter than this over the root of its frequency in Hz.
const LONGEST_SFT_AT_ONE_HERTZ: f64 = 91_874.0;
const RESAMPLING_MARGIN: usize = 8;

/// The bins of each SFT that any template of `grid` can reach with this method.
pub(super) fn kept_bins(
    grid: &Grid,
    span: &Span,
    sft_duration: f64,
    coherent: Coherent,
) -> Result<BinRange> {
    let coarse = SpinBox {
        corner: grid.origin.0,
        widths: std::array::from_fn(|order| (grid.counts[order] - 1) as f64 * grid.steps[order]),
    };
    let top = grid.coarse_spin(0).frequency() + grid.row_length() as f64 * grid.steps[0];
    let mut extra = grid.extra_bins as f64 * grid.steps[0];
    if let Some(orbits) = grid.orbits {
        check_orbit(&orbits.fastest(), top, sft_duration)?;
        let (_, highest) = frequency_extremes((coarse, grid.mid_time), span);
        extra += (highest + extra) * grid.orbital_doppler();
    }
    let bins = bins_covering((coarse, grid.mid_time), extra, span, sft_duration, coherent)?;
    check_sft_duration(top, sft_duration).map(|()| bins)
}

impl Outline {
    /// Keeps the bins that ComputeFstatistic_v2 reads for a box of spins in any of these orbits.
    pub(crate) fn keep_band_of(
        &mut self,
        spins: (SpinBox, GpsTime),
        orbits: impl IntoIterator<Item = Orbit>,
    ) -> Result<()> {
        let (span, duration) = (Span::of(&self.timeline), self.timeline.sft_duration);
        let (_, highest) = frequency_extremes(spins, &span);
        let wing = orbital_wing(orbits, highest, duration)?;
        self.conditioning.kept = bins_covering(spins, wing, &span, duration, self.plan.coherent)?;
        check_sft_duration(highest, duration)
    }
}

/// The most Hz by which any of the orbits shifts `frequency`. It refuses those for which the SFTs are too long.
pub(super) fn orbital_wing(
    orbits: impl IntoIterator<Item = Orbit>,
    frequency: f64,
    duration: f64,
) -> Result<f64> {
    orbits.into_iter().try_fold(0.0, |wing: f64, orbit| {
        orbit.validate()?;
        check_orbit(&orbit, frequency, duration)?;
        Ok(wing.max(frequency * orbit.doppler_range()))
    })
}

/// The bins that a box of spins reaches from some epoch, with `extra` Hz on each side.
pub(super) fn bins_covering(
    spins: (SpinBox, GpsTime),
    extra: f64,
    span: &Span,
    sft_duration: f64,
    coherent: Coherent,
) -> Result<BinRange> {
    bins_between(
        frequency_extremes(spins, span),
        extra,
        sft_duration,
        coherent,
    )
}

/// The same for sources between two frequencies.
pub(super) fn bins_between(
    (lowest, highest): (f64, f64),
    extra: f64,
    sft_duration: f64,
    coherent: Coherent,
) -> Result<BinRange> {
    let low = lowest * (1.0 - MAX_DOPPLER) - extra;
    let high = highest * (1.0 + MAX_DOPPLER) + extra;
    let margin = match coherent.method {
        Method::Demod => coherent.terms,
        Method::Resamp => RESAMPLING_MARGIN,
    } as f64;
    let first = ((low * sft_duration - margin) * (1.0 + ROUNDING)).floor();
    let last = ((high * sft_duration + margin) * (1.0 - ROUNDING)).ceil();
    if !(first >= 0.0 && first <= last && last <= f64::from(i32::MAX)) {
        let band = [first, last].map(|bin| bin / sft_duration);
        return Err(SettingError::ImpossibleBand { band }.into());
    }
    Ok(BinRange {
        first: first as i64,
        count: (last - first) as usize + 1,
    })
}

/// The lowest and highest frequency of any source in the box, sampled daily.
pub(super) fn frequency_extremes((spins, epoch): (SpinBox, GpsTime), span: &Span) -> (f64, f64) {
    let intervals = ((span.duration() + 1e-9) / SIDEREAL_DAY).ceil();
    let (mut lowest, mut highest) = (f64::INFINITY, f64::NEG_INFINITY);
    for day in 0..=intervals as usize {
        let moved = spins.moved(span.start.since(epoch) + day as f64 * span.duration() / intervals);
        lowest = lowest.min(moved.corner[0]);
        highest = highest.max(moved.corner[0] + moved.widths[0]);
    }
    (lowest, highest)
}

/// Refuses SFTs in which the acceleration at periapsis costs a signal over 5% of its power.
fn check_orbit(orbit: &Orbit, frequency: f64, sft_duration: f64) -> Result<()> {
    let longest = orbit.longest_sft(frequency);
    if sft_duration < longest {
        return Ok(());
    }
    Err(SettingError::SftsTooLongForOrbit {
        duration: sft_duration,
        frequency,
        longest: longest.floor(),
    }
    .into())
}

fn check_sft_duration(top: f64, sft_duration: f64) -> Result<()> {
    let longest = LONGEST_SFT_AT_ONE_HERTZ / top.sqrt();
    if sft_duration < longest {
        return Ok(());
    }
    Err(SettingError::SftsTooLong {
        duration: sft_duration,
        frequency: top,
        longest: longest.floor(),
    }
    .into())
}
