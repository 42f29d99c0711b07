//! From a search to a campaign.

use sha2::{Digest, Sha256};

use super::bands::{self, Edges, Load};
use super::inputs::{Writer, data_prefix};
use super::{Band, Campaign, FORMAT, MAX_UNITS, Needs, config_text};
use crate::bank::{Bins, Grid};
use crate::data::BinRange;
use crate::engine::gpu_budget;
use crate::engine::stage::Stage;
use crate::formats::{Files, Input, MemoryFiles};
use crate::lalsuite::options::Options;
use crate::lalsuite::{Config, LOCAL_FLAGS, UNMERGEABLE_FLAGS, as_args};
use crate::plan::{self, Method, Outline};
use crate::study::Estimator;
use crate::{CampaignError, Quantity, Result};

/// The most candidates in a unit's result, which a merge and a validator hold whole.
const MAX_UNIT_CANDIDATES: usize = 300_000;
/// Main memory for the program and a GPU's driver, for a candidate, and for the CPU engine's rows.
pub(super) const BASE_BYTES: f64 = 500e6;
const CANDIDATE_BYTES: f64 = 2000.0;
const ENGINE_BYTES: f64 = 400e6;
/// No row of a result, and no header, is longer.
const ROW_BYTES: u64 = 1000;
pub(super) const HEADER_BYTES: u64 = 1 << 20;
/// Operations for a bin of a coarse row: by resampling for each segment, by demodulation for each SFT.
const RESAMPLING_OPERATIONS: f64 = 200.0;
const DEMODULATION_OPERATIONS: f64 = 100.0;
/// For a fine template and a segment.
const SUM_OPERATIONS: f64 = 2.0;

/// How large the units are.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Size {
    /// This many in all.
    Count(u64),
    /// At most this many seconds each, on the search's device.
    Seconds(f64),
}

/// How a search is to be cut.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cut {
    /// Of the units.
    pub size: Size,
    /// Of the bands, in Hz.
    pub band_width: f64,
    /// Whether each band gets data files of its own. Otherwise units read the search's.
    pub writes_data: bool,
}

/// A campaign's folder while it is filled. It opens files by their names in it.
pub trait Folder: Files {
    /// Adds to a file, which may be new.
    fn append(&self, name: &str, bytes: &[u8]) -> Result<()>;

    /// The name by which a unit finds one of the search's own files.
    fn path_to(&self, name: &str) -> Result<String>;
}

/// A band, as the search's own files give it.
struct BandLayout {
    edges: Edges,
    /// Without its sky points.
    grid: Grid,
    load: Load,
    bins: BinRange,
    operations_per_point: f64,
}

/// A search whose bands have been laid out and checked. Nothing is written yet.
pub struct Splitter<'a> {
    config: &'a Config,
    files: &'a dyn Files,
    cut: Cut,
    layouts: Vec<BandLayout>,
    /// Of the band with the most data.
    largest: Outline,
}

