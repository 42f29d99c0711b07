//! Templates drawn at random from the search's grid, which show the bulk of the distribution.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::charts::Sample;
use crate::Result;
use crate::signal::Template;
use crate::study::{Trace, WholeSearch};

const TEMPLATES: usize = 1000;
/// A wide search is sampled in so many stretches, evenly spaced.
const MOST_STRETCHES: usize = 10;

/// Their mean 2F, and the harmonic mean of each detector's noise in their data, in 1/√Hz.
pub(super) async fn sample(whole: &WholeSearch<'_>) -> Result<(Sample, Vec<f64>)> {
    let (grid, timeline) = (&whole.outline.plan.grid, &whole.outline.timeline);
    let (all, count) = (
        whole.stretches.len(),
        whole.stretches.len().min(MOST_STRETCHES),
    );
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (mut means, mut noises) = (Vec::new(), vec![[0.0; 2]; timeline.detectors.len()]);
    for stretch in (0..count).map(|at| whole.stretches[(2 * at + 1) * all / (2 * count)]) {
        let draw = |_| {
            let counts = [grid.target_count(), grid.coarse_count(), grid.fine_count()];
            let [target, coarse, fine] = counts.map(|count| random.random_range(0..count));
            let spin = |bin| grid.at_reference_time(grid.template_spin(coarse, fine, bin));
            let frequency = stretch.low + (stretch.high - stretch.low) * random.random::<f64>();
            let bin = ((frequency - spin(0).frequency()) / grid.steps[0]) as usize;
            let (sky, orbit) = grid.target(target);
            Template::new(sky, spin(bin.min(grid.fine_frequencies - 1))).with_orbit(orbit)
        };
        let templates = Vec::from_iter((0..TEMPLATES / count).map(draw));
        let searched = whole.load(stretch)?;
        let traces = searched.traces(&templates, false, &mut Vec::new()).await?;
        means.extend(traces.iter().map(Trace::mean_two_f));
        for stream in searched.data.streams() {
            let [sfts, weight] = &mut noises[stream.detector];
            *sfts += stream.sfts.len() as f64;
            *weight += stream.sfts.iter().map(|sft| sft.noise.recip()).sum::<f64>();
        }
    }
    let loudest = means.iter().copied().fold(0.0, f64::max);
    let step = ((8.0 / timeline.centres.len() as f64).sqrt() / 8.0).max(loudest / 4000.0);
    let mut counts = vec![0; 1 + (loudest / step) as usize];
    for mean in means {
        counts[(mean / step) as usize] += 1;
    }
    let amplitude =
        |[sfts, weight]: [f64; 2]| (2.0 * sfts / (weight * timeline.sft_duration)).sqrt();
    Ok((
        Sample { counts, step },
        noises.into_iter().map(amplitude).collect(),
    ))
}
