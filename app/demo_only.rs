//! Keeps what the presets never read out of the site's first download.
//!
//! That program never calls [`link_everything`], so link-time optimisation finds the flag constant and drops the code
//! behind each test of it. `jobs.js` gives any demo that could reach such code to another program.

use std::sync::atomic::{AtomicBool, Ordering};

static HAS_EVERYTHING: AtomicBool = AtomicBool::new(false);

/// Each of the site's programs but the demo's calls this first.
pub fn link_everything() {
    HAS_EVERYTHING.store(true, Ordering::Relaxed);
}

#[inline(always)]
pub fn is_demo_only() -> bool {
    cfg!(all(target_arch = "wasm32", feature = "web")) && !HAS_EVERYTHING.load(Ordering::Relaxed)
}

/// Leaves the rest of the caller out of the demo's program.
#[inline(always)]
pub fn beyond_demo() {
    assert!(!is_demo_only(), "the demo's program lacks this");
}
