//! Whether two results of the same templates differ only as honest devices do.

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::LOG10_E;

use super::Campaign;
use crate::formats::{PARAMETER_HEADINGS, Place, UnitResult, UnitRow, statistic_heading};
use crate::search::by_key;
use crate::stats::Statistic;

/// Of the root of a 2F, times one plus the root of the largest in its row.
const TOLERANCE: f64 = 5e-4;
/// Parameters come from the indices, and are printed with 13 digits or more.
pub(super) const PARAMETER_TOLERANCE: f64 = 1e-11;
/// A count or a segment's number may flip on a near tie: in this share of the rows, and in these few more.
const FLIP_SHARE: f64 = 0.02;
const FEW_FLIPS: f64 = 2.0;
/// The most by which two number counts differ.
const COUNT_TOLERANCE: f64 = 2.0;

/// A result's rows with their numbers, and how many each of its lists keeps.
pub(super) struct Lists<'a> {
    result: &'a UnitResult<'a>,
    rows: HashMap<Place, (&'a UnitRow<'a>, Vec<f64>)>,
    /// By sub-band and list, the worst key of those lists that are full.
    floors: BTreeMap<(u64, usize), [f32; 2]>,
    /// The largest 2F in any column.
    loudest: f64,
}

impl<'a> Lists<'a> {
    /// Fails for a result that contradicts itself.
    pub fn new(result: &'a UnitResult<'a>, length: usize) -> Result<Self, String> {
        let headings: Vec<&str> = result.headings.split(' ').collect();
        let column = |name: &str| {
            headings
                .iter()
                .position(|heading| *heading == name)
                .ok_or(format!("it has no column {name}"))
        };
        let (mut rows, mut keys) = (HashMap::new(), BTreeMap::<_, Vec<_>>::new());
        for row in &result.rows {
            let values: Vec<f64> = row.values().collect();
            if values.len() != headings.len() || values.iter().any(|value| value.is_nan()) {
                return Err(format!(
                    "the row of template {:?} is not {} numbers",
                    row.place,
                    headings.len()
                ));
            }
            for (list, &statistic) in result.statistics.iter().enumerate() {
                let tie = if statistic == Statistic::TwoF {
                    "nc"
                } else {
                    "<2F>"
                };
                let printed = [
                    values[column(statistic_heading(statistic))?],
                    values[column(tie)?],
                ];
                if (printed.iter().zip(row.keys[list]))
                    .any(|(printed, key)| (printed - f64::from(key)).abs() > 1e-6)
                {
                    return Err(format!(
                        "the keys of template {:?} are not its values",
                        row.place
                    ));
                }
                keys.entry((row.sub_band, list))
                    .or_default()
                    .push(row.keys[list]);
            }
            if rows.insert(row.place, (row, values)).is_some() {
                return Err(format!("it lists template {:?} twice", row.place));
            }
        }
        let floor = |(list, mut keys): (_, Vec<_>)| {
            keys.sort_unstable_by(|a, b| by_key(*a, *b));
            Some((list, *keys.get(length.checked_sub(1)?)?))
        };
        let floors: BTreeMap<_, _> = keys.into_iter().filter_map(floor).collect();
        for row in &result.rows {
            let is_under = |list: usize| {
                (floors.get(&(row.sub_band, list)))
                    .is_some_and(|floor| by_key(row.keys[list], *floor).is_gt())
            };
            if (0..result.statistics.len()).all(is_under) {
                return Err(format!("template {:?} is on none of its lists", row.place));
            }
        }
        let cells = rows
            .values()
            .flat_map(|(_, values)| headings.iter().zip(values));
        let loudest = cells
            .filter(|(heading, _)| is_two_f(heading))
            .fold(0.0, |most, (_, value)| value.max(most));
        Ok(Self {
            result,
            rows,
            floors,
            loudest,
        })
    }
}

/// Fails, saying why, unless two results of one unit hold the same candidates with the same values.
pub fn compare(campaign: &Campaign, a: &UnitResult, b: &UnitResult) -> Result<(), String> {
    let length = campaign.list_length;
    agree(
        campaign,
        &Lists::new(a, length)?,
        &Lists::new(b, length)?,
        |_| true,
    )
}

