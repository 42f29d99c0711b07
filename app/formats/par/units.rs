//! The time scale of a timing file.

use super::entries::Entries;
use crate::Result;
use crate::astro::GpsTime;
use crate::formats::time::mjd_in_tt;

pub const DAY: f64 = 86_400.0;
pub const YEAR: f64 = 365.25 * DAY;
/// In radians.
pub const MILLIARCSECOND: f64 = std::f64::consts::PI / 648e6;

/// TDB = TCB − L_B (TCB − T₀) + TDB₀ (IAU 2006, Resolution B3), with T₀ as an MJD and TDB₀ in seconds.
const L_B: f64 = 1.550_519_768e-8;
const T_0: f64 = 43_144.000_372_5;
const TDB_0: f64 = -6.55e-5;
/// Dates from 1941 to 2045.
const DATES: std::ops::Range<f64> = 30_000.0..68_000.0;
/// The highest derivative of a frequency.
const HIGHEST_ORDER: usize = 30;

/// Reads values in the file's units, and gives them in TDB.
pub struct Units<'a> {
    pub entries: &'a Entries<'a>,
    is_tcb: bool,
}

impl<'a> Units<'a> {
    /// Programs differ in their default, and the wrong one would move the signal by many bins.
    pub fn of(entries: &'a Entries<'a>) -> Result<Self> {
        let version = entries.number(&["EPHVER"])?;
        let is_tcb = match entries.get(&["UNITS"])? {
            Some(units) => match units.text().to_uppercase().as_str() {
                "TCB" | "SI" => true,
                "TDB" => false,
                _ => return Err(entries.invalid(units, "TDB or TCB")),
            },
            None => version.map(|version| version >= 5.0).ok_or_else(|| {
                entries.missing(
                    "UNITS; add 'UNITS TCB' if TEMPO2 made it, or 'UNITS TDB' if TEMPO or PINT did",
                )
            })?,
        };
        Ok(Self { entries, is_tcb })
    }

    /// Seconds of TDB in one of the file's.
    pub fn second(&self) -> f64 {
        if self.is_tcb { 1.0 - L_B } else { 1.0 }
    }

    pub fn epoch(&self, name: &str) -> Result<Option<GpsTime>> {
        let is_date = |days| DATES.contains(&days);
        let days = (self.entries).checked(&[name], "an MJD, such as 58000.5", is_date)?;
        Ok(days.map(|days| match self.is_tcb {
            true => mjd_in_tt(days).after(TDB_0 - L_B * (days - T_0) * DAY),
            false => mjd_in_tt(days),
        }))
    }

    /// The derivatives named `prefix` and their order. Those of `lowest` stand unless the file has others.
    pub fn derivatives(&self, prefix: &str, lowest: &[f64]) -> Result<Vec<f64>> {
        let mut derivatives = lowest.to_vec();
        for (order, entry) in self.entries.numbered(prefix) {
            if order > HIGHEST_ORDER {
                return Err(self
                    .entries
                    .invalid(entry, "absent, as 30 is the highest order"));
            }
            derivatives.resize(derivatives.len().max(order + 1), 0.0);
            derivatives[order] = self.entries.number(&[&entry.name])?.unwrap_or_default();
        }
        let in_tdb = |(value, power): (f64, i32)| value / self.second().powi(power);
        Ok(derivatives.into_iter().zip(1..).map(in_tdb).collect())
    }
}
