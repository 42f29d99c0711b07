//! Tests of what the best template leaves of the data.
//!
//! The χ² tests split the matched filter into parts, each of which should hold its share (Allen 2005, PRD 71, 062001).

use std::f64::consts::LN_2;
use std::iter::Sum;

use num_complex::Complex64;

use super::series::Series;
use super::spectrum::Spectrum;
use crate::astro::SIDEREAL_DAY;
use crate::sort::SharedSort;
use crate::stats::distributions::chi2_tail;

/// The parts of the run, and those of the sidereal day.
const PARTS: usize = 16;
/// The share of a signal's power that may differ from its template, through calibration, whitening or fixed parameters.
pub const MISMATCH: f64 = 0.1;
/// None of those changes the phase over a day, so only this share of the mismatch may do that.
const DAILY_PHASE: f64 = 0.15;
/// The running median's own noise scatters up to this share of a signal's power.
const SCATTER: f64 = 0.025;
/// A test fails with this probability in Gaussian noise.
const FALSE_DISMISSAL: f64 = 5e-4;
/// Under this probability in any test, lines are sought.
const SUSPECT: f64 = 0.002;
/// An orbit's sidebands have at least this share of the candidate's 2F, and this multiple of the noise's mean.
const SIDEBAND: [f64; 2] = [0.02, 8.0];
/// So many peaks are tried as a sideband.
const SIDEBANDS: usize = 6;
/// A disturbance is measured in so many stretches of each detector's data, of at least so many SFTs.
const STRETCHES: [usize; 2] = [32, 8];
/// Noise may have this multiple of its expected power, and four standard deviations.
const MOST_NOISE: f64 = 1.25;
/// The noise is also measured in the bins this far from the track, in at most so many SFTs. Whitening leaves it this high.
const SIDES: [f64; 6] = [-3.5, -2.5, -1.5, 2.5, 3.5, 4.5];
const SAMPLED: usize = 1500;
const USUAL_LEVEL: f64 = 1.05;
/// And in so many independent frequencies on each side of the template's.
const NEARBY: i64 = 20;
/// One model of the power in each SFT is preferred if it has this much less χ² than another.
const PREFERRED: f64 = 6.0;

/// A way in which a candidate differs from a pulsar.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flaw {
    /// The detectors disagree on its amplitude, frequency or position, for their sensitivities.
    Detectors,
    /// 2F does not grow in step with the data.
    Growth,
    /// It does not follow the daily Doppler shift and antenna pattern of its position.
    Daily,
}

impl Flaw {
    pub fn words(self) -> &'static str {
        match self {
            Self::Detectors => "the detectors disagree on its amplitude, frequency or position",
            Self::Growth => {
                "it does not grow in step with the data, as with a long orbit or a glitch"
            }
            Self::Daily => "it does not follow the Earth's rotation",
        }
    }
}

/// The residual of some SFTs, filtered with the fit, and the fit's squared amplitude in them.
#[derive(Clone, Copy, Default)]
struct Part(Complex64, f64);

impl<'a> Sum<&'a Part> for Part {
    fn sum<I: Iterator<Item = &'a Part>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| {
            Self(sum.0 + part.0, sum.1 + part.1)
        })
    }
}

/// The χ² of some parts, and twice their number.
fn chi2(parts: &[Part]) -> [f64; 2] {
    let add =
        |[sum, dof]: [f64; 2], part: &Part| [sum + 2.0 * part.0.norm_sqr() / part.1, dof + 2.0];
    parts.iter().filter(|part| part.1 > 0.0).fold([0.0; 2], add)
}

pub struct Residual<'a> {
    series: &'a Series<'a>,
    /// Of each SFT.
    parts: Vec<Part>,
    spectrum: Spectrum,
    pub two_f: f64,
    /// The noise around the template's frequency, as a multiple of what the whitening expects. It is at least 1.
    pub floor: f64,
    /// About its relative error.
    doubt: f64,
    /// Each test's χ², degrees of freedom and share of the mismatch.
    tests: [(Flaw, f64, f64, f64); 6],
}

