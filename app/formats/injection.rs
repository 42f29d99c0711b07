//! The sources that `--injectionSources` describes.

use std::f64::consts::{FRAC_PI_2, TAU};
use std::ops::RangeBounds;

use super::{
    Files, Line, check_not_unix, expand_pattern, finite, parse_declination, parse_right_ascension,
    parse_time, read_short_lines, unquoted,
};
use crate::astro::{GpsTime, Orbit, SkyPosition};
use crate::demo_only::beyond_demo;
use crate::{DataError, Error, FileProblem, Result, ValueError};

const SPIN_KEYS: [&str; 7] = ["Freq", "f1dot", "f2dot", "f3dot", "f4dot", "f5dot", "f6dot"];
const OTHER_KEYS: [&str; 9] = [
    "Alpha", "Delta", "refTime", "h0", "cosi", "aPlus", "aCross", "psi", "phi0",
];

const TRANSIENT_KEYS: [&str; 4] = [
    "transientWindowType",
    "transientStartTime",
    "transientTau",
    "transientTauDays",
];

/// An exponential transient is cut off after so many of its time constants, as in LALSuite.
const DECAYS_FOLLOWED: f64 = 3.0;
/// More could overflow the single-precision bins of an SFT.
const MAX_AMPLITUDE: f64 = 1e30;

/// A source of continuous waves.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Injection {
    /// Where it is.
    pub sky: SkyPosition,
    /// The barycentric time at which `spins` and `phase` hold.
    pub reference_time: GpsTime,
    /// The wave's frequency in Hz and its first six derivatives.
    pub spins: [f64; 7],
    /// The strain amplitudes A₊ and A×.
    pub amplitudes: [f64; 2],
    /// The polarisation angle ψ in radians.
    pub polarisation: f64,
    /// The wave's phase φ₀ in radians.
    pub phase: f64,
    /// Its orbit, if it is in a binary.
    pub orbit: Option<Orbit>,
    /// When it emits, if not always.
    pub transient: Option<Transient>,
}

impl Injection {
    /// A₊ = h₀ (1 + cos²ι) / 2 and A× = h₀ cos ι (Jaranowski, Królak and Schutz 1998, PRD 58, 063001,
    /// eqs. 19–22 at θ = π/2).
    pub fn amplitudes_of(h0: f64, cos_iota: f64) -> [f64; 2] {
        [0.5 * h0 * (1.0 + cos_iota * cos_iota), h0 * cos_iota]
    }

    /// Rejects values that describe no source. The reader of text makes the same checks line by line.
    pub(crate) fn validate(&self) -> Result<(), ValueError> {
        let ensure = |key, expected, value: f64, is_valid: bool| match is_valid && value.is_finite()
        {
            true => Ok(()),
            false => Err(ValueError::BadKey(key, expected, format!("{value:?}"))),
        };
        let SkyPosition { alpha, delta } = self.sky;
        ensure("Alpha", "an angle in radians", alpha, alpha.abs() <= TAU)?;
        ensure("Delta", "from -π/2 to π/2", delta, delta.abs() <= FRAC_PI_2)?;
        ensure("Freq", "more than 0", self.spins[0], self.spins[0] > 0.0)?;
        let angles = [("psi", self.polarisation), ("phi0", self.phase)];
        for (key, value) in SPIN_KEYS.into_iter().zip(self.spins).chain(angles) {
            ensure(key, "a finite number", value, true)?;
        }
        if !self
            .amplitudes
            .iter()
            .all(|size| size.abs() <= MAX_AMPLITUDE)
        {
            return Err(ValueError::Amplitude(MAX_AMPLITUDE));
        }
        if let Some(orbit) = self.orbit {
            let is_bound = (0.0..1.0).contains(&orbit.eccentricity);
            ensure(
                "orbitPeriod",
                "more than 0",
                orbit.period,
                orbit.period > 0.0,
            )?;
            ensure(
                "orbitEcc",
                "at least 0 and less than 1",
                orbit.eccentricity,
                is_bound,
            )?;
            ensure("orbitArgp", "a finite number", orbit.argument, true)?;
            if !(0.0..=Orbit::MAX_SPEED).contains(&orbit.top_speed()) {
                return Err(ValueError::FastOrbit(Orbit::MAX_SPEED));
            }
        }
        self.transient.map_or(Ok(()), |own| {
            let is_valid = own.duration > 0.0 && own.decay >= 0.0;
            ensure(
                "transientTau",
                "more than 0",
                own.duration.min(f64::MAX),
                is_valid,
            )
        })
    }

