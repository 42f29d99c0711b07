//! Injects signals into a search's data, and measures how strong they must be for it to find them.

mod campaign;
mod curve;
mod injector;
mod local;
mod maximum;
mod population;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod threshold;
mod types;

use self::curve::{Analytic, Recovery};
use self::injector::Injector;
use self::local::LocalSearch;
use self::population::{Population, WHOLE_GRID};
use self::threshold::Criterion;
pub(super) use self::threshold::noise_record;
pub use self::types::{
    Efficiency, Sensitivity, SensitivityRequest, SkyChoice, Stage, Threshold, Trial,
};
use super::{Measured, Searched};
use crate::Result;
use crate::engine::list::SftSequence;
use crate::engine::{Device, in_parallel};
use crate::error::StudyError;
use crate::formats::statistic_name;
use crate::plan::{self, Plan};
use crate::search::SearchJob;
use crate::signal::AntennaMatrix;
use crate::stats::distributions::{chi2_tail, loudest_in_noise};

const MOST_STRAINS: usize = 100;
const INJECTIONS: std::ops::RangeInclusive<usize> = 10..=100_000;
/// Sources that the analytic estimate averages over.
const ANALYTIC_SOURCES: usize = 64;
/// The share of the work that goes into the mismatches.
const MISMATCH_SHARE: f64 = 0.3;

/// Measures the search `job`. `progress` gets the fraction done.
pub async fn sensitivity(
    job: SearchJob<'_>,
    request: &SensitivityRequest,
    progress: &mut dyn FnMut(f64),
) -> Result<Sensitivity> {
    request.check()?;
    let mut warnings = Vec::new();
    let mut outline = plan::outline(job.spec, job.files, &mut warnings)?;
    if outline.plan.grid.sky.is_empty() {
        return Err(StudyError::NoSkyPoint.into());
    }
    let searched = Searched::load(&mut outline, job)?;
    let (plan, data) = (&searched.plan, &searched.data);
    let sequence = SftSequence::new(data, plan.grid.mid_time);
    let unit_strain = sequence.unit_strain / searched.window_gain;
    let criterion = Criterion::new(request.threshold, plan, data, searched.noise_scale)?;
    // Against bins that are all scaled alike, the whitened ones show the noise at each frequency.
    let plain = match outline
        .conditioning
        .assumed_noise
        .replace(vec![sequence.noise()])
    {
        Some(_) => None,
        None => Some(outline.load(job.files)?.data),
    };
    let plain = plain
        .as_ref()
        .map(|data| SftSequence::new(data, plan.grid.mid_time));

    let cleaned = outline.catalogue.cleaned(data.kept, job.files)?;
    let population = Population::new(&plan.grid, request.sky, request.seed);
    let inject = async |device: &_| {
        let on_mismatch = &mut |share| progress(MISMATCH_SHARE * share);
        let noise_free = LocalSearch::new(device, &sequence, &plan.grid, 0);
        let recoveries = recoveries(
            &noise_free,
            &population,
            request.injections.min(ANALYTIC_SOURCES),
            criterion.sum,
            on_mismatch,
        )
        .await?;
        let analytic = Analytic::new(&recoveries, criterion.sum, data.segments.len());
        let search = LocalSearch::new(device, &sequence, &plan.grid, request.templates);
        let campaign = Injector {
            searched: &searched,
            lines: &request.lines,
            unit_strain,
            search: &search,
            plain: plain.as_ref(),
            cleaned: &cleaned,
            population: &population,
            criterion: &criterion,
        };
        let guess = analytic.limit() * unit_strain;
        let on_trials = &mut |share| progress(MISMATCH_SHARE + (1.0 - MISMATCH_SHARE) * share);
        let trials = campaign
            .run(request.injections, &request.strains, guess, on_trials)
            .await?;
        Ok((recoveries, analytic, trials, search.templates()))
    };
    let (recoveries, analytic, trials, templates) =
        searched.on_device(&mut warnings, inject).await?;

    let mut efficiency = campaign::tally(&trials);
    for point in efficiency.iter_mut().filter(|_| criterion.is_analytic()) {
        point.analytic = Some(analytic.efficiency(point.h0 / unit_strain));
    }
    let removed = trials.iter().filter(|trial| trial.power == 0.0).count();
    let has_limit = removed as f64 <= (1.0 - curve::CONFIDENCE) * trials.len() as f64;
    let upper_limit = curve::limit(&efficiency).filter(|_| has_limit);
    if !cleaned.is_empty() {
        let bands = cleaned.iter().map(|(detector, bins)| {
            let [low, high] = [bins.start, bins.end - 1].map(|bin| bin as f64 / data.sft_duration);
            format!("{detector} {low:.4} to {high:.4} Hz")
        });
        warnings.push(format!(
            "cleaning removes {removed} of {} signals entirely, and there is no upper limit {}; \
             the cleaned bands are {}",
            trials.len(),
            if has_limit {
                "for such signals"
            } else {
                "for this band"
            },
            Vec::from_iter(bands).join(", ")
        ));
    }
    let alone = recoveries.iter().map(|&own| Recovery { gain: 1.0, ..own });
    let one_template = Analytic::new(&Vec::from_iter(alone), criterion.sum, data.segments.len());
    warnings.extend(caveats(
        request,
        templates,
        data.segments.len(),
        &criterion,
        has_limit && upper_limit.is_none(),
    ));
    Ok(Sensitivity {
        format: 1,
        provenance: searched.provenance(),
        statistic: statistic_name(criterion.scoring.statistic).to_owned(),
        threshold: criterion.value,
        templates,
        noise: sequence.noise(),
        mismatch: mean_mismatch(&recoveries),
        upper_limit,
        depth: upper_limit.map(|Measured { value, error }| Measured {
            value: sequence.noise() / value,
            error: sequence.noise() * error / (value * value),
        }),
        analytic_limit: (has_limit && criterion.is_analytic())
            .then(|| analytic.limit() * unit_strain),
        one_template_limit: (has_limit && criterion.is_analytic())
            .then(|| one_template.limit() * unit_strain),
        efficiency,
        reference_time: plan.grid.reference_time.as_secs_f64(),
        trials,
        warnings,
    })
}

