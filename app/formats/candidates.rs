//! Tables of candidates, from chirpless or from other programs.

use super::sky::{ALPHA, DELTA, check_sky_units, sky_point};
use super::table::{Column, Heading, Row, Schema, Table, is_among, is_value};
use super::text::Limit;
use super::{Files, REFERENCE_PREFIX, finite, is_literal, parse_time, read_result_text};
use crate::astro::{GpsTime, Orbit, SkyPosition, Spin};
use crate::signal::Template;
use crate::{Error, FileProblem, Result, ValueError};

const LAYOUT: &str =
    "freq alpha delta f1dot [f2dot [f3dot]], or a row of headings above other columns";
/// Pulsar timing gives its epochs as MJDs, which are below this.
const LAST_MJD: f64 = 1e5;

pub(super) const FREQUENCY: Column =
    Column::named("freq frequency fgw gwfreq gwfrequency freqgw f0 f");
const SPIN_DOWNS: [Column; 3] = [
    Column::named("f1dot fdot f1 freqdot spindown dfdt fd"),
    Column::named("f2dot fddot f2 fdotdot fdd"),
    Column::named("f3dot fdddot f3"),
];
/// In the order of [`Orbit::values`]. The last two may be missing.
const ORBIT: [Column; 5] = [
    Column::named("orbitasini asini a1"),
    Column::named("orbitperiod porb pb period"),
    Column::named("orbittp tp"),
    Column::named("orbitecc ecc"),
    Column::named("orbitargp argp"),
];
const REFERENCE_TIME: Column = Column {
    names: "reftime referencetime tref pepoch refepoch referenceepoch ref epoch",
    resembles: |heading| {
        heading.has_word("ref reference reftime tref pepoch")
            && heading.contains("time epoch gps mjd")
    },
};
const ORBIT_PREFIX: &str = "orbit (asini period tp ecc argp): ";
const CANDIDATES: Schema = Schema {
    columns: &[
        FREQUENCY,
        ALPHA,
        DELTA,
        SPIN_DOWNS[0],
        SPIN_DOWNS[1],
        SPIN_DOWNS[2],
        REFERENCE_TIME,
    ],
    required: 4,
    has_labels: false,
    limit: Limit::RESULTS,
};

/// A row of a table of candidates.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct CandidateRow {
    pub sky: SkyPosition,
    pub spin: Spin,
    pub orbit: Option<Orbit>,
    /// When the spin holds, if the row or the file says.
    pub reference_time: Option<GpsTime>,
}

