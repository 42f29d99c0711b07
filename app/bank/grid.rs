//! The templates of a search: a coarse grid, and a fine grid around each of its points.

use super::OrbitGrid;
use super::spins::{FACTORIALS, powers};
use crate::astro::{GpsTime, Orbit, SkyPosition, Spin};
use crate::signal::Template;

/// The templates of a search, laid out at the mid-time of the data.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Grid {
    /// The sky points, in the order searched.
    pub sky: Vec<SkyPosition>,
    /// The orbits at each of them, in a search for sources in binaries.
    pub orbits: Option<OrbitGrid>,
    /// The middle of the data.
    pub mid_time: GpsTime,
    /// The epoch of the spins in flags and result files.
    pub reference_time: GpsTime,
    /// The lowest corner of the searched box.
    pub origin: Spin,
    /// Coarse steps in frequency (positive) and in the three spin-downs.
    pub steps: [f64; 4],
    /// Coarse points in frequency and in the three spin-downs.
    pub counts: [usize; 4],
    /// Bins added to each end of a coarse row, so that fine templates can shift along it.
    pub extra_bins: usize,
    /// Fine points per coarse step in the first two spin-downs; odd.
    pub refinement: [usize; 2],
    /// Frequencies of each fine spin-down point.
    pub fine_frequencies: usize,
}

impl Grid {
    /// Orbits per sky point; 1 for isolated sources.
    pub fn orbit_count(&self) -> usize {
        self.orbits.as_ref().map_or(1, OrbitGrid::count)
    }

    /// Pairs of a sky point and an orbit. Each has its own times of emission, and the search takes it as one sky point.
    pub fn target_count(&self) -> usize {
        self.sky.len() * self.orbit_count()
    }

    /// The pair of an index below [`target_count`](Self::target_count), which runs with the sky outermost.
    pub fn target(&self, index: usize) -> (SkyPosition, Option<Orbit>) {
        let each = self.orbit_count();
        let orbit = self.orbits.as_ref().map(|own| own.orbit(index % each));
        (self.sky[index / each], orbit)
    }

    /// The most that an orbit adds to a signal's relative Doppler shift.
    pub fn orbital_doppler(&self) -> f64 {
        self.orbits.map_or(0.0, |own| own.fastest().doppler_range())
    }

    /// The most seconds that an orbit adds to a signal's delay, or takes from it.
    pub fn orbital_delay(&self) -> f64 {
        let delay = |orbit: Orbit| orbit.radius * (1.0 + orbit.eccentricity);
        self.orbits.map_or(0.0, |own| delay(own.fastest()))
    }

    /// Coarse spin-down points per sky point and orbit. Their index runs with f1 outermost and f3 innermost.
    pub fn coarse_count(&self) -> usize {
        self.counts[1..].iter().product()
    }

    /// Fine spin-down points per coarse one. Their index runs with f1 outer and f2 inner.
    pub fn fine_count(&self) -> usize {
        self.refinement.iter().product()
    }

    /// Bins in a coarse row, the extra ones included.
    pub fn row_length(&self) -> usize {
        self.counts[0] + 2 * self.extra_bins
    }

    /// Coarse points over the whole sky and all orbits. Their index runs with the target outermost.
    pub fn point_count(&self) -> u64 {
        self.target_count() as u64 * self.coarse_count() as u64
    }

    /// Fine templates of each coarse point.
    pub fn templates_per_point(&self) -> u64 {
        self.fine_count() as u64 * self.fine_frequencies as u64
    }

    /// All fine templates.
    pub fn template_count(&self) -> u64 {
        self.point_count() * self.templates_per_point()
    }

    /// The template of an index below [`template_count`](Self::template_count), at the reference time.
    pub(super) fn template(&self, index: u64) -> Template {
        let (bins, coarse) = (self.fine_frequencies as u64, self.coarse_count() as u64);
        let (point, within) = (
            index / self.templates_per_point(),
            index % self.templates_per_point(),
        );
        let [target, coarse, fine, bin] =
            [point / coarse, point % coarse, within / bins, within % bins].map(|at| at as usize);
        let spin = self.at_reference_time(self.template_spin(coarse, fine, bin));
        let (sky, orbit) = self.target(target);
        Template::new(sky, spin).with_orbit(orbit)
    }

    /// A coarse point, with the frequency of the first bin of its row.
    pub fn coarse_spin(&self, coarse: usize) -> Spin {
        let [_, _, n2, n3] = self.counts;
        let indices = [
            -(self.extra_bins as f64),
            (coarse / (n2 * n3)) as f64,
            (coarse / n3 % n2) as f64,
            (coarse % n3) as f64,
        ];
        Spin(std::array::from_fn(|order| {
            self.origin.0[order] + indices[order] * self.steps[order]
        }))
    }

    /// How far a fine point lies from its coarse point in f1 and f2.
    pub fn fine_offsets(&self, fine: usize) -> [f64; 2] {
        self.refined([0.0; 2], fine)
    }

    /// A fine template at the mid-time.
    pub fn template_spin(&self, coarse: usize, fine: usize, bin: usize) -> Spin {
        let [_, coarse_f1, coarse_f2, f3] = self.coarse_spin(coarse).0;
        let [f1, f2] = self.refined([coarse_f1, coarse_f2], fine);
        let frequency = self.origin.frequency() + bin as f64 * self.steps[0];
        Spin([frequency, f1, f2, f3])
    }

    /// Moves a spin from the mid-time to the reference time, with LALSuite's rounding.
    pub fn at_reference_time(&self, spin: Spin) -> Spin {
        let powers = powers(self.reference_time.since(self.mid_time));
        Spin(std::array::from_fn(|order| {
            (1..4 - order).fold(spin.0[order], |sum, power| {
                sum + spin.0[order + power] * (powers[power] / FACTORIALS[power])
            })
        }))
    }

    /// The order of the operations decides the last digits of the printed spin-downs.
    fn refined(&self, centre: [f64; 2], fine: usize) -> [f64; 2] {
        let indices = [fine / self.refinement[1], fine % self.refinement[1]];
        std::array::from_fn(|axis| {
            let step = self.steps[axis + 1] / self.refinement[axis] as f64;
            (centre[axis] - step * (self.refinement[axis] / 2) as f64) + indices[axis] as f64 * step
        })
    }
}
