//! The waves of isolated sources, as they appear in SFTs.
//!
//! The strain is h = A₊ F₊ cos Φ + A× F× sin Φ (Jaranowski, Królak and Schutz 1998, PRD 58,
//! 063001). As in LALSuite, it is shifted down by the band's lowest frequency, sampled as one real
//! series at about twice the bandwidth, and transformed. The far sidelobes therefore fold back at
//! the band's edges, and they do so in the same way in both programs.

use std::f64::consts::TAU;
use std::sync::Arc;

use rustfft::num_complex::{Complex32, Complex64};
use rustfft::{Fft, FftPlanner};

use super::{BinRange, describe_band};
use crate::astro::{Detector, DetectorState, Ephemeris, GpsTime, SkyFrame, SsbPrecision};
use crate::formats::Injection;
use crate::{Error, Result};

/// The most seconds between exact evaluations. Between them a cubic follows the delay to 1e-11 s,
/// and a straight line follows the antenna patterns to 1e-4.
const KNOT_SPACING: f64 = 225.0;

/// The seconds between the rows of LALSuite's table of delays. The data begin halfway between two.
const DELAY_TABLE_STEP: f64 = 800.0;

/// Longer SFTs would need too many samples to start on one.
const LONGEST_ALIGNED_SFT: usize = 1_000_000;

/// One detector's SFTs, as far as their size and timing go.
#[derive(Debug, Clone, Copy)]
pub struct SftLayout<'a> {
    /// The detector.
    pub detector: Detector,
    /// When each SFT begins, in order. There is at least one.
    pub starts: &'a [GpsTime],
    /// The length of each in seconds.
    pub duration: f64,
    /// The bins of each.
    pub band: BinRange,
}

/// Whether to repeat two inaccuracies of LALSuite's signals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sampling {
    /// No: samples begin at each SFT's start, and follow the true delay.
    Exact,
    /// Yes, as a search must if it is to give LALSuite's results.
    ///
    /// Samples begin at the nearest one of a single series. Its rate is raised to fit each gap in
    /// turn, which can spoil the fit of an earlier gap and shift phases by tenths of a radian.
    /// And the delay runs straight between table rows, which costs 0.05 radians at 2 kHz.
    AsLalSuite,
}

impl SftLayout<'_> {
    /// LALSuite's number of samples per SFT. It has none unless SFTs are whole seconds apart.
    fn lalsuite_sample_count(&self) -> Option<usize> {
        let whole = |seconds: f64| (seconds.fract() == 0.0).then_some(seconds as usize);
        let duration = whole(self.duration).filter(|&seconds| seconds <= LONGEST_ALIGNED_SFT)?;
        self.starts
            .windows(2)
            .try_fold(2 * self.band.count, |count, pair| {
                let (mut divisor, mut rest) = (duration, whole(pair[1].since(pair[0]))?);
                while rest > 0 {
                    (divisor, rest) = (rest, divisor % rest);
                }
                Some(count.next_multiple_of(duration / divisor))
            })
    }
}

/// Adds the sources' signals to one detector's SFTs.
pub struct Signals<'a> {
    injections: &'a [Injection],
    layout: SftLayout<'a>,
    ephemeris: &'a Ephemeris,
    /// The seconds between LALSuite's samples, if its signals are to be matched.
    sample_step: Option<f64>,
    /// Absent without sources.
    transform: Option<Arc<dyn Fft<f64>>>,
}

/// A signal at one instant, after the shift in frequency.
#[derive(Debug, Clone, Copy)]
struct Knot {
    cycles: f64,
    frequency: f64,
    /// The part of the frequency that is due to the detector's motion.
    doppler_shift: f64,
    /// The strain is the real part of this times exp(iΦ).
    amplitude: Complex64,
}

impl<'a> Signals<'a> {
    /// Plans the work that all SFTs of the layout share.
    pub fn new(
        injections: &'a [Injection],
        layout: SftLayout<'a>,
        sampling: Sampling,
        ephemeris: &'a Ephemeris,
    ) -> Self {
        let count = layout.lalsuite_sample_count();
        let sample_step = count
            .filter(|_| sampling == Sampling::AsLalSuite)
            .map(|count| layout.duration / count as f64);
        let transform = (!injections.is_empty())
            .then(|| FftPlanner::new().plan_fft_forward(count.unwrap_or(2 * layout.band.count)));
        Self {
            injections,
            layout,
            ephemeris,
            sample_step,
            transform,
        }
    }

