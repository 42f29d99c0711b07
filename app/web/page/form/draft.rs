//! The form's content: a text for each flag of a search that is set, whether or not it has a field.

use chirpless::internal::lalsuite::SEARCH_FLAGS;
use chirpless::internal::lalsuite::options::{Flag, Kind};

use crate::shared::link::{self, Parameters};

/// Who set a value. The page replaces its own values unasked, but never the user's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    /// Typed, pasted, or from a link or a past run.
    User,
    File,
    Suggestion,
    Planner,
}

/// The origins that are stored with the form, each under its name.
const STORED_ORIGINS: [(Origin, &str); 3] = [
    (Origin::File, "by-file"),
    (Origin::Suggestion, "by-suggestion"),
    (Origin::Planner, "by-planner"),
];

/// In the order of the flags' table.
#[derive(Debug, Clone, PartialEq)]
pub struct Draft(Vec<Option<(String, Origin)>>);

impl Default for Draft {
    fn default() -> Self {
        Self(vec![None; SEARCH_FLAGS.len()])
    }
}

fn position(name: &str) -> Option<usize> {
    SEARCH_FLAGS.iter().position(|flag| flag.name == name)
}

pub fn flag(name: &str) -> Option<&'static Flag> {
    position(name).map(|index| &SEARCH_FLAGS[index])
}

impl Draft {
    /// Each argument is `--name=value`.
    pub fn of(args: &[String]) -> Self {
        let mut draft = Self::default();
        let flags = args.iter().filter_map(|arg| arg.strip_prefix("--"));
        for (name, text) in flags.filter_map(|flag| flag.split_once('=')) {
            draft.set(name, text);
        }
        draft
    }

    fn entry(&self, name: &str) -> Option<&(String, Origin)> {
        self.0[position(name)?].as_ref()
    }

    /// As typed, and empty if the flag is not set.
    pub fn text(&self, name: &str) -> &str {
        self.entry(name).map_or("", |entry| &entry.0)
    }

    pub fn origin(&self, name: &str) -> Option<Origin> {
        Some(self.entry(name)?.1)
    }

    pub fn has(&self, name: &str) -> bool {
        !self.text(name).trim().is_empty()
    }

    /// Whether the flag is set, or was added and still waits for its value.
    pub fn lists(&self, name: &str) -> bool {
        self.entry(name).is_some()
    }

    pub fn is_on(&self, name: &str) -> bool {
        is_one_of(self.text(name), &["true", "yes", "1"])
    }

    pub fn set(&mut self, name: &str, text: &str) {
        self.set_by(Origin::User, name, text);
    }

    /// A name that no flag has is ignored.
    pub fn set_by(&mut self, origin: Origin, name: &str, text: &str) {
        // A field has one line, and between braces `;` ends a line just as well.
        let text = text.replace('\n', ";").replace(char::is_control, " ");
        if let Some(index) = position(name) {
            self.0[index] = Some((text, origin));
        }
    }

    pub fn clear(&mut self, name: &str) {
        if let Some(index) = position(name) {
            self.0[index] = None;
        }
    }

    pub fn with(mut self, parameters: &Parameters) -> Self {
        for (name, text) in parameters {
            self.set(name, text);
        }
        self
    }

    pub fn by(mut self, origin: Origin) -> Self {
        (self.0.iter_mut().flatten()).for_each(|entry| entry.1 = origin);
        self
    }

    pub fn is_all_by(&self, origin: Origin) -> bool {
        self.0.iter().flatten().all(|entry| entry.1 == origin)
    }

