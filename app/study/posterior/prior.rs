//! The prior of the Doppler parameters, a box around the candidate, and the coordinates in which it is sampled.

use std::f64::consts::{PI, TAU};

use nalgebra::{DVector, SVector};

use crate::astro::{GpsTime, Orbit, SkyFrame, Spin, dot};
use crate::engine::list::{OrderedSft, SftSequence};
use crate::engine::stage::view::SftView;
use crate::error::SettingError;
use crate::signal::{Template, direction_of, position_of, tangents};

#[rustfmt::skip]
pub const NAMES: [&str; 11] = [
    "frequency", "f1dot", "f2dot", "f3dot", "alpha", "delta",
    "orbitasini", "orbitPeriod", "orbitTp", "orbitEcc", "orbitArgp",
];
const EAST: usize = 4;
const NORTH: usize = 5;
const RADIUS: usize = 6;
const PERIOD: usize = 7;
const PERIAPSIS: usize = 8;
const ECCENTRICITY: usize = 9;
const ARGUMENT: usize = 10;
/// In radians.
const WIDEST_SKY: f64 = 0.5;

/// Offsets from the candidate in the order of [`NAMES`], with the sky as east and north in its tangent plane.
pub type Offsets = SVector<f64, 11>;
/// A place along [`Prior::axes`]. The entries past their number are 0.
pub type Place = SVector<f64, 11>;

pub struct Prior {
    centre: Template,
    /// The least and the greatest offsets.
    pub bounds: [Offsets; 2],
    /// The parameters that vary.
    pub free: Vec<usize>,
    /// Orthogonal in the phase metric, and of mismatch 1 unless the box is narrower.
    axes: Vec<Offsets>,
    /// What the spin must add for a unit step along the line of sight. It straightens the posterior of short data.
    bend: Offsets,
}

impl Prior {
    /// `asked` is a request's half-widths.
    pub fn new(
        centre: Template,
        asked: &[(String, Option<f64>)],
        sequence: &SftSequence,
    ) -> Result<Self, SettingError> {
        let mut own = Self {
            centre,
            bounds: Default::default(),
            free: Vec::new(),
            axes: Vec::new(),
            bend: Offsets::zeros(),
        };
        let (widths, mut most) = (own.widths(asked)?, own.widest(sequence));
        own.free = Vec::from_iter((0..NAMES.len()).filter(|&at| widths[at] != Some(0.0)));
        most = Offsets::from_fn(|at, _| widths[at].unwrap_or(most[at]));
        let columns = Vec::from_iter(own.free.iter().map(|&at| own.phases(at, sequence)));
        let axes = own.orthonormal(&columns, most);
        let extent = |at: usize| {
            axes.iter()
                .map(|axis| axis.0[at].powi(2))
                .sum::<f64>()
                .sqrt()
        };
        let mut widths = Offsets::from_fn(|at, _| widths[at].unwrap_or(extent(at)));
        (widths[EAST], widths[NORTH]) = [widths[EAST].max(widths[NORTH]); 2].into();
        own.bounds = [-widths, widths];
        if let Some(orbit) = centre.orbit {
            own.bounds[0][RADIUS] = (-widths[RADIUS]).max(-orbit.radius);
            own.bounds[0][ECCENTRICITY] = (-widths[ECCENTRICITY]).max(-orbit.eccentricity);
        }

        let axes = own.orthonormal(&columns, widths);
        let towards = centre.sky.unit_vector();
        let radial = centred(sequence, |sft| {
            centre.spin.frequency() * dot(towards, sft.sft.state.motion().position)
        });
        for (axis, phases) in &axes[..own.free.partition_point(|&at| at < EAST)] {
            own.bend -= axis * phases.dot(&radial);
        }
        own.axes = axes.into_iter().map(|axis| axis.0).collect();
        Ok(own)
    }

