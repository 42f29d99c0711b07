//! The parts' outcomes as one.

use std::f64::consts::PI;

use super::curve::{CONFIDENCE, CONFIDENCES, Curve, crossing, slope};
use super::mean;
use super::part::{BandOutcome, PartOutcome};
use super::types::{
    BandLimit, BandMark, Efficiency, Losses, Sensitivity, SensitivityRequest, Trial,
};
use crate::formats::statistic_name;
use crate::sort::SharedSort;
use crate::study::{Measured, WholeSearch};

/// c⁴ / G in SI units, a kiloparsec in metres, and a neutron star's usual moment of inertia in kg m².
const C4_OVER_G: f64 = 1.210_255_6e44;
const KILOPARSEC: f64 = 3.085_677_581e19;
const INERTIA: f64 = 1e38;

/// `outcomes` are those of all the parts, in order. `warnings` come first in the outcome's.
pub fn join(
    whole: &WholeSearch,
    request: &SensitivityRequest,
    outcomes: Vec<PartOutcome>,
    mut warnings: Vec<String>,
) -> Sensitivity {
    let templates = outcomes.iter().filter_map(|own| own.templates).min();
    let mut bands = Vec::new();
    for outcome in outcomes {
        bands.extend(outcome.bands);
        for warning in outcome.warnings {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
    }
    for band in &mut bands {
        band.limit.derive(request.distance);
    }
    warnings.extend(lacking(&bands));
    let present = bands
        .iter()
        .flat_map(|band| &band.trials)
        .filter(|trial| trial.power > 0.0);
    let mismatch = (present.clone().nth(1)).map(|_| mean(present.map(|trial| trial.mismatch)));

    // The first of these kinds that there is gives the overall figures.
    let kinds: [fn(&BandLimit) -> bool; 4] = [
        |band| band.upper_limit.is_some() && band.mark.is_none(),
        |band| band.upper_limit.is_some(),
        |band| band.threshold.is_some(),
        |band| band.noise.is_some(),
    ];
    let of_kind = |is_own: fn(&BandLimit) -> bool| {
        Vec::from_iter(bands.iter().filter(|own| is_own(&own.limit)))
    };
    let overall = Overall(
        kinds
            .into_iter()
            .map(of_kind)
            .find(|own| !own.is_empty())
            .unwrap_or_default(),
    );
    let analytic = |at: usize| {
        crossing(
            overall.efficiency(move |band| Some(&band.analytic.as_ref()?[at])),
            CONFIDENCE,
        )
    };
    let plan = &whole.outline.plan;
    let statistic = (request.threshold.statistic).unwrap_or(plan.ranking.statistics[0]);
    Sensitivity {
        format: 1,
        provenance: whole.provenance(),
        statistic: statistic_name(statistic).to_owned(),
        threshold: overall
            .0
            .iter()
            .filter_map(|band| band.limit.threshold)
            .reduce(f64::max),
        templates: templates.unwrap_or(0),
        noise: overall
            .mean(|band| band.limit.noise.map_or(0.0, |noise| noise.powi(-2)))
            .sqrt()
            .recip(),
        mismatch,
        upper_limit: overall.limit(CONFIDENCES[0], |band| band.upper_limit),
        upper_limit95: overall.limit(CONFIDENCES[1], |band| band.upper_limit95),
        depth: overall.depth(),
        analytic_limit: analytic(0),
        one_template_limit: analytic(1),
        distance: request.distance,
        efficiency: tally(&bands),
        reference_time: plan.grid.reference_time.as_secs_f64(),
        bands: bands.iter().map(|band| band.limit.clone()).collect(),
        trials: bands.into_iter().flat_map(|band| band.trials).collect(),
        warnings,
    }
}

impl BandLimit {
    /// Works out the depths, and the ellipticities at `distance`.
    fn derive(&mut self, distance: Option<f64>) {
        let limits = [self.upper_limit, self.upper_limit95];
        let like = |limit: Measured, value: f64| Measured {
            value,
            error: value * limit.error / limit.value,
        };
        [self.depth, self.depth95] = limits.map(|own| Some(like(own?, self.noise? / own?.value)));
        let per_strain =
            C4_OVER_G * KILOPARSEC / (INERTIA * (2.0 * PI * self.frequency[0]).powi(2));
        [self.ellipticity, self.ellipticity95] =
            limits.map(|own| Some(like(own?, own?.value * per_strain * distance?)));
    }
}

/// A warning for each kind of band that has no limit.
fn lacking(bands: &[BandOutcome]) -> impl Iterator<Item = String> {
    use BandMark::{Cleaned, Disturbed, Saturated, Signal, Unmeasured};
    [Signal, Cleaned, Disturbed, Saturated, Unmeasured]
        .into_iter()
        .filter_map(|mark| {
            let limits = bands.iter().map(|band| &band.limit);
            let mut own =
                limits.filter(|band| band.mark == Some(mark) && band.upper_limit.is_none());
            let BandLimit {
                frequency: [low, high],
                reason,
                ..
            } = own.next()?;
            let others = match own.count() {
                0 => String::new(),
                count => format!(" ({count} more band(s) are marked '{}')", mark.name()),
            };
            Some(format!(
                "there is no upper limit from {low} to {high} Hz: {reason}{others}"
            ))
        })
}

/// Bands whose signals form one population.
struct Overall<'a>(Vec<&'a BandOutcome>);

