//! GPS times that keep their nanoseconds, and their relation to UTC.

use chrono::{DateTime, NaiveDateTime, Timelike};
use serde::{Deserialize, Serialize};

/// In seconds.
pub const SIDEREAL_DAY: f64 = 86_164.090_5;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// The Unix time of GPS second 0: 1980 January 6.
const GPS_ORIGIN: i64 = 315_964_800;

/// The GPS seconds that UTC counts as 23:59:60.
const LEAP_SECONDS: [i64; 18] = [
    46828800, 78364801, 109900802, 173059203, 252028804, 315187205, 346723206, 393984007,
    425520008, 457056009, 504489610, 551750411, 599184012, 820108813, 914803214, 1025136015,
    1119744016, 1167264017,
];

/// An instant on the GPS scale. An `f64` would resolve only 0.2 µs at today's GPS times.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct GpsTime {
    nanos: i64,
}

impl GpsTime {
    /// The time `seconds + nanos / 1e9`.
    pub const fn new(seconds: i32, nanos: i32) -> Self {
        Self {
            nanos: seconds as i64 * NANOS_PER_SECOND + nanos as i64,
        }
    }

    /// The nanosecond nearest to `seconds`.
    pub fn from_secs_f64(seconds: f64) -> Self {
        Self::default().after(seconds)
    }

    /// Whole seconds, rounded down.
    pub fn seconds(self) -> i64 {
        self.nanos.div_euclid(NANOS_PER_SECOND)
    }

    /// Nanoseconds past [`seconds`](Self::seconds).
    pub fn subsec_nanos(self) -> u32 {
        self.nanos.rem_euclid(NANOS_PER_SECOND) as u32
    }

    /// The time as one number of seconds.
    pub fn as_secs_f64(self) -> f64 {
        self.seconds() as f64 + f64::from(self.subsec_nanos()) * 1e-9
    }

    /// The time `seconds` later.
    #[must_use]
    pub fn after(self, seconds: f64) -> Self {
        let whole = seconds.floor();
        let nanos = (whole as i64)
            .saturating_mul(NANOS_PER_SECOND)
            .saturating_add(((seconds - whole) * 1e9).round() as i64);
        let nanos = self.nanos.saturating_add(nanos);
        Self { nanos }
    }

    /// Seconds from `earlier` to this time.
    pub fn since(self, earlier: Self) -> f64 {
        let nanos = self.nanos.saturating_sub(earlier.nanos);
        Self { nanos }.as_secs_f64()
    }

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