    /// Rejects times that look like Unix times, for data that span `data`.
    pub(crate) fn check_times(&self, data: [GpsTime; 2]) -> Result<()> {
        let times = [
            ("refTime", Some(self.reference_time)),
            ("orbitTp", self.orbit.as_ref().map(|orbit| orbit.periapsis)),
            ("transientStartTime", self.transient.map(|own| own.start)),
        ];
        for (key, time) in times {
            let setting = format!("{key} in --injectionSources");
            time.map_or(Ok(()), |time| check_not_unix(&setting, time, data))?;
        }
        Ok(())
    }
}

/// The amplitude of a source that emits only for a while, in the detectors' time.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Transient {
    /// When it begins.
    pub start: GpsTime,
    /// The seconds until it ends.
    pub duration: f64,
    /// The rate of its exponential decay, per second; 0 keeps it steady.
    pub decay: f64,
}

impl Transient {
    /// One that lasts for `tau` seconds, or `decays` with that time constant.
    pub(crate) fn new(start: GpsTime, tau: f64, decays: bool) -> Self {
        Self {
            start,
            duration: if decays { DECAYS_FOLLOWED * tau } else { tau },
            decay: if decays { tau.recip() } else { 0.0 },
        }
    }

    /// The factor on the amplitude, `seconds` after the start.
    pub fn factor(&self, seconds: f64) -> f64 {
        match (0.0..self.duration).contains(&seconds) {
            true => libm::exp(-self.decay * seconds),
            false => 0.0,
        }
    }
}

/// Reads items of the form `{key=value; ...}`, or patterns of files with one source a `[section]`.
pub fn read_injections(items: &[String], files: &dyn Files) -> Result<Vec<Injection>> {
    let mut injections = Vec::new();
    for item in items.iter().map(|item| item.trim()) {
        let names = match (item.starts_with('{'), item.ends_with('}')) {
            (true, true) => vec![item.to_owned()],
            (true, false) => Err(DataError::UnclosedInjection(item.to_owned()))?,
            (false, _) => expand_pattern(item, files)?,
        };
        beyond_demo();
        for name in names {
            let lines = read_short_lines(&name, files)?;
            let sections = lines.split(|line| line.text.starts_with('['));
            let sections: Vec<&[Line]> = sections.filter(|lines| !lines.is_empty()).collect();
            if sections.is_empty() {
                return Err(Error::in_file(
                    &name,
                    FileProblem::Lacks("source to inject"),
                ));
            }
            for section in sections {
                injections.push(Keys::new(&name, section)?.source()?);
            }
        }
    }
    Ok(injections)
}

type Key = &'static str;

/// The lines of one source, of which there is at least one, and the name of their file.
struct Keys<'a> {
    file: &'a str,
    lines: &'a [Line],
}

impl<'a> Keys<'a> {
    fn new(file: &'a str, lines: &'a [Line]) -> Result<Self> {
        let known = [&SPIN_KEYS[..], &OTHER_KEYS, &Orbit::NAMES, &TRANSIENT_KEYS].concat();
        for (index, line) in lines.iter().enumerate() {
            let (key, _) = line.setting();
            if !known.contains(&key) {
                let key = key.to_owned();
                return Err(line.error(file, ValueError::UnknownKey { key, known }));
            }
            if lines[..index].iter().any(|old| old.setting().0 == key) {
                return Err(line.error(file, ValueError::RepeatedKey(key.to_owned())));
            }
        }
        Ok(Self { file, lines })
    }

