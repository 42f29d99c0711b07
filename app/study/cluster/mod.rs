//! Groups a toplist into distinct candidates, and marks those that do not look like a pulsar.

mod grouping;
mod rows;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod tracks;
mod types;
mod vetoes;

use self::grouping::Grouping;
pub(crate) use self::rows::Ranked;
use self::tracks::Geometry;
pub use self::types::{Cluster, Clustering, Doubt};
use self::vetoes::Vetoes;
pub use super::searched::checked_false_alarm;
use super::{Parameters, Searched, Trace, WholeSearch};
use crate::Result;
use crate::data::lines::LineList;
use crate::engine::list::Evaluator;
use crate::error::StudyError;
use crate::formats::{Provenance, ResultTable, statistic_name};
use crate::plan::Plan;
use crate::search::SearchJob;
use crate::sort::SharedSort;
use crate::stats::distributions;

/// The fewest and the most templates that are computed together.
const BATCH: [usize; 2] = [16, 4096];
/// The leader of a row that leaves the data.
const NONE: usize = usize::MAX;

/// Groups `table`, a toplist of the search `job`. `progress` gets the fraction done.
pub async fn cluster(
    job: SearchJob<'_>,
    table: &ResultTable,
    lines: &LineList,
    false_alarm: Option<f64>,
    progress: &mut dyn FnMut(f64),
) -> Result<Clustering> {
    let false_alarm = checked_false_alarm(false_alarm)?;
    // The search has already given its own warnings.
    let whole = WholeSearch::open(job, &mut Vec::new())?;
    whole.cluster(table, lines, false_alarm, progress).await
}

impl WholeSearch<'_> {
    /// Each stretch decides on its own rows, and sees the rows beyond its borders that can disturb them.
    pub(crate) async fn cluster(
        &self,
        table: &ResultTable,
        lines: &LineList,
        false_alarm: f64,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Clustering> {
        let (outline, segments) = (&self.outline, self.outline.timeline.centres.len());
        (outline.plan.grid).check_kind(table.orbit_columns().is_some())?;
        let noise = (segments, outline.conditioning.noise_scale());
        let mut found = Found::new(table, lines, &outline.plan, noise, false_alarm);
        let mut seen = vec![Vec::new(); self.stretches.len()];
        let reaches = Vec::from_iter(self.stretches.iter().map(|own| outline.reach(own.high)));
        let mut has_own = vec![false; seen.len()];
        for place in 0..found.rows.count() {
            let frequency = found.rows.frequency(place);
            let own = self.stretch_of(frequency);
            let [first, last] =
                [-1.0, 1.0].map(|side| self.stretch_of(frequency + side * reaches[own]));
            seen[first..=last]
                .iter_mut()
                .for_each(|seen| seen.push(place));
            has_own[own] = true;
        }
        for (index, seen) in seen.iter().enumerate().filter(|(at, _)| has_own[*at]) {
            let searched = self.load(self.stretches[index])?;
            let is_own = &|frequency| self.stretch_of(frequency) == index;
            let show = &mut |share| progress((index as f64 + share) / has_own.len() as f64);
            found.add(&searched, seen, is_own, show).await?;
        }
        found.finish(self.provenance(), self.detector_names())
    }
}

impl Searched {
    /// For rows that all lie in these data.
    pub async fn cluster(
        &self,
        table: &ResultTable,
        lines: &LineList,
        false_alarm: f64,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Clustering> {
        let noise = (self.data.segments.len(), self.noise_scale);
        let mut found = Found::new(table, lines, &self.plan, noise, false_alarm);
        let all = Vec::from_iter(0..table.rows.len());
        found.add(self, &all, &|_| true, progress).await?;
        found.finish(self.provenance(), self.detector_names())
    }
}

/// The clusters so far.
struct Found<'a> {
    rows: Ranked<'a>,
    lines: &'a LineList,
    /// The false-alarm probability of one template, and its mean 2F.
    chance: f64,
    threshold: f64,
    /// For each row, a better one of its cluster, or itself if it is the best.
    leaders: Vec<usize>,
    clusters: Vec<Cluster>,
    warnings: Vec<String>,
}

