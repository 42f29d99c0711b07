//! Angles as users write them.

/// The ways to write an angle, for messages.
pub const ANGLE_FORMS: &str = "radians, or such as 68.75deg, 4.58h, 4h35m01s or -22d55m06s";

/// Radians, from any of [`ANGLE_FORMS`] or `hours:minutes:seconds`.
pub fn parse_right_ascension(text: &str) -> Option<f64> {
    angle(text.trim(), 15.0)
}

/// Radians, from any of [`ANGLE_FORMS`] or `degrees:minutes:seconds`.
pub fn parse_declination(text: &str) -> Option<f64> {
    angle(text.trim(), 1.0)
}

fn angle(text: &str, degrees_per_unit: f64) -> Option<f64> {
    if let Some(radians) = finite(text.strip_suffix("rad").unwrap_or(text)) {
        return Some(radians);
    }
    let units = [("deg", 1.0), ("°", 1.0), ("d", 1.0), ("h", 15.0)];
    let marked = units
        .into_iter()
        .find_map(|(unit, degrees)| Some((text.split_once(unit)?, degrees)));
    let (parts, degrees_per_unit) = match marked {
        Some(((whole, rest), degrees)) => {
            let rest = rest.strip_suffix(['s', '"', '″']).unwrap_or(rest);
            let rest = rest.split_terminator(['m', '\'', '′']);
            (std::iter::once(whole).chain(rest).collect(), degrees)
        }
        None => {
            let parts: Vec<&str> = text.split(':').collect();
            (parts.len() == 3).then_some((parts, degrees_per_unit))?
        }
    };
    let parts: Vec<f64> = parts.into_iter().map(finite).collect::<Option<_>>()?;
    let (whole, sixtieths) = parts.split_first()?;
    if sixtieths.len() > 2 || sixtieths.iter().any(|part| !(0.0..60.0).contains(part)) {
        return None;
    }
    let size = (sixtieths.iter().zip([60.0, 3600.0]))
        .fold(whole.abs(), |size, (part, per_unit)| size + part / per_unit);
    let radians = (degrees_per_unit * size).to_radians().copysign(*whole);
    radians.is_finite().then_some(radians)
}

/// A number that is neither infinite nor NaN.
pub fn finite(text: &str) -> Option<f64> {
    let value: f64 = text.trim().parse().ok()?;
    value.is_finite().then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_gives_radians() {
        for (text, degrees) in [
            ("1.5rad", 1.5_f64.to_degrees()),
            ("97.5deg", 97.5),
            ("97.5 °", 97.5),
            ("6.5h", 97.5),
            ("6h30m", 97.5),
            ("6h 30m 04s", 97.5 + 1.0 / 60.0),
            ("6:30:00", 97.5),
            ("-0d30m", -0.5),
            ("-0°30′36″", -0.51),
        ] {
            let found = parse_right_ascension(text).unwrap().to_degrees();
            assert!((found - degrees).abs() < 1e-12, "{text}: {found}");
        }
        assert_eq!(parse_declination("-6:30:00"), parse_declination("-6.5deg"));
        for bad in [
            "", "deg", "6:30", "6h61m", "1h2m3m4", "nan", "1e308h", "6 hens",
        ] {
            assert_eq!(parse_right_ascension(bad), None, "{bad}");
        }
    }
}
