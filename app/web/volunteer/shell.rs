//! The frame around the two views. Both stay mounted, so that the work goes on behind the other.

use gloo::events::EventListener;
use leptos::prelude::*;

use crate::crunch::Cruncher;
use crate::link::{self, Parameters};
use crate::widgets::{react, titled_view};
use crate::{boinc, campaign};

const PROJECT: &str = "#project";
pub const CAMPAIGN: &str = "#campaign";

/// The view that the address bar names, and the parameters that follow it.
fn address() -> (&'static str, Parameters) {
    let hash = location().hash().unwrap_or_default();
    let (fragment, query) = hash.split_once('?').unwrap_or((&hash, ""));
    let place = if fragment == CAMPAIGN {
        CAMPAIGN
    } else {
        PROJECT
    };
    (place, link::decode(query))
}

/// What a link offers for the address field of the view `place`.
fn linked(place: &str) -> String {
    let (current, parameters) = address();
    let url = link::value(&parameters, "url").filter(|_| current == place);
    url.unwrap_or_default().to_owned()
}

#[component]
pub fn Shell() -> impl IntoView {
    let place = RwSignal::new(address().0);
    EventListener::new(&window(), "hashchange", move |_| place.set(address().0)).forget();
    let crunchers = [Cruncher::new(), Cruncher::new()];
    let is_busy = Signal::derive(move || crunchers.iter().any(|one| one.runner.is_busy()));
    watch(crunchers);
    let tab = move |own: &'static str, title: &'static str| {
        let current = Signal::derive(move || (place.get() == own).then(|| String::from("page")));
        view! { <a href=own aria-current=current>{title}</a> }.into_any()
    };
    let frame = move |own: &'static str, title: &'static str, lead, content: AnyView| {
        titled_view(
            title,
            lead,
            Signal::derive(move || place.get() != own),
            content,
        )
    };
    let views = vec![
        frame(
            PROJECT,
            "Lend your GPU to a search",
            "Join a BOINC project, and this tab searches its data for [continuous gravitational waves]. Nothing is installed.",
            boinc::view(crunchers[0], is_busy, linked(PROJECT)),
        ),
        frame(
            CAMPAIGN,
            "Work on a campaign",
            "Open a folder that chirpless split has written, search some of its units, and hand back the results. Nothing is uploaded.",
            campaign::view(crunchers[1], is_busy, linked(CAMPAIGN)),
        ),
    ];
    view! {
        <header class="masthead">
            <div>
                <p class="brand"><img src="icon.svg" alt="" width="28" height="28"/>"chirpless"</p>
                <nav aria-label="Views">{vec![tab(PROJECT, "BOINC project"), tab(CAMPAIGN, "Campaign folder")]}</nav>
                <a class="elsewhere" href="./">"Demo and search"</a>
            </div>
        </header>
        <main>{views}</main>
        <footer class="colophon">
            {concat!("chirpless ", env!("CARGO_PKG_VERSION"))}
            " takes data and flags from a project or a folder, never code."
        </footer>
    }
}

/// Shows the unit's progress in the tab's title, and saves it when the tab is left.
fn watch(crunchers: [Cruncher; 2]) {
    let title = document().title();
    let percent = Memo::new(move |_| {
        let busy = crunchers.iter().find(|one| one.runner.is_busy())?;
        Some((100.0 * busy.runner.share()?) as u32)
    });
    react(move || match percent.get() {
        Some(percent) => document().set_title(&format!("{percent}% · chirpless")),
        None => document().set_title(&title),
    });
    let save = move |_: &_| {
        crunchers
            .iter()
            .for_each(|one| one.runner.ask_for_checkpoint())
    };
    EventListener::new(&document(), "visibilitychange", save).forget();
}
