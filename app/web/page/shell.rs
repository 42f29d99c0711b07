//! The frame around the views, and the way between them. Every view stays mounted, so none loses its state.

use gloo::events::EventListener;
use gloo::timers::callback::Interval;
use leptos::prelude::*;

use crate::demo::{DemoOptions, DemoPanel};
use crate::device::{DeviceView, Machine};
use crate::history::{History, RunsView, interruption};
use crate::link::{self, Parameters, Place};
use crate::own::{SearchView, Workbench};
use crate::picking::accept_drops;
use crate::task::spawn;
use crate::widgets::{live, nothing, react, titled_view};

/// How often the list of runs looks for what other tabs have done.
const REFRESH_MS: u32 = 2000;
/// For each unit of the benchmark, unless the link says otherwise.
const BENCHMARK_SECONDS: f64 = 4.0;

#[component]
pub fn Shell() -> impl IntoView {
    Machine::shared();
    let bench = Workbench::new();
    let history = History::new(Callback::new(move |()| bench.files()));
    let place = RwSignal::new(Place::Demo);
    let (demo_link, device_link) = (
        RwSignal::new(Parameters::new()),
        RwSignal::new(Parameters::new()),
    );
    let follow_address = move || {
        let (next, parameters) = link::current();
        match next {
            _ if parameters.is_empty() => {}
            Place::Demo => demo_link.set(parameters),
            Place::Device => device_link.set(parameters),
            Place::Search => {
                bench.fill_from_link(&parameters);
                next.drop_parameters();
            }
            Place::Runs => {}
        }
        place.set(next);
        window().scroll_to_with_x_and_y(0.0, 0.0);
    };
    follow_address();
    EventListener::new(&window(), "hashchange", move |_| follow_address()).forget();
    watch_runs(history, place);

    let demo = live(move || {
        view! { <DemoPanel options=DemoOptions::from_link(&demo_link.read())/> }.into_any()
    });
    let to_form = Callback::new(move |args: Vec<String>| {
        bench.fill_from_run(&args);
        Place::Search.go();
    });
    let is_searching = Signal::derive(move || history.runner.is_busy());
    let seconds =
        Signal::derive(move || link::seconds(&device_link.read()).unwrap_or(BENCHMARK_SECONDS));
    let is_dragging = accept_drops(Callback::new(move |picked| bench.add(picked)), || {
        Place::Search.go()
    });
    let views = vec![
        frame(place, Place::Demo, demo),
        frame(
            place,
            Place::Search,
            view! { <SearchView bench history is_dragging/> }.into_any(),
        ),
        frame(
            place,
            Place::Runs,
            view! { <RunsView history to_form/> }.into_any(),
        ),
        frame(
            place,
            Place::Device,
            view! { <DeviceView is_searching seconds/> }.into_any(),
        ),
    ];
    let banner = live(move || {
        if place.get() == Place::Runs {
            nothing()
        } else {
            interruption(history)
        }
    });
    view! {
        <header class="masthead">
            <div>
                <p class="brand"><img src="icon.svg" alt="" width="28" height="28"/>"chirpless"</p>
                <nav aria-label="Views">{Vec::from(Place::ALL.map(|target| tab(place, target, history)))}</nav>
                <p class="elsewhere row"><a href="tutorial.html">"Tutorial"</a><a href="volunteer.html">"Volunteer"</a></p>
            </div>
        </header>
        <main>{banner}{views}</main>
        <footer class="colophon">
            {concat!("chirpless ", env!("CARGO_PKG_VERSION"))}
            " takes the flags of LALSuite’s HierarchSearchGCT and writes the same result files. Nothing is uploaded. "
            "New to this? Take the "<a href="tutorial.html">"tutorial"</a>"."
        </footer>
    }
}

fn frame(place: RwSignal<Place>, own: Place, content: AnyView) -> AnyView {
    let (title, lead) = match own {
        Place::Demo => (
            "Listen for a spinning neutron star",
            "chirpless searches detector data for [continuous gravitational waves], right here on your own device.",
        ),
        Place::Search => (
            "Search your own data",
            "Add [SFTs] and check the form. The search runs in this tab, and nothing is uploaded.",
        ),
        Place::Runs => (
            "Runs",
            "Your searches are kept in this browser, with their checkpoints and results.",
        ),
        Place::Device => (
            "This device",
            "What your searches run on, whether it computes correctly, and how fast.",
        ),
    };
    titled_view(
        title,
        lead,
        Signal::derive(move || place.get() != own),
        content,
    )
}

fn tab(place: RwSignal<Place>, target: Place, history: History) -> AnyView {
    let current = Signal::derive(move || (place.get() == target).then(|| String::from("page")));
    let badge = Signal::derive(move || {
        if target == Place::Runs {
            percent_done(history)
        } else {
            String::new()
        }
    });
    view! { <a href=target.fragment() aria-current=current>{target.title()}<span class="badge">{badge}</span></a> }.into_any()
}

/// Empty unless a search runs.
fn percent_done(history: History) -> String {
    match history.runner.is_busy() {
        true => format!(
            "{}%",
            (100.0 * history.runner.share().unwrap_or(0.0)).floor()
        ),
        false => String::new(),
    }
}

/// Keeps the tab's title and the list of runs current, and saves the search when the tab is left.
fn watch_runs(history: History, place: RwSignal<Place>) {
    let (title, percent) = (
        document().title(),
        Memo::new(move |_| percent_done(history)),
    );
    react(move || match percent.get().as_str() {
        "" => document().set_title(&title),
        percent => document().set_title(&format!("{percent} · chirpless")),
    });
    let refresh = move || {
        if !document().hidden()
            && (place.get_untracked() == Place::Runs || history.has_claimed_runs())
        {
            spawn(history.refresh());
        }
    };
    Interval::new(REFRESH_MS, refresh).forget();
    let on_visibility = move |_: &_| match document().hidden() {
        true => history.runner.ask_for_checkpoint(),
        false => spawn(history.refresh()),
    };
    EventListener::new(&document(), "visibilitychange", on_visibility).forget();
}
