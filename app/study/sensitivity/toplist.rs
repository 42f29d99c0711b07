//! What a toplist says of each band: its loudest rows, and how loud a template can be that is not listed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::types::SearchResult;
use crate::astro::Spin;
use crate::formats::{PARAMETER_HEADINGS, statistic_heading};
use crate::stats::distributions::chi2_threshold;
use crate::study::{Followed, Parameters, USUAL_FALSE_ALARM, Verdict, WholeSearch};

/// The most rows of a band with an outlier that are clustered.
const MOST_ROWS: usize = 2000;
/// Less than this share of a band in a sub-band of the toplist is rounding.
const SLIVER: f64 = 0.01;

/// A value of the toplist's statistic, and the mean 2F that goes with it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Level {
    pub value: f32,
    pub two_f: f32,
}

/// One band's share of a search's result.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub loudest: Option<Level>,
    /// No template that is missing from `rows` lies above this.
    pub floor: Option<Level>,
    /// Its best rows if the first is louder than noise, and else none.
    pub rows: Vec<Vec<f64>>,
    /// The given follow-up's outcomes for its confirmed candidates, and for those among `rows`.
    pub verdicts: Vec<Judged>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judged {
    pub start: Parameters,
    pub frequency: f64,
    pub verdict: Verdict,
    pub reason: String,
}

impl From<&Followed> for Judged {
    fn from(own: &Followed) -> Self {
        Self {
            start: own.start,
            frequency: own.best.frequency,
            verdict: own.verdict,
            reason: own.reason.clone(),
        }
    }
}

impl Parameters {
    /// Whether they are one template, of which JSON may have changed a last digit.
    pub fn is_same(&self, other: &Self) -> bool {
        let mut pairs = self.named().into_iter().zip(other.named());
        self.orbit.is_some() == other.orbit.is_some()
            && pairs.all(|((_, a), (_, b))| (a - b).abs() <= 1e-12 * a.abs())
    }
}

/// The mean 2F that Gaussian noise seldom passes anywhere in the search.
pub fn noise_ceiling(whole: &WholeSearch) -> f64 {
    let outline = &whole.outline;
    let chance = USUAL_FALSE_ALARM / outline.plan.grid.template_count() as f64;
    let segments = outline.timeline.centres.len() as f64;
    outline.conditioning.noise_scale() * chi2_threshold(chance, 4.0 * segments) / segments
}

/// The lists that make up a toplist. They divide the frequency at the middle of the data, anew in each band of a campaign.
struct SubBands {
    lowest: f64,
    campaign_band: f64,
    width: f64,
    /// The least and the most by which the frequency at the middle exceeds that at the reference time.
    drift: [f64; 2],
}

impl SubBands {
    fn new(whole: &WholeSearch, lowest: f64) -> Self {
        let (plan, searched) = (&whole.outline.plan, whole.job.spec.grid.frequency);
        let (grid, width) = (&plan.grid, plan.ranking.band_width);
        let least = grid.origin.frequency() - (searched.start + searched.width.min(0.0));
        let spread = grid.fine_frequencies as f64 * grid.steps[0] - searched.width.abs();
        Self {
            lowest,
            campaign_band: width.and(whole.job.band_width).unwrap_or(1e9),
            width: width.unwrap_or(1e9),
            drift: [least, least + (spread - grid.steps[0]).max(0.0)],
        }
    }

    fn of(&self, frequency: f64, drift: f64) -> [u64; 2] {
        let above = frequency - self.lowest;
        let band = (above / self.campaign_band) as u64;
        let within = above - band as f64 * self.campaign_band + drift - self.drift[0];
        [band, (within / self.width + 1e-6) as u64]
    }
}

/// Each band's share of `result`. The bands lie between neighbouring `edges`.
pub fn divide(result: SearchResult, whole: &WholeSearch, edges: &[f64]) -> Vec<Listed> {
    let (table, plan, ceiling) = (result.table, &whole.outline.plan, noise_ceiling(whole));
    let (grid, sub_bands) = (&plan.grid, SubBands::new(whole, result.band[0]));
    let (count, to_mid_time) = (edges.len() - 1, grid.mid_time.since(grid.reference_time));
    // The grid has templates beyond the search's own edges, and they count with the outer bands.
    let is_outside = |frequency: f64| {
        let margin = grid.steps[0];
        (frequency < edges[0] - margin && edges[0] > result.band[0] + margin)
            || (frequency > edges[count] + margin && edges[count] < result.band[1] - margin)
    };
    let band_of = |frequency: f64| {
        (!is_outside(frequency)).then(|| edges[1..count].partition_point(|edge| *edge <= frequency))
    };
    let spin = [0, 3, 4, 5].map(|at| table.column(PARAMETER_HEADINGS[at]));
    let statistics = [statistic_heading(table.statistic), "<2F>"].map(|name| table.column(name));

    let mut bands = vec![Listed::default(); count];
    let mut lists = BTreeMap::<[u64; 2], (usize, Level)>::new();
    for row in table.ranking().into_iter().map(|at| &table.rows[at]) {
        let cell = |column: Option<usize>| column.map_or(0.0, |at| row[at]);
        let (spin, [value, two_f]) = (Spin(spin.map(cell)), statistics.map(|at| cell(at) as f32));
        let (frequency, level) = (spin.frequency(), Level { value, two_f });
        let key = sub_bands.of(frequency, spin.frequency_after(to_mid_time) - frequency);
        // Rounding can put a neighbour's row here, which must not lower a full list's floor.
        let (length, floor) = lists.entry(key).or_insert((0, level));
        if *length < plan.ranking.length {
            let two_f = two_f.min(floor.two_f);
            (*length, *floor) = (*length + 1, Level { value, two_f });
        }
        if let Some(band) = band_of(frequency).map(|at| &mut bands[at])
            && f64::from(band.loudest.get_or_insert(level).two_f) > ceiling
        {
            match band.rows.len() < MOST_ROWS {
                true => band.rows.push(row.to_vec()),
                false => band.floor = band.floor.or(Some(level)),
            }
        }
    }
    for (band, edges) in bands.iter_mut().zip(edges.windows(2)) {
        let sliver = SLIVER * (edges[1] - edges[0]);
        let first = sub_bands.of(edges[0] + sliver, sub_bands.drift[0]);
        let last = sub_bands.of(edges[1] - sliver, sub_bands.drift[1]);
        // A list that is not full lacks no template, unless clustering has shortened it.
        let bounds = |own: &&(usize, Level)| own.0 == plan.ranking.length || band.loudest.is_none();
        let floors = lists.range(first..=last).map(|(_, own)| own).filter(bounds);
        band.floor =
            (floors.map(|own| own.1).chain(band.floor)).max_by(|a, b| a.value.total_cmp(&b.value));
    }
    for followed in result.follow_up.iter().flat_map(|own| &own.candidates) {
        let is_confirmed = followed.verdict == Verdict::Confirmed;
        if let Some(band) = band_of(followed.start.frequency).map(|at| &mut bands[at])
            && (is_confirmed || band.verdicts.len() < band.rows.len())
        {
            band.verdicts.push(followed.into());
        }
    }
    bands
}
