//! The sources that `--injectionSources` describes.

use std::f64::consts::{FRAC_PI_2, TAU};

use super::{
    Files, Line, expand_pattern, finite, parse_declination, parse_epoch, parse_right_ascension,
    read_lines, unquoted,
};
use crate::astro::{GpsTime, SkyPosition};
use crate::{Error, Result};

const SPIN_KEYS: [&str; 7] = ["Freq", "f1dot", "f2dot", "f3dot", "f4dot", "f5dot", "f6dot"];
const OTHER_KEYS: [&str; 9] = [
    "Alpha", "Delta", "refTime", "h0", "cosi", "aPlus", "aCross", "psi", "phi0",
];

/// More could overflow the single-precision bins of an SFT.
const GREATEST_AMPLITUDE: f64 = 1e30;

/// An isolated source of continuous waves.
#[derive(Debug, Clone, PartialEq)]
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
}

/// Reads items of the form `{key=value; ...}`, or patterns of files with one source a `[section]`.
pub fn read_injections(items: &[String], files: &dyn Files) -> Result<Vec<Injection>> {
    let mut injections = Vec::new();
    for item in items.iter().map(|item| item.trim()) {
        let names = match (item.starts_with('{'), item.ends_with('}')) {
            (true, true) => vec![item.to_owned()],
            (true, false) => {
                return Err(Error::input(format!(
                    "--injectionSources: {item} has no closing brace; \
                     part the keys with semicolons, not commas, and quote the whole"
                )));
            }
            (false, _) => expand_pattern(item, files)?,
        };
        for name in names {
            let refuse =
                |fault: String| Error::input(format!("--injectionSources {name}: {fault}"));
            let lines = read_lines(&name, files)?;
            let sections = lines.split(|line| line.text.starts_with('['));
            let sections: Vec<&[Line]> = sections.filter(|lines| !lines.is_empty()).collect();
            if sections.is_empty() {
                return Err(refuse("it describes no source".into()));
            }
            for section in sections {
                injections.push(
                    Keys::new(section)
                        .and_then(|keys| keys.source())
                        .map_err(refuse)?,
                );
            }
        }
    }
    Ok(injections)
}

struct Keys<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Keys<'a> {
    fn new(lines: &'a [Line]) -> Result<Self, String> {
        let mut keys = Self(Vec::new());
        for line in lines {
            let (key, value) = line.setting();
            let value = unquoted(value);
            if (key, value) == ("transientWindowType", "none") {
                continue;
            }
            if key.starts_with("orbit") || key.starts_with("transient") {
                return Err(format!(
                    "{key} is not supported: sources are isolated and always on"
                ));
            }
            if !SPIN_KEYS.contains(&key) && !OTHER_KEYS.contains(&key) {
                let known = [SPIN_KEYS.join(", "), OTHER_KEYS.join(", ")].join(", ");
                return Err(format!("'{key}' is none of the keys {known}"));
            }
            if keys.text(key).is_some() {
                return Err(format!(
                    "{key} is set twice; begin each source with a [section] line"
                ));
            }
            keys.0.push((key, value));
        }
        Ok(keys)
    }

    fn text(&self, key: &str) -> Option<&'a str> {
        self.0
            .iter()
            .find(|(name, _)| *name == key)
            .map(|&(_, value)| value)
    }

    fn required<T>(
        &self,
        key: &str,
        wanted: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<T, String> {
        let text = self.text(key).ok_or_else(|| format!("{key} is missing"))?;
        parse(text).ok_or_else(|| format!("{key} must be {wanted}, not '{text}'"))
    }

    fn optional(&self, key: &str) -> Result<Option<f64>, String> {
        self.text(key)
            .map(|_| self.required(key, "a finite number", finite))
            .transpose()
    }

    fn source(&self) -> Result<Injection, String> {
        let alpha = self.required("Alpha", "at least 0 and less than 2π", |text| {
            parse_right_ascension(text).filter(|alpha| (0.0..TAU).contains(alpha))
        })?;
        let delta = self.required("Delta", "from -π/2 to π/2", |text| {
            parse_declination(text).filter(|delta| delta.abs() <= FRAC_PI_2)
        })?;
        self.required("Freq", "more than 0", |text| {
            finite(text).filter(|&hertz| hertz > 0.0)
        })?;
        let mut spins = [0.0; 7];
        for (spin, key) in spins.iter_mut().zip(SPIN_KEYS) {
            *spin = self.optional(key)?.unwrap_or(0.0);
        }
        let amplitudes = self.amplitudes()?;
        if amplitudes
            .iter()
            .any(|amplitude| amplitude.abs() > GREATEST_AMPLITUDE)
        {
            return Err(format!(
                "the amplitude must be at most {GREATEST_AMPLITUDE:e}"
            ));
        }
        Ok(Injection {
            sky: SkyPosition { alpha, delta },
            reference_time: self.required("refTime", "a GPS time", parse_epoch)?,
            spins,
            amplitudes,
            polarisation: self.optional("psi")?.unwrap_or(0.0),
            phase: self.optional("phi0")?.unwrap_or(0.0),
        })
    }

    fn amplitudes(&self) -> Result<[f64; 2], String> {
        let [h0, cosi, plus, cross] = ["h0", "cosi", "aPlus", "aCross"].map(|k| self.optional(k));
        match (h0?, cosi?, plus?, cross?) {
            (None, None, None, None) => Ok([0.0; 2]),
            (Some(h0 @ 0.0..), Some(cosi @ -1.0..=1.0), None, None) => {
                Ok([0.5 * h0 * (1.0 + cosi * cosi), h0 * cosi])
            }
            (Some(_), Some(_), None, None) => {
                Err("h0 must be at least 0, and cosi from -1 to 1".into())
            }
            (None, None, Some(plus), Some(cross)) => Ok([plus, cross]),
            _ => Err("give either h0 with cosi, or aPlus with aCross".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::MemoryFiles;

    fn read(item: &str) -> Result<Vec<Injection>> {
        let mut files = MemoryFiles::new();
        let source = "Alpha = 6:00:00\nDelta = -0:30:00\nFreq = 50\nrefTime = 9e8\n";
        files.insert(
            "two.cff",
            format!("{source}f6dot=1e-60\n[next]\n{source}aPlus=2;aCross=1"),
        );
        read_injections(&[item.into()], &files)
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
        assert_eq!(
            first.sky,
            SkyPosition {
                alpha: FRAC_PI_2,
                delta: -0.5_f64.to_radians()
            }
        );
    }

    #[test]
    fn mistakes_are_named() {
        for (keys, fault) in [
            ("}", "Freq is missing"),
            ("Freq=1", "closing brace"),
            ("Freq=-1}", "more than 0"),
            ("Freq=1;Freq=2}", "twice"),
            ("Freq=1;h0=1}", "h0 with cosi"),
            ("Freq=1;h0=1;cosi=2}", "-1 to 1"),
            ("Freq=1;psi=nan}", "psi must be"),
            ("Freq=1;Psi=1}", "'Psi'"),
            ("Freq=1;orbitasini=2}", "orbitasini is not supported"),
            ("Freq=1;transientTau=2}", "transientTau is not supported"),
        ] {
            let error = read(&format!("{{Alpha=1;Delta=0;refTime=1e9;{keys}")).unwrap_err();
            assert!(error.to_string().contains(fault), "{error}");
        }
    }
}
