//! LALSuite's option grammar, over any table of flags.

use std::collections::BTreeMap;

use crate::Result;
use crate::astro::GpsTime;
use crate::error::SettingError;
use crate::formats::{
    ANGLE_FORMS, Files, TIME_FORMS, check_time_scale, finite, parse_declination, parse_epoch,
    parse_right_ascension, read_short_lines, unquoted,
};
use crate::limits::within;

/// The help text of a flag that is rejected.
const UNSUPPORTED: &str = "Not supported";

/// What a flag takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Nothing, or `true`, `yes`, `1`, `false`, `no`, `0`.
    Bool,
    /// A whole number.
    Integer,
    /// A finite number.
    Real,
    /// Radians, degrees or hours. `a:b:c` is hours if the flag's name ends in "alpha", else degrees.
    Angle,
    /// GPS seconds or UTC.
    Time,
    /// Any text.
    Text,
    /// Texts separated by commas.
    List,
}

/// One row of a table of flags. An abbreviation selects the first row that it fits.
#[derive(Debug, Clone, Copy)]
pub struct Flag {
    /// The name, without dashes.
    pub name: &'static str,
    /// The one-letter form.
    pub short: Option<char>,
    /// What it takes.
    pub kind: Kind,
    /// What it means, with its default.
    pub help: &'static str,
    /// Whether it leaves each abbreviation that fits an earlier flag to that one.
    pub yields: bool,
}

impl Flag {
    /// A flag without a one-letter form.
    pub const fn new(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self {
            name,
            short: None,
            kind,
            help,
            yields: false,
        }
    }

    /// A flag of LALSuite's that is rejected.
    pub(super) const fn unsupported(name: &'static str) -> Self {
        Self::new(name, Kind::Text, UNSUPPORTED)
    }

    /// The same flag, which needs no value.
    pub(super) const fn switch(mut self) -> Self {
        self.kind = Kind::Bool;
        self
    }

    /// The same flag, which makes no abbreviation ambiguous.
    #[must_use]
    pub const fn yielding(mut self) -> Self {
        self.yields = true;
        self
    }

    /// The same flag with a one-letter form.
    #[must_use]
    pub const fn short(mut self, letter: char) -> Self {
        self.short = Some(letter);
        self
    }

    fn value(&self, text: &str) -> Result<Value, SettingError> {
        let bare = unquoted(text);
        if bare.is_empty() {
            return Err(SettingError::NoValue { flag: self.name });
        }
        let (value, wanted) = match self.kind {
            Kind::Bool => (boolean(bare).map(Value::Bool), "true or false"),
            Kind::Integer => (bare.parse().ok().map(Value::Integer), "a whole number"),
            Kind::Real => (finite(bare).map(Value::Real), "a finite number"),
            Kind::Angle => (self.angle(bare).map(Value::Real), ANGLE_FORMS),
            Kind::Time => {
                let seconds = finite(bare).or_else(|| parse_epoch(bare).map(GpsTime::as_secs_f64));
                (seconds.map(Value::Real), TIME_FORMS)
            }
            Kind::Text => return Ok(Value::Text(bare.to_owned())),
            Kind::List => (list(text).map(Value::List), "values separated by commas"),
        };
        value.ok_or_else(|| SettingError::invalid(self.name, wanted, bare))
    }

    fn angle(&self, text: &str) -> Option<f64> {
        match self.name.to_ascii_lowercase().ends_with("alpha") {
            true => parse_right_ascension(text),
            false => parse_declination(text),
        }
    }

    fn read(&self, text: &str, is_on_command_line: bool) -> Result<Given, SettingError> {
        Ok(Given {
            is_on_command_line,
            value: self.value(text)?,
            text: match self.kind {
                Kind::List => text.trim().to_owned(),
                _ => unquoted(text).to_owned(),
            },
        })
    }
}

#[derive(Debug, Clone, PartialEq)]
enum Value {
    Bool(bool),
    Integer(i64),
    Real(f64),
    Text(String),
    List(Vec<String>),
}

#[derive(Debug, Clone)]
struct Given {
    value: Value,
    /// As it was written.
    text: String,
    is_on_command_line: bool,
}

