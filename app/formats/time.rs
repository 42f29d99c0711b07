//! Times as users write them.

use std::ops::Range;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

use super::finite;
use crate::astro::GpsTime;
use crate::demo_only::is_demo_only;
use crate::{DataError, Result, ValueError};

/// Plain numbers that are something else far more often than GPS seconds of 1980, and what to write.
const OTHER_SCALES: [(Range<f64>, &str, &str); 4] = [
    (1950.0..2100.0, "a year", "a date such as 2023-05-24"),
    (30_000.0..100_000.0, "an MJD", "MJD after it"),
    (
        2_430_000.0..2_500_000.0,
        "a Julian date",
        "it less 2400000.5 and then MJD",
    ),
    (19_800_101.0..21_000_101.0, "a date", "it as 2023-05-24"),
];
const UNIX_ORIGIN_MJD: f64 = 40587.0;
const DAY: f64 = 86400.0;
/// The GPS scale begins on this modified Julian day, 51.184 s into it in terrestrial time.
const GPS_ORIGIN_MJD: f64 = 44244.0;

/// GPS seconds, optionally followed by `GPS`; days of terrestrial time followed by `MJD`; or a UTC
/// date with or without a time, such as `2023-05-24T15:00:00`.
pub fn parse_epoch(text: &str) -> Option<GpsTime> {
    if !is_demo_only()
        && let Some(utc) = parse_utc(text)
    {
        return GpsTime::from_utc(utc);
    }
    let time = match text.strip_suffix("MJD") {
        Some(days) => {
            let (whole, fraction) = whole_and_fraction(days)?;
            mjd_in_tt(whole).after(fraction * DAY)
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
    let number = (text.parse().ok()).filter(|number: &f64| number.is_finite())?;
    match text.split_once('.') {
        Some((whole, digits)) if number >= 1.0 && !digits.contains(['e', 'E']) => {
            Some((whole.parse().ok()?, format!("0.{digits}").parse().ok()?))
        }
        _ => Some((number, 0.0)),
    }
}

/// [`parse_epoch`], which also rejects a number that is probably on another scale.
pub fn parse_time(text: &str) -> Result<GpsTime, ValueError> {
    check_time_scale(text)?;
    parse_epoch(text).ok_or_else(|| ValueError::NotATime(text.to_owned()))
}

/// Rejects a plain number that is probably a year, a date, an MJD or a Julian date.
pub fn check_time_scale(text: &str) -> Result<(), ValueError> {
    let is_on = |scale: &Range<f64>| finite(text).is_some_and(|number| scale.contains(&number));
    // Times of data have ten digits, so most cells of a long table are passed without parsing.
    let is_long = text.bytes().take_while(u8::is_ascii_digit).count() > 8;
    match (OTHER_SCALES.iter()).find(|(scale, ..)| !is_long && is_on(scale)) {
        None => Ok(()),
        Some((_, scale, fix)) => Err(ValueError::TimeScale(text.to_owned(), scale, fix)),
    }
}

/// Rejects a reference time that lies ten years after the `data`, and within them if it is a Unix time.
pub(crate) fn check_not_unix(setting: &str, time: GpsTime, data: [GpsTime; 2]) -> Result<()> {
    let is_near = |meant: &GpsTime| (data[0].after(-DAY)..data[1].after(DAY)).contains(meant);
    match unix_time(time.as_secs_f64()).filter(|meant| time > data[1] && is_near(meant)) {
        None => Ok(()),
        Some(meant) => Err(DataError::UnixTime {
            setting: setting.to_owned(),
            time: time.seconds(),
            gps: meant.seconds(),
        })?,
    }
}

pub(super) fn unix_time(seconds: f64) -> Option<GpsTime> {
    let whole = DateTime::from_timestamp(seconds.floor() as i64, 0)?;
    Some(GpsTime::from_utc(whole.naive_utc())?.after(seconds - seconds.floor()))
}

/// Also for days of TDB, which the barycentric time scale follows.
pub(super) fn mjd_in_tt(days: f64) -> GpsTime {
    GpsTime::from_secs_f64((days - GPS_ORIGIN_MJD) * DAY).after(-51.184)
}

pub(super) fn mjd_in_utc(days: f64) -> Option<GpsTime> {
    unix_time((days - UNIX_ORIGIN_MJD) * DAY)
}

#[cfg(test)]
mod tests {
    use super::*;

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
    fn other_scales_are_not_taken_for_1980() {
        for (text, scale) in [
            ("60100", "MJD"),
            ("6.01005e4", "MJD"),
            ("2023.4", "year"),
            ("2460100.5", "Julian"),
            ("20230524", "date"),
        ] {
            crate::Error::from(parse_time(text).unwrap_err()).assert_says(scale);
        }
        assert_eq!(parse_time("60100GPS"), Ok(GpsTime::new(60100, 0)));
        assert_eq!(parse_time("0"), Ok(GpsTime::new(0, 0)));
    }

    #[test]
    fn a_unix_time_is_recognised_by_the_data() {
        let data = [1368975618, 1369975618].map(|seconds| GpsTime::new(seconds, 0));
        let check = |seconds| check_not_unix("--refTime", GpsTime::new(seconds, 0), data);
        check(1684940400)
            .unwrap_err()
            .assert_says("that is 1368975618.");
        assert!(check(751680013).and(check(1500000000)).is_ok());
    }
}
