//! Says what the browser offers, and lets the user choose.

use leptos::prelude::*;

use crate::adapter::adapter;
use crate::report::{Device, DeviceKind};

/// `choice` is a value of `--device`.
#[component]
pub fn DevicePicker(choice: RwSignal<String>) -> impl IntoView {
    let adapter = LocalResource::new(adapter);
    let offer = move || adapter.get().map(|adapter| describe(adapter.as_ref()));
    let has_adapter = move || adapter.get().flatten().is_some();
    let has_gpu = move || {
        adapter
            .get()
            .flatten()
            .is_some_and(|device| device.kind == DeviceKind::Gpu)
    };
    view! {
        <section class="device" aria-label="Device">
            <p class:ready=has_gpu>{move || offer().unwrap_or_else(|| "Looking for a GPU…".into())}</p>
            <label>
                "Run on"
                <select on:change:target=move |event| choice.set(event.target().value())>
                    <option value="auto">"Best device"</option>
                    <option value="gpu" disabled=move || !has_adapter()>"WebGPU"</option>
                    <option value="cpu">"CPU engine"</option>
                </select>
            </label>
        </section>
    }
}

fn describe(adapter: Option<&Device>) -> String {
    match adapter {
        Some(Device { name, kind: DeviceKind::Gpu }) => format!("WebGPU is ready on {name}."),
        Some(Device { name, .. }) => {
            format!("WebGPU is emulated here ({name}); the CPU engine is faster.")
        }
        None if window().is_secure_context() => {
            "WebGPU is not available in this browser, so searches use the slower CPU engine.".into()
        }
        None => "WebGPU is not available on a page without HTTPS, so searches use the slower CPU engine.".into(),
    }
}
