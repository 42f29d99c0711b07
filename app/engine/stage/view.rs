//! The data as seen from one sky point: arrival times and antenna patterns.

use num_complex::Complex32;

use crate::astro::{Kepler, Orbit, SkyFrame, Spin};
use crate::data::{Segment, Sft};
use crate::signal::AntennaMatrix;

/// Above this condition number a segment cannot tell the two polarisations apart.
pub const WORST_CONDITION: f64 = 1e4;
/// The mean of 2F in Gaussian noise.
const NOISE_MEAN: f32 = 4.0;

/// One SFT's centre, for one sky point.
#[derive(Debug, Clone, Copy)]
pub struct SftView {
    /// Barycentric seconds after the time at which spins hold. In a search that is the segment's centre.
    pub time: f64,
    /// The rate of barycentric time, less one.
    pub doppler: f64,
    /// The noise-weighted antenna patterns a and b.
    pub antenna: [f32; 2],
}

impl SftView {
    /// `time` is the detector's at the SFT's centre, and `weight` the square root of the noise weight.
    #[inline]
    pub fn new(sft: &Sft, time: f64, weight: f64, frame: &SkyFrame) -> Self {
        let timing = sft.state.timing(frame);
        Self {
            time: time + timing.delay,
            doppler: timing.doppler,
            antenna: Self::antenna(sft, weight, frame),
        }
    }

    /// With the time of emission from a binary, whose epoch is the time at which spins hold.
    #[inline]
    pub fn emitted(self, orbit: &Kepler) -> Self {
        let emission = orbit.emission(self.time);
        Self {
            time: self.time + emission.delay,
            doppler: self.doppler + emission.doppler * (1.0 + self.doppler),
            ..self
        }
    }

    #[inline]
    pub fn antenna(sft: &Sft, weight: f64, frame: &SkyFrame) -> [f32; 2] {
        (sft.state.antenna(frame)).map(|value| (value * weight) as f32)
    }

    /// The wave's frequency at the detector, in SFT bins.
    #[inline(always)]
    pub fn bin_position(&self, spin: Spin, sft_duration: f64) -> f64 {
        spin.frequency_after(self.time) * sft_duration * (1.0 + self.doppler)
    }
}

/// The inverse antenna-pattern matrix, factorised so that 2F is a sum of two powers: |x Fa|² + |y Fa + z Fb|² + baseline.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Normalisation {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub baseline: f32,
}

impl Normalisation {
    fn of<'a>(sfts: impl Iterator<Item = &'a SftView>) -> Self {
        Self::new(AntennaMatrix::of(sfts.map(|view| view.antenna)))
    }

    #[inline(always)]
    pub fn two_f(self, fa: Complex32, fb: Complex32) -> f32 {
        (fa * self.x).norm_sqr() + (fa * self.y + fb * self.z).norm_sqr() + self.baseline
    }

    pub fn new(matrix: AntennaMatrix) -> Self {
        let (aa, bb, ab) = (matrix.a, matrix.b, matrix.c);
        let spread = (aa - bb).hypot(2.0 * ab);
        if aa + bb <= spread || aa + bb + spread > WORST_CONDITION * (aa + bb - spread) {
            return Self {
                baseline: NOISE_MEAN,
                ..Self::default()
            };
        }
        let z = (2.0 * aa / matrix.determinant()).sqrt();
        Self {
            x: (2.0 / aa).sqrt() as f32,
            y: (-z * ab / aa) as f32,
            z: z as f32,
            baseline: 0.0,
        }
    }
}

/// One segment, for one sky point and orbit.
pub struct SegmentView {
    /// By stream, then SFT.
    pub sfts: Vec<Vec<SftView>>,
    /// By channel. An absent detector has zeros, which give 2F = 0.
    pub norms: Vec<Normalisation>,
}

impl SegmentView {
    /// With `channels` normalisations.
    pub(super) fn new(
        segment: &Segment,
        sft_duration: f64,
        (frame, orbit): (&SkyFrame, Option<&Orbit>),
        channels: usize,
    ) -> Self {
        let orbit = orbit.map(|orbit| orbit.kepler(segment.centre));
        let mut norms = vec![Normalisation::default(); channels];
        let mut sfts = Vec::with_capacity(segment.streams.len());
        for stream in &segment.streams {
            let own: Vec<SftView> = (stream.sfts.iter())
                .map(|sft| {
                    let time = sft.start.since(segment.centre) + sft_duration / 2.0;
                    let view = SftView::new(sft, time, sft.weight.sqrt(), frame);
                    orbit.as_ref().map_or(view, |orbit| view.emitted(orbit))
                })
                .collect();
            if let Some(norm) = norms.get_mut(stream.detector + 1) {
                *norm = Normalisation::of(own.iter());
            }
            sfts.push(own);
        }
        norms[0] = Normalisation::of(sfts.iter().flatten());
        Self { sfts, norms }
    }
}
