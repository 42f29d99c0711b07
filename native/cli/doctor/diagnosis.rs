//! From the facts about a machine to what is wrong with it, and the mend.

use std::fmt::Display;

use serde::Serialize;

use super::machine::{Card, Machine, Node, Vendor};
use super::packages;

/// For scripts, which read it from the JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Overridden,
    NoLoader,
    NoPermission,
    NoNode,
    NoDriver,
    NoCard,
    SoftwareOnly,
    FailedTest,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub cause: Cause,
    pub problem: String,
    pub mend: String,
}

impl Finding {
    fn new(cause: Cause, problem: impl Display, mend: impl Display) -> Self {
        Self {
            cause,
            problem: format!("{problem}."),
            mend: format!("{mend}."),
        }
    }

    pub fn failed_test(number: usize, error: &chirpless::Error) -> Self {
        Self::new(
            Cause::FailedTest,
            format_args!("GPU {number} fails its test: {error}"),
            "update its driver, undo any overclocking, and close programs that fill its memory",
        )
    }
}

/// What keeps GPUs from being listed, in the order in which to mend it.
pub fn diagnose(machine: &Machine) -> Vec<Finding> {
    if machine.has_real_gpu && machine.unused_cards.is_empty() {
        return Vec::new();
    }
    let mut findings: Vec<_> = machine.overrides.iter().map(overridden).collect();
    match machine.os {
        "windows" => findings.extend(on_windows(machine)),
        "macos" => findings.push(Finding::new(
            Cause::NoCard,
            "Metal offers no GPU",
            "run chirpless on the Mac itself, as a virtual machine may be given none",
        )),
        _ => findings.extend(on_linux(machine)),
    }
    if let Some(name) = &machine.software_gpu
        && !machine.has_real_gpu
    {
        findings.push(Finding::new(
            Cause::SoftwareOnly,
            format_args!("the only adapter, {name}, is software that emulates a GPU on the CPU"),
            "see above. Until then leave --device alone, as the CPU engine is faster than the emulation",
        ));
    }
    findings
}

fn overridden(variable: impl Display) -> Finding {
    Finding::new(
        Cause::Overridden,
        format_args!("{variable} is set, which can hide drivers"),
        format_args!("unset {variable}, unless you need it"),
    )
}

/// DX12 comes with Windows and the Vulkan loader with the driver, so one mend serves both.
fn on_windows(machine: &Machine) -> Vec<Finding> {
    const INSTALL: &str = "install the newest driver from NVIDIA, AMD or Intel, and restart. \
        Device Manager names your card under Display adapters";
    vec![match machine.has_loader {
        false => Finding::new(
            Cause::NoLoader,
            "the Vulkan loader, vulkan-1.dll, is missing and DX12 offers no real GPU, \
             so no graphics driver is installed",
            INSTALL,
        ),
        true => Finding::new(
            Cause::NoDriver,
            "the Vulkan loader is there, but no driver offers a real GPU to Vulkan or DX12",
            format_args!("{INSTALL}. BOINC must not be installed as a service"),
        ),
    }]
}

fn on_linux(machine: &Machine) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !machine.has_loader {
        findings.push(Finding::new(
            Cause::NoLoader,
            "the Vulkan loader, libvulkan.so.1, is missing",
            packages::loader(&machine.distributions),
        ));
    }
    let denied = machine.nodes.iter().filter(|node| node.is_denied);
    findings.extend(denied.map(no_permission));
    if machine.is_wsl && !machine.has_real_gpu {
        findings.push(Finding::new(
            Cause::NoDriver,
            "WSL gives Linux no Vulkan driver for the GPU",
            "run chirpless.exe on Windows itself",
        ));
    } else if machine.unused_cards.is_empty() && machine.nodes.is_empty() {
        findings.push(Finding::new(
            Cause::NoCard,
            "this machine shows no GPU from AMD, Intel or NVIDIA, and no render node",
            "in a virtual machine, a container or a batch job, ask for a GPU to be passed in",
        ));
    } else if findings.is_empty() {
        // Without the loader or the permission, a sound driver looks like a missing one.
        let cards = machine.unused_cards.iter();
        findings.extend(cards.map(|card| unused(card, machine)));
        findings.extend(machine.unused_cards.is_empty().then(|| {
            let path = machine.nodes[0].path.display();
            Finding::new(
                Cause::NoDriver,
                format_args!("no Vulkan driver serves {path}"),
                "install the Vulkan driver for that GPU, which for most is part of Mesa",
            )
        }));
    }
    findings
}

