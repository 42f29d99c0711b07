//! A parameter's effect on the phase, where only its size matters.

use std::f64::consts::PI;
use std::ops::Range;

use super::units::YEAR;
use crate::astro::GpsTime;
use crate::signal::FrequencySeries;

/// The times at which a phase is compared.
const SAMPLES: u32 = 64;

/// An effect, by the name of its parameter.
#[derive(Debug, Clone, PartialEq)]
pub struct Term {
    pub name: String,
    pub(super) effect: Effect,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Effect {
    /// A varying delay of this amplitude in seconds.
    Delay(f64),
    /// One whose period is a year.
    AnnualDelay(f64),
    /// One whose amplitude grows by so much a second from an epoch.
    GrowingDelay(f64, GpsTime),
    /// A change of the rotation frequency.
    Drift(FrequencySeries),
    /// Steps in phase and in the frequency series, and one in frequency that decays with a time constant.
    Glitch(f64, FrequencySeries, [f64; 2]),
}

impl Term {
    /// The most rotations by which it moves a pulsar of this `frequency` from its mean phase in a `span`.
    pub fn rotations(&self, frequency: f64, span: &Range<GpsTime>) -> f64 {
        let duration = span.end.since(span.start);
        let half_range = |epoch: GpsTime, phase: &dyn Fn(f64) -> f64| {
            let time =
                |at: u32| span.start.since(epoch) + duration * f64::from(at) / f64::from(SAMPLES);
            let phases = (0..=SAMPLES).map(time).map(phase);
            0.5 * (phases.clone().fold(f64::MIN, f64::max) - phases.fold(f64::MAX, f64::min))
        };
        match &self.effect {
            Effect::Delay(seconds) => seconds * frequency,
            Effect::AnnualDelay(seconds) => seconds * frequency * (PI * duration / YEAR).min(1.0),
            Effect::GrowingDelay(rate, epoch) => {
                let seconds = [span.start, span.end].map(|time| time.since(*epoch).abs());
                rate * seconds[0].max(seconds[1]) * frequency
            }
            Effect::Drift(change) => half_range(change.epoch, &|seconds| change.cycles(seconds)),
            Effect::Glitch(step, lasting, [decaying, decay_time]) => {
                half_range(lasting.epoch, &|seconds| match seconds {
                    ..=0.0 => 0.0,
                    _ => {
                        let recovery = decaying * decay_time * (-seconds / decay_time).exp_m1();
                        step + lasting.cycles(seconds) - recovery
                    }
                })
            }
        }
    }
}
