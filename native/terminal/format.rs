//! Numbers and lists as text.

use chirpless::internal::study::{Measured, Parameters};

/// A count or rate, to three significant figures if it is large.
pub fn quantity(value: f64) -> String {
    match value {
        ..1e4 => format!("{value:.0}"),
        _ => format!("{value:.2e}"),
    }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn duration(seconds: f64) -> String {
    match seconds as u64 {
        0..60 => format!("{seconds:.1} s"),
        whole @ 60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}

/// A value with as many digits as its error supports, such as `1.234e-25 ± 5.6e-27`.
pub fn with_error(Measured { value, error }: Measured) -> String {
    let order = |number: f64| number.abs().log10().floor();
    let digits = |of: f64| (order(of) - order(error) + 1.0).clamp(0.0, 15.0) as usize;
    match (value.abs() > 1e-3, error) {
        (_, 0.0) => format!("{value:?} (fixed)"),
        (true, 1e-3..) => format!("{value:.*} ± {error:.0$}", digits(1.0)),
        (true, _) => format!("{value:.*} ± {error:.1e}", digits(1.0)),
        (false, _) => format!("{value:.*e} ± {error:.1e}", digits(value)),
    }
}

/// The headings and the cells of an orbit, which are empty for an isolated source.
pub fn orbit_columns(source: &Parameters) -> [String; 2] {
    let columns =
        source
            .named()
            .into_iter()
            .skip(6)
            .zip([(11, 5), (13, 2), (14, 1), (9, 4), (10, 4)]);
    let (headings, cells) = columns
        .map(|((name, value), (width, digits))| {
            (
                format!("{name:>width$}"),
                format!("{value:>width$.digits$}"),
            )
        })
        .unzip();
    [headings, cells]
}

/// The name of a single file, or else the number of files.
pub fn file_count(names: &[String]) -> String {
    match names {
        [only] => only.clone(),
        _ => format!("{} files", names.len()),
    }
}

/// A campaign's problems as indented lines, truncated if they are many or long.
pub fn problem_list(lines: &[String]) -> String {
    const MAX_LINES: usize = 20;
    const MAX_CHARACTERS: usize = 2000;
    let indented = |line: &String| match line.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("\n  {} ...", &line[..end]),
        None => format!("\n  {line}"),
    };
    let mut text: String = lines.iter().take(MAX_LINES).map(indented).collect();
    if let more @ 1.. = lines.len().saturating_sub(MAX_LINES) {
        text += &format!("\n  and {more} more; 'chirpless status --json' lists them all");
    }
    text
}
