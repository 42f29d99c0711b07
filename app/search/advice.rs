//! What a search costs, and when resampling would be much faster than its demodulation.

use crate::data::Data;
use crate::engine::stage::{Stage, subbands};
use crate::plan::{Coherent, Method, Plan};

/// Costs in samples of a pair of short transforms, as measured on a GPU.
const COST_PER_BIN_AND_SFT: f64 = 0.25;
const COST_PER_WIDE_BIN_AND_SFT: f64 = 0.9;
const COST_PER_SUMMED_VALUE: f64 = 0.02;
/// A search that costs less takes about a second even on a CPU.
const LEAST_COST: f64 = 3e8;
const LEAST_GAIN: f64 = 3.0;

/// The cost of one coarse point and its fine templates.
pub fn point_cost(stage: &Stage) -> f64 {
    let grid = stage.grid;
    let sums = COST_PER_SUMMED_VALUE * grid.templates_per_point() as f64 * stage.segments() as f64;
    let kernels = grid.row_length() as f64 * stage.data.sft_count() as f64;
    sums + match &stage.resampling {
        Some(resampling) => subbands::cost(
            &resampling.transforms,
            resampling.neighbourhood,
            stage.blocks.around(grid, 0).0.len(),
            grid.row_length(),
        ),
        None if stage.has_wide_bins() => COST_PER_WIDE_BIN_AND_SFT * kernels,
        None => COST_PER_BIN_AND_SFT * kernels,
    }
}

pub fn faster_method(plan: &Plan, data: &Data) -> Option<String> {
    if plan.coherent.method != Method::Demod {
        return None;
    }
    let coherent = Coherent {
        method: Method::Resamp,
        ..plan.coherent
    };
    let demodulating = point_cost(&Stage::search(plan, data, 1).ok()?);
    let gain = demodulating / point_cost(&Stage::search_by(coherent, plan, data, 1).ok()?);
    let total = demodulating * plan.grid.point_count() as f64;
    (gain >= LEAST_GAIN && total >= LEAST_COST).then(|| {
        format!(
            "this search demodulates; --FstatMethod=ResampBest would be about {gain:.0} times as fast, \
             with values of 2F that differ by a few per cent"
        )
    })
}
