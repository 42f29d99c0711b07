//! What every worker does with a request, whichever jobs it has.

use wasm_bindgen::prelude::*;

use super::context::{Context, post};
use crate::protocol::{Failure, FailureKind, Job, Message, Output, Request};

pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        console_error_panic_hook::hook(panic);
        let text = format!("a bug in chirpless ended the search: {panic}");
        post(Message::Failure(Failure::new(FailureKind::Crash, text)));
    }));
}

/// Runs the job of a `Request`, and posts its result or failure.
#[wasm_bindgen]
pub async fn run(request: JsValue) {
    post(
        outcome(request)
            .await
            .map_or_else(Message::Failure, Message::Result),
    );
}

async fn outcome(request: JsValue) -> Result<Output, Failure> {
    let Request { job, command } = serde_wasm_bindgen::from_value(request).map_err(|error| {
        Failure::new(
            FailureKind::Input,
            format!("an option is missing or wrong: {error}"),
        )
    })?;
    let is_serving = matches!(job, Job::Engine(_) | Job::Reader(_) | Job::Synthesiser(_));
    let context = &Context::new(command, !is_serving).await?;
    let output = crate::perform(job, context).await?;
    if let Some(store) = &context.files.store {
        store.flush().await;
    }
    Ok(output)
}
