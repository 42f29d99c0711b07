//! The parts of one stretch with all that they need besides the data, so that any machine can measure them.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::bands::{Part, parts};
use super::join::join;
use super::log::TrialLog;
use super::part::PartOutcome;
use super::types::{BandLimit, SearchResult, Sensitivity, SensitivityRequest, Trial};
use crate::Result;
use crate::formats::ResultTable;
use crate::plan::Stretch;
use crate::stats::Statistic;
use crate::study::WholeSearch;

/// Two engines' limits for a band agree within so many standard errors, though their signals are the same.
const ERRORS: f64 = 3.0;

/// The injections of one stretch.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Injections {
    /// Whose data they need.
    pub stretch: Stretch,
    parts: Vec<Part>,
    request: SensitivityRequest<'static>,
    /// The toplist's statistic, headings and band, if there is one.
    toplist: Option<(Statistic, Vec<String>, [f64; 2])>,
}

impl WholeSearch<'_> {
    /// Divides the work, by rising frequency. It reads no data.
    pub fn injections(&self, request: &SensitivityRequest) -> Result<Vec<Injections>> {
        request.check()?;
        let mut all = Vec::<Injections>::new();
        for part in parts(self, request)? {
            // An outlier is followed up in its own stretch, and may lie just beyond an edge.
            let (low, high) = (part.edges[0], part.edges[part.edges.len() - 1]);
            let [first, last] =
                [low, high.next_down().max(low)].map(|at| self.stretches[self.stretch_of(at)]);
            let stretch = Stretch {
                low: first.low,
                high: last.high,
            };
            if all.last().is_none_or(|own| own.stretch != stretch) {
                let bins = self
                    .outline
                    .bins_of(stretch, self.job.spec.grid.frequency)
                    .indices();
                let band = [bins.start, bins.end]
                    .map(|bin| bin as f64 / self.outline.timeline.sft_duration);
                all.push(Injections {
                    stretch,
                    parts: Vec::new(),
                    request: SensitivityRequest {
                        injections: request.injections,
                        band_width: request.band_width,
                        templates: request.templates,
                        sky: request.sky,
                        threshold: request.threshold,
                        result: None,
                        strains: request.strains.clone(),
                        lines: request.lines.within(band).cloned().collect(),
                        distance: request.distance,
                        seed: request.seed,
                    },
                    toplist: (request.result)
                        .map(|own| (own.table.statistic, own.table.headings.clone(), own.band)),
                });
            }
            let index = all.len() - 1;
            all[index].parts.push(part);
        }
        Ok(all)
    }
}

impl Injections {
    /// The signals of each part.
    pub fn sizes(&self) -> impl ExactSizeIterator<Item = usize> {
        self.parts.iter().map(|part| part.numbers.len())
    }

    /// Measures one part. `progress` gets the fraction done.
    pub async fn measure(
        &self,
        part: usize,
        whole: &WholeSearch<'_>,
        log: Option<&mut TrialLog<'_>>,
        progress: &mut dyn FnMut(f64),
    ) -> Result<PartOutcome> {
        let table = self.toplist.as_ref().map(|(statistic, headings, band)| {
            let table = ResultTable {
                statistic: *statistic,
                headings: headings.clone(),
                rows: Vec::new(),
                comments: Vec::new(),
            };
            (table, *band)
        });
        let result = table.as_ref().map(|(table, band)| SearchResult {
            table,
            band: *band,
            follow_up: None,
        });
        let request = SensitivityRequest {
            result,
            ..self.request.clone()
        };
        self.parts[part]
            .measure(whole, &request, log, progress)
            .await
    }

    /// The limits from the `outcomes` of all the parts of all stretches, in order.
    pub fn join(
        &self,
        whole: &WholeSearch,
        outcomes: Vec<PartOutcome>,
        warnings: Vec<String>,
    ) -> Sensitivity {
        join(whole, &self.request, outcomes, warnings)
    }

    /// Whether `outcome` has the bands of that part, whole or in pieces, and no more signals.
    pub fn fits(&self, part: usize, outcome: &PartOutcome) -> bool {
        let (part, bands) = (&self.parts[part], outcome.bands.iter());
        let mut edges = vec![part.edges[0]];
        let is_next = |[low, high]: [f64; 2]| {
            edges.push(high);
            low == edges[edges.len() - 2] && low <= high
        };
        bands.clone().map(|band| band.limit.frequency).all(is_next)
            && edges[1..].last() == part.edges.last()
            && part.edges.iter().all(|edge| edges.contains(edge))
            && bands.map(|band| band.trials.len()).sum::<usize>() <= part.numbers.len()
    }
}

fn to_line(value: &impl Serialize) -> String {
    let bytes = postcard::to_allocvec(value).expect("every length is known");
    let digits = bytes.into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

fn of_line<T: DeserializeOwned>(line: &str) -> Option<T> {
    let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    let bytes: Option<Vec<u8>> = line.as_bytes().chunks(2).map(byte).collect();
    postcard::from_bytes(&bytes?).ok()
}

impl Trial {
    /// One line that keeps every number, finite or not.
    pub fn to_line(&self) -> String {
        to_line(self)
    }

    /// Reads that line.
    pub fn of_line(line: &str) -> Option<Self> {
        of_line(line)
    }
}

impl PartOutcome {
    /// One line that keeps every number, finite or not.
    pub fn to_line(&self) -> String {
        to_line(self)
    }

    /// Reads that line.
    pub fn of_line(line: &str) -> Option<Self> {
        of_line(line)
    }

    /// The first band in which two outcomes of one part differ by more than two engines do.
    pub fn disagreement(&self, other: &Self) -> Option<[f64; 2]> {
        let agree = |a: &BandLimit, b: &BandLimit| {
            let limits = [
                (a.upper_limit, b.upper_limit),
                (a.upper_limit95, b.upper_limit95),
            ];
            let threshold = |band: &BandLimit| band.threshold.map(|value| value as f32);
            (a.frequency, a.mark, a.injected) == (b.frequency, b.mark, b.injected)
                && threshold(a) == threshold(b)
                && a.upper_limit.is_some() == b.upper_limit.is_some()
                && limits
                    .into_iter()
                    .filter_map(|(a, b)| a.zip(b))
                    .all(|(a, b)| (a.value - b.value).abs() <= ERRORS * a.error.min(b.error))
        };
        let mut pairs = self.bands.iter().zip(&other.bands);
        pairs
            .find(|(a, b)| !agree(&a.limit, &b.limit))
            .map(|(a, _)| a.limit.frequency)
    }
}
