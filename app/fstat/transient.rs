//! The map of 2F over the start and the duration of a transient, and its Bayes factor.

use std::array::from_fn;
use std::ops::Range;

use crate::Result;
use crate::astro::GpsTime;
use crate::engine::Device;
use crate::engine::list::{FStatistic, FaFb, SftSequence};
use crate::engine::windows::{
    self, Atom, FURTHEST, Length, Line, Mapped, Start, TILE_COST, Tile, WIDEST_TILE,
};
use crate::error::{Quantity, SettingError};
use crate::formats::Transient;
use crate::limits::ensure;
use crate::parallel::*;

/// The Bayes factor's prior on the signal's amplitude: 70 over the fourth power of its cut-off, which is 1.
const AMPLITUDE_PRIOR: f64 = 70.0;
/// The most start times or durations, the most cells of a map, and the most of one that is kept.
const MOST_VALUES: f64 = (1 << 20) as f64;
const MOST_CELLS: f64 = 1e10;
const MOST_KEPT_CELLS: f64 = (1 << 28) as f64;

/// How a transient's amplitude changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WindowShape {
    /// It is steady for the duration τ.
    Rectangular,
    /// It decays as exp(−t/τ), and ends after 3τ.
    Exponential,
}

impl WindowShape {
    /// The window of this shape from `start`, for the duration `tau` in seconds.
    pub fn transient(self, start: GpsTime, tau: f64) -> Transient {
        Transient::new(start, tau, self == Self::Exponential)
    }
}

/// The windows of a map. All lengths are in seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TransientSpec {
    /// Of every window.
    pub shape: WindowShape,
    /// What the start times count from. The default is the start of the data.
    pub epoch: Option<GpsTime>,
    /// The first start time, and the width of their range.
    pub starts: [f64; 2],
    /// The shortest duration, and the width of their range. The default is one window to the end of the data.
    pub durations: Option<[f64; 2]>,
    /// Of the start times and the durations. The default is the SFTs' length.
    pub steps: [Option<f64>; 2],
    /// Whether the map's cells are kept.
    pub keeps_cells: bool,
}

/// One template's 2F over the windows. A window is its start in GPS seconds and its duration.
#[derive(Debug, Clone, PartialEq)]
pub struct TransientMap {
    /// The highest 2F.
    pub two_f: f32,
    /// The window that has it.
    pub loudest: [f64; 2],
    /// The natural logarithm of the Bayes factor of a transient against Gaussian noise.
    pub log_bayes_factor: f64,
    /// The peaks of the two marginal posteriors. As in LALSuite, each is the centre of an equal part of its range.
    pub most_probable: [f64; 2],
    /// The start times and the durations, if the cells are kept.
    pub axes: [Vec<f64>; 2],
    /// 2F by start time, then duration, if they are kept.
    pub cells: Vec<f32>,
}

/// The start times, in seconds after that of the data, or the durations.
#[derive(Clone, Copy)]
struct Steps {
    first: f64,
    width: f64,
    step: f64,
}

impl Steps {
    fn count(&self) -> usize {
        ((self.width / self.step) as usize).saturating_add(1)
    }

    fn at(&self, index: usize) -> f64 {
        self.first + index as f64 * self.step
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        (0..self.count()).map(|index| self.at(index))
    }
}

impl TransientSpec {
    fn axes(&self, [start, end]: [GpsTime; 2], sft_duration: f64) -> [Steps; 2] {
        let first = self.epoch.unwrap_or(start).since(start) + self.starts[0];
        let whole = [
            (end.since(start) / sft_duration).ceil() * sft_duration - first,
            0.0,
        ];
        let ranges = [[first, self.starts[1]], self.durations.unwrap_or(whole)];
        from_fn(|at| Steps {
            first: ranges[at][0],
            width: ranges[at][1],
            step: self.steps[at].unwrap_or(sft_duration),
        })
    }

