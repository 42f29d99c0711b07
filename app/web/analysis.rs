//! The Web Worker for the steps before and after a search.
//!
//! It is a separate program, so that only those who take these steps download it.

#![expect(dead_code, reason = "it shares modules with the search's worker")]

mod protocol;
mod steps;
mod worker {
    pub mod blobs;
    pub mod context;
    pub mod entry;
    pub mod output;
    pub mod step;
    pub mod store;
}

use chirpless::Result;
use chirpless::internal::SearchJob;
use chirpless::internal::data::lines::{self, LineList};
use chirpless::internal::formats::ResultTable;
use chirpless::internal::lalsuite::options::Options;
use chirpless::internal::lalsuite::{PlanRequest, Proposal, SEARCH_FLAGS, propose};
use chirpless::internal::study;

use protocol::{Clustered, Failure, Job, Output};
use worker::context::{Context, progress, worker_count};

fn main() {
    chirpless::internal::link_everything();
    worker::entry::report_panics();
}

async fn perform(job: Job, context: &Context) -> Result<Output, Failure> {
    let files = &context.files;
    Ok(match job {
        Job::Plan(request) => Output::Plan(plan(context, &request).await?),
        Job::Cluster {
            toplist,
            lines,
            false_alarm,
        } => Output::Cluster(cluster(context, &toplist, &lines, false_alarm).await?),
        Job::FollowUp(request) => {
            let config = context.config()?;
            let search = SearchJob::of(&config, files);
            Output::FollowUp(study::follow_up(search, &request, &mut progress()).await?)
        }
        Job::Conclude(toplists, truth) => {
            Output::Conclude(steps::demo::conclude(context, &toplists, truth).await?)
        }
        Job::Step(request) => steps::take(&request, context).await?.packed(),
        _ => unreachable!("jobs.js sends the others to the search's worker"),
    })
}

async fn plan(context: &Context, request: &PlanRequest) -> Result<Proposal> {
    let options = Options::parse(SEARCH_FLAGS, &request.args, &context.files, &mut Vec::new())?;
    let workers = worker_count(options.device_resources()?.threads);
    propose(request, &context.files, workers, &mut progress()).await
}

async fn cluster(
    context: &Context,
    toplist: &str,
    lists: &[String],
    false_alarm: Option<f64>,
) -> Result<Clustered> {
    let (table, files) = (ResultTable::parse(toplist)?, &context.files);
    let (lines, config) = (LineList::read(lists, files)?, context.config()?);
    let (search, progress) = (SearchJob::of(&config, files), &mut progress());
    let clustering = study::cluster::cluster(search, &table, &lines, false_alarm, progress);
    let mut clustering = clustering.await?;
    for list in lists {
        clustering.provenance.input(lines::source(list).1, files)?;
    }
    let csv = clustering.to_table(&table).to_csv();
    Ok(Clustered { clustering, csv })
}
