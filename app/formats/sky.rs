//! Sky grid files and sky regions.

use super::table::{Column, Row, Schema, Table, Unit};
use super::text::{Limit, read_text};
use super::{Files, finite, parse_declination, parse_right_ascension};
use crate::astro::SkyPosition;
use crate::demo_only::is_demo_only;
use crate::{Error, FileProblem, Result, ValueError};

pub(super) const ALPHA: Column = Column {
    names: "alpha ra raj rajd raj2000 rightascension α",
    resembles: |heading| heading.has_word("alpha ra raj ascension"),
};
pub(super) const DELTA: Column = Column {
    names: "delta dec decj decjd decj2000 dej2000 de decl declination δ",
    resembles: |heading| heading.has_word("delta dec decj declination"),
};
const OTHER_FRAME: Column = Column {
    names: "glon gl l elon elong lambda",
    resembles: |heading| heading.contains("galactic ecliptic"),
};
const SKY_GRID: Schema = Schema {
    columns: &[ALPHA, DELTA, OTHER_FRAME],
    required: 2,
    has_labels: false,
    limit: Limit::LONG,
};

/// Reads right ascension and declination from each row: from the first two cells and in radians,
/// unless the headings or the cells say otherwise.
pub fn read_sky_points(name: &str, files: &dyn Files) -> Result<Vec<SkyPosition>> {
    if is_demo_only() {
        // A preset's own file has two plain numbers on each line.
        let numbers = Vec::from_iter(
            read_text(name, files)?
                .split_ascii_whitespace()
                .filter_map(finite),
        );
        return Ok(numbers
            .chunks_exact(2)
            .map(|it| SkyPosition::new(it[0], it[1]))
            .collect());
    }
    let table = Table::read(name, files, &SKY_GRID)?;
    if table.find(&OTHER_FRAME).is_some() && table.find(&ALPHA).is_none() {
        return Err(table.heading_error(ValueError::SkyFrame));
    }
    let columns = table.columns()?;
    check_sky_units(&table, columns)?;
    let points = table.rows(|row| {
        sky_point(row, columns).and_then(|point| on_the_sky(point.alpha, point.delta))
    })?;
    match points.is_empty() {
        true => Err(Error::in_file(name, FileProblem::Lacks("points"))),
        false => Ok(points),
    }
}

/// In `# ra dec (deg)` the unit may be meant for both.
pub(super) fn check_sky_units(table: &Table, [alpha, delta]: [usize; 2]) -> Result<()> {
    let (Some(first), Some(second)) = (table.headings.get(alpha), table.headings.get(delta)) else {
        return Ok(());
    };
    let is_number = (table.first_row.get(alpha)).is_some_and(|cell| finite(cell).is_some());
    let lacks_unit = is_number && first.unit == Unit::Plain && !first.contains("rad");
    if lacks_unit && second.unit == Unit::Degrees && second.text.ends_with([')', ']']) {
        let problem = ValueError::MixedUnits(second.text.clone(), first.text.clone());
        return Err(table.heading_error(problem));
    }
    Ok(())
}

pub(super) fn sky_point(row: &Row, [alpha, delta]: [usize; 2]) -> Result<SkyPosition, ValueError> {
    Ok(SkyPosition::new(
        row.angle(alpha, parse_right_ascension)?,
        row.angle(delta, parse_declination)?,
    ))
}

fn on_the_sky(alpha: f64, delta: f64) -> Result<SkyPosition, ValueError> {
    let position = SkyPosition { alpha, delta };
    if position.is_on_the_sky() {
        Ok(position)
    } else {
        Err(ValueError::OffSky(alpha, delta))
    }
}

/// The polygon that LALSuite takes for the whole sky.
#[rustfmt::skip]
#[allow(clippy::approx_constant, reason = "it stops just short of the poles and of a full turn")]
pub const ALL_SKY: [SkyPosition; 4] = [
    SkyPosition { alpha: 1e-6, delta: -1.570796 }, SkyPosition { alpha: 6.283185, delta: -1.570796 },
    SkyPosition { alpha: 6.283185, delta: 1.570796 }, SkyPosition { alpha: 1e-6, delta: 1.570796 },
];

/// The vertices of `allsky`, `(alpha,delta)` or a polygon `(alpha,delta),(alpha,delta),...`.
pub fn parse_sky_region(text: &str) -> Result<Vec<SkyPosition>, ValueError> {
    if text.eq_ignore_ascii_case("allsky") {
        return Ok(ALL_SKY.to_vec());
    }
    let expected = || ValueError::SkyRegion(text.to_owned());
    let vertex = |part: &str| {
        let pair = part.trim_start_matches([',', ' ']).strip_prefix('(');
        let (alpha, delta) = pair
            .and_then(|pair| pair.strip_suffix(')')?.split_once(','))
            .and_then(|(alpha, delta)| parse_right_ascension(alpha).zip(parse_declination(delta)))
            .ok_or_else(expected)?;
        on_the_sky(alpha, delta)
    };
    let vertices = text.trim().split_inclusive(')').map(vertex);
    let vertices = vertices.collect::<Result<Vec<_>, _>>()?;
    match vertices.len() {
        0 | 2 => Err(expected()),
        _ => Ok(vertices),
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::FRAC_PI_2;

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
            "{glon,glat; 1,1}",
            "{ra dec (deg); 1 1}",
            "{ra,dec; 1,2,0,4}",
            "{dec,snr; 1,1}",
        ] {
            read(bad).unwrap_err().assert_says("line 1");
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
