//! The search with the Doppler modulation off (Zhu, Papa and Walsh 2017, PRD 96, 124007).
//!
//! A line keeps its frequency at the detector, or drifts evenly. It may have any amplitude and phase in each one.

use std::sync::Arc;

use num_complex::Complex64;

use super::series::{Series, Wave, turn};
use super::spectrum::Spectrum;
use crate::sort::SharedSort;

/// In each detector, lines are sought in so many of the loudest bins near the candidate, and so many in each.
const BINS: usize = 4;
const PER_BIN: usize = 3;
/// Samples of the transform in the time of an SFT.
const SAMPLES: usize = 4;
/// The transform of one bin finds at least this share of a line's power.
const LEAST_FOUND: f64 = 0.15;
/// A line counts if it has this share of the candidate's 2F in its detector.
const RIVAL: f64 = 0.8;
/// The frequency and the drift are refined by halving their steps so often.
const HALVINGS: i32 = 7;

#[derive(Clone, Copy)]
pub struct Line {
    /// In Hz, at the sequence's reference time.
    pub frequency: f64,
    /// In Hz/s.
    pub drift: f64,
    /// On the scale of 2F.
    pub power: f64,
}

/// Takes out the lines that rival the template of `series`: steady ones, or those that drift as it does.
pub fn remove_lines(series: &mut Series, is_drifting: bool) -> Vec<Line> {
    let (sequence, mut lines) = (series.demodulator.sequence, Vec::new());
    for detector in 0..sequence.data.detectors.len() {
        let is_own =
            |at: &usize| sequence.sfts[*at].stream.detector == detector && series.gains[*at] > 0.0;
        let sfts = Vec::from_iter((0..sequence.sfts.len()).filter(is_own));
        if sfts.len() < 2 {
            continue;
        }
        let search = LineSearch::new(series, sfts);
        let courses = match is_drifting {
            true => vec![search.mean_course(series)],
            false => search.loudest_bins(series),
        };
        for course in courses {
            for _ in 0..PER_BIN {
                let Some((line, wave)) = search.line(series, course) else {
                    break;
                };
                series.add(-1.0, Arc::new(wave));
                lines.push(line);
            }
        }
    }
    lines
}

/// A line's frequency in bins at the middle of the SFTs, and its change in the time of one.
#[derive(Clone, Copy)]
struct Course {
    position: f64,
    drift: f64,
}

impl Course {
    fn at(self, time: f64) -> (f64, Complex64) {
        let cycles = time * (self.position + 0.5 * self.drift * time);
        (self.position + self.drift * time, turn(cycles))
    }
}

/// One detector's SFTs. Times are in SFT lengths.
struct LineSearch {
    /// Each one's place, its time from the middle, and its weight.
    sfts: Vec<(usize, f64, f64)>,
    middle: f64,
    span: f64,
}

impl LineSearch {
    fn new(series: &Series, sfts: Vec<usize>) -> Self {
        let sequence = series.demodulator.sequence;
        let time = |at: usize| sequence.sfts[at].time / sequence.data.sft_duration;
        let [start, end] = [sfts[0], sfts[sfts.len() - 1]].map(time);
        let middle = 0.5 * (start + end);
        let weight = |at: usize| sequence.sfts[at].weight * f64::from(series.gains[at]);
        Self {
            sfts: Vec::from_iter(sfts.iter().map(|&at| (at, time(at) - middle, weight(at)))),
            middle,
            span: end - start + 1.0,
        }
    }

    /// The highest peaks of the mean power, among the bins that the kernel reads along the template.
    fn loudest_bins(&self, series: &Series) -> Vec<Course> {
        let (sequence, terms) = (series.demodulator.sequence, series.demodulator.terms as f64);
        let (kept, [low, high]) = (sequence.data.kept, series.band());
        let place = |position: f64| ((position - kept.first as f64) as usize).min(kept.count);
        let places = place(low - terms)..place(high + terms + 1.0);
        // With an empty bin at each end.
        let (mut powers, first) = (
            vec![0.0; places.len() + 2],
            kept.first + places.start as i64 - 1,
        );
        for &(at, ..) in &self.sfts {
            for (power, bin) in powers[1..]
                .iter_mut()
                .zip(&sequence.bins(at)[places.clone()])
            {
                *power += f64::from(bin.norm_sqr());
            }
            for (sign, wave) in &series.added {
                if let Some(power) = powers.get_mut((wave[at].0 - first as f64 + 0.5) as usize) {
                    *power += sign.max(0.0) * wave[at].1.norm_sqr();
                }
            }
        }
        let is_peak = |&at: &usize| powers[at] > powers[at - 1].max(powers[at + 1]);
        let mut peaks = Vec::from_iter((1..powers.len() - 1).filter(is_peak));
        peaks.shared_sort_by(|&a, &b| powers[b].total_cmp(&powers[a]));
        let course = |&at: &usize| Course {
            position: (first + at as i64) as f64,
            drift: 0.0,
        };
        peaks.iter().take(BINS).map(course).collect()
    }

