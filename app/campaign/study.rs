//! From a follow-up or injections to a campaign. A band is a stretch, and its points are the items of its work.

use super::bands::{self, Load};
use super::inputs::{Writer, data_prefix};
use super::split::{BASE_BYTES, HEADER_BYTES, read_back, shared_flags};
use super::{Band, Campaign, Folder, MAX_UNITS, Needs, STUDY_FORMAT, Size};
use crate::lalsuite::options::Options;
use crate::lalsuite::{Config, UNMERGEABLE_FLAGS, as_args};
use crate::plan::{self, Stretch};
use crate::study::WholeSearch;
use crate::{CampaignError, Quantity, Result};

/// The most candidates or injections in a unit, whose result a merge and a validator hold whole.
const MAX_UNIT_SIGNALS: f64 = 100_000.0;
/// For one of those: no outcome is longer, and about so many operations go into each SFT.
const OUTCOME_BYTES: f64 = 4000.0;
const OPERATIONS: f64 = 1e5;
/// Memory for a stretch's bins, as a multiple of their size, and what a batch takes besides.
const DATA_COPIES: f64 = 3.0;
const BATCH_BYTES: f64 = 600e6;

/// The work in one stretch.
#[derive(Debug, Clone, Copy)]
pub struct Piece {
    /// Whose data it needs.
    pub stretch: Stretch,
    /// A unit takes one or more of them.
    pub items: u64,
    /// The candidates or injections in each.
    pub signals: u64,
}

/// A study that is to be split.
pub struct StudySplitter<'a> {
    /// Of the search.
    pub config: &'a Config,
    /// That search.
    pub whole: &'a WholeSearch<'a>,
    /// By frequency; at least one.
    pub pieces: Vec<Piece>,
    /// Of the units.
    pub size: Size,
    /// Whether each band gets data files of its own.
    pub writes_data: bool,
    /// What the campaign is called.
    pub id: String,
}

impl StudySplitter<'_> {
    /// Times the device, and writes the inputs, among them each piece's `work`. The units' files and the manifest
    /// are left to the caller.
    pub async fn write(
        &self,
        folder: &dyn Folder,
        work: &dyn Fn(usize) -> String,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Campaign> {
        let (outline, files) = (&self.whole.outline, self.whole.job.files);
        let search = || {
            let is_kept =
                |name: &str| !name.starts_with("unit") && !UNMERGEABLE_FLAGS.contains(&name);
            shared_flags(self.config).filter(move |(name, _)| is_kept(name))
        };
        let (mut writer, mut args) = (Writer::new(folder), Vec::new());
        for pair in search().filter(|(name, _)| *name != "DataFiles1") {
            let value =
                writer.copy_inputs(Options::of(self.config), pair, &outline.plan.inputs, files)?;
            args.extend(value.map(|value| format!("--{}={value}", pair.0)));
        }
        let mut bins = Vec::new();
        for piece in &self.pieces {
            let mut own = outline.conditioning.clone();
            own.kept = outline.bins_of(piece.stretch, self.config.spec.grid.frequency);
            own.check_band(&outline.catalogue, &outline.timeline)?;
            bins.push(own.loaded());
        }
        let (device, seconds) = self.whole.time_follow_up().await?;
        let units = self.units(seconds)?;
        match self.writes_data {
            true => writer.cut_data(&outline.catalogue, &bins, true, files, &mut |share| {
                progress(0.8 * share)
            })?,
            false => writer.list_data(&outline.catalogue, &bins)?,
        }
        let (sfts, mut bands) = (outline.timeline.sft_count() as f64, Vec::<Band>::new());
        for (index, (piece, units)) in self.pieces.iter().zip(units).enumerate() {
            let (prefix, kind) = (
                data_prefix(index),
                if self.writes_data { "" } else { "list:" },
            );
            let data = Vec::from_iter(writer.files(&prefix).into_iter().map(|file| file.name));
            let name = format!("{prefix}work.json");
            writer.append(&name, work(index).as_bytes())?;
            let own = vec![
                format!("--DataFiles1={kind}{}", data.join(";")),
                format!("--unitWork={name}"),
            ];
            let spec = read_back(&[&args[..], &own].concat())?.spec;
            let plan = plan::outline_of_any_width(&spec, folder, &mut Vec::new())?.plan;
            if plan.grid != outline.plan.grid {
                let frequency = piece.stretch.low;
                return Err(CampaignError::BandChanged { frequency }.into());
            }
            bands.push(Band {
                low: piece.stretch.low,
                high: piece.stretch.high,
                args: own,
                signature: plan.signature(),
                points: piece.items,
                templates_per_point: piece.signals,
                operations_per_point: OPERATIONS * sfts * piece.signals as f64,
                first_unit: bands.last().map_or(0, |band| band.numbers().end),
                units,
                files: [writer.files(&prefix), writer.files("inputs/")].concat(),
            });
            progress(0.8 + 0.2 * bands.len() as f64 / self.pieces.len() as f64);
        }
        let data_bytes = 8.0 * sfts * bins.iter().map(|own| own.count).max().unwrap_or(0) as f64;
        let in_unit = |band: &Band| band.points.div_ceil(band.units) * band.templates_per_point;
        let outcomes = OUTCOME_BYTES * bands.iter().map(in_unit).max().unwrap_or(0) as f64;
        let host_bytes = (BASE_BYTES + BATCH_BYTES + DATA_COPIES * data_bytes + outcomes) as u64;
        let gpu_memory = self.config.resources.gpu_memory;
        Ok(Campaign {
            format: STUDY_FORMAT.to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            id: self.id.clone(),
            search: as_args(search()),
            inputs: outline.plan.inputs.clone(),
            args,
            holds_data: self.writes_data,
            reference_time: self.whole.reference_time(),
            segments: outline.timeline.centres.len(),
            list_length: 0,
            has_sub_bands: false,
            needs: Needs {
                device,
                fixed_seconds: seconds[0],
                seconds_per_template: seconds[1],
                host_bytes,
                cpu_bytes: host_bytes,
                gpu_bytes: gpu_memory.unwrap_or((BATCH_BYTES + data_bytes) as u64),
                result_bytes: HEADER_BYTES + outcomes as u64,
            },
            bands,
        })
    }

    fn units(&self, [fixed, each]: [f64; 2]) -> Result<Vec<u64>> {
        let loads: Vec<Load> = self
            .pieces
            .iter()
            .map(|own| (own.items, own.signals))
            .collect();
        let wanted = match self.size {
            Size::Count(count) => bands::units_in_all(&loads, count),
            Size::Seconds(all) => bands::units_of_size(&loads, (all - fixed).max(all / 2.0) / each),
        };
        let fewest = bands::units_of_size(&loads, MAX_UNIT_SIGNALS);
        let units = Vec::from_iter(std::iter::zip(wanted, fewest).map(|(a, b)| a.max(b)));
        Quantity::CampaignUnits.at_most(units.iter().sum::<u64>() as f64, MAX_UNITS as f64)?;
        Ok(units)
    }
}
