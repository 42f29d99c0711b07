//! Small simulated searches for the tests.

use std::ops::ControlFlow;

use crate::plan::options::words;
use crate::{Config, MemoryFiles, Outcome, Search, Simulation, SkyPosition, Spin};

pub const SKY: SkyPosition = SkyPosition {
    alpha: 1.013,
    delta: -0.489,
};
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
        let args = words(&format!(
            "--DataFiles1=*.sft --tStack=172800 --nStacksMax=12 --refTime=1371000000 --gridType1=0 \
             --skyRegion=(0.94,-0.56),(1.07,-0.56),(1.07,-0.43),(0.94,-0.43) --dAlpha=0.03 --dDelta=0.03 \
             --Freq=99.998 --FreqBand=0.004 --dFreq=3e-6 --f1dot=-3e-10 --f1dotBand=4e-10 --df1dot=8e-11 \
             --gammaRefine=15 --FstatMethod=ResampBest --recalcToplistStats --nCand1=100 --device=cpu {flags}"
        ));
        let config = Config::from_args(&args, &files).unwrap();
        Self { config, files }
    }

    pub fn search(&self) -> Outcome {
        let search = Search::run(&self.config, &self.files, |_| ControlFlow::Continue(()));
        pollster::block_on(search).unwrap()
    }
}
