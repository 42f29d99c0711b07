//! Complex arithmetic that vectorises. The sines are the polynomials of `shaders/shared/turns.wgsl`.

use fearless_simd::{f32x16, prelude::*};
use rustfft::num_complex::Complex32;

/// sin(πx) for |x| ≤ 1/2.
#[inline(always)]
pub fn sin_pi(x: f32) -> f32 {
    let s = x * x;
    let high = -0.599_264_5 + s * (0.082_145_89 - s * 0.007_370_43);
    x * (std::f32::consts::PI + s * (-5.167_712_7 + s * (2.550_164 + s * high)))
}

/// cos(πx) for |x| ≤ 1/2.
#[inline(always)]
fn cos_pi(x: f32) -> f32 {
    let s = x * x;
    let high = 0.235_330_63 + s * (-0.025_806_89 + s * 0.001_929_57);
    1.0 + s * (-4.934_802 + s * (4.058_712 + s * (-1.335_262_8 + s * high)))
}

/// exp(2πi `cycles`)
#[inline(always)]
pub fn turn(cycles: f32) -> Complex32 {
    let reduced = cycles - cycles.round_ties_even();
    let (sin, cos) = (sin_pi(reduced), cos_pi(reduced));
    Complex32::new(cos * cos - sin * sin, 2.0 * sin * cos)
}

/// The sum of eight interleaved complex numbers.
#[inline(always)]
pub fn complex_sum<S: Simd>(values: f32x16<S>) -> Complex32 {
    let (low, high) = values.split();
    let (low, high) = (low + high).split();
    let pair = low + high;
    Complex32::new(pair[0] + pair[2], pair[1] + pair[3])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_are_right_to_single_precision() {
        for step in -3000..3000 {
            let cycles = step as f32 / 1024.0;
            let (sin, cos) = (std::f64::consts::TAU * f64::from(cycles)).sin_cos();
            assert!(
                (turn(cycles) - Complex32::new(cos as f32, sin as f32)).norm() < 6e-7,
                "{cycles}"
            );
        }
    }
}
