//! The web page. It computes nothing itself: `chirpless.js` runs each search in the worker.

#[path = "../adapter.rs"]
mod adapter;
#[allow(dead_code)]
mod client;
mod command;
mod device;
mod form;
mod live;
mod plot;
mod quantities;
#[path = "../report.rs"]
mod report;
mod results;
mod runner;
mod status;

use leptos::prelude::*;

use device::DevicePicker;
use form::SearchForm;
use runner::Runner;
use status::Status;

fn main() {
    console_error_panic_hook::set_once();
    mount_to_body(Page);
}

#[component]
fn Page() -> impl IntoView {
    let runner = Runner::new();
    view! {
        <header>
            <h1><img src="icon.svg" alt="" width="40" height="40"/>"chirpless"</h1>
            <p>
                "Search detector data for the steady hum of a spinning neutron star. "<br/>
                "It all runs on your own device: nothing is uploaded."
            </p>
        </header>
        <main>
            <DevicePicker choice=runner.device/>
            <div class="starters">
                <DemoCard runner/>
                <SearchForm runner/>
            </div>
            <Status runner/>
        </main>
        <footer>
            {concat!("chirpless ", env!("CARGO_PKG_VERSION"))}
            " takes the flags of LALSuite’s HierarchSearchGCT and writes the same result files."
        </footer>
    }
}

#[component]
fn DemoCard(runner: Runner) -> impl IntoView {
    let seed = StoredValue::new(0);
    let start = move |_| {
        seed.update_value(|seed| *seed += 1);
        runner.start_demo(seed.get_value());
    };
    view! {
        <section class="card" aria-labelledby="demo-title">
            <h2 id="demo-title">"Find a hidden pulsar"</h2>
            <p>
                "The demo buries a faint signal in simulated detector noise, then searches for it "
                "without knowing its frequency or its place on the sky."
            </p>
            <SignalInNoise/>
            <button class="primary" on:click=start disabled=move || runner.is_busy()>
                "Run the demo"
            </button>
        </section>
    }
}

/// A drawing, not data: a steady wave under louder noise.
#[component]
fn SignalInNoise() -> impl IntoView {
    let wave = |x: f64| 7.0 * (x / 4.5).sin();
    let noise = |x: f64| 15.0 * ((x * x * 1.7).sin() + (x * x * 0.61 + x).sin());
    let curve = |height: &dyn Fn(f64) -> f64| -> String {
        (0..=320)
            .map(|x| format!("{x},{} ", (10.0 * height(f64::from(x))).round() / 10.0))
            .collect()
    };
    view! {
        <svg class="sketch" viewBox="0 -40 320 80" preserveAspectRatio="none" aria-hidden="true">
            <polyline class="noise" points=curve(&|x| wave(x) + noise(x))/>
            <polyline class="wave" points=curve(&wave)/>
        </svg>
    }
}
