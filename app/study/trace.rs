//! One template's 2F through time.

use serde::{Deserialize, Serialize};

use super::baseband::{Atom, Recording, Sums};
use crate::astro::{SkyPosition, Spin};
use crate::formats::Files;
use crate::plan::{self, Config, Method, Plan};
use crate::{Error, Result};

const GROWTH_POINTS: usize = 200;
/// The kernel's half-width where the search itself never demodulates.
const USUAL_TERMS: usize = 8;

/// How one template's 2F is spread over segments and detectors, and how it grows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    /// In alphabetical order.
    pub detectors: Vec<String>,
    /// In order of time.
    pub segments: Vec<SegmentTrace>,
    /// GPS times, each with the fully coherent 2F of all data up to then.
    pub growth: Vec<[f64; 2]>,
}

/// One segment of a [`Trace`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SegmentTrace {
    /// Its GPS time.
    pub centre: f64,
    /// Of all detectors together.
    pub two_f: f32,
    /// Of each detector that has data in it.
    pub detector_two_f: Vec<Option<f32>>,
    /// Each detector's Σ a², Σ b² and Σ ab.
    #[serde(skip)]
    pub(super) products: Vec<[f64; 3]>,
}

/// Follows a template through the search's data. `spin` holds at the search's reference time.
pub async fn trace(
    config: &Config,
    files: &dyn Files,
    sky: SkyPosition,
    spin: Spin,
) -> Result<Trace> {
    let prepared = plan::prepare(config, files, &mut Vec::new())?;
    let grid = &prepared.plan.grid;
    let data = prepared.recalculation_data.as_ref();
    let recording = Recording::new(data.unwrap_or(&prepared.data), grid.mid_time);
    let passages = recording.passages(sky, spin.moved(grid.mid_time.since(grid.reference_time)));
    if !recording.holds(&passages) {
        return Err(outside_band(spin.frequency()));
    }
    let atoms = recording.atoms(&passages, kernel_terms(&prepared.plan));
    Ok(Trace::new(&recording, &atoms))
}

pub(super) fn outside_band(frequency: f64) -> Error {
    Error::input(format!(
        "a source at {frequency:?} Hz leaves the band that this search reads; check its parameters and --refTime"
    ))
}

/// The half-width of the kernel with which this search demodulates.
pub(super) fn kernel_terms(plan: &Plan) -> usize {
    let mut methods = plan.recalculation.into_iter().chain([plan.coherent]);
    methods
        .find(|coherent| coherent.method == Method::Demod)
        .map_or(USUAL_TERMS, |coherent| coherent.terms)
}

impl Trace {
    pub(super) fn new(recording: &Recording, atoms: &[Atom]) -> Self {
        let data = recording.data;
        let segments = data.segments.iter().zip(&recording.segments);
        let segments = segments.map(|(segment, entries)| {
            let own = recording.detector_sums(atoms, entries.clone());
            SegmentTrace {
                centre: segment.centre.as_secs_f64(),
                two_f: Sums::of(&atoms[entries.clone()]).two_f() as f32,
                detector_two_f: (own.iter())
                    .map(|sums| sums.two_f_if_any().map(|two_f| two_f as f32))
                    .collect(),
                products: own.iter().map(|sums| sums.products).collect(),
            }
        });
        let step = atoms.len().div_ceil(GROWTH_POINTS);
        let mut sums = Sums::default();
        let stretches = atoms.chunks(step).zip(recording.entries.chunks(step));
        let growth = stretches.map(|(atoms, entries)| {
            atoms.iter().for_each(|atom| sums += atom);
            let last = entries[entries.len() - 1].sft.start;
            [last.as_secs_f64() + data.sft_duration, sums.two_f()]
        });
        Self {
            detectors: data.detectors.iter().map(ToString::to_string).collect(),
            segments: segments.collect(),
            growth: growth.collect(),
        }
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::super::scene::{SKY, SPIN, Scene};
    use super::*;

    #[test]
    fn segments_add_up_to_the_recalculated_candidate() {
        let scene = Scene::new(2e-25, "");
        let best = scene.search().toplists[0].candidates[0];
        let traced = trace(&scene.config, &scene.files, best.sky, best.spin);
        let segments = pollster::block_on(traced).unwrap().segments;
        let mean = |value: fn(&SegmentTrace) -> f32| {
            segments.iter().map(value).sum::<f32>() / segments.len() as f32
        };
        let score = best.recalculated.unwrap().score;
        assert!((mean(|s| s.two_f) / score.two_f - 1.0).abs() < 1e-3);
        let second = mean(|s| s.detector_two_f[1].unwrap());
        assert!((second / score.detector_two_f[1] - 1.0).abs() < 1e-3);
    }

    #[test]
    fn a_signal_grows_in_step_with_the_data() {
        let scene = Scene::new(1e-24, "");
        let traced = |spin| pollster::block_on(trace(&scene.config, &scene.files, SKY, spin));
        let Trace {
            growth, segments, ..
        } = traced(SPIN).unwrap();
        let sum: f32 = segments.iter().map(|segment| segment.two_f - 4.0).sum();
        let [half, whole] = [growth.len() / 2, growth.len() - 1].map(|at| growth[at][1]);
        assert!((whole / f64::from(sum) - 1.0).abs() < 0.02, "{whole} {sum}");
        assert!((half / whole - 0.5).abs() < 0.05, "{half} {whole}");
        let error = traced(Spin([7.0, 0.0, 0.0, 0.0])).unwrap_err();
        assert!(error.to_string().contains("leaves the band"));
    }
}
