//! Times as users write them, and files of SFT start times.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

use super::{Files, read_table};
use crate::astro::GpsTime;
use crate::{Error, Result};

/// The GPS scale begins on this modified Julian day, 51.184 s into it in terrestrial time.
const GPS_ORIGIN_MJD: f64 = 44244.0;

/// GPS seconds, optionally followed by `GPS`; days of terrestrial time followed by `MJD`; or a UTC
/// date with or without a time, such as `2023-05-24T15:00:00`.
pub fn parse_epoch(text: &str) -> Option<GpsTime> {
    if let Some(utc) = parse_utc(text) {
        return GpsTime::from_utc(utc);
    }
    let time = match text.strip_suffix("MJD") {
        Some(days) => {
            let (whole, fraction) = whole_and_fraction(days)?;
            GpsTime::from_secs_f64((whole - GPS_ORIGIN_MJD) * 86400.0)
                .after(fraction * 86400.0 - 51.184)
        }
        None => {
            let (whole, fraction) = whole_and_fraction(text.strip_suffix("GPS").unwrap_or(text))?;
            GpsTime::from_secs_f64(whole).after(fraction)
        }
    };
    i32::try_from(time.seconds()).is_ok().then_some(time)
}

fn parse_utc(text: &str) -> Option<NaiveDateTime> {
    if let Ok(zoned) = DateTime::parse_from_rfc3339(text) {
        return Some(zoned.naive_utc());
    }
    let text = text.trim_end_matches("UTC").trim_end_matches(['Z', ' ']);
    let (date, time) = text.split_once(['T', ' ']).unwrap_or((text, "00:00"));
    let (date, time): (NaiveDate, NaiveTime) = (date.parse().ok()?, time.parse().ok()?);
    Some(date.and_time(time))
}

/// A number in two parts, because one `f64` would lose the nanoseconds.
fn whole_and_fraction(text: &str) -> Option<(f64, f64)> {
    let number = text
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())?;
    match text.split_once('.') {
        Some((whole, digits)) if number >= 1.0 && !digits.contains(['e', 'E']) => {
            Some((whole.parse().ok()?, format!("0.{digits}").parse().ok()?))
        }
        _ => Some((number, 0.0)),
    }
}

/// Reads rows of `seconds` or `seconds nanoseconds`, and sorts them.
pub fn read_timestamps(name: &str, files: &dyn Files) -> Result<Vec<GpsTime>> {
    let mut times = Vec::new();
    for row in read_table(name, files)?.1 {
        let time = match row.fields()[..] {
            [seconds] => parse_epoch(seconds),
            [seconds, nanos] => match (parse_epoch(seconds), nanos.parse()) {
                (Some(time), Ok(nanos @ 0.0..1e9)) if nanos % 1.0 == 0.0 => {
                    Some(time.after(nanos * 1e-9))
                }
                _ => None,
            },
            _ => None,
        };
        let time = time.ok_or_else(|| {
            row.error(
                name,
                "expected GPS 'seconds' or 'seconds nanoseconds', or UTC such as 2023-05-24T15:00:00",
            )
        })?;
        times.push((time, row));
    }
    times.sort_by_key(|(time, _)| *time);
    if let Some(pair) = times.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        let problem = format!("line {} has this time too; keep only one", pair[0].1.number);
        return Err(pair[1].1.error(name, problem));
    }
    if times.is_empty() {
        return Err(Error::input(format!("{name} holds no timestamps")));
    }
    Ok(times.into_iter().map(|(time, _)| time).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::MemoryFiles;

    #[test]
    fn epochs_keep_their_nanoseconds() {
        assert_eq!(
            parse_epoch("1238166018.000000007GPS"),
            Some(GpsTime::new(1238166018, 7))
        );
        assert_eq!(parse_epoch("1.2e9"), Some(GpsTime::new(1200000000, 0)));
        assert_eq!(
            parse_epoch("51544.5MJD"),
            Some(GpsTime::new(630763148, 816000000))
        );
        for text in ["", "inf", "3e9", "1.2.3", "GPS"] {
            assert_eq!(parse_epoch(text), None);
        }
    }

    #[test]
    fn utc_counts_its_leap_seconds() {
        for (text, seconds) in [
            ("1980-01-06", 0),
            ("2000-01-01T00:00", 630720013),
            ("2015-09-14 09:50:45 UTC", 1126259462),
            ("2016-12-31T23:59:59Z", 1167264016),
            ("2016-12-31T23:59:60", 1167264017),
            ("2017-01-01", 1167264018),
            ("2023-05-24T17:00:00+02:00", 1368975618),
        ] {
            assert_eq!(parse_epoch(text), Some(GpsTime::new(seconds, 0)), "{text}");
        }
        let utc = GpsTime::new(1368975618, 0).to_utc();
        assert_eq!(utc.to_string(), "2023-05-24 15:00:00");
        assert_eq!(parse_epoch("2023-02-30"), None);
    }

    #[test]
    fn timestamps_are_sorted_and_checked() {
        let read = |text: &str| read_timestamps(text, &MemoryFiles::new());
        assert_eq!(
            read("{20 5; 10.5}").unwrap(),
            [GpsTime::new(10, 500000000), GpsTime::new(20, 5)]
        );
        for text in ["{}", "{10; 10 0}", "{1238166018 1238167818}", "{10 0 1800}"] {
            assert!(read(text).is_err(), "{text}");
        }
    }
}
