//! Whether two results of the same templates differ only by the rounding of different devices.

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::LOG10_E;

use super::{Campaign, ResultError};
use crate::astro::Orbit;
use crate::formats::{PARAMETER_HEADINGS, Place, UnitResult, UnitRow, statistic_heading};
use crate::search::by_key;
use crate::stats::Statistic;

/// Of the root of a 2F, times one plus the root of the largest in its row.
const TOLERANCE: f64 = 5e-4;
/// Parameters come from the indices, and are printed with 13 digits or more.
pub(super) const PARAMETER_TOLERANCE: f64 = 1e-11;
/// Orbits are printed with 16.
pub(super) const ORBIT_TOLERANCE: f64 = 1e-14;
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
    pub fn new(result: &'a UnitResult<'a>, length: usize) -> Result<Self, ResultError> {
        let headings: Vec<&str> = result.headings.split(' ').collect();
        let column = |name: &'static str| {
            let position = headings.iter().position(|heading| *heading == name);
            position.ok_or(ResultError::MissingColumn(name))
        };
        let (mut rows, mut keys) = (HashMap::new(), BTreeMap::<_, Vec<_>>::new());
        for row in &result.rows {
            let values: Vec<f64> = row.values().collect();
            if values.len() != headings.len() || values.iter().any(|value| value.is_nan()) {
                return Err(ResultError::BadRow(row.place, headings.len()));
            }
            for (list, (&statistic, key)) in result.statistics.iter().zip(row.keys).enumerate() {
                let tie = match statistic {
                    Statistic::TwoF => "nc",
                    _ => "<2F>",
                };
                let columns = [column(statistic_heading(statistic))?, column(tie)?];
                if (0..2).any(|at| (values[columns[at]] - f64::from(key[at])).abs() > 1e-6) {
                    return Err(ResultError::WrongKeys(row.place));
                }
                keys.entry((row.sub_band, list)).or_default().push(key);
            }
            if rows.insert(row.place, (row, values)).is_some() {
                return Err(ResultError::Repeated(row.place));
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
                return Err(ResultError::OnNoToplist(row.place));
            }
        }
        let each = (rows.values()).map(|(_, values)| largest(&headings, values, is_two_f));
        let loudest = each.fold(0.0, f64::max);
        Ok(Self {
            result,
            rows,
            floors,
            loudest,
        })
    }
}

/// Fails unless two results of one unit hold the same candidates with the same values.
pub fn compare(campaign: &Campaign, a: &UnitResult, b: &UnitResult) -> Result<(), ResultError> {
    let length = campaign.list_length;
    let (a, b) = (Lists::new(a, length)?, Lists::new(b, length)?);
    agree(campaign, &a, &b, |_| true)
}

/// `b` has searched only the templates for which `is_shared` holds.
pub(super) fn agree(
    campaign: &Campaign,
    a: &Lists,
    b: &Lists,
    is_shared: impl Fn(&Place) -> bool,
) -> Result<(), ResultError> {
    if (a.result.headings, &a.result.statistics) != (b.result.headings, &b.result.statistics) {
        return Err(ResultError::OtherColumns);
    }
    let mut comparison = Comparison {
        headings: a.result.headings.split(' ').collect(),
        segments: campaign.segments as f64,
        flips: 0,
    };
    let mut count = 0;
    for row in a.result.rows.iter().filter(|row| is_shared(&row.place)) {
        let own = &a.rows[&row.place].1;
        match b.rows.get(&row.place) {
            Some((twin, _)) if twin.sub_band != row.sub_band => {
                return Err(ResultError::SubBandDiffers(row.place));
            }
            Some((_, other)) => comparison.same_values(row.place, own, other)?,
            None => comparison.may_be_absent(row, own, b)?,
        }
        count += 1;
    }
    for row in (b.result.rows.iter()).filter(|row| !a.rows.contains_key(&row.place)) {
        comparison.may_be_absent(row, &b.rows[&row.place].1, a)?;
    }
    if comparison.flips as f64 > FEW_FLIPS + FLIP_SHARE * f64::from(count) {
        return Err(ResultError::CountsDiffer(comparison.flips, count));
    }
    Ok(())
}

struct Comparison<'a> {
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

/// The largest of a row's values whose headings are `wanted`, and at least 0.
fn largest(headings: &[&str], row: &[f64], wanted: fn(&str) -> bool) -> f64 {
    let cells = std::iter::zip(headings, row).filter(|(heading, _)| wanted(heading));
    cells.fold(0.0, |most, (_, value)| value.max(most))
}

impl Comparison<'_> {
    /// How far rounding may move a 2F of `value` in this row.
    fn two_f_margin(&self, row: &[f64], value: f64) -> f64 {
        let root = TOLERANCE * (1.0 + largest(&self.headings, row, is_two_f).sqrt());
        root * (2.0 * value.max(0.0).sqrt() + root)
    }

    /// A Bayes factor is half the difference of two sums of 2F.
    fn bayes_margin(&self, row: &[f64]) -> f64 {
        let mean = largest(&self.headings, row, |heading| heading.starts_with("<2F"));
        LOG10_E * self.segments * self.two_f_margin(row, mean)
    }

    fn same_values(&mut self, place: Place, a: &[f64], b: &[f64]) -> Result<(), ResultError> {
        // The lower of each pair sets the margin, so that a false value cannot widen it.
        let lower: Vec<f64> = a.iter().zip(b).map(|(a, b)| a.min(*b)).collect();
        let (mut has_flipped, mut is_other_segment) = (false, false);
        for (column, &heading) in self.headings.iter().enumerate() {
            let difference = (a[column] - b[column]).abs();
            let margin = match heading {
                "alpha" | "delta" => PARAMETER_TOLERANCE,
                _ if PARAMETER_HEADINGS.contains(&heading) => PARAMETER_TOLERANCE * a[column].abs(),
                _ if Orbit::NAMES.contains(&heading) => ORBIT_TOLERANCE * a[column].abs(),
                _ if heading.starts_with("2Fl_") && is_other_segment => continue,
                _ if is_two_f(heading) => self.two_f_margin(&lower, lower[column]),
                _ if heading.starts_with("log10B") => self.bayes_margin(&lower),
                _ => {
                    has_flipped |= difference > 0.0;
                    is_other_segment |= difference > 0.0 && heading == "lseg";
                    match is_segment(heading) {
                        true => self.segments,
                        false => COUNT_TOLERANCE,
                    }
                }
            };
            if difference > margin {
                let (name, a, b) = (heading.to_owned(), a[column], b[column]);
                return Err(ResultError::ValueDiffers(place, name, a, b));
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
    ) -> Result<(), ResultError> {
        // No false value in the row may widen its own margin.
        let values: &[f64] = &Vec::from_iter(values.iter().map(|value| value.min(other.loudest)));
        for (list, &statistic) in other.result.statistics.iter().enumerate() {
            let [key, tie] = row.keys[list].map(f64::from);
            let floor = other.floors.get(&(row.sub_band, list));
            let [floor, floor_tie] =
                floor.map_or([f64::NEG_INFINITY; 2], |floor| floor.map(f64::from));
            let margin = match statistic {
                Statistic::TwoF => self.two_f_margin(values, floor),
                Statistic::NumberCount => {
                    self.flips += usize::from(
                        [key, tie - self.two_f_margin(values, tie)] > [floor, floor_tie],
                    );
                    COUNT_TOLERANCE
                }
                _ => self.bayes_margin(values),
            };
            if key > floor + margin {
                let name = statistic_heading(statistic);
                return Err(ResultError::Unmatched(row.place, name, key));
            }
        }
        Ok(())
    }
}
