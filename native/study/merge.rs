//! A campaign's outcomes as those of the unsplit follow-up or injections.

use anyhow::{Context, Result};
use chirpless::internal::SharedDevice;
use chirpless::internal::campaign::{ResultError, Unit};
use chirpless::internal::formats::{Provenance, UnitResult, read_text};
use chirpless::internal::study::{FollowUp, Following, Reached};
use chirpless::{DeviceChoice, FileProblem};
use serde::{Deserialize, Serialize};

use super::follow_up::{self, Outcomes};
use super::journal::Journal;
use super::unit::Assignment;
use super::{Work, part_outcomes};
use crate::campaign::CampaignFolder;
use crate::output::Outputs;
use crate::output::file::PendingFile;
use crate::terminal::progress::progress;
use crate::terminal::{limits, warn_all};

/// The file of a campaign's folder that holds its [`Record`].
pub const RECORD: &str = "inputs/study.json";

/// What `split` knew, for the merged outcome.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub provenance: Provenance,
    pub warnings: Vec<String>,
}

/// Takes the units' results in order.
pub struct StudyMerger<'a> {
    folder: &'a CampaignFolder,
    bands: Vec<Assignment>,
    journal: Journal,
    pub record: Record,
}

impl<'a> StudyMerger<'a> {
    pub fn new(folder: &'a CampaignFolder) -> Result<Self> {
        let record = serde_json::from_str(&read_text(RECORD, &folder.root)?);
        let bands = folder
            .campaign
            .bands
            .iter()
            .map(|band| folder.assignment(band));
        Ok(Self {
            folder,
            bands: bands.collect::<Result<_>>()?,
            journal: Journal::open(None, "")?,
            record: record.with_context(|| format!("{} is damaged", folder.root.shown(RECORD)))?,
        })
    }

    pub fn is_follow_up(&self) -> bool {
        matches!(self.bands[0].work, Work::FollowUp(_))
    }

    /// The inner error says why the result is invalid.
    pub fn add(&mut self, band: usize, result: &UnitResult) -> Result<Result<(), ResultError>> {
        if !self.bands[band].work.fits(result) {
            return Ok(Err(FileProblem::Damaged.into()));
        }
        self.journal
            .extend(result.rows.iter().map(|row| row.printed))
            .map(Ok)
    }

    /// For a unit without a result.
    pub fn skip(&mut self, band: usize, unit: &Unit) -> Result<()> {
        let Work::FollowUp(portion) = &self.bands[band].work else {
            return Ok(());
        };
        let skipped = |item: usize| {
            let reason = format!("unit {} has no result", unit.number);
            Reached::skipped(
                portion.numbers[item],
                portion.request.candidates[item],
                reason,
            )
        };
        let items = unit.points.start as usize..unit.points.end as usize;
        let batch = Vec::from_iter(
            items
                .take_while(|item| *item < portion.numbers.len())
                .map(skipped),
        );
        self.journal.extend(follow_up::lines_of(&batch))
    }

    /// Applies the vetoes or finds the limits, and writes `files`, each of which is JSON or else CSV.
    pub fn finish(mut self, files: &[(String, bool)], outputs: &Outputs) -> Result<()> {
        let (root, device) = (&self.folder.root, SharedDevice::open(&DeviceChoice::Cpu));
        let (whole, mut pending) = (self.bands[0].open(root, &device)?, Vec::new());
        let Record {
            provenance,
            mut warnings,
        } = self.record;
        if let Work::Injections(first) = &self.bands[0].work {
            let mut outcome = first.join(&whole, part_outcomes(&self.journal)?, warnings);
            outcome.provenance = provenance;
            warn_all(&outcome.warnings);
            for (name, is_csv) in files {
                pending.push(match is_csv {
                    true => PendingFile::with_contents(name, outcome.bands_to_csv())?,
                    false => {
                        PendingFile::with_contents(name, serde_json::to_string(&outcome)? + "\n")?
                    }
                });
            }
            outputs.finish(pending)?;
            limits::print(&outcome);
            return Ok(());
        }
        let portions = Work::portions(self.bands.iter().map(|band| &band.work));
        let mut show = progress("applying the vetoes");
        let outcomes = Outcomes::judged(&mut self.journal, &portions, |index, seen| {
            show(index as f64 / portions.len() as f64);
            let whole = self.bands[index].open(root, &device)?;
            Ok(pollster::block_on(
                Following::new(&whole).judge(portions[index], seen),
            )?)
        })?;
        drop(show);
        warnings.extend(outcomes.skipped()?);
        warn_all(&warnings);
        let heading = FollowUp {
            provenance,
            warnings,
            ..whole.empty_follow_up()
        };
        for (name, is_csv) in files {
            pending.push(PendingFile::written(name, |out| {
                outcomes.write(&heading, *is_csv, out)
            })?);
        }
        outputs.finish(pending)?;
        crate::terminal::followed::print(&outcomes, heading.reference_time)
    }
}
