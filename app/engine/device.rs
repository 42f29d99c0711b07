//! Choosing where a search runs.

use std::fmt;

use super::gpu::device::{Gpu, adapters};
use crate::plan::DeviceChoice;
use crate::{Error, Result};

/// What sort of processor runs a search.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A real GPU.
    Gpu,
    /// A GPU that a driver emulates on the CPU.
    SoftwareGpu,
    /// The CPU engine.
    Cpu,
}

/// The processor that runs a search.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// A GPU's name as its driver gives it, or the CPU engine's thread count.
    pub name: String,
    /// Its sort.
    pub kind: DeviceKind,
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            DeviceKind::Gpu => "GPU",
            DeviceKind::SoftwareGpu => "software GPU",
            DeviceKind::Cpu => "CPU engine",
        };
        write!(formatter, "{kind} ({})", self.name)
    }
}

pub enum Device {
    Cpu,
    Gpu(Gpu),
}

impl Device {
    pub async fn open(choice: DeviceChoice) -> Result<Self> {
        if choice == DeviceChoice::Cpu {
            return Ok(Self::Cpu);
        }
        let mut adapters = adapters().await;
        let index = match choice {
            DeviceChoice::Auto
                if adapters
                    .first()
                    .is_none_or(|best| best.info.kind != DeviceKind::Gpu) =>
            {
                return Ok(Self::Cpu);
            }
            DeviceChoice::Index(index) => index,
            _ => 0,
        };
        if adapters.is_empty() {
            return Err(Error::Device(
                "no GPU was found: install its driver (with Vulkan, on Linux), or use --device=cpu"
                    .to_owned(),
            ));
        }
        if index >= adapters.len() {
            let names: Vec<_> = adapters
                .iter()
                .enumerate()
                .map(|(index, adapter)| format!("{index}: {}", adapter.info))
                .collect();
            return Err(Error::Device(format!(
                "there is no GPU {index}; --device takes {}",
                names.join(", ")
            )));
        }
        adapters.swap_remove(index).open().await.map(Self::Gpu)
    }

    pub fn info(&self) -> DeviceInfo {
        match self {
            Self::Gpu(gpu) => gpu.info.clone(),
            Self::Cpu => {
                let name = match rayon::current_num_threads() {
                    1 => "1 thread".to_owned(),
                    threads => format!("{threads} threads"),
                };
                DeviceInfo {
                    name,
                    kind: DeviceKind::Cpu,
                }
            }
        }
    }
}
