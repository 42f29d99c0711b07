//! A source's amplitudes, and the errors of all its parameters from the Fisher matrix
//! (Jaranowski and Królak 1999, PRD 59, 063003).

use std::f64::consts::TAU;

use nalgebra::{SVector, Vector4};
use num_complex::Complex64;

use super::orientation::orientation;
use super::region::Region;
use super::series::Series;
use super::stages::observing_runs;
use super::types::{Measured, Parameters};
use crate::astro::{SkyPosition, Spin};
use crate::engine::list::SftSequence;
use crate::signal::{
    Metric, Offset, Template, direction_of, offset_spin, sky_offset, sky_part, tangents,
};

/// The cycles in a gap are known if their standard error is under this: the next fringe is then five away.
const CONNECTED: f64 = 0.2;

/// In radians a second, and light-seconds.
const EARTH_ROTATION: f64 = 7.292e-5;
pub const EARTH_RADIUS: f64 = 0.0213;
/// The share of the largest waveform error that falls on one parameter of a typical source.
const TYPICAL_SHARE: f64 = 0.3;
/// The share of it that is left when the filters are means over each SFT.
const LEFT_BY_MEANS: f64 = 0.1;

/// An [`Offset`], then the real and imaginary parts of the wave's amplitudes in a and b.
type Change = SVector<f64, 11>;

fn change(offset: Offset, amplitudes: [f64; 4]) -> Change {
    std::array::from_fn(|at| {
        if at < 7 {
            offset[at]
        } else {
            amplitudes[at - 7]
        }
    })
    .into()
}

fn phase_part(change: &Change) -> Offset {
    Offset::from_fn(|at, _| change[at])
}

/// The typical relative error of taking a wave's frequency and amplitude to be constant during an SFT.
fn waveform_error(frequency: f64, sft_duration: f64) -> f64 {
    // The most that the Earth's rotation changes the mean antenna pattern and the mean phase.
    let square = (EARTH_ROTATION * sft_duration).powi(2);
    let (amplitude, phase) = (square / 6.0, TAU * frequency * EARTH_RADIUS * square / 24.0);
    TYPICAL_SHARE * amplitude.hypot(phase)
}

pub struct Fit {
    region: Region,
    /// The amplitudes in a and b, in units of [`SftSequence::unit_strain`].
    amplitudes: [Complex64; 2],
    /// Independent changes of one standard error each.
    errors: Vec<Change>,
    /// The step of Newton's method, if the data are given, and what it should add to 2F.
    step: Offset,
    pub gain: f64,
    /// The Fisher matrix, and orthonormal changes of the amplitudes and spins.
    fisher: Metric<11>,
    spins: Vec<Change>,
}

impl Fit {
    /// For a wave with these `amplitudes` at the centre of `region`.
    pub fn new(sequence: &SftSequence, region: &Region, amplitudes: [Complex64; 2]) -> Self {
        Self::with_data(sequence, region, amplitudes, None)
    }

    /// For the best wave in `series`, which lies at the centre of `region`.
    pub fn of(series: &Series, region: &Region) -> Self {
        Self::with_data(
            series.demodulator.sequence,
            region,
            series.amplitudes(),
            Some(series),
        )
    }

