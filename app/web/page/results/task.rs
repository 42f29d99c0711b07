//! Work that takes a while and belongs to a view.

use std::pin::Pin;
use std::sync::Arc;

use futures_util::future::abortable;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::report::Failure;

/// An answer that is on its way. The work ends with the view that started it.
pub struct Pending<T>(RwSignal<Option<Result<Arc<T>, String>>>);

impl<T: Send + Sync + 'static> Pending<T> {
    pub fn start(work: impl Future<Output = Result<T, Failure>> + 'static) -> Self {
        let answer = RwSignal::new(None);
        spawn_for_view(Box::pin(async move {
            answer.try_set(Some(
                work.await.map(Arc::new).map_err(|failure| failure.message),
            ));
        }));
        Self(answer)
    }

    pub fn view(
        self,
        waiting: &'static str,
        done: impl Fn(&Arc<T>) -> AnyView + Send + 'static,
    ) -> AnyView {
        shown(move || match self.0.get() {
            None => notice("pending", "status", waiting.to_owned()),
            Some(Ok(answer)) => untrack(|| done(&answer)),
            Some(Err(message)) => notice("note error", "alert", message),
        })
    }
}

fn spawn_for_view(work: Pin<Box<dyn Future<Output = ()>>>) {
    let (work, handle) = abortable(work);
    on_cleanup(move || handle.abort());
    spawn_local(async move { work.await.unwrap_or_default() });
}

pub fn notice(class: &'static str, role: &'static str, words: String) -> AnyView {
    view! { <p class=class role=role>{words}</p> }.into_any()
}

/// A part that is drawn afresh whenever a signal that it reads changes.
pub fn shown(draw: impl Fn() -> AnyView + Send + 'static) -> AnyView {
    fn boxed(draw: Box<dyn Fn() -> AnyView + Send>) -> AnyView {
        draw.into_any()
    }
    boxed(Box::new(draw))
}

pub fn button(label: String, act: impl Fn() + 'static) -> AnyView {
    fn boxed(label: String, act: Box<dyn Fn()>) -> AnyView {
        view! { <button type="button" on:click=move |_| act()>{label}</button> }.into_any()
    }
    boxed(label, Box::new(act))
}
