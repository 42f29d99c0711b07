//! What both engines share about one pass over the data: all that is worked out in `f64` on the host.

pub mod blocks;
pub mod dirichlet;
mod packing;
pub mod phase;
pub mod resampling;
pub mod series;
pub mod shifts;
pub mod subbands;
pub mod view;

use self::blocks::Blocks;
pub use self::packing::PackedBits;
use self::resampling::Resampling;
use self::series::Sampling;
use self::subbands::{Neighbourhood, Transform};
use self::view::SegmentView;
use super::profile::Meter;
use super::scoring::Scorer;
use super::screening::lines_lead;
use super::workers::SpareWorkers;
use crate::Result;
use crate::astro::SkyFrame;
use crate::bank::Grid;
use crate::data::Data;
use crate::parallel::*;
use crate::plan::{Coherent, Method, Plan, Prepared};

/// SFT bins by which an orbit may stretch a row's bin. `demodulate_runs` has a margin of 0.05 for 1,024 of them.
const WIDEST_STRETCH: f64 = 4e-5;

/// The search itself, or the recalculation of its candidates.
pub struct Stage<'a> {
    pub grid: &'a Grid,
    pub data: &'a Data,
    /// Half-width of the Dirichlet or interpolation kernel.
    pub terms: usize,
    /// `None` for demodulation.
    pub resampling: Option<Resampling>,
    pub blocks: Blocks,
    /// Rows of 2F per segment: of all detectors together, then of each alone if they are needed.
    pub channels: usize,
    /// Bins of a row beyond those of its templates.
    pub reach: usize,
    pub bits: PackedBits,
    /// Whether rows are single bins at given spins.
    pub is_recalculation: bool,
    pub scorer: Scorer,
    pub meter: Meter<'a>,
    /// They make a GPU's time series.
    pub synthesisers: &'a SpareWorkers,
}

impl<'a> Stage<'a> {
    /// `bands` is the number of sub-bands with toplists of their own.
    pub fn search(plan: &'a Plan, data: &'a Data, bands: usize) -> Result<Self> {
        Self::search_by(plan.coherent, plan, data, bands)
    }

    /// The search, with rows by another method than the plan's.
    pub fn search_by(
        coherent: Coherent,
        plan: &'a Plan,
        data: &'a Data,
        bands: usize,
    ) -> Result<Self> {
        let grid = &plan.grid;
        let mut stage = Self::new(plan, data, coherent)?;
        if let Some(resampling) = &mut stage.resampling {
            stage.blocks = Blocks::cheapest(grid, &resampling.transforms);
            resampling.neighbourhood = stage.blocks.neighbourhood(grid);
        }
        if plan.ranking.lines.is_none() {
            stage.channels = 1;
        }
        stage.scorer.bands = bands as u32;
        stage.bits = PackedBits::new(grid, data.segments.len(), lines_lead(&stage.scorer));
        Ok(Self {
            reach: 2 * grid.extra_bins,
            is_recalculation: false,
            ..stage
        })
    }

    /// The recalculation of a search that has one, on its own band.
    pub fn recalculation_of(prepared: &'a Prepared) -> Result<Option<Self>> {
        let data = (prepared.recalculation_data.as_ref()).unwrap_or(&prepared.data);
        let stage = |coherent| Self::recalculation(&prepared.plan, data, coherent);
        prepared.plan.recalculation.map(stage).transpose()
    }

    pub fn recalculation(plan: &'a Plan, data: &'a Data, coherent: Coherent) -> Result<Self> {
        let grid = &plan.grid;
        let mut stage = Self::new(plan, data, coherent)?;
        if let Some(resampling) = &mut stage.resampling {
            let mut around: Neighbourhood =
                [1, 2, 3].map(|axis| grid.counts[axis] as f64 * grid.steps[axis] / 2.0);
            while !subbands::can_serve(&resampling.transforms, around) {
                around = around.map(|half_width| half_width / 2.0);
            }
            resampling.neighbourhood = around;
        }
        Ok(stage)
    }

    fn new(plan: &'a Plan, data: &'a Data, coherent: Coherent) -> Result<Self> {
        let resampling = match coherent.method {
            Method::Demod => None,
            Method::Resamp => {
                let sampling = Sampling::new(data, coherent.terms);
                let transform = |segment| Transform::new(segment, data, &plan.grid, &sampling);
                let transforms = data.segments.iter().map(transform).collect::<Result<_>>()?;
                Some(Resampling {
                    sampling,
                    transforms,
                    neighbourhood: [0.0; 3],
                })
            }
        };
        let scorer = Scorer::new(&plan.ranking, data);
        Ok(Self {
            grid: &plan.grid,
            data,
            terms: coherent.terms,
            resampling,
            blocks: Blocks::whole(&plan.grid),
            channels: 1 + data.detectors.len(),
            reach: 0,
            bits: PackedBits::LEAST,
            is_recalculation: true,
            scorer,
            meter: Meter::default(),
            synthesisers: SpareWorkers::NONE,
        })
    }

    pub fn segments(&self) -> usize {
        self.data.segments.len()
    }

    /// By segment; none for demodulation.
    pub fn transforms(&self) -> &[Transform] {
        (self.resampling.as_ref()).map_or(&[], |resampling| &resampling.transforms)
    }

    /// Whether a row of any segment skips bins of its spectrum.
    pub fn is_decimated(&self) -> bool {
        self.transforms().iter().any(|own| own.decimation > 1)
    }

    /// Whether it demodulates rows with few bins to an SFT bin, or with bins that an orbit stretches too far.
    pub fn has_wide_bins(&self) -> bool {
        let width = self.grid.steps[0] * self.data.sft_duration;
        self.resampling.is_none()
            && (width > dirichlet::WIDEST_BIN
                || width * self.grid.orbital_doppler() > WIDEST_STRETCH)
    }

    pub fn view(&self, target: usize) -> Vec<SegmentView> {
        let (data, (sky, orbit)) = (self.data, self.grid.target(target));
        let frame = SkyFrame::new(sky);
        let source = (&frame, orbit.as_ref());
        let view = |segment| SegmentView::new(segment, data.sft_duration, source, self.channels);
        if !self.is_recalculation && orbit.is_none() {
            return data.segments.iter().map(view).collect();
        }
        // A recalculation has few templates at each sky point, and so has an orbit, so the device waits for this.
        data.segments.par_iter().map(view).collect()
    }

    /// Pieces that all segments need together for a tile of `bins` templates.
    pub fn pieces_for(&self, bins: usize) -> usize {
        self.resampling.as_ref().map_or(0, |resampling| {
            let pieces = |transform| resampling.most_pieces(transform, bins + self.reach);
            resampling.transforms.iter().map(pieces).sum()
        })
    }

    /// The widest even share of a row's templates whose pieces number at most `pieces`.
    pub fn widest_tile(&self, pieces: usize) -> Option<usize> {
        let bins = self.grid.counts[0];
        std::iter::successors(Some(1), |&tiles| {
            (tiles < bins).then(|| tiles + 1 + tiles / 16)
        })
        .map(|tiles| bins.div_ceil(tiles))
        .find(|&tile| self.pieces_for(tile) <= pieces)
    }
}

/// A band in Hz whose data, as a share of the present data, `fits`.
pub fn narrower_band(data: &Data, grid: &Grid, fits: impl Fn(f64) -> bool) -> Option<f64> {
    crate::plan::narrower_band(data.kept.count as f64 / data.sft_duration, grid, fits)
}
