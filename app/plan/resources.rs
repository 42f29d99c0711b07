//! What a search may use of the machine.

use super::limits::MAX_THREADS;
use super::options::Options;
use crate::{Error, Result};

const MEBIBYTE: f64 = 1024.0 * 1024.0;

/// Where a search runs (`--device`).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// The best real GPU, or else the CPU engine.
    #[default]
    Auto,
    /// The best GPU, even one emulated in software.
    Gpu,
    /// The CPU engine.
    Cpu,
    /// The GPU of this number, from 0.
    Index(usize),
}

/// What a search may use of the machine. None of it changes which templates are searched.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Where it runs.
    pub device: DeviceChoice,
    /// Processor threads (`--threads`). The caller applies this to rayon's pool.
    pub threads: Option<usize>,
    /// The most GPU memory to take, in bytes (`--gpuMemory`).
    pub gpu_memory: Option<u64>,
}

impl Resources {
    /// Reads `--device`, `--threads` and `--gpuMemory`.
    pub(super) fn from_options(options: &Options) -> Result<Self> {
        Ok(Self {
            device: options
                .text("device")
                .map(device)
                .transpose()?
                .unwrap_or_default(),
            threads: options.count("threads", 1..=MAX_THREADS)?,
            gpu_memory: options.text("gpuMemory").map(bytes).transpose()?,
        })
    }
}

fn device(text: &str) -> Result<DeviceChoice> {
    match text.to_ascii_lowercase().as_str() {
        "auto" => Ok(DeviceChoice::Auto),
        "gpu" => Ok(DeviceChoice::Gpu),
        "cpu" => Ok(DeviceChoice::Cpu),
        number => number.parse().map(DeviceChoice::Index).map_err(|_| {
            Error::input(format!(
                "--device takes auto, gpu, cpu or a GPU's number, not '{text}'"
            ))
        }),
    }
}

fn bytes(text: &str) -> Result<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = match unit.to_ascii_uppercase().as_str() {
        "" | "B" => 1.0,
        "K" | "KB" | "KIB" => 1024.0,
        "M" | "MB" | "MIB" => MEBIBYTE,
        "G" | "GB" | "GIB" => 1024.0 * MEBIBYTE,
        _ => 0.0,
    };
    match number.trim().parse::<f64>() {
        Ok(number) if number * scale >= MEBIBYTE => Ok((number * scale) as u64),
        _ => Err(Error::input(format!(
            "--gpuMemory takes a size of at least 1M, such as 512M or 4G, not '{text}'"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::bytes;

    #[test]
    fn sizes_have_binary_units() {
        assert_eq!(bytes("512M"), Ok(512 << 20));
        assert_eq!(bytes("1.5 GiB"), Ok(3 << 29));
        for bad in ["512", "-1G", "G", "4 gallons", "nan"] {
            assert!(bytes(bad).is_err(), "{bad}");
        }
    }
}