    pub(super) fn check(&self, span: [GpsTime; 2], sft_duration: f64) -> Result<(), SettingError> {
        let axes @ [starts, durations] = self.axes(span, sft_duration);
        let flags = [
            ["transient-t0Band", "transient-dt0"],
            ["transient-tauBand", "transient-dtau"],
        ];
        for (own, [band, step]) in axes.into_iter().zip(flags) {
            ensure(own.width >= 0.0, band, "seconds from 0 up", own.width)?;
            ensure(own.step > 0.0, step, "seconds above 0", own.step)?;
            Quantity::Windows.at_most(own.count() as f64, MOST_VALUES)?;
        }
        let length = |tau: f64| self.shape.transient(span[0], tau).duration;
        let longest = length(durations.first + durations.width);
        if !(starts.first < span[1].since(span[0]) && starts.first + starts.width + longest > 0.0) {
            let [first, last] = span.map(GpsTime::seconds);
            let expected = format!("a time whose windows meet the data, GPS {first} to {last}");
            let (flag, given) = match self.epoch {
                Some(epoch) => ("transient-t0Epoch", epoch.as_secs_f64()),
                None => ("transient-t0Offset", self.starts[0]),
            };
            return Err(SettingError::invalid(flag, expected, given));
        }
        let reach = starts.first.abs() + starts.width + longest;
        let expected = "windows within 500 million SFTs' lengths of the data";
        ensure(
            reach < FURTHEST * sft_duration,
            "transient-tau",
            expected,
            longest,
        )?;
        // One SFT cannot separate the two polarisations.
        let least = (2.0 * sft_duration / length(1.0)).ceil();
        let expected = format!("at least {least} s, for a window of two SFTs");
        ensure(
            durations.first >= least,
            "transient-tau",
            &expected,
            durations.first,
        )?;
        let most = if self.keeps_cells {
            MOST_KEPT_CELLS
        } else {
            MOST_CELLS
        };
        Quantity::Windows.at_most(starts.count() as f64 * durations.count() as f64, most)
    }
}

/// Makes the maps of one data set.
pub(super) struct Mapper {
    /// The SFTs of each atom.
    pub atoms: Vec<Range<usize>>,
    /// The start times in GPS seconds and the durations, then the same for the engines.
    axes: [Steps; 2],
    starts: Vec<Start>,
    lengths: Vec<Length>,
    keeps_cells: bool,
}

/// What the tiles of one map add up to.
#[derive(Clone)]
struct Tally {
    /// The highest 2F, and the indices of its first start and duration.
    loudest: (f32, [usize; 2]),
    /// For each start time and each duration, the logarithm of the sum of its likelihoods.
    marginals: [Vec<f64>; 2],
    cells: Vec<f32>,
}

impl Mapper {
    pub fn new(spec: &TransientSpec, SftSequence { sfts, data, .. }: &SftSequence) -> Self {
        let (start, last) = (sfts[0].sft.start, sfts[sfts.len() - 1].sft.start);
        let unit = data.sft_duration;
        let atom_of = |time: GpsTime| (time.since(start) / unit) as usize;
        let first_of = |atom| sfts.partition_point(|own| atom_of(own.sft.start) < atom);
        let atoms = Vec::from_iter((0..=atom_of(last)).map(|at| first_of(at)..first_of(at + 1)));
        let [starts, durations] = spec.axes([start, last.after(unit)], unit);
        let decays = spec.shape == WindowShape::Exponential;
        let length = |tau| {
            let window = spec.shape.transient(start, tau);
            Length::new(window.duration / unit, window.decay * unit)
        };
        let first = start.as_secs_f64() + starts.first;
        Self {
            axes: [Steps { first, ..starts }, durations],
            starts: Vec::from_iter(
                (starts.values()).map(|own| Start::new(own / unit, decays, atoms.len())),
            ),
            lengths: durations.values().map(length).collect(),
            atoms,
            keeps_cells: spec.keeps_cells,
        }
    }

    /// The templates whose whole maps fit one tile, or else 1.
    pub fn together(&self) -> usize {
        let cost = windows::cost(self.starts.len(), self.atoms.len());
        let lines = self.starts.len() + self.lengths.len();
        (TILE_COST / cost / self.lengths.len())
            .min(TILE_COST / 16 / lines)
            .clamp(1, WIDEST_TILE)
    }

