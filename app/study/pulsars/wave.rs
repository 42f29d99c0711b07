//! A pulsar's wave as one template, and the phase that this template lacks.
//!
//! A template has three spin-downs, a fixed position and a fixed orbit. The rest of a timing model changes the
//! phase slowly, so it is taken out of each SFT beforehand, and the engines need not know of it.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};

use crate::Result;
use crate::astro::{DetectorState, GpsTime, Orbit, SkyFrame, SkyPosition, Spin};
use crate::data::Data;
use crate::error::TimingError;
use crate::signal::{FrequencySeries, Template, TimingModel};

/// In SFT bins. A wave this far from the template's frequency loses 0.8% of its power.
const LARGEST_OFFSET: f64 = 0.05;

/// The wave at a multiple of a pulsar's rotation frequency.
pub struct Wave<'a> {
    model: &'a TimingModel,
    /// From the reference time.
    frequency: FrequencySeries,
    /// Its spin holds at the reference time.
    pub template: Template,
}

impl<'a> Wave<'a> {
    /// `harmonic` is that multiple.
    pub fn new(model: &'a TimingModel, harmonic: f64, reference_time: GpsTime) -> Self {
        let frequency = model.rotation.moved(reference_time, harmonic);
        let spin = Spin(std::array::from_fn(|order| {
            frequency.derivative(order, 0.0)
        }));
        let orbit = model.orbit.as_ref().map(|orbit| orbit.at(reference_time));
        Self {
            template: Template::new(model.position.at(reference_time), spin).with_orbit(orbit),
            model,
            frequency,
        }
    }

    /// The cycles since the reference time, and the frequency, at a detector that is in `state` at `time`.
    pub fn at(&self, state: &DetectorState, time: GpsTime) -> [f64; 2] {
        let orbit = self.model.orbit.as_ref().map(|orbit| orbit.at(time));
        let [seconds, rate] = self.emission(self.model.position.at(time), orbit, state, time);
        let frequency = &self.frequency;
        [
            frequency.cycles(seconds),
            frequency.derivative(0, seconds) * rate,
        ]
    }

    /// Rotates each SFT so that the template matches the wave in it.
    pub fn reduce_to_template(&self, data: &mut Data) -> Result<()> {
        let (duration, count) = (data.sft_duration, data.kept.count);
        let Template { sky, spin, orbit } = self.template;
        for stream in data.segments.iter_mut().flat_map(|own| &mut own.streams) {
            for (sft, bins) in stream.sfts.iter().zip(stream.bins.chunks_mut(count)) {
                let centre = sft.start.after(0.5 * duration);
                let [cycles, frequency] = self.at(&sft.state, centre);
                let [seconds, rate] = self.emission(sky, orbit, &sft.state, centre);
                let offset = (frequency - spin.frequency_after(seconds) * rate) * duration;
                if offset.is_nan() || offset.abs() > LARGEST_OFFSET {
                    return Err(TimingError::FastEvolution.into());
                }
                let turn = Complex64::cis(TAU * (spin.cycles(seconds) - cycles).fract());
                let turn = Complex32::new(turn.re as f32, turn.im as f32);
                bins.iter_mut().for_each(|bin| *bin *= turn);
            }
        }
        Ok(())
    }

    /// The time of emission in seconds from the reference time, and its rate.
    fn emission(
        &self,
        sky: SkyPosition,
        orbit: Option<Orbit>,
        state: &DetectorState,
        time: GpsTime,
    ) -> [f64; 2] {
        let (epoch, solar) = (self.frequency.epoch, state.timing(&SkyFrame::new(sky)));
        let arrival = time.since(epoch) + solar.delay;
        let binary = orbit.map_or_else(Default::default, |orbit| orbit.emission(epoch, arrival));
        [
            arrival + binary.delay,
            (1.0 + solar.doppler) * (1.0 + binary.doppler),
        ]
    }
}
