//! Plans the host's Fourier transforms.

use rustfft::FftNum;

/// Picks this processor's instructions.
#[cfg(not(target_feature = "simd128"))]
pub fn fft_planner<T: FftNum>() -> rustfft::FftPlanner<T> {
    rustfft::FftPlanner::new()
}

/// The general planner would make the web page carry scalar transforms that never run.
#[cfg(target_feature = "simd128")]
pub fn fft_planner<T: FftNum>() -> rustfft::FftPlannerWasmSimd<T> {
    rustfft::FftPlannerWasmSimd::new().expect("f32 and f64 have SIMD transforms")
}
