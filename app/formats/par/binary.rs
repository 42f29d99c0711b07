//! The orbit in a timing file.

use super::units::{DAY, Units, YEAR};
use crate::Result;
use crate::signal::{Ellipse, EvolvingOrbit, FrequencySeries};

/// These differ only in terms that are either modelled or [bounded](super::unmodelled).
const MODELS: [&str; 10] = [
    "BT", "BTX", "DD", "DDH", "DDK", "DDS", "ELL1", "ELL1H", "MSS", "T2",
];
/// TEMPO takes a rate above this to be in units of 10⁻¹².
const LARGEST_RATE: f64 = 1e-7;

pub fn orbit(units: &Units) -> Result<Option<EvolvingOrbit>> {
    let entries = units.entries;
    let model = entries.get(&["BINARY"])?;
    if let Some(model) = model.filter(|own| !MODELS.contains(&&*own.text().to_uppercase())) {
        let known = "BT, BTX, DD, DDH, DDK, DDS, ELL1, ELL1H, MSS or T2";
        return Err(entries.invalid(model, known));
    }
    let is_positive = |value| value > 0.0;
    let Some(radius) = entries.checked(&["A1"], "above 0", is_positive)? else {
        return model.map_or(Ok(None), |_| {
            Err(entries.missing("A1, which an orbit needs"))
        });
    };
    let value = |names: &[&str]| Ok::<_, crate::Error>(entries.number(names)?.unwrap_or(0.0));
    let rate = |names: &[&str]| {
        value(names).map(|rate| {
            if rate.abs() > LARGEST_RATE {
                rate * 1e-12
            } else {
                rate
            }
        })
    };

    let period = entries.checked(&["PB"], "a number of days above 0", is_positive)?;
    let frequency = period.map_or(0.0, |days| (days * DAY).recip());
    let slowing = (rate(&["PBDOT"])? + rate(&["XPBDOT"])?) * frequency * frequency;
    let derivatives = units.derivatives("FB", &[frequency, -slowing])?;
    if !is_positive(derivatives[0]) {
        return Err(entries.missing("PB or FB0 above 0, which an orbit needs"));
    }

    let is_eccentricity = |value| (0.0..1.0).contains(&value);
    let eccentricity = entries.checked(&["ECC", "E"], "from 0 to under 1", is_eccentricity)?;
    let keplerian = Ellipse::Keplerian(
        [eccentricity.unwrap_or(0.0), rate(&["EDOT", "ECCDOT"])?],
        [value(&["OM"])?, value(&["OMDOT"])? / YEAR].map(f64::to_radians),
    );
    let is_small = |value: f64| value.abs() < 0.7;
    let [sin, cos] = ["EPS1", "EPS2"].map(|name| entries.checked(&[name], "under 0.7", is_small));
    let (sin, cos) = (sin?, cos?);
    let laplace_lagrange = Ellipse::LaplaceLagrange(
        [sin.unwrap_or(0.0), rate(&["EPS1DOT"])?],
        [cos.unwrap_or(0.0), rate(&["EPS2DOT"])?],
    );
    // Catalogues give both forms, one of them derived and rounded.
    let (node, periapsis) = (units.epoch("TASC")?, units.epoch("T0")?);
    let has_parts = sin.or(cos).is_some();
    // The rates of the form that is not used would be lost.
    let unused: &[&str] = match has_parts {
        true => &["OMDOT", "EDOT", "ECCDOT"],
        false => &["EPS1DOT", "EPS2DOT"],
    };
    for entry in entries.matching(|name| unused.contains(&name)) {
        if entries.value(entry, 0)? != 0.0 {
            let expected = "0 here: EPS1DOT and EPS2DOT go with EPS1, and OMDOT and EDOT with ECC";
            return Err(entries.invalid(entry, expected));
        }
    }
    if !has_parts && eccentricity > Some(0.0) && entries.get(&["OM"])?.is_none() {
        return Err(entries.missing("OM, which an eccentric orbit needs"));
    }
    let starts_at_node = node.is_some() && (has_parts || periapsis.is_none());
    let epoch = if starts_at_node { node } else { periapsis };
    Ok(Some(EvolvingOrbit {
        revolutions: FrequencySeries {
            epoch: epoch.ok_or_else(|| entries.missing("T0 or TASC, which an orbit needs"))?,
            derivatives,
        },
        starts_at_node,
        radius: [radius * units.second(), rate(&["XDOT", "A1DOT"])?],
        ellipse: if has_parts {
            laplace_lagrange
        } else {
            keplerian
        },
        einstein_delay: value(&["GAMMA"])?,
    }))
}
