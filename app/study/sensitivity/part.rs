//! The limits of the bands that are loaded together.

use std::f64::consts::TAU;

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::bands::{PER_BAND, Part, narrowest};
use super::campaign::{self, Campaign};
use super::curve::{Analytic, CONFIDENCES, Curve, Recovery};
use super::exclusion::Exclusion;
use super::gains::Gains;
use super::injector::{Injector, Order, Setup};
use super::local::recoveries;
use super::log::TrialLog;
use super::outliers;
use super::population::Population;
use super::response::Responses;
use super::spectrum;
use super::threshold::Criterion;
use super::types::{BandLimit, BandMark, Losses, SensitivityRequest, Threshold, Trial};
use crate::Result;
use crate::engine::list::SftSequence;
use crate::engine::{Device, overlap};
use crate::error::StudyError;
use crate::plan::Stretch;
use crate::stats::distributions::chi2_threshold;
use crate::study::{Measured, Searched, USUAL_FALSE_ALARM, WholeSearch};

/// Sources that the analytic estimate averages over: one for so many injections, and the fewest and the most.
const INJECTIONS_PER_SOURCE: usize = 6;
const SOURCES: [usize; 2] = [10, 64];
/// Injections that meet the same noise in a very narrow search.
pub(super) const PER_REALISATION: usize = 8;
/// The factor by which a limit may lie beyond amplitudes that were not given.
const EXTRAPOLATION: f64 = 1.3;

/// The greatest amplitude, against one SFT's noise, that the engines' single precision can hold.
const LOUDEST: f64 = 1e12;

/// What one part gives.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PartOutcome {
    pub(super) bands: Vec<BandOutcome>,
    /// The fewest templates around an injection.
    pub(super) templates: Option<u64>,
    pub(super) warnings: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct BandOutcome {
    pub limit: BandLimit,
    pub trials: Vec<Trial>,
    /// The measured efficiency, if it gives a limit.
    pub curve: Option<Curve>,
    /// The analytic estimates, with all templates and with one.
    pub analytic: Option<[Curve; 2]>,
}

/// A part's data, and what its bands share.
struct Loaded<'a> {
    request: &'a SensitivityRequest<'a>,
    searched: &'a Searched,
    sequence: &'a SftSequence<'a>,
    gains: Gains,
    population: &'a Population<'a>,
    responses: Responses<'a>,
    /// Whether the search has too few frequencies for its injections to meet different noise.
    is_narrow: bool,
}

impl Part {
    /// Of `request.result` it uses only the columns' names. `progress` gets the fraction done.
    pub(crate) async fn measure(
        &self,
        whole: &WholeSearch<'_>,
        request: &SensitivityRequest<'_>,
        mut log: Option<&mut TrialLog<'_>>,
        progress: &mut dyn FnMut(f64),
    ) -> Result<PartOutcome> {
        let band = |edges: &[f64]| BandLimit {
            frequency: [edges[0], edges[1]],
            ..BandLimit::default()
        };
        let mut bands = Vec::from_iter(self.edges.windows(2).map(band));
        if self.numbers.is_empty() {
            bands.iter_mut().for_each(leave_unmeasured);
            return Ok(PartOutcome::without_trials(bands));
        }
        let (low, high) = (self.edges[0], self.edges[bands.len()]);
        let searched = &whole.load(Stretch { low, high })?;
        let (data, grid) = (&searched.data, &searched.plan.grid);
        let sequence = &SftSequence::new(data, grid.mid_time);
        // Against bins that are all scaled alike, the whitened ones show the noise at each frequency. The median's
        // own scatter magnifies noise by `noise_scale`, but not a signal, which raises the median about as much.
        let unit = sequence.noise() / searched.noise_scale.sqrt();
        let plain = match whole.outline.conditioning.assumed_noise {
            Some(_) => None,
            None => Some(whole.load_plain(searched, unit)?),
        };
        let plain = (plain.as_ref()).map(|data| SftSequence::new(data, grid.mid_time));
        if (request.strains.iter()).any(|h0| *h0 > LOUDEST * sequence.unit_strain) {
            return Err(StudyError::TooLoud.into());
        }
        let population = &Population::new(grid, self.sky, request.seed);
        let [notches, lines] = spectrum::notches_and_lines(data);
        let replaced = whole
            .outline
            .catalogue
            .cleaned(data.kept, whole.job.files)?;
        let loaded = Loaded {
            request,
            searched,
            sequence,
            gains: Gains::new(
                sequence,
                plain.as_ref(),
                &[&replaced[..], &notches].concat(),
            ),
            population,
            responses: Responses::new(sequence, population, [low, high]),
            is_narrow: whole.job.spec.grid.frequency.width.abs() < narrowest(whole),
        };

        if self.listed.is_empty() {
            let threshold = loaded.criterion(request.threshold.value)?.value;
            bands
                .iter_mut()
                .for_each(|band| band.threshold = Some(threshold));
        } else {
            outliers::set_thresholds(&mut bands, &self.listed, (whole, searched), request).await?;
        }
        let exclusion = Exclusion {
            shifts: loaded.responses.shifts(grid),
            sft_duration: data.sft_duration,
            narrowest: narrowest(whole),
        };
        let causes = [
            (&replaced, BandMark::Cleaned, "cleaning has replaced"),
            (&notches, BandMark::Cleaned, "the data are zero at"),
            (&lines, BandMark::Disturbed, "a strong line lies at"),
        ];
        let pieces = |band: BandLimit| {
            // Only a toplist can tell a line from a loud signal.
            let is_open =
                matches!(band.mark, None | Some(BandMark::Saturated)) && !self.listed.is_empty();
            exclusion.split(band, &causes[..2 + usize::from(is_open)])
        };
        let mut bands = Vec::from_iter(bands.into_iter().flat_map(pieces));
        for band in &mut bands {
            band.noise = Some(spectrum::noise_in(band.frequency, sequence, plain.as_ref()));
        }

        let mut warnings = Vec::new();
        let inject = async |device: &_| {
            loaded
                .inject(device, bands.clone(), self, log.as_deref_mut(), progress)
                .await
        };
        let mut outcome = searched.on_device(&mut warnings, inject).await?;
        outcome.warnings.extend(warnings);
        outcome.warnings.extend((self.sky != request.sky).then(|| {
            "the listed sky points lie too far apart to cover a region, so the limits hold only for sources at those points".to_owned()
        }));
        Ok(outcome)
    }
}

