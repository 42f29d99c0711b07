//! Many Markov chains that step together, so that each step is one list of templates.

use std::ops::ControlFlow;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::chains::Chains;
use super::prior::{Place, Prior};
use super::proposal::{Proposal, anywhere, normal};
use super::walker::{Amplitudes, Point, Walker};
use crate::engine::list::{Evaluator, FStatistic};
use crate::error::StudyError;
use crate::formats::Window;
use crate::{Error, Orbit, Result, Template};

/// The templates from which the walkers start, for each walker.
const FIRST_DRAWS: usize = 32;
/// Steps between two fits of the proposals, or two tests of convergence.
const ROUND: usize = 16;
/// The chains begin again with better proposals after so many steps, and then after three times as many.
const FIRST_LENGTH: usize = 4 * ROUND;

pub struct Sampler<'a> {
    evaluator: &'a Evaluator<'a>,
    window: Window,
    prior: &'a Prior,
    amplitudes: Amplitudes,
    random: ChaCha8Rng,
    walkers: Vec<Walker>,
    /// The largest so far.
    pub two_f: f64,
    pub steps: usize,
    /// Those of the latest steps.
    pub places: Vec<Place>,
}

impl<'a> Sampler<'a> {
    /// Starts at the best of many templates, half of them near the candidate and half anywhere in the prior.
    pub async fn new(
        (evaluator, window): (&'a Evaluator<'a>, Window),
        prior: &'a Prior,
        amplitudes: Amplitudes,
        walkers: usize,
        seed: u64,
    ) -> Result<Self> {
        let mut own = Self {
            evaluator,
            window,
            prior,
            amplitudes,
            random: ChaCha8Rng::seed_from_u64(seed),
            walkers: Vec::new(),
            two_f: 0.0,
            steps: 0,
            places: Vec::new(),
        };
        let draws = if prior.free.is_empty() {
            1
        } else {
            FIRST_DRAWS * walkers
        };
        let draw = |at: usize| match at % 2 {
            0 => normal(prior, &mut own.random) * (0.5 * at as f64 / draws as f64),
            _ => anywhere(prior, &mut own.random),
        };
        let places = Vec::from_iter((0..draws).map(draw));
        let mut points = Vec::from_iter(own.evaluate(&places).await?.into_iter().flatten());
        if points.is_empty() || !own.two_f.is_finite() {
            return Err(StudyError::TooLoud.into());
        }
        points.sort_by_cached_key(|point| std::cmp::Reverse(point.values.two_f().to_bits()));
        let best = points.iter().cycle().take(walkers);
        own.walkers = best
            .map(|&point| Walker::at(point, amplitudes, &mut own.random))
            .collect();
        own.places = own.walkers.iter().map(|own| own.point.place).collect();
        Ok(own)
    }

