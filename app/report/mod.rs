//! One self-contained HTML file of a finished search.

mod candidates;
pub mod charts;
mod document;
mod limits;
mod overview;
mod posterior;
mod record;
mod sample;
mod stages;

pub use self::candidates::candidate_figures;
use self::charts::Sample;
use self::document::Document;
pub use self::limits::{band_table, injection_summary};
pub use self::posterior::posterior_report;
use crate::data::Data;
use crate::data::lines::LineList;
use crate::data::survey::{Survey, survey};
use crate::formats::{Input, Provenance, ResultTable};
use crate::plot::Figure;
use crate::search::SearchJob;
use crate::study::cluster::Clustering;
use crate::study::{
    FollowUp, FollowUpDigest, FollowUpRequest, Posterior, Sensitivity, USUAL_FALSE_ALARM,
    WholeSearch,
};
use crate::{DataError, Result, SettingError};

/// So many unmarked candidates are followed up if no follow-up is given.
const MOST_FOLLOWED: usize = 100;

/// What a report is made from, besides the search's data.
#[derive(Debug, Clone)]
pub struct ReportRequest<'a> {
    /// The heading.
    pub title: String,
    /// The name of the result file.
    pub result: &'a str,
    /// Its toplist.
    pub table: &'a ResultTable,
    /// The search's settings, as names and values to list.
    pub settings: Vec<(&'static str, String)>,
    /// Known lines.
    pub lines: LineList,
    /// Without it, the best unmarked candidates are followed up.
    pub follow_up: Option<FollowUpDigest>,
    /// The record of the clustering that gave that follow-up its candidates.
    pub clustered: Option<Provenance>,
    /// The upper limits.
    pub sensitivity: Option<Sensitivity>,
    /// A candidate's posterior.
    pub posterior: Option<Posterior>,
    /// The most rows of a table of candidates.
    pub top: usize,
    /// The command and what it has read; the search's inputs are added.
    pub provenance: Provenance,
}

/// A report, and what it shows.
#[derive(Debug, Clone)]
pub struct Report {
    /// The whole document.
    pub html: String,
    /// Each figure, with a name for its file.
    pub figures: Vec<(String, Figure)>,
    /// The candidates. Its provenance is the report's.
    pub clustering: Clustering,
    /// Their follow-up if any was due, as far as its [digest](FollowUpDigest) keeps it.
    pub follow_up: Option<FollowUp>,
}

/// All that the sections draw on.
struct Study<'a> {
    request: ReportRequest<'a>,
    whole: WholeSearch<'a>,
    /// The segments, without any bins.
    data: Data,
    survey: Survey,
    sample: Sample,
    /// Each detector's, in 1/√Hz.
    noises: Vec<f64>,
    clustering: Clustering,
    follow_up: Option<FollowUpDigest>,
}

/// Clusters, follows up and draws. `progress` gets the share done.
pub async fn report(
    job: SearchJob<'_>,
    mut request: ReportRequest<'_>,
    progress: &mut dyn FnMut(f64),
) -> Result<Report> {
    // The search has already given its own warnings.
    let whole = WholeSearch::open(job, &mut Vec::new())?;
    let warnings = request.check(&whole)?;
    let names = Vec::from_iter(sfts(&whole.outline.plan.inputs).map(|input| input.name.clone()));
    let survey = survey(&names, job.files, &mut |share| progress(0.2 * share));
    let (sample, noises) = sample::sample(&whole).await?;
    let clustered = &mut |share| progress(0.3 + 0.5 * share);
    let mut clustering = whole
        .cluster(request.table, &request.lines, USUAL_FALSE_ALARM, clustered)
        .await?;
    let inputs = std::mem::replace(&mut clustering.provenance, request.provenance.clone()).inputs;
    clustering.provenance.inputs.extend(inputs);
    clustering.warnings.extend(warnings);

    let best = FollowUpRequest {
        candidates: clustering
            .unmarked()
            .take(MOST_FOLLOWED)
            .map(|it| it.parameters)
            .collect(),
        ..FollowUpRequest::default()
    };
    let follow_up = match request.follow_up.take() {
        None if !best.candidates.is_empty() => Some(
            whole
                .follow_up(&best, &mut |share| progress(0.8 + 0.2 * share))
                .await?
                .into(),
        ),
        given => given,
    };
    let study = Study {
        request,
        data: whole.outline.skeleton()?,
        whole,
        survey,
        sample,
        noises,
        clustering,
        follow_up,
    };
    let (html, figures) = study.write().await?;
    Ok(Report {
        html,
        figures,
        clustering: study.clustering,
        follow_up: study.follow_up.map(|own| own.kept),
    })
}

fn sfts(inputs: &[Input]) -> impl Iterator<Item = &Input> {
    inputs
        .iter()
        .filter(|input| input.checksum.starts_with("sft-"))
}

impl ReportRequest<'_> {
    /// Refuses the outcomes of another search, and warns of limits from another toplist.
    fn check(&self, whole: &WholeSearch) -> Result<Option<String>> {
        let is_other_time = |time: f64| (time - whole.reference_time()).abs() > 1e-3;
        if let Some(given) = self.follow_up.as_ref().map(|own| &own.kept) {
            if given.format != 1 {
                Err(DataError::FollowUpFormat)?;
            } else if is_other_time(given.reference_time) {
                Err(DataError::ForeignFollowUp)?;
            }
        }
        let own = Vec::from_iter(sfts(&whole.outline.plan.inputs).map(|input| &input.checksum));
        let is_ours = |given: &Posterior| {
            sfts(&given.provenance.inputs).any(|input| own.contains(&&input.checksum))
        };
        if !self.posterior.as_ref().is_none_or(is_ours) {
            Err(SettingError::invalid(
                "posterior",
                "a posterior of this search's data",
                "one of other SFTs",
            ))?;
        }
        let Some(given) = &self.sensitivity else {
            return Ok(None);
        };
        let read = std::collections::BTreeSet::from_iter(
            given.provenance.inputs.iter().map(|own| &own.checksum),
        );
        let is_read = |input: &Input| read.contains(&input.checksum);
        let has_same_data = sfts(&whole.outline.plan.inputs).any(is_read);
        // A partial merge has no limits.
        if given.format != 1
            || is_other_time(given.reference_time)
            || !has_same_data
            || self.table.incomplete().is_some()
        {
            Err(DataError::ForeignSensitivity)?;
        }
        let result = self
            .provenance
            .inputs
            .iter()
            .find(|own| own.name == self.result);
        Ok((!result.is_some_and(is_read)).then(|| "the upper limits were not made from this result file, so their thresholds may not be its own".to_owned()))
    }
}

impl Study<'_> {
    async fn write(&self) -> Result<(String, Vec<(String, Figure)>)> {
        let mut document = Document::new(&match self.request.table.incomplete() {
            Some(_) => format!("{} (incomplete search)", self.request.title),
            None => self.request.title.clone(),
        });
        self.summary(&mut document);
        self.stages(&mut document);
        self.limits(&mut document);
        self.set_up(&mut document);
        self.data(&mut document);
        self.toplist(&mut document);
        self.candidates(&mut document);
        self.follow_ups(&mut document);
        if let Some(posterior) = &self.request.posterior {
            posterior::section(&mut document, posterior);
        }
        self.details(&mut document).await?;
        self.record(&mut document);
        Ok(document.finish())
    }
}
