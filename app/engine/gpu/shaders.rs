//! The WGSL modules, each joined with the shared files that it needs.

macro_rules! wgsl {
    ($($name:literal),+) => {
        concat!(
$(include_str!(concat!("../../../shaders/", $name, ".wgsl"))),+)
    };
}

pub const RESAMPLE: &str = wgsl!("shared/turns", "shared/pieces", "resample");
pub const FFT: &str = wgsl!(
    "shared/turns",
    "shared/butterflies",
    "shared/exchange",
    "shared/pieces",
    "fft"
);
pub const CUT: &str = wgsl!(
    "shared/turns",
    "shared/butterflies",
    "shared/exchange",
    "shared/pieces",
    "cut"
);
pub const SUBBAND: &str = wgsl!(
    "shared/turns",
    "shared/butterflies",
    "shared/exchange",
    "shared/pieces",
    "shared/chunk",
    "shared/row",
    "subband"
);
pub const DEMOD: &str = wgsl!("shared/turns", "shared/chunk", "shared/dirichlet", "demod");
pub const LIST: &str = wgsl!("shared/turns", "shared/dirichlet", "shared/arrival", "list");
pub const HETERODYNE: &str = wgsl!(
    "shared/turns",
    "shared/dirichlet",
    "shared/arrival",
    "heterodyne"
);
pub const GRADIENT: &str = wgsl!("shared/turns", "shared/baseband", "gradient");
pub const ROWS: &str = wgsl!("shared/turns", "shared/baseband", "rows");
pub const SCAN: &str = wgsl!("shared/turns", "shared/baseband", "shared/loudest", "scan");
pub const RANK: &str = wgsl!(
    "shared/turns",
    "shared/baseband",
    "shared/loudest",
    "shared/statistics",
    "rank"
);
pub const PACK: &str = wgsl!("shared/chunk", "shared/screening", "pack");
pub const WANTED: &str = wgsl!(
    "shared/turns",
    "shared/pieces",
    "shared/chunk",
    "shared/row",
    "wanted"
);
pub const SCREEN: &str = wgsl!(
    "shared/each_thread",
    "shared/chunk",
    "shared/screening",
    "screen"
);
pub const SCREEN_IN_SUBGROUPS: &str = wgsl!(
    "shared/subgroup",
    "shared/chunk",
    "shared/screening",
    "screen"
);
pub const RECEIPT: &str = wgsl!("receipt");
pub const PEAKS: &str = wgsl!("peaks");
pub const SCORE: &str = wgsl!(
    "shared/chunk",
    "shared/screening",
    "shared/statistics",
    "score"
);