    /// For at most [`together`](Self::together) templates, whose `values` have one segment for each atom.
    pub async fn maps(&self, device: &Device, values: &[FStatistic]) -> Result<Vec<TransientMap>> {
        let atom = |parts: &[FaFb]| Atom::from(parts.iter().copied().sum::<FaFb>());
        let atoms = values
            .par_iter()
            .map(|own| own.segments().map(atom).collect());
        let (atoms, counts): (Vec<_>, _) = (atoms.collect(), self.axes.map(|own| own.count()));
        let empty = Tally {
            loudest: (f32::NEG_INFINITY, [0; 2]),
            marginals: counts.map(|count| vec![f64::NEG_INFINITY; count]),
            cells: vec![0.0; usize::from(self.keeps_cells) * counts[0] * counts[1]],
        };
        let mut tallies = vec![empty; values.len()];
        for (row, starts) in self.starts.chunks(WIDEST_TILE).enumerate() {
            let width =
                (TILE_COST / windows::cost(starts.len(), self.atoms.len())).clamp(1, WIDEST_TILE);
            for (column, lengths) in self.lengths.chunks(width).enumerate() {
                let tile = Tile {
                    atoms: &atoms,
                    starts,
                    lengths,
                    keeps_cells: self.keeps_cells,
                };
                for (tally, mapped) in tallies.iter_mut().zip(tile.map(device).await?) {
                    tally.add([row * WIDEST_TILE, column * width], starts.len(), &mapped);
                }
            }
        }
        Ok(tallies.into_iter().map(|own| self.map(own)).collect())
    }

    fn map(
        &self,
        Tally {
            loudest: (two_f, loudest),
            marginals,
            cells,
        }: Tally,
    ) -> TransientMap {
        let (axes, sum) = (
            self.axes,
            marginals[1]
                .iter()
                .copied()
                .fold(f64::NEG_INFINITY, log_sum),
        );
        let windows = self.starts.len() as f64 * self.lengths.len() as f64;
        TransientMap {
            two_f,
            loudest: from_fn(|at| axes[at].at(loudest[at])),
            log_bayes_factor: sum + (AMPLITUDE_PRIOR / windows).ln(),
            most_probable: from_fn(|at| {
                let highest = marginals[at]
                    .iter()
                    .copied()
                    .fold(f64::NEG_INFINITY, f64::max);
                let peak = marginals[at]
                    .iter()
                    .position(|&own| own == highest)
                    .unwrap_or(0);
                axes[at].first + (peak as f64 + 0.5) / axes[at].count() as f64 * axes[at].width
            }),
            axes: axes.map(|own| own.values().take_while(|_| self.keeps_cells).collect()),
            cells,
        }
    }
}

impl Tally {
    /// Takes a tile of so many `starts`, whose first window has the indices `corner`.
    fn add(&mut self, corner: [usize; 2], starts: usize, Mapped { lines, cells }: &Mapped) {
        let lines: [&[Line]; 2] = lines.split_at(starts).into();
        for axis in 0..2 {
            for (sum, line) in self.marginals[axis][corner[axis]..]
                .iter_mut()
                .zip(lines[axis])
            {
                *sum = log_sum(*sum, f64::from(line.two_f) / 2.0 + f64::from(line.sum).ln());
            }
        }
        for (duration, line) in (corner[1]..).zip(lines[1]) {
            let (window, (two_f, loudest)) =
                ([corner[0] + line.at as usize, duration], self.loudest);
            if line.two_f > two_f || line.two_f == two_f && window < loudest {
                self.loudest = (line.two_f, window);
            }
        }
        for (start, row) in (corner[0]..).zip(cells.chunks(lines[1].len())) {
            self.cells[start * self.marginals[1].len() + corner[1]..][..row.len()]
                .copy_from_slice(row);
        }
    }
}

/// ln(exp a + exp b).
fn log_sum(a: f64, b: f64) -> f64 {
    match a.min(b) {
        f64::NEG_INFINITY => a.max(b),
        less => a.max(b) + (less - a.max(b)).exp().ln_1p(),
    }
}