    /// Samples until the chains have converged, or `most` steps are taken.
    pub async fn run(
        &mut self,
        most: usize,
        progress: &mut dyn FnMut(f64) -> ControlFlow<()>,
    ) -> Result<Chains> {
        // The number of steps is not known beforehand.
        let mut report = |steps: usize| match progress(steps as f64 / (steps + 8 * ROUND) as f64) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Error::Cancelled),
        };
        self.burn_in(most / 2, &mut report).await?;
        let mut length = FIRST_LENGTH;
        loop {
            let proposal = self.proposal();
            let mut chains = Chains {
                walkers: self.walkers.len(),
                rows: Vec::new(),
            };
            // The last chains take all steps that are left.
            let end = Some(self.steps + length)
                .filter(|end| end + 2 * length <= most)
                .unwrap_or(most);
            while self.steps < end || chains.rows.is_empty() {
                for _ in 0..ROUND {
                    self.step(&proposal).await?;
                    report(self.steps)?;
                    for walker in &self.walkers {
                        let values = self.prior.values(&self.prior.offsets(&walker.point.place));
                        let doppler = self.prior.free.iter().map(|&at| values[at]);
                        chains
                            .rows
                            .push(doppler.chain(walker.sample(&mut self.random)).collect());
                    }
                }
                if self.steps >= most || chains.are_converged() {
                    return Ok(chains);
                }
            }
            length *= 3;
        }
    }

    /// Steps until 2F has stopped rising. Walkers that lag far behind join the others.
    async fn burn_in(
        &mut self,
        most: usize,
        report: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let mut calm = 0;
        while calm < 2 && self.steps < most.min(20 * ROUND) {
            let (before, proposal) = (self.two_f, self.proposal());
            for _ in 0..ROUND {
                self.step(&proposal).await?;
                report(self.steps)?;
            }
            // Twice the lag of a sample is χ² with a degree of freedom for each parameter.
            let best = (self.walkers.iter().map(|own| own.ln_likelihood)).fold(f64::MIN, f64::max);
            let least = best - 10.0 - self.prior.free.len() as f64;
            let leaders = Vec::from_iter(
                self.walkers
                    .iter()
                    .copied()
                    .filter(|own| own.ln_likelihood >= least),
            );
            let is_calm = self.two_f < before + 2.0 && 10 * leaders.len() > 9 * self.walkers.len();
            for walker in self
                .walkers
                .iter_mut()
                .filter(|own| own.ln_likelihood < least)
            {
                *walker = leaders[self.random.random_range(0..leaders.len())];
            }
            calm = if is_calm { calm + 1 } else { 0 };
            if !is_calm {
                self.places = self.walkers.iter().map(|own| own.point.place).collect();
            }
        }
        Ok(())
    }

    fn proposal(&mut self) -> Proposal<'a> {
        let snr = (self.two_f / self.amplitudes.calibration.noise)
            .sqrt()
            .max(2.0);
        Proposal::new(self.prior, std::mem::take(&mut self.places), snr)
    }

    async fn step(&mut self, proposal: &Proposal<'_>) -> Result<()> {
        if !self.prior.free.is_empty() {
            let draw = |own: &Walker| proposal.draw(&own.point.place, &mut self.random);
            let (places, ln_ratios): (Vec<_>, Vec<_>) = self.walkers.iter().map(draw).unzip();
            let points = self.evaluate(&places).await?;
            for ((walker, point), ln_ratio) in self.walkers.iter_mut().zip(points).zip(ln_ratios) {
                if let Some(point) = point {
                    walker.try_point(point, ln_ratio, self.amplitudes, &mut self.random);
                }
            }
        }
        for walker in &mut self.walkers {
            walker.vary_amplitudes(self.amplitudes, proposal.snr, &mut self.random);
            self.places.push(walker.point.place);
        }
        self.steps += 1;
        Ok(())
    }

    /// An SFT holds a wave's mean phase, and demodulation takes that at its centre. The mean weakens each harmonic of
    /// an orbit, which would bias the radius and the eccentricity.
    fn averaged(&self, template: Template) -> Template {
        template.with_orbit(template.orbit.map(|orbit| {
            let share = self.evaluator.sequence.data.sft_duration / orbit.period;
            let [steady, first, second] =
                [0.0, share, 2.0 * share].map(|bins| self.window.response(bins).max(1e-3));
            Orbit {
                radius: orbit.radius * (first / steady).min(1.0),
                eccentricity: orbit.eccentricity * (second / first).min(1.0),
                ..orbit
            }
        }))
    }

    /// `None` outside the prior.
    async fn evaluate(&mut self, places: &[Place]) -> Result<Vec<Option<Point>>> {
        let offsets = Vec::from_iter(places.iter().map(|place| self.prior.offsets(place)));
        let ln_priors = Vec::from_iter(offsets.iter().map(|own| self.prior.ln_density(own)));
        let inside = offsets.iter().zip(&ln_priors).filter(|own| own.1.is_some());
        let templates = Vec::from_iter(inside.map(|own| self.averaged(self.prior.template(own.0))));
        let all = self.evaluator.evaluate(&templates).await?;
        let mut all = all.iter().map(FStatistic::coherent);
        let point = |(&place, ln_prior): (&Place, Option<f64>)| {
            let (ln_prior, values) = (ln_prior?, all.next()?);
            self.two_f = self.two_f.max(values.two_f());
            Some(Point {
                place,
                values,
                ln_prior,
            })
        };
        Ok(places.iter().zip(ln_priors).map(point).collect())
    }
}
