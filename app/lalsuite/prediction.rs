//! The flags and the result file of LALSuite's PredictFstat, as an adapter to [`PredictionRequest`].

use super::config::choice;
use super::fstat::{SHAPES, data, exclude, needed, position, recorded, require};
use super::options::Kind::{Angle, Bool, Integer, List, Real, Text, Time};
use super::options::{Flag, Options};
use crate::astro::{Detector, SkyPosition};
use crate::data::Simulation;
use crate::formats::{Files, Injection, Provenance, Recorder, Transient, general, read_timestamps};
use crate::fstat::{Observing, Prediction, PredictionRequest};
use crate::limits::ensure;
use crate::plan::DataSpec;
use crate::{Result, SettingError, SimulationError};

/// PredictFstat's flags in its order, which decides what an abbreviation means.
#[rustfmt::skip]
pub const PREDICT_FLAGS: &[Flag] = &[
    Flag::new("outputFstat", Text, "Write the expected 2F, its standard deviation and the antenna-pattern matrix to this file"),
    Flag::new("printFstat", Bool, "Print the expected 2F, and its standard deviation on standard error [true]"),
    Flag::new("PureSignal", Bool, "Leave out the noise: 2F is then the squared signal-to-noise ratio").short('P'),
    Flag::new("h0", Real, "The signal's strain; needs --cosi").short('s'),
    Flag::new("cosi", Real, "The cosine of its inclination").short('i'),
    Flag::new("aPlus", Real, "In place of those: the strain of the plus polarisation"),
    Flag::new("aCross", Real, "And that of the cross polarisation"),
    Flag::new("psi", Angle, "The polarisation angle"),
    Flag::new("phi0", Angle, "No effect: 2F does not depend on the initial phase"),
    Flag::new("Alpha", Angle, "Right ascension, in radians or such as 16h19m55s").short('a'),
    Flag::new("Delta", Angle, "Declination, in radians or such as -15.64deg").short('d'),
    Flag::new("DataFiles", Text, "SFT files, which give the detectors, the times and the noise").short('D'),
    Flag::new("Freq", Real, "The frequency in Hz at which their noise is measured").short('F'),
    Flag::new("RngMedWindow", Integer, "Bins in the running median of the noise [101]").short('k'),
    Flag::new("assumeSqrtSX", List, "Noise amplitude per detector, or one for all; needed without --DataFiles"),
    Flag::new("IFOs", List, "Without --DataFiles: the detectors"),
    Flag::new("timestampsFiles", List, "For each of them a file of SFT start times, in place of --duration"),
    Flag::new("minStartTime", Time, "The GPS or UTC time of the first SFT, or the earliest that is used"),
    Flag::new("maxStartTime", Time, "Use only SFTs that start before this GPS or UTC time"),
    Flag::new("duration", Real, "Seconds to cover with SFTs, from --minStartTime"),
    Flag::new("Tsft", Real, "The length of those SFTs in seconds [1800]"),
    Flag::new("transientWindowType", Text, "For a transient signal: rect or exp [none]"),
    Flag::new("transientStartTime", Time, "When it begins"),
    Flag::new("transientTau", Real, "Its duration or decay time in seconds"),
    Flag::new("ephemEarth", Text, "Earth ephemeris table [embedded DE405]"),
    Flag::new("ephemSun", Text, "Sun ephemeris table [embedded DE405]"),
];

/// A command line of `chirpless predict`.
pub struct PredictCommand {
    /// What to predict.
    pub request: PredictionRequest,
    /// For `--outputFstat` and `--printFstat`.
    pub options: Options,
    /// The command, and the text files that it has read.
    pub provenance: Provenance,
}

impl PredictCommand {
    /// Reads the flags after the command's name, and any files of timestamps.
    pub fn from_args(
        args: &[String],
        files: &dyn Files,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let texts = Recorder::new(files);
        let options = Options::parse(PREDICT_FLAGS, args, &texts, warnings)?;
        let data = data(&options, options.text("DataFiles").unwrap_or_default())?;
        let amplitudes = amplitudes(&options)?;
        let is_placed = amplitudes.is_some() || options.given("Alpha") || options.given("Delta");
        let request = PredictionRequest {
            sky: if is_placed {
                position(&options)?
            } else {
                SkyPosition::default()
            },
            amplitudes: amplitudes.unwrap_or_default(),
            polarisation: amplitudes
                .map_or(Ok(0.0), |_| options.real("psi").ok_or(needed("psi")))?,
            transient: transient(&options)?,
            observing: observing(&options, &data, &texts)?,
            data,
        };
        Ok(Self {
            request,
            options,
            provenance: recorded("predict", args, texts),
        })
    }

