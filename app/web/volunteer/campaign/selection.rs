//! The units that the user selects, from a text such as `0-9,12`.

use std::collections::BTreeSet;

/// The page adds up their cost at each key press.
pub const MAX_SELECTED: usize = 10_000;

pub fn parse(text: &str, count: u64) -> Result<BTreeSet<u64>, String> {
    let mut selected = BTreeSet::new();
    for part in text.split(',').map(str::trim).filter(|it| !it.is_empty()) {
        let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
        let range = match [first, last].map(|end| end.trim().parse::<u64>()) {
            [Ok(first), Ok(last)] if first <= last && last < count => first..=last,
            _ => {
                let last = count.saturating_sub(1);
                return Err(format!(
                    "'{part}' is not a unit or a range of units. They run from 0 to {last}."
                ));
            }
        };
        selected.extend(range.take(MAX_SELECTED + 1));
        if selected.len() > MAX_SELECTED {
            return Err(format!("Select at most {MAX_SELECTED} units at a time."));
        }
    }
    Ok(selected)
}