impl<'a> Found<'a> {
    fn new(
        table: &'a ResultTable,
        lines: &'a LineList,
        plan: &Plan,
        (segments, noise_scale): (usize, f64),
        false_alarm: f64,
    ) -> Self {
        let (chance, segments) = (
            false_alarm / plan.grid.template_count() as f64,
            segments as f64,
        );
        let warnings = table.changed_input(&plan.inputs).into_iter();
        Self {
            rows: Ranked::new(table),
            lines,
            chance,
            threshold: noise_scale * distributions::chi2_threshold(chance, 4.0 * segments)
                / segments,
            leaders: vec![NONE; table.rows.len()],
            clusters: Vec::new(),
            warnings: warnings.chain(table.incomplete()).collect(),
        }
    }

    /// Groups the rows `seen`, and keeps the outcome for those whose frequency `is_own`.
    async fn add(
        &mut self,
        searched: &Searched,
        seen: &[usize],
        is_own: &dyn Fn(f64) -> bool,
        progress: &mut dyn FnMut(f64),
    ) -> Result<()> {
        let vetoes = Vetoes {
            detectors: &searched.data.detectors,
            geometry: &Geometry::new(&searched.data, searched.plan.grid.mid_time),
            lines: self.lines,
            noise_scale: searched.noise_scale,
            chance: self.chance,
            threshold: self.threshold,
        };
        let (rows, leaders) = (&self.rows, &mut self.leaders);
        let job = async |device: &_| {
            let stretch = Tracing {
                rows,
                vetoes: &vetoes,
                evaluator: &searched.evaluator(device).await?,
                later: searched.to_mid_time(),
            };
            let grouping = stretch
                .group(seen, &mut |share| progress(0.5 * share))
                .await?;
            let is_own = |place: usize| is_own(rows.frequency(place));
            for &(place, group) in grouping.members.iter().filter(|(place, _)| is_own(*place)) {
                leaders[place] = grouping.groups[group].leader;
            }
            let own = Vec::from_iter(grouping.groups.iter().filter(|it| is_own(it.leader)));
            let mut clusters = Vec::new();
            for groups in own.chunks(BATCH[1]) {
                let traces = stretch
                    .traces(groups.iter().map(|group| group.leader))
                    .await?;
                for (group, trace) in groups.iter().zip(traces) {
                    match trace {
                        Some(trace) => clusters.push(stretch.cluster(group, &trace)),
                        None => leaders[group.leader] = NONE,
                    }
                }
                progress(0.5 + 0.5 * clusters.len() as f64 / own.len() as f64);
            }
            Ok(clusters)
        };
        let mut clusters = searched.on_device(&mut self.warnings, job).await?;
        self.clusters.append(&mut clusters);
        Ok(())
    }

    fn finish(mut self, provenance: Provenance, detectors: Vec<String>) -> Result<Clustering> {
        let (rows, clusters) = (&self.rows, &mut self.clusters);
        clusters.shared_sort_by_key(|cluster| cluster.rank);
        for place in 0..rows.count() {
            let leader = self
                .leaders
                .get(self.leaders[place])
                .copied()
                .unwrap_or(NONE);
            self.leaders[place] = leader;
            if let Ok(at) = clusters.binary_search_by_key(&leader, |cluster| cluster.rank - 1) {
                clusters[at].members += 1;
            }
        }
        let mut lost = (0..rows.count()).filter(|&place| self.leaders[place] == NONE);
        if let Some(frequency) = lost.next().map(|place| rows.frequency(place)) {
            let (count, problem) = (1 + lost.count(), StudyError::OutsideBand { frequency });
            if clusters.is_empty() {
                return Err(problem.into());
            }
            self.warnings
                .push(format!("{count} row(s) are skipped: {problem}"));
        }
        if (0..rows.count()).all(|place| f64::from(rows.two_f(place)) > self.threshold) {
            self.warnings.extend(crowding(clusters));
        }
        Ok(Clustering {
            format: 1,
            provenance,
            statistic: statistic_name(rows.table.statistic).to_owned(),
            detectors,
            threshold: self.threshold,
            clusters: self.clusters,
            warnings: self.warnings,
        })
    }
}

