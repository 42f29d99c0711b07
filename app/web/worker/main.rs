//! The Web Worker: does one job for `jobs.js` and reports to it.

#[path = "../adapter.rs"]
mod adapter;
mod blobs;
mod candidates;
mod crew;
#[path = "../intake.rs"]
mod intake;
mod jobs;
mod observer;
mod recognise;
#[path = "../report.rs"]
mod report;
mod request;
mod scene;
mod search;
mod store;

use std::sync::LazyLock;

use chirpless::Control;
use wasm_bindgen::prelude::*;

use report::Failure;
use request::{Request, plain, post};

static CONTROL: LazyLock<Control> = LazyLock::new(Control::default);

fn main() {
    std::panic::set_hook(Box::new(|panic| {
        console_error_panic_hook::hook(panic);
        let failure = Failure::new(format!("a bug in chirpless ended the search: {panic}"));
        post([("failure", plain(&failure))]);
    }));
}

/// Does the job, and posts its news and then its result or failure.
#[wasm_bindgen]
pub async fn run(request: JsValue) {
    let answer = async { jobs::perform(&Request::new(request).await?).await };
    post([match answer.await {
        Ok(result) => ("result", result),
        Err(failure) => ("failure", plain(&failure)),
    }]);
}

/// Passes on the state of the owner's `Control`.
#[wasm_bindgen]
pub fn steer(paused: bool, load: u32, checkpoint: bool) {
    match paused {
        true => CONTROL.pause(),
        false => CONTROL.resume(),
    }
    CONTROL.set_load(load);
    if checkpoint {
        CONTROL.checkpoint();
    }
}
