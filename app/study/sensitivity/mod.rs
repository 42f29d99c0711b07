//! Injects signals into a search's data, and measures how strong they must be for it to find them.
//!
//! [`parts`] divides the work, [`Part::measure`] does one part whatever else runs, and [`join`] gives the limits.

mod bands;
mod campaign;
mod curve;
mod exclusion;
mod fit;
mod gains;
mod injector;
mod join;
mod local;
mod log;
mod maximum;
mod orbits;
mod outliers;
mod part;
mod population;
mod portion;
mod response;
mod spectrum;
mod tables;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod threshold;
mod toplist;
mod types;

use self::bands::{MOST_INJECTIONS, Part, parts};
use self::curve::Analytic;
use self::join::join;
use self::local::recoveries;
pub use self::log::TrialLog;
pub use self::part::PartOutcome;
use self::population::{Population, WHOLE_GRID};
pub use self::portion::Injections;
pub(super) use self::threshold::noise_record;
pub use self::types::{
    BandLimit, BandMark, Efficiency, Losses, SearchResult, Sensitivity, SensitivityRequest,
    SkyChoice, Stage, Threshold, Trial,
};
use super::{Measured, WholeSearch};
use crate::Result;
use crate::engine::list::SftSequence;
use crate::error::StudyError;
use crate::plan::Plan;
use crate::search::SearchJob;
use crate::stats::distributions::loudest_in_noise;

const MOST_STRAINS: usize = 100;
const INJECTIONS: std::ops::RangeInclusive<usize> = 10..=MOST_INJECTIONS;

/// Measures the search `job`. `progress` gets the fraction done.
pub async fn sensitivity(
    job: SearchJob<'_>,
    request: &SensitivityRequest<'_>,
    progress: &mut dyn FnMut(f64),
) -> Result<Sensitivity> {
    request.check()?;
    let mut warnings = Vec::new();
    let whole = WholeSearch::open(job, &mut warnings)?;
    let (parts, mut outcomes) = (parts(&whole, request)?, Vec::new());
    for (done, part) in parts.iter().enumerate() {
        let on_part = &mut |share| progress((done as f64 + share) / parts.len() as f64);
        outcomes.push(Part::measure(part, &whole, request, None, on_part).await?);
    }
    Ok(join(&whole, request, outcomes, warnings))
}

impl SensitivityRequest<'_> {
    /// Fails if no search could serve it.
    pub fn check(&self) -> Result<()> {
        if (self.injections).is_some_and(|count| !INJECTIONS.contains(&count)) {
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

    /// The toplist that sets the thresholds, if one does.
    fn toplist(&self) -> Option<SearchResult<'_>> {
        self.result.filter(|_| self.threshold.value.is_none())
    }
}

/// The mean of two or more `values`, with its standard error.
fn mean(values: impl Iterator<Item = f64> + Clone) -> Measured {
    let count = values.clone().count() as f64;
    let value = values.clone().sum::<f64>() / count;
    let squares: f64 = values.map(|own| (own - value).powi(2)).sum();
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
    coherent_threshold: Option<f64>,
) -> Result<(Measured, f64)> {
    let population = Population::new(&plan.grid, SkyChoice::Region, 0);
    let segments = sequence.segments.len();
    let loudest = segments as f64 * loudest_in_noise(plan.grid.template_count() as f64, segments);
    let recoveries = recoveries(
        sequence,
        &plan.grid,
        &population,
        WHOLE_GRID,
        count,
        loudest,
    );
    // A follow-up wins back the mismatch, but has a threshold of its own.
    let whole = |own: &curve::Recovery| curve::Recovery {
        mismatch: 0.0,
        gain: 1.0,
        ..*own
    };
    let followed = Vec::from_iter(recoveries.iter().map(whole));
    let confirmed =
        coherent_threshold.map_or(0.0, |two_f| Analytic::new(&followed, two_f, 1).limit());
    let limit = Analytic::new(&recoveries, loudest, segments)
        .limit()
        .max(confirmed);
    Ok((
        mean(recoveries.iter().map(|own| own.mismatch)),
        sequence.noise() / (limit * sequence.unit_strain),
    ))
}
