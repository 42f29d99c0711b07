//! Searches for pulsars whose timing solutions are known: a detection with its parameters, or an upper limit.

mod amplitude;
mod band;
mod spin_down;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod types;
mod validity;
mod wave;

use std::ops::{ControlFlow, Range};

use self::amplitude::{AmplitudePosterior, Observed, detectable_amplitude};
pub use self::types::{
    Harmonic, KnownPulsars, PulsarRequest, PulsarResult, PulsarVerdict, SkippedPulsar,
};
use self::validity::Validity;
pub use self::wave::Wave;
use super::likelihood::Calibration;
use super::searched::checked_false_alarm;
use crate::astro::GpsTime;
use crate::bank::Span;
use crate::data::{Catalogue, Timeline};
use crate::engine::list::{Evaluator, FaFb};
use crate::engine::{Device, SharedDevice};
use crate::formats::{Files, Provenance, Pulsar};
use crate::limits::ensure;
use crate::plan::{self, DataSpec, Outline, Prepared, Resources, SearchSpec, Segments};
use crate::search::{GridIndex, Scanned, scan};
use crate::signal::Template;
use crate::stats::distributions::chi2_tail;
use crate::{Error, Result, TimingError};

/// The chance that a wave is vetoed, and the share of its power that errors of calibration may cost.
const FALSE_DISMISSAL: f64 = 1e-3;
const CALIBRATION_LOSS: f64 = 0.02;

/// Takes the fraction that is done, and may end the search with [`Error::Cancelled`].
type Progress<'a> = &'a mut dyn FnMut(f64) -> ControlFlow<()>;

/// A pulsar whose file or band is at fault is skipped, unless that leaves none.
pub async fn known_pulsars(
    request: &PulsarRequest,
    (data, resources, files): (&DataSpec, &Resources, &dyn Files),
    progress: Progress<'_>,
) -> Result<KnownPulsars> {
    validate(request)?;
    let mut warnings = Vec::new();
    let mut catalogue =
        Catalogue::read(&data.sfts, data.start_times.clone(), files, &mut warnings)?;
    catalogue.verify_once();
    let segmentation = Segments::ALL.read(files, &mut warnings)?;
    let timeline = Timeline::new(&catalogue, &segmentation, &mut warnings)?;
    let span = Span::of(&timeline);
    let mut searcher = Searcher {
        request,
        data,
        resources,
        files,
        span: span.start..span.start.after(span.duration()),
        catalogue,
        device: (request.band != [0.0; 2]).then(|| SharedDevice::open(&resources.device)),
        outcome: KnownPulsars {
            provenance: Provenance::new(&[]),
            harmonic: request.harmonic,
            confidence: request.confidence,
            reference_time: span.start.after(0.5 * span.duration()).as_secs_f64(),
            detectors: timeline.detectors.iter().map(ToString::to_string).collect(),
            pulsars: Vec::new(),
            skipped: Vec::new(),
            warnings,
        },
    };
    let (count, mut first_error) = (request.files.len() as f64, None);
    for (done, file) in request.files.iter().enumerate() {
        let progress = &mut |fraction| progress((done as f64 + fraction) / count);
        progress(0.0).continue_value().ok_or(Error::Cancelled)?;
        match searcher.search(file, progress).await {
            Ok(result) => searcher.outcome.pulsars.push(result),
            Err(error) if error.is_input() => {
                let error = match error.file() == Some(file) {
                    true => error,
                    false => Error::Pulsar(file.clone(), Box::new(error)),
                };
                let (file, reason) = (file.clone(), error.to_string());
                first_error.get_or_insert(error);
                searcher
                    .outcome
                    .skipped
                    .push(SkippedPulsar { file, reason });
            }
            Err(error) => return Err(error),
        }
    }
    match first_error.filter(|_| searcher.outcome.pulsars.is_empty()) {
        Some(error) if count == 1.0 => Err(error),
        Some(_) => {
            let reasons = searcher.outcome.skipped.into_iter().map(|own| own.reason);
            Err(TimingError::AllSkipped(reasons.collect()).into())
        }
        None => Ok(searcher.outcome),
    }
}

