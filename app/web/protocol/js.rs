//! Plain JavaScript values, and the workers of `jobs.js`.

use js_sys::{Object, Promise, Reflect};
use serde::Serialize;
use wasm_bindgen::prelude::*;
use web_sys::{AbortController, AbortSignal, MessagePort};

use super::Request;
use super::beyond_demo::IS_DEMO;

#[wasm_bindgen(raw_module = "./jobs.js")]
extern "C" {
    fn perform(request: JsValue, options: Object) -> Promise;
    fn delegate(request: JsValue, port: &MessagePort, signal: AbortSignal) -> Promise;
    /// Gives `jobs.js` this program, for the jobs that it has.
    pub fn adopt(program: &str, module: JsValue);
    /// Fetches and compiles a program ahead of its first job.
    pub fn preload(program: &str);
}

/// Terminates its worker when it is dropped.
pub struct WorkerGuard(AbortController);

impl WorkerGuard {
    fn new() -> Self {
        Self(AbortController::new().expect("browsers with WebAssembly can abort"))
    }
}

impl Drop for WorkerGuard {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Starts a worker, with `options` as `perform` in `jobs.js` takes them. The promise gives its `Output` or `Failure`.
#[allow(dead_code, reason = "the pages use it")]
pub fn start_worker(request: &Request, options: &[(&str, &JsValue)]) -> (WorkerGuard, Promise) {
    let guard = WorkerGuard::new();
    let (signal, is_for_demo) = (guard.0.signal(), IS_DEMO.into());
    let options = object(&[options, &[("signal", &signal), ("isForDemo", &is_for_demo)]].concat());
    (guard, perform(to_js(request), options))
}

/// Starts a worker from a worker, for a job that serves `port`. The promise resolves when it has ended.
#[allow(dead_code, reason = "the workers use it")]
pub fn start_serving_worker(request: &Request, port: &MessagePort) -> (WorkerGuard, Promise) {
    let guard = WorkerGuard::new();
    let ended = delegate(to_js(request), port, guard.0.signal());
    (guard, ended)
}

pub fn to_js(value: &impl Serialize) -> JsValue {
    let serializer = serde_wasm_bindgen::Serializer::new().serialize_maps_as_objects(true);
    value.serialize(&serializer).expect("it is plain data")
}

pub fn object(fields: &[(&str, &JsValue)]) -> Object {
    let object = Object::new();
    for &(name, value) in fields {
        Reflect::set(&object, &name.into(), value).expect("a new object takes fields");
    }
    object
}

/// `undefined` if there is no such property, or no object.
pub fn property(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &name.into()).unwrap_or_default()
}
