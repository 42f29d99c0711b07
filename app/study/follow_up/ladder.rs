//! Cuttings from short segments to a single one, and the way of a candidate up them.

use std::ops::Range;

use super::chart::Chart;
use super::scan::Scanner;
use super::surface::{Climber, Patience, Peak, Surface};
use crate::plan::Grid;
use crate::study::algebra::Metric;
use crate::study::baseband::Recording;
use crate::study::metric::{Cutting, Offset};

/// The search's segments are halved at most this often, to scan further.
const MOST_HALVINGS: usize = 3;
/// Shorter segments, in SFTs, would scan frequencies that a candidate's atoms do not hold.
const SHORTEST: f64 = 16.0;
/// The least distance that is scanned, by the search's metric.
const LEAST_REACH: f64 = 4.0;
/// The largest radius of a scan around the candidate. Shorter segments reach further with it.
const WIDEST: f64 = 20.0;
/// So many peaks of shorter segments, this far apart, are each scanned within this radius.
const LEADS: usize = 8;
const LEADS_APART: f64 = 4.0;
const LEAD_RADIUS: f64 = 10.0;
/// Peaks carried to the next longer segments. The best are scanned around again, within this radius.
const BEAM: usize = 6;
const RESCANNED: usize = 2;
const RESCAN_RADIUS: f64 = 2.2;
/// Lattice points nearer than this lie on one peak, and so do climbs that end nearer than the second.
const SAME_SEED: f64 = 1.2;
const SAME_PEAK: f64 = 0.3;
/// A climb ends on the very summit. Noise passes a high 2F = x there as often as in independent
/// templates that lie √(2π / x) apart, and thresholds are at most about 100.
const INDEPENDENT: f64 = 0.25;
const BRISK: Patience = Patience {
    steps: 8,
    least_gain: 0.3,
};

pub struct Ladder {
    /// Shortest segments first.
    pub cuttings: Vec<Cutting>,
    scanners: Vec<Scanner>,
    /// The place of the search's own cutting.
    own: usize,
    /// The search's fine step in each spin; 0 where it has one value.
    spin_steps: [f64; 4],
    spin_counts: [f64; 4],
    /// In radians; 0 for one point.
    sky_step: f64,
    sky_count: f64,
    templates: f64,
}

impl Ladder {
    pub fn new(recording: &Recording, grid: &Grid, sky_step: f64) -> Self {
        let cut = |segments| Cutting::new(recording, segments);
        let mut cuttings = vec![cut(recording.segments.clone())];
        while cuttings.len() <= MOST_HALVINGS
            && cuttings[0].length >= 2.0 * SHORTEST * recording.data.sft_duration
        {
            cuttings.insert(0, cut(halved(recording, &cuttings[0].segments)));
        }
        let own = cuttings.len() - 1;
        while let Some(longest) = cuttings.last().filter(|c| c.segments.len() > 1) {
            cuttings.push(cut(merged(&longest.segments)));
        }
        let refinement = [1, grid.refinement[0], grid.refinement[1], 1];
        Self {
            scanners: cuttings
                .iter()
                .map(|c| Scanner::new(recording, c))
                .collect(),
            cuttings,
            own,
            spin_steps: std::array::from_fn(|order| match grid.counts[order] {
                1 if refinement[order] == 1 => 0.0,
                _ => grid.steps[order] / refinement[order] as f64,
            }),
            spin_counts: std::array::from_fn(|order| {
                (grid.counts[order] * refinement[order]) as f64
            }),
            sky_step,
            sky_count: grid.sky.len() as f64,
            templates: grid.template_count() as f64,
        }
    }

    /// The search's own cutting and all with longer segments.
    pub fn stages(&self) -> &[Cutting] {
        &self.cuttings[self.own..]
    }

    pub fn coherent(&self) -> &Cutting {
        &self.cuttings[self.cuttings.len() - 1]
    }

    /// How far a source may lie from its candidate, by the search's metric.
    fn reach(&self, chart: &Chart) -> f64 {
        let metric = &self.stages()[0].metric;
        let spins = metric.orthonormal(chart.spin_steps());
        let on_sky =
            (chart.sky_steps(chart.sky)).map(|step| metric.apart(step, &spins) * chart.sky_radius);
        let in_spin = (0..4).map(|order| Offset::unit(order) * (2.0 * self.spin_steps[order]));
        let lengths = on_sky.chain(in_spin).map(|step| metric.length(step));
        lengths.fold(0.0, f64::hypot).max(LEAST_REACH)
    }