    /// The expected 2F and its standard deviation, as `--PureSignal` asks for them.
    pub fn expected(&self, prediction: &Prediction) -> [f64; 2] {
        match self.options.is_on("PureSignal") {
            true => [prediction.snr_squared, 0.0],
            false => [prediction.two_f(), prediction.sigma()],
        }
    }

    /// The text of `--outputFstat`.
    pub fn text(&self, prediction: &Prediction) -> String {
        let mut provenance = self.provenance.clone();
        provenance.inputs.extend_from_slice(&prediction.inputs);
        let head = String::from_iter(provenance.lines().iter().map(|line| format!("%% {line}\n")));
        let [mean, sigma] = self.expected(prediction).map(|own| general(own, 6));
        let matrix = prediction.matrix;
        let [a, b, c, d] = [matrix.a, matrix.b, matrix.c, matrix.determinant()];
        format!(
            "{head}twoF_expected = {mean};\ntwoF_sigma    = {sigma};\nA = {a:.6};\nB = {b:.6};\nC = {c:.6};\nD = {d:.6};\n"
        )
    }
}

fn amplitudes(options: &Options) -> Result<Option<[f64; 2]>> {
    match ["h0", "cosi", "aPlus", "aCross"].map(|flag| options.real(flag)) {
        [Some(h0), Some(cosi), ..] => {
            exclude(options, "h0", &["aPlus", "aCross"])?;
            ensure((0.0..=1e30).contains(&h0), "h0", "a strain from 0 up", h0)?;
            ensure(cosi.abs() <= 1.0, "cosi", "-1 to 1", cosi)?;
            Ok(Some(Injection::amplitudes_of(h0, cosi)))
        }
        [None, None, Some(plus), Some(cross)] => Ok(Some([plus, cross])),
        _ => {
            let pairs = [
                ("h0", "cosi"),
                ("cosi", "h0"),
                ("aPlus", "aCross"),
                ("aCross", "aPlus"),
            ];
            (pairs.into_iter()).try_for_each(|(flag, other)| require(options, &[flag], other))?;
            Ok(None)
        }
    }
}

fn transient(options: &Options) -> Result<Option<Transient>> {
    let flags @ [start, tau] = ["transientStartTime", "transientTau"];
    let Some(shape) = choice(options, "transientWindowType", &SHAPES)? else {
        return require(options, &flags, "transientWindowType").map(|()| None);
    };
    let missing = || SettingError::requires("transientWindowType", &flags);
    let (start, seconds) = (options.time(start)?.zip(options.real(tau))).ok_or_else(missing)?;
    ensure(seconds > 0.0, tau, "seconds above 0", seconds)?;
    Ok(Some(shape.transient(start, seconds)))
}

fn observing(options: &Options, data: &DataSpec, files: &dyn Files) -> Result<Observing> {
    if options.given("DataFiles") {
        exclude(
            options,
            "DataFiles",
            &["IFOs", "timestampsFiles", "duration", "Tsft"],
        )?;
        return Ok(Observing::Sfts(options.real("Freq")));
    }
    let mut detectors = Vec::new();
    for name in options.list("IFOs").ok_or(SettingError::NoObservation)? {
        let known = Detector::known_names();
        let unknown = || SimulationError::UnknownDetector {
            name: name.clone(),
            known,
        };
        let detector = Detector::named(name).ok_or_else(unknown)?;
        if detectors.contains(&detector) {
            Err(SettingError::invalid("IFOs", "each detector once", name))?;
        }
        detectors.push(detector);
    }
    let names = Vec::from_iter(detectors.iter().map(|own| own.name()));
    let noises = data.noise_of(&names)?.ok_or(SettingError::NoObservation)?;
    let length = options.real("Tsft").unwrap_or(1800.0);
    let starts = |at: usize| {
        let span = options.time("minStartTime")?.zip(options.real("duration"));
        let mut starts = match (options.list("timestampsFiles"), span) {
            (None, Some((start, duration))) => {
                Simulation::new(1.0, 1.0, length)?.contiguous_starts(start, duration)?
            }
            (None, None) => Err(SettingError::NoObservation)?,
            (Some(list), _) if list.len() == 1 || list.len() == names.len() => {
                exclude(options, "timestampsFiles", &["duration"])?;
                read_timestamps(&list[at % list.len()], files)?
            }
            (Some(list), _) => Err(SimulationError::ValueCount(
                "timestampsFiles",
                list.len(),
                names.len(),
            ))?,
        };
        starts.retain(|start| data.start_times.contains(&start.as_secs_f64()));
        Ok((detectors[at], noises[at], starts))
    };
    Ok(Observing::Planned(
        length,
        (0..names.len()).map(starts).collect::<Result<_>>()?,
    ))
}
