//! What each SFT holds at one template's frequency, so that other waves can be put in or taken out.

use std::f64::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use num_complex::{Complex32, Complex64};

use crate::engine::list::{FaFb, SftSequence};
use crate::engine::stage::view::SftView;
use crate::engine::turns;
use crate::formats::Window;
use crate::signal::{AntennaMatrix, Template};

/// SFT bins beyond which one wave adds nothing to another.
pub const REACH: f64 = 64.0;
/// Waves that are nearer than this, in bins, overlap to a part in a thousand.
const SAME: f64 = 0.02;
/// Within so many bins, a wave may hide another from the search for lines.
const NEAR: f64 = 4.0;

/// For each SFT, a wave's frequency in bins and its demodulated value, with its phase at the SFT's centre.
pub type Wave = Vec<(f64, Complex64)>;

/// Demodulates single SFTs with a Dirichlet kernel (Williams and Schutz 2000, AIP Conf. Proc. 523, 473).
#[derive(Clone, Copy)]
pub struct Demodulator<'a> {
    pub sequence: &'a SftSequence<'a>,
    /// In the data's own order.
    pub windows: &'a [Window],
    pub terms: usize,
}

impl Demodulator<'_> {
    /// The places among the kept bins that the kernel reads, the bin below `position`, and the distance from it.
    fn taps(&self, position: f64) -> (Range<usize>, i64, f32) {
        let (kept, below, terms) = (self.sequence.data.kept, position as i64, self.terms as i64);
        let place = |tap: i64| {
            below
                .saturating_add(tap - kept.first)
                .clamp(0, kept.count as i64)
        };
        let offset = ((position - below as f64) as f32).clamp(1e-6, 1.0 - 1e-6);
        (
            place(1 - terms) as usize..place(1 + terms) as usize,
            below,
            offset,
        )
    }

    /// The kernel at `position`, applied to `bin`, which gets a place among the kept bins and its frequency in bins.
    pub fn filter(&self, position: f64, bin: impl Fn(usize, i64) -> f64) -> f64 {
        let (places, below, offset) = self.taps(position);
        let term = |place: usize| {
            let index = self.sequence.data.kept.first + place as i64;
            bin(place, index) * sign(index - below) / (f64::from(offset) + (below - index) as f64)
        };
        places.map(term).sum::<f64>() * (PI * f64::from(offset)).sin() / PI
    }

    /// What the `at`-th SFT holds at `position`.
    fn value(&self, at: usize, position: f64) -> Complex64 {
        let (places, below, offset) = self.taps(position);
        let whole = (below - self.sequence.data.kept.first - places.start as i64) as f32;
        let (fours, rest) = self.sequence.bins(at)[places].as_chunks::<4>();
        let (mut sums, mut distances) = (
            [Complex32::ZERO; 4],
            [0.0, 1.0, 2.0, 3.0].map(|tap| whole - tap),
        );
        for four in fours {
            for lane in 0..4 {
                sums[lane] += four[lane] / (distances[lane] + offset);
                distances[lane] -= 4.0;
            }
        }
        for (lane, bin) in rest.iter().enumerate() {
            sums[lane] += bin / (distances[lane] + offset);
        }
        let envelope = f64::from(turns::sin_pi(offset.min(1.0 - offset))) / PI;
        widened(sums.iter().sum()) * (envelope * sign(below))
    }

    pub fn window(&self, at: usize) -> Window {
        self.windows[self.sequence.sfts[at].stored]
    }

    /// The share of a wave at `theirs` that the `at`-th SFT shows at `position`.
    fn overlap(&self, at: usize, position: f64, theirs: f64) -> f64 {
        let response = |bins| self.window(at).response(bins);
        match (position - theirs).abs() {
            ..SAME => 1.0,
            distance @ ..1.0 => response(distance) / response(0.0),
            // Further away, it depends on where the kernel ends.
            ..REACH => {
                self.filter(position, |_, index| response(theirs - index as f64)) / response(0.0)
            }
            _ => 0.0,
        }
    }
}

pub fn widened(Complex32 { re, im }: Complex32) -> Complex64 {
    Complex64::new(re.into(), im.into())
}