/// The flags given on a command line and in its `@file`.
///
/// A getter returns `None` for a flag that was not given.
#[derive(Debug, Clone)]
pub struct Options {
    flags: &'static [Flag],
    values: BTreeMap<&'static str, Given>,
}

impl Options {
    /// Reads `args`, which do not include the program's name. They override the `@file`.
    pub fn parse(
        flags: &'static [Flag],
        args: &[String],
        files: &dyn Files,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let (options, operands) = Self::read(flags, args, files, warnings, &|_| true)?;
        options.check_times()?;
        match operands.into_iter().next() {
            Some(argument) => Err(SettingError::UnexpectedArgument { argument }.into()),
            None => Ok(options),
        }
    }

    /// Like [`parse`](Self::parse), and returns the arguments that belong to no flag.
    ///
    /// A switch takes the next word only if that is a truth value and names no file.
    pub fn parse_with_operands(
        flags: &'static [Flag],
        args: &[String],
        files: &dyn Files,
        warnings: &mut Vec<String>,
    ) -> Result<(Self, Vec<String>)> {
        let names_file = |word: &str| {
            files.open(word).is_ok() || files.list(word).is_ok_and(|names| !names.is_empty())
        };
        let is_switch_value = |word: &str| boolean(unquoted(word)).is_some() && !names_file(word);
        let (options, operands) = Self::read(flags, args, files, warnings, &is_switch_value)?;
        options.check_times()?;
        Ok((options, operands))
    }

    /// The flags that a result records. Its search took every plain time for GPS seconds.
    pub(crate) fn parse_recorded(
        flags: &'static [Flag],
        args: &[String],
        files: &dyn Files,
    ) -> Result<Self> {
        let (mut options, _) = Self::read(flags, args, files, &mut Vec::new(), &|_| true)?;
        for flag in flags.iter().filter(|flag| flag.kind == Kind::Time) {
            if let Some(given) = options.values.get_mut(flag.name)
                && given.text.parse::<f64>().is_ok()
            {
                given.text.push_str("GPS");
            }
        }
        Ok(options)
    }

    fn read(
        flags: &'static [Flag],
        args: &[String],
        files: &dyn Files,
        warnings: &mut Vec<String>,
        is_switch_value: &dyn Fn(&str) -> bool,
    ) -> Result<(Self, Vec<String>)> {
        let mut options = Self {
            flags,
            values: BTreeMap::new(),
        };
        let (mut operands, mut config_file) = (Vec::new(), None);
        let mut args = args.iter().map(String::as_str).peekable();
        while let Some(arg) = args.next() {
            if let Some(name) = arg.strip_prefix('@') {
                if config_file.replace(name).is_some() {
                    return Err(SettingError::SecondConfigFile.into());
                }
            } else if arg.len() > 1 && arg.starts_with('-') {
                let (flag, attached) = options.identify(arg)?;
                let text = attached.unwrap_or_else(|| match flag.kind {
                    Kind::Bool => args
                        .next_if(|next| !next.starts_with(['-', '@']) && is_switch_value(next))
                        .unwrap_or("true"),
                    _ => args.next().unwrap_or_default(),
                });
                let value = flag.read(text, true)?;
                if options.values.insert(flag.name, value).is_some() {
                    return Err(SettingError::Repeated { flag: flag.name }.into());
                }
            } else {
                operands.push(arg.to_owned());
            }
        }
        if let Some(name) = config_file {
            options.read_config(name, files, warnings)?;
        }
        Ok((options, operands))
    }

    /// Refuses the flags of LALSuite's `program` that are not supported, except switches that are off.
    pub(super) fn check_supported(&self, program: &'static str) -> Result<()> {
        let asks = |given: &Given| given.value != Value::Bool(false);
        let mut flags = self.flags.iter().filter(|flag| flag.help == UNSUPPORTED);
        match flags.find(|flag| self.values.get(flag.name).is_some_and(asks)) {
            Some(&Flag { name: flag, .. }) => Err(SettingError::Unsupported { flag, program })?,
            None => Ok(()),
        }
    }

