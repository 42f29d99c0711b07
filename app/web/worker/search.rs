//! Runs a search, and turns its events and outcome into messages.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::time::Duration;

use chirpless::internal::formats;
use chirpless::internal::{SearchCache, SearchJob, use_workers};
use chirpless::{Config, Control, Event, Files, Outcome, Session, SkyPosition, Statistic};
use wasm_bindgen::prelude::*;

use super::context::{Context, post};
use super::pool;
use crate::protocol::{
    Candidate, Checkpoint, Command, Failure, FailureKind, Job, Message, Progress, Results,
    ScoredTemplate, SearchOptions, SkyPoint, Snapshot, Stage, Template,
};

/// The result files contain the whole toplists; this many candidates are also returned as objects.
const LISTED_CANDIDATES: usize = 100;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

static CONTROL: LazyLock<Control> = LazyLock::new(Control::default);

/// `files` have the same contents as those of `command`, which go to further workers.
pub async fn run(
    context: &Context,
    options: SearchOptions,
    command: &Command,
    files: &dyn Files,
) -> Result<(Results, Outcome), Failure> {
    let cache = &SearchCache::default();
    run_until(context, options, command, files, cache, &mut |_| false).await
}

/// The search is cancelled at the first event that `is_last`, and leaves its device open in `cache`.
pub async fn run_until(
    context: &Context,
    options: SearchOptions,
    command: &Command,
    files: &dyn Files,
    cache: &SearchCache,
    is_last: &mut dyn FnMut(&Event) -> bool,
) -> Result<(Results, Outcome), Failure> {
    let config = context.on_this_device(Config::from_args(&command.args, files)?);
    let period = options.checkpoint_period.map(Duration::try_from_secs_f64);
    let mut session = Session::default();
    session.checkpoint_period = period.transpose().map_err(|_| {
        Failure::new(
            FailureKind::Input,
            "checkpointPeriod is a number of seconds, 0 or more",
        )
    })?;
    session.control = CONTROL.clone();
    session.resume = options.resume.map(|checkpoint| checkpoint.0.to_vec());
    session.watch = options.snapshots;
    let engines = pool::engines(command, config.resources.threads);
    let readers = pool::spare(Job::Reader, command, config.resources.threads);
    let synthesisers = pool::spare(
        Job::Synthesiser,
        &Command::default(),
        config.resources.threads,
    );
    use_workers(&mut session, engines, [readers, synthesisers]);
    let mut observer = Observer::default();
    let outcome = SearchJob::of(&config, files).run(cache, &session, |event| {
        if is_last(&event) {
            return ControlFlow::Break(());
        }
        if let Some(message) = observer.observe(context, event) {
            post(message);
        }
        // The caller cancels by terminating the worker.
        ControlFlow::Continue(())
    });
    match outcome.await {
        Ok(mut outcome) => Ok((observer.results(context, &mut outcome), outcome)),
        Err(error) => Err(Failure {
            warnings: observer.warnings,
            ..error.into()
        }),
    }
}

#[derive(Default)]
struct Observer {
    /// The templates that a checkpoint had covered.
    resumed: f64,
    warnings: Vec<String>,
    appended_files: BTreeMap<String, String>,
    progress: Option<Progress>,
    next_report: Duration,
}

