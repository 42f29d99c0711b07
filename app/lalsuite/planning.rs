//! The planner, with the user's own flags on top of its choices and flags as its answer.

use serde::{Deserialize, Serialize};

use super::options::Options;
use super::{Config, SEARCH_FLAGS, as_args, config, flags_of, grid, print};
use crate::Result;
use crate::formats::{Files, Provenance};
use crate::plan::{SearchSpec, Segments};
use crate::study::{Estimate, Goal, Measured, Target, design_search};

/// The planner's ranking by BSGL, which the user's flags may rule out.
const BSGL_FLAGS: [&str; 4] = ["computeBSGL", "Fstar0sc", "oLGX", "SortToplist"];

/// What to search for, and for how long.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanRequest {
    /// The SFT files, as `--DataFiles1` names them.
    pub data_files: String,
    /// `None` for the whole sky.
    #[serde(default)]
    pub target: Option<Target>,
    /// The lowest and the highest frequency in Hz, at the middle of the data.
    pub band: [f64; 2],
    /// The lowest and the highest first spin-down in Hz/s, in place of the usual ones or the age's.
    #[serde(default)]
    pub spin_downs: Option<[f64; 2]>,
    /// The time that the search may take.
    pub seconds: f64,
    /// Further flags of the search, such as `--device` and `--minStartTime1`. They override the planner's.
    #[serde(default)]
    pub args: Vec<String>,
}

/// A search that fits the time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    /// The version of this layout: 1.
    pub format: u32,
    /// The SFTs. A shell adds its command.
    pub provenance: Provenance,
    /// The search's flags as names and values, but for `--segmentList`.
    pub settings: Vec<(String, String)>,
    /// The text of the file that `--segmentList` is to name.
    pub segment_list: String,
    /// The number of segments.
    pub segments: usize,
    /// The longest, in seconds.
    pub segment_length: f64,
    /// The number of sky points.
    pub sky_points: usize,
    /// The number of orbits at each; 0 for isolated sources.
    #[serde(default)]
    pub orbits: usize,
    /// Templates, band, memory, time and warnings.
    pub estimate: Estimate,
    /// The mean share of a signal's power that its best template loses.
    pub mismatch: Measured,
    /// The noise in 1/√Hz over the amplitude at which 90% of signals are louder than all Gaussian noise.
    pub depth: f64,
    /// That amplitude in the middle of the band, if the SFTs' noise could be read.
    #[serde(default)]
    pub h0: Option<f64>,
    /// If one search cannot hold the band, the `--unitBand` with which to split it. The memory is then one band's.
    #[serde(default)]
    pub unit_band: Option<f64>,
}

impl Proposal {
    /// The search's command line, with the segment list written into it.
    pub fn args(&self) -> Vec<String> {
        with_segments(&self.settings, &self.segment_list)
    }
}

/// Plans a search. If it falls to the CPU, so many Web `workers` share it; natively that is 1.
pub async fn propose(
    request: &PlanRequest,
    files: &dyn Files,
    workers: usize,
    progress: &mut dyn FnMut(f64),
) -> Result<Proposal> {
    let own = Options::parse(SEARCH_FLAGS, &request.args, files, &mut Vec::new())?;
    let goal = Goal {
        data: config::data(&own, &request.data_files)?,
        target: request.target,
        band: request.band,
        spin_downs: request.spin_downs,
        orbit: grid::orbit_ranges(&own)?,
        seconds: request.seconds,
    };
    // What is timed is the very search that the user will get.
    let with_own_flags = |spec: &SearchSpec| {
        let args = with_segments(&settings(spec, &own), &segment_list(spec));
        Ok(Config::from_args(&args, files)?.spec)
    };
    let machine = (&own.device_resources()?, workers);
    let planned = design_search(&goal, files, machine, &with_own_flags, progress).await?;
    Ok(Proposal {
        format: 1,
        settings: settings(&planned.spec, &own),
        segment_list: segment_list(&planned.spec),
        segments: planned.outline.timeline.centres.len(),
        segment_length: planned.outline.timeline.segment_length,
        sky_points: planned.outline.plan.grid.sky.len(),
        orbits: planned
            .outline
            .plan
            .grid
            .orbits
            .map_or(0, |own| own.count()),
        provenance: Provenance {
            inputs: planned.outline.plan.inputs,
            ..Provenance::new(&[])
        },
        estimate: planned.estimate,
        mismatch: planned.mismatch,
        depth: planned.depth,
        h0: planned.h0,
        unit_band: planned.unit_band,
    })
}

fn settings(spec: &SearchSpec, own: &Options) -> Vec<(String, String)> {
    let planned = (flags_of(spec).into_iter()).chain([("printCand1", "true".to_owned())]);
    let excludes_bsgl = own.boolean("computeBSGL") == Some(false) || own.is_on("SignalOnly");
    let is_excluded =
        |name: &str| name == "segmentList" || excludes_bsgl && BSGL_FLAGS.contains(&name);
    (planned.filter(|(name, _)| !is_excluded(name) && !own.given(name)))
        .chain(own.pairs().map(|(name, value)| (name, value.to_owned())))
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

fn segment_list(spec: &SearchSpec) -> String {
    let Segments::List(list) = &spec.segments else {
        unreachable!("the planner lists its segments");
    };
    list.iter().map(|own| print::segment(own) + "\n").collect()
}

fn with_segments(settings: &[(String, String)], list: &str) -> Vec<String> {
    let list = format!("{{{}}}", list.trim_end().replace('\n', ";"));
    let segments = ("segmentList".to_owned(), list);
    as_args(settings.iter().cloned().chain([segments]))
}
