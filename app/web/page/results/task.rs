//! Work that takes a while and belongs to a view.

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;

use futures_util::future::abortable;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::report::Failure;
use crate::widgets::{group, hint, live, note, progress_bar};

type Answer = Result<Arc<dyn Any + Send + Sync>, String>;

/// Shows `waiting` until `work` is done, and then its answer. The work ends with the view that started it.
pub fn awaited<T: Send + Sync + 'static>(
    waiting: &'static str,
    share: Option<RwSignal<Option<f64>>>,
    work: impl Future<Output = Result<T, Failure>> + 'static,
    done: impl Fn(Arc<T>) -> AnyView + Send + 'static,
) -> AnyView {
    let work = async move { Ok(Arc::new(work.await.map_err(|failure| failure.message)?) as _) };
    let done = move |answer: Arc<dyn Any + Send + Sync>| {
        done(answer.downcast().expect("the work made it"))
    };
    untyped(
        waiting,
        share.unwrap_or_default(),
        Box::pin(work),
        Box::new(done),
    )
}

/// The part that need be compiled only once.
fn untyped(
    waiting: &'static str,
    share: RwSignal<Option<f64>>,
    work: Pin<Box<dyn Future<Output = Answer>>>,
    done: Box<dyn Fn(Arc<dyn Any + Send + Sync>) -> AnyView + Send>,
) -> AnyView {
    let answer = RwSignal::new(None);
    let (work, handle) = abortable(work);
    on_cleanup(move || handle.abort());
    spawn_local(async move {
        answer.try_set(work.await.ok());
    });
    live(move || match answer.get() {
        None => group(
            "pending",
            vec![hint(waiting), progress_bar(waiting, share.into())],
        ),
        Some(Ok(answer)) => untrack(|| done(answer)),
        Some(Err(message)) => note("error", message),
    })
}
