//! Starts and stops jobs through `chirpless.js`, and holds their state.

use gloo::file::File;
use js_sys::{Map, Object, Reflect};
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use web_sys::AbortController;

use crate::report::{Failure, Progress, Results};

#[wasm_bindgen(raw_module = "./chirpless.js")]
extern "C" {
    #[wasm_bindgen(catch)]
    async fn search(options: &Object) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch)]
    async fn demo(options: &Object) -> Result<JsValue, JsValue>;
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Job {
    Demo,
    Search,
}

pub enum State {
    Idle,
    Running(Job),
    Finished(Box<Results>),
    Failed(Failure),
    Cancelled,
}

#[derive(Clone, Copy)]
pub struct Runner {
    pub state: RwSignal<State>,
    /// Of the running job; `None` until its data are ready.
    pub progress: RwSignal<Option<Progress>>,
    /// A value of `--device`.
    pub device: RwSignal<String>,
    controller: StoredValue<Option<AbortController>>,
}

impl Runner {
    pub fn new() -> Self {
        Self {
            state: RwSignal::new(State::Idle),
            progress: RwSignal::new(None),
            device: RwSignal::new("auto".into()),
            controller: StoredValue::new(None),
        }
    }

    pub fn is_busy(self) -> bool {
        matches!(*self.state.read(), State::Running(_))
    }

    pub fn start_demo(self, seed: u32) {
        self.start(
            Job::Demo,
            [("seed", seed.into()), ("device", self.device.get().into())],
        );
    }

    pub fn start_search<'a>(self, mut args: Vec<String>, files: impl Iterator<Item = &'a File>) {
        let device = self.device.get();
        if device != "auto" && !args.iter().any(|arg| arg.starts_with("--device")) {
            args.push(format!("--device={device}"));
        }
        let by_name = Map::new();
        for file in files {
            by_name.set(&file.name().into(), AsRef::<web_sys::File>::as_ref(file));
        }
        self.start(
            Job::Search,
            [("args", args.into()), ("files", by_name.into())],
        );
    }

    pub fn fail(self, failure: Failure) {
        self.state.set(State::Failed(failure));
    }

    pub fn cancel(self) {
        if let Some(controller) = self.controller.get_value() {
            controller.abort();
        }
    }

    fn start(self, job: Job, inputs: [(&str, JsValue); 2]) {
        let controller = AbortController::new().expect("browsers with WebAssembly can abort");
        let signal = controller.signal();
        let on_progress =
            Closure::<dyn Fn(JsValue)>::new(move |report| self.progress.set(parse(report).ok()));
        let controls = [
            ("signal", signal.clone().into()),
            ("onProgress", on_progress.into_js_value()),
        ];
        let options = Object::new();
        for (name, value) in inputs.into_iter().chain(controls) {
            Reflect::set(&options, &name.into(), &value).expect("a new object takes fields");
        }
        self.controller.set_value(Some(controller));
        self.progress.set(None);
        self.state.set(State::Running(job));
        spawn_local(async move {
            let answer = match job {
                Job::Demo => demo(&options).await,
                Job::Search => search(&options).await,
            };
            self.state.set(match answer {
                Ok(results) => parse(results).map_or_else(State::Failed, State::Finished),
                Err(_) if signal.aborted() => State::Cancelled,
                Err(error) => State::Failed(parse(error).unwrap_or_else(|failure| failure)),
            });
        });
    }
}

fn parse<T: DeserializeOwned>(value: JsValue) -> Result<T, Failure> {
    serde_wasm_bindgen::from_value(value).map_err(|error| {
        Failure::new(format!(
            "the worker's answer makes no sense; reload the page ({error})"
        ))
    })
}
