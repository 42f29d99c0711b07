//! One template's 2F through time.

use serde::{Deserialize, Serialize};

use super::Searched;
use crate::Result;
use crate::astro::{SkyPosition, Spin};
use crate::engine::list::{Evaluator, FStatistic, FaFb};
use crate::error::StudyError;
use crate::plan;
use crate::search::SearchJob;
use crate::signal::{AntennaMatrix, Template};

const GROWTH_POINTS: usize = 200;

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
    /// Of each detector.
    #[serde(skip)]
    pub(super) matrices: Vec<AntennaMatrix>,
}

/// Follows an isolated template through the search's data. `spin` holds at the search's reference time.
pub async fn trace(job: SearchJob<'_>, sky: SkyPosition, spin: Spin) -> Result<Trace> {
    let searched =
        Searched::load_widest(&plan::outline(job.spec, job.files, &mut Vec::new())?, job)?;
    searched.plan.grid.check_kind(false)?;
    let traces = searched
        .traces(&[Template::new(sky, spin)], true, &mut Vec::new())
        .await;
    Ok(traces?.remove(0))
}

impl Trace {
    /// Without the growth. The evaluator's reference time is `later` seconds after the templates'.
    pub(super) async fn all(
        evaluator: &Evaluator<'_>,
        templates: &[Template],
        later: f64,
    ) -> Result<Vec<Self>> {
        let moved = Vec::from_iter(templates.iter().map(|template| template.moved(later)));
        let values = evaluator
            .evaluate_in(&evaluator.sequence.segments, &moved)
            .await?;
        if let Some(at) = values.iter().position(|own| !own.is_in_band) {
            let frequency = templates[at].spin.frequency();
            return Err(StudyError::OutsideBand { frequency }.into());
        }
        Ok(values.iter().map(|own| Self::new(evaluator, own)).collect())
    }

    /// Without the growth, from `values` in the data's own segments.
    pub(super) fn new(evaluator: &Evaluator, values: &FStatistic) -> Self {
        let data = evaluator.sequence.data;
        let segments =
            (data.segments.iter().zip(values.segments())).map(|(segment, parts)| SegmentTrace {
                centre: segment.centre.as_secs_f64(),
                two_f: parts.iter().copied().sum::<FaFb>().two_f() as f32,
                detector_two_f: (parts.iter().map(|own| Some(own.two_f_if_any()? as f32)))
                    .collect(),
                matrices: parts.iter().map(|own| own.matrix).collect(),
            });
        Self {
            detectors: data.detectors.iter().map(ToString::to_string).collect(),
            segments: segments.collect(),
            growth: Vec::new(),
        }
    }

    /// `template` holds at the evaluator's reference time.
    pub(super) async fn add_growth(
        &mut self,
        evaluator: &Evaluator<'_>,
        template: Template,
    ) -> Result<()> {
        let (sfts, duration) = (
            &evaluator.sequence.sfts,
            evaluator.sequence.data.sft_duration,
        );
        let step = sfts.len().div_ceil(GROWTH_POINTS);
        let starts = (0..sfts.len()).step_by(step);
        let stretches = Vec::from_iter(starts.map(|first| first..sfts.len().min(first + step)));
        let values = evaluator.evaluate_in(&stretches, &[template]).await?;
        for (at, stretch) in stretches.iter().enumerate() {
            let end = sfts[stretch.end - 1].sft.start.as_secs_f64() + duration;
            self.growth.push([end, values[0].joined(0..at + 1).two_f()]);
        }
        Ok(())
    }

    /// The mean over the segments of all detectors' 2F.
    pub(crate) fn mean_two_f(&self) -> f64 {
        let each = self.segments.iter().map(|segment| f64::from(segment.two_f));
        each.sum::<f64>() / self.segments.len() as f64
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
        let traced = trace(
            crate::search::SearchJob::of(&scene.config, &scene.files),
            best.sky,
            best.spin,
        );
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
        let traced = |spin| {
            pollster::block_on(trace(
                crate::search::SearchJob::of(&scene.config, &scene.files),
                SKY,
                spin,
            ))
        };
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