/// Reads rows of `freq alpha delta f1dot [f2dot [f3dot [asini period tp ecc argp]]]`, or the columns that have such headings.
/// `text` is that of the file `name`, unless the name is a literal. A bad row is an error in its place,
/// unless most are bad.
pub(crate) fn read_candidates(
    name: &str,
    text: &str,
) -> Result<Vec<Result<CandidateRow, Box<Error>>>> {
    let table = Table::parse(name, text, &CANDIDATES)?;
    let [frequency, alpha, delta, f1dot] = table.columns()?;
    let is_headed = [FREQUENCY, ALPHA, DELTA]
        .iter()
        .all(|column| table.find(column).is_some());
    if is_headed && table.find(&SPIN_DOWNS[0]).is_none() {
        return Err(table.missing(&SPIN_DOWNS[0]));
    }
    check_sky_units(&table, [alpha, delta])?;
    check_not_rotation(&table, frequency)?;
    let time_column = table.find(&REFERENCE_TIME).filter(|&column| {
        // These may also head a citation, or the name of an observing run.
        !is_among(&table.headings[column].name, "ref epoch")
            || table
                .first_row
                .get(column)
                .is_some_and(|cell| is_value(cell))
    });
    let in_orbit = ORBIT.map(|column| table.find(&column));
    if let (Some(_), Some(at)) = (in_orbit[0], in_orbit[..3].iter().position(Option::is_none)) {
        return Err(table.missing(&ORBIT[at]));
    }
    let is_headed = is_headed || time_column.is_some() || in_orbit[0].is_some();
    let higher = [1, 2].map(|order| table.find(&SPIN_DOWNS[order]));
    let stated = match time_column {
        Some(_) => None,
        None => {
            time_in_provenance(text).map_or_else(|| time_in_notes(&table), |time| Ok(Some(time)))?
        }
    };

    let common_orbit = orbit_in_header(text);
    let read = |row: &Row| {
        let in_orbit = match is_headed || row.width() != 11 {
            true => in_orbit,
            false => [6, 7, 8, 9, 10].map(Some),
        };
        if !is_headed && !matches!(row.width(), 4..=6 | 11) {
            return Err(ValueError::Layout(LAYOUT));
        }
        let mut spin = [row.number(frequency)?, row.number(f1dot)?, 0.0, 0.0];
        for (order, column) in (2..).zip(higher) {
            let by_place = Some(order + 2).filter(|&place| !is_headed && place < row.width());
            spin[order] = column
                .or(by_place)
                .map_or(Ok(0.0), |column| row.number(column))?;
        }
        let time = time_column.map(|column| reference_time(row, column, &table.headings[column]));
        Ok(CandidateRow {
            sky: sky_point(row, [alpha, delta])?,
            spin: Spin(spin),
            orbit: orbit(row, in_orbit)?.or(common_orbit),
            reference_time: time.transpose()?.or(stated),
        })
    };
    let rows = table.rows(|row| Ok(read(row).map_err(|it| Box::new(table.error(row.line, it)))))?;
    let bad = Vec::from_iter(rows.iter().filter_map(|row| row.as_ref().err()));
    match (rows.len(), bad.len()) {
        (0, _) => Err(Error::in_file(
            name,
            FileProblem::Lacks("rows of freq alpha delta f1dot"),
        )),
        (all, count) if 2 * count > all => Err(*bad[0].clone()),
        _ => Ok(rows),
    }
}

/// The comment by which a table without orbital columns states the orbit of all its rows.
pub(crate) fn orbit_line(orbit: &Orbit) -> String {
    let values = orbit.values().map(|value| value.to_string());
    format!("{ORBIT_PREFIX}{}", values.join(" "))
}

fn orbit_in_header(text: &str) -> Option<Orbit> {
    let mut header = text.lines().map_while(|line| line.strip_prefix("%% "));
    let words = header
        .find_map(|line| line.strip_prefix(ORBIT_PREFIX))?
        .split_whitespace();
    let values: Vec<f64> = words.map(super::finite).collect::<Option<_>>()?;
    Some(Orbit::from_values(values.try_into().ok()?))
}

/// An empty radius, or a period of 0, stands for an isolated source.
fn orbit(row: &Row, columns: [Option<usize>; 5]) -> Result<Option<Orbit>, ValueError> {
    let [
        Some(radius),
        Some(period),
        Some(periapsis),
        eccentricity,
        argument,
    ] = columns
    else {
        return Ok(None);
    };
    if row.cell(radius).is_empty() || row.seconds(period)? == 0.0 {
        return Ok(None);
    }
    let orbit = Orbit {
        radius: row.number(radius)?,
        period: row.seconds(period)?,
        periapsis: row.time(periapsis)?,
        eccentricity: eccentricity.map_or(Ok(0.0), |at| row.number(at))?,
        argument: argument.map_or(Ok(0.0), |at| row.angle(at, |_| None))?,
    };
    let invalid = |_| {
        row.unreadable(
            radius,
            "the radius of a bound orbit under a tenth of the speed of light",
        )
    };
    orbit.validate().map(|()| Some(orbit)).map_err(invalid)
}

