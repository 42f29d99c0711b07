//! The flags of LALSuite's Makefakedata_v5, as an adapter to [`Simulation`].

use std::hash::{BuildHasher, RandomState};

use super::options::{Flag, Kind, Options};
use crate::astro::{Detector, GpsTime};
use crate::data::{Background, Catalogue, Observation, Simulation, SpectralLine};
use crate::formats::{
    Files, NoiseCurve, Provenance, Recorder, Window, finite, read_ephemeris, read_injections,
    read_timestamps,
};
use crate::{Result, SettingError, SimulationError};

/// Every flag, including those that are rejected, in Makefakedata_v5's order so that abbreviations agree.
#[rustfmt::skip]
pub const SIMULATE_FLAGS: &[Flag] = &[
    Flag::new("outSingleSFT", Kind::Bool, "One file for each detector; false makes one for each SFT [true]").short('s'),
    Flag::new("outSFTdir", Kind::Text, "The folder to write to, which is made if it is missing").short('n'),
    Flag::new("outLabel", Kind::Text, "Letters and digits to put in the file names [mfdv5]"),
    Flag::unsupported("outPubObsRun").short('O'),
    Flag::unsupported("outPubRevision").short('R'),
    Flag::unsupported("TDDfile").short('t'),
    Flag::unsupported("logfile").short('l'),
    Flag::new("IFOs", Kind::List, "The detectors, of G1, H1, H2, I1, K1, L1, T1 and V1").short('I'),
    Flag::new("sqrtSX", Kind::List, "Noise amplitude in 1/sqrt(Hz), for all detectors or for each [0]"),
    Flag::new("ephemEarth", Kind::Text, "A table of the Earth's orbit [DE405, built in]"),
    Flag::new("ephemSun", Kind::Text, "A table of the Sun's orbit [DE405, built in]"),
    Flag::new("startTime", Kind::Time, "When the first SFT begins: GPS seconds, UTC such as 2023-05-24T15:00, or days followed by MJD").short('G'),
    Flag::new("duration", Kind::Integer, "Seconds to cover with SFTs, from --startTime"),
    Flag::new("timestampsFiles", Kind::List, "For each detector a file of SFT start times, in place of --startTime and --duration"),
    Flag::new("fmin", Kind::Real, "The lowest frequency in Hz"),
    Flag::new("Band", Kind::Real, "The bandwidth in Hz"),
    Flag::new("Tsft", Kind::Real, "The length of an SFT in whole seconds [1800]"),
    Flag::unsupported("SFToverlap"),
    Flag::new("SFTWindowType", Kind::Text, "rectangular, hann or tukey [that of --noiseSFTs, or rectangular]"),
    Flag::new("SFTWindowParam", Kind::Real, "The share of an SFT that a Tukey window tapers"),
    Flag::new("injectionSources", Kind::List, "Signals, as files or as '{Alpha=1; Delta=0.5; Freq=100; refTime=1368975618; h0=1e-24; cosi=0}'"),
    Flag::new("sourceDeltaT", Kind::Real, "No effect: each orbit is sampled as finely as it needs"),
    Flag::new("noiseSFTs", Kind::Text, "Add to copies of these SFTs, which give the detectors, times and band").short('D'),
    Flag::new("randSeed", Kind::Integer, "The seed of the noise [0: a new one for each run]"),
    Flag::unsupported("outFrameDir").short('F'),
    Flag::unsupported("inFrames").short('C'),
    Flag::unsupported("inFrChannels").short('N'),
    Flag::unsupported("outFrChannels"),
    Flag::new("noiseCurves", Kind::List, "In place of --sqrtSX: a file of 'Hz ASD' or 'Hz PSD' rows, or FILE:COLUMN, for all detectors or for each"),
    Flag::new("lines", Kind::List, "Steady sinusoids, each as [DETECTOR:]HZ:STRAIN[:PHASE]"),
    Flag::new("json", Kind::Bool, "Print what was written as JSON"),
];

impl Simulation {
    /// Reads the flags of `chirpless simulate`, without the program's name, and the files that they name.
    pub fn from_args(
        args: &[String],
        files: &dyn Files,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        Ok(SimulateCommand::from_args(args, files, warnings)?.simulation)
    }

    /// The files that a line of flags makes, ready for a search.
    #[cfg(test)]
    pub(crate) fn in_memory(flags: &str) -> Result<crate::MemoryFiles> {
        let args = super::options::words(flags);
        Self::from_args(&args, &crate::MemoryFiles::new(), &mut Vec::new())?.to_memory()
    }
}

