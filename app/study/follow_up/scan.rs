//! A small search on a dense lattice around a candidate, which may be far down its source's flank.
//!
//! As in the search itself, nearby templates share rows of 2F and read them at shifts.

use std::collections::BTreeMap;
use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::surface::{Peak, Surface, Turned};
use crate::engine::stage::view::Mixing;
use crate::study::baseband::Recording;
use crate::study::metric::{Cutting, Offset};

/// The largest radius of a scan, by the metric. Shorter segments reach further.
pub const WIDEST: f64 = 12.0;
/// Frequencies of each lattice point, which span the widest scan.
const BINS: usize = 32;
const BIN_STEP: f64 = 2.0 * WIDEST / BINS as f64;
/// The step in the other directions, each of which then loses 7% on average.
const STEP: f64 = 0.9;
/// The side of a cell whose points share rows, by the residual metric.
const CELL: f64 = 0.8;
/// Bins of a row, which is periodic.
const PERIOD: usize = 256;
/// With more dimensions or fewer segments a scan is narrowed to keep within these.
const MOST_POINTS: usize = 16_000;
const MOST_CELLS: usize = 400;
/// Adding this leaves the nearest whole number in a float's lowest bits.
const ROUNDER: f32 = 12_582_912.0;

/// A row, with its start repeated.
type Row = [f32; PERIOD + BINS];

/// What all scans with one cutting share.
pub struct Scanner {
    /// Hz between bins.
    bin: f64,
    /// Where each entry falls in its segment's transform.
    slots: Vec<u8>,
    /// For each coordinate, the bins by which a unit of it shifts each segment.
    slopes: [Vec<f32>; 7],
    transform: Arc<dyn Fft<f32>>,
}

impl Scanner {
    pub fn new(recording: &Recording, cutting: &Cutting) -> Self {
        let least = recording.data.sft_duration;
        let bin = BIN_STEP / cutting.metric.length(Offset::unit(0)).max(least);
        let slot = |time: f64| (time * bin * PERIOD as f64).round() as i64 as u8;
        let slopes = cutting.slopes.iter();
        Self {
            bin,
            slots: recording.entries.iter().map(|e| slot(e.time)).collect(),
            slopes: std::array::from_fn(|axis| {
                (slopes.clone().map(|slope| (slope.0[axis] / bin) as f32)).collect()
            }),
            transform: FftPlanner::new().plan_fft_forward(PERIOD),
        }
    }

    /// The best frequency of each lattice point within `radius` of the surface's own template.
    pub fn scan(&self, surface: &Surface, cutting: &Cutting, mut radius: f64) -> Vec<Peak> {
        let cells = loop {
            match cells(surface, cutting, radius) {
                Some(cells) => break cells,
                None => radius *= 0.85,
            }
        };
        dispatch!(Level::new(), _simd => self.scan_cells(surface, cutting, &cells))
    }

    #[inline(always)]
    fn scan_cells(&self, surface: &Surface, cutting: &Cutting, cells: &[Vec<Offset>]) -> Vec<Peak> {
        let (mixings, mut turned) = (surface.mixings(cutting), surface.room());
        let mut rows = vec![[0.0; PERIOD + BINS]; mixings.len()];
        let (mut shifts, mut peaks) = (vec![0.0; rows.len()], Vec::new());
        for points in cells {
            let centre = Offset::sum(points.iter().copied()) * (points.len() as f64).recip();
            surface.turn(centre, &mut turned);
            self.fill_rows(surface, cutting, &mixings, &turned, &mut rows);
            for &point in points {
                let sums = self.sums(&rows, point - centre, &mut shifts);
                let best =
                    (0..BINS).fold(0, |best, at| if sums[at] > sums[best] { at } else { best });
                let above = (best as f64 - (BINS / 2) as f64) * self.bin;
                peaks.push(Peak {
                    offset: point + Offset::unit(0) * above,
                    sum: sums[best].into(),
                });
            }
        }
        peaks
    }