    fn line(&self, key: &str) -> Option<&'a Line> {
        self.lines.iter().find(|line| line.setting().0 == key)
    }

    fn text(&self, key: &str) -> Option<&'a str> {
        self.line(key).map(|line| unquoted(line.setting().1))
    }

    /// An error at the line of `key`, or else at the source's first.
    fn error(&self, key: &str, problem: ValueError) -> Error {
        (self.line(key).unwrap_or(&self.lines[0])).error(self.file, problem)
    }

    fn required<T>(
        &self,
        key: Key,
        expected: &'static str,
        parse: impl Fn(&'a str) -> Option<T>,
    ) -> Result<T> {
        let text = (self.text(key)).ok_or_else(|| self.error(key, ValueError::MissingKey(key)))?;
        parse(text).ok_or_else(|| self.error(key, ValueError::BadKey(key, expected, text.into())))
    }

    fn within(
        &self,
        key: Key,
        expected: &'static str,
        range: impl RangeBounds<f64>,
    ) -> Result<f64> {
        let parse = |text| finite(text).filter(|value| range.contains(value));
        self.required(key, expected, parse)
    }

    fn positive(&self, key: Key) -> Result<f64> {
        self.within(key, "more than 0", 0_f64.next_up()..)
    }

    /// 0 if it is not given.
    fn optional(&self, key: Key) -> Result<f64> {
        (self.text(key)).map_or(Ok(0.0), |_| self.within(key, "a finite number", ..))
    }

    fn time(&self, key: Key) -> Result<GpsTime> {
        parse_time(self.required(key, "a time", Some)?)
            .map_err(|problem| self.error(key, ValueError::InKey(key, problem.into())))
    }

    fn source(&self) -> Result<Injection> {
        let alpha = self.required("Alpha", "at least 0 and less than 2π", |text| {
            parse_right_ascension(text).filter(|alpha| (0.0..TAU).contains(alpha))
        })?;
        let delta = self.required("Delta", "from -π/2 to π/2", |text| {
            parse_declination(text).filter(|delta| delta.abs() <= FRAC_PI_2)
        })?;
        self.positive("Freq")?;
        let mut spins = [0.0; 7];
        for (spin, key) in spins.iter_mut().zip(SPIN_KEYS) {
            *spin = self.optional(key)?;
        }
        let amplitudes = self.amplitudes()?;
        if amplitudes[0].abs().max(amplitudes[1].abs()) > MAX_AMPLITUDE {
            return Err(self.error("h0", ValueError::Amplitude(MAX_AMPLITUDE)));
        }
        Ok(Injection {
            sky: SkyPosition { alpha, delta },
            reference_time: self.time("refTime")?,
            spins,
            amplitudes,
            polarisation: self.optional("psi")?,
            phase: self.optional("phi0")?,
            orbit: self.orbit()?,
            transient: self.transient()?,
        })
    }

    fn orbit(&self) -> Result<Option<Orbit>> {
        if self.optional("orbitasini")? == 0.0 {
            // LALSuite's own files give an isolated source these keys, set to 0.
            let forgotten =
                self.text("orbitasini").is_none() && self.optional("orbitPeriod")? != 0.0;
            return match forgotten {
                true => Err(self.error("orbitPeriod", ValueError::NoSemiMajorAxis)),
                false => Ok(None),
            };
        }
        let orbit = Orbit {
            radius: self.positive("orbitasini")?,
            period: self.positive("orbitPeriod")?,
            eccentricity: self.optional("orbitEcc")?,
            argument: self.optional("orbitArgp")?,
            periapsis: self.time("orbitTp")?,
        };
        if orbit.eccentricity != 0.0 {
            self.within("orbitEcc", "at least 0 and less than 1", 0.0..1.0)?;
        }
        if !(0.0..=Orbit::MAX_SPEED).contains(&orbit.top_speed()) {
            return Err(self.error("orbitasini", ValueError::FastOrbit(Orbit::MAX_SPEED)));
        }
        Ok(Some(orbit))
    }

    fn transient(&self) -> Result<Option<Transient>> {
        let [shape, start, tau, days] = TRANSIENT_KEYS;
        let decays = match self.text(shape).map(str::to_lowercase).as_deref() {
            Some("none") => return Ok(None),
            None if [start, tau, days].map(|key| self.text(key)) == [None; 3] => return Ok(None),
            Some("rect") => false,
            Some("exp") => true,
            other => {
                let given = other.unwrap_or_default().to_owned();
                return Err(
                    self.error(shape, ValueError::BadKey(shape, "rect, exp or none", given))
                );
            }
        };
        let tau = match self.text(days).is_some() && self.text(tau).is_none() {
            true => self.positive(days)? * 86400.0,
            false => self.positive(tau)?,
        };
        Ok(Some(Transient::new(self.time(start)?, tau, decays)))
    }

    fn amplitudes(&self) -> Result<[f64; 2]> {
        match ["h0", "cosi", "aPlus", "aCross"].map(|key| self.text(key).is_some()) {
            [false, false, false, false] => Ok([0.0; 2]),
            [true, true, false, false] => Ok(Injection::amplitudes_of(
                self.within("h0", "at least 0", 0.0..)?,
                self.within("cosi", "from -1 to 1", -1.0..=1.0)?,
            )),
            [false, false, true, true] => Ok([self.optional("aPlus")?, self.optional("aCross")?]),
            _ => Err(self.error("h0", ValueError::AmplitudeKeys)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::MemoryFiles;

    fn read(item: &str) -> Result<Vec<Injection>> {
        let source = "Alpha = 6:00:00\nDelta = -0:30:00\nFreq = 50\nrefTime = 9e8\n";
        let two = format!("{source}f6dot=1e-60\n[next]\n{source}aPlus=2;aCross=1");
        read_injections(&[item.into()], &MemoryFiles::with("two.cff", two))
    }

    #[test]
    fn literals_and_sections() {
        let one = read("{Alpha=1; Delta=0.5; Freq=100; refTime=1e9; h0=4; cosi=-0.5; psi=0.1;}");
        assert_eq!(one.unwrap()[0].amplitudes, [2.5, -2.0]);
        let [first, second] = &read("*.cff").unwrap()[..] else {
            panic!()
        };
        assert_eq!(
            (first.amplitudes, second.amplitudes),
            ([0.0; 2], [2.0, 1.0])
        );
        assert_eq!((first.spins[6], second.spins[6]), (1e-60, 0.0));
        let (alpha, delta) = (FRAC_PI_2, -0.5_f64.to_radians());
        assert_eq!(first.sky, SkyPosition { alpha, delta });
    }

    #[test]
    fn mistakes_are_named() {
        for (keys, cause) in [
            ("}", "Freq is missing"),
            ("Freq=1", "closing brace"),
            ("Freq=-1}", "more than 0"),
            ("Freq=1;Freq=2}", "twice"),
            ("Freq=1;h0=1}", "h0 with cosi"),
            ("Freq=1;h0=1;cosi=2}", "-1 to 1"),
            ("Freq=1;psi=nan}", "psi must be"),
            ("Freq=1;Psi=1}", "'Psi'"),
            ("Freq=1;orbitasini=2}", "orbitPeriod is missing"),
            ("Freq=1;orbitPeriod=2}", "needs orbitasini"),
            ("Freq=1;orbitasini=2;orbitPeriod=1;orbitTp=1}", "faster"),
            (
                "Freq=1;orbitasini=2;orbitPeriod=1e5;orbitTp=1;orbitEcc=1}",
                "orbitEcc must",
            ),
            ("Freq=1;orbitasini=2;orbitPeriod=1e5;orbitTp=60100}", "MJD"),
            ("Freq=1;transientTau=2}", "rect, exp or none"),
            (
                "Freq=1;transientWindowType=exp;transientTau=2}",
                "transientStartTime is missing",
            ),
        ] {
            let error = read(&format!("{{Alpha=1;Delta=0;refTime=1e9;{keys}")).unwrap_err();
            error.assert_says(cause);
        }
    }
}
