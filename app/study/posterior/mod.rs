//! The posterior of one candidate's Doppler and amplitude parameters, from all the data coherently.

mod chains;
mod prior;
mod proposal;
mod sampler;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod types;
mod walker;

use std::ops::ControlFlow;

use self::prior::{NAMES, Offsets, Place, Prior};
use self::sampler::Sampler;
pub use self::types::{Marginal, Posterior, PosteriorRequest};
use self::walker::Amplitudes;
use super::WholeSearch;
use super::likelihood::Calibration;
use crate::Result;
use crate::astro::GpsTime;
use crate::engine::list::{Evaluator, SftSequence};
use crate::engine::{Device, SharedDevice};
use crate::error::SettingError;
use crate::formats::{Files, Provenance};
use crate::limits::within;
use crate::plan::{Coherent, ListedSfts};
use crate::signal::Template;

const METHOD: Coherent = Coherent::DEMODULATION;
const USUAL_STEPS: usize = 4000;
/// For each free Doppler parameter, noise may add about so much to a 2F of 20.
const NOISE_GAIN: f64 = 4.0;

/// Samples around `candidate`, whose spin holds at the `reference_time`. `progress` gets a guess at the fraction done.
pub(crate) async fn posterior(
    (sfts, files): (&ListedSfts, &dyn Files),
    device: &SharedDevice,
    (candidate, reference_time): (Template, GpsTime),
    request: &PosteriorRequest,
    progress: &mut dyn FnMut(f64) -> ControlFlow<()>,
) -> Result<Posterior> {
    request.check()?;
    let mut bins = sfts.bins_of(&candidate, reference_time, METHOD)?;
    // An orbit of no size has nothing to measure.
    let candidate = candidate.with_orbit(candidate.orbit.filter(|own| own.radius > 0.0));
    let skeleton = sfts.skeleton(files)?;
    let prior = Prior::new(
        candidate,
        &request.widths,
        &SftSequence::new(&skeleton, reference_time),
    )?;
    for corner in prior.corners() {
        let own = sfts.bins_of(&corner, reference_time, METHOD)?;
        bins = bins.start.min(own.start)..bins.end.max(own.end);
    }
    let (data, _) = sfts.load(bins.into(), files)?;
    let window = sfts.catalogue.windows(&data)[0];
    let (window_gain, noise_scale) = (
        sfts.catalogue.window_gain(&data),
        sfts.conditioning.noise_scale(),
    );
    let sample = async |device: &Device| {
        let evaluator = Evaluator::new(device, &data, reference_time, METHOD.terms).await?;
        let amplitudes = Amplitudes {
            calibration: Calibration::of(&evaluator, window_gain, noise_scale),
            h0: request.h0.unwrap_or([0.0, f64::MAX]),
        };
        let walkers =
            (request.walkers).unwrap_or(if let Device::Gpu(_) = device { 256 } else { 32 });
        let mut sampler = Sampler::new(
            (&evaluator, window),
            &prior,
            amplitudes,
            walkers,
            request.seed,
        )
        .await?;
        let chains = sampler
            .run(request.most_steps.unwrap_or(USUAL_STEPS), progress)
            .await?;
        let (is_converged, centre) = (chains.are_converged(), prior.values(&Offsets::zeros()));
        let priors = (prior.free.iter().map(|&at| (NAMES[at], prior.describe(at))))
            .chain(request.amplitude_priors());
        let fixed = (0..centre.len()).filter(|at| !prior.free.contains(at));
        Ok(Posterior {
            format: 1,
            provenance: Provenance::new(&[]),
            reference_time: reference_time.as_secs_f64(),
            parameters: (priors.enumerate())
                .map(|(at, (name, prior))| chains.marginal(at, name, prior))
                .collect(),
            fixed: fixed.map(|at| (NAMES[at].to_owned(), centre[at])).collect(),
            two_f: sampler.two_f,
            is_converged,
            walkers,
            steps: sampler.steps,
            warnings: doubts(&sampler, &prior, is_converged),
            samples: chains.thinned(),
        })
    };
    let mut warnings = Vec::new();
    let mut outcome = device.run(&mut warnings, sample).await?;
    outcome.warnings.extend(warnings);
    Ok(outcome)
}

