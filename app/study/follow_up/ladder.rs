//! Cuttings from short segments to a single one, and the way of a candidate up them.

use std::ops::Range;

use super::chart::Chart;
use super::scan::{Scanner, WIDEST};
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
/// Peaks taken from each scan, and peaks carried from one cutting to the next.
const SEEDS: usize = 6;
const BEAM: usize = 8;
/// Lattice points nearer than this lie on one peak, and so do climbs that end nearer than the second.
const SAME_SEED: f64 = 1.6;
const SAME_PEAK: f64 = 0.3;
/// The distance between independent templates.
const INDEPENDENT: f64 = 0.6;
const BRISK: Patience = Patience {
    steps: 8,
    least_gain: 0.3,
};

pub struct Ladder {
    /// Shortest segments first.
    pub cuttings: Vec<Cutting>,
    /// For each cutting up to the search's own.
    scanners: Vec<Scanner>,
    /// The search's fine step in each spin; 0 where it has one value.
    spin_steps: [f64; 4],
    templates: f64,
}

impl Ladder {
    pub fn new(recording: &Recording, grid: &Grid) -> Self {
        let cut = |segments| Cutting::new(recording, segments);
        let mut cuttings = vec![cut(recording.segments.clone())];
        while cuttings.len() <= MOST_HALVINGS
            && cuttings[0].length >= 2.0 * SHORTEST * recording.data.sft_duration
        {
            cuttings.insert(0, cut(halved(recording, &cuttings[0].segments)));
        }
        let scanners = cuttings
            .iter()
            .map(|c| Scanner::new(recording, c))
            .collect();
        while let Some(longest) = cuttings.last().filter(|c| c.segments.len() > 1) {
            cuttings.push(cut(merged(&longest.segments)));
        }
        let refinement = [1, grid.refinement[0], grid.refinement[1], 1];
        Self {
            cuttings,
            scanners,
            spin_steps: std::array::from_fn(|order| match grid.counts[order] {
                1 if refinement[order] == 1 => 0.0,
                _ => grid.steps[order] / refinement[order] as f64,
            }),
            templates: grid.template_count() as f64,
        }
    }

    /// The search's own cutting and all with longer segments.
    pub fn stages(&self) -> &[Cutting] {
        &self.cuttings[self.scanners.len() - 1..]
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

    /// About how many independent coherent templates the search and one follow-up can end on.
    pub fn trials(&self, chart: &Chart) -> f64 {
        let (own, coherent) = (&self.stages()[0].metric, &self.coherent().metric);
        let cells = |radius: f64| -> f64 {
            let heights = coherent.heights(&chart.frame(own, Offset::ZERO, radius).axes);
            heights
                .iter()
                .map(|h| (2.0 * h / INDEPENDENT).max(1.0))
                .product()
        };
        self.templates * cells(0.5 * INDEPENDENT) + cells(self.reach(chart))
    }

    /// The best peak of each of the stages.
    pub fn ascend(&self, surface: &Surface) -> Vec<Peak> {
        let (reach, own) = (self.reach(&surface.chart), self.scanners.len() - 1);
        let halvings = ((reach / WIDEST).log2().ceil() as usize).min(own);
        let (mut beam, mut best): (Vec<Peak>, _) = (Vec::new(), Vec::new());
        for (index, cutting) in self.cuttings.iter().enumerate().skip(own - halvings) {
            let mut starts: Vec<Offset> = beam.iter().map(|peak| peak.offset).collect();
            if let Some(scanner) = self.scanners.get(index) {
                let radius = (reach / f64::from(1 << (own - index))).min(WIDEST);
                let found = scanner.scan(surface, cutting, radius);
                let seeds = distinct(found, &cutting.metric, SAME_SEED, SEEDS);
                starts.extend(seeds.iter().map(|seed| seed.offset));
                starts.extend((index == own).then_some(Offset::ZERO));
            }
            let mut climber = Climber::new(surface, cutting);
            let peaks = starts.iter().map(|&start| climber.climb(start, BRISK));
            beam = distinct(peaks.collect(), &cutting.metric, SAME_PEAK, BEAM);
            best.extend(beam.first().filter(|_| index >= own));
        }
        best
    }
}

/// The highest `count` peaks that lie at least `apart`.
fn distinct(mut peaks: Vec<Peak>, metric: &Metric<7>, apart: f64, count: usize) -> Vec<Peak> {
    let higher = |a: &Peak, b: &Peak| b.sum.total_cmp(&a.sum);
    if peaks.len() > 64 * count {
        peaks.select_nth_unstable_by(64 * count, higher);
        peaks.truncate(64 * count);
    }
    peaks.sort_by(higher);
    let mut kept: Vec<Peak> = Vec::new();
    for peak in peaks {
        let is_near = |other: &Peak| metric.length(other.offset - peak.offset) < apart;
        if kept.len() < count && !kept.iter().any(is_near) {
            kept.push(peak);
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
