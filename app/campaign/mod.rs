//! A search cut into units that run anywhere, and their results put together again.

mod agreement;
mod bands;
mod inputs;
mod merge;
mod split;
mod study;
mod verify;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::agreement::compare;
pub use self::merge::Merger;
pub use self::split::{Cut, Folder, Size, Splitter};
pub use self::study::{Piece, StudySplitter};
pub use self::verify::verify;
pub use crate::error::ResultError;
use crate::formats::{Input, MemoryFiles, UnitResult};
use crate::lalsuite::SEARCH_FLAGS;
use crate::lalsuite::options::Options;
use crate::{CampaignError, Result};

/// The file that describes a campaign, as JSON.
pub const MANIFEST: &str = "campaign.json";
/// The format of the manifest and of the folder.
pub const FORMAT: &str = "chirpless campaign 1";
/// That of a follow-up or injections, which the web page and release 0.1.0 cannot run.
pub const STUDY_FORMAT: &str = "chirpless study campaign 1";
/// The most units in a campaign.
pub const MAX_UNITS: u64 = 10_000_000;

/// All that is known of a campaign before it runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Campaign {
    /// [`FORMAT`] or [`STUDY_FORMAT`].
    pub format: String,
    /// The release that split it.
    pub version: String,
    /// A digest of the search, its inputs and how it was cut.
    pub id: String,
    /// The whole search's flags, with the names that the user gave.
    pub search: Vec<String>,
    /// The checksums of those files.
    pub inputs: Vec<Input>,
    /// The flags that all bands share.
    pub args: Vec<String>,
    /// Whether the folder holds the data, so that it can be moved to another machine.
    pub holds_data: bool,
    /// The GPS time at which frequencies hold.
    pub reference_time: f64,
    /// Segments of data.
    pub segments: usize,
    /// Candidates in each toplist.
    pub list_length: usize,
    /// Whether each sub-band keeps that many.
    pub has_sub_bands: bool,
    /// What a unit takes.
    pub needs: Needs,
    /// By frequency.
    pub bands: Vec<Band>,
}

/// The time of a unit on the device that split the campaign, and the most memory that any takes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Needs {
    /// The device that was timed.
    pub device: String,
    /// To load, recalculate and write.
    pub fixed_seconds: f64,
    /// In the sweep.
    pub seconds_per_template: f64,
    /// Main memory beside a GPU.
    pub host_bytes: u64,
    /// Main memory of the CPU engine.
    pub cpu_bytes: u64,
    /// A GPU's memory.
    pub gpu_bytes: u64,
    /// A result, uncompressed.
    pub result_bytes: u64,
}

/// A range of frequencies that is a search of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Band {
    /// Its lowest frequency at the reference time, in Hz.
    pub low: f64,
    /// Where it ends.
    pub high: f64,
    /// Its flags beyond those of all bands.
    pub args: Vec<String>,
    /// What its results carry.
    pub signature: String,
    /// Coarse points over the whole sky.
    pub points: u64,
    /// Templates of each.
    pub templates_per_point: u64,
    /// About how many floating-point operations each takes.
    pub operations_per_point: f64,
    /// The number of its first unit.
    pub first_unit: u64,
    /// How many it has.
    pub units: u64,
    /// What its units read in the folder.
    pub files: Vec<BandFile>,
}

/// An input in a campaign's folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BandFile {
    /// From the folder.
    pub name: String,
    /// Its length.
    pub bytes: u64,
    /// In hexadecimal.
    pub sha256: String,
}

/// A run of a band's coarse points.
#[derive(Debug, Clone)]
pub struct Unit<'a> {
    campaign: &'a Campaign,
    /// From 0, through all bands.
    pub number: u64,
    /// Its band.
    pub band: &'a Band,
    /// Its coarse points.
    pub points: Range<u64>,
}

impl Campaign {
    /// Refuses a manifest of another format, or one that is inconsistent.
    pub fn check(&self) -> Result<()> {
        if !self.is_study() {
            Self::check_format(&self.format)?;
        }
        let mut next = 0;
        let is_valid = |band: &Band| {
            let follows =
                band.first_unit == next && (1..=band.points.min(MAX_UNITS)).contains(&band.units);
            next = next.saturating_add(band.units);
            follows
                && band.points.checked_mul(band.templates_per_point).is_some()
                && band.files.iter().all(|file| is_plain_path(&file.name))
        };
        let is_whole = !self.bands.is_empty() && self.bands.iter().all(is_valid);
        if is_whole && next <= MAX_UNITS && self.id.chars().all(|mark| mark.is_ascii_hexdigit()) {
            return Ok(());
        }
        Err(CampaignError::DamagedManifest.into())
    }

    /// Refuses any but this release's format for a search.
    pub fn check_format(format: &str) -> Result<()> {
        if format == FORMAT {
            return Ok(());
        } else if format == STUDY_FORMAT {
            return Err(CampaignError::NotSearch.into());
        }
        let (format, known) = (format.to_owned(), FORMAT);
        Err(CampaignError::UnknownFormat { format, known }.into())
    }

    /// Whether it is a follow-up or injections.
    pub fn is_study(&self) -> bool {
        self.format == STUDY_FORMAT
    }

