//! The page's frame, its demo, and the navigation between its four views.

use gloo::events::{EventListener, EventListenerOptions};
use gloo::timers::future::TimeoutFuture;
use js_sys::{Array, Function};
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{DragEvent, Event};

use super::demo::{Demo, DemoOptions};
use super::views::{
    BANNER, DEMO, DEVICE, RUNS, SEARCH, addressed, adopt_choice, holder_id, replace_address,
};
use crate::protocol::js::property;
use crate::shared::device::Devices;
use crate::shared::file_picker::{dropped_items, repeat_drop};
use crate::shared::frame::{Tab, frame};
use crate::shared::link;
use crate::shared::task::{Task, spawn};
use crate::shared::widgets::{effect, error_note, hint, maybe};

/// Browsers ignore a page that changes its address as often as a slider moves.
const LINK_DELAY_MS: u32 = 100;

#[wasm_bindgen(raw_module = "./shell.js")]
extern "C" {
    #[wasm_bindgen(catch, js_name = openWorkbench)]
    async fn open_workbench(tell: JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch, js_name = hasRuns)]
    async fn has_runs() -> Result<JsValue, JsValue>;
}

/// The program of the views other than the demo, which is fetched when one is first needed.
#[derive(Clone, Copy)]
struct Workbench {
    devices: Devices,
    is_opening: StoredValue<bool>,
    /// Its listener, or why it did not load.
    opened: RwSignal<Option<Result<Function, String>>>,
    badge: RwSignal<String>,
    /// What was dropped before it had loaded.
    early_drops: StoredValue<Vec<Array>, LocalStorage>,
}

impl Workbench {
    fn new(demo: Demo) -> Self {
        let workbench = Self {
            devices: Devices::shared(),
            is_opening: StoredValue::default(),
            opened: RwSignal::default(),
            badge: RwSignal::default(),
            early_drops: StoredValue::new_local(Vec::new()),
        };
        effect(move || workbench.tell(demo.is_busy()));
        // An interrupted run is announced above every view.
        spawn(async move {
            if has_runs().await.is_ok_and(|it| it.is_truthy()) {
                workbench.open();
            }
        });
        for kind in ["dragover", "drop"] {
            let options = EventListenerOptions::enable_prevent_default();
            EventListener::new_with_options(&window(), kind, options, move |it| {
                workbench.await_drop(it)
            })
            .forget();
        }
        workbench
    }

    fn open(self) {
        if std::mem::replace(&mut self.is_opening.write_value(), true) {
            return;
        }
        self.opened.set(None);
        let hear = move |device: JsValue, badge: String| {
            adopt_choice(self.devices, device);
            self.badge.set(badge);
        };
        let hear = Closure::<dyn Fn(JsValue, String)>::new(hear).into_js_value();
        spawn(async move {
            let opened = open_workbench(hear).await;
            self.is_opening.set_value(opened.is_ok());
            if opened.is_ok() {
                let drops = std::mem::take(&mut *self.early_drops.write_value());
                drops.iter().for_each(repeat_drop);
            }
            let cause = |error| property(&error, "message").as_string().unwrap_or_default();
            self.opened
                .set(Some(opened.map(Function::from).map_err(cause)));
        });
    }

    fn tell(self, is_demo_busy: bool) {
        let device = self.devices.choice.get().name();
        if let Some(Ok(listener)) = self.opened.get() {
            _ = listener.call2(&JsValue::NULL, &device.into(), &is_demo_busy.into());
        }
    }

    /// The workbench takes dropped files. Until it has loaded, the browser must not open them in place of the page.
    fn await_drop(self, event: &Event) {
        let transfer = event.unchecked_ref::<DragEvent>().data_transfer();
        if let Some(transfer) = transfer.filter(|it| it.types().includes(&"Files".into(), 0)) {
            event.prevent_default();
            self.open();
            if event.type_() == "drop" && self.opened.read_untracked().is_none() {
                (self.early_drops.write_value()).push(dropped_items(&transfer.items()));
                link::go_to(SEARCH);
            }
        }
    }

    fn view(self, name: &'static str) -> AnyView {
        let state = maybe(move || match self.opened.get() {
            None => Some(hint("Loading…")),
            Some(Ok(_)) => None,
            Some(Err(cause)) => Some(error_note(&format!(
                "this view did not load; check the connection and reload the page ({cause})"
            ))),
        });
        vec![state, holder(name)].into_any()
    }
}

fn holder(name: &str) -> AnyView {
    view! { <div class="holder" id=holder_id(name)></div> }.into_any()
}

pub fn shell() -> AnyView {
    let demo = Demo::new(DemoOptions::of_page());
    let (workbench, current) = (Workbench::new(demo), RwSignal::new(DEMO));
    let follow_address = move || {
        let (view, parameters) = addressed();
        match view {
            DEMO if parameters.is_empty() => {}
            DEMO => demo.follow_link(&parameters),
            _ => workbench.open(),
        }
        current.set(view);
        window().scroll_to_with_x_and_y(0.0, 0.0);
    };
    follow_address();
    EventListener::new(&window(), "hashchange", move |_| follow_address()).forget();
    show_demo_link(demo, current);

    let tabs = vec![
        Tab {
            fragment: DEMO,
            label: "Demo",
            badge: "".into(),
            title: "Search for a spinning neutron star",
            lead: "chirpless searches detector data for [continuous gravitational waves], on your own device.",
            content: demo.view(),
        },
        Tab {
            fragment: SEARCH,
            label: "Your search",
            badge: "".into(),
            title: "Search your own data",
            lead: "Add [SFTs] and check the form. The search runs in this tab, and nothing is uploaded.",
            content: workbench.view(SEARCH),
        },
        Tab {
            fragment: RUNS,
            label: "Runs",
            badge: workbench.badge.into(),
            title: "Runs",
            lead: "Your searches are kept in this browser, with their checkpoints and results.",
            content: workbench.view(RUNS),
        },
        Tab {
            fragment: DEVICE,
            label: "This device",
            badge: "".into(),
            title: "This device",
            lead: "The device that runs your searches, with a self-test and a benchmark.",
            content: workbench.view(DEVICE),
        },
    ];
    let links =
        view! { <a href="tutorial.html">"Tutorial"</a><a href="volunteer.html">"Volunteer"</a> };
    let footer = view! {
        "takes the flags of LALSuite’s HierarchSearchGCT and writes the same result files. Nothing is uploaded. \
        For an introduction, see the "<a href="tutorial.html">"tutorial"</a>"."
    };
    frame(
        current.into(),
        tabs,
        links.into_any(),
        holder(BANNER),
        footer.into_any(),
    )
}

/// While the demo is shown, the address repeats it.
fn show_demo_link(demo: Demo, current: RwSignal<&'static str>) {
    let task = Task::default();
    effect(move || {
        let (query, is_shown) = (link::encode(&demo.link()), current.get() == DEMO);
        task.start(async move {
            TimeoutFuture::new(LINK_DELAY_MS).await;
            match &*query {
                _ if !is_shown => {}
                "" if link::current().1.is_empty() => {}
                "" => replace_address(DEMO),
                query => replace_address(&format!("{DEMO}?{query}")),
            }
        });
    });
}
