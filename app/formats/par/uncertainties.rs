//! How far the stated uncertainties of a timing solution can move the phase.

use std::f64::consts::TAU;

use super::entries::Entries;
use super::term::{Effect, Term};
use super::units::DAY;
use crate::signal::{FrequencySeries, TimingModel};

/// The radius of the Earth's orbit in light-seconds.
const ASTRONOMICAL_UNIT: f64 = 499.0;

/// One for each of the main parameters that has an uncertainty. Their correlations are not in the file.
pub fn terms(entries: &Entries, model: &TimingModel) -> Vec<Term> {
    let mut terms = Vec::new();
    let mut add = |names: &[&str], effect: &dyn Fn(f64) -> Effect| {
        let entry = entries.first_of(names);
        terms.extend(entry.and_then(|entry| {
            let (name, effect) = (entry.name.clone(), effect(entry.uncertainty()?.abs()));
            Some(Term { name, effect })
        }));
    };
    for (order, name) in ["F0", "F1", "F2"].into_iter().enumerate() {
        add(&[name], &|error| {
            let derivatives = [vec![0.0; order], vec![error]].concat();
            let epoch = model.rotation.epoch;
            Effect::Drift(FrequencySeries { epoch, derivatives })
        });
    }
    let annual = |degrees: f64| Effect::AnnualDelay(ASTRONOMICAL_UNIT * degrees.to_radians());
    let cos_delta = model.position.direction.xy().norm();
    add(&["RAJ", "RA"], &|seconds| {
        annual(seconds / 240.0 * cos_delta)
    });
    add(&["DECJ", "DEC"], &|seconds| annual(seconds / 3600.0));
    add(&["ELONG", "LAMBDA"], &annual);
    if let Some(orbit) = &model.orbit {
        let (epoch, frequency) = (orbit.revolutions.epoch, orbit.revolutions.derivatives[0]);
        let per_turn = TAU * orbit.radius[0];
        let of_frequency = |error: f64| Effect::GrowingDelay(per_turn * error, epoch);
        add(&["A1"], &Effect::Delay);
        add(&["FB0"], &of_frequency);
        add(&["PB"], &|days| {
            of_frequency(days * DAY * frequency * frequency)
        });
        // A fitted argument of periapsis makes up for all but the eccentric part of an error in T0.
        let is_shared = entries
            .first_of(&["OM"])
            .is_some_and(|own| own.uncertainty().is_some());
        let (name, share) = match orbit.starts_at_node {
            true => ("TASC", 1.0),
            false if is_shared => ("T0", orbit.at(epoch).eccentricity),
            false => ("T0", 1.0),
        };
        add(&[name], &|days| {
            Effect::Delay(share * per_turn * days * DAY * frequency)
        });
    }
    terms
}
