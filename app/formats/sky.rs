//! Sky grid files and sky regions.

use std::f64::consts::{FRAC_PI_2, TAU};

use super::{Files, Line, finite, parse_declination, parse_right_ascension, read_table};
use crate::astro::SkyPosition;
use crate::{Error, Result};

/// Reads right ascension and declination from each row: from the first two cells and in radians,
/// unless the headings or the cells say otherwise.
pub fn read_sky_points(name: &str, files: &dyn Files) -> Result<Vec<SkyPosition>> {
    let (headings, rows) = read_table(name, files)?;
    let Some(first) = rows.first() else {
        return Err(Error::input(format!("the sky grid {name} has no points")));
    };
    let columns = match headings {
        Some(headings) => {
            columns(&headings, first).map_err(|problem| headings.error(name, problem))?
        }
        None => FIRST_TWO,
    };
    rows.iter()
        .map(|row| sky_point(row, columns).map_err(|problem| row.error(name, problem)))
        .collect()
}

/// For right ascension and declination, the index of the cell and the radians in its unit.
type Columns = [(usize, f64); 2];

const FIRST_TWO: Columns = [(0, 1.0), (1, 1.0)];

fn columns(headings: &Line, row: &Line) -> Result<Columns, &'static str> {
    let cells = headings.fields();
    // A unit in brackets belongs to the heading before it, also across a blank.
    let headings: Vec<String> = (cells.chunk_by(|_, next| next.starts_with(['(', '['])))
        .map(|parts| parts.concat().to_lowercase())
        .collect();
    let has = |heading: &str, words: &[&str]| {
        (heading.split(|mark: char| !mark.is_alphabetic())).any(|word| words.contains(&word))
    };
    let find = |words: &[&str]| headings.iter().position(|heading| has(heading, words));
    let places = match (
        find(&["alpha", "ra", "raj", "ascension"]),
        find(&["delta", "dec", "decj", "declination"]),
    ) {
        (Some(alpha), Some(delta)) => [alpha, delta],
        (_, Some(0)) => [1, 0],
        _ => [0, 1],
    };
    let units = places.map(|place| match headings.get(place) {
        Some(text) if has(text, &["deg", "degree", "degrees"]) || text.contains('°') => {
            TAU / 360.0
        }
        Some(text) if has(text, &["h", "hr", "hour", "hours"]) => TAU / 24.0,
        _ => 1.0,
    });
    if headings.len() == row.fields().len() {
        Ok([0, 1].map(|k| (places[k], units[k])))
    } else if places[0] < places[1] && units == [1.0; 2] {
        Ok(FIRST_TWO)
    } else {
        Err(
            "the headings do not match the columns; write them as 'alpha delta' or 'ra_deg dec_deg'",
        )
    }
}

fn sky_point(row: &Line, columns: Columns) -> Result<SkyPosition, String> {
    let fields = row.fields();
    let angle = |(place, unit): (usize, f64), parse: fn(&str) -> Option<f64>| {
        let field = fields.get(place)?;
        finite(field)
            .map(|value| value * unit)
            .or_else(|| parse(field))
    };
    match angle(columns[0], parse_right_ascension).zip(angle(columns[1], parse_declination)) {
        Some((alpha, delta)) => on_the_sky(alpha, delta),
        None => Err(format!(
            "expected 'alpha delta' with decimal points, parted by blanks or a comma, but found '{}'",
            row.text
        )),
    }
}

fn on_the_sky(alpha: f64, delta: f64) -> Result<SkyPosition, String> {
    if alpha.abs() <= TAU && delta.abs() <= FRAC_PI_2 {
        Ok(SkyPosition { alpha, delta })
    } else {
        Err(format!(
            "({alpha}, {delta}) is not on the sky: in radians, |alpha| is at most 2 pi and |delta| at most pi/2; write degrees as 180deg"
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
        assert_eq!(read("{,dec,ra; 0,0.4,1.2; 1,-0.3,2}").unwrap(), clean);
        for text in ["{RA (h) Dec (deg); 6 -45}", "{90deg -45:00:00}"] {
            let point = read(text).unwrap()[0];
            assert!(
                (point.alpha - FRAC_PI_2).abs() + (2.0 * point.delta + FRAC_PI_2).abs() < 1e-15
            );
        }
        for bad in [
            "{dec ra; 1 1 1}",
            "{1.2}",
            "{1,2 0,4}",
            "{180 45}",
            "{nan 0}",
        ] {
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
