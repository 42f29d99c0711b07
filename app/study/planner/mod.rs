//! Sets up the deepest search that fits a time on this device.

mod campaign;
mod design;
mod estimate;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod forecast_tests;
mod goal;
mod probe;
mod segments;
mod settings;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use self::design::{Calibration, Design, Layout};
pub(crate) use self::estimate::Estimator;
pub use self::estimate::{Estimate, estimate};
pub use self::goal::{Goal, Target};
use super::follow_up::Follower;
use super::sensitivity::forecast;
use super::{FollowUpRequest, Measured, Searched};
use crate::Result;
use crate::data::{BinRange, Catalogue, Data, Segmentation, Timeline};
use crate::engine::list::SftSequence;
use crate::engine::{Device, DeviceKind, SharedDevice};
use crate::error::SettingError;
use crate::formats::{Files, rounded};
use crate::parallel::*;
use crate::plan::{self, DataSpec, DeviceChoice, Outline, Resources, SearchSpec};
use crate::signal::unit_offset;

/// Set-ups that are timed, at most. Each corrects the model for the next.
const TRIES: usize = 5;
/// The share of the time that is aimed at, and the least that ends the tries.
const AIM: f64 = 0.92;
const ENOUGH: f64 = 0.75;
/// One thread of the CPU engine against the models' GPU.
const THREAD_TIME_RATIO: f64 = 1000.0;
/// Sources on which the mismatch is measured.
const SOURCES: usize = 128;
/// A range of the second spin-down that is shorter than this by the coherent metric is one value.
const NEGLIGIBLE: f64 = 0.5;

/// The most bins, in the middle of the band, in which each SFT's noise is measured.
const NOISE_BINS: i64 = 512;

/// A search that fits the time.
pub struct Planned {
    /// Before the caller's changes.
    pub spec: SearchSpec,
    /// After them, like all that follows. Of a campaign, it is the band in the middle.
    pub outline: Outline,
    /// The width in Hz of a campaign's bands, if one search cannot hold the whole.
    pub unit_band: Option<f64>,
    pub estimate: Estimate,
    /// The mean share of a signal's power that its best template loses.
    pub mismatch: Measured,
    /// The noise in 1/√Hz over the amplitude at which 90% of signals are louder than all Gaussian noise and confirmed.
    pub depth: f64,
    /// That amplitude in the middle of the band, if the noise could be read.
    pub h0: Option<f64>,
}

/// Makes the caller's changes to each set-up before it is timed.
type Adjust<'a> = &'a dyn Fn(&SearchSpec) -> Result<SearchSpec>;

/// Plans a search. On the CPU, so many `workers` share the sweep. `progress` gets the fraction done.
pub async fn design_search(
    goal: &Goal,
    files: &dyn Files,
    (resources, workers): (&Resources, usize),
    adjust: Adjust<'_>,
    progress: &mut dyn FnMut(f64),
) -> Result<Planned> {
    let mut ranges = goal.ranges()?;
    let data = one_segment(&goal.data, files)?;
    let sequence = SftSequence::new(&data, data.segments[0].centre);
    let coherent = sequence.metrics(sequence.segments.clone()).metric;
    if ranges.spins[2][1] * coherent.heights(&[0, 1, 2].map(unit_offset))[2] < NEGLIGIBLE {
        ranges.spins[2] = [0.5 * ranges.spins[2][1], 0.0];
    }
    let layouts: Vec<Layout> = (segments::all_lists(&sequence).into_par_iter())
        .map(|list| Layout::new(&sequence, list, ranges))
        .collect();
    let estimator = Estimator::open(resources, files, workers).await?;
    let time = async |design: &Design<'_>, calibration: Calibration| {
        let (mut spacings, mut warnings) = (design.spacings, Vec::new());
        let times = segments::times(&design.layout.segments, &sequence);
        let mut spec = settings::search(&ranges, &mut spacings, times, data.detectors.len());
        (spec.data, spec.grid.orbit) = (goal.data.clone(), design.layout.orbit(&spacings));
        let whole = adjust(&spec)?;
        let unit_band = campaign::band_width(&whole, &data);
        let outline = plan::outline(
            &campaign::band(&whole, unit_band, 0.5),
            files,
            &mut warnings,
        )?;
        let (skeleton, bands) = (
            outline.skeleton()?,
            unit_band.map_or(1.0, |width| whole.grid.frequency.width / width),
        );
        let (mut estimate, sweep) = estimator.estimate_bands(&outline, &skeleton, bands).await?;
        estimate.warnings = warnings;
        let modelled = design.layout.seconds(&spacings, calibration);
        Ok(Timed {
            spec,
            estimate,
            outline,
            unit_band,
            sweep,
            modelled,
        })
    };
    let device = match estimator.kind() {
        DeviceKind::Gpu => 1.0,
        _ => THREAD_TIME_RATIO / (current_num_threads() * estimator.workers) as f64,
    };
    let mut best = fit(&layouts, goal.seconds, device, time, progress).await?;
    let (outline, estimate) = (best.outline, &mut best.estimate);
    for end in 0..2 {
        let spec = campaign::band(&adjust(&best.spec)?, best.unit_band, end as f64);
        let own = plan::outline_on(
            Some(outline.catalogue.clone()),
            &spec,
            files,
            &mut Vec::new(),
        )?;
        estimate.band[end] = estimate::band(&own)[end];
        if let Err(short) = (own.conditioning).check_band(&own.catalogue, &own.timeline) {
            estimate.warnings.push(short.to_string());
        }
    }
    estimate.warnings.dedup();
    let noisy = with_real_noise(&outline, files);
    if let Err(error) = &noisy
        && estimate.warnings.is_empty()
    {
        estimate.warnings.push(format!(
            "the depth assumes the same noise in all SFTs, because {error}"
        ));
    }
    let is_measured = noisy.is_ok();
    let data = noisy.or_else(|_| outline.skeleton())?;
    let searched = Searched::new(
        &outline,
        data,
        SharedDevice::open(&DeviceChoice::Cpu),
        resources,
    );
    let evaluator = searched.evaluator(&Device::Cpu).await?;
    let threshold =
        Follower::new(&searched, &evaluator, &FollowUpRequest::default()).typical_threshold();
    let (mismatch, depth) =
        forecast(&evaluator.sequence, &outline.plan, SOURCES, Some(threshold)).await?;
    let (depth, noise) = (depth * searched.window_gain, evaluator.sequence.noise());
    progress(1.0);
    Ok(Planned {
        spec: best.spec,
        outline,
        estimate: best.estimate,
        mismatch,
        depth,
        h0: is_measured.then_some(noise / depth),
        unit_band: best.unit_band,
    })
}