    /// `None` where the metric decides.
    fn widths(&self, asked: &[(String, Option<f64>)]) -> Result<[Option<f64>; 11], SettingError> {
        let Template { spin, orbit, .. } = self.centre;
        let mut widths = std::array::from_fn(|at| {
            let is_free = match at {
                2 | 3 => spin.0[at..].iter().any(|&own| own != 0.0),
                ECCENTRICITY | ARGUMENT => orbit.is_some_and(|orbit| orbit.eccentricity > 0.0),
                RADIUS.. => orbit.is_some(),
                _ => true,
            };
            (!is_free).then_some(0.0)
        });
        let known = [
            &NAMES[..EAST],
            &["sky"],
            &NAMES[RADIUS..][..5 * usize::from(orbit.is_some())],
        ]
        .concat();
        for (name, width) in asked {
            let places = match NAMES.iter().position(|own| own.eq_ignore_ascii_case(name)) {
                Some(at) if known.contains(&NAMES[at]) => at..at + 1,
                _ if name.eq_ignore_ascii_case("freq") => 0..1,
                _ if name.eq_ignore_ascii_case("sky") => EAST..RADIUS,
                _ => {
                    return Err(SettingError::invalid(
                        "prior",
                        format!("one of {}", known.join(", ")),
                        name,
                    ));
                }
            };
            let most = if places.start == EAST {
                WIDEST_SKY
            } else {
                1e9
            };
            if let Some(width) = width.filter(|own| *own != 0.0 && !(1e-100..=most).contains(own)) {
                let expected = format!("a half-width from 0 to {most} for {name}");
                return Err(SettingError::invalid("prior", expected, width));
            }
            widths[places].fill(*width);
        }
        Ok(widths)
    }

    /// The half-widths of parameters that the data say nothing about.
    fn widest(&self, SftSequence { sfts, data, .. }: &SftSequence) -> Offsets {
        let span = sfts[sfts.len() - 1].time - sfts[0].time + data.sft_duration;
        let (radius, period, e) = (self.centre.orbit).map_or((0.0, 0.0, 0.0), |own| {
            (own.radius, own.period, own.eccentricity)
        });
        let spin = [0, 1, 2, 3].map(|order| 0.02 / span.powi(order));
        let orbit = [
            0.5 * radius,
            0.05 * period,
            0.5 * period,
            0.1 * (1.0 - e),
            PI,
        ];
        Offsets::from_iterator(spin.into_iter().chain([0.3; 2]).chain(orbit))
    }

    /// What a unit of one parameter adds to the phase in each SFT.
    fn phases(&self, at: usize, sequence: &SftSequence) -> DVector<f64> {
        let reference = sequence.reference_time;
        let step = match (at, self.centre.orbit) {
            (PERIOD, Some(orbit)) => 1e-9 * orbit.period,
            (PERIAPSIS, Some(orbit)) => 1e-5 * orbit.period,
            _ => 1e-6,
        };
        let delays = [-step, 0.0, step].map(|step| {
            let template = self.template(&Offsets::ith(at, if at < EAST { 0.0 } else { step }));
            let (frame, orbit) = (
                SkyFrame::new(template.sky),
                template.orbit.map(|own| own.kepler(reference)),
            );
            move |own: &OrderedSft| {
                let delay = SftView::new(own.sft, 0.0, 1.0, &frame).time;
                delay + orbit.map_or(0.0, |orbit| orbit.emission(own.time + delay).delay)
            }
        });
        centred(sequence, |sft| {
            let [before, delay, after] = delays.each_ref().map(|own| own(sft));
            match at < EAST {
                true => Spin(std::array::from_fn(|order| f64::from(order == at)))
                    .cycles(sft.time + delay),
                false => {
                    self.centre.spin.frequency_after(sft.time) * (after - before) / (2.0 * step)
                }
            }
        })
    }

    /// Gram–Schmidt on the free parameters' phases. A step of `widths` counts as a further mismatch of 1.
    fn orthonormal(
        &self,
        columns: &[DVector<f64>],
        widths: Offsets,
    ) -> Vec<(Offsets, DVector<f64>)> {
        let scaled = |step: &Offsets| {
            step.zip_map(
                &widths,
                |own, width| if own == 0.0 { 0.0 } else { own / width },
            )
        };
        let mut axes: Vec<(Offsets, DVector<f64>)> = Vec::new();
        for (&at, phases) in self.free.iter().zip(columns) {
            let (mut step, mut phases) = (Offsets::ith(at, 1.0), phases.clone());
            // A second pass removes what rounding has left.
            for (axis, own) in axes.iter().chain(&axes) {
                let share = phases.dot(own) + scaled(&step).dot(&scaled(axis));
                (step, phases) = (step - axis * share, phases - own * share);
            }
            let length = (phases.norm_squared() + scaled(&step).norm_squared()).sqrt();
            axes.push((step / length, phases / length));
        }
        axes
    }

    pub fn offsets(&self, place: &Place) -> Offsets {
        let linear: Offsets = self
            .axes
            .iter()
            .zip(place)
            .map(|(axis, own)| axis * *own)
            .sum();
        linear + self.bend * (height(&linear) - 1.0)
    }

