//! The commands `inspect`, `clean`, `cluster`, `follow-up`, `sensitivity` and `report`, as steps of the page.

mod candidate;
mod clean;
mod cluster;
pub mod demo;
mod follow_up;
mod inspect;
mod journal;
mod limits;
mod report;

use std::io::BufReader;

use chirpless::internal::data::lines::{LineList, source};
use chirpless::internal::formats::{ResultTable, lack_warning};
use chirpless::internal::{SearchJob, SharedDevice};
use chirpless::{Config, Files, Provenance, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::protocol::{Failure, FailureKind, StepKind, StepRequest, StepResult};
use crate::worker::context::{ByName, Context};
use crate::worker::step::file;

/// How the names of the outputs that later steps read end.
const CANDIDATES: &str = "candidates.txt";
const FOLLOW_UP: &str = "follow-up.json";
const LIMITS: &str = "limits.json";

pub async fn take(request: &StepRequest, context: &Context) -> Result<StepResult, Failure> {
    match request.kind {
        StepKind::Inspect => Ok(inspect::inspect(request, &context.files)?),
        StepKind::Clean => Ok(clean::clean(request, &context.files)?),
        StepKind::FollowTable => follow_up::follow_table(request, context).await,
        _ => after_search(request, context).await,
    }
}

async fn after_search(request: &StepRequest, context: &Context) -> Result<StepResult, Failure> {
    let study = &Study::open(request, context)?;
    let mut result = match request.kind {
        StepKind::Cluster => cluster::cluster(study).await?,
        StepKind::FollowUp => follow_up::follow_best(study).await?,
        StepKind::FollowOne(rank, start) => follow_up::follow_one(study, rank, start).await?,
        StepKind::Sensitivity => limits::limits(study).await?,
        StepKind::Report => report::report(study).await?,
        StepKind::Candidate(rank, start) => return candidate::describe(study, rank, start).await,
        _ => unreachable!("these need no search"),
    };
    result.device = Some(context.device(&study.device.info().await?));
    Ok(result)
}

/// A finished search, and the request for a step after it.
struct Study<'a> {
    request: &'a StepRequest,
    files: &'a dyn Files,
    by_name: ByName<'a>,
    config: Config,
    device: SharedDevice,
    /// Of the result file, without its rows.
    header: ResultTable,
    lines: LineList,
}

impl<'a> Study<'a> {
    fn open(request: &'a StepRequest, context: &'a Context) -> Result<Self> {
        let (config, files) = (context.config()?, &context.files);
        Ok(Self {
            request,
            files,
            by_name: ByName(context),
            device: SharedDevice::open(&config.resources.device),
            config,
            header: ResultTable::read_header(&request.input, files)?,
            lines: LineList::read(&request.lines, files)?,
        })
    }

    fn job(&self) -> SearchJob<'_> {
        SearchJob {
            device: Some(&self.device),
            band_width: self.header.band_width(),
            ..SearchJob::of(&self.config, self.files)
        }
    }

    fn toplist(&self) -> Result<ResultTable> {
        ResultTable::read(&self.request.input, self.files)
    }

    /// The name of an output: the result file's own, and then `end`.
    fn name(&self, end: &str) -> String {
        let own = self.request.input.rsplit('/').next().unwrap_or_default();
        format!("{}-{end}", own.trim_start_matches('.'))
    }

    /// The name of an earlier step's output, if the page has passed it.
    fn earlier(&self, end: &str) -> Option<String> {
        Some(self.name(end)).filter(|name| self.files.open(name).is_ok())
    }

    fn read_json<T: DeserializeOwned>(&self, end: &str) -> Result<Option<T>, Failure> {
        let name = self.name(end);
        let read = |source| serde_json::from_reader(BufReader::new(source));
        let value = self.files.open(&name).ok().map(read).transpose();
        value.map_err(|error| refusal(format!("cannot read {name}; run its step again ({error})")))
    }

    /// The record of `command` on the result file and the known lines, and on those `outputs` that are there, each
    /// after its flag.
    fn provenance(&self, command: &str, outputs: &[[&str; 2]]) -> Result<Provenance> {
        let mut record = self.request.provenance(&[command, &self.request.input]);
        record.input(&self.request.input, self.files)?;
        let lines = self.request.lines.iter().map(|it| ("lines", it.clone()));
        let outputs = (outputs.iter()).filter_map(|[flag, end]| Some((*flag, self.earlier(end)?)));
        for (flag, name) in lines.chain(outputs) {
            record.command.push(format!("--{flag}={name}"));
            record.input(source(&name).1, self.files)?;
        }
        record.incomplete = self.header.lack();
        Ok(record)
    }

    /// Puts `record` before an outcome's own, and warns of any input that has changed since the search.
    fn conclude(&self, mut record: Provenance, own: &mut Provenance, warnings: &mut Vec<String>) {
        warnings.extend(self.header.changed_input(&own.inputs));
        warnings.extend(record.incomplete.as_deref().map(lack_warning));
        record.inputs.splice(..0, own.inputs.drain(..));
        *own = record;
    }
}

impl StepResult {
    fn add_json(&mut self, name: &str, value: &impl Serialize) {
        self.files.push(file(name, &mut |out| {
            serde_json::to_writer(&mut *out, value)?;
            writeln!(out)
        }));
    }
}

fn refusal(message: String) -> Failure {
    Failure::new(FailureKind::Input, message)
}

fn texts<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).into()
}