    /// A long gap makes fringes of nearly equal height, unless the data on its two sides fix the number of
    /// cycles in it. So each observing run has a free phase until they do.
    pub fn with_data(
        sequence: &SftSequence,
        region: &Region,
        amplitudes: [Complex64; 2],
        series: Option<&Series>,
    ) -> Self {
        let template = region.centre;
        let mut views = sequence.views(template.sky);
        for (view, filter) in views
            .iter_mut()
            .zip(series.iter().flat_map(|it| &it.filters))
        {
            view.antenna = filter.0;
        }
        let sft = |at: usize| {
            let derivatives = sequence.derivatives(at, &views[at], template.spin, 0.0);
            (views[at].antenna.map(f64::from), derivatives)
        };
        let steps = [region.spin_steps(), region.sky_steps(template.sky)].concat();
        let in_phase = steps.into_iter().map(|step| change(step, [0.0; 4]));
        let changes = Vec::from_iter((7..11).map(|at| Change::ith(at, 1.0)).chain(in_phase));
        // An error of relative size ε in the waveform moves a parameter by up to ε ρ standard errors
        // (Lindblom, Owen and Brown 2008, PRD 78, 124020).
        let value = |[a, b]: [f32; 2]| amplitudes[0] * f64::from(a) + amplitudes[1] * f64::from(b);
        let power: f64 = views
            .iter()
            .map(|view| 2.0 * value(view.antenna).norm_sqr())
            .sum();
        let left = 1.0 - (1.0 - LEFT_BY_MEANS) * series.map_or(0.0, |it| it.averaged);
        let error = left * waveform_error(template.spin.frequency(), sequence.data.sft_duration);
        let widening = (1.0 + error * error * power).sqrt();
        let mut runs = observing_runs(sequence);
        loop {
            let (mut fisher, mut means) = (Metric::zero(), Vec::new());
            let mut gradient = Change::zeros();
            for run in &runs {
                // A phase that a run's SFTs share would move the amplitudes along a circle, and not a line.
                let (mut mean, mut total) = (Offset::zeros(), f64::MIN_POSITIVE);
                for ([a, b], derivatives) in run.clone().map(sft) {
                    mean += derivatives * (a * a + b * b);
                    total += a * a + b * b;
                }
                mean /= total;
                for at in run.clone() {
                    let ([a, b], derivatives) = sft(at);
                    let per_cycle = (amplitudes[0] * a + amplitudes[1] * b) * Complex64::I * TAU;
                    if let Some(Series { data, filters, .. }) = series {
                        let slope = 2.0 * ((per_cycle * filters[at].1).conj() * data[at].1).re;
                        gradient += change((derivatives - mean) * slope, [0.0; 4]);
                    }
                    fisher.add_square(
                        change((derivatives - mean) * per_cycle.re, [a, 0.0, b, 0.0]),
                        2.0,
                    );
                    fisher.add_square(
                        change((derivatives - mean) * per_cycle.im, [0.0, a, 0.0, b]),
                        2.0,
                    );
                }
                means.push(mean);
            }
            let errors = fisher.orthonormal(&changes);
            let step: Change = errors
                .iter()
                .map(|error| error * error.dot(&gradient))
                .sum();
            let fit = Self {
                region: *region,
                amplitudes,
                errors: errors.iter().map(|error| error * widening).collect(),
                step: phase_part(&step),
                gain: step.dot(&gradient),
                spins: fisher.orthonormal(&changes[..4 + region.spin_steps().len()]),
                fisher,
            };
            let is_connected = |pair: &[Offset]| {
                fit.spread(&|offset| offset.dot(&(pair[1] - pair[0]))) < CONNECTED
            };
            match means.windows(2).position(is_connected) {
                Some(at) => runs[at].end = runs.remove(at + 1).end,
                None => return fit,
            }
        }
    }

    /// The template after this `share` of Newton's step.
    pub fn stepped(&self, share: f64) -> Template {
        self.moved(self.step * share).0
    }

    /// The template that lies these angles to the east and the north with the spins that suit it best, and the 2F
    /// that it would lose.
    pub fn beside(&self, angles: [f64; 2]) -> (Template, f64) {
        let steps = self
            .region
            .sky_steps(self.region.centre.sky)
            .into_iter()
            .zip(angles);
        self.moved(self.compensated(steps.map(|(step, angle)| step * angle).sum()))
    }

    /// With the spins that best make up for `step`.
    fn compensated(&self, step: Offset) -> Offset {
        phase_part(&self.fisher.orthogonal(change(step, [0.0; 4]), &self.spins))
    }

    /// A straight `step` leaves the sphere of the sky, and is brought back to it.
    fn moved(&self, step: Offset) -> (Template, f64) {
        let (Template { sky, spin, .. }, along) =
            (self.region.centre, sky_part(step).norm_squared());
        let inwards = spin.frequency() - (spin.frequency().powi(2) - along).max(0.0).sqrt();
        let step = step - self.compensated(sky_offset(direction_of(sky))) * inwards;
        let lost = self
            .fisher
            .length(self.fisher.orthogonal(change(step, [0.0; 4]), &self.spins));
        (self.region.moved_to(step).centre, lost * lost)
    }

    /// The standard error of a linear function of the template.
    fn spread(&self, part: &dyn Fn(Offset) -> f64) -> f64 {
        let offsets = self.errors.iter().map(phase_part);
        offsets
            .map(|offset| part(offset).powi(2))
            .sum::<f64>()
            .sqrt()
    }

    /// The template's standard errors, for a reference time `seconds` later.
    pub fn errors(&self, seconds: f64) -> Parameters {
        let (sky, frequency) = (self.region.centre.sky, self.region.centre.spin.frequency());
        let spins = [0, 1, 2, 3].map(|order| {
            self.spread(&|offset| offset_spin(Spin::default(), offset).moved(seconds).0[order])
        });
        let [east, north] =
            tangents(sky).map(|to| self.spread(&|offset| sky_part(offset).dot(&to) / frequency));
        let angles = SkyPosition::new(east / sky.delta.cos(), north);
        Parameters::new(angles, Spin(spins))
    }

    /// h0, cos ι and ψ, where an amplitude of 1 is a strain of `unit`.
    pub fn orientation(&self, unit: f64) -> [Measured; 3] {
        let [a, b] = self.amplitudes;
        let errors = self
            .errors
            .iter()
            .map(|change| Vector4::from_fn(|at, _| change[7 + at]));
        let [h0, cosi, psi] = orientation(Vector4::new(a.re, a.im, b.re, b.im), errors);
        let (value, error) = (h0.value * unit, h0.error * unit);
        [Measured { value, error }, cosi, psi]
    }
}