fn validate(request: &PulsarRequest) -> Result<()> {
    checked_false_alarm(Some(request.false_alarm))?;
    for (width, flag) in request.band.into_iter().zip(["FreqBand", "f1dotBand"]) {
        ensure(
            (0.0..f64::MAX).contains(&width),
            flag,
            "a width from 0 up",
            width,
        )?;
    }
    let PulsarRequest {
        confidence,
        distance,
        ..
    } = *request;
    let is_usable = (0.5..=0.999).contains(&confidence);
    ensure(
        is_usable,
        "confidence",
        "a number from 0.5 to 0.999",
        confidence,
    )?;
    let is_usable = |kpc: f64| kpc > 0.0 && kpc.is_finite() && request.files.len() == 1;
    let expected = "kiloparsecs above 0, for one pulsar (give several a DIST in their files)";
    (distance.iter()).try_for_each(|&kpc| Ok(ensure(is_usable(kpc), "distance", expected, kpc)?))
}

struct Searcher<'a> {
    request: &'a PulsarRequest,
    data: &'a DataSpec,
    resources: &'a Resources,
    files: &'a dyn Files,
    span: Range<GpsTime>,
    catalogue: Catalogue,
    /// For a band. One template takes less time than opening a GPU.
    device: Option<SharedDevice>,
    outcome: KnownPulsars,
}

