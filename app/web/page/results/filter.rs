//! What may be typed under a column's heading, and the export of the rows that pass.

use chirpless::internal::formats::csv_text;
use gloo::timers::future::TimeoutFuture;
use js_sys::Array;
use web_sys::Blob;

use super::rows::{Column, Rows};

pub const FILTER_HELP: &str = "A filter is >5, <=5, 5..6 or one number. Under Marks or Verdict it is a word, such as line, not line or none.";
/// Values are sums of steps, and err by up to this share of the largest in their column.
const ROUNDING: f64 = 1e-12;
/// So many rows are written at a time, so that the page stays responsive.
const PART_ROWS: usize = 2000;

/// The values that a column's filter lets through.
#[derive(Clone, Copy, PartialEq)]
pub enum Filter {
    All,
    /// With both ends.
    Range([f64; 2]),
    /// A bit for each combination of marks.
    Marks(u16),
}

impl Filter {
    /// `None` if `text` is no filter.
    pub fn parse(text: &str, column: &Column) -> Option<Self> {
        let text = text.trim().to_lowercase();
        if text.is_empty() {
            return Some(Self::All);
        }
        if column.has_words() {
            return marks(&text, column).map(Self::Marks);
        }
        range(&text, ROUNDING * column.largest.max(1e-200)).map(Self::Range)
    }

    pub fn passes(self, value: f64) -> bool {
        match self {
            Self::All => true,
            Self::Range([low, high]) => (low..=high).contains(&value),
            Self::Marks(set) => set >> value as u16 & 1 == 1,
        }
    }
}

fn marks(text: &str, column: &Column) -> Option<u16> {
    let negated = ["not ", "no ", "!"]
        .iter()
        .find_map(|word| text.strip_prefix(word));
    let words = match negated.unwrap_or(text).trim() {
        "0" => " none".into(),
        words => format!(" {words}"),
    };
    let has_words = |bits: &u8| format!(" {}", (column.text)(f64::from(*bits))).contains(&words);
    let set: u16 = (0..16).filter(has_words).map(|bits| 1 << bits).sum();
    (set != 0).then_some(if negated.is_some() { !set } else { set })
}

/// A value within `error` of an end is equal to it.
fn range(text: &str, error: f64) -> Option<[f64; 2]> {
    let text = (text.replace('−', "-").replace(" to ", "..")).replace(' ', "");
    let text = text.replace('≥', ">=").replace('≤', "<=");
    let number = |text: &str| text.parse().ok().filter(|value: &f64| !value.is_nan());
    // The end of a bound, and how far beyond it values pass.
    let bound = |text: &str| match text.strip_prefix('=') {
        Some(end) => Some((number(end)?, error)),
        None => Some((number(text)?, -error)),
    };
    if let Some(text) = text.strip_prefix('>') {
        return bound(text).map(|(low, slack)| [low - slack, f64::INFINITY]);
    }
    if let Some(text) = text.strip_prefix('<') {
        return bound(text).map(|(high, slack)| [-f64::INFINITY, high + slack]);
    }
    if let Some((low, high)) = text.split_once("..") {
        let end = |text: &str, open: f64| number(text).or(text.is_empty().then_some(open));
        let (low, high) = (end(low, -f64::INFINITY)?, end(high, f64::INFINITY)?);
        return Some([low.min(high) - error, low.max(high) + error]);
    }
    let text = text.trim_start_matches('=');
    let value = number(text)?;
    let half = if value == 0.0 {
        0.0
    } else {
        last_digit(text)? / 2.0
    };
    // Halfway between two numbers is neither.
    let reach = (half - error).max(error);
    Some([value - reach, value + reach])
}

/// The place value of a number's last digit. `-1e-9` means the −1.000e-9 that the table shows, and not its neighbours.
fn last_digit(number: &str) -> Option<f64> {
    let (digits, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let implied = if digits == number { 0 } else { 3 };
    let decimals = digits
        .split_once('.')
        .map_or(implied, |it| it.1.len() as i32);
    Some(10f64.powi(exponent.parse::<i32>().ok()?.saturating_sub(decimals)))
}

/// The table's columns for the rows `order`, in full precision. As in the whole list's CSV, a last column has its header.
pub async fn csv(rows: &Rows, order: &[usize]) -> Blob {
    let quoted = |text: &str| format!("\"{}\"", csv_text(text).replace('"', "\"\""));
    let mut text = String::from_iter(rows.columns.iter().map(|it| quoted(&it.heading) + ","));
    text += "provenance\n";
    let mut provenance = quoted(&rows.provenance);
    let pieces = Array::new();
    for part in order.chunks(PART_ROWS) {
        for &row in part {
            for column in &rows.columns {
                text += &match rows.value(row, column) {
                    value if column.has_words() => quoted(&(column.text)(value)) + ",",
                    value if value.fract() == 0.0 => format!("{value},"),
                    value => format!("{value:?},"),
                };
            }
            text += &(std::mem::take(&mut provenance) + "\n");
        }
        // The whole text can be longer than JavaScript's longest string.
        pieces.push(gloo::file::Blob::new(&*std::mem::take(&mut text)).as_ref());
        TimeoutFuture::new(0).await;
    }
    pieces.push(&text.into());
    Blob::new_with_blob_sequence(&pieces).expect("texts make a blob")
}
