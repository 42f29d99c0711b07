//! The CPU engine, and the preparation of the data, on several workers. Threads would need headers that static hosts do not send.

use std::convert::Infallible;
use std::future::pending;
use std::pin::pin;
use std::sync::{Arc, OnceLock};

use chirpless::Result;
use chirpless::internal::workers::{self, SpareWorkers, WorkerPool, WorkerPort};
use chirpless::internal::{readers, synthesis};
use futures_channel::{mpsc, oneshot};
use futures_util::StreamExt;
use futures_util::future::select;
use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{MessageEvent, MessagePort};

use super::context::{Context, worker_count};
use crate::protocol::js::{property, start_serving_worker};
use crate::protocol::{Command, Job, Output, Request};

#[wasm_bindgen]
extern "C" {
    type MessageChannel;
    #[wasm_bindgen(constructor)]
    fn new() -> MessageChannel;
}

/// A message, and where to send its reply.
type Call = (Vec<u8>, oneshot::Sender<Vec<u8>>);

pub fn engines(command: &Command, threads: Option<usize>) -> WorkerPool {
    let command = Arc::new(command.clone());
    let engine = |_| lazy_worker(Job::Engine, command.clone());
    WorkerPool((0..worker_count(threads)).map(engine).collect())
}

pub fn spare(
    job: fn(MessagePort) -> Job,
    command: &Command,
    threads: Option<usize>,
) -> SpareWorkers {
    let command = Arc::new(command.clone());
    SpareWorkers {
        most: worker_count(threads),
        spawn: Some(Box::new(move || lazy_worker(job, command.clone()))),
    }
}

/// The worker starts at the first message, and is terminated when the port is dropped.
fn lazy_worker(job: fn(MessagePort) -> Job, command: Arc<Command>) -> WorkerPort {
    let started = OnceLock::new();
    Arc::new(move |message| {
        let (sender, reply) = oneshot::channel();
        let calls = started.get_or_init(|| start(job, Command::clone(&command)));
        // If the worker has ended the sender is dropped, which the search notices.
        drop(calls.unbounded_send((message, sender)));
        reply
    })
}

fn start(job: fn(MessagePort) -> Job, command: Command) -> mpsc::UnboundedSender<Call> {
    let channel = MessageChannel::new();
    let [ours, theirs] = ["port1", "port2"].map(|port| MessagePort::from(property(&channel, port)));
    let job = job(theirs.clone());
    let (worker, ended) = start_serving_worker(&Request { job, command }, &theirs);
    let (sender, mut calls) = mpsc::unbounded::<Call>();
    let relay = async move {
        let mut replies = messages(&ours);
        while let Some((message, reply)) = calls.next().await {
            send(&ours, &[&message]);
            drop(replies.next().await.map(|bytes| reply.send(bytes)));
        }
    };
    spawn_local(async move {
        select(pin!(relay), JsFuture::from(ended)).await;
        drop(worker);
    });
    sender
}

pub async fn serve_engine(context: &Context, port: &MessagePort) -> Result<Infallible> {
    let reply = |bytes: Vec<u8>| {
        // The data are loaded before the first reply.
        context.files.release();
        send(port, &[&bytes]);
    };
    let config = context.config()?;
    workers::serve(config.spec(), &context.files, messages(port), reply).await;
    // Ending now could lose the last reply, which says what went wrong.
    pending().await
}

pub async fn serve_reader(context: &Context, port: &MessagePort) -> Result<Output> {
    let reply = |pieces: &[&[u8]]| send(port, pieces);
    let config = context.config()?;
    readers::serve(config.spec(), &context.files, messages(port), reply).await;
    Ok(Output::Served(()))
}

pub async fn serve_synthesiser(port: &MessagePort) -> Output {
    synthesis::serve(messages(port), |bytes| send(port, &[bytes])).await;
    Output::Served(())
}

fn messages(port: &MessagePort) -> mpsc::UnboundedReceiver<Vec<u8>> {
    let (sender, receiver) = mpsc::unbounded();
    let listener = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
        drop(sender.unbounded_send(event.data().unchecked_into::<Uint8Array>().to_vec()));
    });
    port.set_onmessage(Some(listener.into_js_value().unchecked_ref()));
    receiver
}

fn send(port: &MessagePort, pieces: &[&[u8]]) {
    let bytes = Uint8Array::new_with_length(pieces.iter().map(|piece| piece.len() as u32).sum());
    let mut start = 0;
    for piece in pieces {
        let end = start + piece.len() as u32;
        bytes.subarray(start, end).copy_from(piece);
        start = end;
    }
    let posted = port.post_message_with_transferable(&bytes, &Array::of1(&bytes.buffer()));
    posted.expect("bytes can be posted");
}
