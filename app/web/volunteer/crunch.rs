//! Searches one unit, with its checkpoint in a locker.

use std::rc::Rc;

use js_sys::Uint8Array;
use leptos::prelude::*;

use crate::client::Job;
use crate::device::Machine;
use crate::locker::Locker;
use crate::run::{Phase, Runner};

pub struct Crunched {
    pub text: String,
    pub templates: f64,
    pub seconds: f64,
}

pub enum Setback {
    /// By the user.
    Stopped,
    Failed(String),
}

#[derive(Clone, Copy)]
pub struct Cruncher {
    pub runner: Runner,
    pub machine: Machine,
}

pub fn checkpoint_key(unit: &str) -> String {
    format!("checkpoint/{unit}")
}

impl Cruncher {
    pub fn new() -> Self {
        let mut runner = Runner::new();
        runner.end_label = "Stop";
        Self {
            runner,
            machine: Machine::shared(),
        }
    }

    /// Unless the user stops it, the runner stays busy, for the next unit.
    pub async fn crunch(self, locker: Locker, unit: &str, job: Job) -> Result<Crunched, Setback> {
        let (runner, key) = (self.runner, checkpoint_key(unit));
        let job = Job {
            args: self.machine.assign(&job.args),
            ..job
        };
        runner.activity.set("Reading the data…");
        runner.checkpoint.set_value(locker.get(&key));
        let keep = move |bytes: Uint8Array| locker.put(&key, &bytes);
        let results = runner.search(&job, Rc::new(keep)).await;
        runner.end_search();
        let Some(mut results) = results else {
            let failure = runner.failure.write().take().ok_or(Setback::Stopped)?;
            runner.phase.set(Phase::Working);
            return Err(Setback::Failed(failure.message));
        };
        match results.files.pop_first() {
            Some((_, text)) if results.files.is_empty() => Ok(Crunched {
                text,
                templates: results.templates,
                seconds: results.seconds,
            }),
            _ => Err(Setback::Failed(
                "its flags do not give exactly one result file, as those of chirpless split do"
                    .into(),
            )),
        }
    }
}
