//! A frequency step that is too coarse for the segments.

use std::f64::consts::PI;

use crate::bank::Grid;
use crate::formats::rounded;

/// Offsets from a template over which the loss is averaged.
const OFFSETS: u32 = 256;

/// A warning if signals lose over half their power between the grid's frequencies, in segments of `length` seconds.
pub(super) fn coarse_step(grid: &Grid, length: f64) -> Option<String> {
    let (step, count) = (grid.steps[0], f64::from(OFFSETS));
    let kept = |at: u32| {
        let phase = 0.5 * PI * step * length * (f64::from(at) + 0.5) / count;
        (phase.sin() / phase).powi(2) / count
    };
    let lost = 1.0 - (0..OFFSETS).map(kept).sum::<f64>();
    (grid.fine_frequencies > 1 && lost > 0.5).then(|| {
        format!(
            "--dFreq={step:e} is too coarse for segments of {length:.0} s: signals lose about {:.0}% of their power \
             between its frequencies, and most will be missed; use --dFreq={:e} or less",
            100.0 * lost,
            rounded(0.8 / length, 2)
        )
    })
}
