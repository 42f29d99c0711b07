//! A follow-up's outcomes in a journal: their vetoes, and their output.

use std::io::Write;

use anyhow::{Result, bail};
use chirpless::internal::study::{FollowUp, Followed, Portion, Reached, Verdict, skipped_warning};

use super::journal::Journal;

pub fn lines_of(batch: &[Reached]) -> Vec<String> {
    batch.iter().map(Reached::to_line).collect()
}

/// Where each candidate's outcome is, and the little of it that stays in memory.
pub struct Outcomes<'a> {
    journal: &'a Journal,
    lines: Vec<usize>,
    /// Each candidate's verdict and 2F.
    pub summaries: Vec<(Verdict, f64)>,
}

impl<'a> Outcomes<'a> {
    /// `journal` has a line for each candidate of `portions`, and gains one for each that `judge` revises.
    pub fn judged(
        journal: &'a mut Journal,
        portions: &[&Portion],
        mut judge: impl FnMut(usize, Vec<Reached>) -> Result<Vec<Reached>>,
    ) -> Result<Self> {
        let count = portions.iter().map(|portion| portion.numbers.len()).sum();
        let (mut first, mut loud) = (vec![0; count], vec![None; count]);
        let mut summaries = vec![Default::default(); count];
        for line in 0..count {
            let own: Reached = journal.get(line)?;
            (first[own.number], loud[own.number]) = (line, own.loud_at());
            summaries[own.number] = (own.followed.verdict, own.followed.two_f);
        }
        let (mut lines, mut next) = (first.clone(), count);
        for (index, portion) in portions.iter().enumerate() {
            let [own, seen] = portion.to_judge(portions, &loud);
            if journal.count() < next + own.len() {
                let seen = seen.iter().map(|&number| journal.get(first[number]));
                let judged = judge(index, seen.collect::<Result<_>>()?)?;
                journal.extend(lines_of(&judged[journal.count() - next..]))?;
            }
            for number in own {
                let Reached { followed, .. } = journal.get(next)?;
                (lines[number], summaries[number]) = (next, (followed.verdict, followed.two_f));
                next += 1;
            }
        }
        Ok(Self {
            journal,
            lines,
            summaries,
        })
    }

    pub fn get(&self, number: usize) -> Result<Followed> {
        Ok(self.journal.get::<Reached>(self.lines[number])?.followed)
    }

    /// A warning if some candidates were skipped. It fails if all were.
    pub fn skipped(&self) -> Result<Option<String>> {
        let is_skipped = |number: &usize| self.summaries[*number].0 == Verdict::Skipped;
        let mut skipped = (0..self.lines.len()).filter(is_skipped);
        let Some(first) = skipped.next() else {
            return Ok(None);
        };
        let (count, reason) = (1 + skipped.count(), self.get(first)?.reason);
        if count == self.lines.len() {
            bail!("{reason}");
        }
        Ok(Some(skipped_warning(count, first, &reason)))
    }

    /// Writes `heading`, which has no candidates, as it would be with these.
    pub fn write(&self, heading: &FollowUp, is_csv: bool, out: &mut dyn Write) -> Result<()> {
        if is_csv {
            let mut failure = Ok(());
            let read = |number| self.get(number).map_err(|error| failure = Err(error)).ok();
            heading.write_csv(&mut (0..self.lines.len()).map_while(read), out)?;
            return failure;
        }
        const LIST: &str = "\"candidates\":[";
        let json = serde_json::to_string(heading)?;
        let (before, after) = json.split_at(json.find(LIST).map_or(0, |at| at + LIST.len()));
        out.write_all(before.as_bytes())?;
        for number in 0..self.lines.len() {
            out.write_all(if number == 0 { b"" } else { b"," })?;
            serde_json::to_writer(&mut *out, &self.get(number)?)?;
        }
        Ok(writeln!(out, "{after}")?)
    }
}
