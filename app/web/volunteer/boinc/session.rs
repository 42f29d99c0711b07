//! The state of a joined project in this tab, and its copy in the browser's storage.

use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::reply::Input;
use super::state::{self, Fault, Stage, State};
use super::timers::now;
use super::transfers;
use crate::protocol::js::to_js;
use crate::shared::runner::Runner;
use crate::shared::task::{Task, spawn};
use crate::volunteer::store::{OTHER_VERSION, Store};

const STATE_KEY: &str = "state";
/// The loops check the clock this often. One long timer would stand still while the machine sleeps.
const TICK_MS: u32 = 200;

#[derive(Clone, Copy)]
pub struct Session {
    pub state: RwSignal<State>,
    pub store: Store,
    pub runner: Runner,
    /// Whole seconds since 1970, for countdowns.
    pub clock: RwSignal<f64>,
    /// Whether the user has asked to leave, and waits for the last results to be delivered.
    pub is_leaving: RwSignal<bool>,
    transfers: Task,
}

pub async fn tick() {
    TimeoutFuture::new(TICK_MS).await;
}

pub fn input_key(file: &Input) -> String {
    format!("input/{}", file.md5)
}

pub fn checkpoint_key(task: &str) -> String {
    format!("checkpoint/{task}")
}

pub fn output_key(task: &str) -> String {
    format!("output/{task}")
}

impl Session {
    pub fn stored(store: Store) -> Result<Option<State>, &'static str> {
        let state = store.get::<JsValue>(STATE_KEY);
        (state.map(serde_wasm_bindgen::from_value).transpose()).or(Err(OTHER_VERSION))
    }

    /// Starts talking to the project, but not computing.
    pub fn new(state: State, store: Store, runner: Runner) -> Self {
        let session = Self {
            state: RwSignal::new(state),
            store,
            runner,
            clock: RwSignal::new(now()),
            is_leaving: RwSignal::default(),
            transfers: Task::default(),
        };
        session.change(|_| {});
        session.transfers.start(transfers::run(session));
        session
    }

    /// Saves the changed state, and deletes what it no longer names.
    pub fn change(self, change: impl FnOnce(&mut State)) {
        self.state.update(change);
        self.state.update(State::prune);
        let mut state = self.state.get_untracked();
        if self.is_leaving.get_untracked() {
            // If the tab is closed now, the results stay, but the next user does not get the account.
            state.key = format!("{}_", state.account());
        }
        let tasks = state.tasks.iter().map(|task| match task.stage {
            Stage::Computed(_) => output_key(&task.name),
            _ => checkpoint_key(&task.name),
        });
        let needed: Vec<String> = tasks.chain(state.files.iter().map(input_key)).collect();
        (self.store).retain(&|key| needed.iter().any(|needed| needed == key));
        self.store.put(STATE_KEY, &to_js(&state));
    }

    pub fn abort_late_tasks(self) {
        if self
            .state
            .read_untracked()
            .tasks
            .iter()
            .any(state::Task::is_late)
        {
            let reason = "it was not started by its deadline";
            self.change(|state| state.abort(&state::Task::is_late, Fault::Late, reason));
        }
    }

    /// Tries at once to deliver the finished results, and waits until the project has them all.
    pub async fn deliver(self) {
        let is_done = || self.state.read_untracked().undelivered() == 0;
        if !is_done() {
            self.is_leaving.set(true);
            self.change(|state| {
                state.retry_now();
                state.timers.earliest = 0.0;
            });
            // It may be waiting for a request that hangs.
            self.transfers.start(transfers::run(self));
        }
        while !is_done() {
            tick().await;
        }
    }

    pub fn stay(self) {
        self.is_leaving.set(false);
        self.change(|_| {});
    }

    /// Deletes everything, and tells whether that worked. It returns the tasks, but does not wait for the project.
    pub async fn leave(self) -> bool {
        self.transfers.stop();
        self.runner.clear();
        self.store.retain(&|_| false);
        let mut state = std::mem::take(&mut *self.state.write_untracked());
        state.abort(&|_| true, Fault::Left, "the volunteer left the project");
        if state.has_key() && !state.reports.is_empty() {
            spawn(async move { _ = transfers::exchange(&state, 0).await });
        }
        self.store.flush().await
    }
}
