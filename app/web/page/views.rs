//! The main page's views, by the fragments of their addresses, and what else its two programs agree on.

use leptos::prelude::*;
use wasm_bindgen::JsValue;

use crate::shared::device::Devices;
use crate::shared::link::{self, Parameters};

pub const DEMO: &str = "#demo";
pub const SEARCH: &str = "#search";
pub const RUNS: &str = "#runs";
pub const DEVICE: &str = "#device";
/// Stands above every view.
pub const BANNER: &str = "#banner";

/// The longest that a link may ask a demo or a benchmark to take.
pub const MAX_SECONDS: f64 = 600.0;

/// The view that the address names, and its parameters.
pub fn addressed() -> (&'static str, Parameters) {
    let (fragment, parameters) = link::current();
    let view = [SEARCH, RUNS, DEVICE]
        .into_iter()
        .find(|it| *it == fragment);
    (view.unwrap_or(DEMO), parameters)
}

/// Adds no entry to the browser's history.
pub fn replace_address(fragment: &str) {
    _ = (window().history())
        .and_then(|it| it.replace_state_with_url(&JsValue::NULL, "", Some(fragment)));
}

/// The id of the element that the workbench fills for a view.
pub fn holder_id(view: &str) -> String {
    format!("{}-holder", &view[1..])
}

/// A parameter of a link that is a number from `low` to `high`.
pub fn number(parameters: &Parameters, name: &str, [low, high]: [f64; 2]) -> Option<f64> {
    let number = link::value(parameters, name)?.parse().ok();
    number.filter(|it| (low..=high).contains(it))
}

/// Takes the name of a device that was chosen in the page's other program.
pub fn adopt_choice(devices: Devices, name: JsValue) {
    let choice = serde_wasm_bindgen::from_value(name).unwrap_or_default();
    if choice != devices.choice.get_untracked() {
        devices.choice.set(choice);
    }
}
