//! The page's jobs other than searches, and how they are shown while they run.

use futures_util::future::LocalBoxFuture;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use crate::protocol::{Command, Failure, Job, Message, Output, Request, Scene, SceneRequest};
use crate::shared::client;
use crate::shared::runner::panel::failure_notes;
use crate::shared::task::Task;
use crate::shared::widgets::{group, hint, maybe, progress_bar};

/// The fraction of a job that is done, once it is known.
pub type Fraction = RwSignal<Option<f64>>;

/// Dropping the future terminates the worker.
pub async fn run<T: TryFrom<Output>>(
    job: Job,
    command: Command,
    fraction: Option<Fraction>,
) -> Result<T, Failure> {
    let on_message = Box::new(move |message| {
        if let (Message::Fraction(done), Some(fraction)) = (message, fraction) {
            fraction.try_set(Some(done));
        }
    });
    let (_worker, promise) =
        client::start(&Request { job, command }, &JsValue::UNDEFINED, on_message);
    client::result(promise).await
}

pub async fn scene(request: SceneRequest) -> Result<Scene, Failure> {
    run(Job::Scene(request), Command::default(), None).await
}

type Draw = Box<dyn FnOnce() -> AnyView>;

/// Shows a progress bar while some work runs, and then its result or failure. The work ends with the view.
#[derive(Clone, Copy)]
pub struct JobView {
    pub is_running: RwSignal<bool>,
    pub fraction: Fraction,
    outcome: StoredValue<Option<Draw>, LocalStorage>,
    task: Task,
}

impl JobView {
    pub fn new() -> Self {
        Self {
            is_running: RwSignal::default(),
            fraction: RwSignal::default(),
            outcome: StoredValue::new_local(None),
            task: Task::default(),
        }
    }

    pub fn start<T: 'static>(
        self,
        work: impl Future<Output = Result<T, Failure>> + 'static,
        draw: impl FnOnce(T) -> AnyView + 'static,
    ) -> Self {
        self.start_boxed(Box::pin(async move {
            let result = work.await?;
            Ok(Box::new(move || draw(result)) as Draw)
        }));
        self
    }

    fn start_boxed(self, work: LocalBoxFuture<'static, Result<Draw, Failure>>) {
        self.fraction.set(None);
        self.is_running.set(true);
        self.task.start(async move {
            let failed = |failure| Box::new(move || failure_notes(&failure)) as Draw;
            self.outcome
                .set_value(Some(work.await.unwrap_or_else(failed)));
            self.is_running.set(false);
        });
    }

    /// Returns whether there was work to stop.
    pub fn stop(self) -> bool {
        let was_running = self.is_running.get_untracked();
        if was_running {
            self.task.stop();
            self.is_running.set(false);
        }
        was_running
    }

    pub fn view(self, activity: &'static str) -> AnyView {
        maybe(move || {
            if !self.is_running.get() {
                let draw = self.outcome.write_value().take();
                return draw.map(untrack);
            }
            let bar = progress_bar(activity, self.fraction.into());
            Some(group("pending", vec![hint(activity), bar]))
        })
    }
}
