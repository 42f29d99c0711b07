//! The part of a search's own grid that lies around one source, searched on heterodyned data.
//!
//! The templates, their shifts along the rows and their statistics are the search's. Only the rows
//! are made more cheaply, from the few millihertz that follow the source.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use nalgebra::Vector3;

use super::curve::Recovery;
use super::maximum::{self, MOST_TEMPLATES, NearbyTemplate};
use super::orbits::nearest_orbits;
use super::population::{Population, Source};
use super::threshold::Scoring;
use crate::astro::Spin;
use crate::bank::Grid;
use crate::engine::baseband::{
    Baseband, Basebands, FineGrid, Loudest, Patch, Ranking, SCAN_PERIOD,
};
use crate::engine::list::SftSequence;
use crate::engine::stage::shifts::Shifts;
use crate::parallel::*;
use crate::signal::{
    AntennaMatrix, Offset, OrbitStep, SegmentMetrics, Template, direction_of, offset_spin,
    position_of, sky_offset, spin_offset, unit_offset,
};
use crate::sort::SharedSort;
use crate::study::orbit_metric::mean_position;

/// Sky points, or pairs of one and an orbit, and values of each coarse spin-down: the usual numbers, and the most.
const SKY_POINTS: [usize; 2] = [12, 48];
const COARSE_POINTS: [usize; 2] = [3, 15];
/// Frequencies, likewise.
const BINS: [usize; 2] = [128, 4096];
/// Samples per SFT beyond which sky points and spin-downs are cheaper templates than frequencies, and the most.
const SAMPLES: [usize; 2] = [8, 64];
/// Bins by which a neighbouring sky point may see the source shifted.
const SKY_DRIFT: usize = 128;

pub struct LocalSearch<'a> {
    pub basebands: Basebands<'a>,
    /// The search's, without its sky points.
    grid: Grid,
    fine_grid: FineGrid,
    sky_points: usize,
    /// Frequencies, and values of each coarse spin-down.
    widths: [usize; 4],
}

/// Templates around one source that share a time series. A binary needs one for each sky point and orbit.
pub struct Neighbourhood {
    /// That of the series.
    template: Template,
    /// From the source to its orbit, along orthonormal axes.
    place: OrbitStep,
    patches: Vec<Patch>,
    /// For each offset of each patch: the patch, the coarse point and the first frequency.
    points: Vec<[usize; 3]>,
}

impl<'a> LocalSearch<'a> {
    /// Takes at least `templates` around each source, if the grid has as many nearby.
    /// `terms` is the half-width of the Dirichlet kernel.
    pub fn new(sequence: &'a SftSequence<'a>, terms: usize, search: &Grid, templates: u64) -> Self {
        let grid = Grid {
            sky: Vec::new(),
            ..search.clone()
        };
        let affordable = SAMPLES[0] as f64 / (sequence.data.sft_duration * grid.steps[0]);
        let most_bins = (affordable as usize).clamp(BINS[0], BINS[1]);
        let (mut sky_points, mut coarse) = (SKY_POINTS[0], COARSE_POINTS[0]);
        let widths = loop {
            let [_, f1, f2, f3] = grid.counts.map(|count| count.min(coarse));
            let others = (sky_points.min(search.target_count()) * f1 * f2 * f3) as u64
                * grid.fine_count() as u64;
            let wanted = templates.div_ceil(others).min(u32::MAX.into()) as usize;
            let bins = wanted.clamp(BINS[0], most_bins).min(grid.fine_frequencies);
            if bins >= wanted || coarse >= COARSE_POINTS[1] {
                break [bins, f1, f2, f3];
            }
            (sky_points, coarse) = ((sky_points + 6).min(SKY_POINTS[1]), coarse + 2);
        };
        let length = widths[0] + 2 * grid.extra_bins;
        // A row repeats after its period, and none may show the source twice.
        let furthest = widths[0] / 2 + (1 + widths[1].max(widths[2])) * grid.extra_bins + SKY_DRIFT;
        let period = length
            .max(furthest)
            .max(2 * SCAN_PERIOD)
            .next_power_of_two();
        // The templates that match the source lose nothing to a low rate.
        let width = period as f64 * grid.steps[0] * sequence.data.sft_duration;
        let samples = (width.ceil() as usize).clamp(1, SAMPLES[1]);
        let fine_grid = FineGrid {
            bins: widths[0],
            extra_bins: grid.extra_bins,
            refinement: grid.refinement,
        };
        Self {
            basebands: Basebands::for_grid(
                sequence,
                terms,
                (fine_grid, grid.steps[0]),
                period,
                samples,
            ),
            sky_points: sky_points.min(search.target_count()),
            widths,
            fine_grid,
            grid,
        }
    }