/// A command line of `chirpless simulate`.
pub struct SimulateCommand {
    /// What to make.
    pub simulation: Simulation,
    /// For `--outSFTdir` and `--json`.
    pub options: Options,
    /// What each file records: the command that makes the same bytes again, in any folder.
    pub provenance: Provenance,
    /// The names of all the files that it reads.
    pub input_names: Vec<String>,
}

impl SimulateCommand {
    /// See [`Simulation::from_args`].
    pub fn from_args(
        args: &[String],
        files: &dyn Files,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let texts = Recorder::new(files);
        let options = Options::parse(SIMULATE_FLAGS, args, &texts, warnings)?;
        options.check_supported("Makefakedata_v5")?;
        let read = |pattern| Catalogue::read(pattern, 0.0..f64::MAX, files, warnings);
        let background = (options.text("noiseSFTs").map(read).transpose()?).map(Background);
        let flags = Flags {
            options: &options,
            files: &texts,
            background: background.as_ref(),
        };
        let mut simulation = flags.simulation(warnings)?;

        let mut command = [vec!["simulate".to_owned()], options.args()].concat();
        let omitted = ["--outSFTdir=", "--randSeed=", "--json="];
        command.retain(|arg| !omitted.iter().any(|flag| arg.starts_with(flag)));
        command.push(format!("--randSeed={}", simulation.seed()));
        let (mut provenance, mut input_names) = (Provenance::new(&command), Vec::new());
        if let Some(Background(sfts)) = &background {
            provenance.inputs = sfts.inputs().to_vec();
            input_names = sfts.names().to_vec();
        }
        provenance.inputs.extend(texts.inputs());
        input_names.extend(provenance.inputs.iter().map(|input| input.name.clone()));
        simulation.comment = provenance.lines().join("\n");
        Ok(Self {
            simulation,
            options,
            provenance,
            input_names,
        })
    }
}

struct Flags<'a> {
    options: &'a Options,
    files: &'a dyn Files,
    background: Option<&'a Background>,
}

