//! A follow-up's outcome, as a figure and in words.

use super::{DAY, axis_around};
use crate::plot::{Figure, Ink, Mark, Scale, number};
use crate::study::{FollowUpStage, Followed, Measured};

/// In the order of an orbit's values.
pub const ORBIT_LABELS: [&str; 5] = [
    "a sin i (light-s)",
    "Orbital period (s)",
    "Periapsis (GPS)",
    "Eccentricity",
    "Argument of periapsis (rad)",
];

/// Mean 2F at each stage, beside what a signal would give.
pub fn stages(followed: &Followed) -> Figure {
    let curve = |value: fn(&FollowUpStage) -> f64| -> Vec<[f64; 2]> {
        followed
            .stages
            .iter()
            .map(|it| [it.length / DAY, value(it)])
            .collect()
    };
    let (found, expected) = (curve(|it| it.two_f), curve(|it| it.expected));
    let limit: Vec<_> = found
        .last()
        .map(|last| [last[0], followed.threshold])
        .into_iter()
        .collect();
    let all = [&found[..], &expected, &limit].concat();
    let mut figure = Figure::new(
        "Ever longer segments",
        "A pulsar’s 2F grows in proportion to the segment length, and that of noise does not.",
        axis_around("Segment length", "days", Scale::Log, &all, 0),
        axis_around("Mean 2F", "", Scale::Log, &all, 1),
    );
    figure.add("Expected of a signal", Ink::Muted, Mark::Dashes(expected));
    figure.add("", Ink::Series(0), Mark::Line(found.clone()));
    figure.add("Found", Ink::Series(0), Mark::Dots(found));
    figure.add("Threshold", Ink::Highlight, Mark::Dots(limit));
    figure
}

/// The verdict and its reason, as a sentence.
pub fn verdict(followed: &Followed) -> String {
    let (first, rest) = followed.verdict.name().split_at(1);
    format!(
        "{}{rest}: {}.",
        first.to_ascii_uppercase(),
        followed.reason.trim_end_matches('.')
    )
}

/// The source's parameters with their standard errors, under their names.
pub fn estimates(followed: &Followed) -> Vec<(&'static str, String)> {
    let (best, errors) = (&followed.best, &followed.errors);
    let measured = |Measured { value, error }| with_error(value, error);
    let mut estimates = vec![
        (
            "Frequency (Hz)",
            with_error(best.frequency, errors.frequency),
        ),
        ("Spin-down (Hz/s)", with_error(best.f1dot, errors.f1dot)),
        (
            "Right ascension (rad)",
            with_error(best.alpha, errors.alpha),
        ),
        ("Declination (rad)", with_error(best.delta, errors.delta)),
        ("Strain h₀", measured(followed.h0)),
        ("Inclination cos ι", measured(followed.cosi)),
        ("Polarisation ψ (rad)", measured(followed.psi)),
        ("Coherent 2F", number(followed.two_f, 0.1)),
    ];
    if let Some((best, errors)) = best.orbit.zip(errors.orbit) {
        let values = best.values().into_iter().zip(errors.values());
        let texts = values.map(|(value, error)| match error {
            0.0 => format!("{value} (fixed)"),
            10.0.. => format!("{value:.0} ± {error:.0}"),
            _ => with_error(value, error),
        });
        let node = followed.ascending_node.filter(|own| own.error > 0.0);
        let node = node.map(|own| ("Ascending node (GPS)", measured(own)));
        estimates.splice(4..4, ORBIT_LABELS.into_iter().zip(texts).chain(node));
    }
    if errors.f2dot > 0.0 {
        estimates.insert(2, ("f2dot (Hz/s²)", with_error(best.f2dot, errors.f2dot)));
    }
    estimates
}

/// Both to the error's second digit, with one power of ten.
pub fn with_error(value: f64, error: f64) -> String {
    if !(error > 0.0 && error.is_finite()) {
        return number(value, value * 1e-5);
    }
    let text = number(value, error / 10.0);
    match text.split_once('×') {
        None => format!("{text} ± {}", number(error, error / 10.0)),
        Some((digits, power)) => {
            let scaled = error / 10f64.powf((value.abs().log10() + 1e-9).floor());
            format!("({digits} ± {})×{power}", number(scaled, scaled / 10.0))
        }
    }
}

#[test]
fn a_value_has_the_digits_that_its_error_allows() {
    assert_eq!(with_error(1.01349, 0.0023), "1.0135 ± 0.0023");
    assert_eq!(
        with_error(100.000_431_234, 2.1e-8),
        "100.000431234 ± 2.1×10⁻⁸"
    );
    assert_eq!(with_error(-1.1342e-10, 4e-13), "(−1.1342 ± 0.0040)×10⁻¹⁰");
    assert_eq!(with_error(0.5, 0.0), "0.500000");
}