    /// The flags whose values differ.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = &'static str> {
        let names = SEARCH_FLAGS.iter().map(|flag| flag.name);
        names.filter(|name| self.text(name).trim() != other.text(name).trim())
    }

    /// A query string of the values, and of the flags that each origin set.
    pub fn stored(&self) -> String {
        let names = SEARCH_FLAGS.iter().map(|flag| flag.name);
        let listed = names.clone().filter(|name| self.lists(name));
        let mut parameters =
            Vec::from_iter(listed.map(|name| (name.into(), self.text(name).into())));
        for (origin, key) in STORED_ORIGINS {
            let own = names
                .clone()
                .filter(|name| self.origin(name) == Some(origin));
            parameters.push((key.into(), Vec::from_iter(own).join(" ")));
        }
        link::encode(&parameters)
    }

    pub fn restored(query: &str) -> Self {
        let parameters = link::decode(query);
        let value = |name| link::value(&parameters, name).unwrap_or_default();
        let mut draft = Self::default().with(&parameters);
        for (origin, key) in STORED_ORIGINS {
            (value(key).split(' ')).for_each(|name| draft.set_by(origin, name, value(name)));
        }
        draft
    }

    pub fn settings(&self) -> impl Iterator<Item = (&'static Flag, &str)> {
        let entries = SEARCH_FLAGS.iter().zip(&self.0);
        let settings = entries.filter_map(|(flag, entry)| Some((flag, entry.as_ref()?.0.trim())));
        settings.filter(|(flag, text)| !text.is_empty() && !self.ignores(flag.name))
    }

    pub fn parameters(&self) -> Parameters {
        let pair = |(flag, text): (&Flag, &str)| (flag.name.into(), text.into());
        self.settings().map(pair).collect()
    }

    pub fn args(&self) -> Vec<String> {
        let arg = |(flag, text): (&Flag, &str)| format!("--{}={text}", flag.name);
        self.settings().map(arg).collect()
    }

    /// For a POSIX shell.
    pub fn command(&self) -> String {
        let mut command = String::from("chirpless search");
        for (flag, text) in self.settings() {
            let quoted = shlex::try_quote(text).unwrap_or_default();
            command += &format!(" \\\n  --{}={quoted}", flag.name);
        }
        command + "\n"
    }

    pub fn config(&self) -> String {
        let line = |(flag, text): (&Flag, &str)| match flag.kind {
            Kind::Text => format!("{} = \"{text}\"\n", flag.name),
            Kind::List if !text.contains(['"', '{']) && text.contains(['#', '%', ';']) => {
                format!("{} = \"{}\"\n", flag.name, text.replace(',', "\",\""))
            }
            _ => format!("{} = {text}\n", flag.name),
        };
        self.settings().map(line).collect()
    }

    pub fn has_one_sky_point(&self) -> bool {
        self.text("skyRegion").matches('(').count() == 1
    }

    /// The sky menu's choice. "One point" is no grid type, and leaves that flag listed but empty.
    pub fn sky_grid(&self) -> &str {
        match self.text("gridType1").trim() {
            "" if self.lists("gridType1") || self.has_one_sky_point() => "",
            "" => "2",
            text => match text.parse::<usize>() {
                Ok(kind @ 0..=4) => ["0", "1", "2", "3", "3"][kind],
                _ => text,
            },
        }
    }

    /// The form keeps the values of other sky grids for a change of mind, but the command line would refuse them.
    pub fn ignores(&self, name: &str) -> bool {
        match name {
            "skyGridFile" => self.sky_grid() != "3",
            "skyRegion" => self.sky_grid() == "3",
            "dAlpha" | "dDelta" => !matches!(self.sky_grid(), "0" | "1"),
            "mismatch1" => self.sky_grid() != "2" && !self.has("orbitasini"),
            "metricType1" => self.sky_grid() != "2",
            _ => false,
        }
    }

    /// What is wrong with one field's text. The search's own checks follow with the estimate.
    pub fn problem(&self, name: &str) -> Option<&'static str> {
        if name == "skyRegion" && self.sky_grid().is_empty() && !self.has_one_sky_point() {
            return Some("Give one point, such as (1.2,0.4), or choose another sky grid.");
        }
        let text = Some(self.text(name).trim()).filter(|text| !text.is_empty())?;
        let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
        match flag(name)?.kind {
            Kind::Bool if !is_one_of(text, &["true", "yes", "1", "false", "no", "0"]) => {
                Some("Give true or false.")
            }
            Kind::Integer if text.parse::<i64>().is_err() => Some("Give a whole number."),
            Kind::Real if number.is_none() => Some("Give a number, such as 0.5 or -2e-10."),
            Kind::Text if text.contains('"') => Some("Leave out the quotation marks."),
            Kind::Angle | Kind::Time if text.contains([';', '#', '%']) => {
                Some("Give a single value.")
            }
            _ if POSITIVE.contains(&name) && number.is_some_and(|number| number <= 0.0) => {
                Some("Give a value above 0.")
            }
            _ => None,
        }
    }

    pub fn first_invalid(&self) -> Option<&'static str> {
        let mut names = SEARCH_FLAGS.iter().map(|flag| flag.name);
        names.find(|name| self.problem(name).is_some())
    }
}

const POSITIVE: [&str; 5] = ["Freq", "tStack", "nStacksMax", "dAlpha", "dDelta"];

fn is_one_of(text: &str, words: &[&str]) -> bool {
    (words.iter()).any(|word| word.eq_ignore_ascii_case(text.trim()))
}