    /// About how many independent coherent templates the follow-ups of a search can end on: those in its
    /// grid's cells, and in a margin around the grid as wide as a scan reaches.
    pub fn trials(&self, chart: &Chart) -> f64 {
        let orders = (0..4).filter(|&order| chart.free[order]);
        let heights = (self.stages()[0].metric).heights(&Vec::from_iter(chart.spin_steps()));
        let in_spin = orders.zip(heights).map(|(order, height)| {
            let margins = 2.0 * self.reach(chart) / height.max(f64::MIN_POSITIVE.sqrt());
            Offset::unit(order) * (self.spin_steps[order] + margins / self.spin_counts[order])
        });
        let sky_side = self.sky_step + 2.0 * chart.sky_radius / self.sky_count.sqrt();
        let on_sky = chart.sky_steps(chart.sky).map(|step| step * sky_side);
        let sides = (self.coherent().metric).heights(&Vec::from_iter(in_spin.chain(on_sky)));
        let cells = sides.iter().map(|side| (side / INDEPENDENT).max(1.0));
        self.templates * cells.product::<f64>()
    }

    /// The highest lattice points around the candidate, with the search's own segments.
    ///
    /// A coarse grid's best template may match its source in only some segments, far from the peak.
    /// Shorter segments see that far, and their best points show where to look with longer ones.
    fn explore(&self, surface: &Surface, is_wide: bool) -> Vec<Peak> {
        let reach = (self.reach(&surface.chart)).max(if is_wide { WIDEST } else { 0.0 });
        let halvings = ((reach / WIDEST).log2().ceil() as usize).min(self.own);
        let (mut leads, mut found): (Vec<Peak>, _) = (Vec::new(), Vec::new());
        for index in self.own - halvings..=self.own {
            let (cutting, scanner) = (&self.cuttings[index], &self.scanners[index]);
            let radius = (reach / f64::from(1 << (self.own - index))).min(WIDEST);
            found = scanner.scan(surface, cutting, Offset::ZERO, radius);
            for lead in &leads {
                if cutting.metric.length(lead.offset) > radius - 0.5 * LEAD_RADIUS {
                    found.extend(scanner.scan(surface, cutting, lead.offset, LEAD_RADIUS));
                }
            }
            leads = distinct(&mut found, &cutting.metric, LEADS_APART, LEADS);
        }
        found
    }

    /// The best peak of each of the stages. Those whose excess over noise is under `hopeless` are only climbed.
    /// A wide ascent begins with the largest scan, however fine the search's grid.
    pub fn ascend(&self, surface: &Surface, hopeless: f64, is_wide: bool) -> Vec<Peak> {
        let (mut starts, mut best) = (vec![Offset::ZERO], Vec::new());
        let (mut found, mut promising) = (self.explore(surface, is_wide), Vec::new());
        for (cutting, scanner) in self.cuttings.iter().zip(&self.scanners).skip(self.own) {
            for &centre in &promising {
                found.extend(scanner.scan(surface, cutting, centre, RESCAN_RADIUS));
            }
            let seeds = distinct(
                &mut std::mem::take(&mut found),
                &cutting.metric,
                SAME_SEED,
                if best.is_empty() { BEAM } else { BEAM / 2 },
            );
            starts.extend(seeds.iter().map(|seed| seed.offset));
            let mut climber = Climber::new(surface, cutting);
            let mut peaks = Vec::from_iter(starts.iter().map(|&start| climber.climb(start, BRISK)));
            let peaks = distinct(&mut peaks, &cutting.metric, SAME_PEAK, BEAM);
            let least = 4.0 * cutting.segments.len() as f64 + hopeless;
            starts = peaks.iter().map(|peak| peak.offset).collect();
            let worthy = peaks.iter().take(RESCANNED).filter(|peak| peak.sum > least);
            promising = worthy.map(|peak| peak.offset).collect();
            best.push(peaks[0]);
        }
        best
    }
}

/// The highest `count` peaks that lie at least `apart`.
fn distinct(peaks: &mut [Peak], metric: &Metric<7>, apart: f64, count: usize) -> Vec<Peak> {
    peaks.sort_unstable_by(|a, b| b.sum.total_cmp(&a.sum));
    let mut kept: Vec<Peak> = Vec::new();
    for peak in peaks {
        let is_near = |other: &Peak| metric.length(other.offset - peak.offset) < apart;
        if kept.len() == count {
            break;
        } else if !kept.iter().any(is_near) {
            kept.push(*peak);
        }
    }
    kept
}

/// Each segment as the two halves of its time.
fn halved(recording: &Recording, segments: &[Range<usize>]) -> Vec<Range<usize>> {
    let halves = |segment: &Range<usize>| {
        let entries = &recording.entries[segment.clone()];
        let middle = 0.5 * (entries[0].time + entries[entries.len() - 1].time);
        let border = segment.start + entries.partition_point(|entry| entry.time < middle);
        [segment.start..border, border..segment.end]
    };
    let halves = segments.iter().flat_map(halves);
    halves.filter(|half| !half.is_empty()).collect()
}

/// Neighbours joined in pairs. Of an odd number the middle one may stay alone.
fn merged(segments: &[Range<usize>]) -> Vec<Range<usize>> {
    let (count, left) = (segments.len(), segments.len().div_ceil(2));
    let border = |index: usize| (index * count + left / 2) / left;
    (0..left)
        .map(|index| segments[border(index)].start..segments[border(index + 1) - 1].end)
        .collect()
}