    /// What its units' [`templates`](Unit::templates) are.
    pub fn counts(&self) -> &'static str {
        match self.bands.iter().any(|band| band.templates_per_point > 1) {
            _ if !self.is_study() => "templates",
            true => "injections",
            false => "candidates",
        }
    }

    /// Units in all bands.
    pub fn unit_count(&self) -> u64 {
        self.bands.last().map_or(0, |band| band.numbers().end)
    }

    /// The unit of a number below [`unit_count`](Self::unit_count).
    pub fn unit(&self, number: u64) -> Unit<'_> {
        let band = &self.bands[self.bands.partition_point(|band| band.first_unit <= number) - 1];
        let border = |index: u64| {
            (u128::from(band.points) * u128::from(index) / u128::from(band.units)) as u64
        };
        let index = number - band.first_unit;
        Unit {
            campaign: self,
            number,
            band,
            points: border(index)..border(index + 1),
        }
    }

    /// All units, in order.
    pub fn units(&self) -> impl Iterator<Item = Unit<'_>> {
        (0..self.unit_count()).map(|number| self.unit(number))
    }

    /// The flags of a band's search.
    pub fn band_args(&self, band: &Band) -> Vec<String> {
        let signature = format!("--unitSignature={}", band.signature);
        [&self.args[..], &band.args, &[signature]].concat()
    }
}

/// Such names go into scripts and addresses, and stay within the folder.
fn is_plain_path(name: &str) -> bool {
    let is_plain = |mark: char| mark.is_ascii_alphanumeric() || "-.".contains(mark);
    name.split('/')
        .all(|part| part.starts_with(char::is_alphanumeric) && part.chars().all(is_plain))
}

impl Band {
    /// Those of its units.
    pub fn numbers(&self) -> Range<u64> {
        self.first_unit..self.first_unit + self.units
    }
}

impl Unit<'_> {
    /// What its files are called.
    pub fn name(&self) -> String {
        format!("{:06}", self.number)
    }

    /// Its config file, from the campaign's folder.
    pub fn config_name(&self) -> String {
        format!("units/{}.cfg", self.name())
    }

    /// Its result, from the campaign's folder. It may also be gzipped, with `.gz` added.
    pub fn result_name(&self) -> String {
        result_name(self.number)
    }

    /// Its checkpoint, from the campaign's folder.
    pub fn checkpoint_name(&self) -> String {
        format!("checkpoints/{}.cpt", self.name())
    }

    /// The flag that distinguishes it from the other units of its band.
    pub fn part_flag(&self) -> String {
        format!("--unitPart={},{}", self.points.start, self.points.end)
    }

    /// Its command line in the campaign's folder, without a checkpoint.
    pub fn args(&self) -> Vec<String> {
        let mut args = self.campaign.band_args(self.band);
        args.push(self.part_flag());
        args.push(format!("--fnameout={}", self.result_name()));
        args
    }

    /// The text of its config file.
    pub fn config(&self) -> Result<String> {
        let mut args = self.args();
        args.push(format!("--fnameChkPoint={}", self.checkpoint_name()));
        Ok(format!(
            "# Unit {} of a {}. In its folder: chirpless search @{}\n{}",
            self.number,
            self.campaign.format,
            self.config_name(),
            config_text(&args)?
        ))
    }

    /// Fine templates in it.
    pub fn templates(&self) -> u64 {
        (self.points.end - self.points.start) * self.band.templates_per_point
    }

    /// Its expected time on the device that split the campaign.
    pub fn seconds(&self) -> f64 {
        let needs = &self.campaign.needs;
        needs.fixed_seconds + needs.seconds_per_template * self.templates() as f64
    }

    /// Parses `text`, which must be this unit's result.
    pub fn read_result<'t>(&self, text: &'t str) -> Result<UnitResult<'t>, ResultError> {
        let result = UnitResult::parse(text)?;
        if result.signature != self.band.signature {
            return Err(ResultError::OtherSearch);
        }
        if result.points != self.points {
            return Err(ResultError::OtherUnit);
        }
        if result.statistics.is_empty() != self.campaign.is_study() {
            return Err(ResultError::OtherColumns);
        }
        let (found, expected) = (result.rows.len(), self.points.clone().count());
        if self.campaign.is_study() && found != expected {
            return Err(ResultError::TooFewCandidates { found, expected });
        }
        Ok(result)
    }
}

/// [`Unit::result_name`], for where the campaign is not at hand.
pub fn result_name(number: u64) -> String {
    format!("results/{number:06}.txt")
}

/// A search's flags as a config file.
pub fn config_text(args: &[String]) -> Result<String> {
    let options = Options::parse(SEARCH_FLAGS, args, &MemoryFiles::new(), &mut Vec::new())?;
    let line = |(name, value)| format!("{name} = {value}\n");
    Ok(options.settings().map(line).collect())
}

/// Ascending numbers as ranges, such as `0-4,7`.
pub fn number_ranges(numbers: &[u64]) -> String {
    let run = |run: &[u64]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs: Vec<String> = numbers.chunk_by(|a, b| a + 1 == *b).map(run).collect();
    runs.join(",")
}
