//! Selecting units of an open campaign, and searching them.

use std::collections::BTreeMap;
use std::sync::Arc;

use chirpless::internal::campaign::{Campaign, number_ranges};
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;

use super::folder::Folder;
use super::results::{Results, checkpoint_key};
use super::selection::{self, MAX_SELECTED};
use crate::protocol::{Command, Failure, FailureKind};
use crate::shared::quantities::{bytes, count, duration};
use crate::shared::runner::{Phase, Runner};
use crate::shared::widgets::{card, facts, group, hint, live, maybe, note, optional, section};
use crate::volunteer::fields::entry;
use crate::volunteer::unit::{self, OTHER_VIEW_IS_BUSY};

/// The wait for a server that does not answer doubles from one second up to this.
const LONGEST_WAIT_SECONDS: u32 = 64;

/// `is_busy` is whether either view is computing.
pub fn view(
    folder: Arc<Folder>,
    results: Results,
    runner: Runner,
    is_busy: Signal<bool>,
) -> AnyView {
    runner.clear();
    let units = folder.campaign.unit_count();
    let missing = (0..units).filter(|unit| !folder.finished.contains(unit));
    let typed = RwSignal::new(number_ranges(&Vec::from_iter(missing.take(MAX_SELECTED))));
    let overview = overview(&folder);
    let (folder, current) = (StoredValue::new(folder), RwSignal::new(String::new()));
    let left = Memo::new(move |_| {
        let selected = selection::parse(&typed.read(), units)?.into_iter();
        let is_left = |&number: &u64| !results.has(&folder.read_value(), number);
        Ok::<Vec<u64>, String>(selected.filter(is_left).collect())
    });
    let cost = live(move || match left.get() {
        Ok(left) => hint(cost(&folder.read_value().campaign, &left)),
        Err(problem) => view! { <p class="problem" role="alert">{problem}</p> }.into_any(),
    });
    let selection = vec![entry("Units, such as 0-9,12", "text", "off", typed), cost];
    let start = Callback::new(move |()| {
        let (folder, units) = (folder.get_value(), left.get_untracked().unwrap_or_default());
        runner.begin("", async move {
            match search(&folder, results, &units, runner, current).await {
                Ok(()) => runner.phase.set(Phase::Finished),
                Err(failure) => runner.fail(failure),
            }
        });
    });
    let obstacle = Signal::derive(move || match &*left.read() {
        _ if is_busy.get() => Some(OTHER_VIEW_IS_BUSY),
        Err(_) => Some("Correct the list of units first."),
        Ok(left) => left
            .is_empty()
            .then_some("Select a unit that is not finished yet."),
    });
    let work = vec![
        unit::controls(runner, group("stack tight", selection), obstacle, start),
        maybe(move || runner.is_busy().then(|| hint(current))),
    ];
    group("workbench", vec![section("Work", work), overview])
}

fn overview(folder: &Folder) -> AnyView {
    let (campaign, needs) = (&folder.campaign, &folder.campaign.needs);
    let templates = campaign
        .bands
        .iter()
        .map(|band| (band.points * band.templates_per_point) as f64);
    let mut figures = vec![
        ("Units", campaign.unit_count().to_string()),
        ("Bands", campaign.bands.len().to_string()),
        ("Frequencies", folder.frequencies()),
        ("Templates", count(templates.sum())),
        ("Memory", bytes(needs.host_bytes.max(needs.cpu_bytes))),
    ];
    if !folder.finished.is_empty() {
        figures.push(("Results in the folder", folder.finished.len().to_string()));
    }
    let seconds = duration(campaign.unit(0).seconds().max(0.1));
    let time = format!(
        "A unit takes about {seconds} on the organiser's {}.",
        needs.device
    );
    let invalid = folder.invalid.values().next().map(|problem| {
        let units = number_ranges(&Vec::from_iter(folder.invalid.keys().copied()));
        let text = format!("Units with an invalid result count as unfinished: {units}. {problem}.");
        note("warning", &text)
    });
    card(
        "Campaign",
        vec![facts(figures), hint(time), optional(invalid)],
    )
}

fn cost(campaign: &Campaign, left: &[u64]) -> String {
    let units = || left.iter().map(|&number| campaign.unit(number));
    let files = units().flat_map(|unit| &unit.band.files);
    let sizes: BTreeMap<&str, u64> = files.map(|file| (&*file.name, file.bytes)).collect();
    let templates = count(units().map(|unit| unit.templates() as f64).sum());
    let data = bytes(sizes.values().sum());
    match left.len() {
        0 => "0 left to do.".into(),
        units => format!("{units} left to do, with {templates} templates and {data} of data."),
    }
}

async fn search(
    folder: &Folder,
    results: Results,
    units: &[u64],
    runner: Runner,
    current: RwSignal<String>,
) -> Result<(), Failure> {
    let mut command = Command::default();
    results.name(folder);
    for (index, &number) in units.iter().enumerate() {
        let mut wait = 1;
        // Another tab may have finished it meanwhile.
        while !untrack(|| results.has(folder, number)) {
            current.set(match units.len() - index - 1 {
                0 => format!("This is unit {number}, the last of those selected."),
                more => format!("This is unit {number}, with {more} more to come."),
            });
            runner.activity.set("Getting the data…");
            let searched = async {
                folder.prepare(number, &mut command).await?;
                let key = checkpoint_key(&folder.digest, number);
                unit::search(runner, results.store, key, command.clone()).await
            };
            match searched.await {
                Ok(output) => results.add(folder, number, &output.text),
                Err(it) if it.kind == FailureKind::Load => {
                    runner.activity.set("Waiting for the server…");
                    current.set(format!("{}. Next try within {wait} s.", it.message));
                    TimeoutFuture::new(1000 * wait).await;
                    wait = LONGEST_WAIT_SECONDS.min(2 * wait);
                }
                Err(it) => {
                    return Err(Failure::new(
                        it.kind,
                        format!("unit {number}: {}", it.message),
                    ));
                }
            }
        }
    }
    Ok(())
}
