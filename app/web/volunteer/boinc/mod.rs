//! The page as a BOINC client. It is on the anonymous platform, so a project sends it no application.
//!
//! `account`, `reply`, `request`, `state` and `timers` are the protocol. `transfers` and `compute` are the two loops that
//! carry it out.

mod account;
mod compute;
mod costs;
mod dashboard;
mod join;
mod leave;
mod login;
mod reply;
mod request;
mod session;
mod state;
mod timers;
mod transfers;

use chirpless::internal::formats::tags;
use leptos::prelude::*;

use super::store::Store;
use crate::shared::lock::Lock;
use crate::shared::runner::Runner;
use crate::shared::task::spawn;
use crate::shared::widgets::{maybe, note, optional};
use session::Session;
use state::State;

const APPLICATION: &str = "chirpless";

#[derive(Clone, Copy)]
enum Screen {
    Unavailable(&'static str),
    /// With whether everything was deleted, if the user has just left a project.
    Joining(Store, Option<bool>),
    Joined(Session),
}

/// `linked` is a project's address from a link. `is_busy` is whether either view is computing.
pub fn view(runner: Runner, is_busy: Signal<bool>, linked: Signal<String>) -> AnyView {
    let screen = RwSignal::new(None);
    let owner = StoredValue::new(Owner::new());
    let enter = move |store, state: State| {
        let session = (owner.read_value()).with(|| Session::new(state, store, runner));
        screen.set(Some(Screen::Joined(session)));
    };
    spawn(async move {
        match open().await {
            Ok((store, Some(state))) => enter(store, state),
            Ok((store, None)) => screen.set(Some(Screen::Joining(store, None))),
            Err(reason) => screen.set(Some(Screen::Unavailable(reason))),
        }
    });
    maybe(move || {
        Some(match screen.get()? {
            Screen::Unavailable(why) => {
                note("warning", &format!("This tab cannot take part: {why}."))
            }
            Screen::Joining(store, is_deleted) => {
                let notice = optional(is_deleted.map(leave::farewell));
                join::view(linked, notice, Callback::new(move |it| enter(store, it)))
            }
            Screen::Joined(session) => {
                let leave = move |()| {
                    screen.set(None);
                    spawn(async move {
                        let is_deleted = session.leave().await;
                        screen.set(Some(Screen::Joining(session.store, Some(is_deleted))));
                    });
                };
                dashboard::view(session, is_busy, linked, Callback::new(leave))
            }
        })
    })
}

/// Each copy of the page has its own account, which one tab at a time may use.
async fn open() -> Result<(Store, Option<State>), &'static str> {
    let path = location().pathname().unwrap_or_default();
    let title = format!("project {}", path.rsplit_once('/').unwrap_or_default().0);
    let lock = Lock::acquire(&title).await;
    std::mem::forget(
        lock.ok_or("another tab has this page open. Close that tab and reload this one")?,
    );
    let store = Store::open(&title).await?;
    Ok((store, Session::stored(store)?))
}
