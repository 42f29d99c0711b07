//! The windows that SFTs are made with.

use std::f64::consts::PI;

const RECTANGULAR_CODE: u16 = 1;
const HANN_CODE: u16 = 2;
const FIRST_TUKEY_CODE: u16 = 5001;
const TUKEY_STEPS: f64 = 5000.0;

/// A rectangular, Hann or Tukey window.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    code: u16,
}

impl Window {
    /// No window.
    pub const RECTANGULAR: Self = Self {
        code: RECTANGULAR_CODE,
    };
    /// A raised cosine.
    pub const HANN: Self = Self { code: HANN_CODE };

    /// The window that tapers this share of an SFT, from 0 to 1, to the nearest that a header holds.
    pub fn tukey(share: f64) -> Self {
        let steps = (share.clamp(0.0, 1.0) * TUKEY_STEPS).round() as u16;
        Self {
            code: FIRST_TUKEY_CODE + steps,
        }
    }

    /// The same, if an SFT's header can store that share. It does so in fixed steps.
    pub fn exact_tukey(share: f64) -> Option<Self> {
        Some(Self::tukey(share)).filter(|own| (own.tapered_share() - share).abs() < 1e-9)
    }

    /// `None` for 0, which stands for an unknown window, and for codes that mean nothing.
    pub(super) fn from_code(code: u16) -> Option<Self> {
        matches!(
            code,
            RECTANGULAR_CODE | HANN_CODE | FIRST_TUKEY_CODE..=10001
        )
        .then_some(Self { code })
    }

    pub(super) fn code(self) -> u16 {
        self.code
    }

    /// The share of an SFT that the two tapers take together.
    pub fn tapered_share(self) -> f64 {
        match self.code {
            RECTANGULAR_CODE => 0.0,
            HANN_CODE => 1.0,
            code => f64::from(code - FIRST_TUKEY_CODE) / TUKEY_STEPS,
        }
    }

    /// What a wave of unit amplitude leaves `bins` away from its frequency, with its phase at the SFT's centre.
    ///
    /// A Tukey window is a rectangle convolved with half a cosine (Harris 1978, Proc. IEEE 66, 51).
    pub fn response(self, bins: f64) -> f64 {
        let sinc = |x: f64| {
            if x == 0.0 {
                1.0
            } else {
                (PI * x).sin() / (PI * x)
            }
        };
        let tapered = self.tapered_share();
        let (width, x) = (1.0 - 0.5 * tapered, (tapered * bins).abs());
        // This is cos(πx/2) / (1 − x²), without its removable pole.
        let taper = if tapered == 0.0 {
            1.0
        } else {
            0.5 * PI * sinc(0.5 * (1.0 - x)) / (1.0 + x)
        };
        width * sinc(width * bins) * taper / (1.0 - 0.625 * tapered).sqrt()
    }

    /// The weights of `count` samples, with a mean square of 1 so that noise keeps its level.
    pub fn weights(self, count: usize) -> Vec<f64> {
        let tapered = self.tapered_share();
        let weight = |index: usize| {
            let from_end = (index.min(count - 1 - index) as f64 + 0.5) / count as f64;
            match from_end < 0.5 * tapered {
                true => libm::sin(PI * from_end / tapered).powi(2),
                false => 1.0,
            }
        };
        let weights: Vec<f64> = (0..count).map(weight).collect();
        let rms = (weights.iter().map(|w| w * w).sum::<f64>() / count as f64).sqrt();
        weights.into_iter().map(|weight| weight / rms).collect()
    }
}

#[test]
fn the_response_is_the_transform_of_the_weights() {
    for window in [Window::RECTANGULAR, Window::tukey(0.5), Window::HANN] {
        for bins in [0.0, 0.3, 1.0, -2.0, 4.7] {
            let weights = (0..).zip(window.weights(1000));
            let term = |(at, weight): (i32, f64)| {
                weight * (PI * bins * (f64::from(at) - 499.5) / 500.0).cos()
            };
            let sum: f64 = weights.map(term).sum();
            assert!(
                (window.response(bins) - sum / 1000.0).abs() < 1e-4,
                "{window:?} {bins}"
            );
        }
    }
}