    fn metrics(&self) -> &SegmentMetrics {
        &self.basebands.layouts[0].metrics
    }

    /// The templates that are searched around a source.
    pub fn templates(&self) -> u64 {
        let counts = (self.widths.into_iter()).chain([self.sky_points, self.grid.fine_count()]);
        counts.map(|count| count as u64).product()
    }

    fn searched_spins(&self) -> Vec<Offset> {
        let searched = (0..4).filter(|&order| self.grid.counts[order] > 1);
        searched.map(unit_offset).collect()
    }

    /// The sky points that suit `source` best, each with the spin that suits it there and its distance.
    fn sky_points(&self, source: &Source) -> Vec<(Template, f64)> {
        let (metric, spin) = (&self.metrics().metric, source.template.spin);
        let spins = metric.orthonormal(&self.searched_spins());
        let step = |point| metric.orthogonal(towards(source.template, point), &spins);
        let mut steps: Vec<_> = source.neighbours.iter().map(|&at| (at, step(at))).collect();
        steps.shared_sort_by(|a, b| metric.length(a.1).total_cmp(&metric.length(b.1)));
        (steps.into_iter().take(self.sky_points))
            .map(|(point, step)| {
                (
                    Template::new(position_of(point), offset_spin(spin, step)),
                    metric.length(step),
                )
            })
            .collect()
    }

    /// The grid's indices around `spin`, in frequency and each coarse spin-down.
    fn indices(&self, spin: Spin) -> [Range<usize>; 4] {
        let grid = &self.grid;
        std::array::from_fn(|order| {
            let count = [grid.fine_frequencies, grid.counts[order]][order.min(1)];
            let place = (spin.0[order] - grid.origin.0[order]) / grid.steps[order];
            let first = (place + 1.0 - 0.5 * self.widths[order] as f64) as usize;
            let first = first.min(count - self.widths[order]);
            first..first + self.widths[order]
        })
    }

    pub fn around(&self, source: &Source) -> Vec<Neighbourhood> {
        let (points, sequence) = (self.sky_points(source), self.basebands.sequence);
        let Some(grid) = &self.grid.orbits else {
            let targets = Vec::from_iter(points.iter().map(|own| own.0));
            return vec![self.neighbourhood(source.template, &targets, OrbitStep::zeros())];
        };
        let spins = self.searched_spins();
        let orbits = nearest_orbits(grid, sequence, source.template, &spins, self.sky_points);
        let (mut pairs, position) = (Vec::new(), mean_position(sequence));
        for (mut template, distance) in points {
            let spin = template.spin;
            let step = direction_of(template.sky) - direction_of(source.template.sky);
            for own in orbits(step.dot(&position)) {
                (template.spin, template.orbit) = (offset_spin(spin, own.spin), Some(own.orbit));
                pairs.push((template, own.place, distance.hypot(own.place.norm())));
            }
        }
        pairs.shared_sort_by(|a, b| a.2.total_cmp(&b.2));
        (pairs.into_iter().take(self.sky_points))
            .map(|(template, place, _)| self.neighbourhood(template, &[template], place))
            .collect()
    }

    /// The grid's templates around each of `targets`, in the series of `template`.
    fn neighbourhood(
        &self,
        template: Template,
        targets: &[Template],
        place: OrbitStep,
    ) -> Neighbourhood {
        let (grid, mut patches, mut points) = (&self.grid, Vec::new(), Vec::new());
        let [_, _, n2, n3] = grid.counts;
        for &Template { sky, spin, .. } in targets {
            let ([bins, f1s, f2s, f3s], mut offsets) = (self.indices(spin), Vec::new());
            let shared = towards(template, direction_of(sky))
                + unit_offset(0) * (bins.start as f64 * grid.steps[0]);
            let outer = f1s.flat_map(|f1| f2s.clone().map(move |f2| f1 * n2 + f2));
            for coarse in outer.flat_map(|outer| f3s.clone().map(move |f3| outer * n3 + f3)) {
                offsets.push(shared + spin_offset(template.spin, grid.coarse_spin(coarse)));
                points.push([patches.len(), coarse, bins.start]);
            }
            let drifts = Shifts::drifts(grid, self.basebands.sequence.data, sky);
            patches.push(Patch {
                sky,
                offsets,
                drifts,
            });
        }
        Neighbourhood {
            template,
            place,
            patches,
            points,
        }
    }

