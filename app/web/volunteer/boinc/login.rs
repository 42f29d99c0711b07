//! Getting an account's weak key from a project, to join it or to replace a key that has ended.

use leptos::prelude::*;

use super::account::{Call, DOWN, ProjectConfig, is_key, weak_parts};
use super::session::Session;
use super::state::State;
use super::transfers;
use crate::shared::link;
use crate::shared::task::Task;
use crate::shared::widgets::{card, group, hint, live, note, optional};
use crate::volunteer::fetch;
use crate::volunteer::fields::{self, entry, error};

const PRIVACY: &str = "This browser does not store your password, only a key that can fetch and report work. The \
    project learns the name of your GPU and how much storage this page may use. Nothing is computed until you press Start.";
const KEY_FORM: &str = "An account key has 32 letters and digits; a weak one has a number and _ before them. \
    Copy either from your account page on the project's website";

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Create,
    LogIn,
    Key,
}

const METHODS: [(Method, &str); 3] = [
    (Method::Create, "New account"),
    (Method::LogIn, "Log in"),
    (Method::Key, "Use a key"),
];

#[derive(Clone, Copy, Default)]
struct Credentials {
    name: RwSignal<String>,
    email: RwSignal<String>,
    password: RwSignal<String>,
    key: RwSignal<String>,
}

/// For a joined project whose key is refused or was removed. The units and results stay.
pub fn again(session: Session) -> AnyView {
    let state = session.state.read_untracked();
    let cause = match state.has_key() {
        true => {
            "The project no longer accepts this browser's key, as happens when you change your password."
        }
        false => "This browser no longer has your key, because you began to leave the project.",
    };
    let config = ProjectConfig {
        project: state.project.clone(),
        ..Default::default()
    };
    let on_key = Callback::new(move |new: State| session.change(|state| state.set_key(new.key)));
    let text =
        format!("{cause} Log in to the same account to keep your units and send their results.");
    let form = form(config, "Log in", session.state.into(), on_key);
    card("Log in again", vec![note("warning", &text), form])
}

/// Gives `on_key` the `state` with a key that the project accepts.
pub fn form(
    config: ProjectConfig,
    action: &'static str,
    state: Signal<State>,
    on_key: Callback<State>,
) -> AnyView {
    let methods = &METHODS[usize::from(!config.takes_new_accounts)..];
    let (method, typed) = (RwSignal::new(methods[0].0), Credentials::default());
    let (problem, waiting) = (RwSignal::new(None), RwSignal::new(String::new()));
    let (kept, task) = (StoredValue::new(config.clone()), Task::default());
    let submit = Callback::new(move |()| {
        problem.set(None);
        waiting.set("Asking the project…".into());
        task.start(async move {
            let (config, state) = (kept.get_value(), state.get_untracked());
            let state = log_in(&config, method.get_untracked(), typed, state).await;
            waiting.set(String::new());
            match state {
                Ok(state) => on_key.run(state),
                Err(cause) => problem.set(Some(cause)),
            }
        });
    });
    let fields = vec![
        method_choice(method, methods),
        live(move || group("stack", credentials(method.get(), typed))),
        optional((!config.terms.is_empty()).then(|| terms(config.terms))),
        hint(PRIVACY),
        error(problem),
    ];
    fields::form(fields, action, waiting.into(), submit)
}

fn method_choice(method: RwSignal<Method>, methods: &[(Method, &'static str)]) -> AnyView {
    let choice = |&(own, label): &(Method, &'static str)| {
        view! {
            <label class="preset">
                <input type="radio" name="method" checked=method.get_untracked() == own on:change=move |_| method.set(own)/>
                {label}
            </label>
        }
        .into_any()
    };
    let choices = Vec::from_iter(methods.iter().map(choice));
    view! { <div class="row ways" role="radiogroup" aria-label="Account">{choices}</div> }
        .into_any()
}

fn credentials(method: Method, typed: Credentials) -> Vec<AnyView> {
    let email = || entry("Email address", "email", "email", typed.email);
    let password = |purpose| entry("Password", "password", purpose, typed.password);
    match method {
        Method::Create => vec![
            entry("Public name", "text", "nickname", typed.name),
            email(),
            password("new-password"),
        ],
        Method::LogIn => vec![email(), password("current-password")],
        Method::Key => vec![
            entry("Account key", "text", "off", typed.key),
            hint(format!("{KEY_FORM}.")),
        ],
    }
}

fn terms(text: String) -> AnyView {
    view! {
        <div class="copied terms" role="region" aria-label="Terms of use" tabindex="0">{text}</div>
        <label class="tick"><input type="checkbox" required/>"I accept these terms of use"</label>
    }
    .into_any()
}

async fn log_in(
    config: &ProjectConfig,
    method: Method,
    typed: Credentials,
    mut state: State,
) -> Result<State, String> {
    let texts = [typed.name, typed.email, typed.password, typed.key];
    let [name, email, password, key] = texts.map(|text| text.get_untracked());
    let (home, shortest) = (&config.project.address, config.min_password_length);
    let key = key.trim().to_ascii_lowercase();
    let key = match method {
        Method::Create if password.chars().count() < shortest => {
            return Err(format!(
                "the project needs a password of at least {shortest} characters"
            ));
        }
        Method::Create => ask(home, Call::create(&email, &password, &name)).await?,
        Method::LogIn => ask(home, Call::look_up(&email, &password)).await?,
        Method::Key if is_key(&key) => key,
        Method::Key => {
            return Err("that is not an account key. Check that you copied all of it".into());
        }
    };
    let (is_weak, before) = (weak_parts(&key).is_some(), state.account().to_owned());
    state.set_key(match is_weak {
        true => key,
        false => ask(home, Call::weak_key(&key)).await?,
    });
    if !before.is_empty() && before != state.account() {
        return Err("that is another account, and the project accepts a result only from the account that got its \
            unit. To change accounts, leave the project first".into());
    }
    match is_weak {
        true => confirmed(state).await,
        false => Ok(state),
    }
}

/// Only the scheduler can tell whether a weak key is right.
async fn confirmed(mut state: State) -> Result<State, String> {
    let reply = transfers::exchange(&state, 0).await;
    let reply = reply.map_err(|cause| format!("the key cannot be checked now: {cause}"))?;
    let (is_known, is_down) = (reply.credit.is_some(), reply.is_down);
    state.apply_reply(reply, 0, 0);
    Err(match () {
        _ if is_known => return Ok(state),
        _ if is_down => format!("{DOWN}. Try again later"),
        _ if state.is_key_refused() => {
            "the project does not accept this key. A weak key changes with the password, so copy it again".into()
        }
        _ => format!("the project says: {}", state.messages.join(" ")),
    })
}

async fn ask(home: &str, call: Call) -> Result<String, String> {
    let query = link::encode(&call.query);
    call.answer(&fetch::text(&format!("{home}{}?{query}", call.script), None).await?)
}
