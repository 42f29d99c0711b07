//! The lines of a timing file: a parameter's name, its value, and perhaps a fit flag and an uncertainty.

use std::cell::Cell;

use crate::error::TimingError;
use crate::formats::{Files, finite, read_short_lines};
use crate::{Error, FileProblem, Result};

/// Real files have a few thousand lines at most, nearly all about dispersion.
const MOST_LINES: usize = 20_000;

/// Parameters that cannot move a gravitational wave by more than a microsecond or so: those of radio
/// propagation, instruments, fits, noise statistics, catalogues and simulated amplitudes.
#[rustfmt::skip]
const IRRELEVANT: &[&str] = &[
    "A0", "AGE", "AGE_I", "ASSOC", "B0", "BINCOMP", "BSURF", "BSURF_I", "B_LC", "C", "C21", "C22", "CLK", "CLOCK",
    "CORRECT_TROPOSPHERE", "COSIOTA", "DATE", "DILATEFREQ", "DR", "DTH", "DTHETA", "EDOTD2", "FDC", "FDD", "FITWAVES", "GB",
    "GL", "H0", "IBOOT", "INFO", "IOTA", "K96", "KOM", "MEDMASS", "MINMASS", "MODE", "MTOT", "NGLT", "NHARM", "NHARMS",
    "NITS", "NPRNT", "NTOA", "PHASE", "PHI0", "PHI21", "PHI22", "PHOFF", "PLANET_SHAPIRO", "PMTOT", "PSI", "Q22", "RM",
    "EPH_FILE", "CLKCORR_CHAIN", "TEMPO1",
    "SIFUNC", "SINI", "SHAPMAX", "SOLARN0", "SPINDX", "STIG", "STIGMA", "SURVEY", "T2CMETHOD", "TAU_SC", "TIMEEPH", "TRACK",
    "TRES", "TYPE", "VARSIGMA", "VTRANS", "W10", "W50", "WAVEEPOCH", "WAVE_OM", "WXEPOCH", "H4",
];
#[rustfmt::skip]
const IRRELEVANT_PREFIXES: &[&str] = &[
    "CHI2", "CM", "DIST_", "DM", "ECORR", "EFAC", "EQUAD", "FD", "JUMP", "NE_SW", "RN", "SW", "T2E", "TN", "TZR", "WXFREQ_",
];

pub struct Entry {
    /// In capitals.
    pub name: String,
    pub words: Vec<String>,
    line: usize,
    is_used: Cell<bool>,
}

pub struct Entries<'a> {
    pub file: &'a str,
    all: Vec<Entry>,
}

fn is_irrelevant(name: &str) -> bool {
    // Flux densities, such as S1400.
    let is_flux = (name.strip_prefix('S')).is_some_and(|rest| finite(rest).is_some());
    is_flux
        || IRRELEVANT.contains(&name)
        || IRRELEVANT_PREFIXES.iter().any(|own| name.starts_with(own))
}

/// Fortran writes its exponents with D.
fn number(text: &str) -> Option<f64> {
    finite(&text.replace(['D', 'd'], "e"))
}

impl Entry {
    pub fn text(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// A lone 0 or 1 after the value only says whether it was fitted.
    pub fn uncertainty(&self) -> Option<f64> {
        match &self.words[..] {
            [_, flag] if flag.len() == 1 => None,
            [_, last] | [_, _, last] => number(last),
            _ => None,
        }
    }
}

impl<'a> Entries<'a> {
    pub fn read(file: &'a str, files: &dyn Files) -> Result<Self> {
        let lines = read_short_lines(file, files)?;
        if lines.len() > MOST_LINES {
            return Err(Error::unreadable(
                file,
                format!("a timing file may have at most {MOST_LINES} lines"),
            ));
        }
        let entry = |line: &crate::formats::Line| {
            let (name, rest) = line.setting();
            Entry {
                name: name.to_uppercase(),
                words: rest.split_whitespace().map(str::to_owned).collect(),
                line: line.number,
                is_used: Cell::new(false),
            }
        };
        let all = lines.iter().map(entry).collect();
        Ok(Self { file, all })
    }

    /// The parameter that has any of these names.
    pub fn get(&self, names: &[&str]) -> Result<Option<&Entry>> {
        let mut found = self.matching(|name| names.contains(&name));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => Err(self.error(
                second,
                TimingError::Repeated(second.name.clone(), first.line),
            )),
            (first, _) => Ok(first),
        }
    }

    /// The first of several parameters that may all be given.
    pub fn first_of(&self, names: &[&str]) -> Option<&Entry> {
        let found = Vec::from_iter(self.matching(|name| names.contains(&name)));
        (found.into_iter()).min_by_key(|own| names.iter().position(|name| *name == own.name))
    }

    pub fn matching(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &Entry> {
        (self.all.iter())
            .filter(move |own| is_wanted(&own.name))
            .inspect(|own| own.is_used.set(true))
    }

    /// Those named `prefix` and a number, with that number.
    pub fn numbered(&self, prefix: &str) -> Vec<(usize, &Entry)> {
        let index = |name: &str| name.strip_prefix(prefix)?.parse().ok();
        (self.matching(|name| index(name).is_some()))
            .filter_map(|own| Some((index(&own.name)?, own)))
            .collect()
    }

    pub fn number(&self, names: &[&str]) -> Result<Option<f64>> {
        let entry = self.get(names)?;
        entry.map(|own| self.value(own, 0)).transpose()
    }

    /// The `place`-th number after the name.
    pub fn value(&self, entry: &Entry, place: usize) -> Result<f64> {
        let value = entry.words.get(place).and_then(|word| number(word));
        value.ok_or_else(|| self.invalid(entry, "a number with a decimal point"))
    }

    /// A number that `is_valid`, as `expected` describes.
    pub fn checked(
        &self,
        names: &[&str],
        expected: &'static str,
        is_valid: impl Fn(f64) -> bool,
    ) -> Result<Option<f64>> {
        let check = |entry| match self.value(entry, 0)? {
            value if is_valid(value) => Ok(value),
            _ => Err(self.invalid(entry, expected)),
        };
        self.get(names)?.map(check).transpose()
    }

    pub fn invalid(&self, entry: &Entry, expected: &'static str) -> Error {
        let given = entry.words.join(" ");
        self.error(
            entry,
            TimingError::Value(entry.name.clone(), expected, given),
        )
    }

    pub fn missing(&self, what: &'static str) -> Error {
        Error::in_file(self.file, FileProblem::Lacks(what))
    }

    /// Refuses a parameter that was not asked for, unless it is known not to matter.
    pub fn check_all_used(&self) -> Result<()> {
        let is_unknown = |own: &&Entry| {
            !own.is_used.get() && !is_irrelevant(&own.name) && number(own.text()) != Some(0.0)
        };
        match self.all.iter().find(is_unknown) {
            Some(own) => Err(self.error(own, TimingError::UnknownParameter(own.name.clone()))),
            None => Ok(()),
        }
    }

    fn error(&self, entry: &Entry, cause: TimingError) -> Error {
        Error::at_line(self.file, entry.line, cause)
    }
}
