//! Follow-up and injections as work that can be checkpointed, and divided among machines.

pub mod follow_up;
pub mod journal;
pub mod merge;
pub mod unit;
pub mod verify;

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chirpless::internal::campaign::Piece;
use chirpless::internal::study::{
    Following, Injections, PartOutcome, Portion, Reached, WholeSearch,
};
use chirpless::{Control, Error};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use self::journal::Journal;
use crate::output::CallbackError;

const PAUSE_POLL: Duration = Duration::from_millis(20);

/// What is to be done in one stretch. Each of its items gives an outcome that depends on no other.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Work {
    /// An item is a candidate.
    FollowUp(Portion),
    /// An item is a part: some neighbouring bands.
    Injections(Injections),
}

impl Work {
    pub fn portions<'a>(works: impl IntoIterator<Item = &'a Self>) -> Vec<&'a Portion> {
        let portion = |work: &'a Self| match work {
            Self::FollowUp(portion) => Some(portion),
            Self::Injections(_) => None,
        };
        works.into_iter().filter_map(portion).collect()
    }

    pub fn piece(&self) -> Piece {
        let (stretch, signals) = match self {
            Self::FollowUp(portion) => (portion.stretch, 1),
            Self::Injections(all) => (
                all.stretch,
                all.sizes().sum::<usize>().div_ceil(self.items()),
            ),
        };
        let [items, signals] = [self.items(), signals.max(1)].map(|count| count as u64);
        Piece {
            stretch,
            items,
            signals,
        }
    }

    pub fn items(&self) -> usize {
        match self {
            Self::FollowUp(portion) => portion.numbers.len(),
            Self::Injections(all) => all.sizes().len(),
        }
    }

    fn activity(&self) -> &'static str {
        match self {
            Self::FollowUp(_) => "following candidates",
            Self::Injections(_) => "injecting signals",
        }
    }
}

/// All the items of `works`.
pub fn all_of(works: &[Work]) -> Vec<(&Work, Range<usize>)> {
    works.iter().map(|work| (work, 0..work.items())).collect()
}

/// The outcomes in a journal of injections.
pub fn part_outcomes(journal: &Journal) -> Result<Vec<PartOutcome>> {
    let read =
        |at| PartOutcome::of_line(&journal.line(at)?).context("an outcome cannot be read back");
    (0..journal.count()).map(read).collect()
}

/// Identifies `works` on these data, in this release.
pub fn digest(whole: &WholeSearch, works: &[Work]) -> Result<String> {
    let mut hash = std::io::BufWriter::new(Sha256::new_with_prefix(crate::VERSION));
    serde_json::to_writer(&mut hash, &(whole.signature(), works))?;
    let hash = hash
        .into_inner()
        .map_err(std::io::IntoInnerError::into_error)?;
    Ok(format!("{:.32x}", hash.finalize()))
}

/// Does work, and adds each item's outcome to a journal.
pub struct Runner<'a> {
    whole: &'a WholeSearch<'a>,
    pub following: Following<'a>,
    /// It stops at the next checkpoint.
    pub control: Control,
    /// Called at each checkpoint.
    pub on_saved: &'a dyn Fn(),
}

impl<'a> Runner<'a> {
    pub fn new(whole: &'a WholeSearch<'a>) -> Self {
        Self {
            whole,
            following: Following::new(whole),
            control: Control::default(),
            on_saved: &|| (),
        }
    }

    /// Does those of the `shares` of items that `journal` lacks. `progress` gets the fraction done.
    pub fn complete(
        &mut self,
        shares: &[(&Work, Range<usize>)],
        journal: &mut Journal,
        progress: &mut dyn FnMut(f64),
    ) -> Result<()> {
        let total: usize = shares.iter().map(|(_, items)| items.len()).sum();
        if journal.count() > 0 {
            let percent = 100.0 * journal.count().min(total) as f64 / total as f64;
            note!("Resuming from the checkpoint, at {percent:.1}%");
        }
        let (mut before, control) = (0, self.control.clone());
        for (work, items) in shares {
            let left = items.start + (journal.count() - before)..items.end;
            let show = &mut |place: f64| {
                while control.is_paused() {
                    std::thread::sleep(PAUSE_POLL);
                }
                progress((before as f64 + place - items.start as f64) / total as f64);
            };
            if !left.is_empty() {
                self.run(work, left, journal, show)?;
            }
            before += items.len();
        }
        Ok(())
    }

    fn run(
        &mut self,
        work: &Work,
        items: Range<usize>,
        journal: &mut Journal,
        progress: &mut dyn FnMut(f64),
    ) -> Result<()> {
        let mut keep = |lines: Vec<String>| {
            journal.extend(lines)?;
            (self.on_saved)();
            ensure!(!self.control.is_stopped(), Error::Cancelled);
            Ok(())
        };
        match work {
            Work::FollowUp(portion) => {
                let mut failure = CallbackError::default();
                let keep =
                    &mut |batch: Vec<Reached>| failure.catch(keep(follow_up::lines_of(&batch)));
                let outcome =
                    pollster::block_on(self.following.follow(portion, items, keep, progress));
                failure.or(outcome)
            }
            Work::Injections(all) => items.into_iter().try_for_each(|part| {
                let show = &mut |share| progress(part as f64 + share);
                keep(vec![
                    pollster::block_on(all.measure(part, self.whole, None, show))?.to_line(),
                ])
            }),
        }
    }
}
