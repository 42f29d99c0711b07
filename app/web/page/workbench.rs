//! Fills the views that the page's frame leaves empty: "Your search", "Runs" and "This device".

use gloo::events::EventListener;
use gloo::timers::callback::Interval;
use js_sys::Function;
use leptos::mount::mount_to;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::HtmlElement;

use super::device;
use super::form::{self, Form};
use super::history::{self, History};
use super::views::{
    BANNER, DEVICE, MAX_SECONDS, RUNS, SEARCH, addressed, adopt_choice, holder_id, number,
    replace_address,
};
use crate::shared::device::Devices;
use crate::shared::file_picker::accept_drops;
use crate::shared::frame::watch_progress;
use crate::shared::task::spawn;
use crate::shared::widgets::maybe;

/// How often the list of runs is checked for changes by other tabs.
const REFRESH_MS: u32 = 2000;
/// For each unit of the benchmark, unless the link says otherwise.
const BENCHMARK_SECONDS: f64 = 4.0;

/// `tell` gets the chosen device and the badge of "Runs". The function returned takes the chosen device and whether
/// the demo is using it.
#[wasm_bindgen]
pub fn mount(tell: Function) -> JsValue {
    let listener = std::rc::Rc::new(std::cell::Cell::new(JsValue::UNDEFINED));
    let own = listener.clone();
    let search = move || {
        let (devices, is_demo_busy) = (Devices::shared(), RwSignal::new(false));
        let hear = move |device: JsValue, is_busy: bool| {
            adopt_choice(devices, device);
            is_demo_busy.set(is_busy);
        };
        own.set(Closure::<dyn Fn(JsValue, bool)>::new(hear).into_js_value());
        views(tell, is_demo_busy.into())
    };
    mount_to(holder(SEARCH), search).forget();
    listener.take()
}

fn holder(view: &str) -> HtmlElement {
    let holder = document().get_element_by_id(&holder_id(view));
    holder.expect("the frame has it").unchecked_into()
}

/// Returns that of the search, and mounts the others.
fn views(tell: Function, is_demo_busy: Signal<bool>) -> AnyView {
    let form = Form::new();
    let history = History::new(form);
    let (current, benchmark_seconds) = (RwSignal::new(SEARCH), RwSignal::new(BENCHMARK_SECONDS));
    let follow_address = move || {
        let (view, parameters) = addressed();
        match view {
            _ if parameters.is_empty() => {}
            DEVICE => {
                let seconds = number(&parameters, "seconds", [0.0, MAX_SECONDS]);
                benchmark_seconds.set(seconds.unwrap_or(BENCHMARK_SECONDS));
            }
            SEARCH => {
                form.fill_from_link(&parameters);
                // A reload must not apply the parameters again.
                replace_address(SEARCH);
            }
            _ => {}
        }
        current.set(view);
    };
    follow_address();
    EventListener::new(&window(), "hashchange", move |_| follow_address()).forget();
    watch_runs(history, current);
    let badge = watch_progress(vec![history.runner]);
    // The first run would only tell the page the default, in place of its own choice.
    Effect::new(move |has_run: Option<()>| {
        let (device, badge) = (history.runner.devices.choice.get().name(), badge.get());
        has_run.map(|()| tell.call2(&JsValue::NULL, &device.into(), &badge.into()));
    });

    let banner = maybe(move || (current.get() != RUNS).then(|| history::interruption(history)));
    let device = device::view(history.runner, is_demo_busy, benchmark_seconds);
    for (name, view) in [
        (BANNER, banner),
        (RUNS, history::view(history)),
        (DEVICE, device),
    ] {
        mount_to(holder(name), move || view).forget();
    }
    let is_dragging = accept_drops(Callback::new(move |files| form.add(files)), SEARCH);
    form::view(form, history, is_dragging)
}

fn watch_runs(history: History, current: RwSignal<&'static str>) {
    let refresh = move |is_wanted: bool| {
        if is_wanted && !document().hidden() {
            spawn(history.refresh());
        }
    };
    let poll = move || refresh(current.get_untracked() == RUNS || history.has_locked_runs());
    Interval::new(REFRESH_MS, poll).forget();
    EventListener::new(&document(), "visibilitychange", move |_| refresh(true)).forget();
}