impl Overall<'_> {
    /// Each band with its share of the signals.
    fn weighted(&self) -> impl Iterator<Item = (f64, &BandOutcome)> {
        let width =
            |band: &BandOutcome| (band.limit.frequency[1] - band.limit.frequency[0]).max(1e-12);
        let all: f64 = self.0.iter().map(|band| width(band)).sum();
        self.0.iter().map(move |band| (width(band) / all, *band))
    }

    fn mean(&self, value: impl Fn(&BandOutcome) -> f64) -> f64 {
        self.weighted()
            .map(|(share, band)| share * value(band))
            .sum()
    }

    /// The error of a mean, from the bands' own.
    fn error(&self, error: impl Fn(&BandOutcome) -> f64) -> f64 {
        let squares = self
            .weighted()
            .map(|(share, band)| (share * error(band)).powi(2));
        squares.sum::<f64>().sqrt()
    }

    fn efficiency(&self, curve: impl Fn(&BandOutcome) -> Option<&Curve>) -> impl Fn(f64) -> f64 {
        move |h0| self.mean(|band| curve(band).map_or(0.0, |curve| curve.at(h0)))
    }

    fn limit(&self, confidence: f64, own: fn(&BandLimit) -> Option<Measured>) -> Option<Measured> {
        let first = self.0.iter().find_map(|band| own(&band.limit))?;
        if self.0.len() == 1 {
            return Some(first);
        }
        let efficiency = self.efficiency(|band| band.curve.as_ref());
        let value = crossing(&efficiency, confidence)?;
        let error =
            self.error(
                |band| match (own(&band.limit).or(band.limit.upper_limit), &band.curve) {
                    (Some(limit), Some(curve)) => {
                        slope(|h0| curve.at(h0), value) * limit.error / limit.value
                    }
                    _ => 0.0,
                },
            );
        let error = value * (error / slope(&efficiency, value)).min(1.0);
        Some(Measured { value, error })
    }

    fn depth(&self) -> Option<Measured> {
        self.0.first()?.limit.depth?;
        let depth = |band: &BandOutcome| band.limit.depth.unwrap_or_default();
        Some(Measured {
            value: self.mean(|band| depth(band).value),
            error: self.error(|band| depth(band).error),
        })
    }
}

/// The efficiency at each amplitude, in rising order.
fn tally(bands: &[BandOutcome]) -> Vec<Efficiency> {
    let trials = (bands.iter()).flat_map(|band| band.trials.iter().map(move |trial| (trial, band)));
    let mut trials = Vec::from_iter(trials);
    trials.shared_sort_by(|a, b| a.0.h0.total_cmp(&b.0.h0));
    let point = |alike: &[(&Trial, &BandOutcome)]| {
        let (h0, injected) = (alike[0].0.h0, alike.len());
        let lost = Losses::of(alike.iter().map(|own| own.0));
        let found = injected - lost.total();
        let expected = alike
            .iter()
            .map(|(_, band)| Some(band.analytic.as_ref()?[0].at(h0)));
        // The spread of the beta distribution, which does not vanish when all are found.
        let [all, hits] = [injected + 2, found + 1].map(|count| count as f64);
        Efficiency {
            h0,
            injected,
            found,
            lost,
            share: Measured {
                value: found as f64 / injected as f64,
                error: (hits * (all - hits) / (all + 1.0)).sqrt() / all,
            },
            analytic: expected
                .sum::<Option<f64>>()
                .map(|sum| sum / injected as f64),
        }
    };
    trials
        .chunk_by(|a, b| a.0.h0 == b.0.h0)
        .map(point)
        .collect()
}