    fn check_times(&self) -> Result<()> {
        // A campaign's flags were accepted when it was split.
        if self.values.contains_key("unitSignature") {
            return Ok(());
        }
        let times = self.flags.iter().filter(|flag| flag.kind == Kind::Time);
        for (name, given) in times.filter_map(|flag| self.values.get_key_value(flag.name)) {
            check_time_scale(&given.text)
                .map_err(|cause| SettingError::Unreadable { flag: name, cause })?;
        }
        Ok(())
    }

    /// The flag that `arg` names, and the value attached to it.
    fn identify<'a>(&self, arg: &'a str) -> Result<(&'static Flag, Option<&'a str>)> {
        let unknown = |argument: &str| SettingError::UnknownFlag {
            argument: argument.to_owned(),
        };
        let Some(long) = arg.strip_prefix("--") else {
            let mut letters = arg[1..].chars();
            let letter = letters.next();
            let flag = self.flags.iter().find(|flag| flag.short == letter);
            let attached = Some(letters.as_str()).filter(|rest| !rest.is_empty());
            return Ok((flag.ok_or_else(|| unknown(arg))?, attached));
        };
        let (name, attached) = match long.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (long, None),
        };
        if let Some(flag) = self.flag(name) {
            return Ok((flag, attached));
        }
        let fits = |flag: &&Flag| !name.is_empty() && flag.name.starts_with(name);
        let mut fitting = self.flags.iter().filter(fits);
        let first = (fitting.next()).ok_or_else(|| unknown(&format!("--{name}")))?;
        let is_switch = |flag: &Flag| flag.kind == Kind::Bool;
        let rival = fitting.find(|other| !other.yields && is_switch(other) != is_switch(first));
        if let Some(other) = rival {
            let (prefix, flags) = (name.to_owned(), [first.name, other.name]);
            return Err(SettingError::Ambiguous { prefix, flags }.into());
        }
        Ok((first, attached))
    }

    fn read_config(
        &mut self,
        file: &str,
        files: &dyn Files,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let mut seen = Vec::new();
        for line in read_short_lines(file, files)? {
            let mut warn = |text: String| warnings.push(line.message(file, text));
            if line.text.starts_with('[') {
                warn(format!("everything from {} on is ignored", line.text));
                break;
            }
            let (name, text) = line.setting();
            let Some(flag) = self.flag(name) else {
                warn(format!("the unknown name '{name}' is ignored"));
                continue;
            };
            if seen.contains(&flag.name) {
                warn(format!("{name} is set again; the first value holds"));
                continue;
            }
            seen.push(flag.name);
            if !self.values.contains_key(flag.name) {
                let value = (flag.read(text, false)).map_err(|cause| line.error(file, cause))?;
                self.values.insert(flag.name, value);
            }
        }
        Ok(())
    }

    fn flag(&self, name: &str) -> Option<&'static Flag> {
        self.flags.iter().find(|flag| flag.name == name)
    }

    fn value(&self, name: &str, kind: Kind) -> Option<&Value> {
        let is_number = |kind| matches!(kind, Kind::Real | Kind::Angle | Kind::Time);
        let fits = |flag: &Flag| flag.kind == kind || is_number(flag.kind) && is_number(kind);
        debug_assert!(self.flag(name).is_some_and(fits), "--{name}");
        self.values.get(name).map(|given| &given.value)
    }

    /// Whether the flag was set, even to its default.
    pub fn given(&self, name: &str) -> bool {
        debug_assert!(self.flag(name).is_some(), "--{name}");
        self.values.contains_key(name)
    }

    /// Whether the command line itself sets the flag, unless it turns off a switch that is off anyway.
    pub fn is_on_command_line(&self, name: &str) -> bool {
        let is_on_by_default = (self.flag(name)).is_some_and(|flag| flag.help.ends_with("[true]"));
        let asks = |given: &Given| is_on_by_default || given.value != Value::Bool(false);
        (self.values.get(name)).is_some_and(|given| given.is_on_command_line && asks(given))
    }

    /// The value of a [`Kind::Bool`] flag.
    pub fn boolean(&self, name: &str) -> Option<bool> {
        match self.value(name, Kind::Bool)? {
            Value::Bool(value) => Some(*value),
            _ => None,
        }
    }

    /// Whether a [`Kind::Bool`] flag was given as true.
    pub fn is_on(&self, name: &str) -> bool {
        self.boolean(name) == Some(true)
    }

    /// The value of a [`Kind::Integer`] flag.
    pub fn integer(&self, name: &str) -> Option<i64> {
        match self.value(name, Kind::Integer)? {
            Value::Integer(value) => Some(*value),
            _ => None,
        }
    }

    /// The value of a [`Kind::Real`] flag, the radians of an angle, or the GPS seconds of a time.
    pub fn real(&self, name: &str) -> Option<f64> {
        match self.value(name, Kind::Real)? {
            Value::Real(value) => Some(*value),
            _ => None,
        }
    }

    /// The radians of a flag of any kind, read as a [`Kind::Angle`].
    pub fn angle(&self, name: &'static str) -> Result<Option<f64>> {
        self.read_as(name, ANGLE_FORMS, |text| self.flag(name)?.angle(text))
    }

    /// A flag of any kind, read as a [`Kind::Time`] to the nanosecond.
    pub fn time(&self, name: &'static str) -> Result<Option<GpsTime>> {
        self.read_as(name, TIME_FORMS, parse_epoch)
    }

    fn read_as<T>(
        &self,
        name: &'static str,
        wanted: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        debug_assert!(self.flag(name).is_some(), "--{name}");
        let read = |Given { text, .. }: &Given| {
            parse(text).ok_or_else(|| SettingError::invalid(name, wanted, text).into())
        };
        self.values.get(name).map(read).transpose()
    }

    /// The value of a [`Kind::Text`] flag.
    pub fn text(&self, name: &str) -> Option<&str> {
        match self.value(name, Kind::Text)? {
            Value::Text(value) => Some(value),
            _ => None,
        }
    }

    /// The items of a [`Kind::List`] flag.
    pub fn list(&self, name: &str) -> Option<&[String]> {
        match self.value(name, Kind::List)? {
            Value::List(items) => Some(items),
            _ => None,
        }
    }

    /// The items of a [`Kind::List`] flag, each a number that is not negative.
    pub fn amounts(&self, name: &'static str) -> Result<Option<Vec<f64>>> {
        let amount = |item: &String| {
            finite(item)
                .filter(|value| *value >= 0.0)
                .ok_or_else(|| SettingError::invalid(name, "numbers from 0 up", item).into())
        };
        let amounts = |items: &[String]| items.iter().map(amount).collect();
        self.list(name).map(amounts).transpose()
    }

    /// The value of a [`Kind::Integer`] flag, which must lie in `range`.
    pub fn count(
        &self,
        name: &'static str,
        range: std::ops::RangeInclusive<usize>,
    ) -> Result<Option<usize>> {
        let check = |value: i64| within(name, value, range).map(|()| value as usize);
        Ok(self.integer(name).map(check).transpose()?)
    }

    /// The given flags in the table's order, the `@file`'s too, as full names and values as written.
    pub fn pairs(&self) -> impl Iterator<Item = (&'static str, &str)> {
        (self.flags.iter())
            .filter_map(|flag| Some((flag.name, self.values.get(flag.name)?.text.as_str())))
    }

    /// A command line that means the same without an `@file`: `--name=value` for each of the pairs.
    pub fn args(&self) -> Vec<String> {
        super::as_args(self.pairs())
    }

    /// The given flags in the table's order, as names and the values that a config file would hold.
    pub fn settings(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.flags.iter().filter_map(|flag| {
            let text = match &self.values.get(flag.name)?.value {
                Value::Bool(value) => value.to_string().to_ascii_uppercase(),
                Value::Integer(value) => value.to_string(),
                Value::Real(value) => format!("{value:?}"),
                Value::Text(text) => format!("\"{text}\""),
                Value::List(items) => format!("\"{}\"", items.join("\",\"")),
            };
            Some((flag.name, text))
        })
    }
}

