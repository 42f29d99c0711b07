//! Finding a project, and joining it.

use leptos::prelude::*;

use super::account::{Absence, ProjectConfig};
use super::state::State;
use super::{costs, login};
use crate::shared::task::Task;
use crate::shared::widgets::{Button, card, effect, group, hint, live};
use crate::volunteer::fetch;
use crate::volunteer::fields::{entry, error, form};

/// A project keeps this page in a folder beside its own pages.
const HOSTING_PROJECT: &str = "..";
const REQUIREMENT: &str = "Enter the address of the project's front page. The project must run chirpless, and either \
    host this page or allow it access.";

/// Until a link gives an address, it looks for the project that hosts the page. `notice` goes above the form.
pub fn view(linked: Signal<String>, notice: AnyView, on_join: Callback<State>) -> AnyView {
    let (config, problem) = (RwSignal::new(None), RwSignal::new(None));
    let (address, waiting) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let (is_probing, task) = (RwSignal::new(true), Task::default());
    let find = move |home: String| async move {
        match describe(&home).await {
            Ok(found) => config.set(Some(found)),
            Err(Absence::NoProject) if is_probing.get_untracked() => {}
            Err(Absence::NoProject) => problem.set(Some(format!(
                "{home} is not a BOINC project. Enter the address of the project's front page"
            ))),
            Err(Absence::Down(cause)) => {
                problem.set(Some(format!(
                    "the project cannot be reached: {cause}. Press Continue to try again"
                )));
                address.set(home);
            }
        }
        is_probing.set(false);
        waiting.set(String::new());
    };
    effect(move || {
        let linked = linked.get();
        config.set(None);
        problem.set(None);
        waiting.set(String::new());
        is_probing.set(linked.is_empty());
        match fetch::folder(HOSTING_PROJECT) {
            Ok(home) if linked.is_empty() => task.start(find(home)),
            _ => task.stop(),
        }
        address.set(linked);
    });
    let look = Callback::new(move |()| {
        let home = fetch::folder(&address.get_untracked());
        problem.set(home.clone().err());
        if let Ok(home) = home {
            waiting.set("Asking the project…".into());
            task.start(find(home));
        }
    });
    let back = Callback::new(move |()| config.set(None));
    let screen = live(move || match config.get() {
        Some(config) => account(config, on_join, back),
        None if is_probing.get() => card("Looking for the project…", Vec::new()),
        None => {
            let address = entry("The project's address", "text", "url", address);
            let fields = vec![hint(REQUIREMENT), address, error(problem)];
            let form = form(fields, "Continue", waiting.into(), look);
            card("Find a project", vec![form])
        }
    });
    let screen = group("stack", vec![notice, screen]);
    group("pair joining", vec![screen, costs::introduction()])
}

async fn describe(home: &str) -> Result<ProjectConfig, Absence> {
    match fetch::text(&format!("{home}{}", ProjectConfig::SCRIPT), None).await {
        Err(error) if !error.is_permanent => Err(Absence::Down(error.message)),
        answer => ProjectConfig::parse(home, &answer.unwrap_or_default()),
    }
}

fn account(config: ProjectConfig, on_join: Callback<State>, back: Callback<()>) -> AnyView {
    let project = config.project.clone();
    let state = Signal::stored(State::new(project.clone()));
    view! {
        <section class="card stack" aria-label="Join">
            <div class="stack tight">
                <div class="row apart">
                    <h2>{format!("Join {}", project.name)}</h2>
                    <Button label="Another project" class="quiet" on_press=back/>
                </div>
                {hint(project.address)}
            </div>
            {login::form(config, "Join", state, on_join)}
        </section>
    }
    .into_any()
}