impl<'a> Splitter<'a> {
    /// Fails where any band's search would fail before it reads its bins.
    pub fn new(
        config: &'a Config,
        files: &'a dyn Files,
        cut: Cut,
        warnings: &mut Vec<String>,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Self> {
        refuse_unsplittable(config)?;
        let all_edges = bands::edges(config.spec.grid.frequency, cut.band_width)?;
        let (count, mut layouts) = (all_edges.len(), Vec::<BandLayout>::new());
        let band = |edges: &Edges| edges.search(&config.spec);
        let mut own = Vec::new();
        let first = plan::outline(&band(&all_edges[0]), files, &mut own)?;
        let bins = Bins::new(&config.spec.grid, all_edges[0].low, &first.plan.grid);
        let mut catalogue = Some(first.catalogue);
        for edges in all_edges {
            let edges = edges.covering(&bins);
            let outline = plan::outline_on(catalogue, &band(&edges), files, &mut own)?;
            for warning in own.drain(..) {
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
            layouts.push(BandLayout::new(edges, &outline)?);
            catalogue = Some(outline.catalogue);
            progress(layouts.len() as f64 / count as f64);
        }
        let largest = layouts.iter().max_by_key(|layout| layout.bins.count);
        let largest = band(&largest.expect("there is a band").edges);
        let largest = plan::outline_on(catalogue, &largest, files, &mut Vec::new())?;
        Quantity::UnitCandidates
            .at_most(candidates(&largest) as f64, MAX_UNIT_CANDIDATES as f64)?;
        Ok(Self {
            config,
            files,
            cut,
            layouts,
            largest,
        })
    }

    /// The search's files.
    pub fn inputs(&self) -> &[Input] {
        &self.largest.plan.inputs
    }

    /// The same for the same search, inputs and cut, whatever the device.
    pub fn id(&self) -> String {
        let checksums: Vec<_> = self.inputs().iter().map(|input| &input.checksum).collect();
        let (band_width, writes_data) = (self.cut.band_width, self.cut.writes_data);
        let size = match self.cut.size {
            Size::Count(count) => format!("Count({count})"),
            Size::Seconds(seconds) => format!("Seconds({seconds:?})"),
        };
        // Stored campaigns hold their ids, so this text is part of the format.
        let text = format!(
            "({:?}, {checksums:?}, Cut {{ size: {size}, band_width: {band_width:?}, writes_data: {writes_data} }})",
            as_args(shared_flags(self.config))
        );
        format!("{:.12x}", Sha256::digest(text))
    }

    /// Times the device, and writes the data and the other inputs. The units' files and the manifest are left to the caller.
    pub async fn write(
        &self,
        folder: &dyn Folder,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Campaign> {
        let needs = self.needs().await?;
        let units = self.units(&needs)?;
        let (mut writer, mut args) = (Writer::new(folder), Vec::new());
        for pair in shared_flags(self.config)
            .filter(|(name, _)| !["Freq", "FreqBand", "DataFiles1"].contains(name))
        {
            let value =
                writer.copy_inputs(Options::of(self.config), pair, self.inputs(), self.files)?;
            args.extend(value.map(|value| format!("--{}={value}", pair.0)));
        }
        let bins: Vec<_> = self.layouts.iter().map(|layout| layout.bins).collect();
        let catalogue = &self.largest.catalogue;
        match self.cut.writes_data {
            true => writer.cut_data(catalogue, &bins, false, self.files, &mut |share| {
                progress(0.8 * share)
            })?,
            false => writer.list_data(catalogue, &bins)?,
        }
        let mut bands: Vec<Band> = Vec::new();
        for (index, (layout, units)) in self.layouts.iter().zip(units).enumerate() {
            let data = writer.files(&data_prefix(index));
            let names: Vec<_> = data.iter().map(|file| &file.name[..]).collect();
            let kind = if self.cut.writes_data { "" } else { "list:" };
            let whole =
                shared_flags(self.config).filter(|(name, _)| ["Freq", "FreqBand"].contains(name));
            let mut own = layout.edges.args().unwrap_or_else(|| as_args(whole));
            own.push(format!("--DataFiles1={kind}{}", names.join(";")));
            bands.push(Band {
                low: layout.edges.low,
                high: layout.edges.high,
                signature: layout.signature(&[&args[..], &own].concat(), folder)?,
                args: own,
                points: layout.load.0,
                templates_per_point: layout.load.1,
                operations_per_point: layout.operations_per_point,
                first_unit: bands.last().map_or(0, |band| band.numbers().end),
                units,
                files: [data, writer.files("inputs/")].concat(),
            });
            progress(0.8 + 0.2 * bands.len() as f64 / self.layouts.len() as f64);
        }
        let ranking = &self.largest.plan.ranking;
        Ok(Campaign {
            format: FORMAT.to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            id: self.id(),
            search: as_args(shared_flags(self.config)),
            inputs: self.inputs().to_vec(),
            args,
            holds_data: self.cut.writes_data,
            reference_time: self.largest.plan.grid.reference_time.as_secs_f64(),
            segments: self.largest.timeline.centres.len(),
            list_length: ranking.length,
            has_sub_bands: ranking.band_width.is_some(),
            needs,
            bands,
        })
    }

    async fn needs(&self) -> Result<Needs> {
        let (outline, skeleton) = (&self.largest, self.largest.skeleton()?);
        let estimator = Estimator::open(&self.config.resources, self.files, 1).await?;
        let (estimate, sweep) = estimator.estimate(outline, &skeleton).await?;
        let fixed = BASE_BYTES + CANDIDATE_BYTES * candidates(outline) as f64;
        Ok(Needs {
            device: estimate.device,
            fixed_seconds: estimate.seconds - sweep,
            seconds_per_template: sweep / estimate.templates as f64,
            // The time series pass through the host on their way to a GPU.
            host_bytes: (fixed + 2.0 * outline.host_bytes(false)) as u64,
            cpu_bytes: (fixed + ENGINE_BYTES + outline.host_bytes(true)) as u64,
            gpu_bytes: gpu_budget(&Stage::search(&outline.plan, &skeleton, 1)?),
            result_bytes: HEADER_BYTES + ROW_BYTES * candidates(outline) as u64,
        })
    }

    fn units(&self, needs: &Needs) -> Result<Vec<u64>> {
        let loads: Vec<_> = self.layouts.iter().map(|layout| layout.load).collect();
        let units = match self.cut.size {
            Size::Count(count) => bands::units_in_all(&loads, count),
            Size::Seconds(seconds) => {
                let sweep = (seconds - needs.fixed_seconds).max(seconds / 2.0);
                bands::units_of_size(&loads, sweep / needs.seconds_per_template)
            }
        };
        let all = units.iter().map(|&units| units as f64).sum();
        Quantity::CampaignUnits.at_most(all, MAX_UNITS as f64)?;
        Ok(units)
    }
}

impl BandLayout {
    fn new(edges: Edges, outline: &Outline) -> Result<Self> {
        let (Outline { plan, timeline, .. }, grid) = (outline, &outline.plan.grid);
        if grid.sky.is_empty() {
            return Err(CampaignError::NoSkyPoints.into());
        }
        // The bands of the search and the recalculation differ only in their margins.
        let mut widest = outline.conditioning.clone();
        let wider = (outline.recalculation_band).filter(|band| band.count > widest.kept.count);
        widest.kept = wider.unwrap_or(widest.kept);
        widest.check_band(&outline.catalogue, timeline)?;
        let segments = timeline.centres.len() as f64;
        let row = match plan.coherent.method {
            Method::Resamp => RESAMPLING_OPERATIONS * segments,
            Method::Demod => DEMODULATION_OPERATIONS * timeline.sft_count() as f64,
        };
        Ok(Self {
            edges,
            grid: without_sky(grid),
            load: (grid.point_count(), grid.templates_per_point()),
            bins: widest.loaded(),
            operations_per_point: row * grid.row_length() as f64
                + SUM_OPERATIONS * segments * grid.templates_per_point() as f64,
        })
    }

    /// Reads the band back as a unit will, and makes sure that it is the same search.
    fn signature(&self, args: &[String], folder: &dyn Folder) -> Result<String> {
        let config = read_back(args)?;
        let plan = plan::outline(&config.spec, folder, &mut Vec::new())?.plan;
        if without_sky(&plan.grid) != self.grid || plan.grid.point_count() != self.load.0 {
            let frequency = self.edges.low;
            return Err(CampaignError::BandChanged { frequency }.into());
        }
        Ok(plan.signature())
    }
}

/// Flags as a unit reads them from its config file.
pub(super) fn read_back(args: &[String]) -> Result<Config> {
    let mut files = MemoryFiles::new();
    files.insert("unit", config_text(args)?);
    Config::from_args(&["@unit".to_owned()], &files)
}

fn without_sky(grid: &Grid) -> Grid {
    Grid {
        sky: Vec::new(),
        ..*grid
    }
}

/// The most in a unit's result.
fn candidates(Outline { plan, .. }: &Outline) -> usize {
    (plan.sub_bands() * (plan.ranking.length * plan.ranking.statistics.len()) as f64) as usize
}

/// The flags that decide values.
pub(super) fn shared_flags(config: &Config) -> impl Iterator<Item = (&'static str, &str)> {
    (Options::of(config).pairs()).filter(|(name, _)| !LOCAL_FLAGS.contains(name))
}

fn refuse_unsplittable(config: &Config) -> Result<(), CampaignError> {
    let options = Options::of(config);
    if let Some(flag) = UNMERGEABLE_FLAGS.into_iter().find(|it| options.is_on(it)) {
        return Err(CampaignError::Unmergeable { flag });
    }
    match options.pairs().find(|(name, _)| name.starts_with("unit")) {
        Some((flag, _)) => Err(CampaignError::AlreadyUnit { flag }),
        None => Ok(()),
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::Simulation;
    use crate::lalsuite::options::words;
    use crate::plan::Plan;

    /// Flags of few digits, whose quotients are often whole, and the width of the bands.
    fn random_search(seed: u64) -> (String, f64) {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut pick = |choices: &[f64]| choices[random.random_range(0..choices.len())];
        let mut flags = format!(
            "--DataFiles1=*.sft --tStack=7200 --nStacksMax=2 --skyRegion=(1,1) --blocksRngMed=3 \
             --Freq={} --FreqBand={} --dFreq={} --refTime={}",
            pick(&[1500.0, 1500.001, 1_500.000_123]),
            pick(&[0.002, 0.003, 0.002_001, 0.003_37, -0.002]),
            pick(&[1e-5, 2.5e-5, 3e-5, 7.3e-6]),
            1_300_007_200.0 + pick(&[0.0, 0.0, 1e5, -1e6, 2e6, 777_777.25]),
        );
        let orders = pick(&[0.0, 1.0, 1.0, 2.0, 2.0, 3.0]) as usize;
        for (order, scale) in (1..=orders).zip([1e-10, 1e-16, 1e-22]) {
            let [start, step, width] =
                [[0.0, -8.0], [3.0, 4.0], [8.0, -5.0]].map(|of| scale * pick(&of));
            flags += &format!(
                " --f{order}dot={start:.0e} --df{order}dot={step:.0e} --f{order}dotBand={width:.0e}"
            );
        }
        let refinement = if orders == 3 { 1.0 } else { pick(&[1.0, 3.0]) };
        flags += &format!(" --gammaRefine={refinement} --gamma2Refine={refinement}");
        (flags, pick(&[0.001, 0.0005, 0.000_73, 0.0001]))
    }

    /// Adds 1 for each template of `whole` that `band` keeps.
    fn count_templates(band: &Plan, whole: &Grid, counts: &mut [u8], case: &str) {
        let (grid, bins) = (&band.grid, whole.fine_frequencies);
        assert_eq!(grid.origin.0[1..], whole.origin.0[1..], "{case}");
        assert_eq!(grid.counts[1..], whole.counts[1..], "{case}");
        assert_eq!(
            (grid.steps, grid.refinement),
            (whole.steps, whole.refinement)
        );
        let offset = (grid.origin.frequency() - whole.origin.frequency()) / whole.steps[0];
        assert!((offset - offset.round()).abs() < 1e-6, "{case}: {offset}");
        for (row, counts) in counts.chunks_mut(bins).enumerate() {
            let (coarse, fine) = (row / grid.fine_count(), row % grid.fine_count());
            for bin in
                (0..grid.fine_frequencies).filter(|&bin| band.share.owns(grid, coarse, fine, bin))
            {
                let place = offset.round() + bin as f64;
                assert!((0.0..bins as f64).contains(&place), "{case}: {place}");
                counts[place as usize] += 1;
            }
        }
    }

    #[test]
    fn the_bands_keep_each_template_of_the_whole_search_once() {
        let data = "--IFOs=H1 --fmin=1499.7 --Band=0.6 --startTime=1300000000 --duration=14400";
        let files = Simulation::in_memory(data).unwrap();
        for seed in 0..300 {
            let (flags, band_width) = random_search(seed);
            let case = format!("seed {seed}: {flags} --unitBand={band_width}");
            let config = |args: &[String]| Config::from_args(args, &files).unwrap();
            let cut = Cut {
                size: Size::Count(1),
                band_width,
                writes_data: true,
            };
            let search = config(&words(&flags));
            let splitter = Splitter::new(&search, &files, cut, &mut Vec::new(), &mut |_| ());
            let whole = search.outline(&files).plan.grid;
            let mut counts = vec![0; whole.template_count() as usize];
            let mut shared = words(&flags);
            shared.retain(|arg| !arg.starts_with("--Freq"));
            for layout in splitter.unwrap().layouts {
                let args = [&shared[..], &layout.edges.args().unwrap()].concat();
                let band = config(&args).outline(&files).plan;
                count_templates(&band, &whole, &mut counts, &case);
            }
            assert_eq!(counts.iter().find(|count| **count != 1), None, "{case}");
        }
    }
}