/// `b` has searched only the templates for which `is_shared` holds.
pub(super) fn agree(
    campaign: &Campaign,
    a: &Lists,
    b: &Lists,
    is_shared: impl Fn(&Place) -> bool,
) -> Result<(), String> {
    if (a.result.headings, &a.result.statistics) != (b.result.headings, &b.result.statistics) {
        return Err("the columns differ".to_owned());
    }
    let mut judge = Judge {
        headings: a.result.headings.split(' ').collect(),
        segments: campaign.segments as f64,
        flips: 0,
    };
    let mut count = 0;
    for row in a.result.rows.iter().filter(|row| is_shared(&row.place)) {
        let own = &a.rows[&row.place].1;
        match b.rows.get(&row.place) {
            Some((twin, _)) if twin.sub_band != row.sub_band => Err("has two sub-bands".to_owned()),
            Some((_, other)) => judge.same_values(own, other),
            None => judge.may_be_absent(row, own, b),
        }
        .map_err(|fault| format!("template {:?} {fault}", row.place))?;
        count += 1;
    }
    for row in b
        .result
        .rows
        .iter()
        .filter(|row| !a.rows.contains_key(&row.place))
    {
        (judge.may_be_absent(row, &b.rows[&row.place].1, a))
            .map_err(|fault| format!("template {:?} {fault}", row.place))?;
    }
    if judge.flips as f64 > FEW_FLIPS + FLIP_SHARE * f64::from(count) {
        return Err(format!(
            "{} of {count} candidates differ in a count or a segment's number",
            judge.flips
        ));
    }
    Ok(())
}

struct Judge<'a> {
    headings: Vec<&'a str>,
    segments: f64,
    flips: usize,
}

fn is_segment(heading: &str) -> bool {
    heading.ends_with("seg")
}

fn is_two_f(heading: &str) -> bool {
    heading.contains("2F") && !is_segment(heading)
}

impl Judge<'_> {
    /// How far rounding may move a 2F of `value` in this row.
    fn two_f_room(&self, row: &[f64], value: f64) -> f64 {
        let two_f = self
            .headings
            .iter()
            .zip(row)
            .filter(|(heading, _)| is_two_f(heading));
        let root = TOLERANCE * (1.0 + two_f.fold(0.0, |most, (_, value)| value.max(most)).sqrt());
        root * (2.0 * value.max(0.0).sqrt() + root)
    }

    /// A Bayes factor is half the difference of two sums of 2F.
    fn bayes_room(&self, row: &[f64]) -> f64 {
        let means = self
            .headings
            .iter()
            .zip(row)
            .filter(|(heading, _)| heading.starts_with("<2F"));
        LOG10_E
            * self.segments
            * self.two_f_room(row, means.fold(0.0, |most, (_, value)| value.max(most)))
    }

    fn same_values(&mut self, a: &[f64], b: &[f64]) -> Result<(), String> {
        // The lower of each pair sets the room, so that a false value cannot widen it.
        let lower: Vec<f64> = a.iter().zip(b).map(|(a, b)| a.min(*b)).collect();
        let (mut has_flipped, mut is_other_segment) = (false, false);
        for (column, &heading) in self.headings.iter().enumerate() {
            let difference = (a[column] - b[column]).abs();
            let room = match heading {
                "alpha" | "delta" => PARAMETER_TOLERANCE,
                _ if PARAMETER_HEADINGS.contains(&heading) => PARAMETER_TOLERANCE * a[column].abs(),
                _ if heading.starts_with("2Fl_") && is_other_segment => continue,
                _ if is_two_f(heading) => self.two_f_room(&lower, lower[column]),
                _ if heading.starts_with("log10B") => self.bayes_room(&lower),
                _ => {
                    has_flipped |= difference > 0.0;
                    is_other_segment |= difference > 0.0 && heading == "lseg";
                    if is_segment(heading) {
                        self.segments
                    } else {
                        COUNT_TOLERANCE
                    }
                }
            };
            if difference > room {
                return Err(format!(
                    "has a {heading} of {} against {}",
                    a[column], b[column]
                ));
            }
        }
        self.flips += usize::from(has_flipped);
        Ok(())
    }

    /// A candidate may be absent from `other` only if it could have fallen under the end of each list.
    fn may_be_absent(
        &mut self,
        row: &UnitRow,
        values: &[f64],
        other: &Lists,
    ) -> Result<(), String> {
        // No false value in the row may widen its own room.
        let values: &[f64] = &Vec::from_iter(values.iter().map(|value| value.min(other.loudest)));
        for (list, &statistic) in other.result.statistics.iter().enumerate() {
            let [key, tie] = row.keys[list].map(f64::from);
            let floor = other.floors.get(&(row.sub_band, list));
            let [floor, floor_tie] =
                floor.map_or([f64::NEG_INFINITY; 2], |floor| floor.map(f64::from));
            let room = match statistic {
                Statistic::TwoF => self.two_f_room(values, floor),
                Statistic::NumberCount => {
                    self.flips +=
                        usize::from([key, tie - self.two_f_room(values, tie)] > [floor, floor_tie]);
                    COUNT_TOLERANCE
                }
                _ => self.bayes_room(values),
            };
            if key > floor + room {
                let name = statistic_heading(statistic);
                return Err(format!(
                    "has a {name} of {key} in one, and is missing in the other"
                ));
            }
        }
        Ok(())
    }
}