/// The templates in such a table, each with any reference time. A bad row fails them all.
pub(crate) fn read_grid(name: &str, files: &dyn Files) -> Result<Vec<(Template, Option<GpsTime>)>> {
    let text = match is_literal(name) {
        true => String::new(),
        false => read_result_text(name, files)?,
    };
    let template = |(at, row): (usize, Result<CandidateRow, Box<Error>>)| {
        let row = row.map_err(|error| *error)?;
        match row.sky.is_on_the_sky() {
            true => Ok((
                Template::new(row.sky, row.spin).with_orbit(row.orbit),
                row.reference_time,
            )),
            false => Err(Error::in_file(name, FileProblem::OffSky(at + 1))),
        }
    };
    (read_candidates(name, &text)?.into_iter().enumerate())
        .map(template)
        .collect()
}

/// `F0` is the wave's frequency to PyFstat, and half of that in pulsar timing.
fn check_not_rotation(table: &Table, frequency: usize) -> Result<()> {
    let timing = (table.headings.iter()).find(|own| is_among(&own.name, "raj rajd psrj"));
    match (table.headings.get(frequency), timing) {
        (Some(own), Some(timing)) if own.name == "f0" => {
            Err(table.heading_error(ValueError::RotationFrequency(timing.text.clone())))
        }
        _ => Ok(()),
    }
}

fn reference_time(row: &Row, column: usize, heading: &Heading) -> Result<GpsTime, ValueError> {
    match heading.name == "pepoch" {
        true => pulsar_epoch(row.cell(column)),
        false => row.time(column),
    }
}

fn pulsar_epoch(text: &str) -> Result<GpsTime, ValueError> {
    match finite(text) {
        Some(..LAST_MJD) => parse_time(&format!("{text}MJD")),
        _ => parse_time(text),
    }
}

/// Our own CSV files keep a result's header in one cell.
fn time_in_provenance(text: &str) -> Option<GpsTime> {
    let (_, rest) = text.split_once(&format!(" # {REFERENCE_PREFIX}"))?;
    finite(rest.split([' ', '"', ',', ';', '\r', '\n']).next()?).map(GpsTime::from_secs_f64)
}

