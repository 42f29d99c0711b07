//! Small simulated searches for the tests.

use std::ops::{ControlFlow, Range};

use super::Trial;
use crate::formats::SftHeader;
use crate::lalsuite::options::words;
use crate::{Config, Files, MemoryFiles, Orbit, Outcome, Search, Simulation, SkyPosition, Spin};

pub const SKY: SkyPosition = SkyPosition::new(1.013, -0.489);
pub const SPIN: Spin = Spin([100.000_43, -1.13e-10, 0.0, 0.0]);

/// Twelve two-day segments of two detectors, with a source between the points of the grid.
pub struct Scene {
    pub config: Config,
    pub files: MemoryFiles,
}

impl Scene {
    /// `flags` are added to the search's.
    pub fn new(strain: f64, flags: &str) -> Self {
        let files = Simulation::in_memory(&format!(
            "--IFOs=H1,L1 --sqrtSX=4e-24,5e-24 --fmin=99.94 --Band=0.12 --Tsft=1800 --randSeed=3 \
             --startTime=1370000000 --duration=2073600 --injectionSources={{Alpha={};Delta={};\
             Freq={};f1dot={:e};refTime=1371000000;h0={strain:e};cosi=0.4;psi=0.3;phi0=1}}",
            SKY.alpha, SKY.delta, SPIN.0[0], SPIN.0[1],
        ))
        .unwrap();
        Self::of(files, flags)
    }

    /// The same data, with these flags added to the search's.
    pub fn with_flags(&self, flags: &str) -> Self {
        Self::of(self.files.clone(), flags)
    }

    /// The same search on the best GPU.
    pub fn on_gpu(&self) -> Self {
        let (mut config, files) = (self.config.clone(), self.files.clone());
        config.resources.device = crate::DeviceChoice::Gpu;
        Self { config, files }
    }

    fn of(files: MemoryFiles, flags: &str) -> Self {
        let args = words(&format!(
            "--DataFiles1=*.sft --tStack=172800 --nStacksMax=12 --refTime=1371000000 --gridType1=0 \
             --skyRegion=(0.94,-0.56),(1.07,-0.56),(1.07,-0.43),(0.94,-0.43) --dAlpha=0.03 --dDelta=0.03 \
             --Freq=99.998 --FreqBand=0.004 --dFreq=3e-6 --f1dot=-3e-10 --f1dotBand=4e-10 --df1dot=8e-11 \
             --gammaRefine=15 --FstatMethod=ResampBest --recalcToplistStats --nCand1=100 --device=cpu {flags}"
        ));
        let config = Config::from_args(&args, &files).unwrap();
        Self { config, files }
    }

    /// The flag that adds a trial's signal to a search.
    pub fn injection(trial: &Trial) -> String {
        Self::injection_at(trial, 1_371_000_000)
    }

    /// The same for a search with another reference time.
    pub fn injection_at(trial: &Trial, time: u32) -> String {
        let Trial {
            source,
            h0,
            cosi,
            psi,
            phi0,
            ..
        } = trial;
        let values = source.orbit.iter().flat_map(|orbit| orbit.values());
        let orbit = Orbit::NAMES.iter().zip(values);
        let orbit = String::from_iter(orbit.map(|(name, value)| format!(";{name}={value}")));
        format!(
            "--injectionSources={{Alpha={};Delta={};Freq={};f1dot={:e};refTime={time};\
             h0={h0:e};cosi={cosi};psi={psi};phi0={phi0}{orbit}}}",
            source.alpha, source.delta, source.frequency, source.f1dot
        )
    }

    /// The name and the bytes of a detector's SFTs.
    pub fn file_of(files: &MemoryFiles, detector: &str) -> (String, Vec<u8>) {
        let mut names = files.list("").unwrap().into_iter();
        let (name, mut bytes) = (
            names.find(|name| name.contains(detector)).unwrap(),
            Vec::new(),
        );
        files.open(&name).unwrap().read_to_end(&mut bytes).unwrap();
        (name, bytes)
    }

    /// Replaces some thirds of a detector's SFTs with those of `other`.
    pub fn take_sfts(&mut self, other: &Self, detector: &str, thirds: Range<usize>) {
        let (name, mut bytes) = Self::file_of(&self.files, detector);
        let theirs = Self::file_of(&other.files, detector).1;
        let part = |bytes: &[u8]| {
            let next = |&at: &usize| {
                let header = SftHeader::parse(bytes[at..].first_chunk()?).unwrap();
                Some(at + header.block_bytes() as usize)
            };
            let borders = Vec::from_iter(std::iter::successors(Some(0), next));
            let third = borders.len() / 3;
            borders[thirds.start * third]..borders[thirds.end * third]
        };
        bytes.splice(part(&bytes), theirs[part(&theirs)].iter().copied());
        self.files.insert(name, bytes);
    }

    pub fn search(&self) -> Outcome {
        let search = Search::run(&self.config, &self.files, |_| ControlFlow::Continue(()));
        pollster::block_on(search).unwrap()
    }
}
