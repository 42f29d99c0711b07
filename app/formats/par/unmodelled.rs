//! The terms of a timing file that are left out of the model, and how large they can be.

use super::term::{Effect, Term};
use super::units::{DAY, Units};
use crate::Result;
use crate::signal::{FrequencySeries, TimingModel};

/// Amplitudes of delays in seconds: of the wave front's curvature at a parallax of 1 mas, and of the Shapiro
/// delay of a companion of one solar mass, on edge and without its brief peak.
const PARALLAX_DELAY: f64 = 1.3e-6;
const SHAPIRO_DELAY: f64 = 1.5e-5;
/// The same for the differences of DE200, and of the later ephemerides, from DE405.
const EPHEMERIS_DELAYS: [f64; 2] = [5e-5, 5e-6];

pub fn terms(units: &Units, model: &TimingModel) -> Result<Vec<Term>> {
    let (entries, mut terms) = (units.entries, Vec::new());
    let mut add = |name: &str, effect| {
        let name = name.to_owned();
        terms.push(Term { name, effect });
    };
    // Timing noise: the places of the amplitudes on each kind of line.
    for (prefix, places) in [
        ("WAVE", 0..2),
        ("IFUNC", 1..2),
        ("WXSIN_", 0..1),
        ("WXCOS_", 0..1),
    ] {
        for (_, entry) in entries.numbered(prefix) {
            for place in places.clone() {
                add(
                    &entry.name,
                    Effect::Delay(entries.value(entry, place)?.abs()),
                );
            }
        }
    }
    for (name, delay) in [("PX", PARALLAX_DELAY), ("M2", SHAPIRO_DELAY), ("H3", 3.0)] {
        if let Some(value) = entries.number(&[name])? {
            add(name, Effect::Delay(delay * value.abs()));
        }
    }
    if let Some(entry) = entries.get(&["EPHEM"])? {
        match entry.text().to_uppercase().as_str() {
            "DE405" => {}
            name => add(
                "EPHEM",
                Effect::Delay(EPHEMERIS_DELAYS[usize::from(name != "DE200")]),
            ),
        }
    }
    // Proper motion turns the line of sight against the orbit (Kopeikin 1996, ApJ 467, L93).
    if let (Some(inclination), Some(orbit)) = (entries.number(&["KIN"])?, &model.orbit) {
        let turning = model.position.motion.norm() / inclination.to_radians().sin().abs();
        let effect = Effect::GrowingDelay(orbit.radius[0] * turning, orbit.revolutions.epoch);
        add("KIN", effect);
    }
    for (_, entry) in entries.numbered("GLEP_") {
        let value = |prefix: &str| {
            let name = entry.name.replace("GLEP", prefix);
            entries.number(&[&name]).map(Option::unwrap_or_default)
        };
        let lasting = FrequencySeries {
            epoch: units.epoch(&entry.name)?.unwrap_or_default(),
            derivatives: vec![value("GLF0")?, value("GLF1")?, value("GLF2")?],
        };
        let decaying = [value("GLF0D")?, value("GLTD")?.abs() * DAY];
        add(
            &entry.name,
            Effect::Glitch(value("GLPH")?, lasting, decaying),
        );
    }
    Ok(terms)
}
