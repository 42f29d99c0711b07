//! A finished search with its data, or those of one stretch, loaded again.

use super::Trace;
use crate::astro::{SkyPosition, Spin};
use crate::bank::Grid;
use crate::data::Data;
use crate::engine::list::Evaluator;
use crate::engine::{Device, SharedDevice};
use crate::formats::{Provenance, Window};
use crate::plan::{self, Method, Plan, Resources};
use crate::search::SearchJob;
use crate::signal::Template;
use crate::{DeviceError, Result, error::StudyError};

/// The Dirichlet kernel's half-width where the search itself never demodulates.
const USUAL_TERMS: usize = 8;
/// A GPU whose 2F is off by this share is faulty.
const TOLERANCE: f64 = 0.05;
/// The chance that Gaussian noise leaves a candidate anywhere in a search.
pub(crate) const USUAL_FALSE_ALARM: f64 = 0.01;

/// The false-alarm probability that is asked for, or else the usual one.
pub fn checked_false_alarm(asked: Option<f64>) -> Result<f64> {
    let chance = Some(asked.unwrap_or(USUAL_FALSE_ALARM)).filter(|it| (1e-100..1.0).contains(it));
    Ok(chance.ok_or(StudyError::FalseAlarm)?)
}

impl Grid {
    /// Fails unless candidates have orbits just if the search has.
    pub(super) fn check_kind(&self, has_orbit: bool) -> Result<(), StudyError> {
        match (self.orbits.is_some(), has_orbit) {
            (true, false) => Err(StudyError::LacksOrbit),
            (false, true) => Err(StudyError::UnsearchedOrbit),
            _ => Ok(()),
        }
    }
}

/// A finished search's grid and data.
#[derive(Clone)]
pub(crate) struct Searched {
    /// The whole search's, however few of its bins the data hold.
    pub plan: Plan,
    pub data: Data,
    /// The mean of 2F in noise, over 4.
    pub noise_scale: f64,
    /// Each SFT's, in the data's own order.
    pub windows: Vec<Window>,
    /// The share of a wave's amplitude that the SFTs' windows leave.
    pub window_gain: f64,
    device: SharedDevice,
    gpu_memory: Option<u64>,
}

impl Searched {
    /// Loads the band that the search itself reads.
    #[cfg(test)]
    pub fn load(outline: &mut plan::Outline, job: SearchJob<'_>) -> Result<Self> {
        outline.recalculation_band = None;
        Self::load_widest(outline, job)
    }

    /// Loads the band of the search's recalculation, if that has its own.
    pub fn load_widest(outline: &plan::Outline, job: SearchJob<'_>) -> Result<Self> {
        outline.check_room(&Resources::default())?;
        let prepared = outline.load(job.files)?;
        let data = prepared.recalculation_data.unwrap_or(prepared.data);
        Ok(Self::new(outline, data, job.shared_device(), job.resources))
    }

    pub(super) fn new(
        outline: &plan::Outline,
        data: Data,
        device: SharedDevice,
        resources: &Resources,
    ) -> Self {
        Self {
            plan: outline.plan.clone(),
            windows: outline.catalogue.windows(&data),
            window_gain: outline.catalogue.window_gain(&data),
            data,
            noise_scale: outline.conditioning.noise_scale(),
            device,
            gpu_memory: resources.gpu_memory,
        }
    }

    pub fn provenance(&self) -> Provenance {
        Provenance {
            inputs: self.plan.inputs.clone(),
            ..Provenance::new(&[])
        }
    }

    pub fn detector_names(&self) -> Vec<String> {
        self.data
            .detectors
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    /// Seconds from the search's reference time to the middle of the data.
    pub fn to_mid_time(&self) -> f64 {
        (self.plan.grid.mid_time).since(self.plan.grid.reference_time)
    }

    pub async fn on_device<T>(
        &self,
        warnings: &mut Vec<String>,
        work: impl AsyncFnMut(&Device) -> Result<T>,
    ) -> Result<T> {
        self.device.run(warnings, work).await
    }

    /// An evaluator with the search's own kernel, for spins at the middle of the data. A GPU is tested first.
    pub async fn evaluator<'a>(&'a self, device: &'a Device) -> Result<Evaluator<'a>> {
        let mut methods = (self.plan.recalculation.into_iter()).chain([self.plan.coherent]);
        let demodulation = methods.find(|coherent| coherent.method == Method::Demod);
        let terms = demodulation.map_or(USUAL_TERMS, |coherent| coherent.terms);
        let evaluator = Evaluator::new(device, &self.data, self.plan.grid.mid_time, terms).await?;
        if let Device::Gpu(_) = device {
            self.test(&evaluator).await?;
        }
        Ok(evaluator.within(self.gpu_memory))
    }

    /// Compares a GPU's 2F with the CPU engine's, in each segment of a few templates across the data's band.
    async fn test(&self, gpu: &Evaluator<'_>) -> Result<()> {
        let (data, mid_time) = (&self.data, self.plan.grid.mid_time);
        let templates = [0.3, 0.45, 0.55, 0.7].map(|share| {
            let bin = data.kept.first as f64 + share * data.kept.count as f64;
            let spin = Spin([bin / data.sft_duration, -1e-12 * share, 0.0, 0.0]);
            // Near the ecliptic's pole, Doppler shifts keep it within the narrowest band.
            Template::new(SkyPosition::new(4.2 + share, 1.16), spin)
                .with_orbit(self.plan.grid.orbits.map(|own| own.fastest()))
        });
        let cpu = Evaluator::new(&Device::Cpu, data, mid_time, gpu.terms).await?;
        let segments = &cpu.sequence.segments;
        let expected = cpu.evaluate_in(segments, &templates).await?;
        for (own, expected) in (gpu.evaluate_in(segments, &templates).await?.iter()).zip(expected) {
            for segment in (0..segments.len()).filter(|_| expected.is_in_band) {
                let [own, expected] =
                    [own, &expected].map(|it| it.joined(segment..segment + 1).two_f());
                if !((own - expected).abs()..).contains(&(TOLERANCE * (expected + 4.0)))
                    && expected.is_finite()
                {
                    let device = gpu.device.info().to_string();
                    let evidence = format!("a 2F is {own:.3}, and {expected:.3} on the CPU");
                    return Err(DeviceError::WrongResults { device, evidence }.into());
                }
            }
        }
        Ok(())
    }

    /// The traces of templates at the search's reference time, with their growth if that is wanted.
    pub async fn traces(
        &self,
        templates: &[Template],
        with_growth: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Trace>> {
        self.on_device(warnings, async |device| {
            let evaluator = self.evaluator(device).await?;
            let mut traces = Trace::all(&evaluator, templates, self.to_mid_time()).await?;
            for (trace, template) in traces.iter_mut().zip(templates).filter(|_| with_growth) {
                trace
                    .add_growth(&evaluator, template.moved(self.to_mid_time()))
                    .await?;
            }
            Ok(traces)
        })
        .await
    }
}