impl PartOutcome {
    fn without_trials(bands: Vec<BandLimit>) -> Self {
        let band = |limit| BandOutcome {
            limit,
            ..BandOutcome::default()
        };
        Self {
            bands: bands.into_iter().map(band).collect(),
            ..Self::default()
        }
    }
}

fn leave_unmeasured(band: &mut BandLimit) {
    let reason = format!(
        "there are too few --injections to give every band {}",
        PER_BAND[0]
    );
    band.exclude(BandMark::Unmeasured, reason);
}

impl Loaded<'_> {
    fn criterion(&self, value: Option<f64>) -> Result<Criterion> {
        let Searched {
            plan,
            data,
            noise_scale,
            ..
        } = self.searched;
        let threshold = Threshold {
            value,
            ..self.request.threshold
        };
        Criterion::new(threshold, plan, data, *noise_scale)
    }

    /// Shares the injections of `part` among those of `bands` that have a threshold.
    async fn inject(
        &self,
        device: &Device,
        bands: Vec<BandLimit>,
        part: &Part,
        mut log: Option<&mut TrialLog<'_>>,
        progress: &mut dyn FnMut(f64),
    ) -> Result<PartOutcome> {
        let (mut outcome, count) = (PartOutcome::without_trials(bands), part.numbers.len());
        let mut open =
            Vec::from_iter((outcome.bands.iter_mut()).filter(|own| own.limit.threshold.is_some()));
        let affordable = open.len().min((count / PER_BAND[0]).max(1));
        (open.drain(affordable..)).for_each(|band| leave_unmeasured(&mut band.limit));
        let criteria = open.iter().map(|band| self.criterion(band.limit.threshold));
        let criteria = criteria.collect::<Result<Vec<_>>>()?;
        let Some(criterion) = criteria.first() else {
            return Ok(outcome);
        };

        let (grid, request) = (&self.searched.plan.grid, self.request);
        let setup = Setup {
            lines: &request.lines,
            gains: &self.gains,
            population: self.population,
            scoring: criterion.scoring,
            templates: request.templates,
        };
        let evaluator = self.searched.evaluator(device).await?;
        let analytic = || {
            recoveries(
                self.sequence,
                grid,
                self.population,
                [part.edges[0], part.edges[part.edges.len() - 1]],
                (count / INJECTIONS_PER_SOURCE).clamp(SOURCES[0], SOURCES[1]),
                criterion.sum,
            )
        };
        let (injector, recoveries) = overlap(
            async || {
                let injector = Injector::new(self.searched, &evaluator, setup);
                // This has a GPU compile and test its kernels.
                injector.trials(&[], &mut |_| ()).await.map(|_| injector)
            },
            analytic,
        )
        .await;
        let injector = injector?;
        let mut campaigns = Vec::new();
        for (at, (band, criterion)) in open.iter_mut().zip(&criteria).enumerate() {
            let [first, end] = [at, at + 1].map(|at| part.numbers.start + count * at / affordable);
            campaigns.push(Campaign {
                band: band.limit.frequency,
                threshold: criterion.value,
                numbers: first..end,
                guess: self.estimate(band, criterion, &recoveries),
                trials: Vec::new(),
                outcomes: Vec::new(),
            });
        }

        let inject = async |orders: &[Order], progress: &mut dyn FnMut(f64)| match self.is_narrow {
            true => self.in_fresh_noise(device, setup, orders, progress).await,
            false => injector.trials(orders, progress).await,
        };
        log.iter_mut().for_each(|log| log.rewind());
        let trials = async |orders: &[Order], progress: &mut dyn FnMut(f64)| match &mut log {
            Some(log) => log.complete(orders, &inject, progress).await,
            None => inject(orders, progress).await,
        };
        campaign::run(
            &mut campaigns,
            &request.strains,
            &self.responses,
            trials,
            progress,
        )
        .await?;
        for (band, campaign) in open.into_iter().zip(campaigns) {
            self.conclude(band, campaign);
        }
        outcome.templates = Some(injector.search.templates());
        Ok(outcome)
    }

    /// Gives `band` its analytic estimates, and returns the amplitude at which its limit is expected.
    fn estimate(
        &self,
        band: &mut BandOutcome,
        criterion: &Criterion,
        recoveries: &[Recovery],
    ) -> f64 {
        let (searched, segments) = (self.searched, self.sequence.segments.len());
        let noise = (band.limit.noise).map_or(1.0, |noise| noise / self.sequence.noise());
        let unit_strain = noise * self.sequence.unit_strain / searched.window_gain;
        let altered =
            |alter: fn(Recovery) -> Recovery| Vec::from_iter(recoveries.iter().copied().map(alter));
        let analytic = Analytic::new(recoveries, criterion.sum, segments);
        // In a small search, the follow-up's threshold on the coherent 2F can be the higher one.
        let coherent = chi2_threshold(
            USUAL_FALSE_ALARM / searched.plan.grid.template_count() as f64,
            4.0,
        );
        let matched = altered(|own| Recovery {
            mismatch: 0.0,
            gain: 1.0,
            ..own
        });
        let guess = analytic
            .limit()
            .max(Analytic::new(&matched, coherent, 1).limit())
            * unit_strain;
        band.analytic = criterion.is_analytic().then(|| {
            let alone = Analytic::new(
                &altered(|own| Recovery { gain: 1.0, ..own }),
                criterion.sum,
                segments,
            );
            [analytic, alone].map(|own| Curve::new(guess, |h0| own.efficiency(h0 / unit_strain)))
        });
        guess
    }

    /// A limit is a statement about all the noise that the detectors could have had. Giving each SFT
    /// a random phase makes new noise with the same spectrum.
    async fn in_fresh_noise(
        &self,
        device: &Device,
        setup: Setup<'_>,
        orders: &[Order],
        progress: &mut dyn FnMut(f64),
    ) -> Result<Vec<Trial>> {
        let mut trials = Vec::new();
        for together in orders.chunks(PER_REALISATION) {
            let mut searched = self.searched.clone();
            let mut random = ChaCha8Rng::seed_from_u64(!self.request.seed);
            random.set_stream(together[0].number as u64);
            let streams = (searched.data.segments.iter_mut()).flat_map(|own| &mut own.streams);
            for sft in
                streams.flat_map(|own| own.bins.chunks_exact_mut(self.searched.data.kept.count))
            {
                let turn = Complex32::cis(random.random_range(0.0..TAU) as f32);
                sft.iter_mut().for_each(|bin| *bin *= turn);
            }
            let evaluator = searched.evaluator(device).await?;
            let injector = Injector::new(&searched, &evaluator, setup);
            trials.extend(injector.trials(together, &mut |_| ()).await?);
            progress(trials.len() as f64 / orders.len() as f64);
        }
        Ok(trials)
    }

    fn conclude(&self, band: &mut BandOutcome, campaign: Campaign) {
        let (fit, is_given) = (
            campaign.fit(&self.responses),
            !self.request.strains.is_empty(),
        );
        let (limit, trials) = (&mut band.limit, campaign.trials);
        let slack = if is_given { 1.0 } else { EXTRAPOLATION };
        let is_enclosed = |Measured { value, .. }: &Measured| {
            trials.iter().any(|trial| trial.h0 <= value * slack)
                && trials.iter().any(|trial| trial.h0 * slack >= *value)
        };
        let [first, second] = CONFIDENCES.map(|share| fit.limit(share).filter(is_enclosed));
        (limit.injected, limit.lost) = (trials.len(), Losses::of(&trials));
        (limit.upper_limit, limit.upper_limit95) = (first, first.and(second));
        band.curve = first.map(|own| Curve::new(own.value, |h0| fit.efficiency(h0)));
        let passed = limit.injected - limit.lost.toplist;
        let dismissed = limit.lost.vetoes + limit.lost.follow_up;
        match first {
            Some(_) => {}
            None if !is_given && limit.mark.is_none() && 10 * dismissed > passed => limit.set_mark(
                BandMark::Disturbed,
                format!("vetoes and follow-up lose {dismissed} of the {passed} injections above the threshold"),
            ),
            None => {
                let advice = if is_given { "give others with --h0" } else { "raise --injections or give --h0" };
                let reason = format!("the amplitudes that were tried do not enclose an efficiency of 90%; {advice}");
                limit.set_mark(BandMark::Unmeasured, reason);
            }
        }
        band.trials = trials;
    }
}