    #[inline(always)]
    fn fill_rows(
        &self,
        surface: &Surface,
        cutting: &Cutting,
        mixings: &[Mixing],
        [re, im]: &Turned,
        rows: &mut [Row],
    ) {
        let mut scratch = vec![Complex32::ZERO; self.transform.get_inplace_scratch_len()];
        let [a, b] = &surface.antenna;
        for ((segment, mixing), row) in cutting.segments.iter().zip(mixings).zip(rows) {
            let mut series = [[Complex32::ZERO; PERIOD]; 2];
            for at in segment.clone() {
                let (value, slot) = (Complex32::new(re[at], im[at]), usize::from(self.slots[at]));
                series[0][slot] += value * (a[at] * mixing.x);
                series[1][slot] += value * (a[at] * mixing.y + b[at] * mixing.z);
            }
            self.transform
                .process_with_scratch(series.as_flattened_mut(), &mut scratch);
            for bin in 0..PERIOD {
                row[bin] = series[0][bin].norm_sqr() + series[1][bin].norm_sqr() + mixing.baseline;
            }
            row.copy_within(..BINS, PERIOD);
        }
    }

    /// The sums of 2F at the frequencies around a point that lies `away` from the rows' own.
    #[inline(always)]
    fn sums(&self, rows: &[Row], away: Offset, shifts: &mut [f32]) -> [f32; BINS] {
        shifts.fill(-((BINS / 2) as f32));
        for (slopes, step) in self.slopes.iter().zip(away.0) {
            if step != 0.0 {
                let pairs = shifts.iter_mut().zip(slopes);
                pairs.for_each(|(shift, slope)| *shift += slope * step as f32);
            }
        }
        let mut sums = [0.0; BINS];
        for (row, shift) in rows.iter().zip(&*shifts) {
            let bins = &row[(shift + ROUNDER).to_bits() as usize % PERIOD..][..BINS];
            for bin in 0..BINS {
                sums[bin] += bins[bin];
            }
        }
        sums
    }
}

/// The lattice in all directions but frequency, grouped into cells, unless it is too large.
fn cells(surface: &Surface, cutting: &Cutting, radius: f64) -> Option<Vec<Vec<Offset>>> {
    let Cutting {
        metric, residual, ..
    } = cutting;
    let frame = surface.chart.frame(metric, Offset::ZERO, radius);
    let mut axes: Vec<Offset> = frame.axes.iter().skip(1).copied().collect();
    metric.diagonalise(&mut axes);
    // Each point has the share of the squared radius that it has used up.
    let mut points = vec![(Offset::ZERO, 0f64)];
    for &axis in &axes {
        let step = (STEP / metric.length(axis)).min(0.9);
        let line = |&(point, used): &(Offset, f64)| {
            let count = ((1.0 - used).max(0.0).sqrt() / step) as i32;
            let shares = (-count..=count).map(move |index| f64::from(index) * step);
            shares.map(move |share| (point + axis * share, used + share * share))
        };
        points = points.iter().flat_map(line).take(MOST_POINTS + 1).collect();
        if points.len() > MOST_POINTS {
            return None;
        }
    }
    residual.diagonalise(&mut axes);
    let rulers = residual.orthonormal(axes).into_iter();
    let rulers: Vec<Offset> = rulers.map(|axis| residual.lowered(axis)).collect();
    let mut cells: BTreeMap<u64, Vec<Offset>> = BTreeMap::new();
    for (point, _) in points {
        let places = rulers.iter().map(|ruler| ruler.dot(point) / CELL + 128.5);
        let key = places.fold(0, |key, place| key << 8 | u64::from(place as u8));
        cells.entry(key).or_default().push(frame.on_sphere(point));
    }
    (cells.len() <= MOST_CELLS).then(|| cells.into_values().collect())
}
