//! Searches the downloaded tasks, one after the other, from the user's Start until Stop.

use std::pin::pin;

use futures_util::future::{Either, select};
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use md5::{Digest, Md5};

use super::reply::Input;
use super::session::{Session, checkpoint_key, input_key, output_key, tick};
use super::state::{Fault, ResultFile, Stage, Task};
use crate::protocol::{Command, Failure, FailureKind, NamedBlob};
use crate::volunteer::bytes;
use crate::volunteer::unit::{self, UnitOutput};

/// A device that fails every unit must not use up a project's work.
const MAX_FAILURES: u32 = 3;
const WAITING: &str = "Waiting for work…";
/// How long to wait when the page's own host does not provide the worker.
const RELOAD_WAIT_MS: u32 = 60_000;

pub fn start(session: Session) {
    session.change(|state| state.failures = 0);
    session.runner.begin(WAITING, run(session));
}

async fn run(session: Session) {
    let runner = session.runner;
    while session.state.read_untracked().failures < MAX_FAILURES {
        session.abort_late_tasks();
        let next = session.state.read_untracked().next_task().cloned();
        let Some(task) = next else {
            tick().await;
            continue;
        };
        session.change(|state| state.set_stage(&task.name, Stage::Started));
        match search(session, &task).await {
            None => runner.end_search(),
            Some(Ok(output)) => save(session, &task, output),
            Some(Err(failure)) => match failure.kind {
                FailureKind::Cancelled => return runner.fail(failure),
                FailureKind::Load => {
                    runner.activity.set("Waiting for this page's server…");
                    TimeoutFuture::new(RELOAD_WAIT_MS).await;
                }
                _ => fail(session, &task, &failure.message),
            },
        }
        runner.activity.set(WAITING);
    }
    let text = format!(
        "{MAX_FAILURES} units in a row have failed, so the work has stopped. \
        Try another device, or report the error to the project."
    );
    runner.fail(Failure::new(FailureKind::Device, text));
}

/// `None` if the project aborts the task meanwhile.
async fn search(session: Session, task: &Task) -> Option<Result<UnitOutput, Failure>> {
    let file = |file: &Input| {
        let (name, blob) = (file.open_name.clone(), session.store.get(&input_key(file))?);
        Some(NamedBlob { name, blob })
    };
    let command = Command {
        args: task.work.args.clone(),
        files: task.work.inputs.iter().filter_map(file).collect(),
    };
    let aborted = async {
        while (session.state.read_untracked().tasks.iter()).any(|held| held.name == task.name) {
            tick().await;
        }
    };
    let key = checkpoint_key(&task.name);
    let searched = unit::search(session.runner, session.store, key, command);
    match select(pin!(aborted), pin!(searched)).await {
        Either::Left(_) => None,
        Either::Right((outcome, _)) => Some(outcome),
    }
}

fn save(session: Session, task: &Task, output: UnitOutput) {
    let file = match task.work.output.is_gzipped {
        true => bytes::gzip(&output.text),
        false => output.text.into_bytes(),
    };
    let (bytes, limit) = (file.len() as u64, task.work.output.most_bytes);
    if bytes > limit {
        let reason = format!("its result has {bytes} bytes, and the project accepts {limit}");
        return fail(session, task, &reason);
    }
    let result = ResultFile {
        bytes,
        md5: format!("{:x}", Md5::digest(&file)),
        templates: output.templates,
        seconds: output.seconds,
    };
    (session.store).put(&output_key(&task.name), &bytes::blob(&file));
    session.change(|state| state.set_stage(&task.name, Stage::Computed(result)));
}

fn fail(session: Session, task: &Task, reason: &str) {
    session.change(|state| {
        state.abort(&|held| held.name == task.name, Fault::Compute, reason);
        // The stored copies may be damaged.
        state.files.retain(|file| !task.work.inputs.contains(file));
    });
}