impl Searcher<'_> {
    async fn search(&mut self, file: &str, progress: Progress<'_>) -> Result<PulsarResult> {
        let (request, reference_time) = (self.request, self.outcome.reference_time());
        let harmonic = f64::from(request.harmonic as u8);
        let mut pulsar = Pulsar::read(file, self.files)?;
        let has_own_ephemeris = self.data.ephemeris[0].is_some();
        (pulsar.unmodelled).retain(|term| !(has_own_ephemeris && term.name == "EPHEM"));
        pulsar.distance = request.distance.or(pulsar.distance);
        let validity = Validity {
            pulsar: &pulsar,
            harmonic,
            span: &self.span,
        };
        validity.check()?;

        let wave = Wave::new(&pulsar.model, harmonic, reference_time);
        let (centre, duration) = (
            (wave.template, reference_time),
            self.span.end.since(self.span.start),
        );
        let spec = band::search_around(centre, request.band, duration, self.data)?;
        let mut warnings = Vec::new();
        let outline = plan::outline_on(
            Some(self.catalogue.clone()),
            &spec,
            self.files,
            &mut warnings,
        )?;
        outline.check_room(self.resources)?;
        let mut prepared = outline.checked(outline.load(self.files)?, &mut warnings)?;
        wave.reduce_to_template(&mut prepared.data)?;
        let loudest = match &self.device {
            Some(device) => {
                let search =
                    async |device: &Device| self.loudest(device, &prepared, progress).await;
                device.run(&mut warnings, search).await?
            }
            None => wave.template,
        };

        let terms = spec.coherent.terms;
        let evaluator = Evaluator::new(&Device::Cpu, &prepared.data, reference_time, terms).await?;
        let mut result = self.judge(&evaluator, (&spec, &outline), loudest).await?;
        (result.name, result.file) = (pulsar.name.clone(), file.to_owned());
        self.add_spin_down(&mut result, &pulsar);
        result.caveat = (validity.doubt(request.band)).filter(|_| result.upper_limit.is_some());

        let KnownPulsars {
            provenance,
            warnings: all,
            ..
        } = &mut self.outcome;
        provenance.input(file, self.files)?;
        add_new(&mut provenance.inputs, outline.plan.inputs);
        add_new(all, warnings);
        Ok(result)
    }

    async fn loudest(
        &self,
        device: &Device,
        prepared: &Prepared,
        progress: Progress<'_>,
    ) -> Result<Template> {
        let grid = &prepared.plan.grid;
        let mut best = (f32::MIN, GridIndex::of_point(grid, 0, 0, 0));
        let receive = &mut |found: Scanned| {
            for own in found.records {
                let scored = (
                    own.two_f,
                    GridIndex::of(own, found.target, found.first_coarse),
                );
                if scored > best {
                    best = scored;
                }
            }
            let flow = progress(found.done as f64 / grid.template_count() as f64);
            flow.continue_value()
                .map(|()| best.0)
                .ok_or(Error::Cancelled)
        };
        scan(device, prepared, self.resources.gpu_memory, receive).await?;
        let ((sky, orbit), spin) = (grid.target(best.1.sky), best.1.spin(grid));
        Ok(Template::new(sky, grid.at_reference_time(spin)).with_orbit(orbit))
    }

    async fn judge(
        &self,
        evaluator: &Evaluator<'_>,
        (spec, outline): (&SearchSpec, &Outline),
        template: Template,
    ) -> Result<PulsarResult> {
        let (request, sequence) = (self.request, &evaluator.sequence);
        let values = evaluator.evaluate(&[template]).await?.remove(0);
        let (joint, templates) = (values.coherent(), outline.plan.template_count());
        let detector_two_f = Vec::from_iter(values.coherent_by_detector().iter().map(FaFb::two_f));

        let observed = Observed {
            values: joint,
            calibration: Calibration::of(
                evaluator,
                outline.catalogue.window_gain(sequence.data),
                outline.conditioning.noise_scale(),
            ),
            harmonic: request.harmonic,
        };
        let p_value = (templates as f64 * chi2_tail(observed.two_f(), 4.0)).min(1.0);
        let verdict = if p_value * request.files.len() as f64 >= request.false_alarm {
            PulsarVerdict::NotDetected
        } else if disagree(joint.two_f(), &detector_two_f) {
            PulsarVerdict::Vetoed
        } else {
            PulsarVerdict::Detected
        };
        let (posterior, share) = (|| AmplitudePosterior::new(&observed), request.confidence);
        let estimates = (verdict == PulsarVerdict::Detected).then(|| posterior().estimates());
        let upper_limit = estimates.is_none().then(|| match templates {
            1 => posterior().quantile(share),
            _ => detectable_amplitude(&observed, &band::kept_power(&spec.grid, sequence), share),
        });
        Ok(PulsarResult {
            name: String::new(),
            file: String::new(),
            verdict,
            frequency: template.spin.0[0],
            f1dot: template.spin.0[1],
            templates,
            two_f: joint.two_f(),
            detector_two_f,
            p_value,
            amplitude: estimates.map(|own| own[0]),
            cosi: estimates.map(|own| own[1]),
            psi: estimates.map(|own| own[2]),
            upper_limit,
            distance: None,
            spin_down_limit: None,
            spin_down_ratio: None,
            ellipticity: None,
            caveat: None,
        })
    }

    fn add_spin_down(&self, result: &mut PulsarResult, pulsar: &Pulsar) {
        let (harmonic, rotation) = (self.request.harmonic, &pulsar.model.rotation);
        let amplitude = result.upper_limit.or(result.amplitude.map(|own| own.value));
        let (Some(distance), Some(amplitude)) = (pulsar.distance, amplitude) else {
            return;
        };
        let seconds = self.outcome.reference_time().since(rotation.epoch);
        let spin = [0, 1].map(|order| rotation.derivative(order, seconds));
        result.distance = Some(distance);
        result.spin_down_limit = spin_down::spin_down_limit(spin, distance, harmonic);
        result.spin_down_ratio = result.spin_down_limit.map(|limit| amplitude / limit);
        result.ellipticity = (harmonic == Harmonic::Second)
            .then(|| spin_down::ellipticity(amplitude, result.frequency, distance));
    }
}

/// For a wave of any amplitude, the detectors' own 2F exceed their joint one by a χ² variable.
fn disagree(joint: f64, each: &[f64]) -> bool {
    let excess = each.iter().sum::<f64>() - joint * (1.0 + CALIBRATION_LOSS);
    each.len() > 1 && chi2_tail(excess, 4.0 * (each.len() - 1) as f64) < FALSE_DISMISSAL
}

fn add_new<T: PartialEq>(all: &mut Vec<T>, items: Vec<T>) {
    for item in items {
        if !all.contains(&item) {
            all.push(item);
        }
    }
}