/// The reference time that the comments above a table set, as PyFstat's `'tref': 1e9` or a command line does.
fn time_in_notes(table: &Table) -> Result<Option<GpsTime>> {
    let mut found: Option<(GpsTime, usize)> = None;
    for (line, note) in &table.notes {
        let words = note.split(|c: char| c.is_whitespace() || "'\"=,;()[]{}".contains(c));
        let words = words
            .map(|word| word.trim_matches(':'))
            .filter(|word| !word.is_empty() && !word.starts_with("np."));
        let words = Vec::from_iter(words);
        for at in (1..words.len()).filter(|&at| is_value(words[at])) {
            // The name may be two words, and a unit may follow it.
            let names = (1..=at.min(3)).map(|count| Heading::new(&words[at - count..at].join(" ")));
            let Some(name) = names.into_iter().find(|own| {
                is_among(
                    &own.name,
                    "reftime referencetime tref pepoch refepoch referenceepoch",
                )
            }) else {
                continue;
            };
            let next = words.get(at + 1).copied().unwrap_or_default();
            let text = match words[at].contains('-') && next.contains(':') {
                true => format!("{}T{next}", words[at]),
                false if name.has_word("mjd") || next == "MJD" => format!("{}MJD", words[at]),
                false => words[at].to_owned(),
            };
            let parse = if name.name == "pepoch" {
                pulsar_epoch
            } else {
                parse_time
            };
            let time = parse(&text).map_err(|problem| table.error(*line, problem))?;
            match found {
                // LALSuite's programs print 0 for a time that was not set.
                _ if time.seconds() <= 0 => {}
                Some((first, other)) if time.since(first).abs() > 1e-3 => {
                    return Err(table.error(*line, ValueError::OtherReferenceTime(other)));
                }
                _ => found = Some((time, *line)),
            }
        }
    }
    Ok(found.map(|(time, _)| time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_and_the_reference_time_are_found_by_name() {
        // MJD 60100 of terrestrial time.
        let time = GpsTime::new(1369958348, 816_000_000);
        for text in [
            "freq,dec,ra,f1dot,ref_time\n100.02,0.4,1.2,-1e-9,1369958348.816",
            ",Freq,f1dot,Alpha,Delta,2F,PEPOCH\n0,100.02,-1e-9,1.2,0.4,50,60100",
            "Frequency (Hz)\tRight ascension\tDeclination\tfdot (nHz/s)\tReference time (MJD)\n100.02\t1.2\t0.4\t-1\t60100",
            "# parameters: \n# {\n#   'tref': np.float64(1369958348.816),\n# }\n# F0 F1 F2 Alpha Delta twoF\n100.02 -1e-9 0 1.2 0.4 50",
            "%% cmdline: a --refTime=1369958348.816\n%% columns:\n%% freq alpha delta f1dot f2dot f3dot 2F\n100.02 1.2 0.4 -1e-9 0 0 50\n%DONE",
            "# Reference epoch: 1369958348.816\nfreq,ra,dec,f1dot,epoch\n100.02,1.2,0.4,-1e-9,O4a",
            "# Reference time (MJD): 60100\n100.02 1.2 0.4 -1e-9",
            "freq,alpha,delta,f1dot,provenance\n100.02,1.2,0.4,-1e-9,# a # reference time: 1369958348.816 # b",
        ] {
            let [Ok(row)] = read_candidates("list", text).expect(text)[..] else {
                panic!("{text}")
            };
            assert_eq!(
                (row.sky.alpha, row.sky.delta, row.spin),
                (1.2, 0.4, Spin([100.02, -1e-9, 0.0, 0.0])),
                "{text}"
            );
            assert!(
                row.reference_time.expect(text).since(time).abs() < 1e-6,
                "{text}"
            );
        }
        let plain = read_candidates("list", "100 1 0.5 0 1e-20")
            .unwrap()
            .remove(0)
            .unwrap();
        assert_eq!((plain.spin.0[2], plain.reference_time), (1e-20, None));
        for text in [
            "100 1 0.5 0 0 0 1.44 43200 1e9 0 0",
            "F0,F1,Alpha,Delta,tp,period (h),asini\n100,0,1,0.5,1e9,12,1.44",
        ] {
            let orbit = read_candidates("list", text)
                .unwrap()
                .remove(0)
                .unwrap()
                .orbit;
            assert_eq!(orbit.unwrap().values(), [1.44, 43200.0, 1e9, 0.0, 0.0]);
        }
    }

    #[test]
    fn doubtful_tables_are_rejected() {
        for (text, cause) in [
            ("freq,ra,dec,snr\n100,1,0.5,12", "'f1dot'"),
            ("freq,dec,x,f1dot\n100,1,0.5,0", "'alpha'"),
            ("F0,F1,RAJ,DECJ,PEPOCH\n50,0,1:2:3,4:5:6,60100", "rotation"),
            ("freq,ra,dec,f1dot,refTime\n100,1,0.5,0,60100", "MJD"),
            ("freq,ra,dec,f1dot,refTime\n100,1,0.5,0,", "empty"),
            (
                "# tref = 1e9\n# refTime = 1.1e9\n100 1 0.5 0",
                "another reference time",
            ),
            ("freq,ra,dec,f1dot (Hz/day)\n100,1,0.5,1e-5", "unit"),
            ("100 1 0.5", LAYOUT),
            (
                "freq,ra,dec,f1dot,asini,tp\n100,1,0.5,0,1,1e9",
                "'orbitperiod'",
            ),
            ("100 1 0.5 0 0 0 1.44 68023 1e9 1.5 0", "bound orbit"),
        ] {
            read_candidates("list", text)
                .expect_err(text)
                .assert_says(cause);
        }
    }
}
