//! What is asked about known pulsars, and what is found.

use serde::{Deserialize, Serialize};

use crate::astro::GpsTime;
use crate::formats::{Provenance, csv_text};
use crate::study::csv::{csv_number, csv_table};
use crate::study::{Measured, USUAL_FALSE_ALARM};

/// The multiple of a pulsar's rotation frequency at which to look.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Harmonic {
    /// The rotation frequency. The amplitude is then C₂₁.
    First = 1,
    /// Twice that, as from a deformed star. The amplitude is h₀.
    #[default]
    Second = 2,
}

impl Harmonic {
    /// As in CSV and on the terminal.
    pub fn amplitude_name(self) -> &'static str {
        match self {
            Self::First => "C21",
            Self::Second => "h0",
        }
    }
}

/// How to search for known pulsars.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PulsarRequest {
    /// The timing files.
    pub files: Vec<String>,
    /// Where to look.
    pub harmonic: Harmonic,
    /// The full widths in Hz and Hz/s of a band around each pulsar's wave. With zeros, only that wave is tried.
    pub band: [f64; 2],
    /// The probability that Gaussian noise gives a detection, for all the pulsars together.
    pub false_alarm: f64,
    /// Of the upper limits.
    pub confidence: f64,
    /// In kiloparsecs, in place of the files' distances.
    pub distance: Option<f64>,
}

impl PulsarRequest {
    /// At twice the rotation frequency, with 95% limits.
    pub fn new(files: Vec<String>) -> Self {
        Self {
            files,
            harmonic: Harmonic::Second,
            band: [0.0; 2],
            false_alarm: USUAL_FALSE_ALARM,
            confidence: 0.95,
            distance: None,
        }
    }
}

/// What the data show of a pulsar.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PulsarVerdict {
    /// Louder than noise, and consistent among the detectors.
    Detected,
    /// Louder than noise, but the detectors disagree, as they do for a line.
    Vetoed,
    /// No louder than noise.
    NotDetected,
}

impl PulsarVerdict {
    /// As in JSON and CSV.
    pub fn name(self) -> &'static str {
        match self {
            Self::Detected => "detected",
            Self::Vetoed => "vetoed",
            Self::NotDetected => "not-detected",
        }
    }
}

/// The result for one pulsar. Amplitudes are h₀, or C₂₁ at the first harmonic.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PulsarResult {
    /// From the timing file.
    pub name: String,
    /// That file.
    pub file: String,
    /// What was found.
    pub verdict: PulsarVerdict,
    /// The wave's frequency at the reference time, in Hz. In a band, it is that of the loudest template.
    pub frequency: f64,
    /// Its derivative in Hz/s.
    pub f1dot: f64,
    /// The templates that were tried.
    pub templates: u64,
    /// The loudest template's coherent 2F.
    pub two_f: f64,
    /// The same for each detector alone.
    pub detector_two_f: Vec<f64>,
    /// The most probability that Gaussian noise gives so loud a template.
    pub p_value: f64,
    /// For a detection: the amplitude.
    pub amplitude: Option<Measured>,
    /// For a detection: the cosine of the inclination.
    pub cosi: Option<Measured>,
    /// For a detection: the polarisation angle in radians.
    pub psi: Option<Measured>,
    /// Unless it is detected: the limit on the amplitude.
    pub upper_limit: Option<f64>,
    /// In kiloparsecs, if it is known.
    pub distance: Option<f64>,
    /// The amplitude if the wave carried off all the rotational energy that the pulsar loses.
    pub spin_down_limit: Option<f64>,
    /// The amplitude or its limit, over the spin-down limit.
    pub spin_down_ratio: Option<f64>,
    /// The ellipticity that h₀ or its limit implies.
    pub ellipticity: Option<f64>,
    /// Why the timing solution, and with it the limit, may not hold for these data.
    pub caveat: Option<String>,
}

/// A timing file that gave no result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SkippedPulsar {
    /// Its name.
    pub file: String,
    /// The error, which names the file too.
    pub reason: String,
}

/// The outcome of a search for known pulsars.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct KnownPulsars {
    /// The command and its inputs.
    pub provenance: Provenance,
    /// Where it looked.
    pub harmonic: Harmonic,
    /// Of the upper limits.
    pub confidence: f64,
    /// The middle of the data, in GPS seconds.
    pub reference_time: f64,
    /// In alphabetical order.
    pub detectors: Vec<String>,
    /// In the order of their files.
    pub pulsars: Vec<PulsarResult>,
    /// The other files.
    pub skipped: Vec<SkippedPulsar>,
    /// What to know before using the results.
    pub warnings: Vec<String>,
}

impl KnownPulsars {
    pub(super) fn reference_time(&self) -> GpsTime {
        GpsTime::from_secs_f64(self.reference_time)
    }

    /// A row for each pulsar that has a result.
    pub fn csv(&self) -> String {
        let amplitude = self.harmonic.amplitude_name();
        let row = |own: &PulsarResult| {
            let (name, file) = (csv_text(&own.name), csv_text(&own.file));
            let texts = [
                ("name", name),
                ("file", file),
                ("verdict", own.verdict.name().into()),
            ];
            let mut cells = Vec::from(texts.map(|(heading, text)| (heading.to_owned(), text)));
            let mut add = |heading: &str, value| cells.push((heading.into(), csv_number(value)));
            add("freq", Some(own.frequency));
            add("f1dot", Some(own.f1dot));
            add("refTime", Some(self.reference_time));
            add("twoF", Some(own.two_f));
            for (detector, &two_f) in self.detectors.iter().zip(&own.detector_two_f) {
                add(&format!("twoF_{detector}"), Some(two_f));
            }
            add("pValue", Some(own.p_value));
            for (name, measured) in [
                (amplitude, own.amplitude),
                ("cosi", own.cosi),
                ("psi", own.psi),
            ] {
                add(name, measured.map(|own| own.value));
                add(&format!("{name}Error"), measured.map(|own| own.error));
            }
            add("upperLimit", own.upper_limit);
            add("distance", own.distance);
            add("spinDownLimit", own.spin_down_limit);
            add("spinDownRatio", own.spin_down_ratio);
            add("ellipticity", own.ellipticity);
            cells.push(("caveat".to_owned(), own.caveat.clone().unwrap_or_default()));
            cells
        };
        csv_table(&mut self.pulsars.iter().map(row), &self.provenance)
    }
}