/// (−1)ⁿ, which refers the phase of bin n to its SFT's centre.
fn sign(index: i64) -> f64 {
    (1 - 2 * (index & 1)) as f64
}

/// exp(2πi `cycles`), in single precision.
pub fn turn(cycles: f64) -> Complex64 {
    let rest = cycles - (cycles + 0.5f64.copysign(cycles)) as i64 as f64;
    widened(turns::turn(rest as f32))
}

#[derive(Clone)]
pub struct Series<'a> {
    pub demodulator: Demodulator<'a>,
    /// It holds at the sequence's reference time.
    pub template: Template,
    /// The data along the template.
    pub data: Wave,
    /// The noise-weighted antenna patterns, and the template's phase.
    pub filters: Vec<([f32; 2], Complex64)>,
    /// What each SFT's data and patterns have been multiplied by.
    pub gains: Vec<f32>,
    /// The waves that have been added, each with its sign.
    pub added: Vec<(f64, Arc<Wave>)>,
    /// The share of the SFTs whose filters are means over their time, and not the values at their centres.
    pub averaged: f64,
}

impl<'a> Series<'a> {
    /// A binary's filters are always [precise](Self::precise). Otherwise its radius would come out too small.
    pub fn new(demodulator: Demodulator<'a>, template: Template) -> Self {
        let (sequence, spin) = (demodulator.sequence, template.spin);
        let seen = |view: SftView| {
            let position = view.bin_position(spin, sequence.data.sft_duration);
            (
                (position, Complex64::ZERO),
                (view.antenna, turn(spin.cycles(view.time))),
            )
        };
        let (mut data, filters): (Wave, Vec<_>) =
            (sequence.sfts.iter().map(sequence.viewer(template)))
                .map(seen)
                .unzip();
        for at in 0..data.len() {
            sequence.prefetch(at, |at| data[at].0);
            data[at].1 = demodulator.value(at, data[at].0);
        }
        let mut series = Self {
            demodulator,
            template,
            gains: vec![1.0; data.len()],
            data,
            filters,
            added: Vec::new(),
            averaged: 0.0,
        };
        if template.orbit.is_some() {
            series.average();
        }
        series
    }

    /// The same data along another template.
    pub fn along(&self, template: Template) -> Self {
        self.rebuilt(template, self.averaged > 0.0)
    }

    /// With the filters that a loud signal needs, since the Earth turns during an SFT.
    pub fn precise(&self) -> Self {
        self.rebuilt(self.template, true)
    }

    /// Takes each filter's mean to second order, with derivatives from the adjacent SFTs.
    fn average(&mut self) {
        let (sequence, centres) = (self.demodulator.sequence, self.filters.clone());
        let patterns = |at: usize| {
            centres[at]
                .0
                .map(|it| f64::from(it) / sequence.sfts[at].weight)
        };
        let time = |at: usize| sequence.sfts[at].time / sequence.data.sft_duration;
        let are_adjacent = |&a: &usize, &b: &usize| time(b) - time(a) < 1.5;
        for detector in 0..sequence.data.detectors.len() {
            let sfts = Vec::from_iter(
                (0..centres.len()).filter(|&at| sequence.sfts[at].stream.detector == detector),
            );
            for run in sfts.chunk_by(are_adjacent).filter(|run| run.len() > 1) {
                let response = |bins| self.demodulator.window(run[0]).response(bins);
                // Half the window's variance in time, in SFT lengths.
                let spread = (1.0 - response(SAME) / response(0.0)) / (2.0 * PI * SAME).powi(2);
                for (place, &at) in run.iter().enumerate() {
                    let [before, after] = [
                        run[place.saturating_sub(1)],
                        run[(place + 1).min(run.len() - 1)],
                    ];
                    let rise =
                        (self.data[after].0 - self.data[before].0) / (time(after) - time(before));
                    self.filters[at].1 *= turn(spread * rise);
                    if self.template.orbit.is_some() {
                        let left = 1.0 - 1.6 * (PI * spread * rise).powi(2);
                        self.filters[at].0 = self.filters[at].0.map(|own| own * left as f32);
                    }
                    let middle = place.clamp(1, run.len().max(3) - 2);
                    if let Some(&[first, second, third]) = run.get(middle - 1..middle + 2) {
                        let scale = spread * sequence.sfts[at].weight
                            / (time(second) - time(first)).powi(2);
                        let [first, second, third] = [first, second, third].map(patterns);
                        for (axis, pattern) in self.filters[at].0.iter_mut().enumerate() {
                            *pattern +=
                                (scale * (first[axis] - 2.0 * second[axis] + third[axis])) as f32;
                        }
                    }
                }
                self.averaged += run.len() as f64 / centres.len() as f64;
            }
        }
    }

