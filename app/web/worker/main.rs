//! The Web Worker: runs one job for `chirpless.js` and reports to it.

#[path = "../adapter.rs"]
mod adapter;
mod blobs;
mod observer;
#[path = "../report.rs"]
mod report;
mod store;

use std::ops::ControlFlow;

use chirpless::demo::Demo;
use chirpless::plan::{SEARCH_FLAGS, options};
use chirpless::{Config, Event, Files, Outcome, Search};
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;
use web_sys::DedicatedWorkerGlobalScope;

use blobs::{BlobFiles, NamedBlob};
use observer::{Observer, template};
use report::{Failure, Progress, Results};
use store::BrowserStore;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Job {
    Search {
        args: Vec<String>,
        files: Vec<NamedBlob>,
    },
    Demo {
        seed: u64,
        device: String,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Message {
    Progress(Progress),
    Result(Results),
    Failure(Failure),
}

fn main() {
    std::panic::set_hook(Box::new(|panic| {
        console_error_panic_hook::hook(panic);
        post(&Message::Failure(Failure::new(format!(
            "a bug in chirpless ended the search: {panic}"
        ))));
    }));
}

/// Does the job, and posts its progress and then its result or failure.
#[wasm_bindgen]
pub async fn run(job: JsValue) {
    let mut observer = Observer::new(adapter::adapter().await);
    let results = match serde_wasm_bindgen::from_value(job) {
        Ok(job) => perform(job, &mut observer).await,
        Err(error) => Err(chirpless::Error::input(format!("bad arguments: {error}"))),
    };
    post(&match results {
        Ok(results) => Message::Result(results),
        Err(error) => Message::Failure(observer.failure(&error)),
    });
}

async fn perform(job: Job, observer: &mut Observer) -> chirpless::Result<Results> {
    match job {
        Job::Search { args, files } => {
            let flags = args.strip_prefix(&["search".to_owned()]).unwrap_or(&args);
            let store = BrowserStore::open(observer.adapter_name()).await.ok();
            let files = BlobFiles::new(files, store);
            let outcome = search(flags, &files, observer).await?;
            if let Some(store) = files.store
                && store.close().await.is_err()
            {
                observer.note(Event::Warning(
                    "the GPU's tuning was not saved: the browser's storage is full".into(),
                ));
            }
            Ok(observer.results(outcome))
        }
        Job::Demo { seed, device } => {
            let demo = Demo::new(seed)?;
            let flags = [demo.args.as_slice(), &[format!("--device={device}")]].concat();
            let outcome = search(&flags, &demo.files, observer).await?;
            Ok(Results {
                injection: Some(template(demo.sky, demo.spin)),
                found: Some(demo.found(&outcome.toplists)),
                ..observer.results(outcome)
            })
        }
    }
}

async fn search(
    flags: &[String],
    files: &dyn Files,
    observer: &mut Observer,
) -> chirpless::Result<Outcome> {
    if options::wants_help(flags) {
        let list = options::help(SEARCH_FLAGS);
        return Err(chirpless::Error::input(format!(
            "--help starts no search. The flags, with defaults in brackets:\n\n{list}"
        )));
    }
    let config = Config::from_args(flags, files)?;
    Search::run(&config, files, |event| {
        if let Some(progress) = observer.note(event) {
            post(&Message::Progress(progress));
        }
        // The owner cancels by ending the worker.
        ControlFlow::Continue(())
    })
    .await
}

fn post(message: &Message) {
    let serializer = serde_wasm_bindgen::Serializer::new().serialize_maps_as_objects(true);
    let message = message
        .serialize(&serializer)
        .expect("messages hold plain data");
    let scope: DedicatedWorkerGlobalScope = js_sys::global().unchecked_into();
    scope
        .post_message(&message)
        .expect("plain data can be posted");
}