    /// The best template for the wave in `baseband`, alone or in the data, with its spin at the middle of the data.
    pub async fn loudest(
        &self,
        baseband: &mut Baseband<'_>,
        around: &[Neighbourhood],
        scoring: Scoring,
        has_data: bool,
    ) -> (Template, Loudest) {
        let detectors = self.basebands.sequence.data.detectors.len();
        let ranking = Ranking {
            scorer: scoring.scorer.ranking_by(scoring.statistic),
            channels: 1 + usize::from(scoring.is_line_robust()) * detectors,
        };
        let mut all = Vec::new();
        // Without noise, one of the nearest is the best.
        let count = if has_data {
            around.len()
        } else {
            SKY_POINTS[0]
        };
        for own in around.iter().take(count) {
            baseband.heterodyne(own.template, has_data);
            all.push((own, baseband.rank(&ranking, &own.patches).await));
        }
        let (around, (point, best)) = (all.into_iter())
            .reduce(|a, b| if b.1.1.key() > a.1.1.key() { b } else { a })
            .expect("a grid has a template");
        let [patch, coarse, first] = around.points[point];
        let spin =
            (self.grid).template_spin(coarse, best.point as usize, first + best.bin as usize);
        (
            Template::new(around.patches[patch].sky, spin).with_orbit(around.template.orbit),
            best,
        )
    }

    /// What the templates keep of `source` without noise, for a threshold `excess` above the mean of noise.
    fn recovery(&self, source: &Source, excess: f64) -> Recovery {
        let sequence = self.basebands.sequence;
        let views = sequence.views(source.template);
        let (mut best, mut floor) = (Vec::new(), f32::NEG_INFINITY);
        let wave = source.wave(sequence, &views, &|_, _| 1.0);
        for own in self.around(source) {
            let visit = &mut |patch: &Patch, offset: Offset, rows: &[f32]| {
                let step = (offset, own.place);
                dispatch!(Level::new(), _simd => self.collect(patch, step, rows, &mut best, &mut floor));
            };
            (self.basebands).rows_of_wave((own.template, &wave), &own.patches, visit);
        }
        prune(&mut best);
        let matrix = AntennaMatrix::of(views.iter().map(|view| view.antenna));
        let found = best.first().map_or(0.0, |best| best.power);
        Recovery {
            matrix,
            mismatch: (1.0 - found / matrix.snr_squared(source.cosi, source.psi)).clamp(0.0, 1.0),
            gain: maximum::gain(&best, self.metrics(), excess),
        }
    }

    /// Adds to `best` the templates of one coarse point that pass `floor`, which it raises.
    #[inline(always)]
    fn collect(
        &self,
        patch: &Patch,
        (offset, orbit): (Offset, OrbitStep),
        rows: &[f32],
        best: &mut Vec<NearbyTemplate>,
        floor: &mut f32,
    ) {
        let mut sums = vec![0.0; self.widths[0]];
        for fine in 0..self.grid.fine_count() {
            let shifts = (patch.drifts.iter()).map(|&drift| self.fine_grid.shift(fine, drift));
            let rows = rows
                .chunks_exact(rows.len() / patch.drifts.len())
                .zip(shifts);
            sums.fill(0.0);
            for (row, shift) in rows.clone() {
                (sums.iter_mut().zip(&row[shift..])).for_each(|(sum, two_f)| *sum += two_f);
            }
            for (bin, &sum) in sums.iter().enumerate().filter(|(_, sum)| **sum > *floor) {
                let term = |(row, shift): (&[f32], usize)| {
                    [
                        row[shift + bin].sqrt(),
                        ((shift + bin) as f64 * self.grid.steps[0]) as f32,
                    ]
                };
                let (power, terms) = (sum.into(), rows.clone().map(term).collect());
                best.push(NearbyTemplate {
                    power,
                    offset,
                    orbit,
                    terms,
                });
            }
            if best.len() > 2 * MOST_TEMPLATES {
                prune(best);
                *floor = best[MOST_TEMPLATES - 1].power as f32;
            }
        }
    }
}

/// Searches around each of the first `count` sources of `band` without noise. `threshold` is on the sum of 2F.
pub fn recoveries(
    sequence: &SftSequence,
    grid: &Grid,
    population: &Population,
    band: [f64; 2],
    count: usize,
    threshold: f64,
) -> Vec<Recovery> {
    let search = LocalSearch::new(sequence, 0, grid, 0);
    let excess = threshold - 4.0 * sequence.segments.len() as f64;
    let recovery = |number| search.recovery(&population.source(number, band), excess);
    (0..count).into_par_iter().map(recovery).collect()
}

fn prune(best: &mut Vec<NearbyTemplate>) {
    best.shared_sort_by(|a, b| b.power.total_cmp(&a.power));
    best.truncate(MOST_TEMPLATES);
}

/// The step on the sky from `source` to the unit vector `point`.
fn towards(source: Template, point: Vector3<f64>) -> Offset {
    sky_offset((point - direction_of(source.sky)) * source.spin.frequency())
}