    fn rebuilt(&self, template: Template, is_averaged: bool) -> Self {
        let mut series = Self::new(self.demodulator, template);
        if is_averaged && template.orbit.is_none() {
            series.average();
        }
        series = series.weighted(&|at| self.gains[at]);
        for (sign, wave) in &self.added {
            series.add(*sign, wave.clone());
        }
        series
    }

    /// With each SFT multiplied by its `gain`.
    pub fn weighted(mut self, gain: &dyn Fn(usize) -> f32) -> Self {
        for at in 0..self.data.len() {
            let gain = gain(at);
            self.data[at].1 *= f64::from(gain);
            self.filters[at].0 = self.filters[at].0.map(|pattern| pattern * gain);
            self.gains[at] *= gain;
        }
        self
    }

    /// With only these SFTs.
    pub fn within(self, sfts: &Range<usize>) -> Self {
        self.weighted(&|at| f32::from(sfts.contains(&at)))
    }

    pub fn add(&mut self, sign: f64, wave: Arc<Wave>) {
        for (at, ((position, value), (theirs, amplitude))) in
            self.data.iter_mut().zip(&*wave).enumerate()
        {
            let share = self.demodulator.overlap(at, *position, *theirs);
            *value += amplitude * (sign * share * f64::from(self.gains[at]));
        }
        self.added.push((sign, wave));
    }

    /// What the `at`-th SFT holds at any `position`.
    pub fn value(&self, at: usize, position: f64) -> Complex64 {
        let response = |bins| self.demodulator.window(at).response(bins);
        let near = self
            .added
            .iter()
            .filter(|(_, wave)| (wave[at].0 - position).abs() < NEAR);
        let added = near.map(|(sign, wave)| {
            wave[at].1 * (sign * response(wave[at].0 - position) / response(0.0))
        });
        (self.demodulator.value(at, position) + added.sum::<Complex64>())
            * f64::from(self.gains[at])
    }

    /// The lowest and highest frequency, in bins.
    pub fn band(&self) -> [f64; 2] {
        let widen = |[low, high]: [f64; 2], (at, _): &(f64, _)| [low.min(*at), high.max(*at)];
        self.data.iter().fold([f64::MAX, f64::MIN], widen)
    }

    /// The matched filters of some SFTs.
    pub fn sum(&self, sfts: impl IntoIterator<Item = usize>) -> FaFb {
        let part = |at: usize| {
            let (patterns, phase) = self.filters[at];
            let value = self.data[at].1 * phase.conj();
            let ([fa, fb], matrix) = (
                patterns.map(|pattern| value * f64::from(pattern)),
                AntennaMatrix::of([patterns].into_iter()),
            );
            FaFb { fa, fb, matrix }
        };
        sfts.into_iter().map(part).sum()
    }

    pub fn coherent(&self) -> FaFb {
        self.sum(0..self.data.len())
    }

    pub fn two_f(&self) -> f64 {
        self.coherent().two_f()
    }

    /// The amplitudes in a and b of maximum likelihood.
    pub fn amplitudes(&self) -> [Complex64; 2] {
        let FaFb { fa, fb, matrix } = self.coherent();
        matrix.best_amplitudes(fa, fb)
    }

    /// The template's signal with these amplitudes.
    pub fn wave(&self, [in_a, in_b]: [Complex64; 2]) -> Wave {
        let value = |&([a, b], phase): &([f32; 2], Complex64)| {
            (in_a * f64::from(a) + in_b * f64::from(b)) * phase
        };
        let positions = self.data.iter().map(|(position, _)| *position);
        positions.zip(self.filters.iter().map(value)).collect()
    }
}
