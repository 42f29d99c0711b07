//! Checks of a unit's outcomes: against its work, a replica, and some that are computed again.

use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use chirpless::internal::SharedDevice;
use chirpless::internal::campaign::Unit;
use chirpless::internal::formats::UnitResult;
use chirpless::internal::study::{Followed, PartOutcome, Reached, Verdict};

use super::journal::Journal;
use super::{Runner, Work};
use crate::campaign::CampaignFolder;

/// Two engines' values of 2F at one template, or on one peak, differ by less than this share.
const SAME: f64 = 0.02;
/// A candidate is clearly above or below the threshold by this factor.
const CLEARLY: f64 = 1.25;

/// Why a result is rejected, as words to follow its name.
type Verdicts = Result<(), String>;

impl Work {
    /// Whether `result` has an outcome for each of its items.
    pub fn fits(&self, result: &UnitResult) -> bool {
        let fits = |item: usize, line: &str| match self {
            Self::FollowUp(portion) => serde_json::from_str(line).is_ok_and(|own: Reached| {
                let is_skipped = own.followed.verdict == Verdict::Skipped && !own.is_loud;
                own.number == portion.numbers[item]
                    && (is_skipped || own.followed.start == portion.request.candidates[item])
            }),
            Self::Injections(all) => {
                PartOutcome::of_line(line).is_some_and(|own| all.fits(item, &own))
            }
        };
        let mut rows = (result.points.start as usize..).zip(&result.rows);
        rows.all(|(item, row)| item < self.items() && fits(item, row.printed))
    }

    /// Compares pairs of outcomes of one item, which [fit](Self::fits) it.
    fn agree<'a>(&self, pairs: impl Iterator<Item = [&'a str; 2]>) -> Verdicts {
        let (mut count, mut on_other_peaks) = (0, 0);
        for pair in pairs {
            if let Self::Injections(_) = self {
                let [a, b] = pair.map(|line| PartOutcome::of_line(line).unwrap_or_default());
                if let Some([low, high]) = a.disagreement(&b) {
                    return Err(format!(
                        "fails the comparison: the limits from {low} to {high} Hz differ"
                    ));
                }
            } else if let [Ok(a), Ok(b)] = pair.map(serde_json::from_str::<Reached>) {
                let is_near = |a: f64, b: f64| (a - b).abs() <= SAME * a.abs().min(b.abs());
                let (number, a, b) = (a.number + 1, &a.followed, &b.followed);
                let hides = |a: &Followed, b: &Followed| {
                    let is_found = |own: &Followed| own.verdict == Verdict::Confirmed;
                    is_found(a) && a.two_f > CLEARLY * a.threshold && a.kept > 0.75 && !is_found(b)
                };
                if !is_near(a.start_two_f, b.start_two_f) || hides(a, b) || hides(b, a) {
                    let [a, b] =
                        [a, b].map(|own| format!("{:.2} to {:.1}", own.start_two_f, own.two_f));
                    return Err(format!(
                        "fails the comparison: the 2F of candidate {number} goes from {a} against {b}"
                    ));
                }
                count += 1;
                on_other_peaks += usize::from(!is_near(a.two_f, b.two_f));
            }
        }
        // Rounding can lead a climb in noise to another peak.
        match 2 * on_other_peaks > count + 2 {
            true => Err(format!(
                "fails the comparison: {on_other_peaks} of {count} candidates end on other peaks"
            )),
            false => Ok(()),
        }
    }
}

const UNFIT: &str = "does not hold the outcomes of its unit";

pub fn compare(
    folder: &CampaignFolder,
    unit: &Unit,
    results: [&UnitResult; 2],
) -> Result<Verdicts> {
    let work = folder.assignment(unit.band)?.work;
    if !results.iter().all(|result| work.fits(result)) {
        return Ok(Err(UNFIT.to_owned()));
    }
    let pairs = results[0].rows.iter().zip(&results[1].rows);
    Ok(work.agree(pairs.map(|(a, b)| [a.printed, b.printed])))
}

/// Follows the loudest candidate and `samples` at random again, or measures one part of the injections.
pub fn verify(
    folder: &CampaignFolder,
    unit: &Unit,
    result: &UnitResult,
    samples: usize,
    device: &SharedDevice,
) -> Result<Verdicts> {
    let (band, rows, random) = (
        folder.assignment(unit.band)?,
        &result.rows,
        RandomState::new(),
    );
    let whole = band.open(&folder.root, device)?;
    if !band.work.fits(result) {
        return Ok(Err(UNFIT.to_owned()));
    }
    let mut chosen = Vec::from_iter(0..rows.len());
    chosen.sort_by_cached_key(|row| random.hash_one(row));
    if let Work::FollowUp(_) = band.work {
        let two_f = |row: &usize| {
            serde_json::from_str(rows[*row].printed)
                .map_or(0, |own: Reached| (1e3 * own.followed.two_f) as u64)
        };
        let loudest = (0..chosen.len()).max_by_key(|at| two_f(&chosen[*at]));
        chosen.swap(0, loudest.unwrap_or(0));
        chosen.truncate(1 + samples);
    } else {
        chosen.truncate(1);
    }
    let first = result.points.start as usize;
    let shares = Vec::from_iter(
        chosen
            .iter()
            .map(|row| (&band.work, first + row..first + row + 1)),
    );
    let mut journal = Journal::open(None, "")?;
    Runner::new(&whole).complete(&shares, &mut journal, &mut |_| ())?;
    let own = (0..chosen.len())
        .map(|at| journal.line(at))
        .collect::<Result<Vec<_>>>()?;
    let pairs = chosen.iter().zip(&own);
    Ok((band.work).agree(pairs.map(|(row, own)| [rows[*row].printed, own])))
}
