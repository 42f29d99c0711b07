//! Adds signals to the data one at a time, and takes each through the search, the vetoes and the follow-up.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::gains::Gains;
use super::local::LocalSearch;
use super::population::{Population, Source};
use super::threshold::Scoring;
use super::types::{Stage, Trial};
use crate::Result;
use crate::data::lines::LineList;
use crate::engine::baseband::Baseband;
use crate::engine::list::{Evaluator, captured_power};
use crate::plan::Method;
use crate::signal::{AntennaMatrix, Template};
use crate::stats::Statistic;
use crate::study::follow_up::{Follower, Wave};
use crate::study::{FollowUpRequest, Parameters, Searched, Trace, Verdict};

/// Resampling loses less power than the usual kernel, and about as little as this one.
const RESAMPLING_TERMS: usize = 16;
/// The share of the work that the search takes.
const SEARCH_SHARE: f64 = 0.4;

/// What does not depend on the noise.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    /// The known lines, by which candidates are marked.
    pub lines: &'a LineList,
    pub gains: &'a Gains,
    pub population: &'a Population<'a>,
    pub scoring: Scoring,
    /// The least that are searched around each signal.
    pub templates: u64,
}

pub struct Injector<'a> {
    setup: Setup<'a>,
    searched: &'a Searched,
    evaluator: &'a Evaluator<'a>,
    pub search: LocalSearch<'a>,
    /// Half-width of the search's Dirichlet kernel.
    terms: usize,
    follower: Follower<'a>,
}

/// One signal to inject.
pub struct Order {
    /// Its number in the population.
    pub number: usize,
    pub h0: f64,
    /// The lowest and highest frequency that it may have, at the reference time.
    pub band: [f64; 2],
    /// The value that the toplist's statistic must pass in that band.
    pub threshold: f64,
}

impl<'a> Injector<'a> {
    pub fn new(searched: &'a Searched, evaluator: &'a Evaluator<'a>, setup: Setup<'a>) -> Self {
        let plan = &searched.plan;
        let terms = match plan.coherent.method {
            Method::Demod => plan.coherent.terms,
            Method::Resamp => RESAMPLING_TERMS,
        };
        Self {
            search: LocalSearch::new(&evaluator.sequence, terms, &plan.grid, setup.templates),
            follower: Follower::new(searched, evaluator, &FollowUpRequest::default()),
            setup,
            searched,
            evaluator,
            terms,
        }
    }

    pub async fn trials(
        &self,
        orders: &[Order],
        progress: &mut dyn FnMut(f64),
    ) -> Result<Vec<Trial>> {
        let mut trials = self
            .through(&self.search, &Vec::from_iter(orders), progress)
            .await?;
        // A real toplist holds more than a signal's loudest template, which may lie far off or be something else's.
        let lost = (0..trials.len())
            .filter(|&at| trials[at].lost_at.is_some_and(|own| own != Stage::Toplist));
        let lost = Vec::from_iter(lost);
        if !lost.is_empty() && self.setup.templates > 0 {
            let nearest = LocalSearch::new(
                &self.evaluator.sequence,
                self.terms,
                &self.searched.plan.grid,
                0,
            );
            let orders = Vec::from_iter(lost.iter().map(|&at| &orders[at]));
            for (at, again) in lost
                .into_iter()
                .zip(self.through(&nearest, &orders, &mut |_| ()).await?)
            {
                trials[at] = again;
            }
        }
        Ok(trials)
    }

