//! Runs the uploads, downloads and scheduler requests that the state calls for, one at a time.

use js_sys::Array;
use leptos::prelude::*;
use md5::Md5;
use web_sys::Blob;

use super::account;
use super::reply::{Input, Reply, UploadReply};
use super::request::{self, Host};
use super::session::{Session, input_key, output_key, tick};
use super::state::{ResultFile, Stage, State, Task, Transfer};
use super::timers::now;
use crate::protocol::adapter::adapter;
use crate::shared::storage;
use crate::volunteer::bytes;
use crate::volunteer::fetch::{self, FetchError};

/// Where the browser does not say how much space it has.
const ASSUMED_FREE_BYTES: f64 = 2e9;

pub async fn run(session: Session) {
    loop {
        if session.clock.get_untracked() != now().floor() {
            session.clock.set(now().floor());
        }
        session.abort_late_tasks();
        let transfer = untrack(|| session.state.read().next_transfer(session.runner.is_busy()));
        match transfer {
            Some(Transfer::Upload(task, output)) => upload(session, task, output).await,
            Some(Transfer::Download(file)) => download(session, file).await,
            Some(Transfer::Contact { wanted }) => contact(session, wanted).await,
            None => tick().await,
        }
    }
}

async fn contact(session: Session, wanted: usize) {
    let asked = session.state.get_untracked();
    let reply = exchange(&asked, wanted).await;
    session.change(|state| match reply {
        // A reply to the key before a login says nothing of the new one.
        _ if state.key != asked.key => {}
        Ok(reply) => state.apply_reply(reply, wanted, asked.reports.len()),
        Err(cause) => state.contact_failed(cause),
    });
}

/// Reports all that has ended in `state`, and asks for `wanted` tasks.
pub async fn exchange(state: &State, wanted: usize) -> Result<Reply, String> {
    let host = Host {
        adapter: adapter()
            .await
            .map_or("none".into(), |adapter| adapter.name),
        free_bytes: storage::free_bytes().await.unwrap_or(ASSUMED_FREE_BYTES),
    };
    let home = &state.project.address;
    let scheduler = match &state.scheduler {
        Some(known) => known.clone(),
        None => find_scheduler(home).await?,
    };
    let body = bytes::blob(request::scheduler(state, &host, wanted).as_bytes());
    let answer = fetch::text(&scheduler, Some(&body)).await?;
    Reply::parse(scheduler, &answer, &|it| fetch::permitted(it, home))
}

async fn find_scheduler(home: &str) -> Result<String, String> {
    let named = account::scheduler(&fetch::text(home, None).await?);
    fetch::permitted(&named.ok_or(format!("{home} names no scheduler"))?, home)
}

async fn download(session: Session, file: Input) {
    match checked(&file).await {
        Ok(blob) => {
            session.store.put(&input_key(&file), &blob);
            session.change(|state| state.add_file(file));
        }
        Err(it) => {
            session.change(|state| state.download_failed(&file, it.message, it.is_permanent))
        }
    }
}

async fn checked(file: &Input) -> Result<Blob, FetchError> {
    let blob = fetch::blob(&file.address, None, file.bytes).await?;
    match bytes::checksum::<Md5>(&blob).await {
        Ok(md5) if md5 == file.md5 => Ok(blob),
        _ => Err(FetchError {
            message: format!("{} does not match its checksum", file.name),
            is_permanent: true,
        }),
    }
}

async fn upload(session: Session, task: Task, output: ResultFile) {
    let head = request::upload(&task.work.output, &output);
    let whole = |file: Blob| Blob::new_with_blob_sequence(&Array::of2(&head.into(), &file)).ok();
    let body = match session.store.get::<Blob>(&output_key(&task.name)) {
        Some(file) if bytes::checksum::<Md5>(&file).await.as_ref() == Ok(&output.md5) => {
            whole(file)
        }
        _ => None,
    };
    let Some(body) = body else {
        // The browser has lost the result, so it is computed again.
        return session.change(|state| state.set_stage(&task.name, Stage::Waiting));
    };
    let reply = match fetch::text(&task.work.output.address, Some(&body)).await {
        Ok(answer) => UploadReply::parse(&answer),
        Err(error) => UploadReply::TryAgain(error.message),
    };
    session.change(|state| state.apply_upload_reply(task, output, reply));
}
