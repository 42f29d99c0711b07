//! The page's two views. The work in one continues while the other is shown.

use gloo::events::EventListener;
use js_sys::Number;
use leptos::prelude::*;

use super::store::Store;
use super::{boinc, campaign, focus};
use crate::shared::frame::{Tab, frame, watch_progress};
use crate::shared::link;
use crate::shared::runner::Runner;
use crate::shared::task::spawn;
use crate::shared::widgets::{effect, optional};

const LOAD_KEY: &str = "load";
const PROJECT: &str = "#project";
pub const CAMPAIGN: &str = "#campaign";

/// Both views use the same share of the device, which outlives the tab.
fn remember_load(runners: [Runner; 2]) {
    let store = StoredValue::new(None::<Store>);
    let known = StoredValue::new(runners[0].load.get_untracked());
    let apply = move |load| {
        known.set_value(load);
        runners.iter().for_each(|runner| runner.load.set(load));
    };
    spawn(async move {
        store.set_value(Store::open("settings").await.ok());
        if let Some(load) = store.get_value().and_then(|it| it.get::<Number>(LOAD_KEY)) {
            apply(load.value_of());
        }
    });
    for runner in runners {
        effect(move || {
            let load = runner.load.get();
            if load != known.get_value() {
                apply(load);
                store
                    .get_value()
                    .inspect(|it| it.put(LOAD_KEY, &load.into()));
            }
        });
    }
}

pub fn shell() -> AnyView {
    let current = RwSignal::new(PROJECT);
    // The address that a link has last given to each view.
    let linked = [(); 2].map(|()| RwSignal::new(String::new()));
    let follow = move || {
        let (fragment, parameters) = link::current();
        let index = usize::from(fragment == CAMPAIGN);
        current.set([PROJECT, CAMPAIGN][index]);
        if let Some(url) = link::value(&parameters, "url") {
            linked[index].set(url.into());
        }
    };
    follow();
    EventListener::new(&window(), "hashchange", move |_| follow()).forget();
    let runners = [Runner::new(), Runner::new()];
    let is_busy = Signal::derive(move || runners.iter().any(|runner| runner.is_busy()));
    watch_progress(runners.into());
    remember_load(runners);
    focus::keep();
    let tabs = vec![
        Tab {
            fragment: PROJECT,
            label: "BOINC project",
            badge: "".into(),
            title: "Lend your GPU to a search",
            lead: "Join a BOINC project, and this tab searches its data for [continuous gravitational waves]. Nothing is installed.",
            content: boinc::view(runners[0], is_busy, linked[0].into()),
        },
        Tab {
            fragment: CAMPAIGN,
            label: "Campaign folder",
            badge: "".into(),
            title: "Work on a campaign",
            lead: "A campaign is a large search that its organiser has divided into units. Open its folder, search some units, and download the results to pass on. Nothing is uploaded.",
            content: campaign::view(runners[1], is_busy, linked[1]),
        },
    ];
    let links = view! { <a href="./">"Demo and search"</a> }.into_any();
    let footer =
        "downloads only data and search settings from a project or folder, never programs."
            .into_any();
    frame(current.into(), tabs, links, optional(None), footer)
}
