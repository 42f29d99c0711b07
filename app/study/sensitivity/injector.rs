//! Adds signals to the data one at a time, and sees whether the search finds each.

use std::f64::consts::TAU;
use std::ops::Range;

use num_complex::Complex32;

use super::local::LocalSearch;
use super::population::Population;
use super::threshold::Criterion;
use super::types::{Stage, Trial};
use crate::Result;
use crate::astro::{Detector, Spin};
use crate::data::lines::LineList;
use crate::engine::in_parallel;
use crate::engine::list::{SftSequence, captured_power};
use crate::engine::stage::view::SftView;
use crate::plan::Method;
use crate::signal::AntennaMatrix;
use crate::study::{Parameters, Searched};

/// Resampling loses less power than the usual kernel, and about as little as this one.
const RESAMPLING_TERMS: usize = 16;

pub struct Injector<'a> {
    pub searched: &'a Searched,
    /// The known lines, by which candidates are marked.
    #[expect(dead_code)]
    pub lines: &'a LineList,
    /// The strain that demodulates to 1 in an SFT of weight 1, with the SFTs' windows.
    pub unit_strain: f64,
    pub search: &'a LocalSearch<'a>,
    /// The same data, divided by their mean noise alone, unless the noise is assumed.
    pub plain: Option<&'a SftSequence<'a>>,
    /// The bins that cleaning has replaced. It would have removed a signal there.
    pub cleaned: &'a [(Detector, Range<i64>)],
    pub population: &'a Population<'a>,
    pub criterion: &'a Criterion,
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

impl Injector<'_> {
    pub async fn trials(
        &self,
        orders: &[Order],
        progress: &mut dyn FnMut(f64),
    ) -> Result<Vec<Trial>> {
        let trial = async |at: usize| self.trial(&orders[at]).await;
        in_parallel(orders.len(), progress, trial).await
    }

    async fn trial(&self, order: &Order) -> Result<Trial> {
        let (plan, h0) = (&self.searched.plan, order.h0);
        let source = self.population.source(order.number, order.band);
        let terms = match plan.coherent.method {
            Method::Demod => plan.coherent.terms,
            Method::Resamp => RESAMPLING_TERMS,
        };
        let amplitude = (h0 * captured_power(terms) / self.unit_strain) as f32;
        let (response, spin) = (source.response(), source.template.spin);
        let mut baseband = self.search.baseband(&source);
        let views = baseband.views.iter().enumerate();
        let left = views.filter(|(at, view)| !self.is_cleaned(*at, view, spin));
        let matrix = AntennaMatrix::of(left.map(|(_, view)| view.antenna));
        baseband.add_signal(&|at, view| match self.is_cleaned(at, view, spin) {
            true => Complex32::ZERO,
            false => response(view.antenna) * (amplitude * self.whitening(at, view, spin)),
        });
        baseband.add_data(terms);
        let (loudest, record) = self
            .search
            .loudest(&source, baseband, &self.criterion.scoring)
            .await?;
        let value = f64::from(record.key(self.criterion.scoring.statistic)[0]);
        let (grid, found) = (&plan.grid, value > order.threshold);
        let cycles = spin.cycles(grid.reference_time.since(grid.mid_time));
        Ok(Trial {
            source: Parameters::new(source.template.sky, grid.at_reference_time(spin)),
            h0,
            cosi: source.cosi,
            psi: source.psi,
            phi0: (source.phase + TAU * cycles.fract()).rem_euclid(TAU),
            power: (h0 / self.unit_strain).powi(2) * matrix.snr_squared(source.cosi, source.psi),
            mismatch: 0.0,
            loudest: Parameters::new(loudest.sky, grid.at_reference_time(loudest.spin)),
            value,
            two_f: record.two_f.into(),
            found,
            lost_at: (!found).then_some(Stage::Toplist),
        })
    }

    /// Whether the bin nearest to the source has been replaced in the `at`-th SFT.
    fn is_cleaned(&self, at: usize, view: &SftView, spin: Spin) -> bool {
        let SftSequence { data, sfts, .. } = self.search.sequence;
        self.cleaned.iter().any(|(detector, bins)| {
            *detector == data.detectors[sfts[at].stream.detector]
                && bins.contains(&(view.bin_position(spin, data.sft_duration).round() as i64))
        })
    }

    /// How much more than its SFT's weight says the running median has magnified the source's bin.
    fn whitening(&self, at: usize, view: &SftView, spin: Spin) -> f32 {
        let (sequence, data) = (self.search.sequence, self.search.sequence.data);
        let bin = view.bin_position(spin, data.sft_duration) as i64 - data.kept.first;
        let power = |own: &SftSequence| Some(own.bins(at).get(bin as usize)?.norm_sqr());
        match (power(sequence), self.plain.and_then(power)) {
            (Some(white), Some(plain)) if plain.is_normal() => {
                (white / plain).sqrt() / sequence.sfts[at].weight as f32
            }
            _ => 1.0,
        }
    }
}
