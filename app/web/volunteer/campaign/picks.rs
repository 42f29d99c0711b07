//! The units that the user picks, from a text such as `0-9,12`.

use std::collections::BTreeSet;

/// The page adds up what they cost at each key press.
pub const MOST_PICKED: usize = 10_000;

pub fn parse(text: &str, count: u64) -> Result<BTreeSet<u64>, String> {
    let mut picked = BTreeSet::new();
    for part in text
        .split(',')
        .map(str::trim)
        .filter(|part| !part.is_empty())
    {
        let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
        match [first, last].map(|end| end.trim().parse::<u64>()) {
            [Ok(first), Ok(last)] if first <= last && last < count => {
                picked.extend((first..=last).take(MOST_PICKED + 1))
            }
            _ => {
                let last = count.saturating_sub(1);
                return Err(format!(
                    "'{part}' is not a unit or a range of units. They run from 0 to {last}."
                ));
            }
        }
        if picked.len() > MOST_PICKED {
            return Err(format!("Pick at most {MOST_PICKED} units at a time."));
        }
    }
    Ok(picked)
}
