//! The WGSL modules, each joined with the shared files that it needs.

macro_rules! wgsl {
    ($($name:literal),+) => {{
        const TEXT: &str = concat!($(include_str!(concat!("../../../shaders/", $name, ".wgsl"))),+);
        const SHORT: &[u8] = &without_comments::<{ TEXT.len() }>(TEXT.as_bytes());
        if cfg!(target_arch = "wasm32") { text_of(SHORT) } else { TEXT }
    }};
}

/// Comments and indentation would add 15 kB to the web page's download. Spaces fill the end.
const fn without_comments<const LENGTH: usize>(text: &[u8]) -> [u8; LENGTH] {
    let (mut kept, mut from, mut to, mut is_comment) = ([b' '; LENGTH], 0, 0, false);
    while from < LENGTH {
        is_comment =
            text[from] != b'\n' && (is_comment || text[from] == b'/' && text[from + 1] == b'/');
        let is_indentation = text[from] == b' ' && to > 0 && kept[to - 1] == b'\n';
        if !is_comment && !is_indentation {
            kept[to] = text[from];
            to += 1;
        }
        from += 1;
    }
    kept
}

const fn text_of(bytes: &[u8]) -> &str {
    match str::from_utf8(bytes) {
        Ok(text) => text,
        Err(_) => panic!("only whole comments are dropped"),
    }
}

pub const RESAMPLE: &str = wgsl!("shared/turns", "shared/pieces", "resample");
pub const FFT: &str = wgsl!("shared/turns", "shared/butterflies", "shared/pieces", "fft");
pub const CUT: &str = wgsl!(
    "shared/turns",
    "shared/butterflies",
    "shared/short_fft",
    "shared/pieces",
    "cut"
);
pub const SUBBAND: &str = wgsl!(
    "shared/turns",
    "shared/butterflies",
    "shared/short_fft",
    "shared/pieces",
    "shared/chunk",
    "shared/row",
    "subband"
);
pub const DEMOD: &str = wgsl!("shared/turns", "shared/chunk", "shared/dirichlet", "demod");
pub const LIST: &str = wgsl!(
    "shared/turns",
    "shared/dirichlet",
    "shared/orbit",
    "shared/arrival",
    "list"
);
pub const HETERODYNE: &str = wgsl!(
    "shared/turns",
    "shared/dirichlet",
    "shared/orbit",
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
pub const PACK: &str = wgsl!(
    "shared/chunk",
    "shared/screening",
    "shared/worklist",
    "pack"
);
pub const WANTED: &str = wgsl!(
    "shared/turns",
    "shared/pieces",
    "shared/chunk",
    "shared/row",
    "wanted"
);
pub const DEFERRED: &str = wgsl!(
    "shared/turns",
    "shared/pieces",
    "shared/chunk",
    "shared/row",
    "shared/worklist",
    "deferred"
);
pub const SCREEN: &str = wgsl!(
    "shared/chunk",
    "shared/screening",
    "shared/worklist",
    "screen"
);
pub const WINDOWS: &str = wgsl!("shared/loudest", "windows");
pub const RECEIPT: &str = wgsl!("receipt");
pub const PEAKS: &str = wgsl!("peaks");
pub const SCORE: &str = wgsl!(
    "shared/chunk",
    "shared/worklist",
    "shared/statistics",
    "score"
);
