//! Tells a search by demodulation when resampling would be much faster.

use crate::data::Data;
use crate::engine::stage::{Stage, subbands};
use crate::plan::{Coherent, Method, Plan};

/// Costs in samples of a pair of short transforms, as measured on a GPU.
const COST_PER_BIN_AND_SFT: f64 = 0.6;
const COST_PER_SUMMED_VALUE: f64 = 0.02;
/// A search that costs less takes about a second even on a CPU.
const LEAST_COST: f64 = 3e8;
const LEAST_GAIN: f64 = 3.0;

pub fn faster_method(plan: &Plan, data: &Data) -> Option<String> {
    if plan.coherent.method != Method::Demod {
        return None;
    }
    let coherent = Coherent {
        method: Method::Resamp,
        ..plan.coherent
    };
    let (grid, stage) = (&plan.grid, Stage::search_by(coherent, plan, data, 1).ok()?);
    let resampling = stage.resampling.as_ref()?;
    let points = stage.blocks.around(grid, 0).0.len();
    let sums = COST_PER_SUMMED_VALUE
        * grid.fine_count() as f64
        * grid.fine_frequencies as f64
        * stage.segments() as f64;
    let demodulating =
        sums + COST_PER_BIN_AND_SFT * grid.row_length() as f64 * data.sft_count() as f64;
    let gain = demodulating
        / (sums
            + subbands::cost(
                &resampling.transforms,
                resampling.neighbourhood,
                points,
                grid.row_length(),
            ));
    let total = demodulating * grid.coarse_count() as f64 * grid.sky.len() as f64;
    (gain >= LEAST_GAIN && total >= LEAST_COST).then(|| {
        format!(
            "this search demodulates; --FstatMethod=ResampBest would be about {gain:.0} times as fast, \
             with values of 2F that differ by a few per cent"
        )
    })
}