impl Observer {
    /// Records an event, and returns the message for it if one is due.
    fn observe(&mut self, context: &Context, event: Event) -> Option<Message> {
        match event {
            Event::Checkpoint(bytes) => {
                return Some(Message::Checkpoint(Checkpoint(bytes[..].into())));
            }
            Event::Snapshot(snapshot) => return Some(Message::Snapshot(self.snapshot(snapshot))),
            Event::Prepared => {
                context.files.release();
                return None;
            }
            Event::Append { file, text } => {
                self.appended_files.entry(file).or_default().push_str(&text);
                return None;
            }
            Event::Resumed(progress) => self.resumed = progress.done as f64,
            Event::CheckpointRefused(why) => {
                let warning = format!("the checkpoint was not used: {why}");
                self.warnings.push(warning);
            }
            Event::Warning(warning) => self.warnings.push(warning),
            Event::Started(setup) => {
                self.progress = Some(Progress {
                    stage: Stage::Searching,
                    device: context.device(&setup.device),
                    done: self.resumed,
                    total: setup.templates as f64,
                    rate: 0.0,
                    seconds_left: None,
                    segments: setup.segments,
                    detectors: setup.detectors,
                    warnings: Vec::new(),
                });
            }
            Event::Progress(now) => {
                let progress = self.progress.as_mut()?;
                progress.done = now.done as f64;
                progress.rate = now.rate();
                progress.seconds_left = now.time_left().map(|left| left.as_secs_f64());
                if now.elapsed < self.next_report && now.done < now.total {
                    return None;
                }
                self.next_report = now.elapsed + PROGRESS_INTERVAL;
            }
            Event::Recalculating { .. } if self.progress.as_ref()?.stage == Stage::Searching => {
                self.progress.as_mut()?.stage = Stage::Recalculating;
            }
            _ => return None,
        }
        Some(Message::Progress(Progress {
            warnings: self.warnings.clone(),
            ..self.progress.clone()?
        }))
    }

    fn snapshot(&self, snapshot: chirpless::Snapshot) -> Snapshot {
        let scored = |candidate: &chirpless::Candidate| ScoredTemplate {
            frequency: candidate.spin.0[0],
            f1dot: candidate.spin.0[1],
            alpha: candidate.sky.alpha,
            delta: candidate.sky.delta,
            value: candidate.score.value(snapshot.statistic),
            two_f: candidate.score.two_f,
        };
        let point = |&(SkyPosition { alpha, delta }, value)| SkyPoint {
            alpha,
            delta,
            value,
        };
        let progress = self.progress.as_ref();
        Snapshot {
            statistic: statistic_name(snapshot.statistic),
            segments: progress.map_or(0, |progress| progress.segments),
            done: progress.map_or(0.0, |progress| progress.done),
            best: snapshot.best.iter().map(scored).collect(),
            sky: snapshot.sky.iter().map(point).collect(),
            sample: snapshot.sample,
            sample_step: snapshot.sample_step,
        }
    }

    /// Takes the result files out of `outcome`.
    fn results(mut self, context: &Context, outcome: &mut Outcome) -> Results {
        let toplist = outcome.toplists.first();
        let statistic = toplist.map_or(Statistic::TwoF, |toplist| toplist.statistic);
        let listed = |candidate: &chirpless::Candidate| Candidate {
            template: Template::from(candidate),
            value: candidate.score.value(statistic),
            two_f: candidate.score.two_f,
            number_count: candidate.score.number_count,
            recalculated_two_f: candidate.recalculated.map(|exact| exact.score.two_f),
        };
        let candidates = toplist.iter().flat_map(|toplist| &toplist.candidates);
        self.appended_files.extend(outcome.files.drain(..));
        Results {
            files: self.appended_files,
            device: context.device(&outcome.setup.device),
            warnings: self.warnings,
            templates: outcome.setup.templates as f64,
            seconds: outcome.search_time.as_secs_f64(),
            segments: outcome.setup.segments,
            detectors: outcome.setup.detectors.clone(),
            statistic: statistic_name(statistic),
            candidates: candidates.take(LISTED_CANDIDATES).map(listed).collect(),
            injection: None,
            found: None,
            size: None,
        }
    }
}

fn statistic_name(statistic: Statistic) -> String {
    match statistic {
        Statistic::TwoF => "2F".into(),
        other => formats::statistic_name(other).into(),
    }
}

/// Applies the state of the caller's `Control`.
#[wasm_bindgen]
pub fn control(paused: bool, load: u32, checkpoint: bool) {
    match paused {
        true => CONTROL.pause(),
        false => CONTROL.resume(),
    }
    CONTROL.set_load(load);
    if checkpoint {
        CONTROL.checkpoint();
    }
}
