//! The main page's frame and its demo: all that a first visit downloads.
//!
//! The demo's workers run this program too, so that the code that both need is downloaded once.

#![expect(
    dead_code,
    reason = "it shares modules with the workbench and the search's worker"
)]

mod protocol;
mod shared;
mod page {
    pub mod charts;
    pub mod demo;
    pub mod embed;
    pub mod jobs;
    pub mod plot;
    pub mod results;
    pub mod shell;
    pub mod views;
    pub mod widgets;
}
mod worker {
    pub mod blobs;
    pub mod context;
    pub mod demo;
    pub mod entry;
    pub mod output;
    pub mod pool;
    pub mod search;
    pub mod store;
    pub mod toplist;
}

use leptos::prelude::*;

use protocol::{Failure, Job, Output};
use worker::context::Context;
use worker::{demo, pool, toplist};

fn main() {
    if web_sys::window().is_none() {
        return worker::entry::report_panics();
    }
    console_error_panic_hook::set_once();
    protocol::js::adopt("page", wasm_bindgen::module());
    // Other sites load this program only for an embedded demo.
    if document().get_element_by_id("chirpless-page").is_some() {
        mount_to_body(page::shell::shell);
    }
}

async fn perform(job: Job, context: &Context) -> Result<Output, Failure> {
    Ok(match job {
        Job::Demo(request, options) => Output::Search(demo::run(context, &request, options).await?),
        Job::Toplist(name) => Output::Toplist(toplist::read(&name, &context.files)?),
        Job::Csv(name) => Output::Csv(toplist::csv(&name, &context.files)?),
        Job::Engine(port) => match pool::serve_engine(context, &port).await? {},
        Job::Reader(port) => pool::serve_reader(context, &port).await?,
        Job::Synthesiser(port) => pool::serve_synthesiser(&port).await,
        _ => unreachable!("jobs.js sends the others to the other programs"),
    })
}
