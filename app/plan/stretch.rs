//! A search of any width as frequency stretches, each of whose data fit in memory.

use serde::{Deserialize, Serialize};

use super::Outline;
use super::band::{MAX_DOPPLER, frequency_extremes};
use super::memory::BIN_BYTES;
use crate::Result;
use crate::bank::{Axis, Span, SpinBox};
use crate::data::BinRange;
use crate::error::CapacityError;
use crate::formats::rounded;

/// In Hz. An SFT has one noise weight in a stretch, so the noise must be about level across it.
const WIDTHS: [f64; 7] = [1.0, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01];
/// The bins of a stretch take at most this many bytes, unless they are nearly all margins.
const MOST_BYTES: f64 = 512e6;
/// With so many times its width in data, a narrower stretch would save little.
const MOSTLY_MARGINS: f64 = 4.0;
/// The share of `--gpuMemory` that they may take.
const GPU_SHARE: f64 = 0.5;
/// SFT bins around a track, for the widest kernel and a loud source's side lobes.
const SIDE_BINS: f64 = 64.0;

/// A range of frequencies in Hz at the search's reference time.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    /// Where it begins.
    pub low: f64,
    /// Where the next begins.
    pub high: f64,
}

impl Outline {
    /// The search's `band` in equal stretches, which cross no border of a campaign's bands if `within` is their width.
    pub(crate) fn stretches(
        &self,
        band: Axis,
        within: Option<f64>,
        gpu_memory: Option<u64>,
    ) -> Result<Vec<Stretch>> {
        let (lowest, span) = (band.start + band.width.min(0.0), band.width.abs());
        let count = |span: f64, width: f64| (span / width - 1e-6).ceil().max(1.0);
        let allowed = gpu_memory.map_or(f64::INFINITY, |bytes| GPU_SHARE * bytes as f64);
        let (mut stretches, mut bytes) = (Vec::new(), 0.0);
        for width in WIDTHS {
            let width = within.map_or(width, |band| band / count(band, width));
            let border = |index: usize| rounded(lowest + (index as f64 * width).min(span), 15);
            let stretch = |index| Stretch {
                low: border(index),
                high: border(index + 1),
            };
            stretches = (0..count(span, width) as usize).map(stretch).collect();
            // Doppler shifts are largest at the top, and the two ends have the grid's own margins.
            let widest = (stretches.iter().take(1)).chain(stretches.iter().rev().take(3));
            let bins = widest.map(|own| self.bins_of(*own, band).count).max();
            bytes = self.timeline.sft_count() as f64 * bins.unwrap_or(0) as f64 * BIN_BYTES;
            let loaded = bins.unwrap_or(0) as f64 / self.timeline.sft_duration;
            if bytes <= allowed && (bytes <= MOST_BYTES || loaded > MOSTLY_MARGINS * width) {
                break;
            }
        }
        if bytes > allowed {
            let mebibytes = (bytes / GPU_SHARE / f64::from(1 << 20)).ceil() as u64;
            let band = None;
            return Err(CapacityError::GpuMemory { mebibytes, band }.into());
        }
        Ok(stretches)
    }

    /// How far apart in Hz, at the reference time, two templates near `frequency` can lie and share any data.
    pub(crate) fn reach(&self, frequency: f64) -> f64 {
        let (spins, reference_time) = (self.spin_downs(), self.plan.grid.reference_time);
        let spread = |time: crate::GpsTime| spins.moved(time.since(reference_time)).widths[0];
        let drift = spread(self.timeline.start).max(spread(self.timeline.end));
        2.0 * self.max_doppler() * frequency + drift + SIDE_BINS / self.timeline.sft_duration
    }

    /// The bins for the templates of `stretch` and all within their [reach](Self::reach), as far as the search of
    /// `band` reads them. The ends of the band have all that lies beyond them.
    pub(crate) fn bins_of(&self, Stretch { low, high }: Stretch, band: Axis) -> BinRange {
        let (mut spins, reach) = (self.spin_downs(), self.reach(high));
        (spins.corner[0], spins.widths[0]) = (low - reach, high - low + 2.0 * reach);
        let spins = (spins, self.plan.grid.reference_time);
        let (least, most) = frequency_extremes(spins, &Span::of(&self.timeline));
        let (duration, all) = (self.timeline.sft_duration, self.conditioning.kept.indices());
        let lowest = band.start + band.width.min(0.0);
        let first = match low <= rounded(lowest, 15) {
            true => all.start,
            false => (least * (1.0 - self.max_doppler()) * duration - SIDE_BINS) as i64,
        };
        let end = match high >= rounded(lowest + band.width.abs(), 15) {
            true => all.end,
            false => (most * (1.0 + self.max_doppler()) * duration + SIDE_BINS) as i64,
        };
        BinRange::from(first.max(all.start)..end.min(all.end))
    }

    fn max_doppler(&self) -> f64 {
        MAX_DOPPLER + self.plan.grid.orbital_doppler()
    }

    /// The grid's spin-downs at the reference time, with a frequency of 0.
    fn spin_downs(&self) -> SpinBox {
        let grid = &self.plan.grid;
        let last = grid.template_spin(grid.coarse_count() - 1, grid.fine_count() - 1, 0);
        let corners = [grid.template_spin(0, 0, 0), last].into_iter();
        let mut spins = SpinBox::around(corners).moved(grid.reference_time.since(grid.mid_time));
        (spins.corner[0], spins.widths[0]) = (0.0, 0.0);
        spins
    }
}
