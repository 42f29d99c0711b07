//! The drop zone, the files with what was made of each, and the box for a command line.

use leptos::prelude::*;

use super::example::example;
use super::starter::adopt;
use super::{Input, Workbench};
use crate::intake::Role;
use crate::picking::picker;
use crate::quantities::bytes;
use crate::task::spawn;
use crate::widgets::{Button, group, hint, live, nothing, progress_bar, reveal};

/// A folder may hold a file for each of many thousand SFTs.
const MAX_ROWS: usize = 60;

pub fn files(bench: Workbench, is_dragging: Signal<bool>) -> AnyView {
    let add = Callback::new(move |picked| bench.add(picked));
    let zone = NodeRef::<leptos::html::Div>::new();
    // The pressed button goes away, and the keyboard must not lose its place.
    let attend = Callback::new(move |()| {
        if let Some(zone) = zone.get_untracked() {
            reveal(zone.into());
        }
    });
    let remove = Callback::new(move |only: Option<Input>| {
        let is_it = |input: &Input| only.as_ref().is_none_or(|only| only.blob == input.blob);
        bench.remove(&is_it);
        attend.run(());
    });
    let is_reading = Memo::new(move |_| bench.reading.read().is_some());
    let reading = live(move || match is_reading.get() {
        true => {
            let share = Signal::derive(move || bench.reading.get().filter(|share| *share > 0.0));
            group(
                "stack tight",
                vec![
                    hint("Checking the files…"),
                    progress_bar("Checking the files", share),
                ],
            )
        }
        false => nothing(),
    });
    let is_empty = Memo::new(move |_| !is_reading.get() && bench.inputs.read().is_empty());
    let offer = live(move || match is_empty.get() {
        true => example(bench, attend),
        false => nothing(),
    });
    view! {
        <div class="drop" class:over=is_dragging tabindex="-1" node_ref=zone>
            <p><strong>"Drop files or a folder here"</strong></p>
            <p class="hint">"SFTs, a segment list, a sky grid, a config file. They stay on this device."</p>
            <div class="row">{picker("Choose files", false, add)}{picker("Choose a folder", true, add)}</div>
            {offer}
        </div>
        {reading}
        {live(move || list(bench, is_reading.into(), remove))}
    }
    .into_any()
}

fn list(bench: Workbench, is_reading: Signal<bool>, remove: Callback<Option<Input>>) -> AnyView {
    let (inputs, refused) = (bench.inputs.read(), bench.refused.read());
    let count = inputs.len() + refused.len();
    if count == 0 {
        return nothing();
    }
    let roles = [
        Role::Config,
        Role::Segments,
        Role::SkyGrid,
        Role::Other,
        Role::Sfts,
    ];
    let sound = roles
        .iter()
        .flat_map(|role| inputs.iter().filter(|input| input.is.role == *role));
    let shown = refused.iter().chain(sound).take(MAX_ROWS);
    let rows: Vec<AnyView> = shown
        .map(|input| row(bench, input, is_reading, remove))
        .collect();
    let size = bytes(
        inputs
            .iter()
            .chain(refused.iter())
            .map(|input| input.blob.size() as u64)
            .sum(),
    );
    let summary = match count {
        1 => format!("1 file, {size}"),
        ..=MAX_ROWS => format!("{count} files, {size}"),
        _ => format!("{count} files, {size}; the first {MAX_ROWS} are listed"),
    };
    view! {
        <div class="stack tight">
            <div class="row apart">
                <h3>{summary}</h3>
                <Button label="Remove all" class="quiet" disabled=is_reading on_press=move || remove.run(None)/>
            </div>
            <ul class="file-list" aria-label="Files">{rows}</ul>
        </div>
    }
    .into_any()
}

fn row(
    bench: Workbench,
    input: &Input,
    is_reading: Signal<bool>,
    remove: Callback<Option<Input>>,
) -> AnyView {
    let (class, remark) = match input.is.role {
        Role::Refused => ("problem", format!("Not used: {}", input.is.remark)),
        Role::Other => ("hint", input.is.remark.clone()),
        _ => (
            "hint",
            format!("{} · {}", input.is.remark, bytes(input.blob.size() as u64)),
        ),
    };
    let (role, removed) = (
        (input.is.role == Role::Refused).then_some("alert"),
        input.clone(),
    );
    view! {
        <li>
            <div><span class="name">{input.name.clone()}</span><span class=class role=role>{remark}</span></div>
            {use_button(bench, input.clone())}
            <Button
                label="✕"
                class="quiet"
                spoken=format!("Remove {}", input.name)
                disabled=is_reading
                on_press=move || remove.run(Some(removed.clone()))
            />
        </li>
    }
    .into_any()
}

fn use_button(bench: Workbench, input: Input) -> AnyView {
    let flag = match input.is.role {
        Role::Segments => "segmentList",
        Role::SkyGrid => "skyGridFile",
        Role::Config => "",
        _ => return nothing(),
    };
    let [name, said] = [(); 2].map(|()| input.name.clone());
    let is_used = Signal::derive(move || bench.located().text(flag) == name);
    let label = Signal::derive(move || String::from(if is_used.get() { "In use" } else { "Use" }));
    let spoken = Signal::derive(move || format!("{}: {said}", label.get()));
    let press = move || match input.is.role {
        Role::Config => spawn(bench.use_config(input.name.clone())),
        _ => adopt(&mut bench.draft.write(), &input),
    };
    view! { <Button label class="quiet" spoken disabled=is_used on_press=press/> }.into_any()
}

pub fn command_box(bench: Workbench) -> AnyView {
    let (pasted, problem) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let fill = move || {
        problem.set(String::new());
        spawn(async move {
            if let Err(cause) = bench.use_command(&pasted.get_untracked()).await {
                problem.set(format!("The form is as it was: {cause}"));
            }
        });
    };
    view! {
        <details>
            <summary>"Paste a command line"</summary>
            <div class="stack tight">
                <textarea
                    rows="4"
                    aria-label="Command line"
                    spellcheck="false"
                    autocapitalize="off"
                    placeholder="lalpulsar_HierarchSearchGCT --DataFiles1='*.sft' --Freq=100 …"
                    on:input=move |event| pasted.set(event_target_value(&event))
                ></textarea>
                <div class="row">
                    <Button label="Fill the form" on_press=fill/>
                    <p class="problem" role="alert">{Signal::<String>::from(problem)}</p>
                </div>
            </div>
        </details>
    }
    .into_any()
}