impl Flags<'_> {
    fn simulation(&self, warnings: &mut Vec<String>) -> Result<Simulation> {
        let (options, files) = (self.options, self.files);
        let mut simulation = self.band()?;
        let (detectors, band) = (self.detectors()?, simulation.frequencies());
        let (lines, window) = (self.lines(&detectors, band)?, self.window()?);
        let injections = read_injections(options.list("injectionSources").unwrap_or(&[]), files)?;
        let count = detectors.len();
        for (index, &detector) in detectors.iter().enumerate() {
            // A single item of a list is for all detectors.
            let item = |flag| match options.list(flag) {
                None => Ok(None),
                Some([only]) => Ok(Some(only.as_str())),
                Some(all) if all.len() == count => Ok(Some(all[index].as_str())),
                Some(all) => Err(SimulationError::ValueCount(flag, all.len(), count)),
            };
            let starts = self.starts(&simulation, detector, item("timestampsFiles")?)?;
            let span = [starts[0], starts[starts.len() - 1]];
            (injections.iter()).try_for_each(|source| source.check_times(span))?;
            let (noise, noise_curve) = match (item("sqrtSX")?, item("noiseCurves")?) {
                (None, None) => (0.0, None),
                (Some(level), None) => {
                    let invalid = || SettingError::invalid("sqrtSX", "a number", level);
                    (finite(level).ok_or_else(invalid)?, None)
                }
                (None, Some(name)) => (1.0, Some(NoiseCurve::read(name, detector, band, files)?)),
                (Some(_), Some(_)) => Err(SimulationError::TwoNoises)?,
            };
            let lines = (lines.iter()).filter(|(only, _)| only.is_none_or(|only| only == detector));
            simulation = simulation.with_observation(Observation {
                detector,
                window: match self.background {
                    Some(background) => background.window(detector, &starts, window, warnings)?,
                    None => window.unwrap_or(Window::RECTANGULAR),
                },
                starts,
                noise,
                noise_curve,
                lines: lines.map(|&(_, line)| line).collect(),
            })?;
        }
        let [earth, sun] = ["ephemEarth", "ephemSun"].map(|flag| options.text(flag));
        simulation.ephemeris = read_ephemeris(earth, sun, files)?;
        simulation.merged = options.boolean("outSingleSFT").unwrap_or(true);
        if let Some(label) = options.text("outLabel") {
            if label.len() > 100 || !label.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                let expected = "up to 100 ASCII letters and digits";
                Err(SettingError::invalid("outLabel", expected, label))?;
            }
            simulation.label = label.to_owned();
        }
        let seed = match options.integer("randSeed") {
            None | Some(0) => (RandomState::new().hash_one(0) >> 34) as i64 + 1,
            Some(seed) => seed,
        };
        Ok(simulation.with_injections(injections)?.with_seed(seed))
    }

    /// The simulation without detectors. `--noiseSFTs` give the defaults.
    fn band(&self) -> Result<Simulation> {
        let held = self.background.map(|sfts| sfts.0.sft_duration());
        let duration = self.options.real("Tsft").or(held).unwrap_or(1800.0);
        if let Some(held) = held.filter(|held| *held != duration) {
            Err(SimulationError::BackgroundDuration(held))?;
        }
        let given = ["fmin", "Band"].map(|flag| self.options.real(flag));
        let simulation = match (given, self.background.map(Background::band)) {
            ([Some(lowest), Some(width)], _) => Simulation::new(lowest, width, duration)?,
            ([None, None], Some([low, high])) if low < high => {
                Simulation::new(low, high - low, duration)?
            }
            ([None, None], Some([low, high])) => Err(SimulationError::BackgroundBand(low, high))?,
            ([None, _], _) => Err(SimulationError::Missing("fmin"))?,
            ([_, None], _) => Err(SimulationError::Missing("Band"))?,
        };
        match self.background {
            Some(background) => simulation.with_background(background.clone()),
            None => Ok(simulation),
        }
    }

    fn detectors(&self) -> Result<Vec<Detector>, SimulationError> {
        let detector = |name: &String| {
            Detector::named(name).ok_or_else(|| SimulationError::UnknownDetector {
                name: name.clone(),
                known: Detector::known_names(),
            })
        };
        match (self.options.list("IFOs"), self.background) {
            (Some(names), _) => names.iter().map(detector).collect(),
            (None, Some(Background(sfts))) => Ok(sfts.detectors()),
            (None, None) => Err(SimulationError::Missing("IFOs")),
        }
    }

    /// Each line, with its detector unless it is in all.
    fn lines(
        &self,
        detectors: &[Detector],
        band: [f64; 2],
    ) -> Result<Vec<(Option<Detector>, SpectralLine)>> {
        let line = |item: &String| {
            let detector = item.split(':').next().and_then(Detector::named);
            let numbers = item.split(':').skip(detector.is_some().into()).map(finite);
            let numbers: Option<Vec<_>> = numbers.chain([Some(0.0)]).collect();
            let Some(&[frequency, amplitude @ 0.0..=1e30, phase, ..]) =
                numbers.as_deref().filter(|numbers| numbers.len() <= 4)
            else {
                let expected = "[DETECTOR:]HZ:STRAIN[:PHASE], such as H1:100.05:2e-24";
                return Err(SettingError::invalid("lines", expected, item).into());
            };
            if detector.is_some_and(|detector| !detectors.contains(&detector)) {
                return Err(SimulationError::LineDetector(item.clone()).into());
            }
            if !(band[0]..=band[1]).contains(&frequency) {
                return Err(SimulationError::LineOutsideBand(item.clone(), band).into());
            }
            let line = SpectralLine {
                frequency,
                amplitude,
                phase,
            };
            Ok((detector, line))
        };
        let items = self.options.list("lines").unwrap_or_default();
        items.iter().map(line).collect()
    }

    fn window(&self) -> Result<Option<Window>, SimulationError> {
        let name = self.options.text("SFTWindowType").map(str::to_lowercase);
        match (name.as_deref(), self.options.real("SFTWindowParam")) {
            (None, None) => Ok(None),
            (Some("rectangular" | "none"), None) => Ok(Some(Window::RECTANGULAR)),
            (Some("hann"), None) => Ok(Some(Window::HANN)),
            (Some("tukey"), Some(share @ 0.0..=1.0)) => Ok(Some(Window::tukey(share))),
            _ => Err(SimulationError::Window),
        }
    }

    /// At least one.
    fn starts(
        &self,
        simulation: &Simulation,
        detector: Detector,
        timestamps: Option<&str>,
    ) -> Result<Vec<GpsTime>> {
        let start = self.options.time("startTime")?;
        let span = self.options.count("duration", 1..=i32::MAX as usize)?;
        let span = span.map(|span| span as f64);
        match (timestamps, start, span, self.background) {
            (Some(name), None, None, _) => read_timestamps(name, self.files),
            (None, Some(start), Some(span), None) => simulation.contiguous_starts(start, span),
            (None, Some(start), Some(span), Some(sfts)) => sfts.starts(detector, start, span),
            (None, None, None, Some(sfts)) => sfts.starts(detector, GpsTime::default(), 4e9),
            _ => Err(SimulationError::NoTimes.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn simulate(line: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let flags = "IFOs=L1,H1; sqrtSX=1; fmin=100; Band=0.1; startTime=1e9; duration=4000";
        let files = crate::MemoryFiles::with("a.cfg", flags);
        let args = super::super::options::words(format!("@a.cfg {line}").trim());
        Simulation::from_args(&args, &files, &mut Vec::new())?.sft_files()
    }

    #[test]
    fn files_have_conventional_names() {
        let names = |line| Vec::from_iter(simulate(line).unwrap().into_iter().map(|file| file.0));
        assert_eq!(
            names(""),
            [
                "L-3_L1_1800SFT_mfdv5-1000000000-5400.sft",
                "H-3_H1_1800SFT_mfdv5-1000000000-5400.sft"
            ]
        );
        assert_eq!(
            names("-IV1 -s false --outLabel=x -G1000000000.5 --duration=3600"),
            [
                "V-1_V1_1800SFT_x-1000000000-1801.sft",
                "V-1_V1_1800SFT_x-1000001800-1801.sft"
            ]
        );
    }

    #[test]
    fn the_seed_alone_decides_the_noise() {
        let with_threads = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
            let pool = pool.build().unwrap();
            pool.install(|| simulate("--randSeed=5 --duration=90000").unwrap())
        };
        assert_eq!(with_threads(1), with_threads(3));
        let last_bins =
            |line, file: usize| *simulate(line).unwrap()[file].1.last_chunk::<64>().unwrap();
        assert_eq!(
            last_bins("--randSeed=5", 1),
            last_bins("--randSeed=5 -IH1", 0)
        );
        assert_ne!(last_bins("--randSeed=5", 0), last_bins("--randSeed=5", 1));
        assert_ne!(last_bins("--randSeed=5", 0), last_bins("--randSeed=6", 0));
        assert_ne!(last_bins("", 0), last_bins("", 0));
    }

    #[test]
    fn the_typed_form_makes_the_same_data() {
        let (start, detectors) = (GpsTime::new(1_000_000_000, 0), Detector::named("L1"));
        let typed = Simulation::new(100.0, 0.1, 1800.0).unwrap().with_seed(5);
        let typed = typed.with_detectors(detectors.as_slice(), 1.0, start, 4000.0);
        let typed = typed.unwrap().sft_files().unwrap().remove(0);
        let (name, bytes) = simulate("--randSeed=5").unwrap().remove(0);
        assert_eq!(typed.0, name);
        assert_eq!(typed.1.last_chunk::<2992>(), bytes.last_chunk());
    }

    #[test]
    fn mistakes_are_named() {
        for (line, fault) in [
            ("--inFrames=a", "--inFrames is a flag"),
            ("--noiseSFTs=a.sft", "a.sft"),
            ("--noiseCurves=curve", "either --sqrtSX"),
            ("--lines=100.05", "HZ:STRAIN"),
            ("--lines=V1:100.05:1", "not simulated"),
            ("--lines=50:1", "outside the band"),
            ("--SFTWindowType=tukey", "--SFTWindowParam"),
            ("--IFOs=H1,X1", "'X1'"),
            ("--IFOs=H1,H1", "twice"),
            ("--sqrtSX=1,2,3", "3 values"),
            ("--sqrtSX=1e-46", "single precision"),
            ("--Tsft=0.5", "--Tsft"),
            ("--Band=0", "more than 0"),
            ("--Band=1e9", "at most"),
            ("--Band=5000 --duration=1000000000", "TB"),
            ("--Tsft=1 --duration=1000000000", "limit"),
            ("--startTime=2147483000", "GPS 0 to"),
            ("--timestampsFiles=t.txt", "either"),
            ("--outLabel=../x", "letters and digits"),
            (
                "--injectionSources={Alpha=0;Delta=0;Freq=101;refTime=1e9}",
                "outside the band of 100 to 100.1 Hz",
            ),
            (
                "-G1000 --injectionSources={Alpha=0;Delta=0;Freq=100.05;refTime=1e9}",
                "ephemeris covers",
            ),
        ] {
            simulate(line).unwrap_err().assert_says(fault);
        }
    }
}
