//! The stages of a follow-up, from short segments to a single one.

use std::ops::Range;

use super::climb::{Convergence, Peak, Surface};
use super::orbit::Orbits;
use super::region::Region;
use super::scan::bin_step;
use super::series::{Demodulator, Series};
use super::verdict::LEAST_KEPT;
use crate::bank::Grid;
use crate::engine::baseband::{Baseband, Basebands, Layout};
use crate::engine::list::SftSequence;
use crate::signal::{Metric, Offset, SegmentMetrics, Template, unit_offset};
use crate::study::orbit_metric::parts;

/// The search's segments are halved at most this often, to scan further.
const MOST_HALVINGS: usize = 3;
/// Shorter segments, in SFTs, would scan frequencies that one sample per SFT does not hold.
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
pub const BEAM: usize = 6;
const RESCANNED: usize = 2;
const RESCAN_RADIUS: f64 = 2.2;
/// Lattice points nearer than this lie on one peak, and so do climbs that end nearer than the second.
const SAME_SEED: f64 = 1.2;
pub const SAME_PEAK: f64 = 0.3;
/// A climb ends on the exact maximum. Noise passes a high 2F = x there as often as in independent
/// templates that lie √(2π / x) apart, and thresholds are at most about 100.
pub const INDEPENDENT: f64 = 0.25;
/// A peak with under this share of the best one's excess over noise is left behind.
pub const RIVAL: f64 = 0.5;
/// Standard deviations by which noise may have lowered a signal's sum of 2F.
const BAD_LUCK: f64 = 3.0;
const ROUGH: Convergence = Convergence {
    steps: 8,
    least_gain: 0.3,
};

/// What noise may reach anywhere in a search.
#[derive(Clone, Copy)]
pub struct Thresholds {
    /// In the sum of 2F over the search's own segments.
    pub first: f64,
    pub coherent: f64,
}

/// How far from the candidate an ascent first looks.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// One small scan. The ascent goes on only from a peak that is louder than noise.
    Near,
    /// As far as a source may lie.
    Whole,
    /// At least the largest scan, however fine the search's grid.
    Wide,
}

pub struct Stages<'a> {
    /// Its layouts are the stages, shortest segments first.
    pub basebands: Basebands<'a>,
    pub demodulator: Demodulator<'a>,
    pub orbits: Option<Orbits>,
    /// The place of the search's own segments.
    own: usize,
    /// The search's fine step in each spin; 0 where it has one value.
    spin_steps: [f64; 4],
    spin_counts: [f64; 4],
    /// In radians; 0 for one point.
    sky_step: f64,
    sky_count: f64,
    templates: f64,
}

