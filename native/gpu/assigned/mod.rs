//! The GPUs that a cluster's scheduler has assigned to this process. It names them in the variables of
//! the vendors' runtimes, which Vulkan ignores.

mod machine;
#[cfg(all(test, unix))]
mod tests;

use std::env;
use std::path::Path;

use anyhow::{Result, anyhow};
use chirpless::{AdapterReport, DeviceChoice};

use self::machine::Machine;
use super::{AMD, INTEL, NVIDIA, adapters};

const CUDA: &str = "CUDA_VISIBLE_DEVICES";
const ROCR: &str = "ROCR_VISIBLE_DEVICES";
const HIP: &str = "HIP_VISIBLE_DEVICES";
const LEVEL_ZERO: &str = "ZE_AFFINITY_MASK";
/// Of those that apply to one maker, the first counts.
const OF_MAKERS: [&str; 4] = [ROCR, HIP, LEVEL_ZERO, CUDA];
/// These count where none of those applies.
const GENERAL: [&str; 2] = ["GPU_DEVICE_ORDINAL", "_CONDOR_AssignedGPUs"];
/// Values that mean no GPU. HTCondor's default is 10000.
const NONE: [&str; 5] = ["", "-1", "10000", "none", "NoDevFiles"];

/// A variable that is set.
struct Setting {
    name: &'static str,
    value: String,
}

/// Replaces `--device=auto` with the assigned GPUs, if any variable names some.
pub fn apply(device: &mut DeviceChoice) -> Result<()> {
    let settings = settings(|name| env::var(name).ok());
    if *device == DeviceChoice::Auto && !settings.is_empty() {
        let (adapters, root) = (adapters(), Path::new("/"));
        let machine = Machine { adapters, root };
        let (choice, Setting { name, value }) = choice(&settings, &machine)?;
        note!("{name}={} chooses the device", value.escape_debug());
        if choice != DeviceChoice::Cpu && !machine.has_real_gpu() {
            warning!(
                "no real GPU has a Vulkan driver here, so a slow software one is used; \
                 run 'chirpless doctor' in the job, or add --device=cpu"
            );
        }
        *device = choice;
    }
    Ok(())
}

/// The value of `--device` for a choice that [`apply`] has made or left.
pub fn flag_value(device: &DeviceChoice) -> String {
    match device {
        DeviceChoice::Numbers(all) => Vec::from_iter(all.iter().map(usize::to_string)).join(","),
        DeviceChoice::Cpu => "cpu".to_owned(),
        _ => "auto".to_owned(),
    }
}

fn settings(value_of: impl Fn(&str) -> Option<String>) -> Vec<Setting> {
    let setting = |name| value_of(name).map(|value| Setting { name, value });
    let names = OF_MAKERS.into_iter().chain(GENERAL);
    names.filter_map(setting).collect()
}

/// The variable that applies, and the maker whose cards it counts. Slurm sets all variables alike, so the
/// best card's maker goes first.
fn deciding<'a>(settings: &'a [Setting], makers: &[u32]) -> (&'a Setting, Option<u32>) {
    let among = |names: &[&str]| {
        let for_maker = |&maker: &u32| {
            let mut named = settings.iter().filter(|it| names.contains(&it.name));
            Some((named.find(|it| it.applies_to(maker, makers))?, Some(maker)))
        };
        let applying: Vec<_> = makers.iter().filter_map(for_maker).collect();
        let giving = applying.iter().find(|(it, _)| !it.items().is_empty());
        giving.or(applying.first()).copied()
    };
    (among(&OF_MAKERS).or_else(|| among(&GENERAL))).unwrap_or((&settings[0], None))
}

