//! How the detectors see the population's sources, from a sample of the SFTs.

use super::curve::orientations;
use super::population::Population;
use super::types::Trial;
use crate::astro::{Detector, SkyFrame, SkyPosition};
use crate::bank::Grid;
use crate::engine::list::{OrderedSft, SftSequence};
use crate::engine::stage::view::SftView;
use crate::signal::{AntennaMatrix, Template};
use crate::sort::SharedSort;

/// The most SFTs in the sample. Injections and population share it, so its size cannot bias a limit.
const SFTS: usize = 200;
/// The sources that stand for the population, and the orientations of each.
const SOURCES: usize = 256;
const ORIENTATIONS: u32 = 16;
/// The first few of them show which bins a band's signals pass through.
const TRACKS: usize = 32;

pub struct Responses<'a> {
    sequence: &'a SftSequence<'a>,
    sfts: Vec<&'a OrderedSft<'a>>,
    sources: Vec<Template>,
    /// The signal-to-noise ratios of the population at one amplitude, on any scale, in rising order.
    pub all: Vec<f64>,
}

impl<'a> Responses<'a> {
    pub fn new(sequence: &'a SftSequence<'a>, population: &Population, band: [f64; 2]) -> Self {
        // An odd step takes each of two detectors in turn.
        let step = sequence.sfts.len().div_ceil(SFTS) | 1;
        let source = |number| population.source(number, band).template;
        let mut own = Self {
            sequence,
            sfts: sequence.sfts.iter().step_by(step).collect(),
            sources: (0..SOURCES).map(source).collect(),
            all: Vec::new(),
        };
        for (at, source) in own.sources.iter().enumerate() {
            let matrix = own.matrix(source.sky);
            let angles = orientations(ORIENTATIONS, (at as f64 + 0.5) / SOURCES as f64);
            (own.all).extend(angles.map(|(cosi, psi)| matrix.snr_squared(cosi, psi).sqrt()));
        }
        own.all.shared_sort_by(f64::total_cmp);
        own
    }

    fn matrix(&self, sky: SkyPosition) -> AntennaMatrix {
        let frame = SkyFrame::new(sky);
        AntennaMatrix::of(
            (self.sfts.iter()).map(|own| SftView::antenna(own.sft, own.weight, &frame)),
        )
    }

    /// A trial's amplitude times its response.
    pub fn strength(&self, trial: &Trial) -> f64 {
        let matrix = self.matrix(trial.source.sky());
        trial.h0 * matrix.snr_squared(trial.cosi, trial.psi).sqrt()
    }

    /// The Hz by which a detector sees a source above its frequency at the reference time, for many sources and SFTs.
    pub fn shifts(&self, grid: &Grid) -> Vec<(Detector, f64)> {
        let (data, mut shifts) = (self.sequence.data, Vec::new());
        for source in &self.sources[..TRACKS] {
            let frequency = grid.at_reference_time(source.spin).frequency();
            let view = self.sequence.viewer(*source);
            shifts.extend(self.sfts.iter().map(|own| {
                let seen =
                    view(own).bin_position(source.spin, data.sft_duration) / data.sft_duration;
                (data.detectors[own.stream.detector], seen - frequency)
            }));
        }
        shifts
    }
}