impl<'a> Stages<'a> {
    pub fn new(demodulator: Demodulator<'a>, grid: &Grid, sky_step: f64, sky_radius: f64) -> Self {
        let (sequence, duration) = (demodulator.sequence, demodulator.sequence.data.sft_duration);
        let stage = |segments| sequence.metrics(segments);
        let mut all = vec![stage(sequence.segments.clone())];
        while all.len() <= MOST_HALVINGS && all[0].length >= 2.0 * SHORTEST * duration {
            all.insert(0, stage(halved(sequence, &all[0].segments)));
        }
        let own = all.len() - 1;
        let runs = observing_runs(sequence);
        while let Some(longest) = all.last().filter(|last| last.segments.len() > 1) {
            // A segment across a long gap has many fringes, so each run first finds its own peak.
            let segments = &longest.segments;
            let by_run =
                segments.chunk_by(|_, next| runs.iter().all(|run| run.start != next.start));
            let within = Vec::from_iter(by_run.flat_map(merged));
            all.push(stage(if within.len() < segments.len() {
                within
            } else {
                merged(segments)
            }));
        }
        let orbits = (grid.orbits.as_ref().zip(grid.sky.first())).map(|(orbits, &sky)| {
            let stages = [&all[own], &all[all.len() - 1]];
            Orbits::new(
                orbits,
                sequence,
                Template::new(sky, grid.origin),
                stages,
                sky_radius > 0.0,
            )
        });
        let refinement = [1, grid.refinement[0], grid.refinement[1], 1];
        let with_step = |metrics| (bin_step(&metrics, duration), metrics);
        let layouts = all.into_iter().map(with_step).collect();
        Self {
            basebands: Basebands::for_scans(sequence, demodulator.terms, layouts),
            demodulator,
            orbits,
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

    /// The search's own segments, and all longer ones.
    pub fn reported(&self) -> &[Layout] {
        &self.basebands.layouts[self.own..]
    }

    /// The search's own segments.
    pub fn first(&self) -> &SegmentMetrics {
        &self.reported()[0].metrics
    }

    pub fn coherent(&self) -> &Layout {
        &self.reported()[self.reported().len() - 1]
    }

    /// How far a source may lie from its candidate, by the search's metric.
    fn reach(&self, region: &Region) -> f64 {
        let metric = &self.first().metric;
        let spins = metric.orthonormal(&region.spin_steps());
        let on_sky = region.sky_steps(region.centre.sky).into_iter();
        let on_sky = on_sky.map(|step| metric.orthogonal(step, &spins) * region.sky_radius);
        let in_spin = (0..4).map(|order| unit_offset(order) * (2.0 * self.spin_steps[order]));
        let lengths = on_sky.chain(in_spin).map(|step| metric.length(step));
        lengths.fold(0.0, f64::hypot).max(LEAST_REACH)
    }

    /// Whether looking as far as a source may lie takes several scans.
    pub fn is_coarse(&self, region: &Region) -> bool {
        self.reach(region) > WIDEST && self.first().segments.len() > 1
    }

    /// About how many independent templates of `stage` the follow-ups of a search can end on: those in its
    /// grid's cells, and in a margin around the grid as wide as a scan reaches.
    pub fn trials(&self, region: &Region, stage: &SegmentMetrics) -> f64 {
        let orders = (0..4).filter(|&order| region.free[order]);
        let heights = self.first().metric.heights(&region.spin_steps());
        let in_spin = orders.zip(heights).map(|(order, height)| {
            let margins = 2.0 * self.reach(region) / height.max(f64::MIN_POSITIVE.sqrt());
            unit_offset(order) * (self.spin_steps[order] + margins / self.spin_counts[order])
        });
        let sky_side = self.sky_step + 2.0 * region.sky_radius / self.sky_count.sqrt();
        let on_sky = (region.sky_steps(region.centre.sky).into_iter()).map(|step| step * sky_side);
        let sides = (stage.metric).heights(&Vec::from_iter(in_spin.chain(on_sky)));
        let cells = sides.iter().map(|side| (side / INDEPENDENT).max(1.0));
        self.templates * cells.product::<f64>()
    }

    /// The data along `template`, with the wave that `baseband` adds to them.
    pub fn series(&self, baseband: &Baseband, template: Template) -> Series<'a> {
        let mut series = Series::new(self.demodulator, template);
        (baseband.injected().into_iter()).for_each(|wave| series.add(1.0, wave));
        series
    }

    /// The highest lattice points around the candidate, with the search's own segments.
    ///
    /// A coarse grid's best template may match its source in only some segments, far from the peak.
    /// Shorter segments see that far, and their best points show where to look with longer ones.
    async fn explore(&self, surface: &mut Surface<'_, '_>, extent: Extent) -> Vec<Peak> {
        let reach = match extent {
            Extent::Near => LEAD_RADIUS,
            Extent::Whole => self.reach(&surface.region),
            Extent::Wide => self.reach(&surface.region).max(WIDEST),
        };
        let halvings = ((reach / WIDEST).log2().ceil() as usize).min(self.own);
        let (mut leads, mut found): (Vec<Peak>, _) = (Vec::new(), Vec::new());
        for index in self.own - halvings..=self.own {
            let layout = &self.basebands.layouts[index];
            let metric = &layout.metrics.metric;
            let radius = (reach / f64::from(1 << (self.own - index))).min(WIDEST);
            let outer = leads
                .iter()
                .filter(|lead| metric.length(lead.offset) > radius - 0.5 * LEAD_RADIUS);
            let mut balls = vec![(Offset::zeros(), radius)];
            balls.extend(outer.map(|lead| (lead.offset, LEAD_RADIUS)));
            found = surface.scan(layout, &balls).await;
            leads = distinct(&mut found, metric, LEADS_APART, LEADS);
        }
        found
    }

    /// The best peak of each reported stage, up to the first that rules a signal out, and the region around the last.
    pub async fn ascend(
        &self,
        baseband: &mut Baseband<'_>,
        start: Region,
        thresholds: Thresholds,
        extent: Extent,
    ) -> (Region, Vec<Peak>) {
        let surface = &mut Surface::new(baseband, start);
        let (mut starts, mut best) = (vec![Offset::zeros()], Vec::<Peak>::new());
        let mut found = self.explore(surface, extent).await;
        let mut promising: Vec<(Offset, f64)> = Vec::new();
        if extent == Extent::Near && found.iter().all(|peak| peak.sum < thresholds.first) {
            return (start, best);
        }
        if let Some(orbits) = self.free_orbits() {
            let seeds = distinct(&mut found, &self.first().metric, SAME_SEED, BEAM);
            return self.ascend_binary(orbits, surface, &seeds, thresholds);
        }
        for layout @ Layout { metrics, .. } in self.reported() {
            found.extend(surface.scan(layout, &promising).await);
            let count = if best.is_empty() { BEAM } else { BEAM / 2 };
            let seeds = distinct(
                &mut std::mem::take(&mut found),
                &metrics.metric,
                SAME_SEED,
                count,
            );
            starts.extend(seeds.iter().map(|seed| seed.offset));
            let mut peaks = surface.climb(layout, &starts, ROUGH).await;
            let mut peaks = distinct(&mut peaks, &metrics.metric, SAME_PEAK, BEAM);
            let highest = peaks[0];
            best.push(highest);
            if self.is_ruled_out(&best, thresholds) {
                break;
            }
            let noise = 4.0 * metrics.segments.len() as f64;
            peaks.retain(|peak| peak.sum >= highest.sum.min(noise + RIVAL * (highest.sum - noise)));
            starts = peaks.iter().map(|peak| peak.offset).collect();
            let loud = (peaks.iter().take(RESCANNED))
                .filter(|peak| peak.sum > noise + thresholds.coherent);
            promising = loud.map(|peak| (peak.offset, RESCAN_RADIUS)).collect();
        }
        (start.moved_to(best[best.len() - 1].offset), best)
    }

    /// The same on the host, from the centre of `surface` and from `seeds`.
    fn ascend_binary(
        &self,
        orbits: &Orbits,
        surface: &Surface,
        seeds: &[Peak],
        thresholds: Thresholds,
    ) -> (Region, Vec<Peak>) {
        let (start, mut particles, mut best) = (surface.region, None, Vec::new());
        let mut starts = Vec::from_iter(seeds.iter().map(|seed| start.moved_to(seed.offset)));
        let series_at = |template| self.series(surface.baseband, template);
        for Layout { metrics, .. } in self.reported() {
            let peaks = orbits.peaks((start, &starts), &mut particles, metrics, &series_at);
            let ((offset, _), sum) = (parts(start.step_to(&peaks[0].0.centre)), peaks[0].1);
            best.push(Peak { offset, sum });
            starts = peaks.iter().map(|peak| peak.0).collect();
            if self.is_ruled_out(&best, thresholds) {
                break;
            }
        }
        (starts[0], best)
    }

    /// The search's orbits, unless it fixes them.
    pub fn free_orbits(&self) -> Option<&Orbits> {
        self.orbits.as_ref().filter(|own| own.scales.max() > 0.0)
    }

    /// The excess over noise of the last of the reported stages' `peaks`.
    pub fn excess(&self, peaks: &[Peak]) -> f64 {
        let stage = peaks.len() - 1;
        peaks[stage].sum - 4.0 * self.reported()[stage].metrics.segments.len() as f64
    }

    /// Whether a candidate that noise could make has lost too much to be a signal, or to reach the threshold.
    /// Longer segments only lower the sum, by a χ² of four degrees of freedom for each segment fewer.
    fn is_ruled_out(&self, peaks: &[Peak], thresholds: Thresholds) -> bool {
        let left = self.reported()[peaks.len() - 1].metrics.segments.len() - 1;
        let (excess, spread) = (self.excess(peaks), (8.0 * left as f64).sqrt());
        peaks[0].sum < thresholds.first
            && excess < LEAST_KEPT * self.excess(&peaks[..1])
            && 4.0 + excess + BAD_LUCK * spread < thresholds.coherent
    }
}

/// The highest `count` peaks that lie at least `apart`.
fn distinct(peaks: &mut [Peak], metric: &Metric, apart: f64, count: usize) -> Vec<Peak> {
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

/// The SFTs, split at gaps that are longer than half the time for which a detector has data.
pub fn observing_runs(SftSequence { sfts, data, .. }: &SftSequence) -> Vec<Range<usize>> {
    let long = 0.5 * data.sft_duration * sfts.len() as f64 / data.detectors.len() as f64;
    let mut end = 0;
    let runs = sfts.chunk_by(|a, b| b.time - a.time < long + data.sft_duration);
    Vec::from_iter(runs.map(|run| {
        end += run.len();
        end - run.len()..end
    }))
}

/// Each segment as the two halves of its time.
fn halved(sequence: &SftSequence, segments: &[Range<usize>]) -> Vec<Range<usize>> {
    let halves = |segment: &Range<usize>| {
        let sfts = &sequence.sfts[segment.clone()];
        let middle = 0.5 * (sfts[0].time + sfts[sfts.len() - 1].time);
        let border = segment.start + sfts.partition_point(|sft| sft.time < middle);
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