/// The search's SFTs with the weights of their noise, and no bins.
fn with_real_noise(outline: &Outline, files: &dyn Files) -> Result<Data> {
    let (mut narrow, kept) = (outline.clone(), outline.conditioning.kept);
    let middle = kept.first + kept.count as i64 / 2;
    narrow.conditioning.kept = kept.around(&(middle..middle), NOISE_BINS / 2);
    narrow.recalculation_band = None;
    narrow.conditioning.injections.clear();
    let mut data = narrow.load(files)?.data;
    (data
        .segments
        .iter_mut()
        .flat_map(|segment| &mut segment.streams))
    .for_each(|stream| stream.bins = Vec::new());
    Ok(Data { kept, ..data })
}

/// Of the search alone.
#[cfg(all(test, not(target_arch = "wasm32")))]
async fn mismatch_and_depth(plan: &plan::Plan, skeleton: &Data) -> Result<(Measured, f64)> {
    forecast(
        &SftSequence::new(skeleton, plan.grid.mid_time),
        plan,
        SOURCES,
        None,
    )
    .await
}

/// All the SFTs as one segment.
fn one_segment(spec: &DataSpec, files: &dyn Files) -> Result<Data> {
    let catalogue = Catalogue::read(&spec.sfts, spec.start_times.clone(), files, &mut Vec::new())?;
    let all = Segmentation::Stacks {
        length: f64::INFINITY,
        most: 1,
    };
    let timeline = Timeline::new(&catalogue, &all, &mut Vec::new())?;
    let (ephemeris, bins) = (spec.read_ephemeris(files)?, BinRange { first: 0, count: 1 });
    Data::skeleton(&catalogue, &timeline, bins, &ephemeris)
}

/// A set-up that has been timed. Its mismatch and depth are not yet known.
struct Timed {
    spec: SearchSpec,
    estimate: Estimate,
    outline: Outline,
    unit_band: Option<f64>,
    /// The measured and the modelled seconds of its sweep.
    sweep: f64,
    modelled: f64,
}

/// The longest of a few set-ups that fits the `budget`, on a `device` so many times slower than the models'.
async fn fit(
    layouts: &[Layout],
    budget: f64,
    device: f64,
    time: impl AsyncFn(&Design<'_>, Calibration) -> Result<Timed>,
    progress: &mut dyn FnMut(f64),
) -> Result<Timed> {
    let (mut best, mut quickest) = (None::<Timed>, f64::INFINITY);
    let (mut correction, mut overhead) = (1.0, 0.0);
    for turn in 0..TRIES {
        let calibration = Calibration { device, correction };
        let for_sweep = (AIM * budget - overhead).max(0.05 * budget);
        let design =
            design::best(layouts, for_sweep, calibration).ok_or(SettingError::TooFewSfts)?;
        let timed = time(&design, calibration).await?;
        let seconds = timed.estimate.seconds;
        correction *= timed.sweep / timed.modelled;
        (overhead, quickest) = (seconds - timed.sweep, quickest.min(seconds));
        let is_longest = (best.as_ref()).is_none_or(|best| seconds > best.estimate.seconds);
        if seconds <= budget && is_longest {
            best = Some(timed);
        }
        // The finest grid may need far less than the time, and the coarsest far more.
        let is_finest = seconds <= budget && design.seconds < 0.5 * for_sweep;
        let is_coarsest = turn > 0 && design.seconds > for_sweep;
        if (ENOUGH * budget..=budget).contains(&seconds) || is_finest || is_coarsest {
            break;
        }
        progress((turn + 1) as f64 / (TRIES + 2) as f64);
    }
    let [budget, quickest] = [budget, quickest].map(|seconds| rounded(seconds, 3));
    Ok(best.ok_or(SettingError::BudgetTooSmall { budget, quickest })?)
}
