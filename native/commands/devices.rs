//! `chirpless devices`.

use anyhow::Result;
use chirpless::{AdapterReport, DeviceChoice, DeviceKind};

use crate::gpu::{adapters, assigned, hardware};
use crate::terminal::print_json;

/// List the GPUs, with the numbers that --device takes
#[derive(clap::Args)]
#[command(after_help = "The best GPU is first. If one is missing, run 'chirpless doctor'.")]
pub struct Args {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
    /// Print only the value of --device that a scheduler has assigned to this job, or 'auto'
    #[arg(long, conflicts_with = "json")]
    assigned: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        if self.assigned {
            let mut device = DeviceChoice::Auto;
            assigned::apply(&mut device)?;
            outln!("{}", assigned::flag_value(&device));
            return Ok(());
        } else if self.json {
            return print_json(&adapters());
        }
        adapters().iter().for_each(print);
        match hardware(adapters()).len() {
            0 => outln!(
                "There is no real GPU, so searches run on the CPU. 'chirpless doctor' says why."
            ),
            _ => outln!("A search uses GPU 0 unless --device names another, all or cpu."),
        }
        Ok(())
    }
}

fn print(gpu: &AdapterReport) {
    let kind = match (gpu.kind, gpu.integrated) {
        (DeviceKind::Gpu, true) => "integrated GPU",
        (DeviceKind::Gpu, false) => "GPU",
        _ => "software GPU, emulated on the CPU",
    };
    let subgroups = match gpu.subgroup_sizes {
        Some([least, most]) if least == most => format!("subgroups of {least}"),
        Some([least, most]) => format!("subgroups of {least} to {most}"),
        None => "no subgroups".to_owned(),
    };
    let others = String::from_iter(gpu.other_drivers.iter().map(|it| format!("; then {it}")));
    let address = gpu.pci_address.as_deref().unwrap_or("no address");
    let (vendor, model, threads) = (gpu.vendor_id, gpu.device_id, gpu.workgroup_threads);
    let (buffer, shared) = (
        gpu.largest_buffer.div_ceil(1 << 20),
        gpu.workgroup_memory >> 10,
    );
    outln!("{}: {}\n   Kind    {kind}", gpu.number, gpu.name);
    outln!("   Driver  {}, {}{others}", gpu.backend, gpu.driver);
    outln!("   PCI     {address} (vendor {vendor:04x}, model {model:04x})");
    outln!(
        "   Limits  buffers of {buffer} MiB; workgroups of {threads} threads and {shared} KiB; {subgroups}\n"
    );
}