impl SensitivityRequest {
    /// Fails if no search could serve it.
    pub fn check(&self) -> Result<()> {
        if !INJECTIONS.contains(&self.injections) {
            let (least, most) = INJECTIONS.into_inner();
            return Err(StudyError::InjectionCount { least, most }.into());
        }
        if self.strains.iter().any(|h0| !(1e-60..1e30).contains(h0))
            || self.strains.len() > MOST_STRAINS
        {
            return Err(StudyError::Amplitudes { most: MOST_STRAINS }.into());
        }
        Ok(())
    }
}

fn caveats(
    request: &SensitivityRequest,
    templates: u64,
    segments: usize,
    criterion: &Criterion,
    misses_limit: bool,
) -> Vec<String> {
    let dof = 4.0 * segments as f64;
    let by_noise = 1.0 - (-chi2_tail(criterion.sum, dof) * templates as f64).exp();
    let caveats = [
        (criterion.is_analytic() && by_noise > 0.05).then(|| format!(
            "noise alone passes the threshold around up to {:.0}% of the injections, which then count as found; \
             raise the threshold or lower --templates",
            100.0 * by_noise
        )),
        (templates < request.templates).then(|| format!("the grid has only {templates} templates near an injection")),
        misses_limit.then(|| "the amplitudes that were tried do not enclose an efficiency of 90%, \
            so there is no upper limit; give others with --h0".to_owned()),
    ];
    caveats.into_iter().flatten().collect()
}

/// Searches around each of the first `count` sources without noise. `threshold` is on the sum of 2F.
async fn recoveries(
    search: &LocalSearch<'_>,
    population: &Population<'_>,
    count: usize,
    threshold: f64,
    progress: &mut dyn FnMut(f64),
) -> Result<Vec<Recovery>> {
    let excess = threshold - 4.0 * search.sequence.segments.len() as f64;
    in_parallel(count, progress, async |number| {
        let source = population.source(number, WHOLE_GRID);
        let (mut baseband, response) = (search.baseband(&source), source.response());
        baseband.add_signal(&|_, view| response(view.antenna));
        let matrix = AntennaMatrix::of(baseband.views.iter().map(|view| view.antenna));
        let best = search.best_templates(&source, baseband).await?;
        let found = best.first().map_or(0.0, |best| best.power);
        Ok(Recovery {
            matrix,
            mismatch: (1.0 - found / matrix.snr_squared(source.cosi, source.psi)).clamp(0.0, 1.0),
            gain: maximum::gain(&best, &search.metrics, excess),
        })
    })
    .await
}

fn mean_mismatch(recoveries: &[Recovery]) -> Measured {
    let (count, all) = (
        recoveries.len() as f64,
        recoveries.iter().map(|r| r.mismatch),
    );
    let value = all.clone().sum::<f64>() / count;
    let squares: f64 = all.map(|mismatch| (mismatch - value).powi(2)).sum();
    Measured {
        value,
        error: (squares / (count * (count - 1.0))).sqrt(),
    }
}

/// The mean mismatch of `count` sources, and the depth in 1/√Hz that it leaves a search of Gaussian
/// noise whose loudest template is the threshold. The SFTs need no bins.
pub(super) async fn forecast(
    sequence: &SftSequence<'_>,
    plan: &Plan,
    count: usize,
) -> Result<(Measured, f64)> {
    let population = Population::new(&plan.grid, SkyChoice::Region, 0);
    let segments = sequence.segments.len();
    let loudest = segments as f64 * loudest_in_noise(plan.grid.template_count() as f64, segments);
    let search = LocalSearch::new(&Device::Cpu, sequence, &plan.grid, 0);
    let recoveries = recoveries(&search, &population, count, loudest, &mut |_| ()).await?;
    let limit = Analytic::new(&recoveries, loudest, segments).limit();
    Ok((
        mean_mismatch(&recoveries),
        sequence.noise() / (limit * sequence.unit_strain),
    ))
}
