//! A binary's orbit in the form that `shaders/shared/orbit.wgsl` reads.

use std::f64::consts::TAU;

use bytemuck::{Pod, Zeroable};

use crate::astro::Kepler;
use crate::engine::stage::phase::wrapped_wide;

const NODES: u32 = 4096;
const NODE_SCALE: f64 = 32768.0;

/// All zero for an isolated source.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Orbit {
    pub mean_anomaly: [u32; 4],
    pub rate: [u32; 4],
    pub whole: [i32; 3],
    pub bits: u32,
    pub rest: [f32; 3],
    pub lead: u32,
}

impl Orbit {
    /// Also gives the seconds from the orbit's epoch to that from which the shader counts the time of emission.
    pub fn new(kepler: Kepler) -> (Self, f64) {
        let [x, y] = kepler.delays;
        let lead = (x * x + y * y).sqrt() as u32 + 2;
        // A product with a node then fits 31 bits.
        let bits = 29 - lead.ilog2();
        let scale = f64::from(1 << bits) / NODE_SCALE;
        let eccentricity = kepler.eccentricity / TAU * 4.0 * NODE_SCALE;
        let (whole, rest) = split([x * scale, y * scale, eccentricity]);
        let orbit = Self {
            mean_anomaly: wrapped_wide(kepler.mean_anomaly),
            rate: wrapped_wide(kepler.frequency),
            whole,
            bits,
            rest,
            lead,
        };
        (orbit, kepler.centre - f64::from(lead))
    }
}

/// The cosine and sine of a tabulated anomaly.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Node {
    pub whole: [i32; 2],
    pub rest: [f32; 2],
}

pub fn circle() -> Vec<Node> {
    let node = |index| {
        let (sin, cos) = libm::sincos(TAU * f64::from(index) / f64::from(NODES));
        let (whole, rest) = split([cos * NODE_SCALE, sin * NODE_SCALE]);
        Node { whole, rest }
    };
    (0..NODES).map(node).collect()
}

fn split<const N: usize>(values: [f64; N]) -> ([i32; N], [f32; N]) {
    let rest = values.map(|value| (value - value.round()) as f32);
    (values.map(|value| value.round() as i32), rest)
}