/// Whether `args` ask for the help text.
pub fn wants_help(args: &[String]) -> bool {
    args.iter().any(|arg| arg == "--help" || arg == "-h")
}

/// Two lines for each flag: how it is written, and what it means.
pub fn help(flags: &[Flag]) -> String {
    let entry = |flag: &Flag| {
        let short = (flag.short).map_or(String::new(), |letter| format!(", -{letter}"));
        let value = match flag.kind {
            Kind::Bool => "[=true|false]",
            Kind::Integer => "=INTEGER",
            Kind::Real => "=NUMBER",
            Kind::Angle => "=ANGLE",
            Kind::Time => "=TIME",
            Kind::Text => "=TEXT",
            Kind::List => "=A,B,...",
        };
        format!("  --{}{value}{short}\n      {}\n", flag.name, flag.help)
    };
    flags.iter().map(entry).collect()
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

fn list(text: &str) -> Option<Vec<String>> {
    let mut open_quote = None;
    let items = text.split(|mark: char| {
        match open_quote {
            None if matches!(mark, '"' | '\'') => open_quote = Some(mark),
            Some(quote) if mark == quote => open_quote = None,
            _ => {}
        }
        mark == ',' && open_quote.is_none()
    });
    items
        .map(|item| Some(unquoted(item).to_owned()).filter(|item| !item.is_empty()))
        .collect()
}

/// The arguments in a test's line, which needs no quoting.
#[cfg(test)]
pub(crate) fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::MemoryFiles;

    const FLAGS: &[Flag] = &[
        Flag::new("log", Kind::Bool, ""),
        Flag::new("FreqBand", Kind::Real, "").short('b'),
        Flag::new("Freq", Kind::Real, ""),
        Flag::new("length", Kind::Integer, ""),
        Flag::new("name", Kind::Text, ""),
        Flag::new("odds", Kind::List, ""),
    ];

    fn parse(line: &str) -> Result<(String, Vec<String>)> {
        let config = "Freq = 1\nlength: 2\nname\t\"x;y\"\nFre=3\nlength=4\n[b]\nlog=1";
        let (mut files, mut warnings) = (MemoryFiles::with("a.cfg", config), Vec::new());
        files.insert("bad.cfg", "\nFreq = fast");
        let options = Options::parse(FLAGS, &words(line), &files, &mut warnings)?;
        let settings = (options.settings()).map(|(name, text)| format!("{name}={text}"));
        Ok((Vec::from_iter(settings).join(" "), warnings))
    }

    #[test]
    fn every_spelling_is_understood() {
        for (line, settings) in [
            ("--Freq -1e-3 --Fr=2", "FreqBand=2.0 Freq=-0.001"),
            ("--log -b3", "log=TRUE FreqBand=3.0"),
            ("--lo No -b -3", "log=FALSE FreqBand=-3.0"),
            (
                "--name='a=b' --odds=1,'2,3'",
                "name=\"a=b\" odds=\"1\",\"2,3\"",
            ),
        ] {
            assert_eq!(parse(line).unwrap().0, settings);
        }
    }

    #[test]
    fn the_command_line_overrides_the_file_and_ignored_lines_warn() {
        let (settings, warnings) = parse("@a.cfg --Freq=9").unwrap();
        assert_eq!(settings, "Freq=9.0 length=2 name=\"x;y\"");
        let places: Vec<_> = warnings.iter().map(|warning| &warning[..13]).collect();
        assert_eq!(places, ["a.cfg, line 4", "a.cfg, line 5", "a.cfg, line 6"]);
    }

    #[test]
    fn mistakes_are_named() {
        for (line, message) in [
            ("--freq=1", "unknown flag --freq"),
            ("--", "unknown flag --"),
            ("-é", "unknown flag -é"),
            ("--l=1", "--log or --length"),
            ("--length=2.0", "whole number"),
            ("--Freq=nan", "finite"),
            ("--Freq", "needs a value"),
            ("--odds=1,,2", "commas"),
            ("-b1 --FreqBand=1", "twice"),
            ("--name=a b", "unexpected argument 'b'"),
            ("@a.cfg @a.cfg", "only one"),
            ("@bad.cfg", "bad.cfg, line 2: --Freq"),
        ] {
            let error = parse(line).unwrap_err().to_string();
            assert!(error.contains(message), "{line}: {error}");
        }
    }
}