    /// The straight line through the template's track. A taper keeps the daily swing out of its slope.
    fn mean_course(&self, series: &Series) -> Course {
        let sum = |value: &dyn Fn(f64, f64) -> f64| -> f64 {
            let taper = |time: f64| 1.0 - (2.0 * time / self.span).powi(2);
            (self
                .sfts
                .iter()
                .map(|&(at, time, _)| taper(time) * value(time, series.data[at].0)))
            .sum()
        };
        let total = sum(&|_, _| 1.0);
        let (centre, mean) = (
            sum(&|time, _| time) / total,
            sum(&|_, position| position) / total,
        );
        let drift = sum(&|time, position| (time - centre) * (position - mean))
            / sum(&|time, _| (time - centre).powi(2));
        let position = mean - drift * centre;
        Course { position, drift }
    }

    /// The best line within about a bin of `course`, if it rivals the template and is more than noise.
    fn line(&self, series: &Series, mut course: Course) -> Option<(Line, Wave)> {
        let values = |course: Course| {
            let value = |&(at, time, weight): &(usize, f64, f64)| {
                series.value(at, course.at(time).0) * weight
            };
            Vec::from_iter(self.sfts.iter().map(value))
        };
        let total: f64 = self.sfts.iter().map(|(.., weight)| weight * weight).sum();
        let amplitude = |values: &[Complex64], course: Course| {
            let terms = self.sfts.iter().zip(values);
            terms
                .map(|(sft, value)| value * course.at(sft.1).1.conj())
                .sum::<Complex64>()
                / total
        };
        let terms = self.sfts.iter().zip(values(course));
        let mut samples =
            terms.map(|(sft, value)| (sft.1 + 0.5 * self.span, value * course.at(sft.1).1.conj()));
        let spectrum = Spectrum::new(&mut samples, self.span, SAMPLES, total);
        let two_f = series.sum(self.sfts.iter().map(|sft| sft.0)).two_f();
        let least = (RIVAL * two_f).max(spectrum.loudest_noise());
        let (peak, height) = spectrum.highest();
        if height < LEAST_FOUND * least {
            return None;
        }

        // Evenly spaced SFTs give the same peak a whole bin away.
        let (mut best, mut seen, centre) = (Complex64::ZERO, Vec::new(), course);
        for bins in [-1.0, 0.0, 1.0] {
            let position = centre.position + peak as f64 * spectrum.step + bins;
            let other = Course { position, ..centre };
            let values = values(other);
            let amplitude = amplitude(&values, other);
            if amplitude.norm_sqr() >= best.norm_sqr() {
                (best, seen, course) = (amplitude, values, other);
            }
        }
        let drift_step = f64::from(course.drift != 0.0) * 4.0 / self.span.powi(2);
        for halving in 1..=HALVINGS {
            if 2.0 * best.norm_sqr() * total < LEAST_FOUND * least {
                return None;
            }
            for [up, steeper] in [[spectrum.step, 0.0], [0.0, drift_step]] {
                let centre = course;
                for share in [-1.0, 1.0].map(|sign| sign * 0.5f64.powi(halving)) {
                    let other = Course {
                        position: centre.position + share * up,
                        drift: centre.drift + share * steeper,
                    };
                    let amplitude = (up + steeper > 0.0).then(|| amplitude(&seen, other));
                    if let Some(amplitude) = amplitude.filter(|it| it.norm_sqr() > best.norm_sqr())
                    {
                        (best, course) = (amplitude, other);
                    }
                }
            }
        }
        let (sequence, power) = (series.demodulator.sequence, 2.0 * best.norm_sqr() * total);
        let mut wave = vec![(f64::INFINITY, Complex64::ZERO); sequence.sfts.len()];
        for &(at, time, _) in &self.sfts {
            let (position, phase) = course.at(time);
            wave[at] = (position, best * phase * sequence.sfts[at].weight);
        }
        let line = Line {
            frequency: course.at(-self.middle).0 / sequence.data.sft_duration,
            drift: course.drift / sequence.data.sft_duration.powi(2),
            power,
        };
        (power > least).then_some((line, wave))
    }
}
