//! Between GPS time and UTC.

use chrono::{DateTime, NaiveDateTime, Timelike};

use super::GpsTime;

/// The Unix time of GPS second 0: 1980 January 6.
const GPS_ORIGIN: i64 = 315_964_800;

/// The GPS seconds that UTC counts as 23:59:60.
const LEAP_SECONDS: [i64; 18] = [
    46828800, 78364801, 109900802, 173059203, 252028804, 315187205, 346723206, 393984007,
    425520008, 457056009, 504489610, 551750411, 599184012, 820108813, 914803214, 1025136015,
    1119744016, 1167264017,
];

impl GpsTime {
    /// The instant of a UTC date and time, if its GPS second fits an `i32`.
    pub fn from_utc(utc: NaiveDateTime) -> Option<Self> {
        let plain = utc.and_utc().timestamp() - GPS_ORIGIN;
        let earlier = LEAP_SECONDS.iter().zip(0..);
        let leaps = earlier.filter(|&(leap, count)| leap - count <= plain);
        let seconds = i32::try_from(plain + leaps.count() as i64).ok()?;
        Some(Self::new(seconds, utc.nanosecond() as i32))
    }

    /// The UTC date and time. A leap second repeats the one before it.
    pub fn to_utc(self) -> NaiveDateTime {
        let unix = GPS_ORIGIN + self.seconds() - self.leap_seconds();
        let utc = DateTime::from_timestamp(unix, self.subsec_nanos());
        utc.unwrap_or_default().naive_utc()
    }

    /// How far GPS time is ahead of UTC.
    pub(super) fn leap_seconds(self) -> i64 {
        LEAP_SECONDS.partition_point(|&leap| leap <= self.seconds()) as i64
    }
}
