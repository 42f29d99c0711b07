//! Threads that stand in for a browser's workers.

use std::sync::{Arc, mpsc};

use futures_channel::oneshot;
use futures_util::stream::{LocalBoxStream, StreamExt, iter};

use super::*;
use crate::engine::workers::{SpareWorkers, WorkerPort};

/// `most` workers that each `serve` messages with replies, and die after `lifetime` of them.
pub fn spare_workers(
    most: usize,
    lifetime: usize,
    serve: impl Fn(LocalBoxStream<Vec<u8>>, &dyn Fn(&[&[u8]])) + Clone + Send + Sync + 'static,
) -> SpareWorkers {
    let spawn = move || -> WorkerPort {
        let ((orders, messages), serve) = (mpsc::channel(), serve.clone());
        std::thread::spawn(move || {
            let waiting = RefCell::new(None::<oneshot::Sender<Vec<u8>>>);
            let messages = (messages.into_iter().take(lifetime)).map(|(message, sender)| {
                waiting.replace(Some(sender));
                message
            });
            let reply = |pieces: &[&[u8]]| drop(waiting.take().unwrap().send(pieces.concat()));
            serve(iter(messages).boxed_local(), &reply);
        });
        Arc::new(move |message| {
            let (sender, reply) = oneshot::channel();
            drop(orders.send((message, sender)));
            reply
        })
    };
    SpareWorkers {
        most,
        spawn: Some(Box::new(spawn)),
    }
}
