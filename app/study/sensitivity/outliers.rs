//! Each band's threshold: its loudest candidate, unless that is a signal or a disturbance.

use super::toplist::{Judged, Level, Listed, noise_ceiling};
use super::types::{BandLimit, BandMark, SearchResult, SensitivityRequest};
use crate::Result;
use crate::formats::ResultTable;
use crate::study::cluster::{Cluster, Doubt};
use crate::study::{FollowUpRequest, Searched, USUAL_FALSE_ALARM, Verdict, WholeSearch};

/// So many of a band's outliers are followed up.
const MOST_FOLLOWED: usize = 5;
/// An outlier with at most this many times the power that noise reaches only sets the threshold.
const MILD: f64 = 1.3;

/// Sets the threshold or the mark of each of `bands`, from its share of the toplist.
pub async fn set_thresholds(
    bands: &mut [BandLimit],
    listed: &[Listed],
    (whole, searched): (&WholeSearch<'_>, &Searched),
    request: &SensitivityRequest<'_>,
) -> Result<()> {
    let Some(SearchResult { table, .. }) = request.result else {
        return Ok(());
    };
    let (mut clusters, mut unjudged) = (Vec::new(), FollowUpRequest::default());
    let mut verdicts = Vec::from_iter(listed.iter().flat_map(|own| own.verdicts.clone()));
    for Listed { rows, .. } in listed {
        let mut own = Vec::new();
        if !rows.is_empty() {
            let table = ResultTable {
                statistic: table.statistic,
                headings: table.headings.clone(),
                rows: rows.clone(),
                comments: Vec::new(),
            };
            let (lines, quietly) = (&request.lines, &mut |_| ());
            own = searched
                .cluster(&table, lines, USUAL_FALSE_ALARM, quietly)
                .await?
                .clusters;
        }
        let unmarked = own
            .iter()
            .filter(|it| it.marks.is_empty())
            .take(MOST_FOLLOWED);
        let new = unmarked.filter(|it| verdict_of(it, &verdicts).is_none());
        unjudged.candidates.extend(new.map(|it| it.parameters));
        clusters.push(own);
    }
    if !unjudged.candidates.is_empty() {
        // They may be side peaks of these.
        let sources = verdicts
            .iter()
            .filter(|own| own.verdict == Verdict::Confirmed);
        unjudged.candidates.extend(sources.map(|own| own.start));
        let followed = whole.follow_up(&unjudged, &mut |_| ()).await?;
        verdicts.extend(followed.candidates.iter().map(Judged::from));
    }
    let rules = Rules {
        ceiling: noise_ceiling(whole),
        is_one_template: searched.plan.grid.template_count() == 1,
        verdicts: &verdicts,
    };
    for ((band, listed), clusters) in bands.iter_mut().zip(listed).zip(&clusters) {
        rules.apply(band, listed, clusters);
    }
    Ok(())
}

fn verdict_of<'a>(cluster: &Cluster, verdicts: &'a [Judged]) -> Option<&'a Judged> {
    verdicts
        .iter()
        .find(|own| own.start.is_same(&cluster.parameters))
}

struct Rules<'a> {
    /// The mean 2F that noise reaches.
    ceiling: f64,
    is_one_template: bool,
    verdicts: &'a [Judged],
}

impl Rules<'_> {
    fn apply(&self, band: &mut BandLimit, listed: &Listed, clusters: &[Cluster]) {
        let verdict = |cluster: &Cluster| Some(verdict_of(cluster, self.verdicts)?.verdict);
        let signal = self.signal(listed, clusters);
        if let (Some(signal), true) = (&signal, self.is_one_template) {
            band.threshold = listed.loudest.map(|own| own.value.into());
            return band.set_mark(
                BandMark::Signal,
                format!("{signal}, and the limit is on its amplitude"),
            );
        }
        let is_signal =
            |own: &Cluster| matches!(verdict(own), Some(Verdict::Confirmed | Verdict::Duplicate));
        let other = clusters
            .iter()
            .find(|own| signal.is_none() || !is_signal(own));
        let loudest = match clusters {
            [] => listed.loudest,
            _ => other.map(|&Cluster { value, two_f, .. }| Level { value, two_f }),
        };
        let is_loud =
            |two_f: f32, factor: f64| f64::from(two_f) - 4.0 > factor * (self.ceiling - 4.0);
        // One template has a limit from its own value, unless that is an artefact.
        let is_artefact =
            |own: &Cluster| own.is_vetoed() || verdict(own) == Some(Verdict::Rejected);
        let outlier = other
            .filter(|own| is_loud(own.two_f, MILD) && (!self.is_one_template || is_artefact(own)));
        // A floor below the band's own loudest candidate hides nothing that could set the threshold.
        let floor =
            (listed.floor).filter(|floor| loudest.is_none_or(|own| floor.value > own.value));
        let level = floor
            .or(loudest)
            .filter(|_| floor.is_none_or(|own| !is_loud(own.two_f, 1.0)));
        match (signal, outlier, level) {
            (None, Some(outlier), _) => band.exclude(BandMark::Disturbed, self.describe(outlier)),
            (None, None, None) => band.exclude(
                BandMark::Saturated,
                "louder candidates in other bands fill the toplist; search again with --toplistBand".to_owned(),
            ),
            (signal, None, Some(level)) => {
                band.threshold = Some(level.value.into());
                if let Some(signal) = signal {
                    band.set_mark(BandMark::Signal, format!("{signal}, and the limit is for other sources"));
                }
            }
            (Some(signal), ..) => band.exclude(BandMark::Signal, format!("{signal}, and it may hide others")),
        }
    }

    /// In words, the confirmed signal that lies in a band or has a duplicate there.
    fn signal(&self, listed: &Listed, clusters: &[Cluster]) -> Option<String> {
        let judged = || {
            clusters
                .iter()
                .filter_map(|own| verdict_of(own, self.verdicts))
        };
        let source_of = |duplicate: &Judged| {
            let distance = |own: &Judged| (own.frequency - duplicate.frequency).abs();
            let sources = self.verdicts.iter().filter(|own| own.verdict.survives());
            sources.min_by(|a, b| distance(a).total_cmp(&distance(b)))
        };
        let beside = judged()
            .filter(|own| own.verdict == Verdict::Duplicate)
            .filter_map(source_of);
        let signal = (judged().chain(&listed.verdicts).chain(beside))
            .find(|own| own.verdict == Verdict::Confirmed)?;
        Some(format!(
            "a signal is confirmed at {:.6} Hz",
            signal.frequency
        ))
    }

    fn describe(&self, outlier: &Cluster) -> String {
        let what = match verdict_of(outlier, self.verdicts) {
            Some(judged) if !outlier.is_vetoed() => {
                format!("{}: {}", judged.verdict.name(), judged.reason)
            }
            _ if outlier.is_vetoed() => format!("vetoed: {}", outlier.reasons[0]),
            _ => "not confirmed".to_owned(),
        };
        let (frequency, two_f) = (outlier.parameters.frequency, outlier.two_f);
        format!(
            "a candidate at {frequency:.6} Hz with a mean 2F of {two_f:.1} is {}",
            what.trim_end_matches('.')
        )
    }
}

impl Cluster {
    /// Whether it has a mark other than `noise`.
    pub fn is_vetoed(&self) -> bool {
        self.marks.iter().any(|mark| *mark != Doubt::Noise)
    }
}