fn doubts(sampler: &Sampler, prior: &Prior, is_converged: bool) -> Vec<String> {
    let offsets = Vec::from_iter(sampler.places.iter().map(|place| prior.offsets(place)));
    let is_cut = |at: &&usize| {
        50 * offsets
            .iter()
            .filter(|own| prior.is_at_edge(**at, own))
            .count()
            > offsets.len()
    };
    let cut = Vec::from_iter(prior.free.iter().filter(is_cut).map(|&at| NAMES[at]));
    let (cut_names, two_f) = (cut.join(", "), sampler.two_f);
    let is_faint = two_f < 20.0 + NOISE_GAIN * prior.free.len() as f64 && !prior.free.is_empty();
    let is_far = sampler.places.iter().sum::<Place>().norm() > sampler.places.len() as f64;
    let doubts = [
        (!is_converged).then(|| "the chains have not converged, so do not rely on these samples; allow more steps, or narrow the prior".to_owned()),
        is_faint.then(|| format!("2F is at most {two_f:.1}, which noise can reach; the posterior depends on its prior")),
        is_far.then(|| "the samples lie at a mismatch of over 1 from the candidate, so a higher peak may have been missed; follow the candidate up first".to_owned()),
        (!cut.is_empty()).then(|| format!("the posterior reaches the edge of the prior of {cut_names}; widen that, or check the candidate")),
    ];
    doubts.into_iter().flatten().collect()
}

impl PosteriorRequest {
    /// Makes the checks that need neither data nor a candidate.
    pub fn check(&self) -> Result<()> {
        within("walkers", self.walkers.unwrap_or(8) as u64, 8..=1024)?;
        within("steps", self.most_steps.unwrap_or(32) as u64, 32..=20_000)?;
        match self.h0 {
            Some([low, high]) if !(0.0 <= low && low < high && high < 1e30) => {
                Err(SettingError::invalid(
                    "h0",
                    "a lower and a higher amplitude, from 0 up",
                    format!("{low:?},{high:?}"),
                )
                .into())
            }
            _ => Ok(()),
        }
    }

    fn amplitude_priors(&self) -> [(&'static str, String); 4] {
        let h0 = (self.h0).map_or("above 0".to_owned(), |[low, high]| {
            format!("from {low:?} to {high:?}")
        });
        let ranges = [
            ("h0", &*h0),
            ("cosi", "from -1 to 1"),
            ("psi", "from -pi/4 to pi/4"),
            ("phi0", "from 0 to 2 pi"),
        ];
        ranges.map(|(name, range)| (name, format!("uniform {range}")))
    }
}

impl WholeSearch<'_> {
    /// The posterior of a candidate whose spin holds at the GPS time `epoch`, or else at the search's reference time.
    ///
    /// Unless the request says otherwise, a search of one sky point fixes the position, and a searched spin-down is free.
    pub async fn posterior(
        &self,
        candidate: Template,
        epoch: Option<f64>,
        request: &PosteriorRequest,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Posterior> {
        let (spec, grid, mut request) = (self.job.spec, &self.outline.plan.grid, request.clone());
        let searched = (2..4).filter(|&order| spec.grid.spin_downs[order - 1].width > 0.0);
        let sky = (grid.sky.len() == 1).then(|| ("sky".to_owned(), Some(0.0)));
        request.widths.splice(
            ..0,
            searched
                .map(|order| (NAMES[order].to_owned(), None))
                .chain(sky),
        );
        grid.check_kind(candidate.orbit.is_some())?;
        let candidate = candidate.moved(epoch.map_or(0.0, |epoch| self.reference_time() - epoch));
        let sfts = ListedSfts::read(&spec.data, &spec.segments, self.job.files)?;
        let progress = &mut |share| {
            progress(share);
            ControlFlow::Continue(())
        };
        let (data, candidate) = ((&sfts, self.job.files), (candidate, grid.reference_time));
        let outcome = posterior(data, &self.device, candidate, &request, progress).await?;
        Ok(Posterior {
            provenance: self.provenance(),
            ..outcome
        })
    }
}
