//! The state of a joined project in this tab, and its copy in the browser's storage.

use gloo::timers::future::TimeoutFuture;
use js_sys::{Date, Math};
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::courier;
use super::pace::Moment;
use super::reply::Input;
use super::state::{Fault, Stage, State};
use crate::client::plain;
use crate::crunch::{Cruncher, checkpoint_key};
use crate::locker::{FOREIGN, Locker};
use crate::task::Task;

const STATE_KEY: &str = "state";
/// The loops look at the clock this often. One long timer would stand still while the machine sleeps.
const GLANCE_MS: u32 = 200;

#[derive(Clone, Copy)]
pub struct Session {
    pub state: RwSignal<State>,
    pub locker: Locker,
    pub cruncher: Cruncher,
    /// Whole seconds since 1970, for countdowns.
    pub clock: RwSignal<f64>,
    courier: Task,
}

pub fn moment() -> Moment {
    Moment {
        now: Date::now() / 1000.0,
        chance: Math::random(),
    }
}

pub async fn glance() {
    TimeoutFuture::new(GLANCE_MS).await;
}

pub fn input_key(file: &Input) -> String {
    format!("input/{}", file.md5)
}

pub fn output_key(task: &str) -> String {
    format!("output/{task}")
}

impl Session {
    pub fn stored(locker: Locker) -> Result<Option<State>, &'static str> {
        let state = locker.get::<JsValue>(STATE_KEY);
        (state.map(serde_wasm_bindgen::from_value).transpose()).or(Err(FOREIGN))
    }

    /// Starts talking to the project, but not computing.
    pub fn new(state: State, locker: Locker, cruncher: Cruncher) -> Self {
        let session = Self {
            state: RwSignal::new(state),
            locker,
            cruncher,
            clock: RwSignal::new(moment().now),
            courier: Task::new(),
        };
        session.change(|_| {});
        session.courier.start(courier::run(session));
        session
    }

    pub fn is_started(self) -> bool {
        untrack(|| self.cruncher.runner.is_busy())
    }

    /// Saves the changed state, and deletes what it no longer names.
    pub fn change(self, change: impl FnOnce(&mut State)) {
        self.state.update(change);
        self.state.update(State::tidy);
        let state = self.state.read_untracked();
        let tasks = state.tasks.iter().map(|task| match task.stage {
            Stage::Computed(_) => output_key(&task.name),
            _ => checkpoint_key(&task.name),
        });
        let needed: Vec<String> = tasks.chain(state.files.iter().map(input_key)).collect();
        (self.locker).retain(&|key| needed.iter().any(|needed| needed == key));
        self.locker.put(STATE_KEY, &plain(&*state));
    }

    pub fn give_back_late_tasks(self) {
        let moment = moment();
        let is_late = |task: &_| State::is_late(task, moment.now);
        if self.state.read_untracked().tasks.iter().any(is_late) {
            let reason = "it was not started by its deadline";
            self.change(|state| state.give_up(&is_late, Fault::Late, reason, moment));
        }
    }

    /// Gives the tasks back, if the project can be reached, and forgets everything.
    pub async fn leave(self) {
        self.courier.stop();
        self.cruncher.runner.clear();
        let reason = "the volunteer left the project";
        self.change(|state| state.give_up(&|_| true, Fault::Left, reason, moment()));
        if !self.state.read_untracked().reports.is_empty() {
            courier::contact(self, 0).await;
        }
        self.locker.retain(&|_| false);
    }
}