    /// Adds to the bins of the SFT that begins at `start`. Every source must lie in the band.
    pub fn add(&self, start: GpsTime, bins: &mut [Complex32]) -> Result<()> {
        let Some(transform) = &self.transform else {
            return Ok(());
        };
        let SftLayout {
            detector,
            starts,
            duration,
            band,
        } = self.layout;
        let first_sample = self.sample_step.map_or(start, |step| {
            starts[0].after((start.since(starts[0]) / step).round() * step)
        });
        let pieces = (duration / KNOT_SPACING).ceil() as usize;
        let spacing = duration / pieces as f64;
        let times = (0..=pieces).map(|knot| first_sample.after(knot as f64 * spacing));
        let states: Vec<DetectorState> = times
            .map(|t| DetectorState::new(detector, t, SsbPrecision::Relativistic, self.ephemeris))
            .collect::<Result<_>>()?;

        let shift_cycles =
            |time: GpsTime| (band.first as f64 * time.since(starts[0]) / duration).fract();
        let table_row = self
            .sample_step
            .map(|_| first_sample.since(starts[0]) / DELAY_TABLE_STEP + 0.5);
        let mut series = vec![Complex64::ZERO; transform.len()];
        for injection in self.injections {
            let mut knots = knots(injection, first_sample, spacing, &states);
            for (index, knot) in knots.iter_mut().enumerate() {
                self.check_band(injection, knot.frequency, start)?;
                knot.cycles -=
                    shift_cycles(first_sample) + band.first as f64 * index as f64 / pieces as f64;
                knot.frequency -= band.first as f64 / duration;
            }
            add_wave(&knots, spacing, table_row, &mut series);
        }
        transform.process(&mut series);
        let scale =
            Complex64::from_polar(duration / series.len() as f64, TAU * shift_cycles(start));
        for (bin, value) in bins.iter_mut().zip(series) {
            let value = value * scale;
            *bin += Complex32::new(value.re as f32, value.im as f32);
        }
        Ok(())
    }

    fn check_band(&self, injection: &Injection, frequency: f64, start: GpsTime) -> Result<()> {
        let (bins, duration) = (self.layout.band.indices(), self.layout.duration);
        if (bins.start as f64..bins.end as f64).contains(&(frequency * duration)) {
            return Ok(());
        }
        Err(Error::input(format!(
            "the injection with Freq={} reaches {} at {frequency:.4} Hz around GPS {}, after \
             spin-down and Doppler shift, which is outside the band of {}; \
             widen the band or move the source",
            injection.spins[0],
            self.layout.detector,
            start.seconds(),
            describe_band(&bins, duration, false),
        )))
    }
}

/// `f64::fract` without its library call.
fn fraction(x: f64) -> f64 {
    x - (x as i64) as f64
}

/// Σ `terms[n]` xⁿ / n!
fn taylor(terms: &[f64], x: f64) -> f64 {
    let terms = terms.iter().enumerate();
    terms.rfold(0.0, |sum, (order, term)| {
        term + sum * x / (order + 1) as f64
    })
}

/// The signal at each of `states`, which are `spacing` seconds apart from `start`.
fn knots(source: &Injection, start: GpsTime, spacing: f64, states: &[DetectorState]) -> Vec<Knot> {
    // Expanding about the SFT's start keeps the rounding of 1e11 cycles out of the knots' steps.
    let mut at_reference = [source.phase / TAU; 8];
    at_reference[1..].copy_from_slice(&source.spins);
    let elapsed = start.since(source.reference_time);
    let mut phase: [f64; 8] = std::array::from_fn(|order| taylor(&at_reference[order..], elapsed));
    phase[0] = phase[0].fract();

    let sky = SkyFrame::new(source.sky);
    let (sin, cos) = libm::sincos(2.0 * source.polarisation);
    let [plus, cross] = source.amplitudes;
    let knot = |(index, state): (usize, &DetectorState)| {
        let (timing, [a, b]) = (state.timing(&sky), state.antenna(&sky));
        let arrival = index as f64 * spacing + timing.delay;
        let emitted = taylor(&phase[1..], arrival);
        Knot {
            cycles: taylor(&phase, arrival),
            frequency: emitted * (1.0 + timing.doppler),
            doppler_shift: emitted * timing.doppler,
            amplitude: Complex64::new(plus * (a * cos + b * sin), -cross * (b * cos - a * sin)),
        }
    };
    states.iter().enumerate().map(knot).collect()
}

/// Adds to the real parts of `series`, whose samples run from the first knot up to the last.
/// `table_row` is the first knot's place in a table of delays, if they are to be read from one.
fn add_wave(knots: &[Knot], spacing: f64, table_row: Option<f64>, series: &mut [Complex64]) {
    let samples_per_piece = series.len() as f64 / (knots.len() - 1) as f64;
    for (piece, pair) in knots.windows(2).enumerate() {
        let (from, to) = (pair[0], pair[1]);
        let advance = to.cycles - from.cycles;
        let [slope, end_slope] = [from.frequency * spacing, to.frequency * spacing];
        let cubic = slope + end_slope - 2.0 * advance;
        let quadratic = advance - slope - cubic;
        let offset = from.cycles.rem_euclid(1.0);
        let [first, end] =
            [piece, piece + 1].map(|p| (p as f64 * samples_per_piece).round() as usize);
        let doppler_rate = (to.doppler_shift - from.doppler_shift) / spacing;
        let chord_error = |x: f64, row: f64| {
            let along = fraction(row + (piece as f64 + x) * (spacing / DELAY_TABLE_STEP));
            0.5 * doppler_rate * DELAY_TABLE_STEP.powi(2) * along * (1.0 - along)
        };
        let step = samples_per_piece.recip();
        for (index, sample) in (first..end).zip(&mut series[first..end]) {
            let x = index as f64 * step - piece as f64;
            let cycles = offset
                + x * (slope + x * (quadratic + x * cubic))
                + table_row.map_or(0.0, |row| chord_error(x, row));
            let (sin, cos) = libm::sincosf((TAU * fraction(cycles)) as f32);
            let amplitude = from.amplitude + (to.amplitude - from.amplitude) * x;
            sample.re += amplitude.re * f64::from(cos) - amplitude.im * f64::from(sin);
        }
    }
}
