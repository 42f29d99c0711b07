//! Searches the tasks in hand, one after the other, from the user's Start until Stop.

use std::pin::pin;

use futures_util::future::{Either, select};
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use md5::{Digest, Md5};

use super::session::{Session, glance, input_key, moment, output_key};
use super::state::{Fault, Product, Stage, Task};
use crate::bytes;
use crate::client::Job;
use crate::crunch::{Crunched, Setback};
use crate::report::Failure;

/// A device that fails every unit must not eat up a project's work.
const MOST_FAILURES: u32 = 3;
const WAITING: &str = "Waiting for work…";
/// How `jobs.js` begins its message when the page's own host is away.
const NO_WORKER: &str = "the worker did not load";
const NO_WORKER_WAIT_MS: u32 = 60_000;

pub fn start(session: Session) {
    session.change(|state| state.failures = 0);
    session.cruncher.runner.begin(WAITING, run(session));
}

async fn run(session: Session) {
    let runner = session.cruncher.runner;
    while session.state.read_untracked().failures < MOST_FAILURES {
        session.give_back_late_tasks();
        let next = session.state.read_untracked().next_task().cloned();
        let Some(task) = next else {
            glance().await;
            continue;
        };
        session.change(|state| state.set_stage(&task.name, Stage::Started));
        match search(session, &task).await {
            None => runner.end_search(),
            Some(Ok(crunched)) => keep(session, &task, &crunched),
            Some(Err(Setback::Stopped)) => return,
            Some(Err(Setback::Failed(reason))) if reason.starts_with(NO_WORKER) => {
                runner.activity.set("Waiting for this page's host…");
                TimeoutFuture::new(NO_WORKER_WAIT_MS).await;
            }
            Some(Err(Setback::Failed(reason))) => fail(session, &task, &reason),
        }
        runner.activity.set(WAITING);
    }
    runner.fail(Failure::new(format!(
        "{MOST_FAILURES} units in a row have failed, so the work has stopped. \
        Try another device, or tell the project the cause."
    )));
}

/// `None` if the project takes the task back meanwhile.
async fn search(session: Session, task: &Task) -> Option<Result<Crunched, Setback>> {
    let inputs = task.work.inputs.iter();
    let job = Job {
        args: task.work.args.clone(),
        files: inputs
            .filter_map(|file| {
                Some((
                    file.open_name.clone(),
                    session.locker.get(&input_key(file))?,
                ))
            })
            .collect(),
    };
    let recalled = async {
        while (session.state.read_untracked().tasks.iter()).any(|held| held.name == task.name) {
            glance().await;
        }
    };
    let crunched = session.cruncher.crunch(session.locker, &task.name, job);
    match select(pin!(recalled), pin!(crunched)).await {
        Either::Left(_) => None,
        Either::Right((outcome, _)) => Some(outcome),
    }
}

fn keep(session: Session, task: &Task, crunched: &Crunched) {
    let output = &task.work.output;
    let file = match output.is_gzipped {
        true => bytes::gzip(&crunched.text),
        false => crunched.text.clone().into_bytes(),
    };
    let product = Product {
        bytes: file.len() as u64,
        md5: bytes::hex(&Md5::digest(&file)),
        templates: crunched.templates,
        seconds: crunched.seconds,
    };
    if product.bytes > output.most_bytes {
        let (bytes, most) = (product.bytes, output.most_bytes);
        return fail(
            session,
            task,
            &format!("its result has {bytes} bytes, and the project takes {most}"),
        );
    }
    (session.locker).put(&output_key(&task.name), &bytes::blob(&file));
    session.change(|state| state.set_stage(&task.name, Stage::Computed(product)));
}

fn fail(session: Session, task: &Task, reason: &str) {
    session.change(|state| {
        state.give_up(
            &|held| held.name == task.name,
            Fault::Compute,
            reason,
            moment(),
        );
        // The stored copies may be at fault.
        state.files.retain(|file| !task.work.inputs.contains(file));
    });
}
