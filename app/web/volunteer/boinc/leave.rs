//! Leaving a project. Finished results are delivered first, unless the user gives them up.

use leptos::prelude::*;

use super::session::Session;
use crate::shared::task::Task;
use crate::shared::widgets::{Button, group, hint, live, maybe, note, phrase};
use crate::volunteer::fields::toggle;

const EFFECT: &str = "Leaving sends any finished results, returns the unfinished units, and deletes your key and \
    the data from this browser. Your account and its credit remain.";
const CLOSING: &str = "If you close the tab now, the results stay in this browser but your key does not. \
    Log in again later to send them.";
const CLOSING_UNSAVED: &str = "The browser's storage is not working. If you close the tab now, the results may be \
    lost and your key may remain.";

/// The account's buttons. `on_leave` is called when nothing is left to wait for.
pub fn view(session: Session, on_leave: Callback<()>) -> AnyView {
    let (is_asked, task) = (RwSignal::new(false), Task::default());
    let ask = Callback::new(move |is_open| {
        task.stop();
        session.stay();
        is_asked.set(is_open);
    });
    let is_started = Signal::derive(move || session.runner.is_busy());
    let disabled = Signal::derive(move || is_started.get() || session.is_leaving.get());
    let leave = move || {
        task.start(async move {
            session.deliver().await;
            on_leave.run(());
        })
    };
    let obstacle = move || match (is_started.get(), session.is_leaving.get()) {
        (true, _) => Some(hint("Press Stop before you leave.")),
        (_, true) => Some(waiting(session, on_leave)),
        _ => None,
    };
    let question = move || {
        view! {
            <div class="stack tight">
                <h3>"Leave the project?"</h3>
                {hint(EFFECT)}
                <Button label="Leave and delete" class="danger" disabled on_press=leave/>
                {maybe(obstacle)}
            </div>
        }
        .into_any()
    };
    view! {
        <div class="row">
            <Button label="Contact now" on_press=move || session.change(|state| state.retry_now())/>
            {toggle(["Leave…", "Stay"], is_asked.into(), ask)}
        </div>
        {maybe(move || is_asked.get().then(question))}
    }
    .into_any()
}

fn waiting(session: Session, on_leave: Callback<()>) -> AnyView {
    let status = live(move || {
        let state = session.state.read();
        let results = match state.undelivered() {
            1 => "1 finished result has".into(),
            count => format!("{count} finished results have"),
        };
        let mut uploads = state.tasks.iter().map(|task| &task.upload.cause);
        let cause = (uploads.find_map(Option::as_ref)).or(state.timers.contact.cause.as_ref());
        let next = match cause {
            _ if state.needs_login() => "Log in again to finish leaving.".into(),
            Some(cause) => format!("This tab keeps trying, and then leaves. Last error: {cause}."),
            None => "Sending now…".into(),
        };
        let text = format!("You have not left yet: {results} not reached the project. {next}");
        note("warning", &text)
    });
    let parts = vec![
        view! { <div role="status">{status}</div> }.into_any(),
        hint(phrase(move || {
            [CLOSING, CLOSING_UNSAVED][usize::from(session.store.is_failing())]
        })),
        view! { <Button label="Leave now and lose them" class="danger" on_press=on_leave/> }
            .into_any(),
    ];
    group("stack tight", parts)
}

pub fn farewell(is_deleted: bool) -> AnyView {
    let text = match is_deleted {
        true => note(
            "success",
            "You have left the project. Your key and its data are deleted from this browser.",
        ),
        false => note(
            "error",
            "You have left the project, but the browser's storage could not be changed. \
            To be sure that your key is gone, clear this site's data in the browser's settings.",
        ),
    };
    view! { <div role="status">{text}</div> }.into_any()
}
