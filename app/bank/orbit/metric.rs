//! How fast the sum of 2F falls off with the orbital parameters.
//!
//! The metric is the covariance of the phase's derivatives within a segment, averaged over the segments (Leaci and
//! Prix 2015, PRD 91, 102003). It is computed at the SFTs' times, so it holds for any length of segment.

use std::array::from_fn;
use std::f64::consts::TAU;

use super::{ARGUMENT, ECCENTRICITY, fastest};
use crate::astro::{Detector, GpsTime, Orbit};

/// The metric depends on the orbit, so it is computed for this many.
const ORBITS: usize = 16;
/// The segments that are sampled at most, and the times in all of them together.
const SEGMENTS: usize = 64;
const TIMES: usize = 2048;
/// Its multiples spread evenly modulo one, and fall in step with no period.
const GOLDEN: f64 = 0.618_033_988_749_895;

type Matrix = [[f64; 5]; 5];

/// When the data were taken.
#[derive(Clone, Copy)]
pub struct SftTimes<'a> {
    /// The detectors and starts of each segment's SFTs.
    pub segments: &'a [Vec<(Detector, GpsTime)>],
    pub duration: f64,
    pub middle: GpsTime,
}

#[derive(Default)]
pub struct OrbitMetric([Matrix; ORBITS]);

impl OrbitMetric {
    /// With a `lever`, the time of periapsis is held, that many orbits from the data. Without, the period and the
    /// argument of periapsis vary at a constant orbital phase in the middle of the data.
    pub fn new(
        ranges: &[[f64; 2]; 5],
        lever: Option<f64>,
        SftTimes {
            segments,
            duration,
            middle,
        }: SftTimes,
        frequency: f64,
    ) -> Self {
        // The `at`-th of `count` places from 0 to 1, one in each equal part.
        let place =
            |at: usize, count: usize| (at as f64 + (at as f64 * GOLDEN + 0.5) % 1.0) / count as f64;
        let sampled = segments.len().min(SEGMENTS);
        let each = TIMES / sampled;
        Self(from_fn(|sample| {
            let (orbit, [low, high]) = (fastest(ranges), ranges[ARGUMENT]);
            let orbit = Orbit {
                periapsis: middle.after(-place(sample, ORBITS) * orbit.period),
                eccentricity: ranges[ECCENTRICITY][usize::from(sample % 4 > 0)],
                argument: low + (high - low) * (sample as f64 * GOLDEN % 1.0),
                ..orbit
            };
            let (derivatives, rate) = (
                orbit.phase_derivatives(middle, TAU * frequency),
                orbit.rate(),
            );
            let mut matrix = Matrix::default();
            for segment in 0..sampled {
                let sfts = &segments[(place(segment, sampled) * segments.len() as f64) as usize];
                let mut mean = [0.0; 5];
                for at in 0..each {
                    let sft = place(at, each) * sfts.len() as f64;
                    let time = sfts[sft as usize].1.since(middle) + sft % 1.0 * duration;
                    let [radius, longitude, faster, along, across] = derivatives(time).into();
                    let slopes = [
                        radius,
                        -rate * (faster / orbit.period + lever.unwrap_or(0.0) * longitude),
                        -rate * longitude,
                        along,
                        orbit.eccentricity * across + lever.map_or(0.0, |_| longitude),
                    ];
                    add_square(&mut matrix, slopes, 1.0 / (each * sampled) as f64);
                    mean = from_fn(|axis| mean[axis] + slopes[axis] / each as f64);
                }
                add_square(&mut matrix, mean, -1.0 / sampled as f64);
            }
            matrix
        }))
    }

    /// The greatest length of a unit of one parameter.
    pub fn length(&self, at: usize) -> f64 {
        (self.0.iter().fold(0.0, |most, own| own[at][at].max(most))).sqrt()
    }

    /// The mismatch at the worst corner of a cell with these sides.
    pub fn worst_mismatch(&self, sides: [f64; 5]) -> f64 {
        let mut worst = 0.0;
        for matrix in &self.0 {
            for corner in 0..16 {
                let offset = |at: usize| sides[at] * (f64::from(corner >> at & 1) - 0.5);
                let term = |at: usize| matrix[at / 5][at % 5] * offset(at / 5) * offset(at % 5);
                worst = f64::max(worst, (0..25).map(term).sum());
            }
        }
        worst
    }
}

fn add_square(matrix: &mut Matrix, vector: [f64; 5], weight: f64) {
    for (at, entry) in matrix.as_flattened_mut().iter_mut().enumerate() {
        *entry += weight * vector[at / 5] * vector[at % 5];
    }
}
