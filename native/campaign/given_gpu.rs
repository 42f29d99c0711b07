//! The GPUs that a cluster's scheduler has given this process. It names them in the variables of
//! the vendors' runtimes, which Vulkan does not obey.

use std::{env, fs};

use anyhow::{Result, anyhow};
use chirpless::{AdapterReport, DeviceChoice, DeviceKind, Resources};

use crate::cli::{note, warn};
use crate::gpu_slots::adapters;

/// Each with the PCI number of the maker whose cards it counts.
const VARIABLES: [(&str, u32); 4] = [
    ("CUDA_VISIBLE_DEVICES", 0x10de),
    ("ROCR_VISIBLE_DEVICES", 0x1002),
    ("HIP_VISIBLE_DEVICES", 0x1002),
    ("ZE_AFFINITY_MASK", 0x8086),
];
/// What says that no GPU was given.
const NONE: [&str; 3] = ["", "-1", "NoDevFiles"];

/// A variable that is set, with its maker and its value.
type Setting = (&'static str, u32, String);

/// Turns `--device=auto` into the given GPUs, if any variable names some.
pub fn obey(resources: &mut Resources) -> Result<()> {
    let setting = |&(name, maker): &(&'static str, u32)| Some((name, maker, env::var(name).ok()?));
    let settings: Vec<Setting> = VARIABLES.iter().filter_map(setting).collect();
    if resources.device == DeviceChoice::Auto && !settings.is_empty() {
        let (choice, (name, _, value)) = choice(&settings, adapters(), uuid_at)?;
        note(format_args!(
            "{name}={} chooses the device",
            value.escape_debug()
        ));
        if choice != DeviceChoice::Cpu
            && adapters()
                .iter()
                .all(|adapter| adapter.kind != DeviceKind::Gpu)
        {
            warn(
                "no real GPU has a Vulkan driver here, so a slow software one stands in; \
                 run 'chirpless doctor' in the job, or add --device=cpu",
            );
        }
        resources.device = choice;
    }
    Ok(())
}

/// NVIDIA's driver describes each card in a file.
fn uuid_at(address: &str) -> Option<String> {
    let information =
        fs::read_to_string(format!("/proc/driver/nvidia/gpus/{address}/information")).ok()?;
    let uuid = information
        .lines()
        .find_map(|line| line.strip_prefix("GPU UUID:"))?;
    Some(uuid.trim().to_owned())
}

/// Never gives another card in place of one that is absent. Slurm sets all variables alike, so the
/// one for the best card's maker counts.
fn choice<'a>(
    settings: &'a [Setting],
    adapters: &[AdapterReport],
    uuid_at: impl Fn(&str) -> Option<String>,
) -> Result<(DeviceChoice, &'a Setting)> {
    let real = || {
        adapters
            .iter()
            .filter(|adapter| adapter.kind == DeviceKind::Gpu)
    };
    let fitting = real().find_map(|adapter| {
        settings
            .iter()
            .find(|setting| setting.1 == adapter.vendor_id)
    });
    let setting @ (name, maker, value) = fitting.unwrap_or(&settings[0]);
    if NONE.contains(&value.trim()) {
        return Ok((DeviceChoice::Cpu, setting));
    }
    let mut cards: Vec<_> = match real().next() {
        Some(_) => real()
            .filter(|adapter| adapter.vendor_id == *maker)
            .collect(),
        None => adapters.iter().collect(),
    };
    cards.sort_by_key(|card| &card.pci_address);
    let items: Vec<&str> = value.split(',').map(str::trim).collect();
    let uuid = |card: &AdapterReport| uuid_at(card.pci_address.as_ref()?);
    let number = |item: &&str| match item.parse::<usize>() {
        Ok(index) => cards.get(index).map(|card| card.number),
        Err(_) => (cards.iter().find(|card| {
            uuid(card).is_some_and(|uuid| !item.is_empty() && uuid.starts_with(item))
        }))
        .map(|card| card.number),
    };
    // A container that shows the given cards alone may keep the host's numbers, or hide the driver's files.
    let is_plain = |item: &&str| {
        item.parse::<usize>().is_ok()
            || item.starts_with("GPU-") && cards.iter().all(|card| uuid(card).is_none())
    };
    let all_shown = || {
        (cards.len() == items.len() && items.iter().all(is_plain))
            .then(|| cards.iter().map(|card| card.number).collect())
    };
    let numbers = items
        .iter()
        .map(number)
        .collect::<Option<Vec<_>>>()
        .or_else(all_shown);
    let numbers = numbers.ok_or_else(|| {
        anyhow!(
            "{name}={} names a GPU that is not among the {} that chirpless sees of its maker; \
             run 'chirpless doctor' in the job, or choose with --device",
            value.escape_debug(),
            cards.len()
        )
    })?;
    Ok((DeviceChoice::Numbers(numbers), setting))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(number: usize, vendor: u32, bus: u8) -> AdapterReport {
        serde_json::from_value(serde_json::json!({
            "number": number, "name": "card", "kind": "gpu", "integrated": false, "backend": "Vulkan", "driver": "",
            "vendorId": vendor, "deviceId": 1, "pciAddress": format!("0000:{bus:02x}:00.0"), "largestBuffer": 0,
            "workgroupMemory": 0, "workgroupThreads": 0, "subgroupSizes": null, "otherDrivers": [],
        }))
        .unwrap()
    }

    fn chosen(variables: &[usize], value: &str, cards: &[AdapterReport]) -> Option<DeviceChoice> {
        let settings: Vec<_> = variables
            .iter()
            .map(|&at| (VARIABLES[at].0, VARIABLES[at].1, value.to_owned()))
            .collect();
        let uuid = |address: &str| Some(format!("GPU-{}abcdef-1234", &address[5..7]));
        choice(&settings, cards, uuid)
            .ok()
            .map(|(choice, _)| choice)
    }

    #[test]
    fn the_given_card_is_found_by_its_place_on_the_bus_or_its_uuid() {
        let cards = [
            card(0, 0x10de, 0x81),
            card(1, 0x10de, 0x41),
            card(2, 0x8086, 0),
        ];
        let numbers = |numbers: &[usize]| Some(DeviceChoice::Numbers(numbers.to_vec()));
        assert_eq!(chosen(&[0], "0", &cards), numbers(&[1]));
        assert_eq!(chosen(&[0, 1, 3], "1, 0", &cards), numbers(&[0, 1]));
        assert_eq!(chosen(&[0], "GPU-81abcdef", &cards), numbers(&[0]));
        assert_eq!(chosen(&[0], "3", &cards[..1]), numbers(&[0]));
        assert_eq!(
            chosen(&[0, 1], "1", &[card(0, 0x1002, 3), card(1, 0x1002, 7)]),
            numbers(&[1])
        );
        assert_eq!(chosen(&[0], "", &cards), Some(DeviceChoice::Cpu));
        for absent in ["2", "GPU-99", "MIG-81abcdef", "0,,1"] {
            assert_eq!(chosen(&[0], absent, &cards), None, "{absent}");
        }
        assert_eq!(chosen(&[0], "GPU-99", &cards[..1]), None);
        assert_eq!(chosen(&[0], "0", &cards[2..]), None);
    }
}
