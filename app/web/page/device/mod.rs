//! What this browser can compute on, and the user's choice among it.

mod advice;
mod view;

use leptos::prelude::*;

use crate::client;
use crate::report::{Device, DeviceKind};
use crate::task::Task;
use crate::widgets::{hint, live, nothing};
use advice::advice;
pub use view::DeviceView;

#[derive(Clone, PartialEq)]
enum Adapter {
    Sought,
    Missing,
    Found(Device),
}

#[derive(Clone, Copy)]
pub struct Machine {
    adapter: RwSignal<Adapter>,
    /// A value of `--device`.
    pub choice: RwSignal<&'static str>,
}

impl Machine {
    /// The one that the views of a page share. An embedded demo has its own.
    pub fn shared() -> Self {
        use_context().unwrap_or_else(|| {
            let machine = Self {
                adapter: RwSignal::new(Adapter::Sought),
                choice: RwSignal::new("auto"),
            };
            Task::new().start(async move {
                let found = client::adapter().await;
                (machine.adapter).set(found.map_or(Adapter::Missing, Adapter::Found));
            });
            provide_context(machine);
            machine
        })
    }

    /// `args` with the choice, unless they make their own.
    pub fn assign(self, args: &[String]) -> Vec<String> {
        let choice = self.choice.get_untracked();
        let is_open = choice != "auto" && !args.iter().any(|arg| arg.starts_with("--device"));
        let flag = is_open.then(|| format!("--device={choice}"));
        args.iter().cloned().chain(flag).collect()
    }
}

pub fn device_name(device: &Device) -> String {
    match device.kind {
        DeviceKind::Gpu => format!("{} (WebGPU)", device.name),
        DeviceKind::SoftwareGpu => format!("{} (software WebGPU)", device.name),
        DeviceKind::Cpu => "CPU engine".into(),
    }
}

/// Names the device that a search will get, offers the other, and says how to get a faster one.
pub fn device_line(machine: Machine) -> AnyView {
    live(move || {
        let adapter = match machine.adapter.get() {
            Adapter::Sought => return hint("Looking for a GPU…"),
            Adapter::Missing => None,
            Adapter::Found(device) => Some(device),
        };
        let advice = advice(adapter.as_ref()).map_or_else(nothing, |advice| {
            view! { <details><summary>{advice.finding}</summary>{hint(advice.mend)}</details> }
                .into_any()
        });
        view! { <div class="device-line">{picker(machine, adapter.as_ref())}{advice}</div> }
            .into_any()
    })
}

fn picker(machine: Machine, adapter: Option<&Device>) -> AnyView {
    let is_real = adapter.is_some_and(|device| device.kind == DeviceKind::Gpu);
    // The best device is left to the search, which can then fall back on the other.
    let [gpu, cpu] = if is_real {
        ["auto", "cpu"]
    } else {
        ["gpu", "auto"]
    };
    let option = |value: &'static str, name: String| {
        let selected = Signal::derive(move || match machine.choice.get() {
            "gpu" => value == gpu,
            "cpu" => value == cpu,
            _ => value == "auto",
        });
        view! { <option value=value prop:selected=selected>{name}</option> }.into_any()
    };
    let options = vec![
        adapter.map_or_else(nothing, |device| option(gpu, device_name(device))),
        option(cpu, "CPU engine".into()),
    ];
    let choose = move |event| {
        let value = event_target_value(&event);
        machine.choice.set(if value == gpu { gpu } else { cpu });
    };
    view! { <label>"Run on"<select on:change=choose>{options}</select></label> }.into_any()
}
