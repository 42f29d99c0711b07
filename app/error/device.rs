//! Errors of GPUs and of the CPU engine.

/// A browser's user may have no command line: the demo has a menu, and an embedded one an attribute.
const IN_BROWSER: bool = cfg!(target_arch = "wasm32");
const USE_CPU: &str = ["use --device=cpu", "choose the CPU engine"][IN_BROWSER as usize];
const OTHER_DEVICE: &str = ["choose another --device", USE_CPU][IN_BROWSER as usize];
const ENABLE_GPU: &str = [
    "install its driver (with Vulkan, on Linux)",
    "use a browser that has WebGPU turned on",
][IN_BROWSER as usize];

/// A device is absent or has failed. Each `device` is its description, as in `GPU (NVIDIA H100)`.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum DeviceError {
    #[error("no GPU was found: {ENABLE_GPU}, or {USE_CPU}")]
    NoGpu,
    #[error("there is no GPU {number}; --device takes {}", numbered(available))]
    NoSuchGpu {
        number: usize,
        available: Vec<String>,
    },
    #[error("cannot open {device}: {cause}; update its driver or {USE_CPU}")]
    CannotOpen { device: String, cause: String },
    #[error("{device} failed: {cause}")]
    Failed { device: String, cause: String },
    #[error("{device} is no longer available")]
    Gone { device: String },
    #[error("{device} computes wrongly: {evidence}")]
    WrongResults { device: String, evidence: String },
    #[error("a worker of the CPU engine stopped, perhaps for lack of memory; lower --threads")]
    WorkerStopped,
    #[error("a worker's message cannot be decoded; reload the page")]
    BadWorkerMessage,
    #[error("{0}. All its results are discarded")]
    ResultsDiscarded(Box<Self>),
    /// Retrying did not help, and no other device may be used.
    #[error("{0}. Update its driver, undo any overclocking, or {OTHER_DEVICE}")]
    Unrecoverable(Box<Self>),
}

fn numbered(devices: &[String]) -> String {
    let entries = (devices.iter().enumerate()).map(|(number, name)| format!("{number}: {name}"));
    entries.collect::<Vec<_>>().join(", ")
}

/// A device has too little free memory at present.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{device} ran out of memory{}", if *retried { after_retries() } else { String::new() })]
pub struct OutOfMemory {
    /// The device's description.
    pub device: String,
    /// Whether the search has already tried its smallest memory layout.
    pub retried: bool,
}

fn after_retries() -> String {
    format!(
        ", even with the data left on the host. Close other programs on it, search a narrower band, or {OTHER_DEVICE}"
    )
}

/// A search exceeds a fixed limit of an engine or a GPU. Each `band` is a `--FreqBand` that would fit, in Hz.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum CapacityError {
    #[error(
        "this search needs --gpuMemory={mebibytes}M or more: raise it{}",
        band.map_or(String::new(), |_| format!(", or {}", narrower(*band)))
    )]
    GpuMemory { mebibytes: u64, band: Option<f64> },
    #[error(
        "{} needs a buffer of {mebibytes} MiB, and this GPU allows {limit} MiB: {}, or {USE_CPU}",
        buffer.name(),
        buffer.advice()
    )]
    Buffer {
        buffer: GpuBuffer,
        mebibytes: u64,
        limit: u64,
    },
    #[error(
        "one coarse spin-down step drifts over {bins} bins, and a GPU allows {limit}: \
         make --df1dot and --df2dot smaller, or {USE_CPU}"
    )]
    GpuDrift { bins: usize, limit: usize },
    #[error(
        "the spin-down steps drift over more bins than fit in memory: make --df1dot and --df2dot smaller"
    )]
    CpuDrift,
    #[error(
        "in segment {segment} a fine spin-down point drifts out of its coarse row: make --df1dot or --df2dot smaller"
    )]
    FineDrift { segment: usize },
    #[error(
        "resampling needs transforms of {samples:.3e} samples or more, and the limit is {limit}: \
         {}, raise --dFreq or use --FstatMethod=DemodBest",
        narrower(*band)
    )]
    Transform {
        samples: f64,
        limit: usize,
        band: Option<f64>,
    },
}

impl CapacityError {
    pub(super) fn flags(&self) -> Vec<&str> {
        let with_band = |band: &Option<f64>| band.map(|_| "FreqBand").into_iter();
        match self {
            Self::GpuMemory { band, .. } => {
                ["gpuMemory"].into_iter().chain(with_band(band)).collect()
            }
            Self::Buffer { buffer, .. } => match buffer {
                GpuBuffer::Segment { band } => with_band(band).chain(["device"]).collect(),
                GpuBuffer::SftTable => vec!["device"],
                GpuBuffer::SubBandTable => vec!["toplistBand", "device"],
                GpuBuffer::CoarsePoint => vec!["df1dot", "df2dot", "device"],
            },
            Self::GpuDrift { .. } => vec!["df1dot", "df2dot", "device"],
            Self::CpuDrift | Self::FineDrift { .. } => vec!["df1dot", "df2dot"],
            Self::Transform { band, .. } => {
                with_band(band).chain(["dFreq", "FstatMethod"]).collect()
            }
        }
    }
}

/// What a GPU must hold in a single buffer.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum GpuBuffer {
    /// The data of the largest segment.
    Segment {
        /// A `--FreqBand` that would fit, in Hz.
        band: Option<f64>,
    },
    /// A row for each SFT.
    SftTable,
    /// A threshold for each toplist sub-band.
    SubBandTable,
    /// All segments' 2F at one coarse spin-down point.
    CoarsePoint,
}

impl GpuBuffer {
    fn name(self) -> &'static str {
        match self {
            Self::Segment { .. } => "the largest segment",
            Self::SftTable => "the table of SFTs",
            Self::SubBandTable => "the table of sub-bands",
            Self::CoarsePoint => "one coarse spin-down point",
        }
    }

    fn advice(self) -> String {
        match self {
            Self::Segment { band } => narrower(band),
            Self::SftTable => "search fewer or longer SFTs".into(),
            Self::SubBandTable => "make --toplistBand wider".into(),
            Self::CoarsePoint => "search fewer segments, make --df1dot and --df2dot smaller".into(),
        }
    }
}

fn narrower(band: Option<f64>) -> String {
    band.map_or("use shorter segments".into(), |band| {
        format!("search at most --FreqBand={band} at a time")
    })
}