impl<'a> Residual<'a> {
    pub fn new(series: &'a Series) -> Self {
        let sequence = series.demodulator.sequence;
        let both = series
            .wave(series.amplitudes())
            .into_iter()
            .zip(&series.data);
        let parts = Vec::from_iter(
            both.map(|((_, fit), (_, value))| Part(fit.conj() * (value - fit), fit.norm_sqr())),
        );
        let total = parts.iter().sum::<Part>().1;
        let (sfts, duration) = (&sequence.sfts, sequence.data.sft_duration);
        let time = |at: usize| sfts[at].time - sfts[0].time;

        // By the run or the day, then by detector.
        let mut cells =
            [(); 2].map(|()| vec![[Part::default(); PARTS]; sequence.data.detectors.len()]);
        let mut before = 0.0;
        for (at, part) in parts.iter().enumerate() {
            let in_run = ((before / total * PARTS as f64) as usize).min(PARTS - 1);
            let in_day = (time(at) * (PARTS as f64 / SIDEREAL_DAY)) as usize % PARTS;
            for (cells, index) in cells.iter_mut().zip([in_run, in_day]) {
                let cell = &mut cells[sfts[at].stream.detector][index];
                *cell = Part(cell.0 + part.0, cell.1 + part.1);
            }
            before += part.1;
        }
        let detectors = Vec::from_iter(cells[0].iter().map(|own| own.iter().sum::<Part>()));
        // A detector that adds little to the power can differ by little of it.
        let balance = 2.0
            * (1.0
                - detectors
                    .iter()
                    .map(|own| (own.1 / total).powi(2))
                    .sum::<f64>());
        let [run, day] = cells.each_ref().map(|cells| {
            let joint: [Part; PARTS] =
                std::array::from_fn(|index| cells.iter().map(|own| &own[index]).sum());
            (chi2(cells.as_flattened()), chi2(&joint))
        });
        let test = |flaw, [all, dof]: [f64; 2], [common, fitted]: [f64; 2], share| {
            (flaw, all - common, dof - fitted, share)
        };

        let mut values = (parts.iter().enumerate()).map(|(at, part)| (time(at) / duration, part.0));
        let spectrum = Spectrum::new(&mut values, time(sfts.len() - 1) / duration, 2, total);
        let (median, count) = spectrum.floor();
        let used = series
            .gains
            .iter()
            .filter(|gain| **gain > 0.0)
            .count()
            .max(1) as f64;
        let floor = median - SCATTER * total / used;
        let doubt = (count as f64)
            .min(used / detectors.len() as f64)
            .sqrt()
            .recip();
        let is_raised = floor > 1.0 + 6.0 * doubt;
        let in_phase = |index: usize| {
            let Part(sum, power) = cells[1].iter().map(|own| &own[index]).sum();
            Part(sum.im.into(), power)
        };
        let [daily_phase, dof] = chi2(&std::array::from_fn::<_, PARTS, _>(in_phase));
        Self {
            series,
            parts,
            spectrum,
            two_f: 2.0 * total,
            floor: if is_raised { floor } else { 1.0 },
            doubt,
            tests: [
                test(Flaw::Detectors, chi2(&detectors), [0.0, 2.0], balance),
                test(Flaw::Growth, run.1, [0.0, 2.0], 1.0),
                test(Flaw::Daily, day.1, [0.0, 2.0], 1.0),
                test(
                    Flaw::Daily,
                    [daily_phase, 0.5 * dof],
                    [0.0, 1.0],
                    DAILY_PHASE,
                ),
                test(Flaw::Detectors, run.0, run.1, 1.0),
                test(Flaw::Detectors, day.0, day.1, 1.0),
            ],
        }
    }

    /// The most that the noise may be. The bins on either side show a small excess, which one frequency does not.
    pub fn ceiling(&self) -> f64 {
        let Series {
            data,
            gains,
            demodulator,
            ..
        } = self.series;
        let (sequence, stride) = (demodulator.sequence, data.len().div_ceil(SAMPLED));
        let (mut sums, mut left, mut total, mut squares) =
            ([0.0; SIDES.len()], 0.0, f64::MIN_POSITIVE, 0.0);
        for at in (0..data.len()).step_by(stride) {
            let (Part(residual, weight), bins) = (self.parts[at], sequence.bins(at));
            for (sum, side) in sums.iter_mut().zip(SIDES) {
                let bin = bins.get((data[at].0 + side - sequence.data.kept.first as f64) as usize);
                *sum +=
                    weight * f64::from(bin.map_or(1.0, |bin| bin.norm_sqr()) * gains[at].powi(2));
            }
            (left, total, squares) = (
                left + residual.norm_sqr(),
                total + weight,
                squares + weight * weight,
            );
        }
        sums.shared_sort_by(f64::total_cmp);
        let (sides, error) = (
            sums[1..SIDES.len() - 1].iter().sum::<f64>() / (SIDES.len() - 2) as f64,
            squares.sqrt() / total,
        );
        // Lines that have been taken out are still in the bins.
        let level = (sides / total).min(left / total * (1.0 + 3.0 * error));
        let level = if level > USUAL_LEVEL + 1.5 * error {
            level * (1.0 + error)
        } else {
            1.0
        };
        // What is left may be narrower than a bin.
        let mut near =
            Vec::from_iter((-NEARBY..=NEARBY).map(|cell| 0.5 * self.spectrum.at(2 * cell) / LN_2));
        near.shared_sort_by(f64::total_cmp);
        let local = near[NEARBY as usize];
        let is_narrow = left / total > USUAL_LEVEL + 3.0 * error && local > 1.5;
        level
            .max(f64::from(is_narrow) * 1.5 * local)
            .max(if self.floor > 1.0 {
                self.floor * (1.0 + 4.0 * self.doubt)
            } else {
                1.0
            })
    }

    fn fails(&self, mismatch: f64, chance: f64) -> Option<Flaw> {
        let fails = |&&(_, chi2, dof, share): &&(Flaw, f64, f64, f64)| {
            dof > 0.0
                && chi2_tail((chi2 - share * mismatch * self.two_f) / self.floor, dof) < chance
        };
        self.tests.iter().find(fails).map(|test| test.0)
    }

