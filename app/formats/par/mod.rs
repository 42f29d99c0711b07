//! Pulsars' timing solutions, in the `.par` format of TEMPO, TEMPO2 and PINT.

mod binary;
mod entries;
mod term;
#[cfg(test)]
mod tests;
mod uncertainties;
mod units;
mod unmodelled;

use nalgebra::{Rotation3, Vector3};

use self::entries::Entries;
pub use self::term::Term;
use self::units::{MILLIARCSECOND, Units, YEAR};
use super::{Files, on_one_line, parse_declination, parse_right_ascension};
use crate::Result;
use crate::astro::{GpsTime, SkyPosition};
use crate::signal::{Astrometry, FrequencySeries, TimingModel, direction_of, tangents};

/// Of the ecliptic, in milliarcseconds (IERS Conventions 2010).
const OBLIQUITY: f64 = 84_381_406.0;

/// What a timing file says of a pulsar.
#[derive(Debug, Clone, PartialEq)]
pub struct Pulsar {
    /// Or else the file's.
    pub name: String,
    /// The terms that a search follows.
    pub model: TimingModel,
    /// The others.
    pub unmodelled: Vec<Term>,
    /// The effects of errors of one standard deviation.
    pub uncertainties: Vec<Term>,
    /// The first and the last observation that were fitted.
    pub observed: [Option<GpsTime>; 2],
    /// In kiloparsecs.
    pub distance: Option<f64>,
}

impl Pulsar {
    /// Refuses a parameter that it does not know.
    pub fn read(file: &str, files: &dyn Files) -> Result<Self> {
        let entries = &Entries::read(file, files)?;
        if entries.first_of(&["F0", "P0", "P"]).is_none() {
            return Err(entries.missing("F0, the rotation frequency; give a TEMPO .par file"));
        }
        let units = &Units::of(entries)?;
        let rotation = rotation(units)?;
        let model = TimingModel {
            position: position(units, rotation.epoch)?,
            orbit: binary::orbit(units)?,
            rotation,
        };
        let name = entries.first_of(&["PSRJ", "PSR", "PSRB", "NAME"]);
        let error = entries.first_of(&["PX"]).and_then(|own| own.uncertainty());
        let is_measured = |parallax: &f64| *parallax > 3.0 * error.unwrap_or(0.0).abs();
        let parallax = entries.number(&["PX"])?.filter(is_measured);
        let distance = entries.checked(&["DIST"], "above 0, in kpc", |kpc| kpc > 0.0)?;
        let pulsar = Self {
            name: on_one_line(name.map_or(file, |entry| entry.text())),
            unmodelled: unmodelled::terms(units, &model)?,
            uncertainties: uncertainties::terms(entries, &model),
            observed: [units.epoch("START")?, units.epoch("FINISH")?],
            distance: distance.or(parallax.map(f64::recip)),
            model,
        };
        entries.check_all_used().map(|()| pulsar)
    }
}

fn rotation(units: &Units) -> Result<FrequencySeries> {
    let entries = units.entries;
    let is_plausible = |value| (1e-4..1e4).contains(&value);
    let expected = "from 0.0001 to 10000";
    entries.checked(&["F0"], expected, is_plausible)?;
    let period = entries.checked(&["P0", "P"], expected, is_plausible)?;
    // TEMPO gives this in units of 10⁻¹⁵, and no pulsar's is above 10⁻⁹.
    let slowing = entries.number(&["P1", "PDOT"])?.unwrap_or(0.0);
    let slowing = slowing * if slowing.abs() > 1e-8 { 1e-15 } else { 1.0 };
    let frequency = period.map_or(0.0, f64::recip);
    Ok(FrequencySeries {
        epoch: (units.epoch("PEPOCH")?)
            .ok_or_else(|| entries.missing("PEPOCH, the epoch of F0"))?,
        derivatives: units.derivatives("F", &[frequency, -slowing * frequency * frequency])?,
    })
}

fn position(units: &Units, spin_epoch: GpsTime) -> Result<Astrometry> {
    let entries = units.entries;
    if let Some(frame) = entries.get(&["COORD"])?.filter(|own| own.text() != "J2000") {
        return Err(entries.invalid(frame, "J2000"));
    }
    entries.get(&["ECL"])?;
    let sexagesimal = |names: [&str; 2], parse: fn(&str) -> Option<f64>, largest: f64, form| {
        let angle = |entry: &entries::Entry| {
            let has_seconds = entry.text().matches(':').count() == 2;
            let angle = parse(entry.text()).filter(|own| own.to_degrees().abs() <= largest);
            (angle.filter(|_| has_seconds)).ok_or_else(|| entries.invalid(entry, form))
        };
        entries.get(&names)?.map(angle).transpose()
    };
    let equatorial = Option::zip(
        sexagesimal(["RAJ", "RA"], parse_right_ascension, 360.0, "hh:mm:ss.s")?,
        sexagesimal(["DECJ", "DEC"], parse_declination, 90.0, "dd:mm:ss.s")?,
    );
    let is_latitude = |degrees: f64| degrees.abs() <= 90.0;
    let ecliptic = Option::zip(
        entries.number(&["ELONG", "LAMBDA"])?,
        entries.checked(&["ELAT", "BETA"], "from -90 to 90", is_latitude)?,
    );
    let tilt = Rotation3::from_axis_angle(&Vector3::x_axis(), OBLIQUITY * MILLIARCSECOND);
    let direction = match (equatorial, ecliptic) {
        (Some((alpha, delta)), _) => direction_of(SkyPosition::new(alpha, delta)),
        (None, Some((longitude, latitude))) => {
            tilt * direction_of(SkyPosition::new(
                longitude.to_radians(),
                latitude.to_radians(),
            ))
        }
        (None, None) => return Err(entries.missing("position; give RAJ and DECJ")),
    };
    let motion_in = |frame: Rotation3<f64>, names: [&[&str]; 2]| {
        let [east, north] = tangents(crate::signal::position_of(frame.inverse() * direction));
        let rates = [entries.number(names[0])?, entries.number(names[1])?];
        let [along_east, along_north] =
            rates.map(|rate| rate.unwrap_or(0.0) * MILLIARCSECOND / YEAR);
        let motion = frame * (east * along_east + north * along_north);
        Ok::<_, crate::Error>(rates[0].or(rates[1]).map(|_| motion))
    };
    let motion = Option::or(
        motion_in(Rotation3::identity(), [&["PMRA"], &["PMDEC"]])?,
        motion_in(tilt, [&["PMELONG", "PMLAMBDA"], &["PMELAT", "PMBETA"]])?,
    );
    Ok(Astrometry {
        epoch: units.epoch("POSEPOCH")?.unwrap_or(spin_epoch),
        direction,
        motion: motion.unwrap_or_default(),
    })
}
