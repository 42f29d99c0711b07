//! Phases in forms that survive single precision.

use bytemuck::{Pod, Zeroable};

/// Cycles in one unit of a wrapping 32-bit phase.
pub const CYCLES_PER_UNIT: f64 = 1.0 / 4_294_967_296.0;

/// `f64::fract` by casts. The host calls this for every SFT and sky point, and baseline x86 has no instruction for it.
fn fraction(value: f64) -> f64 {
    value - value as i64 as f64
}

/// Cycles modulo one, in units of 2⁻³².
pub fn wrapped(cycles: f64) -> u32 {
    (fraction(cycles) / CYCLES_PER_UNIT) as i64 as u32
}

/// Cycles modulo one, in units of 2⁻¹²⁸, lowest word first.
pub fn wrapped_wide(cycles: f64) -> [u32; 4] {
    // A tiny negative value would lose its digits next to 1.
    let magnitude = (cycles.abs().fract() * 2f64.powi(128)) as u128;
    let fixed = if cycles < 0.0 {
        magnitude.wrapping_neg()
    } else {
        magnitude
    };
    std::array::from_fn(|word| (fixed >> (32 * word)) as u32)
}

/// A wrapping phase as cycles in [-1/2, 1/2).
#[inline(always)]
pub fn cycles_of(phase: u32) -> f32 {
    phase as i32 as f32 * CYCLES_PER_UNIT as f32
}

/// Cycles per step, exact enough to be multiplied by millions of steps.
#[repr(C)]
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
pub struct Slope {
    pub whole: u32,
    pub rest: f32,
}

impl Slope {
    pub fn new(cycles: f64) -> Self {
        let units = fraction(cycles) / CYCLES_PER_UNIT;
        Self {
            whole: units as i64 as u32,
            rest: (fraction(units) * CYCLES_PER_UNIT) as f32,
        }
    }

    /// The phase after `steps`, modulo one.
    #[inline(always)]
    pub fn cycles_after(self, steps: i32) -> f32 {
        cycles_of((steps as u32).wrapping_mul(self.whole)) + steps as f32 * self.rest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slope_keeps_its_phase_over_millions_of_steps() {
        let cycles = -1_234.567_891_234_567;
        for steps in [-16_000_001, -3, 1, 9_999_999] {
            let error =
                f64::from(Slope::new(cycles).cycles_after(steps)) - cycles * f64::from(steps);
            assert!((error - error.round()).abs() < 1e-5, "{steps}: {error}");
        }
    }

    #[test]
    fn a_tiny_negative_coefficient_keeps_its_digits() {
        assert_eq!(
            wrapped_wide(-(2f64.powi(-96))),
            [0, u32::MAX, u32::MAX, u32::MAX]
        );
        assert_eq!(wrapped_wide(7.25), [0, 0, 0, 1 << 30]);
    }
}