fn no_permission(node: &Node) -> Finding {
    let path = node.path.display();
    let mend = match &node.group {
        Some(group) => format!(
            "run 'sudo usermod -aG {group} $USER' and log in again. \
             For BOINC, add the user boinc and restart the client"
        ),
        None => format!(
            "have an administrator run 'setfacl -m u:$USER:rw {path}', or in a batch job ask for a GPU"
        ),
    };
    let problem = format_args!("this user has no permission to open {path}");
    Finding::new(Cause::NoPermission, problem, mend)
}

fn unused(card: &Card, machine: &Machine) -> Finding {
    let (maker, node_name) = match card.vendor {
        Vendor::Amd => ("AMD", "/dev/dri"),
        Vendor::Intel => ("Intel", "/dev/dri"),
        Vendor::Nvidia => ("NVIDIA", "/dev/"),
    };
    let name = format!("the {maker} GPU at {}", card.address);
    let install = packages::driver(&machine.distributions, card.vendor);
    let has_node = (machine.nodes.iter()).any(|node| node.path.starts_with(node_name));
    match card.kernel_driver.as_deref() {
        None => Finding::new(
            Cause::NoDriver,
            format_args!("{name} has no kernel driver"),
            match card.vendor {
                Vendor::Nvidia => &install,
                _ => "install a newer kernel and its firmware, and boot without 'nomodeset'",
            },
        ),
        Some("vfio-pci") => Finding::new(
            Cause::NoDriver,
            format_args!("{name} is reserved for a virtual machine"),
            "run chirpless in that machine",
        ),
        Some("radeon") => Finding::new(
            Cause::NoDriver,
            format_args!("{name} has the kernel driver radeon, which lacks Vulkan"),
            "switch to amdgpu, which serves cards from the Radeon HD 7700 on",
        ),
        Some(_) if !has_node => Finding::new(
            Cause::NoNode,
            format_args!("{name} has a kernel driver, but no device file here"),
            "give the container the GPU: '--device /dev/dri' for AMD or Intel, \
             '--gpus all -e NVIDIA_DRIVER_CAPABILITIES=all' for NVIDIA",
        ),
        Some(_) => Finding::new(
            Cause::NoDriver,
            format_args!("no Vulkan driver serves {name}"),
            install,
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::Cause::*;
    use super::*;

    fn causes(machine: &Machine) -> Vec<Cause> {
        diagnose(machine).iter().map(|found| found.cause).collect()
    }

    #[test]
    fn windows_needs_a_driver_only_without_a_real_gpu() {
        let mut machine = Machine {
            os: "windows",
            software_gpu: Some("Microsoft Basic Render Driver".into()),
            ..Machine::default()
        };
        assert_eq!(causes(&machine), [NoLoader, SoftwareOnly]);
        assert!(diagnose(&machine)[0].mend.contains("Device Manager"));
        machine.has_loader = true;
        assert_eq!(causes(&machine), [NoDriver, SoftwareOnly]);
        (machine.has_loader, machine.has_real_gpu) = (false, true);
        assert_eq!(causes(&machine), []);
    }

    #[test]
    fn a_card_without_a_driver_is_named_beside_one_that_works() {
        let machine = Machine {
            os: "linux",
            distributions: ["linuxmint", "ubuntu", "debian"].map(String::from).into(),
            has_loader: true,
            has_real_gpu: true,
            software_gpu: Some("llvmpipe".into()),
            unused_cards: vec![Card {
                address: "0000:01:00.0".into(),
                vendor: Vendor::Nvidia,
                kernel_driver: None,
            }],
            ..Machine::default()
        };
        assert_eq!(causes(&machine), [NoDriver]);
        assert!(diagnose(&machine)[0].mend.contains("ubuntu-drivers"));
    }
}