/// Never substitutes another card for a missing one.
fn choice<'a>(settings: &'a [Setting], machine: &Machine) -> Result<(DeviceChoice, &'a Setting)> {
    let makers = machine.makers();
    let (setting, maker) = deciding(settings, &makers);
    let mut items = setting.items();
    // HIP counts among the cards that ROCr shows it, unless a script has set both alike.
    let of_hip = |it: &&Setting| [HIP, CUDA].contains(&it.name) && it.applies_to(AMD, &makers);
    let differs =
        |hip: &&Setting| setting.name == ROCR && !items.is_empty() && hip.items() != items;
    if let Some(hip) = settings.iter().find(of_hip).filter(differs) {
        let narrowed = |item| index_in(item).map_or(Some(item), |at| items.get(at).copied());
        let narrowed: Option<_> = hip.items().into_iter().map(narrowed).collect();
        items = narrowed.ok_or_else(|| hip.absent(items.len()))?;
    }
    if items.is_empty() {
        return Ok((DeviceChoice::Cpu, setting));
    }
    let cards = machine.cards_of(maker);
    let numbers = numbers(&items, &cards, machine).ok_or_else(|| setting.absent(cards.len()))?;
    Ok((DeviceChoice::Numbers(numbers), setting))
}

fn numbers(items: &[&str], cards: &[&AdapterReport], machine: &Machine) -> Option<Vec<usize>> {
    let card = |item: &&str| match index_in(item) {
        Some(index) => cards.get(index).copied(),
        None => machine.card_with_uuid(item),
    };
    // A container that shows the given cards alone may keep the host's numbers, or hide the driver's files.
    let is_plain = |item: &&str| {
        index_in(item).is_some()
            || item.starts_with("GPU-") && cards.iter().all(|card| machine.uuids(card).is_empty())
    };
    let all_shown =
        || (cards.len() == items.len() && items.iter().all(is_plain)).then(|| cards.to_vec());
    let given = items.iter().map(card).collect::<Option<Vec<_>>>();
    let given = given.or_else(all_shown)?;
    Some(distinct(given.iter().map(|card| card.number)))
}

/// The index among a maker's cards. HTCondor puts the runtime's name before it, and Level Zero may
/// put one of the card's tiles after it.
fn index_in(item: &str) -> Option<usize> {
    let unprefixed = ["CUDA", "GPU", "OCL"].map(|runtime| item.strip_prefix(runtime));
    let number = unprefixed.into_iter().flatten().next().unwrap_or(item);
    number.split('.').next()?.parse().ok()
}

fn distinct<T: PartialEq>(all: impl Iterator<Item = T>) -> Vec<T> {
    all.fold(Vec::new(), |mut kept, one| {
        if !kept.contains(&one) {
            kept.push(one);
        }
        kept
    })
}

impl Setting {
    /// As in CUDA, the list ends where it names no GPU. HTCondor repeats a card that jobs share.
    fn items(&self) -> Vec<&str> {
        let is_none = |item: &str| NONE.iter().any(|none| none.eq_ignore_ascii_case(item));
        let items = self.value.split(',').map(str::trim);
        distinct(items.take_while(|item| !is_none(item)))
    }

    /// Whether it counts the cards of `maker`, on a machine with those of `makers`.
    fn applies_to(&self, maker: u32, makers: &[u32]) -> bool {
        let first = self.value.trim();
        let is_after = |runtime| first.starts_with(runtime) && !first.starts_with("GPU-");
        match self.name {
            ROCR | HIP => maker == AMD,
            LEVEL_ZERO => maker == INTEL,
            // HTCondor calls the cards that it finds through HIP GPU0, GPU1 and so on.
            _ if is_after("GPU") => maker == AMD,
            _ if is_after("CUDA") => maker == NVIDIA,
            _ if is_after("OCL") => true,
            // HIP obeys CUDA's variable too.
            CUDA => maker == NVIDIA || maker == AMD && !makers.contains(&NVIDIA),
            _ => true,
        }
    }

    fn absent(&self, seen: usize) -> anyhow::Error {
        anyhow!(
            "{}={} names a GPU that is not among the {seen} that chirpless sees from its vendor; \
             run 'chirpless doctor' in the job, or choose with --device",
            self.name,
            self.value.escape_debug(),
        )
    }
}
