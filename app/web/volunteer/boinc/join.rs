//! Finding a project, and getting an account's key from it.

use js_sys::Math;
use leptos::prelude::*;

use super::account::{Call, Invitation, is_weak};
use super::state::State;
use crate::fields::{entry, error, form};
use crate::task::Task;
use crate::widgets::{Button, card, group, hint, live, nothing};
use crate::{bytes, fetch, link};

/// A project keeps this page in a folder beside its own pages.
const HOSTING_PROJECT: &str = "..";

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Create,
    LogIn,
    Key,
}

#[derive(Clone, Copy, Default)]
struct Typed {
    name: RwSignal<String>,
    email: RwSignal<String>,
    password: RwSignal<String>,
    key: RwSignal<String>,
}

/// Without a `linked` address, it looks for the project that hosts the page.
pub fn view(linked: &str, on_join: Callback<State>) -> AnyView {
    let (invitation, problem) = (RwSignal::new(None), RwSignal::new(None));
    let (address, task) = (RwSignal::new(linked.to_owned()), Task::new());
    let is_probing = RwSignal::new(linked.is_empty());
    if linked.is_empty() {
        task.start(async move {
            invitation.set(find(HOSTING_PROJECT).await.ok());
            is_probing.set(false);
        });
    }
    let look = Callback::new(move |()| {
        problem.set(None);
        task.start(async move {
            let found = find(&address.get_untracked()).await;
            problem.set(found.as_ref().err().cloned());
            invitation.set(found.ok());
        });
    });
    let back = Callback::new(move |()| invitation.set(None));
    let screen = live(move || match invitation.get() {
        Some(invitation) => account(invitation, on_join, back),
        None if is_probing.get() => hint("Looking for the project…"),
        None => {
            let fields = vec![
                hint(
                    "The project must run chirpless, and either host this page or let it in. Its own pages say so.",
                ),
                entry("The project's address", "url", "url", address),
                error(problem),
            ];
            card(
                "Find a project",
                vec![form(fields, "Continue", false.into(), look)],
            )
        }
    });
    group("narrow", vec![screen])
}

async fn find(typed: &str) -> Result<Invitation, String> {
    let address = fetch::folder(typed)?;
    match fetch::text(&format!("{address}{}", Invitation::SCRIPT), None).await {
        Err(trouble) if !trouble.is_refusal => Err(trouble.message),
        answer => Invitation::parse(&address, &answer.unwrap_or_default()),
    }
}

fn account(invitation: Invitation, on_join: Callback<State>, back: Callback<()>) -> AnyView {
    let first = if invitation.takes_new_accounts {
        Way::Create
    } else {
        Way::LogIn
    };
    let (way, typed, task) = (RwSignal::new(first), Typed::default(), Task::new());
    let (problem, is_asking) = (RwSignal::new(None), RwSignal::new(false));
    let kept = StoredValue::new(invitation.clone());
    let join = Callback::new(move |()| {
        problem.set(None);
        is_asking.set(true);
        task.start(async move {
            let invitation = kept.get_value();
            let key = weak_key(&invitation, way.get_untracked(), typed).await;
            is_asking.set(false);
            match key {
                Ok(key) => on_join.run(State::new(invitation.project, key, host_token())),
                Err(cause) => problem.set(Some(cause)),
            }
        });
    });
    let fields = vec![
        ways(way, invitation.takes_new_accounts),
        live(move || group("stack", credentials(way.get(), typed))),
        terms(invitation.terms),
        hint(
            "This browser keeps no password, only a key that can fetch and report work. The project learns \
            the name of your GPU and how much storage this page may use. Nothing is computed until you press Start.",
        ),
        error(problem),
    ];
    view! {
        <section class="card stack" aria-label="Join">
            <div class="stack tight">
                <div class="row apart">
                    <h2>{format!("Join {}", invitation.project.name)}</h2>
                    <Button label="Another project" class="quiet" on_press=back/>
                </div>
                {hint(invitation.project.address)}
            </div>
            {form(fields, "Join", is_asking.into(), join)}
        </section>
    }
    .into_any()
}

fn ways(way: RwSignal<Way>, takes_new_accounts: bool) -> AnyView {
    let ways = [
        (Way::Create, "New account"),
        (Way::LogIn, "Log in"),
        (Way::Key, "Use a key"),
    ];
    let choice = |(own, label): (Way, &'static str)| {
        view! {
            <label class="preset">
                <input type="radio" name="way" checked=way.get_untracked() == own on:change=move |_| way.set(own)/>
                {label}
            </label>
        }
        .into_any()
    };
    let offered = ways.into_iter().skip(usize::from(!takes_new_accounts));
    let choices: Vec<AnyView> = offered.map(choice).collect();
    view! { <div class="row ways" role="radiogroup" aria-label="Account">{choices}</div> }
        .into_any()
}

fn credentials(way: Way, typed: Typed) -> Vec<AnyView> {
    let email = || entry("Email address", "email", "email", typed.email);
    let password = |purpose| entry("Password", "password", purpose, typed.password);
    match way {
        Way::Create => vec![
            entry("Public name", "text", "nickname", typed.name),
            email(),
            password("new-password"),
        ],
        Way::LogIn => vec![email(), password("current-password")],
        Way::Key => vec![entry("Account key", "text", "off", typed.key)],
    }
}

fn terms(text: String) -> AnyView {
    if text.is_empty() {
        return nothing();
    }
    view! {
        <div class="copied terms" role="region" aria-label="Terms of use" tabindex="0">{text}</div>
        <label class="tick"><input type="checkbox" required/>"I accept these terms of use"</label>
    }
    .into_any()
}

async fn weak_key(invitation: &Invitation, way: Way, typed: Typed) -> Result<String, String> {
    let Typed {
        name,
        email,
        password,
        key,
    } = typed;
    let [name, email, password, key] =
        [name, email, password, key].map(|text| text.get_untracked());
    let (home, shortest) = (&invitation.project.address, invitation.shortest_password);
    let key = match way {
        Way::Create if password.chars().count() < shortest => {
            return Err(format!(
                "the project wants a password of at least {shortest} characters"
            ));
        }
        Way::Create => ask(home, Call::create(&email, &password, &name)).await?,
        Way::LogIn => ask(home, Call::look_up(&email, &password)).await?,
        Way::Key => key.trim().to_owned(),
    };
    match is_weak(&key) {
        true => Ok(key),
        false => ask(home, Call::weaken(&key)).await,
    }
}

async fn ask(home: &str, call: Call) -> Result<String, String> {
    let pairs = call.query.iter();
    let query = link::encode(
        &pairs
            .map(|(name, value)| (name.to_string(), value.clone()))
            .collect(),
    );
    call.answer(&fetch::text(&format!("{home}{}?{query}", call.script), None).await?)
}

fn host_token() -> String {
    bytes::hex(&[(); 16].map(|()| (256.0 * Math::random()) as u8))
}
