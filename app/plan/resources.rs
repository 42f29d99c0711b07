//! What a search may use of the machine.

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
