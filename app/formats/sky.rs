//! Sky grid files and sky regions.

use std::f64::consts::{FRAC_PI_2, TAU};

use super::{Files, Line, parse_declination, parse_right_ascension, read_table};
use crate::astro::SkyPosition;
use crate::{Error, Result};

/// Reads the first two numbers of each row as right ascension and declination in radians.
pub fn read_sky_points(name: &str, files: &dyn Files) -> Result<Vec<SkyPosition>> {
    let (headings, rows) = read_table(name, files)?;
    if let Some(headings) = headings.filter(has_declination_first) {
        return Err(headings.error(name, "right ascension must come before declination"));
    }
    if rows.is_empty() {
        return Err(Error::input(format!("the sky grid {name} has no points")));
    }
    rows.iter()
        .map(|row| sky_point(row).map_err(|problem| row.error(name, problem)))
        .collect()
}

fn has_declination_first(headings: &Line) -> bool {
    let first = headings.fields()[0].to_lowercase();
    first.starts_with("dec") || first.starts_with("delta")
}

fn sky_point(row: &Line) -> Result<SkyPosition, String> {
    let fields = row.fields();
    let mut numbers = fields.iter().map(|field| field.parse());
    match (numbers.next(), numbers.next()) {
        (Some(Ok(alpha)), Some(Ok(delta))) => on_the_sky(alpha, delta),
        _ => Err(format!(
            "expected 'alpha delta' in radians, parted by blanks or a comma, but found '{}'",
            row.text
        )),
    }
}

fn on_the_sky(alpha: f64, delta: f64) -> Result<SkyPosition, String> {
    if alpha.abs() <= TAU && delta.abs() <= FRAC_PI_2 {
        Ok(SkyPosition { alpha, delta })
    } else {
        Err(format!(
            "({alpha}, {delta}) is not on the sky: in radians, |alpha| is at most 2 pi and |delta| at most pi/2"
        ))
    }
}

/// The vertices of `allsky`, `(alpha,delta)` or a polygon `(alpha,delta),(alpha,delta),...`.
pub fn parse_sky_region(text: &str) -> Result<Vec<SkyPosition>, String> {
    let text = if text.eq_ignore_ascii_case("allsky") {
        "(1e-6,-1.570796),(6.283185,-1.570796),(6.283185,1.570796),(1e-6,1.570796)"
    } else {
        text
    };
    let expected =
        || format!("expected allsky, (alpha,delta) or three or more such points, found '{text}'");
    let vertex = |part: &str| {
        let pair = part.trim_start_matches([',', ' ']).strip_prefix('(');
        let (alpha, delta) = pair
            .and_then(|pair| pair.strip_suffix(')')?.split_once(','))
            .and_then(|(alpha, delta)| parse_right_ascension(alpha).zip(parse_declination(delta)))
            .ok_or_else(expected)?;
        on_the_sky(alpha, delta)
    };
    let vertices = text
        .trim()
        .split_inclusive(')')
        .map(vertex)
        .collect::<Result<Vec<_>, _>>()?;
    match vertices.len() {
        0 | 2 => Err(expected()),
        _ => Ok(vertices),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::MemoryFiles;

    #[test]
    fn a_grid_may_have_headings_commas_and_further_columns() {
        let read = |text| read_sky_points(text, &MemoryFiles::new());
        let clean = read("{1.2 0.4; 2 -0.3}").unwrap();
        assert_eq!((clean[1].alpha, clean[1].delta), (2.0, -0.3));
        assert_eq!(read("{ra,dec,name; 1.2,0.4,A; 2, -0.3, B}").unwrap(), clean);
        for bad in ["{dec ra; 1 1}", "{1.2}", "{1,2 0,4}", "{180 45}", "{nan 0}"] {
            assert!(
                read(bad).unwrap_err().to_string().contains("line 1"),
                "{bad}"
            );
        }
    }

    #[test]
    fn regions_take_radians_and_sexagesimal_angles() {
        let point = parse_sky_region("(6:00:00, -0:30:00)").unwrap()[0];
        assert!((point.alpha - FRAC_PI_2).abs() < 1e-15);
        assert!((point.delta + 0.5_f64.to_radians()).abs() < 1e-15);
        assert_eq!(parse_sky_region("(0,0), (1,0),(1,1)").unwrap().len(), 3);
        for bad in ["(0,0),(1,1)", "1,1", "(1,1", "(1,2)", "(1:61:0,0)"] {
            assert!(parse_sky_region(bad).is_err(), "{bad}");
        }
    }
}