    /// Follows each signal from its loudest template in `local`.
    async fn through(
        &self,
        local: &LocalSearch<'_>,
        orders: &[&Order],
        progress: &mut dyn FnMut(f64),
    ) -> Result<Vec<Trial>> {
        let search =
            async |at, baseband: &mut Baseband| self.search_for(local, baseband, orders[at]).await;
        let on_search = &mut |share| progress(SEARCH_SHARE * share);
        let found = (local.basebands)
            .each(self.evaluator, orders.len(), on_search, search)
            .await?;
        let (sources, mut trials): (Vec<Source>, Vec<Trial>) = found.into_iter().unzip();

        let listed = Vec::from_iter((0..trials.len()).filter(|&at| trials[at].found));
        let marks = self.searched.marker(self.setup.lines);
        let follow = async |at: usize, baseband: &mut Baseband| {
            let (source, trial) = (&sources[listed[at]], &trials[listed[at]]);
            let (wave, start) = (
                Arc::new(self.wave(source, trial.h0, self.evaluator.terms).0),
                trial.loudest.template(),
            );
            baseband.inject(&wave);
            let values = self.follower.values_at(baseband, start).await;
            if !marks(start, &Trace::new(self.evaluator, &values)).is_empty() {
                return Some(Stage::Vetoes);
            }
            let (mut followed, _) = self
                .follower
                .follow(baseband, start, values.mean_two_f())
                .await;
            self.follower.judge_injection(&mut followed, &wave);
            // Another source may lie nearby.
            let is_found = followed.verdict == Verdict::Confirmed
                && self
                    .follower
                    .is_near(followed.best.template(), trial.source.template());
            (!is_found).then_some(Stage::FollowUp)
        };
        let on_follow_up = &mut |share| progress(SEARCH_SHARE + (1.0 - SEARCH_SHARE) * share);
        let losses = (self.follower.basebands())
            .each(self.evaluator, listed.len(), on_follow_up, follow)
            .await?;
        for (at, lost_at) in listed.into_iter().zip(losses) {
            (trials[at].found, trials[at].lost_at) = (lost_at.is_none(), lost_at);
        }
        Ok(trials)
    }

    /// The trial as far as the toplist.
    async fn search_for(
        &self,
        local: &LocalSearch<'_>,
        baseband: &mut Baseband<'_>,
        order: &Order,
    ) -> (Source, Trial) {
        let (source, scoring) = (
            self.setup.population.source(order.number, order.band),
            self.setup.scoring,
        );
        let (template, around) = (source.template, local.around(&source));
        let (wave, matrix) = self.wave(&source, order.h0, self.terms);
        let present: f64 = wave.iter().map(|(_, value)| 2.0 * value.norm_sqr()).sum();
        let statistic = Statistic::TwoF;
        baseband.inject(&Arc::new(wave));
        let (_, alone) = (local.loudest(
            baseband,
            &around,
            Scoring {
                statistic,
                ..scoring
            },
            false,
        ))
        .await;
        let (loudest, best) = local.loudest(baseband, &around, scoring, true).await;

        let (grid, found) = (
            &self.searched.plan.grid,
            f64::from(best.value) > order.threshold,
        );
        let at_reference_time = |mut own: Template| {
            own.spin = grid.at_reference_time(own.spin);
            Parameters::from(own)
        };
        let cycles = (template.spin).cycles(grid.reference_time.since(grid.mid_time));
        let kept = f64::from(alone.two_f) * self.searched.data.segments.len() as f64;
        let trial = Trial {
            source: at_reference_time(template),
            h0: order.h0,
            cosi: source.cosi,
            psi: source.psi,
            phi0: (source.phase + TAU * cycles.fract()).rem_euclid(TAU),
            power: self.amplitude(order.h0).powi(2) * matrix.snr_squared(source.cosi, source.psi),
            mismatch: (1.0 - kept / present.max(f64::MIN_POSITIVE)).clamp(0.0, 1.0),
            loudest: at_reference_time(loudest),
            value: best.value.into(),
            two_f: best.two_f.into(),
            found,
            lost_at: (!found).then_some(Stage::Toplist),
        };
        (source, trial)
    }

    /// What a strain demodulates to in an SFT of weight 1, with the SFTs' windows.
    fn amplitude(&self, h0: f64) -> f64 {
        h0 * self.searched.window_gain / self.evaluator.sequence.unit_strain
    }

    /// What a kernel of half-width `terms` finds of the source, and the antenna patterns of the SFTs that keep it.
    fn wave(&self, source: &Source, h0: f64, terms: usize) -> (Wave, AntennaMatrix) {
        let (sequence, gains) = (&self.evaluator.sequence, self.setup.gains);
        let (views, amplitude) = (
            sequence.views(source.template),
            self.amplitude(h0) * captured_power(terms),
        );
        let wave = source.wave(sequence, &views, &|at, position| {
            amplitude as f32 * gains.at(sequence, at, position)
        });
        let left = views
            .iter()
            .zip(&wave)
            .filter(|(_, (_, value))| value.norm_sqr() > 0.0);
        let matrix = AntennaMatrix::of(left.map(|(view, _)| view.antenna));
        (wave, matrix)
    }
}
