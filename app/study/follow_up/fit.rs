//! A source's amplitudes, and the errors of all its parameters from the Fisher matrix
//! (Jaranowski and Królak 1999, PRD 59, 063003).

use std::f64::consts::{PI, TAU};

use nalgebra::{SVector, Vector4};
use num_complex::Complex64;

use super::orientation::orientation;
use super::region::Region;
use super::series::Series;
use super::stages::observing_runs;
use super::{Measured, Parameters};
use crate::astro::{GpsTime, Orbit, SkyPosition, Spin};
use crate::engine::list::SftSequence;
use crate::signal::{
    Metric, Offset, OrbitStep, Template, direction_of, offset_spin, sky_offset, sky_part, tangents,
};
use crate::study::OrbitParameters;

/// The cycles in a gap are known if their standard error is under this: the next fringe is then five away.
const CONNECTED: f64 = 0.2;

/// In radians a second, and light-seconds.
const EARTH_ROTATION: f64 = 7.292e-5;
pub const EARTH_RADIUS: f64 = 0.0213;
/// The share of the largest waveform error that falls on one parameter of a typical source.
const TYPICAL_SHARE: f64 = 0.3;
/// The share of it that is left when the filters are means over each SFT.
const LEFT_BY_MEANS: f64 = 0.1;

/// A faint binary's peak has wider tails than a normal one, and noise has raised it. Its variances exceed the Fisher
/// matrix's by this multiple of (n + 2) / 2F for n parameters, as injections show.
const TAILS: f64 = 6.0;

/// An [`Offset`], then the real and imaginary parts of the wave's amplitudes in a and b, then an [`OrbitStep`].
type Change = SVector<f64, 16>;

fn change(offset: Offset, orbit: OrbitStep) -> Change {
    Change::from_fn(|at, _| match at {
        0..7 => offset[at],
        7..11 => 0.0,
        _ => orbit[at - 11],
    })
}

fn isolated(offset: Offset) -> Change {
    change(offset, OrbitStep::zeros())
}

fn orbit_part(change: &Change) -> OrbitStep {
    OrbitStep::from_fn(|at, _| change[11 + at])
}

fn phase_part(change: &Change) -> Offset {
    Offset::from_fn(|at, _| change[at])
}

/// The typical relative error of taking a wave's frequency and amplitude to be constant during an SFT.
fn waveform_error(template: Template, sft_duration: f64) -> f64 {
    let frequency = template.spin.frequency();
    // The most that the Earth's rotation changes the mean antenna pattern and the mean phase.
    let square = (EARTH_ROTATION * sft_duration).powi(2);
    let (amplitude, phase) = (square / 6.0, TAU * frequency * EARTH_RADIUS * square / 24.0);
    let in_orbit = template.orbit.map_or(0.0, |own| {
        TAU * frequency * own.radius * (own.top_angular_speed() * sft_duration).powi(2) / 24.0
            * (1.0 - own.eccentricity)
            / (1.0 + own.eccentricity)
    });
    TYPICAL_SHARE * amplitude.hypot(phase + in_orbit)
}