/// Rows, with the data of one stretch on a device.
struct Tracing<'a> {
    rows: &'a Ranked<'a>,
    vetoes: &'a Vetoes<'a>,
    evaluator: &'a Evaluator<'a>,
    /// Seconds from the rows' reference time to the evaluator's.
    later: f64,
}

impl<'a> Tracing<'a> {
    fn track(&self, place: usize) -> tracks::Track {
        (self.vetoes.geometry).track(self.rows.template(place).moved(self.later))
    }

    /// A row that leaves the data has none.
    async fn traces(&self, places: impl Iterator<Item = usize>) -> Result<Vec<Option<Trace>>> {
        let templates = Vec::from_iter(places.map(|at| self.rows.template(at).moved(self.later)));
        let segments = &self.evaluator.sequence.segments;
        let values = self.evaluator.evaluate_in(segments, &templates).await?;
        let trace =
            |own: &crate::FStatistic| own.is_in_band.then(|| Trace::new(self.evaluator, own));
        Ok(values.iter().map(trace).collect())
    }

    async fn group(&self, seen: &[usize], progress: &mut dyn FnMut(f64)) -> Result<Grouping<'a>> {
        let two_f = |place: usize| f64::from(self.rows.two_f(place));
        let is_loud = |place: &usize| two_f(*place) >= self.vetoes.threshold;
        let (mut grouping, mut done) = (Grouping::new(self.vetoes), 0);
        while done < seen.len() {
            // The best rows are mostly duplicates of the first few, so batches start small.
            let batch = &seen[done..seen.len().min(done + done.clamp(BATCH[0], BATCH[1]))];
            let mut wanted = Vec::from_iter(batch.iter().copied().filter(is_loud));
            wanted.retain(|&place| grouping.group_of_duplicate(&self.track(place)).is_none());
            let mut traces = self.traces(wanted.iter().copied()).await?;
            for &place in batch {
                let track = self.track(place);
                if grouping.add_to_duplicate(place, &track) {
                    continue;
                }
                let trace = (wanted.binary_search(&place).ok()).and_then(|at| traces[at].take());
                if trace.is_some() || !is_loud(&place) {
                    grouping.add(place, two_f(place), track, trace);
                }
            }
            done += batch.len();
            progress(done as f64 / seen.len() as f64);
        }
        Ok(grouping)
    }

    /// Its members are counted later.
    fn cluster(&self, group: &grouping::Group, trace: &Trace) -> Cluster {
        let (vetoes, two_f) = (self.vetoes, self.rows.two_f(group.leader));
        let mut marks = vetoes.apply(&self.track(group.leader), trace, &group.clear);
        if f64::from(two_f) < vetoes.threshold || group.is_faint_where_clear {
            marks.add_noise(vetoes.threshold);
        }
        // There can be millions.
        marks.reasons.iter_mut().for_each(String::shrink_to_fit);
        marks.reasons.shrink_to_fit();
        Cluster {
            rank: group.leader + 1,
            parameters: Parameters::from(self.rows.template(group.leader)),
            value: self.rows.value(group.leader),
            two_f,
            detector_two_f: (0..trace.detectors.len())
                .map(|x| vetoes::detector_mean(trace, x))
                .collect(),
            members: 0,
            marks: marks.marks,
            reasons: marks.reasons,
        }
    }
}

/// A warning if a toplist that has no room for noise is mostly disturbances.
fn crowding(clusters: &[Cluster]) -> Option<String> {
    let all: usize = clusters.iter().map(|it| it.members).sum();
    let disturbed = clusters
        .iter()
        .filter(|it| it.marks.iter().any(|mark| *mark != Doubt::Noise));
    let rows: usize = disturbed.map(|it| it.members).sum();
    (2 * rows > all && all > clusters.len()).then(|| {
        format!(
            "disturbances take {rows} of the toplist's {all} rows, and even its last is louder than noise, so signals \
             may be missing; 'clean' the lines, or search with --toplistBand or a line-robust --SortToplist"
        )
    })
}
