//! The expected 2F of a signal (Jaranowski, Królak and Schutz 1998, PRD 58, 063001).

use super::check_angles;
use crate::Result;
use crate::astro::{Detector, DetectorState, GpsTime, SkyFrame, SkyPosition};
use crate::bank::Sky;
use crate::data::{BinRange, Catalogue};
use crate::error::SettingError;
use crate::formats::{Files, Input, Transient, check_not_unix};
use crate::limits::ensure;
use crate::parallel::*;
use crate::plan::{self, DataSpec};
use crate::signal::{AntennaMatrix, in_patterns};

/// The bins on each side of the signal's over which the noise is averaged.
const NOISE_BINS: i64 = 10;

/// The work of LALSuite's PredictFstat. Errors name each setting by that program's flag.
#[derive(Debug, Clone)]
pub struct PredictionRequest {
    /// Where the source is.
    pub sky: SkyPosition,
    /// The strain amplitudes A₊ and A×.
    pub amplitudes: [f64; 2],
    /// The polarisation angle ψ in radians.
    pub polarisation: f64,
    /// When it emits, if not always.
    pub transient: Option<Transient>,
    /// The times and the noise.
    pub observing: Observing,
    /// The SFTs, if those are used, and the ephemeris.
    pub data: DataSpec,
}

/// Where the times and the noise of a prediction come from.
#[derive(Debug, Clone)]
pub enum Observing {
    /// From the SFTs. Unless their noise is assumed, it is measured at this frequency in Hz.
    Sfts(Option<f64>),
    /// From SFTs of this length in seconds, which need not exist.
    Planned(f64, Vec<PlannedDetector>),
}

/// A detector, its noise amplitude in 1/√Hz, and the starts of its SFTs.
pub type PlannedDetector = (Detector, f64, Vec<GpsTime>);

/// What a template that matches a signal can expect.
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    /// What the signal adds to 2F.
    pub snr_squared: f64,
    /// The mean over the SFTs, weighted by their noise and the transient's power.
    pub matrix: AntennaMatrix,
    /// The SFT files that were read.
    pub inputs: Vec<Input>,
}

impl Prediction {
    /// The mean of 2F in Gaussian noise.
    pub fn two_f(&self) -> f64 {
        4.0 + self.snr_squared
    }

    /// Its standard deviation.
    pub fn sigma(&self) -> f64 {
        (8.0 + 4.0 * self.snr_squared).sqrt()
    }
}

/// A detector, an SFT's start and its noise power spectral density.
type Sample = (Detector, GpsTime, f64);

impl PredictionRequest {
    /// Reads the SFTs, if it has any.
    pub fn predict(&self, files: &dyn Files, warnings: &mut Vec<String>) -> Result<Prediction> {
        check_angles(self.sky)?;
        let [plus, cross] = self.amplitudes;
        ensure(
            (0.0..=1e30).contains(&plus),
            "aPlus",
            "a strain from 0 up",
            plus,
        )?;
        let is_within = cross.abs() <= plus * (1.0 + 1e-12);
        ensure(is_within, "aCross", "at most the size of aPlus", cross)?;
        ensure(
            self.polarisation.is_finite(),
            "psi",
            "radians",
            self.polarisation,
        )?;

        let (duration, sfts, inputs) = self.samples(files, warnings)?;
        ensure(duration > 0.0, "Tsft", "a length above 0", duration)?;
        let starts = || sfts.iter().map(|sft| sft.1);
        let span = starts().min().zip(starts().max());
        let span = span.ok_or(SettingError::invalid("duration", "time for an SFT", 0))?;
        if let Some(transient) = self.transient {
            check_not_unix("--transientStartTime", transient.start, span.into())?;
        }
        let (frame, ephemeris) = (SkyFrame::new(self.sky), self.data.read_ephemeris(files)?);
        let weighted = |&(detector, start, density): &Sample| {
            let noise = density.sqrt();
            let is_usable = (1e-50..1e50).contains(&noise);
            ensure(is_usable, "assumeSqrtSX", "amplitudes above 0", noise)?;
            let centre = start.after(duration / 2.0);
            let state = DetectorState::new(detector, centre, self.data.timing, &ephemeris)?;
            let [a, b] =
                (state.antenna(&frame)).map(|own| own * self.factor(start, duration) / noise);
            let [a, b, c] = [a * a, b * b, a * b];
            Ok(AntennaMatrix { a, b, c })
        };
        let parts: Vec<Result<_>> = sfts.par_iter().map(weighted).collect();
        let add = |sum, part: Result<_>| part.map(|part| sum + part);
        let sum = parts.into_iter().try_fold(AntennaMatrix::default(), add)?;
        let weight: f64 = sfts.iter().map(|sft| sft.2.recip()).sum();
        let [a, b, c] = [sum.a, sum.b, sum.c].map(|own| own / weight);
        let wave = in_patterns(self.amplitudes, self.polarisation);
        Ok(Prediction {
            snr_squared: duration / 2.0 * sum.power_of(wave),
            matrix: AntennaMatrix { a, b, c },
            inputs,
        })
    }