pub struct Fit {
    region: Region,
    /// The amplitudes in a and b, in units of [`SftSequence::unit_strain`].
    amplitudes: [Complex64; 2],
    /// Independent changes of one standard error each.
    errors: Vec<Change>,
    /// What those of the template are multiplied by.
    faintness: f64,
    /// The step of Newton's method, if the data are given, and what it should add to 2F.
    step: Change,
    pub gain: f64,
    /// The Fisher matrix, and orthonormal changes of the amplitudes and spins.
    fisher: Metric<16>,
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
        let mut views = sequence.views(template);
        for (view, filter) in views
            .iter_mut()
            .zip(series.iter().flat_map(|it| &it.filters))
        {
            view.antenna = filter.0;
        }
        let in_orbit = template.orbit.map_or(Vec::new(), |own| {
            let derivatives = own.phase_derivatives(region.epoch, template.spin.frequency());
            views.iter().map(|view| derivatives(view.time)).collect()
        });
        let sft = |at: usize| {
            let derivatives = sequence.derivatives(at, &views[at], template.spin, 0.0);
            let in_orbit = in_orbit.get(at).copied().unwrap_or(OrbitStep::zeros());
            (
                views[at].antenna.map(f64::from),
                change(derivatives, in_orbit),
            )
        };
        let steps = [region.spin_steps(), region.sky_steps(template.sky)].concat();
        let in_phase = (steps.into_iter().map(isolated)).chain(
            region
                .orbit_steps()
                .map(|step| change(Offset::zeros(), step)),
        );
        let changes = Vec::from_iter((7..11).map(|at| Change::ith(at, 1.0)).chain(in_phase));
        // An error of relative size ε in the waveform moves a parameter by up to ε ρ standard errors
        // (Lindblom, Owen and Brown 2008, PRD 78, 124020).
        let value = |[a, b]: [f32; 2]| amplitudes[0] * f64::from(a) + amplitudes[1] * f64::from(b);
        let power: f64 = views
            .iter()
            .map(|view| 2.0 * value(view.antenna).norm_sqr())
            .sum();
        let left = 1.0 - (1.0 - LEFT_BY_MEANS) * series.map_or(0.0, |it| it.averaged);
        let error = left * waveform_error(template, sequence.data.sft_duration);
        let widening = (1.0 + error * error * power).sqrt();
        let tails = template
            .orbit
            .map_or(0.0, |_| TAILS * (region.binary_steps().len() + 2) as f64);
        let faintness = (1.0 + tails / power.max(1.0)).sqrt();
        let mut runs = observing_runs(sequence);
        loop {
            let (mut fisher, mut means) = (region.bounded(Metric::<16>::zero()), Vec::new());
            // It has under half the entries.
            let mut without_orbit = Metric::<11>::zero();
            let mut gradient = Change::zeros();
            for run in &runs {
                // A phase that a run's SFTs share would move the amplitudes along a circle, and not a line.
                let (mut mean, mut total) = (Change::zeros(), f64::MIN_POSITIVE);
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
                        gradient += (derivatives - mean) * slope;
                    }
                    for (first, part) in [(7, per_cycle.re), (8, per_cycle.im)] {
                        let mut row = (derivatives - mean) * part;
                        (row[first], row[first + 2]) = (a, b);
                        match template.orbit {
                            Some(_) => fisher.add_square(row, 2.0),
                            None => without_orbit.add_square(row.fixed_rows::<11>(0).into(), 2.0),
                        }
                    }
                }
                means.push(mean);
            }
            fisher.0 += without_orbit.0.fixed_resize::<16, 16>(0.0);
            let errors = fisher.orthonormal(&changes);
            let step: Change = errors
                .iter()
                .map(|error| error * error.dot(&gradient))
                .sum();
            let fit = Self {
                region: *region,
                amplitudes,
                errors: errors.iter().map(|error| error * widening).collect(),
                faintness,
                step,
                gain: step.dot(&gradient),
                spins: fisher.orthonormal(&changes[..4 + region.spin_steps().len()]),
                fisher,
            };
            let is_connected =
                |pair: &[Change]| fit.spread(&|own| own.dot(&(pair[1] - pair[0]))) < CONNECTED;
            match means.windows(2).position(is_connected) {
                Some(at) => runs[at].end = runs.remove(at + 1).end,
                None => return fit,
            }
        }
    }

    /// The template after this `share` of Newton's step.
    pub fn stepped(&self, share: f64) -> Template {
        let (step, mut region) = (self.step * share, self.region);
        region.centre = self.moved(phase_part(&step)).0;
        region.moved_in_orbit(orbit_part(&step)).centre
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
        phase_part(&self.fisher.orthogonal(isolated(step), &self.spins))
    }

    /// A straight `step` leaves the sphere of the sky, and is brought back to it.
    fn moved(&self, step: Offset) -> (Template, f64) {
        let (Template { sky, spin, .. }, along) =
            (self.region.centre, sky_part(step).norm_squared());
        let inwards = spin.frequency() - (spin.frequency().powi(2) - along).max(0.0).sqrt();
        let step = step - self.compensated(sky_offset(direction_of(sky))) * inwards;
        let lost = self
            .fisher
            .length(self.fisher.orthogonal(isolated(step), &self.spins));
        (self.region.moved_to(step).centre, lost * lost)
    }

    /// The standard error of a linear function of the template.
    fn spread(&self, part: &dyn Fn(&Change) -> f64) -> f64 {
        let squares = self.errors.iter().map(|own| part(own).powi(2));
        squares.sum::<f64>().sqrt() * self.faintness
    }

    /// The template's standard errors, for a reference time `seconds` later.
    pub fn errors(&self, seconds: f64) -> Parameters {
        let (sky, frequency) = (self.region.centre.sky, self.region.centre.spin.frequency());
        let spins = [0, 1, 2, 3].map(|order| {
            self.spread(&|own| {
                offset_spin(Spin::default(), phase_part(own))
                    .moved(seconds)
                    .0[order]
            })
        });
        let [east, north] = tangents(sky)
            .map(|to| self.spread(&|own| sky_part(phase_part(own)).dot(&to) / frequency));
        let angles = SkyPosition::new(east / sky.delta.cos(), north);
        Parameters {
            orbit: self.region.centre.orbit.map(|own| self.orbit_errors(own)),
            ..Parameters::new(angles, Spin(spins))
        }
    }

    /// Without a measurable eccentricity, the periapsis may be anywhere.
    fn orbit_errors(&self, orbit: Orbit) -> OrbitParameters {
        let of = |axis: usize| self.spread(&|own| orbit_part(own)[axis]);
        let per_turn = orbit.eccentricity.max(1e-30).recip();
        let argp = (of(4) * per_turn).min(PI);
        let most = self.time_error(orbit, orbit.periapsis, 0.0) + argp / orbit.rate();
        OrbitParameters {
            asini: of(0),
            period: of(2) * orbit.period / orbit.rate(),
            tp: self.time_error(orbit, orbit.periapsis, per_turn).min(most),
            ecc: of(3),
            argp,
        }
    }

    /// The GPS time nearest to the middle of the data at which a binary's mean longitude is 0.
    pub fn ascending_node(&self) -> Option<Measured> {
        let orbit = self.region.centre.orbit?;
        let early = orbit.periapsis.after(-orbit.argument / orbit.rate());
        let orbits = (self.region.epoch.since(early) / orbit.period).round();
        let node = early.after(orbits * orbit.period);
        Some(Measured {
            value: node.as_secs_f64(),
            error: self.time_error(orbit, node, 0.0),
        })
    }

    /// Of the `time` at which the source passes a longitude that turns by `per_turn` with the eccentricity vector.
    fn time_error(&self, orbit: Orbit, time: GpsTime, per_turn: f64) -> f64 {
        let region = &self.region;
        let in_orbit = OrbitStep::new(0.0, -1.0, region.epoch.since(time), 0.0, per_turn);
        let on_sky = sky_offset(region.position / region.centre.spin.frequency());
        let later = change(on_sky, in_orbit / orbit.rate());
        self.spread(&|own| own.dot(&later))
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