    /// The inverse. Each axis involves only the parameters up to its own.
    pub fn place(&self, offsets: &Offsets) -> Place {
        let (mut rest, mut place) = (
            offsets - self.bend * (height(offsets) - 1.0),
            Place::zeros(),
        );
        for (index, (axis, &at)) in self.axes.iter().zip(&self.free).enumerate().rev() {
            place[index] = rest[at] / axis[at];
            rest -= axis * place[index];
        }
        place
    }

    /// The logarithm of the density, unless that is 0. The sky's is uniform on the sphere.
    pub fn ln_density(&self, offsets: &Offsets) -> Option<f64> {
        let is_inside =
            |&at: &usize| (self.bounds[0][at]..=self.bounds[1][at]).contains(&offsets[at]);
        self.free
            .iter()
            .all(is_inside)
            .then(|| -height(offsets).ln())
    }

    pub fn template(&self, offsets: &Offsets) -> Template {
        let Template {
            mut sky,
            spin,
            orbit,
            ..
        } = self.centre;
        if offsets[EAST] != 0.0 || offsets[NORTH] != 0.0 {
            let [east, north] = tangents(sky);
            sky = position_of(
                direction_of(sky) * height(offsets) + east * offsets[EAST] + north * offsets[NORTH],
            );
        }
        let orbit = orbit.map(|own| Orbit {
            radius: own.radius + offsets[RADIUS],
            period: own.period + offsets[PERIOD],
            periapsis: own.periapsis.after(offsets[PERIAPSIS]),
            eccentricity: own.eccentricity + offsets[ECCENTRICITY],
            argument: own.argument + offsets[ARGUMENT],
        });
        Template::new(
            sky,
            Spin(std::array::from_fn(|at| spin.0[at] + offsets[at])),
        )
        .with_orbit(orbit)
    }

    /// The parameters in the order of [`NAMES`]. The right ascension does not jump near the candidate's.
    pub fn values(&self, offsets: &Offsets) -> Vec<f64> {
        let (
            Template {
                sky, spin, orbit, ..
            },
            alpha,
        ) = (self.template(offsets), self.centre.sky.alpha);
        let sky = [
            sky.alpha - TAU * ((sky.alpha - alpha) / TAU).round(),
            sky.delta,
        ];
        let orbit = orbit.map(|own| {
            [
                own.radius,
                own.period,
                GpsTime::as_secs_f64(own.periapsis),
                own.eccentricity,
                own.argument,
            ]
        });
        (spin
            .0
            .into_iter()
            .chain(sky)
            .chain(orbit.into_iter().flatten()))
        .collect()
    }

    /// The corners that reach the lowest and the highest frequencies.
    pub fn corners(&self) -> impl Iterator<Item = Template> {
        (0..16).map(|bits: usize| {
            let side = |at| {
                if at < EAST {
                    bits >> at & 1
                } else {
                    usize::from(at != PERIOD)
                }
            };
            self.template(&Offsets::from_fn(|at, _| self.bounds[side(at)][at]))
        })
    }

    pub fn describe(&self, at: usize) -> String {
        let (centre, [low, high]) = (
            self.values(&Offsets::zeros())[at],
            self.bounds.map(|own| own[at]),
        );
        match at {
            EAST | NORTH => {
                format!("uniform on the sky, within {high:.2e} rad east and north of {centre:?}")
            }
            _ if low == -high => format!("uniform within {high:.2e} of {centre:?}"),
            _ => format!("uniform from 0 to {:.3e}", centre + high),
        }
    }

    /// Whether a parameter lies in the outer tenth of its range, at an end that could be moved.
    pub fn is_at_edge(&self, at: usize, offsets: &Offsets) -> bool {
        offsets[at].abs() > 0.9 * self.bounds[1][at]
    }
}

/// The component of the direction along the candidate's.
fn height(offsets: &Offsets) -> f64 {
    (1.0 - offsets[EAST].powi(2) - offsets[NORTH].powi(2)).sqrt()
}

/// The `cycles` in each SFT as a vector whose squared length is the variance of the phase.
fn centred(sequence: &SftSequence, cycles: impl Fn(&OrderedSft) -> f64) -> DVector<f64> {
    let all = DVector::from_iterator(sequence.sfts.len(), sequence.sfts.iter().map(cycles));
    all.add_scalar(-all.mean()) * (TAU / (all.len() as f64).sqrt())
}