    /// On the amplitude at an SFT's centre. As in LALSuite, it counts if it starts within a transient or at its end.
    fn factor(&self, start: GpsTime, sft_duration: f64) -> f64 {
        self.transient.map_or(1.0, |own| {
            let seconds = start.since(own.start);
            let is_within = (0.0..=own.duration).contains(&seconds);
            f64::from(u8::from(is_within))
                * (-own.decay * (seconds.max(0.0) + sft_duration / 2.0)).exp()
        })
    }

    /// The SFTs' length, each of them, and their files.
    fn samples(
        &self,
        files: &dyn Files,
        warnings: &mut Vec<String>,
    ) -> Result<(f64, Vec<Sample>, Vec<Input>)> {
        let (data, mut sfts) = (&self.data, Vec::new());
        match (&self.observing, &data.assumed_noise) {
            (Observing::Planned(duration, detectors), _) => {
                for (detector, noise, starts) in detectors {
                    sfts.extend(
                        starts
                            .iter()
                            .map(|&start| (*detector, start, noise * noise)),
                    );
                }
                Ok((*duration, sfts, Vec::new()))
            }
            (Observing::Sfts(_), Some(_)) => {
                let catalogue =
                    Catalogue::read(&data.sfts, data.start_times.clone(), files, warnings)?;
                let detectors = catalogue.detectors();
                let names = Vec::from_iter(detectors.iter().map(|own| own.name()));
                for (&detector, noise) in detectors
                    .iter()
                    .zip(data.noise_of(&names)?.unwrap_or_default())
                {
                    let own = catalogue.sfts().filter(|sft| sft.1 == detector);
                    sfts.extend(own.map(|(.., start)| (detector, start, noise * noise)));
                }
                Ok((catalogue.sft_duration(), sfts, catalogue.inputs().to_vec()))
            }
            (Observing::Sfts(None), None) => Err(SettingError::requires("DataFiles", &["Freq"]))?,
            (&Observing::Sfts(Some(frequency)), None) => {
                let spec = super::one_segment(data, Sky::Points(vec![self.sky]), frequency);
                let mut outline = plan::outline(&spec, files, warnings)?;
                let duration = outline.timeline.sft_duration;
                let bin = (frequency * duration).round() as i64;
                outline.conditioning.kept = BinRange::from(bin - NOISE_BINS..bin + NOISE_BINS + 1);
                let loaded = outline.checked(outline.load(files)?, warnings)?;
                for stream in loaded.data.streams() {
                    let detector = loaded.data.detectors[stream.detector];
                    let sample =
                        |sft: &crate::data::Sft| (detector, sft.start, 2.0 * sft.noise / duration);
                    sfts.extend(stream.sfts.iter().map(sample));
                }
                Ok((duration, sfts, loaded.plan.inputs))
            }
        }
    }
}
