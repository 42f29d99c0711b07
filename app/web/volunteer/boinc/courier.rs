//! Runs the errands that the state asks for, one at a time.

use js_sys::Array;
use leptos::prelude::*;
use md5::Md5;
use web_sys::Blob;

use super::account;
use super::reply::{Input, Receipt, Reply};
use super::request::{self, Host};
use super::session::{Session, glance, input_key, moment, output_key};
use super::state::{Errand, Product, Stage, Task};
use crate::fetch::{self, Trouble};
use crate::{bytes, client, shelf};

/// Where the browser does not say how much room it has.
const ASSUMED_FREE_BYTES: f64 = 2e9;

pub async fn run(session: Session) {
    loop {
        let now = moment().now;
        if session.clock.get_untracked() != now.floor() {
            session.clock.set(now.floor());
        }
        session.give_back_late_tasks();
        let errand = (session.state.read_untracked()).next_errand(now, session.is_started());
        match errand {
            Some(Errand::Upload(task, product)) => upload(session, task, product).await,
            Some(Errand::Download(file)) => download(session, file).await,
            Some(Errand::Contact { wanted }) => contact(session, wanted).await,
            None => glance().await,
        }
    }
}

pub async fn contact(session: Session, wanted: usize) {
    let host = Host {
        adapter: (client::adapter().await).map_or("none".into(), |adapter| adapter.name),
        free_bytes: shelf::room().await.unwrap_or(ASSUMED_FREE_BYTES),
    };
    let state = session.state.get_untracked();
    let home = &state.project.address;
    let exchange = async {
        let scheduler = match &state.scheduler {
            Some(known) => known.clone(),
            None => find_scheduler(home).await?,
        };
        session.change(|state| state.scheduler = Some(scheduler.clone()));
        let body = bytes::blob(request::scheduler(&state, &host, wanted).as_bytes());
        let answer = fetch::text(&scheduler, Some(&body)).await?;
        Reply::parse(&answer, &|address| fetch::permitted(address, home))
    };
    let (reply, reported) = (exchange.await, state.reports.len());
    session.change(|state| match reply {
        Ok(reply) => state.hear(reply, wanted, reported, moment()),
        Err(cause) => state.miss_scheduler(cause, moment()),
    });
}

async fn find_scheduler(home: &str) -> Result<String, String> {
    let named = account::scheduler(&fetch::text(home, None).await?);
    fetch::permitted(&named.ok_or(format!("{home} names no scheduler"))?, home)
}

async fn download(session: Session, file: Input) {
    match checked(&file).await {
        Ok(blob) => {
            session.locker.put(&input_key(&file), &blob);
            session.change(|state| state.hold(file));
        }
        Err(Trouble {
            message,
            is_refusal,
        }) => {
            session.change(|state| state.miss_download(&file, message, is_refusal, moment()));
        }
    }
}

async fn checked(file: &Input) -> Result<Blob, Trouble> {
    let blob = fetch::blob(&file.address, None, file.bytes).await?;
    match bytes::checksum::<Md5>(&blob).await {
        Ok(md5) if md5 == file.md5 => Ok(blob),
        _ => Err(Trouble {
            message: format!("{} does not match its checksum", file.name),
            is_refusal: true,
        }),
    }
}

async fn upload(session: Session, task: Task, product: Product) {
    let head = request::upload(&task.work.output, &product);
    let whole = |file: Blob| Blob::new_with_blob_sequence(&Array::of2(&head.into(), &file)).ok();
    let body = match session.locker.get::<Blob>(&output_key(&task.name)) {
        Some(file) if bytes::checksum::<Md5>(&file).await.as_ref() == Ok(&product.md5) => {
            whole(file)
        }
        _ => None,
    };
    let Some(body) = body else {
        // The browser has lost the result, so it is made again.
        return session.change(|state| state.set_stage(&task.name, Stage::Waiting));
    };
    let receipt = match fetch::text(&task.work.output.address, Some(&body)).await {
        Ok(answer) => Receipt::parse(&answer),
        Err(trouble) => Receipt::TryAgain(trouble.message),
    };
    session.change(|state| state.take_receipt(task, product, receipt, moment()));
}