    /// The first test that fails by more than this share of the power.
    pub fn flaw(&self, mismatch: f64) -> Option<Flaw> {
        self.fails(mismatch, FALSE_DISMISSAL)
    }

    /// Whether there is any sign of a line.
    pub fn is_suspect(&self) -> bool {
        self.floor > 1.0
            || self.spectrum.highest().1 > self.two_f
            || self.fails(0.1 * MISMATCH, SUSPECT).is_some()
    }

    /// Whether two other peaks with the candidate's position and spin-down are evenly spaced with it, as an orbit's sidebands are.
    pub fn has_sidebands(&self) -> bool {
        let (spectrum, duration) = (
            &self.spectrum,
            self.series.demodulator.sequence.data.sft_duration,
        );
        let least = (SIDEBAND[0] * self.two_f).max(2.0 * SIDEBAND[1] * self.floor);
        // Errors of the fit itself lie at small multiples of the Earth's rotation.
        let daily = duration / SIDEREAL_DAY / spectrum.step;
        let is_apart = |&steps: &i64| {
            (-4..=4).all(|order| (steps as f64 - f64::from(order) * daily).abs() > 3.0)
        };
        let mut peaks = spectrum.peaks(least.max(spectrum.loudest_noise()));
        peaks.retain(is_apart);
        peaks.shared_sort_by(|&a, &b| spectrum.at(b).total_cmp(&spectrum.at(a)));
        let has_third = |&steps: &i64| {
            let least = least.max(0.1 * spectrum.at(steps).min(self.two_f));
            [-steps, 2 * steps]
                .iter()
                .any(|&third| spectrum.at(third) > least)
        };
        peaks.iter().take(SIDEBANDS).any(has_third)
    }

    /// Gains that whiten the SFTs by what is left in each stretch of each detector, if any is more than noise.
    pub fn whitening(&self) -> Option<Vec<f32>> {
        let (sequence, mut gains) = (
            self.series.demodulator.sequence,
            vec![1.0; self.parts.len()],
        );
        for detector in 0..sequence.data.detectors.len() {
            let is_own = |&at: &usize| {
                sequence.sfts[at].stream.detector == detector && self.parts[at].1 > 0.0
            };
            let sfts = Vec::from_iter((0..gains.len()).filter(is_own));
            for stretch in sfts.chunks(sfts.len().div_ceil(STRETCHES[0]).max(STRETCHES[1])) {
                let left = stretch
                    .iter()
                    .map(|&at| self.parts[at].0.norm_sqr() / self.parts[at].1);
                let (count, left) = (stretch.len() as f64, left.sum::<f64>());
                if left > MOST_NOISE * count + 4.0 * count.sqrt() {
                    stretch
                        .iter()
                        .for_each(|&at| gains[at] = (count / left).sqrt() as f32);
                }
            }
        }
        gains.iter().any(|gain| *gain < 1.0).then_some(gains)
    }

    /// Whether the power in each SFT rises and falls with the antenna pattern, as any source's in the sky does,
    /// or is steady in each detector. `None` if the data do not tell.
    pub fn follows_antenna_pattern(&self) -> Option<bool> {
        let (Series { data, filters, .. }, sequence) =
            (self.series, self.series.demodulator.sequence);
        let excess = |at: usize| data[at].1.norm_sqr() - 1.0;
        let explained = |model: &dyn Fn(usize) -> f64| {
            let add = |[product, square]: [f64; 2], at| {
                [product + model(at) * excess(at), square + model(at).powi(2)]
            };
            let [product, square] = (0..data.len()).fold([0.0, f64::MIN_POSITIVE], add);
            product.max(0.0).powi(2) / square
        };
        let unpolarised =
            |at: usize| -> f64 { filters[at].0.iter().map(|it| f64::from(it * it)).sum() };
        let is_in = |detector, at: usize| f64::from(sequence.sfts[at].stream.detector == detector);
        let sky_in = |share: &dyn Fn(usize) -> f64| {
            explained(&|at| share(at) * self.parts[at].1)
                .max(explained(&|at| share(at) * unpolarised(at)))
        };
        let (sky, detectors) = (sky_in(&|_| 1.0), 0..sequence.data.detectors.len());
        let steady_in =
            |detector| explained(&|at| is_in(detector, at) * sequence.sfts[at].weight.powi(2));
        let alone = detectors
            .clone()
            .map(|detector| sky_in(&|at| is_in(detector, at)))
            .fold(0.0, f64::max);
        // A line's power along the track can follow one detector's pattern by chance.
        let steady =
            detectors
                .map(steady_in)
                .sum::<f64>()
                .max(if alone > sky { alone } else { 0.0 });
        let left = (0..data.len()).map(|at| excess(at).powi(2)).sum::<f64>() - sky.max(steady);
        ((sky - steady).abs() * data.len() as f64 > PREFERRED * left).then_some(sky > steady)
    }
}
